#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <lichen/ensemble/inputs.hpp>
#include <lichen/forest/tree.hpp>

// Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006). Unlike those of RandomForest, they
// take any number of outputs, and no leaf or threshold describes a sample: a leaf has several subjects, and
// the thresholds lie on a grid.

namespace lichen::detail::ensemble {

/// The views of the features and then the covariates, with each value as one of 256 equal bins.
struct BinnedColumns {
  struct Column {
    /// The index in the result of join_tree_inputs.
    std::int32_t input = 0;
    /// Bin b has the values above offset + b * width, up to the next bin. Bin 0 has all lower values too.
    double offset = 0;
    double width = 1;
  };

  Index sample_count = 0;
  /// The number of columns of each view.
  Index feature_count = 0;
  Index covariate_count = 0;
  std::vector<Column> columns{};
  std::vector<std::uint8_t> bins{};

  [[nodiscard]] const std::uint8_t* get_bins(Index column) const { return &bins[column * sample_count]; }
};

template <Double Scalar>
BasicSparseMatrix<Scalar> join_tree_inputs(const BlockViews& features, const BlockViews& covariates) {
  return join_columns<Scalar>(join_columns<Scalar>(features[View::quantile], features[View::logarithm]),
                              join_columns<Scalar>(features[View::root], covariates[View::logarithm]));
}

/// Appends the `selected` columns of `view`, which starts at the input `first_input`.
template <Double Scalar>
void append_binned_columns(const BasicSparseMatrix<Scalar>& view, const Indices& selected, Index first_input,
                           BinnedColumns& binned) {
  const BasicSparseMatrix<Scalar> by_column = transpose_sparse(view);
  for (const Index j : selected) {
    const BasicSparseRow<Scalar> entries = get_row_entries(by_column, j);
    const auto [minimum, high] = std::ranges::minmax(entries.values);
    const Scalar low = entries.size() < view.rows() ? 0 : minimum;
    // Both are on a coarse grid, since the range is that of two samples.
    const Scalar width = high > low ? std::exp2(std::ceil(2 * std::log2((high - low) / 240)) / 2) : 1;
    const Scalar offset = 16 * width * std::floor(low / (16 * width));
    std::uint8_t* const bins = &binned.bins[binned.columns.size() * view.rows()];
    for (Index e = 0; e < entries.size(); ++e) {
      bins[entries.columns[e]] = static_cast<std::uint8_t>(
          std::clamp<Scalar>(std::ceil((entries.values[e] - offset) / width) - 1, 0, 255));
    }
    binned.columns.push_back({static_cast<std::int32_t>(first_input + j), offset, width});
  }
}

/// A large and very sparse table keeps its most prevalent features, so that memory follows its non-zeros.
template <Double Scalar>
BinnedColumns bin_columns(const BlockViews& features, const BlockViews& covariates) {
  const BasicSparseMatrix<Scalar>& values = features[View::root];
  const BasicSparseMatrix<Scalar>& covariate_values = covariates[View::logarithm];
  Indices prevalences(values.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    for (const int j : get_row_entries(values, i).columns) ++prevalences[j];
  }
  Indices selected = all_indices(values.cols());
  std::ranges::stable_sort(selected, std::greater(), [&](Index j) { return prevalences[j]; });
  selected.resize(
      std::min(values.cols(), std::max<Index>(Index{1} << 24, 16 * values.nonZeros()) / values.rows()));
  BinnedColumns binned{values.rows(), std::ssize(selected), covariate_values.cols()};
  binned.bins.resize((3 * binned.feature_count + binned.covariate_count) * binned.sample_count);
  for (Index view = 0; view < 3; ++view)
    append_binned_columns<Scalar>(features.matrices[view], selected, view * values.cols(), binned);
  append_binned_columns(covariate_values, all_indices(binned.covariate_count), 3 * values.cols(), binned);
  return binned;
}

struct TreeShape {
  /// The number of features that each node draws, with replacement.
  Index candidate_count = 1;
  Index min_leaf_size = min_subject_count;
  Index max_depth = 64;
};

/// Grows one tree, and predicts every sample.
class TreeGrower {
 public:
  /// `responses` has a row per sample.
  TreeGrower(const BinnedColumns& binned, const Targets& targets, const Matrix& responses, TreeShape shape,
             View view, RandomStream random)
      : binned_(binned),
        targets_(targets),
        responses_(responses),
        shape_(shape),
        first_column_(std::to_underlying(view) * binned.feature_count),
        random_(random),
        tree_{.nodes = std::vector<DecisionTree::Node>(1), .output_count = responses.cols()},
        predictions_(responses.rows(), responses.cols()) {}

  /// Fits the samples `bag`, and also predicts `others`. Reorders both.
  void grow(std::span<Index> bag, std::span<Index> others) {
    node_bins_.resize(bag.size());
    node_responses_.resize(bag.size() * responses_.cols());
    grow_node(0, bag, others, 0);
  }

  [[nodiscard]] DecisionTree& get_tree() { return tree_; }
  [[nodiscard]] const Matrix& get_predictions() const { return predictions_; }

 private:
  struct Split {
    Index column = -1;
    int bin = 0;
    double gain = 0;
  };

  void grow_node(Index index, std::span<Index> bag, std::span<Index> others, Index depth) {
    std::vector<double> means(responses_.cols());
    for (Index k = 0; k < responses_.cols(); ++k) {
      for (const Index i : bag) means[k] += responses_(i, k);
      means[k] /= static_cast<double>(bag.size());
    }
    const bool is_terminal = std::ssize(bag) < 2 * shape_.min_leaf_size || depth == shape_.max_depth;
    const Split split = is_terminal || !quantise_responses(bag, means) ? Split{} : find_split(bag);
    if (split.column < 0) return add_leaf(index, bag, others, means);
    const BinnedColumns::Column& column = binned_.columns[split.column];
    const auto left_child = static_cast<std::int32_t>(tree_.nodes.size());
    tree_.nodes[index] = {column.offset + (split.bin + 1) * column.width, column.input, left_child,
                          static_cast<std::int32_t>(bag.size())};
    tree_.nodes.resize(tree_.nodes.size() + 2);
    const std::size_t bag_count = partition_rows(bag, split);
    const std::size_t other_count = partition_rows(others, split);
    grow_node(left_child, bag.first(bag_count), others.first(other_count), depth + 1);
    grow_node(left_child + 1, bag.subspan(bag_count), others.subspan(other_count), depth + 1);
  }

  void add_leaf(Index index, std::span<const Index> bag, std::span<const Index> others,
                const std::vector<double>& means) {
    tree_.nodes[index] = {.next = static_cast<std::int32_t>(tree_.values.size() / means.size()),
                          .weight = static_cast<std::int32_t>(bag.size())};
    for (Index k = 0; k < std::ssize(means); ++k) {
      const double value = tree_.values.emplace_back(round_parameter(means[k]));
      for (const Index i : bag) predictions_(i, k) = value;
      for (const Index i : others) predictions_(i, k) = value;
    }
  }

  /// Moves the rows of the left child to the front, and returns their number.
  [[nodiscard]] std::size_t partition_rows(std::span<Index> rows, const Split& split) const {
    const std::uint8_t* const bins = binned_.get_bins(split.column);
    std::size_t left_count = 0;
    for (Index& row : rows) {
      const bool is_left = bins[row] <= split.bin;
      std::swap(row, rows[left_count]);
      left_count += is_left ? 1 : 0;
    }
    return left_count;
  }

  /// Stores the centred responses as integers, whose sums vectorise. Returns false if they are constant.
  bool quantise_responses(std::span<const Index> bag, const std::vector<double>& means) {
    double magnitude = 0;
    for (Index k = 0; k < responses_.cols(); ++k) {
      for (const Index i : bag) magnitude += std::abs(responses_(i, k) - means[k]);
    }
    if (magnitude < 1e-9) return false;
    const double scale = 0x1p30 / magnitude;
    std::int32_t* output = node_responses_.data();
    for (Index k = 0; k < responses_.cols(); ++k) {
      for (const Index i : bag) *output++ = static_cast<std::int32_t>((responses_(i, k) - means[k]) * scale);
    }
    return true;
  }

  /// Each node also draws a covariate, which would otherwise be lost among the features.
  Split find_split(std::span<const Index> bag) {
    Split best;
    for (Index draw = 0; draw < shape_.candidate_count && binned_.feature_count > 0; ++draw)
      try_column(first_column_ + random_.uniform_index(binned_.feature_count), bag, best);
    if (binned_.covariate_count > 0)
      try_column(3 * binned_.feature_count + random_.uniform_index(binned_.covariate_count), bag, best);
    return best;
  }

  void try_column(Index column, std::span<const Index> bag, Split& best) {
    const std::uint8_t* const bins = binned_.get_bins(column);
    std::int32_t* const gathered = node_bins_.data();
    const Index size = std::ssize(bag);
    std::int32_t low = 255;
    std::int32_t high = 0;
    for (Index i = 0; i < size; ++i) {
      gathered[i] = bins[bag[i]];
      low = std::min(low, gathered[i]);
      high = std::max(high, gathered[i]);
    }
    if (low == high) return;
    const auto bin = static_cast<std::int32_t>(low + random_.uniform_index(high - low));
    std::int32_t left_count = 0;
    double squares = 0;
    for (Index k = 0; k < responses_.cols(); ++k) {
      const std::int32_t* const responses = &node_responses_[k * size];
      std::int32_t sum = 0;
      left_count = 0;
      for (Index i = 0; i < size; ++i) {
        const auto is_left = static_cast<std::int32_t>(gathered[i] <= bin);
        sum += responses[i] & -is_left;
        left_count += is_left;
      }
      squares += static_cast<double>(sum) * sum;
    }
    if (std::min<Index>(left_count, size - left_count) < shape_.min_leaf_size) return;
    const double gain = squares / static_cast<double>(left_count * (size - left_count));
    if (gain > best.gain && has_enough_subjects(targets_, bag, [&](Index i) { return bins[i] <= bin; }) &&
        has_enough_subjects(targets_, bag, [&](Index i) { return bins[i] > bin; }))
      best = {column, bin, gain};
  }

  const BinnedColumns& binned_;
  const Targets& targets_;
  const Matrix& responses_;
  TreeShape shape_;
  Index first_column_;
  RandomStream random_;
  DecisionTree tree_;
  Matrix predictions_;
  std::vector<std::int32_t> node_bins_;
  std::vector<std::int32_t> node_responses_;
};

}  // namespace lichen::detail::ensemble
