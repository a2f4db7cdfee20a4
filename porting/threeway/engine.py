"""Runs a port from start to finish: make the edits, check the result, and decline whatever fails."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from analysis.errors import InputError
from porting.model import FileEdit, Port
from porting.threeway.checks import Fault, new_faults
from porting.threeway.dropped_parameters import dropping_edits
from porting.threeway.hunks import entries_of
from porting.threeway.ledger import Entry, decline_overlaps, propagate
from porting.threeway.matching.world import World
from porting.threeway.reading.model import Source
from porting.threeway.reading.outline import read_source
from porting.threeway.round_trip import as_present
from porting.threeway.siblings import sibling_notes
from porting.threeway.tidying import tidied
from porting.threeway.writing.edits import Edit, edited
from porting.threeway.writing.guards import turning_edits
from porting.threeway.writing.ranks import raising_edits

MAX_FILE_BYTES = 2_000_000
_PREPARATIONS = (
    (turning_edits, "The twin's bounds check took CUDA's form, which the change needs."),
    (raising_edits, "The twin's range gained a dimension, which the change needs."),
    (dropping_edits, "The twin gained a parameter that CUDA had, and had not used until now."),
)

_Entries = Callable[[World], Iterable[Entry]]


def read(path: str, content: bytes, *, is_cuda: bool = False) -> Source:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} has {len(content):,} bytes, and the port reads at most {MAX_FILE_BYTES:,}")
    if b"\0" in content:
        raise InputError(f"{path} is binary or UTF-16; save it as UTF-8")
    try:
        return read_source(path, content, is_cuda=is_cuda)
    except RecursionError:
        raise InputError(f"{path} nests its blocks too deeply to be ported") from None


def port_worlds(worlds: Sequence[World], entries_for: _Entries = entries_of) -> Port:
    port = _best_port(worlds, entries_for)
    return as_present(worlds, port, lambda others: _best_port(others, entries_of)) or port


def _best_port(worlds: Sequence[World], entries_for: _Entries) -> Port:
    """Where hunks are declined, a kernel that first takes CUDA's form may take them all."""
    port = _port(worlds, entries_for)
    units = {hunk.unit for hunk in port.declined}
    kernels = [
        (world, r)
        for world in worlds
        for r in world.revisions
        if r.before and r.after and r.after.is_kernel and r.after.title in units
    ]
    for prepare, how in _PREPARATIONS:
        edits = [edit for world, kernel in kernels for edit in prepare(world, kernel)]
        if edits and (retry := _prepared_port(worlds, entries_for, edits)):
            return replace(retry, adaptations=(how, *retry.adaptations))
    return port


def _prepared_port(worlds: Sequence[World], entries_for: _Entries, edits: list[Edit]) -> Port | None:
    """None unless it is a full port, which changes each prepared file further."""
    prepared = {
        source: read(source.path, edited(source, edits).encode("latin-1"), is_cuda=source.is_cuda)
        for source in {edit.source for edit in edits}
    }
    port = _port([world.with_sources(prepared) for world in worlds], entries_for)
    originals = {source.path: source.text.encode("latin-1") for source in prepared if not source.is_cuda}
    if not port.is_full or not originals.keys() <= {edit.path for edit in port.edits}:
        return None
    return replace(port, edits=tuple(replace(e, before=originals.get(e.path, e.before)) for e in port.edits))


def _port(worlds: Sequence[World], entries_for: _Entries) -> Port:
    for world in worlds:
        world.peers = [other for other in worlds if other is not world]
    entries = [entry for world in worlds for entry in entries_for(world)]
    decline_overlaps(entries)
    upstream = {name for world in worlds for name in world.after.top.locals}
    from_headers = {name for world in worlds for name in _undeclared(world)} - upstream
    from_headers |= {name for world in worlds for name in _called_ahead(world.after)}
    kept = {name for world in worlds for routine in world.after.routines for name in routine.locals}
    results = {
        old: tidied(old, new, kept) for old, new in _checked_results(entries, upstream, from_headers).items()
    }
    hunks = [
        replace(entry.hunk, snippet=entry.write_snippet()) if entry.is_declined else entry.hunk
        for entry in entries
    ]
    edits = [edit for entry in entries for edit in entry.edits]
    paths = [world.after.path for world in worlds]
    return Port(
        tuple(
            FileEdit(source.path, source.text.encode("latin-1"), text.encode("latin-1"))
            for source, text in results.items()
        ),
        tuple(sorted(hunks, key=lambda hunk: (paths.index(hunk.cuda_path), hunk.line))),
        tuple(dict.fromkeys(how for entry in entries for how in entry.adaptations)),
        tuple(dict.fromkeys(note for world in worlds for note in sibling_notes(world, edits))),
    )


def _undeclared(world: World) -> set[str]:
    """What upstream now uses without declaring it: a header or a macro does, and will for the twin."""
    after = world.after.top
    changed = [revision.after for revision in world.revisions[1:] if revision.after and revision.is_changed]
    local = {name for routine in after.walk() for name in routine.locals}
    return ((after.names & world.before.top.locals) - local) | {
        name
        for routine in changed
        for name in routine.names
        if not any(name in other.locals for other in routine.outermost.walk())
    }


def _called_ahead(source: Source) -> set[str]:
    """The functions that a file calls above their definitions, so that a header must declare them."""
    used: set[str] = set()
    declared: set[str] = set()
    found = set()
    for piece in source.top.pieces:
        if piece.routine and piece.routine.name in used - declared:
            found.add(piece.routine.name)
        declared.update(piece.declares)
        used |= piece.names - (piece.routine.locals if piece.routine else set())
    return found


def _checked_results(
    entries: list[Entry], upstream: set[str], from_headers: set[str]
) -> dict[Source, Source]:
    while True:
        propagate(entries)
        edits = [edit for entry in entries for edit in entry.edits]
        texts = {source: edited(source, edits) for source in dict.fromkeys(edit.source for edit in edits)}
        results = {
            source: read_source(source.path, text.encode("latin-1"))
            for source, text in texts.items()
            if text != source.text
        }
        translated = {edit.source for entry in entries if entry.is_translation for edit in entry.edits}
        faults = [
            (source, fault)
            for source, result in results.items()
            if source not in translated
            for fault in new_faults(source, result, upstream, from_headers)
        ]
        if not faults:
            return results
        for source, fault in faults:
            for entry in _culprits(entries, source, fault):
                entry.decline(fault.reason)


def _culprits(entries: list[Entry], source: Source, fault: Fault) -> list[Entry]:
    """The hunks that mention what is at fault, in the routine that holds it, if that narrows them down."""
    suspects = [entry for entry in entries if any(edit.source is source for edit in entry.edits)]
    spans = [(r.header.start, r.atoms[-1].end) for r in source.routines if r.title == fault.routine]
    subject = fault.reason.partition("`")[2].partition("`")[0]

    def is_about(entry: Entry) -> bool:
        touched = (edit.text + source.text[edit.start : edit.end] for edit in entry.edits)
        return bool(subject) and (subject in entry.provides or any(subject in text for text in touched))

    def is_within(entry: Entry) -> bool:
        return any(
            edit.source is source and start <= edit.start <= end
            for edit in entry.edits
            for start, end in spans
        )

    narrowed = [
        list(filter(test, suspects)) for test in (lambda e: is_about(e) and is_within(e), is_about, is_within)
    ]
    return next(filter(None, narrowed), suspects)
