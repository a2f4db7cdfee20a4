"""A `switch` is ported label by label, since a twin groups and orders its labels in its own way."""

from collections.abc import Sequence

from porting.threeway.matching.steps import Step
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.reading.sections import Section, section_of, sections
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.edits import ConflictError, Edit, insertion
from porting.threeway.writing.layout import line_end, removal
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.new_code import run_text
from porting.threeway.writing.sameness import same
from porting.threeway.writing.target import Target

Label = tuple[str, ...]


def regrouped_switch(target: Target, hunk: Sequence[Step]) -> Step | None:
    """The switch, kept by all three versions, in which this hunk changes what some label leads to."""
    assert target.pair
    for step in hunk:
        piece, routine = step.latest, target.revision.versions[-1 if step.after else 0]
        earlier = target.pair.step_of[routine.pieces[piece.index - 1]]
        splits_group = (
            earlier.before
            and earlier.before.role is Role.LABEL
            and not step.before
            and (target.revision.versions[0].pieces[earlier.before.index + 1].role is Role.LABEL)
        )
        switch = (
            piece.parent
            if piece.role is Role.LABEL or splits_group or _has_other_labels(target, step)
            else None
        )
        header = target.pair.step_of[switch] if switch and switch.head == "switch" else None
        if (
            header
            and header.before
            and header.after
            and header.twin
            and all(switch in s.latest.ancestors or header.before in s.latest.ancestors for s in hunk)
        ):
            return header
    return None


def _has_other_labels(target: Target, step: Step) -> bool:
    """Whether this is a section's one statement, and does not serve the same labels as before."""
    old, new = (
        section_of(routine, piece) if piece else None
        for routine, piece in zip(target.revision.versions, (step.before, step.after), strict=True)
    )
    return bool(
        old
        and new
        and len(new.code) == 1
        and [label.text for label in old.labels] != [label.text for label in new.labels]
    )


def scope_edits(target: Target, steps: Sequence[Step], place: int) -> list[Edit]:
    """A new variable right under a label needs the braces that upstream has around it."""
    assert target.twin
    anchor, parent = target.twin.pieces[place] if place >= 0 else None, steps[0].latest.parent
    is_declaring = any(step.latest.variables and step.latest.parent is parent for step in steps)
    is_bare = anchor and anchor.role is not Role.OPEN and anchor.parent and anchor.parent.head == "switch"
    section = (
        section_of(target.twin, anchor)
        if anchor
        and is_bare
        and is_declaring
        and parent
        and not parent.atoms
        and parent not in (s.latest for s in steps)
        else None
    )
    if section is None:
        return []
    source, label, end = target.source, section.labels[-1], section.pieces[-1].end
    return [
        insertion(source, label.end, " {", (label.index, -1)),
        insertion(source, line_end(source, end) or end, f"\n{source.indent_at(label.start)}}}", (1 << 19, 0)),
    ]


def require_same_labels(target: Target, step: Step) -> None:
    """Code that the twin shares among more labels than upstream does cannot change for only some of them."""
    assert target.pair and target.twin
    ours = (
        section_of(target.routine, step.after)
        if step.after
        else section_of(target.revision.versions[0], step.latest)
    )
    linked = [twin for label in ours.labels if (twin := target.pair.step_of[label].twin)] if ours else []
    theirs = section_of(target.twin, linked[0]) if linked else None
    others = [label for label in theirs.labels if label not in linked] if theirs else []
    if others:
        raise ConflictError(f"in the twin this code also serves {quoted(others[0])}")


class _Switch:
    def __init__(self, target: Target, header: Step) -> None:
        assert header.before and header.after and header.twin and target.twin
        self._target, self._source = target, target.source
        self.old = self._by_label(target.revision.versions[0], header.before)
        self.new = self._by_label(target.routine, header.after)
        self._theirs = self._by_label(target.twin, header.twin)

    def _by_label(self, routine: Routine, switch: Piece) -> dict[Label, tuple[Piece, Section]]:
        key = self._target.key if routine.source.is_cuda else self._target.twin_key
        return {
            tuple(map(key, label.words)): (label, section)
            for section in sections(routine, switch)
            for label in section.labels
        }

    def edits(self, label: Label) -> list[Edit]:
        old, new, theirs = (labels.get(label) for labels in (self.old, self.new, self._theirs))
        if new is None:
            return self._removed(*theirs) if theirs else []
        if old is None:
            return [] if theirs else self._added(*new)
        if theirs is None or old[1].code == new[1].code:
            return []
        return self._redirected(old[1], new, theirs)

    def _removed(self, label: Piece, section: Section) -> list[Edit]:
        is_wanted = any(
            key in self.new or key not in self.old
            for key, (_, other) in self._theirs.items()
            if other is section
        )
        first, last = (label, label) if is_wanted else (section.labels[0], section.pieces[-1])
        return [removal(self._source, first.start, last.end)]

    def _added(self, label: Piece, section: Section) -> list[Edit]:
        keys = list(self.new)
        at = next(index for index, key in enumerate(keys) if self.new[key][0] is label)
        near = [
            key for key in (*reversed(keys[:at]), *keys[at + 1 :]) if key in self._theirs and key in self.old
        ]
        sibling = next((key for key in near if self.new[key][1] is section), None)
        if sibling:
            twin = self._theirs[sibling][0]
            text, indent = self._text([label], twin).strip(), self._source.indent_at(twin.start)
            if keys.index(sibling) > at:
                return [insertion(self._source, twin.start, f"{text}\n{indent}", (0, at))]
            return [
                insertion(
                    self._source, line_end(self._source, twin.end) or twin.end, f"\n{indent}{text}", (0, at)
                )
            ]
        if not near or (section.falls_through and section is not self.new[keys[-1]][1]):
            raise ConflictError(f"{quoted(label)} has no sure place among the twin's labels")
        return [self._beside(self._theirs[near[0]][1], section.pieces, is_before=keys.index(near[0]) > at)]

    def _beside(self, neighbour: Section, pieces: Sequence[Piece], *, is_before: bool) -> Edit:
        earlier = [
            section
            for _, section in self._theirs.values()
            if section.labels[0].index < neighbour.labels[0].index
        ]
        previous = (earlier[-1] if earlier else None) if is_before else neighbour
        if previous and previous.falls_through:
            raise ConflictError(
                f"the twin's {quoted(previous.labels[0])} falls through to where the new label would go"
            )
        switch = neighbour.labels[0].parent
        end = previous.pieces[-1].end if previous else switch.end if switch else 0
        return insertion(
            self._source,
            line_end(self._source, end) or end,
            self._text(pieces, neighbour.labels[0]),
            (1 << 20, pieces[0].index),
        )

    def _text(self, pieces: Sequence[Piece], model: Piece) -> str:
        origin = self._target.routine.source.indent_at(pieces[0].start)
        return run_text(
            self._target, pieces, self._target.indenter(origin, self._source.indent_at(model.start))
        )

    def _redirected(
        self, old: Section, new: tuple[Piece, Section], theirs: tuple[Piece, Section]
    ) -> list[Edit]:
        """The label now leads to other code."""
        (label, section), (twin_label, twin) = new, theirs
        was, now, has = ([p for p in s.body if p.atoms and p.head != "break"] for s in (old, section, twin))
        if len(now) == 1 and has and same(self._target, now[0].words, has[-1].words):
            return []
        if (
            len(was) != 1
            or not has
            or not same(self._target, was[0].words, has[-1].words)
            or section.falls_through
        ):
            raise ConflictError(f"{quoted(label)} leads to other code now, and the twin has its own for it")
        if len(twin.labels) == 1 and len(now) == 1:
            return Merger(self._target, now[0], has[-1]).merge(was[0].words, now[0].words, has[-1].words)
        if len(has) > 1:
            raise ConflictError(f"{quoted(label)} leads to other code now, and the twin has its own for it")
        return [
            *self._removed_from(twin_label, twin),
            self._beside(twin, [label, *section.body], is_before=False),
        ]

    def _removed_from(self, label: Piece, section: Section) -> list[Edit]:
        last = label if len(section.labels) > 1 else section.pieces[-1]
        return [removal(self._source, label.start, last.end)]


def switch_edits(target: Target, header: Step, hunk: Sequence[Step]) -> list[Edit]:
    switch = _Switch(target, header)
    pieces = {piece for step in hunk for piece in step.versions}
    touched = [
        key
        for labels in (switch.new, switch.old)
        for key, (_, section) in labels.items()
        if pieces & set(section.pieces)
    ]
    return [edit for label in dict.fromkeys(touched) for edit in switch.edits(label)]
