#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lichen/kernel/string/hamming_neighbours.hpp>
#include <lichen/kernel/string/hamming_transform.hpp>
#include <lichen/kernel/string/similarity_operator.hpp>
#include <lichen/kernel/string/windows.hpp>

namespace lichen::detail {

/// The mismatch similarity S = F W F', where F counts k-mers and W depends only on their Hamming distance.
template <Real Scalar>
class NearMatches final : public KmerSimilarity<Scalar> {
  using Block = BasicMatrix<Scalar>;
  using Buffers = BasicPanelBuffers<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;
  static constexpr Index width = panel_width_v<Scalar>;

 public:
  NearMatches(const SequenceText& text, Mismatch kernel)
      : weights_(count_kmers_and_make_weights(text, kernel)) {}

  void apply(Buffers& buffers) const override {
    buffers.scratch.setZero(counts_.cols(), width);
    for (Index s = 0; s < size(); ++s)
      scatter(get_row_entries(counts_, s), buffers.input.row(s), buffers.scratch);
    apply_weights_and_counts({0, size()}, buffers);
  }

  /// If there are few k-mers, forms X F from the non-zeros of X and then uses the dense product.
  [[nodiscard]] Block compute_gram(const Samples& x) const override {
    const auto* transform = std::get_if<HammingTransform<Scalar>>(&weights_);
    const Index entry_count = x.rows() * counts_.cols();
    if (transform == nullptr || x.get_if_sparse() == nullptr ||
        entry_count > std::min(max_entry_count, 10 * counts_.nonZeros())) {
      return compute_inner_products<Scalar>(
          x, BasicFeatureMetric<Scalar>([this](Buffers& buffers) { apply(buffers); }));
    }
    const Block totals = compute_kmer_totals(*x.get_if_sparse());
    Block products = allocate_pairwise<Scalar>(x.rows(), x.rows());
    products.setZero();
    const Blocks blocks{x.rows(), 384};
    for (Index block = 0; block < blocks.count(); ++block) {
      const auto [first, column_count] = blocks[block];
      const Block weighted = apply_transform(*transform, totals.middleCols(first, column_count));
      add_lower_product(products.block(first, first, x.rows() - first, column_count),
                        totals.rightCols(x.rows() - first).transpose(), weighted);
    }
    mirror_lower(products);
    return products;
  }

  void fill_lower(Block& similarity) const override {
    for_each_similarity_panel(true, [&](Range columns, const BasicPanel<Scalar>& panel) {
      store_lower(panel, columns, similarity);
    });
  }

  [[nodiscard]] BasicVector<Scalar> compute_diagonal() const override {
    BasicVector<Scalar> diagonal(size());
    if (const auto* neighbours = std::get_if<HammingNeighbours<Scalar>>(&weights_)) {
      parallel_for_with<std::vector<Scalar>>({}, size(), [&](Index s, std::vector<Scalar>& dense) {
        diagonal[s] =
            static_cast<Scalar>(neighbours->compute_self_similarity(get_row_entries(counts_, s), dense));
      });
      return diagonal;
    }
    for_each_similarity_panel(false, [&](Range columns, const BasicPanel<Scalar>& panel) {
      for (Index i = 0; i < columns.size; ++i) diagonal[columns.begin + i] = panel(columns.begin + i, i);
    });
    return diagonal;
  }

 private:
  using Weights = std::variant<HammingTransform<Scalar>, HammingNeighbours<Scalar>>;
  using SparseIterator = typename BasicSparseMatrix<Scalar>::InnerIterator;

  /// The largest X F that is formed: 270 MB of doubles.
  static constexpr Index max_entry_count = Index{1} << 25;

  [[nodiscard]] Index size() const { return counts_.rows(); }

  /// (X F)'.
  [[nodiscard]] Block compute_kmer_totals(const typename Samples::Sparse& x) const {
    Block term_totals = Block::Zero(counts_.cols(), x.right.cols());
    for (Index term = 0; term < term_totals.cols(); ++term) {
      for (Index s = 0; s < size(); ++s)
        add_scaled(get_row_entries(counts_, s), x.right(s, term), &term_totals(0, term));
    }
    Block totals = compute_product(term_totals, x.left.transpose());
    parallel_for(totals.cols(), [&](Index sample) {
      for (SparseIterator entry(x.entries, sample); entry; ++entry)
        add_scaled(get_row_entries(counts_, entry.col()), entry.value(), &totals(0, sample));
    });
    return totals;
  }

  /// W * columns.
  static Block apply_transform(const HammingTransform<Scalar>& transform,
                               const BasicMatrixView<Scalar>& columns) {
    Block weighted = allocate_pairwise<Scalar>(columns.rows(), columns.cols());
    const Blocks panels{columns.cols(), width};
    parallel_for_with<Buffers>({}, panels.count(), [&](Index panel, Buffers& buffers) {
      const auto [first, column_count] = panels[panel];
      buffers.input.setZero(columns.rows(), width);
      buffers.input.leftCols(column_count) = columns.middleCols(first, column_count);
      transform.apply(buffers.input, buffers.scratch);
      weighted.middleCols(first, column_count) = buffers.input.leftCols(column_count) / transform.scale();
    });
    return weighted;
  }

  /// Selects the cheaper form of W, and sets counts_ with that form's k-mer IDs.
  Weights count_kmers_and_make_weights(const SequenceText& text, Mismatch kernel) {
    const double possible_count = std::pow(text.alphabet_size, kernel.k);
    const std::string job = "kernel '" + format_kernel_name(kernel) + '\'';
    constexpr std::string_view remedy = "Use a smaller K or M, or fewer sequences";
    constexpr double row_bytes = width * sizeof(Scalar);
    if (possible_count > 0x1p16) {
      const WindowIds kmers = index_kmers(text, kernel.k);
      const KmerPlanes planes(text, kmers, kernel.k);
      const double pair_count = planes.estimate_pair_count(2 * kernel.mismatches);
      if (possible_count > 0x1p24 || pair_count < 2 * kernel.k * possible_count) {
        constexpr double pair_bytes = 1.5 * (sizeof(int) + sizeof(Scalar));
        require_memory("kernel", pair_bytes * pair_count + 2 * row_bytes * kmers.count * get_thread_count(),
                       job, remedy);
        transpose_sparse(count_occurrences<Scalar>(text, kmers)).swap(counts_);
        return HammingNeighbours<Scalar>(planes, kernel, text.alphabet_size);
      }
      require_memory("kernel", possible_count * row_bytes * get_thread_count(), job, remedy);
    }
    WindowIds kmers{make_large_vector(text.size(), 0), static_cast<int>(std::lround(possible_count))};
    for (Index position = 0; position < text.size(); ++position) {
      int id = text.valid_lengths[position] < kernel.k ? WindowIds::none : 0;
      for (int i = 0; i < kernel.k && id != WindowIds::none; ++i)
        id = id * text.alphabet_size + text.codes[position + i];
      kmers.by_position[position] = id;
    }
    transpose_sparse(count_occurrences<Scalar>(text, kmers)).swap(counts_);
    return HammingTransform<Scalar>(kernel, text.alphabet_size);
  }

  /// Sets `rows` of buffers.output to those of F W buffers.scratch.
  void apply_weights_and_counts(Range rows, Buffers& buffers) const {
    std::visit(
        [&](const auto& weights) {
          weights.apply(buffers.scratch, buffers.input);
          buffers.output.resize(size(), width);
          for (Index s = rows.begin; s < rows.end(); ++s) {
            buffers.output.row(s) = gather(get_row_entries(counts_, s), buffers.scratch) / weights.scale();
          }
        },
        weights_);
  }

  /// Computes each panel of columns of S: its diagonal block and, if `include_lower_rows`, the rows below it.
  template <std::invocable<Range, const BasicPanel<Scalar>&> Consume>
  void for_each_similarity_panel(bool include_lower_rows, const Consume& consume) const {
    const Blocks panels{size(), width};
    parallel_for_with<Buffers>("Comparing sequences", panels.count(), [&](Index panel, Buffers& buffers) {
      const Range columns = panels[panel];
      buffers.scratch.setZero(counts_.cols(), width);
      for (Index i = 0; i < columns.size; ++i) {
        for (SparseIterator kmer(counts_, columns.begin + i); kmer; ++kmer)
          buffers.scratch(kmer.col(), i) = kmer.value();
      }
      apply_weights_and_counts({columns.begin, include_lower_rows ? size() - columns.begin : columns.size},
                               buffers);
      consume(columns, buffers.output);
    });
  }

  BasicSparseMatrix<Scalar> counts_;
  Weights weights_;
};

}  // namespace lichen::detail
