#pragma once

#include <array>
#include <span>
#include <utility>

#include <lichen/core/shared_for.hpp>
#include <lichen/stats/cross_validation.hpp>
#include <lichen/stats/outcome_permutations.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen {

/// The options of classifier_test, added_value_test and null_aucs.
struct ClassifierTestOptions {
  /// The number of cross-validation folds.
  Index folds = 5;
  /// The number of permutations of the trait.
  Index permutations = 999;
  /// The seed of the folds and the permutations.
  Seed seed = default_seed;
};

/// The result of classifier_test.
struct ClassifierTest {
  /// The cross-validation of the observed trait.
  CrossValidation observed{};
  /// The cross-validated score of every permutation, starting with the observed score.
  Vector scores{};
  /// The fraction of `scores` that are at least the observed score.
  double p_value = 1;
  /// Whether all distinct permutations were enumerated.
  bool is_exact = false;
};

/// The improvement in cross-validated score from additional features.
struct AddedValue {
  /// The score without the additional features.
  double score_without = 0;
  /// The score with the additional features.
  double score_with = 0;
  /// The fraction of permutations whose gain is at least the observed gain.
  double p_value = 1;
  /// The p-value of the model without the additional features.
  double p_value_without = 1;

  /// `score_with - score_without`.
  [[nodiscard]] double gain() const { return score_with - score_without; }
};

namespace detail {

/// `scores[0]` is the observed score. Scores are AUC or R^2, so ties have one absolute tolerance.
template <Double Scalar>
double compute_score_p_value(const BasicVector<Scalar>& scores) {
  return compute_permutation_p_values(scores, BasicVector<Scalar>::Constant(1, 1e-12)).overall;
}

}  // namespace detail

/// The classifier two-sample test (Ish-Horowicz 2022, chapter 3): whether the model predicts the observed
/// trait better than permuted traits. Each permutation repeats the fold assignment and any tuning, so the
/// p-value is valid for any model. The score is the AUC for classes, and R^2 for a numeric trait.
template <Double Scalar = double>
ClassifierTest classifier_test(const FoldPredictor& predictor, const Outcome& outcome,
                               const ClassifierTestOptions& options = {}) {
  const Permutations permutations = make_permutations(outcome, options.permutations, options.seed);
  const FoldOptions fold_options{options.folds, options.seed};
  CrossValidation observed = cross_validate(predictor, outcome, fold_options);
  BasicVector<Scalar> scores(permutations.size());
  scores[0] = observed.score;
  const auto score_permutation = [&](Index index) {
    const Outcome permuted = outcome.permute(permutations.get_sources(index + 1));
    return std::array{cross_validate(predictor, permuted, fold_options).score};
  };
  shared_for({"Permuting the trait", permutations.size() - 1,
              make_fingerprint(outcome.fingerprint(), options.folds, options.seed, observed.predictions)},
             score_permutation,
             [&](Index index, std::span<const double> record) { scores[index + 1] = record[0]; });
  const double p_value = detail::compute_score_p_value<Scalar>(scores);
  return {std::move(observed), std::move(scores), p_value, permutations.is_exact()};
}

/// The classifier test of `model` on the samples `x`.
template <Learner Model>
ClassifierTest classifier_test(const Model& model, const SampleMatrix& x, const Outcome& outcome,
                               const ClassifierTestOptions& options = {}) {
  return classifier_test(make_fold_predictor(model, x), outcome, options);
}

/// Compares two tests that have the same outcome and options, and therefore the same permutations and folds.
template <Double Scalar = double>
AddedValue compute_added_value(const ClassifierTest& without, const ClassifierTest& with) {
  require_size("with", "permutations", with.scores.size(), without.scores.size());
  BasicVector<Scalar> gains = with.scores;
  gains -= without.scores;
  return {without.observed.score, with.observed.score, detail::compute_score_p_value<Scalar>(gains),
          without.p_value};
}

/// Tests whether the features `second` improve on `first` alone (Ish-Horowicz 2022, chapter 3, section 6.6).
template <Learner Model>
AddedValue added_value_test(const Model& model, const SampleMatrix& first, const SampleMatrix& second,
                            const Outcome& outcome, const ClassifierTestOptions& options = {}) {
  const SampleMatrix joined = join_features(first, second);
  return compute_added_value(classifier_test(model, first, outcome, options),
                             classifier_test(model, joined, outcome, options));
}

}  // namespace lichen
