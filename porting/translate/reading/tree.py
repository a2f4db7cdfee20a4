"""Parses the code, with what the grammar cannot read, or need not, masked out and every offset kept."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_cuda
from tree_sitter import Language, Parser, Tree

from porting.translate.reading.code import CODE, Code, Macro, Range, is_name
from porting.translate.reading.macros import ATTRIBUTES, QUALIFIERS

_NUMBER_ARGUMENT = re.compile(rb"< *\d[\w, ]{0,40}(?=> *[A-Za-z_])")
_NOT_ASSIGNING = ("template", "using", "operator", "namespace")
_STRUCTURE = frozenset(["{", "}", "#", "for", "if", "switch"])
_DECLARING = _STRUCTURE | {"=", ";"}
_MAX_VALUE_TOKENS = 80
_ASCII = bytes(range(128)) + b"_" * 128


def parse(code: Code, qualifiers: dict[str, frozenset[str]]) -> tuple[Tree, set[int]]:
    """Also returns the tokens of the qualifiers and attributes, which the tree does not have."""
    text = bytearray(code.source.text.encode("latin-1").translate(_ASCII))
    masked: set[int] = set()

    def mask(start: int, end: int, head: bytes = b"", tail: bytes = b"") -> None:
        first, last = code.starts[start], code.starts[end - 1] + len(code.tokens[end - 1])
        if len(head + tail) <= last - first:
            text[first:last] = head.ljust(last - first - len(tail)) + tail

    for name, group in code.macros.items():
        shape = statement_shape(code, group[0])
        for use in code.uses(name) if shape and name not in qualifiers else ():
            end = code.skip(use + 1) if group[0].parameters is not None else use + 1
            if shape == "loop":
                mask(use, end, b"while(x", b")")
            elif shape == "if":
                mask(use, end, b"if(x", b")")
            elif code.tokens[end] != ";":
                mask(use, end, b"x", b";")
    for use in code.uses(*QUALIFIERS, *ATTRIBUTES, *qualifiers):
        name = code.tokens[use]
        takes_arguments = name in ATTRIBUTES or (
            code.macros[name][0].parameters is not None if name in code.macros else "LAUNCH_BOUNDS" in name
        )
        end = code.skip(use + 1) if takes_arguments and code.tokens[use + 1] == "(" else use + 1
        if code.place[use] == CODE:
            mask(use, end)
            masked.update(range(use, end))
    _respell_misread(code, text)
    for start, end in (*_plain_conditions(code), *_plain_values(code)):
        mask(start, end, b"0")
    for start, end in code.directives + code.hidden:
        mask(start, end)
    # The grammar takes `tile<32> warp = x;` for two comparisons, but not `tile<NN> warp = x;`.
    readable = _NUMBER_ARGUMENT.sub(lambda found: b"<" + b"N" * (len(found[0]) - 1), bytes(text))
    return Parser(_language()).parse(readable), masked


def _plain_values(code: Code) -> Iterator[Range]:
    """What follows `=` up to a semicolon, unless it has braces. The tree can do without it."""
    tokens, done = code.tokens, 0
    for index in sorted(code.uses("=", "+=", *_NOT_ASSIGNING)):
        if index < done or code.place[index]:
            continue
        ahead = tokens[index + 1 : index + _MAX_VALUE_TOKENS]
        value = ahead[: ahead.index(";")] if ";" in ahead else ahead
        if tokens[index] in _NOT_ASSIGNING:
            done = index + (value.index("{") if "{" in value else len(value))
        elif (
            value is not ahead
            and value
            and _STRUCTURE.isdisjoint(value)
            and value.count("(") == value.count(")")
        ):
            done = index + 1 + len(value)
            yield _element_before(code, index) or index + 1, done


def _element_before(code: Code, equals: int) -> int | None:
    """The start of the statement, if it assigns to `name[...]`."""
    tokens, name = code.tokens, code.match.get(equals - 1, 0) - 1
    is_element = name > 0 and tokens[name + 1] == "[" and is_name(tokens[name]) and tokens[name] != "auto"
    is_first = is_element and tokens[name - 1] in (";", "{")
    return name if is_first and _STRUCTURE.isdisjoint(tokens[name:equals]) else None


def _plain_conditions(code: Code) -> Iterator[Range]:
    for index in code.uses("if", "while"):
        start, end = index + 2, code.match.get(index + 1, 0)
        if start < end and not code.place[index] and _DECLARING.isdisjoint(code.tokens[start:end]):
            yield start, end


def _respell_misread(code: Code, text: bytearray) -> None:
    # The grammar may take `a.x < b` for the start of a template. Any other operator will do for the tree.
    for use in code.uses("<"):
        if code.tokens[use - 2] in (".", "->") and code.tokens[code.after_angles(use)] != "(":
            text[code.starts[use]] = ord("%")
    # It has no `unsigned(x)`, but takes the same with any other name for a call.
    for use in code.uses("unsigned", "signed", "long", "short"):
        if code.tokens[use + 1] == "(" and code.tokens[use + 2] not in ("*", "&") and _is_operand(code, use):
            text[code.starts[use]] = ord("_")
    # It takes `float (*rows)[8] = x;` for a call, but not the same with no parentheses.
    for use in code.uses("*"):
        if code.tokens[use - 1] == "(" and _declares_pointer_to_array(code, use):
            text[code.starts[use - 1]] = text[code.starts[use + 2]] = ord(" ")


def _declares_pointer_to_array(code: Code, star: int) -> bool:
    tokens, end = code.tokens, star + 3
    if star < 3 or tokens[star + 2 : end + 1] != [")", "["] or tokens[star - 3] not in (";", "{", "}"):
        return False
    while tokens[end] == "[":
        end = code.skip(end)
    return (
        is_name(tokens[star - 2])
        and tokens[star - 2] not in ("else", "do", "return")
        and tokens[end] in ("=", ";")
    )


def _is_operand(code: Code, index: int) -> bool:
    return code.tokens[index - 1] == "return" or not is_name(code.tokens[index - 1])


def statement_shape(code: Code, macro: Macro, depth: int = 0) -> str:
    """ "loop" or "if" for a macro that heads a statement, "whole" for one that needs no semicolon."""
    start, end = macro.body
    while code.tokens[start] == "_Pragma" and start < end:
        start = code.skip(start + 1)
    if start >= end:
        return ""
    first, last = code.tokens[start], code.tokens[end - 1]
    if last == ";" or (last == "}" and (first != "{" or ";" in code.body(macro))):
        return "whole"
    if (
        last == ")"
        and first in ("for", "while", "if")
        and code.tokens[code.match.get(end - 1, 0) - 1] in ("for", "while", "if")
    ):
        return "if" if first == "if" else "loop"
    if first in code.macros and depth < 8 and end in (start + 1, code.skip(start + 1)):
        return statement_shape(code, code.macros[first][0], depth + 1)
    return ""


@cache
def _language() -> Language:
    return Language(tree_sitter_cuda.language())
