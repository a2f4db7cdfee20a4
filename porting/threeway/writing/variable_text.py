"""A local variable of CUDA's in new code: the twin's name for it, or else its value written out."""

from collections.abc import Callable

from porting.threeway.matching.hoists import fixed_value
from porting.threeway.matching.parameters import is_queue
from porting.threeway.reading.atoms import Atom, Atoms, Kind, calls, key_at, keys, names, spelling
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.expressions import chain, factors
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.reading.ranges import is_range
from porting.threeway.writing.callees import definitions
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import type_of

POINTER = ".template get_multi_ptr<sycl::access::decorated::no>().get()"
_PURE_FUNCTIONS = frozenset(["min", "max", "abs", "fmin", "fmax", "fabs"])
RenderIn = Callable[[Piece], Callable[[Atoms], str]]


def variable_text(target: Target, routine: Routine, line: Atoms, word: Atom, render_in: RenderIn) -> str:
    """`routine` declares it, and `line` holds this use."""
    name = word.key
    variable = routine.variables.get(name)
    if variable and is_range(variable) and not variable.has("auto"):
        raise ConflictError(f"it uses the dim3 `{name}` for more than a launch")
    if name in target.scalars:
        text, at = spelling(target.scalars[name]), line.index(word) if word in line else -2
        return (
            f"({text})" if text[0] == "*" and key_at(line, at + 1) in ("++", "--", ".", "->", "[") else text
        )
    if learnt := target.local_name(name):
        if size := _element_size(target, routine, name, learnt):
            return _as_operand(f"{learnt} * {render_in(routine.header)(size)}", line, word)
        return learnt + POINTER * _needs_pointer(target, line, word, learnt)
    if target.pair is None:
        return target.world.new_name(name)
    if variable and is_queue([*variable.type, variable.name]):
        return target.queue(as_pointer=bool(target.own_queue and target.own_queue[1]))
    if routine is not target.routine and target.twin and name in target.twin.outermost.names:
        return name
    value, declaration = routine.constant(name) or fixed_value(routine, name), routine.declaration(name)
    if not (value and declaration and _is_pure(routine, name, value)):
        raise ConflictError(f"it uses `{name}`, which the twin does not have")
    text = render_in(declaration)(value)
    if variable and variable.has("using"):
        return text
    if variable and not variable.has("auto") and not variable.has("*") and _converts(variable, routine):
        return f"static_cast<{render_in(declaration)(variable.base_type)}>({text})"
    return _as_operand(text, line, word) if chain(value).operators else text


def _as_operand(text: str, line: Atoms, word: Atom) -> str:
    at = line.index(word) if word in line else 0
    is_alone = key_at(line, at - 1) in ("(", ",", "[") and key_at(line, at + 1) in (")", ",", "]")
    return text if is_alone else f"({text})"


def _element_size(target: Target, routine: Routine, name: str, twin_name: str) -> Atoms | None:
    """`sizeof(float)`, where CUDA's variable counts bytes and the twin's counts elements."""
    before, twin = target.revision.versions[0], target.twin
    was, has = before.constant(name), twin.constant(twin_name) if twin else None
    if not (was and has) or ("sizeof" in keys(was)) == ("sizeof" in keys(has)):
        return None
    if any("size" in name.lower() for name in names(has) - set(map(target.key, was))):
        return None  # It may be a variable of the twin's that holds an element's size.
    sizes = [words for words in factors(routine.constant(name) or was) if key_at(words, 0) == "sizeof"]
    if len(sizes) != 1 or "sizeof" in keys(has):
        raise ConflictError(f"`{name}` and the twin's `{twin_name}` do not both count bytes")
    return sizes[0]


def _is_pure(routine: Routine, name: str, value: Atoms) -> bool:
    """Whether working it out again gives the same."""
    loaded = (
        routine.variables.get(word.key) for at, word in enumerate(value) if key_at(value, at + 1) == "["
    )
    counters = {n for piece in routine.pieces if piece.head == "for" for n in piece.declares}
    assigned = {piece.head for piece in routine.pieces if not piece.variables}
    return (
        all(word.key not in routine.reassigned - (counters - assigned) for word in value)
        and {"{", name}.isdisjoint(keys(value))
        and all(array and array.has("const") and array.has("*") for array in loaded)
        and all(call.name.key in _PURE_FUNCTIONS for call in calls(value))
    )


def _converts(variable: Variable, routine: Routine) -> bool:
    """Whether the value may have another type than the variable that holds it."""
    is_other = type_of(variable.value, routine) != type_of([variable.name], routine)
    return is_other and "sizeof" not in keys(variable.value)


def _needs_pointer(target: Target, line: Atoms, word: Atom, name: str) -> bool:
    """A shared array decays to a pointer, and the accessor that stands for it does not."""
    ours, twin = target.routine.variables.get(word.key), target.twin
    if not (twin and ours and ours.has("__shared__") and word in line):
        return False
    launches = (
        piece.launch for piece in twin.source.launches if piece.launch and piece.launch.kernel is twin
    )
    made = (variable for launch in launches for piece in launch.setup for variable in piece.variables)
    theirs = next((variable for variable in made if variable.name.key == name), twin.variable(name))
    is_bare = key_at(line, line.index(word) + 1) != "[" and word is not ours.name
    is_accessor = theirs is not None and "acc" in spelling(theirs.type)
    return is_bare and is_accessor and not is_taken_as_accessor(target, line, word)


def is_taken_as_accessor(target: Target, line: Atoms, word: Atom) -> bool:
    """Whether it is a whole argument of a function whose twin has an accessor among its parameters."""
    called = (call.name.key for call in calls(line) if any(list(words) == [word] for words in call.arguments))
    twins = (
        twin for name in called for twin in definitions(target.world, target.world.twin_name(name) or name)
    )
    return any(
        part.kind is Kind.NAME and "acc" in part.key and "local" in part.key
        for twin in twins
        for parameter in twin.parameters
        for part in parameter[:-1]
    )
