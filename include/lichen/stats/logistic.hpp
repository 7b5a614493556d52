#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include <lichen/core/types.hpp>

namespace lichen {

/// 1 / (1 + exp(-x)).
template <Real Scalar>
Scalar logistic(Scalar x) {
  const Scalar exponential = std::exp(-std::abs(x));
  return (x >= 0 ? 1 : exponential) / (1 + exponential);
}

/// log(1 + exp(x)), without overflow.
template <Real Scalar>
Scalar softplus(Scalar x) {
  return std::max<Scalar>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

/// The mean of logistic(f) for a normal f, to 1e-12, by the trapezoid rule. It is the probability that f
/// exceeds a logistic variable, so the rule integrates over whichever has the smaller scale.
inline double compute_mean_logistic(double mean, double variance) {
  const double sd = std::sqrt(variance);
  double sum = 0;
  double total_density = 0;
  for (int step = -64; step <= 64; ++step) {
    const double t = step / 2.0;
    const double density = sd < 1 ? std::exp(-t * t / 2) : logistic(t) * logistic(-t);
    sum +=
        density * (sd < 1 ? logistic(mean + sd * t) : std::erfc((t - mean) / sd / std::numbers::sqrt2) / 2);
    total_density += density;
  }
  return sum / total_density;
}

}  // namespace lichen
