#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/gp/binary_response.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/conjugate_gradients.hpp>
#include <lichen/stats/logistic.hpp>

namespace lichen::detail {

/// The Laplace approximation for the logistic link at the posterior mode (Rasmussen and Williams 2006,
/// algorithms 3.1 and 5.1). With W the negative Hessian of the log likelihood, B = I + sqrt(W) K sqrt(W).
/// It is computed in double for either Scalar.
template <Real Scalar>
class LaplaceApproximation {
 public:
  using Matrix = PromotedMatrix<Scalar>;
  using Vector = PromotedVector<Scalar>;

  /// `response` must outlive this object. `initial_weights` is a warm start for inverse(K) f.
  LaplaceApproximation(Matrix covariance, const BinaryResponse<Scalar>& response,
                       const Vector& initial_weights = {})
      : covariance_(std::move(covariance)),
        response_(response),
        mode_(make_iterate(Vector::Zero(response.signs.size()))) {
    if (initial_weights.size() > 0) {
      if (Iterate start = make_iterate(initial_weights); start.objective > mode_.objective)
        mode_ = std::move(start);
    }
    // Far from the mode an inexact Newton step suffices, and for large n it is cheaper than a factorisation.
    bool is_inexact = mode_.weights.size() >= 500;
    for (int iteration = 0; iteration < 100 && !converged_; ++iteration) {
      throw_if_cancelled();
      linearise_likelihood();
      const Vector gradient = likelihood_gradient_ - mode_.weights;
      const Vector linear_term = compute_product(covariance_, gradient);
      std::optional<Vector> correction =
          is_inexact && iteration < 20 ? try_multiply_precision(linear_term) : std::nullopt;
      is_inexact = correction.has_value();
      if (!is_inexact) {
        update_factor();
        correction = multiply_precision(linear_term);
      }
      const Vector step = gradient - *correction;
      Iterate next = make_iterate(mode_.weights + step);
      const double change = (next.latent - mode_.latent).template lpNorm<Eigen::Infinity>() /
                            (1 + mode_.latent.template lpNorm<Eigen::Infinity>());
      converged_ = !is_inexact && change < 1e-8;
      is_inexact = is_inexact && change > 1e-5;
      // Backtracks, because Newton's step can overshoot if the classes are well separated.
      for (int halving = 1; halving < 30 && next.objective < mode_.objective - 1e-9; ++halving)
        next = make_iterate(mode_.weights + std::ldexp(1.0, -halving) * step);
      if (!converged_) mode_ = std::move(next);
    }
  }

  [[nodiscard]] bool converged() const { return converged_; }
  [[nodiscard]] double jitter() const { return factor_->jitter(); }
  [[nodiscard]] const Vector& weights() const { return mode_.weights; }
  [[nodiscard]] double log_marginal_likelihood() const {
    return mode_.objective - factor_->log_determinant() / 2;
  }

  /// E with E'E = inverse(K + inverse(W)).
  [[nodiscard]] Matrix compute_explained_factor() const {
    return factor_->inverse_lower() * root_curvatures_.asDiagonal();
  }

  /// The derivative of the log marginal likelihood in each entry of K, including the implicit term that is
  /// due to the change of the mode.
  [[nodiscard]] Matrix compute_covariance_derivative() const {
    Matrix derivative = factor_->inverse();
    Vector implicit(root_curvatures_.size());
    for (Index i = 0; i < implicit.size(); ++i)
      implicit[i] = (1 - derivative(i, i)) * (logistic(mode_.latent[i] + response_.offsets[i]) - 0.5);
    implicit -= multiply_precision(compute_product(covariance_, implicit));
    const Vector& a = mode_.weights;
    for_each_column_block(a.size(), a.size(), [&](Range columns) {
      for (Index j = columns.begin; j < columns.end(); ++j) {
        derivative.col(j) = ((a[j] + implicit[j]) * a + a[j] * implicit -
                             root_curvatures_[j] * root_curvatures_.cwiseProduct(derivative.col(j))) /
                            2;
      }
    });
    return derivative;
  }

 private:
  struct Iterate {
    Vector weights;
    Vector latent;
    double objective;
  };

  [[nodiscard]] Iterate make_iterate(const Vector& weights) const {
    Iterate iterate{weights, compute_product(covariance_, weights), 0};
    iterate.objective = -weights.dot(iterate.latent) / 2;
    for (Index i = 0; i < weights.size(); ++i)
      iterate.objective -= softplus(-response_.signs[i] * (iterate.latent[i] + response_.offsets[i]));
    return iterate;
  }

  void linearise_likelihood() {
    const Index size = mode_.latent.size();
    likelihood_gradient_.resize(size);
    root_curvatures_.resize(size);
    for (Index i = 0; i < size; ++i) {
      const double margin = response_.signs[i] * (mode_.latent[i] + response_.offsets[i]);
      likelihood_gradient_[i] = response_.signs[i] * logistic(-margin);
      root_curvatures_[i] = std::sqrt(logistic(margin) * logistic(-margin));
    }
  }

  void update_factor() {
    const Index size = root_curvatures_.size();
    factor_.reset();
    Matrix b = allocate_pairwise<Promoted<Scalar>>(size, size);
    for_each_column_block(size, size, [&](Range columns) {
      for (Index j = columns.begin; j < columns.end(); ++j) {
        b.col(j).tail(size - j) =
            root_curvatures_[j] * root_curvatures_.cwiseProduct(covariance_.col(j)).tail(size - j);
      }
    });
    b.diagonal().array() += 1;
    factor_.emplace(std::move(b));
  }

  /// inverse(K + inverse(W)) * v.
  [[nodiscard]] Vector multiply_precision(const Vector& v) const {
    return root_curvatures_.cwiseProduct(factor_->solve(root_curvatures_.cwiseProduct(v)));
  }

  /// The same by conjugate gradients, to a relative residual of 1e-5. Empty if that would cost as much as a
  /// factorisation.
  [[nodiscard]] std::optional<Vector> try_multiply_precision(const Vector& v) const {
    const auto multiply_b = [&](const Vector& u) -> Vector {
      return u + root_curvatures_.cwiseProduct(
                     compute_product(covariance_.transpose(), root_curvatures_.cwiseProduct(u)).col(0));
    };
    std::optional<Vector> solution = solve_conjugate_gradients<Promoted<Scalar>>(
        multiply_b, root_curvatures_.cwiseProduct(v), 1e-5, 10 + v.size() / 40);
    if (solution) solution->array() *= root_curvatures_.array();
    return solution;
  }

  Matrix covariance_;
  const BinaryResponse<Scalar>& response_;
  Iterate mode_;
  Vector likelihood_gradient_;
  /// The diagonal of sqrt(W).
  Vector root_curvatures_;
  /// The factor of B.
  std::optional<BasicCholesky<Promoted<Scalar>>> factor_;
  bool converged_ = false;
};

/// The evidence and its gradient. `weights` is read as a warm start, and is set to the new mode's weights.
template <Real Scalar>
GpEvidence<Scalar> compute_laplace_evidence(const BasicAnyKernel<Scalar>& kernel,
                                            const BasicSamplePairs<Scalar>& pairs,
                                            const BinaryResponse<Scalar>& response, double signal,
                                            PromotedVector<Scalar>& weights) {
  const BasicMatrix<Scalar> gram = kernel.values(pairs);
  const LaplaceApproximation<Scalar> laplace(response.compute_covariance(evaluate_parallel(gram), signal),
                                             response, weights);
  weights = laplace.weights();
  PromotedMatrix<Scalar> derivative =
      response.observations.expand_symmetric(laplace.compute_covariance_derivative());
  derivative *= signal;
  const double signal_gradient = derivative.cwiseProduct(gram.template cast<double>()).sum();
  const PromotedVector<Scalar> kernel_gradient =
      kernel.gradient(pairs, convert_scalar<Scalar>(std::move(derivative))).parameters;
  GpEvidence<Scalar> evidence{{signal, 0, laplace.log_marginal_likelihood()},
                              PromotedVector<Scalar>(kernel_gradient.size() + 1)};
  evidence.gradient << kernel_gradient, signal_gradient;
  return evidence;
}

/// The weighted sum of that over `responses`, with one element of `weights` for each.
template <Real Scalar>
GpEvidence<Scalar> sum_laplace_evidences(const BasicAnyKernel<Scalar>& kernel,
                                         const BasicSamplePairs<Scalar>& pairs,
                                         const std::vector<BinaryResponse<Scalar>>& responses, double signal,
                                         std::vector<PromotedVector<Scalar>>& weights) {
  GpEvidence<Scalar> sum = compute_laplace_evidence(kernel, pairs, responses[0], signal, weights[0]);
  for (Index k = 1; k < std::ssize(responses); ++k) {
    const GpEvidence<Scalar> term = compute_laplace_evidence(kernel, pairs, responses[k], signal, weights[k]);
    sum.variances.log_marginal_likelihood += term.variances.log_marginal_likelihood;
    sum.gradient += term.gradient;
  }
  const double weight = compute_response_weight(std::ssize(responses));
  sum.variances.log_marginal_likelihood *= weight;
  sum.gradient *= weight;
  return sum;
}

/// The same evidence without its gradient.
template <Real Scalar>
double compute_fixed_evidence(const std::vector<BinaryResponse<Scalar>>& responses,
                              const BasicMatrix<Scalar>& gram, double signal) {
  double sum = 0;
  for (const BinaryResponse<Scalar>& response : responses)
    sum += LaplaceApproximation<Scalar>(response.compute_covariance(gram, signal), response)
               .log_marginal_likelihood();
  return compute_response_weight(std::ssize(responses)) * sum;
}

/// The log marginal likelihood without the features.
template <Real Scalar>
double compute_null_evidence(const std::vector<BinaryResponse<Scalar>>& responses, Index sample_count) {
  return compute_fixed_evidence<Scalar>(responses, BasicMatrix<Scalar>::Zero(sample_count, sample_count), 0);
}

}  // namespace lichen::detail
