#pragma once

#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include <lichen/core/types.hpp>

namespace lichen {

/// One node of a quadrature rule.
struct QuadraturePoint {
  double position;  ///< The abscissa.
  double weight;    ///< The weights of a rule sum to 1.
};

/// The Gauss-Legendre rule on [0, 1], exact for polynomials of degree below 2 * count. The roots of the
/// Legendre polynomial come from Newton's method on its recurrence.
inline std::vector<QuadraturePoint> compute_gauss_legendre_rule(Index count) {
  const auto order = static_cast<double>(count);
  std::vector<QuadraturePoint> points;
  for (Index i = 0; i < count; ++i) {
    double root = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (order + 0.5));
    double derivative = 0;
    for (int step = 0; step < 6; ++step) {
      double value = 1;
      double previous = 0;
      for (Index degree = 1; degree <= count; ++degree) {
        const auto k = static_cast<double>(degree);
        previous = std::exchange(value, ((2 * k - 1) * root * value - (k - 1) * previous) / k);
      }
      derivative = order * (previous - root * value) / ((1 - root) * (1 + root));
      root -= value / derivative;
    }
    points.push_back({(1 - root) / 2, 1 / ((1 - root) * (1 + root) * derivative * derivative)});
  }
  return points;
}

}  // namespace lichen
