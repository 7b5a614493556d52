#pragma once

#include <cmath>

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/stats/logistic.hpp>

// The conjugate distributions that serve as priors and as factors of the variational posterior.

namespace lichen::detail::compositional {

using NoPromotionPolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

template <Double Scalar>
Scalar digamma(Scalar x) {
  return boost::math::digamma(x, NoPromotionPolicy{});
}

template <Double Scalar>
Scalar log_gamma(Scalar x) {
  return boost::math::lgamma(x, NoPromotionPolicy{});
}

template <Double Scalar>
struct Gamma {
  Scalar shape = 1;
  Scalar rate = 1;

  [[nodiscard]] Scalar mean() const { return shape / rate; }
  [[nodiscard]] Scalar mean_log() const { return digamma(shape) - std::log(rate); }
  Scalar draw(RandomStream& random) const {
    return boost::random::gamma_distribution<Scalar>(shape, 1 / rate)(random);
  }

  /// The expected Kullback-Leibler divergence from a gamma prior with a random rate.
  [[nodiscard]] Scalar compute_divergence(Scalar prior_shape, Scalar mean_rate, Scalar mean_log_rate) const {
    return (shape - prior_shape) * digamma(shape) - log_gamma(shape) + log_gamma(prior_shape) +
           prior_shape * (std::log(rate) - mean_log_rate) + mean() * (mean_rate - rate);
  }
  [[nodiscard]] Scalar compute_divergence(const Gamma& prior) const {
    return compute_divergence(prior.shape, prior.rate, std::log(prior.rate));
  }
};

/// The posterior of an inclusion rate with the prior Beta(1, prior_odds), given Bernoulli trials.
template <Double Scalar>
class InclusionRate {
 public:
  explicit InclusionRate(Scalar prior_odds, Scalar success_count = 0, Scalar trial_count = 0) {
    const Scalar alpha = 1 + success_count;
    const Scalar beta = prior_odds + (trial_count - success_count);
    const Scalar total_digamma = digamma(alpha + beta);
    mean_log_rate_ = digamma(alpha) - total_digamma;
    mean_log_complement_ = digamma(beta) - total_digamma;
    divergence_ = log_gamma(alpha + beta) - log_gamma(alpha) - log_gamma(beta) - std::log(prior_odds) +
                  compute_log_likelihood(success_count, trial_count);
  }

  [[nodiscard]] Scalar mean_logit() const { return mean_log_rate_ - mean_log_complement_; }

  /// This factor's ELBO terms: the expected log prior of the indicators, minus the divergence from its prior.
  [[nodiscard]] Scalar compute_elbo(Scalar success_count, Scalar trial_count) const {
    return compute_log_likelihood(success_count, trial_count) - divergence_;
  }

 private:
  [[nodiscard]] Scalar compute_log_likelihood(Scalar success_count, Scalar trial_count) const {
    return success_count * mean_log_rate_ + (trial_count - success_count) * mean_log_complement_;
  }

  Scalar mean_log_rate_;
  Scalar mean_log_complement_;
  Scalar divergence_;
};

/// A coefficient that is N(mean, variance) with `probability`, and otherwise zero.
template <Double Scalar>
struct SpikeAndSlab {
  Scalar probability = 0;
  Scalar mean = 0;
  Scalar variance = 1;

  [[nodiscard]] Scalar first_moment() const { return probability * mean; }
  [[nodiscard]] Scalar second_moment() const { return probability * (mean * mean + variance); }

  Scalar draw_slab(RandomStream& random) const {
    return boost::random::normal_distribution<Scalar>(mean, std::sqrt(variance))(random);
  }
  Scalar draw(RandomStream& random) const { return random.uniform() < probability ? draw_slab(random) : 0; }

  [[nodiscard]] Scalar compute_indicator_entropy() const {
    if (probability <= 0 || probability >= 1) return 0;
    return -probability * std::log(probability) - (1 - probability) * std::log1p(-probability);
  }
};

/// The posterior of a coefficient b with the log likelihood linear_term b - curvature b^2 / 2 and a zero-mean
/// normal slab. One instance serves all coefficients that differ only in linear term and prior logit.
template <Double Scalar>
class SlabUpdate {
 public:
  SlabUpdate(Scalar curvature, Scalar slab_precision, Scalar log_slab_precision)
      : variance_(1 / (curvature + slab_precision)),
        log_shrinkage_(std::log(variance_) + log_slab_precision) {}

  [[nodiscard]] Scalar compute_logit(Scalar linear_term, Scalar prior_logit) const {
    return prior_logit + (log_shrinkage_ + variance_ * linear_term * linear_term) / 2;
  }
  SpikeAndSlab<Scalar> operator()(Scalar linear_term, Scalar prior_logit) const {
    return {logistic(compute_logit(linear_term, prior_logit)), variance_ * linear_term, variance_};
  }

 private:
  Scalar variance_;
  Scalar log_shrinkage_;
};

/// The priors, for standardised data. The symbols are those of CompositionalRegression.
template <Double Scalar>
struct Priors {
  /// 1 / sigma^2 ~ Gamma(noise_shape, tau / 2).
  static constexpr Scalar noise_shape = 1.5;
  static constexpr Gamma<Scalar> tau{1, 1};
  /// 1 / w ~ Gamma(slab_shape, b), and b ~ slab_rate.
  static constexpr Scalar slab_shape = 2;
  static constexpr Gamma<Scalar> slab_rate{2, 10};
  /// Each inclusion rate is Beta(1, odds).
  static constexpr Scalar edge_odds = 1;
  Scalar covariate_odds = 1;
  Scalar taxon_odds = 1;
};

}  // namespace lichen::detail::compositional
