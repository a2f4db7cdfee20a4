"""Changes that are right only for CUDA's block size, its warps or its types, which the twin may not share."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Atom, Atoms, Kind, inside, key_at, keys, names, split, unwrapped
from porting.threeway.reading.expressions import ASSIGNMENTS, chain, constant_value, factors, tests_of
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Role, Routine
from porting.threeway.writing.absence import quoted
from porting.threeway.writing.constants import is_warp_size, resolve
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.storage import shared_variables
from porting.threeway.writing.sub_groups import WARP, pinned_size, uses_warps
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import is_widening, type_of
from porting.threeway.writing.work_group_size import block_and_group_sizes, follow_work_group

_Sizes = set[tuple[int | None, str | None]]
_STEPS = ("+", "-", "*", "/", "%", "&", "+=", "<", "<=", ">", ">=", "==")


def follow_block_size(target: Target) -> None:
    """The block's size, as a new number that steps an index, becomes the twin's."""
    for piece, word, block, theirs in _block_numbers(target, target.routine.pieces):
        text = next(iter(theirs))[1]
        if int(word.key) == block and len(theirs) == 1 and text and _is_stride(piece.words, word):
            target.numbers[word] = text


def require_any_block(target: Target, hunk: Sequence[Step]) -> None:
    """Any other number that stems from the block's size is refused."""
    pieces = [step.after for step in hunk if step.after]
    for variable in (variable for piece in pieces for variable in shared_variables(piece)):
        follow_work_group(target, variable)
    for piece, word, block, _ in _block_numbers(target, pieces):
        if text := target.numbers.get(word):
            target.adapted(f"The block's size, {block}, became the twin's work-group size, {text}.")
        elif word.key not in target.names:
            raise ConflictError(f"{quoted(piece)} counts on a block of {block}, which the twin does not have")


def _block_numbers(target: Target, pieces: Sequence[Piece]) -> Iterator[tuple[Piece, Atom, int, _Sizes]]:
    routine, old = target.routine, set(keys(target.revision.versions[0].atoms))
    for piece in pieces if routine.is_device else ():
        for word in (word for word in _index_numbers(piece, routine) if word.key not in old):
            value = int(word.key)
            is_lanes = value in (WARP, WARP - 1, WARP // 2) and uses_warps(target.world, routine)
            for block, theirs in _differing_sizes(target) if value > 8 and not is_lanes else ():
                if value % block == 0 or value in (block - 1, block // 2):
                    yield piece, word, block, theirs


def _differing_sizes(target: Target) -> list[tuple[int, _Sizes]]:
    sizes = block_and_group_sizes(target).items()
    return [(block, theirs) for block, theirs in sizes if block > 1 and {n for n, _ in theirs} != {block}]


def _is_stride(words: Atoms, number: Atom) -> bool:
    at = words.index(number)
    around = " ".join(keys(words[max(at - 2, 0) : at + 3]))
    return key_at(words, at - 1) == "+=" or "blockIdx" in around


def _index_numbers(piece: Piece, routine: Routine) -> Iterator[Atom]:
    """The numbers that meet a thread's or a block's index, and the start of a loop that halves."""
    words = piece.words
    halves = piece.head == "for" and bool({">>=", "/="} & set(keys(words)))
    for at, word in enumerate(words):
        sides = [at + 2 * way for way in (-1, 1) if key_at(words, at + way) in _STEPS]
        is_loop_bound = piece.head == "for" and key_at(words, at - 1) in ("<", "<=")
        if (
            word.key.isdecimal()
            and not is_loop_bound
            and (
                (halves and key_at(words, at - 1) == "=")
                or any(_is_index(words[side : side + 1], routine, piece) for side in sides)
            )
        ):
            yield word


def _is_index(words: Atoms, routine: Routine, user: Piece, depth: int = 3) -> bool:
    if "[" in keys(words) or any(word.kind is Kind.QUERY for word in words):
        return not any(word.key == "[" or word.key.startswith("globalIdx") for word in words)
    values = (_initial_value(name, routine, user) for name in names(words))
    return depth > 0 and any(_is_index(value, routine, user, depth - 1) for value in values)


def _initial_value(name: str, routine: Routine, user: Piece) -> Atoms:
    piece = user if name in user.declares else routine.declaration(name, user)
    if piece and piece.head == "for":
        return split(inside(piece.words, 1), ";")[0][3:]
    return next((v.value for v in piece.variables if v.name.key == name), ()) if piece else ()


def require_enough_threads(target: Target, hunk: Sequence[Step]) -> None:
    """`if (threadIdx.x < 256)` gives each of 256 items a thread, which a work-group of 64 cannot."""
    new = [step.after for step in hunk if step.after]
    constants = {v.name.key for piece in new for v in piece.variables if target.routine.is_scope}
    kernels = [r for r in target.world.revisions if r.after and r.after.is_kernel and r.twins]
    for kernel in (r for r in kernels if r is target.revision or constants & r.latest.names):
        routine = kernel.latest
        for piece in (p for p in routine.pieces if p.head == "if" and (p in new or constants & p.names)):
            for limit in _thread_limits(piece, routine):
                inner = Target(target.world, kernel, target.source)
                count = constant_value(limit, routine.constant)
                is_given = count is None and bool(names(limit) & set(routine.parameter_names))
                is_own = not is_given and any(_stands_for_own(target, word) for word in limit)
                is_lanes = count == WARP and uses_warps(target.world, routine)
                for block, theirs in _differing_sizes(inner) if not (is_own or is_lanes) else ():
                    most = min(_bounds(routine, piece, limit), default=block) if is_given else count or 0
                    if any(size and size < most <= block for size, _ in theirs):
                        raise ConflictError(f"{quoted(piece)} needs {most} threads, and the twin has fewer")


def _bounds(routine: Routine, test: Piece, limit: Atoms) -> Iterator[int]:
    """What a limit cannot exceed: a remainder's divisor, or the size of an array that the thread indexes."""
    parts = chain(unwrapped(limit))
    sizes = [parts.operands[-1]] if parts.operators[-1:] == ["%"] else []
    for piece in (piece for piece in routine.pieces if piece.parent is test and len(piece.words) > 3):
        array, index = routine.variables.get(piece.head), piece.words[2]
        is_by_thread = (
            keys(routine.constant(index.key) or [index]) == ["threadIdx.x"] and piece.words[3].key == "]"
        )
        sizes += array.dimensions[:1] if array and is_by_thread else []
    return filter(None, (constant_value(size, routine.constant) for size in sizes))


def _stands_for_own(target: Target, word: Atom) -> bool:
    """Whether the twin has a value of its own for it."""
    world = target.world
    name = resolve(world, word.key, target.twin) if word.kind is Kind.NAME else None
    if name is None or word.key in target.names:
        return word.key in target.names
    ours = constant_value([word], world.before.top.constant)
    value = target.source.top.constant(name)
    return not value or constant_value(value, target.source.top.constant) != ours


def _thread_limits(piece: Piece, routine: Routine) -> Iterator[Atoms]:
    for parts in map(chain, tests_of(inside(piece.words, 1))):
        left = parts.operands[0]
        if (
            parts.operators == ["<"]
            and len(left) == 1
            and keys(routine.constant(left[0].key) or left) == ["threadIdx.x"]
        ):
            yield parts.operands[1]


def require_same_warp_count(target: Target, hunk: Sequence[Step]) -> None:
    """`blockIdx.x * 4 + threadIdx.x / 32` holds only for a work-group of four sub-groups."""
    routine = target.routine
    for piece in (step.after for step in hunk if step.after and routine.is_device):
        for parts in (chain(variable.value) for variable in piece.variables):
            terms = [factors(words) for words in parts.operands] if parts.operators == ["+"] else []
            counts = [
                f
                for term in terms
                if ["blockIdx.x"] in map(keys, term)
                for f in term
                if f[0].kind is not Kind.QUERY
            ]
            is_per_warp = any(len(term) == 1 and _divides_by_warp(term[0], routine) for term in terms)
            if not (is_per_warp and len(counts) == 1 and uses_warps(target.world, routine)):
                continue
            is_fixed = constant_value(counts[0], routine.constant) and not _divides_by_warp(
                counts[0], routine
            )
            size = pinned_size(target)
            if is_fixed and (_differing_sizes(target) or (size and size.value != WARP)):
                raise ConflictError(
                    f"{quoted(piece)} counts the warps of a block, and the twin has another number"
                )


def _divides_by_warp(words: Atoms, routine: Routine) -> bool:
    words = unwrapped((routine.constant(words[0].key) if len(words) == 1 else None) or words)
    parts = chain(words)
    last = parts.operands[-1]
    is_warp = constant_value(last, routine.constant) == WARP or is_warp_size(key_at(last, 0))
    return (parts.operators == ["/"] and is_warp) or keys(words[-2:]) == [">>", "5"]


def require_power_of_two(target: Target, hunk: Sequence[Step]) -> None:
    """A loop that halves from 256 reaches every element, and one that halves from 96 does not."""
    new = [step.after for step in hunk if step.after]
    routines = [p.routine for p in new if p.routine] + [
        kernel.latest
        for piece in new
        if piece.launch and piece.launch.call
        for kernel in target.world.named(piece.launch.call.name.key)
        if not kernel.before
    ]
    old = {step.before.text[:8] for step in hunk if step.before}
    for routine, pieces in [(target.routine, new), *((routine, routine.pieces) for routine in routines)]:
        for piece in (p for p in pieces if p.head == "for" and routine.is_device and p.text[:8] not in old):
            if keys(piece.words[-3:-1]) in ([">>=", "1"], ["/=", "2"]):
                start = takewhile(lambda word: word.key != ";", piece.words)
                for size in (size for word in start for size in _own_values(target, routine, word)):
                    if size & (size - 1):
                        raise ConflictError(f"{quoted(piece)} needs a power of two, and the twin has {size}")


def _own_values(target: Target, routine: Routine, word: Atom) -> set[int]:
    """What the twin has for a constant of CUDA's or for the block's size, where that is another number."""
    world = target.world
    if word.key == "blockDim.x":
        sizes = _differing_sizes(Target(world, world.revision_of[routine], target.source))
        return {size for _, theirs in sizes for size, _ in theirs if size}
    name = resolve(world, word.key, target.twin) if word.key in world.before.top.locals else None
    theirs = constant_value(lex(name.encode("latin-1")), target.source.top.constant) if name else None
    return {theirs} if theirs and theirs != constant_value([word], routine.constant) else set()


def require_signed(target: Target, hunk: Sequence[Step]) -> None:
    """A new test for a negative value, or a loop that counts down, needs the twin's variable to be signed."""
    assert target.twin
    for step in (step for step in hunk if step.after and target.routine.is_device):
        piece, old = step.latest, " ".join(keys(step.before.words)) if step.before else ""
        counts_down = piece.head == "for" and {"--", "-="} & set(keys(piece.words))
        for at, word in enumerate(piece.words):
            is_test = word.key in ("<", ">=") and key_at(piece.words, at + 1) == "0"
            if (
                not (is_test or (counts_down and word.key == ">="))
                or " ".join(keys(piece.words[at - 1 : at + 2])) in old
            ):
                continue
            operand = takewhile(
                lambda w: w.kind is not Kind.PUNCTUATION or w.key in "+-*", piece.words[at - 1 :: -1]
            )
            for ours in (w for w in operand if w.kind is Kind.NAME):
                theirs = type_of(lex(target.key(ours).encode("latin-1")), target.twin)
                if theirs in ("size_t", "unsigned") and type_of([ours], target.routine) in ("int", "int64_t"):
                    raise ConflictError(
                        f"{quoted(piece)} needs a sign, and the twin's `{target.key(ours)}` has none"
                    )


def require_no_lock_step(target: Target, hunk: Sequence[Step]) -> None:
    routine = target.routine
    for piece in (step.after for step in hunk if step.after and not step.before):
        for inner in [piece.routine] if piece.routine else [routine]:
            variables = inner.variables.values() if piece.routine else piece.variables
            for name in (v.name.key for v in variables if v.has("volatile") and v.has("*")):
                writes = [p.index for p in inner.pieces if p.head == name]
                if inner.is_device and any(index + 1 in writes for index in writes):
                    raise ConflictError(
                        f"`{name}` counts on a warp running in lock step, as a sub-group need not"
                    )


def require_no_copies(target: Target, hunk: Sequence[Step]) -> None:
    """A twin that unrolls a statement, or has a fast path for it, needs the edit in each copy."""
    assert target.pair and target.twin
    claims = target.pair.claims()
    for step in (s for s in hunk if s.before and s.after and s.twin and target.routine.is_device):
        assert step.twin
        before, after = step.versions
        if (store := _store(step.twin)) and not is_widening(before.words, after.words):
            ours = [p for p in target.revision.versions[0].pieces if _store(p) == _store(before)]
            theirs = [p for p in target.twin.pieces if _store(p) == store]
            own = [p for p in theirs if p not in claims and ("[" in store or p.names <= step.twin.names)]
            if own and len(theirs) > len(ours):
                raise ConflictError(f"the twin also has its own {quoted(own[0])}, which the edit would miss")


def _store(piece: Piece) -> tuple[str, ...]:
    """What a statement assigns to, and with which operator."""
    parts = chain(piece.words[:-1])
    if piece.role is not Role.STATEMENT or piece.variables or not ASSIGNMENTS & set(parts.operators[:1]):
        return ()
    return (*keys(parts.operands[0][:2]), parts.operators[0])


def require_named(target: Target, hunk: Sequence[Step]) -> None:
    """A constant's new value does not reach a statement in which the twin has written the old one out."""
    world = target.world
    changed = [s for s in hunk if s.before and s.after and s.twin and len(s.after.variables) == 1]
    for step in changed if target.routine.is_scope else ():
        assert step.twin
        name, theirs = step.latest.declares[0], set(step.twin.declares)
        for pair in world.counterparts_using(name):
            for user in (s for s in pair.steps if s.twin and not s.is_changed and name in s.latest.names):
                assert user.twin
                numbers = {key for key in keys(user.twin.words) if key.isdecimal()} - set(
                    keys(user.latest.words)
                )
                is_folded = numbers and user.twin.names <= {pair.key(word) for word in user.latest.words}
                if is_folded and not user.twin.launch and not theirs & user.twin.names:
                    raise ConflictError(
                        f"the twin has the old value of `{name}` written out in {quoted(user.twin)}"
                    )
