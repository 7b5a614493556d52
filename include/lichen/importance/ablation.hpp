#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/importance/feature_sets.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// The options of `ablation_curve`.
struct AblationOptions {
  /// The number of evenly spaced points after the first, capped at the number of scores.
  Index steps = 20;
  /// The groups that the scores refer to. The features of a group are shuffled together.
  std::optional<Groups> groups{};
  /// Seeds the shuffles and the order of tied scores, so that equal scores give a random baseline.
  Seed seed = default_seed;
};

/// A model's accuracy against the number of shuffled features.
struct AblationCurve {
  /// The number of shuffled features or groups at each point, from 0 to all.
  Indices shuffled_counts{};
  /// The classification accuracy, or R^2 for a numeric trait, at each point.
  std::vector<double> accuracy{};

  /// The area under the curve, with its horizontal axis scaled to [0, 1]. Lower means a better ranking.
  [[nodiscard]] double area() const {
    double sum = 0;
    for (std::size_t k = 1; k < accuracy.size(); ++k)
      sum += (accuracy[k - 1] + accuracy[k]) / 2 *
             static_cast<double>(shuffled_counts[k] - shuffled_counts[k - 1]);
    return sum / static_cast<double>(shuffled_counts.back());
  }
};

/// The fraction of `samples` whose most probable class is correct, or their R^2 for a numeric trait.
template <Double Scalar = double>
double compute_prediction_accuracy(const std::type_identity_t<BasicMatrix<Scalar>>& predictions,
                                   const Outcome& outcome, const Indices& samples) {
  require_size("predictions", "rows", predictions.rows(), outcome.size());
  require_size("predictions", "columns", predictions.cols(), outcome.output_count());
  require(!samples.empty(), DiagnosticCode::empty_input, "samples",
          "`samples` is empty, expected at least 1 index");
  for (const Index i : samples) require_between("samples", i, 0, outcome.size() - 1);
  const Labels* labels = outcome.get_if_labels();
  if (labels == nullptr) return detail::score_folds(outcome, {{{}, samples}}, predictions).score;
  double correct_count = 0;
  for (const Index i : samples) {
    Index predicted_class = 0;
    predictions.row(i).maxCoeff(&predicted_class);
    correct_count += predicted_class == labels->codes()[i] ? 1 : 0;
  }
  return correct_count / static_cast<double>(samples.size());
}

/// The accuracy of `model` on the test samples `x` as their features are cumulatively shuffled, in decreasing
/// order of `scores` (Ish-Horowicz 2022, figure 4.15).
template <Predictor Model, Double Scalar = double>
AblationCurve ablation_curve(const Model& model, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                             const Outcome& outcome, const std::type_identity_t<BasicVector<Scalar>>& scores,
                             const AblationOptions& options = {}) {
  const std::vector<Indices> sets = detail::make_feature_sets(options.groups, x.cols());
  const Index set_count = std::ssize(sets);
  require_size("scores", "values", scores.size(), set_count);
  require_finite("scores", scores);
  require(options.steps > 0, DiagnosticCode::out_of_range, "steps", "`steps` is {}, expected at least 1",
          options.steps);
  require(set_count > 0, DiagnosticCode::empty_input, "scores",
          "`scores` is empty, expected at least 1 feature or group");
  require_memory("x", 24.0 * static_cast<double>(x.rows() * x.cols()), "an ablation curve",
                 "Use fewer samples or features");
  Indices order = all_indices(set_count);
  Indices tie_breaks = order;
  RandomStream(options.seed, "ablation ties").shuffle(tie_breaks);
  std::ranges::sort(order, {}, [&](Index set) { return std::pair(-scores[set], tie_breaks[set]); });

  const BasicMatrix<Scalar> original = x.dense();
  BasicMatrix<Scalar> ablated = original;
  AblationCurve curve;
  const Index step_count = std::min(options.steps, set_count);
  for (Index step = 0, shuffled_count = 0; step <= step_count; ++step) {
    for (; shuffled_count < step * set_count / step_count; ++shuffled_count) {
      const Index set = order[shuffled_count];
      Indices permutation = all_indices(x.rows());
      RandomStream(options.seed, "ablation", set).shuffle(permutation);
      for (const Index j : sets[set]) {
        for (Index i = 0; i < x.rows(); ++i) ablated(i, j) = original(permutation[i], j);
      }
    }
    curve.shuffled_counts.push_back(shuffled_count);
    curve.accuracy.push_back(
        compute_prediction_accuracy<Scalar>(model.predict(ablated), outcome, all_indices(x.rows())));
    report_progress({"Shuffling features", step + 1, step_count + 1});
  }
  return curve;
}

}  // namespace lichen
