#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include <lichen/io/annotations.hpp>
#include <lichen/io/id_checks.hpp>
#include <lichen/io/stored_table.hpp>
#include <lichen/io/utf8.hpp>

// Code common to BIOM's JSON and HDF5 encodings. Its rows are always features, which it calls observations.

namespace lichen::detail {

/// The fields of feature metadata that are searched for lineages.
inline constexpr Index max_biom_field_count = 64;

struct BiomCell {
  Index column = 0;
  double value = 0;
};

/// `axis` is "feature" or "sample".
inline void require_biom_ids(const Ids& ids, std::string_view axis) {
  require(!ids.empty(), DiagnosticCode::empty_input, "path", "the BIOM table has no {}s. Export it again",
          axis);
  for (Index i = 0; i < std::ssize(ids); ++i) {
    require(is_text(ids[i]), DiagnosticCode::unsupported_encoding, "path",
            "the ID of {} {} is not UTF-8 text. Export the table again", axis, i + 1);
  }
  require_valid_ids(ids, axis);
}

/// Appends the next row to `table`, whose IDs must be set. `cells` may be in any order.
template <Double Scalar>
void add_biom_row(StoredTable<Scalar>& table, std::span<BiomCell> cells, RowBuilder<Scalar>& builder) {
  const std::string& feature = table.row_ids[table.rows.size()];
  if (!std::ranges::is_sorted(cells, {}, &BiomCell::column)) std::ranges::sort(cells, {}, &BiomCell::column);
  builder.reserve(std::ssize(cells));
  Index previous = -1;
  for (const auto& [column, value] : cells) {
    require(column >= 0 && column < std::ssize(table.column_ids), DiagnosticCode::out_of_range, "path",
            "feature '{}' has a value in column {}, outside the table's shape. Export the table again",
            feature, column);
    require(column > previous, DiagnosticCode::malformed_file, "path",
            "feature '{}' has two values in sample '{}'. Correct it, and export the table again", feature,
            table.column_ids[column]);
    require(std::isfinite(value), DiagnosticCode::not_finite, "path",
            "feature '{}' has the value {:g} in sample '{}', expected a finite number. Correct it, and "
            "export the table again",
            feature, value, table.column_ids[column]);
    builder.add(column, value);
    previous = column;
  }
  table.rows.push_back(builder.build());
}

}  // namespace lichen::detail
