"""CUDA's runtime calls, as calls on the twin's queue."""

from collections.abc import Callable
from itertools import pairwise

from porting.threeway.reading.allocations import ALLOCATIONS, allocated_name
from porting.threeway.reading.atoms import Atoms, call_at, calls, key_at, keys, unwrapped
from porting.threeway.reading.expressions import canonical, chain, without_cast
from porting.threeway.reading.model import Piece
from porting.threeway.reading.ranges import ONE
from porting.threeway.writing import buffers
from porting.threeway.writing.edits import ConflictError, Edit
from porting.threeway.writing.target import Target

Render = Callable[[Atoms], str]
RUNTIME_CALLS = frozenset([*ALLOCATIONS, "cudaMemcpy", "cudaMemset", "cudaDeviceSynchronize", "cudaFree"])


def runtime_call(target: Target, piece: Piece, render: Render) -> str:
    """The whole statement."""
    name, call = piece.head, call_at(piece.words, 0)
    if call.length != len(piece.words) - 1:
        raise ConflictError(f"the result of `{name}` has no SYCL counterpart")
    if buffers.uses_buffers(target) and name != "cudaDeviceSynchronize":
        held = [
            len(bare := without_cast(words)) == 1 and buffers.buffer_of(target, bare[0].key)
            for words in call.arguments[:2]
        ]
        if name == "cudaFree" and all(held):
            return ""
        on_host = {at: render(call.arguments[at]) for at, buffer in enumerate(held) if not buffer}
        return buffers.new_copy(target, piece, on_host)
    if name in ALLOCATIONS:
        return _allocation(target, piece, render)
    arguments = ", ".join(_twin_variable(target, words) or render(words) for words in call.arguments)
    if name == "cudaFree":
        return f"{_spelt(target, name, 'sycl::free')}({arguments}, {target.queue(as_pointer=False)});"
    if name == "cudaDeviceSynchronize":
        example = target.idioms.runtime_call(name)
        return f"{target.queue()}{example.parts[2].text if example else 'wait'}();"
    method = "memcpy" if name == "cudaMemcpy" else "memset"
    return f"{target.queue()}{method}({arguments}){'.wait()' * _must_wait(target, piece)};"


def _twin_variable(target: Target, size: Atoms) -> str | None:
    """A constant of the twin's own that holds this very size."""
    twin, wanted = target.twin, canonical(size, target.key)
    own = twin.locals - set(target.pair.names.values()) if twin and target.pair and len(size) > 2 else set()
    return next(
        (
            name
            for name in sorted(own)
            if twin and canonical(twin.constant(name) or (), target.twin_key) == wanted
        ),
        None,
    )


def _spelt(target: Target, name: str, default: str) -> str:
    return next((word.text for word in target.idioms.examples(name)), default)


def _must_wait(target: Target, piece: Piece) -> bool:
    """A blocking copy to the host always waits. Anything else does as the twin does."""
    written = keys(piece.words[0].parts)
    if _orders_by_waiting(target):
        return True
    if written[0].endswith("Async"):
        return False
    if piece.head == "cudaMemcpy" and not {"cudaMemcpyHostToDevice", "cudaMemcpyDeviceToDevice"} & set(
        written
    ):
        return True
    examples = [word for name in (piece.head, "cudaMemcpy") for word in target.idioms.examples(name)]
    return all(".wait" in keys(word.parts) for word in examples)


def _orders_by_waiting(target: Target) -> bool:
    """A twin that waits for each launch where CUDA does not may have a queue that is out of order."""
    if target.pair is None or "in_order" in target.source.text:
        return False
    steps = target.pair.steps
    waited = [
        ".wait" in keys(step.twin.atoms[-4:])
        for step, following in pairwise(steps)
        if step.twin and step.twin.launch and following.latest.head != "cudaDeviceSynchronize"
    ]
    return bool(waited) and all(waited)


def declares_on_allocating(target: Target, name: str) -> bool:
    """Whether this new pointer's declaration is to be left to its allocation, as the twin's others are."""
    allocations = [piece for piece in target.twin.pieces if allocated_name(piece)] if target.twin else []
    if not target.twin or (allocations and not any(piece.declares for piece in allocations)):
        return False
    users = [piece for piece in target.routine.pieces if name in piece.names]
    theirs = target.twin.declaration(target.local_name(name) or "")
    return (
        not (theirs and not allocated_name(theirs))
        and len(users) > 1
        and allocated_name(users[1]) == name
        and users[1].parent is users[0].parent
    )


def _allocation(target: Target, piece: Piece, render: Render) -> str:
    arguments = call_at(piece.words, 0).arguments
    pointer = without_cast(arguments[0]) if arguments else ()
    variable = target.routine.variable(key_at(pointer, 1))
    if len(arguments) < 2 or key_at(pointer, 0) != "&" or len(pointer) != 2 or variable is None:
        raise ConflictError("the type of the allocated pointer is not known")
    element, function = render(variable.base_type), ALLOCATIONS[piece.head]
    function, queue = _spelt(target, function, f"sycl::{function}"), target.queue(as_pointer=False)
    left = f"{element} *" * declares_on_allocating(target, variable.name.key) + render(pointer[1:])
    count = element_count(arguments[1], variable.base_type, target.routine.constant)
    if count is None or sum(word.key == "*" for word in variable.type) != 1:
        pointers = "*" * sum(word.key == "*" for word in variable.type)
        return f"{left} = ({element} {pointers}){function}({render(arguments[1])}, {queue});"
    return f"{left} = {function}<{element}>({render(count) if count else 1}, {queue});"


def element_count(size: Atoms, element: Atoms, constant: Callable[[str], Atoms | None]) -> Atoms | None:
    """`n` for `n * sizeof(element)`, which may be the value of a variable. Empty for a single element."""
    size = unwrapped(size)
    if len(size) == 1 and (value := constant(size[0].key)) and "sizeof" in keys(value):
        size = unwrapped(value)
    parts, one = chain(size), ["sizeof", "(", *keys(element), ")"]
    if keys(parts.operands[-1]) == one and parts.operators[-1:] in ([], ["*"]):
        return unwrapped(size[: max(len(size) - len(one) - 1, 0)])
    if keys(parts.operands[0]) == one and set(parts.operators) == {"*"}:
        return unwrapped(size[len(one) + 1 :])
    is_byte = keys(element)[-1:] in (["char"], ["uint8_t"], ["int8_t"])
    return size if is_byte and "sizeof" not in keys(size) else None


def allocation_edits(
    target: Target,
    before: Piece,
    after: Piece,
    render: Render,
    merger: Callable[[Piece], Callable[[Atoms, Atoms, Atoms], list[Edit]]],
) -> list[Edit]:
    """For an allocation whose size changed. CUDA counts bytes, and the twin most often elements."""
    assert target.twin
    old_name, new_name = allocated_name(before), allocated_name(after)
    twin = next(
        (p for p in target.twin.pieces if old_name and allocated_name(p) == target.local_name(old_name)), None
    )
    makers = {*ALLOCATIONS.values(), *(twin.declares if twin and "buffer" in twin.names else ())}
    made = next((call for call in calls(twin.words) if call.name.key in makers), None) if twin else None
    if not (twin and made and made.arguments and old_name and new_name) or (
        target.local_name(old_name) != target.local_name(new_name)
        and target.pair
        and target.pair.renames.get(old_name) != new_name
    ):
        raise ConflictError("the twin's allocation of this pointer was not found")
    sizes = [call_at(piece.words, 0).arguments[1] for piece in (before, after)]
    is_buffer = made.name.key in twin.declares
    if keys(sizes[0]) == keys(sizes[1]) or not (made.template or is_buffer):
        return merger(twin)(sizes[0], sizes[1], made.arguments[0])
    named = list(zip((old_name, new_name), target.revision.versions, strict=True))
    counts = [
        element_count(size, routine.variables[name].base_type, routine.constant)
        if name in routine.variables
        else None
        for size, (name, routine) in zip(sizes, named, strict=True)
    ]
    counts = [ONE if count is not None and not count else count for count in counts]
    if not (counts[0] and counts[1]):
        raise ConflictError("the allocation's new size is not a plain number of elements")
    if not is_buffer:
        return merger(twin)(counts[0], counts[1], made.arguments[0])
    old, new = (routine.variables[name].base_type for name, routine in named)
    size = made.arguments[len(made.arguments) > 1]
    return buffers.retyping(target, twin, old, render(new)) + merger(twin)(counts[0], counts[1], size)
