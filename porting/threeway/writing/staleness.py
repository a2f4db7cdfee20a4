"""New code must find in a variable or an array what it finds there in CUDA."""

from collections import Counter
from collections.abc import Sequence

from porting.threeway.matching.hoists import offset_base
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Kind, keys
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.frames import new_accesses
from porting.threeway.writing.order import stored, written
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def require_fresh_values(target: Target, around: Surroundings, hunk: Sequence[Step], is_idle: bool) -> None:
    """`is_idle` if the hunk seems to be there already, which then rests on every name in it."""
    old = [step.before for step in hunk if step.before]
    new = [step.after for step in hunk if step.after]
    if not target.routine.is_device or not new:
        return
    exits = any(piece.head == "return" for step in hunk if not step.before for piece in step.versions)
    wanted = set(_uses(target, new) - _uses(target, [] if is_idle else old))
    for step in _last_writes(target, hunk[0], wanted, with_stores=exits):
        if not _is_written_too(target, around, step):
            raise ConflictError(
                f"{quoted(new[0])} counts on {quoted(step.latest)}, which the twin does in another way"
            )
    shared = {target.key(v.name) for v in target.routine.variables.values() if v.has("__shared__")}
    for array in sorted(shared & {access[0] for access in new_accesses(target, old, new)}):
        _require_barrier(target, around, hunk, array)


def _uses(target: Target, pieces: list[Piece]) -> Counter[str]:
    return Counter(target.key(word) for piece in pieces for word in piece.words if word.kind is Kind.NAME)


def _last_writes(target: Target, first: Step, wanted: set[str], *, with_stores: bool) -> list[Step]:
    assert target.pair
    last = {
        name: step
        for step in target.pair.steps[: first.index]
        if step.after and step.after.role is Role.STATEMENT
        for name in written(step.after, target.key)
        if name in wanted or (with_stores and stored(step.after))
    }
    return [step for step in last.values() if step.before]


def _is_written_too(target: Target, around: Surroundings, step: Step) -> bool:
    assert target.twin
    if step.twin and not step.twin.variables:
        return True
    pieces = [step.twin] if step.twin else [target.twin.pieces[at] for at in around.gap(step, step)]
    theirs = {name for piece in pieces for name in (*piece.declares, *_targets(target, target.twin, piece))}
    is_mirrored = written(step.latest, target.key) <= target.twin.names
    return not is_mirrored or written(step.latest, target.key) <= theirs


def _targets(target: Target, twin: Routine, piece: Piece) -> set[str]:
    """Through the twin's own pointers too."""
    names = written(piece, target.twin_key)
    return names | {base.key for name in names if (base := offset_base(twin, name))}


def _require_barrier(target: Target, around: Surroundings, hunk: Sequence[Step], array: str) -> None:
    """A twin whose work-items read only their own element may do without CUDA's last barrier."""
    assert target.pair and target.twin
    barriers = []
    for step in reversed(target.pair.steps[: hunk[0].index]):
        if step.after and array in written(step.after, target.key):
            break
        barriers += [step] * (step.latest.head == "__syncthreads" and bool(step.after))
    if not barriers or any(step.twin or not step.before for step in barriers):
        return
    place = hunk[0].twin.index if hunk[0].twin else around.gap(hunk[0], hunk[0]).stop
    for piece in reversed(target.twin.pieces[:place]):
        if piece.head == "__syncthreads" or any("_group" in key for key in keys(piece.words[1:])):
            return
        if array in _targets(target, target.twin, piece):
            raise ConflictError(
                f"new code reads `{array}`, and the twin has no barrier after {quoted(piece)}"
            )
