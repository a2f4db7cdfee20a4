"""A twin may test the opposite: `if (i >= n) return;` for `if (i < n) {...}`, or swap two branches."""

from collections.abc import Callable, Sequence

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atoms, inside, texts
from porting.threeway.reading.expressions import OPPOSITE, chain, is_opposite, tests_of
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError, Edit, replacement
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.sameness import same
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import type_of

_LOOPS = ("for", "while", "do")


def opposite_headers(target: Target) -> dict[Step, Piece]:
    """Each old `if` of CUDA's whose opposite the twin tests."""
    pair, headers = target.pair, {}
    assert pair
    claims = pair.claims()
    own = [piece for piece in pair.twin.pieces if piece.head == "if" and piece not in claims]
    for step in (s for s in pair.steps if s.before and s.before.head == "if"):
        ours = [inside(piece.words, 1) for piece in step.versions if piece.head == "if"]
        found = [
            twin
            for twin in ([step.twin] if step.twin else own)
            if twin.head == "if"
            and (
                is_opposite(ours[0], target.key, inside(twin.words, 1), target.twin_key)
                or same(target, _negation(ours[-1]), inside(twin.words, 1))
            )
        ]
        is_mirrored_now = step.after and any(same(target, step.after.words, twin.words) for twin in found)
        # A test that upstream turns round must be turned in a twin that has the old one.
        was_mirrored = any(same(target, step.versions[0].words, twin.words) for twin in found)
        if (
            len(found) == 1
            and not (is_mirrored_now or was_mirrored)
            and (step.twin or _is_exact(target, step, found[0]))
        ):
            headers[step] = found[0]
    return headers


def _is_exact(target: Target, step: Step, twin: Piece) -> bool:
    conditions = (inside(piece.words, 1) for piece in step.versions)
    return any(same(target, _negation(words), inside(twin.words, 1)) for words in conditions)


class Opposites:
    """Unlinks each such `if` from the twin's, since their blocks hold different code."""

    def __init__(self, target: Target) -> None:
        assert target.pair
        self._target, self._pair = target, target.pair
        self.headers = opposite_headers(target)
        for step in self.headers:
            ends = (self._pair.step_of[piece.partner] for piece in step.versions if piece.partner)
            for member in (step, *ends):
                member.twin = None

    def condition_edits(self, step: Step) -> list[Edit]:
        target, (before, after), twin = self._target, step.versions, self.headers[step]
        old, new, theirs = (inside(piece.words, 1) for piece in (before, after, twin))
        if after.head != "if" or not _is_exact(target, step, twin):
            raise ConflictError(f"the twin tests the opposite of {quoted(before)}, in a way of its own")
        if same(target, _negation(new), theirs):
            return []
        merger = Merger(target, after, twin)

        def kept(test: Atoms) -> str | None:
            found = (words for words in tests_of(theirs) if same(target, _negation(test), words))
            return next(map(target.source.of, found), None)

        target.adapted("The twin tests the opposite condition, so the new one was negated.")
        text = negated_text(new, merger.text, target.routine, kept)
        return [replacement(target.source, theirs, text)] if texts(old) != texts(new) else []

    def require_clear(self, hunk: Sequence[Step]) -> None:
        """Where the twin swaps two branches, a statement's place does not tell which one it is in."""
        for step in hunk:
            piece, pieces = step.latest, self._routine_of(step).pieces
            for block in (piece, *piece.ancestors):
                header = pieces[block.index - 1].partner if block.head == "else" else block
                twin = self.headers.get(self._pair.step_of[header]) if header else None
                if not (twin and header) or (piece is header and step.before and step.after):
                    continue
                is_sure = step.twin and any(
                    same(self._target, p.words, step.twin.words) for p in step.versions
                )
                is_branched = _has_else(pieces, header) or _has_else(self._pair.twin.pieces, twin)
                if not is_sure and (is_branched or piece is header):
                    raise ConflictError(f"the twin tests the opposite of {quoted(header)}: {quoted(twin)}")

    def _routine_of(self, step: Step) -> Routine:
        return self._pair.revision.versions[-1 if step.after else 0]

    def require_reached(self, steps: Sequence[Step], place: int) -> None:
        """New code after a branch must not land behind an exit by which the twin skips that branch."""
        pair, first = self._pair, steps[0].latest
        claims, pieces = pair.claims(), pair.twin.pieces
        if all(step.latest.variables or step.latest.role is Role.CLOSE for step in steps):
            return
        for leave in (p for p in pieces[: place + 1] if p.head in ("return", "continue") and p not in claims):
            guard = leave.parent
            loop = next((block for block in leave.ancestors if block.head in _LOOPS), None)
            if guard is None or (
                leave.head == "continue" and loop and loop.partner and loop.partner.index <= place
            ):
                continue
            for step in pair.steps[: steps[0].index]:
                block = step.after
                if block and step.before and block.head == "if" and block not in first.ancestors:
                    tested = {self._target.key(word) for word in block.words if word.key in block.names}
                    stands_for = self.headers.get(step, step.twin) is guard or (
                        self._target.routine.is_device
                        and not step.twin
                        and guard not in claims
                        and tested & guard.names
                    )
                    if stands_for and not _is_left_by(block, first, self._target.routine):
                        raise ConflictError(
                            f"the twin leaves early under {quoted(guard)}, before the new code"
                        )


def _is_left_by(block: Piece, new: Piece, routine: Routine) -> bool:
    """Whether CUDA's `if` keeps some threads from the new code too."""
    assert block.partner
    last, following = routine.pieces[block.partner.index - 1], routine.pieces[block.partner.index + 1 :][:1]
    is_in_else = any(piece.head == "else" and piece in new.ancestors for piece in following)
    return is_in_else or last.head in ("return", "continue")


def _has_else(pieces: Sequence[Piece], header: Piece) -> bool:
    return header.partner is not None and [p.head for p in pieces[header.partner.index + 1 :][:1]] == ["else"]


def _negation(condition: Atoms) -> Atoms:
    *opening, closing = lex(b"!()")
    return [*opening, *condition, closing]


def negated_text(
    condition: Atoms,
    write: Callable[[Atoms], str],
    routine: Routine,
    known: Callable[[Atoms], str | None] = lambda _: None,
) -> str:
    """`known` gives the opposite of a test, where the twin has that already."""
    parts = chain(condition)
    symbol = parts.operators[0] if parts.operators[:1] in (["&&"], ["||"]) else ""
    tests = parts.operands if symbol else [condition]
    return f" {OPPOSITE.get(symbol)} ".join(
        known(test) or _negated_test(test, write, routine) for test in tests
    )


def _negated_test(test: Atoms, write: Callable[[Atoms], str], routine: Routine) -> str:
    """`a >= b` is the opposite of `a < b` only where neither can be NaN."""
    parts = chain(test)
    if not parts.operators:
        return write(test[1:]) if test[0].key == "!" else "!" + write(test)
    symbol = parts.operators[0]
    kinds = [type_of(words, routine) for words in parts.operands]
    is_whole = all("int" in kind or kind in ("size_t", "unsigned") for kind in kinds)
    if len(parts.operators) > 1 or symbol in ("&&", "||") or symbol not in OPPOSITE or not is_whole:
        return f"!({write(test)})"
    return f" {OPPOSITE[symbol]} ".join(map(write, parts.operands))
