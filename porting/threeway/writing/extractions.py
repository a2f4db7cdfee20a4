"""Upstream gives an expression a name. The twin takes the name wherever it has that expression there."""

from collections.abc import Iterator

from porting.threeway.matching.steps import Step
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import Atom, Atoms, Kind, key_at, keys, names, unwrapped
from porting.threeway.reading.expressions import PRECEDENCE, chain, is_binary
from porting.threeway.reading.model import Piece
from porting.threeway.writing.edits import Edit, replacement
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target


def extraction_edits(target: Target, around: Surroundings, step: Step) -> list[Edit] | None:
    """None unless the statement's whole change is that it uses such names."""
    before, after = step.versions
    routine = target.routine
    new = (after.names - target.revision.versions[0].names) & routine.locals
    values = {name: unwrapped(value) for name in sorted(new) if (value := routine.constant(name))}
    expanded = [atom for word in after.words for atom in values.get(word.key, [word])]
    if not values or _bare(expanded) != _bare(before.words):
        return None
    edits = [
        replacement(target.source, run, target.names.get(name, name))
        for piece in _twins(target, around, step)
        for name, value in values.items()
        for run in _occurrences(target, value, piece.words)
    ]
    # Plain arithmetic is the same number with or without the name. A load or a call need not be.
    is_arithmetic = not any(_may_vary(value, routine.reassigned) for value in values.values())
    return edits if edits or is_arithmetic else None


def _bare(words: Atoms) -> list[str]:
    return [key for key in keys(words) if key not in "()"]


def _may_vary(value: Atoms, reassigned: set[str]) -> bool:
    is_call = any(word.kind is Kind.NAME and key_at(value, at + 1) == "(" for at, word in enumerate(value))
    return is_call or value[0].key == "*" or bool({"[", "->"} & set(keys(value)) or names(value) & reassigned)


def _twins(target: Target, around: Surroundings, step: Step) -> list[Piece]:
    assert target.twin
    pointer = target.local_name(allocated_name(step.versions[0]) or "")
    allocations = [piece for piece in target.twin.pieces if pointer and allocated_name(piece) == pointer]
    return allocations[:1] or ([step.twin] if step.twin else around.own_code(step, step))


def _occurrences(target: Target, value: Atoms, words: list[Atom]) -> Iterator[Atoms]:
    wanted = [target.key(word) for word in value]
    for start in range(len(words) - len(value) + 1):
        end = start + len(value)
        if [target.twin_key(word) for word in words[start:end]] == wanted and _is_operand(words, start, end):
            is_bracketed = key_at(words, start - 1) + key_at(words, end) == "()" and (
                start < 2 or words[start - 2].key in PRECEDENCE
            )
            yield words[start - is_bracketed : end + is_bracketed]


def _is_operand(words: Atoms, start: int, end: int) -> bool:
    """Whether the operators on both sides leave these words together."""
    operators = chain(words[start:end]).operators
    level = PRECEDENCE[operators[0]] if operators else len(PRECEDENCE)
    left, right = key_at(words, start - 1), key_at(words, end)
    is_left_clear = left in ("(", "[", "{", "return") or (
        start > 0
        and is_binary(words, start - 1)
        and (PRECEDENCE[left] < level or (left in "+*" and set(operators) == {left}))
    )
    return is_left_clear and (right in (")", "]", "}") or PRECEDENCE.get(right, level + 1) <= level)
