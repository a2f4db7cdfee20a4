// Threads that leave before, inside and between barriers.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define LEAVE_IF(condition) if (condition) return
#define SYNC() __syncthreads()

// launch: 3, 64
__global__ void return_inside_loop(const int* x, int* y) {
  __shared__ int s[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  s[t] = x[i] & 15;
  y[i] = 0;
  for (int round = 0; round < 4; ++round) {
    __syncthreads();
    const int other = s[(t + 1) % 64], scaled = 100 / (other + 1);
    if (t >= 64 - 8 * round) {
      y[i] = -round;
      return;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 2; ++k) s[t] += other;
    y[i] += scaled;
  }
}

// launch: 3, 64
__global__ void return_from_inner_loop(const int* x, int* y) {
  __shared__ int s[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  s[t] = 0;
  __syncthreads();
  for (int k = 0; k < 3; ++k) {
    if ((x[i] >> k & 7) == 0) return;
    s[t] += k + 1;
  }
  const int* mine = &x[i];
  auto pair = make_int2(*mine & 255, 1);
  int both[2] = {x[i] & 3, 2};
  const int count = __syncthreads_count(pair.x > 100);
  const bool every = __syncthreads_and(both[1] == 2);
  y[i] = s[63 - t] + count * 100 + both[0] + every;
}

// launch: 2, 96
__global__ void barrier_under_guard(const int* x, int* y) {
  __shared__ int s[96];
  const int t = threadIdx.x, i = blockIdx.x * 96 + t;
  if (t < 64) {
    s[t] = x[i];
    cg::this_thread_block().sync();
    y[i] = s[63 - t];
  }
}

// launch: 2, 64
__global__ void uneven_trip_counts(const int* x, int* y) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  for (int i = blockIdx.x * 64 + t; i < 160; i += gridDim.x * 64) {
    s[t] = x[i] & 1023;
    SYNC();
    y[i] = s[t ^ 1];
    __syncthreads();
  }
}

// launch: 2, 64
__global__ void break_and_continue(const int* x, int* y) {
  __shared__ int s[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  LEAVE_IF(t >= 50);
  int round = 0, sum = 0;
  while (true) {
    ++round;
    if (round == 2) continue;
    s[t] = (x[i] & 7) * round;
    __syncthreads();
    sum += s[49 - t];
    if (!__syncthreads_or(sum < 20 && round < 6)) break;
  }
  y[i] = sum * 10 + round;
}

// launch: 2, 64
__global__ void shuffle_after_return(const int* x, int* y) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= 100) return;
  y[i] = __popc(__ballot_sync(0xffffffff, x[i] > 0)) + __shfl_sync(0xffffffff, x[i] & 255, 1) * 64;
}

template <typename T>
__device__ __forceinline__ T sum_of_first(T v, int count) {
  __shared__ T s[64];
  if (count == 1) return v;
  s[threadIdx.x] = v;
  __syncthreads();
  T total = 0;
  for (int k = 0; k < count; ++k) total += s[k];
  __syncthreads();
  return total;
}

__device__ int mean_of_first(int v, int count) { return sum_of_first(v, count) / count; }

__device__ void rotate(int* s, int& v, int count) {
  s[threadIdx.x] = v;
  __syncthreads();
  v = s[(threadIdx.x + 1) % count];
  __syncthreads();
}

// launch: 2, 64
__global__ void return_before_helpers(const int* x, int* y) {
  __shared__ int s[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t, count = 40 + blockIdx.x;
  int v = sum_of_first(x[i] & 3, 64) + t;
  if (t >= count) return;
  rotate(s, v, count);
  y[i] = min(mean_of_first(x[i] & 255, count), 200) + sum_of_first(v, 1);
  if (sum_of_first(1, count) == 41)
    y[i] += mean_of_first(v, count);
}

// launch: 2, 64
__global__ void vote_stored_after_return(const int* x, int* y) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= 100) return;
  y[i] = __syncthreads_count(x[i] > 0);
}

// launch: 2, 64
__global__ void return_through_alias(const int* x, int* y) {
  __shared__ int s[64];
  int t = 0;
  int& same = t;
  same = threadIdx.x;
  if (t >= 50) return;
  s[t] = x[t] >> unsigned(t < 9);
  __syncthreads();
  y[blockIdx.x * 64 + t] = s[49 - t];
}

// launch: 2, 64
__global__ void barriers_in_a_lambda(const int* x, int* y) {
  __shared__ alignas(int4) int s[64];
  int total = 0;
  auto step = [&](int tile) {
    for (int round = 0; round <= blockIdx.x; ++round) {
      s[threadIdx.x] = x[64 * tile + threadIdx.x] >> 8;
      __syncthreads();
      total += s[63 - threadIdx.x];
      __syncthreads();
    }
  };
  for (int tile = 0; tile < 3; ++tile) step(tile);
  y[blockIdx.x * 64 + threadIdx.x] = total;
}

struct Mirror {
  int* cells;
  __device__ int across(int v, int count = 50) {
    cells[threadIdx.x] = v;
    __syncthreads();
    return cells[count - 1 - threadIdx.x];
  }
};

// launch: 2, 64
__global__ void barrier_in_a_method(const int* x, int* y) {
  __shared__ int s[64];
  if (threadIdx.x >= 50) return;
  Mirror mirror{s};
  y[blockIdx.x * 64 + threadIdx.x] = mirror.across(x[threadIdx.x]) >> 1;
}

template <int Count>
__device__ int reversed(int* s, int v) {
  s[threadIdx.x] = v;
  __syncthreads();
  return s[Count - 1 - threadIdx.x];
}

// launch: 1, 64
__global__ void barrier_in_a_template(const int* x, int* y) {
  __shared__ int first[64], second[64];
  if (threadIdx.x >= 40) return;
  reversed<40>(first, x[threadIdx.x]);
  y[threadIdx.x] = first[0] ^ reversed<40>(second, threadIdx.x);
}
