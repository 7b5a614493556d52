#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include <lichen/data/outcome.hpp>
#include <lichen/stats/logistic.hpp>
#include <lichen/stats/standardise.hpp>

namespace lichen {

/// The distribution of the response given a network's outputs f (Ish-Horowicz 2022, 4.16 and 4.52).
struct NetworkLikelihood {
  /// 0 for a numeric response, whose standardised value is N(f_0, softplus(f_1)). With two classes f_0 is the
  /// logit of the second. With more, each class has a logit.
  Index class_count = 0;
  /// The mean and standard deviation of a numeric response.
  Standardisation scale{};

  /// The number of outputs f.
  [[nodiscard]] Index output_count() const {
    return class_count == 0 ? 2 : (class_count == 2 ? 1 : class_count);
  }
};

namespace detail::nn {

template <Double Scalar = double>
NetworkLikelihood make_likelihood(const Outcome& outcome) {
  if (outcome.get_if_labels() != nullptr) return {outcome.output_count()};
  const BasicVector<Scalar>& values = outcome.numbers();
  return {0, Standardisation::fit(values, "trait")};
}

/// The standardised values of a numeric response, or the class codes.
template <Double Scalar = double>
BasicVector<Scalar> encode_targets(const NetworkLikelihood& likelihood, const Outcome& outcome) {
  if (likelihood.class_count == 0) return likelihood.scale.apply(outcome.numbers());
  BasicVector<Scalar> codes(outcome.size());
  std::ranges::copy(outcome.get_if_labels()->codes(), codes.data());
  return codes;
}

/// The added constant bounds the loss where the mean fits exactly.
inline double compute_noise_variance(double output) { return softplus(output) + 1e-6; }

/// Replaces `logits` by probabilities, and returns their log-sum-exp.
inline double apply_softmax(std::span<double> logits) {
  const double max_logit = *std::ranges::max_element(logits);
  double sum = 0;
  for (double& value : logits) sum += value = std::exp(value - max_logit);
  for (double& value : logits) value /= sum;
  return max_logit + std::log(sum);
}

/// Returns -log p(target | f), and replaces `f` by the gradient with respect to f.
inline double compute_loss_and_gradient(const NetworkLikelihood& likelihood, double target,
                                        std::span<double> f) {
  if (likelihood.class_count == 0) {
    const double variance = compute_noise_variance(f[1]);
    const double residual = f[0] - target;
    const double squared_z_score = residual * residual / variance;
    f[0] = residual / variance;
    f[1] = (1 - squared_z_score) / (2 * variance) * logistic(f[1]);
    return (std::log(2 * std::numbers::pi * variance) + squared_z_score) / 2;
  }
  if (likelihood.class_count == 2) {
    const double sign = 1 - 2 * target;
    const double negative_margin = sign * f[0];
    f[0] = sign * logistic(negative_margin);
    return softplus(negative_margin);
  }
  double& target_output = f[static_cast<std::size_t>(target)];
  const double target_logit = target_output;
  const double log_normaliser = apply_softmax(f);
  target_output -= 1;
  return log_normaliser - target_logit;
}

}  // namespace detail::nn
}  // namespace lichen
