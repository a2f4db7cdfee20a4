"""Tells a twin that has the whole change already: undoing the change and porting it again gives it back."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from porting.model import Fate, Port
from porting.threeway.matching.world import World
from porting.threeway.reading.outline import read_source

_SHORTEST_LINE = 16


def as_present(worlds: Sequence[World], port: Port, run: Callable[[Sequence[World]], Port]) -> Port | None:
    """None unless the twins are just what this port makes of some earlier twins."""
    if port.edits and port.is_full and all((e.before or b"").split() == e.after.split() for e in port.edits):
        return _all_present(port)
    if not _may_be_second(port) or not all(source.text for world in worlds for source in world.twins):
        return None
    undone = run([World(w.after, w.before, w.twins, lambda *_: None, w.headers) for w in worlds])
    if not (undone.is_full and undone.edits):
        return None
    twins = {source.path: source for world in worlds for source in world.twins}
    earlier = {twins[edit.path]: read_source(edit.path, edit.after) for edit in undone.edits}
    earlier_worlds = [world.with_sources(earlier) for world in worlds]
    redone = run(earlier_worlds)
    # Undoing a statement that upstream repeats could have taken the twin's only copy of it.
    if _unmatched(earlier_worlds) > _unmatched(worlds):
        return None
    given = {edit.path: (edit.before or b"").split() for edit in undone.edits}
    if not redone.is_full or {edit.path: edit.after.split() for edit in redone.edits} != given:
        return None
    return _all_present(redone)


def _all_present(port: Port) -> Port:
    present = (
        replace(hunk, fate=Fate.ALREADY_PRESENT, reason="the twin needs no change for it", sycl_line=None)
        if hunk.fate is Fate.PORTED
        else hunk
        for hunk in port.hunks
    )
    return Port((), tuple(present), (), ())


def _unmatched(worlds: Sequence[World]) -> int:
    """How many of the statements that upstream keeps have no place in the twins."""
    return sum(
        step.twin is None and not step.is_changed
        for world in worlds
        for revision in world.revisions
        if revision.is_changed
        for twin in revision.twins
        for step in world.counterpart(revision, twin).steps
    )


def _may_be_second(port: Port) -> bool:
    """Two more ports are worth their time only if something of this one was found in the twin."""
    present = sum(hunk.fate is Fate.ALREADY_PRESENT for hunk in port.hunks)
    if port.declined:
        return (
            present > 0
            and 2 * present >= sum("goes together" not in hunk.reason for hunk in port.declined) - 1
        )
    for edit in port.edits:
        old, new = ([line.strip() for line in text.splitlines()] for text in (edit.before or b"", edit.after))
        added = (
            line for line in set(new) if len(line) > _SHORTEST_LINE and new.count(line) > old.count(line)
        )
        if (found := [line in old for line in added]) and all(found):
            return True
    return bool(port.edits) and 2 * present > len(port.hunks)
