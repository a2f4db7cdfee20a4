"""Writes upstream's new statements into the twin."""

import re

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Kind, keys
from porting.threeway.reading.model import Form, Piece, Role
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing import definitions, formatting, switches
from porting.threeway.writing.edits import ConflictError, CudaOnlyError, Edit, edited, insertion
from porting.threeway.writing.geometry import feeds_launch
from porting.threeway.writing.layout import Indenter, comment_above, is_after_blank_line, line_end, line_start
from porting.threeway.writing.naming import require_fresh
from porting.threeway.writing.new_code import piece_text, run_text
from porting.threeway.writing.order import require_same_order
from porting.threeway.writing.plan import Plan
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.target import Target


class Insertions:
    def __init__(self, target: Target, plan: Plan) -> None:
        assert target.pair
        self._target, self._pair, self._source = target, target.pair, target.source
        self._plan, self._around = plan, plan.around
        self._own_blocks: dict[Piece, list[Piece]] = {}

    def edits(self, steps: list[Step]) -> list[Edit]:
        target = self._target
        if (
            target.routine.is_scope
            and (special := definitions.insertion_edits(target, self._around, steps)) is not None
        ):
            return special
        loop = self._pair.steps[steps[-1].index + 1 :][:1] if steps[-1].latest.head == "#pragma" else []
        if any(step.before and step.before.head in ("for", "while") and not step.twin for step in loop):
            if len(steps) == 1:
                raise CudaOnlyError("the twin does not have the loop that this pragma is for")
            steps = steps[:-1]
        for step in steps:
            require_fresh(target, self._around, step.latest)
        used = {
            target.key(word)
            for step in steps
            if not step.latest.routine
            for word in step.latest.atoms
            if word.kind is Kind.NAME
        }
        place = self._checked_place(steps, self._around.place(steps, used))
        self._plan.opposites.require_reached(steps, place)
        require_same_order(target, self._around, steps, place)
        indenter = formatting.indenter_at(target, self._around, steps[0], steps[-1], place)
        text = self._without_old_comment(
            run_text(target, [step.latest for step in steps], indenter, self._piece_text), steps[0]
        )
        return (
            [self._insertion(steps, place, text), *switches.scope_edits(target, steps, place)]
            if text.strip()
            else []
        )

    def _without_old_comment(self, text: str, first: Step) -> str:
        """An old comment of upstream's is written only where the port takes the twin's copy of it away."""
        before, lead = self._target.revision.versions[0], comment_above(self._target.routine, first.latest)
        holder = next(
            (
                s
                for s in self._pair.steps
                if s.before and lead.text and comment_above(before, s.before).words == lead.words
            ),
            None,
        )
        is_file_header = before.form is Form.FILE and first.latest.index == 0
        if holder is None or (
            holder.twin
            and not is_file_header
            and comment_above(self._pair.twin, holder.twin).words == lead.words
        ):
            return text
        return re.sub(r"\s+".join(map(re.escape, lead.words)) + r"\s*", "", text, count=1)

    def _checked_place(self, steps: list[Step], place: int) -> int:
        """Both ends of a new block must lie in the same blocks of the twin's own."""
        for piece in (step.latest for step in steps):
            if piece.role is Role.OPEN:
                self._own_blocks[piece] = self._around.own_blocks_at(place)
            elif piece.role is Role.CLOSE and piece.partner:
                header = self._pair.step_of[piece.partner].twin
                wanted = (
                    self._around.own_blocks_at(header.index)
                    if header
                    else self._own_blocks.get(piece.partner, [])
                )
                fitting = (
                    at
                    for at in (place, *self._around.gap(steps[0], steps[-1]))
                    if self._around.own_blocks_at(at) == wanted
                )
                if (found := next(fitting, None)) is None:
                    raise ConflictError("the new block would cross a block of the twin's own")
                place = found
        return place

    def _piece_text(self, piece: Piece, indenter: Indenter) -> str | None:
        target = self._target
        block = piece.partner if piece.role is Role.CLOSE else piece if piece.role is Role.OPEN else None
        needs_braces = block is not None and not block.brace and self._needs_braces(block)
        if piece.role is Role.CLOSE and needs_braces:
            return "\n" + indenter.indent(target.routine.source.indent_at(block.start if block else 0)) + "}"
        if self._is_redundant(piece):
            return None
        if origin := self._plan.origins.get(piece):
            indent = indenter.indent(target.routine.source.indent_at(piece.start))
            text = edited(self._source, self._plan.renames, origin.start, origin.atoms[-1].end)
            brace = indenter((piece.brace.space + "{") if piece.brace else "")
            if origin.head == "cudaMemcpy" and (wait := self._plan.own_wait(origin)):
                is_bare = piece.parent and not piece.parent.brace
                own_line = f";\n{self._source.indent_at(origin.start)}{self._source.of(wait.atoms)}"
                text = text.removesuffix(";") + (".wait();" if is_bare else own_line)
            return Indenter(self._source.indent_at(origin.start), indent)(text) + brace + " {" * needs_braces
        written = piece_text(target, piece, indenter)
        return written and written + " {" * needs_braces

    def _is_redundant(self, piece: Piece) -> bool:
        if shared_variables(piece) and self._plan.is_moved(piece):
            return True
        is_lone_size = (
            piece.variables and not any(map(is_range, piece.variables)) and "sizeof" in keys(piece.words)
        )
        if is_lone_size and all(feeds_launch(self._target.routine, name) for name in piece.declares):
            launches = [
                p.launch for p in self._target.routine.launches if p.launch and set(piece.declares) & p.names
            ]
            return bool(launches) and all(
                list(map(keys, launch.sizes[2:])) == [piece.declares] for launch in launches
            )
        step = self._pair.step_of[self._target.routine.pieces[max(piece.index - 1, 0)]]
        previous = step.twin or self._plan.origins.get(step.latest)
        return (
            piece.head == "cudaDeviceSynchronize"
            and previous is not None
            and keys(previous.atoms[-4:]) == [".wait", "(", ")", ";"]
        )

    def _needs_braces(self, block: Piece) -> bool:
        step = self._pair.step_of[block]
        if step.twin:
            return bool(step.twin.brace) and not formatting.loses_braces(self._target, self._around, step)
        return not formatting.is_one_statement(self._target, self._around, block)

    def _insertion(self, steps: list[Step], place: int, text: str) -> Edit:
        source, twin, routine = self._source, self._pair.twin, self._target.routine
        anchor = twin.pieces[place] if place >= 0 else None
        order = (place, steps[0].index)
        following = next((p for p in twin.pieces[place + 1 :] if p.end > p.start), None)
        is_first = all(
            self._around.claims.get(piece, steps[0]).after is None for piece in twin.pieces[: place + 1]
        )
        if twin.form is Form.FILE and (
            anchor is None or (is_first and not source.text[: twin.pieces[0].start].strip())
        ):
            start = twin.pieces[0].start if twin.pieces else len(source.text)
            return insertion(source, start, text.strip("\n") + "\n", order)
        end = anchor.end if anchor else twin.body
        end_of_line = line_end(source, end)
        claim = self._around.claims.get(anchor) if anchor else None
        is_gone = (
            claim is not None
            and claim.after is None
            and line_start(source, anchor.start if anchor else 0) is not None
        )
        if (
            not text.startswith("\n")
            and end_of_line is not None
            and (is_gone or (anchor and anchor.role is Role.DIRECTIVE))
        ):
            text = "\n" + source.indent_at(anchor.start if anchor else 0) + text.lstrip(" ")
        successor = next((p for p in routine.pieces[steps[-1].latest.index + 1 :] if p.end > p.start), None)
        is_shared_line = successor is not None and line_start(routine.source, successor.start) is None
        if is_gone and end_of_line is None and following and (is_shared_line or text.startswith("\n")):
            gap = " " if is_shared_line else "\n" + source.indent_at(following.start)
            return insertion(source, following.start, text.strip() + gap, order)
        if end_of_line is None or not text.startswith("\n"):
            last_line = text.rpartition("\n")[2].lstrip()
            is_open_ended = (
                last_line.startswith("#")
                or "//" in last_line
                or (successor and line_start(routine.source, successor.start) is not None)
            )
            return insertion(
                source,
                end,
                text + ("\n" + source.indent_at(end)) * bool(is_open_ended and end_of_line is None),
                order,
            )
        wants_blank = bool(successor) and is_after_blank_line(
            routine.source, comment_above(routine, successor).start if successor else 0
        )
        has_blank = following is None or is_after_blank_line(source, comment_above(twin, following).start)
        is_staying = following is not None and (
            self._around.is_own(following) or self._around.claims.get(following, steps[0]).after is not None
        )
        is_last = self._pair.step_of[successor].before is not None if successor else False
        if (
            has_blank
            and (is_last or not twin.is_scope)
            and following
            and following.index == place + 1
            and is_staying
            and not wants_blank
            and not (twin.is_scope and following.role is Role.CLOSE)
            and text.startswith("\n\n")
        ):
            start = comment_above(twin, following).start
            return insertion(source, start - len(source.indent_at(start)), text[2:] + "\n", order)
        return insertion(
            source, end_of_line, text + "\n" * (wants_blank and not has_blank and is_last), order
        )
