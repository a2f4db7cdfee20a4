"""Finds each CUDA routine's twin among the routines of the SYCL files at hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.sequence import encode, similarity
from porting.threeway.matching.spelling import stem, title_likeness
from porting.threeway.reading.atoms import Kind, names
from porting.threeway.reading.model import Form, Routine, Source

Permission = Callable[[Revision, Routine], bool | None]
"""What is known of a pair from elsewhere: that it is right, that it is wrong, or nothing."""


@dataclass(frozen=True, slots=True)
class _Code:
    stems: str
    shape: str


@dataclass(frozen=True, slots=True)
class _Candidate:
    revision: Revision
    twin: Routine
    name: float
    body: float

    @property
    def score(self) -> float:
        return 0.65 * self.body + 0.35 * self.name


def pair_twins(revisions: Sequence[Revision], sources: Sequence[Source], permission: Permission) -> None:
    """Fills in each revision's `twins`."""
    wanted = [revision for revision in revisions if revision.owner]
    offered = [routine for source in sources for routine in source.routines if _can_be_twin(routine)]
    code = {routine: _code(routine) for routine in (*offered, *(v for r in wanted for v in r.versions))}
    candidates = [
        _candidate(revision, twin, code, known)
        for revision in wanted
        for twin in offered
        if _are_compatible(revision.latest, twin)
        and (revision.before or not is_helper_of(revision.latest, twin))
        and (known := permission(revision, twin)) is not False
    ]
    candidates = sorted((c for c in candidates if c.name == 1 or c.body > 0.3), key=lambda c: -c.score)
    pairing = _Pairing(wanted, offered)
    pairing.take(
        candidates, lambda c: c.name == 1 and (c.body > 0.3 or c.twin.name == c.revision.latest.name)
    )
    for _ in range(2):
        pairing.take(candidates, pairing.is_convincing)
    pairing.take_copies(candidates)


class _Pairing:
    def __init__(self, wanted: Sequence[Revision], offered: Sequence[Routine]) -> None:
        self._wanted, self._offered = wanted, offered
        self._taken: dict[Routine, Revision] = {}

    def take(self, candidates: list[_Candidate], accept: Callable[[_Candidate], bool]) -> None:
        for candidate in candidates:
            if not candidate.revision.twins and self._is_free(candidate) and accept(candidate):
                candidate.revision.twins.append(candidate.twin)
                self._taken[candidate.twin] = candidate.revision

    def _is_free(self, candidate: _Candidate) -> bool:
        """A jiterator string shares a functor with its lambda, and so does a helper that the twin inlined."""
        holder, routine = self._taken.get(candidate.twin), candidate.revision.latest
        if holder is None:
            return True
        other = holder.latest
        are_lambdas = other.form is routine.form is Form.LAMBDA and bool(other.name) != bool(routine.name)
        is_inlined = routine.form is Form.FUNCTION is other.form and (
            _uses(routine, other) or _uses(other, routine)
        )
        return candidate.name == 1 and (are_lambdas or (is_inlined and candidate.twin.is_call_operator))

    def is_convincing(self, candidate: _Candidate) -> bool:
        revision = candidate.revision
        if revision.before is None:
            return candidate.name == 1 or (candidate.twin.form is Form.LAMBDA and candidate.body > 0.8)
        if candidate.name == 1 or self._is_only_choice(candidate):
            return True
        if self._has_matching_caller(candidate):
            return candidate.body > (0.4 if candidate.name or revision.latest.is_kernel else 0.6)
        if candidate.twin.form is Form.LAMBDA:
            return candidate.body > 0.55
        return candidate.body > (0.7 if candidate.name else 0.85) and len(candidate.twin.atoms) > 40

    def _is_only_choice(self, candidate: _Candidate) -> bool:
        """Each side has one kernel, or one function that launches."""
        routine, twin = candidate.revision.latest, candidate.twin
        ours = [r.before for r in self._wanted if r.before]
        if routine.is_kernel and is_sycl_kernel(twin):
            return (
                sum(r.is_kernel for r in ours) == 1 == sum(map(is_sycl_kernel, self._offered))
                and candidate.body > 0.45
            )
        if routine.launches and twin.launches:
            return sum(bool(r.launches) for r in ours) == 1 == sum(bool(r.launches) for r in self._offered)
        return False

    def _has_matching_caller(self, candidate: _Candidate) -> bool:
        """Some routine uses this one, or is used by it, and the same holds of their twins."""
        routine, twin = candidate.revision.versions[0], candidate.twin
        return any(
            (_uses(other.versions[0], routine) and _uses(other_twin, twin))
            or (
                routine.launches
                and other.latest.is_kernel
                and _uses(routine, other.versions[0])
                and _uses(twin, other_twin)
            )
            for other_twin, other in self._taken.items()
        )

    def take_copies(self, candidates: list[_Candidate]) -> None:
        """A kernel that is launched twice may be written out in two lambdas."""
        best = {c.revision: c.body for c in candidates if c.twin in c.revision.twins}
        for candidate in candidates:
            revision, twin = candidate.revision, candidate.twin
            is_copy = twin.form is Form.LAMBDA and twin not in self._taken and revision.before
            if (
                is_copy
                and candidate.body >= 0.95 * best.get(revision, 2)
                and self._launches(revision) != len(revision.twins)
            ):
                revision.twins.append(twin)
                self._taken[twin] = revision

    def _launches(self, kernel: Revision) -> int:
        return sum(
            piece.head == kernel.versions[0].name for r in self._wanted for piece in r.versions[0].launches
        )


def _uses(user: Routine, used: Routine) -> bool:
    if used.form is Form.LAMBDA:
        return used.owner is user
    return user is not used and used.title in user.names


def is_sycl_kernel(routine: Routine) -> bool:
    if routine.form is Form.LAMBDA:
        return True
    if routine.is_call_operator:
        return "nd_item" in names(routine.header.words)
    return any(
        p.launch and p.launch.call and p.launch.call.name.key == routine.name for p in routine.source.launches
    )


def _can_be_twin(routine: Routine) -> bool:
    if routine.form is Form.LAMBDA:
        launch = next(
            (p.launch for p in routine.source.launches if p.launch and p.launch.kernel is routine), None
        )
        return not (launch and launch.call)
    return True


def _are_compatible(routine: Routine, twin: Routine) -> bool:
    if routine.is_scope or twin.is_scope:
        return routine.form is twin.form
    if _is_constructor(routine) != _is_constructor(twin):
        return False
    if routine.is_device:
        return not twin.launches and (routine.is_kernel or twin.form is not Form.LAMBDA)
    is_functor = twin.is_call_operator and not routine.is_call_operator and not twin.launches
    return twin.form is not Form.LAMBDA and not is_functor and "nd_item" not in names(twin.header.words)


def is_helper_of(routine: Routine, twin: Routine) -> bool:
    """Whether a plain function meets a kernel's functor, which may hold its code and cannot be called."""
    is_helper = routine.form is Form.FUNCTION and not routine.is_kernel and not routine.is_call_operator
    return is_helper and twin.is_call_operator and is_sycl_kernel(twin)


def _is_constructor(routine: Routine) -> bool:
    return routine.owner is not None and routine.form is Form.FUNCTION and routine.name == routine.owner.name


def _code(routine: Routine) -> _Code:
    words = [
        word
        for piece in routine.pieces
        if not piece.launch
        for word in (piece.atoms if piece.routine else piece.words)
    ]
    words = [word for word in words if word.key not in ("const", ";")]
    return _Code(
        encode(stem(word.key) if word.kind is Kind.NAME else word.key for word in words if not word.nest),
        encode("?" if word.kind is Kind.NAME else word.key for word in words),
    )


def _candidate(
    revision: Revision, twin: Routine, code: dict[Routine, _Code], known: bool | None
) -> _Candidate:
    name = 1.0 if known else max(_name_likeness(version, twin) for version in revision.versions)
    versions = revision.versions if revision.is_changed else revision.versions[:1]
    theirs = code[twin]
    body = (
        max(
            similarity(code[v].stems, theirs.stems) + similarity(code[v].shape, theirs.shape)
            for v in versions
        )
        / 2
    )
    if name == 1 and revision.versions[0].signature and twin.form is Form.FUNCTION:
        # Overloads and specialisations differ mostly in their signatures.
        body += 0.1 * similarity(
            *(encode(w.key for w in r.header.words) for r in (revision.versions[0], twin))
        )
    return _Candidate(revision, twin, name, body)


def _name_likeness(routine: Routine, twin: Routine) -> float:
    if twin.form is Form.LAMBDA:
        return title_likeness(routine.title, twin.name) if twin.name else 0.0
    likeness = title_likeness(routine.title, twin.title)
    is_method = routine.owner and routine.owner.form is Form.STRUCT and not routine.is_call_operator
    if is_method and routine.owner and twin.owner and twin.owner.form is Form.STRUCT:
        return likeness * max(0.5, title_likeness(routine.owner.name, twin.owner.name))
    return likeness
