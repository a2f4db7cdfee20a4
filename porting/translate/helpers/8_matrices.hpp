//: use_a
struct use_a;

//: use_b
struct use_b;

//: use_accumulator
struct use_accumulator;

//: row_major
struct row_major;

//: col_major
struct col_major;

//: tf32
struct tf32;

//: layout
enum class layout { row_major, col_major };

//: to_tf32
inline float to_tf32(float x) {
  return sycl::isfinite(x) ? sycl::bit_cast<float>((sycl::bit_cast<uint32_t>(x) + 0x1000) & ~0x1fffu) : x;
}

//: matrix
// A sub-group's tile of a matrix product, in plain arithmetic; joint_matrix is the way to the matrix engines.
// Each lane holds some rows of one column of the result, and the rows of A and column of B that they need.
template <typename Use, int M, int N, int K, typename T, typename Layout = void>
struct matrix {
  using element_type = std::conditional_t<std::is_same_v<T, c2s::tf32>, float, T>;
  static constexpr bool is_a = std::is_same_v<Use, c2s::use_a>, is_b = std::is_same_v<Use, c2s::use_b>;
  static constexpr int rows = M * N / 32, depth = K, num_elements = is_a ? rows * K : is_b ? K : rows;
  static constexpr c2s::layout order = std::is_same_v<Layout, c2s::col_major> ? c2s::layout::col_major : c2s::layout::row_major;
  element_type x[num_elements];

  static size_t offset(int e, size_t stride, c2s::layout order) {
    const int lane = c2s::this_item().get_sub_group().get_local_linear_id();
    const int row = is_b ? e : lane / N * rows + (is_a ? e / K : e), column = is_a ? e % K : lane % N;
    return order == c2s::layout::row_major ? row * stride + column : column * stride + row;
  }

  auto operand(int e) const {
    if constexpr (std::is_same_v<T, c2s::tf32>) return sycl::bit_cast<float>(sycl::bit_cast<uint32_t>(x[e]) & ~0x1fffu);
    else return std::common_type_t<std::conditional_t<std::is_class_v<T>, float, T>, int>(x[e]);
  }
};

//: matrix_fill
template <typename Matrix>
void matrix_fill(Matrix& m, typename Matrix::element_type v) {
  for (auto& element : m.x) element = v;
}

//: matrix_load
template <typename Matrix>
void matrix_load(Matrix& m, const typename Matrix::element_type* from, size_t stride, c2s::layout order = Matrix::order) {
  sycl::group_barrier(c2s::this_item().get_sub_group());
  for (int e = 0; e < m.num_elements; ++e) m.x[e] = from[m.offset(e, stride, order)];
  sycl::group_barrier(c2s::this_item().get_sub_group());
}

//: matrix_store
template <typename Matrix>
void matrix_store(typename Matrix::element_type* to, const Matrix& m, size_t stride, c2s::layout order) {
  sycl::group_barrier(c2s::this_item().get_sub_group());
  for (int e = 0; e < m.num_elements; ++e) to[m.offset(e, stride, order)] = m.x[e];
  sycl::group_barrier(c2s::this_item().get_sub_group());
}

//: matrix_mad
template <typename D, typename A, typename B, typename C>
void matrix_mad(D& d, const A& a, const B& b, const C& c, bool saturate = false) {
  for (int row = 0; row < d.rows; ++row) {
    constexpr bool is_integer = std::is_integral_v<typename D::element_type>;
    std::conditional_t<is_integer, int64_t, decltype(c.operand(0))> sum = c.operand(row);
    for (int k = 0; k < a.depth; ++k) sum += a.operand(row * a.depth + k) * b.operand(k);
    if constexpr (is_integer) sum = saturate ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    d.x[row] = sum;
  }
}
