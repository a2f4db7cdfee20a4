"""How long translation takes, against a bare parse of the same bytes, and how that grows with size.

usage: python -m benchmarks.translation [FOLDER]

With a folder, every `.cu` file with a kernel under it is timed too. Times are CPU seconds, the best of five.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tree_sitter_cuda
from tree_sitter import Language, Parser

from porting.translate import translate

ROUNDS = 5
UNIT = """
// Normalises each row of a matrix.
__device__ float warp_sum_@(float v) {
  for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffff, v, d);
  return v;
}

template <int BLOCK>
__global__ void normalise_@(const float* __restrict__ x, float* __restrict__ y, int cols, float eps) {
  __shared__ float partial[32];
  const int row = blockIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float squares = 0.0f;
  for (int c = threadIdx.x; c < cols; c += BLOCK) squares += x[row * cols + c] * x[row * cols + c];
  squares = warp_sum_@(squares);
  if (lane == 0) partial[warp] = squares;
  __syncthreads();
  squares = warp_sum_@(lane < BLOCK / 32 ? partial[lane] : 0.0f);
  const float scale = rsqrtf(squares / cols + eps);
  for (int c = threadIdx.x; c < cols; c += BLOCK) y[row * cols + c] = x[row * cols + c] * scale;
}

__global__ void scale_@(float* y, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = fmaxf(y[i] * factor, 0.0f);
}

void run_@(const float* input, float* output, int rows, int cols) {
  const size_t bytes = sizeof(float) * rows * cols;
  float *x, *y;
  cudaMalloc(&x, bytes);
  cudaMalloc(&y, bytes);
  cudaMemcpy(x, input, bytes, cudaMemcpyHostToDevice);
  normalise_@<256><<<rows, 256>>>(x, y, cols, 1e-5f);
  scale_@<<<(rows * cols + 255) / 256, 256>>>(y, 2.0f, rows * cols);
  cudaMemcpy(output, y, bytes, cudaMemcpyDeviceToHost);
  cudaFree(x);
  cudaFree(y);
}
"""


def seconds(work: Callable[[bytes], object], sources: list[bytes]) -> float:
    start = time.process_time()
    for source in sources:
        work(source)
    return time.process_time() - start


def report(label: str, sources: list[bytes]) -> None:
    works = (Parser(Language(tree_sitter_cuda.language())).parse, partial(translate, path="input.cu"))
    rounds = [[seconds(work, sources) for work in works] for _ in range(ROUNDS)]
    parse, whole = map(min, zip(*rounds, strict=True))
    size = sum(map(len, sources)) / 1000
    print(f"{label:>12} {size:6.0f} kB {1000 * whole / size:5.2f} ms/kB {whole / parse:5.1f} x a parse")


def main() -> None:
    for copies in (10, 100, 1000):
        report(f"{2 * copies} kernels", ["".join(UNIT.replace("@", str(n)) for n in range(copies)).encode()])
    for folder in sys.argv[1:]:
        sources = [path.read_bytes() for path in sorted(Path(folder).rglob("*.cu"))]
        kernels = [source for source in sources if b"__global__" in source and b"\0" not in source]
        report(f"{len(kernels)} files", kernels)


if __name__ == "__main__":
    main()
