#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>

#include <lichen/kernel/sample_pairs.hpp>
#include <lichen/linalg/sample_matrix.hpp>

namespace lichen {

/// A symmetric similarity between samples, computed a block at a time in `Scalar`:
///
/// - `gram(x)` is k(x_i, x_j) for all pairs of rows of x;
/// - `cross(x, y)` has a row for each sample of x and a column for each of y;
/// - `diagonal(x)` is k(x_i, x_i);
/// - `name()` labels it in results.
///
/// Each may be called from several threads at once.
template <class K, class Scalar = double>
concept Kernel = requires(const K& kernel, const BasicSampleMatrix<Scalar>& x) {
  { kernel.gram(x) } -> std::convertible_to<BasicMatrix<Scalar>>;
  { kernel.cross(x, x) } -> std::convertible_to<BasicMatrix<Scalar>>;
  { kernel.diagonal(x) } -> std::convertible_to<BasicVector<Scalar>>;
  { kernel.name() } -> std::convertible_to<std::string>;
} && std::copyable<K>;

/// A kernel that estimates something from its training samples, such as a lengthscale. `adapted_to(x)` fixes
/// that estimate, so that its `cross` and `diagonal` agree with `gram(x)`. A model adapts its kernel when it
/// fits.
template <class K, class Scalar = double>
concept AdaptiveKernel = Kernel<K, Scalar> && requires(const K& kernel, const BasicSampleMatrix<Scalar>& x) {
  { kernel.adapted_to(x) } -> std::same_as<K>;
};

/// A kernel of low rank. `factor(x)` is an F with F F' = gram(x), with no more columns than x has features.
template <class K, class Scalar = double>
concept FactoredKernel = Kernel<K, Scalar> && requires(const K& kernel, const BasicSampleMatrix<Scalar>& x) {
  { kernel.factor(x) } -> std::convertible_to<BasicMatrix<Scalar>>;
};

/// A kernel that contracts its derivatives with a matrix of weights, so that none is stored:
/// `gradient(pairs, weights)` is that of the sum of weights_ij k(x_i, y_j). It may also define
/// `values(pairs)`, which equals `gram` or `cross` but can use the cache of `pairs`.
template <class K, class Scalar = double>
concept DifferentiableKernel =
    Kernel<K, Scalar> &&
    requires(const K& kernel, const BasicSamplePairs<Scalar>& pairs, BasicMatrix<Scalar> weights) {
      { kernel.gradient(pairs, weights) } -> std::convertible_to<BasicKernelGradient<Scalar>>;
    };

/// A kernel with parameters for a model to learn. They are doubles for either `Scalar`, unbounded and of
/// order 1, such as logarithms, and are read only after adapting. `diagonal_gradient(x, weights)` is the
/// gradient of the sum of weights_i k(x_i, x_i).
template <class K, class Scalar = double>
concept TunableKernel = DifferentiableKernel<K, Scalar> &&
                        requires(const K& kernel, const BasicSampleMatrix<Scalar>& x,
                                 const Vector& parameters, const BasicVector<Scalar>& weights) {
                          { kernel.parameters() } -> std::convertible_to<Vector>;
                          { kernel.with_parameters(parameters) } -> std::same_as<K>;
                          { kernel.diagonal_gradient(x, weights) } -> std::convertible_to<Vector>;
                        };

/// A Kernel in double or in float.
template <class K>
concept RealKernel = Kernel<K, double> || Kernel<K, float>;

/// The scalar type of a kernel: `double` if it supports both.
template <class K>
using KernelScalar = std::conditional_t<Kernel<K, double>, double, float>;

/// `kernel.adapted_to(x)` for an AdaptiveKernel, and otherwise a copy.
template <Real Scalar, Kernel<Scalar> K>
K adapt_kernel(const K& kernel, const BasicSampleMatrix<Scalar>& x) {
  if constexpr (AdaptiveKernel<K, Scalar>) {
    return kernel.adapted_to(x);
  } else {
    return kernel;
  }
}

namespace detail {

/// The low-rank factor of a FactoredKernel, or of a type-erased kernel that holds one.
template <Real Scalar, Kernel<Scalar> K>
std::optional<BasicMatrix<Scalar>> try_factor_kernel(const K& kernel, const BasicSampleMatrix<Scalar>& x) {
  if constexpr (FactoredKernel<K, Scalar>) {
    return kernel.factor(x);
  } else if constexpr (requires { kernel.try_factor(x); }) {
    return kernel.try_factor(x);
  } else {
    return std::nullopt;
  }
}

}  // namespace detail
}  // namespace lichen
