"""What is settled before a routine is edited: what the twin has already, what moved, and the new names."""

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import keys
from porting.threeway.reading.model import Piece, Role
from porting.threeway.reading.neutral import is_buffer_copy
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing import assumptions
from porting.threeway.writing.edits import Edit
from porting.threeway.writing.geometry import feeds_launch
from porting.threeway.writing.launch_constants import size_constants
from porting.threeway.writing.layout import removal
from porting.threeway.writing.naming import copy_edits, declare_names, demotion_edits, rename_edits
from porting.threeway.writing.opposites import Opposites
from porting.threeway.writing.presence import settle
from porting.threeway.writing.shared_scalars import scalar_places
from porting.threeway.writing.signatures import rebinding_edits
from porting.threeway.writing.successors import successor_edits
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target
from porting.threeway.writing.vector_copies import claim_vector_copies


class Plan:
    def __init__(self, target: Target) -> None:
        assert target.pair
        self._target, self._pair, self._source = target, target.pair, target.source
        self.renames = rename_edits(target) + copy_edits(target) + rebinding_edits(target)
        self.renames += successor_edits(target) + demotion_edits(target)
        target.sizes = size_constants(target)
        target.scalars = scalar_places(target)
        self.opposites = Opposites(target)
        assumptions.follow_block_size(target)
        self.present = settle(target) | self._ends_in_place()
        self.around = Surroundings(self._pair)
        self.origins = self._moves()
        self.vector_copies = claim_vector_copies(target, self.around)
        for step in self._pair.steps:
            if step.after and step.is_changed and step not in self.present:
                declare_names(target, step, self.around)

    def _ends_in_place(self) -> set[Step]:
        """A block's end that upstream moved, and that the twin already has in the new place."""
        found = set()
        for step in self._pair.steps:
            header = (
                self._pair.step_of[step.after.partner]
                if step.after and step.after.role is Role.CLOSE and step.after.partner
                else None
            )
            if (
                header
                and header.before
                and header.before.partner
                and header.twin
                and header.twin.partner
                and not step.before
            ):
                old, end = self._pair.step_of[header.before.partner], header.twin.partner
                low, high = sorted((old.index, step.index))
                passed = [
                    s.twin
                    for s in self._pair.steps[low + 1 : high]
                    if s.twin and s.after and s.twin.role is not Role.CLOSE
                ]
                if passed and all((piece.index < end.index) == (step.index > old.index) for piece in passed):
                    step.twin, old.twin = end, None
                    found |= {step, old}
        return found

    def _moves(self) -> dict[Piece, Piece]:
        """For new pieces that are removed ones in another place, the twin's text of them."""
        removed = {
            step.latest.text: step.twin for step in reversed(self._pair.steps) if not step.after and step.twin
        }
        # A copy that upstream repeats is made as the twin makes the first.
        kept = {step.latest.text: step.twin for step in self._pair.steps if step.twin and not step.is_changed}
        removed = {text: twin for text, twin in kept.items() if is_buffer_copy(twin.atoms)} | removed
        return {
            step.latest: origin
            for step in self._pair.steps
            if not step.before
            and step.latest.atoms
            and (origin := removed.get(step.latest.text))
            and not origin.launch
            and not step.latest.routine
        }

    def own_wait(self, copy: Piece) -> Piece | None:
        """The twin's wait that makes this copy a blocking one, like CUDA's. It goes where the copy goes."""
        following = next(
            (p for p in self._pair.twin.pieces[copy.index + 1 :] if p.role is not Role.CLOSE), None
        )
        is_wait = following and following.head == "cudaDeviceSynchronize" and self.around.is_own(following)
        return (
            following
            if is_wait and ".wait" not in keys(copy.atoms) and copy in self.origins.values()
            else None
        )

    def is_moved(self, piece: Piece) -> bool:
        return all(
            any(other.text == piece.text for other in version.pieces)
            for version in self._target.revision.versions
        )

    def without_functor(self, twin: Piece) -> list[Edit]:
        makers = twin.launch.setup if twin.launch and not twin.launch.kernel else []
        return [removal(self._source, maker.start, maker.end) for maker in makers]

    def only_sizes_launches(self, step: Step) -> bool:
        """A dim3, or a number that the twin has no name for: its launches tell what changed."""
        piece = step.latest
        routine = self._target.revision.versions[-1 if step.after else 0]
        is_held = (
            any(map(is_range, piece.variables))
            or step.twin is None
            or any(map(is_range, step.twin.variables))
        )
        return is_held and all(feeds_launch(routine, name) for name in piece.declares)
