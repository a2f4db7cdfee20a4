"""A warp has 32 threads. New code gets the size that the twin pins, or else the twin gets pinned."""

import re
from dataclasses import dataclass
from itertools import pairwise

from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.world import World, runs
from porting.threeway.reading.atoms import Atom, Atoms, Kind, key_at, keys, spelling
from porting.threeway.reading.expressions import constant_value
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.reading.ranges import geometry
from porting.threeway.writing.constants import is_warp_size
from porting.threeway.writing.edits import ConflictError, insertion
from porting.threeway.writing.target import Target

WARP = 32
WARP_OPERATION = re.compile(r"__(?:shfl\w*|syncwarp|(?:ballot|any|all|match_\w+|reduce_\w+)_sync)")


@dataclass(frozen=True, slots=True)
class SubGroupSize:
    text: str
    value: int | None


def reaches(world: World, routine: Routine, seen: set[Routine] | None = None) -> set[Routine]:
    """The routine and all that it calls, as they are after the change."""
    seen = {routine} if seen is None else seen
    for name in routine.names:
        for callee in (revision.latest for revision in world.named(name)):
            if callee not in seen and not (callee.is_kernel and routine.is_device):
                seen.add(callee)
                reaches(world, callee, seen)
    return seen


def uses_warps(world: World, routine: Routine) -> bool:
    return any(WARP_OPERATION.fullmatch(name) for used in reaches(world, routine) for name in used.names)


def kernels_of(world: World, revision: Revision) -> list[Revision]:
    """The kernels that run this routine's code; for a constant or a host function, those it concerns."""
    kernels = [other for other in world.revisions if other.after and other.after.is_kernel]
    if revision.latest.is_scope:
        return kernels
    if revision.latest.is_device:
        return [kernel for kernel in kernels if revision.latest in reaches(world, kernel.latest)]
    return [kernel for kernel in kernels if kernel.latest.name in revision.latest.names]


def pinned_size(target: Target) -> SubGroupSize | None:
    twins = [twin for kernel in kernels_of(target.world, target.revision) for twin in kernel.twins]
    headers = [header.header.atoms for twin in twins for header in (twin, *_launch_lambdas(twin))]
    if not twins:
        headers = [routine.header.atoms for routine in target.source.routines]
    size = target.idioms.sub_group_size(headers)
    if size is None:
        return None
    return SubGroupSize(spelling(size), constant_value(size, (target.twin or target.source.top).constant))


def sub_group_size(target: Target) -> SubGroupSize:
    if size := pinned_size(target):
        _check_fit(target, size)
        return size
    named = next((name for name in sorted(target.source.top.names) if is_warp_size(name)), None)
    value = target.source.top.constant(named) if named else None
    size = SubGroupSize(
        named or str(WARP),
        constant_value(value, target.source.top.constant) if value else None if named else WARP,
    )
    kernels = kernels_of(target.world, target.revision)
    if not kernels and not named:
        raise ConflictError(
            "it needs sub-groups of a known size, and no kernel that runs it is at hand to pin"
        )
    for twin in (twin for kernel in kernels for twin in kernel.twins):
        _pin(target, twin, size)
    _check_fit(target, size)
    return size


def pin_attribute(size: SubGroupSize) -> str:
    return f"[[sycl::reqd_sub_group_size({size.text})]]"


def _pin(target: Target, twin: Routine, size: SubGroupSize) -> None:
    if twin.is_call_operator:
        start = twin.template[-1].end + 1 if twin.template else twin.header.start
        target.effects.edits.append(insertion(twin.source, start, pin_attribute(size) + " "))
    elif not _launch_lambdas(twin):
        raise ConflictError(
            f"it needs sub-groups of {size.text}, and the launch of {twin.title} is not at hand to pin"
        )
    for kernel in _launch_lambdas(twin):
        target.effects.edits.append(insertion(twin.source, kernel.header.end, " " + pin_attribute(size)))
    target.adapted(f"Pinned the sub-group size of {twin.title} to {size.text}, which the new code relies on.")


def _launch_lambdas(twin: Routine) -> list[Routine]:
    launches = (piece.launch for piece in twin.source.launches if runs(piece, twin))
    return [launch.kernel for launch in launches if launch and launch.kernel]


def _check_fit(target: Target, size: SubGroupSize) -> None:
    for kernel in kernels_of(target.world, target.revision) if size.value else ():
        for site in target.world.sites(kernel):
            step, host = site.step, site.host
            sizes = geometry(step.twin, host.twin) if step.twin else None
            row = constant_value(sizes.block.axis(0), host.twin.constant) if sizes else None
            new = geometry(step.after, host.revision.latest) if step.after and not step.twin else None
            if new and all(word.kind is not Kind.NAME for word in new.block.axis(0)):
                row = constant_value(new.block.axis(0), host.revision.latest.constant)
            _check_row(target.world, kernel, row, size.value or WARP)


def _check_row(world: World, kernel: Revision, row: int | None, lanes: int) -> None:
    """Sub-groups stop at the end of a row, and one can sum only as many partial results as it has lanes."""
    variables = (v for routine in reaches(world, kernel.latest) for v in routine.variables.values())
    is_two_level = any(variable.has("__shared__") for variable in variables)
    if row and (row % lanes or (is_two_level and row > lanes**2)):
        raise ConflictError(
            f"the twin's work-group of {row}, in sub-groups of {lanes}, does not suit warp code"
        )


def require_fit(kernel: Target, block: Atoms, host: Routine) -> None:
    """For a size of CUDA's that becomes the twin's work-group size."""
    size = pinned_size(kernel) if uses_warps(kernel.world, kernel.routine) else None
    if size and size.value and all(word.kind is not Kind.NAME for word in block):
        _check_row(kernel.world, kernel.revision, constant_value(block, host.constant), size.value)


def warp_literal(target: Target, piece: Piece, words: Atoms, word: Atom) -> str | None:
    """What a number that stems from the warp's size becomes, or None if it stays."""
    number, before = word.key.rstrip("uU"), key_at(words, words.index(word) - 1) if word in words else ""
    if number not in ("64", "32", "31", "16", "5", "0x1f", "0x1F"):
        return None
    if number == "5" and before not in (">>", "<<"):
        return None
    if not target.routine.is_device:
        size = pinned_size(target) if number in ("32", "31", "5") and _counts_lanes(target, word) else None
        if size and size.value and target.routine.is_scope:
            size = SubGroupSize(str(size.value), size.value)  # Its constant may be declared further down.
        return _in_lanes(target, size, number, before) if size else None
    if word not in words or not _is_warp_code(target):
        return None
    is_offset = any(map(WARP_OPERATION.fullmatch, piece.names))
    ends_tree = piece.head == "for" and before in (">", ">=") and {">>=", "/="} & set(keys(words))
    if number == "64" and not ends_tree:
        return None
    if number == "16" and not (is_offset or ends_tree or _holds_shuffle(target.routine, piece)):
        return None
    size = sub_group_size(target)
    if number == "16" and is_offset and size.value != WARP:
        raise ConflictError(
            f"the shuffles are unrolled for 32 lanes, and the twin's sub-groups have {size.text}"
        )
    return _in_lanes(target, size, number, before)


def _in_lanes(target: Target, size: SubGroupSize, number: str, before: str) -> str | None:
    if size.value == WARP:
        return None
    if number == "5" and size.value is None:
        raise ConflictError(f"a shift by 5 divides by 32, and the twin's sub-groups have {size.text}")
    target.adapted(f"The warp's 32 lanes became the twin's sub-group size, {size.text}.")
    half = f"{size.text} / 2" if before == "=" else f"({size.text} / 2)"
    return {
        "64": f"(2 * {size.text})",
        "32": size.text,
        "16": half,
        "5": str((size.value or 1).bit_length() - 1),
    }.get(number, f"({size.text} - 1)")


def _holds_shuffle(routine: Routine, piece: Piece) -> bool:
    inner = (
        routine.pieces[piece.index : piece.partner.index] if piece.role is Role.OPEN and piece.partner else []
    )
    return any(WARP_OPERATION.fullmatch(name) for other in inner for name in other.names)


def _counts_lanes(target: Target, word: Atom) -> bool:
    """For a 32 outside device code: whether it sizes the launch of warp code, or is that code's lanes."""
    world, routine = target.world, target.routine
    kernels = [
        kernel.latest for kernel in kernels_of(world, target.revision) if uses_warps(world, kernel.latest)
    ]
    holder = next((piece for piece in routine.pieces if word in piece.atoms or word in piece.words), None)
    if not (kernels and holder):
        return False
    titles, declared = {kernel.name for kernel in kernels}, set(holder.declares)
    sizes = [
        w for p in routine.source.launches if p.launch and p.names & titles for s in p.launch.sizes for w in s
    ]
    if not routine.is_scope:
        for piece in routine.pieces[holder.index :]:
            declared |= set(piece.declares) if declared & piece.names else set()
        return word in sizes or (bool(holder.variables) and bool(declared & set(keys(sizes))))
    value = holder.variables[0].value if holder.variables else ()
    users = [
        (r, p) for kernel in kernels for r in reaches(world, kernel) for p in r.pieces if declared & p.names
    ]
    if word in value and len(value) > 1:
        is_divisor = key_at(value, value.index(word) - 1) == "/"
        return bool(users) if is_divisor else "*" in keys(value) and bool(declared & set(keys(sizes)))
    return word.key == "32" and any(_takes_as_lanes(user, piece, declared) for user, piece in users)


def _takes_as_lanes(routine: Routine, piece: Piece, constants: set[str]) -> bool:
    """Where the shuffles begin, or what a thread's index is taken modulo."""
    found = keys(piece.words)
    if piece.head == "for" and {">>=", "/=", "<<=", "*="} & set(found):
        return _holds_shuffle(routine, piece)
    return "[" not in found and any(a == "%" and b in constants for a, b in pairwise(found))


def _is_warp_code(target: Target) -> bool:
    if not target.routine.is_device or target.idioms.nearby("32"):
        return False
    kernels = [kernel.latest for kernel in kernels_of(target.world, target.revision)]
    return any(uses_warps(target.world, routine) for routine in kernels or [target.routine])
