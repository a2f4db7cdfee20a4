"""Runs many small CUDA kernels at once: translated and in one SYCL build, or on the CPU reference."""

import re
from dataclasses import dataclass, field

import numpy as np

from porting.model import Dialect
from porting.translate import translate
from porting.translate.settings import TranslateSettings
from runners import reference
from runners.hosts.pool import HostPool
from runners.logs import trim_failure
from runners.model import Side

DRIVER = """
#include <cstdio>
#include <vector>
struct TestBuffer {
  void* data;
  size_t bytes;
  const char* path;
  TestBuffer(const char* path, size_t bytes) : bytes(bytes), path(path) {
    std::vector<char> host(bytes);
    FILE* file = fopen(path, "rb");
    if (fread(host.data(), 1, bytes, file) != bytes) abort();
    fclose(file);
    cudaMalloc(&data, bytes);
    cudaMemcpy(data, host.data(), bytes, cudaMemcpyHostToDevice);
  }
  ~TestBuffer() {
    std::vector<char> host(bytes);
    cudaMemcpy(host.data(), data, bytes, cudaMemcpyDeviceToHost);
    FILE* file = fopen(path, "wb");
    fwrite(host.data(), 1, bytes, file);
    fclose(file);
  }
  template <typename Element> operator Element*() const { return (Element*)data; }
};
"""
# Intel's CPU runtime rejects about one launch in a thousand that is submitted right behind another.
PAUSE = "cudaDeviceSynchronize();"
INCLUDE = re.compile(r"^#include <.*\n", re.MULTILINE)


@dataclass
class Job:
    """`launch` is CUDA host code, in which each buffer's name converts to a device pointer."""

    name: str
    source: str
    launch: str
    buffers: dict[str, np.ndarray]
    headers: dict[str, bytes] = field(default_factory=dict)
    dialect: Dialect = Dialect.LAMBDA

    def program(self):
        buffers = "".join(
            f'  TestBuffer {name}("{self.name}.{name}", {array.nbytes});\n'
            for name, array in self.buffers.items()
        )
        return f"{self.source}\n{DRIVER}\nvoid run_test() {{\n{buffers}  {self.launch}\n}}\n"

    def translated(self):
        result = translate(
            self.program().encode(), "kernel.cu", dialect=self.dialect, read_header=self.headers.get
        )
        assert not result.refusals, (self.name, result.refusals)
        return result.code.decode()


def joined(programs):
    """One program of many, each in a namespace of its own and without the macros of those before it."""
    includes = dict.fromkeys(line for text in programs.values() for line in INCLUDE.findall(text))
    parts, calls = [*includes], []
    for name, text in programs.items():
        macros = "".join(f"#undef {macro}\n" for macro in re.findall(r"#define (\w+)", text))
        parts.append(f"namespace job_{name} {{\n{INCLUDE.sub('', text)}\n}}\n{macros}")
        calls.append(f'  puts("{name}"); fflush(stdout); job_{name}::run_test();\n')
    return f"{''.join(parts)}int main() {{\n{''.join(calls)}}}\n".encode()


async def run_translated(jobs, folder):
    async with HostPool() as pool:
        host = await pool.pick(Side.SYCL)
        command = [*(await host.capabilities()).sycl.command, *TranslateSettings().compiler_flags]
        async with host.workspace(sandboxed=False) as workspace:
            await workspace.put({"all.cpp": joined({job.name: job.translated() for job in jobs})})
            return await _build_and_run(workspace, [*command, "-w", "-O1", "all.cpp"], jobs, folder)


async def run_on_reference(jobs, folder):
    async with HostPool() as pool:
        host = pool.hosts[0]
        async with host.workspace(sandboxed=False) as workspace:
            nvcc = f"{await reference.install(workspace, host, sandboxed=False)}/nvcc"
            outputs = {}
            for job in jobs:
                await workspace.put({"one.cu": f"{job.program()}int main() {{ run_test(); }}\n".encode()})
                outputs |= await _build_and_run(workspace, [nvcc, "one.cu"], [job], folder)
            return outputs


async def _build_and_run(workspace, command, jobs, folder):
    buffers = {f"{job.name}.{name}": array for job in jobs for name, array in job.buffers.items()}
    await workspace.put({name: array.tobytes() for name, array in buffers.items()})
    for step in ([*command, "-o", "all"], ["./all"]):
        result = await workspace.run(step, timeout=1500)
        assert result.ok, trim_failure(result.output, 80)
    outputs = {job.name: {} for job in jobs}
    for path, array in buffers.items():
        assert await workspace.get(path, folder / path)
        job, name = path.split(".")
        outputs[job][name] = np.fromfile(folder / path, array.dtype).reshape(array.shape)
    return outputs
