"""How long `validate` takes, against its compilers alone, and again when nothing has changed.

usage: python -m benchmarks.validation CASE.yaml...

Times are wall seconds of whole processes. The compilers get the commands that `validate` gives them, and
are timed one after the other and then at once. The CPU reference's own runtime is built beforehand, as it is
once for each host.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runners.builds import Build
from runners.cases import load_case
from runners.cases.programs import Options, program_for
from runners.hosts.pool import HostPool

WARM_RUNS = 3


def seconds(*command: object, cwd: Path | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - start


async def builds_of(path: Path) -> list[Build]:
    case = load_case(path)
    async with HostPool() as pool:
        host = pool.hosts[0]
        has = await host.capabilities()
        return [program_for(case, side, host.name, has, Options()).build for side in case.sides]


def lay_out(build: Build, folder: Path) -> None:
    if build.needs and not (folder / build.needs.products[0]).exists():
        lay_out(build.needs, folder)
        seconds(*build.needs.command, cwd=folder)
    for name, content in build.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def measure(path: Path, scratch: Path) -> None:
    builds = asyncio.run(builds_of(path))
    folders = [scratch / f"side{index}" for index in range(len(builds))]
    for build, folder in zip(builds, folders, strict=True):
        lay_out(build, folder)
    in_turn = sum(seconds(*build.command, cwd=folder) for build, folder in zip(builds, folders, strict=True))
    with ThreadPoolExecutor() as pool:
        at_once = max(pool.map(lambda build, folder: seconds(*build.command, cwd=folder), builds, folders))
    first, *again = (seconds(sys.executable, "-m", "bot", "validate", path) for _ in range(1 + WARM_RUNS))
    print(
        f"{path.parent.name[:32]:32} {first:5.1f} s: {first / in_turn:.2f} x the compilers in turn, "
        f"{first / at_once:.2f} x both at once; unchanged {statistics.median(again):.2f} s"
    )


def main() -> None:
    examples = Path(__file__).parent.parent / "examples"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUDA_SYCL_AGENT_CACHE"] = f"{scratch}/cache"
        another = (examples / "sycl/cases/rms_norm.case.yaml", "--upstream", examples / "cuda-before")
        seconds(sys.executable, "-m", "bot", "validate", *another)
        for path in sys.argv[1:]:
            measure(Path(path), Path(scratch))


if __name__ == "__main__":
    main()
