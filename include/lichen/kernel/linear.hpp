#pragma once

#include <string>

#include <lichen/kernel/kernel.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/inner_products.hpp>

namespace lichen {

/// k(x, y) = x'y.
template <Real Scalar>
class BasicLinearKernel {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  [[nodiscard]] Block gram(const Samples& x) const { return compute_inner_products<Scalar>(x); }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    return compute_inner_products<Scalar>(x, y);
  }
  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& x) const {
    return compute_squared_norms<Scalar>(x);
  }
  [[nodiscard]] Block factor(const Samples& x) const { return x.dense(); }
  [[nodiscard]] std::string name() const { return "linear"; }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     const Block& weights) const {
    return {.points = pairs.has_trainable_points() ? combine_samples<Scalar>(weights, pairs.y()) : Block()};
  }
};

/// BasicLinearKernel in double precision.
using LinearKernel = BasicLinearKernel<double>;

/// k(x, y) = 1: an intercept.
template <Real Scalar>
class BasicConstantKernel {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  [[nodiscard]] Block gram(const Samples& x) const { return cross(x, x); }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    return Block::Ones(x.rows(), y.rows());
  }
  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& x) const {
    return BasicVector<Scalar>::Ones(x.rows());
  }
  [[nodiscard]] std::string name() const { return "constant"; }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     const Block& /*weights*/) const {
    return {.points = Block::Zero(pairs.has_trainable_points() ? pairs.x().rows() : 0, pairs.x().cols())};
  }
};

/// BasicConstantKernel in double precision.
using ConstantKernel = BasicConstantKernel<double>;

}  // namespace lichen
