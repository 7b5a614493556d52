#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include <lichen/hypothesis/classifier.hpp>

namespace lichen {

/// The type I error rates of a test. Each equals the significance level if the test is calibrated.
struct RejectionRates {
  /// For the two-sided alternative.
  double two_sided = 0;
  /// For the alternative that the AUC exceeds 0.5, or that the first model's AUC is the larger.
  double greater = 0;
  /// For the opposite alternative.
  double less = 0;
};

namespace detail {

template <std::copyable Item, std::predicate<const Item&> IsRejected>
double compute_rejection_rate(const std::vector<Item>& items, const IsRejected& is_rejected) {
  return static_cast<double>(std::ranges::count_if(items, is_rejected)) / static_cast<double>(items.size());
}

}  // namespace detail

/// LeDell's estimates and DeLong's tests for permuted traits, for which every model's true AUC is 0.5.
struct NullAucs {
  /// The first model's AUC for each permutation.
  std::vector<AucEstimate> estimates{};
  /// The comparison of the two models for each permutation. Empty without a second model.
  std::vector<AucComparison> comparisons{};

  /// The fractions of LeDell's intervals that exclude 0.5, at the significance level `alpha`.
  template <Double Scalar = double>
  [[nodiscard]] RejectionRates compute_ledell_rates(double alpha = 0.05) const {
    require(alpha > 0 && alpha < 0.5, DiagnosticCode::out_of_range, "alpha",
            "`alpha` is {:g}, expected a value above 0 and below 0.5", alpha);
    const auto compute_rate = [&](Scalar confidence, bool rejects_above, bool rejects_below) {
      return detail::compute_rejection_rate(estimates, [&](const AucEstimate& estimate) {
        const Interval bounds = estimate.interval(confidence);
        return (rejects_above && bounds.low > 0.5) || (rejects_below && bounds.high < 0.5);
      });
    };
    return {compute_rate(1 - alpha, true, true), compute_rate(1 - 2 * alpha, true, false),
            compute_rate(1 - 2 * alpha, false, true)};
  }

  /// The fractions of DeLong's tests that reject at the significance level `alpha`.
  template <Double Scalar = double>
  [[nodiscard]] RejectionRates compute_delong_rates(double alpha = 0.05) const {
    require(!comparisons.empty(), DiagnosticCode::missing_input, "second",
            "DeLong's test compares two models, but null_aucs was called without `second`");
    const auto compute_rate = [&](Scalar AucComparison::* p_value) {
      return detail::compute_rejection_rate(
          comparisons, [&](const AucComparison& comparison) { return comparison.*p_value <= alpha; });
    };
    return {compute_rate(&AucComparison::p_value), compute_rate(&AucComparison::p_greater),
            compute_rate(&AucComparison::p_less)};
  }
};

/// DeLong's test between two cross-validations of a binary trait on the same folds.
template <Double Scalar = double>
AucComparison delong_test(const CrossValidation& first, const CrossValidation& second, const Labels& labels) {
  require(std::ranges::equal(first.folds, second.folds, {}, &Fold::held_out, &Fold::held_out),
          DiagnosticCode::invalid_value, "second",
          "the folds of `second` differ from those of `first`, and DeLong's test requires the same folds");
  const BasicMatrix<Scalar>& first_predictions = first.predictions;
  const BasicMatrix<Scalar>& second_predictions = second.predictions;
  require(first_predictions.cols() == 2 && second_predictions.cols() == 2, DiagnosticCode::wrong_class_count,
          "trait", "the two models predict {} and {} classes, expected exactly 2 for DeLong's test",
          first_predictions.cols(), second_predictions.cols());
  return delong_test(first_predictions.col(1), second_predictions.col(1), labels, first.folds);
}

/// Estimates the type I error of LeDell's interval and of DeLong's test on the given data, by permuting the
/// trait (Ish-Horowicz 2022, figures 3.3 and 3.4).
template <Double Scalar = double>
NullAucs null_aucs(const FoldPredictor& first, const std::optional<FoldPredictor>& second,
                   const Outcome& outcome, const ClassifierTestOptions& options = {}) {
  require(outcome.get_if_labels() != nullptr, DiagnosticCode::wrong_trait_type, "trait",
          "the trait is numeric, expected classes for an AUC");
  const Permutations permutations = make_permutations(outcome, options.permutations, options.seed);
  const Index permutation_count = permutations.size() - 1;
  NullAucs result{std::vector<AucEstimate>(permutation_count),
                  std::vector<AucComparison>(second ? permutation_count : 0)};
  const FoldOptions fold_options{options.folds, options.seed};
  // The models are opaque, so their predictions identify them in the fingerprint.
  SharedLoop loop{"Checking error rates", permutation_count,
                  make_fingerprint(outcome.fingerprint(), options.folds, options.seed,
                                   cross_validate(first, outcome, fold_options).predictions)};
  if (second) loop.key.add(cross_validate(*second, outcome, fold_options).predictions);
  struct Replicate {
    AucEstimate estimate;
    AucComparison comparison;
  };
  const auto evaluate_permutation = [&](Index index) {
    const Outcome permuted = outcome.permute(permutations.get_sources(index + 1));
    const CrossValidation validation = cross_validate(first, permuted, fold_options);
    Replicate replicate{validation.auc(), {}};
    if (second) {
      replicate.comparison =
          delong_test<Scalar>(validation, cross_validate(*second, permuted, fold_options), permuted.labels());
    }
    return std::array{replicate};
  };
  shared_for(loop, evaluate_permutation, [&](Index index, std::span<const Replicate> record) {
    result.estimates[index] = record[0].estimate;
    if (second) result.comparisons[index] = record[0].comparison;
  });
  return result;
}

}  // namespace lichen
