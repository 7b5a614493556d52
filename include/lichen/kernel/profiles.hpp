#pragma once

#include <concepts>
#include <string_view>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// The radial profile of a stationary kernel, as functions of u = r^2 = (distance / lengthscale)^2. `value`
/// is 1 at 0, and `slope` is -2 times its derivative in u.
template <class P>
concept Profile = requires(const Eigen::ArrayXd& squared) {
  { P::name } -> std::convertible_to<std::string_view>;
  { P::value(squared) } -> std::convertible_to<Eigen::ArrayXd>;
  { P::slope(squared) } -> std::convertible_to<Eigen::ArrayXd>;
};

namespace detail {

/// exp(-rate * x).
template <Real Scalar>
Eigen::ArrayX<Scalar> compute_decay(Scalar rate, const Eigen::ArrayX<Scalar>& x) {
  return flushed_exp(-rate * x);
}

}  // namespace detail

/// exp(-r^2 / 2).
struct RbfProfile {
  static constexpr std::string_view name = "rbf";

  template <Real Scalar>
  static Eigen::ArrayX<Scalar> value(const Eigen::ArrayX<Scalar>& squared) {
    return detail::compute_decay<Scalar>(0.5, squared);
  }
  template <Real Scalar>
  static Eigen::ArrayX<Scalar> slope(const Eigen::ArrayX<Scalar>& squared) {
    return value(squared);
  }
};

/// exp(-r).
struct Matern12Profile {
  static constexpr std::string_view name = "matern12";

  template <Real Scalar>
  static Eigen::ArrayX<Scalar> value(const Eigen::ArrayX<Scalar>& squared) {
    return detail::compute_decay<Scalar>(1, squared.sqrt());
  }
  /// Defined as 0 at r = 0, where the profile is not differentiable.
  template <Real Scalar>
  static Eigen::ArrayX<Scalar> slope(const Eigen::ArrayX<Scalar>& squared) {
    const Eigen::ArrayX<Scalar> r = squared.sqrt();
    Eigen::ArrayX<Scalar> slopes = detail::compute_decay<Scalar>(1, r) / r;
    for (Index i = 0; i < r.size(); ++i) slopes[i] = r[i] > 0 ? slopes[i] : 0;
    return slopes;
  }
};

/// (1 + sqrt(3) r) exp(-sqrt(3) r).
struct Matern32Profile {
  static constexpr std::string_view name = "matern32";

  template <Real Scalar>
  static Eigen::ArrayX<Scalar> value(const Eigen::ArrayX<Scalar>& squared) {
    const Eigen::ArrayX<Scalar> scaled = (3 * squared).sqrt();
    return (1 + scaled) * detail::compute_decay<Scalar>(1, scaled);
  }
  template <Real Scalar>
  static Eigen::ArrayX<Scalar> slope(const Eigen::ArrayX<Scalar>& squared) {
    return 3 * detail::compute_decay<Scalar>(1, (3 * squared).sqrt());
  }
};

/// (1 + sqrt(5) r + 5 r^2 / 3) exp(-sqrt(5) r).
struct Matern52Profile {
  static constexpr std::string_view name = "matern52";

  template <Real Scalar>
  static Eigen::ArrayX<Scalar> value(const Eigen::ArrayX<Scalar>& squared) {
    const Eigen::ArrayX<Scalar> scaled = (5 * squared).sqrt();
    return (1 + scaled + Scalar{5} / 3 * squared) * detail::compute_decay<Scalar>(1, scaled);
  }
  template <Real Scalar>
  static Eigen::ArrayX<Scalar> slope(const Eigen::ArrayX<Scalar>& squared) {
    const Eigen::ArrayX<Scalar> scaled = (5 * squared).sqrt();
    return Scalar{5} / 3 * (1 + scaled) * detail::compute_decay<Scalar>(1, scaled);
  }
};

}  // namespace lichen
