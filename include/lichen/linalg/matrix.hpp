#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <format>
#include <string_view>
#include <type_traits>
#include <vector>

#include <Eigen/Core>
#include <sys/mman.h>
#include <unistd.h>

#include <lichen/core/error.hpp>
#include <lichen/core/parallel.hpp>
#include <lichen/core/types.hpp>

// A parameter of type std::type_identity_t<T> is not deduced, so it accepts any argument that converts to T,
// such as an Eigen expression. For such a function f, f(x) computes in double and f<float>(x) in float.

namespace lichen {

/// A dense column-major matrix.
template <Real Scalar>
using BasicMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

/// A dense column vector.
template <Real Scalar>
using BasicVector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

/// A matrix or a block of one, as an argument. Never store one: it may point into a temporary.
template <Real Scalar>
using BasicMatrixView = Eigen::Ref<const BasicMatrix<Scalar>>;

/// A BasicMatrix of doubles.
using Matrix = BasicMatrix<double>;
/// A BasicVector of doubles.
using Vector = BasicVector<double>;
/// A BasicMatrixView of doubles.
using MatrixView = BasicMatrixView<double>;

/// A dense Eigen matrix or matrix expression.
template <class T>
concept DenseExpression = std::derived_from<T, Eigen::MatrixBase<T>>;

namespace detail {

/// Selects a threshold or limit by the precision of Scalar.
template <Real Scalar>
consteval Scalar select_by_precision(double double_value, double float_value) {
  return static_cast<Scalar>(Double<Scalar> ? double_value : float_value);
}

inline void require_finite_entry(std::string_view parameter, double value, Index row, Index column) {
  require(std::isfinite(value), DiagnosticCode::not_finite, parameter,
          "`{}` has {:g} at row {}, column {}, expected a finite value", parameter, value, row, column);
}

/// Requests huge pages for memory that is not yet touched, which reduces page faults and TLB misses. The
/// system may ignore the request.
template <std::copyable Value>
void prefer_huge_pages([[maybe_unused]] Value* values, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
  const std::size_t bytes = count * sizeof(Value);
  if (bytes < 4'000'000) return;
  const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t offset = page_size - reinterpret_cast<std::uintptr_t>(values) % page_size;
  madvise(reinterpret_cast<char*>(values) + offset, bytes - offset - page_size, MADV_HUGEPAGE);
#endif
}

/// `count` copies of `value`, on huge pages where possible.
template <std::copyable Value>
std::vector<Value> make_large_vector(Index count, Value value) {
  std::vector<Value> values;
  values.reserve(count);
  prefer_huge_pages(values.data(), count);
  values.assign(count, value);
  return values;
}

}  // namespace detail

/// Throws `not_finite`, with the row and column, if `values` contains NaN or infinity.
template <DenseExpression Values>
void require_finite(std::string_view parameter, const Values& values) {
  // Unlike allFinite(), a sum is vectorised.
  if (std::isfinite(values.sum())) return;
  for (Index column = 0; column < values.cols(); ++column) {
    for (Index row = 0; row < values.rows(); ++row)
      detail::require_finite_entry(parameter, values(row, column), row, column);
  }
}

/// An uninitialised matrix with a row and a column per sample or sequence. Throws `insufficient_memory` if it
/// exceeds the memory limit.
template <Real Scalar = double>
BasicMatrix<Scalar> allocate_pairwise(Index row_count, Index column_count) {
  const double bytes = static_cast<double>(row_count) * static_cast<double>(column_count) * sizeof(Scalar);
  if (bytes > 1e8) {
    require_memory("x", bytes, std::format("a {} x {} matrix", row_count, column_count),
                   "Use fewer samples or features");
  }
  BasicMatrix<Scalar> values(row_count, column_count);
  detail::prefer_huge_pages(values.data(), values.size());
  return values;
}

/// Calls body(columns) in parallel on column ranges of a matrix, each of about 2^18 entries.
template <std::invocable<Range> Body>
void for_each_column_block(Index row_count, Index column_count, const Body& body) {
  const Blocks blocks{column_count, 1 + (Index{1} << 18) / (row_count + 1)};
  parallel_for(blocks.count(), [&](Index block) { body(blocks[block]); });
}

namespace detail {

/// The matrix of entry(row, column), filled in parallel. Compiles faster than an Eigen expression.
template <Real Scalar, std::invocable<Index, Index> Entry>
BasicMatrix<Scalar> generate_matrix(Index row_count, Index column_count, const Entry& entry) {
  BasicMatrix<Scalar> out(row_count, column_count);
  prefer_huge_pages(out.data(), out.size());
  for_each_column_block(row_count, column_count, [&](Range columns) {
    for (Index j = columns.begin; j < columns.end(); ++j) {
      Scalar* const column = out.data() + j * row_count;
      for (Index i = 0; i < row_count; ++i) column[i] = entry(i, j);
    }
  });
  return out;
}

/// The mean of each column, summed in double.
template <Real Scalar>
Vector compute_column_means(const BasicMatrix<Scalar>& values) {
  if constexpr (Double<Scalar>) {
    return values.colwise().mean();
  } else {
    // Eigen 3.4 does not vectorise a sum over a cast. The compiler vectorises independent partial sums.
    constexpr Index lane_count = 16;
    const Index row_count = values.rows();
    Vector means(values.cols());
    for (Index j = 0; j < values.cols(); ++j) {
      const Scalar* const column = values.data() + j * row_count;
      std::array<double, lane_count> partial_sums{};
      Index i = 0;
      for (; i + lane_count <= row_count; i += lane_count) {
        for (Index lane = 0; lane < lane_count; ++lane) partial_sums[lane] += column[i + lane];
      }
      double sum = 0;
      for (; i < row_count; ++i) sum += column[i];
      for (const double partial_sum : partial_sums) sum += partial_sum;
      means[j] = sum / static_cast<double>(row_count);
    }
    return means;
  }
}

}  // namespace detail

/// Evaluates a large expression in parallel, which also distributes its page faults over the threads.
template <DenseExpression Values>
BasicMatrix<typename Values::Scalar> evaluate_parallel(const Values& values) {
  BasicMatrix<typename Values::Scalar> out(values.rows(), values.cols());
  detail::prefer_huge_pages(out.data(), out.size());
  for_each_column_block(out.rows(), out.cols(), [&](Range columns) {
    out.middleCols(columns.begin, columns.size) = values.middleCols(columns.begin, columns.size);
  });
  return out;
}

/// A zero matrix, filled in parallel if it is large.
template <Real Scalar = double>
BasicMatrix<Scalar> make_zero_matrix(Index row_count, Index column_count) {
  BasicMatrix<Scalar> out(row_count, column_count);
  const auto fill = [&](Range columns) {
    std::fill_n(out.data() + columns.begin * row_count, columns.size * row_count, Scalar{0});
  };
  if (out.size() < 100'000) {
    fill({0, column_count});
  } else {
    detail::prefer_huge_pages(out.data(), out.size());
    for_each_column_block(row_count, column_count, fill);
  }
  return out;
}

/// The horizontal concatenation [left, right].
template <Real Scalar = double>
BasicMatrix<Scalar> join_columns(const std::type_identity_t<BasicMatrix<Scalar>>& left,
                                 const std::type_identity_t<BasicMatrix<Scalar>>& right) {
  require_size("right", "rows", right.rows(), left.rows());
  BasicMatrix<Scalar> joined(left.rows(), left.cols() + right.cols());
  std::copy_n(left.data(), left.size(), joined.data());
  std::copy_n(right.data(), right.size(), joined.data() + left.size());
  return joined;
}

/// Copies the lower triangle onto the upper.
template <Real Scalar>
void mirror_lower(BasicMatrix<Scalar>& square) {
  // One cache line of rows at a time, so that each line of the lower triangle is fetched once.
  constexpr Index line_size = 64 / sizeof(Scalar);
  const Blocks bands{square.rows(), 128};
  parallel_for(bands.count(), [&](Index index) {
    const Range band = bands[bands.count() - 1 - index];  // The longest rows are scheduled first.
    for (Index first = band.begin; first < band.end(); first += line_size) {
      const Index last = std::min(first + line_size, band.end());
      for (Index j = 0; j < last; ++j) {
        for (Index i = std::max(first, j + 1); i < last; ++i) square(j, i) = square(i, j);
      }
    }
  });
}

/// exp(x), flushed to zero below x = -340 for double and -40 for float. The product of two results is then
/// never subnormal, which would slow later arithmetic.
template <class Values>
  requires std::derived_from<Values, Eigen::ArrayBase<Values>>
Values::PlainObject flushed_exp(const Values& x) {
  using Scalar = Values::Scalar;
  constexpr auto min_exponent = detail::select_by_precision<Scalar>(-340, -40);
  typename Values::PlainObject result = x.max(min_exponent).exp();
  const Scalar threshold = 2 * std::exp(min_exponent);
  Scalar* const values = result.data();
  for (Index i = 0; i < result.size(); ++i) values[i] = values[i] < threshold ? Scalar{0} : values[i];
  return result;
}

}  // namespace lichen
