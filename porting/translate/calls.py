"""Chooses the form of a mapped function that fits a call, and fills it in."""

import re
from collections.abc import Container, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from porting.translate.mappings import Call, Mappings

NARROW_INTEGERS = frozenset(["bool", "char", "signed char", "unsigned char", "short", "unsigned short"])

_PLACEHOLDER = re.compile(r"\$(\w+|\.\.\.)")
_INNERMOST = re.compile(r"\([^()\[\]]*\)|\[[^()\[\]]*\]")
_PRIMARY = re.compile(r"(?:\w|::|\.|->|\0|<[\w\s:,*<>]*>\0)+")
_UNARY = re.compile(r"[-+*&!~]?\s*" + _PRIMARY.pattern)
_NESTING_LIMIT = 32


class _Room(Enum):
    """The loosest expression that can stand at a placeholder with no parentheses."""

    ANY = auto()
    UNARY = auto()
    PRIMARY = auto()
    AFTER_STAR = auto()


class Argument(NamedTuple):
    text: str
    type: str = ""
    """Empty unless the type is certain."""
    is_loose: bool = False
    """Whether a macro may turn it into more than it looks."""


def choose(forms: Sequence[Call], types: Sequence[str], *, whole_warp: bool = False) -> Call | None:
    if len(forms) == 1:
        return forms[0] if len(types) in forms[0].counts else None
    fitting = [form for form in forms if len(types) in form.counts]
    for form in fitting:
        if form.section == "typed" and all(types) and [each.type for each in form.parameters] == list(types):
            return form
        if form.section == "whole_warp" and whole_warp:
            return form
    return next((form for form in fitting if form.section not in ("typed", "whole_warp")), None)


def fill(mappings: Mappings, form: Call, arguments: Sequence[Argument], item: str) -> str:
    values = {"item": item, "group": f"{item}.get_group()", "sub_group": f"{item}.get_sub_group()"}
    loose = []
    for index, parameter in enumerate(form.parameters):
        if parameter.name == "...":
            values["..."] = ",".join(argument.text for argument in arguments[index:]).strip()
        elif index < len(arguments):
            values[parameter.name] = _converted(mappings, arguments[index], parameter.type)
            if arguments[index].is_loose and values[parameter.name] == arguments[index].text:
                loose.append(parameter.name)
        else:
            values[parameter.name] = parameter.default or ""
    return substitute(mappings.with_types(form.template), values, loose)


def substitute(template: str, values: Mapping[str, str], loose: Container[str] = ()) -> str:
    """Puts each value in, with parentheses wherever an operator of the template could take it apart."""
    slots, text = _slots(template)
    pieces: list[str] = []
    for before, name, room in slots:
        value = values.get(name, "$" + name)
        if room is _Room.AFTER_STAR and value[:1] == "&" and is_primary(value[1:]) and name not in loose:
            before, value = before[:-1], value[1:]
        elif room is not _Room.ANY and (name in loose or not _fits(value, room)):
            value = f"({value})"
        pieces += (before, value)
    return "".join(pieces) + text


def _fits(value: str, room: _Room) -> bool:
    return is_primary(value) or (room is _Room.UNARY and bool(_UNARY.fullmatch(_outline(value))))


@cache
def _slots(template: str) -> tuple[list[tuple[str, str, _Room]], str]:
    """The text before each placeholder, its name and what fits there; then the text after the last."""
    pieces, slots = _PLACEHOLDER.split(template), []
    for position in range(1, len(pieces), 2):
        before, name, after = pieces[position - 1 : position + 2]
        if re.search(r"(^|[(,\[]|[^=!<>]=) *$", before) and re.match(r" *($|[),\];])", after):
            room = _Room.ANY
        elif before.endswith("*"):
            room = _Room.AFTER_STAR
        else:
            room = (
                _Room.UNARY
                if before[-1:] in " (" and not after.startswith((".", "[", "->"))
                else _Room.PRIMARY
            )
        slots.append((before, name, room))
    return slots, pieces[-1]


def is_primary(expression: str) -> bool:
    """Whether no operator could bind to a part of it."""
    if expression.isidentifier() or expression.isdecimal():
        return True
    outline = _outline(expression)
    return bool(_PRIMARY.fullmatch(outline)) and not re.match(r"\0[\w\0]", outline)


def is_enclosed(expression: str) -> bool:
    return expression.startswith("(") and _outline(expression) == "\0"


def cast(type_name: str, expression: str) -> str:
    return f"static_cast<{type_name}>({expression})" if " " in type_name else f"{type_name}({expression})"


def _outline(expression: str) -> str:
    for _ in range(_NESTING_LIMIT):
        expression, count = _INNERMOST.subn("\0", expression)
        if not count:
            break
    return expression


def _converted(mappings: Mappings, argument: Argument, wanted: str) -> str:
    text = argument.text.strip(" \t")
    if not wanted:
        return text
    if wanted == "lane":
        return (
            text
            if text.isdecimal() and len(text) < 3 and int(text) < 32
            else substitute("$x & 31", {"x": text}, ["x"] * argument.is_loose)
        )
    if wanted == "promoted":
        return cast("int", text) if argument.type in NARROW_INTEGERS else text
    if wanted == "predicate":
        return cast("int", text) if argument.type.endswith(("float", "double", "long")) else text
    if wanted == argument.type:
        return text
    if text.isdecimal() and (text == "0" or text[0] != "0") and wanted in ("float", "double"):
        return text + (".0f" if wanted == "float" else ".0")
    return cast(mappings.names.get(wanted, wanted), text.strip() if "//" not in text else text)
