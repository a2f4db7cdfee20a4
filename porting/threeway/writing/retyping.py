"""A variable's new type reaches the twin's own variables and helpers that take their value from it."""

from collections.abc import Container, Iterator
from dataclasses import replace

from porting.threeway.reading.atoms import (
    Atoms,
    Kind,
    call_at,
    calls,
    closer,
    elements,
    key_at,
    keys,
    names,
    spelling,
    top_level,
)
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.expressions import chain
from porting.threeway.reading.forms import operands_of
from porting.threeway.reading.model import Form, Piece, Routine
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing.edits import ConflictError, Edit, replacement
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import VECTOR, is_narrow, is_wide

_Change = tuple[Variable, Variable]


def retyping_edits(target: Target, around: Surroundings) -> list[Edit]:
    before, after = target.revision.versions
    assert target.twin
    changes = {
        theirs: (old, new)
        for name, new in after.variables.items()
        if (old := before.variables.get(name))
        and keys(old.base_type) != keys(new.base_type)
        and not (old.has("auto") or new.has("auto") or is_wide(old.base_type))
        and (theirs := target.local_name(name))
    }
    edits: list[Edit] = []
    for piece in target.twin.pieces if changes and not after.is_scope else ():
        edits += _helper_edits(target, piece, changes)
        edits += _reference_edits(target, piece, changes)
        edits += _component_edits(target, piece, changes)
        edits += _range_edits(target, piece, changes)
        for variable in piece.variables[:1] if around.is_own(piece) else ():
            change = next(filter(None, map(changes.get, _sources(variable.value))), None)
            if change and _has_old_type(target, variable.base_type, change):
                edits.append(replacement(target.source, variable.base_type, _new_type(target, change)))
                changes |= dict.fromkeys(piece.declares, change)
    return list({(edit.start, edit.end): edit for edit in edits}.values())


def _sources(value: Atoms) -> Iterator[str]:
    """The names whose type an expression's follows, which a subscript's are not."""
    for at in top_level(value):
        if value[at].kind is Kind.NAME:
            yield value[at].key
        elif value[at].key == "(":
            end = next((index for index in top_level(value) if index > at), len(value))
            yield from _sources(value[at + 1 : end - 1])


def _has_old_type(target: Target, kind: Atoms, change: _Change) -> bool:
    old, new = (variable.base_type for variable in change)
    return keys(kind) == list(map(target.key, old)) or (is_narrow(kind) and is_narrow(old) and is_wide(new))


def _new_type(target: Target, change: _Change) -> str:
    return Renderer(target, target.routine.header)(change[1].base_type)


def _reference_edits(target: Target, piece: Piece, changes: dict[str, _Change]) -> Iterator[Edit]:
    """A sycl::atomic_ref names the type of what it refers to."""
    atoms = piece.atoms
    for at in (at for at, atom in enumerate(atoms) if atom.key == "atomic_ref" and not piece.launch):
        kind = call_at(atoms, at)
        made = (
            kind if kind.parentheses or at + kind.length == len(atoms) else call_at(atoms, at + kind.length)
        )
        change = next(filter(None, map(changes.get, _sources(made.parentheses))), None)
        for element in elements(kind.template)[:1]:
            if change and _has_old_type(target, element, change):
                yield replace(
                    replacement(target.source, element, _new_type(target, change)), is_cosmetic=True
                )


def _component_edits(target: Target, piece: Piece, changes: dict[str, _Change]) -> Iterator[Edit]:
    """A struct's `.x` is a vector's `.x()`."""
    atoms = piece.atoms
    for at in (at for at, atom in enumerate(atoms) if atom.key in changes and not piece.launch):
        was, now = (bool(VECTOR.fullmatch(spelling(v.base_type))) for v in changes[atoms[at].key])
        dot = closer(atoms, at + 1) + 1 if key_at(atoms, at + 1) == "[" else at + 1
        is_called = key_at(atoms, dot + 2) == "("
        if was != now and is_called != now and key_at(atoms, dot + 1) in (".x", ".y", ".z", ".w"):
            member = atoms[dot + 1]
            yield Edit(target.source, member.start, member.end, member.key[1:] + "()" * now, is_cosmetic=True)


def _range_edits(target: Target, piece: Piece, changes: dict[str, _Change]) -> Iterator[Edit]:
    """SYCL multiplies the groups by their size, as CUDA does not, and that overflows where a count would."""
    twin = target.twin
    assert twin
    widened = {
        name for name, (old, new) in changes.items() if is_narrow(old.base_type) and is_wide(new.base_type)
    }
    sizes = piece.launch.sizes[:1] if piece.launch else [v.value for v in piece.variables if is_range(v)]
    for parts in (chain(words) for size in sizes for words in operands_of(size)):
        held = [twin.variable(spelling(words)) for words in parts.operands]
        if set(parts.operators) == {"*"} and all(
            v and (v.has("#define") or is_narrow(v.base_type)) for v in held
        ):
            for count in (v for v in held if v and v.name.key not in changes):
                for name in sorted(widened & names(count.value))[:1]:
                    yield replacement(target.source, count.base_type, _new_type(target, changes[name]))


def _helper_edits(target: Target, piece: Piece, changes: dict[str, _Change]) -> Iterator[Edit]:
    """For a function that only the twin has, and that would cut a widened value short."""
    mirrored = {twin for revision in target.world.revisions for twin in revision.twins}
    own = {r.name: r for r in target.source.top.children if r.form is Form.FUNCTION and r not in mirrored}
    for call in (call for call in calls(piece.atoms) if call.name.key in own and not piece.launch):
        helper = own[call.name.key]
        for argument, parameter in zip(call.arguments, helper.parameters, strict=False):
            widened = [changes[name] for name in _sources(argument) if name in changes]
            for taken in (v for v in variables(parameter) if v.has("*") or v.has("&")):
                if any(_has_old_type(target, taken.base_type, change) for change in widened):
                    raise ConflictError(
                        f"`{spelling(argument)}` has a new type, and the twin's `{helper.name}` takes the old"
                    )
            change = next((c for c in widened if is_narrow(c[0].base_type) and is_wide(c[1].base_type)), None)
            if change and any(is_narrow(variable.base_type) for variable in variables(parameter)):
                if _only_computes_with(helper, variables(parameter)[0].name.key, own):
                    yield replacement(
                        helper.source, variables(parameter)[0].base_type, _new_type(target, change)
                    )
                else:
                    yield from _widened(helper, _new_type(target, change), argument)


def _only_computes_with(helper: Routine, name: str, own: Container[str]) -> bool:
    """Whether nothing in it would cut the parameter short again: a result, a variable or another helper."""
    return "void" in keys(helper.header.words) and not any(
        any(is_narrow(v.base_type) and name in _sources(v.value) for v in piece.variables)
        or any(call.name.key in own and name in names(call.parentheses) for call in calls(piece.atoms))
        for piece in helper.pieces
    )


def _widened(helper: Routine, kind: str, argument: Atoms) -> Iterator[Edit]:
    if len(helper.pieces) != 1 or helper.signature is None or names(helper.template):
        raise ConflictError(
            f"`{spelling(argument)}` now has 64 bits, and the twin's `{helper.name}` takes 32"
        )
    words = helper.header.words
    result = variables(words[: words.index(helper.signature.name) + 1])
    for variable in (*result, *(v for parameter in helper.parameters for v in variables(parameter))):
        if is_narrow(variable.base_type) and not variable.has("*") and not variable.has("&"):
            yield replacement(helper.source, variable.base_type, kind)
