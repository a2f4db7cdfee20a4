"""One changed CUDA file and the SYCL files that hold its twins, with all that corresponds between them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.pairing import Permission, is_helper_of, pair_twins
from porting.threeway.matching.revisions import Revision, revisions
from porting.threeway.matching.sequence import encode, similarity
from porting.threeway.matching.spelling import (
    backend_of,
    backend_spellings,
    stem,
    title_likeness,
    with_backend,
)
from porting.threeway.matching.steps import Step, steps_of
from porting.threeway.reading.atoms import Atoms, Kind, elements
from porting.threeway.reading.expressions import canonical, without_cast
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Form, Piece, Routine, Source

_PROJECT_CUDA_HEADER = re.compile(r'[<"](?!cub/).*\.cuh[>"]')


@dataclass(frozen=True)
class Headers:
    """The text of the headers that each side includes, as far as they are at hand."""

    sycl: Callable[[], dict[str, str]] = dict
    cuda: Callable[[], dict[str, str]] = dict
    sycl_for: Callable[[str], str | None] = lambda _: None
    """What the twin would include in place of a CUDA header."""


@dataclass(frozen=True, slots=True)
class Site:
    """A launch of a kernel, in a host function that has a twin."""

    host: Counterpart
    step: Step


@dataclass(eq=False)
class World:
    """`twins` begins with the file that mirrors most of this one. `peers` are all the files of the change."""

    before: Source
    after: Source
    twins: Sequence[Source]
    permission: Permission
    headers: Headers
    lacks_twin: Callable[[Revision], bool] = lambda _: False
    """Whether the whole SYCL tree is known to have nothing like a routine."""
    peers: list["World"] = field(default_factory=list)
    _counterparts: dict[tuple[Revision, Routine], Counterpart] = field(default_factory=dict)
    _twin_names: dict[str, str | None] = field(default_factory=dict)

    def with_sources(self, others: Mapping[Source, Source]) -> "World":
        """The same change, with these in place of the old CUDA or of some twins."""
        before, *twins = (others.get(source, source) for source in (self.before, *self.twins))
        return World(before, self.after, twins, self.permission, self.headers, self.lacks_twin)

    @cached_property
    def revisions(self) -> list[Revision]:
        found = list(revisions(self.before.top, self.after.top))
        pair_twins(found, self.twins, self.permission)
        homes = [twin.source for revision in found for twin in revision.twins]
        found[0].twins = [max(self.twins, key=homes.count).top]
        return found

    @cached_property
    def revision_of(self) -> dict[Routine, Revision]:
        return {routine: revision for revision in self.revisions for routine in revision.versions}

    @cached_property
    def _functions(self) -> dict[str, list[Revision]]:
        found: dict[str, list[Revision]] = {}
        for revision in self.revisions:
            for name in {routine.name for routine in revision.versions if routine.form is not Form.LAMBDA}:
                found.setdefault(name, []).append(revision)
        return found

    def named(self, name: str) -> list[Revision]:
        """The functions or structs of this name, in this file or else in another of the change."""
        return next((world._functions[name] for world in (self, *self.peers) if name in world._functions), [])

    def world_of(self, revision: Revision) -> "World":
        return next(world for world in (self, *self.peers) if revision.latest in world.revision_of)

    @cached_property
    def vocabulary(self) -> set[str]:
        return {name for source in self.twins for name in source.top.names}

    @cached_property
    def unseen_cuda_includes(self) -> list[str]:
        """The project's CUDA headers that this file now includes, and whose text is not at hand."""
        old, new = (
            [piece.words[-1].key for piece in source.top.pieces if piece.head == "#include"]
            for source in (self.before, self.after)
        )
        added = [name[1:-1] for name in new if name not in old and _PROJECT_CUDA_HEADER.fullmatch(name)]
        known = [*self.headers.cuda(), *(peer.after.path for peer in self.peers)] if added else []
        return [name for name in added if not any(path.endswith(name.rpartition("/")[2]) for path in known)]

    @cached_property
    def backend(self) -> str:
        return backend_of(self.vocabulary)

    def new_name(self, name: str) -> str:
        if name.endswith("_cuda") and self.named(name) and self._suffix:
            return name.removesuffix("_cuda") + self._suffix
        return with_backend(name, self.backend)

    @cached_property
    def _suffix(self) -> str | None:
        """What a twin of functors has at the end of a function's name, where CUDA has `_cuda`."""
        if not any(routine.is_call_operator for source in self.twins for routine in source.routines):
            return None
        names = ((r.before.name, twin.name) for r in self.revisions if r.before for twin in r.twins)
        stems = ((old.removesuffix("_cuda"), new) for old, new in names if old.endswith("_cuda"))
        found = {new.removeprefix(start) for start, new in stems if new.startswith(start + "_")}
        return found.pop() if len(found) == 1 else None

    def twin_name(self, name: str) -> str | None:
        if name not in self._twin_names:
            paired = (
                twin
                for revision in self.named(name)
                for twin in revision.twins
                if twin.form is not Form.LAMBDA and not is_helper_of(revision.latest, twin)
            )
            spellings = (other for other in (name, *backend_spellings(name)) if other in self.vocabulary)
            twin = next(paired, None)
            self._twin_names[name] = twin.title if twin else next(spellings, None)
        return self._twin_names[name]

    def launch_likeness(self, piece: Piece, twin: Piece) -> float:
        if piece.routine:
            revision = self.revision_of[piece.routine]
            is_functor = twin.routine and any(child in revision.twins for child in twin.routine.children)
            return float(twin.routine in revision.twins or bool(is_functor))
        assert piece.launch and piece.launch.call and twin.launch
        ours, theirs = piece.launch.call, twin.launch.call
        kernels = self.named(ours.name.key)
        if theirs is None:
            if any(twin.launch.kernel in kernel.twins for kernel in kernels):
                return 1.0
            is_elsewhere = not kernels and twin.launch.kernel
            return (
                0.5 + 0.3 * title_likeness(ours.name.key, twin.launch.kernel.name)
                if is_elsewhere and twin.launch.kernel
                else 0
            )
        if self.twin_name(ours.name.key) != theirs.name.key and (
            kernels or title_likeness(ours.name.key, theirs.name.key) < 1
        ):
            return 0
        a, b = (
            encode(stem(word.key) for word in (*call.template, *call.parentheses)) for call in (ours, theirs)
        )
        return 0.7 + 0.3 * similarity(a, b)

    @cached_property
    def _became(self) -> dict[Routine, Routine | None]:
        return {revision.before: revision.after for revision in self.revisions if revision.before}

    def steps(self, revision: Revision) -> list[Step]:
        return steps_of(revision, self._became)

    def counterpart(self, revision: Revision, twin: Routine) -> Counterpart:
        if (revision, twin) not in self._counterparts:
            bound = self._bound_parameters(revision, twin) if revision.latest.is_kernel else {}
            self._counterparts[revision, twin] = Counterpart(
                revision, twin, self.steps(revision), self, bound
            )
        return self._counterparts[revision, twin]

    def counterparts_using(self, name: str) -> Iterator[Counterpart]:
        for revision in self.revisions:
            if not revision.latest.is_scope and any(name in routine.names for routine in revision.versions):
                yield from (self.counterpart(revision, twin) for twin in revision.twins)

    def sites(self, kernel: Revision, twin: Routine | None = None) -> list[Site]:
        """With `twin`, only the launches that run that twin of the kernel."""
        titles = {routine.name for routine in kernel.versions}
        found = [
            Site(host, step)
            for revision in self.revisions
            if not revision.latest.is_device
            and any(p.head in titles or p.names & titles for r in revision.versions for p in r.launches)
            for host in (self.counterpart(revision, host_twin) for host_twin in revision.twins)
            for step in host.steps
            if any(
                piece.launch and piece.launch.call and piece.launch.call.name.key in titles
                for piece in step.versions
            )
        ]
        return [site for site in found if twin is None or (site.step.twin and runs(site.step.twin, twin))]

    def _bound_parameters(self, kernel: Revision, twin: Routine) -> dict[str, str]:
        """Parameters that get the same argument on both sides are the same parameter."""
        functor = functor_of(twin)
        theirs = functor.fields if functor else twin.parameter_names
        bound: dict[str, str] = {}
        for site in self.sites(kernel, twin)[:1]:
            assert site.step.twin and site.step.twin.launch
            call = site.step.twin.launch.call
            passed = (
                [canonical(without_cast(words), site.host.twin_key) for words in call.arguments]
                if call
                else []
            )
            for routine, piece in ((kernel.after, site.step.after), (kernel.before, site.step.before)):
                for name, argument in arguments_by_name(routine, piece).items():
                    value = canonical(without_cast(argument), site.host.key)
                    if call is None and _is_name(argument):
                        bound[name] = value
                    elif (
                        len(passed) == len(theirs)
                        and passed.count(value) == 1
                        and theirs[passed.index(value)]
                    ):
                        bound[name] = theirs[passed.index(value)]
        return {name: value for name, value in bound.items() if value in twin.names}


def runs(piece: Piece, kernel: Routine) -> bool:
    launch = piece.launch
    return bool(
        launch and (launch.kernel is kernel or (launch.call and launch.call.name.key == kernel.title))
    )


def arguments_by_name(kernel: Routine | None, piece: Piece | None) -> dict[str, Atoms]:
    """Template arguments too."""
    call = piece.launch.call if piece and piece.launch else None
    if not (kernel and call and call.name.key == kernel.name):
        return {}
    pairs = [*zip(kernel.template_names, elements(call.template), strict=False)]
    return {
        name: words
        for name, words in (*pairs, *zip(kernel.parameter_names, call.arguments, strict=False))
        if name
    }


def _is_name(words: Atoms) -> bool:
    words = without_cast(words)
    return len(words) == 1 and words[0].kind is Kind.NAME
