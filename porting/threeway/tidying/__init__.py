"""What a maintainer does after an edit: drop what is now unused, indent, and break long lines."""

from porting.threeway.reading.model import Source
from porting.threeway.tidying.indentation import indentation_edits
from porting.threeway.tidying.long_lines import with_lines_broken
from porting.threeway.tidying.unused import unused_edits
from porting.threeway.writing.edits import edited


def tidied(old: Source, new: Source, upstream_names: set[str]) -> str:
    if not old.text:
        return new.text
    edits = unused_edits(old, new, upstream_names) + indentation_edits(old, new)
    return with_lines_broken(old.text, edited(new, edits))
