#pragma once

#include <cmath>
#include <format>
#include <string>
#include <vector>

#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <lichen/analysis/differential_abundance.hpp>

// Simulated studies with chosen fold changes, for the tests of differential abundance.

namespace lichen::communities {

/// Poisson counts of log-normal abundances with structural zeros and one common factor. Each genus has 5
/// features.
template <class GetFold>
Study make_community(Index sample_count, Index feature_count, Seed seed, const GetFold& get_fold) {
  RandomStream random(seed, "community");
  boost::random::normal_distribution<> normal;
  Matrix counts(sample_count, feature_count);
  Ids samples(sample_count);
  Ids features(feature_count);
  std::vector<Lineage> lineages(feature_count);
  for (Index i = 0; i < sample_count; ++i) {
    samples[i] = std::format("s{}", i);
    const double log_depth = 0.4 * normal(random);
    const double factor = 0.5 * normal(random);
    for (Index j = 0; j < feature_count; ++j) {
      const auto position = static_cast<double>(j);
      const double mean = get_fold(i, j) * std::exp(log_depth + 2 + 2.5 * std::sin(1.7 * position) +
                                                    factor * std::cos(position) + 1.2 * normal(random));
      const bool is_absent = mean == 0 || (j % 3 == 2 && random.uniform() < 0.3);
      counts(i, j) = is_absent ? 0 : boost::random::poisson_distribution<>(mean)(random);
      features[j] = std::format("f{:03}", j);
      lineages[j] = {"Bacteria", "", "", "", std::format("Family{}", j / 15), std::format("Genus{}", j / 5)};
    }
  }
  return {.tables = {FeatureTable(samples, features, counts)}, .taxonomy = Taxonomy(features, lineages)};
}

inline Study make_null_community(Index sample_count, Index feature_count, Seed seed) {
  return make_community(sample_count, feature_count, seed, [](Index, Index) { return 1.0; });
}

template <class GetCell>
void add_column(Study& study, const std::string& name, const GetCell& get_cell) {
  std::vector<Metadata::Column> columns = study.metadata.columns();
  columns.push_back({name, Ids(study.sample_ids().size())});
  for (Index i = 0; i < std::ssize(study.sample_ids()); ++i)
    columns.back().cells[i] = std::format("{}", get_cell(i));
  study.metadata = Metadata(study.sample_ids(), columns);
}

/// Adds the column "group", which cycles through "a", "b" and so on.
inline Study add_groups(Study study, Index group_count = 2) {
  add_column(study, "group", [&](Index i) { return static_cast<char>('a' + i % group_count); });
  return study;
}

inline DifferentialAbundanceResult compare_groups(const Study& study,
                                                  const DifferentialAbundanceOptions& options = {}) {
  return run_differential_abundance(study, {.trait = "group"}, options);
}

inline bool covers(const AbundanceEffect& effect, double truth) {
  return effect.low < truth && truth < effect.high;
}

/// The fraction of the p-values of null studies that are at most 5%.
template <class Analyse>
double measure_level(Index replicate_count, const Analyse& analyse) {
  double rejection_count = 0;
  double count = 0;
  for (Index replicate = 0; replicate < replicate_count; ++replicate) {
    const DifferentialAbundanceResult result = analyse(static_cast<Seed>(replicate));
    for (const Index j : result.rank_features()) {
      ++count;
      rejection_count += result.features[j].p_value <= 0.05 ? 1 : 0;
    }
  }
  return rejection_count / count;
}

}  // namespace lichen::communities
