#pragma once

#include <lichen/data/covariate_basis.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/stats/permutations.hpp>

namespace lichen {
namespace detail {

/// An orthonormal basis of the centred `columns`.
template <Double Scalar>
BasicMatrix<Scalar> compute_centred_basis(const BasicMatrix<Scalar>& columns) {
  return compute_orthonormal_basis<Scalar>(columns.rowwise() - columns.colwise().mean());
}

}  // namespace detail

/// The permutations of an outcome that its subjects and covariates allow. They act within strata matched on
/// the covariates, and preserve the trait's regression on a spline of each numeric one.
template <Double Scalar = double>
Permutations make_permutations(const Outcome& outcome, Index permutations, Seed seed) {
  const BasicMatrix<Scalar> columns = encode_trait(outcome.trait());
  const BasicMatrix<Scalar> numeric = detail::select_numeric_columns(outcome.covariates());
  const Index unit_count = outcome.subjects() ? outcome.subjects()->level_count() : outcome.size();
  BasicMatrix<Scalar> basis(outcome.size(), 0);
  if (numeric.cols() > 0) {
    // Most of a smooth effect is linear or quadratic, so those terms enter again with a larger weight.
    constexpr Scalar weight = 3;
    basis = join_columns<Scalar>(
        detail::compute_centred_basis<Scalar>(detail::expand_covariates<Scalar>(numeric, unit_count)),
        weight *
            detail::compute_centred_basis<Scalar>(detail::expand_covariates<Scalar>(numeric, unit_count, 1)));
  }
  return {Exchangeability(columns, outcome.subjects()).match_on_covariates(outcome.covariates()), columns,
          basis, permutations, seed};
}

}  // namespace lichen
