#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/nn/likelihood.hpp>

// The predictive distribution of one sample, whose outputs are independent normal variables.

namespace lichen::detail::nn {

struct NormalNode {
  double position;
  double weight;
};

using NormalQuadrature = std::array<NormalNode, 49>;

/// The trapezoid rule for a standard normal density, which converges geometrically for smooth integrands.
inline const NormalQuadrature& get_normal_quadrature() {
  static const NormalQuadrature quadrature = [] {
    NormalQuadrature nodes{};
    double total_weight = 0;
    double position = -6;
    for (NormalNode& node : nodes) {
      node = {position, std::exp(-position * position / 2)};
      total_weight += node.weight;
      position += 0.25;
    }
    for (NormalNode& node : nodes) node.weight /= total_weight;
    return nodes;
  }();
  return quadrature;
}

/// The expected noise variance when the variance output is N(noise_mean, noise_sd^2).
inline double compute_expected_noise_variance(double noise_mean, double noise_sd) {
  double sum = 0;
  for (const auto [position, weight] : get_normal_quadrature())
    sum += weight * compute_noise_variance(noise_mean + noise_sd * position);
  return sum;
}

/// The t with P(|y - E y| < t) = level, where y is a scale mixture of normals. The probability is concave in
/// t, so Newton's method converges monotonically from 0.
inline double compute_interval_radius(double mean_sd, double noise_mean, double noise_sd, double level) {
  // Each position becomes 1 / (sqrt(2) sd) of its mixture component.
  NormalQuadrature components = get_normal_quadrature();
  for (NormalNode& node : components) {
    node.position =
        1 /
        std::sqrt(2 * (mean_sd * mean_sd + compute_noise_variance(noise_mean + noise_sd * node.position)));
  }
  double radius = 0;
  for (int iteration = 0; iteration < 200; ++iteration) {
    double residual = level;
    double density = 0;
    for (const auto [scale, weight] : components) {
      residual -= weight * std::erf(radius * scale);
      density += weight * 2 * std::numbers::inv_sqrtpi * scale * std::exp(-std::pow(radius * scale, 2));
    }
    if (residual < 1e-12) break;
    radius += residual / density;
  }
  return radius;
}

/// The mean softmax over 256 antithetic draws of the logits. All samples use the same draws, so a prediction
/// does not depend on the sample's row.
template <Double Scalar>
std::vector<Scalar> compute_expected_softmax(const std::vector<Scalar>& means,
                                             const std::vector<Scalar>& sds) {
  constexpr int draw_count = 256;
  RandomStream random(default_seed, "class probabilities");
  std::vector<Scalar> probabilities(means.size());
  std::vector<Scalar> noise(means.size());
  std::vector<Scalar> logits(means.size());
  for (int draw = 0; draw < draw_count; ++draw) {
    for (std::size_t k = 0; k < means.size(); ++k) {
      noise[k] = draw % 2 == 0 ? sds[k] * boost::random::normal_distribution<Scalar>()(random) : -noise[k];
      logits[k] = means[k] + noise[k];
    }
    apply_softmax(logits);
    for (std::size_t k = 0; k < means.size(); ++k) probabilities[k] += logits[k] / draw_count;
  }
  return probabilities;
}

/// Draws a numeric response or a class code given the outputs `f`, which are overwritten.
template <Double Scalar>
Scalar draw_response(const NetworkLikelihood& likelihood, std::vector<Scalar>& f, RandomStream& random) {
  if (likelihood.class_count == 0) {
    const Scalar noise =
        std::sqrt(compute_noise_variance(f[1])) * boost::random::normal_distribution<Scalar>()(random);
    return likelihood.scale.mean + likelihood.scale.sd * (f[0] + noise);
  }
  Scalar remainder = random.uniform();
  if (likelihood.class_count == 2) return remainder < logistic(f[0]) ? 1 : 0;
  apply_softmax(f);
  std::size_t code = 0;
  while (code + 1 < f.size() && remainder >= f[code]) remainder -= f[code++];
  return static_cast<Scalar>(code);
}

}  // namespace lichen::detail::nn
