"""The translation, run by the SYCL toolchain, computes what the unmodified CUDA does on the CPU reference."""

import asyncio
import re
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest

from porting.model import Dialect
from tests.support.kernels import PAUSE, Job, run_on_reference, run_translated

pytestmark = pytest.mark.xdist_group("agreement")

FILES = sorted(Path(__file__).with_name("kernels").glob("*.cu"))
KERNEL = re.compile(r"// (?:launch: (.*)|call)\n.*void (\w+)")
CASES = [(path.stem, name) for path in FILES for _, name in KERNEL.findall(path.read_text())]


def job(path, dialect):
    source = path.read_text()
    kernels = KERNEL.findall(source)
    buffers = {f"y_{name}": np.zeros(1024, np.int32) for _, name in kernels}
    buffers["x"] = np.random.default_rng(1).integers(-(2**30), 2**30, 1024, np.int32)
    launches = "".join(f"{name}{size and f'<<<{size}>>>'}(x, y_{name}); {PAUSE}" for size, name in kernels)
    return Job(path.stem, source, launches, buffers, dialect=dialect)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    jobs = [job(path, dialect) for path, dialect in zip(FILES, cycle(Dialect))]
    return [
        asyncio.run(run(jobs, tmp_path_factory.mktemp("run"))) for run in (run_on_reference, run_translated)
    ]


@pytest.mark.parametrize(("file", "kernel"), CASES)
def test_both_sides_agree(results, file, kernel):
    expected, translated = (side[file][f"y_{kernel}"] for side in results)
    assert expected.any()
    np.testing.assert_array_equal(translated, expected)
