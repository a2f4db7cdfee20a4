"""Aligns a changed routine with its twin, and learns from the alignment what the twin calls things."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Protocol

from porting.threeway.matching.hoists import offset_base
from porting.threeway.matching.parameters import is_item
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.sequence import align, encode, equal_pairs, gaps, similarity
from porting.threeway.matching.spelling import stem
from porting.threeway.matching.steps import Step, renames, weight
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import Atom, Atoms, Kind, call_at, closer, key_at, keys, names
from porting.threeway.reading.declarations import declared_names
from porting.threeway.reading.expressions import Key
from porting.threeway.reading.model import Form, Piece, Role, Routine, parameter_name
from porting.threeway.reading.neutral import atomic_of
from porting.threeway.reading.platforms import is_cuda_only
from porting.threeway.reading.ranges import geometry, is_range
from porting.threeway.reading.sections import sections

_NAMED = (Kind.NAME, Kind.MEMBER)
_ALIKE = 0.5
_ALREADY_THERE = 0.72
_UNKNOWN = "?"


class Surroundings(Protocol):
    def twin_name(self, name: str) -> str | None:
        """The twin's name for something declared outside any function."""

    def launch_likeness(self, piece: Piece, twin: Piece) -> float: ...


class Counterpart:
    """`names` maps CUDA's names to the twin's; `bound` gives those already known from the kernel's launch."""

    def __init__(
        self,
        revision: Revision,
        twin: Routine,
        steps: Sequence[Step],
        world: Surroundings,
        bound: dict[str, str],
    ) -> None:
        self.revision, self.twin, self._world = revision, twin, world
        self.steps = [replace(step) for step in steps]
        self.axes: dict[str, str] = {}
        before, after = revision.before, revision.after
        self.renames = renames(before, after, steps) if before and after and revision.is_changed else {}
        self._ours = {name for version in revision.versions for name in version.names}
        self._allocations = {
            p for routine in (*revision.versions, twin) for p in routine.pieces if allocated_name(p)
        }
        self.names = self._guesses() | bound
        for is_final in (False, False, True):
            self._follow_renames()
            self._align(is_final, self.steps, twin.pieces)
            if not is_final:
                self._learn(bound)
        self._pair_lost_switches()
        for step in self.steps:
            if step.before and step.twin and step.before.head == step.twin.head == "switch":
                self._align_sections(step.before, step.twin)
        self._rescue()
        self._follow_initialisers()

    def key(self, atom: Atom) -> str:
        """A CUDA atom's key in the twin's vocabulary."""
        if atom.kind is Kind.QUERY:
            return atom.key[:-1] + self.axes.get(atom.key[-1], atom.key[-1])
        if atom.kind not in _NAMED:
            return atom.key
        return self.names.get(atom.key) or self._world.twin_name(atom.key) or atom.key

    def twin_key(self, atom: Atom) -> str:
        alias = self.aliases.get(atom.key) or atomic_of(atom.key)
        return alias if alias and atom.key not in self.names.values() else atom.key

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The twin's variables that only stand for a work-item query."""
        return {
            name: variable.value[0].key
            for name, variable in self.twin.variables.items()
            if len(variable.value) == 1
            and variable.value[0].kind is Kind.QUERY
            and name not in self.twin.reassigned
        }

    @cached_property
    def step_of(self) -> dict[Piece, Step]:
        return {piece: step for step in self.steps for piece in step.versions}

    def claims(self) -> dict[Piece, Step]:
        """The step that each piece of the twin belongs to. The rest are the twin's own."""
        return {step.twin: step for step in reversed(self.steps) if step.twin}

    def _guesses(self) -> dict[str, str]:
        theirs = self.twin.names
        spare = theirs - self._ours
        by_stem = Counter(map(stem, spare))
        unique = {stem(name): name for name in spare if by_stem[stem(name)] == 1}
        found = {name: name for name in self._ours & theirs}
        return found | {
            name: unique[stem(name)] for name in sorted(self._ours - theirs) if stem(name) in unique
        }

    def _follow_renames(self) -> None:
        for old, new in self.renames.items():
            known = self.names.get(old) or self.names.get(new)
            if known:
                self.names[old] = self.names[new] = known

    def _pair_lost_switches(self) -> None:
        """A switch that the order of the code did not place is known by its labels."""

        def labels(routine: Routine, switch: Piece, key: Key) -> set[str]:
            return {self._code(label, key, None) for s in sections(routine, switch) for label in s.labels}

        steps = [step for step in self.steps if step.before and step.before.head == "switch"]
        if all(step.twin for step in steps):
            return
        ours = {step: labels(self.revision.versions[0], step.versions[0], self.key) for step in steps}
        for twin in (piece for piece in self.twin.pieces if piece.head == "switch"):
            theirs = labels(self.twin, twin, self.twin_key)
            shared = {step: len(ours[step] & theirs) for step in steps}
            best = max(steps, key=lambda step: (shared[step], step.twin is twin))
            if not best.twin and 2 * shared[best] > len(theirs) > 2:
                for step in self.steps:
                    step.twin = twin if step is best else None if step.twin is twin else step.twin
        self._pair_closers()

    def _align_sections(self, switch: Piece, twin_switch: Piece) -> None:
        """The code under a label can only correspond to the code under the same label."""
        theirs = {
            self._code(label, self.twin_key, None): (label, s)
            for s in sections(self.twin, twin_switch)
            for label in s.labels
        }
        for section in sections(self.revision.versions[0], switch):
            found = {
                self.step_of[label]: theirs.get(self._code(label, self.key, None)) for label in section.labels
            }
            twin = next((match[1] for match in reversed(found.values()) if match), None)
            steps = self.steps[
                self.step_of[section.labels[-1]].index + 1 : self.step_of[section.pieces[-1]].index + 1
            ]
            is_in_order = all(step.twin is (match and match[0]) for step, match in found.items())
            if is_in_order and all(step.twin is None or (twin and step.twin in twin.body) for step in steps):
                continue
            self._align(True, steps, twin.body if twin else [])
            for step, match in found.items():
                step.twin = match[0] if match else None
            start = twin.labels[-1].index + 1 if twin else 0
            for step in (*found, *steps):
                step.zone = range(start, start + len(twin.body if twin else ()))

    def _align(self, is_final: bool, steps: Sequence[Step], pieces: Sequence[Piece]) -> None:
        ours = {name: self.names.get(name) or self._world.twin_name(name) or name for name in self._ours}
        shared = set(ours.values()) & self.twin.names
        loose = None if is_final else shared
        left = [[self._code(piece, self.key, loose) for piece in _distinct(step)] for step in steps]
        right = [self._code(piece, self.twin_key, loose) for piece in pieces]
        versions = [_distinct(step) for step in steps]
        roles = [step.latest.role for step in steps]

        def score(i: int, j: int) -> float:
            twin = pieces[j]
            if roles[i] is not twin.role:
                return 0
            likeness = max(
                self._likeness(p, twin, code, right[j]) for p, code in zip(versions[i], left[i], strict=True)
            )
            if steps[i].before is None:
                return 0.8 * weight(twin, likeness) if likeness >= _ALREADY_THERE else 0
            return likeness and weight(twin, likeness) + 0.1 * (versions[i][0].depth == twin.depth)

        for step in steps:
            step.twin = None
        for i, j in align([codes[0] for codes in left], right, score):
            steps[i].twin = pieces[j]
        self._pair_closers()

    def _code(self, piece: Piece, key: Key, shared: set[str] | None) -> str:
        if piece.routine or piece.launch:
            return encode([str(piece.start), str(len(piece.atoms)), piece.text[0], key.__name__])
        if piece.role is Role.CLOSE and piece.partner:
            return encode("}") + self._code(piece.partner, key, shared)
        found = [(word, key(word)) for word in _telling_words(piece) if word.key not in (";", "const")]
        if shared is None:
            return encode(text for _, text in found)
        return encode(
            _UNKNOWN if word.kind is Kind.NAME and text not in shared and "." not in text else text
            for word, text in found
        )

    def _likeness(self, piece: Piece, twin: Piece, code: str, twin_code: str) -> float:
        if code == twin_code:
            return 1
        if piece.routine or piece.launch:
            return self._world.launch_likeness(piece, twin)
        if piece.head == twin.head == "switch":
            return max(similarity(code, twin_code), _ALIKE)
        if piece.role is Role.LABEL or (piece.role is Role.DIRECTIVE and piece.head != twin.head):
            return 0
        if piece in self._allocations or twin in self._allocations:
            return 0
        if piece.head == "#include":
            return _header_likeness(piece, twin)
        if piece.role is Role.OPEN and (piece.head == "else") != (twin.head == "else"):
            return 0
        likeness = similarity(code, twin_code)
        if piece.declares and twin.declares:
            if any(
                self.names.get(name, self._world.twin_name(name)) in twin.declares for name in piece.declares
            ):
                return max(likeness, 0.45 + 0.4 * likeness)
            likeness *= 0.8
        elif (
            piece.role is Role.STATEMENT
            and piece.head != twin.head
            and "cuda" in (piece.head[:4], twin.head[:4])
        ):
            return 0
        return likeness if likeness >= _ALIKE and piece.head != "#define" else 0

    def _pair_closers(self) -> None:
        opened = {piece: step for step in self.steps for piece in step.versions if piece.role is Role.OPEN}
        for step in self.steps:
            if step.latest.role is Role.CLOSE and step.latest.partner:
                header = opened[step.latest.partner]
                has_moved_here = header.before and not step.before
                step.twin = header.twin.partner if header.twin and not has_moved_here else None
                step.is_displaced = header.is_displaced

    def _learn(self, bound: dict[str, str]) -> None:
        votes: Counter[tuple[str, str]] = Counter()
        axes: Counter[tuple[str, str]] = Counter()
        known = {atom.key for atom in self.revision.versions[0].atoms}
        context = {parameter_name(words) for words in self.twin.parameters if is_item(words)}
        context |= {
            name for launch in self.twin.children for name in launch.parameter_names if self.twin.launches
        }
        pointers = self._own_pointers()
        for ours, theirs in self._aligned_words():
            # A name that is new upstream can be learnt only from its declaration.
            declared = set(zip(declared_names(ours), declared_names(theirs), strict=False))
            for a, b in self._paired_atoms(ours, self._without_own_pointers(theirs, pointers)):
                if (
                    a.kind is b.kind
                    and a.kind in _NAMED
                    and b.key not in context
                    and (a.key in known or (a.key, b.key) in declared or stem(a.key) == stem(b.key))
                ):
                    votes[a.key, b.key] += 1
                elif a.kind is b.kind is Kind.QUERY and a.key[:-1] == b.key[:-1]:
                    axes[a.key[-1], b.key[-1]] += 1
        learnt = self._elect(votes)
        taken = {*learnt.values(), *pointers}
        kept = {a: b for a, b in self.names.items() if a in bound or b not in taken}
        self.names = (
            kept
            | learnt
            | {
                a: b
                for a, b in bound.items()
                if b in self.twin.names and a not in self.twin.locals and (a, b) in votes
            }
        )
        if not self.revision.is_changed or not self._swaps_axes():
            self.axes = _permutation(axes)

    def _own_pointers(self) -> dict[str, Atom]:
        """The twin's pointers into an array that CUDA indexes from its start, each with that array."""
        before = self.revision.versions[0]
        mirrored = {
            name
            for step in self.steps
            if step.twin and any(p.declares or p.head in before.reassigned for p in step.versions)
            for name in step.twin.declares
        }
        advanced = {stem(name) for name in before.reassigned & set(before.parameter_names)}
        bases = {name: offset_base(self.twin, name) for name in self.twin.locals - mirrored}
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

    def _swaps_axes(self) -> bool:
        """Then the twin's axes cannot be told from a twin that already has the change."""
        return any(
            {w.key[-1] for w in step.before.words if w.kind is Kind.QUERY}
            != {w.key[-1] for w in step.after.words if w.kind is Kind.QUERY}
            for step in self.steps
            if step.before
            and step.after
            and step.is_changed
            and any(w.kind is Kind.QUERY for w in step.before.words)
        )

    def _elect(self, votes: Counter[tuple[str, str]]) -> dict[str, str]:
        learnt: dict[str, str] = {}
        known = self.revision.versions[0].names
        ranked = sorted(votes, key=lambda v: (-votes[v], v[0] not in known, stem(v[0]) != stem(v[1]), v))
        for a, b in ranked:
            is_swap = a != b and (a in self.twin.names and a in self.twin.locals) and votes[a, b] < 2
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
        if any(ours in version.locals for version in self.revision.versions) or stem(ours) == stem(theirs):
            return True
        if self._world.twin_name(ours) not in (None, theirs):
            return False
        top = self.revision.versions[0].source.top
        is_declared = ours in top.locals or any(
            ours in version.source.top.locals for version in self.revision.versions
        )
        return is_declared and theirs not in top.locals

    def _aligned_words(self) -> Iterator[tuple[Atoms, Atoms]]:
        routine = self.revision.versions[0]
        if self.twin.form is Form.FUNCTION and not (routine.is_kernel and self.twin.is_call_operator):
            yield routine.header.words, self.twin.header.words
        if routine.template and self.twin.is_call_operator and self.twin.owner:
            yield routine.template, self.twin.owner.template
        for step in self.steps:
            twin = step.twin
            if twin is None or twin.routine:
                continue
            piece = max(
                _distinct(step),
                key=lambda p: similarity(encode(map(self.key, p.words)), encode(w.key for w in twin.words)),
            )
            if piece.launch:
                yield from self._block_sizes(step)
            if not piece.launch:
                if not any(map(is_range, (*piece.variables, *twin.variables))):
                    yield _telling_words(piece), _telling_words(twin)
            elif twin.launch and twin.launch.call and piece.launch.call and twin.launch.kernel:
                yield piece.launch.call.parentheses, twin.launch.call.parentheses

    def _block_sizes(self, step: Step) -> Iterator[tuple[Atoms, Atoms]]:
        ours = geometry(step.before, self.revision.versions[0]) if step.before else None
        theirs = geometry(step.twin, self.twin) if step.twin else None
        if ours and theirs:
            yield from zip(ours.block.axes, theirs.block.axes, strict=False)

    def _paired_atoms(self, ours: Atoms, theirs: Atoms) -> Iterator[tuple[Atom, Atom]]:
        ours, theirs = ([word for word in words if word.key != "const"] for words in (ours, theirs))
        known, given = [self.key(word) for word in ours], [word.key for word in theirs]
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

    def _rescue(self) -> None:
        """Pairs what the twin has in another order, where there is no doubt which piece is meant."""
        claimed = {step.twin for step in self.steps}
        spare = [piece for piece in self.twin.pieces if piece not in claimed and piece.role is not Role.CLOSE]
        codes = {piece: self._code(piece, self.twin_key, None) for piece in spare}
        lost = [
            s
            for s in self.steps
            if not s.twin
            and s.zone is None
            and s.latest.role is not Role.CLOSE
            and (s.before or self.twin.is_scope)
        ]
        for step in lost:
            ours = [(piece, self._code(piece, self.key, None)) for piece in _distinct(step)]
            found = [
                twin
                for twin in codes
                if twin.role is step.latest.role
                and any(self._is_same_piece(p, twin, code, codes[twin]) for p, code in ours)
            ]
            if len(found) == 1 and sum(other.latest.text == step.latest.text for other in lost) == 1:
                step.twin, step.is_displaced = found[0], True
                del codes[found[0]]
        self._pair_closers()

    def _follow_initialisers(self) -> None:
        """The twin's `float x = 1;` stands for the assignment of CUDA's `float x; x = 1;`."""
        for step in (s for s in self.steps if s.twin and not s.is_changed and len(s.latest.variables) == 1):
            assert step.twin
            ours, theirs = step.latest.variables[0], step.twin.variables
            if ours.value or len(theirs) != 1 or not theirs[0].value or theirs[0].is_constructed:
                continue
            users = (s for s in self.steps[step.index + 1 :] if ours.name.key in s.latest.names)
            user = next(users, step)
            is_assignment = keys(user.versions[0].words[:2]) == [ours.name.key, "="]
            is_beside = user.before and user.after and user.after.parent is step.latest.parent
            if is_assignment and is_beside and not user.twin:
                user.twin, step.twin = step.twin, None

    def _is_same_piece(self, piece: Piece, twin: Piece, code: str, twin_code: str) -> bool:
        if piece.routine or piece.launch:
            return self._world.launch_likeness(piece, twin) > 0.9
        if piece in self._allocations or twin in self._allocations:
            return code == twin_code
        if piece.role is not Role.OPEN and piece.declares:
            declared = [self.names.get(name, self._world.twin_name(name)) for name in piece.declares]
            return declared[0] in twin.declares
        return code == twin_code and (piece.head == "#include" or len(names(piece.words)) > 1)


def _telling_words(piece: Piece) -> Atoms:
    """A copy is known by its two ends, and an allocation by its pointer. Sizes differ with the language."""
    if piece.head == "cudaMemcpy":
        return [piece.words[0], *(word for words in call_at(piece.words, 0).arguments[:2] for word in words)]
    if pointer := allocated_name(piece):
        return [word for word in piece.words if word.key == pointer][:1] * 3
    return piece.words


def _header_likeness(piece: Piece, twin: Piece) -> float:
    ours, theirs = (PurePosixPath(p.words[-1].key.strip('<>"')) for p in (piece, twin))
    if is_cuda_only(piece):
        is_runtime = ours.stem in ("cuda", "cuda_runtime")
        return (
            0.9 * is_runtime
            if theirs.name == "sycl.hpp"
            else 0.4 * (is_runtime and twin.words[-1].key.startswith('"'))
        )
    return 0.9 * (ours.suffix in (".cu", ".cuh") and stem(ours.stem) == stem(theirs.stem))


def _distinct(step: Step) -> list[Piece]:
    return step.versions if step.is_changed else step.versions[:1]


def _permutation(votes: Counter[tuple[str, str]]) -> dict[str, str]:
    axes: dict[str, str] = {}
    for (ours, theirs), _ in votes.most_common():
        if ours not in axes and theirs not in axes.values():
            axes[ours] = theirs
    spare = [axis for axis in "xyz" if axis not in axes.values()]
    return axes | dict(zip((axis for axis in "xyz" if axis not in axes), spare, strict=True))
