#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <variant>
#include <vector>

#include <lichen/kernel/string/similarity_operator.hpp>
#include <lichen/kernel/string/string_kernel.hpp>
#include <lichen/kernel/string/windows.hpp>

namespace lichen::detail {

/// The spectrum and gappy-pair similarity S = F F', where F holds the sequences' counts of windows.
///
/// F is stored as an inverted index, with a posting list for each window, and compressed without changing S:
/// a window in one sequence only adds to the diagonal, and consecutive windows with equal postings are one
/// weighted list.
template <Real Scalar>
class ExactMatches final : public KmerSimilarity<Scalar> {
  using Column = BasicVector<Scalar>;
  using Postings = BasicSparseRow<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;
  static constexpr Index width = panel_width_v<Scalar>;

 public:
  /// `kernel` is a Spectrum or a GappyPair.
  ExactMatches(const SequenceText& text, const StringKernel& kernel)
      : singleton_diagonal_(Column::Zero(text.sequence_count())), diagonal_(singleton_diagonal_) {
    const int k = get_kmer_length(kernel);
    const WindowIds kmers = index_kmers(text, k);
    const auto* gappy = std::get_if<GappyPair>(&kernel);
    storage_ = std::vector<BasicSparseMatrix<Scalar>>(gappy != nullptr ? gappy->max_gap + 1 : 1);
    if (gappy == nullptr) {
      add_windows(count_occurrences<Scalar>(text, kmers), storage_[0]);
      return;
    }
    for (int gap = 0; gap <= gappy->max_gap; ++gap) {
      throw_if_cancelled();
      add_windows(count_occurrences<Scalar>(text, index_window_pairs(text, kmers, k + gap, 2 * k + gap)),
                  storage_[gap]);
    }
  }

  [[nodiscard]] Column compute_diagonal() const override { return diagonal_; }

  void apply(BasicPanelBuffers<Scalar>& buffers) const override { apply_lists(size(), buffers); }

  /// A list costs two passes over its postings for each panel of samples. For a long list it is cheaper to
  /// form its column of X F from the non-zeros of X, and then use the dense product.
  [[nodiscard]] BasicMatrix<Scalar> compute_gram(const Samples& x) const override {
    const Index max_length = compute_max_panel_list_length(x);
    BasicMatrix<Scalar> products = compute_metric_products<Scalar>(
        x, x, [&](BasicPanelBuffers<Scalar>& buffers) { apply_lists(max_length, buffers); }, true);
    const Indices long_lists =
        find_indices(std::ssize(lists_), [&](Index i) { return lists_[i].postings.size() > max_length; });
    BasicSparseMatrix<Scalar> by_feature;
    if (!long_lists.empty()) transpose_sparse(x.get_if_sparse()->entries).swap(by_feature);
    const Blocks blocks{std::ssize(long_lists), 512};
    for (Index block = 0; block < blocks.count(); ++block) {
      BasicMatrix<Scalar> factor(x.rows(), blocks[block].size);
      const Blocks tasks{factor.cols(), 16};
      parallel_for(tasks.count(), [&](Index task) {
        for (Index i = tasks[task].begin; i < tasks[task].end(); ++i) {
          const PostingList& list = lists_[long_lists[blocks[block].begin + i]];
          compute_factor_column(*x.get_if_sparse(), by_feature, list,
                                {factor.data() + i * x.rows(), x.rows()});
        }
      });
      add_lower_product(products, factor, factor.transpose());
    }
    mirror_lower(products);
    return products;
  }

  /// A panel of columns at a time. A list costs one row update per posting for each panel that it intersects,
  /// which suits both the long lists of small k and the short ones of large k.
  void fill_lower(BasicMatrix<Scalar>& similarity) const override {
    const Blocks panels{size(), width};
    const std::vector<std::vector<ListOffset>> offsets = find_panel_offsets(panels.count());
    parallel_for_with<BasicPanel<Scalar>>(
        "Comparing sequences", panels.count(), [&](Index panel, BasicPanel<Scalar>& sums) {
          const Range columns = panels[panel];
          sums.resize(size(), width);
          std::fill(sums.data() + columns.begin * width, sums.data() + sums.size(), Scalar{0});
          for (const ListOffset& offset : offsets[panel]) {
            const auto& [postings, weight] = lists_[offset.list];
            const Postings suffix{postings.columns.subspan(offset.first),
                                  postings.values.subspan(offset.first)};
            BasicPanelRow<Scalar> counts = BasicPanelRow<Scalar>::Zero();
            for (Index i = 0; i < suffix.size() && suffix.columns[i] < columns.end(); ++i) {
              counts[suffix.columns[i] - columns.begin] = weight * suffix.values[i];
            }
            scatter(suffix, counts, sums);
          }
          store_lower(sums, columns, similarity);
        });
    for (Index s = 0; s < size(); ++s) similarity(s, s) = diagonal_[s];
  }

 private:
  struct PostingList {
    Postings postings;
    Scalar weight = 1;
  };

  /// The first posting of a list that lies in a panel.
  struct ListOffset {
    int list;
    int first;
  };

  [[nodiscard]] Index size() const { return diagonal_.size(); }

  /// The new lists point into `storage`.
  void add_windows(const BasicSparseMatrix<Scalar>& occurrences, BasicSparseMatrix<Scalar>& storage) {
    Indices listed_windows;
    Postings previous;
    for (Index window = 0; window < occurrences.rows(); ++window) {
      const Postings postings = get_row_entries(occurrences, window);
      for (Index i = 0; i < postings.size(); ++i)
        diagonal_[postings.columns[i]] += postings.values[i] * postings.values[i];
      if (postings.size() == 1) {
        singleton_diagonal_[postings.columns[0]] += postings.values[0] * postings.values[0];
      } else if (std::ranges::equal(postings.columns, previous.columns) &&
                 std::ranges::equal(postings.values, previous.values)) {
        lists_.back().weight += 1;
      } else {
        listed_windows.push_back(window);
        lists_.emplace_back();
        previous = postings;
      }
    }
    select_rows<Scalar>(occurrences, listed_windows).swap(storage);
    const std::span<PostingList> added = std::span(lists_).last(listed_windows.size());
    for (Index i = 0; i < std::ssize(added); ++i) added[i].postings = get_row_entries(storage, i);
  }

  /// Skips the lists with more than `max_length` postings.
  void apply_lists(Index max_length, BasicPanelBuffers<Scalar>& buffers) const {
    buffers.output.resize(size(), width);
    prefer_huge_pages(buffers.output.data(), buffers.output.size());
    for (Index s = 0; s < size(); ++s) buffers.output.row(s) = singleton_diagonal_[s] * buffers.input.row(s);
    for (const auto& [postings, weight] : lists_) {
      if (postings.size() <= max_length)
        scatter(postings, weight * gather(postings, buffers.input), buffers.output);
    }
  }

  /// The list length at which both methods of compute_gram() cost the same, from their times in nanoseconds.
  [[nodiscard]] Index compute_max_panel_list_length(const Samples& x) const {
    if (x.get_if_sparse() == nullptr) return size();
    const auto sample_count = static_cast<double>(x.rows());
    const double entries_per_feature =
        static_cast<double>(x.get_if_sparse()->entries.nonZeros()) / static_cast<double>(size());
    const double saving_per_posting = 3 * sample_count / width - (5 + 0.7 * entries_per_feature);
    const double product_cost = sample_count * sample_count / (5 * width) + sample_count / 2;
    return saving_per_posting > 0 ? static_cast<Index>(product_cost / saving_per_posting) : size();
  }

  /// Sets `output` to the list's column of X F. `by_feature` is the transpose of `x.entries`.
  static void compute_factor_column(const typename Samples::Sparse& x,
                                    const BasicSparseMatrix<Scalar>& by_feature, const PostingList& list,
                                    Eigen::Map<Column> output) {
    const Postings& postings = list.postings;
    std::fill_n(output.data(), output.size(), Scalar{0});
    for (Index i = 0; i < postings.size(); ++i)
      add_scaled(get_row_entries(by_feature, postings.columns[i]), postings.values[i], output.data());
    for (Index term = 0; term < x.right.cols(); ++term) {
      double sum = 0;
      for (Index i = 0; i < postings.size(); ++i)
        sum += postings.values[i] * x.right(postings.columns[i], term);
      output += static_cast<Scalar>(sum) * x.left.col(term);
    }
    output *= std::sqrt(list.weight);
  }

  [[nodiscard]] std::vector<std::vector<ListOffset>> find_panel_offsets(Index panel_count) const {
    std::vector<std::vector<ListOffset>> offsets(panel_count);
    for (int list = 0; list < std::ssize(lists_); ++list) {
      const std::span<const int> sequences = lists_[list].postings.columns;
      for (int i = 0; i < std::ssize(sequences); ++i) {
        const Index panel = sequences[i] / width;
        if (i == 0 || panel != sequences[i - 1] / width) offsets[panel].push_back({list, i});
      }
    }
    return offsets;
  }

  /// The postings of each gap.
  std::vector<BasicSparseMatrix<Scalar>> storage_;
  std::vector<PostingList> lists_;
  /// The part of the diagonal from windows that occur in one sequence only.
  Column singleton_diagonal_;
  Column diagonal_;
};

}  // namespace lichen::detail
