"""Where CUDA asks for `blockDim.x`, a twin's kernel often has the constant that it is launched with."""

from collections.abc import Iterator
from itertools import pairwise

from porting.threeway.matching.hoists import fixed_value
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atoms, keys, texts
from porting.threeway.reading.ranges import Geometry, geometry
from porting.threeway.reading.work_items import AXES, SYCL_QUERIES
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.constants import is_warp_size
from porting.threeway.writing.edits import ConflictError, Edit
from porting.threeway.writing.sub_groups import kernels_of, reaches
from porting.threeway.writing.target import Target

_SUB_GROUP_PLACES = {".leader", ".get_local_id", ".get_local_linear_id"}


def size_constants(target: Target) -> dict[str, str]:
    """For each query of a size that every launch gives as one word, and that the change keeps, that word."""
    found: dict[str, set[str]] = {}
    for kernel in kernels_of(target.world, target.revision) if target.routine.is_device else ():
        for site in target.world.sites(kernel):
            step, hosts = site.step, site.host.revision.versions
            old, new, theirs = (
                geometry(piece, host) if piece and piece.launch else None
                for piece, host in (
                    (step.before, hosts[0]),
                    (step.after, hosts[-1]),
                    (step.twin, site.host.twin),
                )
            )
            if not (old and new and theirs):
                return {}
            for (query, was), (_, now), (_, has) in zip(*map(_sizes, (old, new, theirs)), strict=True):
                is_kept = len(has) == 1 and texts(was) == texts(now)
                found.setdefault(query, set()).add(has[0].key if is_kept else "")
    return {query: word for query, (word, *others) in found.items() if word not in ("", "1") and not others}


def _sizes(sizes: Geometry) -> Iterator[tuple[str, Atoms]]:
    for at, axis in enumerate(AXES):
        yield f"blockDim.{axis}", sizes.block.axis(at)
        yield f"gridDim.{axis}", sizes.grid.axis(at) if sizes.counts_groups else ()


def query_edits(host: Target, kernel: Revision, query: str, old_size: Atoms) -> list[Edit]:
    """The twin's launch no longer has this size for `query`, so its kernel must ask."""
    world, edits = host.world, list[Edit]()
    for routine in reaches(world, kernel.latest):
        owner = next(w for w in (world, *world.peers) if routine in w.revision_of)
        revision = owner.revision_of[routine]
        for twin in revision.twins if revision.before else ():
            target = Target.of(owner, owner.counterpart(revision, twin), host.effects)
            if query.startswith("blockDim"):
                _require_no_single_sub_group(target, query[-1])
            if len(old_size) == 1 and keys(old_size) != ["1"]:
                edits += _asking(target, query, old_size[0].key)
    return sorted(edits, key=lambda edit: edit.start)


def _asked(target: Target, step: Step | None) -> set[str]:
    """The words of a statement of CUDA's, and of its variables that the twin writes out."""
    words = step.before.words if step and step.before else []
    lacking = (word.key for word in words if not target.local_name(word.key))
    values = (fixed_value(target.revision.versions[0], name) or () for name in lacking)
    return {word.key for run in (words, *values) for word in run}


def _asking(target: Target, query: str, constant: str) -> Iterator[Edit]:
    assert target.pair
    name, axis = query.split(".")
    queries, claims = {query, f"globalDim.{axis}"}, target.pair.claims()
    if not queries & set(keys(target.revision.versions[0].atoms)):
        return
    for piece in target.pair.twin.pieces:
        uses = [word for word in piece.words if word.key == constant]
        step = claims.get(piece)
        is_mirrored = step and step.before and constant in map(target.key, step.before.words)
        if not uses or is_mirrored or any(name.startswith("group_local_memory") for name in piece.names):
            continue
        if queries & _asked(target, step):
            dimension = target.idioms.rank - 1 - AXES.index(target.pair.axes.get(axis, axis))
            text = f"{target.item}.{SYCL_QUERIES[name]}({dimension})"
            yield from (Edit(target.source, use.start, use.end, text, is_cosmetic=True) for use in uses)
        elif step is None and not constant.isdecimal():
            raise ConflictError(f"the launch's size changes, and the twin's {quoted(piece)} has the old one")


def _require_no_single_sub_group(target: Target, axis: str) -> None:
    """For a CUDA kernel that knows nothing of lanes, the twin's lane is its place in the work-group."""
    assert target.twin
    ours = keys(target.revision.versions[0].atoms)
    knows_lanes = any(
        a in ("%", "&") and (b in ("31", "32", "0x1f", "(") or is_warp_size(b)) for a, b in pairwise(ours)
    )
    for piece in target.twin.pieces if f"threadIdx.{axis}" in ours and not knows_lanes else ():
        if _SUB_GROUP_PLACES & set(keys(piece.words)) and ".get_sub_group" in keys(target.twin.atoms):
            raise ConflictError(
                f"the block's size changes, and the twin's {quoted(piece)} takes it for one sub-group"
            )
