"""Chooses, for each vector type, between sycl::vec and a plain struct.

sycl::vec has `x()` for `x`, operators of its own and other rules for braces. It is used where the types of
all the members in the file are certain, and none of that could change a result.
"""

from dataclasses import replace

from porting.translate.program import Program
from porting.translate.reading.outline import Declaration, Function, Kind
from porting.translate.reading.types import VECTOR
from porting.translate.sites import Site

_HALVES = {"half": "sycl::half", "nv_bfloat16": "sycl::ext::oneapi::bfloat16"}
_PAIRS = frozenset(["half2", "__half2", "nv_bfloat162", "__nv_bfloat162"])
_ELEMENTS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", *_HALVES)
_VECTORS = [element + size for element in _ELEMENTS for size in "24"]
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_MAX_OVERLOADS = 16


def choose_vectors(program: Program, sites: list[Site]) -> None:
    mappings, code, tokens = program.mappings, program.code, program.tokens
    if not any(_mentions_vector(site.name) for site in sites):
        return
    vectors = {name for name in _VECTORS if "c2s::plain" not in mappings.names.get(name, "c2s::plain")}
    members = [
        index
        for index in code.uses("x", "y", "z", "w")
        if tokens[index - 1] in (".", "->") and tokens[index + 1] != "("
    ]
    owners = {index: program.types.of(code.operand_start(index - 1), index - 1).name for index in members}
    needs_members = "" in owners.values() or _takes_apart(program)
    plain = vectors if needs_members else vectors & _with_other_meaning(program)
    for index, owner in owners.items():
        if owner in vectors and owner not in plain:
            code.output[index] += "()"
    spelled = {
        mappings.names[name]: _plain(program, name)
        for name in plain
        if mappings.names[name].startswith(("sycl::", "c2s::"))
    }
    if spelled:
        renamed = {name: spelled[text] for name, text in mappings.names.items() if text in spelled}
        program.mappings = replace(mappings, names=mappings.names | renamed)


def _mentions_vector(name: str) -> bool:
    return name.endswith(("2", "4", "2_rn"))


def _takes_apart(program: Program) -> bool:
    """Whether the file has a structured binding or `offsetof`, which need data members."""
    tokens = program.tokens
    return "offsetof" in program.code.where or any(
        tokens[index + 1 + (tokens[index + 1] in ("&", "&&"))] == "[" for index in program.code.uses("auto")
    )


def _plain(program: Program, name: str) -> str:
    element, size = name[:-1], name[-1]
    if element in _HALVES:
        return f"c2s::half_pair<{_HALVES[element]}>"
    return program.mappings.names[f"{element}3"].replace("3", size)


def _with_other_meaning(program: Program) -> set[str]:
    code, tokens, types = program.code, program.tokens, program.types
    found: set[str] = set()
    if any(name.startswith(("cuC", "make_cu", "cuFloatC", "cuDoubleC")) for name in code.where):
        found.update(("float2", "double2"))  # They are the complex types too.
    for function in program.outline.functions:
        if "operator" in tokens[function.start : function.opener]:
            found.update(types.declared(each).name for each in function.parameters)
    for group in program.outline.declared.values():
        found.update(types.declared(each).name for each in group if _needs_plain_data(program, each))
    for brace in code.uses("{"):
        for name in _braced_types(program, brace):
            if VECTOR.fullmatch(name) and len(code.arguments(brace)) not in (0, int(name[-1])):
                found.add(name)
    # Pairs of halves compare to one bool, and sycl::vec to a vector.
    if not _PAIRS.isdisjoint(code.where):
        found.update(types.of(code.operand_start(index), index).scalar for index in code.uses(*_COMPARISONS))
    return found


def _braced_types(program: Program, brace: int) -> list[str]:
    """An argument may be for any parameter of any overload."""
    opener = program.code.enclosing_opener(brace) if program.tokens[brace - 1] in ("(", ",") else None
    if not opener:
        return [_braced_type(program, brace)]
    callees = program.outline.declared.get(program.tokens[opener - 1], [])[:_MAX_OVERLOADS]
    functions = (program.outline.owner[each.index] for each in callees if each.kind is Kind.FUNCTION)
    return [
        program.types.declared(parameter).scalar
        for function in functions
        if isinstance(function, Function)
        for parameter in function.parameters
    ]


def _needs_plain_data(program: Program, declaration: Declaration) -> bool:
    """Whether braces may be left out around it, or it is volatile or lives in static storage."""
    words = program.tokens[declaration.statement[0] : declaration.index]
    is_listed = declaration.rank and declaration.value[0] < declaration.value[1]
    is_stored = declaration.kind is Kind.VARIABLE and not {"__constant__", "__device__"}.isdisjoint(words)
    return bool(
        (declaration.kind is Kind.FIELD and not declaration.pointers)
        or is_listed
        or is_stored
        or "volatile" in words
    )


def _braced_type(program: Program, brace: int) -> str:
    code, before = program.code, program.tokens[brace - 1]
    if before == "return":
        function = program.outline.owner[brace]
        result = program.outline.find(getattr(function, "index", brace))
        return program.types.declared(result).name if result else ""
    if before in (")", ";", "{", "}", "else", "do"):
        return ""
    end = brace - (before == "=")
    return program.types.of(code.operand_start(end), end).scalar or program.types.named(end - 1, end).scalar
