"""Where a twin makes the local memory that stands for a `__shared__` variable."""

from dataclasses import dataclass

from porting.threeway.matching.world import runs
from porting.threeway.reading.atoms import (
    Atoms,
    call_at,
    calls,
    inside,
    key_at,
    keys,
    names,
    split,
    top_level,
)
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Launch, Piece, Routine


@dataclass(frozen=True, slots=True)
class Storage:
    """Where the twin makes one piece of local memory. `dimensions` begin with the slowest."""

    piece: Piece
    dimensions: list[Atoms]
    element: Atoms


def shared_variables(piece: Piece) -> list[Variable]:
    return [variable for variable in piece.variables if variable.has("__shared__")]


def launches_of(twin: Routine) -> list[tuple[Piece, Launch]]:
    return [(piece, piece.launch) for piece in twin.source.launches if piece.launch and runs(piece, twin)]


def storage_of(twin: Routine, name: str) -> list[Storage]:
    """One for each launch, where each makes its own."""
    own = twin.declaration(name)
    for call in calls(own.words if own else ()):
        if own and call.name.key.startswith("group_local_memory"):
            kind = call.template[1:-1]
            brackets = [at for at in top_level(kind) if kind[at].key == "["]
            return [
                Storage(own, [inside(kind, at) for at in brackets], kind[: brackets[0] if brackets else None])
            ]
    if own and own.variables and len(behind := names(own.variables[0].value) - {"no", name}) == 1:
        return storage_of(twin, behind.pop())
    functor = functor_of(twin)
    makers = (
        [p for p in functor.configuration.pieces if p.head == name]
        if functor and functor.configuration
        else []
    )
    fields = functor.fields if functor else twin.parameter_names
    for site, launch in launches_of(twin) if not makers else ():
        passed = {name}
        if launch.call and name in fields and len(launch.call.arguments) == len(fields):
            passed = names(launch.call.arguments[fields.index(name)])
        if functor:
            host = next(routine for routine in twin.source.routines if site in routine.launches)
            makers += filter(None, (host.declaration(other, site) for other in passed))
        else:
            makers += [piece for piece in launch.setup if passed & set(piece.declares)]
    return [storage for piece in makers if (storage := _accessor(piece))]


def _accessor(piece: Piece) -> Storage | None:
    made = next((call for call in calls(piece.words) if call.name.key != "range" and call.arguments), None)
    if made is None:
        return None
    size = made.arguments[0] if len(made.arguments) > 1 else ()
    is_list = key_at(size, 0) in ("range", "{")
    dimensions = (
        split(inside(size, keys(size).index("{" if size[-1].key == "}" else "(")))
        if is_list
        else [size] * bool(size)
    )
    kind = next(
        (call_at(piece.words, at).template for at, word in enumerate(piece.words) if "acc" in word.key), ()
    )
    return Storage(piece, dimensions, next(iter(split(kind[1:-1])), ()))
