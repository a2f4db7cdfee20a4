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
