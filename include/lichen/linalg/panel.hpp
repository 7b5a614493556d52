#pragma once

#include <type_traits>

#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/sparse.hpp>
#include <lichen/linalg/strided.hpp>

namespace lichen {

/// The number of columns of a panel: 16 doubles or 32 floats, which fill two cache lines.
template <Real Scalar>
inline constexpr Index panel_width_v = 128 / sizeof(Scalar);

/// A block of column vectors in row-major order. In a product with a panel, each entry of a sparse matrix
/// costs one contiguous SIMD multiply-add.
template <Real Scalar>
using BasicPanel = Eigen::Matrix<Scalar, Eigen::Dynamic, panel_width_v<Scalar>, Eigen::RowMajor>;

/// A BasicPanel of doubles.
using Panel = BasicPanel<double>;

namespace detail {

template <Real Scalar>
using BasicPanelRow = Eigen::Matrix<Scalar, 1, panel_width_v<Scalar>>;

/// Copies the leading columns of `panel`, from row `first_row` on, into `out`.
template <Real Scalar>
void store_panel(const BasicPanel<Scalar>& panel, Index first_row, Strided<Scalar> out) {
  // Transposes 64 rows at a time, which stay in the L1 cache.
  const Blocks bands{out.rows, 64};
  for (Index band = 0; band < bands.count(); ++band) {
    const Range rows = bands[band];
    for (Index j = 0; j < out.columns; ++j) {
      for (Index i = rows.begin; i < rows.end(); ++i) out(i, j) = panel(first_row + i, j);
    }
  }
}

/// Copies a panel of `columns` into a symmetric matrix, from the diagonal block down.
template <Real Scalar>
void store_lower(const BasicPanel<Scalar>& panel, Range columns, BasicMatrix<Scalar>& symmetric) {
  const Range rows{columns.begin, symmetric.rows() - columns.begin};
  store_panel(panel, rows.begin, make_view(symmetric).block(rows, columns));
}

/// row * panel.
template <Real Scalar>
BasicPanelRow<Scalar> gather(const std::type_identity_t<BasicSparseRow<Scalar>>& row,
                             const BasicPanel<Scalar>& panel) {
  // Two accumulators hide the latency of the additions.
  BasicPanelRow<Scalar> even = BasicPanelRow<Scalar>::Zero();
  BasicPanelRow<Scalar> odd = BasicPanelRow<Scalar>::Zero();
  Index i = 0;
  for (; i + 1 < row.size(); i += 2) {
    even += row.values[i] * panel.row(row.columns[i]);
    odd += row.values[i + 1] * panel.row(row.columns[i + 1]);
  }
  if (i < row.size()) even += row.values[i] * panel.row(row.columns[i]);
  return even + odd;
}

/// panel += row' * factor.
template <Real Scalar>
void scatter(const std::type_identity_t<BasicSparseRow<Scalar>>& row,
             const std::type_identity_t<BasicPanelRow<Scalar>>& factor, BasicPanel<Scalar>& panel) {
  // Local copies, because the compiler must assume that a SIMD store aliases the arguments.
  const BasicPanelRow<Scalar> local_factor = factor;  // NOLINT(performance-unnecessary-copy-initialization)
  const BasicSparseRow<Scalar> entries = row;
  Scalar* const target = panel.data();
  for (Index i = 0; i < entries.size(); ++i) {
    Eigen::Map<BasicPanelRow<Scalar>>(target + panel_width_v<Scalar> * entries.columns[i]) +=
        entries.values[i] * local_factor;
  }
}

}  // namespace detail
}  // namespace lichen
