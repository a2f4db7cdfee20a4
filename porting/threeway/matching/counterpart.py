"""Aligns a changed routine with its twin, and learns from the alignment what the twin calls things."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Protocol

from porting.threeway.matching.false_friends import is_false_friend
from porting.threeway.matching.hoists import are_unlike, fixed_value, hoisted_value
from porting.threeway.matching.learning import NAMED, Learner, telling_words
from porting.threeway.matching.look_alikes import LookAlikes
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.sequence import align, encode, similarity
from porting.threeway.matching.spelling import stem
from porting.threeway.matching.steps import Step, renames, weight
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import Atom, Atoms, Kind, keys, names
from porting.threeway.reading.expressions import Key
from porting.threeway.reading.forms import Reader
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.reading.neutral import atomic_of
from porting.threeway.reading.platforms import is_cuda_only
from porting.threeway.reading.sections import sections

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
                Learner(self, world.twin_name).learn(bound)
        self._pair_lost_switches()
        for step in self.steps:
            if step.before and step.twin and step.before.head == step.twin.head == "switch":
                self._align_sections(step.before, step.twin)
        if not twin.is_scope:
            self._untangle(bound)
            self._unpair_other_variables()
        self._rescue()
        self._forget_false_friends()
        self._pair_by_meaning()
        self._follow_initialisers()

    def key(self, atom: Atom) -> str:
        """A CUDA atom's key in the twin's vocabulary."""
        if atom.kind is Kind.QUERY:
            return atom.key[:-1] + self.axes.get(atom.key[-1], atom.key[-1])
        if atom.kind not in NAMED:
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
        left = [[self._code(piece, self.key, loose) for piece in step.distinct] for step in steps]
        right = [self._code(piece, self.twin_key, loose) for piece in pieces]
        versions = [step.distinct for step in steps]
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
            # Of two statements alike, the twin's only one is that which upstream keeps.
            is_level = any(piece.depth == twin.depth for piece in steps[i].versions)
            return likeness and weight(twin, likeness) + 0.1 * is_level + 0.02 * bool(steps[i].after)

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
        found = [(word, key(word)) for word in telling_words(piece) if word.key not in (";", "const")]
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
            if len(piece.variables) == len(twin.variables) == 1 and are_unlike(
                *piece.variables, *twin.variables
            ):
                return 0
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

    def _untangle(self, bound: dict[str, str]) -> None:
        before = self.revision.versions[0]
        found = LookAlikes(self.steps, before, self.twin, self._guesses() | bound)
        if moved := {step: twin for step, twin in found.twins.items() if step.twin is not twin}:
            self.names = {a: b for a, b in self.names.items() if b not in found.names.values()} | found.names
            self._follow_renames()
            for step in self.steps:
                step.twin = moved.get(step, None if step.twin in moved.values() else step.twin)
                step.is_displaced |= step in moved

    def _unpair_other_variables(self) -> None:
        """A declaration of the twin's stands for no statement whose variable the twin sets elsewhere."""
        declared = Counter(name for piece in self.revision.versions[0].pieces for name in piece.declares)
        for step in (s for s in self.steps if s.before and s.twin and len(s.before.variables) == 1):
            assert step.twin
            name = step.versions[0].declares[0]
            is_elsewhere = self.names.get(name) in self.twin.locals - set(step.twin.declares)
            if declared[name] == 1 and step.twin.variables and is_elsewhere:
                step.twin = None
        claims = self.claims()
        assigned = {piece.head for piece in self.twin.pieces if piece not in claims and not piece.variables}
        for step in (s for s in self.steps if s.before and s.twin and s.twin.variables):
            ours = step.versions[0]
            if keys(ours.words[1:2]) == ["="] and self.names.get(ours.head) in assigned:
                step.twin = None

    def _forget_false_friends(self) -> None:
        steps = self.steps if self.revision.latest.is_device else []
        for step in [step for step in steps if is_false_friend(step, steps, self.names)]:
            self.names.pop(step.versions[0].declares[0], None)
            step.twin = step.twin if step.latest.role is Role.OPEN else None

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
            ours = [(piece, self._code(piece, self.key, None)) for piece in step.distinct]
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

    def _pair_by_meaning(self) -> None:
        """Hoisting can leave a statement with few of CUDA's words."""
        mirrored, claims = set(self.names.values()), self.claims()
        sycl = Reader(self.twin_key, lambda word: hoisted_value(self.twin, word, mirrored), {})
        start, lost = 0, list[Step]()
        for step in (*self.steps, None) if self.revision.latest.is_device else ():
            if step is None or (step.twin and not step.is_displaced):
                stop = step.twin.index if step and step.twin else len(self.twin.pieces)
                own = [p for p in self.twin.pieces[start:stop] if p not in claims and _is_plain(p)]
                forms = {sycl.form(piece.words): piece for piece in own if lost}
                for other in lost if own else ():
                    found = (forms.pop(form, None) for form in self._forms(other))
                    other.twin = next(filter(None, found), None)
                start, lost = stop + 1, []
            elif step.before and not step.twin and _is_plain(step.before):
                lost.append(step)
        self._pair_closers()

    def _forms(self, step: Step) -> Iterator[str]:
        def written_out(routine: Routine, word: Atom) -> Atoms | None:
            return None if word.key in self.names else fixed_value(routine, word.key)

        for routine, piece in zip(self.revision.versions, step.versions, strict=False):
            yield Reader(self.key, partial(written_out, routine), {}).form(piece.words)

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


def _is_plain(piece: Piece) -> bool:
    return (
        (piece.role is Role.STATEMENT or piece.head == "if") and not piece.variables and len(piece.words) > 3
    )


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
