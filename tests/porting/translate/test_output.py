"""What the translation looks like, and what is refused."""

import re

import pytest

from porting.model import Dialect
from porting.translate import translate
from porting.translate.helpers import support_for
from porting.translate.settings import TranslateSettings


def body(source, **options):
    """The translation without its includes and helpers."""
    result = translate(source.encode(), "k.cu", **options)
    assert not result.refusals
    return re.sub(
        r"(?s)(#include <[^\n]*\n)+\n(namespace c2s \{.*// namespace c2s\n\n)?",
        "",
        result.code.decode(),
        count=1,
    )


def statement(text, parameters="float* y, float a, int n, __half2 h"):
    return body(f"__global__ void k({parameters}) {{\n  {text}\n}}\n")


SCALE = """\
// Scales in place.
template <typename T>
__global__ void scale(T* __restrict__ y, T by, int n) {
  __shared__ T first;  // one for each block
  y += blockIdx.y * n;
  if (threadIdx.x == 0) first = y[0] * by;
}
"""


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        (
            Dialect.LAMBDA,
            """\
// Scales in place.
template <typename T>
void scale(const c2s::launch& launch, T* __restrict__ y, T by, int n) {
  launch.queue().submit([&](sycl::handler& cgh) {
    sycl::local_accessor<T, 0> first_local(cgh);
    cgh.parallel_for(launch.range(), [=, y_ = y](sycl::nd_item<3> item) {
      auto y = y_;
      T& first = first_local;  // one for each block
      y += unsigned(item.get_group(1)) * n;
      if (item.get_local_id(2) == 0) first = y[0] * by;
    });
  });
}
""",
        ),
        (
            Dialect.FUNCTION,
            """\
// Scales in place.
template <typename T>
static void scale(
    T* __restrict__ y,
    T by,
    int n,
    const sycl::nd_item<3>& item,
    const sycl::local_accessor<T, 0>& first_local) {
  T& first = first_local;  // one for each block
  y += unsigned(item.get_group(1)) * n;
  if (item.get_local_id(2) == 0) first = y[0] * by;
}

template <typename T>
void scale(const c2s::launch& launch, T* __restrict__ y, T by, int n) {
  launch.queue().submit([&](sycl::handler& cgh) {
    sycl::local_accessor<T, 0> first_local(cgh);
    cgh.parallel_for(launch.range(), [=](sycl::nd_item<3> item) {
      scale<T>(y, by, n, item, first_local);
    });
  });
}
""",
        ),
        (
            Dialect.FUNCTOR,
            """\
// Scales in place.
template <typename T>
struct ScaleFunctor {
  void operator()(sycl::nd_item<3> item) const {
    auto y = y_;
    T& first = first_local;  // one for each block
    y += unsigned(item.get_group(1)) * n_;
    if (item.get_local_id(2) == 0) first = y[0] * by_;
  }

  ScaleFunctor(T* __restrict__ y, T by, int n, sycl::local_accessor<T, 0> first_local)
      : y_(y), by_(by), n_(n), first_local(first_local) {}

 private:
  T* __restrict__ y_;
  T by_;
  int n_;
  sycl::local_accessor<T, 0> first_local;
};

template <typename T>
void scale(const c2s::launch& launch, T* __restrict__ y, T by, int n) {
  launch.queue().submit([&](sycl::handler& cgh) {
    sycl::local_accessor<T, 0> first_local(cgh);
    cgh.parallel_for(launch.range(), ScaleFunctor<T>(y, by, n, first_local));
  });
}
""",
        ),
    ],
)
def test_each_dialect_keeps_comments_names_and_templates(dialect, expected):
    assert body(SCALE, dialect=dialect) == expected


@pytest.mark.parametrize(
    ("cuda", "sycl"),
    [
        ("int i = blockIdx.x * blockDim.x + threadIdx.x;", "int i = item.get_global_id(2);"),
        ("y[0] = threadIdx.y - 1;", "y[0] = unsigned(item.get_local_id(1)) - 1;"),
        ("y[0] = sqrtf(a) + sqrtf(n);", "y[0] = sycl::sqrt(a) + sycl::sqrt(float(n));"),
        ("y[0] = max(a, 1.0f) + min(n, 2u);", "y[0] = sycl::fmax(a, 1.0f) + c2s::min(n, 2u);"),
        ("y[0] = 1 / __fdividef(a + 1, a);", "y[0] = 1 / ((a + 1) / a);"),
        ("y[0] = h.x;", "y[0] = h.x();"),
        ("float4 v = {a}; y[0] = v.y;", "c2s::plain4<float> v = {a}; y[0] = v.y;"),
        ("auto [p, q] = make_int2(n, n); *y = p;", "c2s::make_plain2<int>(n, n)"),
        ("y[0] = h == h; y[1] = h.x;", "y[1] = h.x;"),
        ("y[0] = offsetof(float4, z);", "offsetof(c2s::plain4<float>, z)"),
        ("float v, w; if (n) v = w = a; __shfl_sync(~0u, v, 0);", "float v{}, w;"),
        ("int v; if (!threadIdx.x) v = n; int w = v; __shfl_sync(~0u, w, 0);", "int v{};"),
        ("int half = n; y[0] = half;", "int half = n; y[0] = half;"),
        ('printf("threadIdx.x");', 'sycl::ext::oneapi::experimental::printf("threadIdx.x");'),
        ("while (atomicExch((int*)y + n, 1)) n += 7;", ".exchange(1)"),
        ("int& alias = n; (a) *= 2;", "[=, a_ = a, n_ = n]"),
        ("n = __CUDA_ARCH__;", "n = 900;"),
        ("int bin = y[0] * a;", "int bin = c2s::to_integer<int>(y[0] * a);"),
        ("float v = y[0]; n = (short) -v + 1;", "n = c2s::to_integer<short>(-v) + 1;"),
        ("n = static_cast<int>(floorf(y[n]));", "n = c2s::to_integer<int>(sycl::floor(y[n]));"),
        ("n = unsigned(a - 1);", "n = c2s::to_integer<unsigned>(a - 1);"),
        ("float v = a * n; n = (int)v;", "n = (int)v;"),
        ("float v = y[0]; v = fminf(fmaxf(v, 0), 9); n = v;", "n = v;"),
        ("half v = y[0] * 0.1, w = 0.1;", "v = c2s::nearest<sycl::half>(y[0] * 0.1), w = 0.1;"),
        ("union U { int i; __device__ U() {} } u;", "union U { int i; U() {} } u;"),
        ("float2 z = cuConjf(make_float2(a, a));", "c2s::plain2<float> z"),
        ("if (threadIdx.x == 0) while (atomicCAS((int*)y, 0, 1));", "c2s::compare_and_swap"),
        ("int item = threadIdx.x;", "int item = item_.get_local_id(2);"),
    ],
)
def test_device_code(cuda, sycl):
    assert sycl in statement(cuda)


@pytest.mark.parametrize(
    ("context", "is_plain"),
    [
        ("@", True),
        ("if (blockIdx.x > n) return; @", True),
        ("if (threadIdx.x / 32 == 0) { @ }", True),
        ("if (threadIdx.x > n) return; @", False),
        ("if (y[threadIdx.x] > 0) { @ }", False),
        ("for (int i = threadIdx.x; i < n; i += 32) { @ }", False),
        ("for (int i = 0; i < n; ++i) { @ if (a > threadIdx.x) break; }", False),
        ("int m = 0; if (threadIdx.x & 1) m = 1; if (m) { @ }", False),
        ("int m = 0; int* p = &m; *p = threadIdx.x; if (m) { @ }", False),
        ("threadIdx.x < 9 ? a : @", False),
        ("int m = threadIdx.x; m = n; if (m) { @ }", True),
        ("int m = threadIdx.x; if (a) { m = n; } if (m) { @ }", False),
        ("int m; m = n; while (a) { if (m) { @ } m = threadIdx.x; }", False),
        ("int m = 0; auto set = [&] { m = 1; }; if (threadIdx.x) set(); if (m) { @ }", False),
    ],
)
def test_a_sub_group_algorithm_is_used_only_where_every_lane_arrives(context, is_plain):
    code = statement(context.replace("@", "__shfl_xor_sync(0xffffffff, a, 1);"))
    assert "[[sycl::reqd_sub_group_size(32)]]" in code
    assert ("sycl::permute_group_by_xor(" in code, "c2s::lanes(" in code) == (is_plain, not is_plain)


def test_no_work_item_returns_before_a_barrier():
    code = statement("if (threadIdx.x >= n) return;\n  y[0] = a;\n  __syncthreads();\n  y[1] = a;")
    assert (
        "if (active) y[0] = a;\n    sycl::group_barrier(item.get_group());\n    if (!active) return;" in code
    )
    assert code.count("return") == 1


@pytest.mark.parametrize(("given", "is_guarded"), [("threadIdx.x", True), ("blockIdx.x", False)])
def test_a_member_varies_as_its_object_does(given, is_guarded):
    code = body(
        "struct S { unsigned t; __device__ void run() { if (t > 9) return; __syncthreads(); } };\n"
        f"__global__ void k() {{ S s{{{given}}}; s.run(); }}\n"
    )
    assert ("active" in code) == is_guarded


def test_a_return_and_a_barrier_may_both_be_macros():
    code = body(
        "#define LEAVE_IF(c) if (c) return\n#define WAIT __syncthreads()\n"
        "__global__ void k() { LEAVE_IF(threadIdx.x > 9); WAIT; }\n"
    )
    assert "active = false; sycl::group_barrier(item.get_group());" in code


def test_a_return_of_the_whole_block_stays():
    assert "active" not in statement("if (blockIdx.x >= n) return;\n  __syncthreads();")


def test_host_calls_throw_unless_their_status_is_read():
    code = body(
        "void f(float* d, float* h) {\n  cudaMemset(d, 0, 4);\n"
        "  if (cudaFree(d) != cudaSuccess) k<<<2, 32>>>(h);\n}\n"
    )
    assert "\n  c2s::queue().memset(d, 0, 4);\n" in code
    assert "if (c2s::attempt([&] { c2s::release(d); }) != c2s::success) k(c2s::launch(2, 32), h);" in code


def test_a_pointer_to_a_kernel_points_to_its_launcher():
    assert "void (*k)(const c2s::launch& launch, int)" in body("void f(void (*k)(int)) { k<<<1, 1>>>(2); }\n")


@pytest.mark.parametrize(
    ("line", "construct", "route"),
    [
        ("void f() { cublasSgemm(0); }", "cublasSgemm", "oneMKL"),
        ("#include <cufft.h>", "cufft.h", "oneMKL"),
        ('#include "missing.cuh"', "missing.cuh", "--include-dir"),
        ("__global__ void k(const __grid_constant__ CUtensorMap map) {}", "CUtensorMap", "group_load"),
        ("__global__ void __cluster_dims__(2) k() {}", "__cluster_dims__", "work-groups"),
        (
            '__device__ void f() { asm("cp.async.bulk.commit_group;"); }',
            "asm cp.async.bulk.commit_group",
            "group_load",
        ),
        ("__global__ void k() { cooperative_groups::this_grid().sync(); }", "grid.sync", "two kernels"),
        ("__global__ void k(int* y) { *y = __never_heard_of(1); }", "__never_heard_of", "translate.mappings"),
        ("__global__ void k(int* y) { *y = never_heard_of(1); }", "never_heard_of", "translate.mappings"),
        ("__device__ int f(int n) { return n ? f(n - 1) : 0; }", "f", "loop"),
        ("__device__ int f(int (*g)(int)) { return g(1); }", "g", "template"),
        (
            "__device__ void f(int a) { if (threadIdx.x & 1) __syncwarp(); else __syncwarp(); }",
            "__syncwarp",
            "one call",
        ),
        ("__device__ void f(int* lock) { while (atomicCAS(lock, 0, 1)); }", "a spin lock", "one lane"),
        ("__device__ void f() { __shared__ volatile int go; while (!go); }", "a busy wait", "barrier"),
        (
            "__device__ void f(int* n) { while (atomicAdd(n, 0) < gridDim.x) {} }",
            "a busy wait",
            "two kernels",
        ),
        ("__device__ int f() { static int n; return ++n; }", "static", "file scope"),
        ("__device__ void f(__int128 n) {}", "__int128", "mul_hi"),
        (
            '__device__ void f(int n) { asm("addc.u32 %0, %0, 0;" : "+r"(n)); }',
            "asm addc.u32, with a carry from another statement",
            "C++",
        ),
        ("__global__ void k() { malloc(4); }", "malloc", "malloc_device"),
        ("__global__ void k() { k<<<1, 1>>>(); }", "a launch from a kernel", "host"),
        (
            "__device__ auto w() { __syncthreads(); } __global__ void k() { if (threadIdx.x) return; w(); }",
            "a barrier that threads can miss",
            "flag",
        ),
    ],
)
def test_what_has_no_translation_is_refused_with_its_line_and_a_route(line, construct, route):
    refusals = translate(f"#include <cuda.h>\n\n{line}\n".encode(), "k.cu").refusals
    assert [(each.line, route in each.route) for each in refusals if each.construct == construct] == [
        (3, True)
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("auto wait = [] { __syncthreads(); };", "wait();"),
        ("Derived wait;", "wait();"),
        ("", "unless_first([] { __syncthreads(); });"),
        ("", "Ticket ticket(y); __syncthreads();"),
    ],
)
def test_what_a_flag_cannot_guard_is_refused_after_a_return(before, after):
    source = f"""
        struct Wait {{ __device__ void operator()() {{ __syncthreads(); }} }};
        struct Derived : Wait {{}};
        struct Ticket {{ int n; __device__ Ticket(int* next) : n(atomicAdd(next, 1)) {{}} }};
        template <typename F> __device__ void unless_first(F f) {{ if (blockIdx.x) f(); }}
        __global__ void k(int* y) {{ {before} if (@.x > 9) return; {after} }}"""
    assert not translate(source.replace("@", "blockIdx").encode(), "k.cu").refusals
    (refusal,) = translate(source.replace("@", "threadIdx").encode(), "k.cu").refusals
    assert refusal.construct == "a barrier that threads can miss"


def test_a_refusal_in_a_header_names_both_lines():
    header = b"#pragma once\n\ncurandState s;\n"
    (refusal,) = translate(b'\n#include "a/b.h"\n', "k.cu", read_header={"a/b.h": header}.get).refusals
    assert (refusal.line, refusal.reason) == (2, "cuRAND is not translated (in a/b.h:3)")


def test_a_branch_that_the_build_leaves_out_is_reported_and_not_refused():
    source = b"#ifdef USE_BLAS\ncublasHandle_t handle;\n#endif\n"
    assert "cublasHandle_t is left as CUDA" in translate(source, "k.cu").adaptations[0]
    assert translate(source, "k.cu", settings=TranslateSettings(defines={"USE_BLAS": "1"})).refusals


def test_a_branch_for_sycl_stays_out_as_it_did_under_nvcc():
    assert body("#if defined(SYCL_LANGUAGE_VERSION)\nint a;\n#else\nint b;\n#endif\n") == "int b;\n"


def test_a_project_adds_and_replaces_mappings():
    mappings = {"calls": {"__my_{sin,cos}(float x)": "fast::$1($x)"}, "names": {"half": "at::Half"}}
    code = body(
        "__device__ half f(int n) { return __my_cos(n); }\n", settings=TranslateSettings(mappings=mappings)
    )
    assert code == "at::Half f(int n) { return fast::cos(float(n)); }\n"


@pytest.mark.parametrize("mappings", [{"call": {}}, {"calls": {"f": "g"}}, {"names": {"a": "$1"}}])
def test_a_malformed_mapping_is_an_error(mappings):
    with pytest.raises(ValueError, match=r"section|signature|refers to"):
        TranslateSettings(mappings=mappings)


def test_only_the_helpers_and_extensions_in_use_are_there():
    result = translate(b"__device__ int f(int x) { return __ffs(x); }\n", "k.cu")
    assert re.findall(rb"^\w+ (\w+)\(", result.code, re.MULTILINE) == [b"first_set_bit", b"f"]
    assert result.extensions == ()
    assert translate(b"__device__ int count;\n", "k.cu").extensions == ("sycl_ext_oneapi_device_global",)
    assert support_for("c2s::first_set_bit(1u)", existing=result.code.decode()) == ((), "", ())


def test_line_ends_byte_order_mark_and_encoding_survive():
    code = translate(b"\xef\xbb\xbf// caf\xe9\r\n\r\n__global__ void k() {\r\n}\r\n", "k.cu").code
    assert code.startswith(b"\xef\xbb\xbf// caf\xe9\r\n")
    assert code.count(b"\n") == code.count(b"\r\n")


def test_a_call_after_a_macro_with_no_semicolon_is_no_declaration():
    code = body('#define LOG { puts("x"); }\nvoid f(int* p) {\n  LOG\n  cudaMemset(p, 0, 4);\n}\n')
    assert "cudaMemset" not in code


def test_a_nested_name_is_found_through_an_opened_namespace():
    assert body("using namespace nvcuda::wmma;\nusing T = precision::tf32;\n") == "using T = c2s::tf32;\n"


def test_a_trailing_result_type_is_translated():
    assert "-> sycl::half {" in statement("auto f = [](float v) -> __half { return v; };")


def test_an_own_lerp_gives_way_to_the_standard_one():
    code = body("__device__ float lerp(float a, float b, float t) { return a; }\nfloat x = lerp(0, 1, 2);\n")
    assert code.count("own_lerp(") == 2


def test_a_short_list_as_an_argument_leaves_the_rest_zero():
    assert "c2s::plain4<float> v" in body("__device__ void f(float4 v) {}\n__global__ void k() { f({1}); }\n")


def test_a_shuffle_in_a_free_operator_pins_the_sub_group_size():
    assert "reqd_sub_group_size" in body(
        "struct S { int v; };\n__device__ int operator~(S s) { return __shfl_sync(~0u, s.v, 0); }\n"
        "__global__ void k(S* s) { s->v = ~*s; }\n"
    )
