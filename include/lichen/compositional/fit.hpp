#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/compositional/design.hpp>
#include <lichen/compositional/links.hpp>
#include <lichen/compositional/posterior.hpp>
#include <lichen/stats/predictive_interval.hpp>

namespace lichen {

/// The length and the convergence statistics of the Gibbs chains.
struct SamplerSummary {
  /// The retained scans of all chains.
  Index scan_count = 0;
  /// The minimum over all probabilities and effects.
  double min_effective_size = 0;
  /// The maximum over all probabilities and effects.
  double max_r_hat = 1;
};

/// The posterior that BasicCompositionalRegression::fit returns.
template <Double Scalar>
class BasicCompositionalFit {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;
  using Design = detail::compositional::Design<Scalar>;
  using StandardisedSamples = Design::StandardisedSamples;
  using Estimates = detail::compositional::Estimates<Scalar>;
  using Posterior = detail::compositional::Posterior<Scalar>;
  using SparseDraw = detail::compositional::SparseDraw<Scalar>;

 public:
  /// Averages `posterior` over the response orders and converts it to original units.
  BasicCompositionalFit(Design design, Posterior posterior)
      : design_(std::move(design)), orders_(std::move(posterior.orders)), draws_(std::move(posterior.draws)) {
    const Estimates mean = average_estimates(posterior.estimates);
    coefficients_ = mean.means();
    any_taxon_probability_ = mean.any_taxon_probability().cwiseMin(1);
    set_links(mean, posterior);
    const Vector scales = design_.response_scales();
    covariance_ =
        scales.asDiagonal() * BasicCholesky<Scalar>(mean.precision()).inverse() * scales.asDiagonal();
    for (auto& ascent : posterior.ascents) {
      elbo_.push_back(std::move(ascent.elbo));
      ascent_converged_ = ascent_converged_ && ascent.converged;
    }
    if (const auto& statistics = posterior.convergence)
      sampler_ = {statistics->scan_count, statistics->effective_size.minCoeff(),
                  statistics->r_hat.maxCoeff()};
  }

  /// The number of taxa.
  [[nodiscard]] Index features() const { return taxa_.probability.rows(); }

  /// An effect is the change in the response per unit of log abundance. Each response's effects sum to zero.
  [[nodiscard]] const Links& taxa() const { return taxa_; }
  /// For each response, the probability that at least one taxon is included. With correlated taxa it can be
  /// near 1 while no single link is probable.
  [[nodiscard]] const Vector& any_taxon_probability() const { return any_taxon_probability_; }
  /// The links between covariates and responses.
  [[nodiscard]] const Links& covariates() const { return covariates_; }
  /// The conditional dependence graph of the residuals.
  [[nodiscard]] const Links& residual() const { return residual_; }
  /// In the original units of the responses.
  [[nodiscard]] const Matrix& residual_covariance() const { return covariance_; }

  /// A row for the intercept and one for each adjustment.
  [[nodiscard]] Matrix fixed_effects() const {
    return design_.compute_fixed_effects(design_.unscale_coefficients(coefficients_));
  }

  /// The response orders that were fitted.
  [[nodiscard]] const std::vector<Indices>& orders() const { return orders_; }
  /// For each order, the evidence lower bound after every sweep.
  [[nodiscard]] const std::vector<std::vector<double>>& elbo() const { return elbo_; }

  /// std::nullopt for a variational fit.
  [[nodiscard]] const std::optional<SamplerSummary>& sampler() const { return sampler_; }

  /// After Gibbs sampling, whether every R-hat is at most 1.1. Otherwise, whether coordinate ascent met its
  /// stopping rule for every order.
  [[nodiscard]] bool converged() const { return sampler_ ? sampler_->max_r_hat <= 1.1 : ascent_converged_; }

  /// A `not_converged` notice unless converged().
  [[nodiscard]] Notices notices() const {
    Notices result;
    if (converged()) return result;
    if (sampler_) {
      add_notice(
          result, DiagnosticCode::not_converged, "scan_count",
          "The Gibbs chains did not converge for some links (maximum R-hat {:g}). No link whose R-hat is "
          "above 1.1 is selected. To resolve them, increase `scan_count`.",
          std::ceil(100 * sampler_->max_r_hat) / 100);
    } else {
      add_notice(result, DiagnosticCode::not_converged, "max_sweeps",
                 "Coordinate ascent reached `max_sweeps` before the inclusion probabilities converged.");
    }
    return result;
  }

  /// The posterior mean, with a column for each response.
  [[nodiscard]] Matrix predict(const CompositionalPredictors& predictors) const {
    const StandardisedSamples samples = design_.standardise_samples(predictors);
    return unscale_predictions(compute_product(samples.predictors, coefficients_), samples);
  }

  /// A normal interval that includes the noise variance and the posterior variance of the effects.
  [[nodiscard]] PredictiveInterval predict_interval(const CompositionalPredictors& predictors,
                                                    double level = 0.95) const {
    const StandardisedSamples samples = design_.standardise_samples(predictors);
    const Vector scales = design_.response_scales();
    const Matrix mean = compute_product(samples.predictors, coefficients_);
    Matrix sd = compute_draw_variance(samples.predictors, mean);
    for (Index t = 0; t < mean.cols(); ++t) {
      for (Index i = 0; i < mean.rows(); ++i)
        sd(i, t) =
            std::sqrt(scales[t] * scales[t] * sd(i, t) + covariance_(t, t) * (1 + samples.leverage[i]));
    }
    return make_normal_interval(unscale_predictions(mean, samples), sd, level);
  }

 private:
  friend struct detail::SavedForm<BasicCompositionalFit>;

  explicit BasicCompositionalFit(Design design) : design_(std::move(design)) {}

  [[nodiscard]] Matrix unscale_predictions(const Matrix& standardised,
                                           const StandardisedSamples& samples) const {
    return samples.baseline + standardised * design_.response_scales().asDiagonal();
  }

  void set_links(const Estimates& mean, const Posterior& posterior) {
    const Matrix probabilities = mean.probabilities().cwiseMin(1);
    Matrix min_probabilities = probabilities;
    Matrix max_probabilities = probabilities;
    for (const Estimates& estimates : posterior.estimates) {
      min_probabilities = min_probabilities.cwiseMin(estimates.probabilities());
      max_probabilities = max_probabilities.cwiseMax(estimates.probabilities());
    }
    const Matrix ranges = max_probabilities - min_probabilities;
    const Matrix effects = design_.unscale_coefficients(coefficients_);
    const Matrix sd = design_.unscale_coefficients(
        (mean.second_moments() - coefficients_.cwiseAbs2()).cwiseMax(0).cwiseSqrt());

    const auto make_links = [&](Range rows, bool has_effects) {
      const auto get_block = [&](const Matrix& values, Index offset = 0) -> Matrix {
        return values.middleRows(offset + rows.begin, rows.size);
      };
      Links links{.probability = get_block(probabilities),
                  .effect = has_effects
                                ? get_block(effects)
                                : detail::compositional::compute_partial_correlations(mean.precision()),
                  .sd = has_effects ? get_block(sd) : Matrix(),
                  .standardised_effect = has_effects ? get_block(coefficients_) : Matrix(),
                  .range = get_block(ranges),
                  .is_symmetric = !has_effects};
      if (const auto& statistics = posterior.convergence;
          statistics && (has_effects || posterior.are_edges_sampled)) {
        const Index offset = has_effects ? mean.mean_offset() : 0;
        links.effective_size =
            get_block(statistics->effective_size).cwiseMin(get_block(statistics->effective_size, offset));
        links.r_hat = get_block(statistics->r_hat).cwiseMax(get_block(statistics->r_hat, offset));
      }
      return links;
    };
    covariates_ = make_links({0, design_.covariate_count()}, true);
    taxa_ = make_links({design_.covariate_count(), design_.taxon_count()}, true);
    residual_ = make_links({design_.predictor_count(), design_.response_count()}, false);
  }

  /// The mean squared deviation of the draws' predictions from `mean`.
  [[nodiscard]] Matrix compute_draw_variance(const Matrix& predictors, const Matrix& mean) const {
    Matrix variance(mean.rows(), mean.cols());
    const Blocks blocks{mean.rows(), 128};
    parallel_for(blocks.count(), [&](Index block) {
      const Range rows = blocks[block];
      const Matrix block_predictors = predictors.middleRows(rows.begin, rows.size);
      Matrix sum = Matrix::Zero(rows.size, mean.cols());
      Matrix deviation;
      for (const SparseDraw& draw : draws_) {
        deviation = -mean.middleRows(rows.begin, rows.size);
        draw.add_predictions(block_predictors, deviation);
        sum += deviation.cwiseAbs2();
      }
      variance.middleRows(rows.begin, rows.size) = sum / static_cast<double>(draws_.size());
    });
    return variance;
  }

  Design design_;
  std::vector<Indices> orders_;
  std::vector<SparseDraw> draws_;
  /// In standardised units.
  Matrix coefficients_;
  Links taxa_;
  Vector any_taxon_probability_;
  Links covariates_;
  Links residual_;
  Matrix covariance_;
  std::vector<std::vector<double>> elbo_;
  bool ascent_converged_ = true;
  std::optional<SamplerSummary> sampler_;
};

/// The fit of a CompositionalRegression.
using CompositionalFit = BasicCompositionalFit<double>;

}  // namespace lichen
