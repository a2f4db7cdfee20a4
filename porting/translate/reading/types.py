"""The type of an expression, where declarations make it certain. Otherwise nothing is claimed."""

import re
from functools import lru_cache
from typing import NamedTuple

from porting.translate.calls import NARROW_INTEGERS, choose
from porting.translate.mappings import Mappings
from porting.translate.reading.code import is_name
from porting.translate.reading.macros import BUILT_INS
from porting.translate.reading.namespaces import Namespaces
from porting.translate.reading.outline import Declaration, Kind, Outline


class Type(NamedTuple):
    name: str = ""
    depth: int = 0
    """Pointers and array dimensions together."""

    @property
    def scalar(self) -> str:
        return "" if self.depth else self.name


UNKNOWN = Type()
VECTOR = re.compile(r"(u?(?:char|short|int|long|longlong)|float|double|half|nv_bfloat16)([1-4])")
INTEGERS = NARROW_INTEGERS | {"int", "unsigned", "long", "unsigned long", "long long", "unsigned long long"}
ARITHMETIC = INTEGERS | {"float", "double"}

SYNONYMS = {
    **dict.fromkeys(["unsigned int", "uint", "uint32_t"], "unsigned"),
    **dict.fromkeys(["int32_t", "signed", "signed int"], "int"),
    **dict.fromkeys(["size_t", "uint64_t", "ulong", "unsigned long int"], "unsigned long"),
    **dict.fromkeys(["int64_t", "ptrdiff_t", "long int"], "long"),
    **{"uint8_t": "unsigned char", "int8_t": "signed char", "uint16_t": "unsigned short", "int16_t": "short"},
    **{
        "__half": "half",
        "__half2": "half2",
        "__nv_bfloat16": "nv_bfloat16",
        "__nv_bfloat162": "nv_bfloat162",
    },
}
_TYPE_WORDS = {word for name in (*ARITHMETIC, *SYNONYMS) for word in name.split()} | {"void", "const"}
_IGNORED = frozenset(["const", "volatile", "struct", "typename", "__restrict__", "&", "*"])
_COMPARISONS = frozenset(["<", ">", "<=", ">=", "==", "!=", "&&", "||"])
_OPERATORS = frozenset(["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"])
_CASTS = frozenset(["static_cast", "reinterpret_cast", "const_cast"])
_CONSTANTS = {"warpSize": "int", "true": "bool", "false": "bool"}
_PLAIN = {name: Type(name) for name in ARITHMETIC}
_DIM3 = Type("dim3")
_MAX_DEPTH = 40


class Types:
    def __init__(self, outline: Outline, namespaces: Namespaces, mappings: Mappings) -> None:
        self.outline, self.namespaces, self.mappings, self.code = outline, namespaces, mappings, outline.code
        self._known: dict[tuple[int, int] | Declaration | str, Type] = {}
        self._depth = 0

    def of(self, start: int, end: int) -> Type:
        span = start, end
        if span not in self._known:
            if self._depth > _MAX_DEPTH:
                return UNKNOWN
            self._known[span] = UNKNOWN
            self._depth += 1
            self._known[span] = self._expression(start, end)
            self._depth -= 1
        return self._known[span]

    def operand_end(self, start: int) -> int:
        """The token after the unary expression that starts here."""
        return self._unary(start, self.code.size)[1]

    def declared(self, declaration: Declaration) -> Type:
        if declaration not in self._known:
            self._known[declaration] = UNKNOWN
            self._known[declaration] = self._declared(declaration)
        return self._known[declaration]

    def named(self, start: int, end: int) -> Type:
        """The type that these tokens spell."""
        tokens = self.code.tokens
        if end == start + 1 and tokens[start] in _PLAIN:
            return _PLAIN[tokens[start]]
        kept = [index for index in range(start, end) if tokens[index] not in _IGNORED]
        stars = tokens[start:end].count("*")
        if not kept:
            return UNKNOWN
        first, words = kept[0], " ".join(tokens[index] for index in kept).removeprefix("std :: ")
        if tokens[first] in _TYPE_WORDS or words in SYNONYMS:
            return Type(SYNONYMS.get(words, words), stars)
        declaration, macro = self.outline.find(first), self._only_macro(first)
        after = self.code.after_angles(first + 1)
        if macro and self._depth < _MAX_DEPTH:
            self._depth += 1
            base = self.named(*macro)
            self._depth -= 1
        elif declaration:
            base = self.declared(declaration) if after > kept[-1] else UNKNOWN
        else:
            name, after = self.namespaces.qualified(first)
            is_whole = self.code.after_angles(after) > kept[-1]
            base = Type(name) if is_whole and name in self.mappings.names else UNKNOWN
        return Type(base.name, base.depth + stars) if base.name else UNKNOWN

    def _declared(self, declaration: Declaration) -> Type:
        tokens = self.code.tokens
        if declaration.kind is Kind.TYPE:
            return Type(f"struct {tokens[declaration.index]}")
        rivals = self.outline.declared[tokens[declaration.index]]
        if declaration.kind is Kind.UNKNOWN or (
            any(self.code.inactive[each.index] for each in rivals[:8]) if self.code.source.taken else False
        ):
            return UNKNOWN
        start, end = declaration.type
        if tokens[start] == "auto":
            return self.of(*declaration.value) if declaration.kind is Kind.VARIABLE else UNKNOWN
        base = Type(f"struct {start}") if tokens[end - 1] == "}" else self.named(start, end)
        depth = declaration.pointers + declaration.rank
        return Type(base.name, base.depth + depth) if depth else base if base.name else UNKNOWN

    def _only_macro(self, index: int) -> tuple[int, int] | None:
        group = self.code.macros.get(self.code.tokens[index], ())
        return group[0].body if len(group) == 1 and group[0].parameters is None else None

    def _expression(self, start: int, end: int) -> Type:
        tokens = self.code.tokens
        if end == start + 1:
            return self._primary(start)[0]
        operands, operators = [], []
        while start < end:
            found, start = self._unary(start, end)
            operands.append(found)
            if start < end:
                if tokens[start] == "?":
                    return self._choice(start + 1, end)
                operators.append(tokens[start])
                start += 1
        if not operators:
            return operands[0] if operands else UNKNOWN
        if not _COMPARISONS.isdisjoint(operators):
            return (
                Type("bool")
                if (_COMPARISONS | _OPERATORS - {"&", "|", "^"}).issuperset(operators)
                else UNKNOWN
            )
        if not _OPERATORS.issuperset(operators):
            return UNKNOWN
        if "<<" in operators or ">>" in operators:
            return _common(operands[:1] * 2) if len(operators) == 1 else UNKNOWN
        return _common(operands)

    def _choice(self, start: int, end: int) -> Type:
        tokens = self.code.tokens
        marks = [index for index in self.code.top_level(start, end) if tokens[index] in ("?", ":")]
        if not marks or tokens[marks[0]] == "?":
            return UNKNOWN
        first, second = self.of(start, marks[0]), self.of(marks[0] + 1, end)
        return (
            first
            if first == second
            else _common([first, second])
            if first.scalar and second.scalar
            else UNKNOWN
        )

    def _unary(self, start: int, end: int) -> tuple[Type, int]:
        code, tokens = self.code, self.code.tokens
        prefixes: list[Type | str] = []
        while start < end:
            if tokens[start] in ("-", "+", "~", "!", "*", "&", "++", "--"):
                prefixes.append(tokens[start])
            elif tokens[start] == "(" and self._is_cast(start, end):
                prefixes.append(self.named(start + 1, code.skip(start) - 1))
            else:
                break
            start = code.skip(start)
        found, start = self._postfix(*self._primary(start), end)
        for prefix in reversed(prefixes):
            found = _prefixed(prefix, found)
        return found, start

    def _is_cast(self, opener: int, end: int) -> bool:
        tokens, after = self.code.tokens, self.code.skip(opener)
        if after >= end:
            return False
        if is_name(tokens[after]) or tokens[after][:1].isdigit() or tokens[after - 2] == "*":
            return True
        declaration = self.outline.find(opener + 1)
        is_type = (
            declaration.kind in (Kind.ALIAS, Kind.TYPE)
            if declaration
            else tokens[opener + 1] in self.mappings.names
        )
        return tokens[opener + 1] in _TYPE_WORDS or (
            after == opener + 3 and (is_type or tokens[after] == "(")
        )

    def _primary(self, start: int) -> tuple[Type, int]:
        code, token = self.code, self.code.tokens[start]
        if token == "(":
            return self.of(start + 1, code.skip(start) - 1), code.skip(start)
        if not is_name(token):
            return _literal(token), code.skip(start)
        if token in BUILT_INS:
            return _DIM3, start + 1
        after = start + 1
        if code.tokens[after] in ("::", "<", "(", "{"):
            name, after = self.namespaces.qualified(start)
            opener = code.after_angles(after)
            if code.tokens[opener] in ("(", "{"):
                cast = self.named(after + 1, opener - 1) if token in _CASTS else None
                return cast or self._call(name, start, opener), code.skip(opener)
        if code.place[start] and token in (getattr(self.outline.owner[start], "parameters", None) or ()):
            return UNKNOWN, after
        if token in code.macros and (macro := self._only_macro(start)):
            is_closed = macro[1] in (macro[0] + 1, code.skip(macro[0]))
            return self.of(*macro) if is_closed else UNKNOWN, after
        declaration = self.outline.find(start) if after == start + 1 and not code.place[start] else None
        if declaration and token not in code.macros:
            return self.declared(declaration), after
        return Type(_CONSTANTS.get(token, "")), after

    def _call(self, name: str, start: int, opener: int) -> Type:
        declaration = self.outline.find(start)
        if name in self.code.macros:
            return self.named(start, opener) if self._only_macro(start) else UNKNOWN
        if name == "sizeof":
            return Type("unsigned long")
        if declaration and declaration.kind is Kind.FUNCTION:
            return UNKNOWN if name in self.mappings else self._agreed(name, Kind.FUNCTION)
        if declaration or name not in self.mappings.calls:
            is_type = not declaration or declaration.kind in (Kind.ALIAS, Kind.TYPE)
            return self.named(start, opener) if is_type else UNKNOWN
        arguments = [self.of(*each) for each in self.code.arguments(opener)]
        if name.startswith(("__shfl", "__ld")) and arguments:
            value = arguments[min(name.endswith("_sync"), len(arguments) - 1)]
            if name.startswith("__ld"):
                return _prefixed("*", value)
            return Type("int") if value.scalar in NARROW_INTEGERS else value
        form = choose(self.mappings.calls[name], [each.scalar for each in arguments])
        return Type(form.result if form else "")

    def _postfix(self, found: Type, index: int, end: int) -> tuple[Type, int]:
        tokens = self.code.tokens
        while index < end:
            token = tokens[index]
            if token == "[":
                found = _prefixed("*", found)
            elif token in (".", "->"):
                index += 1
                found = self._member(found, index)
            elif token == "(":
                found = UNKNOWN
            elif token not in ("++", "--"):
                break
            index = self.code.skip(index)
        return found, index

    def _member(self, owner: Type, index: int) -> Type:
        name = self.code.tokens[index]
        if owner.name == "dim3":
            return _PLAIN["unsigned"]
        if name in ("x", "y", "z", "w") and not owner.name.startswith("struct"):
            vector = VECTOR.fullmatch(owner.name)
            element = {"uint": "unsigned"}.get(vector[1], vector[1]) if vector else ""
            return Type(element if element in ("float", "double", "int", "unsigned", "half") else "")
        return self._agreed(name, Kind.FIELD) if owner.name.startswith("struct") else UNKNOWN

    def _agreed(self, name: str, kind: Kind) -> Type:
        key = f"{kind.name} {name}"
        if key not in self._known:
            found = {self.declared(each) for each in self.outline.declared.get(name, ()) if each.kind is kind}
            self._known[key] = found.pop() if len(found) == 1 else UNKNOWN
        return self._known[key]


@lru_cache(maxsize=1024)
def _literal(token: str) -> Type:
    if (
        re.fullmatch(r"(\d*\.\d*([eE][-+]?\d+)?|\d+[eE][-+]?\d+|0[xX][\w.]+[pP][-+]?\d+)[fF]?", token)
        and token != "."
    ):
        return Type("float" if token[-1] in "fF" else "double")
    if re.fullmatch(r"(\d{1,9}|0[xX][\da-fA-F]{1,7})[uU]?|0[xX][\da-fA-F]{8}[uU]", token):
        return Type("unsigned" if token[-1] in "uU" else "int")
    return UNKNOWN


def _prefixed(prefix: Type | str, found: Type) -> Type:
    if isinstance(prefix, Type):
        return prefix
    if prefix == "*":
        return Type(found.name, found.depth - 1) if found.depth else UNKNOWN
    if prefix == "&":
        return Type(found.name, found.depth + 1)
    if prefix == "!":
        return Type("bool")
    return found if prefix in ("++", "--") else _common([found, found])


def _common(operands: list[Type]) -> Type:
    pointers = [each for each in operands if each.depth]
    names = {each.name for each in operands}
    if pointers:
        return pointers[0] if len(pointers) == 1 else UNKNOWN
    if not names <= ARITHMETIC:
        return (
            operands[0]
            if len(names) == 1 and re.fullmatch(r"(half|nv_bfloat16)2?", operands[0].name)
            else UNKNOWN
        )
    for name in ("double", "float", "unsigned long long", "long long", "unsigned long", "long", "unsigned"):
        if name in names:
            return UNKNOWN if name == "long long" and "unsigned long" in names else Type(name)
    return Type("int")
