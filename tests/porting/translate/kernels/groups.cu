// Cooperative groups, asynchronous copies and scoped atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
using namespace cooperative_groups;

__device__ int halving_sum(thread_group g, int* cells, int v) {
  for (int half = g.size() / 2; half > 0; half /= 2) {
    cells[g.thread_rank()] = v;
    g.sync();
    if (g.thread_rank() < half) v += cells[g.thread_rank() + half];
    g.sync();
  }
  return v;
}

template <typename Tile>
__device__ int widest(const Tile& tile, int v) {
  for (int d = tile.size() / 2; d > 0; d /= 2) v = max(v, tile.shfl_xor(v, d));
  return v;
}

// launch: 2, 64
__global__ void generic_groups(const int* x, int* y) {
  __shared__ int cells[64];
  const auto grid = this_grid();
  const int i = grid.thread_rank(), n = grid.size();
  thread_block block = this_thread_block();
  y[i] = halving_sum(block, cells, x[i] & 255);
  thread_block_tile<32> warp = tiled_partition<32>(block);
  auto four = tiled_partition<4>(warp);
  y[n + i] = widest(four, x[i]);
  y[2 * n + i] = exclusive_scan(four, x[i] & 255) + four.meta_group_rank() * 1000;
  y[3 * n + i] = warp.match_any(x[i] & 3) ^ four.shfl_up(i, 1) ^ four.any(x[i] > 0);
}

// launch: 2, dim3(8, 6)
__global__ void coalesced(const int* x, int* y) {
  const int i = blockIdx.x * 48 + this_thread_block().thread_rank();
  y[96 + i] = this_thread_block().thread_index().y;
  if (x[i] & 1) {
    coalesced_group active = coalesced_threads();
    y[i] = reduce(active, x[i] & 255, plus<int>()) * 1024 + active.thread_rank() * 32 + active.shfl(i % 32, 0);
  }
}

// launch: 2, 64
__global__ void labelled(const int* x, int* y) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  auto peers = labeled_partition(tiled_partition<32>(this_thread_block()), x[i] & 3);
  y[i] = reduce(peers, x[i] & 255, plus<int>()) * 64 + peers.size();
}

// launch: 2, 64
__global__ void copies(const int* x, int* y) {
  __shared__ int first[64], second[64], third[64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  auto block = this_thread_block();
  const int t = threadIdx.x;
  if (t == 0) init(&ready, block.size());
  block.sync();
  memcpy_async(block, first, x, sizeof(first));
  wait(block);
  auto pipe = cuda::make_pipeline(block, &state);
  pipe.producer_acquire();
  cuda::memcpy_async(block, second, x + 64, sizeof(second), pipe);
  pipe.producer_commit();
  pipe.consumer_wait();
  cuda::memcpy_async(block, third, x + 128, sizeof(third), ready);
  ready.arrive_and_wait();
  y[blockIdx.x * 64 + t] = first[63 - t] ^ second[t ^ 5] ^ third[t ^ 9];
  pipe.consumer_release();
}

// launch: 2, 64
__global__ void scoped_atomics(const int* x, int* y) {
  cuda::atomic_ref<int, cuda::thread_scope_device> total(y[0]);
  total.fetch_add(x[threadIdx.x] & 15, cuda::memory_order_relaxed);
  atomicMax_block(y + 1 + blockIdx.x, x[threadIdx.x]);
  __threadfence_block();
}

// launch: 2, 64
__global__ void one_lane_counts(const int* x, int* y) {
  __shared__ cuda::atomic<int, cuda::thread_scope_block> count;
  auto block = this_thread_block();
  auto warp = tiled_partition<32>(block);
  invoke_one(block, [&] { count.store(0); });
  block.barrier_wait(block.barrier_arrive());
  count += invoke_one_broadcast(warp, [&] { return x[warp.meta_group_rank()] & 255; });
  block.sync();
  y[blockIdx.x] = count;
}

__device__ int larger(int a, int b) { return max(a, b); }

// launch: 1, 64
__global__ void a_function_as_the_operator(const int* x, int* y) {
  y[threadIdx.x] = reduce(tiled_partition<16>(this_thread_block()), x[threadIdx.x], larger);
}
