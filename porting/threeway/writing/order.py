"""A new statement must come before and after the same code as in CUDA, wherever that matters."""

from collections.abc import Iterator, Sequence

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atom, Kind, key_at, names
from porting.threeway.reading.expressions import ASSIGNMENTS, Key, chain
from porting.threeway.reading.model import Piece, Role, assigned_names
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target

_FENCES = ("return", "continue", "break", "__syncthreads")


def require_same_order(target: Target, around: Surroundings, run: Sequence[Step], place: int) -> None:
    """`place` is the index of the twin's piece that the run is to follow."""
    if target.routine.is_scope:
        return
    pieces, crossed = [step.latest for step in run], _crossed(target, run[0], place)
    if any(piece.partner and piece.partner not in pieces for piece in pieces):
        for piece in (piece for piece in crossed if not piece.variables):
            raise ConflictError(f"the twin's {quoted(piece)} would be on the other side of a block's edge")
    for new in pieces if target.routine.is_device else ():
        assigned = {target.key(word) for word in new.words if word.key in assigned_names(new)}
        hoists = (
            p for p in _hoists(target, around, run[0], place) if assigned & _mentioned(p, target.twin_key)
        )
        for piece in (*hoists, *(piece for piece in crossed if _depend(target, new, piece))):
            raise ConflictError(f"the twin has {quoted(piece)} on the other side of {quoted(new)}")


def _crossed(target: Target, first: Step, place: int) -> list[Piece]:
    """What CUDA does after the new code and the twin before its place, or the reverse."""
    assert target.pair
    kept = (s for s in target.pair.steps if s.before and s.after and s.latest.role is Role.STATEMENT)
    return [s.twin for s in kept if s.twin and (s.index < first.index) != (s.twin.index <= place)]


def _hoists(target: Target, around: Surroundings, first: Step, place: int) -> Iterator[Piece]:
    """What only the twin works out before the place, for use after it."""
    assert target.pair and target.twin
    lost = (step.before for step in target.pair.steps[: first.index] if step.before and not step.twin)
    earlier = {name for piece in lost if piece.variables for name in _mentioned(piece, target.key)}
    later = {name for piece in target.twin.pieces[place + 1 :] for name in piece.names}
    for piece in target.twin.pieces[: place + 1]:
        is_hoisted = around.is_own(piece) and later & set(piece.declares)
        if is_hoisted and not all(names(variable.value) <= earlier for variable in piece.variables):
            yield piece


def _depend(target: Target, new: Piece, twin: Piece) -> bool:
    return bool(
        written(new, target.key) & _mentioned(twin, target.twin_key)
        or written(twin, target.twin_key) & _mentioned(new, target.key)
        or (new.head in _FENCES and stored(twin))
    )


def _mentioned(piece: Piece, key: Key) -> set[str]:
    return {key(word) for word in piece.words if word.kind is Kind.NAME}


def stored(piece: Piece) -> Atom | None:
    """The array that a statement writes to."""
    parts = chain(piece.words[:-1]) if piece.role is Role.STATEMENT and not piece.variables else None
    if parts is None or not ASSIGNMENTS & set(parts.operators[:1]):
        return None
    left = parts.operands[0]
    return left[0] if key_at(left, 1) == "[" else left[1] if key_at(left, 0) == "*" else None


def written(piece: Piece, key: Key) -> set[str]:
    assigned, array = assigned_names(piece) - set(piece.declares), stored(piece)
    return {key(word) for word in piece.words if word.key in assigned or word is array}
