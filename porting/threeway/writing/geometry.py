"""Carries a change of grid or block into the twin's ranges, keeping any work-group size of the twin's own."""

from dataclasses import dataclass, replace
from itertools import pairwise
from zlib import crc32

from porting.threeway.reading.atoms import Atom, Atoms, Kind, calls, keys, names, spelling, texts, unwrapped
from porting.threeway.reading.expressions import (
    CEILING_DIVISION,
    Key,
    canonical,
    chain,
    constant_value,
    evaluate,
)
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.reading.ranges import ONE, Extent, Geometry, geometry, is_range, with_extents
from porting.threeway.reading.work_items import AXES
from porting.threeway.writing.constants import has_two_sizes, resolve
from porting.threeway.writing.edits import ConflictError, Edit, replacement
from porting.threeway.writing.launch_constants import query_edits
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.sameness import same
from porting.threeway.writing.sub_groups import require_fit
from porting.threeway.writing.target import Target

_ROUND = 15 << 12
"""Where CUDA divides without rounding up, sizes are taken to be multiples of the block."""
_OPEN, _CLOSE = lex(b"( )")


@dataclass(frozen=True, slots=True)
class _Axis:
    grid: Atoms
    block: Atoms


def geometry_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    assert target.twin and before.launch and after.launch and twin.launch
    old, new = geometry(before, target.revision.versions[0]), geometry(after, target.routine)
    theirs = _in_cuda_order(target, after, geometry(twin, target.twin))
    if not (old and new and theirs):
        if _sources(target, before, target.revision.versions[0]) == _sources(target, after, target.routine):
            return []
        raise ConflictError("the launch's sizes changed, and they cannot be read off both sides' text")
    axes = [(_axis(target, old, at, 0), _axis(target, new, at, -1)) for at in range(3)]
    if all(texts(a.grid) == texts(b.grid) and texts(a.block) == texts(b.block) for a, b in axes):
        return []
    rank = len(theirs.block.axes)
    uses_more = any(keys(b.grid) != ["1"] or keys(b.block) != ["1"] for _, b in axes[rank:])
    changes_more = any(keys(a.grid) != keys(b.grid) or keys(a.block) != keys(b.block) for a, b in axes[rank:])
    if uses_more and (changes_more or rank < target.idioms.rank):
        raise ConflictError(f"the launch changed beyond the {rank} dimension(s) of the twin's range")
    sizer = _Sizer(target, after, twin, theirs)
    keeps_own = not all(
        sizer.mirrors(a.block, at) or sizer.mirrors(b.block, at) for at, (a, b) in enumerate(axes[:rank])
    )
    if keeps_own and [keys(a.block) == ["1"] for a, _ in axes] != [keys(b.block) == ["1"] for _, b in axes]:
        raise ConflictError("the block has a new shape, and the twin has a work-group size of its own")
    edits = [edit for at in range(rank) for edit in sizer.axis(at, *axes[at], keeps_own=keeps_own)]
    if not all(edit.is_idle for edit in edits):
        _follow_in_kernel(target, after, theirs, axes[:rank], keeps_own=keeps_own)
    if all(edit.is_idle for edit in edits) or (_can_edit_holders(target, after, twin, theirs, edits)):
        return [_at_definition(target, target.twin, edit) for edit in edits]
    if keeps_own or len(twin.launch.sizes) != 2:
        raise ConflictError(
            "the twin's range is shared with another launch, or is made before what it now depends on"
        )
    fresh = fresh_ranges(target, after, rank, as_numbers=not twin.launch.kernel and rank == 1)
    return [
        replacement(target.source, words, text) for words, text in zip(twin.launch.sizes, fresh, strict=True)
    ]


def _follow_in_kernel(
    target: Target, launch: Piece, theirs: Geometry, axes: list[tuple[_Axis, _Axis]], *, keeps_own: bool
) -> None:
    assert launch.launch and launch.launch.call
    for kernel in target.world.named(launch.launch.call.name.key)[:1]:
        for at, (old, new) in enumerate(axes):
            if texts(old.block) != texts(new.block) and not keeps_own:
                if at == 0:
                    require_fit(Target(target.world, kernel, target.source), new.block, target.routine)
                target.effects.edits += query_edits(
                    target, kernel, f"blockDim.{AXES[at]}", theirs.block.axis(at)
                )
            if texts(old.grid) != texts(new.grid) and theirs.counts_groups:
                target.effects.edits += query_edits(
                    target, kernel, f"gridDim.{AXES[at]}", theirs.grid.axis(at)
                )


def _at_definition(target: Target, twin: Routine, edit: Edit) -> Edit:
    """What takes the place of the one use of a variable becomes that variable's value, if it can."""
    name = twin.source.text[edit.start : edit.end]
    is_own = name in twin.locals and name not in map(target.local_name, target.routine.names)
    value = twin.constant(name) if is_own and keys(twin.atoms).count(name) == 2 else None
    if not value:
        return edit
    later = {name for piece in twin.pieces if piece.end > value[0].start for name in piece.declares}
    later |= {target.local_name(n) or n for n in target.routine.locals - target.revision.versions[0].locals}
    is_in_scope = not names(lex(edit.text.encode("latin-1"))) & (later | twin.reassigned)
    return replacement(twin.source, value, edit.text) if is_in_scope else edit


def _in_cuda_order(target: Target, launch: Piece, sizes: Geometry | None) -> Geometry | None:
    """A twin's kernel may take CUDA's x from any dimension of its range."""
    assert launch.launch and launch.launch.call
    for kernel in target.world.named(launch.launch.call.name.key)[:1]:
        for twin in kernel.twins[:1]:
            axes = target.world.counterpart(kernel, twin).axes
            order = [AXES.index(axes.get(axis, axis)) for axis in AXES]
            rank = len(sizes.block.axes) if sizes else 0
            if sizes and sorted(order[:rank]) == list(range(rank)):
                extents = (sizes.grid, sizes.block, sizes.factor or sizes.block)
                grid, block, factor = (replace(e, axes=[e.axis(at) for at in order[:rank]]) for e in extents)
                return Geometry(grid, block, sizes.counts_groups, factor)
    return sizes


def feeds_launch(routine: Routine, name: str, depth: int = 3) -> bool:
    """Whether a variable serves only to size launches."""
    users = [piece for piece in routine.pieces if name in piece.names and name not in piece.declares]
    return bool(users and depth) and all(
        name not in names([*piece.launch.call.template, *piece.launch.call.parentheses])
        if piece.launch and piece.launch.call
        else bool(piece.variables)
        and all(feeds_launch(routine, other, depth - 1) for other in piece.declares)
        for piece in users
    )


def _sources(target: Target, launch: Piece, routine: Routine) -> list[list[str]]:
    """The text of the sizes, and of the statements that set the variables among them."""
    assert launch.launch
    used = {name for words in launch.launch.sizes[:2] for name in names(words)}
    held = {name for name in used if (variable := routine.variables.get(name)) and is_range(variable)}
    setters = [
        piece
        for piece in routine.pieces
        if not piece.launch and (piece.head in held or held & set(piece.declares))
    ]
    return [*(texts(words) for words in launch.launch.sizes[:2]), *(list(piece.text) for piece in setters)]


def _axis(target: Target, sizes: Geometry, at: int, version: int) -> _Axis:
    routine = target.revision.versions[version]
    return _Axis(
        *(unwrapped(_expanded(target, extent.axis(at), routine)) for extent in (sizes.grid, sizes.block))
    )


def _expanded(target: Target, words: Atoms, routine: Routine, depth: int = 4) -> Atoms:
    """With the value in place of each variable that the twin does not have."""
    expanded: list[Atom] = []
    for word in with_extents(words, routine):
        is_lacking = word.kind is Kind.NAME and word.key in routine.locals and not target.local_name(word.key)
        value = routine.constant(word.key) if is_lacking and depth else None
        if value:
            value = _expanded(target, value, routine, depth - 1)
            value = [_OPEN, replace(value[0], space=""), *value[1:], _CLOSE] if len(value) > 1 else value
        expanded += [replace(value[0], space=word.space), *value[1:]] if value else [word]
    return expanded


class _Sizer:
    def __init__(self, target: Target, after: Piece, twin: Piece, theirs: Geometry) -> None:
        self._target, self._theirs = target, theirs
        self._merger = Merger(target, after, twin)

    def mirrors(self, block: Atoms, at: int) -> bool:
        """Whether the twin has this very size, and not merely one that stands for it."""
        target, local = self._target, self._theirs.block.axis(at)
        assert target.twin
        ours, theirs = (
            constant_value(block, target.routine.constant),
            constant_value(local, target.twin.constant),
        )
        return same(target, block, local) or (ours is not None and ours == theirs)

    def axis(self, at: int, old: _Axis, new: _Axis, *, keeps_own: bool) -> list[Edit]:
        local, total = self._theirs.block.axis(at), self._theirs.grid.axis(at)
        size, edits = spelling(local), []
        if keeps_own:
            _require_own_share(self._target, old, new)
            if texts(old.block) != texts(new.block):
                self._target.adapted(f"The twin keeps its own work-group size, {size}.")
            old, new = (
                _Axis(
                    _resized(
                        axis, local, is_ambiguous=has_two_sizes(self._target.world, spelling(axis.block))
                    ),
                    local,
                )
                for axis in (old, new)
            )
        elif texts(old.block) != texts(new.block) and not same(self._target, new.block, local):
            size = self._merger.text(new.block)
            edits.append(replacement(self._target.source, local, size))
            again = self._theirs.factor.axis(at) if self._theirs.factor else local
            if again[0] is not local[0]:
                is_loose = len(self._theirs.block.axes) == 1 and chain(new.block).operators
                edits.append(replacement(self._target.source, again, f"({size})" if is_loose else size))
        if texts(old.grid) == texts(new.grid) and (self._theirs.counts_groups or not edits):
            return edits
        if not edits and self._gives(new.grid, at) and not self._gives(old.grid, at):
            return []
        if self._theirs.counts_groups:
            return edits + self._groups(old.grid, new.grid, total, at)
        return edits + self._work_items(old.grid, new.grid, at, size)

    def _groups(self, old: Atoms, new: Atoms, total: Atoms, at: int) -> list[Edit]:
        try:
            return self._merger.merge(old, new, total)
        except ConflictError:
            self._require(old, at)
            return [replacement(self._target.source, total, self._merger.text(new))]

    def _work_items(self, old: Atoms, new: Atoms, at: int, size: str) -> list[Edit]:
        source, local, total = self._target.source, self._theirs.block.axis(at), self._theirs.grid.axis(at)
        parts, factor = chain(total), f"({size})" if chain(lex(size.encode("latin-1"))).operators else size
        is_tight = set(chain(new).operators) <= {"*", "/", "%"}
        if parts.operators[-1:] == ["*"] and keys(unwrapped(parts.operands[-1])) == keys(local) and is_tight:
            groups = total[: -len(parts.operands[-1]) - 1]
            if same(self._target, old, groups):
                return [
                    *self._merger.merge(old, new, unwrapped(groups)),
                    replacement(source, parts.operands[-1], factor),
                ]
        self._require(old, at)
        count = self._merger.text(new)
        product = f"{count if is_tight else f'({count})'} * {factor}"
        return [replacement(source, total, count if size == "1" else size if count == "1" else product)]

    def _require(self, old: Atoms, at: int) -> None:
        if not (self._gives(old, at) or self._gives(old, at, multiple=_ROUND)):
            own = spelling(self._theirs.grid.axis(at))
            raise ConflictError(f"the grid changed, and the twin sizes its range in its own way: `{own}`")

    def _gives(self, grid: Atoms, at: int, multiple: int = 1) -> bool:
        """Whether this many groups is what the twin launches, tried with several values for the unknowns."""
        for seed in ((number, multiple) for number in range(4)):
            groups = self._value(grid, self._our_key, seed)
            total, local = (
                self._value(extent.axis(at), lambda word: word.key, seed)
                for extent in (self._theirs.grid, self._theirs.block)
            )
            if (
                groups is None
                or local is None
                or total != groups * (1 if self._theirs.counts_groups else local)
            ):
                return False
        return True

    def _our_key(self, word: Atom) -> str:
        target, key = self._target, self._target.key(word)
        is_constant = (
            word.kind is Kind.NAME and key == word.key and word.key in target.world.before.top.locals
        )
        return (resolve(target.world, key, target.twin) if is_constant else None) or key

    def _value(self, words: Atoms, key: Key, seed: tuple[int, int], depth: int = 6) -> int | None:
        twin = self._target.twin
        assert twin

        def unknown(operand: Atoms) -> int | None:
            text = canonical(operand, key)
            if text.isdecimal():
                return int(text)
            definition = twin.constant(text) if depth else None
            if definition:
                return self._value(definition, lambda word: word.key, seed, depth - 1)
            return seed[1] * (1000 + crc32(f"{text}{seed}".encode("latin-1")) % int(10 ** (4 + seed[0])))

        return evaluate(words, unknown)


def _resized(axis: _Axis, local: Atoms, *, is_ambiguous: bool) -> Atoms:
    """The grid, with each number that stems from the size of the block taken from the work-group instead."""
    if len(axis.block) != 1:
        return axis.grid
    name, text = axis.block[0].key, spelling(local)
    size, own = int(name) if name.isdecimal() else 0, f"({text})" if len(local) > 1 else text
    spelt = {name: own} if is_ambiguous and size <= 2 else {}
    for times in (
        {1, *(int(key) // size for key in _divisors(axis.grid) if int(key) % size == 0)} if size > 2 else ()
    ):
        items = str(int(own) * times) if own.isdecimal() else own if times == 1 else f"({times} * {own})"
        spelt[str(size * times)] = items
        spelt[str(size * times - 1)] = str(int(items) - 1) if own.isdecimal() else f"{items} - 1"
    resized: list[Atom] = []
    for word in axis.grid:
        own_words = lex(spelt[word.key].encode("latin-1")) if word.key in spelt else []
        words = [replace(w, kind=Kind.KEYWORD) if w.kind is Kind.NAME else w for w in own_words]
        resized += [replace(words[0], space=word.space), *words[1:]] if words else [word]
    return resized


def _divisors(words: Atoms, kind: Kind = Kind.LITERAL) -> list[str]:
    """The numbers, or names, that items are divided by."""
    rounded = (call.arguments[-1] for call in calls(words) if CEILING_DIVISION.fullmatch(call.name.key))
    found = [*(b for a, b in pairwise(words) if a.key == "/"), *(run[0] for run in rounded if len(run) == 1)]
    return [word.key for word in found if word.kind is kind and (kind is Kind.NAME or word.key.isdecimal())]


def _require_own_share(target: Target, old: _Axis, new: _Axis) -> None:
    """A new number of items for each block is the block's multiple, and would not be the twin's."""
    size = constant_value(new.block, target.routine.constant)
    for divisor in set(_divisors(new.grid, Kind.NAME)) - {*keys(old.grid), *keys(new.block)}:
        value = target.routine.constant(divisor) or ()
        items = constant_value(value, lambda _: None)
        if (
            size
            and items
            and items >= size
            and items % size == 0
            and not resolve(target.world, divisor, target.twin)
        ):
            raise ConflictError(f"`{divisor}` counts on a block of {size}, which the twin does not have")


def _can_edit_holders(target: Target, after: Piece, twin: Piece, theirs: Geometry, edits: list[Edit]) -> bool:
    assert target.pair and target.twin and after.launch
    holders = {
        h
        for h in (theirs.grid.holder, theirs.block.holder)
        if h and any(h.start <= edit.start <= h.end for edit in edits)
    }
    used = names(lex(" ".join(edit.text for edit in edits).encode("latin-1")))
    reached = max(
        (
            step.index
            for step in target.pair.steps
            if step.twin and holders and step.twin.index <= min(h.index for h in holders)
        ),
        default=0,
    )
    if holders and any(
        used & set(step.latest.declares)
        for step in target.pair.steps[reached + 1 :]
        if step.before is None and step.latest.role is Role.OPEN
    ):
        return False
    for other in target.twin.launches:
        sizes = geometry(other, target.twin)
        if other is twin or not sizes or not holders & {sizes.grid.holder, sizes.block.holder}:
            continue
        step = target.pair.claims().get(other)
        if step and step.after is None:
            continue
        ours = geometry(step.after, target.routine) if step and step.after else None
        mine = geometry(after, target.routine)
        for shared, a, b in (
            (sizes.grid.holder, ours and ours.grid, mine and mine.grid),
            (sizes.block.holder, ours and ours.block, mine and mine.block),
        ):
            if shared in holders and not (a and b and list(map(texts, a.axes)) == list(map(texts, b.axes))):
                return False
    return True


def range_text(target: Target, piece: Piece, extent: Extent, rank: int) -> str:
    if any(keys(words) != ["1"] for words in extent.axes[rank:]):
        raise ConflictError(f"the new launch has more than the {rank} dimension(s) of the twin's kernels")
    render = Renderer(target, piece, piece.atoms)
    axes = (with_extents(extent.axis(at), target.routine) for at in reversed(range(rank)))
    return ", ".join(render(words or ONE) for words in axes)


def fresh_ranges(target: Target, launch: Piece, rank: int, *, as_numbers: bool) -> tuple[str, str]:
    """The global and local range of a new launch."""
    ours = geometry(launch, target.routine)
    if ours is None or launch.launch is None:
        raise ConflictError("the new launch's sizes cannot be read off its text")
    found = []
    for words, extent in zip(launch.launch.sizes, (ours.grid, ours.block), strict=False):
        if extent.holder and spelling(words) in target.names:
            found.append(target.names[spelling(words)])
            continue
        step = target.pair.step_of.get(extent.holder) if target.pair and extent.holder and found else None
        if (
            step
            and step.twin
            and not step.is_changed
            and step.twin.declares
            and target.twin
            and any(
                sizes.block.holder is step.twin
                for other in target.twin.launches
                if (sizes := geometry(other, target.twin))
            )
        ):
            found.append(step.twin.declares[0])
            continue
        text = range_text(target, launch, extent, rank)
        is_loose = bool(chain(extent.axis(0)).operators)
        found.append(
            (f"({text})" if is_loose else text)
            if as_numbers
            else f"{target.idioms.namespace}range<{rank}>({text})"
        )
    return f"{found[0]} * {found[1]}", found[1]
