#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// One evaluation of an objective function.
struct ValueAndGradient {
  double value = 0;   ///< NaN or infinite outside the function's domain.
  Vector gradient{};  ///< One derivative per coordinate.
};

/// A smooth function to minimise.
using Objective = std::function<ValueAndGradient(const Vector& point)>;

/// Bounds on each coordinate, which may be infinite.
struct Box {
  Vector lower;  ///< The lower bounds.
  Vector upper;  ///< The upper bounds.

  /// The nearest point inside the box.
  [[nodiscard]] Vector clamp(Vector point) const {
    for (Index i = 0; i < point.size(); ++i) point[i] = std::min(std::max(point[i], lower[i]), upper[i]);
    return point;
  }

  /// `direction`, with zeros where it would cross a bound that is active at `point`.
  [[nodiscard]] Vector project_direction(const Vector& point, Vector direction) const {
    for (Index i = 0; i < point.size(); ++i) {
      if (direction[i] < 0 ? point[i] <= lower[i] : point[i] >= upper[i]) direction[i] = 0;
    }
    return direction;
  }
};

namespace detail {

template <Double Scalar>
struct Iterate {
  BasicVector<Scalar> point;
  Scalar value;
  BasicVector<Scalar> gradient;

  [[nodiscard]] bool is_finite() const { return std::isfinite(value) && gradient.allFinite(); }
};

template <Double Scalar>
Iterate<Scalar> evaluate_objective(const Objective& objective, BasicVector<Scalar> point) {
  auto evaluation = objective(point);
  return {std::move(point), evaluation.value, std::move(evaluation.gradient)};
}

struct LinePoint {
  double step;
  double value;
  double derivative;
};

/// The minimum of the cubic through two points, clamped to the central 80% of their interval. The midpoint if
/// the cubic has no minimum.
inline double interpolate_step(const LinePoint& a, const LinePoint& b) {
  const double d1 = a.derivative + b.derivative - 3 * (a.value - b.value) / (a.step - b.step);
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.derivative * b.derivative), b.step - a.step);
  const double fraction = (b.derivative + d2 - d1) / (b.derivative - a.derivative + 2 * d2);
  return b.step - (b.step - a.step) * (std::isfinite(fraction) ? std::clamp(fraction, 0.1, 0.9) : 0.5);
}

/// A step along `direction`, projected onto the box, that meets the strong Wolfe conditions (Nocedal and
/// Wright, algorithms 3.5 and 3.6). Otherwise the best decrease evaluated, if any. The search ends once the
/// bracket can decrease the value by at most `tolerance`.
template <Double Scalar>
std::optional<Iterate<Scalar>> search_line(const Objective& objective, const Box& box,
                                           const Iterate<Scalar>& start, const BasicVector<Scalar>& direction,
                                           double step, double max_step, double tolerance) {
  constexpr double decrease_factor = 1e-4;
  constexpr double curvature_factor = 0.9;
  constexpr int max_trials = 20;
  const double initial_derivative = start.gradient.dot(direction);
  LinePoint low{0, start.value, initial_derivative};
  std::optional<LinePoint> high;
  std::optional<Iterate<Scalar>> best;
  for (int trial = 0; trial < max_trials; ++trial) {
    Iterate<Scalar> candidate =
        evaluate_objective<Scalar>(objective, box.clamp(start.point + step * direction));
    const bool is_finite = candidate.is_finite();
    const LinePoint current{
        step, candidate.value,
        is_finite ? candidate.gradient.dot(box.project_direction(candidate.point, direction)) : NAN};
    if (!is_finite || current.value >= low.value ||
        current.value > start.value + decrease_factor * start.gradient.dot(candidate.point - start.point)) {
      high = current;
    } else {
      best = std::move(candidate);
      if (std::abs(current.derivative) <= -curvature_factor * initial_derivative) break;
      if (current.derivative * (current.step - low.step) >= 0) high = low;
      low = current;
      if (!high && step >= max_step) break;
    }
    if (high && -initial_derivative * std::abs(high->step - low.step) <= tolerance) break;
    step = high ? interpolate_step(low, *high) : std::min(4 * step, max_step);
  }
  return best;
}

}  // namespace detail
}  // namespace lichen
