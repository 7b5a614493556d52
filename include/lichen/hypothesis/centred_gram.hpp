#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include <lichen/kernel/concepts.hpp>
#include <lichen/linalg/centre.hpp>
#include <lichen/linalg/quadratic_forms.hpp>

namespace lichen::detail {

/// A non-owning reference to a kernel and its samples. Unlike BasicAnyKernel, it instantiates only the
/// members that the kernel test calls.
template <Real Scalar>
class GramSource {
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  template <Kernel<Scalar> K>
  GramSource(const K& kernel, const Samples& x)
      : kernel_(&kernel),
        x_(&x),
        name_(kernel.name()),
        compute_gram_([](const void* erased, const Samples& samples) -> BasicMatrix<Scalar> {
          return static_cast<const K*>(erased)->gram(samples);
        }),
        try_factor_([](const void* erased, const Samples& samples) {
          return try_factor_kernel(*static_cast<const K*>(erased), samples);
        }) {}

  [[nodiscard]] const Samples& x() const { return *x_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] BasicMatrix<Scalar> compute_gram() const { return compute_gram_(kernel_, *x_); }
  [[nodiscard]] std::optional<BasicMatrix<Scalar>> try_factor() const { return try_factor_(kernel_, *x_); }

 private:
  const void* kernel_;
  const Samples* x_;
  std::string name_;
  BasicMatrix<Scalar> (*compute_gram_)(const void*, const Samples&);
  std::optional<BasicMatrix<Scalar>> (*try_factor_)(const void*, const Samples&);
};

/// A double-centred Gram matrix K, stored in full or, with far fewer features than samples, as an F with
/// F F' = K.
template <Real Scalar>
class CentredGram {
  using Block = BasicMatrix<Scalar>;
  using Sums = PromotedVector<Scalar>;

 public:
  CentredGram() = default;

  /// A factor costs a product and an orthogonalisation for each of the trait's `direction_count` columns.
  CentredGram(const GramSource<Scalar>& source, Index direction_count) {
    const Index sample_count = source.x().rows();
    const Index feature_count = source.x().cols();
    std::optional<Block> factor;
    if (12 * feature_count < sample_count &&
        direction_count * direction_count * (feature_count + direction_count) < 2 * sample_count) {
      factor = source.try_factor();
    }
    is_factored_ = factor.has_value();
    values_ = is_factored_ ? std::move(*factor) : source.compute_gram();
    if (!is_factored_) {
      require(values_.rows() == sample_count && values_.cols() == sample_count, DiagnosticCode::size_mismatch,
              "kernel", "the Gram matrix of kernel '{}' is {} x {}, expected {} x {}", source.name(),
              values_.rows(), values_.cols(), sample_count, sample_count);
    }
    const double max_entry = compute_max_entry();
    require(std::isfinite(max_entry), DiagnosticCode::not_finite, "kernel",
            "the Gram matrix of kernel '{}' has an entry that is NaN or infinite", source.name());
    // In double this is a worst-case bound. In float that bound would approach the null standard deviation
    // for thousands of samples, so it is the bound for independent rounding errors.
    const auto n = static_cast<double>(sample_count);
    constexpr double epsilon = std::numeric_limits<Scalar>::epsilon();
    tolerance_ = Double<Scalar> ? 64 * epsilon * max_entry * n : 16 * epsilon * max_entry * std::sqrt(n);
    centre_values();
  }

  /// The centred Gram matrix of a subset of the samples.
  [[nodiscard]] CentredGram select_samples(const Indices& samples) const {
    CentredGram subset;
    subset.values_.resize(std::ssize(samples), is_factored_ ? values_.cols() : std::ssize(samples));
    for (Index j = 0; j < subset.values_.cols(); ++j) {
      const Index column = is_factored_ ? j : samples[j];
      for (Index i = 0; i < std::ssize(samples); ++i) subset.values_(i, j) = values_(samples[i], column);
    }
    subset.is_factored_ = is_factored_;
    subset.tolerance_ = tolerance_;
    subset.centre_values();
    return subset;
  }

  [[nodiscard]] bool is_factored() const { return is_factored_; }
  /// K, or F if is_factored().
  [[nodiscard]] const Block& values() const { return values_; }
  [[nodiscard]] Block release_values() && { return std::move(values_); }
  [[nodiscard]] const Sums& diagonal() const { return diagonal_; }
  /// A bound on the rounding error of q' K q, for a unit vector q.
  [[nodiscard]] double tolerance() const { return tolerance_; }

  /// q' K q for each column q.
  [[nodiscard]] Sums compute_forms(const Block& columns) const {
    if (!is_factored_) return compute_quadratic_forms<Scalar>(values_, columns);
    const Block projected = compute_product(values_.transpose(), columns);
    Sums forms(columns.cols());
    for (Index j = 0; j < columns.cols(); ++j) forms[j] = projected.col(j).squaredNorm();
    return forms;
  }

  /// PERMANOVA's R^2 for orthonormal `directions`: their fraction of the trace. It is 0 within rounding
  /// error.
  [[nodiscard]] double compute_explained_fraction(const Block& directions) const {
    const double total = diagonal_.sum();
    const double explained = compute_forms(directions).sum();
    // In float the bound on the error exceeds small true values.
    const double min_magnitude = Double<Scalar> ? tolerance_ : 0;
    return total > tolerance_ && std::abs(explained) > min_magnitude ? explained / total : 0.0;
  }

  /// K * columns.
  [[nodiscard]] Block multiply_columns(const Block& columns) const {
    if (!is_factored_) return compute_product(values_, columns);
    return compute_product(values_, compute_product(values_.transpose(), columns));
  }

  [[nodiscard]] double compute_entry(Index i, Index j) const {
    return is_factored_ ? values_.row(i).dot(values_.row(j)) : values_(i, j);
  }

 private:
  /// The largest absolute entry of the Gram matrix, or NaN if it has one.
  [[nodiscard]] double compute_max_entry() const {
    if (is_factored_) return compute_factor_diagonal().maxCoeff();
    // maxCoeff() may skip a NaN, which a sum propagates.
    return std::isnan(values_.sum()) ? std::numeric_limits<double>::quiet_NaN()
                                     : values_.cwiseAbs().maxCoeff();
  }

  /// The diagonal of F F'.
  [[nodiscard]] Sums compute_factor_diagonal() const {
    return values_.rowwise().squaredNorm().template cast<double>();
  }

  void centre_values() {
    diagonal_.resize(values_.rows());
    if (is_factored_) {
      for (Index j = 0; j < values_.cols(); ++j) {
        const Scalar mean = values_.col(j).mean();
        for (Index i = 0; i < values_.rows(); ++i) values_(i, j) -= mean;
      }
      diagonal_ = compute_factor_diagonal();
    } else {
      values_ = double_centre<Scalar>(std::move(values_));
      for (Index i = 0; i < values_.rows(); ++i) diagonal_[i] = values_(i, i);
    }
  }

  Block values_;
  bool is_factored_ = false;
  Sums diagonal_;
  double tolerance_ = 0;
};

}  // namespace lichen::detail
