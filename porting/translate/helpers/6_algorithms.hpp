//: algorithm
// SYCL's implementation picks the algorithm.
enum class algorithm { any };

//: arrangement
enum class arrangement { blocked, striped };

//: key_value
template <typename Key, typename Value>
struct key_value {
  Key key;
  Value value;
};

//: arg_min
struct arg_min {
  template <typename Pair>
  Pair operator()(const Pair& a, const Pair& b) const { return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a; }
};

//: arg_max
struct arg_max {
  template <typename Pair>
  Pair operator()(const Pair& a, const Pair& b) const { return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a; }
};

//: combines
template <typename Op, typename T>
using combines = std::invoke_result_t<Op&, T, T>;

//: group_slots
// Local memory for what SYCL's group algorithms do not take: any type, and any operator.
template <typename T, int Count>
class group_slots {
 public:
  struct TempStorage { alignas(T) unsigned char bytes[Count * sizeof(T)]; };
  explicit group_slots(TempStorage& storage) : slots_(reinterpret_cast<T*>(&storage)) {}
  group_slots() : group_slots(*sycl::ext::oneapi::group_local_memory_for_overwrite<TempStorage>(group())) {}

 protected:
  static sycl::group<3> group() { return c2s::this_item().get_group(); }
  static int rank() { return group().get_local_linear_id(); }

  // The value that another work-item offers.
  T exchange(T offered, int source) const {
    slots_[rank()] = offered;
    sycl::group_barrier(group());
    const T taken = slots_[source];
    sycl::group_barrier(group());
    return taken;
  }

  template <typename Op>
  T inclusive(T v, Op op) const {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4 && std::is_same_v<Op, sycl::plus<>>) {
      return sycl::inclusive_scan_over_group(group(), v, op);
    } else {
      for (int delta = 1; delta < Count; delta *= 2) {
        const T before = exchange(v, sycl::max(rank() - delta, 0));
        if (rank() >= delta) v = op(before, v);
      }
      return v;
    }
  }

  T* slots_;
};

//: group_reduce
template <typename T, int X, c2s::algorithm = c2s::algorithm::any, int Y = 1, int Z = 1>
struct group_reduce : c2s::group_slots<T, X * Y * Z> {
  using c2s::group_slots<T, X * Y * Z>::group_slots;

  T Sum(T v, int valid = X * Y * Z) const {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4)
      return sycl::reduce_over_group(this->group(), this->rank() < valid ? v : T(0), sycl::plus<>());
    else
      return Reduce(v, std::plus<>(), valid);
  }

  template <typename Op>
  T Reduce(T v, Op op, int valid = X * Y * Z) const {
    return this->exchange(this->inclusive(v, op), sycl::clamp(valid, 1, X * Y * Z) - 1);
  }

  template <int N, typename Op>
  T Reduce(T (&items)[N], Op op) const {
    T total = items[0];
    for (int i = 1; i < N; ++i) total = op(total, items[i]);
    return Reduce(total, op);
  }

  template <int N>
  T Sum(T (&items)[N]) const { return Reduce(items, sycl::plus<>()); }
};

//: group_scan
// Scans one value or an array for each work-item. A last argument receives the total, or is a callback that
// turns the total into a prefix for the whole group.
template <typename T, int X, c2s::algorithm = c2s::algorithm::any, int Y = 1, int Z = 1>
struct group_scan : c2s::group_slots<T, X * Y * Z> {
  using c2s::group_slots<T, X * Y * Z>::group_slots;

  template <typename In, typename Out, typename... Last>
  void InclusiveSum(const In& in, Out& out, Last&... last) const { scan(in, out, true, {}, sycl::plus<>(), last...); }

  template <typename In, typename Out, typename... Last>
  void ExclusiveSum(const In& in, Out& out, Last&... last) const { scan(in, out, false, T{}, sycl::plus<>(), last...); }

  template <typename In, typename Out, typename Op, typename... Last, typename = c2s::combines<Op, T>>
  void InclusiveScan(const In& in, Out& out, Op op, Last&... last) const { scan(in, out, true, {}, op, last...); }

  template <typename In, typename Out, typename Op, typename... Last, typename = c2s::combines<Op, T>>
  void ExclusiveScan(const In& in, Out& out, Op op, Last&... last) const { scan(in, out, false, {}, op, last...); }

  template <typename In, typename Out, typename Op, typename... Last, typename = c2s::combines<Op, T>>
  void ExclusiveScan(const In& in, Out& out, T first, Op op, Last&... last) const { scan(in, out, false, first, op, last...); }

 private:
  template <typename In, typename Out, typename Op, typename... Last>
  void scan(const In& in, Out& out, bool inclusive, std::optional<T> prefix, Op op, Last&... last) const {
    constexpr int n = std::is_array_v<Out> ? std::extent_v<Out> : 1;
    T items[n];
    if constexpr (std::is_array_v<In>) std::copy_n(in, n, items);
    else items[0] = in;
    for (int i = 1; i < n; ++i) items[i] = op(items[i - 1], items[i]);
    const T running = this->inclusive(items[n - 1], op), before = this->exchange(running, sycl::max(this->rank() - 1, 0));
    (report(this->exchange(running, X * Y * Z - 1), last, prefix), ...);
    if (this->rank() > 0) prefix = prefix ? T(op(*prefix, before)) : before;
    T* results = reinterpret_cast<T*>(&out);
    for (int i = 0; i < n; ++i) {
      const int end = inclusive ? i : i - 1;
      results[i] = end < 0 ? prefix.value_or(T{}) : prefix ? T(op(*prefix, items[end])) : items[end];
    }
  }

  template <typename Last>
  void report(T total, Last& last, std::optional<T>& prefix) const {
    if constexpr (std::is_invocable_v<Last&, T>) prefix = this->exchange(this->rank() < 32 ? T(last(total)) : total, 0);
    else last = total;
  }
};

//: item_index
template <c2s::arrangement Order, int Threads, int Items>
int item_index(int i) {
  const int rank = c2s::this_item().get_local_linear_id();
  return Order == c2s::arrangement::blocked ? rank * Items + i : i * Threads + rank;
}

//: group_load
template <typename T, int X, int Items, c2s::arrangement Order = c2s::arrangement::blocked, int Y = 1, int Z = 1>
struct group_load {
  struct TempStorage {};
  explicit group_load(const TempStorage& = {}) {}

  template <typename Source>
  void Load(Source from, T (&items)[Items], int valid = X * Y * Z * Items) const {
    for (int i = 0; i < Items; ++i)
      if (const int at = c2s::item_index<Order, X * Y * Z, Items>(i); at < valid) items[i] = from[at];
  }

  template <typename Source>
  void Load(Source from, T (&items)[Items], int valid, T fallback) const {
    for (T& item : items) item = fallback;
    Load(from, items, valid);
  }
};

//: group_store
template <typename T, int X, int Items, c2s::arrangement Order = c2s::arrangement::blocked, int Y = 1, int Z = 1>
struct group_store {
  struct TempStorage {};
  explicit group_store(const TempStorage& = {}) {}

  template <typename Target>
  void Store(Target to, const T (&items)[Items], int valid = X * Y * Z * Items) const {
    // A store may overwrite what the group has only just loaded.
    sycl::group_barrier(c2s::this_item().get_group());
    for (int i = 0; i < Items; ++i)
      if (const int at = c2s::item_index<Order, X * Y * Z, Items>(i); at < valid) to[at] = items[i];
  }
};

//: group_exchange
template <typename T, int X, int Items, bool = false, int Y = 1, int Z = 1>
struct group_exchange : c2s::group_slots<T, X * Y * Z * Items> {
  using c2s::group_slots<T, X * Y * Z * Items>::group_slots;
  using Array = T[Items];

  void BlockedToStriped(const Array& in, Array& out) const { move(in, blocked, out, striped); }
  void StripedToBlocked(const Array& in, Array& out) const { move(in, striped, out, blocked); }
  void BlockedToStriped(Array& items) const { BlockedToStriped(items, items); }
  void StripedToBlocked(Array& items) const { StripedToBlocked(items, items); }
  void ScatterToBlocked(const Array& in, Array& out, const int* ranks) const { move(in, [=](int i) { return ranks[i]; }, out, blocked); }
  void ScatterToStriped(const Array& in, Array& out, const int* ranks) const { move(in, [=](int i) { return ranks[i]; }, out, striped); }
  void ScatterToBlocked(Array& items, const int* ranks) const { ScatterToBlocked(items, items, ranks); }
  void ScatterToStriped(Array& items, const int* ranks) const { ScatterToStriped(items, items, ranks); }

 private:
  static constexpr auto blocked = [](int i) { return c2s::item_index<c2s::arrangement::blocked, X * Y * Z, Items>(i); };
  static constexpr auto striped = [](int i) { return c2s::item_index<c2s::arrangement::striped, X * Y * Z, Items>(i); };

  template <typename From, typename To>
  void move(const Array& in, From from, Array& out, To to) const {
    for (int i = 0; i < Items; ++i) this->slots_[from(i)] = in[i];
    sycl::group_barrier(this->group());
    for (int i = 0; i < Items; ++i) out[i] = this->slots_[to(i)];
    sycl::group_barrier(this->group());
  }
};

//: group_merge_sort
// A stable sort of every work-item's keys, with or without values.
template <typename Key, int X, int Items, typename Value = char, int Y = 1, int Z = 1>
struct group_merge_sort : c2s::group_slots<c2s::key_value<Key, Value>, X * Y * Z * Items> {
  using c2s::group_slots<c2s::key_value<Key, Value>, X * Y * Z * Items>::group_slots;

  template <typename... Rest> void StableSort(Key* keys, Rest... rest) const { Sort(keys, rest...); }

  template <typename Less, typename = c2s::combines<Less, Key>>
  void Sort(Key* keys, Less less, int valid = total, Key last = {}) const {
    Value values[Items] = {};
    Sort(keys, values, less, valid, last);
  }

  template <typename Less>
  void Sort(Key* keys, Value* values, Less less, int valid = total, Key last = {}) const {
    for (int i = 0; i < Items; ++i)
      if (this->rank() * Items + i >= valid) keys[i] = last;
    merge<c2s::arrangement::blocked>(keys, values, less);
  }

 protected:
  static constexpr int total = X * Y * Z * Items;

  template <c2s::arrangement Order, typename Less>
  void merge(Key* keys, Value* values, Less less) const {
    auto* slots = this->slots_;
    int place[Items];
    for (int i = 0; i < Items; ++i) place[i] = this->rank() * Items + i;
    for (int run = 1;; run *= 2) {
      for (int i = 0; i < Items; ++i) slots[place[i]] = {keys[i], values[i]};
      sycl::group_barrier(this->group());
      if (run >= total) break;
      for (int i = 0; i < Items; ++i) {
        const int other = sycl::min(place[i] / run * run ^ run, total), is_right = place[i] / run % 2;
        int low = other, high = sycl::min(other + run, total);
        while (low < high) {
          const int middle = (low + high) / 2;
          if (is_right ? !less(keys[i], slots[middle].key) : less(slots[middle].key, keys[i])) low = middle + 1;
          else high = middle;
        }
        place[i] += low - other - is_right * run;
      }
      sycl::group_barrier(this->group());
    }
    for (int i = 0; i < Items; ++i) {
      const auto sorted = slots[c2s::item_index<Order, X * Y * Z, Items>(i)];
      keys[i] = sorted.key;
      values[i] = sorted.value;
    }
    sycl::group_barrier(this->group());
  }
};

//: group_sort
// Sorts by the keys' bits, in the order that a radix sort gives.
template <typename Key, int X, int Items, typename Value = char, int = 4, bool = true, c2s::algorithm = c2s::algorithm::any>
struct group_sort : c2s::group_merge_sort<Key, X, Items, Value> {
  using c2s::group_merge_sort<Key, X, Items, Value>::group_merge_sort;

  template <typename... Rest> void Sort(Key* keys, Rest... rest) const { sort<false, false>(keys, rest...); }
  template <typename... Rest> void SortDescending(Key* keys, Rest... rest) const { sort<true, false>(keys, rest...); }
  template <typename... Rest> void SortBlockedToStriped(Key* keys, Rest... rest) const { sort<false, true>(keys, rest...); }
  template <typename... Rest> void SortDescendingBlockedToStriped(Key* keys, Rest... rest) const { sort<true, true>(keys, rest...); }

 private:
  static constexpr int bits = 8 * sizeof(Key);

  template <bool Descending, bool Striped>
  void sort(Key* keys, int first_bit = 0, int end_bit = bits) const {
    Value values[Items] = {};
    sort<Descending, Striped>(keys, values, first_bit, end_bit);
  }

  template <bool Descending, bool Striped>
  void sort(Key* keys, Value* values, int first_bit = 0, int end_bit = bits) const {
    const auto order = [=](Key key) {
      uint64_t word = 0;
      const uint64_t sign = uint64_t(1) << (bits - 1);
      if (key != Key(0)) std::memcpy(&word, &key, sizeof(Key));
      if (!std::is_unsigned_v<Key>) word ^= !std::is_integral_v<Key> && word & sign ? ~uint64_t(0) : sign;
      return (Descending ? ~word : word) >> first_bit << (64 - end_bit + first_bit);
    };
    constexpr auto arrangement = Striped ? c2s::arrangement::striped : c2s::arrangement::blocked;
    this->template merge<arrangement>(keys, values, [=](Key a, Key b) { return order(a) < order(b); });
  }
};

//: group_histogram
template <typename T, int X, int Items, int Bins, c2s::algorithm = c2s::algorithm::any, int Y = 1, int Z = 1>
struct group_histogram {
  struct TempStorage {};
  explicit group_histogram(const TempStorage& = {}) {}

  template <typename Count>
  void InitHistogram(Count* bins) const {
    for (int i = c2s::this_item().get_local_linear_id(); i < Bins; i += X * Y * Z) bins[i] = 0;
  }

  template <typename Count>
  void Composite(const T (&items)[Items], Count* bins) const {
    sycl::group_barrier(c2s::this_item().get_group());
    for (const T item : items) c2s::atomic_at<sycl::memory_scope::work_group>(bins + item).fetch_add(1);
  }

  template <typename Count>
  void Histogram(const T (&items)[Items], Count* bins) const {
    InitHistogram(bins);
    Composite(items, bins);
  }
};

//: load_striped
template <int Threads, typename Source, typename T, int Items, typename... Fallback>
void load_striped(int rank, Source from, T (&items)[Items], int valid = Threads * Items, Fallback... fallback) {
  for (int i = 0; i < Items; ++i) {
    if (i * Threads + rank < valid) items[i] = from[i * Threads + rank];
    else ((items[i] = fallback), ...);
  }
}

//: load_blocked
template <typename Source, typename T, int Items, typename... Fallback>
void load_blocked(int rank, Source from, T (&items)[Items], int valid = INT32_MAX, Fallback... fallback) {
  c2s::load_striped<1>(0, from + rank * Items, items, valid - rank * Items, fallback...);
}

//: store_striped
template <int Threads, typename Target, typename T, int Items>
void store_striped(int rank, Target to, const T (&items)[Items], int valid = Threads * Items) {
  for (int i = 0; i < Items; ++i)
    if (i * Threads + rank < valid) to[i * Threads + rank] = items[i];
}

//: store_blocked
template <typename Target, typename T, int Items>
void store_blocked(int rank, Target to, const T (&items)[Items], int valid = INT32_MAX) {
  c2s::store_striped<1>(0, to + rank * Items, items, valid - rank * Items);
}

//: group_neighbours
template <typename T, int Count>
struct group_neighbours : c2s::group_slots<T, Count> {
  using c2s::group_slots<T, Count>::group_slots;

 protected:
  // Calls visit(i, item, neighbour) with the item on the given side. The group's outermost has only `edge`.
  template <int Side, int N, typename F>
  void with_neighbours(const T (&in)[N], std::optional<T> edge, F visit) const {
    T items[N];
    std::copy_n(in, N, items);
    const int source = this->rank() + Side;
    const T outer = this->exchange(items[Side < 0 ? N - 1 : 0], sycl::clamp(source, 0, Count - 1));
    if (0 <= source && source < Count) edge = outer;
    for (int i = 0; i < N; ++i) visit(i, items[i], 0 <= i + Side && i + Side < N ? items[i + Side] : edge);
  }
};

//: group_difference
template <typename T, int X, int Y = 1, int Z = 1>
struct group_difference : c2s::group_neighbours<T, X * Y * Z> {
  using c2s::group_neighbours<T, X * Y * Z>::group_neighbours;

  template <int N, typename Out, typename Op>
  void SubtractLeft(const T (&in)[N], Out* out, Op op, std::optional<T> edge = {}) const {
    this->template with_neighbours<-1>(in, edge, [&](int i, T v, std::optional<T> left) { out[i] = left ? op(v, *left) : v; });
  }

  template <int N, typename Out, typename Op>
  void SubtractRight(const T (&in)[N], Out* out, Op op, std::optional<T> edge = {}) const {
    this->template with_neighbours<1>(in, edge, [&](int i, T v, std::optional<T> right) { out[i] = right ? op(v, *right) : v; });
  }
};

//: group_discontinuity
template <typename T, int X, int Y = 1, int Z = 1>
struct group_discontinuity : c2s::group_neighbours<T, X * Y * Z> {
  using c2s::group_neighbours<T, X * Y * Z>::group_neighbours;

  template <int N, typename Flag, typename Op>
  void FlagHeads(Flag* flags, const T (&in)[N], Op op, std::optional<T> edge = {}) const {
    this->template with_neighbours<-1>(in, edge, [&](int i, T v, std::optional<T> left) { flags[i] = !left || op(*left, v); });
  }

  template <int N, typename Flag, typename Op>
  void FlagTails(Flag* flags, const T (&in)[N], Op op, std::optional<T> edge = {}) const {
    this->template with_neighbours<1>(in, edge, [&](int i, T v, std::optional<T> right) { flags[i] = !right || op(v, *right); });
  }
};
