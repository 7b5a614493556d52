#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/io/join.hpp>

namespace lichen {

/// All samples and columns of both, matched by ID and by name without case. A cell that neither has is
/// missing. Throws `ambiguous_input` if they disagree on one. `source` names `second` in that message.
template <detail::Deferred = void>
Metadata merge_metadata(const Metadata& first, const Metadata& second,
                        std::string_view source = "the second metadata") {
  Ids samples = first.sample_ids();
  samples.append_range(detail::subtract_ids(second.sample_ids(), samples));
  const Indices rows = detail::find_id_indices(samples, second.sample_ids());
  std::vector<Metadata::Column> columns = first.columns();
  for (Metadata::Column& column : columns) column.cells.resize(samples.size());
  for (const Metadata::Column& column : second.columns()) {
    const auto is_named = [&](const Metadata::Column& other) {
      return to_lower_case(other.name) == to_lower_case(column.name);
    };
    const Index index = std::ranges::find_if(columns, is_named) - columns.begin();
    // Two columns of one name in `second` stay two, so that using either is an error.
    const bool is_new = index >= std::ssize(first.columns());
    if (is_new) columns.emplace_back(column).cells = Ids(samples.size());
    Metadata::Column& merged = is_new ? columns.back() : columns[index];
    merged.is_categorical = merged.is_categorical || column.is_categorical;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      std::string& cell = merged.cells[rows[i]];
      const std::string& value = column.cells[i];
      if (merged.is_missing_at(rows[i])) cell = column.is_missing_at(i) ? "" : value;
      require(
          column.is_missing_at(i) || cell == value ||
              (parse_number(cell) && parse_number(cell) == parse_number(value)),
          DiagnosticCode::ambiguous_input, "metadata",
          "{}: column '{}' is '{}' for sample '{}', and '{}' in another `metadata` file. Correct one, or use "
          "distinct IDs for distinct samples",
          source, column.name, value, samples[rows[i]], cell);
    }
  }
  return {std::move(samples), std::move(columns)};
}

}  // namespace lichen
