#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include <boost/math/distributions/normal.hpp>

#include <lichen/data/ranks.hpp>
#include <lichen/gp/observations.hpp>
#include <lichen/hypothesis/trait_contrast.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/stats/p_values.hpp>

// The z-scores of the effects of a linear Gaussian process, which are ridge coefficients, and their
// permutation tests. The signal variance equals the noise variance. Since nothing is tuned to the trait, the
// effects are linear in it, and a block of permutations is one matrix product.

namespace lichen::detail {

/// Van der Waerden's scores of a numeric trait, which bound the influence of outliers, or class indicators.
inline Matrix compute_trait_scores(const Trait& trait) {
  const Vector* numbers = std::get_if<Vector>(&trait);
  if (numbers == nullptr) return encode_trait(trait);
  Vector scores = compute_mid_ranks(*numbers) / static_cast<double>(numbers->size() + 1);
  for (double& score : scores) score = quantile(boost::math::normal(), score);
  return scores;
}

/// Features and permuted traits as residuals on the covariates. As in a Gaussian process regression, either
/// each subject is one observation or the subjects' intercepts are projected out.
class EffectResiduals {
 public:
  EffectResiduals(const Outcome& outcome, Index permutation_count, Seed seed)
      : observations_(outcome, min_subject_contrasts),
        contrast_(observations_.merge_subjects(compute_trait_scores(outcome.trait())),
                  observations_.covariates(), observations_.effect_subjects(), permutation_count, seed),
        nuisance_(contrast_.nuisance()) {
    if (observations_.effect_subjects()) subjects_ = observations_.effect_subjects()->members();
    centre_within_subjects(nuisance_);
    // A unit column that is constant within subjects leaves only rounding error.
    for (auto column : nuisance_.colwise()) {
      if (column.norm() < tolerance) column.setZero();
    }
    nuisance_ = compute_orthonormal_basis(std::move(nuisance_));
  }

  /// Including the observed assignment.
  [[nodiscard]] Index permutation_count() const { return contrast_.permutations().size(); }

  /// The columns of one permutation: 1, or one fewer than the classes.
  [[nodiscard]] Index direction_count() const { return contrast_.residuals().cols(); }

  [[nodiscard]] double count_degrees_of_freedom() const {
    return static_cast<double>(
        std::max<Index>(nuisance_.rows() - nuisance_.cols() - std::ssize(subjects_), 1));
  }

  /// Columns of unit norm, or zero for a feature that the covariates and subjects determine.
  [[nodiscard]] Matrix make_features(Matrix x) const {
    if (observations_.merges_subjects()) x = observations_.merge_subjects(x);
    return make_unit_residuals(std::move(x));
  }

  /// direction_count() columns of unit norm for each permutation. Permutation 0 is the observed trait.
  [[nodiscard]] Matrix make_traits(Range permutations) const {
    return make_unit_residuals(contrast_.make_directions<double>(permutations));
  }

 private:
  static constexpr double tolerance = 1e-9;

  void centre_within_subjects(Matrix& values) const {
    const Matrix means = compute_group_means(values, subjects_);
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index subject = 0; subject < means.rows(); ++subject) {
        for (const Index i : subjects_[subject]) values(i, j) -= means(subject, j);
      }
    }
  }

  [[nodiscard]] Matrix make_unit_residuals(Matrix values) const {
    const Vector original_norms = values.colwise().norm();
    if (!subjects_.empty()) centre_within_subjects(values);
    project_out(nuisance_, values);
    for (Index j = 0; j < values.cols(); ++j) {
      const double norm = values.col(j).norm();
      values.col(j) *= norm > tolerance * original_norms[j] ? 1 / norm : 0.0;
    }
    return values;
  }

  ObservationMap<double> observations_;
  TraitContrast<double> contrast_;
  /// An orthonormal basis, orthogonal to the intercepts of `subjects_`.
  Matrix nuisance_;
  /// Empty unless the subjects' intercepts are projected out.
  std::vector<Indices> subjects_;
};

/// One entry per set of features. A set without a varying feature has statistic 0 and p-value 1.
struct EffectTests {
  /// The sum of the effects, in standard deviations of the trait's scores per standard deviation. With
  /// more than two classes it has a column for each, against the rest.
  Matrix effects;
  /// The sum of the squared z-scores.
  Vector squared_sums;
  /// The squared z-score of a single feature that is equally extreme.
  Vector statistics{};
  Vector p_values{};
  /// Benjamini and Hochberg's adjustment.
  Vector q_values{};
};

/// Tests features, or sets of them, against a trait. With more than two classes, a feature is the set of its
/// z-scores along orthonormal contrasts of the classes.
class EffectTester {
 public:
  /// A constant column of `x` has no effect.
  EffectTester(Matrix x, const Outcome& outcome, Index permutation_count, Seed seed)
      : residuals_(outcome, permutation_count, seed), weights_(residuals_.make_features(std::move(x))) {
    const double degrees_of_freedom = residuals_.count_degrees_of_freedom();
    // The mean eigenvalue of X X'.
    penalty_ = std::max(weights_.squaredNorm(), 1.0) / degrees_of_freedom;
    Matrix scatter = is_wide() ? compute_row_products(weights_) : compute_row_products(weights_.transpose());
    scatter.diagonal().array() += penalty_;
    Matrix inverse = Cholesky(Matrix(scatter)).inverse();
    weights_ = is_wide() ? compute_product(inverse, weights_) : compute_product(weights_, inverse);
    null_noise_ = 1 - (static_cast<double>(inverse.rows()) - penalty_ * inverse.trace()) / degrees_of_freedom;
    quadratic_form_ = is_wide() ? std::move(inverse) : std::move(scatter);
    effects_ = compute_product(weights_.transpose(), make_effect_targets(outcome));
    standard_errors_ = weights_.colwise().norm() / std::sqrt(degrees_of_freedom);
  }

  /// The ridge penalty for features of unit variance.
  [[nodiscard]] double get_penalty() const { return penalty_ * residuals_.count_degrees_of_freedom(); }

  [[nodiscard]] EffectTests test_sets(const std::vector<Indices>& sets) const {
    const Index set_count = std::ssize(sets);
    const Vector zeros = Vector::Zero(set_count);
    EffectTests tests{Matrix::Zero(set_count, effects_.cols()), zeros, zeros, Vector::Ones(set_count),
                      Vector::Ones(set_count)};
    const Vector z_scores = compute_z_scores({0, 1}).col(0);
    Indices tested_indices;
    std::vector<TestedSet> tested_sets;
    for (Index s = 0; s < set_count; ++s) {
      Indices members = sets[s];
      std::erase_if(members, [&](Index j) { return standard_errors_[j] == 0; });
      if (members.empty()) continue;
      for (const Index j : members) tests.effects.row(s) += effects_.row(j);
      const double degrees_of_freedom =
          compute_degrees_of_freedom(members) * static_cast<double>(residuals_.direction_count());
      const Index member_count = std::ssize(members);
      members.resize(member_count * residuals_.direction_count());
      for (Index k = member_count; k < std::ssize(members); ++k)
        members[k] = members[k - member_count] + weights_.cols();
      tests.squared_sums[s] = z_scores(members).squaredNorm();
      tested_indices.push_back(s);
      tested_sets.push_back({std::move(members), degrees_of_freedom});
      tests.statistics[s] = tested_sets.back().compute_statistic(z_scores.data());
    }
    const Vector p_values = compute_p_values(tested_sets, tests.statistics(tested_indices));
    tests.p_values(tested_indices) = p_values;
    tests.q_values(tested_indices) = benjamini_hochberg_adjust(p_values);
    return tests;
  }

 private:
  struct TestedSet {
    /// Rows of the z-scores.
    Indices members;
    /// Of the scaled chi-square that approximates the null distribution of the sum of squared z-scores.
    double degrees_of_freedom;

    /// Maps that distribution to 1 degree of freedom, by Wilson and Hilferty's cube root.
    [[nodiscard]] double compute_statistic(const double* z_scores) const {
      double sum = 0;
      for (const Index j : members) sum += z_scores[j] * z_scores[j];
      if (members.size() == 1) return sum;
      const double deviation =
          std::cbrt(sum / static_cast<double>(members.size())) - 1 + 2 / (9 * degrees_of_freedom);
      return std::pow(std::max(7.0 / 9 + deviation * std::sqrt(degrees_of_freedom), 0.0), 3);
    }
  };

  [[nodiscard]] bool is_wide() const { return weights_.cols() >= weights_.rows(); }

  /// A unit column for each column of EffectTests::effects.
  [[nodiscard]] Matrix make_effect_targets(const Outcome& outcome) const {
    if (residuals_.direction_count() == 1) return residuals_.make_traits({0, 1});
    Matrix indicators = Matrix::Zero(outcome.size(), outcome.output_count());
    for (Index i = 0; i < outcome.size(); ++i) indicators(i, outcome.labels().codes()[i]) = 1;
    return residuals_.make_features(std::move(indicators));
  }

  /// A row for each feature in each direction, and a column for each permutation. As in a t-test, each
  /// permutation has its own estimate of the noise variance, or a trait that the features explain well would
  /// have no significant one.
  [[nodiscard]] Matrix compute_z_scores(Range permutations) const {
    const Matrix traits = residuals_.make_traits(permutations);
    Matrix scores = compute_product(weights_.transpose(), traits);
    const Matrix& columns = is_wide() ? traits : scores;
    const Vector forms = compute_product(quadratic_form_, columns).cwiseProduct(columns).colwise().sum();
    const Index direction_count = residuals_.direction_count();
    for (Index r = 0; r < scores.cols(); ++r) {
      const double form = forms.segment(r - r % direction_count, direction_count).mean();
      // The penalised residual sum of squares.
      const double noise = is_wide() ? penalty_ * form : 1 - form;
      const double factor = std::sqrt(null_noise_ / std::max(noise, 1e-12));
      for (Index j = 0; j < scores.rows(); ++j)
        scores(j, r) *= standard_errors_[j] > 0 ? factor / standard_errors_[j] : 0.0;
    }
    // The size is unchanged, so Eigen keeps the values.
    scores.resize(scores.rows() * direction_count, permutations.size);
    return scores;
  }

  /// Satterthwaite's approximation, from the correlations of the z-scores.
  [[nodiscard]] double compute_degrees_of_freedom(const Indices& members) const {
    if (members.size() == 1) return 1;
    const Matrix columns = weights_(Eigen::indexing::all, members).colwise().normalized();
    const Matrix scatter = columns.cols() >= columns.rows() ? compute_row_products(columns)
                                                            : compute_row_products(columns.transpose());
    return scatter.trace() * scatter.trace() / scatter.squaredNorm();
  }

  /// The fraction of all sets' permuted statistics that reach the observed one. Pooling resolves p-values
  /// down to 1 / (sets * permutations). The null distribution of a rare feature has a heavier tail than the
  /// pooled one, so the same fraction of the set's own permuted statistics is a lower limit.
  [[nodiscard]] Vector compute_p_values(const std::vector<TestedSet>& sets, const Vector& observed) const {
    const Index set_count = observed.size();
    const Vector thresholds = observed.array() - tie_tolerance * (1 + observed.array());
    const Indices order = rising_order(thresholds);
    const Vector sorted = thresholds(order);
    // Element k counts the statistics that reach exactly k thresholds.
    Indices pooled_counts(set_count + 1);
    Indices own_counts(set_count);
    std::mutex mutex;
    const Blocks blocks{residuals_.permutation_count(), 64};
    parallel_for("Testing features", blocks.count(), [&](Index block) {
      const Matrix z_scores = compute_z_scores(blocks[block]);
      Indices block_pooled_counts(set_count + 1);
      Indices block_own_counts(set_count);
      for (Index r = 0; r < z_scores.cols(); ++r) {
        for (Index s = 0; s < set_count; ++s) {
          const double statistic = sets[s].compute_statistic(&z_scores(0, r));
          ++block_pooled_counts[std::upper_bound(sorted.begin(), sorted.end(), statistic) - sorted.begin()];
          if (statistic >= thresholds[s] && blocks[block].begin + r > 0) ++block_own_counts[s];
        }
      }
      const std::scoped_lock lock(mutex);
      std::ranges::transform(pooled_counts, block_pooled_counts, pooled_counts.begin(), std::plus{});
      std::ranges::transform(own_counts, block_own_counts, own_counts.begin(), std::plus{});
    });
    Vector p_values(set_count);
    Index pooled_count = 0;
    for (Index rank = set_count; rank > 0; --rank) {
      pooled_count += pooled_counts[rank];
      const Index s = order[rank - 1];
      p_values[s] = static_cast<double>(std::max(pooled_count, own_counts[s] * set_count)) /
                    static_cast<double>(set_count * residuals_.permutation_count());
    }
    return p_values;
  }

  static constexpr double tie_tolerance = 1e-9;

  EffectResiduals residuals_;
  /// The effects are weights' * trait.
  Matrix weights_;
  /// inverse(X X' + penalty I) if is_wide(), and otherwise X'X + penalty I.
  Matrix quadratic_form_;
  Matrix effects_;
  Vector standard_errors_;
  double penalty_ = 0;
  /// The expected penalised residual sum of squares of a permuted trait.
  double null_noise_ = 1;
};

}  // namespace lichen::detail
