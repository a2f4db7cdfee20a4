//: warp_size
// Kernels that work across a sub-group ask for this size.
inline constexpr int warp_size = 32;

//: plain1
template <typename T> struct plain1 { T x; };

//: plain2
// Unlike sycl::vec, an aggregate with data members and no operators of its own.
template <typename T> struct alignas(2 * sizeof(T)) plain2 { T x, y; };

//: plain3
// Three packed elements, where sycl::vec pads to four.
template <typename T> struct plain3 { T x, y, z; };

//: plain4
// Unlike sycl::vec, an aggregate with data members and no operators of its own.
template <typename T> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) plain4 { T x, y, z, w; };

//: make_plain1
template <typename T> constexpr c2s::plain1<T> make_plain1(T x) { return {x}; }

//: make_plain2
template <typename T> constexpr c2s::plain2<T> make_plain2(T x, T y) { return {x, y}; }

//: make_plain3
template <typename T> constexpr c2s::plain3<T> make_plain3(T x, T y, T z) { return {x, y, z}; }

//: make_plain4
template <typename T> constexpr c2s::plain4<T> make_plain4(T x, T y, T z, T w) { return {x, y, z, w}; }

//: extent3
// The size of a launch. x varies fastest, which in SYCL is the last dimension.
struct extent3 {
  unsigned x, y, z;
  constexpr extent3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr extent3(c2s::plain3<unsigned> v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator c2s::plain3<unsigned>() const { return {x, y, z}; }
  sycl::range<3> range() const { return {z, y, x}; }
};

//: xyz
inline c2s::plain3<unsigned> xyz(sycl::id<3> v) { return {unsigned(v[2]), unsigned(v[1]), unsigned(v[0])}; }

//: bfloat16x2
using bfloat16x2 = sycl::vec<sycl::ext::oneapi::bfloat16, 2>;

//: half_pair
// Unlike sycl::vec, has data members, and compares to one bool.
template <typename T>
struct alignas(4) half_pair {
  T x, y;
  half_pair() = default;
  half_pair(T x, T y) : x(x), y(y) {}
  T& operator[](int i) { return i ? y : x; }
  T operator[](int i) const { return i ? y : x; }
  half_pair& operator+=(half_pair b) { return *this = *this + b; }
  half_pair& operator-=(half_pair b) { return *this = *this - b; }
  half_pair& operator*=(half_pair b) { return *this = *this * b; }
  half_pair& operator/=(half_pair b) { return *this = *this / b; }
  friend half_pair operator-(half_pair a) { return {-a.x, -a.y}; }
  friend half_pair operator+(half_pair a, half_pair b) { return {a.x + b.x, a.y + b.y}; }
  friend half_pair operator-(half_pair a, half_pair b) { return {a.x - b.x, a.y - b.y}; }
  friend half_pair operator*(half_pair a, half_pair b) { return {a.x * b.x, a.y * b.y}; }
  friend half_pair operator/(half_pair a, half_pair b) { return {a.x / b.x, a.y / b.y}; }
  friend bool operator==(half_pair a, half_pair b) { return a.x == b.x && a.y == b.y; }
  friend bool operator!=(half_pair a, half_pair b) { return a.x != b.x && a.y != b.y; }
  friend bool operator<(half_pair a, half_pair b) { return a.x < b.x && a.y < b.y; }
  friend bool operator>(half_pair a, half_pair b) { return b < a; }
  friend bool operator<=(half_pair a, half_pair b) { return a.x <= b.x && a.y <= b.y; }
  friend bool operator>=(half_pair a, half_pair b) { return b <= a; }
};

//: raw_bits
template <typename T>
struct raw_bits {
  unsigned short x;
  raw_bits() = default;
  raw_bits(T v) : x(sycl::bit_cast<unsigned short>(v)) {}
  template <typename Bits, typename = std::enable_if_t<std::is_integral_v<Bits>>>
  raw_bits(Bits x) : x(x) {}
  operator T() const { return sycl::bit_cast<T>(x); }
};

//: builtin
template <typename... T>
using builtin = std::enable_if_t<((std::is_scalar_v<T> || std::is_same_v<T, sycl::half>) && ...)>;

//: min
// Unlike sycl::min, takes mixed types and drops a NaN.
template <typename A, typename B>
constexpr auto min(A a, B b) {
  using T = std::common_type_t<decltype(+a), decltype(+b)>;
  if constexpr (std::is_floating_point_v<T>) return sycl::fmin(T(a), T(b));
  else return T(b) < T(a) ? T(b) : T(a);
}

//: max
// Unlike sycl::max, takes mixed types and drops a NaN.
template <typename A, typename B>
constexpr auto max(A a, B b) {
  using T = std::common_type_t<decltype(+a), decltype(+b)>;
  if constexpr (std::is_floating_point_v<T>) return sycl::fmax(T(a), T(b));
  else return T(a) < T(b) ? T(b) : T(a);
}

//: ceil_div
template <typename A, typename B>
constexpr auto ceil_div(A a, B b) { return a / b + (a % b != 0); }

//: real
// SYCL's maths takes no integers.
template <typename T>
auto real(T x) { return std::conditional_t<std::is_integral_v<T>, double, T>(x); }

//: pointer
template <typename T>
auto pointer(T* p) {
  return sycl::address_space_cast<sycl::access::address_space::generic_space, sycl::access::decorated::no>(p);
}

//: sincos
template <typename T>
void sincos(std::decay_t<T> x, T* sine, T* cosine) {
  *sine = sycl::sin(x);
  *cosine = sycl::cos(x);
}

//: sincospi
template <typename T>
void sincospi(std::decay_t<T> x, T* sine, T* cosine) {
  *sine = sycl::sinpi(x);
  *cosine = sycl::cospi(x);
}

//: multiply
// Intel's functions with a rounding mode get zero times infinity wrong.
template <auto Rounded, typename T>
T multiply(T x, T y) { return sycl::isfinite(x) && sycl::isfinite(y) ? Rounded(x, y) : x * y; }

//: divide
// Intel's functions with a rounding mode give NaN for a division by zero.
template <auto Rounded, typename T>
T divide(T x, T y) { return sycl::isfinite(x) && sycl::isfinite(y) && y != 0 ? Rounded(x, y) : x / y; }

//: exponent_of
// For NaN, sycl::ilogb may give either extreme.
template <typename T>
int exponent_of(T x) { return sycl::isnan(x) ? std::numeric_limits<int>::min() : sycl::ilogb(x); }

//: euclidean_norm
inline float euclidean_norm(int count, const float* values) {
  float norm = 0.0f;
  for (int i = 0; i < count; ++i) norm = sycl::hypot(norm, values[i]);
  return norm;
}

//: as_complex
template <typename F, typename T, typename... Rest>
c2s::plain2<T> as_complex(F f, c2s::plain2<T> z, Rest... rest) {
  const std::complex<T> result = f(std::complex<T>(z.x, z.y), std::complex<T>(rest.x, rest.y)...);
  return {result.real(), result.imag()};
}

//: magnitude
template <typename T>
T magnitude(c2s::plain2<T> z) { return sycl::hypot(z.x, z.y); }

//: saturate_cast
// A plain cast is undefined out of range. NaN gives 0, or the top bit from a double or to 64 bits.
template <typename To, typename From>
constexpr To saturate_cast(From x) {
  using limits = std::numeric_limits<To>;
  if (x != x) return sizeof(To) == 8 || sizeof(From) == 8 ? To(1ull << (8 * sizeof(To) - 1)) : To(0);
  return x <= From(limits::min()) ? limits::min() : x >= From(limits::max()) ? limits::max() : To(x);
}

//: to_integer
// A cast as CUDA makes it. A float saturates at 32 bits or more, and a half at the integer's own width.
template <typename To, typename From>
constexpr To to_integer(From x) {
  using Wide = std::conditional_t<sizeof(To) >= 4, To, std::conditional_t<std::is_signed_v<To>, int, unsigned>>;
  if constexpr (std::is_floating_point_v<From>) return To(c2s::saturate_cast<Wide>(x));
  else if constexpr (std::is_class_v<From> && sizeof(From) == 2) return c2s::saturate_cast<To>(float(x));
  else return To(x);
}

//: rounded
// Converts in the given mode. sycl::vec::convert may ignore the mode, and lacks bfloat16.
template <typename To, sycl::rounding_mode Mode, typename From>
To rounded(From x) {
  constexpr auto rte = sycl::rounding_mode::rte, rtz = sycl::rounding_mode::rtz, rtp = sycl::rounding_mode::rtp;
  using Bits = std::conditional_t<sizeof(To) == 2, uint16_t, std::conditional_t<sizeof(To) == 4, uint32_t, uint64_t>>;
  using Wide = std::conditional_t<sizeof(To) == 2, float, To>;
  if constexpr (Mode == rte) {
    // Rounding to odd on the way keeps the second rounding exact.
    const float below = rounded<float, rtz>(x);
    return To(From(below) == x ? below : sycl::bit_cast<float>(sycl::bit_cast<uint32_t>(below) | 1));
  } else {
    const To near = To(Wide(x));
    const Wide got = near;
    bool above, below;
    if constexpr (std::is_integral_v<From>) {
      using limits = std::numeric_limits<From>;
      const bool over = got >= Wide(limits::max() / 2 + 1) * 2, under = got < Wide(limits::min());
      above = over || (!under && From(got) > x);
      below = under || (!over && From(got) < x);
    } else {
      above = got > x;
      below = got < x;
    }
    const bool negative = sycl::signbit(got), wants_up = Mode == rtp || (Mode == rtz && negative);
    if (wants_up ? !below : !above) return near;
    return sycl::bit_cast<To>(Bits(sycl::bit_cast<Bits>(near) + (wants_up == negative ? -1 : 1)));
  }
}

//: nearest
// A plain conversion would round twice, through float.
template <typename To, typename From>
To nearest(From x) { return c2s::rounded<To, sycl::rounding_mode::rte>(+x); }

//: twice
template <typename Pair, typename T>
Pair twice(T x) { return Pair(x, x); }

//: swap_halves
template <typename Pair>
Pair swap_halves(Pair v) { return Pair(v[1], v[0]); }

//: convert_pair
template <typename To, typename T, typename From>
To convert_pair(From v) {
  if constexpr (std::is_aggregate_v<From>) return {T(v.x), T(v.y)};
  else return {T(float(v[0])), T(float(v[1]))};
}

//: per_half
// Applies f, in float, to a 16-bit value or to each half of a pair.
template <typename F, typename V, typename... Rest>
V per_half(F f, V v, Rest... rest) {
  if constexpr (sizeof(V) == 4 && std::is_class_v<V>) return V(per_half(f, v[0], rest[0]...), per_half(f, v[1], rest[1]...));
  else return V(float(f(float(v), float(rest)...)));
}

//: half_add
// Of two integers, this is their average.
template <typename A, typename B>
auto half_add(A a, B b) {
  if constexpr (std::is_integral_v<A>) return sycl::hadd(int(a), int(b));
  else return A(a + A(b));
}

//: half_fma
// Rounds once: an inexact float sum is first rounded to odd.
template <typename V>
V half_fma(V a, std::decay_t<V> b, std::decay_t<V> c) {
  return c2s::per_half([](float a, float b, float c) {
    const float product = a * b, sum = sycl::fma(a, b, c), part = sum - product;
    const float lost = (product - (sum - part)) + (c - part);
    const uint32_t bits = sycl::bit_cast<uint32_t>(sum);
    if (lost == 0 || !sycl::isfinite(lost) || bits & 1) return sum;
    return sycl::bit_cast<float>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
  }, a, b, c);
}

//: half_complex_fma
template <typename V>
V half_complex_fma(V a, V b, V c) {
  return c2s::half_fma(V(-a[1], a[1]), V(b[1], b[0]), c2s::half_fma(V(a[0], a[0]), b, c));
}

//: half_saturate
template <typename V>
V half_saturate(V v) { return c2s::per_half([](float x) { return x > 0 ? sycl::fmin(x, 1.0f) : 0.0f; }, v); }

//: half_relu
template <typename V>
V half_relu(V v) { return c2s::per_half([](float x) { return x <= 0 ? 0.0f : x; }, v); }

//: half_min
// Takes -0 to be below +0.
template <typename V>
V half_min(V a, std::decay_t<V> b, bool keep_nan = false) {
  return c2s::per_half([=](float a, float b) {
    if (keep_nan && sycl::isunordered(a, b)) return a + b;
    return a == b ? (sycl::signbit(a) ? a : b) : sycl::fmin(a, b);
  }, a, b);
}

//: half_max
// Takes +0 to be above -0.
template <typename V>
V half_max(V a, std::decay_t<V> b, bool keep_nan = false) {
  return c2s::per_half([=](float a, float b) {
    if (keep_nan && sycl::isunordered(a, b)) return a + b;
    return a == b ? (sycl::signbit(a) ? b : a) : sycl::fmax(a, b);
  }, a, b);
}

//: half_mask
// 0xffff for each half of a pair that passes the test.
template <typename F, typename V>
unsigned half_mask(F test, V a, V b) {
  return (test(float(a[0]), float(b[0])) ? 0xffffu : 0u) | (test(float(a[1]), float(b[1])) ? 0xffff0000u : 0u);
}

//: less_or_greater
struct less_or_greater {
  bool operator()(float a, float b) const { return a < b || a > b; }
};

//: infinity_sign
inline int infinity_sign(float x) { return sycl::isinf(x) ? (x > 0 ? 1 : -1) : 0; }
