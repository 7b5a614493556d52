#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include <lichen/analysis/network.hpp>
#include <lichen/report/model_tables.hpp>
#include <lichen/report/options.hpp>

namespace lichen {

/// The losses by epoch, each sample's prediction, and the ranking.
inline std::vector<ResultTable> make_tables(const NetworkAnalysisResult& result) {
  using namespace detail::report;
  const TrainingHistory& history = result.fit.history();
  std::vector<double> validation_losses = history.validation_losses;
  validation_losses.resize(history.training_losses.size(), std::numeric_limits<double>::quiet_NaN());
  std::vector<ResultTable> tables{{"training"}, {"fitted"}};
  tables[0]
      .add_column("epoch", all_indices(std::ssize(history.training_losses)),
                  [](Index epoch) { return epoch + 1; })
      .add_column("training_loss", history.training_losses)
      .add_column("validation_loss", validation_losses);
  tables[1]
      .add_column("sample", result.data.study.sample_ids())
      .add_column("held_out", all_indices(result.data.x.rows()), [&](Index i) {
        return std::ranges::binary_search(history.samples.held_out, i) ? "yes" : "no";
      });
  add_prediction_columns(tables[1], result.data.trait, result.predictions);
  if (result.interval) {
    add_matrix_column(tables[1], "sd", result.interval->sd, 0);
    add_matrix_column(tables[1], "low_95", result.interval->low, 0);
    add_matrix_column(tables[1], "high_95", result.interval->high, 0);
  }
  if (result.ranking) tables.push_back(make_ranking_table("importance", *result.ranking));
  return tables;
}

/// The epochs, the out-of-fold score and the top features.
inline Summary make_summary(const NetworkAnalysisResult& result, const ReportOptions& /*options*/ = {}) {
  const TrainingHistory& history = result.fit.history();
  Summary summary{
      std::format("Trained a network to predict '{}' for {}, and kept epoch {}.", result.data.design.trait,
                  format_count(std::ssize(history.training_losses), "epoch"), history.best_epoch + 1)};
  if (result.validation)
    summary.push_back(detail::report::describe_nested_validation(*result.validation, result.data));
  if (result.ranking) summary.push_back(detail::report::describe_top_scores(*result.ranking));
  return summary;
}

}  // namespace lichen
