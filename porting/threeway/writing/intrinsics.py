"""CUDA's built-in functions in the twin's spelling, or failing that in the general translation's."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from porting.threeway.reading.atoms import (
    Atoms,
    Call,
    Kind,
    calls,
    elements,
    key_at,
    keys,
    spelling,
    top_level,
)
from porting.threeway.reading.expressions import chain, without_cast
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.reading.neutral import ATOMICS
from porting.threeway.writing.callees import definitions
from porting.threeway.writing.edits import ConflictError, insertion
from porting.threeway.writing.sub_groups import WARP_OPERATION, sub_group_size
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import VECTOR, common_type, is_loose_triple, type_of
from porting.translate.calls import Argument, is_primary
from porting.translate.spelling import spell_call

_SHUFFLES = {"": "select_from_group", "_xor": "permute_group_by_xor", "_down": "shift_group_left"}
_FULL_MASK = re.compile(r"(?i:0xf{8}u?l*|~ ?0u?|- ?1|\w*full\w*|\w*(?:warp|all)_?mask\w*)")
_WHOLE = {"int", "unsigned", "int64_t", "size_t"}
_PLAIN_FORMS = {
    "__half22float2": "{}.template convert<float>()",
    "__float22half2_rn": "{}.template convert<sycl::half>()",
    "__half2half2": "sycl::half2({})",
    "__float2half2_rn": "sycl::half2(sycl::half({}))",
    "__hfma2": "sycl::fma({}, {}, {})",
}
"""For which the general translation has a helper, since it cannot count on SYCL's own vector types."""
_BARRIER_VOTES = {
    "__syncthreads_count": "sycl::reduce_over_group({}, ({}) ? 1 : 0, sycl::plus<int>())",
    "__syncthreads_or": "sycl::any_of_group({}, bool({}))",
    "__syncthreads_and": "sycl::all_of_group({}, bool({}))",
}
_MATHS_HEADER = re.compile(r"<(?:cmath|math\.h)>")
_LOCAL_SCOPES = re.compile(r"local_space|generic_space")


@dataclass(frozen=True, slots=True)
class BuiltinCall:
    target: Target
    piece: Piece
    call: Call
    render: Callable[[Atoms], str]

    @property
    def arguments(self) -> list[str]:
        return [self.render(words) for words in self.call.arguments]


def builtin(use: BuiltinCall) -> str | None:
    """None if the call is not to a built-in, or needs no more than its name changed."""
    name = use.call.name.key
    if name in ATOMICS:
        return _atomic(use)
    if name == "atomicCAS" and len(use.call.arguments) == 3 and not definitions(use.target.world, name):
        return _compare_and_swap(use)
    if name.startswith("make_") and is_loose_triple(use.target.routine.source, name[5:]):
        return f"sycl::{name[5:]}({', '.join(use.arguments)})"
    if name in _PLAIN_FORMS and len(use.call.arguments) == _PLAIN_FORMS[name].count("{}"):
        return _PLAIN_FORMS[name].format(
            *(text if is_primary(text) else f"({text})" for text in use.arguments)
        )
    if name in _BARRIER_VOTES and len(use.call.arguments) == 1:
        group = f"{use.target.item}.get_group()"
        return f"(sycl::group_barrier({group}), {_BARRIER_VOTES[name].format(group, *use.arguments)})"
    if name.startswith("__shfl"):
        return _shuffle(use)
    if name == "__ballot_sync" and len(use.call.arguments) == 2:
        _require_whole_warp(use)
        group, vote = f"{use.target.item}.get_sub_group()", use.render(use.call.arguments[1])
        bit = f"({vote}) ? 1u << {group}.get_local_linear_id() : 0u"
        return f"sycl::reduce_over_group({group}, {bit}, sycl::bit_or<unsigned>())"
    if name.startswith("make_") and VECTOR.fullmatch(name[5:]) and not use.target.idioms.examples(name):
        example = next(iter(use.target.idioms.examples(name[5:])), None)
        if example:
            return f"{example.text}({', '.join(use.arguments)})"
    if use.target.routine.is_device or name.startswith(("__", "make_")):
        return _library_call(use)
    if use.call.name.text == f"{name}f" and use.call.name.text not in use.target.source.text:
        include_maths(use.target)
    return None


def barrier(target: Target, name: str) -> str:
    if name == "__syncwarp":
        sub_group_size(target)
        return f"sycl::group_barrier({target.item}.get_sub_group())"
    near = target.idioms.nearby(name)
    example = near or next(iter(target.idioms.examples(name)), None)
    # A barrier that fences only local memory will do only for a kernel that talks through local memory.
    is_enough = example and (
        "local_space" not in example.text or near or "__shared__" in keys(target.routine.atoms)
    )
    if not (example and is_enough):
        return f"{target.idioms.namespace}group_barrier({target.item}.get_group())"
    if near:
        return near.text
    found = re.search(r"\b(\w+)\.(?:barrier|get_group)\(", example.text)
    return (
        example.text.replace(found[1] + ".", target.item + ".")
        if found
        else f"sycl::group_barrier({target.item}.get_group())"
    )


def _library_call(use: BuiltinCall) -> str | None:
    name, target = use.call.name, use.target
    if "::" in name.text and not name.text.startswith("::"):
        return None
    written = name.text.removeprefix("::")
    types = [type_of(words, target.routine) for words in use.call.arguments]
    wanted = "float" if written != name.key or (written.startswith("__") and written.endswith("f")) else ""
    known = set(types) - {""}
    if written in ("min", "max") and known and _has_other_type(use, types):
        widest = common_type(list(known))
        operands = (f"{widest}({text})" for text in use.arguments)
        return f"sycl::{'f' * (widest in ('float', 'double'))}{written}({', '.join(operands)})"
    is_uniform = known <= {wanted} if wanted else len(known) <= 1
    example = target.idioms.nearby(name.key) or next(
        (e for e in target.idioms.examples(name.key) if "::" in e.text), None
    )
    if example and is_uniform and not written.startswith("__"):
        return None if example.text == name.text else f"{example.text}({', '.join(use.arguments)})"
    if written in ("min", "max"):
        widest = common_type(list(known))
        texts = [
            text if found in ("", widest) or not widest else f"{widest}({text})"
            for text, found in zip(use.arguments, types, strict=True)
        ]
        return f"sycl::{'f' * (widest in ('float', 'double'))}{written}({', '.join(texts)})"
    if WARP_OPERATION.fullmatch(written):
        _require_whole_warp(use)
    guess = wanted or (known.pop() if len(known) == 1 else "")
    arguments = [Argument(text, found or guess) for text, found in zip(use.arguments, types, strict=True)]
    text = spell_call(written, arguments, item="\0", whole_warp=True)
    if text is None or (example and example.text == name.text):
        return None
    text = re.sub(r"c2s::real(?=\()", "", text)
    if "c2s::" in text:
        raise ConflictError(f"`{written}` has no direct SYCL counterpart")
    if text.startswith("std::"):
        include_maths(target)
    if written.startswith("__") and "native" in text:
        target.adapted(f"`{written}` became a sycl::native function, whose accuracy is up to the device.")
    return text.replace("\0", target.item) if "\0" in text else text


def include_maths(target: Target) -> None:
    """CUDA's compiler includes it unasked."""
    texts = [target.source.text, *target.world.headers.sycl().values()]
    first = next((piece for piece in target.source.top.pieces if piece.head == "#include"), None)
    is_mirrored = any(
        _MATHS_HEADER.search(p.text[-1]) for p in target.world.after.top.pieces if p.head == "#include"
    )
    was_there = _MATHS_HEADER.search(target.world.before.text)
    if first and not any(map(_MATHS_HEADER.search, texts)) and (was_there or not is_mirrored):
        target.effects.edits.append(insertion(target.source, first.start, "#include <cmath>\n", (-9, 0)))


def _has_other_type(use: BuiltinCall, types: list[str]) -> bool:
    """Whether an argument has another type in the twin, since SYCL's overloads take just one."""
    twin = use.target.twin
    theirs = [type_of(lex(text.encode("latin-1")), twin) for text in use.arguments] if twin else types
    return any(a and b and a != b and {a, b} <= _WHOLE for a, b in zip(types, theirs, strict=True))


def _require_whole_warp(use: BuiltinCall) -> None:
    mask = use.call.arguments[0] if use.call.name.key.endswith("_sync") and use.call.arguments else None
    value = (use.target.routine.constant(mask[0].key) if len(mask) == 1 else None) or mask if mask else None
    if value and not _FULL_MASK.fullmatch(spelling(without_cast(value))):
        raise ConflictError("it names some lanes of a warp, and a SYCL collective needs the whole sub-group")
    if not use.target.idioms.nearby(".get_sub_group") or any(
        key in ("32", "16", "warpSize") for key in keys(use.target.routine.atoms)
    ):
        sub_group_size(use.target)


def _shuffle(use: BuiltinCall) -> str:
    name, target = use.call.name.key, use.target
    _require_whole_warp(use)
    first = int(name.endswith("_sync"))
    kind = name.removeprefix("__shfl").removesuffix("_sync")
    if not 2 <= len(use.call.arguments) - first <= 3:
        raise ConflictError(f"`{name}` has arguments that it should not")
    value, source, *width = (use.render(words) for words in use.call.arguments[first:])
    if width and kind != "_xor" and width[0] != sub_group_size(target).text:
        raise ConflictError("it shuffles within a part of a warp")
    group = f"{target.item}.get_sub_group()"
    is_reduction = (
        key_at(use.piece.words, 1) in ("+=", "=", "*=", "|=", "&=")
        and (key_at(use.piece.words, 1) != "=" or keys(use.piece.words).count(use.piece.head) > 2)
        and keys(use.call.arguments[first]) == [use.piece.head]
    )
    if kind in _SHUFFLES and (kind != "_down" or is_reduction):
        return f"sycl::{_SHUFFLES[kind]}({group}, {value}, {source})"
    target.adapted(
        "A shuffle past the end of the sub-group returns the caller's own value, as it does in CUDA."
    )
    lane, offset = f"{group}.get_local_linear_id()", source if is_primary(source) else f"({source})"
    if kind == "_up":
        return f"sycl::select_from_group({group}, {value}, {lane} - ({lane} >= {offset} ? {offset} : 0))"
    is_within = f"{lane} + {offset} < {group}.get_local_linear_range()"
    return f"sycl::select_from_group({group}, {value}, {lane} + ({is_within} ? {offset} : 0))"


def atomic_base(call: Call) -> str:
    """The array or variable that an atomic works on."""
    words = list(without_cast(call.arguments[0])) if call.arguments else []
    while folded := next((word for word in words if word.kind is Kind.FOLDED), None):
        words[words.index(folded) : words.index(folded) + 1] = folded.parts
    return next((word.key for word in words if word.kind is Kind.NAME), "")


def _atomic(use: BuiltinCall) -> str:
    name = use.call.name.key
    if len(use.call.arguments) != 2:
        raise ConflictError(f"`{name}` has arguments that it should not")
    pointer, value = use.arguments
    if wrapper := _wrapper(use.target, name, _is_local(use.target, atomic_base(use.call))):
        return f"{wrapper[0]}({_place(use) if wrapper[1] else pointer}, {value})"
    return f"{_reference(use)[1]}.{ATOMICS[name]}({value})"


def _compare_and_swap(use: BuiltinCall) -> str:
    """CUDA's gives the old value, which SYCL's leaves in its first argument."""
    (element, reference), (_, expected, wanted) = _reference(use), use.arguments
    seen = "seen_" if re.search(r"\bseen\b", reference + expected + wanted) else "seen"
    swap = f"{reference}.compare_exchange_strong({seen}, {wanted});"
    return f"[&] {{ {element} {seen} = {expected}; {swap} return {seen}; }}()"


def _place(use: BuiltinCall) -> str:
    address = use.call.arguments[0]
    if address[0].key == "&" and not chain(address).operators:
        return use.render(address[1:])
    pointer = use.render(address)
    return f"*{pointer}" if is_primary(pointer) else f"*({pointer})"


def _reference(use: BuiltinCall) -> tuple[str, str]:
    """The type of what an atomic works on, and a sycl::atomic_ref to it."""
    target, address, place = use.target, use.call.arguments[0], _place(use)
    variable, is_local = (
        target.routine.variable(atomic_base(use.call)),
        _is_local(target, atomic_base(use.call)),
    )
    words = [part for word in address for part in (word.parts if word.kind is Kind.FOLDED else [word])]
    is_plain = (
        all(words[at].kind is not Kind.MEMBER for at in top_level(words)) and without_cast(address) == address
    )
    element = f"std::remove_reference_t<decltype({place})>"
    if variable and is_plain and not variable.has("auto"):
        element = use.render(variable.base_type)
    if own := _own_reference(target, atomic_base(use.call)):
        return element, f"{own}({place})"
    scope, space = (
        ("work_group", "local") if is_local else ("device", "global" if is_local is False else "generic")
    )
    target.adapted(f"`{use.call.name.key}` became a sycl::atomic_ref in the {space} address space.")
    return element, (
        f"sycl::atomic_ref<{element}, sycl::memory_order::relaxed, sycl::memory_scope::{scope}, "
        f"sycl::access::address_space::{space}_space>({place})"
    )


def _own_reference(target: Target, array: str) -> str | None:
    """The type by which the twin already refers to this array atomically, if the array keeps its own."""
    kinds = {spelling(v.base_type) for r in target.revision.versions if (v := r.variables.get(array))}
    for piece in target.twin.pieces if target.twin and len(kinds) == 1 else ():
        for call in (call for call in calls(piece.words) if call.name.key in ATOMICS and not piece.launch):
            is_type = (
                key_at(call.name.parts, len(call.name.parts) - 1) == ">" and "fetch" not in call.name.text
            )
            if is_type and atomic_base(call) == target.local_name(array) and "=" not in call.name.text:
                return call.name.text
    return None


def _is_local(target: Target, name: str, depth: int = 4) -> bool | None:
    """Whether a name leads into shared memory; None if that depends on the caller."""
    variable = target.routine.variable(name)
    if variable is None or variable.has("__shared__"):
        return None if variable is None else True
    if name in target.routine.parameter_names:
        return False if target.routine.is_kernel else None
    origin = next((word.key for word in without_cast(variable.value) if word.kind is Kind.NAME), None)
    return (
        _is_local(target, origin, depth - 1)
        if origin and depth and name not in target.routine.reassigned
        else None
    )


def _is_deduced(routine: Routine) -> bool:
    """Whether a call needs no template arguments."""
    given = {word.key for words in routine.parameters for word in words}
    slots = zip(routine.template_names, elements(routine.template), strict=True)
    return all(name in given or "=" in keys(words) for name, words in slots)


def _wrapper(target: Target, name: str, is_local: bool | None) -> tuple[str, bool] | None:
    """A function of the twin's for this atomic and this address space, and whether it takes a reference."""
    own = [
        r.name
        for r in target.source.routines
        if f".{ATOMICS[name]}" in keys(r.atoms) and len(r.parameters) == 2 and len(r.pieces) < 4
    ]
    for candidate in dict.fromkeys([name, name + "Local", *own]):
        for routine in definitions(target.world, candidate)[:1]:
            text = spelling(routine.atoms)
            suits_local = (
                bool(_LOCAL_SCOPES.search(text))
                or "Local" in candidate
                or (
                    "atomic_ref" in text
                    and "_space" not in text
                    and "Space" not in text
                    and "memory_order" in text
                )
            )
            suits_global = "local_space" not in text and "work_group" not in text and "Local" not in candidate
            if (
                len(routine.parameters) == 2
                and _is_deduced(routine)
                and (suits_local or is_local is False)
                and (suits_global or is_local)
            ):
                return candidate, "&" in keys(routine.parameters[0])
    example = target.idioms.nearby(name)
    if example and is_local is False and not definitions(target.world, name):
        for call in (
            c
            for piece in (target.twin.pieces if target.twin else ())
            for c in calls(piece.atoms)
            if c.name.key == name
        ):
            if call.arguments and atomic_base(call) in {
                target.local_name(p) for p in target.routine.parameter_names
            }:
                return example.text, key_at(call.arguments[0], 0) != "&" and key_at(
                    call.arguments[0], 1
                ) == "["
    return None
