"""What each CUDA name becomes in SYCL. The facts are in the TOML files here, and in a project's settings."""

import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

SECTIONS = ("names", "calls", "typed", "library", "whole_warp", "runtime", "headers", "ptx")

_FAMILY = re.compile(r"\{([^{}]*)\}")
_CHOICE = re.compile(r"\$(\d)")
_SIGNATURE = re.compile(r"(?:([\w :]+) )?([\w:]+)\((.*)\)")
_PARAMETER = re.compile(r"(?:([\w ]+) )?(\w+|\.\.\.)(?: = (.+))?")
_PLAIN_VECTOR = re.compile(r"c2s::(?=plain\d<[\w ]+>\()")
_TYPE = re.compile(r"@(\w+)")


class Parameter(NamedTuple):
    type: str
    name: str
    default: str | None


class Call(NamedTuple):
    """One form of a function. `template` has `$name` for each parameter."""

    section: str
    result: str
    parameters: tuple[Parameter, ...]
    template: str
    counts: range
    """The numbers of arguments that it takes."""


class Obstacle(NamedTuple):
    what: str
    route: str


@dataclass
class Mappings:
    names: dict[str, str] = field(default_factory=dict)
    calls: dict[str, list[Call]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    ptx: dict[str, str] = field(default_factory=dict)
    declined: list[tuple[str, Obstacle]] = field(default_factory=list)
    _obstacles: re.Pattern[str] | None = None
    _typed: dict[str, set[int]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.names or name in self.calls

    def obstacle(self, name: str) -> Obstacle | None:
        """Why a name, header or PTX instruction that has no mapping cannot be left as it is."""
        if self._obstacles is None:
            self._obstacles = re.compile(
                "|".join(f"(?P<n{index}>{pattern})" for index, (pattern, _) in enumerate(self.declined))
            )
        found = self._obstacles.fullmatch(name)
        return self.declined[int(found.lastgroup[1:])][1] if found and found.lastgroup else None

    def header(self, name: str) -> str | None:
        """What replaces an included header: another, or "" for nothing. None if it is not known."""
        return self.headers.get(name, self.headers.get(name.partition("/")[0] + "/"))

    def is_library(self, name: str) -> bool:
        """Whether plain C++ has this function too."""
        return name in self.calls and self.calls[name][0].section == "library"

    def typed_positions(self, name: str) -> set[int]:
        """The arguments of a function whose types decide its translation."""
        if name not in self._typed:
            parameters = (enumerate(form.parameters) for form in self.calls[name])
            self._typed[name] = {at for listed in parameters for at, each in listed if each.type}
        return self._typed[name]

    def with_types(self, template: str) -> str:
        """`@name` is what the CUDA type of that name becomes."""
        if "@" not in template:
            return template
        typed = _TYPE.sub(lambda found: self.names.get(found[1], found[1]), template)
        return _PLAIN_VECTOR.sub("c2s::make_", typed)

    def add(self, section: str, entries: Mapping[str, str]) -> None:
        """Raises ValueError for an entry that is malformed."""
        for pattern, replacement in entries.items():
            for key, value in _family(pattern, replacement):
                if section in ("names", "headers", "ptx"):
                    getattr(self, section)[key] = value
                else:
                    name, call = _call(section, key, value)
                    self.calls.setdefault(name, []).append(call)


def _family(pattern: str, replacement: str) -> Iterator[tuple[str, str]]:
    """`{a,b:c}` in a key makes one entry for each choice. `$1` is the first choice: `a`, or `c`."""
    parts = _FAMILY.split(pattern)
    families = [[choice.partition(":") for choice in _choices(part)] for part in parts[1::2]]
    if any(not 0 < int(number) <= len(families) for number in _CHOICE.findall(pattern + replacement)):
        raise ValueError(f"{pattern}: a $ number refers to no {{...}} of the key")
    key, value = _format("\0".join(parts[::2])), _format(replacement)
    for number in range(len(families)):
        key = key.replace("\0", f"{{{len(families) + number}}}", 1)
    for chosen in product(*families):
        meant = [after if colon else before for before, colon, after in chosen]
        written = [before.replace("\1", "::") for before, _, _ in chosen]
        yield key.format(*meant, *written).replace("\1", "::"), value.format(*meant).replace("\1", "::")


def _choices(family: str) -> list[str]:
    return family.replace("::", "\1").split(",")


def _format(text: str) -> str:
    return _CHOICE.sub(lambda found: f"{{{int(found[1]) - 1}}}", text.replace("{", "{{").replace("}", "}}"))


def _call(section: str, signature: str, template: str) -> tuple[str, Call]:
    found = _SIGNATURE.fullmatch(signature)
    if not found:
        raise ValueError(f"{signature}: expected a signature such as 'name(a, b)'")
    parameters = _parameters(found[3])
    fewest = sum(each.default is None and each.name != "..." for each in parameters)
    counts = range(fewest, sys.maxsize if "..." in found[3] else len(parameters) + 1)
    return found[2], Call(section, found[1] or "", parameters, template, counts)


@cache
def _parameters(written: str) -> tuple[Parameter, ...]:
    parameters = []
    for each in filter(None, map(str.strip, written.split(","))):
        found = _PARAMETER.fullmatch(each)
        if not found:
            raise ValueError(f"'{each}' is not a parameter such as 'x', 'float x' or 'x = 0'")
        parameters.append(Parameter(found[1] or "", found[2], found[3]))
    return tuple(parameters)


@cache
def load_mappings(extra: tuple[tuple[str, tuple[tuple[str, str], ...]], ...] = ()) -> Mappings:
    """The built-in tables, where a project's entries replace all that they have for the same name."""
    mappings, own = Mappings(), Mappings()
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for section, entries in tomllib.loads(path.read_text(encoding="utf-8")).items():
            if section == "declined":
                mappings.declined += [(pattern, Obstacle(*words)) for pattern, words in entries.items()]
            else:
                mappings.add(section, entries)
    for section, pairs in extra:
        own.add(section, dict(pairs))
    for name in [*own.names, *own.calls]:
        mappings.names.pop(name, None)
        mappings.calls.pop(name, None)
    for table in ("names", "calls", "headers", "ptx"):
        getattr(mappings, table).update(getattr(own, table))
    return mappings
