"""Twins that hoist a value, write one out, or have their launch's size as a constant."""

import pytest

from tests.support.row_energy import edit, port, ported

CUDA = """\
constexpr int kThreads = 256;

__global__ void shade(const float* pixels, const int* bands, float* lit, int width, int rows) {
  const int line = blockIdx.x;
  const int band = bands[line];
  for (int x = threadIdx.x; x < width; x += blockDim.x) {
    const int at = line * width + x;
    lit[at] = pixels[at] * (pixels[at] + band);
  }
}

void shade_cuda(const float* pixels, const int* bands, float* lit, int width, int rows) {
  shade<<<rows, kThreads>>>(pixels, bands, lit, width, rows);
}
"""
TWIN = """\
#include <sycl/sycl.hpp>

constexpr int kGroup = 96;

struct ShadeFunctor {
  void operator()(sycl::nd_item<1> item) const {
    const int line = item.get_group(0);
    float* out = lit_ + line * width_;
    for (int x = item.get_local_id(0); x < width_; x += kGroup) {
      const float p = pixels_[line * width_ + x];
      out[x] = p * (p + bands_[line]);
    }
  }
  ShadeFunctor(const float* pixels, const int* bands, float* lit, int width)
      : pixels_(pixels), bands_(bands), lit_(lit), width_(width) {}

 private:
  const float* pixels_;
  const int* bands_;
  float* lit_;
  int width_;
};

void shade_kernel(const float* pixels, const int* bands, float* lit, int width, int rows, sycl::queue& q) {
  ShadeFunctor work(pixels, bands, lit, width);
  submit(rows * kGroup, kGroup, q, work);
}
"""
STORE = "lit[at] = pixels[at] * (pixels[at] + band);"

PORTED = {
    "an edit around a hoisted load": (
        ("* (pixels[at] +", "* (2 * pixels[at] -"),
        "out[x] = p * (2 * p - bands_",
    ),
    "a store becomes an atomic": (
        (STORE, "atomicAdd(&lit[at], pixels[at] * (pixels[at] + band));"),
        "global_space>(out[x]).fetch_add(p * (p + bands_[line]));",
    ),
    "a new use of an array that the twin points into": (
        (STORE, f"{STORE}\n    lit[at] += 1.0f;"),
        "lit_[line * width_ + x] += 1.0f;",
    ),
    "a new use of a load that the twin writes out": (
        ("  for (int x", "  if (band < 0) return;\n  for (int x"),
        "if (bands_[line] < 0) return;",
    ),
    "a new value for a variable that the twin writes out": (
        ("bands[line];", "bands[line / 2];"),
        "(p + bands_[line / 2]);",
    ),
    "a new check goes before the twin's load": (
        (f"    {STORE}", f"    if (x % 2 == 0) {{\n      {STORE}\n    }}"),
        "if (x % 2 == 0) {\n        const float p",
    ),
    "a new type reaches the twin's variables": (("float*", "double*"), "const double p = pixels_["),
    "a parameter that the twin had dropped": (("+ band)", "+ band) / rows"), "bands_[line]) / rows_;"),
    "the block's size keeps the twin's spelling": (
        ("x += blockDim.x", "x += 2 * blockDim.x"),
        "x += 2 * kGroup",
    ),
    "a launch of another size": (
        (
            "  shade<<<rows, kThreads",
            "  const int threads = width < 64 ? 32 : kThreads;\n  shade<<<rows, threads",
        ),
        "x += item.get_local_range(0))",
    ),
    "a parameter becomes a variable": (
        (
            "int width, int rows) {\n  const",
            "int pitch, int rows) {\n  const int width = pitch / 4;\n  const",
        ),
        "x < width;",
    ),
}


@pytest.mark.parametrize("name", PORTED)
def test_the_edit_lands_once(name):
    change, wanted = PORTED[name]
    after = edit(CUDA, *change)
    text = ported(CUDA, after, TWIN)
    assert wanted in text
    assert port(CUDA, after, text)[1] == text


def test_a_pointer_that_loses_its_last_use_goes():
    text = ported(CUDA, edit(CUDA, "lit[at] =", "lit[x * 7 + line] ="), TWIN)
    assert text == edit(TWIN, "    float* out = lit_ + line * width_;\n", "", "out[x]", "lit_[x * 7 + line]")


def test_a_load_that_the_twin_makes_ahead_of_a_new_check_declines_it():
    twin = edit(
        TWIN,
        "    float* out",
        "    const int b = bands_[line] + 0;\n    float* out",
        "+ bands_[line]);",
        "+ b);",
    )
    twin = edit(twin, "      const float p", "      out[x] = 0.0f;\n      const float p")
    before = edit(
        CUDA,
        "  const int band = bands[line];\n",
        "",
        "+ band)",
        "+ bands[line])",
        "    lit[at] = p",
        "    lit[at] = 0.0f;\n    lit[at] = p",
    )
    result, text = port(
        before, edit(before, "    lit[at] = p", "    if (line > 9) continue;\n    lit[at] = p"), twin
    )
    assert text == twin
    assert "loads its value before" in result.declined[0].reason


def test_a_new_halving_loop_needs_a_power_of_two():
    loop = "  for (int s = blockDim.x / 2; s > 0; s >>= 1) lit[s] += 1.0f;\n  for (int x"
    result, text = port(CUDA, edit(CUDA, "  for (int x", loop), TWIN)
    assert text == TWIN
    assert "the twin has 96" in result.declined[0].reason


def test_a_larger_block_is_declined_where_the_twin_takes_it_for_one_sub_group():
    before = edit(
        CUDA,
        "rows, kThreads>>>",
        "rows, 32>>>",
        "  for (int x",
        "  if (threadIdx.x == 0) lit[0] = 0;\n  for (int x",
    )
    twin = edit(
        TWIN,
        "rows * kGroup, kGroup",
        "rows * 32, 32",
        "    for (int x",
        "    if (item.get_sub_group().leader()) lit_[0] = 0;\n    for (int x",
    )
    result, text = port(before, edit(before, "rows, 32>>>", "rows, 128>>>"), twin)
    assert text == twin
    assert "one sub-group" in result.declined[0].reason


def test_a_helper_of_the_twins_own_is_widened_with_its_argument():
    before = edit(CUDA, "  shade<<<rows", "  const int blocks = (rows + 3) / 4;\n  shade<<<blocks")
    twin = edit(TWIN, "struct", "int ceil_div(int a, int b) { return (a + b - 1) / b; }\n\nstruct")
    twin = edit(twin, "  submit(rows", "  const int blocks = ceil_div(rows, 4);\n  submit(blocks")
    after = edit(before, "int rows) {\n  const int blocks", "int64_t rows) {\n  const int64_t blocks")
    assert "int64_t ceil_div(int64_t a, int64_t b)" in ported(before, after, twin)


def test_a_name_that_is_declared_twice_is_that_of_its_own_scope():
    loops = (
        "  for (int k = 0; k < 3; ++k) lit[k] = 1.0f;\n  for (int k = 0; k < 9; ++k) lit[width - k] = 2.0f;\n"
    )
    own = loops.replace("lit", "lit_").replace("width", "width_").split("\n")
    before = edit(CUDA, "  for (int x", loops + "  for (int x")
    twin = edit(TWIN, "    for (int x", f"  {own[0]}\n  {own[1].replace('k', 'j')}\n    for (int x")
    assert "= 2.0f * j;" in ported(before, edit(before, "= 2.0f", "= 2.0f * k"), twin)


def test_a_new_device_lambda_becomes_a_functor():
    new = """
void dim_cuda(TensorIterator& iter, float level) {
  DISPATCH_TYPES(iter.dtype(), [&] {
    gpu_kernel(iter, [level] GPU_LAMBDA(scalar_t a) -> scalar_t { return a * level; });
  });
}
"""
    text = "".join(ported(CUDA, CUDA + new, TWIN).removeprefix(TWIN).split())
    assert text.startswith(
        "template<typenamescalar_t>structDimFunctor{scalar_toperator()(scalar_ta)const{returna*level_;}"
    )
    assert "floatlevel_;};voiddim_kernel(" in text
    assert "gpu_kernel(iter,DimFunctor<scalar_t>(level));" in text


def test_a_new_functor_makes_local_memory_as_its_neighbour_does():
    hook = "  void configure(sycl::handler& cgh) {}\n  ShadeFunctor(const"
    twin = edit(TWIN, "ShadeFunctor {", "ShadeFunctor : public Configured {", "  ShadeFunctor(const", hook)
    new = """
__global__ void flip(float* lit, int width) {
  extern __shared__ float held[];
  held[threadIdx.x] = lit[threadIdx.x];
  __syncthreads();
  lit[threadIdx.x] = held[width - 1 - threadIdx.x];
}

void flip_cuda(float* lit, int width) {
  flip<<<1, width, width * sizeof(float)>>>(lit, width);
}
"""
    text = ported(CUDA, CUDA + new, twin)
    assert "struct FlipKernelFunctor : public Configured {" in text
    assert "held_ = sycl::local_accessor<float, 1>(width_, cgh);" in text


def test_a_statement_that_upstream_repeats_is_not_taken_for_present():
    step = "  lit[line] += pixels[line];\n"
    before = edit(CUDA, "  for (int x", step + "  for (int x")
    twin = edit(TWIN, "    for (int x", "    lit_[line] += pixels_[line];\n    for (int x")
    assert ported(before, edit(before, step, step * 2), twin).count("lit_[line] += pixels_[line];") == 2
