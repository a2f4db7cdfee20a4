"""The twin's own variables whose last use the port took away."""

from collections import Counter

from porting.threeway.reading.atoms import calls, keys, names
from porting.threeway.reading.model import Form, Piece, Role, Routine, Source
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing.edits import Edit
from porting.threeway.writing.layout import removal


def unused_edits(old: Source, new: Source, upstream_names: set[str]) -> list[Edit]:
    """A variable that upstream has too is upstream's to remove."""
    before = {(r.outermost.name, r.name): r for r in old.routines if r.form is Form.FUNCTION}
    edits = []
    for routine in (r for r in new.routines if r.form is Form.FUNCTION):
        was = before.get((routine.outermost.name, routine.name))
        if was is None or len(was.atoms) == len(routine.atoms):
            continue
        used, uses = _counts(was), _counts(routine)
        for piece in (piece for inner in routine.walk() for piece in reversed(inner.pieces)):
            name = piece.declares[0] if _only_declares(piece) else ""
            if uses[name] == 1 < used[name] and name not in upstream_names:
                edits.append(removal(new, piece.start, piece.end))
                uses.subtract(names(piece.atoms))
    return edits


def _counts(routine: Routine) -> Counter[str]:
    return Counter(part.key for atom in routine.atoms for part in (atom, *atom.parts))


def _only_declares(piece: Piece) -> bool:
    """With no effect but its value."""
    if piece.role is not Role.STATEMENT or len(piece.variables) != 1:
        return False
    variable = piece.variables[0]
    is_plain = not variable.is_constructed or is_range(variable)
    return (
        bool(variable.value)
        and is_plain
        and not any(calls(variable.value))
        and not any(key in ("++", "--", "=", "new") or key.startswith(".") for key in keys(variable.value))
    )
