"""A new kernel or device lambda, written as a functor."""

from collections.abc import Callable, Sequence

from porting.threeway.matching.parameters import is_item
from porting.threeway.reading.atoms import Atom, Atoms, elements, key_at, keys, names, texts
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Routine, parameter_name
from porting.threeway.writing.captures import is_runtime_value, member_type
from porting.threeway.writing.edits import ConflictError, insertion
from porting.threeway.writing.launching import functor_name
from porting.threeway.writing.layout import comment_above
from porting.threeway.writing.local_memory import convention
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.sub_groups import pin_attribute, sub_group_size, uses_warps
from porting.threeway.writing.target import Target

_BodyWriter = Callable[[Target, str], str]
_Field = tuple[str, str]
"""A type and a name."""


def kernel_functor(target: Target, indent: str, write_body: _BodyWriter) -> str:
    routine, unit = target.routine, target.idioms.indent_unit
    render = Renderer(target, routine.header)
    declared = [variable for words in routine.parameters for variable in variables(words)]
    if len(declared) != len(routine.parameters):
        raise ConflictError("a parameter with no name cannot become a functor's member")
    target.names |= {name: name for name in routine.locals}
    fields = [(render(variable.type), variable.name.key) for variable in declared]
    copies = [name for _, name in fields if name in routine.reassigned]
    target.names |= {name: name + "_" for _, name in fields if name not in copies}
    model = target.idioms.item_model
    target.own_item = (parameter_name(next(filter(is_item, model.parameters))) if model else "") or "item"
    target.accessors = [] if convention(target) else None
    pin = pin_attribute(sub_group_size(target)) + " " if uses_warps(target.world, routine) else ""
    body = "".join(f"\n{indent}{unit * 2}auto {copy} = {copy}_;" for copy in copies)
    body += write_body(target, indent + unit)
    operator = f"{pin}void operator()(sycl::nd_item<{target.idioms.rank}> {target.own_item}) const {{{body}"
    template = render(routine.template)
    return _struct(target, functor_name(routine.name), template, operator, fields, indent)


def _struct(
    target: Target, name: str, template: str, operator: str, fields: Sequence[_Field], indent: str
) -> str:
    unit, accessors = target.idioms.indent_unit, target.accessors or []
    tag, hook = (convention(target) if accessors else None) or ("", "")
    lines = [f"template {template}"] * bool(template)
    lines += [f"struct {name}{f' : public {tag}' * bool(tag)} {{", f"{unit}{operator}", f"{unit}}}"]
    if accessors:
        lines.append(f"{unit}void {hook}(sycl::handler& cgh) {{")
        lines += [f"{unit * 2}{member} = {kind}({size}, cgh);" for kind, member, size in accessors]
        lines.append(f"{unit}}}")
    if fields:
        lines.append(
            f"{unit}{name}(" + ",".join(f"\n{indent}{unit * 3}{kind} {n}" for kind, n in fields) + ")"
        )
        initialisers = f",\n{indent}{unit * 4}".join(f"{field}_({field})" for _, field in fields)
        lines.append(f"{unit * 3}: {initialisers} {{}}")
    members = [f"{kind} {field}_" for kind, field in fields] + [f"{k} {member}" for k, member, _ in accessors]
    if members:
        lines[-1] += "\n"
        lines += [" private:", *(f"{unit}{member};" for member in members)]
    return f"\n{indent}".join([*lines, "};"])


def lambda_functor(host: Target, piece: Piece, word: Atom, write_body: _BodyWriter) -> str:
    """The expression that makes it. Its definition goes into the host's effects."""
    routine = next(child for child in host.routine.children if child.atoms[0] is word.parts[0])
    if routine.name or routine.signature is None or not any(r.is_call_operator for r in host.source.routines):
        raise ConflictError(
            "new device code stands inside a statement, and the twin shows no way to write it"
        )
    target = Target(host.world, host.world.revision_of[routine], host.source, effects=host.effects)
    outer = sorted((routine.names - routine.locals) & host.routine.variables.keys())
    held = (host.routine.variables[name] for name in outer)
    captured = sorted((v for v in held if is_runtime_value(v, host.routine)), key=lambda v: v.name.start)
    kinds = [member_type(variable, None) for variable in captured]
    parameters = _type_parameters(host.routine, piece, routine.names.union(*map(names, kinds)))
    target.names = {name: name for name in (*routine.locals, *parameters)} | _constants(host, outer, captured)
    target.names |= {variable.name.key: variable.name.key + "_" for variable in captured}
    render = Renderer(target, routine.header)
    indent = host.source.indent_at(host.twin.outermost.header.start) if host.twin else ""
    operator = f"{render(_result(routine))} operator(){render(routine.signature.parentheses)} const {{"
    operator += write_body(target, indent + target.idioms.indent_unit)
    template = f"<{', '.join(parameters.values())}>" * bool(parameters)
    fields = [(render(kind), variable.name.key) for kind, variable in zip(kinds, captured, strict=True)]
    name = _name(host, routine)
    _define(host, name, _struct(target, name, template, operator, fields, indent), indent)
    passed = Renderer(host, piece)
    given = f"<{', '.join(host.local_name(name) or name for name in parameters)}>" * bool(parameters)
    return f"{name}{given}({', '.join(passed.word(variable.name) for variable in captured)})"


def _result(routine: Routine) -> Atoms:
    words = routine.header.words
    if "->" in keys(words):
        return words[keys(words).index("->") + 1 :]
    returns = any(piece.head == "return" and key_at(piece.words, 1) != ";" for piece in routine.pieces)
    return lex(b"auto" if returns else b"void")


def _type_parameters(host: Routine, piece: Piece, used: set[str]) -> dict[str, str]:
    """The host's own, its aliases, and the types that a dispatch macro around the lambda defines."""
    found = {parameter_name(words): " ".join(texts(words[:2])) for words in elements(host.template)}
    if any("DISPATCH" in name for block in piece.ancestors for name in block.names):
        found |= {name: f"typename {name}" for name in ("scalar_t", "index_t")}
    aliases = (name for name, v in host.variables.items() if v.has("using") or v.has("typedef"))
    found |= {name: f"typename {name}" for name in sorted(aliases)}
    return {name: text for name, text in found.items() if name in used}


def _constants(host: Target, outer: list[str], captured: list[Variable]) -> dict[str, str]:
    """A plain number of the host's is written out."""
    found = {}
    for variable in (host.routine.variables[name] for name in outer):
        if variable not in captured and not (variable.has("using") or variable.has("typedef")):
            render = Renderer(host, host.routine.header)
            kind = "" if variable.has("auto") else f"static_cast<{render(variable.base_type)}>"
            found[variable.name.key] = f"{kind}({render(variable.value)})"
    return found


def _name(host: Target, routine: Routine) -> str:
    number = host.routine.children.index(routine) + 1
    suffix = str(number) * (number > 1 or host.twin is not None)
    return functor_name(host.routine.name).removesuffix("KernelFunctor") + f"{suffix}Functor"


def _define(host: Target, name: str, text: str, indent: str) -> None:
    existing = next((routine for routine in host.source.routines if routine.name == name), None)
    if existing and texts(existing.atoms) != texts(lex(text.encode("latin-1"))):
        raise ConflictError(f"the new device lambda would become `{name}`, which the twin has already")
    if existing:
        return
    if host.twin is None:
        host.effects.functors.append(text)
        return
    user = host.twin.outermost
    assert user.owner and user.definition
    start = comment_above(user.owner, user.definition).start
    host.effects.edits.append(insertion(host.source, start, f"{text}\n\n{indent}", (-3, 0)))
