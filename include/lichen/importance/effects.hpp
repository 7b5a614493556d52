#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include <lichen/gp/precision.hpp>
#include <lichen/importance/rate_options.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/eigensystem.hpp>
#include <lichen/linalg/inner_products.hpp>
#include <lichen/stats/gaussian.hpp>

namespace lichen {

/// The result of compute_effect_sizes.
struct EffectSizes {
  /// The posterior of one effect per feature.
  Gaussian posterior;
  /// The ridge penalty, or 0 for the other projections.
  double penalty = 0;
};

namespace detail {

/// The penalty that minimises the generalised cross-validation error (Golub, Heath and Wahba 1979), on a grid
/// of ten values per decade. `squared_components` are those of the centred target along the eigenvectors, and
/// `squared_residual` is the squared norm of its remainder.
template <Double Scalar>
double select_ridge_penalty(const BasicVector<Scalar>& eigenvalues,
                            const BasicVector<Scalar>& squared_components, double squared_residual,
                            Index sample_count) {
  double best_penalty = 0;
  double min_error = std::numeric_limits<double>::infinity();
  for (int step = -60; step <= 30; ++step) {
    const double penalty = eigenvalues.mean() * std::pow(10.0, step / 10.0);
    const Eigen::Array<Scalar, Eigen::Dynamic, 1> shrinkage = penalty / (eigenvalues.array() + penalty);
    const double degrees_of_freedom =
        static_cast<double>(sample_count - 1 - eigenvalues.size()) + shrinkage.sum();
    const double error = (squared_residual + (shrinkage.square() * squared_components.array()).sum()) /
                         (degrees_of_freedom * degrees_of_freedom);
    // The tolerance keeps rounding error from selecting the penalty where the curve is flat.
    if (error >= min_error * (1 - 1e-9)) continue;
    min_error = error;
    best_penalty = penalty;
  }
  return best_penalty;
}

/// X' * values, with the product computed in Scalar.
template <Real Scalar>
PromotedMatrix<Scalar> multiply_by_features(const BasicSampleMatrix<Scalar>& x,
                                            const PromotedMatrix<Scalar>& values) {
  return convert_scalar<double>(multiply_transposed<Scalar>(x, values.template cast<Scalar>()));
}

/// X X' if `is_wide`, and otherwise X'X.
template <Real Scalar>
BasicMatrix<Scalar> compute_scatter_matrix(const BasicSampleMatrix<Scalar>& x, bool is_wide) {
  if (is_wide) return compute_inner_products<Scalar>(x);
  if (const BasicMatrix<Scalar>* dense = x.get_if_dense()) return compute_row_products(dense->transpose());
  return compute_inner_products<Scalar>(x.transposed());
}

/// Replaces `values` by L * values for the ridge or pseudoinverse projection L, and returns the penalty. The
/// first column of `values` is the mean of f.
///
/// Since inverse(X'X + a I) X' = X' inverse(X X' + a I), only the smaller of the two is diagonalised.
template <Real Scalar>
double apply_ridge_projection(const BasicSampleMatrix<Scalar>& x, const ProjectionOptions& options,
                              PromotedMatrix<Scalar>& values) {
  const bool is_wide = x.cols() >= x.rows();
  const auto system =
      compute_eigensystem<Promoted<Scalar>>(convert_scalar<double>(compute_scatter_matrix(x, is_wide)));
  const double rank_tolerance = select_by_precision<Scalar>(1e-12, 1e-6);
  const Index rank =
      std::min(x.rows() - 1, (system.values.array() > rank_tolerance * system.values[0]).count());
  require(rank > 0, DiagnosticCode::constant_input, "x",
          "all {} features are constant, expected at least 1 that varies", x.cols());
  const PromotedVector<Scalar> eigenvalues = system.values.head(rank);
  const auto eigenvectors = system.vectors.leftCols(rank);

  const double squared_norm = values.col(0).squaredNorm();
  PromotedMatrix<Scalar> components =
      compute_product(eigenvectors.transpose(), is_wide ? values : multiply_by_features(x, values));
  PromotedVector<Scalar> squared_components = components.col(0).cwiseAbs2();
  if (!is_wide) squared_components.array() /= eigenvalues.array();
  const double squared_residual =
      rank == x.rows() - 1 ? 0 : std::max(squared_norm - squared_components.sum(), 0.0);
  double penalty = 0;
  if (options.kind == Projection::ridge) {
    penalty = options.penalty
                  ? *options.penalty
                  : select_ridge_penalty(eigenvalues, squared_components, squared_residual, x.rows());
    require_positive("penalty", penalty);
  }
  components.array().colwise() /= eigenvalues.array() + penalty;
  values = compute_product(eigenvectors, components);
  if (is_wide) values = multiply_by_features(x, values);
  return penalty;
}

}  // namespace detail

/// The effect size analogues L f (Crawford et al. 2019), where `f` is a function's posterior at the rows of
/// x. Products with x use Scalar, and the eigendecomposition and the result use `double`.
template <Real Scalar = double>
EffectSizes compute_effect_sizes(const Gaussian& f, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                 const ProjectionOptions& options = {}) {
  require_size("f", "values", f.size(), x.rows());
  require(x.rows() >= 2, DiagnosticCode::too_few_samples, "x", "`x` has {} rows, expected at least 2 samples",
          x.rows());
  require(x.cols() >= 1, DiagnosticCode::empty_input, "x", "`x` has 0 columns, expected at least 1 feature");
  const BasicVector<Scalar> factors =
      options.standardise ? compute_standardising_factors<Scalar>(x) : BasicVector<Scalar>::Ones(x.cols());
  // The first column is the mean, and the others are a factor of the covariance.
  detail::PromotedMatrix<Scalar> values = f.factor();
  values.conservativeResize(Eigen::NoChange, values.cols() + 1);
  values.col(values.cols() - 1) = f.mean();
  values.col(0).swap(values.col(values.cols() - 1));
  values.rowwise() -= values.colwise().mean().eval();

  double penalty = 0;
  if (options.kind == Projection::covariance) {
    // The values are centred, so x needs no centred copy.
    values = detail::multiply_by_features(x, values);
    values.array().colwise() *= factors.template cast<double>().array() / static_cast<double>(x.rows() - 1);
  } else {
    penalty = detail::apply_ridge_projection(centre_and_scale<Scalar>(x, factors), options, values);
  }
  return {Gaussian::with_factor(values.col(0), values.rightCols(values.cols() - 1)), penalty};
}

}  // namespace lichen
