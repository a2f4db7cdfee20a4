from tests.support.row_energy import edit, port, ported

CUDA = """\
#include <stdio.h>
#include <cuda.h>

__global__ void fill(float* cells, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) cells[i] = i * 0.5f;
}

void report(float* host, int n) {
  float* cells;
  cudaMalloc(&cells, sizeof(float) * n);
  fill<<<(n + 63) / 64, 64>>>(cells, n);
  cudaMemcpy(host, cells, sizeof(float) * n, cudaMemcpyDeviceToHost);
  stop_clock();
  printf("The first cell holds %f\\n", host[0]);
  cudaFree(cells);
}
"""
POINTERS = """\
#include <stdio.h>
#include <sycl/sycl.hpp>

void report(sycl::queue& q, float* host, int n) {
  float* cells = sycl::malloc_device<float>(n, q);
  sycl::range<1> gws ((n + 63) / 64 * 64);
  sycl::range<1> lws (64);
  q.parallel_for(sycl::nd_range<1>(gws, lws), [=](sycl::nd_item<1> item) {
    int i = item.get_global_id(0);
    if (i < n) cells[i] = i * 0.5f;
  });
  q.memcpy(host, cells, sizeof(float) * n);
  q.wait();
  stop_clock();
  printf("The first cell holds %f\\n", host[0]);
  sycl::free(cells, q);
}
"""
BUFFERS = """\
#include <stdio.h>
#include <sycl/sycl.hpp>

void report(sycl::queue& q, float* host, int n) {
  sycl::buffer<float, 1> cells (n);
  q.submit([&](sycl::handler& h) {
    auto out = cells.get_access<sycl::access::mode::write>(h);
    h.parallel_for(sycl::nd_range<1>((n + 63) / 64 * 64, 64), [=](sycl::nd_item<1> item) {
      int i = item.get_global_id(0);
      if (i < n) out[i] = i * 0.5f;
    });
  });
  q.submit([&](sycl::handler& h) {
    auto all = cells.get_access<sycl::access::mode::read>(h);
    h.copy(all, host);
  }).wait();
  stop_clock();
  printf("The first cell holds %f\\n", host[0]);
}
"""
COPY = "  cudaMemcpy(host, cells, sizeof(float) * n, cudaMemcpyDeviceToHost);\n"


def test_a_block_size_reaches_both_ranges():
    text = ported(CUDA, edit(CUDA, "(n + 63) / 64, 64", "(n + 127) / 128, 128"), POINTERS)
    assert text == edit(POINTERS, "(n + 63) / 64 * 64", "(n + 127) / 128 * 128", "lws (64)", "lws (128)")


def test_an_allocation_grows_in_elements():
    after = edit(CUDA, "&cells, sizeof(float) * n", "&cells, sizeof(float) * (n + 8)")
    assert "malloc_device<float>(n + 8, q)" in ported(CUDA, after, POINTERS)


def test_a_moved_copy_takes_its_wait_along():
    after = edit(CUDA, COPY, "  cudaDeviceSynchronize();\n", "  stop_clock();\n", f"  stop_clock();\n{COPY}")
    copy = "  q.memcpy(host, cells, sizeof(float) * n);\n  q.wait();\n"
    text = ported(CUDA, after, POINTERS)
    assert text == edit(POINTERS, f"{copy}  stop_clock();\n", f"  q.wait();\n  stop_clock();\n{copy}")


def test_new_code_follows_the_twins_ranges_and_an_include_joins_the_others():
    after = edit(
        CUDA, "  fill<<<", "  start_clock();\n  fill<<<", "<cuda.h>\n", "<cuda.h>\n\n#include <time.h>\n"
    )
    expected = edit(POINTERS, "  q.parallel_for", "  start_clock();\n  q.parallel_for")
    assert ported(CUDA, after, POINTERS) == edit(expected, "sycl.hpp>\n", "sycl.hpp>\n#include <time.h>\n")


def test_a_message_that_barely_differs_follows_upstream():
    twin = edit(POINTERS, "cell holds", "cell  holds")
    assert '"The first cell is %f' in ported(CUDA, edit(CUDA, "cell holds", "cell is"), twin)


def test_a_buffer_takes_a_new_size_and_type():
    after = edit(CUDA, "float* cells;", "double* cells;", "sizeof(float) * n", "sizeof(double) * 2 * n")
    assert ported(CUDA, after, BUFFERS) == edit(BUFFERS, "<float, 1> cells (n)", "<double, 1> cells (2 * n)")


def test_a_new_copy_from_a_buffer_is_modelled_on_the_old_unless_it_is_partial():
    whole = edit(CUDA, "  cudaFree", COPY.replace("host,", "host + n,") + "  cudaFree")
    copy = BUFFERS[BUFFERS.rindex("  q.submit") : BUFFERS.index("  stop_clock")]
    assert ported(CUDA, whole, BUFFERS) == BUFFERS[:-2] + copy.replace("host", "host + n") + "}\n"
    result, text = port(CUDA, edit(whole, "+ n, cells, sizeof(float) * n", "+ n, cells, 4"), BUFFERS)
    assert (text, "buffers" in result.declined[0].reason) == (BUFFERS, True)


def dispatch(name, *sections):
    code = "".join(
        f"    case {label}:\n" + f"      return {value};\n" * bool(value) for label, value in sections
    )
    return f"bool {name}(const Tensor& t) {{\n  switch (t.op) {{\n{code}  }}\n  return false;\n}}\n"


def test_a_label_that_leaves_its_group_does_so_in_the_twins_grouping():
    before = dispatch("supports_cuda", ("ADD", "true"), ("PAD", ""), ("SUM", "t.is_dense()"))
    after = dispatch("supports_cuda", ("ADD", "true"), ("PAD", "t.rank < 5"), ("SUM", "t.is_dense()"))
    twin = dispatch("supports_sycl", ("SUM", ""), ("PAD", "t.is_dense()"), ("ADD", "true"))
    wanted = dispatch("supports_sycl", ("SUM", "t.is_dense()"), ("PAD", "t.rank < 5"), ("ADD", "true"))
    assert ported(before, after, twin) == wanted


def test_a_new_operation_is_not_announced_while_its_code_is_declined():
    def backend(name, *more):
        run = dispatch(
            f"run_{name}", ("ADD", "add(t)"), ("SUM", "sum(t)"), *((op, "cufftExec(t)") for op in more)
        )
        return dispatch(f"supports_{name}", *((op, "") for op in more), ("ADD", ""), ("SUM", "true")) + run

    result, text = port(backend("cuda"), backend("cuda", "FFT"), backend("sycl"))
    assert (text, len(result.declined)) == (backend("sycl"), 2)


def test_new_code_waits_for_the_copy_that_it_follows():
    after = edit(CUDA, "  stop_clock", "\n  check(host);\n  stop_clock")
    assert "  q.wait();\n\n  check(host);\n" in ported(CUDA, after, POINTERS)


def test_bytes_are_not_taken_for_the_twins_count_of_elements():
    before = edit(
        CUDA,
        "sizeof(float) * n",
        "size",
        "  float* cells;",
        "  size_t size = sizeof(float) * n;\n  float* cells;",
    )
    twin = edit(
        POINTERS, "<float>(n,", "<float>(size,", "  float* cells", "  size_t size = n;\n  float* cells"
    )
    after = edit(before, "  fill<<<", "  cudaMemset(cells, 0, size);\n  fill<<<")
    assert "q.memset(cells, 0, size * sizeof(float))" in ported(before, after, twin)


def test_several_items_to_a_thread_are_counted_from_the_twins_work_group():
    twin = edit(POINTERS, "(n + 63) / 64 * 64", "(n + 31) / 32 * 32", "lws (64)", "lws (32)")
    text = ported(CUDA, edit(CUDA, "(n + 63) / 64", "(n + 127) / 128"), twin)
    assert "gws ((n + 63) / 64 * 32)" in text


def test_a_typed_copy_takes_the_edit_in_its_own_order_and_units():
    twin = edit(POINTERS, "memcpy(host, cells, sizeof(float) * n)", "copy(cells, host, n)")
    after = edit(CUDA, "(host, cells, sizeof(float) * n", "(host + 1, cells, sizeof(float) * (n - 1)")
    assert "q.copy(cells, host + 1, n - 1);" in ported(CUDA, after, twin)


def test_a_named_expression_and_a_dropped_constant_reach_the_twins_own_code():
    before = edit(CUDA, "#include <cuda.h>", "#define LIMIT 9\n#include <cuda.h>", "(n + 63)", "(LIMIT + 63)")
    before = edit(
        before,
        "  stop_clock();",
        "  stop_clock(LIMIT);",
        "&cells, sizeof(float) * n",
        "&cells, sizeof(float) * (n * n)",
    )
    after = edit(
        before,
        "#define LIMIT 9\n",
        "",
        "LIMIT",
        "n",
        "(n * n)",
        "all",
        "  float* cells;",
        "  const int all = n * n;\n  float* cells;",
    )
    twin = edit(
        BUFFERS,
        "#include <sycl",
        "#define LIMIT 9\n#include <sycl",
        "(n + 63)",
        "(LIMIT + 63)",
        "cells (n)",
        "cells (n * n)",
    )
    twin = edit(twin, "  stop_clock();", "  log_size(LIMIT);\n  stop_clock(LIMIT);")
    text = ported(before, after, twin)
    assert ("cells (all);" in text, "log_size(n);" in text, "LIMIT" in text) == (True, True, False)


def test_includes_are_neither_doubled_nor_brought_by_a_move():
    before = edit(CUDA, "<cuda.h>\n", "<cuda.h>\n#include <float.h>\n")
    after = edit(CUDA, "#include <stdio.h>\n", "#include <float.h>\n#include <stdio.h>\n#include <stdio.h>\n")
    assert port(before, after, POINTERS)[1] == POINTERS


def test_two_includes_at_the_very_top_both_go():
    before, twin = ("#include <time.h>\n" + text for text in (CUDA, POINTERS))
    assert ported(before, edit(CUDA, "#include <stdio.h>\n", ""), twin) == edit(
        POINTERS, "#include <stdio.h>\n", ""
    )


def test_a_parameter_with_a_default_follows_the_twins_own():
    before = "void mark(float* cells) {\n  cudaMemset(cells, 0, 4);\n}\n"
    twin = "void mark(float* cells, sycl::queue& q) {\n  q.memset(cells, 0, 4).wait();\n}\n"
    text = ported(before, edit(before, "cells) {", "cells, int v = 0) {", ", 0, 4", ", v, 4"), twin)
    assert text.startswith("void mark(float* cells, sycl::queue& q, int v = 0) {")


def test_a_property_of_the_device_is_asked_of_the_queue():
    asking = (
        "  cudaDeviceProp about;\n  cudaGetDeviceProperties(&about, 0);\n  note(about.multiProcessorCount);\n"
    )
    text = ported(CUDA, edit(CUDA, "  stop_clock", asking + "  stop_clock"), POINTERS)
    asked = "note(static_cast<int>(q.get_device().get_info<sycl::info::device::max_compute_units>()));"
    assert text == edit(POINTERS, "  stop_clock", f"  {asked}\n  stop_clock")
    result, _ = port(
        CUDA,
        edit(CUDA, "  stop_clock", asking.replace("multiProcessorCount", "major") + "  stop_clock"),
        POINTERS,
    )
    assert "`major`" in result.declined[0].reason


def test_a_new_argument_reaches_a_launch_inside_a_macro():
    kernel = "void fill(float* cells, int n{item}) {{\n  cells[{index}] = n;\n}}\n"
    before = "__global__ " + kernel.format(item="", index="threadIdx.x")
    before += "#define FILL(N) fill<<<1, N>>>(cells, N)\n"
    twin = kernel.format(item=", sycl::nd_item<1> it", index="it.get_local_id(0)")
    twin += "#define FILL(N) q.parallel_for(range_of(N), [=](sycl::nd_item<1> it) { fill(cells, N, it); })\n"
    after = edit(before, "int n)", "int n, int k)", "= n;", "= n * k;", "(cells, N)", "(cells, N, 3)")
    assert ported(before, after, twin) == edit(
        twin, "int n,", "int n, int k,", "= n;", "= n * k;", "N, it", "N, 3, it"
    )


def test_braces_alone_follow_only_into_a_copy_of_cudas_code():
    after = edit(CUDA, "if (i < n) cells[i] = i * 0.5f;", "if (i < n) { cells[i] = i * 0.5f; }")
    assert "{ cells[i] = i * 0.5f; }" in ported(CUDA, after, POINTERS)
    assert ported(CUDA, after, BUFFERS) == BUFFERS
