#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <lichen/core/types.hpp>

namespace lichen::detail::trees {

using Row = std::int32_t;
using Bin = std::uint8_t;

inline constexpr Index max_bins = 256;

template <Real Scalar>
struct Cell {
  Scalar value;
  Row row;
};

/// A branchless binary search for the last bin whose upper bound is at most `value`, among `length` bins
/// from `bin`. Interleaving the steps of several searches hides their load latency.
template <Real Scalar>
struct BinSearch {
  const Scalar* upper_bounds;
  double value;
  int bin;
  int length;

  void halve_range() {
    const int half = length / 2;
    bin += half & -static_cast<int>(static_cast<double>(upper_bounds[bin + half]) <= value);
    length -= half;
  }

  Bin find_bin() {
    while (length > 1) halve_range();
    return static_cast<Bin>(bin);
  }
};

/// A split point: the values up to `threshold` are exactly those of the bins up to `bin`.
struct Cut {
  double threshold;
  Bin bin;
};

/// One feature, with each value replaced by its rank among the distinct values, or by one of 256 quantile
/// bins if there are more. Values are compared exactly. Thresholds are computed in double for either Scalar.
template <Real Scalar>
class RankedColumn {
 public:
  RankedColumn() = default;

  /// `cells` holds the non-zero values, and is reordered.
  RankedColumn(std::vector<Cell<Scalar>>& cells, Index sample_count) {
    const Index zero_count = sample_count - std::ssize(cells);
    if (zero_count > 0) cells.push_back({Scalar{0}, -1});
    std::ranges::sort(cells, {}, &Cell<Scalar>::value);
    select_bins(cells, zero_count, sample_count);
    if (zero_count > 0)
      zero_bin_ =
          static_cast<Bin>(std::ranges::lower_bound(upper_bounds_, Scalar{0}) - upper_bounds_.begin());
    std::vector<Bin> bins(sample_count, zero_bin_);
    int bin = 0;
    for (const Cell<Scalar>& cell : cells) {
      if (cell.value > upper_bounds_[bin]) ++bin;
      if (cell.row >= 0) bins[cell.row] = static_cast<Bin>(bin);
    }
    store_bins(std::move(bins));
  }

  /// A copy whose row i is this column's row `sources[i]`.
  [[nodiscard]] RankedColumn permute_rows(std::span<const Index> sources) const {
    std::vector<Bin> bins;
    for (const Index source : sources) bins.push_back((*this)[static_cast<Row>(source)]);
    RankedColumn permuted = *this;
    permuted.store_bins(std::move(bins));
    return permuted;
  }

  Bin operator[](Row row) const {
    if (!dense_bins_.empty()) [[likely]] {
      return dense_bins_[row];
    }
    const auto entry = std::ranges::lower_bound(sparse_rows_, row);
    return entry != sparse_rows_.end() && *entry == row ? sparse_bins_[entry - sparse_rows_.begin()]
                                                        : zero_bin_;
  }

  [[nodiscard]] int bin_count() const { return static_cast<int>(upper_bounds_.size()); }

  /// The cut at the midpoint of bins `low` and `high`. Quantile bins are cut only at their upper bounds.
  [[nodiscard]] Cut find_cut(int low, int high) const {
    const double midpoint = std::midpoint(get_upper_bound(low), get_upper_bound(high));
    const Bin bin = BinSearch<Scalar>{upper_bounds_.data(), midpoint, low, high - low}.find_bin();
    return {is_exact_ && midpoint < get_upper_bound(high) ? midpoint : get_upper_bound(bin), bin};
  }

  /// A search of the bins [low, high) for the value at `fraction` of the distance from `low` to `high`.
  [[nodiscard]] BinSearch<Scalar> make_search(int low, int high, double fraction) const {
    return {upper_bounds_.data(), (1 - fraction) * get_upper_bound(low) + fraction * get_upper_bound(high),
            low, high - low};
  }

  /// Every row's bin. Null for a long column that is almost entirely zero.
  [[nodiscard]] const Bin* dense_bins() const { return dense_bins_.empty() ? nullptr : dense_bins_.data(); }

  /// Whether sparse_rows() and sparse_bins() list the rows outside zero_bin(). A column may have both forms.
  [[nodiscard]] bool is_sparse() const { return is_sparse_; }
  [[nodiscard]] Bin zero_bin() const { return zero_bin_; }
  [[nodiscard]] std::span<const Row> sparse_rows() const { return sparse_rows_; }
  [[nodiscard]] std::span<const Bin> sparse_bins() const { return sparse_bins_; }

 private:
  /// A distinct value and its frequency.
  struct Run {
    Scalar value;
    Index length;
  };

  [[nodiscard]] double get_upper_bound(int bin) const { return static_cast<double>(upper_bounds_[bin]); }

  /// Each bin targets an equal fraction of the remaining samples, so a frequent value uses only one bin.
  void select_bins(const std::vector<Cell<Scalar>>& sorted_cells, Index zero_count, Index remaining_count) {
    std::vector<Run> runs;
    for (const Cell<Scalar>& cell : sorted_cells) {
      if (runs.empty() || runs.back().value != cell.value) runs.push_back({cell.value, 0});
      runs.back().length += cell.row < 0 ? zero_count : 1;
    }
    is_exact_ = std::ssize(runs) <= max_bins;
    upper_bounds_.reserve(std::min(std::ssize(runs), max_bins));
    Index bin_size = 0;
    for (Index run = 0; run < std::ssize(runs); ++run) {
      bin_size += runs[run].length;
      const Index unused_bin_count = max_bins - std::ssize(upper_bounds_);
      const bool is_full = std::ssize(runs) - run <= unused_bin_count ||
                           (unused_bin_count > 1 &&
                            (2 * bin_size + runs[run + 1].length) * unused_bin_count >= 2 * remaining_count);
      if (!is_full) continue;
      upper_bounds_.push_back(runs[run].value);
      remaining_count -= std::exchange(bin_size, 0);
    }
  }

  void store_bins(std::vector<Bin> bins) {
    const Index sample_count = std::ssize(bins);
    const Index nonzero_count = sample_count - std::ranges::count(bins, zero_bin_);
    is_sparse_ = 4 * nonzero_count <= sample_count;
    sparse_rows_.clear();
    sparse_bins_.clear();
    if (is_sparse_) {
      sparse_rows_.reserve(nonzero_count);
      sparse_bins_.reserve(nonzero_count);
      for (Row row = 0; row < sample_count; ++row) {
        if (bins[row] == zero_bin_) continue;
        sparse_rows_.push_back(row);
        sparse_bins_.push_back(bins[row]);
      }
    }
    if (sample_count <= 512 || 32 * nonzero_count > sample_count) dense_bins_ = std::move(bins);
  }

  std::vector<Bin> dense_bins_;
  /// The maximum value of each bin.
  std::vector<Scalar> upper_bounds_;
  std::vector<Row> sparse_rows_;
  std::vector<Bin> sparse_bins_;
  Bin zero_bin_ = 0;
  /// Whether every bin holds one distinct value.
  bool is_exact_ = true;
  bool is_sparse_ = false;
};

/// Reads rows of a column by direct indexing, binary search or a scatter buffer, whichever is cheapest.
template <Real Scalar>
class ColumnReader {
 public:
  explicit ColumnReader(Index sample_count) : buffer_(sample_count) {}

  /// Calls `body(get_bin)`, which is expected to call `get_bin(row)` about `read_count` times.
  template <std::invocable<Bin (*)(Row)> Body>
  void read_bins(const RankedColumn<Scalar>& column, Index read_count, const Body& body) {
    if (const Bin* const bins = column.dense_bins()) [[likely]] {
      body([bins](Row row) { return bins[row]; });
      return;
    }
    const std::span<const Row> rows = column.sparse_rows();
    if (std::ssize(rows) > 16 * read_count) {
      body([&column](Row row) { return column[row]; });
      return;
    }
    Bin* const buffer = buffer_.data();
    const Bin zero_bin = column.zero_bin();
    const Bin* const sparse_bins = column.sparse_bins().data();
    for (std::size_t i = 0; i < rows.size(); ++i) buffer[rows[i]] = sparse_bins[i] ^ zero_bin;
    body([buffer, zero_bin](Row row) { return static_cast<Bin>(buffer[row] ^ zero_bin); });
    for (const Row row : rows) buffer[row] = 0;
  }

 private:
  /// Each row's bin XOR the zero bin. All zeros between calls.
  std::vector<Bin> buffer_;
};

}  // namespace lichen::detail::trees
