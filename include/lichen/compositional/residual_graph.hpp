#pragma once

#include <cmath>
#include <vector>

#include <lichen/compositional/options.hpp>
#include <lichen/compositional/orders.hpp>
#include <lichen/compositional/variational_covariance.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail::compositional {

/// The variational factors of the covariance alone, given the scatter matrix of fixed residuals.
template <Double Scalar>
VariationalCovariance<Scalar> fit_covariance(const GramMatrices<Scalar>& residuals, const Indices& order,
                                             Index sweep_count) {
  VariationalCovariance<Scalar> covariance(order, residuals.degrees_of_freedom);
  for (Index sweep = 0; sweep < sweep_count; ++sweep) {
    for (const Index t : order) {
      throw_if_cancelled();
      covariance.update_edges(t, residuals.responses);
      covariance.update_noise(t, residuals.responses);
    }
    covariance.update_tau();
    covariance.update_edge_rate();
  }
  return covariance;
}

/// Writes the edges and the precision matrix of one response order to each of `estimates`, and returns the
/// orders. The columns of `residuals` have the squared norm `degrees_of_freedom`, and the inverse of the mean
/// precision has the diagonal `variances`.
template <Double Scalar>
std::vector<Indices> fit_residual_graph(const BasicMatrix<Scalar>& residuals, double degrees_of_freedom,
                                        const BasicVector<Scalar>& variances, Seed seed,
                                        std::vector<Estimates<Scalar>>& estimates) {
  const GramMatrices<Scalar> grams = compute_gram_matrices<Scalar>(
      BasicMatrix<Scalar>::Zero(residuals.rows(), 1), residuals, 0, degrees_of_freedom);
  const Indices canonical_order = compute_canonical_order(grams);
  std::vector<Indices> orders =
      make_response_orders(fit_covariance(grams, canonical_order, window_sweep_count).compute_precision(),
                           degrees_of_freedom, canonical_order, std::ssize(estimates), seed);
  parallel_for("Fitting the residual graph", std::ssize(orders), [&](Index i) {
    fit_covariance(grams, orders[i], 3 * window_sweep_count).write_estimates(estimates[i]);
  });
  const BasicVector<Scalar> scales = BasicCholesky<Scalar>(average_estimates(estimates).precision())
                                         .inverse()
                                         .diagonal()
                                         .cwiseQuotient(variances)
                                         .cwiseSqrt();
  for (Estimates<Scalar>& order_estimates : estimates)
    order_estimates.set_precision(scales.asDiagonal() * order_estimates.precision() * scales.asDiagonal());
  return orders;
}

}  // namespace lichen::detail::compositional
