"""Macros stay macros. One that hides something which its body alone cannot show is expanded."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from analysis.errors import InputError
from porting.translate.mappings import Mappings
from porting.translate.reading.code import CODE, DIRECTIVE, Code, Macro, is_name

SPACES = frozenset(["__global__", "__device__", "__host__"])
BUILT_INS = frozenset(["threadIdx", "blockIdx", "blockDim", "gridDim"])
ATTRIBUTES = frozenset(
    [
        "__launch_bounds__",
        "__maxnreg__",
        "__align__",
        "__attribute__",
        "alignas",
        "_Pragma",
        "__cluster_dims__",
    ]
)
QUALIFIERS = SPACES | {
    "__forceinline__",
    "__noinline__",
    "__inline__",
    "__inline_hint__",
    "__grid_constant__",
}
QUALIFIERS |= {"__restrict__", "__restrict", "__shared__", "__constant__", "__managed__"}

_SPECIFIERS = QUALIFIERS | {"inline", "static", "extern", '"C"', "constexpr"}
_TELLING_NAMES = (
    (re.compile(r"\w*LAUNCH_BOUNDS\w*"), frozenset(["__launch_bounds__"])),
    (re.compile(r"\w*HOST_DEVICE|\w+_LAMBDA"), frozenset(["__host__", "__device__"])),
    (re.compile(r"\w+_(ALWAYS|FORCE)_?INLINE"), frozenset(["inline"])),
)
_MAX_STEPS = 200_000


class _Token(NamedTuple):
    gap: str
    text: str
    hidden: frozenset[str] = frozenset()


def qualifier_macros(code: Code) -> dict[str, frozenset[str]]:
    """The macros that stand for nothing but qualifiers and attributes, with the ones that each stands for."""
    found = _named_like_qualifiers(code)
    for macro in sorted(
        (each for group in code.macros.values() for each in group), key=lambda each: each.start
    ):
        if macro.name in QUALIFIERS or (code.inactive[macro.start] and len(code.macros[macro.name]) > 1):
            continue
        words: set[str] = set()
        for index in code.top_level(*macro.body):
            token = code.tokens[index]
            if token in _SPECIFIERS or token in ATTRIBUTES or token in found:
                words |= found.get(token, {token})
            elif token != "(" or index == macro.body[0]:
                break
        else:
            found[macro.name] = frozenset(words)
    return found


def _named_like_qualifiers(code: Code) -> dict[str, frozenset[str]]:
    """For the macros of headers that are not at hand, the name is all there is to go by."""
    unseen = (
        [name for name in code.where if name.isupper() and name not in code.macros]
        if code.source.foreign
        else []
    )
    return {name: words for name in unseen for pattern, words in _TELLING_NAMES if pattern.fullmatch(name)}


def expand_macros(code: Code, mappings: Mappings, also: Iterable[str] = ()) -> Code:
    chosen = _with_users(code, {*also, *_Opaque(code, mappings).names()})
    chosen = {
        name for name in _with_users(code, chosen | _appliers(code, chosen)) if code.macro(name, code.size)
    }
    if not chosen:
        return code
    expander, edits, done = _Expander(code, chosen), [], 0
    for start in sorted(code.uses(*chosen)):
        macro = code.macro(code.tokens[start], start)
        if start < done or code.place[start] != CODE or not macro:
            continue
        end = code.skip(start + 1) if code.tokens[start + 1] == "(" else start + 1
        if macro.parameters is None and not expander.ends_in_macro(macro):
            end = start + 1
        edits.append((start, end, expander.text(start, end)))
        done = end
    definitions = [(macro.start, macro.body[1], "") for name in chosen for macro in code.macros[name]]
    return code.rewritten(edits + definitions)


def _appliers(code: Code, chosen: set[str]) -> set[str]:
    """The macros that are given one of these to apply, as a list macro is."""
    bare = (use for use in code.uses(*chosen) if code.tokens[use + 1] in (",", ")"))
    return code.macros.keys() & {code.tokens[(code.enclosing_opener(use) or 0) - 1] for use in bare}


def _with_users(code: Code, names: set[str]) -> set[str]:
    """The macros, and every macro whose body names one of them."""
    users: dict[str, set[str]] = {}
    for group in code.macros.values():
        for macro in group:
            for token in code.macros.keys() & code.body(macro):
                users.setdefault(token, set()).add(macro.name)
    pending = list(names)
    while pending:
        added = users.pop(pending.pop(), set()) - names
        names |= added
        pending += added
    return names


class _Opaque:
    """Finds the macros whose uses hide a declaration, or build a CUDA name or call out of pieces."""

    def __init__(self, code: Code, mappings: Mappings) -> None:
        self.code, self.mappings = code, mappings
        self.qualifiers = qualifier_macros(code)

    def names(self) -> Iterable[str]:
        for name, group in self.code.macros.items():
            if any(self._hides(macro) for macro in group if not self.code.inactive[macro.start]):
                yield name

    def _hides(self, macro: Macro) -> bool:
        body = self.code.body(macro)
        words = {word for token in body for word in self.qualifiers.get(token, (token,))}
        if words & {"__shared__", "__constant__"}:
            return True
        if "__VA_ARGS__" in words and self._spreads_arguments(macro):
            return True
        if words & SPACES and macro.name not in self.qualifiers:
            return "]" not in body or "__global__" in words
        for token, following, third in zip(body, [*body[1:], ""], [*body[2:], "", ""], strict=False):
            if token in BUILT_INS and following == "." and third not in ("x", "y", "z"):
                return True
            if following != "(" and token not in (macro.parameters or ()) and self._is_cuda_function(token):
                return True
        return bool(macro.parameters) and self._takes_pieces(macro, body)

    def _spreads_arguments(self, macro: Macro) -> bool:
        code = self.code
        openers = filter(None, map(code.enclosing_opener, code.within("__VA_ARGS__", macro.body)))
        return any(self._is_cuda_function(code.tokens[opener - 1]) for opener in openers)

    def _takes_pieces(self, macro: Macro, body: list[str]) -> bool:
        code, parameters = self.code, macro.parameters or ()
        pastes = [
            (body[i - 1], body[i + 1])
            for i in range(1, len(body) - 1)
            if body[i] == "##" and body[i - 1] != ","
        ]
        called = {body[i] for i in range(len(body) - 1) if body[i + 1] == "(" and body[i] in parameters}
        is_asm = "asm" in body and "#" in body
        for use in code.uses(macro.name) if pastes or called or is_asm else ():
            values = {
                name: code.tokens[start]
                for name, (start, _) in zip(parameters, code.arguments(use + 1), strict=False)
            }
            if is_asm or any(self._is_cuda_function(values.get(name, "")) for name in called):
                return True
            for left, right in pastes:
                word = values.get(left, left) + values.get(right, right)
                if (
                    code.place[use]
                    or word in self.mappings
                    or word.startswith(("__", "cuda"))
                    or self._is_called(word)
                ):
                    return True
        return False

    def _is_cuda_function(self, token: str) -> bool:
        is_plain = token in ("min", "max") or token in self.code.macros or self.mappings.is_library(token)
        return token in self.mappings.calls and not is_plain

    def _is_called(self, word: str) -> bool:
        return any(self.code.call_opener(use) for use in self.code.uses(word))


class _Expander:
    def __init__(self, code: Code, chosen: set[str]) -> None:
        self.code, self.chosen, self.steps, self.site = code, chosen, 0, 0

    def ends_in_macro(self, macro: Macro) -> bool:
        return not self.chosen.isdisjoint(self.code.body(macro)[-1:])

    def text(self, start: int, end: int) -> str:
        self.site = start
        first, *rest = self._expand(self._tokens(start, end)) or [_Token("", "")]
        return first.text + "".join(token.gap + token.text for token in rest)

    def _tokens(self, start: int, end: int) -> list[_Token]:
        code = self.code
        kept = (index for index in range(start, end) if code.place[index] != DIRECTIVE)
        return [_Token(_unfolded(code.gaps[index], code.place[index]), code.tokens[index]) for index in kept]

    def _expand(self, tokens: list[_Token], every: bool = False) -> list[_Token]:
        pending, done = tokens[::-1], []
        while pending:
            token = pending.pop()
            wanted = (every or token.text in self.chosen) and token.text not in token.hidden
            macro = self.code.macro(token.text, self.site) if wanted else None
            if not macro or (macro.parameters is not None and not (pending and pending[-1].text == "(")):
                done.append(token)
                continue
            values = _take_arguments(pending, macro.parameters) if macro.parameters is not None else {}
            body = self._substituted(macro, values)
            self.steps += len(body) + 1
            if self.steps > _MAX_STEPS:
                raise InputError(f"the macro {macro.name} expands past the limit of {_MAX_STEPS:,} tokens")
            hidden = token.hidden | {macro.name}
            pending += [
                _Token(each.gap if i else token.gap, each.text, each.hidden | hidden)
                for i, each in enumerate(body)
            ][::-1]
        return done

    def _substituted(self, macro: Macro, values: dict[str, list[_Token]]) -> list[_Token]:
        body, result = self._tokens(*macro.body), list[_Token]()
        texts = ["", *(token.text for token in body), ""]
        for before, token, after in zip(texts, body, texts[2:], strict=False):
            value = values.get(token.text, [token])
            if token.text == "##" or (token.text == "#" and after in values):
                continue
            if before == "#" and token.text in values:
                written = "".join(" " * bool(each.gap) + each.text for each in value).strip()
                value = [_Token("", '"' + re.sub(r'["\\]', r"\\\g<0>", written) + '"')]
            elif token.text in values and "##" not in (before, after):
                # A lone name may be on its way to a `##` in another macro, which needs its value.
                forwards = len(value) == 1 and not self.chosen.isdisjoint(texts)
                value = self._expand(value, every=forwards and is_name(value[0].text))
            if before == "##" and result and result[-1].text == "," and token.text == "__VA_ARGS__":
                result = result + value if value else result[:-1]
            elif before == "##" and result and value:
                result[-1:] = [_Token(result[-1].gap, result[-1].text + value[0].text), *value[1:]]
            elif value or after == "##":
                first, *rest = value or [_Token("", "")]
                result += [first._replace(gap=token.gap or " " * _joins(result, first)), *rest]
        return result


def _joins(before: list[_Token], token: _Token) -> bool:
    return bool(before) and before[-1].text[-1:] + token.text[:1] in ("--", "++", "&&", "/*")


def _unfolded(gap: str, place: int) -> str:
    return re.sub(r"[ \t]*\\\n(?: {1,2}|\t)?", "\n", gap) if place and "\\" in gap else gap


def _take_arguments(pending: list[_Token], parameters: tuple[str, ...]) -> dict[str, list[_Token]]:
    names = [name for name in parameters if name != "..."] + ["__VA_ARGS__"] * ("..." in parameters)
    values: list[list[_Token]] = [[]]
    pending.pop()
    depth = 0
    while pending and ((token := pending.pop()).text != ")" or depth):
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth and len(values) < len(names):
            values.append([])
        else:
            values[-1].append(token)
    return dict(zip(names, values + [[]] * len(names), strict=False))
