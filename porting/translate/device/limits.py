"""Refuses what CUDA allows in device code and SYCL does not, and calls of functions that are nowhere."""

import re
from itertools import islice, pairwise

from porting.translate import UNDECLARED
from porting.translate.device.graph import Graph
from porting.translate.device.statements import KEYWORDS, Statement
from porting.translate.device.uniformity import Uniformity, is_full_mask
from porting.translate.program import Program
from porting.translate.reading.code import is_name
from porting.translate.reading.macros import ATTRIBUTES, BUILT_INS
from porting.translate.reading.outline import Declaration, Kind
from porting.translate.sites import Site

_HEAP = (
    "SYCL device code has no heap",
    "allocate with sycl::malloc_device on the host, or use a fixed array",
)
_FORBIDDEN = {
    **dict.fromkeys(["malloc", "calloc", "free", "alloca", "new", "delete"], _HEAP),
    "clock": ("SYCL device code has no clock", "event profiling, or sycl_ext_oneapi_clock"),
}
_PLAIN_WORDS = KEYWORDS | ATTRIBUTES | BUILT_INS
_STANDARD = re.compile(
    r"asm|auto|break|case|class|const|continue|default|do|enum|explicit|extern|false|friend|goto|inline|mutable"
    r"|namespace|noexcept|nullptr|operator|private|public|register|signed|static|struct|template|this|true"
    r"|typedef|typename|union|using|void|volatile|and|or|not|xor|requires|override|final|likely|unlikely"
    r"|fallthrough|maybe_unused|unused|aligned|packed|offsetof|memcpy|memset|init|u_?(?:int|long|short)|u_char"
    r"|(?:u_?)?int\w+_t|s?size_t|ptrdiff_t|clock_t|__\w+|NULL|NAN|INFINITY|HUGE_VALF?|MAXFLOAT|M_\w+|PRI\w+"
    r"|(?:FLT|DBL)_\w+|(?:[US]?CHAR|U?SHRT|U?L?LONG|U?INT\d*|SIZE|RAND)_(?:MAX|MIN|BIT|C)"
)
_MAX_USES = 50


def refuse_unsupported(graph: Graph) -> None:
    program, code = graph.program, graph.code
    for name, (reason, route) in _FORBIDDEN.items():
        for index in code.uses(name) if name not in program.outline.declared else ():
            is_call = (code.tokens[index + 1] == "(") != (name in ("new", "delete"))
            if (
                is_call
                and program.device_function(index)
                and code.tokens[index - 1] not in (".", "->")
                and code.tokens[index + 1] != ";"
            ):
                program.refuse(index, name, reason, route)
    for index in code.uses("virtual"):
        if "__device__" in program.outline.qualifiers_in(max(index - 3, 0), index + 4):
            program.refuse(
                index, "virtual", "SYCL device code has no virtual calls", "templates, or std::variant"
            )
    _refuse_variables(program)
    _refuse_recursion(graph)
    _refuse_indirect_calls(program)
    _refuse_wide_tiles(program)
    _refuse_undefined(graph)


def _refuse_variables(program: Program) -> None:
    code, tokens = program.code, program.tokens
    for index in filter(program.device_function, code.uses("__int128", "__int128_t", "__uint128_t")):
        program.refuse(
            index, tokens[index], "SYCL has no integers of 128 bits", "sycl::mul_hi, on two halves"
        )
    for index in code.uses("static"):
        function = program.device_function(index)
        if function and index > function.body[0]:
            end = next(
                (i for i in range(index, function.body[1]) if tokens[i] in ("=", ";", "(", "{")), index
            )
            words = program.outline.qualifiers_in(program.outline.with_qualifiers(index) - 1, end)
            if words.isdisjoint(("const", "constexpr", "__shared__", "__device__", "__constant__")):
                reason = "SYCL has no static variables in device code"
                program.refuse(index, "static", reason, "declare it __device__, at file scope")


def _refuse_recursion(graph: Graph) -> None:
    """Only among plain functions, since overloads and templates can call their own name without recursing."""
    plain = {
        name
        for name, group in graph.functions.items()
        if len(group) == 1 and group[0].is_free and not group[0].template
    }
    plain -= {
        name
        for name in plain
        if "constexpr" in graph.functions[name][0].qualifiers or name in graph.program.mappings
    }
    left = {name: graph.callees[name] & plain for name in plain}
    finished = [name for name in plain if not left[name]]
    while finished:
        name = finished.pop()
        for caller in graph.callers[name] & plain:
            left[caller].discard(name)
            finished += [caller] * (not left[caller])
    for name in sorted(
        name
        for name in plain
        if left[name] and (name in left[name] or any(name in left[each] for each in left[name]))
    ):
        graph.program.refuse(
            graph.functions[name][0].index,
            name,
            "SYCL device code cannot recurse",
            "a loop with a stack of its own",
        )


def _refuse_indirect_calls(program: Program) -> None:
    code, tokens, outline = program.code, program.tokens, program.outline
    pointers = {
        tokens[star + 1]
        for star in code.uses("*")
        if tokens[star - 1] == "(" and _points_to_function(program, star)
    }
    typed = {tokens[index + 1] for index in code.uses(*pointers)} & outline.declared.keys()
    for index in code.uses(*pointers, *typed):
        declaration, after = (
            outline.find(index),
            code.skip(index + 1) if tokens[index + 1] == "[" else index + 1,
        )
        is_called = tokens[after + (tokens[index - 2 : index] == ["(", "*"])] == "("
        if declaration and declaration.index != index and is_called and program.device_function(index):
            is_template_parameter = (
                declaration.kind is Kind.PARAMETER and not outline.owner[declaration.index]
            )
            if declaration.kind in (Kind.VARIABLE, Kind.PARAMETER) and not is_template_parameter:
                reason = "SYCL device code cannot call through a pointer"
                program.refuse(index, tokens[index], reason, "a template argument, or a switch")


def _points_to_function(program: Program, star: int) -> bool:
    declaration = program.outline.find(star + 1)
    return (
        declaration is not None and declaration.index == star + 1 and program.tokens[declaration.end] == "("
    )


def _refuse_wide_tiles(program: Program) -> None:
    for index in program.code.uses("tiled_partition"):
        opener, size = program.tokens[index + 1 : index + 3]
        if opener == "<" and size in ("64", "128", "256", "512"):
            route = "reduce within each sub-group, then through local memory"
            program.refuse(index, f"tiled_partition<{size}>", "a tile must fit in one sub-group", route)


def refuse_split_collectives(uniformity: Uniformity, sites: list[Site]) -> None:
    """In CUDA, lanes in the two arms of a branch meet if both name the whole warp. In SYCL they never do."""
    program = uniformity.program
    arms: dict[tuple[Statement, str], Statement] = {}
    for site in sites:
        if site.opener is None or not site.name.endswith(("_sync", "syncwarp")):
            continue
        if uniformity.is_whole_warp(site.start) or not all(
            is_full_mask(program, mask) for mask in program.code.arguments(site.opener)[:1]
        ):
            continue
        for branch, arm in pairwise(uniformity.statements.path(site.start)):
            is_rival = branch.kind == "if" and arms.setdefault((branch, site.name), arm) is not arm
            if is_rival and uniformity.splits_warp(branch):
                reason = "lanes in the two arms of a branch would have to meet"
                program.refuse(site.start, site.name, reason, "one call, before or after the branch")


def _refuse_undefined(graph: Graph) -> None:
    """A name that is declared nowhere in sight may be CUDA's, or may need what only device code has."""
    program, code = graph.program, graph.code
    sees_all = not any(each.is_local or "/" in each.name for each in code.source.foreign)
    for name in filter(
        is_name, code.where.keys() - graph.functions.keys() - code.macros.keys() - _PLAIN_WORDS
    ):
        if name in program.mappings:
            continue
        positions = code.where[name]
        declarations = program.outline.declared.get(name)
        if declarations and declarations[0].kind is not Kind.FUNCTION:
            continue
        if declarations and all(_is_device_prototype(program, each) for each in declarations):
            reason, route = "this device function is defined in another file", "include its definition"
        elif (
            not declarations
            and sees_all
            and any(map(program.device_function, positions))
            and not _is_known(program, name, positions)
        ):
            reason = UNDECLARED
            route = "include its header, give it with --define, or add it under translate.mappings"
        else:
            continue
        uses = (
            i for i in positions if program.device_function(i) and not (code.place[i] or code.inactive[i])
        )
        for index in islice((i for i in uses if code.tokens[i - 1] not in (".", "->", "::")), 1):
            program.refuse(index, name, reason, route)


def _is_device_prototype(program: Program, declaration: Declaration) -> bool:
    if declaration.kind is not Kind.FUNCTION or program.outline.owner[declaration.index]:
        return False
    return "__device__" in program.outline.qualifiers_in(declaration.statement[0], declaration.index)


def _is_known(program: Program, name: str, positions: list[int]) -> bool:
    tokens, code = program.tokens, program.code
    if (
        name in program.namespaces.aliases
        or name in _FORBIDDEN
        or name in code.source.defined
        or _STANDARD.fullmatch(name)
    ):
        return True
    if program.mappings.obstacle(name) or program.namespaces.qualified(positions[0])[0] in program.mappings:
        return True
    # Macros, and code that did not parse, declare names that the outline does not have.
    for index in positions[:_MAX_USES]:
        before, after = tokens[index - 1], tokens[index + 1]
        is_typed = (is_name(before) and before not in ("return", "else", "case", "const")) or before in (
            "*",
            ">",
        )
        is_declared = is_typed and after in ("=", "{", ":") + (",", ";", "[", "(", ")", ">") * is_name(before)
        callee = tokens[(code.enclosing_opener(index) or 0) - 1]
        is_argument = (callee in code.macros or callee == "offsetof") and before in ("(", ",")
        if (
            is_declared
            or is_argument
            or after == "::"
            or (code.place[index] and before != "#" and after == "=")
        ):
            return True
    return any(tokens[index + 1] == "std" for index in code.uses("namespace")) and name.islower()
