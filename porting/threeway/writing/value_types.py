"""The type of a simple CUDA expression, as far as its declarations tell."""

import re
from dataclasses import replace

from porting.threeway.reading.atoms import (
    Atoms,
    Kind,
    closer,
    inside,
    key_at,
    names,
    opener,
    spelling,
    split,
    unwrapped,
)
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.expressions import chain, is_cast
from porting.threeway.reading.model import Routine, Source

VECTOR = re.compile(r"(?:u?(?:char|short|int|long|longlong)|float|double|half|\w*bfloat16)[234]")
_WIDE = re.compile(r"\b(?:u?int64_t|s?size_t|ptrdiff_t|long)\b")
_NARROW = re.compile(r"(?:unsigned )?(?:int|short)|unsigned|uint|u?int(?:16|32)_t")
_RANKS = ("int", "unsigned", "int64_t", "size_t", "float", "double")
_ALIASES = {
    "unsigned int": "unsigned",
    "uint32_t": "unsigned",
    "uint": "unsigned",
    "int32_t": "int",
    "uint64_t": "size_t",
    "long": "int64_t",
}


def is_wide(type_words: Atoms) -> bool:
    return bool(_WIDE.search(" ".join(word.key for word in type_words)))


def is_narrow(type_words: Atoms) -> bool:
    return bool(_NARROW.fullmatch(" ".join(word.key for word in type_words)))


def is_as_wide_cast(theirs: Atoms, ours: Atoms) -> bool:
    """Whether both are casts to whole numbers of one signedness, and the first is no narrower."""
    if not all(is_cast(words, 0) and closer(words, 0) == len(words) - 1 for words in (theirs, ours)):
        return False
    kinds = [words[1:-1] for words in (theirs, ours)]
    is_unsigned = {bool(re.search(r"unsigned|\buint|\bsize_t", spelling(kind))) for kind in kinds}
    return is_wide(kinds[0]) and (is_wide(kinds[1]) or is_narrow(kinds[1])) and len(is_unsigned) == 1


def is_loose_triple(source: Source, name: str) -> bool:
    """Whether a type like `float3` is never laid out in memory, so that SYCL's larger one will do."""
    if not (VECTOR.fullmatch(name) and name.endswith("3")):
        return False
    users = [
        routine
        for routine in source.top.walk()
        if any(name in p.names for p in routine.pieces if not p.routine)
    ]
    users += [routine for routine in source.routines if name in names(routine.header.words)]
    held = (v for routine in users for v in routine.variables.values() if v.has(name))
    atoms = source.top.atoms
    return (
        not any(routine.is_scope for routine in users)
        and not any(v.has("*") or v.dimensions for v in held)
        and not any(atom.key == name and key_at(atoms, at + 1) in "*)>" for at, atom in enumerate(atoms))
    )


def type_of(words: Atoms, routine: Routine) -> str:
    """Empty if it is not known. A work-item query has the type that SYCL gives it."""
    words = unwrapped(words)
    parts = chain(words)
    if not words:
        return ""
    if not parts.operators:
        found = _operand_type(words, routine)
        return _ALIASES.get(found, found)
    if parts.operators[0] not in ("+", "-", "*", "/", "%"):
        return ""
    return common_type([type_of(operand, routine) for operand in parts.operands])


def common_type(types: list[str]) -> str:
    unranked = sorted(found for found in types if found not in _RANKS)
    return unranked[0] if unranked else max(types, key=_RANKS.index, default="")


def _operand_type(words: Atoms, routine: Routine) -> str:
    first = words[0]
    if first.kind is Kind.FOLDED and first.parts:
        return type_of([*first.parts, *words[1:]], routine)
    if first.key in ("-", "+"):
        return type_of(words[1:], routine)
    if first.kind is Kind.QUERY:
        return "size_t"
    if first.kind is Kind.LITERAL:
        is_real = "." in first.key or ("e" in first.key and "x" not in first.key)
        return (
            ("float" if first.key.endswith("f") else "double")
            if is_real
            else "int"
            if first.key.isdecimal()
            else ""
        )
    if is_cast(words, 0) or first.key.endswith("_cast"):
        start = 0 if first.key == "(" else 1
        return spelling(words[start + 1 : closer(words, start)])
    if first.kind is Kind.KEYWORD:
        return first.key if key_at(words, 1) == "(" and first.key != "sizeof" else ""
    variable = routine.variable(first.key) if len(words) == 1 or key_at(words, 1) == "[" else None
    variable = variable or (_loop_variable(first.key, routine) if len(words) == 1 else None)
    if variable is None or words[-1].kind is Kind.MEMBER:
        return ""
    if variable.has("auto"):
        is_index = len(words) == 1 and [word.kind for word in variable.value] == [Kind.QUERY]
        return "size_t" if is_index and not routine.source.is_cuda else ""
    if variable.has("#define"):
        return (
            type_of(variable.value, routine)
            if all(word.kind is not Kind.NAME for word in variable.value)
            else ""
        )
    return spelling(variable.base_type)


def _loop_variable(name: str, routine: Routine) -> Variable | None:
    loops = (piece for piece in routine.pieces if piece.head == "for" and name in piece.declares)
    return next((v for loop in loops for v in variables(split(inside(loop.words, 1), ";")[0])), None)


def owner_type(words: Atoms, member: int, routine: Routine) -> str:
    """For the member at this index: "vector" or "dim3" if it belongs to one of CUDA's built-in types."""
    end = member - 2
    start = end
    while start >= 0 and words[start].nest < 0:
        start = opener(words, start) - 1
    if start < 0 or words[start].kind is Kind.PUNCTUATION:
        start += 1
    owner = words[start : end + 1]
    if not owner:
        return ""
    name = next((word for word in owner if word.kind in (Kind.NAME, Kind.MEMBER)), owner[0])
    evidence = [word.key for word in owner if VECTOR.fullmatch(word.key)] or _declared_type(
        name.key.lstrip("."), routine
    )
    return "vector" if any(map(VECTOR.fullmatch, evidence)) else "dim3" if "dim3" in evidence else ""


def _declared_type(name: str, routine: Routine, depth: int = 3) -> list[str]:
    routines = routine.source.routines
    fields = (other.variables.get(name) for other in routines if other.is_scope)
    variable = routine.variable(name) or next(filter(None, fields), None)
    if variable is None:
        function = next((other for other in routines if other.name == name and other.signature), None)
        words = function.header.words if function else []
        returned = words[: words.index(function.signature.name)] if function and function.signature else []
        return [word.key for word in returned] or re.findall(r"(?:make_|2)(\w+?[234])(?:_r[nzud])?$", name)
    is_inferred = variable.has("auto") or variable.has("using") or variable.has("#define")
    found = [
        word.key for word in (variable.value if is_inferred else variable.base_type) if word.kind is Kind.NAME
    ]
    return found + [key for other in found[:2] if depth for key in _declared_type(other, routine, depth - 1)]


def without_index_casts(words: Atoms) -> Atoms:
    """Leaves out each cast of a work-item query to 64 bits, which SYCL's have anyway."""
    for at, word in enumerate(words):
        shapes = (
            ((5, 1, "static_cast < T > ("), (2, 1, "T ("), (3, 0, "( T )")) if word.kind is Kind.QUERY else ()
        )
        for before, after, shape in shapes:
            found = " ".join("T" if is_wide([w]) else w.key for w in words[max(at - before, 0) : at])
            if found == shape and (not after or key_at(words, at + 1) == ")"):
                bare = replace(word, space=words[at - before].space)
                return [*words[: at - before], bare, *without_index_casts(words[at + after + 1 :])]
    return words


def is_widening(before: Atoms, after: Atoms) -> bool:
    """Whether the only change is that integer types became 64 bits wide, or were made const."""
    old, new = ([word for word in words if word.key != "const"] for words in (before, after))
    differing = [(a, b) for a, b in zip(old, new, strict=False) if a.text != b.text]
    is_by_value = not any(key_at(new, new.index(b) + 1) in ("*", "&", ">", ",") for _, b in differing)
    return (
        len(old) == len(new)
        and bool(differing)
        and is_by_value
        and all(is_narrow([a]) and is_wide([b]) for a, b in differing)
    )
