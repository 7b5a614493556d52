#pragma once

#include <utility>

#include <lichen/compositional/fit.hpp>

namespace lichen {

/// Many responses regressed on covariates X and log abundances Z, with model averaging over the included
/// predictors of each response and over the graph of the residuals (Lewin and Scott 2020):
///
///     u_t = y_t - X beta_t - Z theta_t = sum over earlier k of rho_tk u_k + N(0, sigma_t^2)
///
///     beta_ts ~ N(0, w_t)                with probability omega_s, else 0
///     theta_t ~ N(0, w_t (I - 11' / d))  on d taxa, each included with probability kappa_j; d is never 1
///     rho_tk  ~ N(0, sigma_t^2 / tau)    with probability lambda, else 0
///
/// Each theta_t sums to zero, so only ratios of taxa matter (Lin et al. 2014). The posterior is approximated
/// by coordinate ascent with a Markov chain over the sets of taxa, and then sampled exactly by Gibbs
/// sampling.
template <Double Scalar>
class BasicCompositionalRegression {
 public:
  /// Throws an InputError if an option is out of range.
  explicit BasicCompositionalRegression(const CompositionalOptions& options = {}) : options_(options) {
    options_.check();
  }

  /// Throws an InputError for fewer than two taxa, a missing value, or a constant or collinear column. The
  /// message names the column.
  [[nodiscard]] BasicCompositionalFit<Scalar> fit(const CompositionalData& data) const {
    auto [design, grams] = detail::compositional::Design<Scalar>::fit(data);
    return {std::move(design), detail::compositional::Inference<Scalar>(grams, options_).run()};
  }

 private:
  CompositionalOptions options_;
};

/// The compositional regression, which always computes in double precision.
using CompositionalRegression = BasicCompositionalRegression<double>;

}  // namespace lichen
