#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/effect_test.hpp>
#include <lichen/analysis/rate.hpp>
#include <lichen/importance/feature_sets.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/stats/correlation_groups.hpp>

namespace lichen::detail {

/// A ranking stores a value for each sample and feature, so large studies are thinned.
inline Indices select_rate_samples(Index sample_count) {
  constexpr Index max_sample_count = 20'000;
  const Index stride = Blocks{sample_count, max_sample_count}.count();
  return find_indices(sample_count, [&](Index i) { return i % stride == 0; });
}

/// Checks the options on construction, so that an error in them comes before any model is fitted.
class RateRanker {
 public:
  RateRanker(const RateRankingOptions& options, const FeatureGrouping& grouping, const Dataset& data,
             Notices& notices)
      : options_{.projection = {options.projection.value_or(ProjectionOptions{}.kind)},
                 .divergence = options.divergence.value_or(RateOptions{}.divergence),
                 .correct_for_size = options.correct_for_size},
        is_published_(options.projection || options.divergence),
        feature_ids_(data.study.feature_ids()) {
    for (const std::string& id : options.given) {
      options_.given.push_back(std::ranges::find(feature_ids_, id) - feature_ids_.begin());
      require(options_.given.back() < std::ssize(feature_ids_), DiagnosticCode::unknown_name, "given",
              "`given` names '{}', which is not one of the features {}", id,
              format_quoted_list(feature_ids_, 3));
    }
    groups_ = resolve_grouping(grouping, data, notices);
    is_grouping_explicit_ = groups_.has_value();
    if (!groups_ && options.select_groups) select_groups(data);
  }

  /// Whether `rank` requires posteriors.
  [[nodiscard]] bool is_published() const { return is_published_; }

  /// With `posteriors`, which are the latent functions' at `select_rate_samples`, the scores are their mean
  /// published RATE.
  [[nodiscard]] RateRankings rank(const Dataset& data, Index permutation_count, Seed seed,
                                  const std::vector<Gaussian>& posteriors = {}) const {
    const Indices samples = select_rate_samples(data.x.rows());
    const EffectTester tester(make_features(data, samples), outcome_of(data).select(samples),
                              permutation_count, seed);
    std::vector<EffectSizes> effects;
    effects.reserve(posteriors.size());
    for (const Gaussian& posterior : posteriors)
      effects.push_back(compute_effect_sizes(posterior, data.x.select_rows(samples), options_.projection));
    RateRankings rankings{.group_description = group_description_,
                          .is_grouping_explicit = is_grouping_explicit_,
                          .is_published = !effects.empty(),
                          .ridge_penalty = effects.empty() ? tester.get_penalty() : effects[0].penalty};
    const auto rank_sets = [&](const std::optional<Groups>& groups) {
      EffectTests tests = tester.test_sets(make_feature_sets(groups, data.x.cols()));
      const RateScores scores = effects.empty() ? compute_z_score_rate(tests, groups)
                                                : compute_published_scores(effects, groups, tests.effects);
      if (groups.has_value() == is_grouping_explicit_) {
        rankings.entropic_distance = scores.entropic_distance;
        rankings.effective_sample_size = scores.effective_sample_size();
      }
      RateRanking ranking{make_ranking(scores.scores, groups, feature_ids_), tests.effects.col(0),
                          scores.divergences, tests.p_values, tests.q_values};
      ranking.classes.resize(tests.effects.cols() > 1 ? tests.effects.rows() : 0);
      for (Index s = 0; s < std::ssize(ranking.classes); ++s)
        ranking.effects[s] = tests.effects.row(s).maxCoeff(&ranking.classes[s]);
      return ranking;
    };
    rankings.features = rank_sets(std::nullopt);
    if (groups_) {
      rankings.groups = rank_sets(groups_);
      rankings.group_members = *groups_;
    }
    return rankings;
  }

 private:
  /// A given feature is set to 0, which conditions on its having no effect.
  [[nodiscard]] Matrix make_features(const Dataset& data, const Indices& samples) const {
    const SampleMatrix x =
        (uses_distributions(data.transform) ? transform_tables(data.study, Transform::relative) : data.x)
            .select_rows(samples);
    require_memory("importance", 16.0 * static_cast<double>(x.rows()) * static_cast<double>(x.cols()),
                   "ranking the features", "Raise `min_prevalence`, or set `importance` to none");
    Matrix features = x.dense();
    if (is_ranked_on_roots(data.transform)) features = features.cwiseSqrt().cwiseSqrt();
    for (const Index j : options_.given) features.col(j).setZero();
    return features;
  }

  /// The mean over the outputs. Column k of `set_effects` is set to the effects of output k.
  [[nodiscard]] RateScores compute_published_scores(const std::vector<EffectSizes>& outputs,
                                                    const std::optional<Groups>& groups,
                                                    Matrix& set_effects) const {
    const Vector zeros = Vector::Zero(set_effects.rows());
    const auto output_count = static_cast<double>(outputs.size());
    RateScores mean{zeros, zeros, {}};
    for (Index k = 0; k < std::ssize(outputs); ++k) {
      const Gaussian& effects = outputs[k].posterior;
      const RateScores scores = groups ? group_rate(effects, *groups, options_) : rate(effects, options_);
      mean.scores += scores.scores / output_count;
      mean.divergences += scores.divergences / output_count;
      mean.entropic_distance += scores.entropic_distance / output_count;
      set_effects.col(k) = scores.effects;
    }
    return mean;
  }

  [[nodiscard]] RateScores compute_z_score_rate(const EffectTests& tests,
                                                const std::optional<Groups>& groups) const {
    const std::vector<Indices> sets = make_feature_sets(groups, std::ssize(feature_ids_));
    const auto is_given = [&](Index j) { return std::ranges::contains(options_.given, j); };
    Vector is_scored(std::ssize(sets));
    for (Index s = 0; s < is_scored.size(); ++s)
      is_scored[s] = std::ranges::all_of(sets[s], is_given) ? 0 : 1;
    RateScores scores =
        make_rate_scores<double>(options_.correct_for_size ? tests.statistics : tests.squared_sums,
                                 tests.effects.col(0), is_scored, false);
    scores.divergences = tests.squared_sums / 2;
    return scores;
  }

  /// The lowest rank from genus up that merges some features but not all, or else correlation clusters.
  void select_groups(const Dataset& data) {
    constexpr std::array rank_plurals{"kingdoms", "phyla",  "classes", "orders",
                                      "families", "genera", "species"};
    constexpr Index max_clustered_features = 5000;
    constexpr double min_correlation = 0.7;
    const Index feature_count = std::ssize(feature_ids_);
    for (const Rank rank : {Rank::genus, Rank::family, Rank::order, Rank::class_, Rank::phylum}) {
      if (!data.study.taxonomy || !data.study.taxonomy->has_rank(feature_ids_, rank)) continue;
      Groups taxa = data.study.groups(rank);
      if (taxa.size() <= 1 || taxa.size() >= feature_count) continue;
      groups_ = std::move(taxa);
      group_description_ = rank_plurals.at(std::to_underlying(rank));
      return;
    }
    if (feature_count > max_clustered_features) return;
    Groups clusters = correlation_groups(data.x, min_correlation, feature_ids_);
    // With few merges, the ranking would repeat that of the features.
    if (clusters.size() <= 1 || 10 * clusters.size() > 9 * feature_count) return;
    groups_ = std::move(clusters);
    group_description_ = std::format("clusters of features that correlate by {} or more", min_correlation);
  }

  RateOptions options_;
  bool is_published_;
  Ids feature_ids_;
  std::optional<Groups> groups_;
  bool is_grouping_explicit_ = false;
  std::string group_description_ = "groups of features";
};

}  // namespace lichen::detail
