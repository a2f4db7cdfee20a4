"""Gives CUDA's statement the twin's shape, where only one of them has a variable for some part of it."""

from dataclasses import replace

from porting.threeway.matching.hoists import fixed_value
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atom, Atoms, Kind, key_at, names, texts, unwrapped
from porting.threeway.reading.expressions import PRECEDENCE, chain
from porting.threeway.reading.forms import operands_of
from porting.threeway.reading.lexer import lex
from porting.threeway.writing.sameness import is_spelt_alike, readers, same
from porting.threeway.writing.target import Target

_OPEN, _CLOSE = lex(b"( )")
_LONGEST = 400


def folded(target: Target, before: Atoms, after: Atoms, twin: Atoms) -> tuple[Atoms, Atoms, Atoms]:
    """Each operand that the twin has in another shape becomes one atom, in the twin's text, in all three."""
    redefined = redefined_names(target) & names(before)
    before, after = (_written_out(target, words, at, redefined) for words, at in ((before, 0), (after, -1)))
    while len(before) < _LONGEST and (found := _reshaped(target, before, twin)):
        ours, theirs = found
        text, key = target.source.of(theirs), f"@{theirs[0].start}-{theirs[-1].end}"
        loose = f"({text})" if _level(theirs) < _level(ours) else text
        before, after = (_fused(words, ours, loose, key) for words in (before, after))
        twin = _fused(twin, theirs, text, key)
    return before, after, twin


def redefined_names(target: Target) -> set[str]:
    """CUDA's variables that the twin writes out, and that the change gives another value."""
    old, new = target.revision.versions[0], target.routine
    return {
        name
        for name in old.locals & new.locals
        if not target.local_name(name)
        and (was := fixed_value(old, name))
        and (now := fixed_value(new, name))
        and texts(was) != texts(now)
        and texts(old.variables[name].type) == texts(new.variables[name].type)
    }


def written_out_users(target: Target, step: Step) -> list[Step] | None:
    """For such a variable's declaration, the statements that use it. None unless the twin has them all."""
    assert target.pair
    declared = set(step.latest.declares)
    if step.twin or not declared or not declared <= redefined_names(target):
        return None
    users = [
        other
        for other in target.pair.steps
        if other.before and other.after and declared & (other.before.names - set(other.before.declares))
    ]
    for user in users:
        words = _written_out(target, user.versions[0].words, 0, redefined_names(target))
        if not user.twin or user.twin.launch or not _has_value(target, step, words, user.twin.words):
            return None
    return users or None


def _has_value(target: Target, declaration: Step, words: Atoms, twin: Atoms) -> bool:
    values = [variable.value for piece in declaration.versions for variable in piece.variables]
    return same(target, words, twin) or any(
        same(target, value, operand) for value in values for operand in operands_of(twin)
    )


def _written_out(target: Target, words: Atoms, version: int, wanted: set[str]) -> Atoms:
    result: list[Atom] = []
    for at, word in enumerate(words):
        value = fixed_value(target.revision.versions[version], word.key) if word.key in wanted else None
        if value is None:
            result.append(word)
            continue
        sides = (key_at(words, at - 1), key_at(words, at + 1))
        tightest = max(
            PRECEDENCE.get(side, -1 if side in ("", *"([)]") else len(PRECEDENCE)) for side in sides
        )
        value = [replace(value[0], space=""), *value[1:]]
        value = [_OPEN, *value, replace(_CLOSE, space="")] if _level(value) <= tightest else value
        result += [replace(value[0], space=word.space), *value[1:]]
    return result


def _level(words: Atoms) -> int:
    operators = chain(words).operators
    return PRECEDENCE[operators[0]] if operators else len(PRECEDENCE) + 1


def _reshaped(target: Target, before: Atoms, twin: Atoms) -> tuple[Atoms, Atoms] | None:
    """The shortest pair of operands that mean the same and are spelt otherwise."""
    cuda, sycl = readers(target)
    theirs: dict[str, list[Atoms]] = {}
    for words in sorted(filter(_is_value, operands_of(twin)), key=len):
        theirs.setdefault(sycl.form(words), []).append(words)
    for ours in sorted(filter(_is_value, operands_of(before)), key=len):
        alike = theirs.get(cuda.form(ours), [])
        if alike and not any(is_spelt_alike(target, ours, words) for words in alike):
            return ours, alike[0]
    return None


def _is_value(words: Atoms) -> bool:
    return (
        _level(words) > PRECEDENCE["="]
        and words[0].key != "fma"
        and words[0].key not in ("return", "if", "for", "while", "else")
    )


def _fused(words: Atoms, operand: Atoms, text: str, key: str) -> Atoms:
    result = list(words)
    found = [run for run in operands_of(words) if texts(run) == texts(operand)]
    if not found and unwrapped(operand) is not operand:
        return _fused(words, unwrapped(operand), text, key)
    for run in found:
        at = result.index(run[0])
        atom = Atom(Kind.FOLDED, text, key, run[0].outer_start, run[-1].outer_end, run[0].space, parts=run)
        result[at : at + len(run)] = [atom]
    return result
