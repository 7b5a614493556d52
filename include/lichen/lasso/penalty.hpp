#pragma once

#include <algorithm>
#include <cmath>

#include <lichen/core/types.hpp>

namespace lichen::detail::lasso {

inline double soft_threshold(double value, double threshold) {
  return std::copysign(std::max(std::abs(value) - threshold, 0.0), value);
}

/// One group's penalty per unit of lambda: l1 |b|_1 + l2 |b|_2. Both weights are 0 for the intercept and
/// the covariates.
struct GroupPenalty {
  Index size = 1;
  double l1 = 0;
  double l2 = 0;

  [[nodiscard]] double compute_value(const double* b) const {
    if (size == 1) return (l1 + l2) * std::abs(*b);
    double l1_norm = 0;
    for (Index j = 0; j < size; ++j) l1_norm += std::abs(b[j]);
    return l1 * l1_norm + l2 * compute_thresholded_norm(b, 0);
  }

  /// Replaces b by the c that minimises |c - b|^2 / 2 + lambda * penalty(c).
  void apply_proximal_operator(double* b, double lambda) const {
    const double norm = compute_thresholded_norm(b, lambda * l1);
    const double scale = norm > lambda * l2 ? 1 - lambda * l2 / norm : 0;
    for (Index j = 0; j < size; ++j) b[j] = scale * soft_threshold(b[j], lambda * l1);
  }

  /// `compute_violation` for b = 0.
  [[nodiscard]] double compute_violation_at_zero(const double* gradient, double lambda) const {
    if (size == 1) return std::max(std::abs(*gradient) - lambda * (l1 + l2), 0.0);
    return std::max(compute_thresholded_norm(gradient, lambda * l1) - lambda * l2, 0.0) /
           std::sqrt(static_cast<double>(size));
  }

  /// The KKT violation: the root mean square of the minimum-norm subgradient of loss + lambda * penalty at b.
  [[nodiscard]] double compute_violation(const double* b, const double* gradient, double lambda) const {
    if (size == 1) {
      return *b == 0 ? compute_violation_at_zero(gradient, lambda)
                     : std::abs(*gradient + std::copysign(lambda * (l1 + l2), *b));
    }
    const double norm = compute_thresholded_norm(b, 0);
    if (norm == 0) return compute_violation_at_zero(gradient, lambda);
    double sum_of_squares = 0;
    for (Index j = 0; j < size; ++j) {
      const double subgradient = b[j] == 0
                                     ? soft_threshold(gradient[j], lambda * l1)
                                     : gradient[j] + lambda * (std::copysign(l1, b[j]) + l2 / norm * b[j]);
      sum_of_squares += subgradient * subgradient;
    }
    return std::sqrt(sum_of_squares / static_cast<double>(size));
  }

  /// The smallest lambda at which b = 0 is optimal, by bisection.
  [[nodiscard]] double find_entry_lambda(const double* gradient) const {
    double low = 0;
    double high = 2 * compute_thresholded_norm(gradient, 0) / (l1 + l2);
    for (int iteration = 0; iteration < 64; ++iteration) {
      const double middle = (low + high) / 2;
      (compute_violation_at_zero(gradient, middle) > 0 ? low : high) = middle;
    }
    return high;
  }

 private:
  /// The L2 norm of the soft-thresholded `values`.
  [[nodiscard]] double compute_thresholded_norm(const double* values, double threshold) const {
    double sum_of_squares = 0;
    for (Index j = 0; j < size; ++j) {
      const double excess = std::max(std::abs(values[j]) - threshold, 0.0);
      sum_of_squares += excess * excess;
    }
    return std::sqrt(sum_of_squares);
  }
};

}  // namespace lichen::detail::lasso
