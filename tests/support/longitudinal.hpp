#pragma once

#include <cmath>
#include <format>
#include <string>
#include <vector>

#include <boost/random/poisson_distribution.hpp>

#include <lichen/data/study.hpp>

#include "support/matrices.hpp"

namespace lichen {

/// A trial of two arms with the columns subject, arm, time and site.
struct TrialOptions {
  Index subject_count = 20;
  Index visit_count = 4;
  Index taxon_count = 30;
  /// The probability of missing the last visit in arm b. It is a third of that in arm a.
  double dropout = 0.6;
  /// Whether every subject is sampled in both arms.
  bool is_crossover = false;
  /// Whether each sample is of a new subject.
  bool is_cross_sectional = false;
  /// Whether times are irregular numbers, which are later in arm b, and not the names of visits.
  bool has_numeric_time = false;
  /// The standard deviations, over taxa, of effects on log abundance.
  double time_effect = 1;
  double arm_effect = 0.5;
  double interaction_effect = 0;
  /// Of the interaction of time and site, which is associated with the arm.
  double site_effect = 0;
  /// Multiplies the noise in arm b.
  double dispersion_ratio = 1;
  /// Multiplies the depth in arm b after the first visit.
  double depth_ratio = 1;
};

/// Log-normal abundances with an intercept and a slope for each subject, and a curved effect of time.
inline Study simulate_trial(const TrialOptions& options, Seed seed) {
  const Index size = options.subject_count * options.visit_count * (options.is_crossover ? 2 : 1);
  const Matrix effects = make_normal_matrix(options.taxon_count, 6, derive_seed(seed, "effects"));
  const Matrix subjects = make_normal_matrix(options.taxon_count, 2 * size, derive_seed(seed, "subjects"));
  const Matrix noise = make_normal_matrix(options.taxon_count, size, derive_seed(seed, "noise"));
  RandomStream random(seed, "trial");
  SparseBuilder counts;
  std::vector<Metadata::Column> columns{{"subject", {}}, {"arm", {}}, {"time", {}}, {"site", {}}};
  Ids ids;
  for (Index i = 0; i < size; ++i) {
    const Index visit = i % options.visit_count;
    const Index series = i / options.visit_count;
    const Index subject = options.is_cross_sectional ? i : series % options.subject_count;
    const double arm = 2 * series * options.visit_count >= size ? 1 : 0;
    const double site = (series % 4 == 0) == (arm == 0) ? 1 : 0;
    double time = static_cast<double>(visit) / static_cast<double>(options.visit_count - 1);
    if (random.uniform() < options.dropout * time * (1 + 2 * arm) / 3) continue;
    if (options.has_numeric_time) time += 0.3 * random.uniform() + 0.1 * arm;
    const Vector logs =
        1.5 * effects.col(0) +
        options.time_effect * (time * effects.col(1) + std::exp(-3 * time) * effects.col(2)) +
        arm * (options.arm_effect * effects.col(3) + options.interaction_effect * time * effects.col(4)) +
        options.site_effect * site * time * effects.col(5) + subjects.col(2 * subject) +
        (arm > 0 ? options.dispersion_ratio : 1) * 0.7 *
            (time * subjects.col(2 * subject + 1) + noise.col(i));
    const Vector weights = logs.array().exp();
    const double depth = 5000 * (0.5 + random.uniform()) * (arm > 0 && visit > 0 ? options.depth_ratio : 1);
    for (Index j = 0; j < weights.size(); ++j)
      counts.add(j, boost::random::poisson_distribution<>(depth * weights[j] / weights.sum())(random));
    counts.end_row();
    ids.push_back(std::format("S{:04}", i));
    columns[0].cells.push_back(std::format("P{}", subject));
    columns[1].cells.emplace_back(arm > 0 ? "b" : "a");
    columns[2].cells.push_back(options.has_numeric_time ? std::format("{}", time)
                                                        : std::format("V{}", visit));
    columns[3].cells.push_back(std::format("{}", site));
  }
  return {.tables = {FeatureTable(ids, Labels(all_indices(options.taxon_count)).levels(),
                                  counts.build(options.taxon_count))},
          .metadata = Metadata(ids, columns)};
}

}  // namespace lichen
