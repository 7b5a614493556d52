#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/importance/feature_sets.hpp>
#include <lichen/importance/tree_scores.hpp>
#include <lichen/importance/tree_shap.hpp>

namespace lichen {

/// The importance measures of a random forest.
enum class ForestScore {
  /// A feature's impurity score minus that of its shadow, a copy with permuted samples (Nembrini, Koenig and
  /// Wright 2018). Its expectation is zero for an uninformative feature.
  corrected,
  /// The decrease in impurity at the feature's splits, per tree. It is biased towards features with many
  /// distinct values.
  impurity,
  /// The increase in a tree's out-of-bag error when the feature is permuted, averaged over trees.
  permutation,
  /// The mean absolute TreeSHAP value over samples and classes.
  shapley
};

/// The names of ForestScore's values.
inline constexpr EnumNames<ForestScore, 4> forest_score_names{
    "score", {"corrected", "impurity", "permutation", "shapley"}};

/// The options of compute_forest_importance.
struct ForestImportanceOptions {
  /// The importance measure.
  ForestScore score = ForestScore::corrected;
  /// The forest that is grown for the scores.
  ForestOptions forest{};
  /// Scores these groups instead of single features. A group's features are permuted jointly. Its other
  /// scores, and its signed Shapley values, are sums over its features.
  std::optional<Groups> groups{};
};

/// Computes importance scores for any number of outcomes of the same samples, which it ranks once.
template <Double Scalar>
class BasicForestScorer {
 public:
  /// Ranks `x`, and for ForestScore::corrected also its shadow features.
  BasicForestScorer(BasicSampleMatrix<Scalar> x, ForestImportanceOptions options)
      : x_(std::move(x)),
        options_(std::move(options)),
        sets_(detail::make_feature_sets(options_.groups, x_.cols())),
        data_(detail::trees::rank_samples(x_)) {
    if (options_.score != ForestScore::corrected) return;
    Indices sources = all_indices(x_.rows());
    RandomStream(options_.forest.seed, "shadows").shuffle(sources);
    data_.append_shadow_features(sources);
  }

  /// Grows a forest for `outcome`, and returns one score per feature or group.
  BasicVector<Scalar> operator()(const Outcome& outcome) const {
    if (options_.score == ForestScore::shapley)
      return compute_shapley_scores(detail::trees::grow_forest(data_, outcome, options_.forest));
    // As in ranger, the default mtry does not count the shadow features.
    const ForestOptions forest =
        detail::trees::resolve_options(options_.forest, x_.cols(), outcome.get_if_labels() != nullptr);
    const Context context =
        detail::trees::make_forest_context(data_, outcome, all_indices(x_.rows()), forest);
    return options_.score == ForestScore::permutation ? compute_permutation_scores(context)
                                                      : compute_impurity_scores(context);
  }

 private:
  using Context = detail::trees::ForestContext<Scalar>;
  using Grower = detail::trees::Grower<Scalar>;
  using Explainer = detail::trees::TreeExplainer<Scalar>;

  [[nodiscard]] BasicVector<Scalar> compute_impurity_scores(const Context& context) const {
    const auto add_tree = [](Grower& grower, Index tree_index, double* sums) {
      detail::trees::add_impurity_decreases(grower.grow_tree(tree_index), sums);
    };
    const std::vector<double> decreases =
        detail::trees::average_over_trees("Scoring features", context, data_.feature_count(), add_tree);
    BasicVector<Scalar> scores = BasicVector<Scalar>::Zero(std::ssize(sets_));
    for (Index set = 0; set < scores.size(); ++set) {
      for (const Index j : sets_[set]) {
        scores[set] +=
            decreases[j] - (options_.score == ForestScore::corrected ? decreases[x_.cols() + j] : 0);
      }
    }
    return scores;
  }

  [[nodiscard]] BasicVector<Scalar> compute_permutation_scores(const Context& context) const {
    require(context.options.replace || context.options.sample_fraction < 1 || context.options.balanced,
            DiagnosticCode::incompatible_options, "sample_fraction",
            "permutation importance needs out-of-bag samples, and sampling without replacement with a "
            "`sample_fraction` of 1 leaves none. Sample with replacement, or lower `sample_fraction`");
    const detail::trees::FeatureSetIndex set_index(sets_, x_.cols());
    const auto add_tree = [&](Grower& grower, Index tree_index, double* sums) {
      const DecisionTree& tree = grower.grow_tree(tree_index);
      RandomStream random(context.options.seed, "out-of-bag permutation", tree_index);
      detail::trees::add_permutation_losses(tree, context, grower.find_out_of_bag_rows(), set_index, random,
                                            sums);
    };
    return detail::trees::to_matrix<Scalar>(
        detail::trees::average_over_trees("Scoring features", context, set_index.set_count(), add_tree), 1);
  }

  [[nodiscard]] BasicVector<Scalar> compute_shapley_scores(const BasicForestFit<Scalar>& forest) const {
    BasicMatrix<Scalar> batch_sums =
        BasicMatrix<Scalar>::Zero(std::ssize(sets_), Blocks{x_.rows(), Explainer::batch_size}.count());
    const auto add_batch = [&](Index batch, Range rows, std::span<const typename Explainer::Lanes> values) {
      for (Index set = 0; set < batch_sums.rows(); ++set) {
        for (Index r = 0; r < rows.size; ++r) {
          double sum = 0;
          for (const Index j : sets_[set]) sum += values[j][r];
          batch_sums(set, batch) += std::abs(sum);
        }
      }
    };
    // The Shapley values of two classes differ only in sign.
    const Index first_output = forest.output_count() == 2 ? 1 : 0;
    for (Index output = first_output; output < forest.output_count(); ++output)
      detail::trees::explain_batches(forest, x_, output, add_batch);
    return batch_sums.rowwise().sum() /
           static_cast<double>(x_.rows() * (forest.output_count() - first_output) * options_.forest.trees);
  }

  BasicSampleMatrix<Scalar> x_;
  ForestImportanceOptions options_;
  std::vector<Indices> sets_;
  detail::trees::RankedData<Scalar> data_;
};

/// The scorer of double samples.
using ForestScorer = BasicForestScorer<double>;

/// One score per feature or group. A higher score means a more important feature.
template <Double Scalar = double>
BasicVector<Scalar> compute_forest_importance(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                              const Outcome& outcome,
                                              const ForestImportanceOptions& options = {}) {
  return BasicForestScorer<Scalar>(x, options)(outcome);
}

}  // namespace lichen
