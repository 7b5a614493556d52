#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <lichen/compositional/study.hpp>
#include <lichen/io/join.hpp>

// Published tables of responses, such as the concentrations of metabolites.

namespace lichen {

/// The transform of a response.
enum class ResponseTransform {
  automatic,  ///< `log` for a non-negative response whose skewness is above 1 and is reduced by it.
  log,        ///< The natural logarithm, with half the minimum positive value for each zero.
  none        ///< The values as given.
};

/// The names of the transforms of responses.
inline constexpr EnumNames<ResponseTransform, 3> response_transform_names{"response_transform",
                                                                          {"auto", "log", "none"}};

namespace detail {

/// Of the values that are not NaN. 0 if they are constant.
inline double compute_skewness(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  double cubes = 0;
  for (const double value : values) {
    squares += std::pow(value - mean, 2);
    cubes += std::pow(value - mean, 3);
  }
  return squares > 0 ? cubes * std::sqrt(count) / std::pow(squares, 1.5) : 0;
}

/// Returns the transform that was applied, `log` or `none`.
inline ResponseTransform transform_response(std::vector<double>& values, ResponseTransform transform,
                                            const std::string& name) {
  const auto negative = std::ranges::find_if(values, [](double value) { return value < 0; });
  if (transform == ResponseTransform::log && negative != values.end()) {
    throw_input_error(
        DiagnosticCode::negative_value, "response_transform",
        "`response_transform` is 'log', but response '{}' has the value {:g}, expected at least 0", name,
        *negative);
  }
  double min_positive = HUGE_VAL;
  for (const double value : values) min_positive = value > 0 ? std::min(min_positive, value) : min_positive;
  if (transform == ResponseTransform::none || negative != values.end() || std::isinf(min_positive))
    return ResponseTransform::none;
  std::vector<double> logarithms = values;
  for (double& value : logarithms) value = std::log(value == 0 ? min_positive / 2 : value);
  // The logarithm leaves the skewness of two distinct values unchanged, up to rounding.
  if (transform == ResponseTransform::automatic &&
      compute_skewness(values) <= std::max(1.0, std::abs(compute_skewness(logarithms)) + 1e-9))
    return ResponseTransform::none;
  values = std::move(logarithms);
  return ResponseTransform::log;
}

/// Matches cells such as "<0.5", "<LOD" and "n.d.".
inline bool is_below_detection(const std::string& cell) {
  constexpr std::array<std::string_view, 7> markers{"nd", "n.d.", "bdl", "lod", "loq", "blq", "not detected"};
  return cell.starts_with('<') || std::ranges::contains(markers, to_lower_case(cell));
}

/// NaN for a missing value. A value below the detection limit is 0, or the minimum if that is negative.
/// Returns `std::nullopt` for a column of text.
inline std::optional<std::vector<double>> parse_response(const Metadata::Column& column, const Ids& samples) {
  std::vector<double> values(column.cells.size(), std::numeric_limits<double>::quiet_NaN());
  Indices censored_rows;
  Indices text_rows;
  Index number_count = 0;
  double floor = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (const std::optional<double> value = parse_number(column.cells[i])) {
      values[i] = *value;
      floor = std::min(floor, *value);
      ++number_count;
    } else if (!is_missing(column.cells[i])) {
      (is_below_detection(column.cells[i]) ? censored_rows : text_rows).push_back(i);
    }
  }
  if (column.is_categorical || std::ssize(text_rows) > number_count) return std::nullopt;
  if (!text_rows.empty()) {
    throw_input_error(
        DiagnosticCode::invalid_number, "response_table",
        "response '{}' is '{}' for sample '{}', expected a number. Correct the cell, or leave it empty",
        column.name, column.cells[text_rows[0]], samples[text_rows[0]]);
  }
  for (const Index i : censored_rows) values[i] = floor;
  return values;
}

/// `table` with a row per sample. If more of its column names than of its row IDs are among `samples`, it is
/// transposed, and its other columns are omitted.
inline Metadata orient_response_table(const Metadata& table, const Ids& samples) {
  const IdIndex known(samples, "sample");
  const auto is_known = [&](const std::string& id) { return known.contains(id); };
  const auto row_match_count = std::ranges::count_if(table.sample_ids(), is_known);
  const auto column_match_count = std::ranges::count_if(table.columns(), is_known, &Metadata::Column::name);
  require(row_match_count + column_match_count > 0, DiagnosticCode::disjoint_ids, "response_table",
          "`response_table` and the study have no sample in common. Its rows are {}, and the samples are {}",
          format_with_near_matches(table.sample_ids(), samples), format_quoted_list(samples));
  if (row_match_count >= column_match_count) return table;
  Ids ids;
  std::vector<Metadata::Column> responses;
  responses.reserve(table.sample_ids().size());
  for (const std::string& name : table.sample_ids()) responses.push_back({name, {}});
  for (const Metadata::Column& column : table.columns()) {
    if (!is_known(column.name)) continue;
    ids.push_back(column.name);
    for (std::size_t t = 0; t < responses.size(); ++t) responses[t].cells.push_back(column.cells[t]);
  }
  return {std::move(ids), std::move(responses)};
}

/// A study whose metadata has gained the transformed columns of a response table.
struct JoinedResponses {
  Study study;
  Ids responses{};
  /// The responses whose logarithms were taken.
  Ids logarithmic_responses{};
};

/// Joins the columns of `table` that `columns.responses` names, or else all that are numeric and not
/// predictors. Transforms are selected on all of its samples, so that subsets of a study share them.
inline JoinedResponses join_responses(const Study& study, const Metadata& table,
                                      const CompositionalColumns& columns, ResponseTransform transform) {
  const Metadata oriented = orient_response_table(table, (study.pooled ? *study.pooled : study).sample_ids());
  const IdIndex table_rows(oriented.sample_ids(), "sample");
  JoinedResponses joined{filter_samples(
      study, [&](Index i) { return table_rows.contains(study.sample_ids()[i]); }, "response_table",
      "that `response_table` lacks")};
  const Indices rows = find_id_indices(oriented.sample_ids(), joined.study.sample_ids());
  Ids names = compositional::expand_columns(oriented, columns.responses);
  if (names.empty()) {
    for (const Metadata::Column& column : oriented.columns()) names.push_back(column.name);
  }
  require_unique(names, "response", "response_table");
  std::vector<Metadata::Column> merged = joined.study.metadata.columns();
  Ids skipped;
  for (const std::string& name : names) {
    std::optional<std::vector<double>> values = parse_response(oriented.column(name), oriented.sample_ids());
    if (!values || std::ranges::contains(columns.covariates, name) ||
        std::ranges::contains(columns.adjustments, name) || classify_column_name(name)) {
      skipped.push_back(name);
      continue;
    }
    if (transform_response(*values, transform, name) == ResponseTransform::log)
      joined.logarithmic_responses.push_back(name);
    joined.responses.push_back(name);
    std::erase_if(merged, [&](const Metadata::Column& column) { return column.name == name; });
    merged.push_back({name, Ids(rows.size())});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!std::isnan((*values)[rows[i]])) merged.back().cells[i] = format_number((*values)[rows[i]]);
    }
  }
  require(!joined.responses.empty(), DiagnosticCode::empty_input, "response_table",
          "`response_table` has no numeric response among its columns {}", format_quoted_list(names));
  if (!skipped.empty()) {
    add_notice(joined.study.notices, DiagnosticCode::responses_dropped, "response_table",
               "Ignored {} of `response_table` that hold text, IDs or predictors: {}.",
               format_count(std::ssize(skipped), "column"), format_quoted_list(skipped));
  }
  joined.study.metadata = {joined.study.sample_ids(), std::move(merged)};
  return joined;
}

}  // namespace detail
}  // namespace lichen
