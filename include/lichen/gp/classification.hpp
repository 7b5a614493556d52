#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/gp/laplace.hpp>
#include <lichen/gp/latent.hpp>
#include <lichen/gp/search.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>

namespace lichen {

/// A fitted classifier. With two classes, its latent function is the log odds of the second. With more, it
/// has one such *output* for each class against the rest. Predictions are `double`.
template <Real Scalar>
class BasicGpClassifierFit {
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// Conditions on the data from which `training` was learned.
  BasicGpClassifierFit(BasicGpTraining<Scalar> training, const Samples& x, const Outcome& outcome,
                       const BasicGpOptions<Scalar>& options = {})
      : training_(std::move(training)), mean_(options.mean), outcome_(outcome), points_(x) {
    const auto responses = detail::make_binary_responses<Scalar>(x, outcome, mean_);
    outputs_.reserve(responses.size());
    for (const detail::BinaryResponse<Scalar>& response : responses) add_output(response);
  }

  /// The learned hyperparameters.
  [[nodiscard]] const BasicGpTraining<Scalar>& training() const { return training_; }
  /// The number of features.
  [[nodiscard]] Index features() const { return points_.cols(); }
  /// The number of latent functions: 1 for two classes, and otherwise one per class.
  [[nodiscard]] Index output_count() const { return std::ssize(outputs_); }
  /// Whether the searches for the hyperparameters and for the posterior mode converged.
  [[nodiscard]] bool converged() const { return training_.convergence.converged(); }
  /// The Laplace approximation to the evidence.
  [[nodiscard]] double log_marginal_likelihood() const { return training_.variances.log_marginal_likelihood; }
  /// The value that was added to a diagonal to factor it.
  [[nodiscard]] double jitter() const {
    double max_jitter = 0;
    for (const Output& output : outputs_) max_jitter = std::max(max_jitter, output.latent.jitter);
    return max_jitter;
  }

  /// The posterior mean probabilities, with one column per class, normalised to sum to 1.
  [[nodiscard]] detail::PromotedMatrix<Scalar> predict(const Samples& x) const {
    detail::PromotedMatrix<Scalar> probabilities(x.rows(), outcome_.output_count());
    const Index first_class = probabilities.cols() - output_count();
    for (Index k = 0; k < output_count(); ++k) {
      const auto [mean, variance] = predict_latent(x, k);
      for (Index i = 0; i < x.rows(); ++i)
        probabilities(i, first_class + k) = compute_mean_logistic(mean[i], variance[i]);
    }
    for (Index i = 0; i < x.rows(); ++i) {
      if (first_class > 0) {
        probabilities(i, 0) = 1 - probabilities(i, 1);
      } else {
        probabilities.row(i) /= probabilities.row(i).sum();
      }
    }
    return probabilities;
  }

  /// The mean and variance of the log odds at each sample.
  [[nodiscard]] MarginalPrediction predict_latent(const Samples& x, Index output = 0) const {
    auto [mean, variance] = get_output(output).latent.compute_marginals(x);
    mean += compute_offsets(x, output);
    return {std::move(mean), std::move(variance)};
  }

  /// The joint posterior of the log odds at x.
  [[nodiscard]] Gaussian posterior(const Samples& x, Index output = 0) const {
    const detail::LatentFunction<Scalar>& latent = get_output(output).latent;
    return Gaussian::with_covariance(latent.compute_mean(x) + compute_offsets(x, output),
                                     latent.compute_covariance(x));
  }

 private:
  friend struct detail::SavedForm<BasicGpClassifierFit>;

  struct Output {
    detail::LatentFunction<Scalar> latent;
    double intercept;
  };

  void add_output(const detail::BinaryResponse<Scalar>& response) {
    const double signal = training_.variances.signal_variance;
    detail::LatentFunction<Scalar> latent{training_.kernel, points_, signal};
    const detail::LaplaceApproximation<Scalar> laplace(
        response.compute_covariance(training_.kernel.gram(points_), signal), response);
    const auto& observations = response.observations;
    latent.weights = (signal * observations.expand_rows(laplace.weights())).template cast<Scalar>();
    latent.explained_factor =
        (std::sqrt(signal) *
         observations.expand_rows(laplace.compute_explained_factor().transpose()).transpose())
            .template cast<Scalar>();
    latent.jitter = laplace.jitter();
    if (!mean_) {
      latent.kernel = BasicKernelSum<Scalar>{training_.kernel, BasicConstantKernel<Scalar>{},
                                             response.intercept_variance / signal};
    }
    if (!laplace.converged()) training_.convergence.status = Convergence::Status::stalled;
    outputs_.push_back({std::move(latent), response.intercept});
  }

  [[nodiscard]] const Output& get_output(Index output) const {
    require_between("output", output, 0, output_count() - 1);
    return outputs_[output];
  }

  /// The prior mean of the log odds.
  [[nodiscard]] detail::PromotedVector<Scalar> compute_offsets(const Samples& x, Index output) const {
    return detail::compute_prior_mean<Scalar>(mean_, x).array() + outputs_[output].intercept;
  }

  BasicGpTraining<Scalar> training_;
  BasicMeanFunction<Scalar> mean_;
  /// A model file stores the data instead of the O(n^2) posterior.
  Outcome outcome_;
  Samples points_;
  std::vector<Output> outputs_;
};

/// A fitted classifier on `double` samples.
using GpClassifierFit = BasicGpClassifierFit<double>;

/// Classification with log odds f ~ GP(mean, signal_variance * kernel), by the Laplace approximation.
/// It has no noise variance and no sparse form. Each subject is one observation, unless some subject has
/// samples of different classes. Of more than two classes, each is modelled against the rest, with shared
/// hyperparameters.
///
/// Samples and kernel values use Scalar, and factorisations use `double`.
template <Real Scalar>
class BasicGaussianProcessClassifier {
 public:
  /// Throws an InputError for invalid options, which include inducing points.
  explicit BasicGaussianProcessClassifier(BasicAnyKernel<Scalar> kernel, BasicGpOptions<Scalar> options = {})
      : kernel_(std::move(kernel)), options_(std::move(options)) {
    options_.check();
    require(!options_.is_sparse(), DiagnosticCode::incompatible_options, "inducing",
            "inducing points require a numeric trait. Classify without `inducing`");
  }

  /// Learns the hyperparameters and the evidence, without computing the predictive posterior.
  [[nodiscard]] BasicGpTraining<Scalar> train(const BasicSampleMatrix<Scalar>& x,
                                              const Outcome& outcome) const {
    const auto responses = detail::make_binary_responses<Scalar>(x, outcome, options_.mean);
    const BasicAnyKernel<Scalar> kernel = kernel_.adapted_to(x);
    if (!options_.optimise) {
      const double signal = options_.signal_variance;
      return {kernel, {signal, 0, detail::compute_fixed_evidence<Scalar>(responses, kernel.gram(x), signal)}};
    }
    const BasicSamplePairs<Scalar> pairs(x);
    std::vector<detail::PromotedVector<Scalar>> weights(responses.size());
    const auto compute_evidence = [&](const BasicAnyKernel<Scalar>& trial, double signal,
                                      const detail::PromotedVector<Scalar>& /*points*/) {
      return detail::sum_laplace_evidences(trial, pairs, responses, signal, weights);
    };
    const detail::SearchSpace<Scalar> space = make_search_space(kernel.values(pairs));
    return detail::search_hyperparameters<Scalar>(
               kernel, compute_evidence, space, detail::compute_null_evidence(responses, x.rows()), options_)
        .training;
  }

  /// Learns the hyperparameters and conditions on the data.
  [[nodiscard]] BasicGpClassifierFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x,
                                                 const Outcome& outcome) const {
    return {train(x, outcome), x, outcome, options_};
  }

 private:
  /// The search starts where the prior variance of the centred log odds equals `signal_variance`.
  [[nodiscard]] detail::SearchSpace<Scalar> make_search_space(const BasicMatrix<Scalar>& gram) const {
    constexpr detail::GpLimits limits = detail::gp_limits<Scalar>;
    const double mean_diagonal = gram.diagonal().template cast<double>().mean();
    detail::require_kernel_scale<Scalar>(mean_diagonal);
    const double centred_variance = mean_diagonal - gram.template cast<double>().mean();
    const double log_scale =
        centred_variance > limits.min_relative_variance * mean_diagonal ? std::log(centred_variance) : 0;
    return {.initial_value = std::log(options_.signal_variance) - log_scale,
            .lower_bound = std::log(1e-6) - log_scale,
            .upper_bound = std::log(limits.max_log_odds_variance) - log_scale,
            .tolerance = limits.exact_tolerance};
  }

  BasicAnyKernel<Scalar> kernel_;
  BasicGpOptions<Scalar> options_;
};

/// Gaussian process classification on `double` samples.
using GaussianProcessClassifier = BasicGaussianProcessClassifier<double>;

}  // namespace lichen
