"""Seeded random kernels: the CPU reference and the translation must agree on every one."""

import asyncio
import random

import numpy as np

from porting.model import Dialect
from tests.support.kernels import PAUSE, Job, run_on_reference, run_translated

KERNELS_PER_DIALECT = 8
BLOCKS = [(32, 1, 1), (64, 1, 1), (8, 8, 1), (12, 8, 1), (4, 4, 4), (32, 3, 1)]
LEAVES = [
    "a",
    "b",
    "threadIdx.x",
    "threadIdx.y",
    "blockIdx.x",
    "blockDim.x",
    "gridDim.x",
    "3u",
    "0x9e3779b9u",
]
OPERATIONS = [
    *(
        "({} + {})",
        "({} - {})",
        "({} * {})",
        "({} ^ {})",
        "({} >> ({} & 31))",
        "({} % ({} | 1))",
        "min({}, {})",
    ),
    *(
        "unsigned({} < {})",
        "unsigned(max(int({}), int({})))",
        "(__popc({}) + __brev({}))",
        "__umulhi({}, {})",
    ),
    *("__byte_perm({}, {}, 0x5140)", "__vaddus4({}, {})", "(__float2uint_rz(sqrtf({} & 0xffff)) + {})"),
]
COLLECTIVES = [
    *("__shfl_down_sync(~0u, {}, 3)", "__shfl_up_sync(~0u, {}, 2, 8)", "__shfl_xor_sync(~0u, {}, 5)"),
    *("__shfl_sync(~0u, {}, b, 16)", "__ballot_sync(~0u, {} & 4)", "__reduce_max_sync(~0u, {})"),
]


class Writer:
    """Race-free kernels over two variables. Once threads may have left, no warp collective follows."""

    def __init__(self, seed):
        self.random, self.may_leave = random.Random(seed), seed % 2 == 0

    def value(self, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.random.choice(LEAVES)
        return self.random.choice(OPERATIONS).format(self.value(depth - 1), self.value(depth - 1))

    def statements(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.random.randint(2, 3)))

    def statement(self, depth):
        target, choice = self.random.choice("ab"), self.random.randrange(7 if depth else 5)
        if choice == 0:
            return f"{target} += {self.value()};"
        if choice == 1:
            return f"if ({self.value(1)} & 1) {target} ^= {self.value()}; else b -= {self.value(1)};"
        if choice == 2:
            exchange = f"const unsigned seen = s[(t + {self.random.randint(1, 40)}) % n];"
            return (
                f"{{ s[t] = {self.value()}; __syncthreads(); {exchange} __syncthreads(); {target} += seen; }}"
            )
        if choice <= 4 and self.may_leave:
            return f"if ((a + {self.value(1)}) % 7 == 0) {{ y[i] = b; return; }}"
        if choice <= 4:
            return f"{target} ^= {self.random.choice(COLLECTIVES).format(self.value(1))};"
        if choice == 5:
            return f"for (int k = 0; k < 2 + blockIdx.x; ++k) {{ {self.statements(depth - 1)} }}"
        return (
            f"if (blockIdx.x == 1) {{ {self.statements(depth - 1)} }} else {{ {self.statements(depth - 1)} }}"
        )

    def kernel(self, name):
        return f"""__global__ void {name}(const unsigned* x, unsigned* y) {{
  __shared__ unsigned s[96];
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int n = blockDim.x * blockDim.y * blockDim.z, i = blockIdx.x * n + t;
  unsigned a = x[i], b = x[i + 200];
  s[t] = 1;
  {self.statements(2)}
  y[i] = a * 31 + b;
}}
"""


def job(dialect, first_seed):
    seeds = range(first_seed, first_seed + KERNELS_PER_DIALECT)
    source = "".join(Writer(seed).kernel(f"k{seed}") for seed in seeds)
    launches = "".join(
        f"k{seed}<<<2, dim3{random.Random(seed).choice(BLOCKS)}>>>(x, y{seed}); {PAUSE}" for seed in seeds
    )
    buffers = {f"y{seed}": np.zeros(192, np.uint32) for seed in seeds}
    buffers["x"] = np.random.default_rng(first_seed).integers(0, 2**32, 400, np.uint32)
    return Job(dialect.value, source, launches, buffers, dialect=dialect)


def test_both_sides_agree(tmp_path):
    jobs = [job(dialect, 100 * number) for number, dialect in enumerate(Dialect)]
    expected, translated = (asyncio.run(run(jobs, tmp_path)) for run in (run_on_reference, run_translated))
    for each in jobs:
        for name, values in expected[each.name].items():
            assert values.any()
            np.testing.assert_array_equal(translated[each.name][name], values, err_msg=f"seed {name[1:]}")
