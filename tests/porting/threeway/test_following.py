"""What a change entails in code of the twin's that upstream does not touch."""

import pytest

from tests.support.row_energy import CUDA, FUNCTION, FUNCTOR, LAMBDA, edit, port, ported

COUNT = """\
struct Window {
  int lo;
  int hi;
};

__global__ void tally(const int* keys, int* total, Window window) {
  __shared__ int found;
  if (threadIdx.x == 0) found = window.lo;
  __syncthreads();
  if (keys[threadIdx.x] > window.hi) atomicAdd(&found, 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, found);
}

void count(const int* keys, int* total, Window window, Table* table) {
  tally<<<1, 64>>>(keys, total, window);
}
"""
COUNT_TWIN = """\
struct Window {
  int lo;
  int upper;
};

template <typename T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

void tally(const int* keys, int* total, Window window, sycl::nd_item<1> it, int* hits) {
  const int me = it.get_local_id(0);
  if (me == 0) *hits = window.lo;
  sycl::group_barrier(it.get_group());
  if (keys[me] > window.upper) Atomic<int>(*hits).fetch_add(1);
  sycl::group_barrier(it.get_group());
  if (me == 0) sycl::atomic_ref<int, kOrder, kScope>(*total).fetch_add(*hits);
}

void count(sycl::queue& q, const int* keys, int* total, Window window, Table* table) {
  q.submit([&](sycl::handler& h) {
    sycl::local_accessor<int, 1> one(1, h);
    h.parallel_for(sycl::nd_range<1>(64, 64),
                   [=](sycl::nd_item<1> it) { tally(keys, total, window, it, &one[0]); });
  });
}
"""
LAST = "  if (threadIdx.x == 0) atomicAdd(total"
FOLLOWED = {
    "a shared number behind a pointer": (
        ("0) atomicAdd(total", "0 && found > 0) atomicAdd(total"),
        "&& *hits > 0)",
    ),
    "a field of another name": ((LAST, f"  total[1] = window.hi;\n{LAST}"), "total[1] = window.upper;"),
    "the twin's variable for a query": ((LAST, f"  total[threadIdx.x] = 0;\n{LAST}"), "total[me] = 0;"),
    "the type of an atomic": (("int* total", "long* total"), "sycl::atomic_ref<long, "),
    "an argument that only the host can work out": (
        ("Window window) {", "Window window, int rows) {", "total, window);", "total, window, table->rows);"),
        "[=, rows = table->rows](sycl::nd_item<1> it) { tally(keys, total, window, rows, it,",
    ),
    "a vote at a barrier": (
        (LAST, f"  const int any = __syncthreads_or(found > 3);\n{LAST}"),
        "sycl::any_of_group(it.get_group(), bool(*hits > 3))",
    ),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_the_change_is_followed_through(name):
    change, wanted = FOLLOWED[name]
    after = edit(COUNT, *change)
    text = ported(COUNT, after, COUNT_TWIN)
    assert wanted in text
    assert port(COUNT, after, text)[1] == text


def test_a_renamed_shared_number_stays_behind_its_pointer():
    after = edit(COUNT, "total, found)", "total, 2 * found)").replace("found", "matches")
    text = ported(COUNT, after, COUNT_TWIN.replace("hits", "found"))
    assert "fetch_add(2 * *matches)" in text
    assert "found" not in text


@pytest.mark.parametrize(
    ("twin", "wanted"), [(FUNCTOR, "RowEnergyFunctor<float>(samples"), (LAMBDA, "float sum = float(0);")]
)
def test_a_template_argument_that_cuda_deduces_is_spelt_out(twin, wanted):
    after = edit(
        CUDA,
        "__global__ void row_energy(const float*",
        "template <typename T>\n__global__ void row_energy(const T*",
    )
    assert wanted in ported(CUDA, edit(after, "float sum = 0.0f", "T sum = T(0)"), twin)


def test_a_field_does_not_take_the_name_of_the_parameter_that_it_replaces():
    after = edit(
        CUDA, "int cols, float gain) {", "int cols, Knobs knobs) {", "[at], gain)", "[at], knobs.gain)"
    )
    assert "knobs_.gain)" in ported(CUDA, edit(after, "cols, gain);", "cols, Knobs{gain});"), FUNCTOR)


def test_a_struct_that_becomes_a_vector_has_its_components_called():
    before = edit(CUDA, "const float* samples", "const Pair* samples", "samples[at]", "samples[at].x")
    twin = edit(FUNCTION, "const float * samples", "const Pair * samples", "samples[at]", "samples[at].x")
    assert "samples[at].x()" in ported(before, edit(before, "Pair", "float2"), twin)


def test_an_operand_is_replaced_inside_the_twins_fma():
    before = edit(CUDA, "weigh(samples[at], gain)", "samples[at] * samples[col]")
    twin = edit(
        FUNCTION, "sum += weigh(samples[at], gain)", "sum = sycl::fma(samples[at], samples[col], sum)"
    )
    text = ported(before, edit(before, "samples[col]", "energy[cols + col]"), twin)
    assert "sycl::fma(samples[at], energy[cols + col], sum)" in text


def test_a_launch_that_moves_under_a_case_gets_a_scope_for_its_functor():
    launch = "  row_energy<<<rows, kThreads, 0, stream>>>(samples, energy, cols, gain);\n"
    twin = FUNCTOR[: FUNCTOR.index("  queue.submit")]
    twin += "  RowEnergyFunctor work(samples, energy, cols, gain, scratch);\n"
    twin += "  submit(rows * kGroupSize, kGroupSize, queue, work);\n}\n"
    after = edit(CUDA, launch, f"  switch (cols) {{\n    case 1:\n    {launch}      break;\n  }}\n")
    assert "    case 1:\n      {\n        RowEnergyFunctor work" in ported(CUDA, after, twin)


def test_a_check_of_the_last_error_stays_in_cuda():
    check = "  cudaError_t err = cudaGetLastError();\n  if (err != cudaSuccess) exit(1);\n"
    after = edit(CUDA, "cols, gain);\n", f"cols, gain);\n{check}", "0.5f", "0.25f")
    assert ported(CUDA, after, LAMBDA) == edit(LAMBDA, "0.5f", "0.25f")


def test_swapped_axes_leave_the_variables_that_they_are_made_of():
    before = edit(
        CUDA, "  row_energy<<<rows,", "  const int tiles = cols / 8;\n  row_energy<<<dim3(tiles, rows),"
    )
    twin = edit(
        FUNCTION,
        "    stream.submit",
        "    const int tiles = cols / 8;\n    stream.submit",
        "1, 1, rows *",
        "1, rows, tiles *",
    )
    text = ported(before, edit(before, "tiles, rows", "rows, tiles"), twin)
    assert text == edit(twin, "1, rows, tiles *", "1, tiles, rows *")


def test_a_defaulted_constructor_takes_the_place_of_the_empty_one():
    before = "struct Span {\n  int lo;\n  __device__ Span() {}\n};\n"
    twin = "struct Span {\n  int lo;\n  Span() {}\n};\n\nint own() { return Span().lo; }\n"
    assert ported(before, edit(before, "{}", "= default;"), twin) == edit(twin, "{}", "= default;")


def test_a_wider_parameter_reaches_a_helper_of_the_twins_own():
    before = "__device__ void clear(float* xs, int n) {\n  if (n > 0) xs[n - 1] = 0;\n}\n"
    twin = "void drop(float* xs, int count) {\n  xs[count - 1] = 0;\n  xs[count] = 0;\n}\n\n"
    twin += "void clear(float* xs, int n) {\n  if (n > 0) drop(xs, n);\n}\n"
    assert ported(before, edit(before, "int n", "int64_t n"), twin) == edit(twin, "int ", "int64_t ")


PEAK = """\
__global__ void peak_kernel(const float* xs, float* out, int n) {
  __shared__ float best[64];
  float top = 0;
  for (int i = threadIdx.x; i < n; i += 64) {
    if (xs[i] > top) {
      top = xs[i];
    }
  }
  for (int step = 16; step > 0; step /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, step));
  best[threadIdx.x] = top * top + 1;
  __syncthreads();
  out[threadIdx.x] = best[63 - threadIdx.x];
}

void find(const float* xs, float* out, int n) {
  char* marks;
  cudaMalloc(&marks, n);
  peak_kernel<<<1, 64>>>(xs, out, n);
}
"""
PEAK_TWIN = """\
struct PeakFunctor {
  void operator()(sycl::nd_item<1> it) const {
    float high = 0;
    for (int i = it.get_local_id(0); i < n_; i += 64) {
      const float x = xs_[i];
      if (x > high) {
        high = x;
      }
    }
    high = sycl::reduce_over_group(it.get_sub_group(), high, sycl::maximum<float>());
    best_[it.get_local_id(0)] = high * high + 1;
    sycl::group_barrier(it.get_group());
    out_[it.get_local_id(0)] = best_[63 - it.get_local_id(0)];
  }
  PeakFunctor(const float* xs, float* out, int n, sycl::local_accessor<float, 1> best)
      : xs_(xs), out_(out), n_(n), best_(best) {}
  const float* xs_;
  float* out_;
  int n_;
  sycl::local_accessor<float, 1> best_;
};

void find(sycl::queue& q, const float* xs, float* out, int n) {
  char* marks = sycl::malloc_device<char>(n, q);
  q.submit([&](sycl::handler& h) {
    sycl::local_accessor<float, 1> best(64, h);
    h.parallel_for(sycl::nd_range<1>(64, 64), PeakFunctor(xs, out, n, best));
  });
}
"""
HELPER = "__device__ float peak(float v) { return v * v + 1; }\n\n"
PEAK_CHANGES = {
    "an accessor that a constructor takes": (
        ("float best", "double best"),
        ("accessor<float", "accessor<double"),
    ),
    "a test of a hoisted value": (("xs[i] > top", "xs[i] >= top"), ("x > high", "x >= high")),
    "bytes that are elements": (("marks, n)", "marks, n + 1)"), ("<char>(n,", "<char>(n + 1,")),
    "a pragma for a loop that the twin lacks": (
        ("  for (int step", "#pragma unroll\n  for (int step", "top + 1", "top + 2"),
        ("high + 1", "high + 2"),
    ),
}


@pytest.mark.parametrize("name", PEAK_CHANGES)
def test_a_functor_with_its_own_ways_follows(name):
    ours, theirs = PEAK_CHANGES[name]
    assert ported(PEAK, edit(PEAK, *ours), PEAK_TWIN) == edit(PEAK_TWIN, *theirs)


def test_a_new_helper_with_the_kernels_name_is_not_taken_for_its_functor():
    text = ported(PEAK, HELPER + edit(PEAK, "top * top + 1", "peak(top)"), PEAK_TWIN)
    assert "float peak(float v) { return v * v + 1; }" in text
    assert "= peak(high);" in text


def test_a_helper_that_the_twin_wrote_out_is_not_called_as_its_functor():
    before = HELPER + edit(PEAK, "top * top + 1", "peak(top)")
    _, text = port(
        before, edit(before, "  __syncthreads", "  out[64] = peak(2);\n  __syncthreads"), PEAK_TWIN
    )
    assert text.count("PeakFunctor(") == PEAK_TWIN.count("PeakFunctor(")


def test_a_new_infinity_brings_its_header():
    twin = "#include <sycl/sycl.hpp>\n\n" + PEAK_TWIN
    text = ported(PEAK, edit(PEAK, "top = 0", "top = -INFINITY"), twin)
    assert text == "#include <cmath>\n" + edit(twin, "high = 0", "high = -INFINITY")
