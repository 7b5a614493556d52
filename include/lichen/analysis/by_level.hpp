#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/resolved_design.hpp>
#include <lichen/data/selection.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen {

/// The result of `run_by_level`.
template <std::move_constructible Result>
struct LevelResults {
  /// The metadata column.
  std::string column;
  /// The levels that could be analysed, in ascending order.
  Ids levels{};
  /// The number of samples of each, before the analysis excluded any.
  Indices sample_counts{};
  /// One for each of `levels`.
  std::vector<Result> results{};
  /// The p-value of each level. Empty unless every result has one.
  std::vector<double> p_values{};
  /// Adjusted for the number of levels, by Holm's method.
  std::vector<double> p_adjusted{};
  /// Those of the whole study, then those of each level.
  Notices notices{};
};

/// The largest number of levels that `run_by_level` accepts.
inline constexpr Index max_analysed_levels = 100;

namespace detail {

/// The samples of `study` that `design` selects and that have a value for `column`.
template <Deferred = void>
Study select_pooled_samples(const Study& study, const StudyDesign& design, const std::string& column) {
  Study pooled = select_where(study, design.where);
  const Metadata::Column* const values = &pooled.metadata.column(column);
  for (const std::string& name : {design.trait, design.cohort, design.interaction}) {
    require(
        name.empty() || &pooled.metadata.column(name) != values, DiagnosticCode::incompatible_options, "by",
        "`by` is '{}', which is also `trait`, `cohort` or `interaction`, and is constant within each level",
        column);
  }
  if (!design.trait.empty()) pooled = select_complete_cases(pooled, design);
  return complete_cases(std::move(pooled), {column});
}

/// The level of each sample, with numbers in numeric order.
template <Deferred = void>
Labels make_split_labels(const Metadata& metadata, const std::string& column) {
  const Metadata::Column& values = metadata.column(column);
  const bool is_numeric =
      !values.is_categorical && std::ranges::all_of(values.cells, [](const std::string& cell) {
        return parse_number(cell).has_value();
      });
  std::vector<double> numbers;
  if (is_numeric) {
    const Vector parsed = metadata.numbers(column);
    numbers.assign(parsed.data(), parsed.data() + parsed.size());
  }
  Labels labels = is_numeric ? Labels(numbers) : metadata.labels(column);
  require(labels.level_count() <= max_analysed_levels, DiagnosticCode::limit_exceeded, "by",
          "`by` is '{}', which has {} levels, expected at most {}", column, labels.level_count(),
          max_analysed_levels);
  return labels;
}

/// Whether an error describes the samples, so that another level may not have it.
inline bool is_design_error(const InputError& error) {
  using enum DiagnosticCode;
  return std::ranges::contains(
             std::array{wrong_class_count, constant_input, too_few_samples, confounded, empty_input},
             error.code()) ||
         (error.code() == unknown_name && error.parameter() == "reference");
}

/// Appends the notices of each level that are new. One that not every level has is prefixed with its level.
inline void merge_level_notices(const std::string& column, const Ids& levels,
                                const std::vector<Notices>& sources, Notices& merged) {
  for (std::size_t k = 0; k < levels.size(); ++k) {
    for (Diagnostic notice : sources[k]) {
      if (notice.code == DiagnosticCode::samples_selected && notice.parameter == "by") continue;
      const auto has_notice = [&](const Notices& notices) { return std::ranges::contains(notices, notice); };
      if (!std::ranges::all_of(sources, has_notice))
        notice.message.insert(0, std::format("{}={}: ", column, levels[k]));
      if (!has_notice(merged)) merged.push_back(std::move(notice));
    }
  }
}

/// Sets the p-values of `output`, if each of its results has one.
template <std::move_constructible Result>
void adjust_level_p_values(LevelResults<Result>& output) {
  if constexpr (requires(const Result& result) { std::optional<double>(result.p_value); }) {
    Vector p_values(std::ssize(output.results));
    for (Index k = 0; k < p_values.size(); ++k) {
      const std::optional<double> p_value = output.results[k].p_value;
      if (!p_value || std::isnan(*p_value)) return;
      p_values[k] = *p_value;
    }
    const Vector adjusted = holm_adjust(p_values);
    output.p_values.assign(p_values.begin(), p_values.end());
    output.p_adjusted.assign(adjusted.begin(), adjusted.end());
  }
}

}  // namespace detail

/// Calls `analyse` on the samples of each level of the metadata column `by`, among those that `design`
/// selects. Each study has them all as Study::pooled, so every level has the same features and depth
/// threshold. A level whose samples allow no analysis is skipped with a notice, unless all are.
template <std::invocable<const Study&> Analyse>
LevelResults<std::invoke_result_t<const Analyse&, const Study&>> run_by_level(const Study& study,
                                                                              const StudyDesign& design,
                                                                              const std::string& by,
                                                                              const Analyse& analyse) {
  const auto pooled = std::make_shared<const Study>(detail::select_pooled_samples(study, design, by));
  const Labels labels = detail::make_split_labels(pooled->metadata, by);
  LevelResults<std::invoke_result_t<const Analyse&, const Study&>> output{
      .column = pooled->metadata.column(by).name, .notices = pooled->notices};
  std::vector<Notices> level_notices;
  std::optional<Diagnostic> first_error;
  const std::vector<Indices> members = labels.members();
  for (Index k = 0; k < labels.level_count(); ++k) {
    const std::string condition = output.column + '=' + labels.levels()[k];
    Study subset = pooled->select_samples(members[k]);
    subset.pooled = pooled;
    subset.selection.push_back(condition);
    add_notice(subset.notices, DiagnosticCode::samples_selected, "by", "Selected the {} of {} with '{}'.",
               members[k].size(), format_count(labels.size(), "sample"), condition);
    try {
      level_notices.push_back(output.results.emplace_back(analyse(subset)).notices);
      output.levels.push_back(labels.levels()[k]);
      output.sample_counts.push_back(std::ssize(members[k]));
    } catch (const InputError& error) {
      if (!detail::is_design_error(error)) throw;
      const std::string message = std::format("for '{}', {}", condition, error.diagnostic().message);
      if (!first_error)
        first_error = {error.code(), error.parameter(), "no level of `by` can be analysed: " + message};
      add_notice(output.notices, DiagnosticCode::analysis_skipped, "by", "Skipped a level: {}.", message);
    }
  }
  if (first_error && output.results.empty()) throw InputError(*first_error);
  detail::adjust_level_p_values(output);
  detail::merge_level_notices(output.column, output.levels, level_notices, output.notices);
  return output;
}

}  // namespace lichen
