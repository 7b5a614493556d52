#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <lichen/forest/training.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// A fitted random forest. A prediction is the mean over trees of the leaf's class fractions, or of its mean
/// response. `Scalar` is the type of samples and predictions: thresholds, leaf values and sums are double for
/// either type. Copies share their trees.
template <Real Scalar>
class BasicForestFit {
 public:
  /// The predictions for each training sample by the trees whose bag excludes it.
  struct OutOfBag {
    /// NaN for a sample that is in every bag.
    BasicMatrix<Scalar> predictions{};
    /// The misclassification rate or the mean squared error. NaN if every sample is in every bag.
    double error = 0;
  };

  /// Takes at least one tree, each over `feature_count` features.
  BasicForestFit(std::vector<DecisionTree> trees, Index feature_count, const ForestOptions& options,
                 OutOfBag out_of_bag)
      : trees_(std::make_shared<const std::vector<DecisionTree>>(std::move(trees))),
        feature_count_(feature_count),
        options_(options),
        out_of_bag_(std::move(out_of_bag)) {
    require(!trees_->empty(), DiagnosticCode::empty_input, "trees",
            "`trees` is empty, expected at least 1 tree");
  }

  /// The trees, in the order of their random streams.
  [[nodiscard]] const std::vector<DecisionTree>& trees() const { return *trees_; }
  /// The number of features that predict() expects.
  [[nodiscard]] Index features() const { return feature_count_; }
  /// The number of columns that predict() returns.
  [[nodiscard]] Index output_count() const { return trees().front().output_count; }
  /// The options, with the `mtry` and `node_size` that were used.
  [[nodiscard]] const ForestOptions& options() const { return options_; }
  /// The out-of-bag predictions and error.
  [[nodiscard]] const OutOfBag& out_of_bag() const { return out_of_bag_; }

  /// One column of probabilities per level of the training labels, or one column of numbers.
  [[nodiscard]] BasicMatrix<Scalar> predict(const BasicSampleMatrix<Scalar>& x) const {
    require_size("x", "features", x.cols(), feature_count_);
    BasicMatrix<Scalar> predictions(x.rows(), output_count());
    const auto tree_count = static_cast<double>(trees().size());
    const Blocks blocks{x.rows(), std::clamp<Index>((Index{1} << 19) / feature_count_, 16, 512)};
    parallel_for(blocks.count(), [&](Index block) {
      const Range rows = blocks[block];
      const BasicMatrix<Scalar> values = x.dense_rows(rows);
      const auto goes_right = [&](const DecisionTree::Node& node, Index i) {
        return static_cast<double>(values(i, node.feature)) > node.threshold;
      };
      std::vector<double> sums(rows.size * predictions.cols());
      for (const DecisionTree& tree : trees()) {
        tree.route_rows(rows.size, goes_right, [&](Index i, const double* leaf_values) {
          for (Index k = 0; k < tree.output_count; ++k) sums[k * rows.size + i] += leaf_values[k];
        });
      }
      for (Index k = 0; k < predictions.cols(); ++k) {
        for (Index i = 0; i < rows.size; ++i)
          predictions(rows.begin + i, k) = static_cast<Scalar>(sums[k * rows.size + i] / tree_count);
      }
    });
    return predictions;
  }

 private:
  std::shared_ptr<const std::vector<DecisionTree>> trees_;
  Index feature_count_;
  ForestOptions options_;
  OutOfBag out_of_bag_;
};

/// A fitted forest over double samples.
using ForestFit = BasicForestFit<double>;

namespace detail::trees {

/// `predictions` is column-major. A tie for the most probable class counts as a uniform random choice.
inline double compute_out_of_bag_error(std::span<const double> predictions, const Response& response) {
  const Index sample_count = std::ssize(predictions) / response.output_count();
  double total_error = 0;
  double out_of_bag_count = 0;
  for (Index i = 0; i < sample_count; ++i) {
    if (std::isnan(predictions[i])) continue;
    ++out_of_bag_count;
    if (response.class_count == 0) {
      total_error += std::pow(predictions[i] - response.numbers[i], 2);
      continue;
    }
    const double true_class_probability = predictions[response.classes[i] * sample_count + i];
    bool is_maximum = true;
    double tie_count = 0;
    for (Index k = 0; k < response.class_count; ++k) {
      const double probability = predictions[k * sample_count + i];
      is_maximum = is_maximum && probability <= true_class_probability;
      tie_count += probability == true_class_probability ? 1 : 0;
    }
    total_error += is_maximum ? 1 - 1 / tie_count : 1;
  }
  return total_error / out_of_bag_count;
}

template <Real Scalar>
BasicForestFit<Scalar> grow_forest(const RankedData<Scalar>& data, const Outcome& outcome,
                                   const ForestOptions& options) {
  const Index sample_count = data.sample_count();
  const ForestContext<Scalar> context =
      make_forest_context(data, outcome, all_indices(sample_count), options);
  const Index output_count = context.response.output_count();
  std::vector<DecisionTree> grown_trees(options.trees);
  // An extra column of the sums counts the trees for which each sample is out of bag.
  const auto add_tree = [&](Grower<Scalar>& grower, Index tree_index, double* sums) {
    grown_trees[tree_index] = grower.grow_tree(tree_index);
    const Indices rows = grower.find_out_of_bag_rows();
    grower.predict(rows, [&](Index i, const double* values) {
      for (Index k = 0; k < output_count; ++k) sums[k * sample_count + rows[i]] += values[k];
      ++sums[output_count * sample_count + rows[i]];
    });
  };
  std::vector<double> means =
      average_over_trees("Growing trees", context, sample_count * (output_count + 1), add_tree);
  const std::span<double> predictions = std::span(means).first(sample_count * output_count);
  for (Index i = 0; i < std::ssize(predictions); ++i)
    predictions[i] /= means[output_count * sample_count + i % sample_count];
  return {std::move(grown_trees),
          data.feature_count(),
          context.options,
          {to_matrix<Scalar>(predictions, output_count),
           compute_out_of_bag_error(predictions, context.response)}};
}

template <Real Scalar>
FoldPredictor make_fold_predictor(std::shared_ptr<const RankedData<Scalar>> data,
                                  const ForestOptions& options) {
  return [data = std::move(data), options](const Outcome& outcome, const Fold& fold) {
    require_fold_rows(fold.held_out, data->sample_count());
    const ForestContext<Scalar> context = make_forest_context(*data, outcome, fold.training, options);
    return to_matrix<double>(predict_rows(context, fold.held_out), context.response.output_count());
  };
}

}  // namespace detail::trees

/// Breiman's (2001) random forest, for classification or regression. The float form reads float samples
/// without converting them, and grows the same trees as the double form does from the same values.
template <Real Scalar>
class BasicRandomForest {
 public:
  /// Throws InputError if an option is out of range.
  explicit BasicRandomForest(const ForestOptions& options = {}) : options_(options) { options_.validate(); }

  /// Grows the trees, and computes the out-of-bag predictions.
  [[nodiscard]] BasicForestFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) const {
    return detail::trees::grow_forest(detail::trees::rank_samples(x), outcome, options_);
  }

  /// Ranks `x` once, for all folds and permutations.
  [[nodiscard]] FoldPredictor make_fold_predictor(const BasicSampleMatrix<Scalar>& x) const {
    using RankedData = detail::trees::RankedData<Scalar>;
    return detail::trees::make_fold_predictor(
        std::make_shared<const RankedData>(detail::trees::rank_samples(x)), options_);
  }

 private:
  ForestOptions options_;
};

/// A random forest over double samples.
using RandomForest = BasicRandomForest<double>;

}  // namespace lichen
