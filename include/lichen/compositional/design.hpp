#pragma once

#include <cmath>
#include <format>
#include <string_view>
#include <utility>

#include <lichen/compositional/data.hpp>
#include <lichen/compositional/gram_matrices.hpp>
#include <lichen/compositional/validation.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail::compositional {

/// [X Z Y], with each row of Z centred.
template <Double Scalar>
BasicMatrix<Scalar> concatenate_columns(const CompositionalPredictors& predictors,
                                        const BasicMatrix<Scalar>& responses) {
  const Index covariate_count = predictors.covariates.cols();
  const BasicMatrix<Scalar> log_abundances = predictors.log_abundances.dense();
  BasicMatrix<Scalar> columns(responses.rows(), covariate_count + log_abundances.cols() + responses.cols());
  if (covariate_count > 0) columns.leftCols(covariate_count) = predictors.covariates;
  const BasicVector<Scalar> means = log_abundances.rowwise().mean();
  for (Index j = 0; j < log_abundances.cols(); ++j)
    columns.col(covariate_count + j) = log_abundances.col(j) - means;
  columns.rightCols(responses.cols()) = responses;
  return columns;
}

/// Standardises the data. The intercept and the adjustments W, whose flat priors integrate out exactly, are
/// projected out of the columns [X Z Y], and the residuals are scaled to unit mean square. All of Z has one
/// scale, because separate scales would change the sum-to-zero constraint on the effects.
template <Double Scalar>
class Design {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// Validates the data, and returns their design and Gram matrices.
  static std::pair<Design, GramMatrices<Scalar>> fit(const CompositionalData& data) {
    Design design(data);
    const Descriptions columns = design.validate_data(data);
    design.require_gram_memory(data.responses.rows());
    const Matrix standardised = design.standardise_data(data, columns, true);
    const auto degrees_of_freedom = static_cast<double>(standardised.rows() - 1 - design.adjustment_count_);
    GramMatrices<Scalar> grams = compute_gram_matrices<Scalar>(
        standardised.leftCols(design.predictor_count()), standardised.rightCols(design.response_count_),
        design.covariate_count_, degrees_of_freedom);
    // Jitter, without which a response that the taxa explain exactly has infinite precision.
    grams.responses.diagonal().array() += min_residual_variance * degrees_of_freedom;
    return {std::move(design), std::move(grams)};
  }

  /// The design alone, for responses that are fitted separately and so may be collinear.
  static Design fit_standardisation(const CompositionalData& data) {
    Design design(data);
    design.standardise_data(data, design.validate_data(data), false);
    return design;
  }

  struct StandardisedSamples {
    /// The standardised [X Z].
    Matrix predictors;
    /// The responses predicted by W alone, in original units.
    Matrix baseline;
    /// w inverse(W'W) w'.
    Vector leverage;
  };

  [[nodiscard]] StandardisedSamples standardise_samples(const CompositionalPredictors& predictors) const {
    const Index sample_count = predictors.log_abundances.rows();
    require_size("log_abundances", "columns", predictors.log_abundances.cols(), taxon_count_);
    validate_predictors("covariates", predictors.covariates, sample_count, covariate_count_);
    validate_predictors("adjustments", predictors.adjustments, sample_count, adjustment_count_);
    const Matrix basis = compute_product(make_fixed_columns(predictors), basis_transform_);
    Matrix columns = concatenate_columns<Scalar>(predictors, Matrix::Zero(sample_count, response_count_));
    add_product(columns, basis, loadings_, -1);
    for (Index j = 0; j < predictor_count(); ++j) columns.col(j) /= scales_[j];
    return {columns.leftCols(predictor_count()), -columns.rightCols(response_count_),
            basis.rowwise().squaredNorm()};
  }

  [[nodiscard]] Index covariate_count() const { return covariate_count_; }
  [[nodiscard]] Index taxon_count() const { return taxon_count_; }
  [[nodiscard]] Index predictor_count() const { return covariate_count_ + taxon_count_; }
  [[nodiscard]] Index response_count() const { return response_count_; }
  [[nodiscard]] Vector response_scales() const { return scales_.tail(response_count_); }

  /// Converts standardised coefficients of [X Z] to original units.
  [[nodiscard]] Matrix unscale_coefficients(Matrix coefficients) const {
    for (Index t = 0; t < response_count_; ++t) {
      for (Index j = 0; j < predictor_count(); ++j)
        coefficients(j, t) *= scales_[predictor_count() + t] / scales_[j];
    }
    return coefficients;
  }

  /// The intercept and the effects of the adjustments given `effects`, all in original units.
  [[nodiscard]] Matrix compute_fixed_effects(const Matrix& effects) const {
    Matrix residual_loadings = loadings_.rightCols(response_count_);
    add_product(residual_loadings, loadings_.leftCols(predictor_count()), effects, -1);
    Matrix fixed = compute_product(basis_transform_, residual_loadings);
    for (Index j = 0; j < adjustment_count_; ++j) fixed.row(0) -= adjustment_means_[j] * fixed.row(j + 1);
    return fixed;
  }

 private:
  friend struct detail::SavedForm<Design>;

  Design() = default;
  explicit Design(const CompositionalData& data)
      : covariate_count_(data.predictors.covariates.cols()),
        taxon_count_(data.predictors.log_abundances.cols()),
        adjustment_count_(data.predictors.adjustments.cols()),
        response_count_(data.responses.cols()) {}

  static void validate_predictors(std::string_view parameter, const Matrix& values, Index row_count,
                                  Index column_count) {
    require_size(parameter, "columns", values.cols(), column_count);
    if (column_count > 0) require_size(parameter, "rows", values.rows(), row_count);
    require_finite(parameter, values);
  }

  [[nodiscard]] Descriptions describe_adjustments(const CompositionalData& data) const {
    return make_descriptions("adjustments", "adjustment", data.names.adjustments, adjustment_count_);
  }

  void require_gram_memory(Index sample_count) const {
    const auto width = static_cast<double>(predictor_count() + response_count_);
    require_memory(
        "log_abundances",
        8 * width *
            (2 * width + 2 * static_cast<double>(sample_count) + 150 * static_cast<double>(response_count_)),
        std::format("a regression on {} taxa and {}", taxon_count_,
                    format_count(covariate_count_, "covariate")),
        "Merge the taxa at a higher rank, or filter out rare taxa");
  }

  /// Returns the descriptions of the columns of [X Z Y].
  [[nodiscard]] Descriptions validate_data(const CompositionalData& data) const {
    const Index sample_count = data.responses.rows();
    const Descriptions taxa = make_descriptions("log_abundances", "taxon", data.names.taxa, taxon_count_);
    require(response_count_ > 0, DiagnosticCode::empty_input, "responses",
            "`responses` has 0 columns, expected at least 1");
    require(taxon_count_ >= 2, DiagnosticCode::out_of_range, "log_abundances",
            "a compositional regression has {}, expected at least 2 taxa",
            taxa.empty() ? "no taxa" : "only " + taxa[0].text);
    require_size("log_abundances", "rows", data.predictors.log_abundances.rows(), sample_count);
    require(sample_count >= adjustment_count_ + 4, DiagnosticCode::too_few_samples, "responses",
            "the sample count is {}, expected at least {} (4 plus the number of adjustment columns)",
            sample_count, adjustment_count_ + 4);

    const Descriptions samples = make_descriptions("samples", "sample", data.names.samples, sample_count);
    const Descriptions responses =
        make_descriptions("responses", "response", data.names.responses, response_count_);
    Descriptions columns =
        make_descriptions("covariates", "covariate", data.names.covariates, covariate_count_);
    require_complete_and_varying<Scalar>(data.responses, responses, samples);
    require_complete_and_varying<Scalar>(data.predictors.covariates, columns, samples);
    require_complete_and_varying<Scalar>(data.predictors.adjustments, describe_adjustments(data), samples);
    columns.append_range(taxa);
    columns.append_range(responses);
    return columns;
  }

  /// [1 W], with W centred.
  [[nodiscard]] Matrix make_fixed_columns(const CompositionalPredictors& predictors) const {
    const Matrix& adjustments = predictors.adjustments;
    Matrix fixed = Matrix::Ones(predictors.log_abundances.rows(), 1 + adjustment_count_);
    for (Index j = 0; j < adjustment_count_; ++j)
      fixed.col(j + 1) = adjustments.col(j).array() - adjustment_means_[j];
    return fixed;
  }

  /// Returns an orthonormal basis of [1 W].
  Matrix fit_basis(const CompositionalData& data) {
    const Matrix& adjustments = data.predictors.adjustments;
    adjustment_means_.resize(adjustment_count_);
    for (Index j = 0; j < adjustment_count_; ++j) adjustment_means_[j] = adjustments.col(j).mean();
    const Matrix fixed = make_fixed_columns(data.predictors);
    basis_transform_.setZero(fixed.cols(), fixed.cols());
    for (Index j = 0; j < fixed.cols(); ++j) basis_transform_(j, j) = 1 / fixed.col(j).norm();
    const Matrix correlations = compute_row_products(compute_product(fixed, basis_transform_).transpose());
    require_linear_independence<Scalar>(correlations.bottomRightCorner(adjustment_count_, adjustment_count_),
                                        describe_adjustments(data), fixed.rows());
    basis_transform_ = BasicCholesky<Scalar>(correlations).solve_rows(basis_transform_);
    return compute_product(fixed, basis_transform_);
  }

  /// Sets scales_ from the projected `columns`.
  void fit_scales(const Matrix& columns, const Indices& non_taxon_columns, const Descriptions& descriptions,
                  double degrees_of_freedom) {
    scales_.resize(columns.cols());
    for (const Index j : non_taxon_columns) {
      const auto& [parameter, text] = descriptions[j];
      const double sum_of_squares = columns.col(j).squaredNorm();
      require(std::isnormal(sum_of_squares) || adjustment_count_ > 0, DiagnosticCode::out_of_range, parameter,
              "{} has the sum of squares {:g}, which overflows or underflows. Change its units", text,
              sum_of_squares);
      require(
          sum_of_squares > min_residual_variance * loadings_.col(j).tail(adjustment_count_).squaredNorm() &&
              std::isfinite(sum_of_squares),
          DiagnosticCode::collinear_columns, parameter,
          "{} is collinear with `adjustments`. Remove it or one of them", text);
      scales_[j] = std::sqrt(sum_of_squares / degrees_of_freedom);
    }
    const double taxon_scale = columns.middleCols(covariate_count_, taxon_count_).norm() /
                               std::sqrt(degrees_of_freedom * static_cast<double>(taxon_count_));
    require(taxon_scale > 1e-9, DiagnosticCode::constant_input, "log_abundances",
            "the log-ratios of the taxa are constant{} (standard deviation {:g}, expected above 1e-9)",
            adjustment_count_ > 0 ? " or collinear with `adjustments`" : "", taxon_scale);
    scales_.segment(covariate_count_, taxon_count_).setConstant(taxon_scale);
  }

  /// Returns the standardised [X Z Y]. Throws if columns of X, or with `is_joint` of [X Y], are collinear.
  Matrix standardise_data(const CompositionalData& data, const Descriptions& descriptions, bool is_joint) {
    const Matrix basis = fit_basis(data);
    const Index residual_rank = basis.rows() - basis.cols();
    const auto degrees_of_freedom = static_cast<double>(residual_rank);
    Matrix columns = concatenate_columns<Scalar>(data.predictors, data.responses);
    loadings_ = compute_product(basis.transpose(), columns);
    add_product(columns, basis, loadings_, -1);

    const Indices non_taxon_columns =
        find_indices(columns.cols(), [&](Index j) { return j < covariate_count_ || j >= predictor_count(); });
    fit_scales(columns, non_taxon_columns, descriptions, degrees_of_freedom);
    for (Index j = 0; j < columns.cols(); ++j) columns.col(j) /= scales_[j];

    const Matrix checked = join_columns<Scalar>(columns.leftCols(covariate_count_),
                                                columns.rightCols(is_joint ? response_count_ : 0));
    if (checked.cols() > 1) {
      require_linear_independence<Scalar>(compute_row_products(checked.transpose()) / degrees_of_freedom,
                                          select(descriptions, non_taxon_columns), residual_rank);
    }
    return columns;
  }

  Index covariate_count_ = 0;
  Index taxon_count_ = 0;
  Index adjustment_count_ = 0;
  Index response_count_ = 0;
  Vector adjustment_means_;
  /// [1 W] times this matrix is orthonormal on the training samples.
  Matrix basis_transform_;
  /// The columns of [X Z Y] in that basis.
  Matrix loadings_;
  Vector scales_;
};

}  // namespace lichen::detail::compositional
