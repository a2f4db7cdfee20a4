"""A constant that upstream drops in favour of another name gives way in the twin's own code too."""

from collections.abc import Iterator

from porting.threeway.matching.sequence import equal_pairs, gaps
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Kind, keys
from porting.threeway.reading.expressions import constant_value
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing.edits import Edit
from porting.threeway.writing.target import Target, host_target


def successor_edits(target: Target) -> list[Edit]:
    pair, edits = target.pair, list[Edit]()
    assert pair
    before, after = pair.revision.versions
    successors: dict[str, set[str]] = {}
    for old, new in (swap for step in pair.steps for swap in _swaps(step) if not after.is_scope):
        variable = after.variable(new)
        if variable and not is_range(variable) and before.constant(old) and not after.variable(old):
            successors.setdefault(old, set()).add(new)
    launches = [piece.launch for piece in pair.twin.launches if piece.launch]
    inner = {name for launch in launches for piece in launch.setup for name in piece.declares}
    inner |= {name for child in pair.twin.children for name in child.locals}
    for old, (new, *others) in successors.items():
        if (
            others
            or old in inner
            or old in pair.renames
            or pair.names.get(old) != old
            or _is_tuned(target, old, new)
        ):
            continue
        text = host_target(target, pair).local_name(new) or target.world.new_name(new)
        uses = (atom for atom in pair.twin.atoms if atom.key == old and atom.kind is Kind.NAME)
        edits += [Edit(target.source, atom.start, atom.end, text, is_cosmetic=True) for atom in uses]
    return edits


def _swaps(step: Step) -> Iterator[tuple[str, str]]:
    """Each name of an edited statement that has just one other in its place."""
    if step.before and step.after and step.is_changed and not step.before.routine:
        old, new = step.before.atoms, step.after.atoms
        for removed, added in gaps(equal_pairs(keys(old), keys(new)), len(old), len(new)):
            if len(removed) == len(added) == 1 and old[removed[0]].kind is new[added[0]].kind is Kind.NAME:
                yield old[removed[0]].key, new[added[0]].key


def _is_tuned(target: Target, old: str, new: str) -> bool:
    """Whether the twin has a value of its own for the old constant, which the new one would override."""
    assert target.twin
    before, after = target.revision.versions
    was, has, now = (
        constant_value(routine.constant(name) or (), routine.constant)
        for routine, name in ((before, old), (target.twin, old), (after, new))
    )
    return now is not None and was != has
