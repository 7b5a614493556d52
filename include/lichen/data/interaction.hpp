#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/data/depth_strata.hpp>
#include <lichen/linalg/basis.hpp>

namespace lichen::detail {

/// The linear model in which the interaction of a trait with a second variable is tested.
struct InteractionTerms {
  /// The samples of each subject, or each sample alone.
  std::vector<Indices> units{};
  /// Whether the null model has an intercept for each unit. All columns are then centred within units.
  bool is_within_units = false;
  /// An orthonormal basis of the rest of the null model: both main effects and the covariates.
  Matrix nuisance{};
  /// An orthonormal basis of the interaction, orthogonal to the null model. Empty if it is not identified.
  Matrix directions{};
  /// The weight of each direction's sum of squares in a test statistic.
  std::vector<double> weights{};
  /// The number of directions that a complete design would identify.
  Index contrast_count = 0;

  /// Replaces each column by its residuals under the null model.
  template <Double Scalar>
  void remove_null_model(BasicMatrix<Scalar>& columns) const {
    for (Index j = 0; j < columns.cols() && is_within_units; ++j)
      centre_within_groups(std::span(&columns(0, j), columns.rows()), units);
    project_out<Scalar>(nuisance, columns);
  }

  [[nodiscard]] Index count_residual_degrees() const {
    return nuisance.rows() - (is_within_units ? std::ssize(units) : 0) - nuisance.cols() - directions.cols();
  }
};

/// The indicators of classes, or up to three powers of a number's quantile, which bound the leverage of
/// extreme values.
template <Double Scalar>
BasicMatrix<Scalar> make_contrast_columns(const Trait& variable) {
  const Vector* values = std::get_if<Vector>(&variable);
  if (values == nullptr) return encode_trait(variable);
  const std::vector<double> scores = make_depth_stratum<Scalar>(variable, all_indices(values->size())).scores;
  BasicMatrix<Scalar> powers(values->size(), std::min<Index>(Labels(scores).level_count() - 1, 3));
  for (Index j = 0; j < powers.cols(); ++j) {
    for (Index i = 0; i < powers.rows(); ++i) powers(i, j) = std::pow(scores[i], j + 1);
  }
  return powers;
}

/// A basis for any main effect of `variable`: the indicators of recurring values, or else splines of its
/// values and of its quantiles.
template <Double Scalar>
BasicMatrix<Scalar> make_main_effect_columns(const Trait& variable) {
  constexpr Index max_level_count = 50;
  const Vector* values = std::get_if<Vector>(&variable);
  if (values == nullptr) return encode_trait(variable);
  const Labels levels(std::vector<double>(values->data(), values->data() + values->size()));
  if (has_recurring_levels(levels, max_level_count)) return levels.indicators();
  return join_columns<Scalar>(make_contrast_columns<Scalar>(variable),
                              expand_covariates<Scalar>(encode_trait(variable), values->size()));
}

/// Column j * second.cols() + k is the product of column j of `first` and column k of `second`.
inline Matrix multiply_column_pairs(const Matrix& first, const Matrix& second) {
  Matrix products(first.rows(), first.cols() * second.cols());
  for (Index c = 0; c < products.cols(); ++c) {
    for (Index i = 0; i < first.rows(); ++i)
      products(i, c) = first(i, c / second.cols()) * second(i, c % second.cols());
  }
  return products;
}

/// The columns orthonormalised, after centring within units if `terms` requires it, against `basis` and each
/// other. A dependent column becomes zero.
template <Double Scalar>
BasicMatrix<Scalar> orthonormalise_terms(const InteractionTerms& terms, const BasicMatrix<Scalar>& basis,
                                         BasicMatrix<Scalar> columns) {
  for (Index j = 0; j < columns.cols() && terms.is_within_units; ++j) {
    const Scalar norm = columns.col(j).norm();
    centre_within_groups(std::span(&columns(0, j), columns.rows()), terms.units);
    // Rounding errors must not be normalised to a direction.
    if (columns.col(j).norm() <= 1e-10 * norm) columns.col(j).setZero();
  }
  orthonormalise<Scalar>(basis, columns);
  return columns;
}

/// The null model's columns. A covariate confounds the interaction through its own interaction with `time`,
/// so those products are included unless they would take over a fifth of the degrees of freedom.
template <Double Scalar>
BasicMatrix<Scalar> make_null_columns(const Trait& arm, const Trait& time,
                                      const BasicMatrix<Scalar>& covariates) {
  const Index sample_count = covariates.rows();
  BasicMatrix<Scalar> columns =
      join_columns<Scalar>(BasicMatrix<Scalar>::Ones(sample_count, 1), make_main_effect_columns<Scalar>(arm));
  columns = join_columns<Scalar>(columns, make_main_effect_columns<Scalar>(time));
  columns = join_columns<Scalar>(columns, expand_covariates<Scalar>(covariates, sample_count));
  const BasicMatrix<Scalar> contrasts = make_contrast_columns<Scalar>(time);
  if (5 * covariates.cols() * contrasts.cols() > sample_count) return columns;
  return join_columns<Scalar>(columns, multiply_column_pairs(subtract_column_minima(covariates), contrasts));
}

/// Completes `terms`, of which `units` and `is_within_units` are set. A power of degree d has weight 1 / d,
/// which favours trends.
template <Double Scalar>
InteractionTerms fit_interaction_terms(InteractionTerms terms, const Trait& arm, const Trait& time,
                                       const BasicMatrix<Scalar>& covariates) {
  const BasicMatrix<Scalar> first = make_contrast_columns<Scalar>(arm);
  const BasicMatrix<Scalar> second = make_contrast_columns<Scalar>(time);
  terms.contrast_count = first.cols() * second.cols();
  if (terms.contrast_count >= covariates.rows()) return terms;
  terms.nuisance = compute_orthonormal_basis<Scalar>(orthonormalise_terms<Scalar>(
      terms, BasicMatrix<Scalar>(covariates.rows(), 0), make_null_columns<Scalar>(arm, time, covariates)));
  const auto get_degree = [](const Trait& variable, Index column) {
    return std::holds_alternative<Vector>(variable) ? static_cast<double>(column + 1) : 1.0;
  };
  const auto get_weight = [&](Index c) {
    return 1 / (get_degree(arm, c / second.cols()) * get_degree(time, c % second.cols()));
  };
  // With columns of equal weight adjacent, the statistic does not depend on the reference level.
  Indices order = all_indices(terms.contrast_count);
  std::ranges::stable_sort(order, {}, [&](Index c) { return -get_weight(c); });
  const BasicMatrix<Scalar> products = multiply_column_pairs(first, second);
  BasicMatrix<Scalar> columns(products.rows(), products.cols());
  for (Index c = 0; c < columns.cols(); ++c) columns.col(c) = products.col(order[c]);
  columns = orthonormalise_terms<Scalar>(terms, terms.nuisance, std::move(columns));
  terms.weights.reserve(order.size());
  for (Index c = 0; c < columns.cols(); ++c) {
    if (!columns.col(c).isZero(0)) terms.weights.push_back(get_weight(order[c]));
  }
  terms.directions = compute_orthonormal_basis<Scalar>(std::move(columns));
  return terms;
}

/// The terms for the interaction of `trait` and `variable`, given other `covariates` with a row per sample.
/// Subjects have their own intercepts if most samples are of subjects within which one of the two varies, and
/// the interaction is identified within subjects.
template <Double Scalar = double>
InteractionTerms make_interaction_terms(const Trait& trait, const Trait& variable,
                                        const std::optional<Labels>& subjects,
                                        const BasicMatrix<Scalar>& covariates) {
  const Index sample_count = covariates.rows();
  InteractionTerms terms{.units = (subjects ? *subjects : Labels(all_indices(sample_count))).members()};
  const auto varies_within_subjects = [&](const Trait& values) {
    return subjects && 2 * std::ssize(find_within_subject_samples(values, *subjects)) >= sample_count;
  };
  const bool is_variable_within = varies_within_subjects(variable);
  if (is_variable_within || varies_within_subjects(trait)) {
    InteractionTerms within = fit_interaction_terms<Scalar>(
        {.units = terms.units, .is_within_units = true}, is_variable_within ? trait : variable,
        is_variable_within ? variable : trait, covariates);
    if (within.directions.cols() > 0) return within;
  }
  return fit_interaction_terms<Scalar>(std::move(terms), trait, variable, covariates);
}

/// The combinations of the classes or quantile bins of two variables.
template <Double Scalar>
Labels make_interaction_cells(const Trait& trait, const Trait& variable, Index sample_count) {
  Indices codes(sample_count);
  for (const Trait* values : {&trait, &variable}) {
    const std::vector<Indices> bins = make_depth_stratum<Scalar>(*values, all_indices(sample_count)).bins;
    for (Index b = 0; b < std::ssize(bins); ++b) {
      for (const Index i : bins[b]) codes[i] = codes[i] * std::ssize(bins) + b;
    }
  }
  return Labels(codes);
}

}  // namespace lichen::detail
