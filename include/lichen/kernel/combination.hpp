#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include <lichen/kernel/kernel.hpp>

// Sums and products of kernels. Their parameters are those of the first operand, and then of the second.

namespace lichen {
namespace detail {

template <Double Scalar>
BasicVector<Scalar> concatenate_parameters(const BasicVector<Scalar>& first,
                                           const BasicVector<Scalar>& second) {
  BasicVector<Scalar> result(first.size() + second.size());
  result.head(first.size()) = first;
  result.tail(second.size()) = second;
  return result;
}

/// The result has a gradient in the points only if both operands have one.
template <Real Scalar>
BasicKernelGradient<Scalar> combine_gradients(const BasicKernelGradient<Scalar>& first,
                                              const BasicKernelGradient<Scalar>& second) {
  BasicKernelGradient<Scalar> result{.parameters =
                                         concatenate_parameters(first.parameters, second.parameters)};
  if (first.points.size() > 0 && second.points.size() > 0) result.points = first.points + second.points;
  return result;
}

}  // namespace detail

/// first + weight * second. The log weight is the last parameter.
template <Real Scalar>
class BasicKernelSum {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Parameters = detail::PromotedVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  BasicAnyKernel<Scalar> first;
  BasicAnyKernel<Scalar> second;
  /// std::nullopt selects the weight that gives both terms the same mean diagonal on the first argument's
  /// samples.
  std::optional<double> weight{};

  [[nodiscard]] BasicKernelSum adapted_to(const Samples& x) const {
    BasicKernelSum sum{first.adapted_to(x), second.adapted_to(x), weight};
    if (!weight) {
      const double ratio = sum.first.diagonal(x).sum() / sum.second.diagonal(x).sum();
      sum.weight = std::isfinite(ratio) && ratio > 0 ? ratio : 1;
    }
    return sum;
  }

  [[nodiscard]] Block gram(const Samples& x) const {
    return weight ? Block(first.gram(x) + get_weight() * second.gram(x)) : adapted_to(x).gram(x);
  }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    return weight ? Block(first.cross(x, y) + get_weight() * second.cross(x, y)) : adapted_to(x).cross(x, y);
  }
  [[nodiscard]] Column diagonal(const Samples& x) const {
    return weight ? Column(first.diagonal(x) + get_weight() * second.diagonal(x)) : adapted_to(x).diagonal(x);
  }
  [[nodiscard]] std::string name() const { return first.name() + '+' + second.name(); }

  [[nodiscard]] Parameters parameters() const {
    return append_parameter(detail::concatenate_parameters(first.parameters(), second.parameters()),
                            std::log(get_weight<double>()));
  }

  [[nodiscard]] BasicKernelSum with_parameters(const Parameters& new_parameters) const {
    const Index first_count = first.parameters().size();
    const Index last = new_parameters.size() - 1;
    return {first.with_parameters(new_parameters.head(first_count)),
            second.with_parameters(new_parameters.segment(first_count, last - first_count)),
            std::exp(new_parameters[last])};
  }

  [[nodiscard]] Block values(const BasicSamplePairs<Scalar>& pairs) const {
    return first.values(pairs) + get_weight() * second.values(pairs);
  }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     const Block& weights) const {
    BasicKernelGradient<Scalar> result = detail::combine_gradients(
        first.gradient(pairs, weights), second.gradient(pairs, get_weight() * weights));
    const double contraction = weights.cwiseProduct(second.values(pairs)).template cast<double>().sum();
    result.parameters = append_parameter(result.parameters, get_weight<double>() * contraction);
    return result;
  }

  [[nodiscard]] Parameters diagonal_gradient(const Samples& x, const Column& weights) const {
    const Column scaled = get_weight() * weights;
    return append_parameter(detail::concatenate_parameters(first.diagonal_gradient(x, weights),
                                                           second.diagonal_gradient(x, scaled)),
                            scaled.dot(second.diagonal(x)));
  }

 private:
  static Parameters append_parameter(const Parameters& leading, double last) {
    return detail::concatenate_parameters(leading, Parameters(Parameters::Constant(1, last)));
  }

  template <Real Result = Scalar>
  [[nodiscard]] Result get_weight() const {
    require(weight.has_value(), DiagnosticCode::missing_input, "weight",
            "the sum of kernels has no `weight`: set one, or call adapted_to()");
    require_positive("weight", *weight);
    return static_cast<Result>(*weight);
  }
};

/// BasicKernelSum in double precision.
using KernelSum = BasicKernelSum<double>;

/// The elementwise product first * second.
template <Real Scalar>
class BasicKernelProduct {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Parameters = detail::PromotedVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  BasicAnyKernel<Scalar> first;
  BasicAnyKernel<Scalar> second;

  [[nodiscard]] BasicKernelProduct adapted_to(const Samples& x) const {
    return {first.adapted_to(x), second.adapted_to(x)};
  }

  [[nodiscard]] Block gram(const Samples& x) const { return first.gram(x).cwiseProduct(second.gram(x)); }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    return first.cross(x, y).cwiseProduct(second.cross(x, y));
  }
  [[nodiscard]] Column diagonal(const Samples& x) const {
    return first.diagonal(x).cwiseProduct(second.diagonal(x));
  }
  [[nodiscard]] std::string name() const {
    return parenthesise_sum(first.name()) + '*' + parenthesise_sum(second.name());
  }

  [[nodiscard]] Parameters parameters() const {
    return detail::concatenate_parameters(first.parameters(), second.parameters());
  }

  [[nodiscard]] BasicKernelProduct with_parameters(const Parameters& new_parameters) const {
    const Index first_count = first.parameters().size();
    return {first.with_parameters(new_parameters.head(first_count)),
            second.with_parameters(new_parameters.tail(new_parameters.size() - first_count))};
  }

  [[nodiscard]] Block values(const BasicSamplePairs<Scalar>& pairs) const {
    return first.values(pairs).cwiseProduct(second.values(pairs));
  }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     const Block& weights) const {
    return detail::combine_gradients(first.gradient(pairs, weights.cwiseProduct(second.values(pairs))),
                                     second.gradient(pairs, weights.cwiseProduct(first.values(pairs))));
  }

  [[nodiscard]] Parameters diagonal_gradient(const Samples& x, const Column& weights) const {
    return detail::concatenate_parameters(
        first.diagonal_gradient(x, weights.cwiseProduct(second.diagonal(x))),
        second.diagonal_gradient(x, weights.cwiseProduct(first.diagonal(x))));
  }

 private:
  static std::string parenthesise_sum(const std::string& name) {
    return name.contains('+') ? '(' + name + ')' : name;
  }
};

/// BasicKernelProduct in double precision.
using KernelProduct = BasicKernelProduct<double>;

/// The sum of two kernels of one scalar type, with the default weight.
template <RealKernel First, Kernel<KernelScalar<First>> Second>
BasicKernelSum<KernelScalar<First>> operator+(const First& first, const Second& second) {
  return {first, second};
}

/// The product of two kernels of one scalar type.
template <RealKernel First, Kernel<KernelScalar<First>> Second>
BasicKernelProduct<KernelScalar<First>> operator*(const First& first, const Second& second) {
  return {first, second};
}

}  // namespace lichen
