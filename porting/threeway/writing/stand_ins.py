"""A name of the twin's may stand for CUDA's and hold another value. New code must not count on it."""

from collections.abc import Sequence

from porting.threeway.matching.steps import Step
from porting.threeway.matching.world import arguments_by_name
from porting.threeway.reading.atoms import Kind, inside, key_at, names, spelling
from porting.threeway.reading.expressions import chain, constant_value, without_cast
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Role, assigned_names
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.sameness import same
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def require_same_values(target: Target, around: Surroundings, hunk: Sequence[Step]) -> None:
    for step in (step for step in hunk if step.after):
        if target.routine.is_kernel:
            _require_same_arguments(target, step.latest.names - (step.before.names if step.before else set()))
        if not step.before and not step.twin:
            _require_no_alias(target, around, step)
            _require_same_count(target, step)
            _require_current(target, around, step)


def _require_same_arguments(target: Target, used: set[str]) -> None:
    """The twin's host may pass `n / 4` where CUDA's passes `n`."""
    assert target.twin
    functor = functor_of(target.twin)
    fields = functor.fields if functor else target.twin.parameter_names
    for site in target.world.sites(target.revision, target.twin):
        call = site.step.twin.launch.call if site.step.twin and site.step.twin.launch else None
        passed = dict(zip(fields, call.arguments, strict=False)) if call else {}
        for name, ours in arguments_by_name(target.revision.before, site.step.before).items():
            theirs = without_cast(passed.get(target.local_name(name) or "", ()))
            is_computed = bool(theirs) and chain(theirs).operators != chain(without_cast(ours)).operators
            is_derived = names(theirs) & {site.host.key(word) for word in ours if word.kind is Kind.NAME}
            if name in used and is_computed and is_derived:
                raise ConflictError(f"the twin's `{name}` is `{spelling(theirs)}`, not `{spelling(ours)}`")


def _require_no_alias(target: Target, around: Surroundings, step: Step) -> None:
    """What the twin worked out from a parameter would not follow when that is now assigned to."""
    assert target.twin
    old = target.revision.versions[0]
    assigned = (assigned_names(step.latest) & set(old.parameter_names)) - old.reassigned
    theirs = {target.local_name(name) for name in assigned}
    for piece in target.twin.pieces[: around.gap(step, step).stop] if assigned else ():
        if around.is_own(piece) and any(theirs & names(variable.value) for variable in piece.variables):
            raise ConflictError(f"the twin's {quoted(piece)} would not follow {quoted(step.latest)}")


def _require_current(target: Target, around: Surroundings, step: Step) -> None:
    """What the twin loads ahead of CUDA must not be loaded before a new store, barrier or bounds check."""
    assert target.twin
    new, pieces, place = step.latest, target.twin.pieces, around.gap(step, step).start
    written = {piece.head for piece in pieces if not piece.variables}
    mentioned = {target.key(word) for word in new.words if word.kind is Kind.NAME}
    is_store = new.role is Role.STATEMENT and not new.variables and bool(new.words)
    for piece in (p for p in pieces[:place] if around.is_own(p) and target.routine.is_device):
        users = [other.index for other in pieces if other is not piece and set(piece.declares) & other.names]
        words = [word for v in piece.variables if not (v.has("*") or v.has("&")) for word in v.value]
        for at in (
            at for at in range(len(words)) if key_at(words, at + 1) == "[" and max(users, default=0) >= place
        ):
            array, indices = words[at].key, names(inside(words, at + 1))
            if (
                (new.head == "__syncthreads" and array in written)
                or (is_store and target.key(new.words[0]) == array)
                or (new.head == "if" and min(users) >= place and indices & mentioned)
            ):
                raise ConflictError(
                    f"the twin's {quoted(piece)} loads its value before the new {quoted(new)}"
                )


def _require_same_count(target: Target, step: Step) -> None:
    """A count of the twin's own work-groups does not fit a new launch with another block."""
    assert target.twin
    launch, routine = step.latest.launch, target.routine
    for name in names(launch.sizes[0]) if launch and len(launch.sizes) > 1 else ():
        assert launch
        ours, theirs = routine.constant(name), target.twin.constant(target.local_name(name) or "")
        if not (ours and theirs) or name not in routine.locals or "range" in {w.key for w in theirs}:
            continue
        own_values = {
            word.key
            for word in ours
            if word.kind is Kind.NAME
            and (value := target.twin.constant(target.key(word)))
            and constant_value(value, target.twin.constant) != constant_value([word], routine.constant)
        }
        is_plain = not routine.variables[name].has("dim3")
        if is_plain and (not same(target, ours, theirs) or own_values - names(launch.sizes[1])):
            raise ConflictError(f"the twin's `{target.local_name(name)}` counts groups of another size")
