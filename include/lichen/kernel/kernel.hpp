#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <lichen/kernel/concepts.hpp>

namespace lichen {

/// A type-erased Kernel, chosen at run time. Each virtual call computes a whole block, so dispatch is
/// negligible, and code that takes one is compiled once for all kernels.
template <Real Scalar>
class BasicAnyKernel {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Parameters = detail::PromotedVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;
  using Pairs = BasicSamplePairs<Scalar>;
  using Gradient = BasicKernelGradient<Scalar>;

 public:
  /// Accepts any type with a `gram`, so that the compiler reports which other members it lacks.
  template <class K>
    requires(!std::same_as<K, BasicAnyKernel>) && requires(K kernel, const Samples& x) { kernel.gram(x); }
  BasicAnyKernel(K kernel) {
    static_assert(Kernel<K, Scalar>,
                  "a kernel is copyable, and has the const members gram, cross, diagonal and name");
    if constexpr (Kernel<K, Scalar>) adapter_ = std::make_shared<const Adapter<K>>(std::move(kernel));
  }

  [[nodiscard]] Block gram(const Samples& x) const { return adapter_->gram(x); }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const { return adapter_->cross(x, y); }
  [[nodiscard]] Column diagonal(const Samples& x) const { return adapter_->diagonal(x); }
  [[nodiscard]] std::string name() const { return adapter_->name(); }
  [[nodiscard]] BasicAnyKernel adapted_to(const Samples& x) const { return adapter_->adapted_to(x); }

  /// Null unless this holds a K.
  template <Kernel<Scalar> K>
  [[nodiscard]] const K* get_if() const {
    const auto* adapter = dynamic_cast<const Adapter<K>*>(adapter_.get());
    return adapter != nullptr ? &adapter->kernel : nullptr;
  }

  /// Empty unless this holds a FactoredKernel.
  [[nodiscard]] std::optional<Block> try_factor(const Samples& x) const { return adapter_->try_factor(x); }

  /// Empty unless this holds a TunableKernel.
  [[nodiscard]] Parameters parameters() const { return adapter_->parameters(); }
  [[nodiscard]] BasicAnyKernel with_parameters(const Parameters& new_parameters) const {
    require_size("parameters", "values", new_parameters.size(), parameters().size());
    return new_parameters.size() == 0 ? *this : adapter_->with_parameters(new_parameters);
  }

  /// The block of `pairs`, which caches it if the kernel has no parameters.
  [[nodiscard]] Block values(const Pairs& pairs) const {
    if (parameters().size() > 0) return adapter_->values(pairs);
    return pairs.get_cached(adapter_, [&] { return adapter_->values(pairs); });
  }
  /// Empty unless this holds a DifferentiableKernel.
  [[nodiscard]] Gradient gradient(const Pairs& pairs, Block weights) const {
    return adapter_->gradient(pairs, std::move(weights));
  }
  /// Empty unless this holds a TunableKernel.
  [[nodiscard]] Parameters diagonal_gradient(const Samples& x, const Column& weights) const {
    return adapter_->diagonal_gradient(x, weights);
  }

 private:
  struct Interface {
    virtual ~Interface() = default;
    [[nodiscard]] virtual Block gram(const Samples& x) const = 0;
    [[nodiscard]] virtual Block cross(const Samples& x, const Samples& y) const = 0;
    [[nodiscard]] virtual Column diagonal(const Samples& x) const = 0;
    [[nodiscard]] virtual std::string name() const = 0;
    [[nodiscard]] virtual BasicAnyKernel adapted_to(const Samples& x) const = 0;
    [[nodiscard]] virtual std::optional<Block> try_factor(const Samples& x) const = 0;
    [[nodiscard]] virtual Parameters parameters() const = 0;
    [[nodiscard]] virtual BasicAnyKernel with_parameters(const Parameters& new_parameters) const = 0;
    [[nodiscard]] virtual Block values(const Pairs& pairs) const = 0;
    [[nodiscard]] virtual Gradient gradient(const Pairs& pairs, Block&& weights) const = 0;
    [[nodiscard]] virtual Parameters diagonal_gradient(const Samples& x, const Column& weights) const = 0;
  };

  template <Kernel<Scalar> K>
  struct Adapter final : Interface {
    explicit Adapter(K wrapped) : kernel(std::move(wrapped)) {}
    [[nodiscard]] Block gram(const Samples& x) const override { return kernel.gram(x); }
    [[nodiscard]] Block cross(const Samples& x, const Samples& y) const override {
      return kernel.cross(x, y);
    }
    [[nodiscard]] Column diagonal(const Samples& x) const override { return kernel.diagonal(x); }
    [[nodiscard]] std::string name() const override { return kernel.name(); }
    [[nodiscard]] BasicAnyKernel adapted_to(const Samples& x) const override {
      return adapt_kernel(kernel, x);
    }
    [[nodiscard]] std::optional<Block> try_factor(const Samples& x) const override {
      return detail::try_factor_kernel(kernel, x);
    }
    [[nodiscard]] Parameters parameters() const override {
      if constexpr (TunableKernel<K, Scalar>) return kernel.parameters();
      return {};
    }
    [[nodiscard]] BasicAnyKernel with_parameters(const Parameters& new_parameters) const override {
      if constexpr (TunableKernel<K, Scalar>) return kernel.with_parameters(new_parameters);
      return kernel;
    }
    [[nodiscard]] Block values(const Pairs& pairs) const override {
      if constexpr (requires { kernel.values(pairs); }) return kernel.values(pairs);
      return pairs.is_gram() ? gram(pairs.x()) : cross(pairs.x(), pairs.y());
    }
    [[nodiscard]] Gradient gradient(const Pairs& pairs, Block&& weights) const override {
      if constexpr (DifferentiableKernel<K, Scalar>) return kernel.gradient(pairs, std::move(weights));
      return {};
    }
    [[nodiscard]] Parameters diagonal_gradient(const Samples& x, const Column& weights) const override {
      if constexpr (TunableKernel<K, Scalar>) return kernel.diagonal_gradient(x, weights);
      return {};
    }

    K kernel;
  };

  std::shared_ptr<const Interface> adapter_;
};

/// BasicAnyKernel in double precision.
using AnyKernel = BasicAnyKernel<double>;

/// A kernel with its samples. Kernels in one analysis may read different transforms of the table.
template <Real Scalar>
struct BasicBoundKernel {
  BasicAnyKernel<Scalar> kernel;
  BasicSampleMatrix<Scalar> x;
};

/// BasicBoundKernel in double precision.
using BoundKernel = BasicBoundKernel<double>;

}  // namespace lichen
