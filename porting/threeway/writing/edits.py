"""Edits of a twin's text, and the two ways in which making one can stop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from porting.threeway.reading.atoms import Atoms
from porting.threeway.reading.lexer import starts_line
from porting.threeway.reading.model import Source


class ConflictError(Exception):
    """The edit cannot be carried over safely. The message says why."""


class CudaOnlyError(Exception):
    """The edit has nothing to change in the twin. The message says why."""


@dataclass(frozen=True, slots=True)
class Edit:
    """`order` sorts insertions at one place. A cosmetic edit gives way to any other that it overlaps."""

    source: Source
    start: int
    end: int
    text: str
    order: tuple[int, int] = (0, 0)
    is_cosmetic: bool = False

    @property
    def is_idle(self) -> bool:
        return self.source.text[self.start : self.end] == self.text

    def overlaps(self, other: "Edit") -> bool:
        return self.source is other.source and self.start < other.end and other.start < self.end


def replacement(source: Source, words: Atoms, text: str) -> Edit:
    return Edit(source, words[0].outer_start, words[-1].outer_end, text)


def insertion(source: Source, at: int, text: str, order: tuple[int, int] = (0, 0)) -> Edit:
    return Edit(source, at, at, text, order)


def ordered(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end, edit.order))


def edited(source: Source, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end` with the edits that lie in it, in the file's own line endings."""
    end = len(source.text) if end is None else end
    within = [edit for edit in edits if edit.source is source and start <= edit.start and edit.end <= end]
    firm = [edit for edit in within if not edit.is_cosmetic]
    chosen = firm + [e for e in within if e.is_cosmetic and not any(e.overlaps(other) for other in firm)]
    parts, at = [], start
    for edit in ordered(chosen):
        if edit.start < at < edit.end and not edit.text:  # Two removals may claim one line break.
            at = edit.end + len(source.newline) * source.text.startswith(source.newline, edit.end)
        elif edit.start >= at:
            parts += [
                source.text[at : edit.start],
                edit.text.replace("\r\n", "\n").replace("\n", source.newline),
            ]
            at = edit.end
    return "".join([*parts, source.text[at:end]])


def list_edits(
    source: Source, items: Sequence[Atoms], entries: Sequence[int | str], empty_at: int, separator: str = ", "
) -> list[Edit]:
    """Makes a comma-separated list hold `entries`: the indices of kept items, and the text of new ones."""
    is_column = len(items) > 1 and all(starts_line(item[0]) for item in items[1:])
    if is_column:
        separator = separator.rstrip() + "\n" + source.indent_at(items[-1][0].start)
    edits, previous, new = [], -1, list[str]()
    for entry in [*entries, len(items)]:
        if isinstance(entry, str):
            new.append(entry)
            continue
        if previous >= 0 and (new or entry > previous + 1):
            start, end = items[previous][-1].outer_end, items[entry - 1][-1].outer_end
            edits.append(Edit(source, start, end, "".join(separator + text for text in new)))
        elif previous < 0 and entry < len(items) and (new or entry):
            start, end = items[0][0].outer_start, items[entry][0].outer_start
            edits.append(Edit(source, start, end, "".join(text + separator for text in new)))
        elif previous < 0 and entry == len(items):
            start, end = (items[0][0].outer_start, items[-1][-1].outer_end) if items else (empty_at, empty_at)
            edits.append(Edit(source, start, end, separator.join(new)))
        previous, new = entry, []
    return edits
