#pragma once

#include <functional>

#include <lichen/linalg/matrix.hpp>

/// Fourth-order central differences.
inline lichen::Vector compute_numerical_gradient(const std::function<double(const lichen::Vector&)>& function,
                                                 const lichen::Vector& point, double step = 1e-3) {
  lichen::Vector gradient(point.size());
  for (lichen::Index i = 0; i < point.size(); ++i) {
    const auto compute_difference = [&](double distance) {
      const lichen::Vector offset = distance * lichen::Vector::Unit(point.size(), i);
      return function(point + offset) - function(point - offset);
    };
    gradient[i] = (8 * compute_difference(step) - compute_difference(2 * step)) / (12 * step);
  }
  return gradient;
}
