"""Every mapped function of values is called on awkward inputs, on both sides."""

import asyncio
import re

import numpy as np

from porting.translate.mappings import load_mappings
from tests.support.kernels import PAUSE, Job, run_on_reference, run_translated

THREADS = 64
VALUES = {
    "float": "f", "double": "d", "int": "i", "unsigned": "u", "long long": "l", "unsigned long long": "ul",
    "short": "s", "unsigned short": "us", "half": "h", "nv_bfloat16": "b",
}  # fmt: skip
# For parameters whose type the table leaves open: the argument lists to try, by the function's name.
OPEN_PARAMETERS = {
    r"__h(min|max|fma|neg|abs|add|sub|mul|div|isnan|isinf|(eq|ne|lt|le|gt|ge)u?)(_\w+)?": [
        "h0 h1 h2", "b0 b1 b2"
    ],
    r"__h(?!al|igh)\w*2\w*|__hcmadd|h2\w+|__lowhigh\w+|__(low|high)2float": ["hh0 hh1 hh2", "bb0 bb1 bb2"],
    r"h(?!ypot)\w+": ["h0", "b0"],
    r"__(low|high)s?2half2?|__half22float2": ["hh0 hh1"],
    r"__(low|high)s?2bfloat162?|__bfloat1622float2": ["bb0 bb1"],
    r"__half2\w+|(make_|__halves2)half2": ["h0 h1"],
    r"__bfloat162\w+|(make_|__halves2)bfloat162": ["b0 b1"],
    r"__float22\w+": ["make_float2(f0,f1)"],
    r"__floats?2\w+": ["f0 f1"],
    r"__dp[24]a\w*": ["i0 i1 i2", "u0 u1 u2"],
    r"__(byte_perm|funnelshift_\w+)": ["u0 u1 u2"],
    r"__fns": ["u0 u1%32 i2%4"],
    r"min|max": ["f0 f1", "i0 u1", "l0 l1"],
    r"l*abs": ["i0/2"],

    r"(ldexp|scalbl?n)f?": ["f0 i0%9"],
    r"[jy]nf?": ["2 f0"],
    r"[a-z0-9]+(?<!normf)(?<!nanf)(?<!nan)": ["f0 f1 f2", "d0 d1 d2"],
}  # fmt: skip
NOT_OF_VALUES = re.compile(
    r"printf|(__)?sincos.*|frexpf?|modff?|remquof?|__vib.*|r?normf|nanf?|cu.*|.*::.*|make_[^hb].*|atomic.*"
)
# Their results are only zero or not, or show a NaN's payload.
LOOSELY_DEFINED = re.compile(r"__(isinf|signbit)f?|__(half|bfloat16)_as_\w+")
APPROXIMATE = re.compile(r"(?!make_|u?l*m(in|ax))[a-z]\w+|__(exp|log|sin|cos|tan|pow|fdividef|frsqrt).*")
PRELUDE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <typename T> __device__ void put(double* o, T v) { o[0] = v; }
__device__ void put(double* o, long long v) { o[0] = v >> 32; o[1] = unsigned(v); }
__device__ void put(double* o, unsigned long long v) { o[0] = v >> 32; o[1] = unsigned(v); }
__device__ void put(double* o, half v) { o[0] = __half2float(v); }
__device__ void put(double* o, nv_bfloat16 v) { o[0] = __bfloat162float(v); }
__device__ void put(double* o, float2 v) { o[0] = v.x; o[1] = v.y; }
__device__ void put(double* o, half2 v) { put(o, __half22float2(v)); }
__device__ void put(double* o, nv_bfloat162 v) { put(o, __bfloat1622float2(v)); }
"""
INPUTS = """
  const float f{n} = reals[{n} * 64 + threadIdx.x];
  const double d{n} = f{n} * (1 + 1e-10 * (threadIdx.x & 1));
  const long long l{n} = integers[{n} * 64 + threadIdx.x];
  const unsigned long long ul{n} = l{n};
  const int i{n} = l{n};
  const unsigned u{n} = l{n};
  const short s{n} = l{n};
  const unsigned short us{n} = l{n};
  const half h{n} = __float2half(f{n});
  const nv_bfloat16 b{n} = __float2bfloat16(f{n});
  const half2 hh{n} = __floats2half2_rn(f{n}, reals[{n} * 64 + 63 - threadIdx.x]);
  const nv_bfloat162 bb{n} = __floats2bfloat162_rn(f{n}, reals[{n} * 64 + 63 - threadIdx.x]);
"""


def argument_lists(name, parameters):
    if all(each.type in VALUES for each in parameters) and not name.startswith(("ldexp", "scalb", "llabs")):
        return [[f"{VALUES[each.type]}{position % 3}" for position, each in enumerate(parameters)]]
    found = next((lists for pattern, lists in OPEN_PARAMETERS.items() if re.fullmatch(pattern, name)), [])
    return [each.split()[: len(parameters)] for each in found]


def calls():
    for name, forms in load_mappings().calls.items():
        form = next((each for each in forms if each.section in ("calls", "library")), None)
        if (
            form
            and form.parameters
            and "$sub_group" not in form.template
            and "$group" not in form.template
            and not NOT_OF_VALUES.fullmatch(name)
        ):
            test = " != 0" * bool(LOOSELY_DEFINED.fullmatch(name))
            yield from (f"{name}({', '.join(each)}){test}" for each in argument_lists(name, form.parameters))


def job(expressions):
    rng = np.random.default_rng(7)
    edges = [
        0,
        -0.0,
        0.5,
        -0.5,
        1,
        -1,
        1.5,
        2.5,
        -2.5,
        65504,
        65520,
        3e9,
        -3e9,
        1e19,
        1e-6,
        np.inf,
        -np.inf,
        np.nan,
    ]
    reals = np.stack([rng.permutation([*edges, *rng.normal(0, 3, THREADS - len(edges))]) for _ in range(3)])
    extremes = [0, 1, -1, 2**31 - 1, -(2**31), 2**24 + 1, 2**63 - 1, -(2**63), 2049, 65519, 0x7F80807F, 33]
    integers = np.stack(
        [
            rng.permutation([*extremes, *rng.integers(-(2**62), 2**62, THREADS - len(extremes))])
            for _ in range(3)
        ]
    )
    inputs = "".join(INPUTS.format(n=n) for n in range(3))
    lines = [
        f"  put(out + ({row} * 64 + threadIdx.x) * 2, {each});\n" for row, each in enumerate(expressions)
    ]
    parts = range(0, len(lines), 100)
    head = f"(const float* reals, const long long* integers, double* out) {{{inputs}"
    kernels = "".join(f"__global__ void part{n}{head}{''.join(lines[n : n + 100])}}}\n" for n in parts)
    launches = "".join(f"part{first}<<<1, {THREADS}>>>(reals, integers, out); {PAUSE}" for first in parts)
    buffers = {
        "reals": reals.astype(np.float32),
        "integers": integers,
        "out": np.zeros((len(lines), THREADS, 2)),
    }
    return Job("intrinsics", PRELUDE + kernels, launches, buffers)


def tolerance(expression):
    name = expression.partition("(")[0]
    if re.fullmatch(r"h(?!ypot)\w+", name):
        return 1e-2
    return 1e-5 if APPROXIMATE.fullmatch(name) else 0


def test_each_function_gives_what_cuda_gives(tmp_path):
    expressions = list(calls())
    jobs = [job(expressions)]
    expected, translated = (
        asyncio.run(run(jobs, tmp_path))["intrinsics"]["out"] for run in (run_on_reference, run_translated)
    )
    differences = {}
    for expression, ours, theirs in zip(expressions, translated, expected, strict=True):
        close = np.isclose(ours, theirs, tolerance(expression), tolerance(expression) / 10, equal_nan=True)
        if not close.all():
            differences[expression] = (
                np.argwhere(~close)[:3, 0].tolist(),
                ours[~close][:3].tolist(),
                theirs[~close][:3].tolist(),
            )
    assert len(expressions) > 800
    assert not differences, "\n".join(f"{name}: {value}" for name, value in differences.items())
