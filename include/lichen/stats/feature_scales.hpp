#pragma once

#include <cmath>
#include <type_traits>

#include <lichen/linalg/columns.hpp>

namespace lichen::detail {

/// The divisor that standardises each column, or 0 for a constant one. It is the standard deviation, to which
/// the features add `scale_floor` times their root mean square standard deviation. The last `covariate_count`
/// columns have their own units, so they take no floor.
template <Double Scalar>
BasicVector<Scalar> compute_feature_scales(const BasicSampleMatrix<Scalar>& x, double scale_floor,
                                           Index covariate_count) {
  require_between("covariate_count", covariate_count, 0, x.cols());
  BasicVector<Scalar> scales = compute_column_deviations<Scalar>(x);
  auto features = scales.head(x.cols() - covariate_count);
  const Index varying_count = (features.array() > 0).count();
  if (scale_floor == 0 || varying_count == 0) return scales;
  const Scalar floor = scale_floor * features.norm() / std::sqrt(static_cast<Scalar>(varying_count));
  for (Scalar& scale : features) scale += scale > 0 ? floor : 0;
  return scales;
}

}  // namespace lichen::detail
