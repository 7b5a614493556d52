#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <lichen/linalg/panel.hpp>
#include <lichen/linalg/product.hpp>

// Many values of z' A z for one symmetric A, at the cost of one triangle. Bands of rows are computed in
// Scalar, and their totals are summed in double.

namespace lichen {

/// z' A z for each column z, at half the cost of A * columns.
template <Real Scalar = double>
Vector compute_quadratic_forms(const std::type_identity_t<BasicMatrix<Scalar>>& symmetric,
                               const std::type_identity_t<BasicMatrix<Scalar>>& columns) {
  Vector forms(columns.cols());
  std::fill_n(forms.data(), forms.size(), 0.0);
  // Multiples of the packed product's micro-tile height, which is twice as large for float.
  constexpr Index small_band_size = Double<Scalar> ? 72 : 96;
  const Blocks bands{symmetric.rows(), symmetric.rows() > 1000 ? 192 : small_band_size};
  BasicMatrix<Scalar> weights;
  BasicMatrix<Scalar> partial;
  for (Index band = 0; band < bands.count(); ++band) {
    throw_if_cancelled();
    const Range r = bands[band];
    weights = 2 * symmetric.block(r.begin, 0, r.size, r.end());
    weights.rightCols(r.size) /= 2;
    partial.setZero(r.size, columns.cols());
    add_product(partial, weights, columns.topRows(r.end()));
    for (Index j = 0; j < columns.cols(); ++j)
      forms[j] += partial.col(j).dot(columns.col(j).segment(r.begin, r.size));
  }
  return forms;
}

namespace detail {

/// Subsets of a set of items, packed for compute_subset_sums.
class Subsets {
 public:
  /// The membership of 64 items. The high nibble of each byte is the bit mask of four items.
  using Chunk = std::array<std::uint8_t, 16>;

  Subsets(Index subset_count, Index item_count)
      : count_(subset_count), chunks_(subset_count * Blocks{item_count, 64}.count()) {}

  /// `is_member` has a 0 or 1 for each item.
  void assign(Index subset, std::vector<std::uint8_t> is_member) {
    is_member.resize(chunks_.size() / count_ * 64);
    for (Index first = 0; first < std::ssize(is_member); first += 64) {
      const std::uint8_t* const bits = is_member.data() + first;
      Chunk chunk;
      for (Index i = 0; i < 16; ++i) {
        chunk[i] = static_cast<std::uint8_t>(
            16 * (bits[4 * i] + 2 * bits[4 * i + 1] + 4 * bits[4 * i + 2] + 8 * bits[4 * i + 3]));
      }
      chunks_[first / 64 * count_ + subset] = chunk;
    }
  }

  [[nodiscard]] Index count() const { return count_; }
  /// For each subset, the chunk that contains `item`.
  [[nodiscard]] const Chunk* get_chunks(Index item) const { return chunks_.data() + item / 64 * count_; }

 private:
  Index count_;
  std::vector<Chunk> chunks_;
};

/// For a tile of panel_width_v rows by 64 columns, the sum of every subset of each four columns (the method
/// of Four Russians). It fits the L1 cache, and sums any subset of the 64 columns in 16 lookups.
template <Real Scalar>
class SubsetTable {
  using Row = BasicPanelRow<Scalar>;

 public:
  /// Entries above the diagonal count as zero and those on it as half.
  void fill(const BasicMatrix<Scalar>& symmetric, Range rows, Index first_column) {
    const auto get_column = [this](Index column) -> Row& { return sums_[column / 4][1 << (column % 4)]; };
    if (first_column + 64 > rows.begin || rows.size < panel_width_v<Scalar>) {
      for (Index column = 0; column < 64; ++column) get_column(column).setZero();
    }
    // Reads the transposed tile, which has fewer and longer contiguous segments.
    for (Index i = 0; i < rows.size; ++i) {
      const Scalar* const row = &symmetric(first_column, rows.begin + i);
      const Index diagonal = rows.begin + i - first_column;
      for (Index column = 0; column < std::min<Index>(diagonal, 64); ++column)
        get_column(column)[i] = row[column];
      if (diagonal < 64) get_column(diagonal)[i] = row[diagonal] / 2;
    }
    for (auto& sums : sums_) {
      sums[0].setZero();
      for (int bit = 2; bit < 16; bit *= 2) {
        for (int lower = 1; lower < bit; ++lower) sums[bit + lower] = sums[bit] + sums[lower];
      }
    }
  }

  [[nodiscard]] Row sum(const Subsets::Chunk& members) const {
    // A byte is 16 times its mask, so the offset needs only the scaling of an addressing mode.
    const auto look_up = [&](int i) {
      return Eigen::Map<const Row>(sums_[i][0].data() + members[i] * (panel_width_v<Scalar> / 16));
    };
    const auto sum_four = [&](int i) -> Row {
      return (look_up(i) + look_up(i + 1)) + (look_up(i + 2) + look_up(i + 3));
    };
    return (sum_four(0) + sum_four(4)) + (sum_four(8) + sum_four(12));
  }

 private:
  alignas(64) std::array<std::array<Row, 16>, 16> sums_;
};

/// z' A z for each subset's indicator z, with a quarter of the additions of compute_quadratic_forms and no
/// multiplications. Both triangles of A must be filled.
template <Real Scalar = double>
Vector compute_subset_sums(const std::type_identity_t<BasicMatrix<Scalar>>& symmetric,
                           const Subsets& subsets) {
  constexpr Index width = panel_width_v<Scalar>;
  using Row4 = Eigen::Matrix<Scalar, 1, 4>;
  std::array<Row4, 16> indicators;
  for (int mask = 0; mask < 16; ++mask) {
    for (int bit = 0; bit < 4; ++bit) indicators[mask][bit] = static_cast<Scalar>((mask >> bit) & 1);
  }

  const Index count = subsets.count();
  Vector forms(count);
  std::fill_n(forms.data(), count, 0.0);
  BasicPanel<Scalar> row_sums(count, width);
  Scalar* const sums = row_sums.data();
  SubsetTable<Scalar> table;
  const Blocks bands{symmetric.rows(), width};
  for (Index band = 0; band < bands.count(); ++band) {
    throw_if_cancelled();
    const Range rows = bands[band];
    row_sums.setZero();
    for (Index column = 0; column <= rows.begin; column += 64) {
      table.fill(symmetric, rows, column);
      const Subsets::Chunk* const members = subsets.get_chunks(column);
      for (Index s = 0; s < count; ++s)
        Eigen::Map<BasicPanelRow<Scalar>>(sums + s * width) += table.sum(members[s]);
    }
    for (Index s = 0; s < count; ++s) {
      const std::uint8_t* const members = subsets.get_chunks(rows.begin)[s].data() + rows.begin % 64 / 4;
      Row4 member_sums = Row4::Zero();
      for (Index i = 0; i < width / 4; ++i)
        member_sums += indicators[members[i] / 16].cwiseProduct(row_sums.row(s).template segment<4>(4 * i));
      forms[s] += 2 * member_sums.sum();
    }
  }
  return forms;
}

}  // namespace detail
}  // namespace lichen
