"""What an expression computes, in a form that hoisting a part of it into a variable does not change."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
    Kind,
    call_at,
    closer,
    inside,
    key_at,
    keys,
    opener,
    top_level,
    unwrapped,
)
from porting.threeway.reading.expressions import CEILING_DIVISION, COMMUTATIVE, MIRRORED, Key, chain, is_cast
from porting.threeway.reading.neutral import atomic_of

_LIMIT = re.compile(r"numeric_limits < (\w+) > :: \.(\w+) \( \)")
_LIMIT_PREFIXES = {"float": "FLT", "double": "DBL", "int": "INT"}
_SHIFTS = {"<<=": "*=", ">>=": "/="}
_DEEPEST = 6
_Terms = list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Reader:
    """`define` gives the value of a variable that is to be seen through, and `sizes` that of a query."""

    key: Key
    define: Callable[[Atom], Atoms | None]
    sizes: Mapping[str, str]
    depth: int = 0

    def form(self, words: Atoms) -> str:
        return _joined(self._terms([word for word in words if word.key != "const"]))

    def _value(self, words: Atoms) -> tuple["Reader", Atoms]:
        reader, words = self, unwrapped(words)
        while len(words) == 1 and reader.depth < _DEEPEST and (value := self._definition(words[0])):
            reader, words = replace(self, depth=reader.depth + 1), unwrapped(value)
        return reader, words

    def _definition(self, word: Atom) -> Atoms | None:
        return (
            word.parts if word.kind is Kind.FOLDED else self.define(word) if word.kind is Kind.NAME else None
        )

    def _terms(self, words: Atoms) -> _Terms:
        """Those of a sum, each with its sign. An address is a sum too."""
        reader, words = self._value(words)
        parts = chain(words)
        if parts.operators[:1] in (["+"], ["-"]):
            return [
                ("+" if sign == inner else "-", term)
                for sign, operand in zip(["+", *parts.operators], parts.operands, strict=True)
                for inner, term in reader._terms(operand)
            ]
        if parts.operators:
            return [("+", reader._operation(parts.operators, parts.operands))]
        fused = call_at(words, 0) if key_at(words, 0) == "fma" else None
        if fused and fused.length == len(words) and len(fused.arguments) == 3:
            return [("+", reader._operation(["*"], fused.arguments[:2])), *reader._terms(fused.arguments[2])]
        if key_at(words, 0) == "-":
            return [("+" if sign == "-" else "-", term) for sign, term in reader._terms(words[1:])]
        if key_at(words, 0) == "&" and (address := reader._address(words[1:])):
            return address
        return _limit(words) or [("+", reader._operand(words))] * (keys(words) != ["0"])

    def _factors(self, words: Atoms) -> list[str]:
        reader, words = self._value(words)
        parts = chain(words)
        if len(words) == 1 and words[0].key.startswith("globalDim"):
            axis = self.key(words[0])[-2:]
            return [self.sizes.get(query + axis, query + axis) for query in ("gridDim", "blockDim")]
        if set(parts.operators) == {"*"}:
            return [factor for operand in parts.operands for factor in reader._factors(operand)]
        return [reader.form(words)]

    def _operation(self, symbols: list[str], operands: list[Atoms]) -> str:
        if set(symbols) == {"*"}:
            return "(" + "*".join(sorted(f for words in operands for f in self._factors(words))) + ")"
        if symbols == ["+="]:
            total = _joined([term for words in operands for term in self._terms(words)])
            return f"({self.form(operands[0])}={total})"
        forms = [self.form(words) for words in operands]
        if len(symbols) == 1 and symbols[0] in _SHIFTS and forms[1] == "1":
            forms[1], symbols = "2", [_SHIFTS[symbols[0]]]
        if len(symbols) == 1 and symbols[0] in MIRRORED:
            forms, symbols = forms[::-1], [MIRRORED[symbols[0]]]
        if len(set(symbols)) == 1 and symbols[0] in COMMUTATIVE:
            forms.sort()
        return "(" + "".join(map("".join, zip(forms, [*symbols, ""], strict=True))) + ")"

    def _address(self, words: Atoms) -> _Terms:
        """Of `*p` or `p[i]`. Empty for anything else."""
        if key_at(words, 0) == "*":
            return self._terms(words[1:])
        start = opener(words, len(words) - 1) if key_at(words, len(words) - 1) == "]" else 0
        is_plain = start > 0 and (words[0].kind is not Kind.PUNCTUATION or not is_cast(words, 0))
        is_plain = is_plain and words[0].key not in ("return", "!", "~", "++", "--", "&")
        return self._terms(words[:start]) + self._terms(inside(words, start)) if is_plain else []

    def _call(self, name: str, arguments: list[Atoms]) -> str | None:
        """An atomic's wrapper may take the value and not its address, and `clamp` is `min` of `max`."""
        if (atomic := atomic_of(name)) and len(arguments) == 2:
            place = arguments[0][1:] if key_at(arguments[0], 0) == "&" else arguments[0]
            inner = self._value(place)
            address = inner[0]._address(inner[1]) if not chain(inner[1]).operators else []
            return f"{atomic}({_joined(address or self._terms(place))},{self.form(arguments[1])})"
        if name == "clamp" and len(arguments) == 3:
            value, low, high = map(self.form, arguments)
            return _extreme("min", [_extreme("max", [value, low]), high])
        is_extreme = name in ("min", "max", "fmin", "fmax") and len(arguments) == 2
        return _extreme(name[-3:], list(map(self.form, arguments))) if is_extreme else None

    def _operand(self, words: Atoms) -> str:
        if address := self._address(words):
            return f"[{_joined(address)}]"
        if len(words) == 1 and words[0].key.startswith("globalDim"):
            return self._operation(["*"], [words])
        if len(words) < 2:
            return "".join(self.sizes.get(key, key) for key in map(self.key, words))
        call = call_at(words, 0)
        if call.length == len(words) and (known := self._call(self.key(words[0]), call.arguments)):
            return known
        if (
            call.length == len(words)
            and len(call.arguments) == 2
            and CEILING_DIVISION.fullmatch(words[0].key)
        ):
            count, size = call.arguments
            return f"({_joined([*self._terms(count), *self._terms(size), ('-', '1')])}/{self.form(size)})"
        if words[-1].kind is Kind.MEMBER and words[-2].key in (".", "->") and words[0].kind is Kind.NAME:
            owner = self.form(words[:-2])
            return (owner if words[-2].key == "." else f"[{owner}]") + self.key(words[-1])
        head = closer(words, 0) + 1 if is_cast(words, 0) else int(words[0].key in ("return", "!", "~"))
        if head:
            return " ".join([*map(self.key, words[:head]), self.form(words[head:])])
        return " ".join(
            self.key(words[at]) + (self.form(inside(words, at)) if words[at].nest > 0 else "")
            for at in top_level(words)
        )


def _joined(terms: _Terms) -> str:
    if len(terms) == 1 and terms[0][0] == "+":
        return terms[0][1]
    return "(" + "".join(sorted(map("".join, terms))) + ")"


def _extreme(name: str, forms: list[str]) -> str:
    return f"{name}({','.join(sorted(forms))})"


def _limit(words: Atoms) -> _Terms:
    """`std::numeric_limits<float>::lowest()` is `-FLT_MAX`."""
    found = _LIMIT.fullmatch(" ".join(keys(words))) if key_at(words, 0) == "numeric_limits" else None
    if found is None or found[1] not in _LIMIT_PREFIXES:
        return []
    prefix = _LIMIT_PREFIXES[found[1]]
    if found[2] == "lowest":
        return [("+", "INT_MIN") if prefix == "INT" else ("-", f"{prefix}_MAX")]
    return [("+", "INFINITY" if found[2] == "infinity" else f"{prefix}_{found[2].upper()}")]


def operands_of(words: Atoms) -> Iterator[Atoms]:
    """Each part of an expression or statement that has a value of its own, at any depth."""
    if not words:
        return
    yield words
    parts = chain(words)
    prefix = closer(words, 0) + 1 if is_cast(words, 0) else int(words[0].key in ("return", *"-!~&*"))
    if parts.operators or prefix:
        for operand in parts.operands if parts.operators else [words[prefix:]]:
            yield from operands_of(operand)
        return
    for at in top_level(words):
        if at and words[at].key in ("[", ".", "->") and words[0].kind is Kind.NAME:
            yield words[:at]
        if words[at].nest > 0 and words[at].key != "<":
            yield from operands_of(inside(words, at))
