"""Writes statements and definitions that are new to the twin, with upstream's comments and line breaks."""

import re
from collections.abc import Callable, Sequence

from porting.threeway.matching.parameters import is_item, is_queue
from porting.threeway.reading.atoms import Kind, keys, names, spelling
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Form, Piece, Role, Routine, parameter_name
from porting.threeway.reading.platforms import is_cuda_only
from porting.threeway.reading.ranges import geometry, is_range
from porting.threeway.writing import local_memory
from porting.threeway.writing.callees import new_callee
from porting.threeway.writing.device_properties import is_plumbing, require_no_device_number
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.geometry import feeds_launch, range_text
from porting.threeway.writing.idioms import item_of
from porting.threeway.writing.launching import model_for, new_launch
from porting.threeway.writing.layout import Indenter, gap_before, line_end
from porting.threeway.writing.new_functors import kernel_functor, lambda_functor
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.runtime import declares_on_allocating
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.target import Target

PieceWriter = Callable[[Piece, Indenter], str | None]
"""Gives a piece's text at its final indentation, or None if the twin needs none."""


def run_text(
    target: Target, pieces: Sequence[Piece], indenter: Indenter, write: PieceWriter | None = None
) -> str:
    """Neighbouring pieces, each with the white space and comments before it and at the end of its line."""
    routine, parts = target.routine, list[str]()
    source, skipped = routine.source, ""
    for piece in pieces:
        text = write(piece, indenter) if write else piece_text(target, piece, indenter)
        _, gap = gap_before(routine, piece)
        if not text:
            skipped = skipped or "\n" * (
                bool(parts) and gap.count("\n") > 1 and not gap.strip() and piece.role is not Role.FOREIGN
            )
            continue
        if not parts and piece is not pieces[0]:
            gap = re.sub(
                r"\A\s*\n", "\n" * min(max(gap_before(routine, pieces[0])[1].count("\n"), 1), 2), gap
            )
        gap = gap.replace("\r\n", "\n") or "\n" * (piece.index == 0 and routine.form is Form.FILE)
        end = line_end(source, piece.end)
        parts += [
            skipped * (not re.match(r"\n[ \t]*\n", gap)),
            indenter(gap + text[0])[:-1],
            text,
            source.text[piece.end : end or piece.end].rstrip(),
        ]
        skipped = ""
    return "".join(parts)


def piece_text(target: Target, piece: Piece, indenter: Indenter) -> str | None:
    indent = indenter.indent(target.routine.source.indent_at(piece.start))
    if is_cuda_only(piece):
        return ";" if piece.parent and not piece.parent.brace and piece.role is Role.STATEMENT else None
    if is_plumbing(target.routine, piece):
        require_no_device_number(target.routine, piece)
        return None
    if piece.routine:
        return definition_text(target, piece.routine, indent)
    if piece.launch:
        return new_launch(target, piece, indent, body_text)
    if piece.role is Role.CLOSE:
        return "}" if piece.brace else None
    if shared_variables(piece):
        return local_memory.declare(target, piece, indent)
    if any(map(is_range, piece.variables)):
        return _ranges(target, piece)
    if (
        target.routine.is_scope
        and any(atom.key == "__device__" for atom in piece.atoms)
        and any(not (v.is_constructed or v.has("constexpr") or _is_fixed(v)) for v in piece.variables)
    ):
        raise ConflictError("a `__device__` variable needs memory that the host allocates and passes")
    if _is_fixed_table(target, piece):
        words = [word for word in piece.words if word.key not in ("__constant__", "const", "constexpr")]
        return indenter("constexpr " + Renderer(target, piece)(words))
    for word in (word for word in piece.words if word.kind is Kind.LAMBDA):
        target.functors[word.start] = lambda_functor(target, piece, word, body_text)
    text = _without_allocated(target, piece)
    brace = (piece.brace.space if piece.atoms else "") + "{" if piece.brace else ""
    return indenter(text + brace) or None


def _is_fixed(variable: Variable) -> bool:
    return variable.has("const") and not variable.has("*") and bool(variable.value)


def _is_fixed_table(target: Target, piece: Piece) -> bool:
    """Constant memory that holds plain numbers from the start, and that the host never writes."""
    is_written = any("Symbol" in name for name in target.routine.source.top.names)
    return (
        len(piece.variables) == 1
        and piece.variables[0].has("__constant__")
        and bool(piece.variables[0].value)
        and not (is_written or names(piece.variables[0].value) or piece.variables[0].has("*"))
    )


def _without_allocated(target: Target, piece: Piece) -> str:
    kept = [
        variable
        for variable in piece.variables
        if variable.value or not declares_on_allocating(target, variable.name.key)
    ]
    render = Renderer(target, piece)
    if len(kept) == len(piece.variables):
        return render.statement()
    declarators = [
        render(v.words) if v is piece.variables[0] else render([*v.type, v.name]) for v in kept[:1]
    ]
    return ", ".join(declarators + [render(v.words) for v in kept[1:]]) + ";" if kept else ""


def _ranges(target: Target, piece: Piece) -> str | None:
    """A dim3 is written only for a new launch. Any other has the twin's ranges already."""
    statements = []
    for variable in piece.variables:
        name = variable.name.key
        users = [
            p
            for p in target.routine.launches
            if name in p.names and target.routine.declaration(name, p) is piece
        ]
        is_for_new = any(target.pair is None or target.pair.step_of[user].twin is None for user in users)
        sizes = geometry(users[0], target.routine) if users else None
        if sizes is None or not feeds_launch(target.routine, name):
            raise ConflictError(f"the dim3 `{name}` is used for more than a launch")
        if is_for_new:
            rank = target.idioms.rank
            axes = range_text(
                target,
                piece,
                sizes.grid
                if sizes.grid.holder is piece
                and keys(users[0].launch.sizes[0] if users[0].launch else ()) == [name]
                else sizes.block,
                rank,
            )
            kind = f"{'const ' * variable.has('const')}{target.idioms.namespace}range<{rank}>"
            statements.append(f"{kind} {target.names.setdefault(name, name)}({axes});")
        else:
            target.names.pop(name, None)
    return " ".join(statements) or None


def body_text(target: Target, indent: str) -> str:
    routine = target.routine
    return run_text(
        target, routine.pieces, target.indenter(routine.source.indent_at(routine.header.start), indent)
    )


def definition_text(outer: Target, routine: Routine, indent: str) -> str | None:
    """None for a kernel, where the twin writes kernels inside their launches."""
    world = outer.world
    target = Target(world, world.revision_of[routine], outer.source, effects=outer.effects)
    if routine.is_kernel:
        model = model_for(target, routine.name)
        if model and model.launch.call is None:
            if not any(routine.name in piece.names for piece in routine.source.launches):
                raise ConflictError(
                    "the twin writes its kernels inside their launches, and this one is not launched here"
                )
            return None
        if (model and model.launch.kernel is None) or (
            model is None and any(functor_of(r) and item_of(r) for r in outer.source.routines)
        ):
            return kernel_functor(target, indent, body_text)
    indenter = target.indenter(routine.source.indent_at(routine.header.start), indent)
    header = indenter(_header(target))
    assert routine.definition
    close = next(atom for atom in reversed(routine.atoms) if atom.key == "}")
    last = routine.pieces[-1].end if routine.pieces else routine.body
    source = routine.source
    opening = source.text[routine.header.end : line_end(source, routine.body) or routine.body].rstrip()
    closing = source.text[line_end(source, last) or last : routine.definition.end]
    if "catch" in keys(routine.atoms[routine.atoms.index(close) :]):
        raise ConflictError("a function with a try block of its own cannot be written")
    text = header + indenter(opening) + body_text(target, indent) + indenter(closing)
    functors, target.effects.functors = target.effects.functors, []
    return "".join(f"{Indenter('', indent)(functor)}\n\n{indent}" for functor in functors) + text


def _header(target: Target) -> str:
    routine = target.routine
    words, render = routine.header.words, Renderer(target, routine.header)
    target.names |= {name: target.world.new_name(name) for name in (routine.name, *routine.locals) if name}
    if routine.signature is None or routine.is_scope or not routine.signature.parentheses:
        return render(words)
    stream = next(filter(is_queue, routine.parameters), None)
    if stream:
        target.own_queue = parameter_name(stream), bool(re.search(r"\*|_ptr", render(stream)))
    parameters = [
        (words[0].space if "\n" in words[0].space else " " * bool(at)) + render(words)
        for at, words in enumerate(routine.parameters)
    ]
    known = new_callee(target.world, routine, target.source)
    for at, slot in enumerate(known.slots):
        if slot.after is None:
            extra = _item_parameter(target) if is_item(known.parameters[0]) else _queue_parameter(target)
            lead = re.match(r"\s*", parameters[min(at, len(parameters) - 1)])[0] if parameters else ""  # type: ignore[index]
            if at == 0 and parameters and "\n" not in lead:
                parameters[0] = " " + parameters[0]
            parameters.insert(at, (lead if "\n" in lead else " " * bool(at)) + extra)
    brackets = routine.signature.parentheses
    start, end = words.index(brackets[0]), words.index(brackets[-1])
    return render(words[: start + 1]) + ",".join(parameters) + render(words[end:])


def _item_parameter(target: Target) -> str:
    model = target.idioms.item_model
    example = next(filter(is_item, model.parameters)) if model else ()
    target.own_item = parameter_name(example) or "item"
    if model and model.form is Form.FUNCTION and parameter_name(example):
        return spelling(example)
    return f"const {target.idioms.namespace}nd_item<{target.idioms.rank}> &{target.own_item}"


def _queue_parameter(target: Target) -> str:
    examples = (
        words
        for routine in target.source.routines
        for words in routine.parameters
        if is_queue(words) and "&" in keys(words)
    )
    example = next(examples, None)
    name = parameter_name(example) if example else "q"
    target.own_queue = name, False
    return spelling(example) if example else f"{target.idioms.namespace}queue &{name}"
