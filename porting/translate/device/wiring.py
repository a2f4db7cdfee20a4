"""Connects device code: hands down the item, fills capture lists, and rewrites prototypes and launches."""

import re

from porting.translate.device.graph import Graph
from porting.translate.device.kernels import add_launch_parameter
from porting.translate.device.memory import Memory
from porting.translate.device.statements import KEYWORDS
from porting.translate.program import Program
from porting.translate.reading.code import Code, is_name
from porting.translate.reading.outline import Function, Kind


def pass_items(graph: Graph) -> None:
    program, code = graph.program, graph.code
    graph.pass_along(graph.with_item - graph.shaped, f"const sycl::nd_item<3>& {program.item}", graph.item_at)
    graph.pass_along(graph.with_item & graph.shaped, f"const c2s::shaped_item& {program.item}", graph.item_at)
    for name in graph.with_item - graph.takes_context:
        for function in graph.functions.get(name, ()):
            if not function.is_kernel and graph.names_item(function):
                start = function.body[0]
                code.append(
                    start, f"\n{code.indentation(start + 1)}const auto {program.item} = {graph.this_item};"
                )


def wrap_passed_functions(graph: Graph) -> None:
    """A function that is an argument would be called through a pointer, which SYCL forbids."""
    code = graph.code
    for name in graph.functions.keys() & graph.references.keys() - graph.takes_context:
        for index in graph.references[name] if graph.functions[name][0].is_free else ():
            opener = code.enclosing_opener(index) if code.tokens[index + 1] in (",", ")") else None
            is_argument = opener and (index, index + 1) in code.arguments(opener)
            if opener and is_argument and graph.program.device_function(index) and _is_call(code, opener):
                code.wrap((index, index + 1), "[](auto&&... given) { return ", "(given...); }")


def _is_call(code: Code, opener: int) -> bool:
    callee = code.tokens[code.before_angles(opener) - 1]
    return is_name(callee) and callee not in code.macros and callee not in KEYWORDS


def capture_context(memory: Memory) -> None:
    """A lambda saw the indices and shared variables without capturing them. Now they are local names."""
    program, code = memory.program, memory.code
    shared: dict[object, list[tuple[int, str]]] = {}
    for each in memory.shared:
        shared.setdefault(program.device_function(each.index), []).append(
            (each.index, code.tokens[each.index])
        )
    for bracket, body in ((each.start, each.body) for each in reversed(program.outline.lambdas)):
        function = program.device_function(bracket)
        if (
            not function
            or bracket == function.start
            or code.tokens[bracket + 1 : bracket + 3] in (["&", "]"], ["&", ","])
        ):
            continue
        names = [name for index, name in shared.get(function, ()) if index < bracket]
        used = set(re.findall(r"\w+", code.render(*body)))
        used.update([program.item] if memory.graph.with_item & used & code.macros.keys() else [])
        names += [program.item, program.local_memory] * (code.tokens[bracket + 1] != "=")
        if added := [f"&{name}" for name in dict.fromkeys(names) if name in used]:
            closer = code.skip(bracket) - 1
            code.prepend(closer, ", " * (closer > bracket + 1) + ", ".join(added))


def rewrite_prototypes(memory: Memory) -> None:
    program, code = memory.program, memory.code
    outline = program.outline
    markers = [name for name, words in outline.qualifiers.items() if "__global__" in words]
    for index in code.uses("__global__", *markers):
        function = program.device_function(index)
        if code.place[index] or (
            function and function.is_kernel and index < function.opener and _is_sound(program, function)
        ):
            continue
        openers = (
            i
            for i in code.top_level(index, min(index + 200, code.size))
            if code.tokens[i] == "(" and i not in outline.masked
        )
        opener = next(openers, None)
        if opener is not None and code.tokens[code.skip(opener)] == ";":
            add_launch_parameter(memory, opener)
        else:
            program.expand_macros_in(index, code.skip(code.skip(opener or index)))
            program.refuse(
                index,
                "__global__",
                "this kernel could not be parsed",
                "check it with nvcc, and simplify its macros",
            )


def rewrite_kernel_pointers(memory: Memory) -> None:
    """A pointer that is launched through now points to a launcher."""
    code, outline, openers = memory.code, memory.program.outline, set()
    for start in code.uses("<<<"):
        first = code.operand_start(start)
        declaration = outline.find(first + 2 * (code.tokens[first : first + 2] == ["(", "*"]))
        if declaration and declaration.kind is not Kind.FUNCTION:
            pointer = (
                declaration if code.tokens[declaration.end] == "(" else outline.find(declaration.type[0])
            )
            if pointer and code.tokens[pointer.end - 1 : pointer.end + 1] == [")", "("]:
                openers.add(pointer.end)
    for opener in openers:
        add_launch_parameter(memory, opener)


def _is_sound(program: Program, function: Function) -> bool:
    code, (start, end) = program.code, function.body
    between = (
        index
        for index in range(code.skip(function.opener), start)
        if not code.place[index] | code.inactive[index]
    )
    is_head = all(index in program.outline.masked or code.tokens[index] == "noexcept" for index in between)
    return is_head and code.match.get(start) == end - 1


def rewrite_launches(program: Program) -> None:
    code, tokens = program.code, program.tokens
    spaced = [index for index in code.uses("<<") if tokens[index + 1] == "<"]
    for start in code.uses("<<<") + spaced:
        first = start + 1 + (tokens[start] == "<<")
        ends = (
            i
            for i in range(first, min(first + 500, code.size))
            if tokens[i + 1] == "(" and "".join(tokens[i - 2 : i + 1]).endswith(">>>")
        )
        last = next((index for index in ends if tokens[index].endswith(">")), None)
        if tokens[start - 1] == "operator":
            continue
        if last is None:
            program.refuse(
                start, "<<<", "this launch could not be read", "write it as kernel<<<grid, block>>>(...)"
            )
        elif program.device_function(start):
            program.refuse(
                start, "a launch from a kernel", "SYCL has no dynamic parallelism", "launch it from the host"
            )
        else:
            end = next(
                index for index in range(last, first - 2, -1) if len("".join(tokens[index : last + 1])) >= 3
            )
            has_arguments = tokens[last + 2] != ")"
            code.gaps[start] = code.gaps[start].strip(" ")
            for index in (first, end):
                code.gaps[index] = (
                    code.gaps[index].strip(" ") if "\n" not in code.gaps[index] else code.gaps[index]
                )
            code.replace(start, first, "(c2s::launch(")
            layout = (
                code.gaps[last + 1] if "\n" in code.gaps[last + 1] else "" if code.gaps[last + 2] else " "
            )
            code.replace(end, last + 2, ")," + layout if has_arguments else ")")
