"""Gives a twin's kernel and its launches more dimensions, each of size 1, for a change that needs them."""

from collections.abc import Iterator

from porting.threeway.matching.parameters import is_item
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.world import World
from porting.threeway.reading.atoms import Atom, Kind, key_at, keys
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.reading.ranges import Extent, geometry
from porting.threeway.reading.work_items import AXES, SYCL_QUERIES
from porting.threeway.writing.edits import ConflictError, Edit, replacement
from porting.threeway.writing.idioms import Idioms, item_of
from porting.threeway.writing.layout import removal
from porting.threeway.writing.storage import launches_of


def raising_edits(_: World, revision: Revision) -> Iterator[Edit]:
    """For the twins of a kernel, which do what they did before."""
    was, rank = (_rank_used(version) for version in revision.versions)
    for twin in (twin for twin in revision.twins if was <= Idioms(twin.source, twin).rank < rank):
        try:
            yield from [*_kernel_edits(twin, rank), *_launch_edits(twin, rank)]
        except ConflictError:
            continue


def _rank_used(kernel: Routine) -> int:
    return max((AXES.index(atom.key[-1]) + 1 for atom in kernel.atoms if atom.kind is Kind.QUERY), default=1)


def _kernel_edits(twin: Routine, rank: int) -> Iterator[Edit]:
    item, atoms = item_of(twin), [atom for piece in twin.pieces for atom in piece.atoms]
    for at, atom in enumerate(atoms):
        if atom.kind is Kind.QUERY:
            yield from _query_edits(twin, atom, rank)
        elif atom.key == item and key_at(atoms, at + 2) not in (".barrier", ".get_sub_group", ".get_group"):
            raise ConflictError("the item is used in a way that depends on its rank")
    yield from _item_edits(twin, rank)


def _query_edits(twin: Routine, query: Atom, rank: int) -> Iterator[Edit]:
    inner = [part for part in query.parts if part.kind is Kind.QUERY]
    for part in inner or [query]:
        name, axis = part.key.split(".")
        text = f"{part.parts[0].text}.{SYCL_QUERIES[name]}({rank - 1 - AXES.index(axis)})"
        yield replacement(twin.source, [part], text)


def _item_edits(routine: Routine, rank: int) -> Iterator[Edit]:
    words = next(filter(is_item, routine.parameters), ())
    if "nd_item" not in keys(words):
        raise ConflictError("the kernel takes no nd_item")
    yield replacement(routine.source, [words[keys(words).index("nd_item") + 2]], str(rank))


def _launch_edits(twin: Routine, rank: int) -> Iterator[Edit]:
    source, prefix = twin.source, Idioms(twin.source).namespace

    def text(extent: Extent) -> str:
        axes = ["1"] * (rank - len(extent.axes)) + [source.of(words) for words in reversed(extent.axes)]
        return f"{prefix}range<{rank}>({', '.join(axes)})"

    if not launches_of(twin):
        raise ConflictError("the kernel's launch is not at hand")
    for piece, launch in launches_of(twin):
        host = next(routine for routine in source.routines if piece in routine.launches)
        sizes = geometry(piece, host)
        if sizes is None or len(launch.sizes) != 2:
            raise ConflictError("the launch's sizes cannot be read off its text")
        total = f"{text(sizes.grid)} * {text(sizes.block)}" if sizes.counts_groups else text(sizes.grid)
        yield replacement(source, launch.sizes[0], total)
        yield replacement(source, launch.sizes[1], text(sizes.block))
        for atoms in (part.atoms for part in (piece, *launch.setup)):
            ranks = (atoms[at + 2] for at, atom in enumerate(atoms) if atom.key == "nd_range")
            yield from (replacement(source, [word], str(rank)) for word in ranks if word.key.isdecimal())
        yield from _item_edits(launch.kernel, rank) if launch.kernel and launch.kernel is not twin else ()
        holders = {holder for holder in (sizes.grid.holder, sizes.block.holder) if holder}
        yield from (removal(source, h.start, h.end) for h in holders if _serves_only(h, piece, host))


def _serves_only(holder: Piece, launch: Piece, host: Routine) -> bool:
    return all(other in (holder, launch) for other in host.pieces if set(holder.declares) & other.names)
