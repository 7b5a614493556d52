#pragma once

#include <memory>
#include <string>
#include <utility>

#include <lichen/kernel/kernel.hpp>
#include <lichen/kernel/string/similarity.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/low_rank.hpp>

namespace lichen {

/// k(x, y) = x' S y, where S is a string kernel's similarity between the features' sequences
/// (Ish-Horowicz 2022, equation 5.26). Samples are similar if they contain similar sequences, not only
/// identical ones.
///
/// Construction computes nothing, so a grid of kernels uses no memory: each call counts the k-mers again. To
/// call one kernel many times, use its `precomputed()` form.
template <Real Scalar>
class BasicAbundanceKernel {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// `sequences` has one sequence for each feature, and can be shared among kernels.
  template <StringKernelType Similarity>
  BasicAbundanceKernel(const Similarity& similarity, std::shared_ptr<const Sequences> sequences,
                       SimilarityOptions options = {})
      : similarity_(similarity, options), sequences_(std::move(sequences)) {}

  /// `sequences` has one sequence for each feature.
  template <StringKernelType Similarity>
  BasicAbundanceKernel(const Similarity& similarity, Sequences sequences, SimilarityOptions options = {})
      : BasicAbundanceKernel(similarity, std::make_shared<const Sequences>(std::move(sequences)), options) {}

  /// A copy that stores S, or for many features the k-mer counts.
  [[nodiscard]] BasicAbundanceKernel precomputed() const {
    BasicAbundanceKernel result = *this;
    result.operator_ = get_operator();
    return result;
  }

  [[nodiscard]] BasicAbundanceKernel adapted_to(const Samples& /*x*/) const { return precomputed(); }
  [[nodiscard]] std::string name() const { return format_kernel_name(similarity_.kernel()); }

  [[nodiscard]] Block gram(const Samples& x) const {
    require_feature_count(x);
    return get_operator()->compute_gram(x);
  }

  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    // S multiplies the second argument's samples, so that should be the smaller set.
    if (x.rows() < y.rows()) return compute_inner_products<Scalar>(y, x, make_metric(x)).transpose();
    return compute_inner_products<Scalar>(x, y, make_metric(x));
  }

  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& x) const {
    return compute_squared_norms<Scalar>(x, make_metric(x));
  }

  [[nodiscard]] Block factor(const Samples& x) const {
    require_feature_count(x);
    return x.times(factor_semidefinite<Scalar>(similarity_.compute_matrix(*sequences_)));
  }

  /// The kernel has no parameters, and its gradient in the points is weights Y S.
  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     const Block& weights) const {
    if (!pairs.has_trainable_points()) return {};
    Block points(weights.rows(), pairs.y().cols());
    detail::for_each_panel<Scalar>(combine_samples<Scalar>(weights, pairs.y()), make_metric(pairs.y()),
                                   [&](Range rows, const BasicPanel<Scalar>& mapped) {
                                     points.middleRows(rows.begin, rows.size) =
                                         mapped.leftCols(rows.size).transpose();
                                   });
    return {.points = std::move(points)};
  }

 private:
  friend struct detail::SavedForm<BasicAbundanceKernel>;

  /// Up to this many features, a product with S itself is cheaper than a pass over the k-mers.
  static constexpr Index max_dense_feature_count = 1200;

  [[nodiscard]] detail::SharedSimilarityOperator<Scalar> get_operator() const {
    if (operator_) return operator_;
    if (sequences_->size() > max_dense_feature_count) return similarity_.make_implicit_operator(*sequences_);
    return std::make_shared<const detail::DenseSimilarity<Scalar>>(similarity_.compute_matrix(*sequences_));
  }

  void require_feature_count(const Samples& x) const {
    require(x.cols() == sequences_->size(), DiagnosticCode::size_mismatch, "x",
            "`x` has {} features, expected {}: one for each sequence of the kernel", x.cols(),
            sequences_->size());
  }

  [[nodiscard]] BasicFeatureMetric<Scalar> make_metric(const Samples& x) const {
    require_feature_count(x);
    return detail::make_operator_metric<Scalar>(get_operator());
  }

  detail::SimilarityFactory<Scalar> similarity_;
  std::shared_ptr<const Sequences> sequences_;
  /// Null unless precomputed.
  detail::SharedSimilarityOperator<Scalar> operator_;
};

/// BasicAbundanceKernel in double precision.
using AbundanceKernel = BasicAbundanceKernel<double>;

}  // namespace lichen
