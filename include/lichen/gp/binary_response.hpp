#pragma once

#include <cmath>
#include <format>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/gp/observations.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/inner_products.hpp>

namespace lichen::detail {

/// One class of a trait against the rest, as independent observations with a prior on their log odds.
template <Real Scalar>
struct BinaryResponse {
  using Matrix = PromotedMatrix<Scalar>;
  using Vector = PromotedVector<Scalar>;

  /// The prior variance of the log odds due to the intercept, one standardised covariate or one subject.
  static constexpr double effect_variance = 2.5 * 2.5;

  ObservationMap<Promoted<Scalar>> observations;
  /// 1 for that class and -1 for the others.
  Vector signs;
  /// Without a mean function, the intercept is unknown and its prior mean is the empirical log odds.
  double intercept = 0;
  double intercept_variance = 0;
  /// The prior mean of each observation's log odds.
  Vector offsets;
  /// The covariance due to covariates and subjects. Empty if there are none.
  Matrix effect_covariance;

  BinaryResponse(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome,
                 const BasicMeanFunction<Scalar>& mean, Index positive_class = 1)
      : observations(outcome, 0) {
    require_size("trait", "values", outcome.size(), x.rows());
    require_exact_memory(x.rows());
    Vector indicator(outcome.size());
    for (Index i = 0; i < indicator.size(); ++i)
      indicator[i] = outcome.labels().codes()[i] == positive_class ? 1 : 0;
    signs = 2 * observations.merge_subjects(indicator).array() - 1;
    if (!mean) {
      intercept = 2 * std::atanh(signs.mean());
      intercept_variance = effect_variance;
    }
    offsets = observations.merge_subjects(compute_prior_mean<Scalar>(mean, x)).array() + intercept;
    if (!observations.has_effects()) return;
    effect_covariance = compute_inner_products<Promoted<Scalar>>(
        standardise_columns<Promoted<Scalar>>(observations.covariates()));
    if (const std::optional<Labels>& subjects = observations.effect_subjects()) {
      for (const Indices& samples : subjects->members()) effect_covariance(samples, samples).array() += 1;
    }
    effect_covariance *= effect_variance;
  }

  /// The prior covariance of the observations' log odds.
  [[nodiscard]] Matrix compute_covariance(BasicMatrix<Scalar> gram, double signal) const {
    Matrix covariance = observations.reduce_symmetric(convert_scalar<double>(std::move(gram)));
    for_each_column_block(covariance.rows(), covariance.cols(), [&](Range columns) {
      auto block = covariance.middleCols(columns.begin, columns.size);
      block = signal * block.array() + intercept_variance;
    });
    if (effect_covariance.size() > 0) covariance += effect_covariance;
    return covariance;
  }
};

/// The second of two classes, or each of more.
template <Real Scalar>
std::vector<BinaryResponse<Scalar>> make_binary_responses(const BasicSampleMatrix<Scalar>& x,
                                                          const Outcome& outcome,
                                                          const BasicMeanFunction<Scalar>& mean) {
  require(outcome.get_if_labels() != nullptr, DiagnosticCode::wrong_trait_type, "trait",
          "the trait is numeric, expected classes. Use GaussianProcess");
  const Index class_count = outcome.output_count();
  if (class_count == 2) return {BinaryResponse<Scalar>(x, outcome, mean)};
  require(!mean, DiagnosticCode::wrong_class_count, "mean",
          "the trait has {} classes, expected 2 with a `mean`", class_count);
  const auto n = static_cast<double>(x.rows());
  require_memory("trait", 8 * n * n * static_cast<double>(5 + 2 * class_count),
                 std::format("a Gaussian process of {} classes on {} samples", class_count, x.rows()),
                 "Merge classes, or use a forest");
  std::vector<BinaryResponse<Scalar>> responses;
  responses.reserve(class_count);
  for (Index k = 0; k < class_count; ++k) responses.emplace_back(x, outcome, mean, k);
  return responses;
}

/// The weight of each response's log likelihood in the evidence. K classes have only K - 1 independent
/// indicators, so their sum is scaled by (K - 1) / K, which is exact for K = 2.
inline double compute_response_weight(Index response_count) {
  return response_count == 1 ? 1 : 1 - 1 / static_cast<double>(response_count);
}

}  // namespace lichen::detail
