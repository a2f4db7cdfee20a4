"""How the twin of a function is called: which argument goes where, and what it takes besides."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from porting.threeway.matching.pairing import is_helper_of
from porting.threeway.matching.parameters import Slot, is_item, is_queue, plan
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.world import World
from porting.threeway.reading.atoms import Atoms, Kind, calls, keys
from porting.threeway.reading.functors import Functor, functor_of
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Form, Routine, Source
from porting.threeway.reading.outline import read_source
from porting.threeway.writing.idioms import Idioms, item_of
from porting.threeway.writing.sub_groups import WARP_OPERATION, reaches

_RUNTIME = re.compile(r"cuda(?:Malloc|Free|Mem|DeviceSync)\w*")
_ITEM, _QUEUE = lex(b"nd_item<1> item"), lex(b"queue & q")


@dataclass(frozen=True, slots=True)
class Callee:
    """`parameters` are the twin's, as its slots index them."""

    slots: Sequence[Slot]
    parameters: Sequence[Atoms]


def signature_plan(world: World, revision: Revision, twin: Routine) -> Callee:
    before, after = revision.versions[0], revision.latest
    functor = functor_of(twin) if after.is_kernel else None
    parameters = functor.parameters if functor else twin.parameters
    theirs = twin.parameter_names
    if functor:
        theirs = functor.fields
    pair = world.counterpart(revision, twin)

    def may_rename(old: str, new: str) -> bool:
        """A functor's member keeps its name, and so must keep its meaning."""
        return pair.renames.get(old) == new or (not functor and new not in before.locals)

    slots = plan(before.parameters, after.parameters, parameters, theirs, pair.names.get, may_rename)
    return Callee(_in_member_order(slots, functor) if functor else slots, parameters)


def _in_member_order(slots: list[Slot], functor: Functor) -> list[Slot]:
    """With no constructor, arguments fill members in order, and a new one follows all of `int a, b;`."""
    if functor.constructor:
        return slots
    places, place = {}, -1
    for slot in slots:
        if slot.twin is not None and (piece := functor.struct.declaration(functor.fields[slot.twin])):
            place = piece.index
        places[slot] = (place, slot.twin is None)
    return sorted(slots, key=places.__getitem__)


def callee(world: World, name: str, count: int, source: Source) -> Callee | None:
    """For a call with `count` arguments in CUDA. None if nothing says that the twin's call differs."""
    named = [revision for revision in world.named(name) if revision.latest.form is Form.FUNCTION]
    revision = next(
        (r for r in named if len(r.latest.parameters) == count), named[0] if len(named) == 1 else None
    )
    twin = revision.twins[0] if revision and revision.twins else None
    if revision and twin and twin.form is Form.FUNCTION and not is_helper_of(revision.latest, twin):
        return signature_plan(world.world_of(revision), revision, twin)
    if revision and not world.twin_name(name):
        return new_callee(world, revision.latest, source)
    return _by_example(world, world.twin_name(name) or name, count)


def needs_item(world: World, routine: Routine) -> bool:
    def takes_item(name: str) -> bool:
        known = None if world.named(name) else _by_example(world, name, None)
        twins = [twin for revision in world.named(name) for twin in revision.twins]
        return any(map(is_item, known.parameters if known else ())) or any(map(item_of, twins))

    used = reaches(world, routine)
    atoms = [atom for other in used for atom in other.atoms]
    called = {call.name.key for other in used for call in calls(other.atoms)}
    return routine.is_device and (
        any(atom.kind is Kind.QUERY or atom.key in ("__syncthreads", "__shared__") for atom in atoms)
        or any(WARP_OPERATION.fullmatch(name) or takes_item(name) for name in called)
    )


def needs_queue(world: World, routine: Routine) -> bool:
    if routine.is_device or any(map(is_queue, routine.parameters)):
        return False
    if any(is_queue([*v.type, v.name]) for v in routine.variables.values()):
        return False
    twins = (
        twin
        for name in routine.names
        for revision in world.named(name)
        if revision.before
        for twin in revision.twins
    )
    ported = {r for name in routine.names if world.twin_name(name) for r in _latest(world, name)} - {routine}
    return any(
        other.launches or any(map(_RUNTIME.fullmatch, other.names))
        for other in reaches(world, routine, {routine, *ported}) - ported
        if other is routine or not world.twin_name(other.name)
    ) or any(
        is_queue(words) and not any(map(is_queue, routine.parameters))
        for twin in twins
        for words in twin.parameters
        if "&" in keys(words)
    )


def _latest(world: World, name: str) -> list[Routine]:
    return [revision.latest for revision in world.named(name)]


def new_callee(world: World, routine: Routine, source: Source) -> Callee:
    slots = [Slot(None, None, index) for index in range(len(routine.parameters))]
    if needs_queue(world, routine):
        return Callee([Slot(0, None, None), *slots], [_QUEUE])
    model = Idioms(source).item_model
    asks_for_it = model is None and "get_nd_item" in source.top.names
    if (
        asks_for_it
        or (model and not item_of(model) and "get_nd_item" in source.top.names)
        or not (routine.is_kernel or needs_item(world, routine))
    ):
        return Callee(slots, [])
    is_first = model is not None and len(model.parameters) > 1 and is_item(model.parameters[0])
    is_first |= any("=" in keys(words) or "..." in keys(words) for words in routine.parameters)
    slots.insert(0 if is_first else len(slots), Slot(0, None, None))
    return Callee(slots, [_ITEM])


def _by_example(world: World, name: str, count: int | None) -> Callee | None:
    """From the twin's definition of the function, or else from a call to it."""
    shapes = [routine.parameters for routine in definitions(world, name)] or _called_with(world, name)
    for parameters in shapes:
        extras = [at for at, words in enumerate(parameters) if is_item(words)]
        if count is not None and len(parameters) - len(extras) == count + 1:
            extras += [at for at, words in enumerate(parameters) if is_queue(words)]
        if extras and count in (None, len(parameters) - len(extras)):
            order = iter(range(len(parameters)))
            indices = [None if at in extras else next(order) for at in range(len(parameters))]
            return Callee([Slot(at, index, index) for at, index in enumerate(indices)], parameters)
    return None


def _called_with(world: World, name: str) -> list[list[Atoms]]:
    return [
        [_ITEM if keys(words) == [item_of(routine)] else () for words in call.arguments]
        for source in world.twins
        for routine in source.routines
        if name in routine.names and not routine.is_scope and item_of(routine)
        for call in calls(routine.atoms)
        if call.name.key == name
    ]


def definitions(world: World, name: str) -> list[Routine]:
    """The twin's functions of this name, in its own files or else its headers."""
    found = [routine for source in world.twins for routine in source.routines if routine.name == name]
    if found or name.startswith("__"):
        return found
    defining = re.compile(rf"[\w>*&]\s+[*&]?{re.escape(name)}\s*\([^;{{]*\)[^;{{]*\{{")
    texts = [
        (path, text) for path, text in world.headers.sycl().items() if name in text and defining.search(text)
    ]
    return [
        routine
        for path, text in texts[:2]
        for routine in _header(path, text).routines
        if routine.name == name
    ]


@lru_cache(maxsize=8)
def _header(path: str, text: str) -> Source:
    return read_source(path, text.encode("latin-1"))
