"""Rewrites mapped names and calls, and CUDA's qualifiers."""

from porting.translate.calls import Argument, choose, fill, is_enclosed
from porting.translate.device.graph import THIS_ITEM
from porting.translate.device.uniformity import Uniformity, is_full_mask
from porting.translate.mappings import Call
from porting.translate.program import Program
from porting.translate.reading.code import Macro, Range
from porting.translate.reading.macros import BUILT_INS
from porting.translate.reading.outline import Kind
from porting.translate.sites import Site

_DROPPED = (
    "__global__",
    "__device__",
    "__host__",
    "__grid_constant__",
    "__inline_hint__",
    "__constant__",
    "register",
)
_OPENS = frozenset(["(", "[", ",", "=", "+=", "-=", "*=", "return"])
_CLOSES = frozenset([")", "]", ",", ";"])


def rewrite_qualifiers(program: Program) -> None:
    code, tokens = program.code, program.tokens
    unseen = [
        name for name in program.outline.qualifiers if "LAUNCH_BOUNDS" in name and name not in code.macros
    ]
    for index in code.uses("__launch_bounds__", "__maxnreg__", *unseen):
        code.remove(index, code.skip(index + 1) if tokens[index + 1] == "(" else index + 1)
    for index in code.uses(*_DROPPED):
        code.remove(index, index + 1)
    for index in code.uses("__forceinline__", "__inline__"):
        if "inline" in program.outline.qualifiers_in(max(index - 3, 0), index + 4) and not code.place[index]:
            code.remove(index, index + 1)
        else:
            code.output[index] = "inline"
    for index in code.uses("__noinline__"):
        code.output[index] = "__attribute__((noinline))" if tokens[index - 1] != "(" else "noinline"
    for index in code.uses("__align__"):
        code.output[index] = "alignas"
        if tokens[index - 1] not in ("struct", "class", "union", ";", "{"):
            code.output[index] = "__attribute__((aligned"
            code.append(code.skip(index + 1) - 1, "))")
    for index in code.uses(*code.source.compiler.keys() - program.mappings.names.keys()):
        code.output[index] = code.source.compiler[tokens[index]]
    _drop_pragmas(program)
    _avoid_standard_lerp(program)


def _avoid_standard_lerp(program: Program) -> None:
    """From C++20, <math.h> declares a global `lerp`, with which the source's own would clash."""
    code = program.code
    own = [each for each in program.outline.declared.get("lerp", ()) if each.kind is Kind.FUNCTION]
    if own:
        name = code.unused("own_lerp")
        for index in code.uses("lerp"):
            if code.tokens[index - 2 : index] != ["std", "::"]:
                code.output[index] = name
        program.adapt(own[0].index, f"lerp is now {name}, since C++20 has one of its own")


def _drop_pragmas(program: Program) -> None:
    """Those that only nvcc knows, and an `unroll` with no loop after it, which clang takes for an error."""
    code, tokens = program.code, program.tokens
    for start, end in code.directives:
        heads_loop = tokens[end] in ("for", "while", "do", "#") or tokens[end] in code.macros
        word = tokens[start + 2] if tokens[start + 1] == "pragma" else ""
        if word.startswith(("nv_", "hd_warning", "diag_")) or (word == "unroll" and not heads_loop):
            code.remove(start, end)


def rewrite_names(uniformity: Uniformity, sites: list[Site]) -> None:
    """From the last to the first, so that a call's arguments are SYCL by the time that it is rewritten."""
    program = uniformity.program
    for site in reversed(sites):
        if site.opener is not None:
            _rewrite_call(uniformity, site, site.opener)
        elif site.name not in BUILT_INS:
            text = program.mappings.names[site.name]
            has_arguments = text.endswith("<>") and program.tokens[site.end] == "<"
            program.code.replace(site.start, site.end, text[:-2] if has_arguments else text)


def _rewrite_call(uniformity: Uniformity, site: Site, opener: int) -> None:
    program, graph, code = uniformity.program, uniformity.graph, uniformity.code
    if program.mappings.is_library(site.name) and graph.node(site.start) not in graph.on_device:
        return
    forms, spans = program.mappings.calls[site.name], code.arguments(opener)
    if _is_overloaded(program, site, len(spans)):
        return
    typed, has_macros = program.mappings.typed_positions(site.name), bool(code.macros)
    arguments = [
        Argument(
            _argument_text(program, span),
            program.types.of(*span).scalar if position in typed else "",
            has_macros and _is_loose(program, span),
        )
        for position, span in enumerate(spans)
    ]
    whole_warp = forms[0].section == "whole_warp" and uniformity.is_whole_warp(site.start)
    form = choose(
        forms,
        [each.type for each in arguments],
        whole_warp=whole_warp and (not spans or is_full_mask(program, spans[0])),
    )
    if not form or ("$..." not in form.template and "__VA_ARGS__" in code.tokens[opener : code.skip(opener)]):
        if not site.name.isalpha() or site.name.startswith(("cuda", "atomic")):
            program.refuse(
                site.start,
                site.name,
                f"no mapping takes {len(spans)} arguments",
                "add one under translate.mappings",
            )
        return
    text = fill(program.mappings, form, arguments, graph.item_at(site.start)).replace(" \n", "\n")
    _place(program, site, form, text, code.skip(opener))


def _is_loose(program: Program, span: Range) -> bool:
    """Whether it has a macro's parameter, or a macro with no parentheses of its own, outside brackets."""
    code, owner = program.code, program.outline.owner[span[0]]
    parameters = (owner.parameters or ()) if isinstance(owner, Macro) else ()
    words = [code.tokens[index] for index in code.top_level(*span)]
    return any(
        word in parameters or any(len(code.top_level(*each.body)) > 1 for each in code.macros.get(word, ()))
        for word in words
    )


def _argument_text(program: Program, span: Range) -> str:
    code, (start, end) = program.code, span
    text, after = code.gaps[start] + code.render(start, end), code.gaps[end]
    return (text + after.rstrip(" \t\n") + "\n" * ("//" in after) if after else text).lstrip(" \t")


def _place(program: Program, site: Site, form: Call, text: str, end: int) -> None:
    code, tokens, before = program.code, program.tokens, program.tokens[site.start - 1]
    is_statement = tokens[end] == ";" and (
        before in (";", "{", "}", ")", "else") or code.place[site.start - 1] > code.place[site.start]
    )
    if not text:
        has_line = (
            is_statement
            and before in (";", "{", "}")
            and not code.gaps[site.start].strip().endswith(")")
            and not code.place[site.start]
        )
        if has_line:
            code.remove(site.start, end + 1)
        else:
            code.replace(site.start, end, "c2s::success" if form.section == "runtime" else "void()")
        program.adapt(site.start, f"{site.name} is left out, since SYCL needs nothing for it")
        return
    if form.section == "runtime" and not is_statement:
        text = f"c2s::attempt([&] {{ {text}; }})"
    elif is_statement and text.startswith("void(") and before != ")":
        text = text[5:-1]
    elif (
        before in _OPENS
        and tokens[end] in _CLOSES
        and is_enclosed(text)
        and not _is_macro_argument(program, site)
    ):
        text = text[1:-1]
    code.replace(site.start, end, text)


def _is_macro_argument(program: Program, site: Site) -> bool:
    opener = program.code.enclosing_opener(site.start)
    return bool(opener) and program.tokens[(opener or 0) - 1] in program.code.macros


def _is_overloaded(program: Program, site: Site, count: int) -> bool:
    """Whether the source's own function may be meant. Then the compiler picks, with CUDA's as a rival."""
    code, mappings = program.code, program.mappings
    if program.tokens[site.start] == "std" or not program.outline.find(site.end - 1):
        return False
    openers = [
        each.end
        for each in program.outline.declared[program.tokens[site.end - 1]][:64]
        if each.kind is Kind.FUNCTION
    ]
    if "::" in site.name or not any(
        len(code.arguments(opener)) == count or "=" in code.tokens[opener : code.skip(opener)]
        for opener in openers
    ):
        return False
    form = choose(mappings.calls[site.name], [""] * count)
    if form and count and not mappings.is_library(site.name):
        names = [each.name for each in form.parameters[:count]]
        types = [f"T{number}" for number in range(count)]
        head = f"template <typename {', typename '.join(types)}, typename = c2s::builtin<{', '.join(types)}>>"
        parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
        value = fill(mappings, form, [*map(Argument, names)], THIS_ITEM)
        program.preamble[f"{head}\nauto {site.name}({parameters}) {{ return {value}; }}\n"] = None
    return True
