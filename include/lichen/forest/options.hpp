#pragma once

#include <algorithm>
#include <cmath>

#include <lichen/core/error.hpp>
#include <lichen/core/names.hpp>
#include <lichen/core/random.hpp>

namespace lichen {

/// Selects the candidate thresholds. Both rules take the candidate that minimises the Gini impurity of
/// classes, or the variance of a numeric trait.
enum class SplitRule {
  /// Every threshold of each sampled feature (Breiman 2001).
  best,
  /// One threshold, uniform on the feature's range in the node (Geurts, Ernst and Wehenkel 2006).
  extra_trees
};

/// The names of SplitRule's values.
inline constexpr EnumNames<SplitRule, 2> split_rule_names{"split_rule", {"best", "extra-trees"}};

/// The hyperparameters of a random forest. The defaults are ranger's.
struct ForestOptions {
  /// The upper limit of `trees`.
  static constexpr Index max_trees = 1'000'000;

  /// The number of trees.
  Index trees = 500;
  /// The number of features sampled at each node, capped at the feature count. 0 selects the square root of
  /// the feature count, rounded down.
  Index mtry = 0;
  /// The candidate thresholds of each sampled feature.
  SplitRule split_rule = SplitRule::best;
  /// A node with at most this many draws is a leaf. 0 selects 1 for classes and 5 for a numeric trait.
  Index node_size = 0;
  /// The maximum number of splits between the root and a leaf. 0 means no limit.
  Index max_depth = 0;
  /// The size of each tree's bootstrap sample, as a fraction of the training samples.
  double sample_fraction = 1;
  /// Whether the bootstrap samples with replacement.
  bool replace = true;
  /// Draws the size of the smallest class from every class (Chen, Liaw and Breiman 2004).
  bool balanced = false;
  /// The seed of every tree's random stream.
  Seed seed = default_seed;

  /// Throws InputError if a field is out of range.
  void validate() const {
    constexpr auto code = DiagnosticCode::out_of_range;
    require_between("trees", trees, 1, max_trees);
    require(mtry >= 0, code, "mtry", "`mtry` is {}, expected at least 0", mtry);
    require(node_size >= 0, code, "node_size", "`node_size` is {}, expected at least 0", node_size);
    require(max_depth >= 0, code, "max_depth", "`max_depth` is {}, expected at least 0", max_depth);
    require(sample_fraction > 0 && sample_fraction <= 1, code, "sample_fraction",
            "`sample_fraction` is {:g}, expected a value above 0 and at most 1", sample_fraction);
  }
};

namespace detail::trees {

/// Validates `options`, and replaces an `mtry` or `node_size` of 0 with its default for the data.
inline ForestOptions resolve_options(ForestOptions options, Index feature_count, bool has_classes) {
  options.validate();
  require(has_classes || !options.balanced, DiagnosticCode::wrong_trait_type, "balanced",
          "`balanced` requires a trait with classes, but the trait is numeric");
  options.mtry = options.mtry > 0 ? std::min(options.mtry, feature_count)
                                  : static_cast<Index>(std::sqrt(static_cast<double>(feature_count)));
  if (options.node_size == 0) options.node_size = has_classes ? 1 : 5;
  return options;
}

}  // namespace detail::trees
}  // namespace lichen
