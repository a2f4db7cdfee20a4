"""CUDA's allocations and copies, for a twin that keeps its data in buffers."""

from porting.threeway.reading.allocations import ALLOCATIONS, allocated_name
from porting.threeway.reading.atoms import Atoms, call_at, keys, spelling
from porting.threeway.reading.expressions import canonical, without_cast
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.reading.neutral import is_buffer_copy
from porting.threeway.writing.edits import ConflictError, Edit, edited, replacement
from porting.threeway.writing.layout import Indenter
from porting.threeway.writing.target import Target

_REFUSAL = "the twin keeps its data in buffers, not in device pointers"


def uses_buffers(target: Target) -> bool:
    names = target.source.top.names
    return "buffer" in names and not names & set(ALLOCATIONS.values())


def buffer_of(target: Target, pointer: str) -> Piece | None:
    """The declaration of the buffer that stands for a device pointer."""
    name, pieces = target.local_name(pointer), target.twin.pieces if target.twin else []
    return next((p for p in pieces if name and "buffer" in p.names and allocated_name(p) == name), None)


def is_whole_copy(routine: Routine, copy: Piece) -> bool:
    """Whether it copies all of one allocation, as a copy between a buffer and the host does."""
    arguments = call_at(copy.words, 0).arguments
    ends = [keys(without_cast(words)) for words in arguments[:2]]
    sizes = [
        words
        for piece in routine.pieces
        if piece.head in ALLOCATIONS and [allocated_name(piece)] in ends
        for words in call_at(piece.words, 0).arguments[1:2]
    ]
    is_plain = len(arguments) == 3 and len(sizes) == 1
    return is_plain and canonical(sizes[0], lambda w: w.key) == canonical(arguments[2], lambda w: w.key)


def retyping(target: Target, declaration: Piece, old: Atoms, new: str) -> list[Edit]:
    """The element's type also stands in any cast of the buffer's host pointer."""
    words, wanted = declaration.words, [target.key(word) for word in old]
    runs = (words[at : at + len(old)] for at in range(len(words)))
    is_changed = new != spelling(old)
    return [replacement(target.source, run, new) for run in runs if is_changed and keys(run) == wanted]


def new_copy(target: Target, piece: Piece, host_text: dict[int, str]) -> str:
    """Modelled on the twin's copy in the same direction. `host_text` has the ends that are no buffers."""
    if piece.head != "cudaMemcpy" or len(host_text) != 1 or not is_whole_copy(target.routine, piece):
        raise ConflictError(_REFUSAL)
    assert target.twin
    [(host, text)], source = host_text.items(), target.source
    pointer = without_cast(call_at(piece.words, 0).arguments[1 - host])[0].key
    buffers = {name for p in target.twin.pieces if "buffer" in p.names and (name := allocated_name(p))}
    for model in target.twin.pieces:
        ends = call_at(model.words, 0).arguments if is_buffer_copy(model.atoms) else []
        is_whole = "," not in keys(model.atoms[: keys(model.atoms).index(".copy")]) if ends else False
        if (
            len(ends) == 2
            and is_whole
            and ends[1 - host][0].key in buffers
            and buffers.isdisjoint(keys(ends[host]))
        ):
            edits = [
                replacement(source, ends[host], text),
                replacement(source, ends[1 - host], target.local_name(pointer) or pointer),
                *_waiting(target, model),
            ]
            copy = edited(source, edits, model.start, model.end)
            return Indenter(source.indent_at(model.start), target.routine.source.indent_at(piece.start))(copy)
    raise ConflictError(_REFUSAL)


def _waiting(target: Target, model: Piece) -> list[Edit]:
    last = model.atoms[-1]
    return [] if ".wait" in keys(model.atoms) else [Edit(target.source, last.start, last.start, ".wait()")]
