"""What an edit must not bring into a twin: CUDA, names out of scope, or a barrier that can be missed."""

import re
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise

from analysis.errors import InputError
from analysis.parsing import parse
from porting.threeway.matching.parameters import is_item
from porting.threeway.reading.atoms import Atom, Kind, calls, elements, key_at, keys, names
from porting.threeway.reading.functors import functor_of
from porting.threeway.reading.launches import command_group_of
from porting.threeway.reading.model import Form, Piece, Role, Routine, Source, assigned_names
from porting.threeway.reading.outline import read_source

_CUDA = re.compile(
    r"(?:threadIdx|blockIdx|blockDim|gridDim)\.[xyz]|<<<|cuda[A-Z]\w*|warpSize"
    r"|__(?:(?:global|device|host|shared|constant|launch_bounds|forceinline)__|sync(?:threads|warp)\w*|shfl\w*|ldg|threadfence\w*)"
)
_COLLECTIVE = re.compile(
    r"__syncthreads|\w+_(?:over|of|from)_group|shift_group_\w+|permute_group_by_xor|group_broadcast"
)
_DIVERGENT = ("threadIdx", "globalIdx")
_COMMANDS = (".submit", ".parallel_for", ".single_task", ".memcpy", ".memset", ".wait")


@dataclass(frozen=True, slots=True)
class Fault:
    """`routine` is the title of the function that holds it, or empty."""

    routine: str
    reason: str


def check_edit(old_twin: bytes, new_twin: bytes, path: str = "twin.cpp") -> tuple[str, ...]:
    """The faults that the new twin has and the old one had not."""
    found = new_faults(read_source(path, old_twin), read_source(path, new_twin))
    return tuple(
        dict.fromkeys(
            f"{fault.routine}: {fault.reason}" if fault.routine else fault.reason for fault in found
        )
    )


def new_faults(
    old: Source, new: Source, declared_upstream: Set[str] = frozenset(), from_headers: Set[str] = frozenset()
) -> list[Fault]:
    """The twin must declare any name that upstream declares, except those `from_headers`."""
    declared = {name for source in (old, new) for routine in source.top.walk() for name in routine.locals}
    suspects = (declared | (declared_upstream - old.top.names)) - from_headers
    unchanged = {old.text[r.header.start : r.atoms[-1].end] for r in old.routines} & {
        new.text[r.header.start : r.atoms[-1].end] for r in new.routines
    }
    if old.top.locals != new.top.locals or [r.parameter_names for r in old.routines] != [
        r.parameter_names for r in new.routines
    ]:
        unchanged = set()
    before, after = (Counter(_faults(source, suspects, unchanged)) for source in (old, new))
    was = Counter(fault.reason for fault in before.elements())
    now = Counter(fault.reason for fault in after.elements())
    found = [
        fault
        for fault in after - before
        if now[fault.reason] > was[fault.reason]
        and not (was[fault.reason] and "declared" in fault.reason and fault in before)
    ]
    return found or [Fault("", "the result does not parse")] * _parses_worse(old, new)


def _parses_worse(old: Source, new: Source) -> bool:
    if sum(atom.nest for atom in old.top.atoms) != sum(atom.nest for atom in new.top.atoms):
        return True
    try:
        problems = len(parse(new.text.encode("latin-1"), new.path).problems)
        return problems > 0 and problems > len(parse(old.text.encode("latin-1"), old.path).problems)
    except InputError:
        return True


def _faults(source: Source, suspects: set[str], skipped: set[str]) -> Iterator[Fault]:
    for word in _CUDA.findall(" ".join(_code(source.top))):
        yield Fault("", f"the result holds CUDA's `{word}`")
    for routine in source.top.walk():
        if routine.owner is None or source.text[routine.header.start : routine.atoms[-1].end] not in skipped:
            reasons = [
                *_scope_faults(routine, suspects),
                *_divergence_faults(routine),
                *_arity_faults(routine),
                *_template_faults(routine),
                *_label_faults(routine),
                *_constant_faults(routine),
                *_command_group_faults(routine),
            ]
            yield from (Fault(routine.title, reason) for reason in reasons)


def _code(top: Routine) -> Iterator[str]:
    for atom in top.atoms:
        yield from (
            part.text
            for part in (atom.parts if atom.kind is Kind.DIRECTIVE else [atom])
            if part.kind is not Kind.LITERAL
        )


def _visible(routine: Routine) -> set[str]:
    """From the scopes around it."""
    owner = routine.owner
    if owner is None:
        return set()
    earlier = [p for p in owner.pieces if p.start <= routine.header.start or owner.form is Form.STRUCT]
    group = [
        p
        for launch in earlier
        if launch.launch and launch.launch.kernel is routine
        for p in launch.launch.setup
    ]
    own = {
        *owner.parameter_names,
        *owner.template_names,
        *(name for piece in (*earlier, *group) for name in piece.declares),
    }
    if any(atom.key == "::" for atom in routine.header.atoms):
        own |= {
            name for other in routine.source.routines if other.form is Form.STRUCT for name in other.locals
        }
    return own | _visible(owner)


def _scope_faults(routine: Routine, suspects: set[str]) -> Iterator[str]:
    scopes = [_visible(routine), {*routine.parameter_names, *routine.template_names}]
    functor = (
        next(filter(None, map(functor_of, routine.children)), None) if routine.form is Form.STRUCT else None
    )
    scopes[0] |= routine.locals if routine.form is Form.STRUCT or functor else set()
    header = routine.header.atoms if routine.form is Form.LAMBDA else ()
    scopes[1] |= {name.key for name, sign in pairwise(header) if sign.key == "="}
    repeated = (name for name, count in Counter(routine.parameter_names).items() if name and count > 1)
    yield from (f"`{name}` would be declared twice" for name in repeated)
    for piece in routine.pieces:
        if piece.role is Role.CLOSE and not routine.is_scope:
            scopes.pop()
        elif piece.role is Role.OPEN and not routine.is_scope:
            scopes.append(set())
        if piece.variables and piece.role is Role.STATEMENT and not routine.is_scope:
            yield from (
                f"`{name}` would be declared twice"
                for name in piece.declares
                if name in scopes[-1] and not _is_conditional(routine, piece)
            )
        for variable in piece.variables if not routine.is_scope else ():
            if variable.name.key in _plain_names(list(variable.value)) and "sizeof" not in keys(
                variable.value
            ):
                yield f"`{variable.name.key}` would be initialised with itself"
        scopes[0 if piece.head == "#define" else -1].update(piece.declares)
        is_prototype = routine.is_scope and any(variable.is_constructed for variable in piece.variables)
        for name in set() if is_prototype else _uses(piece) & suspects:
            if not any(name in scope for scope in scopes):
                yield f"`{name}` would be used where it is not declared"


def _is_conditional(routine: Routine, piece: Piece) -> bool:
    heads = [other.head for other in routine.pieces[: piece.index]]
    return sum(head.startswith("#if") for head in heads) > heads.count("#endif")


def _uses(piece: Piece) -> set[str]:
    if (
        piece.routine
        or piece.role is Role.LABEL
        or piece.head in ("#define", "#pragma", "goto", "namespace", "template")
        or piece.head.startswith(("#if", "#el"))
    ):
        return set()
    if piece.launch:
        parts = [*piece.launch.sizes, *(other.words for other in piece.launch.setup if piece.launch.kernel)]
        declared = {name for other in piece.launch.setup for name in other.declares}
        return (
            {name for words in parts for name in _plain_names(list(words))}
            - declared
            - {piece.launch.handler}
        )
    return _plain_names(piece.words)


def _plain_names(words: list[Atom]) -> set[str]:
    return {
        word.key
        for at, word in enumerate(words)
        if word.kind is Kind.NAME and word.text == word.key and not (at and words[at - 1].kind is Kind.NAME)
    }


def _arity_faults(routine: Routine) -> Iterator[str]:
    known: dict[str, list[Routine]] = {}
    for other in routine.source.routines:
        if (
            other.form is Form.FUNCTION
            and other.name in routine.names
            and not (other.owner and other.owner.name == other.name)
        ):
            known.setdefault(other.name, []).append(other)
    for piece in (
        piece
        for piece in routine.pieces
        if not piece.routine and not routine.is_scope and piece.names & known.keys()
    ):
        made = [piece.launch.call] if piece.launch and piece.launch.call and not piece.launch.kernel else []
        for call in made or ([] if piece.launch else calls(piece.words)):
            if (
                call.name.key in known
                and "::" not in call.name.text
                and not any(_accepts(other, len(call.arguments)) for other in known[call.name.key])
            ):
                yield f"a call to `{call.name.key}` would not match its parameters"


def _template_faults(routine: Routine) -> Iterator[str]:
    for call in (
        p.launch.call for p in routine.launches if p.launch and p.launch.call and not p.launch.kernel
    ):
        structs = [r for r in routine.source.routines if r.form is Form.STRUCT and r.name == call.name.key]
        needed = (
            [words for words in elements(structs[0].template) if not {"=", "..."} & set(keys(words))]
            if structs
            else []
        )
        if len(structs) == 1 and 0 < len(elements(call.template)) < len(needed):
            yield f"`{call.name.key}` would get too few template arguments"


def _constant_faults(routine: Routine) -> Iterator[str]:
    is_kernel = any(map(is_item, routine.parameters)) and (
        routine.is_call_operator or routine.form is Form.LAMBDA
    )
    for name in sorted(routine.reassigned - routine.locals) if is_kernel else ():
        variable = routine.variable(name)
        if variable and not variable.has("&") and any(piece.head == name for piece in routine.pieces):
            yield f"`{name}` would be assigned to, and a kernel's members and captures are const"


def _label_faults(routine: Routine) -> Iterator[str]:
    labels = Counter((piece.parent, piece.text) for piece in routine.pieces if piece.head == "case")
    yield from (
        f"`{text[1]}` would label two cases of one switch" for (_, text), count in labels.items() if count > 1
    )


def _command_group_faults(routine: Routine) -> Iterator[str]:
    seen = set()
    for piece in routine.pieces if "handler" in routine.names else ():
        group = command_group_of(piece) if key_at(piece.atoms, 2) in _COMMANDS else None
        if group and group is not piece:
            if (group, piece.parent) in seen or piece.atoms[0].key not in keys(group.atoms[3:]):
                yield "a command group would hold more than its one command"
            seen.add((group, piece.parent))


def _accepts(function: Routine, count: int) -> bool:
    optional = sum("=" in keys(words) for words in function.parameters)
    is_open = any("..." in keys(words) for words in function.parameters)
    return is_open or len(function.parameters) - optional <= count <= len(function.parameters)


def _divergence_faults(routine: Routine) -> Iterator[str]:
    """CUDA forgives a thread that returns before a barrier. SYCL does not."""
    waiting = {
        other.name
        for other in routine.source.routines
        if other is not routine and any(p.head == "__syncthreads" for p in other.pieces)
    }
    if routine.is_scope or not any(
        piece.head == "__syncthreads" or piece.names & waiting or any(map(_COLLECTIVE.fullmatch, piece.names))
        for piece in routine.pieces
    ):
        return
    varying = _varying(routine)
    exits = []
    for piece in routine.pieces:
        is_barrier = piece.head == "__syncthreads" or bool(piece.names & waiting)
        is_barrier |= ".get_group" in keys(piece.atoms) and any(map(_COLLECTIVE.fullmatch, piece.names))
        conditions = [block for block in _conditions(routine, piece) if _varies(block, varying)]
        if piece.head == "return" and conditions:
            exits.append(piece)
        elif is_barrier and not piece.launch:
            yield from ("a barrier would follow a return that only some work-items take" for _ in exits)
            yield from (
                "a barrier would be reached by only some work-items"
                for block in conditions
                if block.head != "for"
            )


def _conditions(routine: Routine, piece: Piece) -> Iterator[Piece]:
    """The headers that decide whether a piece runs, with the `if` of each `else`."""
    for block in piece.ancestors:
        yield block
        while block.head == "else" and (previous := routine.pieces[block.index - 1].partner):
            yield (block := previous)


def _varying(routine: Routine) -> set[str]:
    found: set[str] = set()
    for piece in routine.pieces * 2:
        for variable in piece.variables:
            found |= {variable.name.key} if _words_vary(list(variable.value), found) else set()
        if not piece.variables and _varies(piece, found):
            found |= {*piece.declares, *assigned_names(piece)}
    return found


def _varies(piece: Piece, varying: set[str]) -> bool:
    return not piece.routine and _words_vary(piece.words, varying)


def _words_vary(words: list[Atom], varying: set[str]) -> bool:
    if any(word.key.endswith(("_over_group", "_of_group", "group_broadcast")) for word in words):
        return False
    return bool(names(words) & varying) or any(word.key.startswith(_DIVERGENT) for word in words)
