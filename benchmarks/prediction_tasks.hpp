#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <lichen/data/new_samples.hpp>
#include <lichen/io/study.hpp>
#include <lichen/stats/cross_validation.hpp>

/// A real study whose metadata has the columns `trait`, `fold_1` and `fold_2`, and perhaps `subject`.
struct PredictionTask {
  lichen::Study study;
  lichen::StudyDesign design;
  bool has_classes = false;
};

/// Fits the first study, and returns a row of predictions for each sample of the second.
using StudyPredictor =
    std::function<lichen::Matrix(const lichen::Study&, const lichen::StudyDesign&, const lichen::Study&)>;

inline PredictionTask read_prediction_task(const std::filesystem::path& directory) {
  using namespace lichen;
  PredictionTask task{
      read_study({.tables = {directory / "table.tsv.gz"}, .metadata = directory / "metadata.tsv"}),
      {.trait = "trait"}};
  if (std::ranges::contains(task.study.metadata.columns(), "subject", &Metadata::Column::name))
    task.design.subjects = "subject";
  task.has_classes = std::holds_alternative<Labels>(task.study.metadata.trait("trait"));
  return task;
}

/// The mean over both splits of the folds' mean AUC, or of the pooled R^2.
inline double score_prediction_task(const PredictionTask& task, const StudyPredictor& predict) {
  using namespace lichen;
  const Outcome outcome(task.study.metadata.trait("trait"));
  double score = 0;
  for (const char* const split : {"fold_1", "fold_2"}) {
    const Labels labels = task.study.labels(split);
    Folds folds(labels.level_count());
    Matrix predictions(outcome.size(), outcome.output_count());
    for (Index k = 0; k < labels.level_count(); ++k) {
      Fold& fold = folds[k];
      for (Index i = 0; i < outcome.size(); ++i)
        (labels.codes()[i] == k ? fold.held_out : fold.training).push_back(i);
      const Matrix values = predict(task.study.select_samples(fold.training), task.design,
                                    task.study.select_samples(fold.held_out));
      require_size("predictions", "rows", values.rows(), std::ssize(fold.held_out));
      detail::store_fold_predictions(values.data(), fold, predictions);
    }
    score += detail::score_folds(outcome, folds, predictions).score / 2;
  }
  return score;
}

/// The task directories in `directory`, sorted, or none if it does not exist.
inline std::vector<std::filesystem::path> list_prediction_tasks(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> tasks;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    if (entry.is_directory()) tasks.push_back(entry.path());
  }
  std::ranges::sort(tasks);
  return tasks;
}
