"""The template arguments that CUDA's launch leaves to deduction, and a functor or a lambda must spell out."""

from collections.abc import Collection

from porting.threeway.matching.world import arguments_by_name
from porting.threeway.reading.atoms import Atoms, Kind, call_at, elements, key_at, keys
from porting.threeway.reading.expressions import chain
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.writing.edits import ConflictError, Edit, insertion
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import type_of


def deduced(host: Target, kernel: Routine, launch: Piece, known: Collection[str] = ()) -> dict[str, str]:
    """The type of each template parameter that the launch does not give, and that is not `known`."""
    given, found = arguments_by_name(kernel, launch), {}
    for name, declaration in zip(kernel.template_names, elements(kernel.template), strict=True):
        if name in given or name in known:
            continue
        typed = (v for v in kernel.variables.values() if v.name.key in given and keys(v.base_type) == [name])
        if parameter := next(typed, None):
            found[name] = _type_text(host, launch, given[parameter.name.key], is_pointer=parameter.has("*"))
        elif "=" not in keys(declaration):
            raise ConflictError(f"the launch does not show what the kernel's `{name}` is")
    return found


def _type_text(host: Target, launch: Piece, argument: Atoms, *, is_pointer: bool) -> str:
    render = Renderer(host, launch, launch.atoms)
    variable = host.routine.variable(key_at(argument, 0)) if len(argument) == 1 else None
    if variable and not variable.has("auto") and not variable.has("#define"):
        is_indirect = variable.has("*") or bool(variable.dimensions)
        if is_indirect == is_pointer and keys(variable.type).count("*") < 2:
            return render(variable.base_type)
    made = call_at(argument, 0) if argument else None
    is_temporary = made and made.length == len(argument) and made.parentheses and not is_pointer
    if made and is_temporary and any(r.latest.is_scope for r in host.world.named(made.name.key)):
        return render([made.name, *made.template])
    if len(argument) == 1 and argument[0].kind is Kind.LITERAL and (kind := type_of(argument, host.routine)):
        return kind
    text = f"({render(argument)})" if is_pointer and chain(argument).operators else render(argument)
    return f"std::decay_t<decltype({'*' * is_pointer}{text})>"


def functor_edits(
    host: Target, kernel: Routine, launch: Piece, twin: Piece, known: Collection[str]
) -> list[Edit]:
    """Adds the new ones to the twin's functor, unless that is left to deduction itself."""
    call = twin.launch.call if twin.launch and not twin.launch.kernel else None
    added = ", ".join(deduced(host, kernel, launch, known).values()) if call else ""
    if not (call and added) or (known and not call.template):
        return []
    if call.template:
        return [insertion(host.source, call.template[-1].start, f", {added}", (9, 0))]
    assert launch.launch and launch.launch.call
    if launch.launch.call.template:
        raise ConflictError("the launch gives some of the kernel's new template arguments, and not all")
    return [insertion(host.source, call.name.end, f"<{added}>")]
