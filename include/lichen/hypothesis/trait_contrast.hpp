#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/data/covariate_basis.hpp>
#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/contrasts.hpp>
#include <lichen/stats/permutations.hpp>

namespace lichen::detail {

/// An orthonormal basis of the intercept and `columns`, which may be empty.
template <Double Scalar>
BasicMatrix<Scalar> make_model_basis(Index sample_count, const BasicMatrix<Scalar>& columns) {
  BasicMatrix<Scalar> design = BasicMatrix<Scalar>::Ones(sample_count, 1);
  if (columns.cols() > 0) design = join_columns<Scalar>(design, subtract_column_minima(columns));
  return compute_orthonormal_basis<Scalar>(std::move(design));
}

/// An orthonormal basis of what `term` adds to the intercept and `others`: the directions of its marginal sum
/// of squares. A dependent column is zero.
template <Double Scalar>
BasicMatrix<Scalar> make_term_directions(const BasicMatrix<Scalar>& term, const BasicMatrix<Scalar>& others) {
  BasicMatrix<Scalar> directions = subtract_column_minima(term);
  orthonormalise<Scalar>(make_model_basis<Scalar>(term.rows(), others), directions);
  return directions;
}

/// The residuals of a trait on the covariates, as orthonormal directions in sample space, under each
/// permutation.
///
/// The residuals are permuted, and then projected and normalised again. Without that last step the permuted
/// residuals are shorter than the observed ones, which inflates the type I error in small studies.
///
/// A spline removes the effect of a numeric covariate on the mean, and strata matched on it preserve its
/// effect on the dispersion.
template <Double Scalar>
class TraitContrast {
  using Block = BasicMatrix<Scalar>;

 public:
  /// `trait` and `covariates` have a row for each sample.
  TraitContrast(const Block& trait, const Block& covariates, const std::optional<Labels>& subjects,
                Index permutation_count, Seed seed)
      : scheme_(make_scheme(trait, covariates, subjects)),
        weights_(compute_weights(trait, subjects)),
        nuisance_(compute_orthonormal_basis<Scalar>(make_nuisance_columns(trait, covariates, subjects))),
        residuals_(compute_residuals(subtract_column_minima(trait))),
        permutations_(scheme_, is_adjusted() ? residuals_ : trait, permutation_count, seed) {}

  [[nodiscard]] const Exchangeability& scheme() const { return scheme_; }
  [[nodiscard]] const Permutations& permutations() const { return permutations_; }
  /// An orthonormal basis of the intercept and the covariates.
  [[nodiscard]] const Block& nuisance() const { return nuisance_; }
  [[nodiscard]] const Block& residuals() const { return residuals_; }
  [[nodiscard]] bool is_adjusted() const { return nuisance_.cols() > 1; }
  /// False if the covariates determine the trait.
  [[nodiscard]] bool is_testable() const { return !residuals_.isZero(0); }

  /// For each permutation of `range`, as many orthonormal columns as the trait has.
  template <Real Result>
  [[nodiscard]] BasicMatrix<Result> make_directions(Range range) const {
    const Index column_count = residuals_.cols();
    BasicMatrix<Result> result(residuals_.rows(), range.size * column_count);
    // Double columns are orthonormalised in place, and float ones in a buffer of one permutation.
    Block buffer(residuals_.rows(), Double<Result> ? 0 : column_count);
    const auto fill_columns = [&](Index permutation, Block& output, Index first_column) {
      const Indices sources = permutations_.get_sources(permutation);
      for (Index j = 0; j < column_count; ++j) {
        for (Index i = 0; i < output.rows(); ++i)
          output(i, first_column + j) = weights_[i] * residuals_(sources[i], j);
      }
      orthonormalise<Scalar>(nuisance_, output.middleCols(first_column, column_count));
    };
    for (Index r = 0; r < range.size; ++r) {
      if constexpr (Double<Result>) {
        fill_columns(range.begin + r, result, r * column_count);
      } else {
        fill_columns(range.begin + r, buffer, 0);
        result.middleCols(r * column_count, column_count) = buffer.template cast<Result>();
      }
    }
    return result;
  }

 private:
  static Exchangeability make_scheme(const Block& trait, const Block& covariates,
                                     const std::optional<Labels>& subjects) {
    constexpr Index min_stratum_size = 8;
    return Exchangeability(trait, subjects, covariates)
        .match_on_covariates<Scalar>(select_numeric_columns(covariates), min_stratum_size);
  }

  /// Gives the units of a subject equal total weights, so that the subject's own effect cancels under every
  /// permutation even if they differ in size.
  static std::vector<Scalar> compute_weights(const Block& trait, const std::optional<Labels>& subjects) {
    std::vector<Scalar> weights(trait.rows(), 1);
    if (!subjects) return weights;
    for (const Indices& samples : subjects->members()) {
      const std::vector<Indices> units = split_by_value(trait, samples);
      for (const Indices& unit : units) {
        for (const Index i : unit)
          weights[i] = static_cast<Scalar>(samples.size()) / static_cast<Scalar>(units.size() * unit.size());
      }
    }
    return weights;
  }

  /// With subjects, each covariate is split into its subject means, the deviations of the unit means from
  /// those, and the deviations within units. The residuals are then constant in every unit.
  static Block make_nuisance_columns(const Block& trait, const Block& covariates,
                                     const std::optional<Labels>& subjects) {
    Block intercept = Block::Ones(trait.rows(), 1);
    if (covariates.cols() == 0) return intercept;
    if (!subjects)
      return join_columns<Scalar>(intercept, expand_covariates<Scalar>(covariates, trait.rows()));
    std::vector<Indices> units;
    for (const Indices& samples : subjects->members()) units.append_range(split_by_value(trait, samples));
    const Block basis = expand_covariates<Scalar>(covariates, subjects->level_count());
    const Block subject_means = replace_by_means(basis, subjects->members());
    const Block unit_means = replace_by_means(basis, units);
    Block columns(trait.rows(), 1 + 3 * basis.cols());
    columns << intercept, subject_means, basis - unit_means, unit_means - subject_means;
    // Differences of equal means are rounding errors, which must not be normalised to directions.
    for (Index j = basis.cols() + 1; j < columns.cols(); ++j) {
      if (columns.col(j).norm() <= 1e-12 * basis.col((j - 1) % basis.cols()).norm()) columns.col(j).setZero();
    }
    return columns;
  }

  static Block replace_by_means(Block values, const std::vector<Indices>& groups) {
    const Block means = compute_group_means<Scalar>(values, groups);
    for (Index g = 0; g < std::ssize(groups); ++g) {
      for (const Index i : groups[g]) values.row(i) = means.row(g);
    }
    return values;
  }

  /// By weighted least squares. Linearly dependent columns are set to zero, or their rounding errors would be
  /// permuted as data.
  [[nodiscard]] Block compute_residuals(const Block& trait) const {
    const BasicVector<Scalar> roots =
        Eigen::Map<const BasicVector<Scalar>>(weights_.data(), trait.rows()).cwiseSqrt();
    const Block basis =
        roots.isOnes(0) ? nuisance_ : compute_orthonormal_basis<Scalar>(roots.asDiagonal() * nuisance_);
    Block result = roots.asDiagonal() * trait;
    Block independent = result;
    orthonormalise<Scalar>(basis, independent);
    project_out<Scalar>(basis, result);
    for (Index j = 0; j < trait.cols(); ++j) {
      result.col(j).array() /= roots.array();
      if (independent.col(j).isZero(0)) result.col(j).setZero();
    }
    return result;
  }

  Exchangeability scheme_;
  std::vector<Scalar> weights_;
  Block nuisance_;
  Block residuals_;
  Permutations permutations_;
};

}  // namespace lichen::detail
