"""Finds the calls of lambdas and functors that wait at a barrier. No function's name shows at them."""

from collections.abc import Iterable, Iterator

from porting.translate.program import Program
from porting.translate.reading.outline import Declaration, Function, Kind

_OBJECTS = (Kind.VARIABLE, Kind.PARAMETER, Kind.FIELD)


def waiting_calls(program: Program, waits: Iterable[int]) -> Iterator[int]:
    """`waits` are the barriers, and the calls of functions that hold one."""
    code, outline = program.code, program.outline
    lambdas, classes = set(), set()
    for index in waits:
        function = program.device_function(index)
        if function and (inner := outline.lambda_at(index)):
            lambdas.add(inner.start)
        elif function and _is_call_operator(program, function):
            classes.add(function.name)
    pending = [holder for start in lambdas for holder in _holders(program, start)]
    pending += _objects_of(program, classes) if classes else ()
    seen = set(pending)
    while pending:
        holder = pending.pop()
        for index in code.uses(code.tokens[holder.index]):
            is_member = holder.kind is Kind.FIELD and code.tokens[index - 1] in (".", "->")
            if index == holder.index or not (is_member or outline.find(index) is holder):
                continue
            if code.tokens[index + 1] == "(" and program.device_function(index):
                yield index
            else:
                pending += (added := set(_holders(program, index)) - seen)
                seen |= added


def _is_call_operator(program: Program, function: Function) -> bool:
    return program.tokens[function.opener - 3 : function.opener] == ["operator", "(", ")"]


def _holders(program: Program, value: int) -> Iterator[Declaration]:
    """The variable that this value initialises, or the parameters that it is passed as."""
    code, outline = program.code, program.outline
    if code.tokens[value - 1] == "=":
        yield from filter(None, [outline.find(value - 2)])
    elif opener := code.enclosing_opener(value):
        position = sum(end <= value for _, end in code.arguments(opener))
        for callee in outline.declared.get(code.tokens[code.before_angles(opener) - 1], ()):
            if callee.kind is Kind.FUNCTION and isinstance(function := outline.owner[callee.index], Function):
                yield from function.parameters[position : position + 1]


def _objects_of(program: Program, classes: set[str]) -> Iterator[Declaration]:
    """A class that is a template's argument may be any template's parameter."""
    code, tokens, outline = program.code, program.tokens, program.outline
    pending = list(classes)
    while pending:
        for index in code.uses(pending.pop()):
            after = code.after_angles(index + 1)
            if tokens[after] in (">", ">>", ",") and tokens[index - 1] in ("<", ","):
                added = {name for name, group in outline.declared.items() if group[0].kind is Kind.UNKNOWN}
            elif tokens[after] in ("(", "{") and outline.owner[index]:
                yield from _holders(program, index)
                continue
            else:
                added = _derived_from(program, index)
            pending += added - classes
            classes |= added
    for group in outline.declared.values():
        for each in group:
            if each.kind in _OBJECTS and not classes.isdisjoint(tokens[slice(*each.type)]):
                yield each


def _derived_from(program: Program, index: int) -> set[str]:
    """The alias or the derived class that this use of a class declares."""
    tokens = program.tokens
    before = index - 1 - (tokens[index - 1] in ("public", "private", "protected"))
    if tokens[before] == "typedef":
        return {tokens[program.code.after_angles(index + 1)]}
    is_declared = tokens[before] in (":", "=") and tokens[before - 2] in ("struct", "class", "using")
    return {tokens[before - 1]} if is_declared else set()
