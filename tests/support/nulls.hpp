#pragma once

#include <cmath>
#include <concepts>
#include <string>
#include <vector>

#include <boost/random/poisson_distribution.hpp>

#include <lichen/data/study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

// Data under the null hypothesis, for checking the level of tests.

namespace lichen {

/// For procedures that are conservative by construction: matching on depth or on a confounder balances the
/// groups more than a random permutation does.
inline constexpr double min_matched_rate = 0.01;

/// Checks the fraction of 1,000 null replicates that are rejected at the 5% level. The lower bound detects a
/// test that cannot reject.
template <std::invocable<Seed> ComputePValue>
void check_level(const ComputePValue& compute_p_value, double min_rate = 0.03) {
  Vector p_values(1000);
  parallel_for(p_values.size(), [&](Index r) { p_values[r] = compute_p_value(derive_seed(1, "level", r)); });
  const double rejection_rate = static_cast<double>((p_values.array() <= 0.05).count()) / 1000;
  CHECK(rejection_rate >= min_rate);
  CHECK(rejection_rate <= 0.075);
}

/// Samples of one log-normal community. The second half are group b, whose median depth is `depth_ratio`
/// times that of group a.
inline Study simulate_null_study(Index sample_count, Index taxon_count, double depth_ratio,
                                 double log_depth_sd, Seed seed) {
  const Matrix noise = make_normal_matrix(taxon_count + 1, sample_count + 1, seed);
  RandomStream random(seed, "reads");
  SparseBuilder counts;
  std::vector<std::string> groups;
  for (Index i = 0; i < sample_count; ++i) {
    groups.emplace_back(2 * i < sample_count ? "a" : "b");
    const Vector weights = (2.5 * noise.col(sample_count) + noise.col(i)).head(taxon_count).array().exp();
    const double depth =
        2000 * std::exp(log_depth_sd * noise(taxon_count, i)) * (groups.back() == "b" ? depth_ratio : 1);
    const Vector means = depth / weights.sum() * weights;
    for (Index j = 0; j < taxon_count; ++j)
      counts.add(j, boost::random::poisson_distribution<>(means[j])(random));
    counts.end_row();
  }
  const Ids ids = Labels(all_indices(sample_count)).levels();
  return {.tables = {FeatureTable(ids, Labels(all_indices(taxon_count)).levels(), counts.build(taxon_count))},
          .metadata = Metadata(ids, {{"group", groups}})};
}

struct RepeatedSamples {
  Matrix x;
  Labels subjects;
};

/// Subjects with these numbers of samples. The correlation within a subject is 0.8.
inline RepeatedSamples simulate_repeated_samples(const Indices& sample_counts, Seed seed) {
  Indices subject_codes;
  for (Index s = 0; s < std::ssize(sample_counts); ++s)
    subject_codes.insert(subject_codes.end(), sample_counts[s], s);
  const Matrix subject_effects =
      make_normal_matrix(std::ssize(sample_counts), 8, seed)(subject_codes, Eigen::indexing::all);
  return {subject_effects + 0.5 * make_normal_matrix(std::ssize(subject_codes), 8, ~seed),
          Labels(subject_codes)};
}

}  // namespace lichen
