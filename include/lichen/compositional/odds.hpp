#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace lichen::detail::compositional {

/// exp(exponent) / sqrt(divisor). The two parts are stored, so that most comparisons skip the logarithm.
struct Odds {
  double exponent = -HUGE_VAL;
  double divisor = 1;

  [[nodiscard]] double log() const { return exponent - std::log(divisor) / 2; }

  [[nodiscard]] Odds add_exponent(double increment) const { return {exponent + increment, divisor}; }

  /// Whether log() is above `threshold`.
  [[nodiscard]] bool is_log_above(double threshold) const {
    // The bit pattern of a double is a piecewise linear lower bound of its base-2 logarithm.
    const double min_log2 = static_cast<double>(std::bit_cast<std::int64_t>(divisor)) * 0x1p-52 - 1023;
    return exponent - min_log2 * (std::numbers::ln2 / 2) > threshold && log() > threshold;
  }
};

}  // namespace lichen::detail::compositional
