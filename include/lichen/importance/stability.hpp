#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/core/shared_for.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/data/ranks.hpp>
#include <lichen/linalg/sample_matrix.hpp>

namespace lichen {

/// Ranks that start at 1 for the highest score. Tied scores get their mean rank.
template <Double Scalar = double>
BasicVector<Scalar> compute_importance_ranks(const std::type_identity_t<BasicVector<Scalar>>& scores) {
  return compute_mid_ranks(BasicVector<Scalar>(-scores));
}

/// Spearman's correlation between each pair of score vectors over the same features, such as those of
/// several methods or transforms.
template <Double Scalar = double>
BasicMatrix<Scalar> ranking_agreement(const std::vector<Vector>& scores) {
  BasicMatrix<Scalar> agreement(std::ssize(scores), std::ssize(scores));
  for (Index a = 0; a < agreement.rows(); ++a) {
    for (Index b = 0; b <= a; ++b)
      agreement(a, b) = agreement(b, a) = compute_rank_correlation(scores[a], scores[b]);
  }
  return agreement;
}

/// The options of rank_stability.
struct StabilityOptions {
  /// The number of random subsets.
  Index replicate_count = 100;
  /// The fraction of the samples, or of the subjects if there are any, that each replicate excludes.
  double drop_fraction = 0.1;
  /// The seed of the subsets.
  Seed seed = default_seed;
};

/// The result of rank_stability.
struct RankStability {
  /// Each feature's rank with all samples.
  Vector ranks{};
  /// One column of ranks per replicate.
  Matrix replicate_ranks{};
  /// Spearman's correlation of a replicate's ranks with `ranks`, averaged over replicates.
  double mean_correlation = 0;

  /// For each feature, the fraction of replicates in which its rank is at most `max_rank`.
  template <Double Scalar = double>
  [[nodiscard]] BasicVector<Scalar> compute_top_fractions(Index max_rank) const {
    BasicVector<Scalar> counts = BasicVector<Scalar>::Zero(ranks.size());
    for (Index replicate = 0; replicate < replicate_ranks.cols(); ++replicate) {
      for (Index j = 0; j < counts.size(); ++j)
        counts[j] += replicate_ranks(j, replicate) <= static_cast<double>(max_rank) ? 1 : 0;
    }
    return counts / static_cast<double>(replicate_ranks.cols());
  }
};

/// Measures how a ranking changes when random samples or subjects are excluded (Calle and Urrea 2011). Every
/// replicate retains at least one subject of each class.
template <Double Scalar = double>
RankStability rank_stability(const std::function<Vector(const SampleMatrix&, const Outcome&)>& compute_scores,
                             const std::type_identity_t<BasicSampleMatrix<Scalar>>& x, const Outcome& outcome,
                             const StabilityOptions& options = {}) {
  require_size("outcome", "samples", outcome.size(), x.rows());
  require_between("replicate_count", options.replicate_count, 1, 1'000'000);
  require_between("drop_fraction", options.drop_fraction, 0, 0.5);
  const std::vector<Indices> subjects = outcome.group_by_subject(all_indices(outcome.size()));
  const Indices classes =
      outcome.get_if_labels() != nullptr ? outcome.get_if_labels()->codes() : Indices(outcome.size());
  const BasicVector<Scalar> observed_scores = compute_scores(x, outcome);
  BasicVector<Scalar> ranks = compute_importance_ranks<Scalar>(observed_scores);
  const auto rank_replicate = [&](Index replicate) {
    Indices order = all_indices(std::ssize(subjects));
    RandomStream(options.seed, "stability", replicate).shuffle(order);
    Indices class_sizes(outcome.output_count());
    for (const Index code : classes) ++class_sizes[code];
    Index drop_count = std::llround(options.drop_fraction * static_cast<double>(subjects.size()));
    Indices retained;
    for (const Index subject : order) {
      Indices reduced_sizes = class_sizes;
      for (const Index i : subjects[subject]) --reduced_sizes[classes[i]];
      if (drop_count > 0 && std::ranges::min(reduced_sizes) > 0) {
        --drop_count;
        class_sizes = reduced_sizes;
      } else {
        retained.append_range(subjects[subject]);
      }
    }
    std::ranges::sort(retained);
    const BasicVector<Scalar> scores = compute_scores(x.select_rows(retained), outcome.select(retained));
    require_size("compute_scores", "scores", scores.size(), ranks.size());
    return compute_importance_ranks<Scalar>(scores);
  };
  BasicMatrix<Scalar> replicate_ranks(ranks.size(), options.replicate_count);
  shared_for({"Dropping samples", options.replicate_count,
              make_fingerprint(outcome.fingerprint(), options.drop_fraction, options.seed, observed_scores)},
             rank_replicate, [&](Index replicate, std::span<const double> record) {
               replicate_ranks.col(replicate) = BasicVector<Scalar>::Map(record.data(), std::ssize(record));
             });
  double mean_correlation = 0;
  for (Index replicate = 0; replicate < options.replicate_count; ++replicate) {
    mean_correlation += compute_correlation(ranks, replicate_ranks.col(replicate)) /
                        static_cast<double>(options.replicate_count);
  }
  return {std::move(ranks), std::move(replicate_ranks), mean_correlation};
}

}  // namespace lichen
