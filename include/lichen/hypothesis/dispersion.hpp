#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/linear.hpp>

// The test of multivariate dispersion (Anderson 2006): do the samples' distances to their group's centroid
// differ between groups?

namespace lichen::detail {

/// The entries of M K M, where M projects out an orthonormal `basis`, which must outlive this as must `gram`.
template <Double Scalar>
class ResidualGram {
 public:
  ResidualGram(const CentredGram<Scalar>& gram, const BasicMatrix<Scalar>& basis)
      : gram_(&gram), basis_(&basis), fitted_(gram.multiply_columns(basis)) {
    add_product(fitted_, basis, compute_product(basis.transpose(), fitted_), -0.5);
  }

  [[nodiscard]] Scalar compute_entry(Index i, Index j) const {
    return gram_->compute_entry(i, j) - basis_->row(i).dot(fitted_.row(j)) -
           fitted_.row(i).dot(basis_->row(j));
  }

  /// The distance of each sample from its fitted value. A non-Euclidean distance can give a negative square,
  /// which counts as 0.
  [[nodiscard]] BasicVector<Scalar> compute_distances() const {
    BasicVector<Scalar> distances(fitted_.rows());
    const Scalar tolerance = gram_->tolerance() / static_cast<Scalar>(fitted_.rows());
    for (Index i = 0; i < distances.size(); ++i) {
      const Scalar square = compute_entry(i, i);
      distances[i] = square > tolerance ? std::sqrt(square) : 0;
    }
    return distances;
  }

 private:
  const CentredGram<Scalar>* gram_;
  const BasicMatrix<Scalar>* basis_;
  /// M K M = K - basis fitted' - fitted basis'.
  BasicMatrix<Scalar> fitted_;
};

/// The F of a one-way analysis of variance, or NaN if `values` is constant within every group.
template <Double Scalar>
Scalar compute_anova_f(const BasicVector<Scalar>& values, const Labels& groups) {
  const Scalar mean = values.mean();
  Scalar between = 0;
  Scalar within = 0;
  for (const Indices& members : groups.members()) {
    const auto size = static_cast<Scalar>(members.size());
    Scalar group_mean = 0;
    for (const Index i : members) group_mean += values[i] / size;
    for (const Index i : members) within += std::pow(values[i] - group_mean, 2);
    between += size * std::pow(group_mean - mean, 2);
  }
  if (within <= 1e-20 * values.squaredNorm()) return std::numeric_limits<Scalar>::quiet_NaN();
  return between / static_cast<Scalar>(groups.level_count() - 1) /
         (within / static_cast<Scalar>(groups.size() - groups.level_count()));
}

/// Collects each kernel's distances to the centroids, and tests them all.
///
/// The reported F is that of the plain distances, and permuting those would reject too often. So the p-value
/// permutes squared distances from the fit of the groups and the covariates, with these corrections:
///
/// - Squares are insensitive, to first order, to the error of a centroid. The test is still liberal if one
///   very skewed axis dominates the distances.
/// - Each is divided by its expected fraction of the variance, since a group with fewer samples or subjects
///   lies nearer to its own centroid.
/// - A group of u subjects shares one centroid, which multiplies the expected F by (u - 1) / (u - 2). The
///   group effect is shrunk by that factor, and groups with u < 3 are excluded.
template <Double Scalar>
class DispersionStatistics {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;

 public:
  /// `outcome` has a categorical trait.
  explicit DispersionStatistics(Outcome outcome) : outcome_(std::move(outcome)) {
    const Index sample_count = outcome_.size();
    const Block indicators = outcome_.labels().indicators();
    group_basis_ = make_model_basis<Scalar>(sample_count, indicators);
    basis_ = group_basis_;
    if (outcome_.subjects()) subjects_ = outcome_.subjects()->members();
    if (outcome_.covariates().cols() > 0) {
      basis_ = make_model_basis<Scalar>(
          sample_count, join_columns<Scalar>(indicators, expand_outcome_covariates(outcome_)));
    }
    sample_fractions_ = 1 - basis_.rowwise().squaredNorm().array();
    subject_fractions_ = Column::Zero(sample_count);
    if (!subjects_.empty()) compute_subject_moments();
    // A sample that the model fits exactly has no distance.
    const Indices unit_counts = count_units_by_group(outcome_);
    testable_ = find_indices(sample_count, [&](Index i) {
      return sample_fractions_[i] > 1e-8 && unit_counts[outcome_.labels().codes()[i]] >= 3;
    });
  }

  void add_kernel(const std::string& name, const CentredGram<Scalar>& gram) {
    const ResidualGram<Scalar> residuals(gram, basis_);
    const Column distances = residuals.compute_distances();
    const Column plain = basis_.cols() == group_basis_.cols()
                             ? distances
                             : ResidualGram<Scalar>(gram, group_basis_).compute_distances();
    const Scalar correlation = estimate_subject_correlation(residuals);
    Block adjusted(std::ssize(testable_), 1);
    for (Index row = 0; row < adjusted.rows(); ++row) {
      const Index i = testable_[row];
      adjusted(row, 0) =
          distances[i] * distances[i] / std::lerp(sample_fractions_[i], subject_fractions_[i], correlation);
    }
    tests_.push_back({.kernel = name, .statistic = compute_anova_f(plain, outcome_.labels())});
    const Block means = compute_group_means<Scalar>(Block(plain), outcome_.labels().members());
    tests_.back().mean_distances.assign(means.data(), means.data() + means.size());
    distances_.push_back(std::move(adjusted));
  }

  /// The p-values are NaN if the design leaves nothing to test.
  [[nodiscard]] std::vector<DispersionTest> compute_tests(Index permutation_count, Seed seed) const {
    std::vector<DispersionTest> tests = tests_;
    const Index level_count = outcome_.labels().select(testable_).level_count();
    if (level_count < 2 || level_count >= std::ssize(testable_)) return tests;
    const Outcome outcome = outcome_.select(testable_);
    PermutationStatistics<Scalar> statistics(outcome, std::ssize(tests),
                                             {.permutations = permutation_count, .seed = seed});
    if (!statistics.is_testable()) return tests;
    const BasicLinearKernel<Scalar> kernel;
    std::vector<CentredGram<Scalar>> grams;
    grams.reserve(distances_.size());
    const Block directions =
        make_term_directions<Scalar>(outcome.labels().indicators(), expand_outcome_covariates(outcome));
    const Scalar shrinkage = 1 - 1 / std::sqrt(compute_f_inflation(outcome));
    for (Block distances : distances_) {
      add_product(distances, directions, compute_product(directions.transpose(), distances), -shrinkage);
      const BasicSampleMatrix<Scalar> column(std::move(distances));
      grams.emplace_back(GramSource<Scalar>(kernel, column), 1);
    }
    statistics.add_kernels("Testing dispersion", grams, 0);
    const MmdTest result = statistics.compute_result({});
    for (std::size_t k = 0; k < tests.size(); ++k) tests[k].p_value = result.kernels[k].p_value;
    return tests;
  }

 private:
  static Block expand_outcome_covariates(const Outcome& outcome) {
    return expand_covariates<Scalar>(outcome.covariates(),
                                     outcome.subjects() ? outcome.subjects()->level_count() : outcome.size());
  }

  /// The number of subjects in each group, or without subjects of samples.
  static Indices count_units_by_group(const Outcome& outcome) {
    Indices counts(outcome.labels().level_count());
    for (const Indices& samples : outcome.group_by_subject(all_indices(outcome.size()))) {
      Indices groups = select(outcome.labels().codes(), samples);
      std::ranges::sort(groups);
      groups.erase(std::ranges::unique(groups).begin(), groups.end());
      for (const Index group : groups) ++counts[group];
    }
    return counts;
  }

  /// The mean of (u - 1) / (u - 2) over the groups, weighted by their contributions to F.
  static Scalar compute_f_inflation(const Outcome& outcome) {
    const Indices unit_counts = count_units_by_group(outcome);
    const std::vector<Indices> members = outcome.labels().members();
    Scalar sum = 0;
    for (std::size_t g = 0; g < members.size(); ++g) {
      const auto count = static_cast<Scalar>(std::max<Index>(unit_counts[g], 3));
      sum += (1 - static_cast<Scalar>(members[g].size()) / static_cast<Scalar>(outcome.size())) *
             (count - 1) / (count - 2);
    }
    return sum / static_cast<Scalar>(members.size() - 1);
  }

  /// With S the indicator of pairs of samples of one subject: the diagonal of M S M, and tr(S M S M).
  void compute_subject_moments() {
    Block sums = compute_group_means<Scalar>(basis_, subjects_);
    for (Index s = 0; s < sums.rows(); ++s) sums.row(s) *= static_cast<Scalar>(subjects_[s].size());
    const Block products = compute_product(sums.transpose(), sums);
    const Block mapped = compute_product(basis_, products);
    subject_square_ = products.squaredNorm();
    for (Index s = 0; s < sums.rows(); ++s) {
      const auto size = static_cast<Scalar>(subjects_[s].size());
      subject_square_ += size * (size - 2 * sums.row(s).squaredNorm());
      for (const Index i : subjects_[s])
        subject_fractions_[i] = 1 - 2 * basis_.row(i).dot(sums.row(s)) + basis_.row(i).dot(mapped.row(i));
    }
  }

  /// The moment estimate of b / (a + b), where the expected residual Gram matrix is M (a I + b S) M.
  [[nodiscard]] Scalar estimate_subject_correlation(const ResidualGram<Scalar>& residuals) const {
    Scalar trace = 0;
    Scalar within = 0;
    for (const Indices& samples : subjects_) {
      for (const Index i : samples) {
        trace += residuals.compute_entry(i, i);
        for (const Index j : samples) within += residuals.compute_entry(i, j);
      }
    }
    const Scalar degrees = sample_fractions_.sum();
    const Scalar cross = subject_fractions_.sum();
    if (degrees * subject_square_ - cross * cross <= 1e-8 * degrees * degrees) return 0;
    const Scalar sample_variance = subject_square_ * trace - cross * within;
    const Scalar subject_variance = degrees * within - cross * trace;
    if (subject_variance <= 0) return 0;
    return std::min(subject_variance / (std::max(sample_variance, 0.0) + subject_variance), 0.999);
  }

  Outcome outcome_;
  std::vector<Indices> subjects_;
  Block group_basis_;
  /// Of the groups and the covariates.
  Block basis_;
  /// The fraction of a sample's own variance, and of its subject's, that remains in its residual.
  Column sample_fractions_;
  Column subject_fractions_;
  Scalar subject_square_ = 0;
  Indices testable_;
  std::vector<DispersionTest> tests_;
  /// For each kernel, the adjusted squared distances of the testable samples.
  std::vector<Block> distances_;
};

}  // namespace lichen::detail
