#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <lichen/linalg/distance.hpp>

namespace lichen {
namespace detail {

/// `double` as a dependent type, so that Eigen expressions of it are instantiated only with their template.
template <Real Scalar>
using Promoted = std::common_type_t<Scalar, double>;

/// `Vector` as a dependent type.
template <Real Scalar>
using PromotedVector = BasicVector<Promoted<Scalar>>;

}  // namespace detail

/// Whether a kernel's gradient includes that with respect to the samples of x.
enum class PointMode { fixed, trainable };

/// The samples of one block of a kernel: x for its rows and y for its columns. It caches what does not depend
/// on the kernel's parameters, so that an optimiser computes that once. It is not thread-safe.
template <Real Scalar>
class BasicSamplePairs {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// All pairs of one set of samples.
  explicit BasicSamplePairs(const Samples& x, PointMode mode = PointMode::fixed)
      : x_(x), y_(x), is_gram_(true), mode_(mode) {}

  /// Each sample of `x` with each of `y`.
  BasicSamplePairs(Samples x, Samples y, PointMode mode = PointMode::fixed)
      : x_(std::move(x)), y_(std::move(y)), is_gram_(false), mode_(mode) {}

  [[nodiscard]] const Samples& x() const { return x_; }
  [[nodiscard]] const Samples& y() const { return y_; }
  /// Whether x and y are one set of samples.
  [[nodiscard]] bool is_gram() const { return is_gram_; }
  [[nodiscard]] bool has_trainable_points() const { return mode_ == PointMode::trainable; }

  /// The squared Euclidean distances, computed on first use.
  [[nodiscard]] const Block& get_squared_distances() const {
    if (!distances_) {
      distances_ =
          is_gram_ ? compute_squared_distances<Scalar>(x_) : compute_squared_distances<Scalar>(x_, y_);
    }
    return *distances_;
  }

  /// The result of `compute`, which is called once for each `key`.
  template <std::invocable Compute>
  [[nodiscard]] const Block& get_cached(const std::shared_ptr<const void>& key,
                                        const Compute& compute) const {
    if (!cache_.contains(key)) cache_.emplace(key, compute());
    return cache_.at(key);
  }

 private:
  Samples x_;
  Samples y_;
  bool is_gram_;
  PointMode mode_;
  mutable std::optional<Block> distances_;
  mutable std::map<std::shared_ptr<const void>, Block> cache_;
};

/// BasicSamplePairs in double precision.
using SamplePairs = BasicSamplePairs<double>;

/// The gradient of the sum over pairs of weights_ij k(x_i, y_j).
template <Real Scalar>
struct BasicKernelGradient {
  /// With respect to the kernel's parameters.
  detail::PromotedVector<Scalar> parameters{};
  /// With respect to x alone, and in its shape. Empty unless the points are trainable and the kernel is
  /// differentiable in them.
  BasicMatrix<Scalar> points{};
};

/// BasicKernelGradient in double precision.
using KernelGradient = BasicKernelGradient<double>;

}  // namespace lichen
