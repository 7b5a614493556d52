#pragma once

#include <vector>

#include <lichen/compositional/options.hpp>
#include <lichen/compositional/variational.hpp>

namespace lichen::detail::compositional {

/// The running mean of the estimates of several sweeps, and the variance of their probabilities.
template <Double Scalar>
class SweepAverage {
  using Array = Eigen::ArrayXX<Scalar>;

 public:
  void add(const Estimates<Scalar>& estimates) {
    if (count_++ == 0) {
      sum_ = estimates;
      sum_of_squares_ = estimates.probabilities().array().square();
      return;
    }
    sum_.stacked += estimates.stacked;
    sum_of_squares_ += estimates.probabilities().array().square();
  }

  [[nodiscard]] bool is_empty() const { return count_ == 0; }

  [[nodiscard]] Estimates<Scalar> compute_mean() const {
    Estimates<Scalar> mean = sum_;
    mean.stacked /= count_;
    return mean;
  }

  /// The squared standard errors of the mean probabilities, assuming independent sweeps.
  [[nodiscard]] Array compute_squared_errors() const {
    return (sum_of_squares_ / count_ - compute_mean().probabilities().array().square()).max(0) / (count_ - 1);
  }

  /// Whether every probability is within 0.01 plus four standard errors of its value in `other`.
  [[nodiscard]] bool is_close_to(const SweepAverage& other) const {
    const Array change = compute_mean().probabilities() - other.compute_mean().probabilities();
    return (change.abs() <= 0.01 + 4 * (compute_squared_errors() + other.compute_squared_errors()).sqrt())
        .all();
  }

 private:
  double count_ = 0;
  Estimates<Scalar> sum_;
  Array sum_of_squares_;
};

template <Double Scalar>
struct AscentResult {
  Estimates<Scalar> estimates;
  /// One value per sweep.
  std::vector<double> elbo;
  bool converged = false;
};

/// Sweeps until two successive windows agree, then averages sweeps until every probability has a standard
/// error of at most 0.02. The ELBO is too noisy for a stopping rule.
template <Double Scalar>
AscentResult<Scalar> run_coordinate_ascent(VariationalPosterior<Scalar>& q, Index max_sweeps) {
  AscentResult<Scalar> result;
  for (Index i = 0; i < warm_up_sweep_count; ++i) result.elbo.push_back(q.run_sweep(true));
  SweepAverage<Scalar> retained;
  bool is_stationary = false;
  while (!result.converged && std::ssize(result.elbo) + window_sweep_count <= max_sweeps) {
    report_progress({"Coordinate ascent", std::ssize(result.elbo), max_sweeps});
    SweepAverage<Scalar> window;
    for (Index i = 0; i < window_sweep_count; ++i) {
      result.elbo.push_back(q.run_sweep(false));
      (is_stationary ? retained : window).add(q.compute_estimates());
    }
    if (!is_stationary) {
      is_stationary = !retained.is_empty() && window.is_close_to(retained);
      retained = window;
    }
    result.converged = is_stationary && retained.compute_squared_errors().maxCoeff() <= 0.02 * 0.02;
  }
  report_progress({"Coordinate ascent", max_sweeps, max_sweeps});
  result.estimates = retained.compute_mean();
  return result;
}

}  // namespace lichen::detail::compositional
