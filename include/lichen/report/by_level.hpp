#pragma once

#include <algorithm>
#include <concepts>
#include <format>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/analysis/by_level.hpp>
#include <lichen/report/options.hpp>
#include <lichen/report/table.hpp>

namespace lichen {
namespace detail::report {

/// Pads `column` with missing values to `row_count` rows.
inline void pad_column(ResultColumn& column, std::size_t row_count) {
  if (Ids* texts = std::get_if<Ids>(&column.values)) {
    texts->resize(row_count, "NA");
  } else {
    std::get<std::vector<double>>(column.values).resize(row_count, std::numeric_limits<double>::quiet_NaN());
  }
}

inline Ids format_cells(const ResultColumn& column) {
  if (const Ids* texts = std::get_if<Ids>(&column.values)) return *texts;
  const auto& numbers = std::get<std::vector<double>>(column.values);
  Ids cells(numbers.size());
  std::ranges::transform(numbers, cells.begin(),
                         [](double value) { return std::isnan(value) ? "NA" : format_number(value); });
  return cells;
}

/// Appends the rows of `table` to `stacked`, whose first column is the level. Columns are matched by name.
inline void append_level_rows(ResultTable& stacked, const ResultTable& table, const std::string& level) {
  const std::size_t offset = stacked.count_rows();
  for (const ResultColumn& column : table.columns) {
    auto target = std::ranges::find(stacked.columns.begin() + 1, stacked.columns.end(), column.name,
                                    &ResultColumn::name);
    if (target == stacked.columns.end())
      target = stacked.columns.insert(target, {column.name, std::vector<double>{}});
    pad_column(*target, offset);
    auto* const numbers = std::get_if<std::vector<double>>(&target->values);
    if (numbers != nullptr && column.values.index() == target->values.index()) {
      numbers->append_range(std::get<std::vector<double>>(column.values));
      continue;
    }
    if (numbers != nullptr) target->values = format_cells(*target);
    std::get<Ids>(target->values).append_range(format_cells(column));
  }
  const std::size_t row_count = offset + table.count_rows();
  std::get<Ids>(stacked.columns[0].values).resize(row_count, level);
  for (ResultColumn& column : stacked.columns) pad_column(column, row_count);
}

/// Adds the tables of one level to those of the same name in `stacked`.
inline void append_level_tables(std::vector<ResultTable>& stacked, const std::vector<ResultTable>& tables,
                                const std::string& column, const std::string& level) {
  for (const ResultTable& table : tables) {
    auto target = std::ranges::find(stacked, table.name, &ResultTable::name);
    if (target == stacked.end()) target = stacked.insert(target, {table.name, {{column, Ids{}}}});
    append_level_rows(*target, table, level);
    if (std::ranges::contains(table.columns, column, &ResultColumn::name))
      target->columns[0].name = "by_" + column;
  }
}

}  // namespace detail::report

/// The table "levels", then each table of the analysis with the rows of all levels, after a column of the
/// level.
template <std::move_constructible Result>
std::vector<ResultTable> make_tables(const LevelResults<Result>& result) {
  ResultTable levels;
  levels.add_column("samples", result.sample_counts);
  if (!result.p_values.empty())
    levels.add_column("p_value", result.p_values).add_column("p_adjusted", result.p_adjusted);
  levels.name = "levels";
  levels.columns.insert(levels.columns.begin(), {result.column, result.levels});
  std::vector<ResultTable> tables{std::move(levels)};
  for (std::size_t k = 0; k < result.levels.size(); ++k)
    detail::report::append_level_tables(tables, make_tables(result.results[k]), result.column,
                                        result.levels[k]);
  return tables;
}

/// Each level's summary, and the levels that are significant after allowing for their number.
template <std::move_constructible Result>
Summary make_summary(const LevelResults<Result>& result, const ReportOptions& options = {}) {
  Summary summary;
  Ids significant;
  for (std::size_t k = 0; k < result.levels.size(); ++k) {
    Summary level_summary = make_summary(result.results[k], options);
    level_summary.at(0).insert(0, std::format("{}={}: ", result.column, result.levels[k]));
    summary.append_range(level_summary);
    if (!result.p_values.empty() && result.p_adjusted[k] <= significance_level)
      significant.push_back(result.levels[k]);
  }
  if (result.p_values.size() > 1) {
    summary.push_back(std::format(
        "After allowing for the {} levels of '{}', the result is significant for {}.", result.levels.size(),
        result.column, significant.empty() ? "none" : format_quoted_list(significant)));
  }
  return summary;
}

}  // namespace lichen
