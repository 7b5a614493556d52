#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include <lichen/gp/exact.hpp>
#include <lichen/gp/sparse.hpp>
#include <lichen/stats/predictive_interval.hpp>

namespace lichen {

/// Whether a predictive variance includes the observation noise.
enum class Noise {
  included,  ///< Predicts a new observation.
  excluded   ///< Predicts the latent function.
};

/// A fitted Gaussian process. Predictions are `double`, in the response's units, at the mean covariates.
template <Real Scalar>
class BasicGpFit {
  using Samples = BasicSampleMatrix<Scalar>;
  using Values = detail::PromotedVector<Scalar>;

 public:
  /// Conditions on the data from which `training` was learned.
  BasicGpFit(BasicGpTraining<Scalar> training, const Samples& x, const Outcome& outcome,
             const BasicGpOptions<Scalar>& options = {})
      : training_(std::move(training)),
        mean_(options.mean),
        outcome_(training_.inducing_points ? std::nullopt : std::optional<Outcome>(outcome)),
        response_(x, outcome, mean_),
        latent_(training_.inducing_points
                    ? detail::compute_sparse_posterior(training_, x, response_, options.inducing_jitter)
                    : detail::compute_exact_posterior(training_, x, response_)) {
    // Contrasts do not identify the intercept, so it is set to make the mean residual zero.
    if (response_.observations.has_effects()) response_.scale.mean += (outcome.numbers() - predict(x)).mean();
  }

  /// The learned hyperparameters.
  [[nodiscard]] const BasicGpTraining<Scalar>& training() const { return training_; }
  /// The number of features.
  [[nodiscard]] Index features() const { return latent_.points.cols(); }
  /// Whether the hyperparameter search converged.
  [[nodiscard]] bool converged() const { return training_.convergence.converged(); }
  /// The variances of the standardised response.
  [[nodiscard]] const Variances& variances() const { return training_.variances; }
  /// The evidence of the standardised response. For a sparse model it is a lower bound.
  [[nodiscard]] double log_marginal_likelihood() const { return variances().log_marginal_likelihood; }
  /// The variance added to the noise, or to the inducing points' variances, to factor the covariance.
  [[nodiscard]] double jitter() const { return latent_.jitter; }

  /// The posterior mean.
  [[nodiscard]] Values predict(const Samples& x) const { return restore_units(latent_.compute_mean(x), x); }

  /// The mean and variance at each sample.
  [[nodiscard]] MarginalPrediction predict_marginal(const Samples& x, Noise noise = Noise::included) const {
    const auto [mean, variance] = latent_.compute_marginals(x);
    return {restore_units(mean, x), (variance.array() + get_noise_variance(noise)) * get_squared_scale()};
  }

  /// The central interval that contains a new observation with probability `level`.
  [[nodiscard]] PredictiveInterval predict_interval(const Samples& x, double level = 0.95) const {
    const auto [mean, variance] = predict_marginal(x);
    return make_normal_interval(mean, variance.cwiseSqrt(), level);
  }

  /// The joint predictive distribution. Its `draw` returns posterior draws.
  [[nodiscard]] Gaussian predict_joint(const Samples& x, Noise noise = Noise::included) const {
    detail::PromotedMatrix<Scalar> covariance = latent_.compute_covariance(x);
    covariance.diagonal().array() += get_noise_variance(noise);
    covariance *= get_squared_scale();
    return Gaussian::with_covariance(predict(x), std::move(covariance));
  }

  /// The posterior of the latent function at x, for RATE. A sparse model returns only the covariance due to
  /// its inducing values, as a low-rank factor, so that x may have any number of samples.
  [[nodiscard]] Gaussian posterior(const Samples& x) const {
    if (!training_.inducing_points) return predict_joint(x, Noise::excluded);
    return Gaussian::with_factor(predict(x), response_.scale.sd * latent_.compute_low_rank_factor(x));
  }

  /// The sum over samples of the log density of y under predict_marginal(x), on the standardised scale.
  [[nodiscard]] double log_predictive_density(const Samples& x, const Values& y) const {
    require_size("y", "values", y.size(), x.rows());
    require_finite("y", y);
    const auto [mean, variance] = predict_marginal(x);
    double sum = 0;
    for (Index i = 0; i < y.size(); ++i) {
      const double error = y[i] - mean[i];
      sum -=
          (std::log(2 * std::numbers::pi * variance[i] / get_squared_scale()) + error * error / variance[i]) /
          2;
    }
    return sum;
  }

  /// Whether the model is exact and has no covariates or repeated subjects, as leave_one_out() requires.
  [[nodiscard]] bool has_leave_one_out() const {
    return !training_.inducing_points && response_.observations.is_identity();
  }

  /// Predicts each training observation from the others, at the fitted hyperparameters, mean and scale
  /// (Rasmussen and Williams 2006, equation 5.12).
  [[nodiscard]] MarginalPrediction leave_one_out() const {
    require(has_leave_one_out(), DiagnosticCode::incompatible_options, "model",
            "leave-one-out prediction requires an exact model without covariates or repeated subjects. Use "
            "cross_validate");
    const Samples& x = latent_.points;
    if (latent_.signal == 0) return predict_marginal(x);
    const Values precisions = latent_.explained_factor.template cast<double>().colwise().squaredNorm();
    const Values residuals = latent_.weights.template cast<double>().cwiseQuotient(precisions);
    return {restore_units(response_.values - residuals, x),
            latent_.signal * get_squared_scale() * precisions.cwiseInverse()};
  }

 private:
  friend struct detail::SavedForm<BasicGpFit>;

  BasicGpFit(BasicGpTraining<Scalar> training, BasicMeanFunction<Scalar> mean, Standardisation scale,
             detail::LatentFunction<Scalar> latent)
      : training_(std::move(training)),
        mean_(std::move(mean)),
        response_(scale),
        latent_(std::move(latent)) {}

  [[nodiscard]] double get_squared_scale() const { return response_.scale.sd * response_.scale.sd; }
  [[nodiscard]] double get_noise_variance(Noise noise) const {
    return noise == Noise::included ? variances().noise_variance : 0;
  }
  [[nodiscard]] Values restore_units(const Values& standardised, const Samples& x) const {
    return response_.scale.invert(standardised) + detail::compute_prior_mean<Scalar>(mean_, x);
  }

  BasicGpTraining<Scalar> training_;
  BasicMeanFunction<Scalar> mean_;
  /// Set for an exact model, whose file stores the data instead of the O(n^2) posterior.
  std::optional<Outcome> outcome_;
  detail::NumericResponse<Scalar> response_;
  detail::LatentFunction<Scalar> latent_;
};

/// A fitted Gaussian process on `double` samples.
using GpFit = BasicGpFit<double>;

/// Regression with y = f(x) + noise and f ~ GP(mean, signal_variance * kernel), on the standardised response.
/// It is exact unless the options specify inducing points.
///
/// The effects of the outcome's covariates are projected out, which gives the restricted likelihood. Each
/// subject is one observation, unless projecting out the subjects' intercepts leaves at least three quarters
/// as many observations.
///
/// Samples and kernel values use Scalar, and factorisations use `double`. With `float`, the learned noise
/// variance is at least 1e-4 of the prior variance.
template <Real Scalar>
class BasicGaussianProcess {
 public:
  /// Throws an InputError for invalid options.
  explicit BasicGaussianProcess(BasicAnyKernel<Scalar> kernel, BasicGpOptions<Scalar> options = {})
      : kernel_(std::move(kernel)), options_(std::move(options)) {
    options_.check();
  }

  /// Learns the hyperparameters and the evidence, without computing the posterior.
  [[nodiscard]] BasicGpTraining<Scalar> train(const BasicSampleMatrix<Scalar>& x,
                                              const Outcome& outcome) const {
    const detail::NumericResponse<Scalar> response(x, outcome, options_.mean);
    return options_.is_sparse() ? detail::train_sparse(kernel_, x, response, options_)
                                : detail::train_exact(kernel_, x, response, options_);
  }

  /// Learns the hyperparameters and conditions on the data.
  [[nodiscard]] BasicGpFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) const {
    return {train(x, outcome), x, outcome, options_};
  }

 private:
  BasicAnyKernel<Scalar> kernel_;
  BasicGpOptions<Scalar> options_;
};

/// Gaussian process regression on `double` samples.
using GaussianProcess = BasicGaussianProcess<double>;

}  // namespace lichen
