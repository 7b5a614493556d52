#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/number.hpp>
#include <lichen/data/ids.hpp>
#include <lichen/data/spelling.hpp>
#include <lichen/data/trait.hpp>

namespace lichen {

/// Whether `cell` is empty, or is a missing-value marker of R, pandas, Excel, INSDC or Qiita.
inline bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 12> markers{"",
                                                     "nan",
                                                     "n/a",
                                                     "#n/a",
                                                     "<na>",
                                                     "not applicable",
                                                     "missing",
                                                     "not collected",
                                                     "not provided",
                                                     "restricted access",
                                                     "unspecified",
                                                     "no_data"};
  const std::string lower = to_lower_case(cell);
  return cell == "NA" || std::ranges::contains(markers, lower) || lower.starts_with("missing: ");
}

/// Named columns of strings, with a row per sample. The type of a column is inferred when it is read.
class Metadata {
 public:
  /// One variable.
  struct Column {
    /// The header.
    std::string name;
    /// The value of each sample.
    std::vector<std::string> cells;
    /// Whether the column is categorical even if its cells are numeric.
    bool is_categorical = false;
    /// Whether only empty cells are missing, so that a marker such as NA is a value.
    bool has_literal_markers = false;

    /// Whether `cell` would be a missing value in this column.
    [[nodiscard]] bool is_missing_cell(std::string_view cell) const {
      return has_literal_markers ? cell.empty() : is_missing(cell);
    }
    /// Whether the sample at `row` has no value.
    [[nodiscard]] bool is_missing_at(Index row) const { return is_missing_cell(cells[row]); }
  };

  Metadata() = default;

  /// The IDs must be unique, and every column must have a cell for each.
  Metadata(Ids sample_ids, std::vector<Column> columns)
      : sample_ids_(std::move(sample_ids)), columns_(std::move(columns)) {
    require_unique(sample_ids_, "sample", "metadata");
    for (const Column& column : columns_) {
      require(column.cells.size() == sample_ids_.size(), DiagnosticCode::size_mismatch, "metadata",
              "column '{}' has {} cells, expected {}", column.name, column.cells.size(), sample_ids_.size());
    }
  }

  /// The ID of each row.
  [[nodiscard]] const Ids& sample_ids() const { return sample_ids_; }
  /// All columns.
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// The column called `name`, or else the one that matches it case-insensitively.
  [[nodiscard]] const Column& column(std::string_view name) const {
    Indices matches = find_indices(std::ssize(columns_), [&](Index i) { return columns_[i].name == name; });
    if (matches.empty()) {
      matches = find_indices(std::ssize(columns_),
                             [&](Index i) { return to_lower_case(columns_[i].name) == to_lower_case(name); });
    }
    if (matches.empty()) {
      Ids names;
      for (const Column& candidate : columns_) names.push_back(candidate.name);
      throw_input_error(DiagnosticCode::unknown_name, "metadata",
                        "the metadata has no column '{}'. Its columns are {}", name,
                        format_quoted_list(names, 30));
    }
    require(matches.size() == 1, DiagnosticCode::duplicate_name, "metadata",
            "the metadata has {} columns named '{}', expected 1. Remove or rename the duplicates",
            matches.size(), name);
    return columns_[matches[0]];
  }

  /// A column as a categorical variable. Throws `ambiguous_input` for two spellings of one level, such as
  /// 'Control' and 'control'.
  template <detail::Deferred = void>
  [[nodiscard]] Labels labels(std::string_view name) const {
    Labels result(get_complete_cells(name));
    detail::require_distinct_spellings(result.levels(), name);
    return result;
  }

  /// A column as a numeric variable.
  [[nodiscard]] Vector numbers(std::string_view name) const {
    const std::vector<std::string>& cells = get_complete_cells(name);
    Vector values(std::ssize(cells));
    for (Index i = 0; i < values.size(); ++i) {
      const std::optional<double> value = parse_number(cells[i]);
      require(
          value.has_value(), DiagnosticCode::invalid_value, "metadata",
          "column '{}' is '{}' for sample '{}', expected a plain number. Correct the cell, or leave it empty",
          name, cells[i], sample_ids_[i]);
      values[i] = *value;
    }
    return values;
  }

  /// A column with its inferred type: numeric if most cells are numbers with more than two distinct values,
  /// and otherwise categorical. Throws `invalid_value` if a mostly numeric column contains text.
  template <detail::Deferred = void>
  [[nodiscard]] Trait trait(std::string_view name) const {
    if (column(name).is_categorical) return labels(name);
    std::vector<double> values;
    std::vector<std::string> numeric_cells;
    for (const std::string& cell : get_complete_cells(name)) {
      const std::optional<double> value = parse_number(cell);
      if (value) values.push_back(*value);
      if (value || is_formatted_number(cell)) numeric_cells.push_back(value ? format_number(*value) : cell);
    }
    const std::size_t sample_count = sample_ids_.size();
    const bool has_many_values =
        2 * numeric_cells.size() > sample_count && Labels(numeric_cells).level_count() > 2;
    const bool has_few_text_cells = values.size() < sample_count && 10 * values.size() >= 9 * sample_count;
    if (has_many_values || has_few_text_cells) return numbers(name);
    return values.size() == sample_count ? Labels(values) : labels(name);
  }

  /// The metadata of `rows`, in that order.
  [[nodiscard]] Metadata select_samples(std::span<const Index> rows) const {
    std::vector<Column> selected;
    selected.reserve(columns_.size());
    for (const Column& source : columns_)
      selected.push_back(
          {source.name, select(source.cells, rows), source.is_categorical, source.has_literal_markers});
    return {select(sample_ids_, rows), std::move(selected)};
  }

 private:
  /// Matches cells such as 1,250 or 12%, which must not be read as levels.
  static bool is_formatted_number(std::string_view cell) {
    if (cell.starts_with('-')) cell.remove_prefix(1);
    return cell.find_first_of("0123456789") == 0 &&
           cell.find_first_not_of("0123456789.,% \u00A0\u202F") == std::string_view::npos;
  }

  [[nodiscard]] const std::vector<std::string>& get_complete_cells(std::string_view name) const {
    const Column& source = column(name);
    const std::vector<std::string>& cells = source.cells;
    for (Index i = 0; i < std::ssize(cells); ++i) {
      require(!source.is_missing_at(i), DiagnosticCode::missing_value, "metadata",
              "column '{}' has no value for sample '{}'. Exclude that sample first, with complete_cases",
              name, sample_ids_[i]);
    }
    return cells;
  }

  Ids sample_ids_;
  std::vector<Column> columns_;
};

}  // namespace lichen
