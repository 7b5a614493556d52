// Accuracy on the fixed folds of the real studies: each model trains on four folds and predicts the fifth,
// with default options. The case accuracy/MODEL gives the means over all tasks, and task/MODEL/TASK one
// score. peers/prediction.py compares time/TASK with scikit-learn's forest.

#include <map>
#include <sstream>

#include <lichen/analysis/forest.hpp>
#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/lasso.hpp>
#include <lichen/analysis/network.hpp>
#include <lichen/analysis/training.hpp>
#include <lichen/saved/predict.hpp>

#include "prediction_tasks.hpp"
#include "support.hpp"

namespace {

using namespace lichen;

// The options skip only tests, rankings and cross-validation, which do not change a fit.

Matrix predict_with_ensemble(const Study& training, const StudyDesign& design, const Study& held_out) {
  const TrainingResult result = train_model(training, design, {.folds = 0});
  return predict_study(result.fit, result.data.recipe, held_out).values;
}

Matrix predict_with_gp(const Study& training, const StudyDesign& design, const Study& held_out) {
  const GpAnalysisResult result =
      run_gp_analysis(training, design, {.permutations = 1, .folds = 0, .rank_features = false});
  return std::visit(
      [&]<SavableFit Fit>(const Fit& fit) { return predict_study(fit, result.recipe, held_out).values; },
      result.fit);
}

Matrix predict_with_forest(const Study& training, const StudyDesign& design, const Study& held_out) {
  const ForestAnalysisResult result =
      run_forest_analysis(training, design, {.folds = 0, .rank_features = false});
  return predict_study(result.fit, result.data.recipe, held_out).values;
}

Matrix predict_with_network(const Study& training, const StudyDesign& design, const Study& held_out) {
  const NetworkAnalysisResult result = run_network_analysis(training, design, {.rank_features = false});
  return predict_study(result.fit, result.data.recipe, held_out).values;
}

Matrix predict_with_lasso(const Study& training, const StudyDesign& design, const Study& held_out) {
  const LassoAnalysisResult result = run_lasso_analysis(training, design);
  return predict_study(result.fit, result.data.recipe, held_out).values;
}

/// Reports each task's score, and the means of the AUCs and of the R^2s.
void measure_accuracy(benchmark::State& state, const StudyPredictor& predict,
                      const std::vector<std::filesystem::path>& directories) {
  if (directories.empty()) {
    state.SkipWithError("LICHEN_SHARED has no data/studies");
    return;
  }
  std::map<std::string, std::vector<double>> scores;
  for ([[maybe_unused]] const auto step : state) {
    for (const std::filesystem::path& directory : directories) {
      const PredictionTask task = read_prediction_task(directory);
      const double score = score_prediction_task(task, predict);
      state.counters[directory.filename().string()] = score;
      scores[task.has_classes ? "AUC" : "R2"].push_back(score);
    }
  }
  std::string label;
  for (const auto& [name, values] : scores) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    label += std::format("mean {} {:.4f} ", name, sum / static_cast<double>(values.size()));
  }
  state.SetLabel(label);
}

/// What `lichen train --folds 0` does: reads the files, fits all samples, and serialises the model.
void time_training(benchmark::State& state, const std::filesystem::path& directory) {
  const ExecutionScope scope{{.threads = 1}};
  for ([[maybe_unused]] const auto step : state) {
    const PredictionTask task = read_prediction_task(directory);
    const TrainingResult result = train_model(task.study, task.design, {.folds = 0});
    std::ostringstream file;
    write_model(file, result.fit, result.data.recipe);
    state.counters["model_kB"] = static_cast<double>(file.view().size()) / 1000;
  }
}

bool register_prediction_benchmarks() {
  const std::vector<std::filesystem::path> tasks = list_prediction_tasks(get_shared_path("data/studies"));
  const std::map<std::string, StudyPredictor> models{{"train", predict_with_ensemble},
                                                     {"gp", predict_with_gp},
                                                     {"forest", predict_with_forest},
                                                     {"bnn", predict_with_network},
                                                     {"lasso", predict_with_lasso}};
  for (const auto& [model, predict] : models) {
    const auto add_case = [&](const std::string& name,
                              const std::vector<std::filesystem::path>& directories) {
      benchmark::RegisterBenchmark(name.c_str(), measure_accuracy, predict, directories)
          ->Iterations(1)
          ->Unit(benchmark::kSecond);
    };
    add_case("accuracy/" + model, tasks);
    for (const std::filesystem::path& task : tasks)
      add_case("task/" + model + '/' + task.filename().string(), {task});
  }
  for (const std::filesystem::path& task : tasks) {
    benchmark::RegisterBenchmark(("time/" + task.filename().string()).c_str(), time_training, task)
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
  }
  return true;
}

[[maybe_unused]] const bool are_prediction_benchmarks_registered = register_prediction_benchmarks();

}  // namespace
