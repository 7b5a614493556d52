#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/lasso/descent.hpp>
#include <lichen/lasso/options.hpp>
#include <lichen/stats/logistic.hpp>

namespace lichen::detail::lasso {

/// Half the deviance of one sample with linear predictor `eta`.
inline double compute_sample_loss(bool is_logistic, double eta, double y) {
  return is_logistic ? softplus(y > 0 ? -eta : eta) : (eta - y) * (eta - y) / 2;
}

/// Solves for a decreasing sequence of penalties, with warm starts.
///
/// Groups enter the working set by the sequential strong rule (Tibshirani et al. 2012), or later if they
/// violate the KKT conditions. The logistic loss uses proximal Newton steps with exact gradients, and
/// recomputes the Hessian only when convergence slows.
template <Double Scalar>
class PathSolver {
  using Vector = BasicVector<Scalar>;

 public:
  /// `y` is numeric, or 0 and 1 if `is_logistic`. `design` and `groups` must outlive this object.
  PathSolver(const DesignMatrix<Scalar>& design, const std::vector<Indices>& groups, Vector y,
             bool is_logistic, const LassoOptions& options)
      : design_(design),
        groups_(groups),
        y_(std::move(y)),
        is_logistic_(is_logistic),
        max_sweeps_(options.max_sweeps),
        null_intercept_(is_logistic ? std::log(y_.mean() / (1 - y_.mean())) : y_.mean()),
        set_(design, Vector::Constant(y_.size(), (is_logistic ? y_.mean() * (1 - y_.mean()) : 1) /
                                                     static_cast<Scalar>(y_.size()))),
        excluded_groups_(all_indices(std::ssize(groups))) {
    if (!is_logistic) y_.array() -= null_intercept_;
    eta_.setConstant(y_.size(), is_logistic ? null_intercept_ : 0);
    b_ = previous_b_ = gradient_ = Vector::Zero(1);
    full_gradient_ = design_.compute_column_products(compute_residuals());
    const Index first_covariate = std::ssize(groups) - options.covariate_count;
    penalties_.resize(groups.size());
    for (Index g = 0; g < first_covariate; ++g) {
      const Index size = std::ssize(groups[g]);
      penalties_[g] = {size, options.l1_share, (1 - options.l1_share) * std::sqrt(static_cast<double>(size))};
    }
    const Scalar negligible_lambda =
        options.covariate_count > 0 ? fit_covariates(first_covariate, options.tolerance) : 0;
    for (const Index g : excluded_groups_) {
      if (compute_excluded_violation(g, max_lambda_) > 0)
        max_lambda_ = penalties_[g].find_entry_lambda(gather_gradient(groups[g]).data());
    }
    if (max_lambda_ < negligible_lambda) max_lambda_ = 0;
    lambda_ = previous_lambda_ = max_lambda_;
    tolerance_ = options.tolerance * max_lambda_;
  }

  /// The smallest penalty at which all penalised coefficients are zero.
  [[nodiscard]] Scalar max_lambda() const { return max_lambda_; }

  /// Solves for a `lambda` below the previous one, and returns whether the KKT conditions hold.
  bool solve(Scalar lambda) {
    if (lambda >= max_lambda_) return true;
    // One matrix product then caches all of H, and least squares never reads the samples again.
    const bool skips_screening =
        !is_logistic_ && design_.feature_count() < std::min(design_.sample_count(), Index{4096});
    include_groups_if([&](Index g) {
      return skips_screening || compute_excluded_violation(g, std::max(2 * lambda - lambda_, lambda / 2)) > 0;
    });
    Vector warm_start = b_;
    if (previous_lambda_ > lambda_)
      warm_start = extrapolate_path((lambda_ - lambda) / (previous_lambda_ - lambda_));
    previous_b_ = b_;
    previous_lambda_ = std::exchange(lambda_, lambda);
    Index remaining_sweeps = max_sweeps_;
    do {
      warm_start.conservativeResizeLike(Vector::Zero(b_.size()));
      is_logistic_ ? solve_logistic(warm_start, remaining_sweeps)
                   : solve_gaussian(warm_start, remaining_sweeps);
      warm_start = b_;
      if (!excluded_groups_.empty() && !is_logistic_) eta_ = set_.compute_linear_predictor(b_);
      if (!excluded_groups_.empty()) full_gradient_ = design_.compute_column_products(compute_residuals());
    } while (include_groups_if([&](Index g) { return compute_excluded_violation(g, lambda) > 0; }));
    return compute_max_violation(set_, b_, gradient_, lambda) <= tolerance_;
  }

  /// The intercept for centred and scaled features.
  [[nodiscard]] Scalar intercept() const { return null_intercept_ + b_[0]; }

  /// Calls visit(group index, coefficients) for each group in the working set.
  template <std::invocable<Index, const Scalar*> Visitor>
  void for_each_group(const Visitor& visit) const {
    for (std::size_t k = 0; k < included_groups_.size(); ++k)
      visit(included_groups_[k], &b_[set_.blocks()[k + 1].columns.begin]);
  }

 private:
  /// Solves for the unpenalised groups alone. Returns the gradient below which they determine the response.
  Scalar fit_covariates(Index first_group, Scalar relative_tolerance) {
    const Scalar max_gradient = full_gradient_.cwiseAbs().maxCoeff();
    tolerance_ = std::clamp(relative_tolerance / 100, 1e-13, 1e-7) * max_gradient;
    include_groups_if([&](Index g) { return g >= first_group; });
    Index remaining_sweeps = max_sweeps_;
    const Vector warm_start = b_;
    is_logistic_ ? solve_logistic(warm_start, remaining_sweeps)
                 : solve_gaussian(warm_start, remaining_sweeps);
    if (!is_logistic_) eta_ = set_.compute_linear_predictor(b_);
    full_gradient_ = design_.compute_column_products(compute_residuals());
    previous_b_ = b_;
    return 1e-5 * max_gradient;
  }

  [[nodiscard]] Vector gather_gradient(const Indices& features) const {
    Vector gradient(std::ssize(features));
    for (Index j = 0; j < gradient.size(); ++j) gradient[j] = full_gradient_[features[j]];
    return gradient;
  }

  /// The KKT violation of a group outside the working set.
  [[nodiscard]] Scalar compute_excluded_violation(Index group, Scalar lambda) const {
    const Indices& members = groups_[group];
    return penalties_[group].compute_violation_at_zero(
        members.size() == 1 ? &full_gradient_[members[0]] : gather_gradient(members).data(), lambda);
  }

  /// The gradient of the mean loss with respect to eta.
  [[nodiscard]] Vector compute_residuals() const {
    Vector residuals = eta_;
    for (Index i = 0; i < residuals.size(); ++i)
      residuals[i] = ((is_logistic_ ? logistic(eta_[i]) : eta_[i]) - y_[i]) / static_cast<Scalar>(y_.size());
    return residuals;
  }

  /// Moves the groups that satisfy `predicate` into the working set, and returns whether there were any.
  template <std::predicate<Index> Predicate>
  bool include_groups_if(const Predicate& predicate) {
    Indices features;
    std::vector<GroupPenalty> penalties;
    std::erase_if(excluded_groups_, [&](Index g) {
      if (!predicate(g)) return false;
      included_groups_.push_back(g);
      features.insert(features.end(), groups_[g].begin(), groups_[g].end());
      penalties.push_back(penalties_[g]);
      return true;
    });
    if (features.empty()) return false;
    set_.add_groups(features, penalties);
    for (Vector* values : {&b_, &previous_b_, &gradient_})
      values->conservativeResizeLike(Vector::Zero(set_.size()));
    gradient_.tail(std::ssize(features)) = gather_gradient(features);
    return true;
  }

  /// Linear extrapolation from the last two solutions. A coefficient that would change sign becomes zero.
  [[nodiscard]] Vector extrapolate_path(Scalar ratio) const {
    Vector b = b_ + std::min(ratio, 2.0) * (b_ - previous_b_);
    for (Index j = 0; j < b.size(); ++j) b[j] = b[j] * b_[j] > 0 ? b[j] : 0;
    return b;
  }

  void solve_gaussian(const Vector& warm_start, Index& remaining_sweeps) {
    BlockDescent<Scalar> descent(set_, b_, gradient_, lambda_, warm_start);
    descent.run_sweeps(tolerance_, remaining_sweeps);
    gradient_ = descent.compute_gradient();
    b_ = descent.coefficients();
  }

  void solve_logistic(Vector warm_start, Index& remaining_sweeps) {
    Scalar violation = compute_max_violation(set_, b_, gradient_, lambda_);
    while (violation > tolerance_ && remaining_sweeps > 0) {
      BlockDescent<Scalar> descent(set_, b_, gradient_, lambda_, warm_start);
      descent.run_sweeps(std::max(tolerance_ / 2, violation / 100), remaining_sweeps);
      run_line_search(descent.coefficients());
      warm_start = b_;
      gradient_ = set_.compute_column_products(compute_residuals());
      const Scalar previous_violation =
          std::exchange(violation, compute_max_violation(set_, b_, gradient_, lambda_));
      if (violation <= std::max(tolerance_, previous_violation / 3)) continue;
      Vector weights = eta_;
      for (Scalar& value : weights)
        value = std::max(logistic(value) * logistic(-value), 1e-8) / static_cast<Scalar>(y_.size());
      set_.set_weights(std::move(weights));
    }
  }

  /// Backtracking: halves the step towards `target` until the objective does not increase beyond rounding.
  void run_line_search(const Vector& target) {
    const auto compute_objective = [&](const Vector& eta, const Vector& b) {
      Scalar loss = 0;
      for (Index i = 0; i < eta.size(); ++i) loss += compute_sample_loss(true, eta[i], y_[i]);
      return loss / static_cast<Scalar>(eta.size()) + lambda_ * compute_total_penalty(set_, b);
    };
    const Scalar max_objective = compute_objective(eta_, b_) * (1 + 1e-13);
    const Vector change = target - b_;
    const Vector eta_change = set_.compute_linear_predictor(change);
    for (int halving_count = 0; halving_count < 30; ++halving_count) {
      const Scalar step_size = std::ldexp(1.0, -halving_count);
      Vector eta = eta_ + step_size * eta_change;
      Vector b = b_ + step_size * change;
      if (compute_objective(eta, b) > max_objective) continue;
      eta_ = std::move(eta);
      b_ = std::move(b);
      return;
    }
  }

  const DesignMatrix<Scalar>& design_;
  const std::vector<Indices>& groups_;
  /// Centred, if numeric.
  Vector y_;
  bool is_logistic_;
  Index max_sweeps_;
  /// The intercept of the model without features. b_[0] is an offset from it.
  Scalar null_intercept_;
  WorkingSet<Scalar> set_;
  std::vector<GroupPenalty> penalties_;
  /// The groups inside and outside the working set.
  Indices included_groups_, excluded_groups_;
  /// Over the working set: the solution, the previous solution, and the gradient of the loss.
  Vector b_, previous_b_, gradient_;
  /// The linear predictor, and the gradient of the loss over all features.
  Vector eta_, full_gradient_;
  Scalar max_lambda_ = 0, tolerance_ = 0, lambda_ = 0, previous_lambda_ = 0;
};

}  // namespace lichen::detail::lasso
