"""Which of a twin's parameters is which, and where a new one goes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from porting.threeway.matching.sequence import equal_pairs, gaps
from porting.threeway.matching.spelling import stem
from porting.threeway.reading.atoms import Atoms, keys
from porting.threeway.reading.model import parameter_name

_QUEUE_TYPE = re.compile(r"queue(?:_ptr)?|cudaStream_t")


@dataclass(frozen=True, slots=True)
class Slot:
    """One parameter of the new twin, by its index in each version that has it."""

    twin: int | None
    before: int | None
    after: int | None


def is_item(parameter: Atoms) -> bool:
    return any(key in ("nd_item", "item") for key in keys(parameter)[:-1])


def is_queue(parameter: Atoms) -> bool:
    return any(_QUEUE_TYPE.fullmatch(key) for key in keys(parameter)[:-1] or keys(parameter))


def plan(
    before: Sequence[Atoms],
    after: Sequence[Atoms],
    twin: Sequence[Atoms],
    twin_names: Sequence[str],
    name_of: Callable[[str], str | None],
    may_rename: Callable[[str, str], bool] = lambda _old, _new: True,
) -> list[Slot]:
    """The slots in order. A parameter of the twin that is in none of them is removed."""
    old, new = ([parameter_name(words) for words in version] for version in (before, after))
    became = {
        i: j
        for i, j in _became(before, after, old, new).items()
        if old[i] == new[j] or may_rename(old[i], new[j])
    }
    place = _places(before, old, twin, twin_names, name_of)
    spare = {k: name for k, name in enumerate(twin_names) if k not in place.values()}
    is_mirrored = list(place.values()) == sorted(place.values())
    for i, name in enumerate(old):
        if i not in became and name in new and not is_mirrored:
            became[i] = new.index(name)
    origin = {k: i for i, k in place.items()}
    slots = [
        Slot(k, origin.get(k), became.get(origin.get(k, -1)))
        for k in range(len(twin))
        if k not in origin or origin[k] in became
    ]
    for j, name in enumerate(new):
        if j in became.values():
            continue
        there = next(
            (
                k
                for k, other in spare.items()
                if other and (other == name_of(name) or stem(other) == stem(name))
            ),
            None,
        )
        if there is None and is_queue(after[j]):
            there = next((k for k in spare if is_queue(twin[k])), None)
        if there is None:
            # What has a default must follow even the twin's own parameters, such as its item.
            slots.insert(len(slots) if "=" in keys(after[j]) else _position(slots, j), Slot(None, None, j))
        else:
            slots[slots.index(Slot(there, None, None))] = Slot(there, None, j)
            del spare[there]
    return slots


def _became(
    before: Sequence[Atoms], after: Sequence[Atoms], old: list[str], new: list[str]
) -> dict[int, int]:
    """A parameter of the same type that stands in another's place is that one, renamed."""
    pairs = equal_pairs(old, new)
    became = dict(pairs)
    for rows, columns in gaps(pairs, len(old), len(new)):
        for i, j in zip(rows, columns, strict=False):
            is_fresh = old[i] not in new and new[j] not in old
            if len(rows) == len(columns) and is_fresh and keys(before[i])[:-1] == keys(after[j])[:-1]:
                became[i] = j
    return became


def _places(
    before: Sequence[Atoms],
    old: list[str],
    twin: Sequence[Atoms],
    theirs: Sequence[str],
    name_of: Callable[[str], str | None],
) -> dict[int, int]:
    place: dict[int, int] = {}
    tests: list[Callable[[int, int], bool]] = [
        lambda i, k: bool(old[i]) and name_of(old[i]) == theirs[k],
        lambda i, k: bool(old[i]) and stem(old[i]) == stem(theirs[k]),
        lambda i, k: is_queue(before[i]) and is_queue(twin[k]),
        lambda i, k: keys(before[i]) == keys(twin[k]),
    ]
    for test in tests:
        for i in range(len(old)):
            found = next((k for k in range(len(twin)) if k not in place.values() and test(i, k)), None)
            if i not in place and found is not None:
                place[i] = found
    return dict(sorted(place.items()))


def _position(slots: list[Slot], new: int) -> int:
    earlier = [
        (slot.after, at) for at, slot in enumerate(slots) if slot.after is not None and slot.after < new
    ]
    if earlier:
        return max(earlier)[1] + 1
    return next((at for at, slot in enumerate(slots) if slot.after is not None), len(slots))
