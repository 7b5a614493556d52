#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <lichen/io/formats/biom.hpp>

namespace lichen::detail {

/// The lists in the "data" field of BIOM 1.0: (row, column, value) triplets, or dense rows. "matrix_type" may
/// come after "data", so the lists are stored as triplets until one of them cannot be a triplet.
template <Double Scalar>
class BiomData {
 public:
  void add_list(std::span<const Scalar> list) {
    if (rows_.empty() && list.size() == 3 && is_index(list[0]) && is_index(list[1])) {
      triplets_.push_back({static_cast<int>(list[0]), static_cast<int>(list[1]), list[2]});
    } else {
      if (rows_.empty()) first_non_triplet_ = std::ssize(triplets_) + 1;
      convert_triplets_to_rows();
      add_dense_row(list);
    }
    require_table_capacity(std::ssize(triplets_) + nonzero_count_, std::ssize(rows_));
  }

  /// Moves the lists into `table` as triplets. Its IDs must be set.
  void move_sparse_to(StoredTable<Scalar>& table) {
    require(rows_.empty(), DiagnosticCode::malformed_file, "path",
            "entry {} of the sparse 'data' is not [row, column, value]. Export the table again",
            first_non_triplet_);
    if (!std::ranges::is_sorted(triplets_, {}, &Triplet::row))
      std::ranges::sort(triplets_, {}, &Triplet::row);
    std::vector<BiomCell> cells;
    for (Index row = 0; row < std::ssize(table.row_ids); ++row) {
      for (cells.clear(); !triplets_.empty() && triplets_.front().row == row; triplets_.pop_front())
        cells.push_back({triplets_.front().column, triplets_.front().value});
      add_biom_row(table, cells, builder_);
    }
    if (triplets_.empty()) return;
    throw_input_error(DiagnosticCode::out_of_range, "path",
                      "'data' has a value in row {}, outside the table's shape. Export the table again",
                      triplets_.front().row);
  }

  /// Moves the lists into `table` as dense rows. Its IDs must be set.
  void move_dense_to(StoredTable<Scalar>& table) {
    convert_triplets_to_rows();
    require(rows_.size() == table.row_ids.size() && !is_ragged_ && width_ == table.column_ids.size(),
            DiagnosticCode::size_mismatch, "path",
            "the dense 'data' does not have the table's shape, expected {} rows of {} values. Export the "
            "table again",
            table.row_ids.size(), table.column_ids.size());
    table.rows = std::move(rows_);
  }

 private:
  struct Triplet {
    int row;
    int column;
    Scalar value;
  };

  static bool is_index(Scalar number) {
    return number >= 0 && number <= std::numeric_limits<int>::max() && number == std::floor(number);
  }

  void convert_triplets_to_rows() {
    for (; !triplets_.empty(); triplets_.pop_front()) {
      const auto [first, second, third] = triplets_.front();
      add_dense_row(std::array{static_cast<Scalar>(first), static_cast<Scalar>(second), third});
    }
  }

  void add_dense_row(std::span<const Scalar> values) {
    is_ragged_ = is_ragged_ || (!rows_.empty() && values.size() != width_);
    width_ = values.size();
    builder_.reserve(std::ssize(values));
    for (Index column = 0; column < std::ssize(values); ++column) builder_.add(column, values[column]);
    nonzero_count_ += rows_.emplace_back(builder_.build()).size();
  }

  std::deque<Triplet> triplets_;
  std::vector<StoredRow<Scalar>> rows_;
  RowBuilder<Scalar> builder_;
  /// Numbered from 1.
  Index first_non_triplet_ = 0;
  Index nonzero_count_ = 0;
  std::size_t width_ = 0;
  bool is_ragged_ = false;
};

}  // namespace lichen::detail
