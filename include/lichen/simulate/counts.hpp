#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/discrete_distribution.hpp>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/linalg/sparse.hpp>

namespace lichen {

/// Negative binomial sequencing depths, with variance mean + mean^2 / dispersion. The minimum depth is 1.
struct DepthModel {
  double mean = 1e5;
  double dispersion = 10;
};

/// The limit of samples in one simulation.
inline constexpr Index max_simulated_samples = 10'000'000;

/// Draws the number of reads of each sample.
template <Double Scalar = double>
Indices draw_depths(const DepthModel& model, Index sample_count, Seed seed = default_seed) {
  require_between("sample_count", sample_count, 1, max_simulated_samples);
  require_between("mean", model.mean, 1, 1e9);
  require_between("dispersion", model.dispersion, 0.01, 1e9);
  RandomStream random(seed, "depths");
  Indices reads(sample_count);
  for (Index& depth : reads) {
    const double rate =
        boost::random::gamma_distribution<Scalar>(model.dispersion, model.mean / model.dispersion)(random);
    depth = std::max<Index>(
        1, boost::random::poisson_distribution<std::int64_t, Scalar>(std::max(rate, 1e-9))(random));
  }
  return reads;
}

/// Dirichlet-multinomial counts: a row for each of `reads`, and a column for each concentration.
///
/// The Dirichlet is a Dirichlet process on the features with total concentration A. Reads are drawn by
/// stick-breaking: a block of 1 + Binomial(m - 1, Beta(1, A)) of the m remaining reads goes to a feature that
/// is drawn in proportion to its concentration. That is exact, cannot underflow however small a concentration
/// is, and takes about A log(1 + reads / A) steps, independent of the number of features.
template <Double Scalar = double>
BasicSparseMatrix<Scalar> draw_counts(const std::type_identity_t<BasicVector<Scalar>>& concentrations,
                                      const Indices& reads, Seed seed = default_seed) {
  const double total = concentrations.sum();
  require(std::isfinite(total) && total > 0, DiagnosticCode::out_of_range, "concentrations",
          "`concentrations` sum to {:g}, expected a finite positive sum", total);
  require(concentrations.minCoeff() >= 0, DiagnosticCode::negative_value, "concentrations",
          "`concentrations` contains {:g}, expected non-negative values", concentrations.minCoeff());
  const boost::random::discrete_distribution<int, Scalar> feature_distribution(concentrations.begin(),
                                                                               concentrations.end());

  std::vector<std::vector<std::pair<int, double>>> rows(reads.size());
  parallel_for_with<std::vector<double>>(
      "Drawing reads", std::ssize(reads), [&](Index sample, std::vector<double>& counts) {
        require(reads[sample] >= 0, DiagnosticCode::negative_value, "reads",
                "`reads` is {} for sample {}, expected at least 0", reads[sample], sample);
        RandomStream random(seed, "counts", sample);
        counts.resize(concentrations.size());
        auto& row = rows[sample];
        for (std::int64_t remaining = reads[sample]; remaining > 0;) {
          const double fraction =
              -std::expm1(-boost::random::exponential_distribution<Scalar>()(random) / total);
          const std::int64_t block_size =
              1 + boost::random::binomial_distribution<std::int64_t, Scalar>(remaining - 1, fraction)(random);
          const int feature = feature_distribution(random);
          if (counts[feature] == 0) row.emplace_back(feature, 0);
          counts[feature] += static_cast<double>(block_size);
          remaining -= block_size;
        }
        std::ranges::sort(row);
        for (auto& [feature, count] : row) count = std::exchange(counts[feature], 0);
      });

  BasicSparseBuilder<Scalar> builder;
  for (const auto& row : rows) {
    for (const auto& [feature, count] : row) builder.add(feature, count);
    builder.end_row();
  }
  return builder.build(concentrations.size());
}

}  // namespace lichen
