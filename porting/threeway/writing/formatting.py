"""What follows from an edit without changing the code's meaning: braces, indentation and comments."""

import re

from porting.threeway.matching.steps import Step
from porting.threeway.reading.launches import command_group_of
from porting.threeway.reading.model import Piece, Role
from porting.threeway.writing.edits import Edit, insertion
from porting.threeway.writing.layout import Indenter, comment_above, line_end, line_start, removal
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target

_LINE_INDENT = re.compile(r"(?<=\n)[ \t]*(?=[^\s#])")


def _indents(target: Target, step: Step) -> tuple[str, str]:
    """Upstream's indentation that the twin's stands for, and the twin's."""
    assert step.twin
    is_shifted = step.before and step.after and step.before.depth != step.after.depth
    version, piece = (0, step.versions[0]) if is_shifted or not step.after else (-1, step.latest)
    origin = target.revision.versions[version].source.indent_at(piece.start)
    return origin, target.source.indent_at((command_group_of(step.twin) or step.twin).start)


def indenter_at(target: Target, around: Surroundings, first: Step, last: Step, place: int) -> Indenter:
    """For new code after the twin's piece at `place`."""
    assert target.twin
    previous, following = around.anchors(first, last)
    near = [step for step in (previous, following) if step and step.twin and step.twin.end > step.twin.start]
    if previous and previous.twin and previous.twin.index != place:
        near.reverse()
    near.sort(key=lambda step: step.latest.role is not first.latest.role is Role.LABEL)
    near.sort(
        key=lambda step: (
            step.latest.role is Role.DIRECTIVE
            or line_start(target.source, step.twin.start if step.twin else 0) is None
        )
    )
    if near:
        return target.indenter(*_indents(target, near[0]))
    return target.indenter(
        target.routine.source.indent_at(target.routine.header.start),
        target.source.indent_at(target.twin.header.start),
    )


def functor_maker(piece: Piece) -> Piece | None:
    """The statement just above a launch that constructs its functor."""
    launch = piece.launch
    makers = launch.setup if launch and not launch.kernel else []
    return makers[0] if makers and makers[0].index + 1 == piece.index else None


def case_scopes(target: Target) -> list[Edit]:
    """A launch that upstream moves under a `case` needs braces there for its functor's variable."""
    assert target.pair
    edits = []
    for step in (s for s in target.pair.steps if s.before and s.after and s.twin and functor_maker(s.twin)):
        maker, (was, now) = step.twin and functor_maker(step.twin), (p.parent for p in step.versions)
        if maker and step.twin and now and now.head == "switch" and not (was and was.head == "switch"):
            indent = target.source.indent_at(maker.start)
            edits += [
                insertion(target.source, maker.start, f"{{\n{indent}", (9, 0)),
                insertion(target.source, step.twin.end, f"\n{indent}}}", (-9, 0)),
            ] * (maker.parent is None or bool(maker.parent.atoms))
    return edits


def reindentation(target: Target) -> list[Edit]:
    """For the code that upstream wrapped or unwrapped, with the twin's own lines in it."""
    assert target.pair
    edits, previous = [], None
    for step in (step for step in target.pair.steps if step.twin and step.before and step.after):
        assert step.twin and step.before and step.after
        old, new = (
            routine.source.indent_at(piece.start)
            for routine, piece in zip(target.revision.versions, step.versions, strict=True)
        )
        if step.before.depth == step.after.depth or old == new:
            previous = None
            continue
        group = command_group_of(step.twin)
        first, last = (group, group.partner) if group and group.partner else (step.twin, step.twin)
        first = functor_maker(step.twin) or first
        current = target.source.indent_at(first.start)
        unit = target.idioms.indent_unit
        shift = Indenter(current, target.indenter(old, current).indent(new), unit, unit)
        start = (
            previous.end
            if previous and previous.end < first.start
            else comment_above(target.pair.twin, first).start - len(current)
        )
        for line in _LINE_INDENT.finditer(target.source.text, max(start - 1, 0), last.end):
            edits.append(
                Edit(target.source, line.start(), line.end(), shift.indent(line[0]), is_cosmetic=True)
            )
        previous = last
    return edits


def unwrapping(target: Target, around: Surroundings) -> list[Edit]:
    """For the twin's own lines in a block whose braces go."""
    assert target.pair
    source, edits = target.source, list[Edit]()
    for step in target.pair.steps:
        block = step.twin if step.twin and step.twin.role is Role.OPEN and not step.after else None
        inner = _contents(target, block) if block and block.partner else []
        kept = [s.versions for piece in inner if (s := around.claims.get(piece)) and s.before and s.after]
        if block and inner and all(after.depth < before.depth for before, after in kept):
            shift = Indenter(source.indent_at(inner[0].start), source.indent_at(block.start))
            edits += (
                Edit(source, line.start(), line.end(), shift.indent(line[0]), is_cosmetic=True)
                for line in _LINE_INDENT.finditer(source.text, block.end, inner[-1].end)
            )
    return edits


def comment_edits(target: Target, step: Step) -> list[Edit]:
    """The comment above a kept piece follows upstream, unless the twin has one of its own."""
    if not (step.before and step.after and step.twin and target.twin and target.revision.before):
        return []
    old, new = comment_above(target.revision.before, step.before), comment_above(target.routine, step.after)
    theirs, source = comment_above(target.twin, step.twin), target.source
    if (
        new.words in (old.words, theirs.words)
        or theirs.words != old.words
        or line_start(source, step.twin.start) is None
    ):
        return []
    indent = source.indent_at(step.twin.start)
    text = target.indenter(target.routine.source.indent_at(new.start), indent)(new.text)
    if not theirs.text:
        return [insertion(source, theirs.start, f"{text}\n{indent}", (-2, 0))]
    edit = Edit(source, theirs.start, theirs.end, text) if text else removal(source, theirs.start, theirs.end)
    return [Edit(source, edit.start, edit.end, edit.text, is_cosmetic=True)]


def brace_edits(target: Target, around: Surroundings, step: Step) -> list[Edit]:
    """For a block that both sides keep."""
    before, after, twin = step.before, step.after, step.twin
    assert before and after and after.partner and twin and twin.partner and target.pair
    source, close = target.source, twin.partner
    has_moved_end = target.pair.step_of[after.partner].before is None
    inner = target.pair.steps[step.index + 1 : target.pair.step_of[after.partner].index]
    is_copy = all(other.twin and other.twin.text == other.versions[0].text for other in (step, *inner))
    is_edited = has_moved_end or before.text != after.text or any(other.is_changed for other in inner)
    if not (is_edited or is_copy):
        return []  # Braces alone are formatting, which follows only into a plain copy of CUDA's code.
    if (
        not twin.brace
        and after.brace
        and (not before.brace or has_moved_end or _has_new_children(target, step))
    ):
        edits = [insertion(source, twin.end, " {", (twin.index, -1))]
        end = line_end(source, close.end) or close.end
        is_one_line = "\n" not in source.text[twin.end : end] and not _has_new_children(target, step)
        closing = " }" if is_one_line else f"\n{source.indent_at(twin.start)}}}"
        return edits + [insertion(source, close.end if is_one_line else end, closing, (close.index, -1))] * (
            not has_moved_end
        )
    if loses_braces(target, around, step):
        assert twin.brace
        return [
            removal(source, twin.brace.start, twin.end),
            *[removal(source, close.start, close.end)] * (not has_moved_end),
        ]
    return []


def loses_braces(target: Target, around: Surroundings, step: Step) -> bool:
    before, after, twin = step.before, step.after, step.twin
    if not (before and after and twin and twin.partner and before.brace and twin.brace) or after.brace:
        return False
    return is_one_statement(target, around, after) and not any(map(around.is_own, _contents(target, twin)))


def is_one_statement(target: Target, around: Surroundings, block: Piece) -> bool:
    """Whether the twin, too, will have a single statement in this block, which has no braces upstream."""
    assert target.pair and target.twin and block.partner
    inner = [
        target.pair.step_of[piece].twin
        for piece in target.routine.pieces[block.index + 1 : block.partner.index]
    ]
    kept = [piece for piece in inner if piece]
    between = target.twin.pieces[kept[0].index : kept[-1].index] if kept else []
    is_double = any(piece.launch and piece.launch.setup and not piece.launch.kernel for piece in kept)
    is_double |= any(
        piece.role is Role.STATEMENT and sum(atom.key == ";" for atom in piece.atoms) > 1 for piece in kept
    )
    return not is_double and not any(
        around.is_own(piece) and piece.parent is kept[0].parent for piece in between
    )


def _contents(target: Target, block: Piece) -> list[Piece]:
    assert target.twin and block.partner
    return target.twin.pieces[block.index + 1 : block.partner.index]


def _has_new_children(target: Target, header: Step) -> bool:
    assert target.pair
    return any(
        len(step.versions) == 1 and step.latest.parent in header.versions for step in target.pair.steps
    )
