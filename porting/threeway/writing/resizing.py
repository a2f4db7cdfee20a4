"""Changes to shared memory that the twin already has: its size, its type, or its removal."""

from functools import partial

from porting.threeway.reading.atoms import Atoms, inside, key_at, keys, names, spelling, texts, unwrapped
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.expressions import chain, factors
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.writing.edits import ConflictError, Edit, list_edits, replacement
from porting.threeway.writing.layout import removal
from porting.threeway.writing.local_memory import Declaration
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.runtime import element_count
from porting.threeway.writing.sameness import same
from porting.threeway.writing.storage import Storage, launches_of, shared_variables, storage_of
from porting.threeway.writing.target import Target
from porting.threeway.writing.work_group_size import follow_work_group


def twin_storage(target: Target, variable: Variable) -> list[Storage]:
    name = target.local_name(variable.name.key)
    return storage_of(target.twin, name) if name and target.twin else []


def has_shape(target: Target, variable: Variable) -> bool:
    """Whether the twin has it in this shape, which is not the one that upstream had before."""
    old = target.revision.versions[0].variables[variable.name.key]
    sizes = [storage.dimensions for storage in twin_storage(target, variable)]
    return len(old.dimensions) != len(variable.dimensions) and all(
        len(theirs) == len(variable.dimensions)
        and all(map(partial(same, target), variable.dimensions, theirs))
        for theirs in sizes
    )


def resize(target: Target, before: Piece, after: Piece) -> list[Edit]:
    old, new = shared_variables(before), shared_variables(after)
    if len(old) != len(new) or any(
        len(a.dimensions) != len(b.dimensions) for a, b in zip(old, new, strict=True)
    ):
        raise ConflictError("the shared memory has a new shape")
    edits = []
    for a, b in zip(old, new, strict=True):
        if texts(a.base_type) == texts(b.base_type) and list(map(texts, a.dimensions)) == list(
            map(texts, b.dimensions)
        ):
            continue
        storages = twin_storage(target, a)
        if not storages:
            raise ConflictError(f"the twin makes no local memory that stands for `{a.name.text}`")
        follow_work_group(target, b)
        for storage in storages:
            merger = Merger(target, after, storage.piece)
            edits += _retyped(target, merger, a, b, storage)
            if a.has("extern") == b.has("extern"):
                edits += _resized(target, merger, a, b, storage)
            elif len(storage.dimensions) == 1:
                count = Declaration(target, after, b).count(storage)
                edits.append(replacement(target.source, storage.dimensions[0], count))
            else:
                raise ConflictError(f"the twin lays `{a.name.text}` out in its own way")
    return edits


def _retyped(target: Target, merger: Merger, old: Variable, new: Variable, storage: Storage) -> list[Edit]:
    edits = merger.merge(old.base_type, new.base_type, storage.element)
    twin, name = target.twin, target.local_name(old.name.key) or ""
    holders = [twin.variable(name)] if edits and twin else []
    if holders and twin and (functor := functor_of(twin)) and functor.constructor and name in functor.fields:
        holders += variables(functor.parameters[functor.fields.index(name)])
    for declared in (v for v in holders if v and not v.has("auto") and v.name not in storage.piece.words):
        at = next(
            (
                at
                for at in range(len(declared.type))
                if keys(declared.type[at:][: len(storage.element)]) == keys(storage.element)
            ),
            None,
        )
        if at is None:
            raise ConflictError(f"the twin declares `{name}` in a way that its new type cannot be put into")
        edits += merger.merge(old.base_type, new.base_type, declared.type[at : at + len(storage.element)])
    return edits


def _resized(target: Target, merger: Merger, old: Variable, new: Variable, storage: Storage) -> list[Edit]:
    sizes = storage.dimensions
    is_flat = len(sizes) == 1 < len(old.dimensions)
    sizes = factors(sizes[0]) if is_flat else sizes
    if len(sizes) != len(old.dimensions):
        raise ConflictError(f"the twin lays `{old.name.text}` out in its own way")
    edits = []
    for at, (a, b, size) in enumerate(zip(old.dimensions, new.dimensions, sizes, strict=True)):
        if (
            texts(a) == texts(b)
            or "".join(merger.text(b).split()) == "".join(texts(unwrapped(size)))
            or same(target, b, size)
        ):
            continue
        if not is_flat:
            edits += (
                merger.merge(a, b, size)
                if not _is_rendered(merger, a, size)
                else [replacement(target.source, size, merger.text(b))]
            )
            continue
        if not (same(target, a, size) or _is_rendered(merger, a, size)) or len(sizes) > 2:
            raise ConflictError(f"the twin lays `{old.name.text}` out in its own way")
        text = f"({merger.text(b)})" if chain(b).operators else merger.text(b)
        pitches = _pitches(target, target.local_name(old.name.key) or "", size) if at else []
        edits += [replacement(target.source, words, text) for words in (size, *pitches)]
        target.adapted(f"The twin's `{old.name.text}` is flat, so its row pitch changed with its size.")
    return edits


def _is_rendered(merger: Merger, ours: Atoms, theirs: Atoms) -> bool:
    return "".join(merger.text(ours).split()) == "".join(texts(unwrapped(theirs)))


def _pitches(target: Target, name: str, pitch: Atoms) -> list[Atoms]:
    """The row pitch in each subscript of a flat array."""
    assert target.twin
    found = []
    for words, at in (
        (p.words, at) for p in target.twin.pieces for at, word in enumerate(p.words) if word.key == name
    ):
        subscript = inside(words, at + 1) if key_at(words, at + 1) == "[" else ()
        terms = chain(subscript).operands if set(chain(subscript).operators) <= {"+", "-"} else []
        pitches = [
            f for term in terms if len(factors(term)) > 1 for f in factors(term) if keys(f) == keys(pitch)
        ]
        if len(pitches) != 1:
            raise ConflictError(
                f"the row pitch cannot be found in the twin's `{name}[{spelling(subscript)}]`"
            )
        found += pitches
    return found


def remove(target: Target, piece: Piece) -> list[Edit]:
    twin, edits = target.twin, []
    assert twin
    for variable in shared_variables(piece):
        name = target.local_name(variable.name.key)
        if new := target.routine.variables.get(variable.name.key):
            if has_shape(target, new):
                continue
            _require_no_own_use(target, variable)
        storages = twin_storage(target, variable)
        functor = functor_of(twin)
        if name and storages and not (functor and functor.constructor and name in functor.fields):
            holders = [twin.declaration(name), functor.struct.declaration(name) if functor else None]
            edits += [
                removal(target.source, p.start, p.end)
                for p in {*(storage.piece for storage in storages), *holders}
                if p
            ]
            edits += _without_parameter(twin, name)
    return edits


def _require_no_own_use(target: Target, variable: Variable) -> None:
    """It is declared in a new shape, which only the statements that upstream edits will fit."""
    assert target.pair
    claims, name = target.pair.claims(), target.local_name(variable.name.key)
    for piece in (piece for piece in target.pair.twin.pieces if name in piece.names - set(piece.declares)):
        if piece not in claims:
            raise ConflictError(
                f"`{variable.name.text}` has a new shape, and the twin uses it in its own way"
            )


def _without_parameter(twin: Routine, name: str) -> list[Edit]:
    if name not in twin.parameter_names:
        return []
    kept = [at for at, other in enumerate(twin.parameter_names) if other != name]
    lists = [twin.parameters, *(launch.call.arguments for _, launch in launches_of(twin) if launch.call)]
    return [edit for items in lists for edit in list_edits(twin.source, items, kept, 0)]


def dynamic_size_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    """For a launch whose bytes of dynamic shared memory changed."""
    assert before.launch and after.launch and after.launch.call and twin.launch
    old, new = (
        _resolved(launch.sizes[2:3], routine)
        for launch, routine in ((before.launch, target.revision.versions[0]), (after.launch, target.routine))
    )
    kernel = next(iter(target.world.named(after.launch.call.name.key)), None)
    dynamic = [
        [v for p in version.pieces for v in shared_variables(p) if v.has("extern")]
        for version in (kernel.versions if kernel else ())
    ]
    if (
        texts(old) == texts(new)
        or (kernel and not all(dynamic))
        or (kernel is None and not twin.launch.setup)
    ):
        return []
    for twin_kernel in kernel.twins if kernel else ():
        name = (
            target.world.counterpart(kernel, twin_kernel).names.get(dynamic[0][0].name.key, "")
            if kernel
            else ""
        )
        storages = [
            storage for storage in storage_of(twin_kernel, name) if storage.piece in twin.launch.setup
        ]
        counts = (
            [element_count(size, storages[0].element, lambda _: None) for size in (old, new)]
            if storages
            else []
        )
        if counts and counts[0] and counts[1] and len(storages[0].dimensions) == 1:
            size = storages[0].dimensions[0]
            return (
                []
                if names(size) & set(map(target.key, after.launch.sizes[2]))
                else Merger(target, after, twin).merge(counts[0], counts[1], size)
            )
    raise ConflictError(
        "the size of the dynamic shared memory changed, and the twin's accessor for it was not found"
    )


def _resolved(sizes: list[Atoms], routine: Routine) -> Atoms:
    if not sizes or keys(sizes[0]) == ["0"]:
        return ()
    return (routine.constant(sizes[0][0].key) if len(sizes[0]) == 1 else None) or sizes[0]
