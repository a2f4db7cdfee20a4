"""Puts new words between two of the twin's, with white space that suits both."""

import re

from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
)
from porting.threeway.reading.model import Source
from porting.threeway.writing.edits import ConflictError, Edit
from porting.threeway.writing.layout import Indenter
from porting.threeway.writing.render import Renderer


class Splicer:
    def __init__(self, source: Source, render: Renderer, indent: Indenter) -> None:
        self._source, self._render, self._indent = source, render, indent

    def splice(
        self, twin: Atoms, after: Atoms, left: Atom | None, right: Atom | None, following: Atom | None
    ) -> Edit:
        """Takes the spacing around the new words from upstream, but keeps the twin's line breaks."""
        if not (twin or left or right):
            raise ConflictError("the twin has nothing here to edit")
        start = left.outer_end if left else (twin[0] if twin else right or after[0]).outer_start
        end = right.outer_start if right else twin[-1].outer_end if twin else start
        old_lead = self._source.text[start : twin[0].outer_start] if twin else ""
        old_tail = self._source.text[twin[-1].outer_end if twin else start : end]
        lead = self._gap(old_lead if twin else None, after[0], left) if after and left else ""
        if not right:
            tail = ""
        elif after or not twin:
            tail = (
                self._gap(old_tail, following, after[-1])
                if left or twin
                else (following.space if following else " ")
            )
        else:
            tail = self._gap(old_lead if "\n" in old_lead else old_tail, following, left) if left else ""
        text = lead + self._indent(self._render(after)) + tail
        is_glued = re.fullmatch(
            r"\w\w", (self._source.text[start - 1 : start] + text)[-1:] + self._source.text[end : end + 1]
        )
        return Edit(self._source, start, end, text + " " * bool(is_glued))

    def _gap(self, twin_gap: str | None, word: Atom | None, previous: Atom | None) -> str:
        if twin_gap and (twin_gap.strip() or "\n" in twin_gap):
            return twin_gap
        if word is None or previous is None:
            return twin_gap or ""
        if "\n" in word.space:
            return self._indent(word.space + "x")[:-1] if twin_gap is None else " "
        if not word.space and self._render.is_binary(word, previous):
            return " "
        if word.text == "*" == previous.text or (twin_gap and word.space):
            return twin_gap or " "
        return " " * bool(word.space or (word.text[:1].isalnum() and previous.text[-1:].isalnum()))
