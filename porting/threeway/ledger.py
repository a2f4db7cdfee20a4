"""The fate of each upstream hunk. Hunks that depend on each other land together or not at all."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from porting.model import Fate, Hunk
from porting.threeway.writing.edits import Edit, ordered


@dataclass(eq=False)
class Entry:
    """`group` is shared by the hunks of one routine. `provides` are the CUDA names whose meaning it sets."""

    hunk: Hunk
    group: object
    mentions: set[str]
    provides: set[str] = field(default_factory=set)
    changes_interface: bool = False
    """Then what uses `provides` cannot stay as it is."""
    serves: set[str] = field(default_factory=set)
    """Functions whose new parameters mean what upstream intends only with this hunk."""
    is_new_definition: bool = False
    is_include: bool = False
    stands_alone: bool = False
    """It is right whatever becomes of the rest of its routine."""
    needs_all: bool = False
    """It may go ahead only if nothing in its file is declined."""
    is_translation: bool = False
    """A whole file from the translator, which has checks of its own."""
    edits: list[Edit] = field(default_factory=list)
    adaptations: list[str] = field(default_factory=list)
    write_snippet: Callable[[], str] = str

    def decline(self, reason: str, fate: Fate = Fate.DECLINED) -> None:
        self.hunk = replace(self.hunk, fate=fate, reason=reason, sycl_line=None)
        self.edits, self.adaptations = [], []

    @property
    def is_ported(self) -> bool:
        return self.hunk.fate is Fate.PORTED

    @property
    def is_declined(self) -> bool:
        return self.hunk.fate is Fate.DECLINED


def decline_overlaps(entries: list[Entry]) -> None:
    owners = {
        edit: entry for entry in entries for edit in entry.edits if not edit.is_cosmetic and not edit.is_idle
    }
    last: dict[object, Edit] = {}
    for edit in ordered(owners):
        previous = last.get(edit.source)
        if previous and previous.overlaps(edit):
            if not previous.text and previous.end >= edit.end and not edit.text:
                continue
            if previous.text or edit.text or not _meet_in_white_space(previous, edit):
                owners[edit].decline("it collides with another edit at the same place in the twin")
        if previous is None or edit.end >= previous.end:
            last[edit.source] = edit


def _meet_in_white_space(first: Edit, second: Edit) -> bool:
    return not first.source.text[second.start : first.end].strip()


def propagate(entries: list[Entry]) -> None:
    is_settled = False
    is_partial = any(entry.hunk.fate in (Fate.DECLINED, Fate.CUDA_ONLY) for entry in entries)
    while not is_settled:
        is_settled = True
        declined = [entry for entry in entries if entry.is_declined]
        for entry in (entry for entry in entries if entry.is_ported):
            idle = _idle_users(entry, entries) if is_partial else []
            causes = [other for other in declined if _needs(entry, other) or other in idle]
            if causes:
                hunk = causes[0].hunk
                entry.decline(f"it goes together with the declined hunk at {hunk.cuda_path}:{hunk.line}")
            elif idle:
                entry.decline("only code that the twin does not have uses it", Fate.CUDA_ONLY)
            is_settled &= entry.is_ported


def _needs(entry: Entry, other: Entry) -> bool:
    if entry.group is other.group and not entry.stands_alone:
        return True
    if entry.needs_all and entry.hunk.cuda_path == other.hunk.cuda_path:
        return True
    is_left_behind = entry.changes_interface and not other.is_new_definition
    return bool((other.provides | other.serves) & entry.mentions) or (
        is_left_behind and bool(entry.provides & other.mentions)
    )


def _idle_users(entry: Entry, entries: list[Entry]) -> list[Entry]:
    """All that use a new definition or include, if none reaches the twin. Then it is of no use there."""
    if entry.is_include:
        rest = [e for e in entries if e.hunk.cuda_path == entry.hunk.cuda_path and not e.is_include]
        return [] if any(e.is_ported for e in rest) else [e for e in rest if e.is_declined]
    if not entry.is_new_definition:
        return []
    users = [other for other in entries if other is not entry and entry.provides & other.mentions]
    return users if all(user.hunk.fate in (Fate.DECLINED, Fate.CUDA_ONLY) for user in users) else []
