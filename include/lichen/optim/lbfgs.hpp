#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/execution.hpp>
#include <lichen/core/names.hpp>
#include <lichen/optim/line_search.hpp>

namespace lichen {

/// The options of minimise.
struct LbfgsOptions {
  /// The search ends with Status::iteration_limit after this many steps.
  Index max_iterations = 200;
  /// Converged once no entry of the projected gradient exceeds this.
  double gradient_tolerance = 1e-5;
  /// Converged once both the last and the predicted decrease are within this fraction of max(|value|, 1).
  double value_tolerance = 1e-9;
  /// The largest change of any coordinate in one step.
  double max_step = std::numeric_limits<double>::infinity();
  /// The number of past steps that approximate the Hessian.
  Index history_size = 10;
  /// The name under which progress is reported. If empty, none is reported.
  std::string_view task{};
};

/// How an optimisation ended.
struct Convergence {
  /// The reason for ending.
  enum class Status {
    converged,        ///< A tolerance was met.
    iteration_limit,  ///< The maximum number of iterations was reached.
    stalled           ///< The line search found no decrease along the gradient.
  };

  Status status = Status::converged;  ///< The reason for ending.
  Index iteration_count = 0;          ///< Accepted steps.
  Index evaluation_count = 0;         ///< Calls of the objective function.

  /// Whether a tolerance was met.
  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

/// The name of each status in tables and model files.
inline constexpr EnumNames<Convergence::Status, 3> convergence_names{
    "status", {"converged", "iteration limit", "stalled"}};

/// The result of minimise.
struct Optimum {
  Vector point;               ///< The last accepted point.
  double value = 0;           ///< The objective function there.
  Convergence convergence{};  ///< How the search ended.
};

namespace detail {

/// The inverse Hessian approximation from the most recent steps (Nocedal and Wright, algorithm 7.4).
template <Double Scalar>
class InverseHessian {
  using Vector = BasicVector<Scalar>;

 public:
  explicit InverseHessian(Index capacity) : capacity_(capacity) {}

  /// Ignores a step without positive curvature.
  void add_step(Vector step, Vector gradient_change) {
    const Scalar curvature = step.dot(gradient_change);
    if (curvature <= 1e-12 * step.norm() * gradient_change.norm()) return;
    if (std::ssize(updates_) == capacity_) updates_.erase(updates_.begin());
    updates_.push_back({std::move(step), std::move(gradient_change), curvature});
  }

  [[nodiscard]] bool empty() const { return updates_.empty(); }
  void clear() { updates_.clear(); }

  [[nodiscard]] Vector multiply(Vector v) const {
    std::vector<Scalar> coefficients(updates_.size());
    for (Index i = std::ssize(updates_) - 1; i >= 0; --i) {
      coefficients[i] = updates_[i].step.dot(v) / updates_[i].curvature;
      v -= coefficients[i] * updates_[i].gradient_change;
    }
    v *= empty() ? 1 / v.norm() : updates_.back().curvature / updates_.back().gradient_change.squaredNorm();
    for (Index i = 0; i < std::ssize(updates_); ++i)
      v += (coefficients[i] - updates_[i].gradient_change.dot(v) / updates_[i].curvature) * updates_[i].step;
    return v;
  }

 private:
  struct Update {
    Vector step;
    Vector gradient_change;
    Scalar curvature;
  };

  Index capacity_;
  std::vector<Update> updates_;
};

inline void check_lbfgs_arguments(Index size, const Box& box, const LbfgsOptions& options) {
  require(options.max_iterations >= 0, DiagnosticCode::out_of_range, "max_iterations",
          "`max_iterations` is {}, expected at least 0", options.max_iterations);
  require(options.history_size > 0, DiagnosticCode::out_of_range, "history_size",
          "`history_size` is {}, expected at least 1", options.history_size);
  require(options.max_step > 0, DiagnosticCode::out_of_range, "max_step",
          "`max_step` is {:g}, expected a positive number", options.max_step);
  require_size("box", "lower bounds", box.lower.size(), size);
  require_size("box", "upper bounds", box.upper.size(), size);
  for (Index i = 0; i < size; ++i) {
    require(box.lower[i] <= box.upper[i], DiagnosticCode::out_of_range, "box",
            "`box` has the bounds {:g} and {:g} at coordinate {}, expected lower <= upper", box.lower[i],
            box.upper[i], i);
  }
}

}  // namespace detail

/// A local minimum inside `box`, by limited-memory BFGS on the coordinates without an active bound.
template <Double Scalar = double>
Optimum minimise(const Objective& objective, const std::type_identity_t<BasicVector<Scalar>>& start,
                 const Box& box, const LbfgsOptions& options = {}) {
  detail::check_lbfgs_arguments(start.size(), box, options);
  Convergence convergence{.status = Convergence::Status::iteration_limit};
  const Objective counting_objective = [&](const Vector& point) {
    throw_if_cancelled();
    ++convergence.evaluation_count;
    return objective(point);
  };
  detail::Iterate<Scalar> current = detail::evaluate_objective<Scalar>(counting_objective, box.clamp(start));
  require(current.is_finite(), DiagnosticCode::numerical_failure, "start",
          "the objective function ({:g}) or its gradient is not finite at the starting point", current.value);
  require_size("objective", "gradient elements", current.gradient.size(), start.size());

  detail::InverseHessian<Scalar> inverse_hessian(options.history_size);
  double last_decrease = std::numeric_limits<double>::infinity();
  while (true) {
    const BasicVector<Scalar> descent = box.project_direction(current.point, -current.gradient);
    const BasicVector<Scalar> free_mask =
        (descent.array() == -current.gradient.array()).template cast<Scalar>();
    const BasicVector<Scalar> direction =
        box.project_direction(current.point, inverse_hessian.multiply(descent).cwiseProduct(free_mask));
    const double predicted_decrease = descent.dot(direction);
    const double tolerance = options.value_tolerance * std::max(std::abs(current.value), 1.0);
    if (descent.template lpNorm<Eigen::Infinity>() <= options.gradient_tolerance ||
        (predicted_decrease > 0 && std::max(predicted_decrease, last_decrease) <= tolerance)) {
      convergence.status = Convergence::Status::converged;
      break;
    }
    if (convergence.iteration_count == options.max_iterations) break;

    const double max_step = options.max_step / direction.template lpNorm<Eigen::Infinity>();
    std::optional<detail::Iterate<Scalar>> next;
    if (predicted_decrease > 0) {
      next = detail::search_line(counting_objective, box, current, direction, std::min(1.0, max_step),
                                 max_step, tolerance);
    }
    if (next) {
      last_decrease = current.value - next->value;
      inverse_hessian.add_step(next->point - current.point,
                               (next->gradient - current.gradient).cwiseProduct(free_mask));
      current = std::move(*next);
      ++convergence.iteration_count;
      if (!options.task.empty())
        report_progress({options.task, convergence.iteration_count, options.max_iterations});
    } else if (inverse_hessian.empty()) {
      convergence.status = Convergence::Status::stalled;
      break;
    } else if (predicted_decrease > 0 && predicted_decrease <= 1e3 * tolerance) {
      // The remaining decrease is below the rounding error of the objective function.
      convergence.status = Convergence::Status::converged;
      break;
    } else {
      inverse_hessian.clear();
    }
  }
  if (!options.task.empty()) report_progress({options.task, options.max_iterations, options.max_iterations});
  return {std::move(current.point), current.value, convergence};
}

/// The same without bounds.
template <Double Scalar = double>
Optimum minimise(const Objective& objective, const std::type_identity_t<BasicVector<Scalar>>& start,
                 const LbfgsOptions& options = {}) {
  const BasicVector<Scalar> infinity =
      BasicVector<Scalar>::Constant(start.size(), std::numeric_limits<Scalar>::infinity());
  return minimise<Scalar>(objective, start, Box{-infinity, infinity}, options);
}

}  // namespace lichen
