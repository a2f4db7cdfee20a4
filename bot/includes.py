"""What lies around a CUDA file on this machine: its headers, and the file that includes it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from analysis.errors import InputError

_MAKEFILE_BYTES = 100_000
_MAX_NEIGHBOURS = 200
_SOURCES = (".cu", ".cpp", ".cc", ".c")
_SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include")


class Includes:
    def __init__(self, file: Path, folders: Iterable[Path], limit: int) -> None:
        self.file, self.limit = file, limit
        self.folders = (file.parent, *folders, *_makefile_folders(file.parent))

    def read(self, name: str) -> bytes | None:
        found = _find(name, self.folders)
        return read_source(found, self.limit) if found else None

    def is_beside_source(self, name: str) -> bool:
        return (self.file.parent / name).is_file()

    def exists(self, name: str) -> bool:
        """Whether a compiler here would find `<name>`."""
        listed = os.pathsep.join(os.environ.get(each, "") for each in ("CPATH", "CPLUS_INCLUDE_PATH"))
        system = [*map(Path, (*filter(None, listed.split(os.pathsep)), *_SYSTEM_FOLDERS))]
        return bool(_find(name, (*self.folders, *system, *Path(_SYSTEM_FOLDERS[0]).glob("*-linux-*"))))

    def prelude(self) -> tuple[str, bytes] | None:
        """The name of a source that includes the file, and its text up to there."""
        folder = self.file.absolute().parent
        for place, prefix in ((folder, ""), (folder.parent, f"{folder.name}/")):
            line = rb'^[ \t]*#[ \t]*include[ \t]*"(?:\./)?%s"' % re.escape(
                os.fsencode(prefix + self.file.name)
            )
            for path in _sources_in(place):
                text = read_source(path, self.limit)
                found = re.search(line, text, re.MULTILINE)
                if found and _is_complete(before := text[: found.start()]):
                    return ("../" if prefix else "") + path.name, before
        return None


def read_source(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for the translator to refuse the file."""
    try:
        with path.open("rb") as stream:
            return stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _find(name: str, folders: Iterable[Path]) -> Path | None:
    return next((path for folder in folders if os.path.isfile(path := folder / name)), None)  # noqa: PTH113


def _sources_in(folder: Path) -> list[Path]:
    found = sorted(path for path in folder.glob("*") if path.suffix in _SOURCES)[:_MAX_NEIGHBOURS]
    return [path for path in found if path.is_file() and os.access(path, os.R_OK)]


def _is_complete(text: bytes) -> bool:
    """Whether it leaves no comment, conditional or brace open."""
    pairs = ((rb"/\*", rb"\*/"), (rb"#\s*if", rb"#\s*endif"), (rb"\{", rb"\}"))
    return b"\0" not in text and all(len(re.findall(a, text)) == len(re.findall(b, text)) for a, b in pairs)


def _makefile_folders(folder: Path) -> list[Path]:
    """The `-I` folders of the nearest Makefile, which is read as text and never run."""
    for place in (folder.absolute(), *folder.absolute().parents[:2]):
        if (makefile := place / "Makefile").is_file():
            text = os.fsdecode(read_source(makefile, _MAKEFILE_BYTES))
            plain = dict(re.findall(r"^(\w+) *[:?]?= *([\w./+-]{1,200}) *$", text, re.MULTILINE))
            text = re.sub(r"\$[({](\w+)[)}]", lambda found: plain.get(found[1], found[0]), text)  # noqa: B023
            return [place / name for name in re.findall(r"(?<!\S)-I *([\w.+-][\w./+-]*)(?!\S)", text)]
    return []
