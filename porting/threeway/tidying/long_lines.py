"""Where the twin keeps to a column limit, a list that the port took past it is broken as the twin's are."""

import re
from dataclasses import dataclass

_LIMITS = (80, 100, 120)
_NEAR = 12
_FEWEST_LINES = 12
_UNBREAKABLE = re.compile(r'["\'\\#\t]|//|/\*')
_BRACKET = re.compile(r"[(\[{]|(?<=\w)<(?=[^<= ])|[)\]}]|(?<=[^ -])>(?!=)|,")
_CONTINUATION = " " * 4


@dataclass(frozen=True, slots=True)
class _List:
    """`start` is after its bracket, or 0 if that is on an earlier line. Each cut is after a comma."""

    start: int
    cuts: list[int]


def with_lines_broken(old: str, new: str) -> str:
    kept = set(old.split("\n"))
    longest = max((len(line.rstrip()) for line in kept if not _UNBREAKABLE.search(line)), default=0)
    limit = next((limit for limit in _LIMITS if limit - _NEAR < longest <= limit), None)
    if limit is None or len(kept) < _FEWEST_LINES or 'R"' in new:
        return new
    hanging = [line for line in kept if line.rstrip().endswith("(") and "parallel_for" not in line]
    hangs = len(hanging) > sum(map(_is_open_list, kept))
    result = []
    for line in new.split("\n"):
        is_long = line not in kept and len(line.rstrip()) > limit and not _UNBREAKABLE.search(line)
        broken = _broken(line.rstrip(), limit, hangs=hangs) if is_long else []
        fits = broken and max(map(len, broken)) <= limit
        result += [part + "\r" * line.endswith("\r") for part in broken] if fits else [line]
    return "\n".join(result)


def _is_open_list(line: str) -> bool:
    return line.rstrip().endswith(",") and line.count("(") > line.count(")")


def _outermost_list(line: str) -> _List | None:
    starts, lists = [0], dict[tuple[int, int], list[int]]()
    for found in _BRACKET.finditer(line):
        if found[0] in "([{<":
            starts.append(found.end())
        elif found[0] != ",":
            starts = starts[:-1] or [0]
        elif found.end() < len(line) and line[starts[-1] - 1] != "<":
            lists.setdefault((len(starts), starts[-1]), []).append(found.end())
    return _List(min(lists)[1], lists[min(lists)]) if lists else None


def _broken(line: str, limit: int, *, hangs: bool) -> list[str]:
    """Items that hang go below their bracket, on one line or else one to a line. Others line up with it."""
    found = _outermost_list(line)
    if found is None or ";" in line[:-1]:
        return []
    margin = line[: len(line) - len(line.lstrip())]
    items = [line[a:b].strip() for a, b in zip([found.start, *found.cuts], [*found.cuts, None], strict=True)]
    if hangs and found.start:
        lines, indent = [line[: found.start]], margin + _CONTINUATION
        one_line = indent + " ".join(items)
        return lines + ([one_line] if len(one_line) <= limit else [indent + item for item in items])
    indent = " " * found.start or margin + "  " * items[0].startswith(": ")
    lines = [line[: found.cuts[0]]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) < limit:
            lines[-1] += " " + item
        else:
            lines.append(indent + item)
    return lines
