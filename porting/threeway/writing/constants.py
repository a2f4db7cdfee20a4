"""The twin's name for something that CUDA declares outside its functions, such as its block size."""

import re
from collections.abc import Iterator

from porting.threeway.matching.spelling import stem
from porting.threeway.matching.world import World
from porting.threeway.reading.atoms import Atoms, Kind, keys, spelling
from porting.threeway.reading.expressions import chain, constant_value
from porting.threeway.reading.model import Form, Routine
from porting.threeway.reading.ranges import geometry


def resolve(world: World, name: str, user: Routine | None) -> str | None:
    """As `user`, a routine of the twin, can write it."""
    if known := world.twin_name(name):
        return known
    for ours, theirs, host in block_sizes(world):
        if keys(ours) == [name] and (name in world.before.top.names or keys(theirs) != ["1"]):
            return visible_text(theirs, host, user) if _keeps_its_size(world, name) else None
    for pair in world.counterparts_using(name) if name in world.before.top.locals else ():
        learnt = pair.names.get(name)
        if learnt and (learnt not in pair.twin.locals or pair.twin is user):
            return learnt
    alike = {other for source in world.twins for other in source.top.locals if stem(other) == stem(name)}
    alike -= world.after.top.names | world.before.top.names
    return alike.pop() if len(alike) == 1 else None


def field_name(world: World, member: str) -> str:
    """`.kernel` for `.k`, where the twin has its own name for that field of a struct."""
    structs = (
        r
        for r in world.revisions
        if r.before and r.before.form is Form.STRUCT and member[1:] in r.before.variables
    )
    found = {world.counterpart(r, twin).names.get(member[1:]) for r in structs for twin in r.twins}
    name = found.pop() if len(found) == 1 else None
    return f".{name}" if name else member


def has_two_sizes(world: World, name: str) -> bool:
    """Whether the constant sizes several axes of one block, where the twin's differ."""
    sizes: dict[Routine, set[int | str]] = {}
    for ours, theirs, host in block_sizes(world) if name in world.after.top.locals else ():
        if keys(ours) == [name] and len(host.launches) == 1:
            sizes.setdefault(host, set()).add(constant_value(theirs, host.constant) or spelling(theirs))
    return any(len(found) > 1 for found in sizes.values())


def block_sizes(world: World) -> Iterator[tuple[Atoms, Atoms, Routine]]:
    """Each axis of each block, before and after the change, with the twin's axis and function."""
    for revision in world.revisions:
        for twin in revision.twins if any(routine.launches for routine in revision.versions) else ():
            for step in world.counterpart(revision, twin).steps:
                theirs = geometry(step.twin, twin) if step.twin and step.twin.launch else None
                for piece, routine in ((step.before, revision.before), (step.after, revision.after)):
                    ours = geometry(piece, routine) if theirs and piece and routine else None
                    if ours and theirs:
                        yield from (
                            (words, theirs.block.axis(at), twin) for at, words in enumerate(ours.block.axes)
                        )


def _keeps_its_size(world: World, name: str) -> bool:
    """A new constant for the block size is the twin's own size, unless the twin had the old size too."""
    if name in world.before.top.locals or name not in world.after.top.locals:
        return True
    sizes = list(block_sizes(world))
    replaced = next((theirs, host) for ours, theirs, host in sizes if keys(ours) == [name])
    old = next(
        (ours for ours, theirs, _ in sizes if theirs[0] is replaced[0][0] and keys(ours) != [name]), None
    )
    return old is None or constant_value(old, world.before.top.constant) != constant_value(
        replaced[0], replaced[1].constant
    )


def visible_text(words: Atoms, host: Routine, user: Routine | None) -> str | None:
    """An operand for an expression of `host`: its value, where `user` cannot see the host's variables."""
    is_shared = all(word.kind is not Kind.NAME or word.key not in host.locals for word in words)
    if is_shared or (user and host in (user, user.owner)):
        return f"({spelling(words)})" if chain(words).operators else spelling(words)
    value = constant_value(words, host.constant)
    return None if value is None else str(value)


def is_warp_size(name: str) -> bool:
    return bool(
        re.fullmatch(r"(?:k|[A-Z0-9]+_)?(?:warp_?size|threads_?per_?warp|warp_?threads)", name, re.IGNORECASE)
    )
