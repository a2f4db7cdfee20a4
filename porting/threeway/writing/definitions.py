"""Declarations that join or leave a file: where a new one must stand, and when an old one may go."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from porting.threeway.matching.steps import Step
from porting.threeway.matching.world import World
from porting.threeway.reading.atoms import keys
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Form, Piece, Routine
from porting.threeway.writing.constants import is_warp_size, resolve
from porting.threeway.writing.edits import ConflictError, CudaOnlyError, Edit, insertion
from porting.threeway.writing.include_lines import include_edits
from porting.threeway.writing.layout import comment_above, removal
from porting.threeway.writing.new_code import run_text
from porting.threeway.writing.sub_groups import pinned_size
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def insertion_edits(target: Target, around: Surroundings, steps: Sequence[Step]) -> list[Edit] | None:
    """None where the new declarations go beside the same neighbours as upstream."""
    world, piece = target.world, steps[0].latest
    if piece.head == "using" and _is_relocation(world, piece):
        raise CudaOnlyError("upstream moved this definition, and the twin does not use it")
    if piece.head == "#include" and len(steps) == 1:
        return include_edits(target, around, steps[0])
    if len(steps) > 1 or not piece.declares or target.routine.form is not Form.FILE:
        return None
    name = piece.declares[0]
    if (
        piece.routine
        and (revision := world.revision_of[piece.routine])
        and (revision.before or revision.twins)
    ):
        return []
    if not piece.routine and name not in world.before.top.locals:
        if is_warp_size(name) and pinned_size(target) and not world.twin_name(name):
            raise CudaOnlyError("the twin's sub-group size stands for it")
        if (own := resolve(world, name, None)) and own not in (name, world.new_name(name)):
            raise CudaOnlyError(f"the twin's own {own} stands for it")
    user = _first_user(world, piece)
    gap = around.gap(steps[0], steps[0])
    if (
        user is None
        or user.definition is None
        or (user.source is target.source and gap.stop <= user.definition.index)
    ):
        return None
    return _before(target, piece, user, steps[0].index)


def _is_relocation(world: World, piece: Piece) -> bool:
    name = piece.words[-2].key
    return not piece.declares and name in world.before.top.locals and not world.twin_name(name)


def _before(target: Target, piece: Piece, user: Routine, order: int) -> list[Edit]:
    assert user.definition and user.owner
    source = user.source
    there = Target(target.world, target.revision, source, None, target.names, target.effects)
    start = comment_above(user.owner, user.definition).start
    indent = source.indent_at(start)
    text = run_text(
        there, [piece], there.indenter(target.routine.source.indent_at(piece.start), indent)
    ).strip()
    return [insertion(source, start, f"{text}\n\n{indent}", (-3, order))] if text else []


def _first_user(world: World, piece: Piece) -> Routine | None:
    return min(
        _users(world, set(piece.declares), set()), key=lambda routine: routine.header.start, default=None
    )


def _users(world: World, names: set[str], seen: set[str]) -> Iterator[Routine]:
    """The twin's definitions that will use these names, directly or through other new ones."""
    seen |= names
    for piece in world.after.top.pieces:
        if piece.names & names and not set(piece.declares) <= seen:
            held = [world.revision_of[routine] for routine in piece.routine.walk()] if piece.routine else []
            twins = [
                twin.outermost
                for revision in held
                for twin in revision.twins
                if revision.latest.names & names
            ]
            yield from twins or _users(world, set(piece.declares), seen)


def borrowed_edits(target: Target, name: str) -> list[Edit]:
    """Brings along an old CUDA definition that the new code is the first to need."""
    world = target.world
    top = Target(world, world.revisions[0], target.source, None, {name: world.new_name(name)}, target.effects)
    pieces = [piece for piece in world.after.top.pieces if name in piece.declares]
    user = _first_user(world, pieces[0]) if pieces else None
    if not pieces or user is None:
        raise ConflictError(f"it uses `{name}`, which the twin does not have")
    target.adapted(f"Brought along `{name}`, which the twin had no need of before.")
    return [
        edit
        for piece in pieces
        for edit in _before(top, piece, user, piece.index - len(world.after.top.pieces))
    ]


def removal_edits(target: Target, step: Step) -> list[Edit]:
    piece = step.latest
    revision = target.world.revision_of[piece.routine] if piece.routine else None
    if revision is None or revision.after:
        return []
    holders = [
        functor.struct
        if (functor := functor_of(twin)) and piece.routine and not piece.routine.is_call_operator
        else twin
        for twin in revision.twins
    ]
    is_defaulted = any(
        p.head == piece.declares[0] and keys(p.words[-3:]) == ["=", "default", ";"]
        for p in target.routine.pieces
    )
    edits = []
    for twin in holders:
        if twin.definition and twin.owner and (is_defaulted or not _is_needed(target.world, twin)):
            comment = comment_above(twin.owner, twin.definition)
            is_attached = (
                twin.source.text[comment.end : twin.definition.start].count("\n") < 2
                and twin.definition.index
            )
            edits.append(
                removal(
                    twin.source,
                    comment.start if is_attached else twin.definition.start,
                    twin.definition.end,
                    with_blank_lines=True,
                )
            )
    return edits


def _is_needed(world: World, twin: Routine) -> bool:
    """By a function that only the twin has."""
    mirrored = {other for revision in world.revisions for other in revision.twins}
    routines = (routine for source in world.twins for routine in source.routines)
    own = (
        r
        for r in routines
        if r.form is Form.FUNCTION and r.outermost is not twin and r not in mirrored and r.name != twin.name
    )
    return any(
        twin.name in piece.names
        for r in own
        for piece in r.pieces
        if not (piece.launch and piece.launch.kernel in mirrored)
    )


def is_dispensable(target: Target, piece: Piece) -> bool:
    """An include stays while the twin uses what it plainly provides and upstream no longer does."""
    if piece.head != "#include":
        return True
    subject = PurePosixPath(piece.words[-1].key.strip('<>"')).stem
    return subject not in target.source.top.names or subject in target.world.before.top.names
