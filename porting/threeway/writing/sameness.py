"""Whether some of CUDA's words mean what some of the twin's do."""

from porting.threeway.matching.hoists import hoisted_value, inlined_value
from porting.threeway.matching.parameters import is_queue
from porting.threeway.reading.atoms import Atom, Atoms, key_at
from porting.threeway.reading.expressions import canonical
from porting.threeway.reading.forms import Reader
from porting.threeway.writing.target import Target


def same(target: Target, ours: Atoms, theirs: Atoms) -> bool:
    """Leaving aside the item and the queue, and seeing through variables that only one side has."""
    if is_spelt_alike(target, ours, theirs):
        return True
    cuda, twin = readers(target)
    return cuda.form(_without_streams(target, ours)) == twin.form(_without_context(target, theirs))


def is_spelt_alike(target: Target, ours: Atoms, theirs: Atoms) -> bool:
    if [target.key(word) for word in ours] == [target.twin_key(word) for word in theirs]:
        return True
    return canonical(_without_streams(target, ours), target.key) == canonical(
        _without_context(target, theirs), target.twin_key
    )


def readers(target: Target) -> tuple[Reader, Reader]:
    """For CUDA's words, and for the twin's."""
    mirrored = {*target.names.values(), *(target.pair.names.values() if target.pair else ())}

    def inlined(word: Atom) -> Atoms | None:
        if word.key in target.scalars:
            return target.scalars[word.key]
        return None if target.local_name(word.key) else inlined_value(target.revision, word.key)

    def hoisted(word: Atom) -> Atoms | None:
        return hoisted_value(target.twin, word, mirrored) if target.twin else None

    return Reader(target.key, inlined, target.sizes), Reader(target.twin_key, hoisted, target.sizes)


def _without_streams(target: Target, words: Atoms) -> Atoms:
    streams = {name for name, v in target.routine.variables.items() if is_queue([*v.type, v.name])}
    return _without_arguments(words, streams)


def _without_context(target: Target, words: Atoms) -> Atoms:
    return _without_arguments(words, {target.own_item, target.own_queue and target.own_queue[0]})


def _without_arguments(words: Atoms, names: set[str] | set[str | None]) -> Atoms:
    dropped = set()
    for at, word in enumerate(words):
        if word.key in names and key_at(words, at - 1) in (",", "(") and key_at(words, at + 1) in (",", ")"):
            dropped |= {at, at - 1 if words[at - 1].key == "," else at + (words[at + 1].key == ",")}
    return [word for at, word in enumerate(words) if at not in dropped]
