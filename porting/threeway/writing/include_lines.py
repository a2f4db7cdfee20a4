"""New `#include` lines: which of them the twin needs, and where they go among its own."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from porting.threeway.matching.steps import Step
from porting.threeway.reading.model import Piece
from porting.threeway.writing.edits import CudaOnlyError, Edit, insertion
from porting.threeway.writing.layout import Indenter, comment_above, line_end
from porting.threeway.writing.new_code import piece_text
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def include_edits(target: Target, around: Surroundings, step: Step) -> list[Edit] | None:
    """A new include joins a neighbouring one of the twin's. None if it is laid out as upstream's is."""
    assert target.twin
    pieces, source = target.twin.pieces, target.source
    _require_new(target, step)
    if any(p.text == step.latest.text and p in around.kept and _is_unconditional(pieces, p) for p in pieces):
        return [] if target.routine.pieces[step.latest.index - 1].head == "#include" else None
    comment, old = comment_above(target.routine, step.latest).text, target.revision.versions[0].source.text
    if comment not in old or line_end(target.routine.source, step.latest.end) is None:
        return None
    text = piece_text(target, step.latest, Indenter("", ""))
    place = _place(target, around, step)
    if not text or place < 0 or pieces[place] not in around.kept:
        return None
    if pieces[place].head == "#include":
        end = line_end(source, pieces[place].end) or pieces[place].end
        return [insertion(source, end, f"\n{text}", (place, step.index))]
    for following in pieces[place + 1 : place + 2]:
        if following.head == "#include" and following in around.kept:
            return [insertion(source, following.start, f"{text}\n", (place, step.index))]
    return None


def _require_new(target: Target, step: Step) -> None:
    """An include that upstream only moved or renamed is one that the twin does without."""
    assert target.pair
    for other in target.pair.steps:
        is_lacking = not other.after and not other.twin and other.latest.head == "#include"
        if is_lacking and _subject(other.latest) == _subject(step.latest):
            raise CudaOnlyError(f"the twin does without {other.latest.words[-1].text}")


def _subject(include: Piece) -> tuple[bool, PurePosixPath]:
    path = PurePosixPath(include.words[-1].key.strip('<>"'))
    return _is_system(include), path if _is_system(include) else path.parent / path.stem


def _is_system(piece: Piece) -> bool:
    return piece.head == "#include" and piece.words[-1].key.startswith("<")


def _is_unconditional(pieces: Sequence[Piece], piece: Piece) -> bool:
    heads = [other.head for other in pieces[: piece.index]]
    return sum(head.startswith("#if") for head in heads) == heads.count("#endif")


def _place(target: Target, around: Surroundings, step: Step) -> int:
    """A project's header follows the twin's own system headers, and a system header stays among those."""
    assert target.twin
    pieces, place = target.twin.pieces, around.place([step], set())
    if place < 0:
        return place
    if not _is_system(step.latest):
        own = takewhile(lambda piece: _is_system(piece) and around.is_own(piece), pieces[place + 1 :])
        return place + len(list(own)) * _is_system(pieces[place])
    claim = around.claims.get(pieces[place])
    stands_for_system = claim is not None and _is_system(claim.latest) and not _is_system(pieces[place])
    return place - bool(stands_for_system and place and _is_system(pieces[place - 1]))
