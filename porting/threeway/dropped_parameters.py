"""A twin often leaves out a parameter that CUDA's kernel never used. Once it is used, it counts as new."""

from collections.abc import Iterator

from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.world import World
from porting.threeway.writing.edits import Edit, list_edits


def dropping_edits(world: World, kernel: Revision) -> Iterator[Edit]:
    """For the old CUDA, which then does what it did without the parameter."""
    before, after = kernel.versions
    was_used, is_used = ({name for piece in r.pieces for name in piece.names} for r in (before, after))
    known = {name for twin in kernel.twins for name in world.counterpart(kernel, twin).names}
    kept = [at for at, name in enumerate(before.parameter_names) if name not in is_used - was_used - known]
    if len(kept) == len(before.parameters):
        return
    calls = [
        p.launch.call for p in world.before.launches if p.launch and p.launch.call and p.head == before.name
    ]
    for items in (before.parameters, *(call.arguments for call in calls)):
        yield from list_edits(world.before, items, [at for at in kept if at < len(items)], 0)
