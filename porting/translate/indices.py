"""threadIdx, blockIdx, blockDim and gridDim."""

from porting.translate.device.graph import Graph
from porting.translate.program import Program
from porting.translate.reading.code import is_name
from porting.translate.reading.macros import BUILT_INS
from porting.translate.reading.types import INTEGERS
from porting.translate.sites import Site

_DIMENSIONS = {"x": 2, "y": 1, "z": 0}
_QUERIES = {"threadIdx": "local_id", "blockIdx": "group", "blockDim": "local_range", "gridDim": "group_range"}
_GLOBAL = {
    "blockIdx@*blockDim@+threadIdx@": "global_id",
    "blockDim@*blockIdx@+threadIdx@": "global_id",
    "threadIdx@+blockIdx@*blockDim@": "global_id",
    "threadIdx@+blockDim@*blockIdx@": "global_id",
    "gridDim@*blockDim@": "global_range",
    "blockDim@*gridDim@": "global_range",
}
_STARTS = frozenset(["(", "[", ",", "=", "+=", "return", "?", ":", "&&", "||", ";"])
_ENDS = frozenset([")", "]", ",", ";", "?", ":", "&&", "||"])
_COMPARISONS = frozenset(["==", "!=", "<", "<=", ">", ">="])


def rewrite_indices(graph: Graph, sites: list[Site]) -> None:
    program, code, tokens, done = graph.program, graph.code, graph.code.tokens, 0
    for site in sites:
        start = site.start
        if site.name not in BUILT_INS or start < done:
            continue
        node = graph.node(start)
        if not node and program.outline.owner[start]:
            program.refuse(start, site.name, "this is not in device code", "mark the function __device__")
            continue
        item, axis = graph.item_at(start), tokens[site.end + 1] if tokens[site.end] == "." else ""
        if axis not in _DIMENSIONS:
            code.replace(start, site.end, _whole(site.name, item))
            continue
        query, done = _QUERIES[site.name], site.end + 2
        if node not in graph.shaped:
            query, done = _global_query(program, start, axis) or (query, done)
        text = f"{item}.get_{query}({_DIMENSIONS[axis]})"
        # CUDA's indices are 32 bits wide and SYCL's are size_t, which shows wherever arithmetic wraps.
        code.replace(start, done, text if _width_is_unseen(program, start, done) else f"unsigned({text})")


def _whole(name: str, item: str) -> str:
    if name == "blockIdx":
        return f"c2s::xyz({item}.get_group().get_group_id())"
    text = f"c2s::xyz({item}.get_{_QUERIES[name]}())"
    return text if name == "threadIdx" else f"c2s::extent3({text})"


def _global_query(program: Program, start: int, axis: str) -> tuple[str, int] | None:
    tokens = program.tokens
    if tokens[start - 1] not in _STARTS or tokens[start + 4] not in BUILT_INS:
        return None
    for end in (start + 11, start + 7):
        query = _GLOBAL.get("".join(tokens[start:end]).replace(f".{axis}", "@"))
        if query and (tokens[end] in _ENDS or tokens[end] in ("+", "-", *_COMPARISONS)):
            return query, end
    return None


def _width_is_unseen(program: Program, start: int, end: int) -> bool:
    tokens = program.tokens
    before, after = tokens[start - 1], tokens[end]
    if after in ("/", "%", ">>", "&") and tokens[end + 1].isdecimal() and before in _STARTS:
        end += 2
        after = tokens[end]
        if after not in ("]", "==", "!="):
            return _is_narrowed(program, start, end - 2)
    if (before, after) == ("[", "]"):
        return True
    if (
        before in _STARTS
        and after in _COMPARISONS
        and tokens[end + 1].isdecimal()
        and tokens[end + 2] in _ENDS
    ):
        return True
    if before == "[" and after == "+" and tokens[end + 1].isdecimal() and tokens[end + 2] == "]":
        return True
    return _is_narrowed(program, start, end)


def _is_narrowed(program: Program, start: int, end: int) -> bool:
    """Whether it is part of a sum of integer products that goes straight into a 32-bit variable."""
    tokens, first, last = program.tokens, start, end
    while _is_term(tokens[first - 1]) and first > start - 40:
        first -= 1
    while _is_term(tokens[last]) and last < end + 40:
        last += 1
    is_divided = first == start and tokens[end] in ("/", "%", ">>", "&") and tokens[end + 1].isdecimal()
    last = end + 2 if is_divided else last
    if (
        tokens[first - 1] not in ("=", "+=")
        or tokens[last] not in (";", ",", ")")
        or program.code.place[start]
    ):
        return False
    declaration = program.outline.find(first - 2) if tokens[first - 3] not in (".", "->") else None
    if not declaration or "auto" in tokens[slice(*declaration.type)]:
        return False
    target = program.types.declared(declaration).scalar
    is_alone = is_divided or (first, last) == (start, end)
    return target in ("int", "unsigned") and (is_alone or program.types.of(first, last).scalar in INTEGERS)


def _is_term(token: str) -> bool:
    return token in ("+", "-", "*", ".") or token.isdecimal() or is_name(token)
