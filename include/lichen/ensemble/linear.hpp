#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/ensemble/inputs.hpp>
#include <lichen/linalg/conjugate_gradients.hpp>
#include <lichen/linalg/eigensystem.hpp>
#include <lichen/linalg/inner_products.hpp>

// Gaussian process regression with a linear kernel, y = B b + X w + noise. The basis B has a flat prior. The
// prior variance of w[j] is proportional to 1/2 + |z[j]|, for the z-score of column j's correlation with y:
// one reweighting step towards a Laplace prior, as in the adaptive ridge.

namespace lichen::detail::ensemble {

/// Up to here a fit factorises the Gram matrix. Above, it costs time in proportion to the non-zeros of X.
inline constexpr Index max_factorised_samples = 1000;

struct LinearFit {
  Matrix weights{};
  /// For each sample, the deviation from the basis that the other subjects predict.
  Matrix held_out{};
};

/// x * right.
inline Matrix multiply_rows(const SparseMatrix& x, const Matrix& right) {
  Matrix out(x.rows(), right.cols());
  for (Index k = 0; k < right.cols(); ++k) {
    for (Index i = 0; i < x.rows(); ++i) {
      const SparseRow row = get_row_entries(x, i);
      double sum = 0;
      for (Index e = 0; e < row.size(); ++e) sum += row.values[e] * right(row.columns[e], k);
      out(i, k) = sum;
    }
  }
  return out;
}

/// x' * right.
template <Double Scalar>
BasicMatrix<Scalar> multiply_columns(const BasicSparseMatrix<Scalar>& x, const BasicMatrix<Scalar>& right) {
  BasicMatrix<Scalar> out = make_zero_matrix<Scalar>(x.cols(), right.cols());
  for (Index k = 0; k < right.cols(); ++k) {
    for (Index i = 0; i < x.rows(); ++i) add_scaled(get_row_entries(x, i), right(i, k), out.col(k).data());
  }
  return out;
}

/// The sum of squares of each column after projecting out `basis`, or 0 if only rounding error remains.
template <Double Scalar>
std::vector<Scalar> compute_residual_squares(const BasicSparseMatrix<Scalar>& x,
                                             const BasicMatrix<Scalar>& basis) {
  std::vector<Scalar> squares(x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    const BasicSparseRow<Scalar> row = get_row_entries(x, i);
    for (Index e = 0; e < row.size(); ++e) squares[row.columns[e]] += row.values[e] * row.values[e];
  }
  const BasicMatrix<Scalar> projections = multiply_columns(x, basis);
  for (Index j = 0; j < x.cols(); ++j) {
    const Scalar residual = squares[j] - projections.row(j).squaredNorm();
    squares[j] = residual > 1e-10 * squares[j] ? residual : 0;
  }
  return squares;
}

/// The prior standard deviation of each weight, scaled so that X w has variance `signal_ratio`.
template <Double Scalar>
std::vector<Scalar> compute_prior_sds(const BasicSparseMatrix<Scalar>& x, const Targets& targets,
                                      Scalar signal_ratio, bool is_reweighted) {
  const std::vector<Scalar> squares = compute_residual_squares<Scalar>(x, targets.basis);
  const BasicMatrix<Scalar> products = multiply_columns<Scalar>(x, targets.residuals);
  const auto sample_count = static_cast<Scalar>(x.rows());
  const Scalar variance = compute_dot_product(targets.residuals, targets.residuals) / sample_count;
  std::vector<Scalar> sds(x.cols());
  Scalar trace = 0;
  for (Index j = 0; j < x.cols(); ++j) {
    if (squares[j] * variance == 0) continue;
    sds[j] = is_reweighted ? 0.5 + products.row(j).norm() / std::sqrt(squares[j] * variance) : 1;
    trace += sds[j] * squares[j];
  }
  for (Scalar& sd : sds) sd = sd > 0 ? std::sqrt(sd * signal_ratio * sample_count / trace) : 0;
  return sds;
}

/// The Gram matrix of `x` after scaling its columns and projecting out `basis`.
template <Double Scalar>
BasicMatrix<Scalar> compute_residual_gram(const BasicSparseMatrix<Scalar>& x,
                                          const std::vector<Scalar>& scales,
                                          const BasicMatrix<Scalar>& basis) {
  BasicMatrix<Scalar> gram = compute_inner_products<Scalar>(
      map_entries(x, [&](Index j, Scalar value) { return value * scales[j]; }));
  project_out<Scalar>(basis, gram);
  gram.transposeInPlace();
  project_out<Scalar>(basis, gram);
  return gram;
}

template <Double Scalar>
BasicEigensystem<Scalar> decompose_gram(const BasicSparseMatrix<Scalar>& x, const Targets& targets) {
  BasicEigensystem<Scalar> system = compute_eigensystem<Scalar>(
      compute_residual_gram<Scalar>(x, compute_prior_sds<Scalar>(x, targets, 1, false), targets.basis));
  for (Scalar& value : system.values) value = std::max<Scalar>(value, 0);
  return system;
}

/// The ratio of signal to noise variance: the posterior mean of its logarithm, under a uniform prior from -5
/// to 5, with the noise variance integrated out.
template <Double Scalar>
Scalar estimate_signal_ratio(const BasicEigensystem<Scalar>& system, const Targets& targets) {
  const BasicMatrix<Scalar> rotated = compute_product(system.vectors.transpose(), targets.residuals);
  const auto degrees = static_cast<Scalar>(targets.size() - targets.basis.cols());
  const auto output_count = static_cast<Scalar>(std::max<Index>(rotated.cols() - 1, 1));
  std::vector<Scalar> log_likelihoods(21);
  const auto get_log_ratio = [](Index step) { return static_cast<Scalar>(step) / 2 - 5; };
  for (Index step = 0; step < std::ssize(log_likelihoods); ++step) {
    Scalar log_determinant = 0;
    Scalar squares = 1e-300;
    for (Index i = 0; i < rotated.rows(); ++i) {
      const Scalar variance = 1 + std::exp(get_log_ratio(step)) * system.values[i];
      log_determinant += std::log(variance);
      squares += rotated.row(i).squaredNorm() / variance;
    }
    log_likelihoods[step] = -output_count * (log_determinant + degrees * std::log(squares)) / 2;
  }
  const Scalar maximum = std::ranges::max(log_likelihoods);
  Scalar total = 0;
  Scalar sum = 0;
  for (Index step = 0; step < std::ssize(log_likelihoods); ++step) {
    total += std::exp(log_likelihoods[step] - maximum);
    sum += std::exp(log_likelihoods[step] - maximum) * get_log_ratio(step);
  }
  return std::exp(sum / total);
}

/// Closed-form leave-subject-out predictions. They omit the reweighting, which has seen every subject's
/// trait.
template <Double Scalar>
BasicMatrix<Scalar> predict_held_out(BasicEigensystem<Scalar> system, Scalar signal_ratio,
                                     const Targets& targets) {
  for (Index k = 0; k < system.values.size(); ++k)
    system.vectors.col(k) /= std::sqrt(1 + signal_ratio * system.values[k]);
  BasicMatrix<Scalar> precision = compute_row_products(system.vectors);
  project_out<Scalar>(targets.basis, precision);
  return targets.null_errors -
         compute_held_out_errors<Scalar>([&](Index i, Index j) { return precision(i, j); },
                                         compute_product(precision, targets.residuals), targets.subjects);
}

/// The posterior mean of the weights, from a Cholesky factorisation over the samples.
template <Double Scalar>
BasicMatrix<Scalar> solve_dual(const BasicSparseMatrix<Scalar>& x, const Targets& targets,
                               Scalar signal_ratio) {
  const std::vector<Scalar> sds = compute_prior_sds(x, targets, signal_ratio, true);
  BasicMatrix<Scalar> covariance = compute_residual_gram<Scalar>(x, sds, targets.basis);
  for (Index i = 0; i < covariance.rows(); ++i) ++covariance(i, i);
  BasicMatrix<Scalar> weights =
      multiply_columns(x, BasicCholesky<Scalar>(std::move(covariance)).solve(targets.residuals));
  for (Index j = 0; j < weights.rows(); ++j) weights.row(j) *= sds[j] * sds[j];
  return weights;
}

/// The same by conjugate gradients over the features, without a Gram matrix.
template <Double Scalar>
BasicMatrix<Scalar> solve_primal(const BasicSparseMatrix<Scalar>& x, const Targets& targets,
                                 Scalar signal_ratio) {
  constexpr Index max_steps = 20'000;
  const std::vector<Scalar> sds = compute_prior_sds(x, targets, signal_ratio, true);
  const BasicSparseMatrix<Scalar> scaled =
      map_entries(x, [&](Index j, Scalar value) { return value * sds[j]; });
  const auto multiply = [&](const BasicVector<Scalar>& direction) -> BasicVector<Scalar> {
    BasicMatrix<Scalar> image = multiply_rows(scaled, direction);
    project_out<Scalar>(targets.basis, image);
    return multiply_columns(scaled, image) + direction;
  };
  BasicMatrix<Scalar> weights = multiply_columns<Scalar>(scaled, targets.residuals);
  parallel_for(weights.cols(), [&](Index k) {
    const std::optional<BasicVector<Scalar>> solution =
        solve_conjugate_gradients<Scalar>(multiply, weights.col(k), 1e-4, max_steps);
    require(solution.has_value(), DiagnosticCode::numerical_failure, "x",
            "the linear model of `x` did not converge in {} steps", max_steps);
    for (Index j = 0; j < weights.rows(); ++j) weights(j, k) = (*solution)[j] * sds[j];
  });
  return weights;
}

/// Estimates the signal ratio from a random subset, and the held-out predictions by cross-validation.
template <Double Scalar>
LinearFit fit_large_linear_model(const BasicSparseMatrix<Scalar>& x, const Targets& targets, Seed seed) {
  Indices subset = all_indices(x.rows());
  RandomStream(seed, "ensemble subset").shuffle(subset);
  subset.resize(std::min(x.rows(), max_factorised_samples));
  const Targets subset_targets = select_targets<Scalar>(targets, subset);
  const Scalar signal_ratio =
      estimate_signal_ratio(decompose_gram(select_rows<Scalar>(x, subset), subset_targets), subset_targets);
  const Folds folds = make_inner_folds(targets, 3, seed);
  LinearFit fit{.held_out = targets.residuals};
  parallel_for(std::ssize(folds) + 1, [&](Index k) {
    if (k == std::ssize(folds)) {
      fit.weights = solve_primal(x, targets, signal_ratio);
      return;
    }
    const Indices& training = folds[k].training;
    BasicMatrix<Scalar> scores =
        multiply_rows(x, solve_primal(select_rows<Scalar>(x, training),
                                      select_targets<Scalar>(targets, training), signal_ratio));
    project_out<Scalar>(targets.basis, scores);
    for (const Index i : folds[k].held_out) fit.held_out.row(i) = scores.row(i);
  });
  return fit;
}

template <Double Scalar>
LinearFit fit_linear_model(const BasicSparseMatrix<Scalar>& x, const Targets& targets, Seed seed) {
  if (x.rows() > max_factorised_samples) return fit_large_linear_model(x, targets, seed);
  BasicEigensystem<Scalar> system = decompose_gram(x, targets);
  const Scalar signal_ratio = estimate_signal_ratio(system, targets);
  return {solve_dual(x, targets, signal_ratio), predict_held_out(std::move(system), signal_ratio, targets)};
}

}  // namespace lichen::detail::ensemble
