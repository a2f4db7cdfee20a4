"""Finds each use of a CUDA name, and refuses the ones that have no mapping."""

import re
from typing import NamedTuple

from porting.translate.helpers import members_of
from porting.translate.program import Program
from porting.translate.reading.code import Macro, is_name
from porting.translate.reading.macros import ATTRIBUTES, BUILT_INS, QUALIFIERS
from porting.translate.reading.outline import Declaration, Kind
from porting.translate.reading.tree import statement_shape

_HANDLED_ELSEWHERE = (QUALIFIERS | ATTRIBUTES) - {"__managed__", "__cluster_dims__"}
_JOINERS = frozenset([".", "->", "::"])
_OBJECTS = ("cooperative_groups::", "cub::", "cuda::pipeline", "cuda::barrier", "nvcuda::", "cudaDeviceProp")


class Site(NamedTuple):
    start: int
    end: int
    """The token after the name."""
    name: str
    """In full, such as `cooperative_groups::sync`."""
    opener: int | None = None
    """The parenthesis, if the name is a mapped function that is called here."""


class Member(NamedTuple):
    """A use of a member of one of CUDA's classes, such as `block.sync`."""

    at: int
    owner: str
    """The class, or nothing if it may be any cooperative group."""


def find_sites(program: Program) -> list[Site]:
    code, mappings, namespaces = program.code, program.mappings, program.namespaces
    sites = []
    for start, end in namespaces.statements:
        code.remove(start, end)
    words = code.where.keys()
    wanted = (
        (words & mappings.names.keys())
        | (words & mappings.calls.keys())
        | BUILT_INS
        | namespaces.aliases.keys()
    )
    for namespace in namespaces.opened:
        inside = (
            name.removeprefix(f"{namespace}::") for name in mappings.names if name.startswith(namespace)
        )
        wanted.update(words & {name.partition("::")[0] for name in inside})
        wanted.update(word for word in words if f"{namespace}::{word}" in mappings.calls)
    unknown = words - wanted - program.outline.declared.keys()
    wanted.update(word for word in unknown if len(word) > 4 and mappings.obstacle(word))
    for index in code.uses(*sorted(wanted - _HANDLED_ELSEWHERE)):
        if code.output[index] and (site := _site(program, index)):
            sites.append(site)
    return sorted(sites)


def find_members(program: Program, sites: list[Site]) -> list[Member]:
    if not any(site.name.startswith(_OBJECTS) for site in sites):
        return []
    code, members = program.code, []
    has_groups = any(site.name.startswith("cooperative_groups::") for site in sites)
    for dot in code.uses(".", "->"):
        index = dot + 1 + (code.tokens[dot + 1] == "template")
        owner, name = program.types.of(code.operand_start(dot), dot).name, code.tokens[index]
        helper = re.match(r"c2s::(\w+)", program.mappings.names.get(owner, ""))
        if helper and owner.startswith(_OBJECTS):
            if name in members_of("tile" if "partition" in owner else helper[1]):
                members.append(Member(index, owner))
            elif name == "sync":
                route = "two kernels, or sycl_ext_oneapi_root_group"
                program.refuse(index, "grid.sync", "SYCL has no barrier across work-groups", route)
            else:
                program.refuse(
                    index, f"{owner}::{name}", "this member has no translation", _route(program, owner)
                )
        elif has_groups and not owner and name not in program.outline.declared:
            members.append(Member(index, ""))
    return members


def _route(program: Program, owner: str) -> str:
    obstacle = program.mappings.obstacle(owner)
    return obstacle.route if obstacle and "::" in owner else "sycl::device::get_info"


def _site(program: Program, index: int) -> Site | None:
    code, tokens, mappings = program.code, program.tokens, program.mappings
    name, outline = tokens[index], program.outline
    if not (
        name in outline.declared or code.place[index] or name in code.macros or tokens[index - 1] in _JOINERS
    ):
        if name in BUILT_INS:
            return Site(index, index + 1, name)
        if name in mappings.calls and name not in program.namespaces.aliases:
            return _call(program, Site(index, index + 1, name, code.call_opener(index)))
    start = _start(program, index)
    if start is None or _is_own_macro(program, index):
        return None
    name, end = program.namespaces.qualified(index)
    is_namespace = tokens[index + 1] == "::" and tokens[index] in program.namespaces.aliases
    declaration = None if is_namespace or start < index else program.outline.find(index)
    if _is_own_name(program, index, declaration) or program.namespaces.aliases.get(name) == name:
        return None
    while name not in mappings and name.rpartition("::")[0] in mappings.names:
        name, end = name.rpartition("::")[0], end - 2
    if name in BUILT_INS or name in mappings.names:
        return None if declaration else Site(start, end, name)
    if name in mappings.calls:
        return _call(program, Site(start, end, name, code.call_opener(end - 1)))
    obstacle = mappings.obstacle(name)
    if obstacle and name not in program.outline.declared and name not in code.macros:
        reason = (
            obstacle.what if obstacle.what.startswith("a CUDA name") else f"{obstacle.what} is not translated"
        )
        if not _is_dropped_argument(program, index):
            program.refuse(index, name, reason, obstacle.route)
    return None


def _start(program: Program, index: int) -> int | None:
    """Where the name starts, with a leading `::` or `std::`. None if it is another scope's name."""
    tokens = program.tokens
    if (
        tokens[index - 1] == "->"
        and tokens[index - 2] in (")", "mutable")
        and tokens[index + 1] in ("::", "{")
    ):
        return index  # A result type.
    if tokens[index - 1] in (".", "->", "##") or tokens[index + 1] == "##":
        return None
    if tokens[index - 1] != "::":
        return index
    scope = tokens[index - 2]
    if (
        scope == "std"
        and program.mappings.is_library(tokens[index])
        and not is_name(tokens[index - 4] * (tokens[index - 3] == "::"))
    ):
        return index - 2 - (tokens[index - 3] == "::")
    return (
        None
        if (is_name(scope) and scope not in ("return", "else", "const"))
        or (scope == ">" and not program.code.gaps[index - 1])
        else index - 1
    )


def _is_own_macro(program: Program, index: int) -> bool:
    name, owner = program.tokens[index], program.outline.owner[index]
    if isinstance(owner, Macro) and name in (owner.parameters or ()):
        return True
    macro = program.code.macro(name, index)
    return bool(macro) and macro is not owner


def _is_own_name(program: Program, index: int, declaration: Declaration | None) -> bool:
    tokens, name = program.tokens, program.tokens[index]
    if declaration:
        is_used_as_type = (
            name in program.mappings.names
            and is_name(tokens[index + 1])
            and declaration.kind is Kind.VARIABLE
        )
        return declaration.index == index or (declaration.kind is not Kind.FUNCTION and not is_used_as_type)
    # A macro's body may mean a variable of wherever it is used.
    is_variable = program.code.place[index] and name in program.outline.declared and tokens[index + 1] != "("
    return bool(is_variable) and not is_name(tokens[index + 1])


def _is_statement_macro(program: Program, name: str) -> bool:
    macros = program.code.macros.get(name)
    return bool(macros and statement_shape(program.code, macros[0]))


def _call(program: Program, site: Site) -> Site | None:
    is_plain_word = site.name.isalnum() and not site.name.startswith(("cuda", "atomic"))
    if site.opener is None and not is_plain_word:
        program.refuse(
            site.start, site.name, "this function is named, but not called", "wrap the call in a lambda"
        )
    is_declaration = is_name(before := program.tokens[site.start - 1]) and before not in (
        "return",
        "else",
        "do",
    )
    is_declaration = is_declaration and not _is_statement_macro(program, before)
    if site.opener is None or (is_declaration and not program.code.place[site.start - 1]):
        return None
    return site if site.opener == site.end or not is_plain_word else None


def _is_dropped_argument(program: Program, index: int) -> bool:
    """Whether the name is a hint to a call that has no counterpart, such as cudaFuncCachePreferL1."""
    opener = program.code.enclosing_opener(index)
    forms = program.mappings.calls.get(program.tokens[opener - 1], ()) if opener else ()
    return any(not form.template for form in forms)
