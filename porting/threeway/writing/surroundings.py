"""What lies around a step in the twin: its anchors, the twin's own code, and the place for new code."""

from collections.abc import Sequence
from functools import cached_property

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.parameters import is_queue
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Kind, keys
from porting.threeway.reading.launches import command_group_of
from porting.threeway.reading.model import Piece, Role, Routine, assigned_names
from porting.threeway.reading.platforms import is_cuda_only
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.layout import comment_above, is_after_blank_line


def is_substantive(piece: Piece) -> bool:
    """Whether it computes something, and is not the plumbing that only one side needs."""
    if (
        piece.role in (Role.CLOSE, Role.DIRECTIVE, Role.FOREIGN, Role.LABEL)
        or not piece.atoms
        or piece.routine
    ):
        return False
    if piece.head in (
        "cudaDeviceSynchronize",
        "using",
        "typedef",
        "class",
        ";",
        "try",
        "catch",
    ) or is_cuda_only(piece):
        return False
    return not piece.variables or not all(
        is_range(v)
        or is_queue([*v.type, v.name])
        or not v.value
        or (len(v.value) == 1 and v.value[0].kind is Kind.QUERY)
        or v.has("__shared__")
        or any(word.key.startswith(("group_local_memory", "get_nd_item")) for word in v.value)
        for v in piece.variables
    )


def _is_set_up(pieces: Sequence[Piece], following: Step, twin: Routine) -> bool:
    """Whether these only make what the twin's next launch needs and CUDA's does not: a queue, or ranges."""
    made = [v for piece in pieces for v in piece.variables]
    launches = (p for p in twin.launches if following.twin in (p, *p.ancestors))
    needed = {name for launch in launches for name in launch.names}
    is_made = any(is_range(v) or is_queue([*v.type, v.name]) or v.name.key in needed for v in made)
    return is_made and not any(
        (is_substantive(piece) and not needed & set(piece.declares))
        or piece.role in (Role.OPEN, Role.CLOSE)
        or piece.head.startswith("cuda")
        for piece in pieces
    )


def _belongs_before(run: Sequence[Step], own: Sequence[Piece], following: Step | None) -> bool:
    """New variables do not part a statement from the variables that the twin has split off from it."""
    user = following.twin if following else None
    return (
        user is not None
        and user.role is Role.STATEMENT
        and all(step.latest.variables for step in run)
        and all(piece.variables and set(piece.declares) <= user.names for piece in own)
    )


class Surroundings:
    def __init__(self, pair: Counterpart) -> None:
        self._pair, self._pieces = pair, pair.twin.pieces
        self.claims = pair.claims()
        self._makers = {
            p
            for launch in pair.twin.launches
            if launch.launch and launch in self.claims
            for p in launch.launch.setup
        }

    def is_own(self, piece: Piece) -> bool:
        return piece not in self.claims and piece not in self._makers

    @cached_property
    def kept(self) -> set[Piece]:
        """The twin's pieces that the port does not remove."""
        return {piece for piece in self._pieces if piece not in self.claims or self.claims[piece].after}

    def anchors(self, first: Step, last: Step) -> tuple[Step | None, Step | None]:
        steps = self._pair.steps
        earlier, later = (
            (step for step in side if step.twin and not step.is_displaced and step.zone == first.zone)
            for side in (reversed(steps[: first.index]), steps[last.index + 1 :])
        )
        return next(earlier, None), next(later, None)

    def gap(self, first: Step, last: Step) -> range:
        """The indices of the twin's pieces between the anchors."""
        previous, following = self.anchors(first, last)
        limits = range(len(self._pieces)) if first.zone is None else first.zone
        start = max(previous.twin.index + 1 if previous and previous.twin else 0, limits.start)
        return range(start, max(start, following.twin.index if following and following.twin else limits.stop))

    def own_code(self, first: Step, last: Step) -> list[Piece]:
        between = (self._pieces[at] for at in self.gap(first, last))
        return [piece for piece in between if self.is_own(piece) and is_substantive(piece)]

    def own_blocks_at(self, index: int) -> list[Piece]:
        """The twin's own blocks that hold the place after this piece."""
        if index < 0:
            return []
        piece = self._pieces[index]
        return [
            block for block in (*[piece] * (piece.role is Role.OPEN), *piece.ancestors) if self.is_own(block)
        ]

    def place(self, run: Sequence[Step], used: set[str]) -> int:
        """The index of the twin's piece that new code follows. It mentions the twin's names `used`."""
        place = self._place(run, used)
        group = command_group_of(self._pieces[place]) if place >= 0 else None
        if group is None or group.partner is None:
            return place
        # The `);` after the group's closing brace is a piece of its own.
        is_launched = any(piece.launch for piece in self._pieces[group.index : place + 1])
        return min(group.partner.index + 1, len(self._pieces) - 1) if is_launched else group.index - 1

    def _place(self, run: Sequence[Step], used: set[str]) -> int:
        gap = self.gap(run[0], run[-1])
        displaced = (
            s.twin
            for s in self._pair.steps[: run[0].index]
            if s.twin and s.is_displaced and used & set(s.twin.declares)
        )
        if (awaited := max((piece.index for piece in displaced), default=-1)) >= gap.stop and all(
            step.latest.role is Role.STATEMENT for step in run
        ):
            return awaited
        early, late = gap.start - 1, gap.stop - 1
        while late > early and self._pieces[late] in self._makers:
            late -= 1
        previous, following = self.anchors(run[0], run[-1])
        early = self._after_own_wait(previous, early, late)
        if early == late:
            return early
        steps = self._pair.steps
        lost_before = [
            s.before
            for s in steps[previous.index + 1 if previous else 0 : run[0].index]
            if s.before and s.after and not s.twin
        ]
        lost_after = [
            s.before
            for s in steps[run[-1].index + 1 : following.index if following else None]
            if s.before and s.after and not s.twin
        ]
        own = [self._pieces[at] for at in range(early + 1, late + 1)]
        if not self._pair.twin.is_scope and all(
            any(map(is_substantive, pieces)) for pieces in (lost_before, lost_after, own)
        ):
            raise ConflictError(
                "the code on both sides of the new lines differs in the twin, so they have no sure place"
            )
        needed = max(
            (piece.index for piece in own if used & {*piece.declares, *assigned_names(piece)}), default=early
        )
        weights = [
            sum(1 + 9 * is_substantive(piece) for piece in lost if not is_cuda_only(piece))
            for lost in (lost_before, lost_after)
        ]
        is_late = weights[0] > weights[1] if weights[0] != weights[1] else self._leans_forward(run, following)
        if not any(is_substantive(piece) and not piece.variables for piece in lost_before):
            loads = (
                p.index for p in own if p.index > needed and any("[" in keys(v.value) for v in p.variables)
            )
            late = min(loads, default=late + 1) - 1 if self._pair.revision.latest.is_device else late
        is_set_up = following and self._may_follow_set_up(run) and _is_set_up(own, following, self._pair.twin)
        if (is_late and not _belongs_before(run, own, following)) or is_set_up:
            return late
        return self._statement_end(needed, late) if needed > early else early

    def _after_own_wait(self, previous: Step | None, early: int, late: int) -> int:
        """CUDA's copy blocks. The twin's may end only at a wait of its own, which new code must follow."""
        is_copy = previous and previous.after and previous.twin and previous.twin.head == "cudaMemcpy"
        for piece in self._pieces[early + 1 : late + 1] if is_copy else ():
            if piece.head != "cudaMemcpy":
                return piece.index if piece.head == "cudaDeviceSynchronize" else early
        return early

    def _may_follow_set_up(self, run: Sequence[Step]) -> bool:
        """Not if a launch is sized from what it declares."""
        declared = {name for step in run for name in step.latest.declares}
        sizers = (p for p in self._pair.revision.latest.pieces if p.launch or any(map(is_range, p.variables)))
        return run[0].latest.role is Role.STATEMENT and not any(declared & piece.names for piece in sizers)

    def _statement_end(self, index: int, limit: int) -> int:
        outer = [
            block.partner.index
            for block in self._pieces[index].ancestors
            if block.partner and block.partner.index <= limit
        ]
        return max(outer, default=index)

    def _leans_forward(self, run: Sequence[Step], following: Step | None) -> bool:
        """Whether upstream's layout joins the new code to what follows more than to what precedes."""
        routine, first = self._pair.revision.latest, run[0].latest
        if first.role is Role.CLOSE or first.head == "else":
            return False
        if run[-1].latest.role is Role.OPEN or (first.routine and following):
            return True
        if following is None or following.after is None or following.after.role is Role.CLOSE:
            return False
        before, after = (
            is_after_blank_line(routine.source, comment_above(routine, piece).start)
            for piece in (first, following.after)
        )
        is_first = first.index == 0 or routine.pieces[first.index - 1].role is Role.OPEN
        return (before or is_first) and (not after or all(step.latest.variables for step in run))
