"""Twins that look like their CUDA where they mean something else, so that a wrong port would compile."""

import pytest

from tests.support.row_energy import edit, port, ported

CUDA = """\
__global__ void moments(const float* xs, const float* ys, const int* edges, float* out, float gain) {
  const int bin = blockIdx.x;
  const int from = edges[bin];
  const int to = edges[bin + 1];
  float xy = 0;
  float xx = 0;
  for (int i = from; i < to; ++i) {
    const float x = xs[i];
    const float y = ys[i];
    xy += x * y;
    xx += x * x;
  }
  float slope = xy / xx;
  float spread = xx / (to - from);
  out[2 * bin] = slope * gain;
  out[2 * bin + 1] = spread;
}

void fit(const float* xs, const float* ys, const int* edges, float* out, float gain, int bins) {
  moments<<<bins, 1>>>(xs, ys, edges, out, gain);
  report(bins);
}
"""
TWIN = """\
void fit(sycl::queue& q, const float* xs, const float* ys, const int* edges, float* out, float gain,
         int bins) {
  q.parallel_for(sycl::nd_range<1>(bins, 1), [=](sycl::nd_item<1> it) {
    const int bin = it.get_group(0);
    const int from = edges[bin];
    const int to = edges[bin + 1];
    float xy = 0;
    float xx = 0;
    for (int i = from; i < to; ++i) {
      const float x = xs[i];
      const float y = ys[i];
      xy += x * y;
      xx += x * x;
    }
    float slope = xy / xx;
    float spread = xx / (to - from);
    out[2 * bin] = slope * gain;
    out[2 * bin + 1] = spread;
  });
  report(bins);
}
"""
LAST = "  out[2 * bin + 1] = spread;\n"
SPREAD = "  float spread = xx / (to - from);\n"
STORE = "    out[2 * bin] = slope * gain;\n"
LENGTH = ("to = edges[bin + 1]", "n = edges[bin + 1] - from", "(to - from)", "n", "i < to", "i < from + n")
RELATIVE = ("i = from; i < to", "i = 0; i < to - from", "xs[i]", "xs[from + i]", "ys[i]", "ys[from + i]")
EARLY_STORE = (STORE, "", f"  {SPREAD}", f"{STORE}  {SPREAD}")


def test_sums_in_another_order_are_told_apart_by_their_terms():
    sums = ("xy += x * y;\n      xx += x * x;", "xx += x * x;\n      xy += x * y;")
    twin = edit(TWIN, *sums, "xy = 0;\n    float xx", "xx = 0;\n    float xy", "xx", "square", "xy", "cross")
    after = edit(CUDA, "xy += x * y", "xy += x * y * gain", LAST, f"{LAST}  out[0] += xx;\n")
    text = ported(CUDA, after, twin)
    assert "cross += x * y * gain;" in text
    assert "out[0] += square;" in text
    assert port(CUDA, after, text)[1] == text


def test_a_length_is_not_taken_for_an_end():
    text = ported(CUDA, edit(CUDA, LAST, f"{LAST}  out[to] = 0;\n"), edit(TWIN, *LENGTH))
    assert "out[edges[bin + 1]] = 0;" in text


DECLINED = {
    "a counter that starts elsewhere": (RELATIVE, ("x * y;", "x * y * i;"), "uses `i`"),
    "a pointer that the twin has advanced": (
        (
            "    float xy = 0;\n",
            "    auto* ys = rows;\n    ys += from;\n    float xy = 0;\n",
            "ys[i]",
            "ys[i - from]",
        ),
        (LAST, f"{LAST}  out[0] = ys[from];\n"),
        "`ys` starts elsewhere",
    ),
    "several blocks to a work-group": (
        ("it.get_group(0)", "it.get_group(0) * 4 + it.get_local_id(0)"),
        (LAST, f"{LAST}  out[blockIdx.x] += 1;\n"),
        "one `bin` to a block",
    ),
    "an assignment after the twin's store": (
        EARLY_STORE,
        (SPREAD, f"{SPREAD}  slope /= spread;\n"),
        "on the other side of",
    ),
    "an exit after the twin's store": (
        EARLY_STORE,
        (SPREAD, f"{SPREAD}  if (spread == 0) return;\n"),
        "on the other side of",
    ),
}


@pytest.mark.parametrize("name", DECLINED)
def test_it_is_declined(name):
    drift, change, reason = DECLINED[name]
    twin = edit(TWIN, *drift)
    result, text = port(CUDA, edit(CUDA, *change), twin)
    assert text == twin
    assert any(reason in hunk.reason for hunk in result.hunks), result.hunks


@pytest.mark.parametrize(("wait", "wanted"), [("", "0, 8);"), (".wait()", "0, 8).wait();")])
def test_a_new_fill_waits_where_the_twin_orders_its_work_by_waiting(wait, wanted):
    after = edit(CUDA, "  moments<<<", "  cudaMemsetAsync(out, 0, 8);\n  moments<<<")
    assert f"q.memset(out, {wanted}" in ported(CUDA, after, edit(TWIN, "  });", f"  }}){wait};"))


def test_callers_stay_when_their_helpers_change_is_declined():
    helper = "__device__ float cap(float v, float top) { return min(v, top); }\n"
    before = helper + edit(CUDA, "= spread;", "= cap(spread, gain - 1);")
    twin = edit(TWIN, "= spread;", "= sycl::min(spread, gain - 1);")
    assert port(before, edit(before, "v, top)", "v, top - 1)", "gain - 1", "gain"), twin)[1] == twin


def test_an_aggregates_new_member_and_its_argument_take_the_same_place():
    before = """\
__global__ void shift(float* xs, float up, float down) {
  xs[threadIdx.x] = xs[threadIdx.x] * up - down;
}
void run(float* xs, float up, float down) { shift<<<1, 64>>>(xs, up, down); }
"""
    twin = """\
struct ShiftFunctor {
  void operator()(sycl::nd_item<1> it) const {
    xs[it.get_local_id(0)] = xs[it.get_local_id(0)] * up - down;
  }
  float* xs;
  float down, up;
};
void run(sycl::queue& q, float* xs, float up, float down) {
  q.parallel_for(sycl::nd_range<1>(64, 64), ShiftFunctor{xs, down, up});
}
"""
    after = edit(
        before,
        "float down)",
        "float down, float bias)",
        "- down",
        "- down + bias",
        "up, down)",
        "up, down, bias)",
    )
    text = ported(before, after, twin)
    assert "  float down, up;\n  float bias;\n" in text
    assert "ShiftFunctor{xs, down, up, bias}" in text


STAGED = """\
#define BINS 256

__global__ void smooth(float* state, float* out) {
  __shared__ float tile[BINS];
  const int t = threadIdx.x;
  state[t] = state[t] * 0.5f + out[t];
  tile[t] = state[t] * 2;
  __syncthreads();
  for (int k = 1; k < 8; ++k) {
    if (t >= k) tile[t] += k;
    __syncthreads();
  }
  out[t] = tile[t] + state[t];
}

void run(float* state, float* out, int count, int steps) {
  const int blocks = count / BINS;
  cudaMemset(out, 0, count * sizeof(float));
  for (int step = 0; step < steps; ++step) {
    smooth<<<blocks, BINS>>>(state, out);
  }
}
"""
STAGED_TWIN = """\
constexpr int kGroup = 256;

void run(sycl::queue& q, float* state, float* out, int count, int steps) {
  const int blocks = count / kGroup;
  q.fill(out, 0.f, count);
  for (int step = 1; step <= steps; ++step) {
    q.submit([&](sycl::handler& h) {
      sycl::local_accessor<float, 1> tile(kGroup, h);
      h.parallel_for(sycl::nd_range<1>(blocks * kGroup, kGroup), [=](sycl::nd_item<1> it) {
        const int t = it.get_local_id(0);
        const float next = state[t] * 0.5f + out[t];
        tile[t] = next * 2;
        for (int k = 1; k < 8; ++k) {
          sycl::group_barrier(it.get_group());
          if (t >= k) tile[t] += k;
        }
        out[t] = tile[t] + next;
        state[t] = next;
      });
    });
  }
}
"""
RESULT = "out[t] = tile[t] + next;"
STALE = {
    "a value that the twin stores later": ((), ("* 2;", "* state[t];"), "counts on `state[t] ="),
    "a neighbour with no barrier": ((), ("= tile[t] +", "= tile[t ^ 1] +"), "no barrier after"),
    "a loop that counts from one": ((), ("step = 0", "step = 1"), "its own `for (int step = 1"),
    "a fill": ((), ("  cudaMemset(out, 0, count * sizeof(float));\n", ""), "it has `q.fill"),
    "a size that is two constants": (
        ("kGroup = 256;", "kGroup = 64;\nconstexpr int kSlots = 256;"),
        ("BINS 256", "BINS 512"),
        "has both",
    ),
    "a loop for a thread each": (
        (RESULT, "for (int j = t; j < 256; j += kGroup) out[j] = tile[j] + next;"),
        ("  out[t] = tile[t] +", "  tile[t] *= 2;\n  out[t] = tile[t] +"),
        "a thread for each element",
    ),
}


@pytest.mark.parametrize("name", STALE)
def test_what_the_twin_holds_in_another_way_is_declined(name):
    drift, change, reason = STALE[name]
    twin = edit(STAGED_TWIN, *drift)
    result, text = port(STAGED, edit(STAGED, *change), twin)
    assert text == twin
    assert any(reason in hunk.reason for hunk in result.declined), result.hunks


def test_a_read_is_parted_from_its_write_where_the_twin_has_both_on_one_line():
    fix = "const float add = t >= k ? k : 0;\n    __syncthreads();\n    tile[t] += add;"
    text = ported(STAGED, edit(STAGED, "if (t >= k) tile[t] += k;", fix), STAGED_TWIN)
    lines = ["const float add = t >= k ? k : 0;", "sycl::group_barrier(it.get_group());", "tile[t] += add;"]
    assert text == edit(STAGED_TWIN, "if (t >= k) tile[t] += k;", "\n          ".join(lines))


def test_a_wider_count_widens_the_product_that_only_sycl_forms():
    text = ported(STAGED, edit(STAGED, "int count", "int64_t count"), STAGED_TWIN)
    assert "const int64_t blocks = count / kGroup;" in text


def test_swapped_operands_are_not_swapped_back():
    after = edit(CUDA, "= slope * gain", "= spread - slope")
    before, twin = (edit(text, "= slope * gain", "= slope - spread") for text in (CUDA, TWIN))
    text = ported(before, after, edit(twin, "slope", "rise", "spread", "width"))
    assert "= width - rise;" in text
    assert port(before, after, text)[1] == text
