"""A variable that a device lambda newly captures becomes a member of the functor that stands for it."""

from porting.threeway.reading.atoms import Atom, Atoms, Kind, call_at, key_at, keys, names
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.functors import Functor, functor_of
from porting.threeway.reading.model import Routine
from porting.threeway.writing.edits import ConflictError, Edit, insertion
from porting.threeway.writing.layout import line_end
from porting.threeway.writing.local_memory import member_name
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.target import Target


def capture_edits(target: Target) -> list[Edit]:
    """Also adds the members to the target's names. A plain constant is written out instead."""
    before, after = target.revision.versions
    functor, host = functor_of(target.twin) if target.twin else None, after.owner
    if len(before.parameters) != len(after.parameters):
        raise ConflictError(
            "the lambda takes other parameters now, and what calls the twin's functor is not at hand"
        )
    used = sorted((after.names - before.names - after.locals) & host.locals) if host and functor else []
    captured = [
        v
        for name in used
        if host
        and (v := host.variables.get(name))
        and not target.local_name(name)
        and is_runtime_value(v, host)
    ]
    if not (captured and functor and host):
        return []
    declaration = host.declaration(captured[0].name.key) or host.header
    kinds = [Renderer(target, declaration)(member_type(v, functor)) for v in captured]
    target.names |= {v.name.key: member_name(functor, v.name.key) for v in captured}
    fields = [(kind, v.name.key, target.names[v.name.key]) for kind, v in zip(kinds, captured, strict=True)]
    return _members(target, functor, fields) + _arguments(target, functor, [v.name.key for v in captured])


def member_type(variable: Variable, functor: Functor | None) -> Atoms:
    """That of an `auto` is known where its value is one conversion, such as `alpha.to<opmath_t>()`."""
    if not variable.has("auto"):
        dropped = ("&", "constexpr") if variable.has("*") else ("const", "&", "constexpr")
        return [word for word in variable.type if word.key not in dropped]
    value = variable.value
    at = 2 if key_at(value, 2) == ".to" else 0
    made = call_at(value, at) if value else None
    is_conversion = made and made.name.key in (".to", "static_cast") and at + made.length == len(value)
    kind = made.template[1:-1] if made and is_conversion else ()
    if not kind or (functor and not names(kind) <= functor.struct.locals):
        raise ConflictError("a newly captured variable is declared `auto`, so its member's type is not known")
    return kind


def is_runtime_value(variable: Variable, host: Routine) -> bool:
    is_type = variable.has("using") or variable.has("typedef")
    return not is_type and (
        host.constant(variable.name.key) is None
        or any(w.kind in (Kind.NAME, Kind.MEMBER) for w in variable.value)
    )


def _members(target: Target, functor: Functor, fields: list[tuple[str, str, str]]) -> list[Edit]:
    source, struct, constructor = target.source, functor.struct, functor.constructor
    assert target.twin and target.twin.definition
    indent = source.indent_at(target.twin.definition.start)
    parameters = ", ".join(f"{kind} {name}" for kind, name, _ in fields)
    initialisers = ", ".join(f"{member}({name})" for _, name, member in fields)
    members = "".join(f"\n{indent}{kind} {member};" for kind, _, member in fields)
    last = (functor.members or struct.pieces)[-1].end
    end = line_end(source, last) or last
    if constructor and constructor.signature and functor.initialisers:
        return [
            insertion(
                source,
                constructor.signature.parentheses[-1].start,
                ", " * bool(constructor.parameters) + parameters,
            ),
            insertion(source, functor.initialisers[-1][-1].end, ", " + initialisers),
            insertion(source, end, members),
        ]
    if constructor or functor.members:
        raise ConflictError("the functor is initialised in a way that a new member cannot join")
    made = f"{struct.name}({parameters}) : {initialisers} {{}}"
    return [insertion(source, end, f"\n\n{indent}{made}\n\n{indent[:-1]}private:{members}")]


def _arguments(target: Target, functor: Functor, names: list[str]) -> list[Edit]:
    world, owner = target.world, target.revision.owner
    edits = []
    for routine in (
        r for source in world.twins for r in source.routines if r.outermost is not functor.struct
    ):
        for piece, at in (
            (p, at)
            for p in routine.pieces
            if not p.routine
            for at, w in enumerate(p.words)
            if w.key == functor.struct.name
        ):
            if owner is None or routine not in owner.twins:
                raise ConflictError(
                    f"`{routine.title}` also makes this functor, and nothing says what it should pass"
                )
            known = world.counterpart(owner, routine).names
            text = ", ".join(known.get(name, name) for name in names)
            offset, text = _passing(piece.words, at, text)
            edits.append(insertion(routine.source, offset, text))
    return edits


def _passing(words: list[Atom], at: int, text: str) -> tuple[int, str]:
    made = call_at(words, at)
    if not made.parentheses and words[at + made.length].kind is Kind.NAME:
        at += made.length
        made = call_at(words, at)
    if made.parentheses:
        return made.parentheses[-1].start, ", " * bool(made.arguments) + text
    if key_at(words, at + 1) != ";" or "using" in keys(words):
        raise ConflictError("the functor is made in a way that a new argument cannot join")
    return made.name.end, f"({text})"
