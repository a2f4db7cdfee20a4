"""A `__shared__` number, which the twin reaches through a pointer or as an array of one."""

from dataclasses import replace

from porting.threeway.reading.atoms import Atoms, Kind, key_at, keys
from porting.threeway.reading.expressions import is_binary
from porting.threeway.reading.lexer import lex
from porting.threeway.writing.storage import storage_of
from porting.threeway.writing.target import Target


def scalar_places(target: Target) -> dict[str, Atoms]:
    """The twin's words for each, such as `*count`. Also adds the pointer's name to those of the pair."""
    pair, before = target.pair, target.revision.versions[0]
    assert pair
    scalars = [name for name, v in before.variables.items() if v.has("__shared__") and not v.dimensions]
    places = _single_elements(target) if scalars else {}
    unknown = [name for name in scalars if name not in pair.names]
    spare = [name for name in places if name not in pair.names.values()]
    if len(unknown) == len(spare) == 1:
        pair.names[unknown[0]] = spare[0]
    found = {name: places[theirs] for name in scalars if (theirs := pair.names.get(name, "")) in places}
    for old in found.keys() & pair.renames.keys():
        new, theirs = pair.renames[old], pair.names[old]
        text = target.names.get(new, theirs)
        found[new] = [replace(word, text=text) if word.key == theirs else word for word in found[old]]
    return found


def _single_elements(target: Target) -> dict[str, Atoms]:
    assert target.twin
    found: dict[str, Atoms] = {}
    for words in (piece.words for piece in target.twin.pieces if not piece.routine):
        for at, word in enumerate(words):
            is_indexed = keys(words[at + 1 : at + 4]) == ["[", "0", "]"]
            is_pointed = key_at(words, at - 1) == "*" and not is_binary(words, at - 1)
            if word.kind is Kind.NAME and (is_indexed or is_pointed) and _holds_one(target, word.key):
                atoms = lex((f"{word.key}[0]" if is_indexed else f"*{word.key}").encode("latin-1"))
                found[word.key] = [replace(a, kind=Kind.LITERAL) if a.kind is Kind.NAME else a for a in atoms]
    return found


def _holds_one(target: Target, name: str) -> bool:
    assert target.twin
    return any(
        list(map(keys, storage.dimensions)) in ([], [["1"]]) for storage in storage_of(target.twin, name)
    )
