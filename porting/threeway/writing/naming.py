"""Names in the twin for new and renamed variables."""

from porting.threeway.matching.sequence import encode, similarity
from porting.threeway.matching.spelling import stem
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import Kind, keys, spelling
from porting.threeway.reading.model import Form, Piece, Role, Routine
from porting.threeway.writing.edits import ConflictError, Edit, insertion
from porting.threeway.writing.surroundings import Surroundings
from porting.threeway.writing.target import Target

_SAME_VALUE = 0.7


def rename_edits(target: Target) -> list[Edit]:
    """The twin follows a rename only where its own name followed the old one."""
    pair, edits = target.pair, []
    assert pair
    twin = pair.twin
    for old, new in pair.renames.items() if not twin.is_scope else ():
        theirs = pair.names.get(old, "")
        name = theirs.replace(old, new) if old in theirs else new
        if theirs in twin.locals and stem(theirs) == stem(old) and name not in twin.names:
            target.names[new] = name
            uses = [
                atom
                for outer in twin.atoms
                for atom in (outer.parts if outer.kind is Kind.DIRECTIVE else [outer])
            ]
            edits += [
                Edit(twin.source, a.start, a.end, name, is_cosmetic=True)
                for a in uses
                if a.text == theirs and a.kind is Kind.NAME
            ]
    return edits


def copy_edits(target: Target) -> list[Edit]:
    """A kernel may assign to its parameter. A functor's member and a lambda's capture are const."""
    pair, routine, edits = target.pair, target.routine, list[Edit]()
    assert pair
    twin, source = pair.twin, target.source
    assigned = routine.reassigned - pair.revision.versions[0].reassigned
    if not (twin.pieces and (twin.is_call_operator or twin.form is Form.LAMBDA)):
        return []
    for name in (name for name in routine.parameter_names if name in assigned):
        theirs = pair.names.get(name)
        held = twin.variable(theirs) if theirs and theirs not in twin.locals else None
        if not (theirs and held) or "acc" in spelling(held.type) or ".get_access" in keys(held.value):
            continue
        copy = name
        while copy in twin.names:
            copy += "_2"
        target.names[name] = target.copies[theirs] = copy
        start = twin.pieces[0].start
        text = f"\n{source.indent_at(start)}auto {copy} = {theirs};"
        edits.append(insertion(source, twin.body, text, (-9, len(edits))))
        edits += _respelt(twin, theirs, copy)
    return edits


def demotion_edits(target: Target) -> list[Edit]:
    """A parameter that is now a local variable needs a name apart from the member or capture that it was."""
    pair, (before, after), edits = target.pair, target.revision.versions, list[Edit]()
    assert pair
    declared = {name for piece in after.pieces for name in piece.declares}
    for name in sorted((set(before.parameter_names) - set(after.parameter_names)) & declared):
        theirs = pair.names.get(name)
        if theirs and theirs not in pair.twin.locals:
            fresh = name
            while fresh in (pair.twin.outermost if pair.twin.form is Form.LAMBDA else pair.twin).names:
                fresh += "_2"
            target.names[name] = target.copies[theirs] = fresh
            edits += _respelt(pair.twin, theirs, fresh)
    return edits


def promotion_edits(target: Target) -> list[Edit]:
    """A local variable that is now a parameter has become a member or a capture."""
    pair, (before, after) = target.pair, target.revision.versions
    assert pair
    promoted = (set(after.parameter_names) - set(before.parameter_names)) & before.locals
    return [
        edit
        for name in sorted(promoted)
        if (old := pair.names.get(name)) and (new := target.names.get(name, old)) != old
        for edit in _respelt(pair.twin, old, new)
    ]


def _respelt(twin: Routine, old: str, new: str) -> list[Edit]:
    uses = (atom for atom in twin.atoms if atom.key == old and atom.kind is Kind.NAME)
    return [Edit(twin.source, atom.start, atom.end, new, is_cosmetic=True) for atom in uses]


def follow_scope(target: Target, step: Step) -> None:
    """Of a name that upstream declares several times, the one in force here may have a twin of its own."""
    pair, piece = target.pair, step.latest
    assert pair
    routine = target.revision.versions[-1 if step.after else 0]
    blocks = {None, piece, *piece.ancestors}
    for name in piece.names if not routine.is_scope else ():
        declarers = [other for other in routine.pieces if name in other.declares]
        visible = [
            other
            for other in declarers
            if other.index <= piece.index and (other if other.role is Role.OPEN else other.parent) in blocks
        ]
        declared = pair.step_of[visible[-1]] if len(declarers) > 1 and visible else None
        if declared and declared.before and declared.twin and name in declared.before.declares:
            ours, theirs = declared.before.declares, declared.twin.declares
            if len(ours) == len(theirs) and name not in pair.renames:
                target.names[name] = theirs[ours.index(name)]


def follow_declaration(target: Target, step: Step) -> None:
    """One name can be declared twice upstream, and be two names in the twin."""
    before, after = step.versions
    if (
        step.twin
        and len(before.declares) == len(step.twin.declares) == 1
        and before.declares[0] in after.declares
        and target.local_name(before.declares[0]) != step.twin.declares[0]
    ):
        target.names[before.declares[0]] = step.twin.declares[0]


def declare_names(target: Target, step: Step, around: Surroundings) -> None:
    """Gives each name that the step introduces a spelling that hides nothing of the twin's."""
    pair, after = target.pair, step.after
    assert pair and after
    known = step.before.declares if step.before else []
    for name in after.declares:
        if name in known or name in target.names or (name in pair.renames.values() and name in pair.names):
            continue
        if name in pair.revision.versions[0].locals and name in pair.names:
            continue
        if step.twin and pair.names.get(name) in step.twin.declares:
            continue
        spelt = target.world.new_name(name)
        while not pair.twin.is_scope and _is_taken(target, around, step, spelt):
            spelt += "_2"
        target.names[name] = spelt


def require_fresh(target: Target, around: Surroundings, piece: Piece) -> None:
    """A variable of the twin's own with this name and much this value is its own form of the change."""
    assert target.twin
    for variable in piece.variables:
        name = variable.name.key
        own = target.twin.declaration(name)
        if own and around.is_own(own) and target.names.get(name, name) != name and len(variable.value) > 2:
            theirs = (word.key for other in own.variables if other.name.key == name for word in other.value)
            if similarity(encode(map(target.key, variable.value)), encode(theirs)) > _SAME_VALUE:
                raise ConflictError(f"the twin has a `{name}` of its own, so it may do this in its own way")


def _is_taken(target: Target, around: Surroundings, step: Step, name: str) -> bool:
    pair, piece = target.pair, step.latest
    assert pair
    if name not in pair.twin.names:
        return name in target.names.values()
    block = piece if piece.role is Role.OPEN else piece.parent
    end = block.partner.index if block and block.partner else len(target.routine.pieces)
    scope = target.routine.pieces[piece.index : end]
    if any(
        target.local_name(other) == name for p in scope for other in p.names if other not in piece.declares
    ):
        return True
    gap = around.gap(step, pair.step_of[scope[-1]])
    survivors = [
        p for p in pair.twin.pieces[gap.start : gap.stop] if name in p.names and _survives(around, p)
    ]
    header = pair.step_of[block].twin if block else None
    is_sibling = (header is not None or block is None) and any(
        name in p.declares and p.role is not Role.OPEN and p.parent is header and _survives(around, p)
        for p in pair.twin.pieces
    )
    return (
        is_sibling
        or (header is not None and name in header.declares)
        or (block is None and name in pair.twin.parameter_names and name in pair.names.values())
        or any(
            around.is_own(p)
            and name not in p.declares
            and not _is_declared_within(pair.twin.pieces[gap.start : p.index], name)
            for p in survivors
        )
    )


def _is_declared_within(pieces: list[Piece], name: str) -> bool:
    return any(name in piece.declares for piece in pieces)


def _survives(around: Surroundings, piece: Piece) -> bool:
    step = around.claims.get(piece)
    return step is None or (
        step.after is not None
        and step.before is not None
        and set(step.before.declares) <= set(step.after.declares)
    )
