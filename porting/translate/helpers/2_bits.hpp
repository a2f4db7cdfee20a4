//: first_set_bit
// Counts from 1, and gives 0 if no bit is set.
template <typename T>
int first_set_bit(T x) { return x ? sycl::ctz(x) + 1 : 0; }

//: reverse_bits
template <typename T>
T reverse_bits(T x) {
  T mask = ~T(0);
  for (int width = 4 * sizeof(T); width > 0; width /= 2) {
    mask ^= mask << width;
    x = (x >> width & mask) | (x & mask) << width;
  }
  return x;
}

//: nth_set_bit
// Searches from base: upwards for a positive n, downwards for a negative one. ~0 if there is none.
inline unsigned nth_set_bit(unsigned mask, unsigned base, int n) {
  if (n == 0) return mask >> base & 1 ? base : ~0u;
  const int step = n > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step)
    if (mask >> bit & 1 && (n -= step) == 0) return bit;
  return ~0u;
}

//: permute_bytes
// Each nibble of the selector picks one of the eight bytes; its top bit spreads that byte's sign.
inline unsigned permute_bytes(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const unsigned byte = sycl::upsample(high, low) >> 8 * (selector & 7) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

//: funnel_left
inline unsigned funnel_left(unsigned low, unsigned high, unsigned shift) {
  return sycl::upsample(high, low) << shift >> 32;
}

//: funnel_right
inline unsigned funnel_right(unsigned low, unsigned high, unsigned shift) {
  return sycl::upsample(high, low) >> shift;
}

//: multiply_low_24
// sycl::mul24 is undefined for wider operands.
template <typename T>
T multiply_low_24(T x, T y) { return unsigned(T(unsigned(x) << 8) >> 8) * unsigned(T(unsigned(y) << 8) >> 8); }

//: distance
template <typename T>
unsigned distance(T x, T y) { return x > y ? unsigned(x) - unsigned(y) : unsigned(y) - unsigned(x); }

//: packed_element
// Element i of a 32-bit word, signed if the word or the vector's elements are.
template <int Bits, typename Word>
int packed_element(Word word, int i) {
  const unsigned top = sycl::bit_cast<unsigned>(word) << (32 - Bits * (i + 1));
  bool is_signed = std::is_signed_v<Word>;
  if constexpr (std::is_aggregate_v<Word>) is_signed = std::is_signed_v<decltype(word.x)>;
  else if constexpr (std::is_class_v<Word>) is_signed = std::is_signed_v<typename Word::element_type>;
  return is_signed ? int(top) >> (32 - Bits) : int(top >> (32 - Bits));
}

//: dot_4x8
template <typename A, typename B, typename Sum>
Sum dot_4x8(A a, B b, Sum sum) {
  unsigned total = sum;
  for (int i = 0; i < 4; ++i) total += c2s::packed_element<8>(a, i) * c2s::packed_element<8>(b, i);
  return total;
}

//: dot_2x16
template <typename A, typename B, typename Sum>
Sum dot_2x16(A a, B b, Sum sum, int first_byte) {
  unsigned total = sum;
  for (int i = 0; i < 2; ++i) total += c2s::packed_element<16>(a, i) * c2s::packed_element<8>(b, first_byte + i);
  return total;
}

//: look_up_bits
// Applies to each bit the function of three inputs that has this truth table.
inline unsigned look_up_bits(unsigned a, unsigned b, unsigned c, unsigned table) {
  unsigned result = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

//: extract_bits
template <typename T>
T extract_bits(T x, unsigned start, unsigned length) {
  constexpr unsigned bits = 8 * sizeof(T);
  start &= 0xff;
  length &= 0xff;
  if (length == 0) return 0;
  if (start >= bits) return std::is_signed_v<T> ? x >> (bits - 1) : 0;
  length = sycl::min(length, bits - start);
  return T(std::make_unsigned_t<T>(x) << (bits - start - length)) >> (bits - length);
}

//: insert_bits
template <typename T>
T insert_bits(T field, T base, unsigned start, unsigned length) {
  constexpr unsigned bits = 8 * sizeof(T);
  start &= 0xff;
  length &= 0xff;
  if (start >= bits) return base;
  const T mask = (length >= bits ? ~T(0) : (T(1) << length) - 1) << start;
  return (base & ~mask) | (field << start & mask);
}

//: shift_left
// A shift by the width or more gives 0, where C++ leaves it undefined.
template <typename T>
T shift_left(T x, unsigned count) { return count < 8 * sizeof(T) ? x << count : 0; }

//: shift_right
// A shift by the width or more leaves only the sign, where C++ leaves it undefined.
template <typename T>
T shift_right(T x, unsigned count) { return count < 8 * sizeof(T) ? x >> count : x >> (8 * sizeof(T) - 1) >> 1; }

//: add_carrying
template <typename T, typename Bits = std::make_unsigned_t<T>>
T add_carrying(T a, T b, bool carry_in, bool* carry_out) {
  const Bits sum = Bits(a) + Bits(b) + carry_in;
  if (carry_out) *carry_out = carry_in ? sum <= Bits(a) : sum < Bits(a);
  return sum;
}

//: subtract_carrying
template <typename T, typename Bits = std::make_unsigned_t<T>>
T subtract_carrying(T a, T b, bool borrow_in, bool* borrow_out) {
  if (borrow_out) *borrow_out = borrow_in ? Bits(a) <= Bits(b) : Bits(a) < Bits(b);
  return Bits(a) - Bits(b) - borrow_in;
}

//: register_as
// A PTX register has no type: its bits are read as whatever the instruction names.
template <typename To, typename From>
To register_as(From x) {
  if constexpr (sizeof(To) == sizeof(From)) return sycl::bit_cast<To>(x);
  else return static_cast<To>(x);
}

//: set_register
template <typename To, typename From>
void set_register(To& to, From x) { to = c2s::register_as<To>(x); }
