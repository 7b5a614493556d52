#pragma once

#include <numbers>
#include <type_traits>

#include <boost/math/special_functions/erf.hpp>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// The predictive distribution of new observations, in the response's units: a row per sample and a column
/// per response.
struct PredictiveInterval {
  Matrix mean;  ///< The predictive mean.
  Matrix sd;    ///< The predictive standard deviation.
  Matrix low;   ///< The lower limit of the central interval.
  Matrix high;  ///< The upper limit of the central interval.
};

/// Throws `out_of_range` unless 0 < `level` < 1.
inline void require_interval_level(double level) {
  require(level > 0 && level < 1, DiagnosticCode::out_of_range, "level",
          "`level` is {:g}, expected a value strictly between 0 and 1", level);
}

/// The z with P(|Z| < z) = `level`, for a standard normal Z.
template <Double Scalar = double>
Scalar compute_normal_critical_value(std::type_identity_t<Scalar> level) {
  require_interval_level(level);
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return std::numbers::sqrt2 * boost::math::erf_inv(level, Policy{});
}

/// The central interval of normal distributions with the probability `level`.
template <Double Scalar = double>
PredictiveInterval make_normal_interval(const std::type_identity_t<BasicMatrix<Scalar>>& mean,
                                        const std::type_identity_t<BasicMatrix<Scalar>>& sd, double level) {
  const BasicMatrix<Scalar> margin = compute_normal_critical_value<Scalar>(level) * sd;
  return {mean, sd, mean - margin, mean + margin};
}

}  // namespace lichen
