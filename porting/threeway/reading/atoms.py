"""Atoms: tokens, or runs of tokens that mean one thing, each with a key that CUDA and SYCL share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    NAME = auto()
    MEMBER = auto()
    KEYWORD = auto()
    LITERAL = auto()
    PUNCTUATION = auto()
    QUERY = auto()
    """A work-item's index or range."""
    DIRECTIVE = auto()
    LAMBDA = auto()
    """Device code inside a statement, which is ported as a routine of its own."""
    FOLDED = auto()
    """An operand that CUDA and the twin write in different ways. Its text is the twin's."""


@dataclass(slots=True, eq=False)
class Atom:
    """`space` is the white space and comments before it. `nest` is 1 or -1 for a bracket."""

    kind: Kind
    text: str
    key: str
    start: int
    end: int
    space: str = ""
    nest: int = 0
    parts: Sequence["Atom"] = ()
    wrap_start: int | None = None
    wrap_end: int | None = None
    """The limits of a wrapper that the neutral form leaves out, such as a cached load."""

    @property
    def outer_start(self) -> int:
        return self.start if self.wrap_start is None else self.wrap_start

    @property
    def outer_end(self) -> int:
        return self.end if self.wrap_end is None else self.wrap_end


Atoms = Sequence[Atom]


def fuse(atoms: Atoms, kind: Kind, key: str, nest: int = 0) -> Atom:
    return Atom(kind, spelling(atoms), key, atoms[0].start, atoms[-1].end, atoms[0].space, nest, atoms)


def spelling(atoms: Atoms) -> str:
    """The atoms on one line."""
    return "".join(" " * bool(at and atom.space) + atom.text for at, atom in enumerate(atoms))


def texts(atoms: Atoms) -> list[str]:
    return [atom.text.replace(" ", "") if atom.parts else atom.text for atom in atoms]


def keys(atoms: Atoms) -> list[str]:
    return [atom.key for atom in atoms]


def names(atoms: Atoms) -> set[str]:
    return {atom.key for atom in atoms if atom.kind is Kind.NAME}


def key_at(atoms: Atoms, at: int) -> str:
    return atoms[at].key if 0 <= at < len(atoms) else ""


def closer(atoms: Atoms, at: int) -> int:
    """The index of the bracket that closes the one at `at`, or the length if none does."""
    depth = 0
    for index in range(at, len(atoms)):
        depth += atoms[index].nest
        if depth <= 0:
            return index
    return len(atoms)


def opener(atoms: Atoms, at: int) -> int:
    """The index of the bracket that opens the one at `at`, or -1 if none does."""
    depth = 0
    for index in range(at, -1, -1):
        depth += atoms[index].nest
        if depth >= 0:
            return index
    return -1


def inside(atoms: Atoms, at: int) -> Atoms:
    return atoms[at + 1 : closer(atoms, at)]


def top_level(atoms: Atoms) -> Iterator[int]:
    """The indices of the atoms outside all brackets, opening brackets included."""
    at = 0
    while at < len(atoms):
        yield at
        at = closer(atoms, at) + 1 if atoms[at].nest > 0 else at + 1


def split(atoms: Atoms, separator: str = ",") -> list[Atoms]:
    if not atoms:
        return []
    cuts = [-1, *(at for at in top_level(atoms) if atoms[at].key == separator), len(atoms)]
    return [atoms[cuts[at] + 1 : cuts[at + 1]] for at in range(len(cuts) - 1)]


def unwrapped(atoms: Atoms) -> Atoms:
    while key_at(atoms, 0) == "(" and closer(atoms, 0) == len(atoms) - 1:
        atoms = atoms[1:-1]
    return atoms


@dataclass(frozen=True, slots=True)
class Call:
    """`name<template>(arguments)`. The two lists include their brackets, and either may be absent."""

    name: Atom
    template: Atoms
    parentheses: Atoms

    @property
    def arguments(self) -> list[Atoms]:
        return elements(self.parentheses)

    @property
    def length(self) -> int:
        return 1 + len(self.template) + len(self.parentheses)


def elements(group: Atoms) -> list[Atoms]:
    """What a bracketed list holds. A list that a lambda's body interrupts has no closing bracket."""
    closed = bool(group) and closer(group, 0) < len(group)
    return split(group[1:-1] if closed else group[1:])


def call_at(atoms: Atoms, at: int) -> Call:
    name, at = atoms[at], at + 1
    template: Atoms = ()
    if key_at(atoms, at) == "<" and atoms[at].nest:
        template = atoms[at : closer(atoms, at) + 1]
        at += len(template)
    return Call(name, template, atoms[at : closer(atoms, at) + 1] if key_at(atoms, at) in ("(", "{") else ())


def calls(atoms: Atoms) -> Iterator[Call]:
    for at, atom in enumerate(atoms):
        if atom.kind is Kind.NAME and key_at(atoms, at + 1) in ("(", "<", "{"):
            call = call_at(atoms, at)
            if call.parentheses:
                yield call
