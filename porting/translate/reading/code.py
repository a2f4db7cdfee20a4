"""The source as tokens that can be edited in place. What lies between tokens, comments included, is kept."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from string import ascii_letters

from porting.translate.reading.source import Origin, Source, origin_of

Range = tuple[int, int]
"""Tokens from the first up to, but without, the second."""

CODE, MACRO_BODY, DIRECTIVE = 0, 1, 2
CLOSER = {"(": ")", "[": "]", "{": "}"}

_GAP_AND_TOKEN = re.compile(
    r"""([ \t\n\f\v]*+(?:(?=[/\\])(?:[ \t\n\f\v]++|\\\n|//(?:[^\n\\]++|\\\n?)*+|/\*.*?(?:\*/|\Z))*+|))
    ([(){}\[\];,]|R"(?:\(.*?\)"|(?:\w{1,16})\(.*?\)\w{1,16}")|[A-Za-z_$\x80-\xff][A-Za-z0-9_$\x80-\xff]*+
    |\.?\d(?:[eEpP][+-]|'(?=\w)|[\w.])*+|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n]){1,10}+'
    |<<<|>>>|<<=|>>=|\.\.\.|->|::|\+\+|--|<<|>>|&&|\|\||\#\#|[-+*/%&|^!=<>]=|.|\Z)""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_NAME_STARTS = frozenset(ascii_letters + "_")
_NOT_A_BREAK = re.compile(r"/\*.*?\*/|\\\n", re.DOTALL)
_ENDS_ANGLES = frozenset([";", "{", "}", ")", "]", "&&", "||", "?", "=", "<<<", ""])
_AFTER_TEMPLATE = frozenset(["(", "::", "{", ",", ")", "&"])
_MAX_ANGLE_TOKENS = 120


@dataclass(frozen=True, eq=False)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    start: int
    body: Range


def is_name(token: str) -> bool:
    return token[:1] in _NAME_STARTS


class Code:
    """`tokens` stay as they were read. Edits go to `output` and `gaps`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        # Splitting leaves an empty string before each gap and token. More at the end make looking ahead safe.
        pieces = [*_GAP_AND_TOKEN.split(source.text), *[""] * 11]
        del pieces[::3]
        self.gaps: list[str] = pieces[::2]
        """What comes before each token."""
        self.tokens: list[str] = pieces[1::2]
        self.output = self.tokens.copy()
        self.size = self.tokens.index("")
        self.starts = list(accumulate(map(len, pieces)))[::2]
        where = defaultdict(list)
        for index, token in enumerate(self.tokens):
            where[token].append(index)
        self.where: dict[str, list[int]] = dict(where)
        self.place = bytearray(len(self.tokens))
        self.inactive = bytearray(len(self.tokens))
        """Set in the branches that a default build leaves out."""
        self.directives: list[Range] = []
        self.hidden: list[Range] = []
        """Branches that are left out and are not whole statements."""
        self.macros: dict[str, list[Macro]] = {}
        self.match: dict[int, int] = {}
        self._read_directives()
        self._pair_brackets()

    def uses(self, *names: str) -> list[int]:
        """Where the names occur in code and in the bodies of macros."""
        where, place = self.where, self.place
        if where.keys().isdisjoint(names):
            return []
        found = [*chain.from_iterable(filter(None, map(where.get, names)))]
        return [index for index in found if place[index] != DIRECTIVE] if self.directives else found

    def within(self, name: str, span: Range) -> list[int]:
        every = self.where.get(name, [])
        return every[bisect_left(every, span[0]) : bisect_left(every, span[1])]

    def has_conditionals(self, span: Range) -> bool:
        return any(
            self.place[i] == DIRECTIVE and self.tokens[i + 1] != "pragma" for i in self.within("#", span)
        )

    def macro(self, name: str, before: int) -> Macro | None:
        """The definition that a default build has at this token."""
        for macro in reversed(self.macros.get(name, ())):
            if (macro.start < before or self.place[before]) and not self.inactive[macro.start]:
                return macro
        return None

    def body(self, macro: Macro) -> list[str]:
        return self.tokens[slice(*macro.body)]

    def origin(self, index: int) -> Origin:
        origins = self.source.origins or [(1, None)]
        return origin_of(origins[min(self.line(index), len(origins) - 1)])

    def line(self, index: int) -> int:
        return bisect_left(self._newlines, self.starts[index])

    def at(self, offset: int) -> int:
        """The token that holds this offset."""
        return bisect_right(self.starts, offset) - 1

    def skip(self, index: int) -> int:
        """The token after this one, or after the bracket that closes it."""
        return (self.match.get(index, index) if self.tokens[index] in CLOSER else index) + 1

    def after_angles(self, index: int) -> int:
        """The token after a template argument list that starts here; `index` itself if there is none."""
        if self.tokens[index] != "<":
            return index
        depth, at = 0, index
        while at < index + _MAX_ANGLE_TOKENS:
            token = self.tokens[at]
            if token in _ENDS_ANGLES:
                break
            depth += (token == "<") - (len(token) if token in (">", ">>", ">>>") else 0)
            at = self.skip(at)
            if depth <= 0:
                return at
        return index

    def top_level(self, start: int, end: int) -> list[int]:
        """The tokens of the range that are in no bracket or template argument list, and each opener."""
        tokens, match, found = self.tokens, self.match, []
        while start < end:
            token = tokens[start]
            if (
                token == "<"
                and start < (after := self.after_angles(start)) <= end
                and (tokens[after] in _AFTER_TEMPLATE or after == end)
            ):
                start = after
                continue
            found.append(start)
            start = (match.get(start, start) if token in CLOSER else start) + 1
        return found

    def split(self, start: int, end: int) -> list[Range]:
        """The range, cut at its own commas."""
        tokens, parts = self.tokens, []
        if "," in tokens[start:end]:
            for index in self.top_level(start, end):
                if tokens[index] == ",":
                    parts.append((start, index))
                    start = index + 1
        return [*parts, (start, end)] if parts or start < end else []

    def arguments(self, opener: int) -> list[Range]:
        return self.split(opener + 1, self.match.get(opener, opener))

    def call_opener(self, name: int) -> int | None:
        """The parenthesis of the call that this name starts."""
        opener = self.after_angles(name + 1)
        return opener if self.tokens[opener] == "(" and opener in self.match else None

    def enclosing_opener(self, index: int) -> int | None:
        """The nearby parenthesis that is still open at this token."""
        tokens = self.tokens
        for _ in range(_MAX_ANGLE_TOKENS):
            index -= 1
            token = tokens[index]
            if index <= 0 or token in {";", "{", "}"}:
                break
            if token == "(":
                return index
            if token in {")", "]"}:
                index = self.match.get(index, index)
        return None

    def operand_start(self, end: int) -> int:
        """The start of the postfix expression that ends just before this token."""
        tokens = self.tokens
        index = (self.before_angles(end) if tokens[end] == "(" else end) - 1
        while index > 0:
            if tokens[index] in (")", "]") and index in self.match:
                index = self.before_angles(self.match[index])
                before = tokens[index - 1]
                if before not in (")", "]") and (not is_name(before) or before in ("return", "else")):
                    break
                if before == ")" and tokens[index] == "(":
                    break
                index -= 1
            elif tokens[index - 1] in (".", "->"):
                index -= 2
            elif tokens[index - 1] == "::":
                index = self.before_angles(index - 1) - 1
            elif tokens[index - 1] == "template":
                index -= 1
            else:
                break
        return max(index, 0)

    def render(self, start: int, end: int) -> str:
        start, end = max(start, 0), min(end, len(self.output))
        if end <= start + 1:
            return self.output[start] if end > start else ""
        pieces = [""] * (2 * (end - start) - 1)
        pieces[::2], pieces[1::2] = self.output[start:end], self.gaps[start + 1 : end]
        return "".join(pieces)

    def render_all(self) -> str:
        return self.gaps[0] + self.render(0, len(self.tokens))

    def replace(self, start: int, end: int, text: str) -> None:
        if end > start + 1:
            self.output[start + 1 : end] = self.gaps[start + 1 : end] = [""] * (end - start - 1)
        self.output[start] = text

    def remove(self, start: int, end: int) -> None:
        """Takes the tokens out, with the space after them, or with their line if they are alone on it."""
        self.replace(start, end, "")
        before, after = self.gaps[start], self.gaps[end].lstrip(" \t")
        if after.startswith("\n"):
            kept = before.rstrip(" \t")
            if kept.endswith("\n") or not (start or kept):
                after = after[1:]
            self.gaps[start] = kept
        self.gaps[end] = after

    def prepend(self, index: int, text: str) -> None:
        """Of several texts at one token, the last one added is nearest to it. The same holds for `append`."""
        self.gaps[index] += text

    def append(self, index: int, text: str) -> None:
        self.gaps[index + 1] = text + self.gaps[index + 1]

    def wrap(self, span: Range, before: str, after: str) -> None:
        self.prepend(span[0], before)
        self.append(span[1] - 1, after)

    def indentation(self, index: int) -> str:
        gaps, limit = self.gaps, max(index - 200, 0)
        while index > limit and "\n" not in gaps[index]:
            index -= 1
        line = gaps[index if index > limit else 0].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def unused(self, name: str) -> str:
        """The name, or one like it, that the source does not have."""
        while name in self.where:
            name += "_"
        return name

    @cached_property
    def _newlines(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.source.text)]

    def rewritten(self, edits: list[tuple[int, int, str]]) -> "Code":
        """New code, with each range of tokens replaced by text that is read afresh."""
        origins, done = [], 0
        for start, end, text in sorted(edits):
            first, last = self.line(start), self.line(end - 1)
            origins += self.source.origins[done:first] + self.source.origins[first : first + 1] * text.count(
                "\n"
            )
            done = last
            self.replace(start, end, text)
            if not text and self.place[start] and self.gaps[end].startswith("\n"):
                self.gaps[end], done = self.gaps[end][1:], last + 1
        origins += self.source.origins[done:]
        return Code(replace(self.source, text=self.render_all(), origins=origins))

    def before_angles(self, index: int) -> int:
        earlier = range(index - 2, max(index - 24, 0), -1) if self.tokens[index - 1] in (">", ">>") else ()
        return next(
            (at for at in earlier if self.tokens[at] == "<" and self.after_angles(at) == index), index
        )

    def _starts_line(self, index: int) -> bool:
        gap = self.gaps[index]
        return index == 0 or ("\n" in gap and "\n" in _NOT_A_BREAK.sub("", gap))

    def _read_directives(self) -> None:
        tokens, taken = self.tokens, iter(self.source.taken)
        branches: list[tuple[int, bool]] = []
        for start in filter(self._starts_line, self.where.get("#", ())):
            end = start + 1
            while end < self.size and not self._starts_line(end):
                end += 1
            self.directives.append((start, end))
            self.place[start:end] = bytes([DIRECTIVE]) * (end - start)
            word = tokens[start + 1]
            if word == "define" and end > start + 2:
                self._read_macro(start, end)
            if word in ("elif", "else", "endif"):
                if not branches:
                    continue
                self._close_branch(*branches.pop(), start)
            if word.startswith("if") or word in ("elif", "else"):
                branches.append((end, next(taken, True)))

    def _read_macro(self, start: int, end: int) -> None:
        tokens, body, parameters = self.tokens, start + 3, None
        if tokens[body] == "(" and not self.gaps[body] and ")" in tokens[body:end]:
            body = tokens.index(")", body) + 1
            parameters = tuple(token for token in tokens[start + 4 : body - 1] if token != ",")
        self.place[body:end] = bytes([MACRO_BODY]) * (end - body)
        self.macros.setdefault(tokens[start + 2], []).append(
            Macro(tokens[start + 2], parameters, start, (body, end))
        )

    def _close_branch(self, start: int, taken: bool, end: int) -> None:
        if taken:
            return
        self.inactive[start:end] = b"\1" * (end - start)
        code = [
            token
            for token, place in zip(self.tokens[start:end], self.place[start:end], strict=True)
            if not place
        ]
        balanced = all(code.count(opener) == code.count(closer) for opener, closer in CLOSER.items())
        never = self.tokens[start - 2 : start] == ["if", "0"]
        if code and (never or not balanced or code[-1] not in (";", "}") or code[0] == "else"):
            self.hidden.append((start, end))
        if never:
            self.place[start:end] = bytes([DIRECTIVE]) * (end - start)

    def _pair_brackets(self) -> None:
        region = [0] * len(self.tokens)
        for number, (start, end) in enumerate(self.hidden + self.directives, 1):
            region[start:end] = [number] * (end - start)
        for opener, closer in CLOSER.items():
            stacks: dict[int, list[int]] = defaultdict(list)
            for index in sorted(self.where.get(opener, []) + self.where.get(closer, [])):
                stack = stacks[region[index]]
                if self.tokens[index] == opener:
                    stack.append(index)
                elif stack:
                    self.match[index] = other = stack.pop()
                    self.match[other] = index
