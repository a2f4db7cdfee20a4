//: lane_segments
// A sub-group cut into segments of Width lanes. A width that is no power of two makes just one segment.
template <typename T, int Width>
struct lane_segments {
  struct TempStorage {};
  explicit lane_segments(TempStorage&) {}

 protected:
  static constexpr unsigned width = Width & (Width - 1) ? 32 : Width;
  static c2s::lanes here() { return c2s::lanes(c2s::this_item().get_sub_group()); }
  static int rank() { return c2s::this_item().get_sub_group().get_local_linear_id() % width; }
};

//: lane_reduce
// The first lane of each segment gets the result.
template <typename T, int Width = 32>
struct lane_reduce : c2s::lane_segments<T, Width> {
  using c2s::lane_segments<T, Width>::lane_segments;

  T Sum(T v, int valid = Width) const { return Reduce(v, std::plus<>(), valid); }
  T Min(T v, int valid = Width) const { return Reduce(v, sycl::minimum<>(), valid); }
  T Max(T v, int valid = Width) const { return Reduce(v, sycl::maximum<>(), valid); }
  T HeadSegmentedSum(T v, bool head) const { return HeadSegmentedReduce(v, head, std::plus<>()); }
  T TailSegmentedSum(T v, bool tail) const { return TailSegmentedReduce(v, tail, std::plus<>()); }
  template <typename Op> T HeadSegmentedReduce(T v, bool head, Op op) const { return Reduce(v, op, end(this->here().ballot(head) >> 1)); }
  template <typename Op> T TailSegmentedReduce(T v, bool tail, Op op) const { return Reduce(v, op, end(this->here().ballot(tail))); }

  template <typename Op>
  T Reduce(T v, Op op, int valid = Width) const {
    const c2s::lanes lanes = this->here();
    for (int delta = 1; delta < Width; delta *= 2) {
      const T after = c2s::shuffle_down(lanes, v, delta, this->width);
      if (this->rank() + delta < sycl::min(valid, Width)) v = op(v, after);
    }
    return v;
  }

 private:
  int end(unsigned tails) const { return this->rank() + sycl::ctz(tails >> this->here().get_local_linear_id()) + 1; }
};

//: lane_scan
// A last argument receives the total.
template <typename T, int Width = 32>
struct lane_scan : c2s::lane_segments<T, Width> {
  using c2s::lane_segments<T, Width>::lane_segments;

  T Broadcast(T v, unsigned source) const { return c2s::shuffle(this->here(), v, source, this->width); }
  template <typename... Total> void InclusiveSum(T v, T& out, Total&... total) const { InclusiveScan(v, out, std::plus<>(), total...); }
  template <typename... Total> void ExclusiveSum(T v, T& out, Total&... total) const { ExclusiveScan(v, out, T{}, std::plus<>(), total...); }

  template <typename Op, typename... Total, typename = c2s::combines<Op, T>>
  void InclusiveScan(T v, T& out, Op op, Total&... total) const {
    const c2s::lanes lanes = this->here();
    for (int delta = 1; delta < Width; delta *= 2) {
      const T before = c2s::shuffle_up(lanes, v, delta, this->width);
      if (this->rank() >= delta) v = op(before, v);
    }
    out = v;
    ((total = Broadcast(v, Width - 1)), ...);
  }

  template <typename Op, typename... Total, typename = c2s::combines<Op, T>>
  void ExclusiveScan(T v, T& out, Op op, Total&... total) const {
    InclusiveScan(v, v, op, total...);
    out = c2s::shuffle_up(this->here(), v, 1, this->width);
  }

  template <typename Op, typename... Total, typename = c2s::combines<Op, T>>
  void ExclusiveScan(T v, T& out, T first, Op op, Total&... total) const {
    ExclusiveScan(v, v, op, total...);
    out = this->rank() ? T(op(first, v)) : first;
  }

  template <typename Op>
  void Scan(T v, T& inclusive, T& exclusive, Op op) const {
    InclusiveScan(v, inclusive, op);
    ExclusiveScan(v, exclusive, op);
  }

  template <typename Op>
  void Scan(T v, T& inclusive, T& exclusive, T first, Op op) const {
    ExclusiveScan(v, exclusive, first, op);
    inclusive = op(exclusive, v);
  }
};
