"""The order of the steps."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from analysis.errors import InputError
from porting.model import Dialect, Translation
from porting.translate.assembly import assemble
from porting.translate.conversions import define_conversions
from porting.translate.device.barriers import converge_barriers
from porting.translate.device.graph import Graph
from porting.translate.device.kernels import Kernel
from porting.translate.device.limits import refuse_split_collectives, refuse_unsupported
from porting.translate.device.memory import Memory
from porting.translate.device.spinning import refuse_spinning
from porting.translate.device.uniformity import Uniformity
from porting.translate.device.unset import initialise_exchanged
from porting.translate.device.wiring import (
    capture_context,
    pass_items,
    rewrite_kernel_pointers,
    rewrite_launches,
    rewrite_prototypes,
    wrap_passed_functions,
)
from porting.translate.indices import rewrite_indices
from porting.translate.mappings import Mappings
from porting.translate.names import rewrite_names, rewrite_qualifiers
from porting.translate.program import Program
from porting.translate.ptx import refuse_ptx, rewrite_ptx
from porting.translate.reading.code import Code
from porting.translate.reading.macros import expand_macros
from porting.translate.reading.source import Source
from porting.translate.sites import find_members, find_sites
from porting.translate.vectors import choose_vectors

_MAX_REWRITES = 3


def run(
    source: Source,
    path: str,
    dialect: Dialect,
    mappings: Mappings,
    keep_header: Callable[[str], bool] | None,
    has_header: Callable[[str], bool] | None,
) -> Translation:
    try:
        with _collector_paused():
            return assemble(_translated(source, mappings, dialect), keep_header, has_header)
    except RecursionError:
        raise InputError(f"{path} nests its statements or macros too deeply to translate") from None


def _translated(source: Source, mappings: Mappings, dialect: Dialect) -> Program:
    def read(expanded: Iterable[str]) -> Code:
        return rewrite_ptx(expand_macros(Code(source), mappings, expanded), mappings)

    program = _attempt(read(()), mappings, dialect)
    expanded: set[str] = set()
    for _ in range(_MAX_REWRITES):
        if not program.in_the_way <= expanded:
            expanded |= program.in_the_way
            program = _attempt(read(expanded), mappings, dialect)
    for _ in range(_MAX_REWRITES):
        if program.edits:
            program = _attempt(Code(program.code.source).rewritten(program.edits), mappings, dialect)
    return program


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Nearly all that is allocated lives to the end, so looking for cycles meanwhile only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _attempt(code: Code, mappings: Mappings, dialect: Dialect) -> Program:
    """Everything is read first. Then edits go from the inside out, since a range is rendered once."""
    program = Program(code, mappings)
    sites = find_sites(program)
    graph = Graph(program, sites, find_members(program, sites))
    uniformity = Uniformity(graph, sites)
    refuse_unsupported(graph)
    refuse_split_collectives(uniformity, sites)
    refuse_spinning(uniformity)
    refuse_ptx(program, graph.on_device)

    memory = Memory(graph)
    kernels = [Kernel(function, memory, dialect) for function in graph.kernels]
    choose_vectors(program, sites)
    initialise_exchanged(uniformity)
    converge_barriers(uniformity)
    define_conversions(program)
    pass_items(graph)
    wrap_passed_functions(graph)
    memory.pass_along()
    rewrite_qualifiers(program)
    rewrite_indices(graph, sites)
    rewrite_launches(program)
    rewrite_names(uniformity, sites)
    memory.rewrite()
    capture_context(memory)
    rewrite_prototypes(memory)
    rewrite_kernel_pointers(memory)
    for kernel in kernels:
        kernel.write()
    return program
