#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/compositional/estimates.hpp>
#include <lichen/compositional/factors.hpp>
#include <lichen/compositional/taxon_chain.hpp>

namespace lichen::detail::compositional {

/// A Markov chain on the exact posterior for one response order. The inclusion rates are integrated out, and
/// so are the effects during moves between sets of taxa.
template <Double Scalar>
class GibbsSampler {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// `approximation` sets the proposal distribution over taxa. It does not affect the stationary
  /// distribution.
  GibbsSampler(const GramMatrices<Scalar>& grams, const Priors<Scalar>& priors, Indices order,
               Parameters<Scalar> initial_state, const Estimates<Scalar>& approximation, Seed seed)
      : grams_(&grams),
        order_(std::move(order)),
        random_(seed, "gibbs"),
        state_(std::move(initial_state)),
        coefficients_(grams),
        sets_(order_.size(), TaxonSet<Scalar>(grams)),
        inclusion_counts_(grams.predictor_count()),
        covariate_logits_(compute_prior_logits(priors.covariate_odds, grams.response_count())),
        taxon_logits_(compute_prior_logits(priors.taxon_odds, grams.response_count())),
        edge_logits_(compute_prior_logits(Priors<Scalar>::edge_odds,
                                          grams.response_count() * (grams.response_count() - 1) / 2)),
        estimates_(grams) {
    const Vector zeros = Vector::Zero(grams.taxon_count());
    for (Index t = 0; t < grams.response_count(); ++t) {
      chains_.emplace_back(approximation.stacked.col(t).segment(grams.covariate_count, grams.taxon_count()));
      sets_[t].set_target({zeros, zeros});
      for (Index j = 0; j < grams.predictor_count(); ++j) {
        set_coefficient(j, t, state_.coefficients(j, t));
        if (j >= grams.covariate_count && state_.coefficients(j, t) != 0)
          sets_[t].add(j - grams.covariate_count);
      }
    }
    estimates_.set_precision(compute_residual_precision(state_.edge_weights, state_.noise_precisions));
  }

  /// Draws every parameter once.
  void run_scan() {
    throw_if_cancelled();
    const Matrix precision = estimates_.precision();
    for (const Index t : order_) {
      coefficients_.select_response(t, precision);
      draw_taxa(t);
      draw_covariates(t);
    }
    draw_slabs();
    draw_covariance();
  }

  [[nodiscard]] const Parameters<Scalar>& state() const { return state_; }

  /// The conditional means of the last scan (Rao-Blackwellised), which have less variance than the draws.
  [[nodiscard]] const Estimates<Scalar>& estimates() const { return estimates_; }

 private:
  /// The prior log odds of one of `trial_count` indicators with a common rate, indexed by the number of other
  /// indicators that are 1.
  static std::vector<double> compute_prior_logits(double odds, Index trial_count) {
    std::vector<double> logits(trial_count);
    for (Index other_count = 0; other_count < trial_count; ++other_count) {
      logits[other_count] = std::log(static_cast<double>(1 + other_count) /
                                     (odds + static_cast<double>(trial_count - 1 - other_count)));
    }
    return logits;
  }

  [[nodiscard]] bool is_included(Index j, Index t) const { return coefficients_.values()(j, t) != 0; }

  /// The number of responses other than t that include predictor j.
  [[nodiscard]] Index count_other_inclusions(Index j, Index t) const {
    return inclusion_counts_[j] - (is_included(j, t) ? 1 : 0);
  }

  void set_coefficient(Index j, Index t, double value) {
    if (value == coefficients_.values()(j, t)) return;
    inclusion_counts_[j] = count_other_inclusions(j, t) + (value != 0 ? 1 : 0);
    coefficients_.set_value(j, t, value);
    state_.coefficients(j, t) = value;
  }

  void draw_taxa(Index t) {
    TaxonSet<Scalar>& set = sets_[t];
    const Index offset = grams_->covariate_count;
    Vector logits(set.taxon_count());
    for (Index j = 0; j < set.taxon_count(); ++j)
      logits[j] = taxon_logits_[count_other_inclusions(offset + j, t)];
    const double slab_precision = state_.slab_precisions[t];
    set.set_target({coefficients_.compute_taxon_linear_terms(), std::move(logits),
                    coefficients_.response_precision(), slab_precision, std::log(slab_precision)});
    chains_[t].run(set, std::max<Index>(set.taxon_count(), 20), random_);
    set.draw_effects(random_, effects_);
    estimates_.set_any_taxon_probability(t, set.size() > 0 ? 1 : 0);

    const Vector probabilities = set.compute_conditional_probabilities();
    for (Index j = 0; j < set.taxon_count(); ++j) {
      set_coefficient(offset + j, t, effects_[j]);
      estimates_.set_predictor(offset + j, t, probabilities[j], 0, 0);
    }
    for (Index i = 0; i < set.size(); ++i) {
      const Index j = set.members()[i];
      estimates_.set_predictor(offset + j, t, probabilities[j], set.mean(i),
                               set.mean(i) * set.mean(i) + set.variance(i));
    }
  }

  [[nodiscard]] double get_covariate_logit(Index s, Index t) const {
    return covariate_logits_[count_other_inclusions(s, t)];
  }

  void draw_covariates(Index t) {
    const double slab_precision = state_.slab_precisions[t];
    const SlabUpdate<Scalar> update(coefficients_.response_precision() * grams_->degrees_of_freedom,
                                    slab_precision, std::log(slab_precision));
    included_.clear();
    for (Index s = 0; s < grams_->covariate_count; ++s) {
      const SpikeAndSlab<Scalar> beta =
          update(coefficients_.compute_covariate_linear_term(s), get_covariate_logit(s, t));
      estimates_.set_predictor(s, t, beta.probability, beta.first_moment(), beta.second_moment());
      set_coefficient(s, t, beta.draw(random_));
      if (is_included(s, t)) included_.push_back(s);
    }
    if (!included_.empty())
      replace_covariate(included_[random_.uniform_index(std::ssize(included_))], t, update);
  }

  /// A swap move: draws the replacement of covariate `removed` from its conditional distribution. Single-site
  /// updates mix slowly between strongly correlated covariates.
  void replace_covariate(Index removed, Index t, const SlabUpdate<Scalar>& update) {
    set_coefficient(removed, t, 0);
    Eigen::ArrayX<Scalar> weights(grams_->covariate_count);
    for (Index s = 0; s < weights.size(); ++s) {
      weights[s] = is_included(s, t) ? -HUGE_VAL
                                     : update.compute_logit(coefficients_.compute_covariate_linear_term(s),
                                                            get_covariate_logit(s, t));
    }
    weights = flushed_exp(weights - weights.maxCoeff());
    double remaining_weight = random_.uniform() * weights.sum();
    Index selected = removed;
    for (Index s = 0; s < weights.size() && remaining_weight >= 0; ++s) {
      if (weights[s] > 0) selected = s;
      remaining_weight -= weights[s];
    }
    set_coefficient(selected, t,
                    update(coefficients_.compute_covariate_linear_term(selected), 0).draw_slab(random_));
  }

  void draw_slabs() {
    Gamma<Scalar> rate = Priors<Scalar>::slab_rate;
    for (const Index t : order_) {
      const auto column = state_.coefficients.col(t);
      const Index dimension = (column.array() != 0).count() - (sets_[t].size() > 0 ? 1 : 0);
      const Gamma<Scalar> slab_precision{Priors<Scalar>::slab_shape + static_cast<double>(dimension) / 2,
                                         state_.slab_rate + column.squaredNorm() / 2};
      state_.slab_precisions[t] = slab_precision.draw(random_);
      rate.shape += Priors<Scalar>::slab_shape;
      rate.rate += state_.slab_precisions[t];
    }
    state_.slab_rate = rate.draw(random_);
  }

  void draw_covariance() {
    const Matrix scatter = coefficients_.compute_scatter();
    Matrix& weights = state_.edge_weights;
    Index edge_count = (weights.array() != 0).count();
    Gamma<Scalar> tau = Priors<Scalar>::tau;
    // In units of sigma_t, the update of an edge depends on t only through its linear term.
    std::vector<SlabUpdate<Scalar>> updates;
    for (const Index t : order_) {
      const double inverse_sd = std::sqrt(state_.noise_precisions[t]);
      double parent_count = 0;
      for (std::size_t i = 0; i < updates.size(); ++i) {
        const Index k = order_[i];
        edge_count -= weights(k, t) != 0 ? 1 : 0;
        const SpikeAndSlab<Scalar> edge = updates[i](
            inverse_sd * compute_edge_linear_term(scatter, weights, k, t), edge_logits_[edge_count]);
        estimates_.set_edge(k, t, edge.probability);
        weights(k, t) = edge.draw(random_) / inverse_sd;
        if (weights(k, t) == 0) continue;
        ++edge_count;
        ++parent_count;
      }
      updates.emplace_back(scatter(t, t), state_.tau, std::log(state_.tau));

      const double shape = Priors<Scalar>::noise_shape + parent_count / 2;
      const double squared_norm = 1 + weights.col(t).squaredNorm();
      const Gamma<Scalar> noise_precision{
          shape + grams_->degrees_of_freedom / 2,
          (state_.tau * squared_norm + compute_residual_sum_of_squares(scatter, weights, t)) / 2};
      state_.noise_precisions[t] = noise_precision.draw(random_);
      tau.shape += shape;
      tau.rate += state_.noise_precisions[t] * squared_norm / 2;
    }
    state_.tau = tau.draw(random_);
    estimates_.set_precision(compute_residual_precision(weights, state_.noise_precisions));
  }

  const GramMatrices<Scalar>* grams_;
  Indices order_;
  RandomStream random_;
  Parameters<Scalar> state_;
  Coefficients<Scalar> coefficients_;
  std::vector<TaxonSet<Scalar>> sets_;
  std::vector<TaxonChain<Scalar>> chains_;
  /// The number of responses that include each predictor.
  Indices inclusion_counts_;
  std::vector<double> covariate_logits_;
  std::vector<double> taxon_logits_;
  std::vector<double> edge_logits_;
  Estimates<Scalar> estimates_;
  /// Buffers that are reused between responses.
  Vector effects_;
  Indices included_;
};

}  // namespace lichen::detail::compositional
