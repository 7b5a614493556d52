#pragma once

#include <set>
#include <vector>

#include <lichen/analysis/lasso.hpp>
#include <lichen/report/model_tables.hpp>
#include <lichen/report/options.hpp>

namespace lichen {
namespace detail::report {

/// The number of features, excluding covariates, with a non-zero coefficient in any output.
inline Index count_selected_features(const LassoAnalysisResult& result, Index step) {
  const LassoPath& path = result.fit.path;
  std::set<Index> features;
  for (const int column : get_row_entries(path.coefficients, step).columns) {
    if (const Index j = column % path.feature_count(); j < result.data.x.cols()) features.insert(j);
  }
  return std::ssize(features);
}

/// The non-zero coefficients at the selected step or, without cross-validation, at every step.
inline ResultTable make_coefficient_table(const LassoFit& fit, const Dataset& data) {
  const Ids names = make_predictor_names(data);
  std::vector<double> steps;
  Ids features;
  Indices outputs;
  std::vector<double> coefficients;
  for (const Index step : fit.fold_count > 0 ? Indices{fit.selected_step} : all_indices(fit.path.size())) {
    const SparseRow row = get_row_entries(fit.path.coefficients, step);
    for (Index k = 0; k < row.size(); ++k) {
      steps.push_back(static_cast<double>(step + 1));
      features.push_back(names[row.columns[k] % fit.features()]);
      outputs.push_back(row.columns[k] / fit.features());
      coefficients.push_back(row.values[k]);
    }
  }
  ResultTable table{"coefficients", {{"step", steps}, {"feature", features}, {"coefficient", coefficients}}};
  if (fit.path.output_count() > 1) table.add_column("class", select(data.recipe.classes, outputs));
  return table;
}

}  // namespace detail::report

/// The path, the coefficients and the ranking.
inline std::vector<ResultTable> make_tables(const LassoAnalysisResult& result) {
  using namespace detail::report;
  const LassoFit& fit = result.fit;
  const Indices steps = all_indices(fit.path.size());
  std::vector<ResultTable> tables{
      {"path"}, make_coefficient_table(fit, result.data), make_ranking_table("importance", result.ranking)};
  tables[0]
      .add_column("step", steps, [](Index step) { return step + 1; })
      .add_column("penalty", fit.path.penalties)
      .add_column("features", steps, [&](Index step) { return count_selected_features(result, step); });
  for (Index k = 0; k < fit.path.output_count(); ++k) {
    tables[0].add_column(
        fit.path.output_count() > 1 ? "intercept_" + result.data.recipe.classes[k] : "intercept", steps,
        [&](Index step) { return fit.path.get_intercept(step, k); });
  }
  if (fit.fold_count > 0) {
    tables[0].add_column("error", fit.errors).add_column("standard_error", fit.standard_errors);
    add_ranked_column(tables[2], result.ranking, "entry_penalty", result.entry_penalties);
  }
  return tables;
}

/// The selected model, its out-of-fold score and its top features.
inline Summary make_summary(const LassoAnalysisResult& result, const ReportOptions& /*options*/ = {}) {
  using namespace detail::report;
  const LassoFit& fit = result.fit;
  const std::string& trait = result.data.design.trait;
  Summary summary{
      fit.fold_count == 0
          ? std::format("Followed {} penalties for '{}'. A score is the largest penalty that selects it.",
                        fit.path.size(), trait)
          : std::format("Cross-validation chose a model of '{}' with {}.", trait,
                        format_count(count_selected_features(result, fit.selected_step), "feature"))};
  if (result.validation) summary[0] += ' ' + describe_nested_validation(*result.validation, result.data);
  summary.push_back(describe_top_scores(result.ranking));
  return summary;
}

}  // namespace lichen
