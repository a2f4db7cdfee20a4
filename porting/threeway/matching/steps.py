"""One routine's change as steps: each piece before, what it became, and later its place in the twin."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.sequence import Pairs, align, encode, equal_pairs, gaps, similarity
from porting.threeway.reading.atoms import Kind
from porting.threeway.reading.model import Piece, Role, Routine

_ALIKE = 0.5


@dataclass(eq=False)
class Step:
    before: Piece | None
    after: Piece | None
    twin: Piece | None = None
    is_displaced: bool = False
    """The twin has this piece, but not in this order."""
    index: int = 0
    zone: range | None = None
    """For a step in a section of a switch that the twin has elsewhere, the indices of the twin's section."""

    @property
    def versions(self) -> list[Piece]:
        return [piece for piece in (self.before, self.after) if piece]

    @property
    def distinct(self) -> list[Piece]:
        return self.versions if self.is_changed else self.versions[:1]

    @property
    def latest(self) -> Piece:
        return self.versions[-1]

    @property
    def is_changed(self) -> bool:
        if not (self.before and self.after):
            return True
        if self.before.role in (Role.DEFINITION, Role.CLOSE):
            return False
        return self.before.text != self.after.text or bool(self.before.brace) != bool(self.after.brace)


def weight(piece: Piece, likeness: float) -> float:
    """Long statements are better evidence than short ones, and equal ones far better than similar ones."""
    if piece.role is Role.CLOSE:
        return likeness
    return likeness**2 * (3 + min(len(piece.atoms), 24) / 2)


def steps_of(revision: Revision, became: Mapping[Routine, Routine | None]) -> list[Step]:
    old = revision.before.pieces if revision.before else []
    new = revision.after.pieces if revision.after else []
    if revision.is_changed:
        pairs = with_closers(_without_stolen(_align(old, new, became), old, new), old, new)
    else:
        pairs = [(at, at) for at in range(len(old))]
    steps = []
    for at, (removed, added) in enumerate(gaps(pairs, len(old), len(new))):
        steps += [Step(old[i], None) for i in removed] + [Step(None, new[j]) for j in added]
        steps += [Step(old[i], new[j]) for i, j in pairs[at : at + 1]]
    for index, step in enumerate(steps):
        step.index = index
    return steps


def _align(old: Sequence[Piece], new: Sequence[Piece], became: Mapping[Routine, Routine | None]) -> Pairs:
    def code(piece: Piece) -> str:
        if piece.routine:
            routine = became.get(piece.routine, piece.routine) or piece.routine
            return encode([routine.source.path, str(routine.body)])
        return encode(
            ["}", *piece.partner.text] if piece.role is Role.CLOSE and piece.partner else piece.text
        )

    left, right = [code(piece) for piece in old], [code(piece) for piece in new]
    kernels = {was.name: now.name for was, now in became.items() if now and was.is_kernel}

    def score(i: int, j: int) -> float:
        a, b = old[i], new[j]
        if a.role is not b.role:
            return 0
        likeness = 1.0 if left[i] == right[j] else _likeness(a, b, similarity(left[i], right[j]))
        if a.launch and likeness < 1 and kernels.get(a.head, a.head) != a.head:
            # A kernel's launch becomes that of the kernel under its new name, sooner than any other.
            likeness = max(likeness, 0.9) if kernels.get(a.head) == b.head else min(likeness, 0.8)
        return likeness and weight(a, likeness) + _same_surroundings(left, right, i, j) + 0.2 * (
            a.depth == b.depth
        )

    return align(left, right, score)


def _same_surroundings(left: list[str], right: list[str], i: int, j: int) -> float:
    return 0.1 * ((left[i - 1 : i] == right[j - 1 : j]) + (left[i + 1 : i + 2] == right[j + 1 : j + 2]))


def _likeness(a: Piece, b: Piece, textual: float) -> float:
    if a.role in (Role.DEFINITION, Role.LABEL) or (a.role is Role.DIRECTIVE and a.head != b.head):
        return 0
    if a.head == "#include" or (a.role is Role.OPEN and (a.head == "else") != (b.head == "else")):
        return 0
    shapes = [[len(v.dimensions) for v in piece.variables if v.has("__shared__")] for piece in (a, b)]
    if shapes[0] != shapes[1]:
        return 0
    if a.declares and a.declares[0] in b.declares:
        return max(textual, 0.7)
    if a.head == "#define":
        return 0
    if (
        a.launch
        and b.launch
        and a.launch.call
        and b.launch.call
        and a.launch.call.name.key == b.launch.call.name.key
    ):
        return 0.9 + 0.09 * textual
    if a.role is Role.OPEN and (a.head == b.head or set(a.names) <= set(b.names)):
        return max(textual, 0.45)
    return textual if textual >= _ALIKE or a.role in (Role.LAUNCH, Role.CLOSE) else 0


def _without_stolen(pairs: Pairs, old: Sequence[Piece], new: Sequence[Piece]) -> Pairs:
    """A statement that moved is not one that was edited into its neighbour."""
    equal = [(i, j) for i, j in pairs if old[i].text == new[j].text]
    spare_old = Counter(p.text for p in old) - Counter(old[i].text for i, _ in equal)
    spare_new = Counter(p.text for p in new) - Counter(new[j].text for _, j in equal)
    return [
        (i, j)
        for i, j in pairs
        if old[i].text == new[j].text
        or old[i].routine
        or not (spare_new[old[i].text] or spare_old[new[j].text])
    ]


def with_closers(pairs: Pairs, old: Sequence[Piece], new: Sequence[Piece]) -> Pairs:
    """Pairs the ends of paired blocks wherever that keeps the order. An unpaired end has moved."""
    kept = [(i, j) for i, j in pairs if old[i].role is not Role.CLOSE]
    ends = [(a.index, b.index) for i, j in kept if (a := old[i].partner) and (b := new[j].partner)]
    if len(ends) + len(kept) == len(pairs) and set(ends) <= set(pairs):
        return pairs
    for i, j in sorted(ends):
        if all((i < a) == (j < b) for a, b in kept):
            kept.append((i, j))
    return sorted(kept)


def renames(before: Routine, after: Routine, steps: Sequence[Step]) -> dict[str, str]:
    """Each local name that is gone, with the new one that always stands in its place."""
    gone, added = before.locals - after.names, after.locals - before.names
    votes: Counter[tuple[str, str]] = Counter()
    changed = [
        (s.before, s.after) for s in steps if s.before and s.after and s.is_changed and not s.before.routine
    ]
    for old, new in [(before.header, after.header), *changed] if gone and added else ():
        pairs = equal_pairs(old.text, new.text)
        for removed, inserted in gaps(pairs, len(old.atoms), len(new.atoms)):
            if len(removed) == len(inserted) == 1 and old.atoms[removed[0]].kind is Kind.NAME:
                votes[old.atoms[removed[0]].key, new.atoms[inserted[0]].key] += 1
    found: dict[str, str] = {}
    for (a, b), count in votes.most_common():
        uses = sum(atom.key == a for atom in before.atoms)
        if a in gone and b in added and a not in found and b not in found.values() and 2 * count > uses:
            found[a] = b
    return found
