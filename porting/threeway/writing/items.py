"""A statement as a run of items (atoms, bracketed groups and calls), and the alignment of two runs."""

from collections.abc import Sequence

from porting.threeway.matching.sequence import Pairs, align, encode, gaps, similarity
from porting.threeway.reading.atoms import Atom, Atoms, Kind, call_at, closer
from porting.threeway.reading.expressions import Key


def bare_text(atom: Atom) -> str:
    """A field is not the variable of the same name."""
    return "." * (atom.kind is Kind.MEMBER) + atom.text.replace(" ", "")


def items_of(words: Atoms) -> list[Atoms]:
    """Single atoms, bracketed groups, and calls with their arguments."""
    items, at = [], 0
    while at < len(words):
        is_callable = words[at].kind in (Kind.NAME, Kind.MEMBER) or words[at].key.endswith("_cast")
        length = (
            closer(words, at) + 1 - at
            if words[at].nest > 0
            else call_at(words, at).length
            if is_callable
            else 1
        )
        items.append(words[at : at + length])
        at += length
    return items


def flat(items: Sequence[Atoms]) -> Atoms:
    return [word for item in items for word in item]


def is_operand(item: Atoms) -> bool:
    return item[0].kind is not Kind.PUNCTUATION or item[0].key == "("


def align_items(
    left: list[Atoms], right: list[Atoms], left_key: Key, right_key: Key, *, loosely: bool = False
) -> Pairs:
    a, b = [encode(map(left_key, item)) for item in left], [encode(map(right_key, item)) for item in right]

    def score(i: int, j: int) -> float:
        if a[i] == b[j]:
            return 1 + 0.2 * len(a[i]) + 0.01 * ((i == j) + (len(a) - i == len(b) - j))
        if not loosely and (
            len(a[i]) < 2 or len(b[j]) < 2 or (a[i][0] != b[j][0] and (left[i][0].nest or right[j][0].nest))
        ):
            return 0
        likeness = similarity(a[i], b[j])
        is_alike = likeness >= 0.5 or (not loosely and a[i][0] == b[j][0])
        return (0.3 + 0.6 * likeness) * (1 + 0.2 * min(len(a[i]), len(b[j]))) if is_alike else 0

    return align(a, b, score)


def filled(pairs: Pairs, rows: int, columns: int) -> dict[int, int]:
    """Also pairs what merely stands in the same place, and the two ends."""
    places = dict(pairs) | {-1: -1, rows: columns}
    for left, right in gaps(pairs, rows, columns):
        if len(left) == len(right):
            places.update(zip(left, right, strict=True))
    return places
