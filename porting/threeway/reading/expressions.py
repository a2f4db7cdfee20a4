"""Just enough of C++'s expression grammar to tell that two spellings mean the same."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
    Kind,
    call_at,
    closer,
    key_at,
    keys,
    opener,
    top_level,
    unwrapped,
)
from porting.threeway.reading.lexer import TYPE_WORDS

ASSIGNMENTS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="])
_LEVELS = [
    "; ,",
    " ".join(ASSIGNMENTS),
    "? :",
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >=",
    "<< >>",
    "+ -",
    "* / %",
]
PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
COMMUTATIVE = frozenset(["||", "&&", "|", "^", "&", "==", "!=", "+", "*"])
MIRRORED = {">": "<", ">=": "<="}
OPPOSITE = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "==": "!=", "!=": "==", "&&": "||", "||": "&&"}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": lambda value, bits: value << min(bits, 64),
    ">>": operator.rshift,
}
CEILING_DIVISION = re.compile(r"ceil_?div|div_?(?:up|ceil)", re.IGNORECASE)

Key = Callable[[Atom], str]


@dataclass(frozen=True, slots=True)
class Chain:
    """The operands of an expression's loosest operators. A single operand has no operators."""

    operands: list[Atoms]
    operators: list[str]


def chain(words: Atoms) -> Chain:
    found = [at for at in top_level(words) if is_binary(words, at)]
    loosest = min((PRECEDENCE[words[at].key] for at in found), default=0)
    cuts = [at for at in found if PRECEDENCE[words[at].key] == loosest]
    edges = [-1, *cuts, len(words)]
    return Chain(
        [words[edges[at] + 1 : edges[at + 1]] for at in range(len(cuts) + 1)], [words[at].key for at in cuts]
    )


def is_binary(words: Atoms, at: int) -> bool:
    word = words[at]
    if word.key not in PRECEDENCE or word.nest or at == 0:
        return False
    if word.key not in ("+", "-", "*", "&", "&&"):
        return True
    before = words[at - 1]
    if before.key == ")":
        start = opener(words, at - 1)
        return not (start >= 0 and is_cast(words, start))
    return before.kind not in (Kind.PUNCTUATION, Kind.KEYWORD) or before.key in ("]", "}", "++", "--")


def is_cast(words: Atoms, at: int) -> bool:
    if key_at(words, at) != "(" or (
        at and (words[at - 1].kind is not Kind.PUNCTUATION or words[at - 1].nest < 0)
    ):
        return False
    content = words[at + 1 : closer(words, at)]
    return bool(content) and (content[-1].key == "*" or all(_is_type(word) for word in content))


def _is_type(word: Atom) -> bool:
    return word.key in TYPE_WORDS or word.key in ("const", "T") or word.key.endswith("_t")


def without_cast(words: Atoms) -> Atoms:
    """The operand of a cast that spans all the words, or else the words."""
    words = unwrapped(words)
    if not words or chain(words).operators:
        return words
    if is_cast(words, 0):
        return without_cast(words[closer(words, 0) + 1 :])
    start = closer(words, 1) + 1 if words[0].key.endswith("_cast") else 1 if _is_type(words[0]) else 0
    spans_all = start and key_at(words, start) == "(" and closer(words, start) == len(words) - 1
    return without_cast(words[start:]) if spans_all else words


def canonical(words: Atoms, key: Key, negated: bool = False) -> str:
    """Equal for expressions that differ only in parentheses, operand order, `const` or a cast's syntax."""
    words = unwrapped([word for word in words if word.key not in ("const", "constexpr", "__restrict__")])
    parts = chain(words)
    symbols = parts.operators
    if not symbols:
        if key_at(words, 0) == "!":
            return canonical(words[1:], key, not negated)
        return "!" * negated + _canonical_operand(words, key)
    is_logical = symbols[0] in ("&&", "||")
    if negated and not (is_logical or (len(symbols) == 1 and symbols[0] in OPPOSITE)):
        return "!" + canonical(words, key)
    operands = [canonical(operand, key, negated and is_logical) for operand in parts.operands]
    symbols = [OPPOSITE[symbol] for symbol in symbols] if negated else symbols
    if len(symbols) == 1 and symbols[0] in MIRRORED:
        operands, symbols = operands[::-1], [MIRRORED[symbols[0]]]
    if len(set(symbols)) == 1 and symbols[0] in COMMUTATIVE:
        operands.sort()
    return "(" + "".join(map("".join, zip(operands, [*symbols, ""], strict=True))) + ")"


def _canonical_operand(words: Atoms, key: Key) -> str:
    if not words:
        return ""
    if words[0].key == "return":
        return "return " + canonical(words[1:], key)
    if is_cast(words, 0):
        end = closer(words, 0)
        return f"cast<{_canonical_operand(words[1:end], key)}>{canonical(words[end + 1 :], key)}"
    if words[0].key.endswith("_cast") and closer(words, (end := closer(words, 1)) + 1) == len(words) - 1:
        return f"cast<{_canonical_operand(words[2:end], key)}>{canonical(words[end + 1 :], key)}"
    if _is_type(words[0]) and key_at(words, 1) == "(" and closer(words, 1) == len(words) - 1:
        return f"cast<{key(words[0])}>{canonical(words[1:], key)}"
    if words[0].key == "&" and words[-1].key == "]" and (start := opener(words, len(words) - 1)) > 1:
        if keys(words[start + 1 : -1]) == ["0"]:
            return canonical(words[1:start], key)
        return "({}+{})".format(
            *sorted([canonical(words[1:start], key), canonical(words[start + 1 : -1], key)])
        )
    if len(words) == 2 and words[0].key in ("++", "--"):
        words = words[::-1]
    return " ".join(
        key(words[at]) + (canonical(words[at + 1 : closer(words, at)], key) if words[at].nest > 0 else "")
        for at in top_level(words)
    )


def tests_of(words: Atoms) -> list[Atoms]:
    """The operands of the logical operators, and of any `?:` or assignment around them."""
    words = unwrapped(words[1:] if key_at(words, 0) == "return" else words)
    parts = chain(words)
    if parts.operators and PRECEDENCE[parts.operators[0]] <= PRECEDENCE["&&"]:
        return [test for operand in parts.operands for test in tests_of(operand)]
    return [words] if words else []


def is_opposite(ours: Atoms, our_key: Key, theirs: Atoms, their_key: Key) -> bool:
    """Whether they share a test only in its negated form."""
    found = {canonical(test, their_key) for test in tests_of(theirs)}
    plain, negated = ({canonical(test, our_key, no) for test in tests_of(ours)} for no in (False, True))
    return bool(found & (negated - plain))


def factors(words: Atoms) -> list[Atoms]:
    parts = chain(unwrapped(words))
    return parts.operands if set(parts.operators) <= {"*"} else [words]


def evaluate(words: Atoms, value_of: Callable[[Atoms], int | None]) -> int | None:
    """The value of integer arithmetic. `value_of` gives that of any other operand."""
    words = without_cast(words)
    parts = chain(words)
    if not parts.operators:
        return _operand_value(words, value_of) if words else None
    if parts.operators[0] not in _ARITHMETIC:
        return value_of(words)
    total = evaluate(parts.operands[0], value_of)
    for symbol, operand in zip(parts.operators, parts.operands[1:], strict=True):
        value = evaluate(operand, value_of)
        if total is None or value is None or (value <= 0 and symbol not in "+-*"):
            return None
        total = _ARITHMETIC[symbol](total, value)
    return total


def _operand_value(words: Atoms, value_of: Callable[[Atoms], int | None]) -> int | None:
    digits = words[0].key.rstrip("uUlL")
    if len(words) == 1 and digits.isdecimal() and len(digits) < 21:
        return int(digits)
    call = call_at(words, 0)
    if call.length == len(words) and len(call.arguments) == 2:
        a, b = (evaluate(argument, value_of) for argument in call.arguments)
        if a is not None and b and call.name.key in ("min", "max"):
            return min(a, b) if call.name.key == "min" else max(a, b)
        if a is not None and b and CEILING_DIVISION.fullmatch(call.name.key):
            return -(-a // b)
    return value_of(words)


def constant_value(words: Atoms, lookup: Callable[[str], Atoms | None], depth: int = 8) -> int | None:
    """`lookup` gives the definition of a constant."""

    def value_of(operand: Atoms) -> int | None:
        definition = lookup(operand[0].key) if depth and len(operand) == 1 else None
        return constant_value(definition, lookup, depth - 1) if definition else None

    return evaluate(words, value_of)
