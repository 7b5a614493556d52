#pragma once

#include <cmath>
#include <string_view>
#include <type_traits>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// The affine map that gives a response zero mean and unit variance.
struct Standardisation {
  double mean = 0;  ///< The mean of the response.
  double sd = 1;    ///< Its standard deviation, with the divisor n.

  /// Estimates both. Throws `not_finite` or `constant_input` for the argument named `parameter`.
  template <Double Scalar = double>
  static Standardisation fit(const std::type_identity_t<BasicVector<Scalar>>& values,
                             std::string_view parameter = "y") {
    require_finite(parameter, values);
    require(values.size() > 0 && values.minCoeff() < values.maxCoeff(), DiagnosticCode::constant_input,
            parameter, "`{}` is constant over its {} values, expected at least 2 distinct values", parameter,
            values.size());
    const Scalar sample_mean = values.mean();
    const BasicVector<Scalar> centred = values.array() - sample_mean;
    return {sample_mean, centred.stableNorm() / std::sqrt(static_cast<Scalar>(values.size()))};
  }

  /// (values - mean) / sd.
  template <Double Scalar = double>
  [[nodiscard]] BasicVector<Scalar> apply(const std::type_identity_t<BasicVector<Scalar>>& values) const {
    return (values.array() - mean) / sd;
  }

  /// standardised * sd + mean.
  template <Double Scalar = double>
  [[nodiscard]] BasicVector<Scalar> invert(
      const std::type_identity_t<BasicVector<Scalar>>& standardised) const {
    return standardised.array() * sd + mean;
  }
};

}  // namespace lichen
