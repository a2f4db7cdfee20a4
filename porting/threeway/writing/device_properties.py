"""What CUDA's host code asks about its GPU, asked of the twin's queue."""

from porting.threeway.reading.atoms import Atoms, call_at, key_at, keys
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.target import Target

_DESCRIPTORS = {
    "multiprocessorcount": "max_compute_units",
    "maxthreadsperblock": "max_work_group_size",
    "sharedmemperblock": "local_mem_size",
    "maxsharedmemoryperblock": "local_mem_size",
    "totalglobalmem": "global_mem_size",
    "l2cachesize": "global_mem_cache_size",
}
_GETTERS = ("cudaGetDeviceProperties", "cudaGetDevice")


def is_plumbing(routine: Routine, piece: Piece) -> bool:
    """Whether it only fetches the properties, or the number of the device to ask about."""
    if piece.head in _GETTERS or (piece.variables and _holds_properties(routine, piece.declares[0])):
        return True
    declared = set(piece.declares)
    users = [other for other in routine.pieces if other is not piece and declared & other.names]
    return (
        len(piece.variables) == 1
        and any(user.head == "cudaGetDevice" for user in users)
        and all(user.head in (*_GETTERS, "cudaDeviceGetAttribute") for user in users)
    )


def require_no_device_number(routine: Routine, piece: Piece) -> None:
    """For plumbing that is left out: nothing else may want what it sets."""
    number = key_at(piece.words, 3) if piece.head == "cudaGetDevice" else ""
    declaration = routine.declaration(number, piece)
    if number and not (declaration and is_plumbing(routine, declaration)):
        raise ConflictError(f"`{number}` holds the device's number, which the twin's queue does not have")


def _holds_properties(routine: Routine, name: str) -> bool:
    variable = routine.variables.get(name)
    return variable is not None and (
        variable.has("cudaDeviceProp") or keys(variable.value) == ["getCurrentDeviceProperties", "(", ")"]
    )


def property_at(target: Target, words: Atoms, at: int) -> tuple[str, int] | None:
    """The text for a read of a property that starts at this word, and how many words that has."""
    owner = 3 if words[at].key == "getCurrentDeviceProperties" else 1
    is_read = owner > 1 or _holds_properties(target.routine, words[at].key)
    if not is_read or key_at(words, at + owner) not in (".", "->"):
        return None
    return _query(target, key_at(words, at + owner + 1)[1:]), owner + 2


def attribute_statement(target: Target, piece: Piece) -> tuple[Atoms, str]:
    """For `cudaDeviceGetAttribute`: what is set, and its value."""
    arguments = call_at(piece.words, 0).arguments
    if len(arguments) != 3 or key_at(arguments[0], 0) != "&":
        raise ConflictError("the attribute is not read into a plain variable")
    return arguments[0][1:], _query(target, key_at(arguments[1], 0).removeprefix("cudaDevAttr"))


def _query(target: Target, name: str) -> str:
    descriptor = _DESCRIPTORS.get(name.lower())
    if descriptor is None:
        raise ConflictError(f"the device's `{name}` has no direct SYCL counterpart")
    target.adapted(f"The device's `{name}` became its {descriptor}.")
    text = f"{target.queue()}get_device().get_info<{target.idioms.namespace}info::device::{descriptor}>()"
    return text if descriptor.endswith("mem_size") else f"static_cast<int>({text})"
