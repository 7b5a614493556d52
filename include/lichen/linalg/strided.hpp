#pragma once

#include <type_traits>

#include <lichen/linalg/matrix.hpp>

namespace lichen::detail {

/// A view of a matrix, block or transpose, with one of its two strides equal to 1. One type serves every such
/// Eigen expression, so that the dense algorithms are instantiated once per scalar.
template <class Scalar>
  requires Real<std::remove_const_t<Scalar>>
struct Strided {
  Scalar* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 1;
  Index column_stride = 1;

  Scalar& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }

  [[nodiscard]] Strided block(Range r, Range c) const {
    return {data + r.begin * row_stride + c.begin * column_stride, r.size, c.size, row_stride, column_stride};
  }
  [[nodiscard]] Strided row_block(Range r) const { return block(r, {0, columns}); }
  [[nodiscard]] Strided column_block(Range c) const { return block({0, rows}, c); }
  [[nodiscard]] Strided transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  [[nodiscard]] Strided<const Scalar> as_const() const {
    return {data, rows, columns, row_stride, column_stride};
  }
};

template <DenseExpression Values>
Strided<typename Values::Scalar> make_view(Values& values) {
  return {values.data(), values.rows(), values.cols(), values.rowStride(), values.colStride()};
}

template <DenseExpression Values>
Strided<const typename Values::Scalar> make_const_view(const Values& values) {
  return {values.data(), values.rows(), values.cols(), values.rowStride(), values.colStride()};
}

/// Views an operand without copying if it has direct access, and otherwise evaluates it into `storage`.
template <DenseExpression Values>
Strided<const typename Values::Scalar> make_operand_view(const Values& values,
                                                         BasicMatrix<typename Values::Scalar>& storage) {
  if constexpr ((Values::Flags & Eigen::DirectAccessBit) != 0 && Values::InnerStrideAtCompileTime == 1) {
    return make_const_view(values);
  } else {
    storage = values;
    return make_const_view(storage);
  }
}

}  // namespace lichen::detail
