#pragma once

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/data/study.hpp>

namespace lichen {
namespace detail {

/// A parsed condition such as "age<30".
struct Condition {
  std::string column;
  std::string_view comparison;
  std::string value;
};

inline std::string copy_trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return std::string(text);
}

/// Splits at the first operator that follows the name of a column, since names and values may contain
/// operators too.
inline Condition parse_condition(std::string_view text, const Metadata& metadata) {
  constexpr std::array<std::string_view, 7> comparisons{"!=", "==", "<=", ">=", "=", "<", ">"};
  std::optional<Condition> first;
  for (std::size_t i = 1; i < text.size(); ++i) {
    const auto* const comparison = std::ranges::find_if(
        comparisons, [&](std::string_view name) { return text.substr(i).starts_with(name); });
    if (comparison == comparisons.end()) continue;
    Condition condition{copy_trimmed(text.substr(0, i)), *comparison == "==" ? "=" : *comparison,
                        copy_trimmed(text.substr(i + comparison->size()))};
    const auto is_named = [&](const Metadata::Column& column) {
      return to_lower_case(column.name) == to_lower_case(condition.column);
    };
    if (std::ranges::any_of(metadata.columns(), is_named)) return condition;
    if (!first) first = condition;
  }
  require(first.has_value(), DiagnosticCode::invalid_value, "where",
          "`where` is '{}', expected a column, one of = != < > <= >=, and a value, such as 'age<30'", text);
  return *first;
}

/// The level of each cell: its number in canonical form if the column is numeric, or empty if it is missing.
template <Deferred = void>
Ids get_cell_levels(const Metadata::Column& column) {
  const bool is_numeric =
      !column.is_categorical && std::ranges::all_of(column.cells, [&](const std::string& cell) {
        return column.is_missing_cell(cell) || parse_number(cell);
      });
  Ids levels = column.cells;
  for (std::string& level : levels) {
    if (column.is_missing_cell(level)) {
      level.clear();
    } else if (is_numeric) {
      level = format_number(parse_number(level).value_or(0));
    }
  }
  return levels;
}

/// Whether each sample meets a condition with = or !=.
template <Deferred = void>
std::vector<bool> compare_levels(const Metadata::Column& column, const Condition& condition) {
  const Ids cells = get_cell_levels(column);
  Ids levels = Labels(cells).levels();
  std::erase(levels, "");
  require_distinct_spellings(levels, column.name);
  std::string value = column.is_missing_cell(condition.value) ? "" : condition.value;
  if (const std::optional<double> number = parse_number(value);
      number && !std::ranges::contains(levels, value))
    value = format_number(*number);
  require(value.empty() || std::ranges::contains(levels, value), DiagnosticCode::unknown_name, "where",
          "`where` names the level '{}' of column '{}', whose levels are {}", condition.value, column.name,
          format_quoted_list(levels, 30));
  std::vector<bool> matches(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i)
    matches[i] = condition.comparison == "=" ? cells[i] == value : !cells[i].empty() && cells[i] != value;
  return matches;
}

/// Whether each sample meets a condition with <, >, <= or >=.
inline std::vector<bool> compare_numbers(const Metadata::Column& column, const Condition& condition) {
  const std::optional<double> limit = parse_number(condition.value);
  require(limit.has_value(), DiagnosticCode::invalid_value, "where",
          "`where` compares column '{}' by {} with '{}', expected a number", column.name,
          condition.comparison, condition.value);
  std::vector<bool> matches(column.cells.size());
  for (Index i = 0; i < std::ssize(matches); ++i) {
    if (column.is_missing_at(i)) continue;
    const std::optional<double> value = parse_number(column.cells[i]);
    require(value.has_value(), DiagnosticCode::invalid_value, "where",
            "`where` compares column '{}' by {}, and it contains '{}', expected only numbers", column.name,
            condition.comparison, column.cells[i]);
    const bool is_below = *value < *limit;
    matches[i] = *value == *limit ? condition.comparison.ends_with('=')
                                  : is_below == condition.comparison.starts_with('<');
  }
  return matches;
}

}  // namespace detail

/// The study of the samples that meet every condition of `where`: a metadata column, one of = != < > <= >=,
/// and a value. A missing value meets only "COL=NA". Conditions in Study::selection are not applied again.
template <detail::Deferred = void>
Study select_where(const Study& study, std::vector<std::string> where) {
  std::erase_if(where, [&](const std::string& text) { return std::ranges::contains(study.selection, text); });
  if (where.empty()) return study;
  require(!study.metadata.columns().empty(), DiagnosticCode::missing_input, "metadata",
          "`where` is '{}', which requires `metadata`", where[0]);
  const Index sample_count = std::ssize(study.sample_ids());
  Indices rows = all_indices(sample_count);
  for (const std::string& text : where) {
    const detail::Condition condition = detail::parse_condition(text, study.metadata);
    const Metadata::Column& column = study.metadata.column(condition.column);
    const std::vector<bool> matches = condition.comparison == "=" || condition.comparison == "!="
                                          ? detail::compare_levels(column, condition)
                                          : detail::compare_numbers(column, condition);
    std::erase_if(rows, [&](Index i) { return !matches[i]; });
  }
  require(!rows.empty(), DiagnosticCode::empty_input, "where",
          "`where` leaves no samples: none of the {} meets {}{}", sample_count,
          where.size() > 1 ? "all of " : "", format_quoted_list(where));
  Study selected = study.select_samples(rows);
  selected.selection.append_range(where);
  add_notice(selected.notices, DiagnosticCode::samples_selected, "where", "Selected the {} of {} with {}.",
             rows.size(), format_count(sample_count, "sample"), format_quoted_list(where));
  return selected;
}

}  // namespace lichen
