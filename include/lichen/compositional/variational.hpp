#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/compositional/taxon_moments.hpp>
#include <lichen/compositional/variational_covariance.hpp>

namespace lichen::detail::compositional {

/// The variational posterior for one response order,
///
///     q = prod q(beta_ts, gamma_ts) prod q(theta_t, xi_t) q(covariance) prod q(omega_s) prod q(kappa_j)
///         prod q(w_t) q(b),
///
/// with its coordinate updates. All are exact except that of q(theta_t, xi_t), which uses a Markov chain
/// unless the sets of taxa are enumerated.
template <Double Scalar>
class VariationalPosterior {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  VariationalPosterior(const GramMatrices<Scalar>& grams, const Priors<Scalar>& priors, Indices order,
                       bool use_enumeration, Seed seed)
      : grams_(&grams),
        priors_(priors),
        use_enumeration_(use_enumeration),
        random_(seed, "variational chains"),
        means_(grams),
        responses_(order.size(), ResponseFactors(grams)),
        covariance_(std::move(order), grams.degrees_of_freedom),
        rates_(grams.covariate_count, InclusionRate<Scalar>(priors.covariate_odds)) {
    rates_.resize(grams.predictor_count(), InclusionRate<Scalar>(priors.taxon_odds));
  }

  [[nodiscard]] const Indices& order() const { return covariance_.order(); }
  [[nodiscard]] VariationalCovariance<Scalar>& covariance() { return covariance_; }

  /// Updates every factor, and returns the ELBO. During warm-up the residuals stay independent, so that the
  /// edges do not absorb signal common to several responses, and the priors of the effects stay fixed.
  double run_sweep(bool is_warm_up) {
    const Matrix precision = covariance_.compute_precision();
    for (const Index t : order()) {
      throw_if_cancelled();
      select_response(t, precision);
      update_taxa(t, is_warm_up);
      update_covariates(t);
    }
    const Matrix expected = compute_scatter();
    for (const Index t : order()) {
      for (int pass = 0; pass < 3 && !is_warm_up; ++pass) covariance_.update_edges(t, expected);
      covariance_.update_noise(t, expected);
    }
    covariance_.update_tau();
    if (!is_warm_up) {
      covariance_.update_edge_rate();
      update_inclusion_rates();
      for (int pass = 0; pass < 20; ++pass) {
        update_slabs();
        update_slab_rate();
      }
    }
    return compute_elbo(expected);
  }

  /// Must precede update_taxa(t) and update_covariates(t).
  void select_response(Index t, const Matrix& precision) { means_.select_response(t, precision); }

  void update_taxa(Index t, bool is_warm_up = false) {
    ResponseFactors& response = responses_[t];
    TaxonSet<Scalar>& set = response.set;
    Vector logits(set.taxon_count());
    for (Index j = 0; j < set.taxon_count(); ++j)
      logits[j] = rates_[grams_->covariate_count + j].mean_logit();
    set.set_target({means_.compute_taxon_linear_terms(), std::move(logits), means_.response_precision(),
                    response.slab.mean(), response.slab.mean_log()});
    if (is_warm_up && set.size() == 0) add_best_pair(set);
    response.taxa = use_enumeration_ ? enumerate_sets(set)
                                     : sample_sets(set, TaxonChain<Scalar>(response.recent_probability),
                                                   std::max<Index>(2 * set.taxon_count(), 100), random_);
    response.recent_probability += 0.3 * (response.taxa.probability - response.recent_probability);
    for (Index j = 0; j < set.taxon_count(); ++j)
      means_.set_value(grams_->covariate_count + j, t, response.taxa.mean[j]);
    response.taxon_variance =
        response.taxa.compute_sum_of_squares(set.target()) - means_.compute_taxon_sum_of_squares(t);
    response.update_totals();
  }

  void update_covariates(Index t) {
    ResponseFactors& response = responses_[t];
    const SlabUpdate<Scalar> update(means_.response_precision() * grams_->degrees_of_freedom,
                                    response.slab.mean(), response.slab.mean_log());
    for (Index s = 0; s < grams_->covariate_count; ++s) {
      response.covariates[s] = update(means_.compute_covariate_linear_term(s), rates_[s].mean_logit());
      means_.set_value(s, t, response.covariates[s].first_moment());
    }
    response.update_totals();
  }

  void update_inclusion_rates() {
    const Vector inclusion_counts = compute_inclusion_counts(&TaxonMoments<Scalar>::probability);
    for (Index j = 0; j < inclusion_counts.size(); ++j) {
      rates_[j] =
          InclusionRate<Scalar>(j < grams_->covariate_count ? priors_.covariate_odds : priors_.taxon_odds,
                                inclusion_counts[j], trial_count());
    }
  }

  void update_slabs() {
    for (ResponseFactors& response : responses_) {
      response.slab = {Priors<Scalar>::slab_shape + response.dimension / 2,
                       slab_rate_.mean() + response.sum_of_squares / 2};
    }
  }

  void update_slab_rate() {
    slab_rate_ = {Priors<Scalar>::slab_rate.shape + Priors<Scalar>::slab_shape * trial_count(),
                  Priors<Scalar>::slab_rate.rate};
    for (const ResponseFactors& response : responses_) slab_rate_.rate += response.slab.mean();
  }

  /// The expected scatter matrix of the residuals.
  [[nodiscard]] Matrix compute_scatter() const {
    Matrix expected = means_.compute_scatter();
    for (const Index t : order()) {
      expected(t, t) += responses_[t].taxon_variance;
      for (const SpikeAndSlab<Scalar>& beta : responses_[t].covariates) {
        expected(t, t) +=
            grams_->degrees_of_freedom * (beta.second_moment() - beta.first_moment() * beta.first_moment());
      }
    }
    return expected;
  }

  /// The evidence lower bound given compute_scatter(), without the normalising constant of the prior's
  /// exclusion of single-taxon sets.
  [[nodiscard]] double compute_elbo(const Matrix& expected_scatter) const {
    double sum =
        covariance_.compute_elbo(expected_scatter) - slab_rate_.compute_divergence(Priors<Scalar>::slab_rate);
    const Vector inclusion_counts = compute_inclusion_counts(&TaxonMoments<Scalar>::frequency);
    for (Index j = 0; j < inclusion_counts.size(); ++j)
      sum += rates_[j].compute_elbo(inclusion_counts[j], trial_count());
    for (const ResponseFactors& response : responses_) {
      sum +=
          (response.dimension * response.slab.mean_log() - response.slab.mean() * response.sum_of_squares) /
              2 -
          response.slab.compute_divergence(Priors<Scalar>::slab_shape, slab_rate_.mean(),
                                           slab_rate_.mean_log()) +
          response.taxa.compute_entropy(response.set.target());
      for (const SpikeAndSlab<Scalar>& beta : response.covariates) {
        sum += beta.probability * (1 + std::log(beta.variance)) / 2 + beta.compute_indicator_entropy();
      }
    }
    return sum;
  }

  [[nodiscard]] Estimates<Scalar> compute_estimates() const {
    Estimates<Scalar> estimates(*grams_);
    for (const Index t : order()) {
      const std::vector<SpikeAndSlab<Scalar>>& covariates = responses_[t].covariates;
      const TaxonMoments<Scalar>& taxa = responses_[t].taxa;
      estimates.set_any_taxon_probability(t, taxa.any_taxon_probability);
      for (Index s = 0; s < grams_->covariate_count; ++s) {
        estimates.set_predictor(s, t, covariates[s].probability, covariates[s].first_moment(),
                                covariates[s].second_moment());
      }
      for (Index j = 0; j < grams_->taxon_count(); ++j) {
        estimates.set_predictor(grams_->covariate_count + j, t, taxa.probability[j], taxa.mean[j],
                                taxa.second_moment[j]);
      }
    }
    covariance_.write_estimates(estimates);
    return estimates;
  }

  /// Draws of the coefficients and the edges from q, with the other parameters at their means. The sets of
  /// taxa come from the chains, so successive draws are weakly dependent.
  template <std::invocable<const Parameters<Scalar>&> Visit>
  void draw_parameters(Index draw_count, const Visit& visit) {
    std::vector<TaxonChain<Scalar>> chains;
    Parameters<Scalar> parameters{means_.values(),  {}, {}, Vector(std::ssize(responses_)), 1,
                                  slab_rate_.mean()};
    for (const ResponseFactors& response : responses_) {
      parameters.slab_precisions[std::ssize(chains)] = response.slab.mean();
      chains.emplace_back(response.taxa.probability);
    }
    Vector effects;
    for (Index i = 0; i < draw_count; ++i) {
      for (const Index t : order()) {
        for (Index s = 0; s < grams_->covariate_count; ++s)
          parameters.coefficients(s, t) = responses_[t].covariates[s].draw(random_);
        chains[t].run(responses_[t].set, std::max<Index>(grams_->taxon_count(), 20), random_);
        responses_[t].set.draw_effects(random_, effects);
        parameters.coefficients.col(t).tail(effects.size()) = effects;
      }
      covariance_.draw_parameters(parameters, random_);
      visit(parameters);
    }
  }

 private:
  struct ResponseFactors {
    std::vector<SpikeAndSlab<Scalar>> covariates;
    TaxonSet<Scalar> set;
    TaxonMoments<Scalar> taxa;
    /// A running mean over sweeps, which sets the proposal distribution.
    Vector recent_probability;
    /// The expected sum of squares of Z theta about its mean.
    double taxon_variance = 0;
    /// q(1 / w).
    Gamma<Scalar> slab{Priors<Scalar>::slab_shape, Priors<Scalar>::slab_rate.mean()};
    /// The expected number of free coefficients, and their expected sum of squares.
    double dimension = 0;
    double sum_of_squares = 0;

    explicit ResponseFactors(const GramMatrices<Scalar>& grams)
        : covariates(grams.covariate_count),
          set(grams),
          taxa(grams.taxon_count()),
          recent_probability(taxa.probability) {
      set.set_target({taxa.mean, taxa.mean});
    }

    void update_totals() {
      dimension = taxa.dimension;
      sum_of_squares = taxa.second_moment.sum();
      for (const SpikeAndSlab<Scalar>& beta : covariates) {
        dimension += beta.probability;
        sum_of_squares += beta.second_moment();
      }
    }
  };

  [[nodiscard]] double trial_count() const { return static_cast<double>(responses_.size()); }

  /// The expected number of responses that include each predictor.
  [[nodiscard]] Vector compute_inclusion_counts(Vector TaxonMoments<Scalar>::* estimate) const {
    Vector inclusion_counts = Vector::Zero(grams_->predictor_count());
    for (const ResponseFactors& response : responses_) {
      for (Index s = 0; s < grams_->covariate_count; ++s)
        inclusion_counts[s] += response.covariates[s].probability;
      inclusion_counts.tail(grams_->taxon_count()) += response.taxa.*estimate;
    }
    return inclusion_counts;
  }

  const GramMatrices<Scalar>* grams_;
  Priors<Scalar> priors_;
  bool use_enumeration_;
  RandomStream random_;
  Coefficients<Scalar> means_;
  std::vector<ResponseFactors> responses_;
  VariationalCovariance<Scalar> covariance_;
  /// q(omega_s), then q(kappa_j).
  std::vector<InclusionRate<Scalar>> rates_;
  Gamma<Scalar> slab_rate_ = Priors<Scalar>::slab_rate;
};

}  // namespace lichen::detail::compositional
