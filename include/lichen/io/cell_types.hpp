#pragma once

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/io/decimal_marks.hpp>
#include <lichen/io/layout.hpp>

// What the first rows of a delimited file show about a column.

namespace lichen::detail {

inline bool is_number_cell(std::string_view cell) {
  return DecimalMarks(' ').parse_cell(cell, 0).has_value();
}

/// Whether `cell` is a word, as opposed to a number in any format or a missing value.
inline bool is_text_cell(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-.,%' \u00A0\u202F") != std::string_view::npos &&
         !is_number_cell(cell) && !is_missing(cell);
}

/// Whether a column has no number in `rows`, and some text.
inline bool is_text_column(const std::vector<SplitRow>& rows, Index column) {
  return std::ranges::none_of(rows,
                              [&](const SplitRow& row) { return is_number_cell(row.get_cell(column)); }) &&
         std::ranges::any_of(rows, [&](const SplitRow& row) { return is_text_cell(row.get_cell(column)); });
}

inline bool has_distinct_cells(const std::vector<SplitRow>& rows, Index column) {
  std::set<std::string_view> cells;
  return std::ranges::all_of(rows,
                             [&](const SplitRow& row) { return cells.insert(row.get_cell(column)).second; });
}

/// The number of `rows` whose cell in `column` is in `ids`.
inline Index count_known_cells(const std::vector<SplitRow>& rows, Index column, const IdIndex& ids) {
  return std::ranges::count_if(rows, [&](const SplitRow& row) { return ids.contains(row.get_cell(column)); });
}

}  // namespace lichen::detail
