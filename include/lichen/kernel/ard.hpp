#pragma once

#include <string>
#include <utility>

#include <lichen/kernel/stationary.hpp>

namespace lichen {
namespace detail {

/// Each feature's standard deviation, times the median lengthscale of the standardised features.
template <Real Scalar>
PromotedVector<Scalar> compute_initial_lengthscales(const BasicSampleMatrix<Scalar>& x) {
  BasicVector<Scalar> deviations = compute_column_deviations<Scalar>(x);
  for (Scalar& deviation : deviations) deviation = deviation > 0 ? deviation : 1;
  const BasicSampleMatrix<Scalar> standardised = scale_columns<Scalar>(x, deviations.cwiseInverse());
  return deviations.template cast<double>() *
         compute_median_lengthscale<Scalar>(compute_squared_distances<Scalar>(standardised));
}

template <Real Scalar>
BasicSampleMatrix<Scalar> divide_by_lengthscales(const BasicSampleMatrix<Scalar>& x,
                                                 const PromotedVector<Scalar>& lengthscales) {
  require_size("lengthscales", "values", lengthscales.size(), x.cols());
  for (const double lengthscale : lengthscales) require_positive("lengthscales", lengthscale);
  return scale_columns<Scalar>(x, lengthscales.cwiseInverse().template cast<Scalar>());
}

/// With H the weights times the slopes, feature f's derivative is the sum of H_ij (x_if - y_jf)^2 in units of
/// its lengthscale. Expanding the square leaves one product with H for any number of features.
template <Real Scalar>
BasicKernelGradient<Scalar> compute_ard_gradient(ProfileFunction<Scalar> slope,
                                                 const PromotedVector<Scalar>& lengthscales,
                                                 const BasicSamplePairs<Scalar>& pairs,
                                                 BasicMatrix<Scalar> weights) {
  using Column = BasicVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;
  const Column origin = pairs.x().column_means();
  const Samples x = divide_by_lengthscales(pairs.x().shifted(origin), lengthscales);
  const Samples y = pairs.is_gram() ? x : divide_by_lengthscales(pairs.y().shifted(origin), lengthscales);
  apply_slope<Scalar>(
      slope, pairs.is_gram() ? compute_squared_distances<Scalar>(x) : compute_squared_distances<Scalar>(x, y),
      1, weights);
  const BasicMatrix<Scalar> differences = sum_weighted_differences(weights, x, y);
  const Column zero = Column::Zero(x.cols());
  Column derivatives = compute_weighted_squares<Scalar>(y, weights.colwise().sum(), zero) -
                       compute_weighted_squares<Scalar>(x, compute_row_sums(weights), zero);
  derivatives -= 2 * differences.cwiseProduct(x.dense()).colwise().sum();
  BasicKernelGradient<Scalar> result{.parameters = derivatives.template cast<double>()};
  if (pairs.has_trainable_points()) {
    const Column inverses = lengthscales.cwiseInverse().template cast<Scalar>();
    result.points = differences * inverses.asDiagonal();
  }
  return result;
}

}  // namespace detail

/// A stationary kernel with a lengthscale for each feature (automatic relevance determination). Its
/// parameters are their logarithms.
template <Profile P, Real Scalar = double>
class ArdKernel {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Parameters = detail::PromotedVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// Empty selects those that make it the median-lengthscale kernel of the standardised features.
  Parameters lengthscales{};

  [[nodiscard]] ArdKernel adapted_to(const Samples& x) const {
    return {lengthscales.size() > 0 ? lengthscales : detail::compute_initial_lengthscales(x)};
  }

  [[nodiscard]] Block gram(const Samples& x) const {
    return StationaryKernel<P, Scalar>{1.0}.gram(
        detail::divide_by_lengthscales(x, adapted_to(x).lengthscales));
  }

  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    const Parameters scales = adapted_to(x).lengthscales;
    return StationaryKernel<P, Scalar>{1.0}.cross(detail::divide_by_lengthscales(x, scales),
                                                  detail::divide_by_lengthscales(y, scales));
  }

  [[nodiscard]] Column diagonal(const Samples& x) const { return Column::Ones(x.rows()); }
  [[nodiscard]] std::string name() const { return std::string(P::name) + "-ard"; }

  [[nodiscard]] Parameters parameters() const { return lengthscales.array().log(); }
  [[nodiscard]] ArdKernel with_parameters(const Parameters& logs) const { return {logs.array().exp()}; }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     Block weights) const {
    return detail::compute_ard_gradient<Scalar>(P::slope, lengthscales, pairs, std::move(weights));
  }

  [[nodiscard]] Parameters diagonal_gradient(const Samples& /*x*/, const Column& /*weights*/) const {
    return Parameters::Zero(lengthscales.size());
  }
};

/// The radial basis function (squared exponential) kernel with a lengthscale per feature.
template <Real Scalar>
using BasicRbfArdKernel = ArdKernel<RbfProfile, Scalar>;
/// BasicRbfArdKernel in double precision.
using RbfArdKernel = BasicRbfArdKernel<double>;

/// The Matérn 1/2 (exponential) kernel with a lengthscale per feature.
template <Real Scalar>
using BasicMatern12ArdKernel = ArdKernel<Matern12Profile, Scalar>;
/// BasicMatern12ArdKernel in double precision.
using Matern12ArdKernel = BasicMatern12ArdKernel<double>;

/// The Matérn 3/2 kernel with a lengthscale per feature.
template <Real Scalar>
using BasicMatern32ArdKernel = ArdKernel<Matern32Profile, Scalar>;
/// BasicMatern32ArdKernel in double precision.
using Matern32ArdKernel = BasicMatern32ArdKernel<double>;

/// The Matérn 5/2 kernel with a lengthscale per feature.
template <Real Scalar>
using BasicMatern52ArdKernel = ArdKernel<Matern52Profile, Scalar>;
/// BasicMatern52ArdKernel in double precision.
using Matern52ArdKernel = BasicMatern52ArdKernel<double>;

}  // namespace lichen
