"""Finds the new code that the twin has already, perhaps in a spelling of its own."""

from contextlib import suppress
from dataclasses import replace

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.steps import Step
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import Atoms, inside, key_at, keys, spelling
from porting.threeway.reading.expressions import Key, canonical, chain
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.layout import Indenter
from porting.threeway.writing.new_code import piece_text
from porting.threeway.writing.resizing import has_shape, twin_storage
from porting.threeway.writing.sameness import same
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Effects, Target
from porting.threeway.writing.work_group_size import follow_work_group


def guard_condition(routine: Routine, piece: Piece) -> Atoms | None:
    """The condition of `if (condition) return;`."""
    is_guard = piece.head == "if" and piece.partner and piece.partner.index == piece.index + 2
    return (
        inside(piece.words, 1)
        if is_guard and keys(routine.pieces[piece.index + 1].words) == ["return", ";"]
        else None
    )


def settle(target: Target) -> set[Step]:
    """Returns the new steps that need no writing, and unlinks the rest from any look-alike in the twin."""
    pair = target.pair
    assert pair
    new = [step for step in pair.steps if step.before is None]
    names = {
        name: pair.names.get(name, target.world.new_name(name))
        for step in new
        for name in step.latest.declares
        if name not in pair.revision.versions[0].locals
    }
    # An earlier port gave way to a name of the twin's.
    spare = pair.twin.locals - target.routine.names
    target.names |= {name: f"{name}_2" for name in names if f"{name}_2" in spare}
    trial = replace(target, names=names | target.names, effects=Effects())
    changed = (step.after for step in pair.steps if step.after and step.is_changed)
    for variable in (variable for piece in changed for variable in shared_variables(piece)):
        with suppress(ConflictError):
            follow_work_group(trial, variable)
    for step in new:
        if step.twin and _is_lone_wait(pair, step):
            step.twin = None
        if (
            step.twin
            and step.latest.role is not Role.CLOSE
            and not _is_equivalent(trial, step.latest, step.twin)
        ):
            step.twin = None
    _link_translations(trial, new)
    _unlink_partial_blocks(target, new)
    present = {step for step in new if step.twin} | _opposite_guards(trial, new)
    present |= {
        step
        for step in new
        if (shared := shared_variables(step.latest))
        and all(twin_storage(target, v) for v in shared)
        and (_is_new(target, step) or all(has_shape(target, v) for v in shared))
    }
    for step in new:
        for name in step.latest.declares if step not in present and not pair.twin.is_scope else ():
            if (
                name in names
                and name not in pair.renames.values()
                and not any(name in s.latest.declares for s in present)
            ):
                pair.names.pop(name, None)
    return present


def _is_lone_wait(pair: Counterpart, step: Step) -> bool:
    """A wait of the twin's stands for a new one only if it has the same neighbour."""
    assert step.twin
    previous = pair.steps[step.index - 1].twin
    copy = pair.claims().get(pair.twin.pieces[step.twin.index - 1])
    if (
        step.latest.head == "cudaDeviceSynchronize"
        and copy
        and copy.latest.head == "cudaMemcpy"
        and not copy.after
    ):
        return True  # It makes that copy a blocking one, and must follow it to its new place.
    return (
        step.latest.head == "cudaDeviceSynchronize"
        and (previous is None or previous.index + 1 != step.twin.index)
        and not any(other.twin for other in pair.steps[step.index + 1 : step.index + 2])
    )


def _is_new(target: Target, step: Step) -> bool:
    old = target.revision.versions[0].variables
    return not any(name in old and old[name].has("__shared__") for name in step.latest.declares)


def _is_equivalent(target: Target, piece: Piece, twin: Piece) -> bool:
    if piece.routine or piece.head == "#include":
        return True
    if piece.launch:
        ours, theirs = piece.launch.call, twin.launch.call if twin.launch else None
        given = {canonical(words, target.twin_key) for words in theirs.arguments} if theirs else set()
        return not (ours and theirs) or (
            same(target, ours.template, theirs.template)
            and all(canonical(w, target.key) in given for w in ours.arguments)
        )
    if target.routine.is_scope and piece.declares and twin.declares:
        return True
    return same(target, piece.words, twin.words) or _tokens(target, piece) == _twin_tokens(target, twin.atoms)


def _tokens(target: Target, piece: Piece) -> list[str] | None:
    try:
        text = piece_text(target, piece, Indenter("", ""))
    except ConflictError:
        return None
    return _twin_tokens(target, lex(text.removesuffix("{").encode("latin-1"))) if text else None


def _twin_tokens(target: Target, atoms: Atoms) -> list[str]:
    """With the query in place of a variable that only holds one."""
    assert target.pair
    aliases, held = target.pair.aliases, target.pair.twin.variables
    written = (
        held[a.key].value[0] if a.key in aliases and key_at(atoms, at + 1) != "=" else a
        for at, a in enumerate(atoms)
    )
    return ["".join(spelling(list(written)).split())]


def _link_translations(target: Target, new: list[Step]) -> None:
    """What an earlier port wrote can look quite unlike its CUDA: a shuffle, or an allocation."""
    assert target.pair
    around, pieces = Surroundings(target.pair), target.pair.twin.pieces
    for step in new:
        piece = step.latest
        if step.twin or piece.role not in (Role.STATEMENT, Role.OPEN, Role.LAUNCH) or not piece.atoms:
            continue
        own = [
            pieces[at]
            for at in around.gap(step, step)
            if pieces[at].role is piece.role and around.is_own(pieces[at])
        ]
        pointer = allocated_name(piece)
        written = _tokens(target, piece) if own else None
        step.twin = next(
            (
                other
                for other in own
                if written == _twin_tokens(target, other.atoms)
                or (pointer and pointer == allocated_name(other))
            ),
            None,
        )
        if step.twin:
            around.claims[step.twin] = step
            if piece.partner and step.twin.partner:
                target.pair.step_of[piece.partner].twin = step.twin.partner


def _unlink_partial_blocks(target: Target, new: list[Step]) -> None:
    """A new block is there as a whole or not at all."""
    assert target.pair
    step_of, pieces = target.pair.step_of, target.routine.pieces
    for step in reversed(new):
        piece = step.latest
        if piece.role is Role.OPEN and piece.partner:
            inner = [
                step_of[p]
                for p in pieces[piece.index + 1 : piece.partner.index]
                if step_of[p].before is None and p.role is not Role.CLOSE
            ]
            is_missing = (
                any(
                    not s.twin and s.latest.role is not Role.FOREIGN and _tokens(target, s.latest) is not None
                    for s in inner
                )
                if step.twin
                else True
            )
            if is_missing and step.twin and any(s.twin for s in inner):
                continue
            for member in (step, step_of[piece.partner], *inner) if is_missing else ():
                member.twin = None
                if member.latest.role is Role.OPEN and member.latest.partner:
                    step_of[member.latest.partner].twin = None


def _guards_rest(routine: Routine, piece: Piece) -> bool:
    """Whether all that follows an `if` runs only on one side of it."""
    assert piece.partner
    if piece.parent and not (piece.parent.head == "if" and _guards_rest(routine, piece.parent)):
        return False
    rest = routine.pieces[piece.partner.index :]
    return guard_condition(routine, piece) is not None or all(other.role is Role.CLOSE for other in rest)


def _facts(routine: Routine, piece: Piece, key: Key) -> set[str]:
    """The tests that hold for the code that an `if` guards."""
    condition, is_guard = inside(piece.words, 1), guard_condition(routine, piece) is not None
    parts = chain(condition)
    tests = parts.operands if parts.operators[:1] == ["||" if is_guard else "&&"] else [condition]
    return {canonical(test, key, negated=is_guard) for test in tests}


def _opposite_guards(target: Target, new: list[Step]) -> set[Step]:
    """`if (i >= n) return;` is there if the rest of the twin is inside `if (i < n)`, and the reverse."""
    assert target.pair
    pair, routine = target.pair, target.routine
    around, found = Surroundings(pair), set()
    for step in (
        step for step in new if not step.twin and step.latest.head == "if" and step.latest.parent is None
    ):
        piece = step.latest
        assert piece.partner
        is_guard = guard_condition(routine, piece) is not None
        if not is_guard and piece.partner is not routine.pieces[-1]:
            continue
        known = {
            fact
            for other in pair.twin.pieces[: around.gap(step, step).stop]
            if other.head == "if" and around.is_own(other) and _guards_rest(pair.twin, other)
            for fact in _facts(pair.twin, other, target.twin_key)
        }
        if _facts(routine, piece, target.key) <= known:
            whole = routine.pieces[piece.index : piece.partner.index + 1]
            found |= {pair.step_of[p] for p in (whole if is_guard else [piece, piece.partner])}
    return found
