"""Translates CUDA to SYCL, with no CUDA headers and no compile database."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from porting.model import Dialect, Translation
from porting.translate.settings import DEFAULT_SETTINGS, TranslateSettings

__all__ = ["UNDECLARED", "Surroundings", "translate"]

UNDECLARED = "this name has no mapping, and is not declared in the file or its headers"


class Surroundings(NamedTuple):
    """What a caller that has the source's folder can add."""

    keep_header: Callable[[str], bool] | None = None
    """Whether a local header that needs no change may stay an `#include`."""
    has_header: Callable[[str], bool] | None = None
    """Whether a header in `<>` exists. It is never read."""
    prelude: tuple[str, bytes] | None = None
    """A path and a text to put before the source."""


def translate(
    source: bytes,
    path: str,
    *,
    dialect: Dialect | None = None,
    settings: TranslateSettings = DEFAULT_SETTINGS,
    read_header: Callable[[str], bytes | None] | None = None,
    surroundings: Surroundings = Surroundings(),  # noqa: B008
) -> Translation:
    """Each kernel `k(...)` becomes a launcher `k(c2s::launch(grid, block, bytes, queue), ...)`.

    `read_header` is given a path relative to the source's folder. The headers that it finds are translated
    and inlined. Raises InputError for what is not text, or is past the limits.
    """
    # The settings and mappings are read by commands that must start without the parser.
    from porting.translate.reading.source import load
    from porting.translate.translator import run

    keep_header, has_header, prelude = surroundings
    loaded = load(source, path, settings, read_header, prelude)
    result = run(loaded, path, dialect or settings.dialect, settings.load_mappings(), keep_header, has_header)
    if prelude:
        note = f"the start of {prelude[0]} is put first, since it includes this file and declares its names"
        result = replace(result, adaptations=(note, *result.adaptations))
    code = (
        result.code.replace(b"\n", b"\r\n")
        if 2 * source.count(b"\r\n") > source.count(b"\n")
        else result.code
    )
    return replace(result, code=b"\xef\xbb\xbf" * source.startswith(b"\xef\xbb\xbf") + code)
