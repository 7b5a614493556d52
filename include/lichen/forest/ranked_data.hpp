#pragma once

#include <concepts>
#include <limits>
#include <span>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/parallel.hpp>
#include <lichen/forest/packed_lists.hpp>
#include <lichen/forest/ranked_column.hpp>
#include <lichen/forest/simd.hpp>

namespace lichen::detail::trees {

/// A binned table. It is independent of the trait, so all trees, folds and permutations share one.
template <Real Scalar>
class RankedData {
 public:
  using Cells = std::vector<Cell<Scalar>>;

  /// `append_cells(feature, cells)` appends the feature's non-zero values.
  template <std::invocable<Index, Cells&> AppendCells>
  RankedData(Index sample_count, Index feature_count, const AppendCells& append_cells)
      : sample_count_(sample_count) {
    constexpr Index max_count = std::numeric_limits<Row>::max() / 4;
    require(sample_count > 0 && feature_count > 0, DiagnosticCode::empty_input, "x",
            "`x` has {} samples and {} features, expected at least 1 of each", sample_count, feature_count);
    require(sample_count <= max_count && feature_count <= max_count, DiagnosticCode::limit_exceeded, "x",
            "`x` has {} samples and {} features, expected at most {} of each", sample_count, feature_count,
            max_count);
    columns_.resize(feature_count);
    const Blocks blocks{feature_count, 8};
    parallel_for_with<Cells>({}, blocks.count(), [&](Index block, Cells& cells) {
      for (Index feature = blocks[block].begin; feature < blocks[block].end(); ++feature) {
        cells.clear();
        append_cells(feature, cells);
        columns_[feature] = RankedColumn<Scalar>(cells, sample_count);
      }
    });
    pack_columns();
  }

  /// Appends a shadow of every feature: a copy whose row i is the feature's row `sources[i]`.
  void append_shadow_features(std::span<const Index> sources) {
    const Index original_count = feature_count();
    columns_.resize(2 * original_count);
    for (Index j = 0; j < original_count; ++j)
      columns_[original_count + j] = columns_[j].permute_rows(sources);
    pack_columns();
  }

  [[nodiscard]] Index sample_count() const { return sample_count_; }
  [[nodiscard]] Index feature_count() const { return std::ssize(columns_); }
  [[nodiscard]] const RankedColumn<Scalar>& column(Index feature) const { return columns_[feature]; }

  /// A row-major copy of the bins. Empty if there are more features than a BinRow has slots.
  [[nodiscard]] std::span<const BinRow> bin_rows() const { return bin_rows_; }
  [[nodiscard]] const PackedLists<Scalar>& packed_lists() const { return packed_lists_; }

 private:
  void pack_columns() {
    packed_lists_ = PackedLists<Scalar>(columns_, sample_count_);
    bin_rows_ = std::vector<BinRow>(feature_count() <= BinRow::slot_count ? sample_count_ : 0);
    for (Row row = 0; row < std::ssize(bin_rows_); ++row) {
      for (int feature = 0; feature < feature_count(); ++feature)
        bin_rows_[row][feature] = columns_[feature][row];
    }
  }

  Index sample_count_;
  std::vector<RankedColumn<Scalar>> columns_;
  std::vector<BinRow> bin_rows_;
  PackedLists<Scalar> packed_lists_;
};

}  // namespace lichen::detail::trees
