//: block
// A work-group, with the queries of a cooperative group.
class block {
 public:
  template <typename Item>
  explicit block(const Item& item) : item_(item), index_(item.get_local_id()), shape_(item.get_local_range()) {}
  void sync() const { sycl::group_barrier(item_.get_group()); }
  struct arrival_token {};
  arrival_token barrier_arrive() const { return {}; }
  void barrier_wait(arrival_token) const { sync(); }
  unsigned thread_rank() const { return item_.get_local_linear_id(); }
  unsigned size() const { return shape_.size(); }
  unsigned num_threads() const { return size(); }
  c2s::extent3 group_index() const { return c2s::xyz(item_.get_group().get_group_id()); }
  c2s::extent3 thread_index() const { return c2s::xyz(index_); }
  c2s::extent3 group_dim() const { return c2s::xyz(shape_); }
  c2s::extent3 dim_threads() const { return group_dim(); }
  sycl::sub_group warp() const { return item_.get_sub_group(); }

 private:
  sycl::nd_item<3> item_;
  sycl::id<3> index_;
  sycl::range<3> shape_;
};

//: grid
// Every work-item of the launch, numbered work-group by work-group.
struct grid {
  sycl::nd_item<3> item;
  bool is_valid() const { return false; }
  unsigned long long block_rank() const { return item.get_group_linear_id(); }
  unsigned long long num_blocks() const { return item.get_group_range().size(); }
  unsigned long long thread_rank() const { return block_rank() * item.get_local_range().size() + item.get_local_linear_id(); }
  unsigned long long size() const { return item.get_global_range().size(); }
  unsigned long long num_threads() const { return size(); }
  c2s::extent3 block_index() const { return c2s::xyz(item.get_group().get_group_id()); }
  c2s::extent3 dim_blocks() const { return c2s::xyz(item.get_group_range()); }
  c2s::extent3 group_dim() const { return dim_blocks(); }
};

//: team
// Some lanes of a sub-group, ranked in order. It may be used where other lanes have branched away.
class team {
 public:
  explicit team(const c2s::lanes& lanes) : team(lanes.mask(), 0, 1) {}
  team(unsigned mask, unsigned index, unsigned count) : mask_(mask), index_(index), count_(count) {}

  unsigned size() const { return sycl::popcount(mask_); }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const { return sycl::popcount(mask_ & ((1u << warp().get_local_linear_id()) - 1)); }
  unsigned meta_group_rank() const { return index_; }
  unsigned meta_group_size() const { return count_; }
  void sync() const { here().sync(); }
  int any(bool p) const { return here().any(p); }
  int all(bool p) const { return here().all(p); }
  unsigned ballot(bool p) const { return by_rank(here().ballot(p)); }
  template <typename T> T shfl(T v, unsigned rank) const { return here().read(v, lane_of(rank % size())); }
  template <typename T> T shfl_up(T v, unsigned delta) const { return shfl_or_keep(v, thread_rank() - delta); }
  template <typename T> T shfl_down(T v, unsigned delta) const { return shfl_or_keep(v, thread_rank() + delta); }
  template <typename T> T shfl_xor(T v, unsigned bits) const { return shfl_or_keep(v, thread_rank() ^ bits); }
  template <typename T> unsigned match_any(T v) const { return by_rank(c2s::match_any(here(), v)); }
  template <typename T> unsigned match_all(T v, int& same) const { return by_rank(c2s::match_all(here(), v, same)); }
  c2s::lanes here() const { return c2s::lanes(warp(), mask_); }
  static sycl::sub_group warp() { return sycl::ext::oneapi::this_work_item::get_sub_group(); }

 private:
  template <typename T> T shfl_or_keep(T v, unsigned rank) const { return shfl(v, rank < size() ? rank : thread_rank()); }

  unsigned lane_of(unsigned rank) const {
    const unsigned first = sycl::ctz(mask_), run = mask_ >> first;
    return run & (run + 1) ? c2s::nth_set_bit(mask_, 0, rank + 1) : first + rank;
  }

  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> lane_of(rank) & 1) << rank;
    return ranks;
  }

  unsigned mask_, index_, count_;
};

//: tiled_partition
template <typename Parent>
c2s::team tiled_partition(const Parent& parent, unsigned size) {
  const unsigned first = c2s::team::warp().get_local_linear_id() / size * size;
  return {~0u >> (32 - size) << first, unsigned(parent.thread_rank() / size), unsigned((parent.size() + size - 1) / size)};
}

//: tile
template <unsigned Size, typename Parent = void>
struct tile : c2s::team {
  static_assert(Size <= 32, "a tile must fit in one sub-group");
  tile(const c2s::team& lanes) : c2s::team(lanes) {}
  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
};

//: tiled_partition
template <unsigned Size, typename Parent>
c2s::tile<Size> tiled_partition(const Parent& parent) { return tiled_partition(parent, Size); }

//: labeled_partition
template <typename Label>
c2s::team labeled_partition(const c2s::team& parent, Label label) { return {c2s::match_any(parent.here(), label), 0, 1}; }

//: any_group
// A whole work-group, or a team of lanes.
class any_group {
 public:
  any_group(const c2s::block&) {}
  any_group(const c2s::team& team) : team_(team) {}
  void sync() const { team_ ? team_->sync() : whole().sync(); }
  unsigned thread_rank() const { return team_ ? team_->thread_rank() : whole().thread_rank(); }
  unsigned size() const { return team_ ? team_->size() : whole().size(); }
  unsigned num_threads() const { return size(); }

 private:
  static c2s::block whole() { return c2s::block(c2s::this_item()); }
  std::optional<c2s::team> team_;
};

//: team_inclusive_scan
template <typename T, typename Op = sycl::plus<T>>
T team_inclusive_scan(const c2s::team& team, T v, Op op = {}) {
  // Every team takes the same number of steps, so that teams of different sizes stay together.
  for (unsigned delta = 1; delta < 32; delta *= 2) {
    const T before = team.shfl_up(v, delta);
    if (team.thread_rank() >= delta) v = op(before, v);
  }
  return v;
}

//: team_exclusive_scan
template <typename T, typename Op = sycl::plus<T>>
T team_exclusive_scan(const c2s::team& team, T v, Op op = {}) {
  const T before = team.shfl_up(c2s::team_inclusive_scan(team, v, op), 1);
  return team.thread_rank() ? before : T{};
}

//: team_reduce
template <typename T, typename Op>
T team_reduce(const c2s::team& team, T v, Op op) { return team.shfl(c2s::team_inclusive_scan(team, v, op), team.size() - 1); }

//: invoke_one
template <typename Group, typename F, typename... Arguments>
void invoke_one(const Group& group, F f, Arguments&&... arguments) {
  if (group.thread_rank() == 0) f(arguments...);
}

//: invoke_one_broadcast
template <typename F, typename... Arguments>
auto invoke_one_broadcast(const c2s::team& team, F f, Arguments&&... arguments) {
  return team.shfl(c2s::if_active(team.thread_rank() == 0, [&] { return f(arguments...); }), 0);
}

//: local_offset local_at
// PTX addresses local memory with 32 bits. Here they count from a fixed place in it.
inline uintptr_t local_origin() { return reinterpret_cast<uintptr_t>(&c2s::local_variable<char>(0)) / 4096 * 4096 - (1 << 30); }
inline size_t local_offset(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer) - local_origin(); }
inline void* local_at(unsigned offset) { return reinterpret_cast<void*>(local_origin() + offset); }

//: copy_padded
inline void copy_padded(void* to, const void* from, size_t bytes, size_t zeros) {
  std::memcpy(to, from, bytes - zeros);
  std::memset(static_cast<char*>(to) + bytes - zeros, 0, zeros);
}

//: copy_together
// Each member copies its share at once. The group's next wait makes the whole visible.
template <typename Group>
void copy_together(const Group& group, void* to, const void* from, size_t bytes) {
  for (size_t i = group.thread_rank(); i < bytes; i += group.size())
    static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
}

//: wait_for_group
template <unsigned Stages, typename Group>
void wait_for_group(const Group& group) { group.sync(); }

//: aligned_size
template <size_t Alignment>
struct aligned_size {
  size_t value;
  constexpr operator size_t() const { return value; }
};

//: pipeline_state
template <sycl::memory_scope Scope, int Stages>
struct pipeline_state {};

//: pipeline
// Copies finish at once, so only a pipeline that the work-group shares has anything to wait for.
template <sycl::memory_scope Scope>
struct pipeline {
  void producer_acquire() const { meet(); }
  void producer_commit() const {}
  void consumer_wait() const { meet(); }
  void consumer_release() const {}
  bool quit() const { return true; }

  void meet() const {
    if constexpr (Scope != sycl::memory_scope::work_item) sycl::group_barrier(c2s::this_item().get_group());
  }
};

//: wait_for_copies
template <int Stages, typename Pipeline>
void wait_for_copies(const Pipeline& pipeline) { pipeline.consumer_wait(); }

//: block_barrier
// For the whole work-group only. Arriving is free, and waiting is a group barrier.
template <sycl::memory_scope Scope>
struct block_barrier {
  struct arrival_token {};
  arrival_token arrive() const { return {}; }
  void wait(arrival_token) const { arrive_and_wait(); }
  void arrive_and_wait() const { sycl::group_barrier(c2s::this_item().get_group()); }
  friend void init(block_barrier*, [[maybe_unused]] size_t count) { assert(count == c2s::this_item().get_local_range().size()); }
};
