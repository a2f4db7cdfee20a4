"""Ports every changed routine of one CUDA file, hunk by hunk, into ledger entries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from textwrap import dedent

from porting.model import Fate, Hunk
from porting.threeway.ledger import Entry
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.steps import Step
from porting.threeway.matching.world import World
from porting.threeway.reading.model import Form, Piece, Role, Routine, Source
from porting.threeway.snippets import snippet
from porting.threeway.writing.body import BodyPort
from porting.threeway.writing.captures import capture_edits
from porting.threeway.writing.definitions import borrowed_edits
from porting.threeway.writing.edits import ConflictError, CudaOnlyError, Edit
from porting.threeway.writing.orphans import explain_orphan
from porting.threeway.writing.signatures import signature_edits
from porting.threeway.writing.target import Effects, Target
from porting.threeway.writing.value_types import is_widening


def entries_of(world: World) -> Iterator[Entry]:
    for revision in world.revisions:
        if revision.before and revision.after and revision.is_changed:
            if not revision.owner and not world.twins[0].text:
                revision.twins.clear()
            entries = [entry for twin in revision.twins for entry in _routine_entries(world, revision, twin)]
            serves = _changed_interfaces(world, revision, set())
            for entry in entries if revision.twins else _orphan_entries(world, revision):
                entry.serves |= serves
                yield entry


def _changed_interfaces(world: World, revision: Revision, found: set[str]) -> set[str]:
    """The function if its parameters changed, and likewise each that passes its own on to it."""
    old, new = revision.versions[0], revision.latest
    if new.name not in found and old.parameter_names != new.parameter_names:
        found.add(new.name)
        for caller in world.revisions:
            if new.name in caller.latest.names and not caller.latest.is_scope:
                _changed_interfaces(world, caller, found)
    return found


def _header_step(revision: Revision) -> list[Step]:
    before, after = revision.versions
    return [Step(before.header, after.header)] if before.header.text != after.header.text else []


def _routine_entries(world: World, revision: Revision, twin: Routine) -> list[Entry]:
    target = Target.of(world, world.counterpart(revision, twin))
    body = BodyPort(target)
    entries = []
    is_lambda = revision.latest.form is Form.LAMBDA
    headers = Step(revision.versions[0].header, revision.latest.header)
    captures = _attempt(target, [headers], lambda: capture_edits(target)) if is_lambda else None
    if captures and captures.hunk.fate is not Fate.ALREADY_PRESENT:
        entries.append(captures)
    elif header := _header_step(revision):
        entries.append(_attempt(target, header, lambda: signature_edits(target)))
        entries[0].provides |= {routine.name for routine in revision.versions if routine.name}
        entries[0].changes_interface = not entries[0].stands_alone
    entries += [_attempt(target, hunk, partial(body.edits, hunk)) for hunk in body.hunks()]
    _follow_types(target, body, entries)
    finishing = [edit for edit in body.finishing_edits() if not edit.is_idle]
    carriers = [entry for entry in entries if entry.is_ported and not entry.stands_alone]
    if not carriers and any(not edit.is_cosmetic or edit.text.strip() for edit in finishing):
        carriers = [entry for entry in entries if entry.hunk.fate in (Fate.ALREADY_PRESENT, Fate.PORTED)]
    for entry in carriers[:1]:
        entry.edits += finishing
        entry.stands_alone = False
        entry.hunk = replace(entry.hunk, fate=Fate.PORTED, reason="")
    return entries


def _follow_types(target: Target, body: BodyPort, entries: list[Entry]) -> None:
    """The edits belong to the first hunk that is ported, or to a lambda's parameters, which need none."""
    present = [entry for entry in entries if entry.hunk.fate is Fate.ALREADY_PRESENT]
    for entry in ([entry for entry in entries if entry.is_ported] or present)[:1]:
        target.effects = Effects()
        try:
            entry.edits += [edit for edit in body.retyping_edits() if not edit.is_idle]
            if entry.edits and not entry.is_ported:
                entry.hunk = replace(entry.hunk, fate=Fate.PORTED, reason="")
        except ConflictError as error:
            for other in entries:
                other.stands_alone = False
            entry.decline(str(error))


def _orphan_entries(world: World, revision: Revision) -> list[Entry]:
    target = Target(world, revision, world.twins[0])
    steps = _header_step(revision) + [step for step in world.steps(revision) if step.is_changed]
    if not steps:
        return []
    entry = _attempt(target, steps, lambda: explain_orphan(target, steps))
    entry.provides = (
        {routine.name for routine in revision.versions}
        if _header_step(revision) or revision.latest.is_kernel
        else set()
    )
    entry.serves = {revision.latest.name} if revision.latest.form is Form.FUNCTION else set()
    return [entry]


def _attempt(target: Target, steps: Sequence[Step], port: Callable[[], list[Edit]]) -> Entry:
    entry = _entry(target, steps)
    target.effects = Effects()
    try:
        edits = port()
        brought: set[str] = set()
        while name := next((name for name in target.effects.borrowed if name not in brought), None):
            brought.add(name)
            edits += borrowed_edits(target, name)
    except CudaOnlyError as error:
        entry.hunk = replace(entry.hunk, fate=Fate.CUDA_ONLY, reason=str(error))
    except ConflictError as error:
        entry.decline(str(error))
    else:
        entry.edits = [edit for edit in (*edits, *target.effects.edits) if not edit.is_idle]
        _locate(entry, target, steps)
    if entry.hunk.fate is not Fate.CUDA_ONLY:
        entry.write_snippet = lambda: snippet(target, steps)
    return entry


def _locate(entry: Entry, target: Target, steps: Sequence[Step]) -> None:
    if entry.edits:
        first = entry.edits[0]
        entry.adaptations = target.effects.adaptations
        entry.hunk = replace(
            entry.hunk,
            sycl_path=first.source.path,
            sycl_line=first.source.line_of(first.start) + first.text.startswith("\n"),
        )
        return
    twin = next((step.twin for step in steps if step.twin), target.twin.header if target.twin else None)
    line = target.source.line_of(twin.start) if twin else None
    entry.hunk = replace(
        entry.hunk, fate=Fate.ALREADY_PRESENT, reason="the twin needs no change for it", sycl_line=line
    )


def _entry(target: Target, steps: Sequence[Step]) -> Entry:
    revision = target.revision
    before, after = revision.versions[0], revision.latest
    old, new = [step.before for step in steps if step.before], [step.after for step in steps if step.after]
    line = after.source.line_of(new[0].start) if new else before.source.line_of(old[0].start)
    diff = "\n".join([*_lines(before.source, old, "-"), *_lines(after.source, new, "+")])
    declared = {name for piece in (*old, *new) for name in piece.declares}
    unit = after.title or min(declared, default="")
    hunk = Hunk(
        after.source.path, line, unit, Fate.PORTED, "", diff, target.source.path if target.twin else ""
    )
    entry = Entry(hunk, revision, {name for piece in (*old, *new) for name in piece.names})
    entry.stands_alone = all(
        step.before and step.after and is_widening(step.before.words, step.after.words) for step in steps
    )
    if after.is_scope:
        entry.group = (
            entry
            if not any(
                p.role in (Role.OPEN, Role.CLOSE) or p.head.startswith(("#if", "#el", "#end"))
                for p in (*old, *new)
            )
            else revision
        )
        entry.provides, entry.is_new_definition, entry.changes_interface = declared, not old, bool(old)
        entry.mentions -= declared
        if any(piece.head == "#include" for piece in new):
            entry.provides = (
                after.names
                - before.names
                - {name for routine in after.walk() for name in routine.locals}
                - target.world.vocabulary
            )
            entry.is_new_definition, entry.is_include = False, True
            entry.mentions |= {PurePosixPath(piece.words[-1].key[1:-1]).name for piece in new if piece.words}
        entry.needs_all = any(piece.head == "#include" for piece in old)
    elif after.is_kernel and not entry.stands_alone:
        entry.provides, entry.changes_interface = {before.name, after.name}, True
    elif any(piece.variables for piece in new):
        entry.mentions |= {
            name for launch in after.launches if declared & launch.names for name in launch.names
        }
    labels = {name for piece in new if piece.role is Role.LABEL for name in piece.names}
    entry.provides |= labels - before.source.top.names
    if after.form is Form.LAMBDA and revision.owner and not revision.owner.latest.is_scope:
        entry.group = revision.owner
    return entry


def _lines(source: Source, pieces: Sequence[Piece], sign: str) -> list[str]:
    numbers = {
        number
        for piece in pieces
        for number in range(source.line_of(piece.start), source.line_of(piece.end) + 1)
    }
    lines = source.text.split("\n")
    text = dedent("\n".join(lines[number - 1].rstrip("\r") for number in sorted(numbers)))
    return (
        [sign + line for line in text.encode("latin-1").decode(errors="replace").split("\n")]
        if numbers
        else []
    )
