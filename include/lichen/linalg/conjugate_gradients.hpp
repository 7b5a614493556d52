#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// Solves A x = right, for the positive definite A with multiply(v) = A v (Hestenes and Stiefel 1952). Empty
/// if `max_steps` do not reduce the residual norm to `tolerance` times its initial value.
template <Real Scalar = double, std::invocable<const BasicVector<Scalar>&> Multiply>
std::optional<BasicVector<Scalar>> solve_conjugate_gradients(
    const Multiply& multiply, const std::type_identity_t<BasicVector<Scalar>>& right, double tolerance,
    Index max_steps) {
  BasicVector<Scalar> x = BasicVector<Scalar>::Zero(right.size());
  BasicVector<Scalar> residual = right;
  BasicVector<Scalar> direction = right;
  Scalar squared_norm = right.squaredNorm();
  const double threshold = tolerance * tolerance * squared_norm;
  for (Index step = 0; step < max_steps && squared_norm > threshold; ++step) {
    const BasicVector<Scalar> image = multiply(direction);
    const Scalar step_size = squared_norm / direction.dot(image);
    x += step_size * direction;
    residual -= step_size * image;
    const Scalar previous = std::exchange(squared_norm, residual.squaredNorm());
    direction = residual + squared_norm / previous * direction;
  }
  if (squared_norm <= threshold) return x;
  return std::nullopt;
}

}  // namespace lichen
