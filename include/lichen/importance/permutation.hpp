#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/importance/feature_sets.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// The mean squared error of numeric predictions, or the Brier score of class probabilities.
template <Double Scalar = double>
double compute_squared_loss(const std::type_identity_t<BasicMatrix<Scalar>>& predictions,
                            const Outcome& outcome) {
  require_size("predictions", "rows", predictions.rows(), outcome.size());
  require_size("predictions", "columns", predictions.cols(), outcome.output_count());
  BasicMatrix<Scalar> errors = predictions;
  const Labels* labels = outcome.get_if_labels();
  for (Index i = 0; i < errors.rows(); ++i) {
    errors(i, labels != nullptr ? labels->codes()[i] : 0) -= labels != nullptr ? 1 : outcome.numbers()[i];
  }
  return errors.squaredNorm() / static_cast<double>(errors.rows());
}

/// The options of permutation_importance.
struct PermutationImportanceOptions {
  /// The number of permutations of each feature that are averaged.
  Index repeat_count = 10;
  /// Permutes each group's features jointly.
  std::optional<Groups> groups{};
  /// The loss of a matrix of predictions. An empty function selects compute_squared_loss.
  std::function<double(const Matrix&, const Outcome&)> loss{};
  /// The seed of the permutations.
  Seed seed = default_seed;
};

/// The increase in any model's loss when a feature is permuted across samples (Breiman 2001). Use held-out
/// samples: on training samples the scores also reflect overfitting.
template <Double Scalar = double, Predictor Fitted>
BasicVector<Scalar> permutation_importance(const Fitted& model,
                                           const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                           const Outcome& outcome,
                                           const PermutationImportanceOptions& options = {}) {
  require_size("outcome", "samples", outcome.size(), x.rows());
  require_between("repeat_count", options.repeat_count, 1, 1'000'000);
  const std::vector<Indices> sets = detail::make_feature_sets(options.groups, x.cols());
  require_memory("x", 8.0 * static_cast<double>(x.rows() * x.cols()) * (1 + get_thread_count()),
                 "permutation importance", "Use fewer samples or features");
  const auto compute_loss = [&](BasicMatrix<Scalar> values) {
    const BasicMatrix<Scalar> predictions = model.predict(BasicSampleMatrix<Scalar>(std::move(values)));
    return options.loss ? options.loss(predictions, outcome)
                        : compute_squared_loss<Scalar>(predictions, outcome);
  };
  const BasicMatrix<Scalar> original = x.dense();
  const double baseline_loss = compute_loss(original);
  const auto compute_increase = [&](Index set) {
    double increase = 0;
    RandomStream random(options.seed, "permutation importance", set);
    Indices sources = all_indices(x.rows());
    for (Index repeat = 0; repeat < options.repeat_count; ++repeat) {
      random.shuffle(sources);
      BasicMatrix<Scalar> permuted = original;
      for (const Index j : sets[set]) {
        for (Index i = 0; i < x.rows(); ++i) permuted(i, j) = original(sources[i], j);
      }
      increase += compute_loss(std::move(permuted)) - baseline_loss;
    }
    return std::array{increase};
  };
  BasicVector<Scalar> increases = BasicVector<Scalar>::Zero(std::ssize(sets));
  shared_for({"Permuting features", increases.size(),
              make_fingerprint(original, sets, baseline_loss, options.repeat_count, options.seed)},
             compute_increase,
             [&](Index set, std::span<const double> record) { increases[set] = record[0]; });
  return increases / static_cast<double>(options.repeat_count);
}

}  // namespace lichen
