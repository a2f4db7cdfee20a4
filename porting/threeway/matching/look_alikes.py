"""Tells statements of one shape apart by their operands, since the twin may have them in another order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from porting.threeway.matching.learning import telling_words
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atoms, Kind, names
from porting.threeway.reading.model import Piece, Role, Routine, assigned_names

_LARGEST_GROUP = 12


class LookAlikes:
    """Starts from the names that are sure, and adds those of each statement that they settle."""

    def __init__(
        self, steps: Sequence[Step], routine: Routine, twin: Routine, sure: Mapping[str, str]
    ) -> None:
        self._locals = routine.locals
        self.names = {ours: theirs for ours, theirs in sure.items() if ours in self._locals}
        self.twins: dict[Step, Piece] = {}
        pieces: dict[tuple[str, ...], list[Piece]] = defaultdict(list)
        for piece in filter(_is_plain, twin.pieces):
            pieces[_shape(piece)].append(piece)
        rivals: dict[tuple[str, ...], list[Step]] = defaultdict(list)
        for step in (step for step in steps if step.before and _is_plain(step.before)):
            rivals[_shape(step.twin or step.versions[0])].append(step)
        groups = [
            (group, pieces[shape])
            for shape, group in rivals.items()
            if max(len(group), len(pieces[shape])) <= _LARGEST_GROUP
        ]
        while sum(self._settle(*group) for group in groups):
            pass

    def _settle(self, steps: list[Step], pieces: list[Piece]) -> bool:
        """Pairs a statement with the one that is nearer to it than any other, from both sides."""
        images = set(self.names.values())
        distances = {
            (step, piece): min(len(ours ^ theirs) if ours & theirs else len(images) for ours in known)
            for step in steps
            for known in [[{self.names[n] for n in _names(p) if n in self.names} for p in step.distinct]]
            for piece in pieces
            for theirs in [_names(piece) & images]
        }
        for (step, piece), distance in distances.items():
            others = (far for (s, p), far in distances.items() if (s is step) != (p is piece))
            is_clear = distance < min(others, default=len(images))
            is_sure = step.twin is piece or (distance == 0 and len(pieces) > 1)
            if is_clear and is_sure and step not in self.twins and piece not in self.twins.values():
                self.twins[step] = piece
                self._learn(step, piece)
                return True
        return False

    def _learn(self, step: Step, twin: Piece) -> None:
        ours = min(step.versions, key=lambda piece: _shape(piece) != _shape(twin))
        results = [[*piece.declares, *assigned_names(piece)] for piece in (ours, twin)]
        pairs = [(results[0][0], results[1][0])] if list(map(len, results)) == [1, 1] else []
        if _shape(ours) == _shape(twin):
            placed = [(a.key, b.key) for a, b in zip(_words(ours), _words(twin), strict=True)]
            pairs += placed * all(self.names.get(a, b) == b for a, b in placed)
        for a, b in pairs:
            if a in self._locals and a not in self.names and b not in self.names.values():
                self.names[a] = b


def _is_plain(piece: Piece) -> bool:
    return piece.role is Role.STATEMENT and not piece.routine and len(piece.words) > 3


def _words(piece: Piece) -> Atoms:
    return [word for word in telling_words(piece) if word.key != "const"]


def _names(piece: Piece) -> set[str]:
    return names(telling_words(piece))


def _shape(piece: Piece) -> tuple[str, ...]:
    return tuple("" if word.kind is Kind.NAME else word.key for word in _words(piece))
