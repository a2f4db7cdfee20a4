"""Variables that stand where CUDA's do and hold something else: a length for an end, an offset for a row."""

from collections import Counter
from collections.abc import Mapping, Sequence

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atoms, Kind, inside, split
from porting.threeway.reading.declarations import variables
from porting.threeway.reading.model import Piece


def is_false_friend(step: Step, steps: Sequence[Step], known: Mapping[str, str]) -> bool:
    """An operand that one side has in the variable's value, the other has where the variable is used."""
    if not (step.before and step.twin) or len(step.before.declares) != 1:
        return False
    name = step.before.declares[0]
    theirs = _value(step.twin, known.get(name, ""))
    values = [_value(piece, name) for piece in step.versions]
    if not (theirs and all(values)) or any(word.key.startswith("globalIdx") for word in theirs):
        return False
    in_values = [_surplus(ours, theirs, known) for ours in values]
    for user in steps[step.index + 1 :] if all(any(surplus.values()) for surplus in in_values) else ():
        if user.before and name in user.before.declares:
            break
        if user.before and user.twin and name in user.before.names and known[name] in user.twin.names:
            in_uses = [_surplus(piece.words, user.twin.words, known) for piece in user.versions]
            moved = (n for n in in_values[0] if all(v[n] * u[n] < 0 for v in in_values for u in in_uses))
            if any(moved) and not user.twin.launch:
                return True
    return False


def _value(piece: Piece, name: str) -> Atoms:
    """Or the first one of a loop's counter."""
    declared = variables(split(inside(piece.words, 1), ";")[0]) if piece.head == "for" else piece.variables
    plain = (v for v in declared if not v.has("*") and not v.has("&") and not v.is_constructed)
    return next((variable.value for variable in plain if variable.name.key == name), ())


def _surplus(ours: Atoms, theirs: Atoms, known: Mapping[str, str]) -> Counter[str]:
    """How much more often CUDA's words have each name that both sides know."""
    counts = Counter(known[word.key] for word in ours if word.kind is Kind.NAME and word.key in known)
    counts.subtract(word.key for word in theirs if word.kind is Kind.NAME and word.key in known.values())
    return counts
