"""Takes out of the twin what upstream removed."""

from itertools import groupby

from porting.threeway.matching.sequence import encode, similarity
from porting.threeway.matching.steps import Step
from porting.threeway.reading.allocations import allocated_name
from porting.threeway.reading.atoms import keys
from porting.threeway.reading.model import Form, Piece, Role
from porting.threeway.reading.platforms import is_cuda_only
from porting.threeway.writing import absence, definitions, resizing
from porting.threeway.writing.edits import ConflictError, Edit
from porting.threeway.writing.layout import comment_above, is_after_blank_line, removal
from porting.threeway.writing.plan import Plan
from porting.threeway.writing.sameness import same
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.surroundings import is_substantive
from porting.threeway.writing.target import Target


class Removals:
    def __init__(self, target: Target, plan: Plan) -> None:
        assert target.pair
        self._target, self._pair, self._source = target, target.pair, target.source
        self._plan, self._around = plan, plan.around

    def edits(self, steps: list[Step]) -> list[Edit]:
        target, edits = self._target, []
        doomed: list[Piece] = []
        for step in steps:
            piece, twin = step.latest, step.twin
            if is_cuda_only(piece):
                continue
            if piece.routine or (target.routine.is_scope and twin is None):
                edits += definitions.removal_edits(target, step)
            elif shared_variables(piece):
                edits += (
                    resizing.remove(target, piece)
                    if piece not in self._plan.origins.values() and not self._plan.is_moved(piece)
                    else []
                )
            elif piece.variables and self._plan.only_sizes_launches(step):
                continue
            elif twin is None:
                absence.require_gone(target, self._around, step)
                self._note_own_wait(step)
            elif definitions.is_dispensable(target, piece):
                self._require_mirrored(step, twin)
                doomed += [twin, *self._own_contents(step, twin)]
                doomed += [wait] if twin.head == "cudaMemcpy" and (wait := self._plan.own_wait(twin)) else []
                edits += self._plan.without_functor(twin)
        return edits + self._removals(sorted(set(doomed), key=lambda piece: piece.index))

    def _note_own_wait(self, step: Step) -> None:
        above = self._pair.steps[step.index - 1].twin
        if step.latest.head == "cudaDeviceSynchronize" and above and ".wait" in keys(above.atoms[-4:]):
            self._target.adapted(
                "The twin's own `.wait()` stays, since its queue may not run things in order."
            )

    def _require_mirrored(self, step: Step, twin: Piece) -> None:
        """Removing a statement that the twin has changed for itself would lose that change."""
        piece = step.latest
        if twin in self._plan.vector_copies:
            self._target.adapted("The twin's vector copy went with the old code, whose offsets were aligned.")
        elif not (
            piece.launch
            or allocated_name(piece)
            or not is_substantive(piece)
            or twin in self._plan.origins.values()
            or same(self._target, piece.words, twin.words)
        ):
            self._require_alike(piece, twin)

    def _require_alike(self, piece: Piece, twin: Piece) -> None:
        likeness = similarity(
            encode(map(self._target.key, piece.words)), encode(map(self._target.twin_key, twin.words))
        )
        is_dropped = piece.declares and not set(piece.declares) & self._target.routine.locals
        if not is_dropped and likeness < (0.8 if self._target.routine.is_device else 0.6):
            raise absence.replaces_own(piece, twin)

    def _own_contents(self, step: Step, twin: Piece) -> list[Piece]:
        """What the twin added inside a block that goes with all that is in it."""
        before = step.latest
        if before.role is not Role.OPEN or not (before.partner and twin.partner):
            return []
        inner = self._pair.steps[step.index : self._pair.step_of[before.partner].index]
        own = [p for p in self._pair.twin.pieces[twin.index : twin.partner.index] if self._around.is_own(p)]
        if any(other.before and other.after for other in inner):
            return []
        if telling := next(filter(is_substantive, own), None):
            raise ConflictError(
                f"upstream removes a block in which the twin has its own {absence.quoted(telling)}"
            )
        return own

    def _removals(self, doomed: list[Piece]) -> list[Edit]:
        edits, twin, claims = [], self._pair.twin, self._around.claims
        for _, numbered in groupby(enumerate(doomed), key=lambda entry: entry[1].index - entry[0]):
            run = [piece for _, piece in numbered if piece.end > piece.start]
            if not run:
                continue
            start, step = run[0].start, claims.get(run[0])
            comment = comment_above(twin, run[0])
            if (
                step
                and comment.words == comment_above(self._target.revision.versions[0], step.latest).words
                and not self._keeps_comment(step, comment.words)
                and not (twin.form is Form.FILE and run[0].index == 0)
            ):
                start = comment.start
            following = next((p for p in twin.pieces[run[-1].index + 1 :] if p.end > p.start), None)
            is_spaced = (
                following is None
                or following.role is Role.CLOSE
                or is_after_blank_line(self._source, comment_above(twin, following).start)
            )
            successor = self._pair.steps[claims[run[-1]].index + 1 :][:1] if run[-1] in claims else []
            is_replaced = any(other.before is None for other in successor)
            edits.append(removal(self._source, start, run[-1].end, with_blank_lines=is_spaced or is_replaced))
        return edits

    def _keeps_comment(self, step: Step, words: list[str]) -> bool:
        kept = next(
            (other.after for other in self._pair.steps[step.index :] if other.before and other.after), None
        )
        return kept is not None and comment_above(self._target.routine, kept).words[: len(words)] == words
