import json

KERNEL = '#include "step.cuh"\n__global__ void add(int* y) { y[threadIdx.x] += step(); }\n'


def test_a_checked_translation_compiles_and_leaves_its_input(agent, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/step.cuh").write_text("__device__ int step() { return STEP + blockIdx.x; }\n")
    (tmp_path / "Makefile").write_text("FLAGS = -O3 -Ishared\n")
    (tmp_path / "add.cu").write_text(KERNEL)
    result = agent(
        "translate", "add.cu", "--output", "out/add.cpp", "--check", "-DSTEP=2", "--dialect", "functor"
    )
    assert result.returncode == 0, result.stderr
    assert "Compiled with" in result.stderr
    assert "struct AddFunctor" in (tmp_path / "out/add.cpp").read_text()
    assert (tmp_path / "add.cu").read_text() == KERNEL


def test_code_that_does_not_compile_fails_the_check(agent, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(const int* y) { *y = 1; }\n")
    result = agent("translate", "k.cu", "--check")
    assert result.returncode == 1
    assert "read-only" in result.stderr


def test_a_refusal_gives_the_line_and_route_and_still_writes_the_rest(agent, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\ncublasHandle_t handle;\n")
    result = agent("translate", "k.cu")
    assert result.returncode == 3
    assert "k.cu:2: declined cublasHandle_t: cuBLAS is not translated. In SYCL: oneMKL" in result.stderr
    assert "parallel_for" in result.stdout
    assert "cublasHandle_t handle;" in result.stdout


def test_a_header_without_cuda_stays_a_header_beside_the_source(agent, tmp_path):
    (tmp_path / "step.cuh").write_text("constexpr int step() { return 2; }\n")
    (tmp_path / "add.cu").write_text(KERNEL)
    assert '#include "step.cuh"' in agent("translate", "add.cu").stdout
    agent("translate", "add.cu", "--output", "elsewhere/add.cpp")
    assert "constexpr int step()" in (tmp_path / "elsewhere/add.cpp").read_text()


def test_settings_give_the_mappings_and_the_compiler(agent, tmp_path):
    settings = {"compiler": "no-such-compiler", "mappings": {"calls": {"__mine(x)": "mine($x)"}}}
    (tmp_path / "settings.yaml").write_text(json.dumps({"translate": settings}))
    (tmp_path / "k.cu").write_text("__device__ int f() { return __mine(1); }\n")
    result = agent("translate", "k.cu", "--config", "settings.yaml", "--check")
    assert "return mine(1);" in result.stdout
    assert result.returncode == 4
    assert "no-such-compiler" in result.stderr


def test_the_input_is_never_overwritten(agent, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL)
    result = agent("translate", "k.cu", "--output", "./k.cu")
    assert (result.returncode, (tmp_path / "k.cu").read_text()) == (2, KERNEL)


def test_a_fragment_is_read_after_the_start_of_the_file_that_includes_it(agent, tmp_path):
    (tmp_path / "main.cu").write_text('#define TILE 16\n#include "part.cu"\nint main() {}\n')
    (tmp_path / "part.cu").write_text("__global__ void k(int* y) { *y = TILE; }\n")
    done = agent("translate", "part.cu")
    assert (done.returncode, "#define TILE 16" in done.stdout, "main()" in done.stdout) == (0, True, False)
    assert "the start of main.cu is put first" in done.stderr


def test_a_header_in_angle_brackets_must_exist(agent, tmp_path):
    (tmp_path / "k.cu").write_text("#include <vector>\n#include <lib/api.h>\n")
    assert "k.cu:2: declined lib/api.h: this header was not found" in agent("translate", "k.cu").stderr
    (tmp_path / "third/lib").mkdir(parents=True)
    (tmp_path / "third/lib/api.h").touch()
    (tmp_path / "Makefile").write_text("THIRD := third\nFLAGS = -I$(THIRD)\n")
    assert agent("translate", "k.cu").returncode == 0
