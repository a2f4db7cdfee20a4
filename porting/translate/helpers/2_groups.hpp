//: shaped_item
// Sub-groups never cross a row of a work-group, while warps do. So the kernel runs as a single row, and this
// gives back the block's shape.
class shaped_item : public sycl::nd_item<3> {
 public:
  shaped_item(const sycl::nd_item<3>& item) : shaped_item(item, item.get_local_range()) {}
  shaped_item(const sycl::nd_item<3>& item, sycl::range<3> shape) : sycl::nd_item<3>(item), shape_(shape) {}
  sycl::range<3> get_local_range() const { return shape_; }
  size_t get_local_range(int dimension) const { return shape_[dimension]; }
  size_t get_local_id(int dimension) const { return get_local_id()[dimension]; }
  sycl::id<3> get_local_id() const {
    const unsigned rank = get_local_linear_id(), width = shape_[2], height = shape_[1];
    return {rank / width / height, rank / width % height, rank % width};
  }

 private:
  sycl::range<3> shape_;
};

//: this_item
// For code that cannot be handed the item, such as an operator.
inline sycl::nd_item<3> this_item() { return sycl::ext::oneapi::this_work_item::get_nd_item<3>(); }

//: local_variable
template <typename T, size_t Alignment>
struct alignas(Alignment) alignas(T) local_bytes { unsigned char bytes[sizeof(T)]; };

template <typename T, size_t Alignment, typename Site>
inline sycl::ext::oneapi::experimental::work_group_static<local_bytes<T, Alignment>> local_storage;

// One variable for each work-group. The lambda's type tells declarations and instantiations apart.
template <typename T, size_t Alignment = 16, typename Site>
T& local_variable(Site) { return *reinterpret_cast<T*>(&local_storage<T, Alignment, Site>); }

//: share_shape this_shaped_item
// Keeps the block's shape for code that cannot be handed the item, such as an operator.
inline sycl::ext::oneapi::experimental::work_group_static<size_t[3]> block_shape;

inline void share_shape(const c2s::shaped_item& item) {
  if (item.get_group().leader())
    for (int i = 0; i < 3; ++i) (*&block_shape)[i] = item.get_local_range(i);
  sycl::group_barrier(item.get_group());
}

inline c2s::shaped_item this_shaped_item() {
  const size_t* shape = *&block_shape;
  return {c2s::this_item(), sycl::range<3>(shape[0], shape[1], shape[2])};
}

//: boxed
// Lets a device_global array have initial values.
template <typename T> struct boxed { T value; };

//: if_active
// Work-items that only keep the others company at barriers evaluate nothing.
template <typename F>
auto if_active(bool active, F compute) { return active ? compute() : decltype(compute()){}; }

//: barrier_count
// A group algorithm alone does not order memory.
inline int barrier_count(sycl::group<3> group, bool predicate) {
  sycl::group_barrier(group);
  return sycl::reduce_over_group(group, int(predicate), sycl::plus<>());
}

//: ballot
inline unsigned ballot(sycl::sub_group warp, bool predicate) {
  return sycl::reduce_over_group(warp, unsigned(predicate) << warp.get_local_linear_id(), sycl::bit_or<>());
}

//: lanes
// The lanes of a mask. SYCL's own algorithms are undefined unless the whole sub-group calls them, so these
// run over just the lanes that took this path. Make one where it is used.
class lanes {
 public:
  explicit lanes(sycl::sub_group warp, unsigned mask = ~0u)
      : path_(sycl::ext::oneapi::experimental::get_tangle_group(warp)),
        lane_(warp.get_local_linear_id()),
        present_(sycl::reduce_over_group(path_, 1u << lane_, sycl::bit_or<>())),
        mask_(mask & present_) {}

  unsigned get_local_linear_id() const { return lane_; }
  unsigned mask() const { return mask_; }
  void sync() const { sycl::group_barrier(path_); }
  unsigned ballot(bool p) const { return sycl::reduce_over_group(path_, unsigned(p) << lane_, sycl::bit_or<>()) & mask_; }
  int any(bool p) const { return ballot(p) != 0; }
  int all(bool p) const { return ballot(p) == mask_; }
  int same(bool p) const { return ballot(p) % mask_ == 0; }

  template <typename T>
  T read(T v, unsigned lane) const {
    const unsigned source = present_ >> lane & 1 ? lane : lane_;
    return sycl::select_from_group(path_, v, sycl::popcount(present_ & ((1u << source) - 1)));
  }

  template <typename T, typename F>
  void for_each(T v, F visit) const {
    for (unsigned left = present_; left; left &= left - 1) {
      const unsigned lane = sycl::ctz(left);
      const T value = read(v, lane);
      if (mask_ >> lane & 1) visit(lane, value);
    }
  }

  template <typename T, typename Op>
  T fold(T v, Op op) const {
    T total = v;
    for_each(v, [&](unsigned lane, T value) { total = lane == lane_ ? total : T(op(total, value)); });
    return total;
  }

 private:
  sycl::ext::oneapi::experimental::tangle_group<sycl::sub_group> path_;
  unsigned lane_, present_, mask_;
};

//: match_any
// The lanes whose value has the same bits.
template <typename T>
unsigned match_any(const c2s::lanes& lanes, T v) {
  using Bits = std::array<unsigned char, sizeof(T)>;
  unsigned peers = 0;
  lanes.for_each(v, [&](unsigned lane, T other) {
    peers |= unsigned(sycl::bit_cast<Bits>(other) == sycl::bit_cast<Bits>(v)) << lane;
  });
  return peers;
}

//: match_all
template <typename T>
unsigned match_all(const c2s::lanes& lanes, T v, int& same) {
  same = c2s::match_any(lanes, v) == lanes.mask();
  return same ? lanes.mask() : 0;
}

//: read_lane
template <typename Warp, typename T>
T read_lane(const Warp& warp, T v, unsigned lane) {
  if constexpr (std::is_same_v<Warp, sycl::sub_group>) return sycl::select_from_group(warp, v, lane);
  else return warp.read(v, lane);
}

//: shuffle
// Reads within this lane's segment of `width` lanes.
template <typename Warp, typename T>
T shuffle(const Warp& warp, T v, unsigned source, unsigned width = 32) {
  return c2s::read_lane(warp, v, (warp.get_local_linear_id() & ~(width - 1)) | (source & (width - 1)));
}

//: shuffle_up
// Past the start of its segment a lane keeps its own value, which sycl::shift_group_right does not promise.
template <typename Warp, typename T>
T shuffle_up(const Warp& warp, T v, unsigned delta, unsigned width = 32) {
  const unsigned lane = warp.get_local_linear_id();
  delta %= 32;
  return c2s::read_lane(warp, v, lane % width >= delta ? lane - delta : lane);
}

//: shuffle_down
// Past the end of its segment a lane keeps its own value, which sycl::shift_group_left does not promise.
template <typename Warp, typename T>
T shuffle_down(const Warp& warp, T v, unsigned delta, unsigned width = 32) {
  const unsigned lane = warp.get_local_linear_id();
  delta %= 32;
  return c2s::read_lane(warp, v, lane % width + delta < width ? lane + delta : lane);
}

//: shuffle_xor
// A lane may read from an earlier segment, but not from a later one.
template <typename Warp, typename T>
T shuffle_xor(const Warp& warp, T v, unsigned bits, unsigned width = 32) {
  const unsigned lane = warp.get_local_linear_id(), source = lane ^ (bits % 32);
  return c2s::read_lane(warp, v, source <= (lane | (width - 1)) ? source : lane);
}

//: shuffle_mode
enum class shuffle_mode { index, up, down, butterfly };

//: shuffle_source
// The lane that PTX's shfl reads, or -1 if it is out of range. `control` holds the mask of a segment, and the
// limit within it.
inline int shuffle_source(c2s::shuffle_mode mode, int lane, unsigned operand, unsigned control) {
  const int offset = operand & 31, segment = control >> 8 & 31;
  const int first = lane & segment, limit = first | (control & 31 & ~segment);
  if (mode == c2s::shuffle_mode::up) return lane - offset >= limit ? lane - offset : -1;
  const int source = mode == c2s::shuffle_mode::index ? first | (offset & ~segment)
                     : mode == c2s::shuffle_mode::down ? lane + offset : lane ^ offset;
  return source <= limit ? source : -1;
}

//: source_lane
inline unsigned source_lane(c2s::shuffle_mode mode, int lane, unsigned operand, unsigned control) {
  const int source = c2s::shuffle_source(mode, lane, operand, control);
  return source < 0 ? lane : source;
}

//: atomic_at
template <sycl::memory_scope Scope = sycl::memory_scope::device, typename T,
          std::enable_if_t<std::is_arithmetic_v<T> && sizeof(T) >= 4, int> = 0>
auto atomic_at(T* address) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>(*address);
}

//: atomic_at if \bhalf2?\b|bfloat16|float[24]\b|plain[24]<float>|unsigned short|uint16_t
// sycl::atomic_ref has no 16-bit or vector types, so these change one 32-bit word at a time.
template <typename T, sycl::memory_scope Scope>
struct atomic_words {
  T* address;

  T fetch_add(T v) const {
    if constexpr (sizeof(T) <= 4) {
      return update([&](T old) { return T(old + v); });
    } else {
      auto parts = sycl::bit_cast<std::array<float, sizeof(T) / 4>>(v);
      float* target = reinterpret_cast<float*>(address);
      for (float& part : parts) part = c2s::atomic_at<Scope>(target++).fetch_add(part);
      return sycl::bit_cast<T>(parts);
    }
  }

  T load() const { return update([](T old) { return old; }); }

  void compare_exchange_strong(T& expected, T v) const {
    expected = update([=](T old) { return old == expected ? v : old; });
  }

  template <typename F>
  T update(F change) const {
    const size_t offset = reinterpret_cast<uintptr_t>(address) % 4;
    auto word = c2s::atomic_at<Scope>(reinterpret_cast<unsigned*>(address - offset / sizeof(T)));
    for (unsigned seen = word.load();;) {
      auto parts = sycl::bit_cast<std::array<T, 4 / sizeof(T)>>(seen);
      const T old = std::exchange(parts[offset / sizeof(T)], change(parts[offset / sizeof(T)]));
      if (word.compare_exchange_weak(seen, sycl::bit_cast<unsigned>(parts))) return old;
    }
  }
};

template <sycl::memory_scope Scope = sycl::memory_scope::device, typename T,
          std::enable_if_t<std::is_class_v<T> || sizeof(T) == 2, int> = 0>
atomic_words<T, Scope> atomic_at(T* address) { return {address}; }

//: compare_and_swap
// Returns the old value, where compare_exchange_strong returns whether it matched.
template <typename Atomic, typename T = decltype(std::declval<Atomic>().load())>
T compare_and_swap(Atomic cell, std::decay_t<T> expected, std::decay_t<T> v) {
  cell.compare_exchange_strong(expected, v);
  return expected;
}

//: wrapping_increment
template <typename Atomic>
unsigned wrapping_increment(Atomic cell, unsigned limit) {
  unsigned old = cell.load();
  while (!cell.compare_exchange_weak(old, old >= limit ? 0 : old + 1)) {}
  return old;
}

//: wrapping_decrement
template <typename Atomic>
unsigned wrapping_decrement(Atomic cell, unsigned limit) {
  unsigned old = cell.load();
  while (!cell.compare_exchange_weak(old, old == 0 || old > limit ? limit : old - 1)) {}
  return old;
}

//: atomic_view
template <typename T, sycl::memory_scope Scope = sycl::memory_scope::system>
using atomic_view = sycl::atomic_ref<T, sycl::memory_order::seq_cst, Scope>;

//: atomic_cell
// SYCL has atomic references, but no atomic objects.
template <typename T, sycl::memory_scope Scope = sycl::memory_scope::system>
struct atomic_cell {
  mutable T value;
  c2s::atomic_view<T, Scope> view() const { return c2s::atomic_view<T, Scope>(value); }
  template <typename... A> T load(A... a) const { return view().load(a...); }
  template <typename... A> void store(T v, A... a) { view().store(v, a...); }
  template <typename... A> T exchange(T v, A... a) { return view().exchange(v, a...); }
  template <typename... A> bool compare_exchange_weak(T& old, T v, A... a) { return view().compare_exchange_weak(old, v, a...); }
  template <typename... A> bool compare_exchange_strong(T& old, T v, A... a) { return view().compare_exchange_strong(old, v, a...); }
  template <typename... A> T fetch_add(T v, A... a) { return view().fetch_add(v, a...); }
  template <typename... A> T fetch_sub(T v, A... a) { return view().fetch_sub(v, a...); }
  template <typename... A> T fetch_min(T v, A... a) { return view().fetch_min(v, a...); }
  template <typename... A> T fetch_max(T v, A... a) { return view().fetch_max(v, a...); }
  template <typename... A> T fetch_and(T v, A... a) { return view().fetch_and(v, a...); }
  template <typename... A> T fetch_or(T v, A... a) { return view().fetch_or(v, a...); }
  template <typename... A> T fetch_xor(T v, A... a) { return view().fetch_xor(v, a...); }
  operator T() const { return load(); }
  T operator=(T v) { return view() = v; }
  T operator+=(T v) { return view() += v; }
  T operator-=(T v) { return view() -= v; }
  T operator++() { return ++view(); }
  T operator--() { return --view(); }
  T operator++(int) { return view()++; }
  T operator--(int) { return view()--; }
};

//: fence
inline void fence(sycl::memory_order order, sycl::memory_scope scope = sycl::memory_scope::system) {
  sycl::atomic_fence(order, scope);
}

//: load_fresh
template <typename T>
T load_fresh(const T* address) {
  sycl::atomic_fence(sycl::memory_order::acquire, sycl::memory_scope::device);
  return *address;
}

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
