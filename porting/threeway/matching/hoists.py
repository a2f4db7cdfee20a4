"""Variables that only one side has: the twin hoisted a value of CUDA's, or wrote one of its variables out."""

from collections.abc import Container

from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.spelling import stem
from porting.threeway.reading.atoms import Atom, Atoms, Kind, key_at, keys, texts
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.expressions import chain, without_cast
from porting.threeway.reading.model import Routine
from porting.threeway.reading.ranges import is_range


def _fixed(routine: Routine, name: str) -> list[Variable]:
    """Its declarations, if each gives it a value that it keeps."""
    if name not in routine.locals or name in routine.reassigned or routine.is_scope:
        return []
    found = [v for piece in routine.pieces for v in piece.variables if v.name.key == name]
    are_plain = all(v.value and not v.is_constructed and not v.dimensions for v in found)
    return found if are_plain and not any(v.has("#define") or v.has("using") for v in found) else []


def fixed_value(routine: Routine, name: str) -> Atoms | None:
    """The value of a variable that has the same one wherever it is declared."""
    values = [variable.value for variable in _fixed(routine, name)]
    return values[0] if values and all(texts(value) == texts(values[0]) for value in values) else None


def hoisted_value(twin: Routine, word: Atom, mirrored: Container[str]) -> Atoms | None:
    """For a variable of the twin's that stands for none of CUDA's."""
    if word.key in mirrored:
        return None
    earlier = [variable for variable in _fixed(twin, word.key) if variable.name.start < word.start]
    return earlier[-1].value if earlier else None


def inlined_value(revision: Revision, name: str) -> Atoms | None:
    """For a variable of CUDA's that the twin lacks, unless the change gives it another value."""
    values = [fixed_value(routine, name) for routine in revision.versions if name in routine.locals]
    is_kept = all(value and texts(value) == texts(values[0] or ()) for value in values)
    return values[0] if values and is_kept and name in revision.versions[0].locals else None


def offset_base(routine: Routine, name: str) -> Atom | None:
    """`rows` for `float* row = rows + i * n`, for `&rows[i * n]`, and for `auto& row = rows[i]`."""
    variable = next(iter(_fixed(routine, name)), None)
    if variable is None or not any(map(variable.has, ("*", "&", "auto"))):
        return None
    value = without_cast(variable.value)
    value = value[1:] if key_at(value, 0) == "&" else value
    parts = chain(value)
    base = without_cast(parts.operands[0])
    is_offset = parts.operators[:1] == ["+"] or (not parts.operators and key_at(value, 1) == "[")
    if variable.has("auto") and not variable.has("*") and not variable.has("&"):
        is_offset &= any(keys(routine.atoms[at : at + 2]) == [name, "["] for at in range(len(routine.atoms)))
    return base[0] if is_offset and base and base[0].kind is Kind.NAME else None


def are_unlike(ours: Variable, theirs: Variable) -> bool:
    """Whether two variables of different names hold different sorts of thing, however alike their text."""
    if stem(ours.name.key) == stem(theirs.name.key) or not (ours.value and theirs.value):
        return False
    both = (ours, theirs)
    if ours.is_constructed or theirs.is_constructed or any(map(is_range, both)):
        return False
    is_typed = not any(variable.has("auto") for variable in both)
    if is_typed and ours.has("*") != theirs.has("*"):
        return True
    is_real = {
        v.has("float") or v.has("double") for v in both if v.base_type and v.base_type[0].kind is Kind.KEYWORD
    }
    loads = ["[" in keys(variable.value) for variable in both]
    is_arithmetic = any(chain(v.value).operators and not load for v, load in zip(both, loads, strict=True))
    return is_typed and (len(is_real) > 1 or (any(loads) and is_arithmetic and not ours.has("*")))
