#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include <boost/math/tools/minima.hpp>

#include <lichen/gp/precision.hpp>
#include <lichen/linalg/tridiagonal.hpp>

namespace lichen {

/// The variances of the model y ~ N(0, signal_variance K + noise_variance I), and its likelihood.
struct Variances {
  /// The factor of the Gram matrix K.
  double signal_variance = 0;
  /// Zero for a classifier.
  double noise_variance = 0;
  /// The log density of y at these variances.
  double log_marginal_likelihood = 0;
};

namespace detail {

/// The likelihood of the ratio r = signal / noise, with the overall scale profiled out. K is the tridiagonal
/// T in a basis whose first vector is along y. The pivots of r T + I, from the last row up, give both its
/// determinant and y' inverse(r K + I) y in O(n).
template <Double Scalar>
Variances compute_profile_likelihood(const BasicTridiagonal<Scalar>& reduced, double squared_norm,
                                     double ratio) {
  double pivot = 1;
  double log_determinant = 0;
  double pivot_product = 1;
  for (Index i = reduced.diagonal.size() - 1; i >= 0; --i) {
    const double coupling = ratio * reduced.off_diagonal[i];
    pivot = 1 + ratio * reduced.diagonal[i] - coupling * coupling / pivot;
    // Exact pivots are at least 1, so a much smaller one is dominated by rounding error.
    if (pivot < 0.5) return {.log_marginal_likelihood = std::numeric_limits<double>::lowest() / 4};
    pivot_product *= pivot;
    if (pivot_product > 1e200) log_determinant += std::log(std::exchange(pivot_product, 1));
  }
  log_determinant += std::log(pivot_product);
  const auto n = static_cast<double>(reduced.diagonal.size());
  const double noise = squared_norm / pivot / n;
  return {ratio * noise, noise, -(n * (1 + std::log(2 * std::numbers::pi * noise)) + log_determinant) / 2};
}

}  // namespace detail

/// Type-II maximum likelihood for both variances. One O(n^3) reduction makes each evaluation O(n), so a grid
/// search over their ratio, with Brent's method at each local maximum, finds the global optimum.
///
/// The grid covers log10(trace(gram) * signal / noise) from -8 to `max_exponent`.
template <Double Scalar = double>
Variances fit_variances(const std::type_identity_t<BasicMatrix<Scalar>>& gram,
                        const std::type_identity_t<BasicVector<Scalar>>& y, double max_exponent = 12) {
  require_size("gram", "rows", gram.rows(), y.size());
  require_size("gram", "columns", gram.cols(), y.size());
  require_finite("gram", gram);
  require_finite("y", y);
  require_between("max_exponent", max_exponent, 0, 12);
  const double squared_norm = y.squaredNorm();
  require(squared_norm > 0, DiagnosticCode::constant_input, "y",
          "`y` is 0 for every sample, expected a nonzero value");
  detail::require_kernel_scale<Scalar>(gram.diagonal().mean());
  const BasicTridiagonal<Scalar> reduced = tridiagonalise<Scalar>(gram, y);
  const double trace = reduced.diagonal.sum();
  if (trace <= 0) return detail::compute_profile_likelihood(reduced, squared_norm, 0);

  const auto compute_variances = [&](double exponent) -> Variances {
    return detail::compute_profile_likelihood(reduced, squared_norm, std::pow(10.0, exponent) / trace);
  };
  const auto compute_loss = [&](double exponent) {
    return -compute_variances(exponent).log_marginal_likelihood;
  };
  constexpr Index grid_size = 161;
  const BasicVector<Scalar> exponents = BasicVector<Scalar>::LinSpaced(grid_size, -8, max_exponent);
  const BasicVector<Scalar> losses = exponents.unaryExpr(compute_loss);
  Index best_index = 0;
  double best_loss = losses.minCoeff(&best_index);
  double best_exponent = exponents[best_index];
  for (Index i = 1; i + 1 < grid_size; ++i) {
    if (losses[i] >= losses[i - 1] || losses[i] > losses[i + 1]) continue;
    const auto [exponent, loss] =
        boost::math::tools::brent_find_minima(compute_loss, exponents[i - 1], exponents[i + 1], 26);
    if (loss < best_loss) {
      best_loss = loss;
      best_exponent = exponent;
    }
  }
  return compute_variances(best_exponent);
}

}  // namespace lichen
