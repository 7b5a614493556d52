#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/data/groups.hpp>
#include <lichen/importance/divergence.hpp>
#include <lichen/importance/effects.hpp>

// RATE (Crawford et al. 2019) and GroupRATE (Ish-Horowicz 2022, chapter 4): the change in the posterior of
// all other effects when a feature's or a group's effects are conditioned to be zero.

namespace lichen {

/// The result of RATE or GroupRATE. Each vector has one entry per feature or group.
struct RateScores {
  /// They sum to 1, and are all equal if the effects are independent.
  Vector scores;
  /// The divergences before size correction and normalisation.
  Vector divergences;
  /// The posterior mean effect. For a group it is the sum over its features.
  Vector effects;
  /// The Kullback-Leibler divergence of the scores from the uniform distribution.
  double entropic_distance = 0;

  /// 1 / (1 + entropic_distance), which is near 1 if the scores are near uniform.
  [[nodiscard]] double effective_sample_size() const { return 1 / (1 + entropic_distance); }
};

namespace detail {

/// Conditions on the `given` effects being zero, with `nugget` added to their variances. They keep their
/// indices, with zero mean and zero covariances, so that they contribute nothing to any divergence.
template <Double Scalar>
Gaussian condition_on_zero_effects(const Gaussian& effects, const Indices& given, double nugget) {
  BasicVector<Scalar> mean = effects.mean();
  const BasicMatrix<Scalar>* factor = effects.get_if_factored();
  // The factor if there is one, and otherwise the covariance.
  BasicMatrix<Scalar> dispersion = factor != nullptr ? *factor : effects.covariance();
  const BasicMatrix<Scalar> rows = dispersion(given, Eigen::indexing::all);
  BasicMatrix<Scalar> given_covariance =
      factor != nullptr ? compute_row_products(rows) : BasicMatrix<Scalar>(rows(Eigen::indexing::all, given));
  given_covariance.diagonal().array() += nugget;
  const BasicCholesky<Scalar> cholesky(std::move(given_covariance));
  const BasicMatrix<Scalar> whitened = cholesky.solve_lower(rows);
  const BasicMatrix<Scalar> shift = compute_product(whitened.transpose(), cholesky.solve_lower(mean(given)));
  mean -= factor != nullptr ? compute_product(dispersion, shift) : shift;
  for (const Index j : given) mean[j] = 0;

  if (factor != nullptr) {
    BasicMatrix<Scalar> latent_covariance = -compute_row_products(whitened.transpose());
    latent_covariance.diagonal().array() += 1;
    dispersion = compute_product(dispersion, factor_semidefinite<Scalar>(latent_covariance));
    for (const Index j : given) dispersion.row(j).setZero();
    return Gaussian::with_factor(std::move(mean), std::move(dispersion));
  }
  const BasicVector<Scalar> variances = dispersion.diagonal();
  add_lower_product(dispersion, whitened.transpose(), whitened, -1);
  dispersion.diagonal() = dispersion.diagonal().cwiseMax(0);
  for (const Index j : given) {
    dispersion.row(j).setZero();
    dispersion.col(j).setZero();
    dispersion(j, j) = variances[j];
  }
  return Gaussian::with_covariance(std::move(mean), std::move(dispersion));
}

/// Normalises the divergences into scores. `sizes` counts each group's features that are not given.
template <Double Scalar>
RateScores make_rate_scores(BasicVector<Scalar> divergences, BasicVector<Scalar> effects,
                            const BasicVector<Scalar>& sizes, bool correct_for_size) {
  const BasicVector<Scalar> is_scored = sizes.cwiseMin(1);
  const double scored_count = is_scored.sum();
  require(scored_count > 0, DiagnosticCode::empty_input, "given",
          "`given` contains every feature to score, expected at least 1 other feature");
  BasicVector<Scalar> scores = divergences;
  if (correct_for_size) scores.array() /= sizes.array().max(1);
  if (scores.sum() == 0) scores = is_scored;
  scores /= scores.sum();
  double distance = 0;
  for (const double score : scores) distance += score > 0 ? score * std::log(scored_count * score) : 0;
  return {std::move(scores), std::move(divergences), std::move(effects), std::max(distance, 0.0)};
}

/// Scores each group, or each feature if `groups` is null.
template <Double Scalar>
RateScores compute_rate_scores(const Gaussian& all_effects, const Groups* groups,
                               const RateOptions& options) {
  const Index feature_count = all_effects.size();
  require(feature_count > 0, DiagnosticCode::empty_input, "effects",
          "`effects` has size 0, expected at least 1 effect");
  require_between("regularisation", options.regularisation, 0, 1);
  const double mean_variance = BasicVector<Scalar>(all_effects.variances()).mean();
  require(mean_variance > 0, DiagnosticCode::constant_input, "effects",
          "the effects have a mean posterior variance of {:g}, expected a positive value", mean_variance);
  const double nugget = options.regularisation * mean_variance;

  std::vector<bool> is_given(feature_count);
  for (const Index j : options.given) {
    require_between("given", j, 0, feature_count - 1);
    is_given[j] = true;
  }
  std::optional<Gaussian> conditional;
  if (!options.given.empty()) {
    conditional = condition_on_zero_effects<Scalar>(
        all_effects, find_indices(feature_count, [&](Index j) { return is_given[j]; }), nugget);
  }
  const Gaussian& effects = conditional ? *conditional : all_effects;
  const GroupDivergences<Scalar> evaluator(effects, nugget);

  const Index group_count = groups != nullptr ? groups->size() : feature_count;
  BasicVector<Scalar> divergences = BasicVector<Scalar>::Zero(group_count);
  BasicVector<Scalar> group_effects = BasicVector<Scalar>::Zero(group_count);
  BasicVector<Scalar> sizes(group_count);
  const Blocks blocks{group_count, groups != nullptr ? 1 + group_count / 256 : 256};
  parallel_for(blocks.count(), [&](Index block) {
    Indices members;
    for (Index g = blocks[block].begin; g < blocks[block].end(); ++g) {
      members.assign(1, g);
      if (groups != nullptr) members = groups->members[g];
      std::erase_if(members, [&](Index j) { return is_given[j]; });
      sizes[g] = static_cast<double>(members.size());
      for (const Index j : members) group_effects[g] += effects.mean()[j];
      if (!members.empty()) divergences[g] = evaluator.compute_divergence(members, options.divergence);
    }
  });
  return make_rate_scores(std::move(divergences), std::move(group_effects), sizes, options.correct_for_size);
}

}  // namespace detail

/// RATE from the posterior of the effects.
template <Double Scalar = double>
RateScores rate(const Gaussian& effects, const RateOptions& options = {}) {
  return detail::compute_rate_scores<Scalar>(effects, nullptr, options);
}

/// GroupRATE from the posterior of the effects.
template <Double Scalar = double>
RateScores group_rate(const Gaussian& effects, const Groups& groups, const RateOptions& options = {}) {
  require(groups.size() > 0, DiagnosticCode::empty_input, "groups",
          "`groups` is empty, expected at least 1 group");
  groups.check(effects.size());
  return detail::compute_rate_scores<Scalar>(effects, &groups, options);
}

/// RATE for a fitted model at the samples x, which need not be its training samples. For `float` samples,
/// call `rate<float>`. The divergences are always computed in `double`.
template <Real Scalar = double, GaussianModel<Scalar> Model>
RateScores rate(const Model& model, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                const RateOptions& options = {}) {
  return rate<detail::Promoted<Scalar>>(
      compute_effect_sizes<Scalar>(model.posterior(x), x, options.projection).posterior, options);
}

/// GroupRATE for a fitted model at the samples x. For `float` samples, call `group_rate<float>`.
template <Real Scalar = double, GaussianModel<Scalar> Model>
RateScores group_rate(const Model& model, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                      const Groups& groups, const RateOptions& options = {}) {
  return group_rate<detail::Promoted<Scalar>>(
      compute_effect_sizes<Scalar>(model.posterior(x), x, options.projection).posterior, groups, options);
}

}  // namespace lichen
