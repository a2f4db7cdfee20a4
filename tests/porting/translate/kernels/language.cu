// Ways of writing C++ around CUDA's names.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cstdint>

#define FULL 0xffffffffu
#define SHUFFLE __shfl_xor_sync
#define APPLY(f, a, b) f(a, b)
#define TID int tid = threadIdx.x
#define KERNEL static __global__
#define WARP_SUM(v) for (int d = 16; d; d /= 2) v += __shfl_down_sync(FULL, v, d)

template <typename T>
struct DynamicShared {
  __device__ operator T*() {
    extern __shared__ int raw[];
    return (T*)raw;
  }
};

__shared__ int everywhere[64];
__device__ int counters[4];
__constant__ int primes[] = {2, 3, 5, 7};

__device__ int2 max(int2 a, int2 b) { return make_int2(max(a.x, b.x), max(a.y, b.y)); }
__device__ int lane(void);
__device__ int lane(void) { return threadIdx.x & 31; }

struct Offset {
  int by;
  __device__ int next() { return by++ + blockIdx.x; }
};

// launch: 2, 64, 256
KERNEL void shared_everywhere(const int* x, int* y) {
  TID;
  int* staged = DynamicShared<int>();
  x += blockIdx.x * 64;
  staged[tid] = x[tid];
  everywhere[tid] = primes[tid % 4];
  __syncthreads();
  const int2 top = max(make_int2(staged[63 - tid], 0), make_int2(5, everywhere[tid ^ 1]));
  y[blockIdx.x * 64 + tid] = top.x ^ top.y ^ SHUFFLE(FULL, lane(), 3) ^ APPLY(__mul24, tid, 3);
}

// launch: 2, 64
__global__ void lambdas(const int* x, int* y) {
  constexpr int N = 64;
  __shared__ int s[N];
  auto put = [=](int v) { s[threadIdx.x] = v; };
  auto get = [](int at) { return s[at] + blockIdx.x; };
  put(x[threadIdx.x] & 1023);
  __syncthreads();
  Offset offset{3};
  int v = get(N - 1 - threadIdx.x) + offset.next() + offset.next();
  WARP_SUM(v);
  if (lane() == 0) y[blockIdx.x * 2 + threadIdx.x / 32] = v;
}

// launch: 1, 64
__global__ void narrow_atomics(const int* x, int* y) {
  const int t = threadIdx.x;
  atomicAdd(reinterpret_cast<__half*>(y) + t % 3, __float2half(x[t] & 3));
  atomicAdd(reinterpret_cast<__half2*>(y + 2), __floats2half2_rn(1, x[t] & 1));
  atomicAdd(reinterpret_cast<__nv_bfloat16*>(y + 3) + t % 2, __float2bfloat16(x[t] & 3));
  if (t == 5) y[5] = atomicCAS(reinterpret_cast<unsigned short*>(y + 4) + 1, (unsigned short)0, (unsigned short)9);
  atomicAdd(&counters[t % 4], t);
  __syncthreads();
  y[8 + t] = counters[t % 4];
}

// launch: 1, 64
__global__ void shuffled_types(const int* x, int* y) {
  const int t = threadIdx.x;
  const __half2 pair = __floats2half2_rn(x[t] & 63, t);
  double wide = __shfl_up_sync(FULL, x[t] * 0.5, 2);
  if (t % 3) {
    const unsigned peers = __activemask();
    wide += __low2float(__shfl_sync(peers, pair, __ffs(peers) - 1));
  }
  y[t] = int(wide) ^ int(__half2float(__shfl_xor_sync(FULL, pair.y, 1)));
}

// launch: 1, 64
__global__ void inline_ptx(const int* x, int* y) {
  const int t = threadIdx.x;
  unsigned a = x[t], low, high, packed;
  unsigned long long wide;
  float f;
  int4 four;
  asm("mul.wide.u32 %0, %1, %1;" : "=l"(wide) : "r"(a));
  asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(wide));
  asm("{ .reg .pred p;\n\t.reg .u32 t;\n\tsetp.lt.u32 p, %1, %2;\n\tshl.b32 t, %1, %3;\n\tselp.u32 %0, t, %2, p; }"
      : "=r"(low) : "r"(low), "r"(high), "r"(t));
  asm volatile("ld.global.nc.v4.s32 {%0, %1, %2, %3}, [%4];"
               : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w) : "l"(x + 4 * t));
  asm("fma.rn.f32 %0, %1, 0f40000000, %1;" : "=f"(f) : "f"(float(t)));
  asm("sub.f16x2 %0, %1, %2;" : "=r"(packed) : "r"(a & 0x000f000f | 0x64006400), "r"(0x64086408));
  asm("bfi.b32 %0, %1, %0, 4, 8;" : "+r"(a) : "r"(t));
  asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 0x1f, 0xffffffff;" : "=r"(high) : "r"(a));
  asm volatile("bar.sync 0;" ::: "memory");
  asm volatile("st.global.u32 [%0+256], %1;" ::"l"(y + t), "r"(packed));
  y[t] = low ^ high ^ four.x ^ four.w ^ int(f);
}

// launch: 1, 64
__global__ void ptx_operands_of_other_types(const int* x, int* y) {
  const int t = threadIdx.x;
  int any, down, up;
  long long wide;
  asm volatile("{ .reg .pred p, q; setp.eq.s32 p, %1, 40; vote.sync.any.pred q, p, 0xffffffff; selp.s32 %0, 5, 9, q; }"
               : "=r"(any) : "r"(t));
  asm volatile("shfl.sync.down.b32 %0, %1, 3, 15, 0xffffffff;" : "=r"(down) : "r"(t));
  asm volatile("shfl.sync.up.b32 %0, %1, 3, 0x1800, 0xffffffff;" : "=r"(up) : "r"(t));
  asm("mad.wide.s32 %0, %1, %1, %2;" : "=l"(wide) : "r"(x[t]), "l"(5ll << 40));
  y[t] = any + 16 * down + 1024 * up;
  y[64 + t] = wide >> 32;
}

// launch: 1, 64
__global__ void one_lane_sets_what_all_shuffle(const int* x, int* y) {
  int ticket;
  if (threadIdx.x % 32 == 0) ticket = atomicAdd(y + 100 + threadIdx.x / 32, 3);
  auto promoted = __shfl_xor_sync(FULL, (unsigned char)x[threadIdx.x], 1);
  promoted += 300;
  y[threadIdx.x] = __shfl_sync(FULL, ticket, 0) + promoted;
}

// launch: 1, 64, 512
__global__ void pointer_to_rows(const int* x, int* y) {
  extern __shared__ int pool[];
  int (*rows)[64] = (int (*)[64])pool;
  rows[1][threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = pool[127 - threadIdx.x];
}

#define LOAD(p) __ldg(p)
#define SHUFFLE_DOWN(...) __shfl_down_sync(FULL, __VA_ARGS__)
#define EACH_OPERATOR(X) X(add, +) X(subtract, -)
#define JOIN(a, b) a##b
#define DEFINE_OPERATOR(name, op) __device__ int JOIN(do_, name)(int a, int b) { return a op b; }
EACH_OPERATOR(DEFINE_OPERATOR)

// launch: 1, 64
__global__ void macro_arguments(const int* x, int* y) {
  const int t = threadIdx.x;
  y[t] = do_add(LOAD(x + t) >> 4, do_subtract(SHUFFLE_DOWN(t, 2, 8), 1));
}

struct Place {
  int column = threadIdx.x, row = threadIdx.y;
  __device__ int rank() const { return threadIdx.y * blockDim.x + threadIdx.x; }
};

struct Neighbour {
  __device__ int operator()(int v) const { return __shfl_xor_sync(FULL, v, 16); }
};
using Across = Neighbour;

// launch: 1, dim3(12, 8)
__global__ void indices_in_members(const int* x, int* y) {
  const Place place;
  y[place.rank()] = Across()(place.row * 100 + place.column);
}

// launch: 1, 64
__global__ void narrowed_once(const int* x, int* y) {
  const int t = threadIdx.x;
  const double nudge = x[t] * 1e-21;
  const __half assigned = 1 + 0x1p-11 + nudge;
  const __nv_bfloat16 constructed(1 + 0x1p-8 + nudge);
  const __half huge = __float2half(x[t] >> 13);
  y[t] = __half_as_ushort(assigned) << 16 | __bfloat16_as_ushort(constructed);
  y[64 + t] = (int)huge ^ (unsigned char)huge;
  y[128 + t] = __ballot_sync(FULL, (x[t] & 3) * 0.5f);
}

// launch: 1, 64
__global__ void ptx_with_state(const int* x, int* y) {
  __shared__ __align__(16) int staged[256];
  const int t = threadIdx.x;
  const unsigned base = __cvta_generic_to_shared(staged);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(base + 16 * t), "l"(x + 4 * t), "r"(t % 3 * 8));
  asm volatile("cp.async.wait_all;");
  __syncthreads();
  unsigned low, high;
  asm volatile("ld.shared.u32 %0, [%1+4];" : "=r"(low) : "r"(base + 16 * (63 - t)));
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(high) : "l"(x + t));
  asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(x[300 + t]));
  asm volatile("{ .reg .u32 r; .reg .pred p; shfl.sync.up.b32 r|p, %0, 2, 0, -1; @p add.u32 %0, r, %0; }" : "+r"(low));
  y[t] = low;
  y[64 + t] = high;
}
