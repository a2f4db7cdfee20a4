"""A launch's sizes, axis by axis, followed through the variables that hold them."""

from dataclasses import dataclass, replace

from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
    Kind,
    call_at,
    elements,
    key_at,
    keys,
    split,
    unwrapped,
)
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.expressions import factors
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Routine

ONE: Atoms = (Atom(Kind.LITERAL, "1", "1", 0, 0),)
_OPEN, _CLOSE = lex(b"()")
_RANGE_TYPES = ("dim3", "range", "nd_range")


@dataclass(frozen=True, slots=True)
class Extent:
    """`axes` begin with x, which is the last dimension of a SYCL range."""

    axes: list[Atoms]
    holder: Piece | None = None

    def axis(self, index: int) -> Atoms:
        return self.axes[index] if index < len(self.axes) else ONE


@dataclass(frozen=True, slots=True)
class Geometry:
    """`counts_groups` is false where `grid` counts work-items."""

    grid: Extent
    block: Extent
    counts_groups: bool
    factor: Extent | None = None
    """The work-group size again, where the global range is `grid` times it."""


def is_range(variable: Variable) -> bool:
    is_typed = any(word.key in _RANGE_TYPES for word in variable.type)
    return is_typed or (variable.has("auto") and key_at(variable.value, 0) in _RANGE_TYPES)


def geometry(piece: Piece, routine: Routine) -> Geometry | None:
    """None where the sizes cannot be read off the text."""
    assert piece.launch
    sizes, holder = piece.launch.sizes, None
    if len(sizes) == 1 and (held := _held(sizes[0], piece, routine)):
        holder, variable = held
        sizes = split(variable.value) if variable.is_constructed else call_at(variable.value, 0).arguments
    if len(sizes) < 2:
        return None
    grid, block = sizes[:2]
    counts_groups = routine.source.is_cuda
    others = [factor for factor in factors(grid) if keys(factor) != keys(block)]
    factor = None
    if not counts_groups and len(others) == 1 and len(factors(grid)) == 2:
        factor = _extent(
            next(words for words in factors(grid) if keys(words) == keys(block)), piece, routine, holder
        )
        grid, counts_groups = others[0], True
    extents = [_extent(words, piece, routine, holder) for words in (grid, block)]
    return Geometry(extents[0], extents[1], counts_groups, factor) if extents[0] and extents[1] else None


def with_extents(words: Atoms, routine: Routine) -> Atoms:
    """With its value in place of each `block.x` of a dim3 that keeps it."""
    for at in range(len(words) - 2):
        variable = routine.variables.get(words[at].key) if words[at + 2].key in (".x", ".y", ".z") else None
        if variable and variable.has("dim3") and variable.value and not _is_modified(words[at].key, routine):
            axes = split(variable.value) if variable.is_constructed else call_at(variable.value, 0).arguments
            value = Extent(axes or [variable.value]).axis("xyz".index(words[at + 2].key[1]))
            first, *rest = (
                [_OPEN, replace(value[0], space=""), *value[1:], _CLOSE] if len(value) > 1 else value
            )
            if words[at].key not in keys(value):
                tail = with_extents(words[at + 3 :], routine)
                return [*words[:at], replace(first, space=words[at].space), *rest, *tail]
    return words


def _held(words: Atoms, user: Piece, routine: Routine) -> tuple[Piece, Variable] | None:
    piece = routine.declaration(words[0].key, user) if len(words) == 1 else None
    variable = next((v for v in piece.variables if v.name.key == words[0].key), None) if piece else None
    return (piece, variable) if piece and variable and is_range(variable) else None


def _extent(words: Atoms, user: Piece, routine: Routine, holder: Piece | None) -> Extent | None:
    words = unwrapped(words)
    if held := _held(words, user, routine):
        holder, variable = held
        if not variable.value or _is_modified(variable.name.key, routine):
            return None
        if not variable.is_constructed:
            return _extent(variable.value, holder, routine, holder)
        return _ordered(split(variable.value), variable.has("range"), holder)
    if not words:
        return None
    call = call_at(words, 0)
    if words[0].key in _RANGE_TYPES and call.length == len(words):
        return _ordered(call.arguments, words[0].key == "range", holder)
    if words[0].key == "{":
        return _ordered(elements(words), not routine.source.is_cuda, holder)
    words = with_extents(words, routine)
    typed = (routine.variable(word.key) for word in words if word.kind is Kind.NAME)
    return None if any(variable and is_range(variable) for variable in typed) else Extent([words], holder)


def _ordered(axes: list[Atoms], is_reversed: bool, holder: Piece | None) -> Extent:
    return Extent(axes[::-1] if is_reversed else axes, holder)


def _is_modified(name: str, routine: Routine) -> bool:
    return name in routine.reassigned or any(piece.head == name for piece in routine.pieces)
