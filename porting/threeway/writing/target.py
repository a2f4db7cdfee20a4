"""The place in a twin where new code lands, and the names in force there."""

from dataclasses import dataclass, field
from functools import cached_property

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.world import World
from porting.threeway.reading.atoms import Atom, Atoms, Kind, keys
from porting.threeway.reading.model import Form, Routine, Source
from porting.threeway.writing.edits import ConflictError, Edit
from porting.threeway.writing.idioms import Idioms, item_of, queue_of
from porting.threeway.writing.layout import Indenter, indent_unit


@dataclass
class Effects:
    """What writing some code entails elsewhere."""

    edits: list[Edit] = field(default_factory=list)
    adaptations: list[str] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)
    """CUDA definitions that the code uses and the twin does not have yet."""
    functors: list[str] = field(default_factory=list)
    """The definitions that must precede the new function that is being written."""


@dataclass(eq=False)
class Target:
    """`pair` is None for a routine that is new to the twin. `names` overrides what the pair has learnt."""

    world: World
    revision: Revision
    source: Source
    pair: Counterpart | None = None
    names: dict[str, str] = field(default_factory=dict)
    effects: Effects = field(default_factory=Effects)
    own_item: str | None = None
    own_queue: tuple[str, bool] | None = None
    copies: dict[str, str] = field(default_factory=dict)
    """What takes the place of a member or a capture, wherever the twin uses it."""
    numbers: dict[Atom, str] = field(default_factory=dict)
    """What takes the place of single numbers in the new CUDA."""
    functors: dict[int, str] = field(default_factory=dict)
    """What takes the place of each new device lambda, by where that starts."""
    accessors: list[tuple[str, str, str]] | None = None
    """For a new functor that can make local memory: the type, name and size of each such member."""
    scalars: dict[str, Atoms] = field(default_factory=dict)
    """The twin's words for a shared number that it holds in an array."""
    sizes: dict[str, str] = field(default_factory=dict)
    """The constants that the twin's kernel may have for `blockDim.x` and the like."""

    @classmethod
    def of(cls, world: World, pair: Counterpart, effects: Effects | None = None) -> "Target":
        twin = pair.twin
        return cls(
            world, pair.revision, twin.source, pair, {}, effects or Effects(), item_of(twin), queue_of(twin)
        )

    @property
    def routine(self) -> Routine:
        return self.revision.latest

    @property
    def twin(self) -> Routine | None:
        return self.pair.twin if self.pair else None

    @cached_property
    def idioms(self) -> Idioms:
        return Idioms(self.source, self.twin)

    @cached_property
    def _units(self) -> tuple[str, str]:
        return indent_unit(self.routine.source), indent_unit(self.source)

    def indenter(self, origin: str, target: str) -> Indenter:
        return Indenter(origin, target, *self._units)

    def key(self, atom: Atom) -> str:
        if atom.kind is Kind.NAME and atom.key in self.names:
            return self.names[atom.key]
        return self.pair.key(atom) if self.pair else atom.key

    def twin_key(self, atom: Atom) -> str:
        if atom.key in self.copies:
            return self.copies[atom.key]
        if atom.key in self.names.values():
            return atom.key
        return self.pair.twin_key(atom) if self.pair else atom.key

    def local_name(self, name: str) -> str | None:
        return self.names.get(name) or (self.pair.names.get(name) if self.pair else None)

    @property
    def item(self) -> str:
        twin = self.twin
        if twin and any("item" in keys(words[:-1]) for words in twin.parameters):
            raise ConflictError("the twin's kernel has no nd_item, so it has no work-groups to speak of")
        if self.own_item:
            return self.own_item
        if (
            twin
            and (twin.form is Form.LAMBDA or twin.is_call_operator)
            and not self.idioms.examples("nd_item")
        ):
            raise ConflictError("the twin's kernel has no nd_item, so it has no work-groups to speak of")
        self.adapted(
            "Reached the work-item through sycl::ext::oneapi::this_work_item, where no item is passed."
        )
        return f"sycl::ext::oneapi::this_work_item::get_nd_item<{self.idioms.rank}>()"

    def queue(self, *, as_pointer: bool | None = None) -> str:
        """By default, ready for a member's name: `q.` or `stream->`."""
        if self.own_queue is None:
            raise ConflictError("the twin's function has no queue at hand")
        name, is_pointer = self.own_queue
        if as_pointer is None:
            return name + ("->" if is_pointer else ".")
        return name if as_pointer == is_pointer else ("&" if as_pointer else "*") + name

    def adapted(self, how: str) -> None:
        self.effects.adaptations.append(how)


def host_target(target: Target, host: Counterpart) -> Target:
    """The host's new variables keep their names."""
    found = Target.of(target.world, host, target.effects)
    before, after = host.revision.versions[0], host.revision.latest
    for name in after.locals - before.locals:
        if name in after.parameter_names and host.names.get(name) not in host.twin.parameter_names:
            found.names[name] = parameter_spelling(target.world, host, name)
        elif name not in host.names:
            found.names[name] = target.world.new_name(name)
    return found


def parameter_spelling(world: World, pair: Counterpart, name: str) -> str:
    """For a new parameter, which must not hide a name of the twin's."""
    is_taken = name in pair.twin.names and name not in pair.renames.values()
    return world.new_name(name) + "_arg" * (is_taken and name not in pair.revision.versions[0].names)
