"""A function that the twin indents by the book is indented so after the port too."""

from collections import Counter
from collections.abc import Iterator

from porting.threeway.reading.model import Form, Piece, Role, Routine, Source
from porting.threeway.writing.edits import Edit
from porting.threeway.writing.layout import comment_above, indent_unit, line_start


def indentation_edits(old: Source, new: Source) -> list[Edit]:
    unit = indent_unit(old)
    before = {(r.outermost.name, r.name): r for r in old.routines if r.form is Form.FUNCTION}
    edits = []
    for routine in (r for r in new.routines if r.form is Form.FUNCTION and "\t" not in unit):
        was = before.get((routine.outermost.name, routine.name))
        if was is None or old.of(was.atoms) == new.of(routine.atoms):
            continue
        for start, shift in _shifts(was, routine, len(unit)).items():
            room = len(new.indent_at(start + len(new.text[start:].partition("\n")[0])))
            edits.append(Edit(new, start, start + room, " " * max(room + shift, 0), is_cosmetic=True))
    return edits


def _shifts(was: Routine, routine: Routine, unit: int) -> dict[int, int]:
    """By how many columns each line, known by its start, must move."""
    shifts: dict[int, int] = {}
    is_regular = not any(_misplaced(inner, unit, {}) for inner in was.walk())
    if is_regular and "\t" not in routine.source.of(routine.atoms):
        for inner in routine.walk():
            _misplaced(inner, unit, shifts, _margin(was) if inner is routine else None)
    return {start: shift for start, shift in shifts.items() if shift}


def _margin(routine: Routine) -> int | None:
    starts = (
        p.start
        for p in routine.pieces
        if p.role is not Role.DIRECTIVE and line_start(routine.source, p.start)
    )
    return next((len(routine.source.indent_at(start)) for start in starts), None)


def _misplaced(routine: Routine, unit: int, shifts: dict[int, int], margin: int | None = None) -> bool:
    """Adds to `shifts` what puts the routine's lines right, and tells whether any needed it."""
    source, found = routine.source, False

    def column(piece: Piece) -> int:
        return len(source.indent_at(piece.start)) + shifts.get(source.text.rfind("\n", 0, piece.start) + 1, 0)

    leading = [
        piece
        for piece in routine.pieces
        if piece.end > piece.start and piece.role is not Role.DIRECTIVE and line_start(source, piece.start)
    ]
    outer = Counter(column(piece) for piece in leading if piece.parent is None)
    labels: dict[Piece | None, Piece] = {}
    for piece in leading if outer else ():
        if piece.role is Role.LABEL:
            labels[piece.parent] = piece
            continue
        if piece.role is Role.CLOSE and piece.partner:
            wanted = column(piece.partner)
        elif piece.parent and piece.parent in labels:
            wanted = column(labels[piece.parent]) + unit
        else:
            wanted = column(piece.parent) + unit if piece.parent else margin or outer.most_common(1)[0][0]
        if shift := wanted - column(piece):
            found = True
            for start in _lines(routine, piece):
                shifts[start] = shifts.get(start, 0) + shift
    return found


def _lines(routine: Routine, piece: Piece) -> Iterator[int]:
    """Its own, and those of the comment above it."""
    text = routine.source.text
    first = piece.start if piece.role is Role.CLOSE else comment_above(routine, piece).start
    first = first if routine.source.indent_at(first) == routine.source.indent_at(piece.start) else piece.start
    start = text.rfind("\n", 0, first) + 1
    for line in text[start : piece.end].split("\n"):
        if line.strip() and not line.startswith("#"):
            yield start
        start += len(line) + 1
