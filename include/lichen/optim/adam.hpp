#pragma once

#include <cmath>
#include <span>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/parallel.hpp>

namespace lichen {

/// The hyperparameters of Adam.
struct AdamOptions {
  /// The step size.
  double learning_rate = 1e-3;
  /// Each step multiplies a parameter by 1 - weight_decay * learning_rate, independently of its gradient.
  double weight_decay = 0;
  /// The decay rate of the moving average of the gradient (beta 1).
  double mean_decay = 0.9;
  /// The decay rate of the moving average of the squared gradient (beta 2).
  double square_decay = 0.999;
  /// Added to the denominator of each step.
  double epsilon = 1e-8;

  /// Throws `out_of_range` for an invalid field.
  void check() const {
    require_positive("learning_rate", learning_rate);
    require_between("weight_decay", weight_decay, 0, 1 / learning_rate);
    require_between("mean_decay", mean_decay, 0, 1 - 1e-7);
    require_between("square_decay", square_decay, 0, 1 - 1e-7);
    require_positive("epsilon", epsilon);
  }
};

namespace detail {

/// Splits `row_count` rows of `width` parameters into parallel tasks. Parameters that fit one core's cache
/// form a single task, because moving them between cores at every step costs more than the update.
inline Blocks partition_parameters(Index row_count, Index width = 1) {
  return {row_count, row_count * width < 250'000 ? row_count + 1 : 16 * (1 + 2048 / width)};
}

}  // namespace detail

/// Adam (Kingma and Ba 2015) with decoupled weight decay (Loshchilov and Hutter 2019):
///
///     x -= rate * (decay * x + m / (sqrt(v) + epsilon)),
///
/// where m and v are bias-corrected moving averages of the gradient and its square.
template <Real Scalar>
class Adam {
 public:
  /// Weight decay applies to the first `decayed_count` parameters.
  Adam(Index parameter_count, Index decayed_count, const AdamOptions& options = {})
      : options_(options), decayed_count_(decayed_count), means_(parameter_count), squares_(parameter_count) {
    options.check();
    require_between("decayed_count", decayed_count, 0, parameter_count);
  }

  /// Updates `parameters` in place.
  void step(std::span<Scalar> parameters, std::span<const Scalar> gradient) {
    require_size("parameters", "elements", std::ssize(parameters), std::ssize(means_));
    require_size("gradient", "elements", std::ssize(gradient), std::ssize(means_));
    if (options_.weight_decay > 0) {
      const auto factor = static_cast<Scalar>(1 - options_.learning_rate * options_.weight_decay);
      for (Scalar& value : parameters.first(decayed_count_)) value = flush_to_zero(factor * value);
    }
    ++step_count_;
    const Blocks blocks = detail::partition_parameters(std::ssize(parameters));
    parallel_for(blocks.count(),
                 [&](Index block) { update_range(blocks[block], parameters.data(), gradient.data()); });
  }

 private:
  void update_range(Range range, Scalar* parameters, const Scalar* gradient) {
    const double root_bias = std::sqrt(1 - std::pow(options_.square_decay, step_count_));
    const auto rate = static_cast<Scalar>(options_.learning_rate * root_bias /
                                          (1 - std::pow(options_.mean_decay, step_count_)));
    const auto epsilon = static_cast<Scalar>(options_.epsilon * root_bias);
    const auto mean_step = static_cast<Scalar>(1 - options_.mean_decay);
    const auto square_step = static_cast<Scalar>(1 - options_.square_decay);
    for (Index i = range.begin; i < range.end(); ++i) {
      const Scalar derivative = gradient[i];
      const Scalar mean = flush_to_zero(means_[i] + mean_step * (derivative - means_[i]));
      const Scalar square =
          flush_to_zero(squares_[i] + square_step * (derivative * derivative - squares_[i]));
      means_[i] = mean;
      squares_[i] = square;
      parameters[i] -= rate * mean / (std::sqrt(square) + epsilon);
    }
  }

  /// Values with a zero gradient would otherwise decay into subnormal numbers, which are slow.
  static Scalar flush_to_zero(Scalar value) {
    return std::abs(value) < static_cast<Scalar>(1e-30) ? 0 : value;
  }

  AdamOptions options_;
  Index decayed_count_;
  std::vector<Scalar> means_;
  std::vector<Scalar> squares_;
  double step_count_ = 0;
};

}  // namespace lichen
