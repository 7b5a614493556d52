#pragma once

#include <algorithm>
#include <string_view>

#include <lichen/io/join.hpp>
#include <lichen/io/known_ids.hpp>
#include <lichen/io/stored_table.hpp>

namespace lichen::detail {

/// Determines what the rows are from the known samples, or else the known features, or else the header. With
/// IDs such as 1, 2, 3 both axes can match, and then one must match much better. `source` names the table.
template <Double Scalar>
Rows resolve_orientation(const StoredTable<Scalar>& table, const KnownIds& known, std::string_view source,
                         Notices& notices) {
  bool matches_both_axes = false;
  for (const Rows kind : {Rows::samples, Rows::features}) {
    const Ids& ids = kind == Rows::samples ? known.samples : known.features;
    if (ids.empty()) continue;
    const double row_similarity = compute_jaccard_index(table.row_ids, ids);
    const double column_similarity = compute_jaccard_index(table.column_ids, ids);
    const double low = std::min(row_similarity, column_similarity);
    const double high = std::max(row_similarity, column_similarity);
    if (high > 4 * low || (high == 1 && low < 1))
      return (row_similarity > column_similarity) == (kind == Rows::samples) ? Rows::samples : Rows::features;
    matches_both_axes = matches_both_axes || low > 0;
  }
  if (table.orientation) return *table.orientation;
  require(!matches_both_axes, DiagnosticCode::ambiguous_input, "tables",
          "{}: the same IDs name rows and columns, so either could be the samples. Write 'sample-id' or "
          "'feature-id' in the first cell, to state what the rows are",
          source);
  add_notice(
      notices, DiagnosticCode::orientation_assumed, "tables",
      "Assumed that the rows of {} are features. If they are samples, write 'sample-id' in its first cell.",
      source);
  return Rows::features;
}

}  // namespace lichen::detail
