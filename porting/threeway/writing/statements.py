"""A statement that upstream edited in place."""

from collections.abc import Iterator

from porting.threeway.matching.steps import Step
from porting.threeway.reading.allocations import ALLOCATIONS, allocated_name
from porting.threeway.reading.atoms import Kind, call_at, key_at, keys, spelling, texts, unwrapped
from porting.threeway.reading.model import Form, Piece, Routine
from porting.threeway.reading.neutral import is_buffer_copy, is_typed_copy
from porting.threeway.reading.ranges import ONE
from porting.threeway.writing import absence, buffers
from porting.threeway.writing.constants import block_sizes, resolve
from porting.threeway.writing.edits import ConflictError, CudaOnlyError, Edit
from porting.threeway.writing.folding import folded, written_out_users
from porting.threeway.writing.geometry import feeds_launch
from porting.threeway.writing.launch_macros import macro_edits
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.runtime import (
    RUNTIME_CALLS,
    allocation_edits,
    declares_on_allocating,
    element_count,
)
from porting.threeway.writing.sameness import same
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def changed_statement(target: Target, around: Surroundings, step: Step) -> list[Edit]:
    before, after = step.versions
    if texts(before.words) == texts(after.words) and before.text != after.text:
        raise CudaOnlyError("SYCL has no counterpart of what changed here")
    if _is_rename_only(target, before, after) and (
        step.twin is None or is_buffer_copy(step.twin.atoms) or before.head in ALLOCATIONS
    ):
        return []
    if _is_prototype(target, after):
        return []
    if before.head in ALLOCATIONS and after.head == before.head:
        return allocation_edits(
            target, before, after, Renderer(target, after), lambda twin: Merger(target, after, twin).merge
        )
    if _follows_from_buffer(target, step):
        return []
    if (edits := _declarators(target, step)) is not None:
        return edits
    if step.twin:
        return _merged(target, before, after, step.twin)
    if before.text == after.text:
        return []
    if users := written_out_users(target, step):
        return [
            edit
            for user in users
            if user.twin and not user.is_changed
            for edit in _merged(target, user.versions[0], user.latest, user.twin)
        ]
    if found := _elsewhere(target, before, after):
        routine, twin = found
        other = Target(
            target.world, target.revision, routine.source, target.pair, target.names, target.effects
        )
        return _merged(other, before, after, twin)
    if (edits := _block_constant(target, before, after)) is not None:
        return edits
    raise absence.explain_change(target, around, step)


def _follows_from_buffer(target: Target, step: Step) -> bool:
    """A buffer's declaration holds its pointer's type, and the size of any copy of all of it."""
    before, after = step.versions
    if not buffers.uses_buffers(target) or (step.twin and not is_buffer_copy(step.twin.atoms)):
        return False
    if before.head == after.head == "cudaMemcpy":
        old, new = (call_at(piece.words, 0).arguments for piece in (before, after))
        are_whole = all(map(buffers.is_whole_copy, target.revision.versions, (before, after)))
        is_held = any(buffers.buffer_of(target, words[-1].key) for words in old[:2] if words)
        return are_whole and is_held and list(map(texts, old[:2])) == list(map(texts, new[:2]))
    resized = {
        allocated_name(other.latest)
        for other in (target.pair.steps if target.pair else ())
        if other.is_changed
    }
    return (
        bool(after.variables)
        and before.declares == after.declares
        and all(
            not v.value and v.name.key in resized and buffers.buffer_of(target, v.name.key)
            for v in after.variables
        )
    )


def _is_prototype(target: Target, piece: Piece) -> bool:
    """Of a function whose own signature changed too, which carries the twin's prototypes with it."""
    named = target.world.named(piece.declares[0]) if target.routine.is_scope and piece.declares else []
    return any(
        r.before and r.after and r.twins and r.after.signature and r.before.header.text != r.after.header.text
        for r in named
    )


def _is_rename_only(target: Target, before: Piece, after: Piece) -> bool:
    renames = target.pair.renames if target.pair else {}
    return [renames.get(text, text) for text in before.text] == list(after.text)


def _merged(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    if before.head == "#define" and (edits := macro_edits(target, before, after, twin)) is not None:
        return edits
    if is_typed_copy(twin.atoms) and after.head == twin.head:
        return _typed_copy_edits(target, before, after, twin)
    if (before.head in RUNTIME_CALLS and before.head != after.head) or (
        after.head in RUNTIME_CALLS and twin.head != after.head
    ):
        if same(target, after.words, twin.words):
            return []
        if not same(target, before.words, twin.words) and before.head != twin.head:
            raise absence.replaces_own(before, twin)
        text = Renderer(target, after).statement()
        had_wait = (
            ".wait" in keys(twin.atoms[3:])
            and after.head in ("cudaMemcpy", "cudaMemset")
            and not text.endswith(".wait();")
        )
        return [Edit(target.source, twin.start, twin.end, text[:-1] + ".wait();" if had_wait else text)]
    if is_buffer_copy(twin.atoms):
        raise ConflictError("a copy changed, and the twin makes it through a buffer")
    if _has_own_value(target, before, after, twin):
        raise _own_value(target, before, twin)
    ends = [-1 if keys(piece.words[-1:]) == [";"] else None for piece in (before, after, twin)]
    words = [piece.words[: -1 if all(ends) else None] for piece in (before, after, twin)]
    try:
        edits = Merger(target, after, twin).merge(*folded(target, *words))
    except ConflictError:
        if _is_rename_only(target, before, after):
            return []
        if _is_other_variable(target, before, after):
            return [Edit(target.source, twin.start, twin.end, Merger(target, after, twin).text(after.words))]
        if _is_own_limit(target, before, after, twin):
            raise CudaOnlyError(f"the twin keeps its own limit, {absence.quoted(twin)}") from None
        raise
    if not edits and twin.head == "for" and _comparisons(after) != _comparisons(twin):
        raise absence.replaces_own(before, twin)  # `t = 1; t <= n` has the new 1, and means the old 0.
    return edits


def _comparisons(loop: Piece) -> list[str]:
    return [key for key in keys(loop.words) if key in ("<=", ">=")]


def _own_value(target: Target, before: Piece, twin: Piece) -> Exception:
    """One constant can be two in the twin: its own work-group size, and a size that must follow."""
    assert target.pair
    claims, old = target.pair.claims(), keys(before.variables[0].value)
    for piece in target.source.top.pieces if target.routine.is_scope else ():
        if piece not in claims and any(keys(variable.value) == old for variable in piece.variables):
            return ConflictError(
                f"the twin has both {absence.quoted(twin)} and {absence.quoted(piece)} for it"
            )
    return CudaOnlyError(f"the twin keeps its own value, {absence.quoted(twin)}")


def _typed_copy_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    """The twin's copy names its source first, and counts elements."""
    old, new = (call_at(piece.words, 0).arguments for piece in (before, after))
    source, destination, count = call_at(twin.atoms, 2).arguments
    if len(old) != 3 or len(new) != 3:
        raise absence.replaces_own(before, twin)
    merger = Merger(target, after, twin)
    edits = merger.merge(old[0], new[0], destination) + merger.merge(old[1], new[1], source)
    if texts(old[2]) == texts(new[2]):
        return edits
    counts = []
    for routine, (to, _, size) in zip(target.revision.versions, (old, new), strict=True):
        pointer = next(filter(None, (routine.variable(word.key) for word in to)), None)
        found = element_count(size, pointer.base_type, routine.constant) if pointer else None
        if found is None:
            raise ConflictError("the copy's new size is not a plain number of elements")
        counts.append(found or ONE)
    return edits + merger.merge(counts[0], counts[1], count)


def _is_other_variable(target: Target, before: Piece, after: Piece) -> bool:
    """A variable that upstream drops merely looks like the new one that is declared in its place."""
    old, new = target.revision.versions
    return (
        len(before.variables) == len(after.variables) == 1
        and before.declares[0] not in new.names | set(target.pair.renames if target.pair else ())
        and after.declares[0] not in old.names
    )


def _is_own_limit(target: Target, before: Piece, after: Piece, twin: Piece) -> bool:
    """Only the cap in a grid's `min(blocks, 64)` changed, and the twin has a cap of its own."""
    values = [piece.variables[0].value for piece in (before, after, twin) if piece.variables]
    return (
        len(values) == 3
        and all(key_at(value, 0) == "min" and key_at(value, len(value) - 2).isdecimal() for value in values)
        and texts(values[0][:-2]) == texts(values[1][:-2])
        and feeds_launch(target.routine, after.declares[0])
    )


def _has_own_value(target: Target, before: Piece, after: Piece, twin: Piece) -> bool:
    """A changed constant follows only where the twin had mirrored the old one."""
    if not all(len(piece.variables) == 1 for piece in (before, after, twin)):
        return False
    old, new, theirs = (piece.variables[0] for piece in (before, after, twin))
    are_numbers = all(
        v.value and all(w.kind is not Kind.NAME and w.kind is not Kind.QUERY for w in v.value)
        for v in (old, new, theirs)
    )
    is_fixed = (
        old.name.key not in target.routine.reassigned
        and keys(old.type) == keys(new.type)
        and not old.dimensions
    )
    return (
        are_numbers
        and is_fixed
        and keys(old.value) != keys(new.value)
        and not any(same(target, v.value, theirs.value) for v in (old, new))
    )


def _declarators(target: Target, step: Step) -> list[Edit] | None:
    """Names join or leave a list of pointers that the twin declares one by one, as it allocates them."""
    before, after = step.versions
    old, new = ({variable.name.key: variable for variable in piece.variables} for piece in (before, after))
    differing = [variable for name, variable in (old | new).items() if (name in old) != (name in new)]
    if not differing or any(
        keys(old[name].type) != keys(new[name].type) or keys(old[name].value) != keys(new[name].value)
        for name in old.keys() & new.keys()
    ):
        return None
    assert target.twin
    for variable in differing:
        name = variable.name.key
        declaration = target.twin.declaration(target.local_name(name) or "")
        is_apart = declaration is None or (
            declaration is not step.twin and any(v.value for v in declaration.variables)
        )
        if variable.value or not (
            declares_on_allocating(target, name) or (is_apart and (name in old or declaration))
        ):
            return None
    return []


def _elsewhere(target: Target, before: Piece, after: Piece) -> tuple[Routine, Piece] | None:
    """The same statement in a routine that the twin split off or merged in, if it is there exactly once."""
    found = [
        (routine, piece)
        for routine in dict.fromkeys(_relatives(target))
        for piece in routine.pieces
        if piece.role is before.role
        and not piece.launch
        and not piece.routine
        and len(piece.words) > 4
        and any(
            same(target, ours.words, piece.words)
            or (ours.declares and ours.declares == piece.declares and target.routine.is_scope)
            for ours in (before, after)
        )
    ]
    return found[0] if len(found) == 1 else None


def _relatives(target: Target) -> Iterator[Routine]:
    world, twin = target.world, target.twin
    assert twin
    if twin.is_scope:
        yield from (
            source.top for source in world.twins if source is not twin.source and twin.form is Form.FILE
        )
        return
    taken = {other for revision in world.revisions for other in revision.twins}
    yield from (
        other for revision in world.revisions if revision.owner is target.revision for other in revision.twins
    )
    for routine in (
        routine
        for source in world.twins
        for routine in source.routines
        if routine not in taken and not routine.is_scope
    ):
        if routine.title in twin.names or routine.owner is twin or twin.owner is routine:
            yield routine


def _block_constant(target: Target, before: Piece, after: Piece) -> list[Edit] | None:
    """A constant that the twin has under another name, in another place, or as a plain number."""
    if not target.routine.is_scope or len(before.variables) != 1 or len(after.variables) != 1:
        return None
    old, new, world = before.variables[0], after.variables[0], target.world
    sizes = [(theirs, host) for ours, theirs, host in block_sizes(world) if keys(ours) == [old.name.key]]
    hosts = [host for _, host in sizes] or [source.top for source in world.twins]
    name = spelling(sizes[0][0]) if sizes else resolve(world, old.name.key, None)
    scopes = (scope for host in hosts for scope in (host, host.source.top))
    for scope, twin in ((scope, scope.declaration(name or "")) for scope in scopes):
        if twin and len(twin.variables) == 1:
            if _has_own_value(target, before, after, twin) or not any(
                same(target, v.value, twin.variables[0].value) for v in (old, new)
            ):
                raise _own_value(target, before, twin)
            other = Target(world, target.revision, scope.source, target.pair, target.names, target.effects)
            return Merger(other, after, twin).merge(old.value, new.value, twin.variables[0].value)
    if sizes and all(
        keys(words) not in (keys(unwrapped(old.value)), keys(unwrapped(new.value))) for words, _ in sizes
    ):
        raise CudaOnlyError(f"the twin keeps its own work-group size, {name}")
    return None
