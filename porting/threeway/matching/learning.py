"""Learns from an alignment what the twin calls things, and the order of its axes."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Protocol

from porting.threeway.matching.hoists import offset_base
from porting.threeway.matching.parameters import is_item
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.sequence import encode, equal_pairs, gaps, similarity
from porting.threeway.matching.spelling import stem
from porting.threeway.matching.steps import Step
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import Atom, Atoms, Kind, call_at, closer, key_at
from porting.threeway.reading.declarations import declared_names
from porting.threeway.reading.model import Form, Piece, Routine, parameter_name
from porting.threeway.reading.ranges import geometry, is_range

NAMED = (Kind.NAME, Kind.MEMBER)


class Alignment(Protocol):
    revision: Revision
    twin: Routine
    steps: list[Step]
    renames: dict[str, str]
    names: dict[str, str]
    axes: dict[str, str]

    def key(self, atom: Atom) -> str: ...


class Learner:
    """Updates the names and the axes of `pair`."""

    def __init__(self, pair: Alignment, twin_name: Callable[[str], str | None]) -> None:
        self._pair, self._twin_name = pair, twin_name
        self._revision, self._twin, self._steps = pair.revision, pair.twin, pair.steps

    def learn(self, bound: dict[str, str]) -> None:
        votes: Counter[tuple[str, str]] = Counter()
        uses: Counter[tuple[str, str]] = Counter()
        axes: Counter[tuple[str, str]] = Counter()
        known = {atom.key for atom in self._revision.versions[0].atoms}
        context = {parameter_name(words) for words in self._twin.parameters if is_item(words)}
        context |= {
            name for launch in self._twin.children for name in launch.parameter_names if self._twin.launches
        }
        pointers, swapped = self._own_pointers(), self._swapped_names()
        for ours, theirs in self._aligned_words():
            # A name that is new upstream can be learnt only from its declaration.
            declared = set(zip(declared_names(ours), declared_names(theirs), strict=False))
            for a, b in self._paired_atoms(ours, self._without_own_pointers(theirs, pointers)):
                if (
                    a.kind is b.kind
                    and a.kind in NAMED
                    and b.key not in context
                    and (a.key not in swapped or declared)
                    and (a.key in known or (a.key, b.key) in declared or stem(a.key) == stem(b.key))
                ):
                    votes[a.key, b.key] += 1
                    uses[a.key, b.key] += (a.key, b.key) not in declared
                elif a.kind is b.kind is Kind.QUERY and a.key[:-1] == b.key[:-1]:
                    axes[a.key[-1], b.key[-1]] += 1
        learnt = self._elect(votes, uses)
        taken = {*learnt.values(), *pointers}
        kept = {a: b for a, b in self._pair.names.items() if a in bound or b not in taken}
        self._pair.names = (
            kept
            | learnt
            | {
                a: b
                for a, b in bound.items()
                if b in self._twin.names and a not in self._twin.locals and (a, b) in votes
            }
        )
        if not self._revision.is_changed or not self._swaps_axes():
            self._pair.axes = _permutation(axes)

    def _own_pointers(self) -> dict[str, Atom]:
        """The twin's pointers into an array that CUDA indexes from its start, each with that array."""
        before = self._revision.versions[0]
        mirrored = {
            name
            for step in self._steps
            if step.twin and any(p.declares or p.head in before.reassigned for p in step.versions)
            for name in step.twin.declares
        }
        advanced = {stem(name) for name in before.reassigned & set(before.parameter_names)}
        bases = {name: offset_base(self._twin, name) for name in self._twin.locals - mirrored}
        return {name: base for name, base in bases.items() if base and stem(base.key) not in advanced}

    def _without_own_pointers(self, words: Atoms, pointers: dict[str, Atom]) -> Atoms:
        """`row[j]` tells which array is meant, and nothing of CUDA's subscript."""
        kept, at = [], 0
        while at < len(words):
            word, at = words[at], at + 1
            if word.key in pointers and key_at(words, at) == "[":
                end = closer(words, at)
                kept += [pointers[word.key], words[at], *words[end : end + 1]]
                at = end + 1
            else:
                kept.append(pointers.get(word.key, word))
        return kept

    def _swapped_names(self) -> set[str]:
        """Only declarations tell these, or a twin that has the swap already would teach each the other's."""
        declared = self._revision.latest.locals - set(self._revision.latest.parameter_names)
        found: set[str] = set()
        for step in (step for step in self._steps if step.before and step.after and step.is_changed):
            old, new = ([word.key for word in piece.words if word.key in declared] for piece in step.versions)
            if sorted(old) == sorted(new):
                found |= {a for a, b in zip(old, new, strict=True) if a != b}
        return found

    def _swaps_axes(self) -> bool:
        """Then the twin's axes cannot be told from a twin that already has the change."""
        return any(
            {w.key[-1] for w in step.before.words if w.kind is Kind.QUERY}
            != {w.key[-1] for w in step.after.words if w.kind is Kind.QUERY}
            for step in self._steps
            if step.before
            and step.after
            and step.is_changed
            and any(w.kind is Kind.QUERY for w in step.before.words)
        )

    def _elect(self, votes: Counter[tuple[str, str]], uses: Counter[tuple[str, str]]) -> dict[str, str]:
        learnt: dict[str, str] = {}
        known = self._revision.versions[0].names
        # The twin's name for a parameter that is new upstream shows that it has the change already.
        added = {stem(name) for name in self._revision.latest.parameter_names if name not in known}
        ranked = sorted(
            votes, key=lambda v: (-votes[v], v[0] not in known, stem(v[0]) != stem(v[1]), -uses[v], v)
        )
        for a, b in ranked:
            is_swap = a != b and (a in self._twin.names and a in self._twin.locals) and votes[a, b] < 2
            is_swap |= stem(a) != stem(b) and stem(b) in added and a not in self._pair.renames and a in known
            if (
                a not in learnt
                and b not in learnt.values()
                and not is_swap
                and (a == b or self._may_differ(a, b))
            ):
                learnt[a] = b
        return learnt

    def _may_differ(self, ours: str, theirs: str) -> bool:
        """Two library functions, or two enumerators, with different names are different things."""
        if any(ours in version.locals for version in self._revision.versions) or stem(ours) == stem(theirs):
            return True
        if self._twin_name(ours) not in (None, theirs):
            return False
        top = self._revision.versions[0].source.top
        is_declared = ours in top.locals or any(
            ours in version.source.top.locals for version in self._revision.versions
        )
        return is_declared and theirs not in top.locals

    def _aligned_words(self) -> Iterator[tuple[Atoms, Atoms]]:
        routine = self._revision.versions[0]
        if self._twin.form is Form.FUNCTION and not (routine.is_kernel and self._twin.is_call_operator):
            yield routine.header.words, self._twin.header.words
        if routine.template and self._twin.is_call_operator and self._twin.owner:
            yield routine.template, self._twin.owner.template
        for step in self._steps:
            twin = step.twin
            if twin is None or twin.routine:
                continue
            piece = max(
                step.distinct,
                key=lambda p: similarity(
                    encode(map(self._pair.key, p.words)), encode(w.key for w in twin.words)
                ),
            )
            if piece.launch:
                yield from self._block_sizes(step)
            if not piece.launch:
                if not any(map(is_range, (*piece.variables, *twin.variables))):
                    yield telling_words(piece), telling_words(twin)
            elif twin.launch and twin.launch.call and piece.launch.call and twin.launch.kernel:
                yield piece.launch.call.parentheses, twin.launch.call.parentheses

    def _block_sizes(self, step: Step) -> Iterator[tuple[Atoms, Atoms]]:
        ours = geometry(step.before, self._revision.versions[0]) if step.before else None
        theirs = geometry(step.twin, self._twin) if step.twin else None
        if ours and theirs:
            yield from zip(ours.block.axes, theirs.block.axes, strict=False)

    def _paired_atoms(self, ours: Atoms, theirs: Atoms) -> Iterator[tuple[Atom, Atom]]:
        ours, theirs = ([word for word in words if word.key != "const"] for words in (ours, theirs))
        known, given = [self._pair.key(word) for word in ours], [word.key for word in theirs]
        pairs = equal_pairs(known, given)
        # `a[i] * b[j]` against `d_b[j] * d_a[i]` is another order, and teaches no other names.
        moved = {key for word, key in zip(ours, known, strict=True) if key != word.key and key in given}
        yield from ((ours[i], theirs[j]) for i, j in pairs)
        for rows, columns in gaps(pairs, len(ours), len(theirs)):
            if len(rows) == len(columns):
                for i, j in zip(rows, columns, strict=True):
                    is_moved = (
                        known[i] in moved
                        and given[j] in known
                        and known[i + 1 : i + 4] != given[j + 1 : j + 4]
                    )
                    yield ours[i], theirs[given.index(known[i]) if is_moved else j]


def telling_words(piece: Piece) -> Atoms:
    """A copy is known by its two ends, and an allocation by its pointer. Sizes differ with the language."""
    if piece.head == "cudaMemcpy":
        return [piece.words[0], *(word for words in call_at(piece.words, 0).arguments[:2] for word in words)]
    if pointer := allocated_name(piece):
        return [word for word in piece.words if word.key == pointer][:1] * 3
    return piece.words


def _permutation(votes: Counter[tuple[str, str]]) -> dict[str, str]:
    axes: dict[str, str] = {}
    for (ours, theirs), _ in votes.most_common():
        if ours not in axes and theirs not in axes.values():
            axes[ours] = theirs
    spare = [axis for axis in "xyz" if axis not in axes.values()]
    return axes | dict(zip((axis for axis in "xyz" if axis not in axes), spare, strict=True))
