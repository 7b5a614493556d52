#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/analysis/differential/abundance_profile.hpp>
#include <lichen/analysis/differential/contrasts.hpp>
#include <lichen/analysis/differential/score_test.hpp>
#include <lichen/data/depth_matching.hpp>
#include <lichen/data/thinning.hpp>

// Makes the samples of a comparison comparable. Their sizes are scaled with the regressor until the typical
// feature shows no shift, and then matched across it, so one offset corrects both composition and depth.

namespace lichen::detail::differential {

/// A table in units of reads.
struct ReadTable {
  /// With a row per sample.
  SparseMatrix reads{};
  /// The depth of each sample, for features other than the few that dominate.
  Vector sizes{};
  ValueScale scale = ValueScale::counts;
  /// See TableDepths::min_count.
  Index min_count = 1;
  bool matches_depths = true;
};

/// A weighted sum of each sample's reads. Every common feature has about the same weight, so that a bloom of
/// one changes it little, and thinning a sample changes it in proportion.
inline Vector compute_size_factors(const SparseMatrix& reads) {
  const Vector totals = compute_depths(reads);
  const auto sample_count = static_cast<double>(reads.rows());
  Vector weights = Vector::Zero(reads.cols());
  for (Index i = 0; i < reads.rows(); ++i) {
    const SparseRow row = get_row_entries(reads, i);
    for (Index k = 0; k < row.size(); ++k) weights[row.columns[k]] += std::pow(row.values[k] / totals[i], 2);
  }
  // Rare features are mostly sampling noise, so their weight is bounded.
  const double mean_fraction = sample_count / static_cast<double>(reads.nonZeros());
  weights = ((weights / sample_count).array().sqrt() + mean_fraction / 5).inverse();
  const Vector sizes = reads * weights;
  return sizes * std::exp((totals.array() / sizes.array()).log().mean());
}

/// `depths` describes the table before any filter.
inline ReadTable make_read_table(const SparseMatrix& values, const TableDepths& depths, bool matches_depths) {
  ReadTable table{values, {}, depths.scale, depths.min_count, matches_depths};
  // Without zeros the values say nothing of depth, and a small unit leaves only their ratios.
  const double default_unit = depths.samples.empty() ? values.coeffs().minCoeff() / 1000 : 0;
  for (Index i = 0; i < values.rows(); ++i) {
    const double unit = depths.samples.empty() ? default_unit : depths.samples[i].unit;
    for (double& value : get_mutable_row_values(table.reads, i))
      value = std::clamp(std::round(value / unit), 1.0, 1e15);
  }
  if (depths.samples.empty()) table.scale = ValueScale::counts;
  table.sizes = compute_size_factors(table.reads);
  return table;
}

/// The state in which the features of a table are tested.
struct Normalisation {
  DepthLevels levels;
  ScoreTest test;
  /// The fraction of its reads that matching leaves each sample.
  Vector retained_fractions{};
  Eigen::ArrayXf noise_weights = compute_noise_weights(test.sample_weights());
  /// The residuals of the log abundance of the typical feature. Subtracting them from those of a feature
  /// allows for the error of the offset.
  Vector typical_residuals{};
  /// The log fold change of the typical feature that the offset has not removed.
  double remaining_offset = 0;
  /// With the offset.
  Vector sizes{};

  /// The residuals of a profile, relative to the typical feature.
  [[nodiscard]] Matrix compute_residuals(std::span<const int> samples,
                                         const AbundanceProfile& profile) const {
    Matrix residuals = test.compute_residuals(samples, profile.responses);
    for (Index j = 0; j < residuals.cols(); ++j)
      residuals.col(j) -= profile.sensitivities[j] * typical_residuals;
    return residuals;
  }
};

inline double compute_weighted_median(const Eigen::ArrayXd& values, const Eigen::ArrayXd& weights) {
  Indices order = all_indices(values.size());
  std::ranges::stable_sort(order, {}, [&](Index j) { return values[j]; });
  // The mean of both scans keeps the median symmetric.
  const auto scan = [&](auto first) {
    double remaining = weights.sum() * (0.5 - 1e-9);
    while ((remaining -= weights[*first]) > 0) ++first;
    return values[*first];
  };
  return std::midpoint(scan(order.begin()), scan(order.rbegin()));
}

/// The mean correlation within subjects of the log abundances of `features`, given the design.
inline double estimate_subject_correlation(const SparseMatrix& by_feature, const Indices& features,
                                           const Vector& sizes, const Comparison& comparison) {
  if (comparison.has_subject_intercepts) return 1;
  const auto sample_count = static_cast<double>(sizes.size());
  double pair_count = -sample_count;
  for (const Indices& samples : comparison.units) pair_count += std::pow(samples.size(), 2);
  if (pair_count == 0) return 0;
  const DepthLevels levels(sizes, sizes);
  const Matrix basis =
      compute_orthonormal_basis(join_columns<double>(comparison.nuisance, comparison.regressor));
  const Eigen::ArrayXf no_noise = Eigen::ArrayXf::Zero(sizes.size());
  std::vector<double> correlations(features.size());
  parallel_for(std::ssize(features), [&](Index k) {
    const SparseRow reads = get_row_entries(by_feature, features[k]);
    Matrix residuals = Matrix::Zero(sizes.size(), 1);
    residuals(reads.columns, 0) =
        make_abundance_profile(reads, levels, no_noise).responses.col(1).cast<double>();
    orthonormalise(basis, residuals);
    double products = -residuals.squaredNorm();
    for (const Indices& samples : comparison.units) products += std::pow(residuals(samples, 0).sum(), 2);
    correlations[k] = products * sample_count / pair_count;
  });
  const double sum = std::accumulate(correlations.begin(), correlations.end(), 0.0);
  return std::clamp(sum / static_cast<double>(features.size()), 0.0, 0.9);
}

/// Sets the typical feature of `state`: Welsch's robust mean of the shifts of `features`, from their median.
inline void fit_typical_feature(Normalisation& state, const SparseMatrix& by_feature, const Indices& features,
                                const Vector& regressor) {
  constexpr Index response = AbundanceProfile::response_count - 1;
  const Index count = std::ssize(features);
  const double unit_score = state.test.sample_weights().dot(regressor);
  std::vector<Vector> residuals(count);
  Eigen::ArrayXd shifts(count);
  Eigen::ArrayXd errors(count);
  parallel_for(count, [&](Index k) {
    const SparseRow reads = get_row_entries(by_feature, features[k]);
    const AbundanceProfile profile = make_abundance_profile(reads, state.levels, state.noise_weights);
    residuals[k] = state.test.compute_residuals(reads.columns, profile.responses.col(response)) /
                   std::max(profile.sensitivities[response], 1e-9);
    shifts[k] = state.test.compute_score(residuals[k]) / unit_score;
    errors[k] = std::sqrt(state.test.compute_variance(residuals[k])) / unit_score + 1e-9;
  });
  // No feature counts for more than one of median precision, so that the estimate is of the majority.
  const Eigen::ArrayXd precisions =
      errors.max(compute_weighted_median(errors, Eigen::ArrayXd::Ones(count))).inverse().square();
  double offset = compute_weighted_median(shifts, precisions);
  const Eigen::ArrayXd deviations = ((shifts - offset) / errors).abs();
  const double bandwidth = 2.5 * std::max(1.0, 1.48 * compute_weighted_median(deviations, precisions));
  Eigen::ArrayXd weights;
  for (int iteration = 0; iteration < 5; ++iteration) {
    weights = precisions * (-((shifts - offset) / (bandwidth * errors)).square()).max(-200.0).exp();
    weights /= weights.sum();
    offset = (weights * shifts).sum();
  }
  state.typical_residuals = Vector::Zero(residuals[0].size());
  for (Index k = 0; k < count; ++k) state.typical_residuals += weights[k] * residuals[k];
  state.remaining_offset = offset;
}

/// The depths to which samples of `sizes` are thinned.
inline Vector match_sizes(const Vector& sizes, const ReadTable& table, const Comparison& comparison) {
  std::vector<SampleDepth> depths(sizes.size());
  for (Index i = 0; i < sizes.size(); ++i) depths[i].depth = sizes[i];
  const std::optional<DepthMatching> matching =
      table.matches_depths ? match_depths<double>(depths, comparison.depth_design) : std::nullopt;
  if (!matching) return sizes;
  return Eigen::Map<const Vector>(matching->targets.data(), sizes.size()).cwiseMin(sizes);
}

inline Normalisation make_normalisation(const Vector& sizes, const Vector& matched,
                                        const Comparison& comparison, double correlation) {
  constexpr Index min_residual_degrees = 10;
  Matrix nuisance = comparison.nuisance;
  // Depth explains much of the presence of rare features. Rounding errors must not become a covariate.
  const Eigen::ArrayXd log_depths = matched.array().log();
  if (std::ssize(comparison.units) > min_residual_degrees + nuisance.cols() &&
      log_depths.maxCoeff() - log_depths.minCoeff() > 1e-3) {
    nuisance = join_columns<double>(nuisance, log_depths.matrix());
  }
  return {DepthLevels(sizes, matched),
          ScoreTest(comparison.regressor, nuisance, comparison.units, correlation),
          matched.cwiseQuotient(sizes)};
}

/// Thins a table that records no counts below a limit, which expected values would restore. The seed is
/// fixed, so that results depend on the data alone.
inline SparseMatrix thin_censored_reads(const SparseMatrix& by_feature, const ReadTable& table,
                                        const Vector& fractions) {
  const SparseMatrix reads = transpose_sparse(by_feature);
  const Vector totals = compute_depths(reads);
  TableDepths depths{table.scale == ValueScale::continuous ? table.scale : ValueScale::counts,
                     table.min_count};
  std::vector<double> targets(totals.size());
  depths.samples.resize(totals.size());
  for (Index i = 0; i < totals.size(); ++i) {
    depths.samples[i].depth = totals[i];
    targets[i] = fractions[i] * totals[i];
  }
  SparseMatrix thinned = thin_samples(reads, depths, targets, default_seed);
  for (Index i = 0; i < totals.size() && table.scale == ValueScale::continuous; ++i) {
    for (double& value : get_mutable_row_values(thinned, i))
      value = std::max(std::round(value * fractions[i]), 1.0);
  }
  return transpose_sparse(thinned);
}

/// The most prevalent of `features`, which suffice to estimate the offset.
inline Indices select_reference_features(const SparseMatrix& by_feature, Indices features) {
  constexpr Index max_count = 400;
  const auto get_size = [&](Index j) { return get_row_entries(by_feature, j).size(); };
  std::ranges::stable_sort(features, {}, [&](Index j) { return -get_size(j); });
  // The shift of a rare feature is biased towards 0.
  const Index min_size = get_size(features[std::min<Index>(std::ssize(features) - 1, 19)]);
  std::erase_if(features, [&](Index j) { return get_size(j) < std::min(min_size, by_feature.cols() / 5); });
  features.resize(std::min(std::ssize(features), max_count));
  return features;
}

/// Normalises the samples of `comparison`. `by_feature` has a row per feature, and is replaced if it must be
/// thinned. Returns `std::nullopt` if the regressor cannot be tested.
inline std::optional<Normalisation> normalise_table(SparseMatrix& by_feature, const Indices& features,
                                                    const ReadTable& table, const Comparison& comparison) {
  constexpr int max_iteration_count = 6;
  const Indices reference = select_reference_features(by_feature, features);
  Vector sizes = table.sizes(comparison.samples);
  const double correlation = estimate_subject_correlation(by_feature, reference, sizes, comparison);
  for (int iteration = 1;; ++iteration) {
    const Vector matched = match_sizes(sizes, table, comparison);
    Normalisation state = make_normalisation(sizes, matched, comparison, correlation);
    if (!state.test.is_identified()) return std::nullopt;
    fit_typical_feature(state, by_feature, reference, comparison.regressor);
    if (iteration < max_iteration_count && std::abs(state.remaining_offset) > 0.02) {
      sizes.array() *= (std::clamp(state.remaining_offset, -2.0, 2.0) * comparison.regressor.array()).exp();
      continue;
    }
    if ((table.min_count > 1 || table.scale == ValueScale::continuous) && matched != sizes) {
      by_feature = thin_censored_reads(by_feature, table, state.retained_fractions);
      state.levels = DepthLevels(matched, matched);
      fit_typical_feature(state, by_feature, reference, comparison.regressor);
    }
    state.sizes = std::move(sizes);
    return state;
  }
}

}  // namespace lichen::detail::differential
