#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/data/covariate_basis.hpp>
#include <lichen/data/ranks.hpp>
#include <lichen/data/trait.hpp>
#include <lichen/linalg/cholesky.hpp>

// The sets of samples within which depth must be independent of a trait. An analysis that adjusts for
// covariates or compares within subjects is confounded by depth only given those.

namespace lichen::detail {

/// The variables of an analysis, for each sample.
struct DepthDesign {
  /// The trait, or several responses.
  std::vector<Trait> traits{};
  Matrix covariates{};
  std::optional<Labels> subjects{};
  /// What a notice calls a single one of `traits`.
  std::string trait_name = "the trait";
};

/// Some samples and their trait. All other indices are positions in `samples`.
struct DepthStratum {
  Indices samples{};
  /// The classes, or quantile bins of a numeric trait.
  std::vector<Indices> bins{};
  /// The quantile of a numeric trait, less a half. Empty for classes.
  std::vector<double> scores{};
  /// Subjects whose mean depths are adjusted for. Empty for none.
  std::vector<Indices> subjects{};
  bool adjusts_for_covariates = true;
  /// The number of strata that share one significance level.
  Index family_size = 1;
};

/// About the cube root of their number of bins, which do not split ties.
inline std::vector<Indices> make_quantile_bins(const std::vector<double>& scores) {
  const Index size = std::ssize(scores);
  const Index bin_count = std::clamp<Index>(std::llround(std::cbrt(static_cast<double>(size))), 2, 10);
  const Index bin_size = std::max<Index>(size / bin_count, 1);
  Indices order = all_indices(size);
  std::ranges::stable_sort(order, {}, [&](Index i) { return scores[i]; });
  std::vector<Indices> bins(1);
  for (Index k = 0; k < size; ++k) {
    if (std::ssize(bins.back()) >= bin_size && 2 * (size - k) > bin_size &&
        scores[order[k]] != scores[order[k - 1]])
      bins.emplace_back();
    bins.back().push_back(order[k]);
  }
  return bins;
}

inline double get_trait_value(const Trait& trait, Index sample) {
  const Labels* classes = std::get_if<Labels>(&trait);
  return classes != nullptr ? static_cast<double>(classes->codes()[sample]) : std::get<Vector>(trait)[sample];
}

template <Double Scalar>
DepthStratum make_depth_stratum(const Trait& trait, const Indices& samples) {
  if (const Labels* classes = std::get_if<Labels>(&trait))
    return {samples, classes->select(samples).members()};
  std::vector<double> scores(samples.size());
  std::ranges::transform(samples, scores.begin(), [&](Index i) { return get_trait_value(trait, i); });
  const BasicVector<Scalar> ranks = compute_mid_ranks<Scalar>(std::span<const double>(scores));
  const auto size = static_cast<double>(samples.size());
  for (Index i = 0; i < ranks.size(); ++i) scores[i] = (ranks[i] - 0.5) / size - 0.5;
  return {samples, make_quantile_bins(scores), scores};
}

/// The samples of each frequent combination of categorical covariates, such as the cohorts of a pooled study.
inline std::vector<Indices> find_covariate_cells(const Matrix& covariates) {
  constexpr Index min_cell_size = 12;
  const Indices numeric_columns = find_numeric_columns(covariates);
  const Indices columns =
      find_indices(covariates.cols(), [&](Index j) { return !std::ranges::contains(numeric_columns, j); });
  if (columns.empty()) return {};
  std::map<Indices, Indices> members;
  for (Index i = 0; i < covariates.rows(); ++i) {
    const auto differs = [&](Index k) { return covariates(i, columns[k]) != covariates(0, columns[k]); };
    members[find_indices(std::ssize(columns), differs)].push_back(i);
  }
  std::vector<Indices> cells;
  for (auto& [key, samples] : members) {
    if (std::ssize(samples) >= min_cell_size) cells.push_back(std::move(samples));
  }
  return cells;
}

/// The samples of the subjects within which `trait` varies.
inline Indices find_within_subject_samples(const Trait& trait, const Labels& subjects) {
  Indices samples;
  for (const Indices& members : subjects.members()) {
    const auto differs = [&](Index i) {
      return get_trait_value(trait, i) != get_trait_value(trait, members[0]);
    };
    if (std::ranges::any_of(members, differs)) samples.append_range(members);
  }
  return samples;
}

/// For each trait: the cells of the covariates, all samples, and the comparisons within subjects.
template <Double Scalar>
std::vector<DepthStratum> make_depth_strata(const DepthDesign& design, Index sample_count) {
  const std::vector<Indices> cells = find_covariate_cells(design.covariates);
  const bool has_numeric_covariates = !find_numeric_columns(design.covariates).empty();
  std::vector<DepthStratum> strata;
  for (const Trait& trait : design.traits) {
    for (const Indices& cell : cells) {
      strata.push_back(make_depth_stratum<Scalar>(trait, cell));
      strata.back().adjusts_for_covariates = has_numeric_covariates;
      strata.back().family_size = std::ssize(cells);
    }
    strata.push_back(make_depth_stratum<Scalar>(trait, all_indices(sample_count)));
    const Indices samples =
        design.subjects ? find_within_subject_samples(trait, *design.subjects) : Indices{};
    if (samples.empty()) continue;
    strata.push_back(make_depth_stratum<Scalar>(trait, samples));
    strata.back().subjects = design.subjects->select(samples).members();
  }
  for (DepthStratum& stratum : strata) stratum.family_size *= std::ssize(design.traits);
  return strata;
}

inline double compute_subset_mean(std::span<const double> values, const Indices& subset) {
  double sum = 0;
  for (const Index i : subset) sum += values[i];
  return sum / static_cast<double>(subset.size());
}

inline void centre_within_groups(std::span<double> values, const std::vector<Indices>& groups) {
  for (const Indices& group : groups) {
    const double mean = compute_subset_mean(values, group);
    for (const Index i : group) values[i] -= mean;
  }
}

/// The indicators of the bins and the scores, followed by the standardised covariates.
inline Matrix make_depth_predictors(const DepthStratum& stratum, const Matrix& covariates) {
  const Index size = std::ssize(stratum.samples);
  const Index bin_count = std::ssize(stratum.bins);
  Matrix predictors(size, bin_count + 1 + covariates.cols());
  std::fill_n(predictors.data(), predictors.size(), 0.0);
  for (Index b = 0; b < bin_count; ++b) {
    for (const Index i : stratum.bins[b]) predictors(i, b) = 1;
  }
  std::ranges::copy(stratum.scores, &predictors(0, bin_count));
  for (Index j = 0; j < covariates.cols(); ++j) {
    const std::span<double> column(&predictors(0, bin_count + 1 + j), size);
    const double origin = covariates(stratum.samples[0], j);
    for (Index i = 0; i < size; ++i) column[i] = covariates(stratum.samples[i], j) - origin;
    centre_within_groups(column, {all_indices(size)});
    const double norm = std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0));
    for (double& value : column) value = norm > 0 ? value / norm : 0;
  }
  return predictors;
}

struct AdjustedDepths {
  std::vector<double> log_depths;
  /// Of the regression on the covariates and the trait. Unset if there was none.
  std::optional<double> residual_squares{};
};

/// The log depths of a stratum, less the effects of `covariates` and subjects in a regression that includes
/// the trait.
template <Double Scalar>
AdjustedDepths adjust_log_depths(const std::vector<double>& log_depths, const DepthStratum& stratum,
                                 const BasicMatrix<Scalar>& covariates) {
  std::vector<double> adjusted = select(log_depths, stratum.samples);
  if (stratum.subjects.empty() && (covariates.cols() == 0 || !stratum.adjusts_for_covariates))
    return {adjusted};
  const Index size = std::ssize(adjusted);
  const std::vector<Indices> groups =
      stratum.subjects.empty() ? std::vector<Indices>{all_indices(size)} : stratum.subjects;
  const BasicMatrix<Scalar> predictors = make_depth_predictors(stratum, covariates);
  BasicMatrix<Scalar> centred = predictors;
  for (Index j = 0; j < centred.cols(); ++j) centre_within_groups(std::span(&centred(0, j), size), groups);
  centre_within_groups(adjusted, groups);
  BasicMatrix<Scalar> response(size, 1);
  std::ranges::copy(adjusted, response.data());
  BasicMatrix<Scalar> gram = compute_product(centred.transpose(), centred);
  // The ridge attributes to the trait whatever the covariates cannot separate from it.
  const Index trait_width = centred.cols() - covariates.cols();
  for (Index j = 0; j < gram.cols(); ++j) gram(j, j) += j < trait_width ? 1e-6 : 1e-4;
  const BasicMatrix<Scalar> effects =
      BasicCholesky<Scalar>(std::move(gram)).solve(compute_product(centred.transpose(), response));
  for (Index j = 0; j < centred.cols(); ++j) {
    for (Index i = 0; i < size; ++i) {
      adjusted[i] += effects(j, 0) * ((j < trait_width ? predictors(i, j) : 0) - centred(i, j));
      response(i, 0) -= effects(j, 0) * centred(i, j);
    }
  }
  return {adjusted, std::inner_product(response.data(), response.data() + size, response.data(), 0.0)};
}

}  // namespace lichen::detail
