#pragma once

#include <concepts>
#include <memory>
#include <utility>
#include <variant>

#include <lichen/core/memory.hpp>
#include <lichen/kernel/string/exact_matches.hpp>
#include <lichen/kernel/string/near_matches.hpp>
#include <lichen/kernel/string/similarity_operator.hpp>
#include <lichen/kernel/string/string_kernel.hpp>

namespace lichen {

/// Options of a string kernel's similarity matrix S.
struct SimilarityOptions {
  /// Scale S to a unit diagonal. A sequence with no valid window is then similar only to itself.
  bool normalise = true;
};

namespace detail {

/// Makes the forms of a string kernel's S. Only the algorithms that the constructor's argument type can
/// require are instantiated.
template <Real Scalar>
class SimilarityFactory {
 public:
  template <StringKernelType K>
  SimilarityFactory(const K& string_kernel, SimilarityOptions similarity_options)
      : kernel_(string_kernel), options_(similarity_options), count_kmers_(count_kmers<K>) {
    validate_string_kernel(kernel_);
  }

  [[nodiscard]] const StringKernel& kernel() const { return kernel_; }
  [[nodiscard]] SimilarityOptions options() const { return options_; }

  [[nodiscard]] BasicMatrix<Scalar> compute_matrix(const Sequences& sequences) const {
    raise_mmap_threshold();
    const Index size = sequences.size();
    BasicMatrix<Scalar> similarity = allocate_pairwise<Scalar>(size, size);
    count_kmers_(SequenceText(sequences), kernel_)->fill_lower(similarity);
    if (options_.normalise) {
      const BasicVector<Scalar> scales = compute_normalising_scales<Scalar>(similarity.diagonal());
      for (Index j = 0; j < size; ++j) {
        similarity(j, j) = 1;
        for (Index i = j + 1; i < size; ++i) similarity(i, j) *= scales[i] * scales[j];
      }
    }
    mirror_lower(similarity);
    return similarity;
  }

  /// S without forming it.
  [[nodiscard]] SharedSimilarityOperator<Scalar> make_implicit_operator(const Sequences& sequences) const {
    raise_mmap_threshold();
    KmerCounts raw = count_kmers_(SequenceText(sequences), kernel_);
    if (!options_.normalise) return raw;
    return std::make_shared<const NormalisedSimilarity<Scalar>>(std::move(raw));
  }

 private:
  using KmerCounts = std::unique_ptr<const KmerSimilarity<Scalar>>;

  template <StringKernelType K>
  static KmerCounts count_kmers(const SequenceText& text, const StringKernel& string_kernel) {
    if constexpr (std::same_as<K, StringKernel>) {
      return std::holds_alternative<Mismatch>(string_kernel) ? count_kmers<Mismatch>(text, string_kernel)
                                                             : count_kmers<GappyPair>(text, string_kernel);
    } else if constexpr (std::same_as<K, Mismatch>) {
      return std::make_unique<const NearMatches<Scalar>>(text, std::get<Mismatch>(string_kernel));
    } else {
      return std::make_unique<const ExactMatches<Scalar>>(text, string_kernel);
    }
  }

  StringKernel kernel_;
  SimilarityOptions options_;
  KmerCounts (*count_kmers_)(const SequenceText&, const StringKernel&);
};

}  // namespace detail

/// The similarity S between every pair of sequences.
template <Real Scalar = double, StringKernelType K>
BasicMatrix<Scalar> similarity_matrix(const K& kernel, const Sequences& sequences,
                                      SimilarityOptions options = {}) {
  return detail::SimilarityFactory<Scalar>(kernel, options).compute_matrix(sequences);
}

/// Multiplication by that S without forming it, in memory proportional to the sequences' total length.
template <Real Scalar = double, StringKernelType K>
BasicFeatureMetric<Scalar> make_similarity_metric(const K& kernel, const Sequences& sequences,
                                                  SimilarityOptions options = {}) {
  return detail::make_operator_metric<Scalar>(
      detail::SimilarityFactory<Scalar>(kernel, options).make_implicit_operator(sequences));
}

}  // namespace lichen
