#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/inner_products.hpp>

namespace lichen::detail {

/// A similarity matrix S between sequences, as a linear operator.
template <Real Scalar>
class SimilarityOperator {
 public:
  SimilarityOperator() = default;
  SimilarityOperator(const SimilarityOperator&) = delete;
  SimilarityOperator& operator=(const SimilarityOperator&) = delete;
  virtual ~SimilarityOperator() = default;

  /// buffers.output = S * buffers.input. It may overwrite buffers.input.
  virtual void apply(BasicPanelBuffers<Scalar>& buffers) const = 0;
  /// X S X'.
  [[nodiscard]] virtual BasicMatrix<Scalar> compute_gram(const BasicSampleMatrix<Scalar>& x) const = 0;
};

template <Real Scalar>
using SharedSimilarityOperator = std::shared_ptr<const SimilarityOperator<Scalar>>;

template <Real Scalar>
BasicFeatureMetric<Scalar> make_operator_metric(SharedSimilarityOperator<Scalar> similarity) {
  return [shared = std::move(similarity)](BasicPanelBuffers<Scalar>& buffers) { shared->apply(buffers); };
}

/// An unnormalised S, represented by the sequences' k-mer counts.
template <Real Scalar>
class KmerSimilarity : public SimilarityOperator<Scalar> {
 public:
  [[nodiscard]] virtual BasicVector<Scalar> compute_diagonal() const = 0;
  /// Writes the lower triangle of S.
  virtual void fill_lower(BasicMatrix<Scalar>& similarity) const = 0;
};

/// A stored S.
template <Real Scalar>
class DenseSimilarity final : public SimilarityOperator<Scalar> {
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  explicit DenseSimilarity(BasicMatrix<Scalar> similarity) : similarity_(std::move(similarity)) {}

  void apply(BasicPanelBuffers<Scalar>& buffers) const override {
    buffers.output.resize(similarity_.rows(), panel_width_v<Scalar>);
    similarity_.multiply_panel(buffers.input, buffers.output);
  }

  /// Both products skip the zeros of X, unless over a third of its entries are stored.
  [[nodiscard]] BasicMatrix<Scalar> compute_gram(const Samples& x) const override {
    const typename Samples::Sparse* sparse = x.get_if_sparse();
    const bool should_densify = sparse != nullptr && 3 * sparse->entries.nonZeros() > x.rows() * x.cols();
    const Samples samples = should_densify ? Samples(x.dense()) : x;
    BasicMatrix<Scalar> products =
        compute_metric_products<Scalar>(samples, samples.times(*similarity_.get_if_dense()), {}, true);
    mirror_lower(products);
    return products;
  }

 private:
  Samples similarity_;
};

/// 1 / sqrt(diagonal), or 0 for a sequence with no valid window.
template <Real Scalar>
BasicVector<Scalar> compute_normalising_scales(BasicVector<Scalar> diagonal) {
  for (Index s = 0; s < diagonal.size(); ++s) diagonal[s] = diagonal[s] > 0 ? 1 / std::sqrt(diagonal[s]) : 0;
  return diagonal;
}

/// A KmerSimilarity scaled to a unit diagonal. A sequence with no valid window is similar only to itself.
template <Real Scalar>
class NormalisedSimilarity final : public SimilarityOperator<Scalar> {
 public:
  explicit NormalisedSimilarity(std::unique_ptr<const KmerSimilarity<Scalar>> raw)
      : raw_(std::move(raw)), scales_(compute_normalising_scales(raw_->compute_diagonal())) {
    for (Index s = 0; s < scales_.size(); ++s) {
      if (scales_[s] == 0) windowless_.push_back(s);
    }
  }

  void apply(BasicPanelBuffers<Scalar>& buffers) const override {
    std::vector<BasicPanelRow<Scalar>> unscaled(windowless_.size());
    for (std::size_t i = 0; i < windowless_.size(); ++i) unscaled[i] = buffers.input.row(windowless_[i]);
    for (Index s = 0; s < scales_.size(); ++s) buffers.input.row(s) *= scales_[s];
    raw_->apply(buffers);
    for (Index s = 0; s < scales_.size(); ++s) buffers.output.row(s) *= scales_[s];
    for (std::size_t i = 0; i < windowless_.size(); ++i) buffers.output.row(windowless_[i]) = unscaled[i];
  }

  [[nodiscard]] BasicMatrix<Scalar> compute_gram(const BasicSampleMatrix<Scalar>& x) const override {
    BasicMatrix<Scalar> products = raw_->compute_gram(scale_columns<Scalar>(x, scales_));
    if (windowless_.empty()) return products;
    BasicVector<Scalar> mask = BasicVector<Scalar>::Zero(scales_.size());
    for (const Index s : windowless_) mask[s] = 1;
    products += compute_inner_products<Scalar>(scale_columns<Scalar>(x, mask));
    return products;
  }

 private:
  std::unique_ptr<const KmerSimilarity<Scalar>> raw_;
  BasicVector<Scalar> scales_;
  Indices windowless_;
};

}  // namespace lichen::detail
