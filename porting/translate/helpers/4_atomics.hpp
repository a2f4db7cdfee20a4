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
