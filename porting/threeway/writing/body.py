"""Ports the steps of one routine, or of one scope, into its twin."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from porting.threeway.matching.steps import Step
from porting.threeway.reading.model import Piece, Role
from porting.threeway.reading.platforms import LAST_ERROR, is_cuda_only
from porting.threeway.writing import absence, assumptions, formatting, resizing, switches
from porting.threeway.writing.edits import ConflictError, CudaOnlyError, Edit
from porting.threeway.writing.extractions import extraction_edits
from porting.threeway.writing.frames import require_same_frame
from porting.threeway.writing.geometry import geometry_edits
from porting.threeway.writing.insertions import Insertions
from porting.threeway.writing.launching import is_same_kernel, launch_edits
from porting.threeway.writing.naming import follow_declaration, follow_scope, promotion_edits
from porting.threeway.writing.new_code import piece_text
from porting.threeway.writing.plan import Plan
from porting.threeway.writing.removals import Removals
from porting.threeway.writing.retyping import retyping_edits
from porting.threeway.writing.staleness import require_fresh_values
from porting.threeway.writing.stand_ins import require_same_values
from porting.threeway.writing.statements import changed_statement
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.target import Target


class BodyPort:
    def __init__(self, target: Target) -> None:
        assert target.pair
        self._target, self._pair, self._source = target, target.pair, target.source
        self._plan = Plan(target)
        self._around = self._plan.around
        self._insertions, self._removals = Insertions(target, self._plan), Removals(target, self._plan)

    def hunks(self) -> Iterator[list[Step]]:
        """Runs of changed steps. In a scope, each declaration is a hunk of its own."""
        for is_changed, steps in groupby(self._pair.steps, key=lambda step: step.is_changed):
            run = list(steps)
            is_separable = self._pair.twin.is_scope and not any(
                step.latest.role in (Role.OPEN, Role.CLOSE)
                or step.latest.head.startswith(("#if", "#el", "#end"))
                for step in run
            )
            if is_changed:
                yield from ([step] for step in run) if is_separable else [run]

    def retyping_edits(self) -> list[Edit]:
        return retyping_edits(self._target, self._around)

    def finishing_edits(self) -> list[Edit]:
        """Those that belong to the routine as a whole."""
        blocks = [s for s in self._pair.steps if s.before and s.after and s.twin and s.twin.role is Role.OPEN]
        braces = [
            edit for step in blocks for edit in formatting.brace_edits(self._target, self._around, step)
        ]
        indents = formatting.reindentation(self._target) + formatting.unwrapping(self._target, self._around)
        braces += formatting.case_scopes(self._target)
        return braces + self._plan.renames + promotion_edits(self._target) + indents

    def edits(self, hunk: Sequence[Step]) -> list[Edit]:
        """Raises CudaOnlyError only if that holds for every step."""
        if switch := switches.regrouped_switch(self._target, hunk):
            return switches.switch_edits(self._target, switch, hunk)
        block = absence.lacking_path(self._pair, self._around, hunk[0])
        if block and block is absence.lacking_path(self._pair, self._around, hunk[-1]):
            raise CudaOnlyError(f"the twin does not have the code path under {absence.quoted(block)}")
        switches.require_same_labels(self._target, hunk[0])
        unsettled = [step for step in hunk if step not in self._plan.present]
        if unsettled:
            self._plan.opposites.require_clear(hunk)
            assumptions.require_any_block(self._target, hunk)
            assumptions.require_no_lock_step(self._target, hunk)
            assumptions.require_same_warp_count(self._target, hunk)
            require_same_frame(self._target, self._around, unsettled)
        edits: list[Edit] = []
        reasons = []
        groups = [list(group) for _, group in groupby(hunk, key=self._kind)]
        for group in groups:
            for step in group:
                follow_scope(self._target, step)
            try:
                edits += self._port(group)
            except CudaOnlyError as error:
                reasons.append(error)
        if len(reasons) == len(groups):
            raise reasons[0]
        if edits:
            assumptions.require_enough_threads(self._target, hunk)
            assumptions.require_signed(self._target, hunk)
            assumptions.require_power_of_two(self._target, hunk)
            assumptions.require_no_copies(self._target, hunk)
            assumptions.require_named(self._target, hunk)
            require_same_values(self._target, self._around, hunk)
        require_fresh_values(self._target, self._around, unsettled, is_idle=not edits)
        following = self._pair.steps[hunk[-1].index + 1 :][:1]
        comments = [
            edit for step in (*hunk, *following) for edit in formatting.comment_edits(self._target, step)
        ]
        return edits + comments * any(not edit.is_idle for edit in edits)

    def _kind(self, step: Step) -> object:
        if step.before and step.after:
            return step
        return (step.before is None, step in self._plan.present)

    def _port(self, steps: list[Step]) -> list[Edit]:
        first = steps[0]
        if all(is_cuda_only(piece) for step in steps for piece in step.versions):
            is_branch = first.latest.role is Role.FOREIGN and first.latest.names.isdisjoint(LAST_ERROR)
            raise CudaOnlyError(
                "the preprocessor keeps this for particular GPUs" if is_branch else "SYCL has no need of this"
            )
        if first in self._plan.present:
            return []
        if first.before and first.after:
            return self._changed(first)
        return (self._insertions if first.after else self._removals).edits(steps)

    def _changed(self, step: Step) -> list[Edit]:
        target, (before, after), twin = self._target, step.versions, step.twin
        follow_declaration(target, step)
        if step in self._plan.opposites.headers:
            return self._plan.opposites.condition_edits(step)
        if shared_variables(before) or shared_variables(after):
            return resizing.resize(target, before, after)
        if before.variables and self._plan.only_sizes_launches(step):
            return self._geometry(step)
        if twin and before.launch:
            if is_same_kernel(target.world, before, after):
                return launch_edits(target, before, after, twin)
            return self._replaced_launch(step, twin)
        try:
            return changed_statement(target, self._around, step)
        except ConflictError:
            if (edits := extraction_edits(target, self._around, step)) is None:
                raise
            return edits

    def _geometry(self, step: Step) -> list[Edit]:
        later = [s for s in self._pair.steps[step.index :] if s.before and s.after and s.before.launch]
        if not any(s.twin for s in later):
            raise ConflictError("the launch's sizes changed, and the twin's launch was not found")
        edits = [
            edit
            for s in later
            if s.before and s.after and s.twin and is_same_kernel(self._target.world, s.before, s.after)
            for edit in geometry_edits(self._target, s.before, s.after, s.twin)
            + resizing.dynamic_size_edits(self._target, s.before, s.after, s.twin)
        ]
        if not edits and any("keeps its own" in how for how in self._target.effects.adaptations):
            raise CudaOnlyError("the twin keeps its own work-group size")
        return edits

    def _replaced_launch(self, step: Step, twin: Piece) -> list[Edit]:
        indenter = self._target.indenter(
            self._target.routine.source.indent_at(step.latest.start), self._source.indent_at(twin.start)
        )
        text = piece_text(self._target, step.latest, indenter) or ""
        return [Edit(self._source, twin.start, twin.end, text), *self._plan.without_functor(twin)]
