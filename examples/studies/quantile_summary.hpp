#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>

#include <lichen/analysis/text.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen::studies {

/// The median and the central 95% interval of a quantity over replicates.
struct QuantileSummary {
  double low;
  double median;
  double high;
};

inline QuantileSummary compute_quantiles(Vector values) {
  std::sort(values.begin(), values.end());
  const auto interpolate_quantile = [&](double probability) {
    const double rank = probability * static_cast<double>(values.size() - 1);
    return std::lerp(values[static_cast<Index>(rank)], values[static_cast<Index>(std::ceil(rank))],
                     rank - std::floor(rank));
  };
  return {interpolate_quantile(0.025), interpolate_quantile(0.5), interpolate_quantile(0.975)};
}

/// "0.5 (0.2 to 0.9)".
inline std::string format_quantiles(const QuantileSummary& quantiles) {
  return std::format("{} ({} to {})", detail::format_rounded(quantiles.median),
                     detail::format_rounded(quantiles.low), detail::format_rounded(quantiles.high));
}

}  // namespace lichen::studies
