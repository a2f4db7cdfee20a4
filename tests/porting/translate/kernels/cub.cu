// cub's block and warp primitives.
#include <cub/cub.cuh>

struct RunningTotal {
  int total;
  __device__ int operator()(int tile) {
    const int before = total;
    total += tile;
    return before;
  }
};

// launch: 1, 96
__global__ void block_scans(const int* x, int* y) {
  using Load = cub::BlockLoad<int, 96, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, 96, 2, cub::BLOCK_STORE_STRIPED>;
  using Scan = cub::BlockScan<int, 96, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    Scan::TempStorage scan;
  } storage;
  RunningTotal running{7};
  for (int tile = 0; tile < 2; ++tile) {
    int items[2];
    Load(storage.load).Load(x + 192 * tile, items, 150, 1);
    for (int& item : items) item &= 255;
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items, running);
    __syncthreads();
    Store(storage.store).Store(y + 192 * tile, items, 190);
    __syncthreads();
  }
  int top, all;
  Scan(storage.scan).InclusiveScan(x[threadIdx.x], top, cub::Max(), all);
  y[384 + threadIdx.x] = top ^ all;
  __syncthreads();
  Scan(storage.scan).ExclusiveScan(x[threadIdx.x], top, 5, cub::Min());
  y[480 + threadIdx.x] = top;
}

// launch: 2, dim3(16, 4)
__global__ void block_arg_max(const int* x, int* y) {
  using Pair = cub::KeyValuePair<int, float>;
  using Reduce = cub::BlockReduce<Pair, 16, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 4>;
  __shared__ typename Reduce::TempStorage storage;
  const int t = threadIdx.y * 16 + threadIdx.x;
  const Pair best = Reduce(storage).Reduce(Pair{t, float(x[blockIdx.x * 64 + t] & 31)}, cub::ArgMax());
  if (t == 0) y[blockIdx.x] = best.key;
}

// launch: 1, 96
__global__ void block_sort(const int* x, int* y) {
  using Sort = cub::BlockRadixSort<float, 96, 3, int>;
  using Exchange = cub::BlockExchange<int, 96, 3>;
  __shared__ typename Sort::TempStorage sort;
  __shared__ typename Exchange::TempStorage exchange;
  float keys[3];
  int order[3];
  for (int k = 0; k < 3; ++k) keys[k] = x[order[k] = threadIdx.x * 3 + k] % 20 + 0.5f;
  Sort(sort).SortDescending(keys, order);
  Exchange(exchange).BlockedToStriped(order);
  for (int k = 0; k < 3; ++k) y[threadIdx.x * 3 + k] = order[k] * 100 + int(keys[k]);
}

// launch: 1, 64
__global__ void warp_primitives(const int* x, int* y) {
  using Scan = cub::WarpScan<int, 8>;
  using Reduce = cub::WarpReduce<int, 16>;
  __shared__ Scan::TempStorage scan[8];
  __shared__ Reduce::TempStorage reduce[4];
  const int t = threadIdx.x, v = x[t] & 255;
  int before, total;
  Scan(scan[t / 8]).ExclusiveSum(v, before, total);
  y[t] = before * 4096 + total;
  const int least = Reduce(reduce[t / 16]).Reduce(v, cub::Min(), 11);
  if (t % 16 == 0) y[64 + t] = least;
}

// launch: 1, 64
__global__ void merge_sort_and_histogram(const int* x, int* y) {
  using Sort = cub::BlockMergeSort<int, 64, 3>;
  using Histogram = cub::BlockHistogram<int, 64, 3, 16>;
  __shared__ Sort::TempStorage sorting;
  __shared__ Histogram::TempStorage counting;
  int keys[3];
  cub::LoadDirectBlocked(threadIdx.x, x, keys, 190, 5);
  Sort(sorting).StableSort(keys, [](int a, int b) { return (a & 15) < (b & 15); });
  cub::StoreDirectStriped<64>(threadIdx.x, y, keys);
  for (int& key : keys) key &= 15;
  Histogram(counting).Histogram(keys, y + 200);
}
