"""Reads a kernel launch into its parts, in CUDA and in each SYCL dialect."""

from collections.abc import Callable

from porting.threeway.reading.atoms import (
    Atoms,
    Call,
    Kind,
    call_at,
    calls,
    closer,
    key_at,
    keys,
    names,
    split,
    top_level,
)
from porting.threeway.reading.model import Form, Launch, Piece, Role, Routine, Source
from porting.threeway.reading.neutral import ATOMICS


def cuda_launch(atoms: Atoms, kernels: set[str]) -> Launch | None:
    found = keys(atoms)
    if found[0] in ("{", "return") or "{" in found[: found.index("<<<") if "<<<" in found else None]:
        return None
    if "<<<" in found and ">>>" in found:
        start, end = found.index("<<<"), found.index(">>>")
        kernel = call_at(atoms, 0)
        if kernel.length != start or key_at(atoms, end + 1) != "(":
            return None
        arguments = atoms[end + 1 : closer(atoms, end + 1) + 1]
        return Launch(Call(kernel.name, kernel.template, arguments), split(atoms[start + 1 : end])[:3])
    return _wrapped_launch(atoms, kernels)


def _wrapped_launch(atoms: Atoms, kernels: set[str]) -> Launch | None:
    """`launch(kernel<T>, configuration, arguments...)`."""
    wrapper = call_at(atoms, 0)
    arguments = wrapper.arguments
    if "launch" not in atoms[0].key.lower() or len(arguments) < 3 or key_at(arguments[0], 0) not in kernels:
        return None
    kernel = call_at(arguments[0], 0)
    comma = wrapper.parentheses.index(arguments[2][0]) - 1
    opening = wrapper.parentheses[0]
    return Launch(Call(kernel.name, kernel.template, [opening, *wrapper.parentheses[comma + 1 :]]), [])


def sycl_launch(
    atoms: Atoms, read_group: Callable[[Atoms], list[Piece]], read_kernel: Callable[[Atoms, Atoms], Routine]
) -> Launch | None:
    """A `submit` that holds one `parallel_for`, or a `parallel_for` on its own."""
    heads = (at for at in top_level(atoms) if atoms[at].kind in (Kind.NAME, Kind.MEMBER))
    call = next(
        (c for at in heads if (c := call_at(atoms, at)).arguments and _is_lambda(c.arguments[-1])), None
    )
    if call is None:
        return None
    function = call.arguments[-1]
    brace = next((at for at in top_level(function) if function[at].key == "{"), None)
    if brace is None:
        return None
    header, body = function[:brace], function[brace:]
    if "handler" in keys(header) or call.name.key == ".submit":
        return _command_group(header, read_group(body[1:-1]))
    kernel = read_kernel(header, body)
    kernel.name = next((atom.key for atom in call.template if atom.kind is Kind.NAME), "")
    ranges = next((argument for argument in call.arguments[:-1] if "nd_range" in keys(argument)), None)
    sizes = call_at(ranges, 0).arguments if ranges else call.arguments[-2:-1]
    return Launch(_only_call(kernel), sizes, kernel, name=call.template)


def _is_lambda(words: Atoms) -> bool:
    return key_at(words, 0) == "[" and words[-1].key == "}"


def _command_group(header: Atoms, pieces: list[Piece]) -> Launch | None:
    inner = [piece for piece in pieces if piece.launch]
    launch = inner[0].launch if len(inner) == 1 else None
    if launch:
        launch.handler = next((atom.key for atom in reversed(header) if atom.kind is Kind.NAME), "")
        launch.setup, launch.submission = pieces[: inner[0].index], inner[0]
    return launch


def command_group_of(piece: Piece) -> Piece | None:
    """The `submit` block around a piece. Only that of a functor's launch is read as a block."""
    own = piece if piece.role is Role.OPEN else piece.partner
    return next(
        (block for block in (own, *piece.ancestors) if block and ".submit" in keys(block.atoms)), None
    )


def _only_call(kernel: Routine) -> Call | None:
    """The call, where the lambda does nothing but call the kernel's function."""
    pieces = [
        piece
        for piece in kernel.pieces
        if "UNUSED" not in piece.head and keys(piece.words[:2]) != ["(", "void"]
    ]
    if len(pieces) != 1 or pieces[0].head in (*ATOMICS, "atomicCAS"):
        return None
    words = pieces[0].words
    call = call_at(words, 0)
    return call if call.parentheses and call.length == len(words) - 1 else None


def join_functor_launches(source: Source) -> None:
    """Makes one launch of a call that submits a kernel functor and the statement that constructs it."""
    functors = {
        routine.owner.name
        for routine in source.routines
        if routine.is_call_operator and routine.owner and {"nd_item", "item"} & names(routine.header.words)
    }
    for routine in source.routines if functors else ():
        if routine.form is Form.FUNCTION and routine.names & functors:
            for piece in list(routine.pieces):
                _join(routine, piece, functors)


def _join(routine: Routine, piece: Piece, functors: set[str]) -> None:
    if piece.role is not Role.STATEMENT or piece.variables:
        return
    submit = call_at(piece.words, 2 if key_at(piece.words, 2) == ".parallel_for" else 0)
    if len(submit.arguments) < 2 or not submit.arguments[-1]:
        return
    functor = submit.arguments[-1]
    maker = next((p for p in reversed(routine.pieces[: piece.index]) if functor[0].key in p.declares), None)
    call = _construction(functor, functors) or (maker and _construction(maker.words, functors))
    if not call:
        return
    ranges = submit.arguments[0]
    sizes = call_at(ranges, 0).arguments if ranges[0].key == "nd_range" else submit.arguments[:-1][:2]
    piece.role, piece.launch = Role.LAUNCH, Launch(call, sizes, setup=[maker] if maker else [])


def _construction(words: Atoms, functors: set[str]) -> Call | None:
    direct = next((call for call in calls(words) if call.name.key in functors), None)
    if direct or key_at(words, 0) not in functors:
        return direct
    kind = call_at(words, 0)
    return Call(kind.name, kind.template, call_at(words, kind.length).parentheses)
