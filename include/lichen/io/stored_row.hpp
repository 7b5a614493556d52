#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/parallel.hpp>

namespace lichen::detail {

/// The non-zeros of a row, in the narrowest types that represent them exactly. A count then takes 2 to 4
/// bytes until it is copied to the sparse matrix, where it takes 12.
template <Double Scalar>
class StoredRow {
 public:
  StoredRow() = default;

  /// `columns` must be strictly increasing.
  StoredRow(std::span<const int> columns, std::span<const Scalar> values) {
    if (columns.empty()) return;
    if (columns.back() + 1 == std::ssize(columns)) {
      columns_ = ContiguousColumns{columns.back() + 1};
    } else if (columns.back() <= std::numeric_limits<std::uint16_t>::max()) {
      columns_.template emplace<std::vector<std::uint16_t>>(columns.begin(), columns.end());
    } else {
      columns_.template emplace<std::vector<int>>(columns.begin(), columns.end());
    }
    if (are_representable<std::uint16_t>(values)) {
      values_.template emplace<std::vector<std::uint16_t>>(values.begin(), values.end());
    } else if (are_representable<int>(values)) {
      values_.template emplace<std::vector<int>>(values.begin(), values.end());
    } else {
      values_.template emplace<std::vector<Scalar>>(values.begin(), values.end());
    }
  }

  [[nodiscard]] Index size() const {
    return std::visit([](const auto& values) { return std::ssize(values); }, values_);
  }

  /// Calls visit(column, value) for each non-zero in the columns of `band`, in column order.
  template <std::invocable<int, Scalar> Visit>
  void for_each_entry(Range band, const Visit& visit) const {
    const auto visit_band = [&](const auto& columns, const auto& values) {
      const Index end = find_offset(columns, band.end());
      for (Index k = find_offset(columns, band.begin); k < end; ++k) visit(columns[k], values[k]);
    };
    std::visit(visit_band, columns_, values_);
  }

 private:
  /// The columns 0, 1, ..., count - 1, which need no storage.
  struct ContiguousColumns {
    int count;

    int operator[](Index offset) const { return static_cast<int>(offset); }
  };

  /// The offset of the first of `columns` that is not below `column`.
  static Index find_offset(ContiguousColumns columns, Index column) {
    return std::min<Index>(column, columns.count);
  }

  template <std::integral Integer>
  static Index find_offset(const std::vector<Integer>& columns, Index column) {
    if (column == 0) return 0;
    if (columns.empty() || columns.back() < column) return std::ssize(columns);
    return std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
  }

  template <std::integral Integer>
  static bool are_representable(std::span<const Scalar> values) {
    return std::ranges::all_of(values, [](Scalar value) {
      return value >= 0 && value <= std::numeric_limits<Integer>::max() &&
             static_cast<Integer>(value) == value;
    });
  }

  std::variant<std::vector<std::uint16_t>, std::vector<int>, ContiguousColumns> columns_;
  std::variant<std::vector<std::uint16_t>, std::vector<int>, std::vector<Scalar>> values_;
};

/// Collects the cells of one row at a time, and reuses its buffers.
template <Double Scalar>
class RowBuilder {
 public:
  /// Must precede `add`, with at least the number of cells in the row.
  void reserve(Index cell_count) {
    columns_.resize(std::max<std::size_t>(columns_.size(), cell_count));
    values_.resize(columns_.size());
  }

  void add(Index column, Scalar value) {
    columns_[size_] = static_cast<int>(column);
    values_[size_] = value;
    size_ += value != 0 ? 1 : 0;
  }

  /// The number of non-zeros added so far.
  [[nodiscard]] std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

  /// Returns the row and clears the builder.
  StoredRow<Scalar> build() {
    const std::size_t count = std::exchange(size_, 0);
    return {{columns_.data(), count}, {values_.data(), count}};
  }

 private:
  std::vector<int> columns_;
  std::vector<Scalar> values_;
  std::size_t size_ = 0;
};

/// Throws as soon as a table exceeds the index type of the sparse matrix or the memory limit.
inline void require_table_capacity(Index nonzero_count, Index id_count) {
  constexpr std::string_view remedy = "Remove rare features or some samples before exporting it";
  require(std::max(nonzero_count, id_count) <= std::numeric_limits<int>::max(),
          DiagnosticCode::limit_exceeded, "path",
          "the table exceeds the limit of 2147483647 non-zero cells or IDs. {}", remedy);
  require_memory("path", 14 * static_cast<double>(nonzero_count) + 200 * static_cast<double>(id_count),
                 "the table", remedy);
}

}  // namespace lichen::detail
