#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <lichen/forest/ranked_column.hpp>

namespace lichen::detail::trees {

/// The non-zero entries of the rare features, in one contiguous array. A small node reads a few values of
/// many features, so cache misses dominate its cost. In this form a table of rare taxa fits in cache.
template <Real Scalar>
class PackedLists {
 public:
  /// Each list is padded to a multiple of this length, with a sentinel row that belongs to no node.
  static constexpr int unroll_factor = 4;

  struct Entry {
    std::uint32_t row : 24;
    std::uint32_t bin : 8;
  };

  struct List {
    Index begin = 0;
    /// The maximum value marks a feature without a packed list.
    std::int32_t size = std::numeric_limits<std::int32_t>::max();
    Bin zero_bin = 0;
    /// Whether the column also stores every row's bin.
    bool is_dense = false;
  };

  PackedLists() = default;

  PackedLists(std::span<const RankedColumn<Scalar>> columns, Index sample_count) : lists_(columns.size()) {
    for (std::size_t j = 0; j < columns.size() && sample_count <= max_row; ++j) {
      const std::span<const Row> rows = columns[j].sparse_rows();
      if (!columns[j].is_sparse() || rows.size() > max_list_size) continue;
      const Index begin = std::ssize(entries_);
      for (std::size_t i = 0; i < rows.size(); ++i)
        entries_.push_back({static_cast<std::uint32_t>(rows[i]) & max_row, columns[j].sparse_bins()[i]});
      while (entries_.size() % unroll_factor != 0)
        entries_.push_back({static_cast<std::uint32_t>(sample_count) & max_row, 0});
      lists_[j] = {begin, static_cast<std::int32_t>(std::ssize(entries_) - begin), columns[j].zero_bin(),
                   columns[j].dense_bins() != nullptr};
    }
  }

  [[nodiscard]] const List& operator[](Index feature) const { return lists_[feature]; }
  [[nodiscard]] const Entry* entries() const { return entries_.data(); }

 private:
  static constexpr std::uint32_t max_row = (1U << 24) - 1;
  static constexpr std::size_t max_list_size = 512;

  std::vector<List> lists_;
  std::vector<Entry> entries_;
};

}  // namespace lichen::detail::trees
