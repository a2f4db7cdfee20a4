"""An index means the same on both sides only if the pointer starts at one place, and a block does one job."""

from collections.abc import Iterator, Sequence

from porting.threeway.matching.hoists import fixed_value
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atoms, Kind, closer, key_at, keys
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import is_widening

_Access = tuple[str, ...]


def require_same_frame(target: Target, around: Surroundings, hunk: Sequence[Step]) -> None:
    steps = [s for s in hunk if not (s.before and s.after and is_widening(s.before.words, s.after.words))]
    if target.routine.is_device:
        old, new = [s.before for s in steps if s.before], [s.after for s in steps if s.after]
        added = new_accesses(target, old, new)
        _require_same_starts(target, around, added)
        _require_same_blocks(target, old, new)
        _require_same_threads(target, around, added)


def _require_same_starts(target: Target, around: Surroundings, added: set[_Access]) -> None:
    assert target.pair and target.twin
    theirs = {piece.head: piece for piece in target.twin.pieces if _is_advance(target.twin, piece)}
    ours = {
        target.key(piece.words[0]): piece
        for routine in target.revision.versions
        for piece in routine.pieces
        if _is_advance(routine, piece)
    }
    for name in sorted({access[0] for access in added}):
        if name in theirs and name not in ours and around.is_own(theirs[name]):
            raise ConflictError(f"the twin's `{name}` starts elsewhere, after its {quoted(theirs[name])}")
        is_kept = name in ours and not target.pair.step_of[ours[name]].is_changed
        if is_kept and name in target.twin.names - target.twin.reassigned:
            raise ConflictError(f"the twin's `{name}` starts elsewhere, as it lacks {quoted(ours[name])}")


def _is_advance(routine: Routine, piece: Piece) -> bool:
    variable, start = routine.variable(piece.head), keys(piece.words[1:4])
    is_moved = start[:1] in (["+="], ["-="]) or start in (["=", piece.head, "+"], ["=", "&", piece.head])
    return piece.role is Role.STATEMENT and is_moved and variable is not None and variable.has("*")


def new_accesses(target: Target, old: list[Piece], new: list[Piece]) -> set[_Access]:
    """Each name with its subscript. Another use of the same element is no new access."""

    def found(words: Atoms) -> Iterator[_Access]:
        for at, word in enumerate(words):
            end = closer(words, at + 1) if key_at(words, at + 1) == "[" else at
            if word.kind is Kind.NAME:
                yield tuple(map(target.key, words[at : end + 1]))

    was, now = ({access for piece in pieces for access in found(piece.words)} for pieces in (old, new))
    return now - was


def _require_same_blocks(target: Target, old: list[Piece], new: list[Piece]) -> None:
    """A twin that gives one work-group the rows of several blocks has nothing that is a block's own."""
    assert target.twin
    before = target.revision.versions[0]
    added = {key.split(".")[0] for key in _keys(new) - _keys(old)} & {"blockIdx", "gridDim", "__shared__"}
    for name in before.variables if added else ():
        ours, theirs = fixed_value(before, name), fixed_value(target.twin, target.local_name(name) or "")
        if (
            ours
            and theirs
            and _queries(ours) == {"blockIdx"}
            and {"blockIdx", "threadIdx"} <= _queries(theirs)
        ):
            raise ConflictError(
                f"the new `{min(added)}` needs one `{name}` to a block, and the twin's group has several"
            )


def _require_same_threads(target: Target, around: Surroundings, added: set[_Access]) -> None:
    """Where CUDA has a thread for each element, the twin may loop over them with fewer work-items."""
    assert target.pair and target.twin
    routine = target.routine
    threads = {n for n in routine.variables if keys(routine.constant(n) or ()) == ["threadIdx.x"]}
    threads = {target.local_name(name) or name for name in threads} | {"threadIdx.x"}
    if not any(threads & set(access[1:]) for access in added):
        return
    for step in (step for step in target.pair.steps if step.before and step.twin):
        assert step.twin
        ours, theirs = (
            set(map(target.key, step.versions[0].words)),
            set(map(target.twin_key, step.twin.words)),
        )
        for loop in (p for p in step.twin.ancestors if p.head == "for" and around.is_own(p)):
            is_counter = set(loop.declares) & theirs - set(target.pair.names.values())
            if is_counter and threads & ours and not threads & theirs:
                raise ConflictError(f"where CUDA has a thread for each element, the twin has {quoted(loop)}")


def _keys(pieces: list[Piece]) -> set[str]:
    return {word.key for piece in pieces for word in piece.words}


def _queries(words: Atoms) -> set[str]:
    return {word.key.split(".")[0] for word in words if word.kind is Kind.QUERY}
