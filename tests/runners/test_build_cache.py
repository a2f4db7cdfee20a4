from dataclasses import replace

import pytest

from runners import builds
from runners.builds import Build, run_build
from runners.cases import load_case
from runners.cases.programs import Options, program_for
from runners.hosts.base import Capabilities, Compiler
from runners.hosts.pool import HostPool
from runners.model import Side
from runners.settings import HostSettings, RunnerSettings

# Each real build leaves another product.
STAMPING = Build(
    {"source": b"1"}, ("sh", "-c", "echo built; date +%s%N > product"), ("product",), "compiler 1"
)


@pytest.fixture
def product_of(local_pool, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_SYCL_AGENT_CACHE", str(tmp_path / "cache"))

    async def build(what, *, sandboxed=False, then="true"):
        async with (await local_pool.pick(Side.CUDA)).workspace(sandboxed=sandboxed) as workspace:
            assert (await run_build(workspace, what, sandboxed=sandboxed)).output == "built\n"
            return (await workspace.run(("sh", "-c", f"cat product; {then}"))).output

    return build


async def test_a_build_is_done_again_only_when_something_changed(product_of):
    first = await product_of(STAMPING)
    assert await product_of(STAMPING) == first
    for change in ({"files": {"source": b"2"}}, {"identity": "compiler 2"}, {"cacheable": False}):
        assert await product_of(replace(STAMPING, **change)) != first


async def test_sandboxed_code_can_change_no_cached_build(product_of):
    sandboxed = await product_of(STAMPING, sandboxed=True, then="echo spoilt > product")
    assert await product_of(STAMPING, sandboxed=True) == sandboxed
    assert await product_of(STAMPING) != sandboxed


async def test_a_damaged_entry_is_built_again(product_of, tmp_path):
    first = await product_of(STAMPING)
    next(tmp_path.glob("cache/builds/*/0")).unlink()
    second = await product_of(STAMPING)
    assert first != second == await product_of(STAMPING)


async def test_the_builds_unused_for_longest_are_forgotten(product_of, monkeypatch, tmp_path):
    monkeypatch.setattr(builds, "MAX_CACHE_BYTES", 1)
    await product_of(STAMPING)
    await product_of(newer := replace(STAMPING, identity="compiler 2"))
    assert [entry.name for entry in (tmp_path / "cache/builds").iterdir()] == [newer.key]


def build_of(path):
    has = Capabilities(cxx=Compiler(("g++",), "12"))
    return program_for(load_case(path), Side.CUDA, "local", has, Options()).build


def test_a_harness_depends_on_its_headers_and_macros_but_not_on_its_data(write_case):
    files = {"scale.cu": '#include "sub/a.cuh"', "sub/a.cuh": '#include "../b.cuh"', "b.cuh": "// one"}
    key = build_of(write_case(files)).key
    assert build_of(write_case(files, grid=[9], x={"shape": [7]}, n={"value": 3})).key == key
    assert build_of(write_case(files, defines="FAST")).key != key
    assert build_of(write_case(files | {"b.cuh": "// two"})).key != key


async def test_a_harness_for_the_cpu_reference_is_built_once(write_case, local_pool):
    has = await local_pool.hosts[0].capabilities()
    case = load_case(write_case(defines="BUILT_ONCE"))
    build, seconds = program_for(case, Side.CUDA, "local", has, Options()).build, []
    for _ in range(2):
        async with (await local_pool.pick(Side.CUDA)).workspace(sandboxed=False) as workspace:
            seconds.append((await run_build(workspace, build, sandboxed=False)).seconds)
    assert seconds[0] and not seconds[1]  # A build that is recalled reports no time.


@pytest.mark.parametrize("flags", ["-lmine", "@options", "-Wl,/opt/mine.a"])
def test_a_harness_that_links_other_files_of_the_host_is_not_cached(write_case, flags):
    assert build_of(write_case(flags="-I/opt/include")).cacheable
    assert not build_of(write_case(flags=flags)).cacheable


@pytest.mark.parametrize("compiler", ["cxx", "sycl"])
async def test_a_build_is_done_again_when_a_header_of_the_host_changes(
    product_of, local_pool, tmp_path, compiler
):
    program = getattr(await (await local_pool.pick(Side.SYCL)).capabilities(), compiler).command[0]
    header = tmp_path / "odd $name #1" / "outer.h"
    header.parent.mkdir()
    header.write_text("first")
    script = '"$0" -E -P "-I$1" a.cpp b.cpp > product; date +%s%N >> product; echo built'
    sources = {"a.cpp": b"#include <outer.h>", "b.cpp": b"#include <stddef.h>"}
    build = replace(STAMPING, files=sources, command=("sh", "-c", script, program, str(header.parent)))
    first = await product_of(build)
    assert await product_of(build) == first
    header.write_text("later")
    second = await product_of(build)
    assert second.startswith("later") and await product_of(build) == second


async def test_a_build_is_done_again_when_its_compiler_or_its_search_path_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_SYCL_AGENT_CACHE", str(tmp_path / "cache"))
    compiler = tmp_path / "compiler.sh"
    build = replace(STAMPING, command=("sh", str(compiler)))

    async def product(search_path):
        settings = RunnerSettings(hosts=(HostSettings(env={"CPATH": search_path}),))
        async with (
            HostPool(settings) as pool,
            (await pool.pick(Side.CUDA)).workspace(sandboxed=False) as workspace,
        ):
            await run_build(workspace, build, sandboxed=False)
            return (await workspace.run(("cat", "product"))).output

    compiler.write_text("echo old $CPATH > product")
    assert [await product("/a"), await product("/b")] == ["old /a\n", "old /b\n"]
    compiler.write_text("echo new $CPATH > product")
    assert await product("/b") == "new /b\n"
