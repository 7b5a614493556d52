#pragma once

#include <utility>

#include <lichen/compositional/data.hpp>
#include <lichen/data/covariate_basis.hpp>
#include <lichen/linalg/basis.hpp>

namespace lichen::detail::compositional {

/// Projects the splines of numeric adjustments out of the responses and the other predictors. Their linear
/// effects remain, so a fit to the result predicts from unmodified predictors.
template <Double Scalar = double>
CompositionalData remove_nonlinear_adjustments(CompositionalData data) {
  using Matrix = BasicMatrix<Scalar>;
  CompositionalPredictors& predictors = data.predictors;
  const Index sample_count = data.responses.rows();
  const Matrix expanded = expand_covariates<Scalar>(predictors.adjustments, sample_count);
  const Index linear_count = predictors.adjustments.cols();
  if (expanded.cols() == linear_count) return data;
  const Matrix linear_basis = compute_orthonormal_basis<Scalar>(
      join_columns<Scalar>(Matrix::Ones(sample_count, 1), expanded.leftCols(linear_count)));
  Matrix splines = expanded.rightCols(expanded.cols() - linear_count);
  orthonormalise<Scalar>(linear_basis, splines);
  Matrix log_abundances = predictors.log_abundances.dense();
  project_out<Scalar>(splines, log_abundances);
  project_out<Scalar>(splines, predictors.covariates);
  project_out<Scalar>(splines, data.responses);
  predictors.log_abundances = BasicSampleMatrix<Scalar>(std::move(log_abundances));
  return data;
}

}  // namespace lichen::detail::compositional
