#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <vector>

#include <lichen/importance/forest_scores.hpp>
#include <lichen/importance/set_means.hpp>

namespace lichen {

/// The options of mimic_importance.
struct MimicOptions {
  /// The surrogate forest. An `mtry` of 0 selects a third of the features, the usual value for regression.
  ForestOptions forest{.trees = 100};
  /// Scores each of these groups by the mean of its features' scores.
  std::optional<Groups> groups{};
};

/// The impurity importance of a regression forest fitted to a model's predictions (Ish-Horowicz 2022,
/// chapter 2, section 2.5). With more than two classes, it is the sum over one forest per class.
template <Double Scalar = double, Predictor Model>
BasicVector<Scalar> mimic_importance(const Model& model,
                                     const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                     const MimicOptions& options = {}) {
  const std::vector<Indices> sets = detail::make_feature_sets(options.groups, x.cols());
  const BasicMatrix<Scalar> predictions = model.predict(x);
  ForestOptions forest = options.forest;
  if (forest.mtry == 0) forest.mtry = std::max<Index>(x.cols() / 3, 1);
  const BasicForestScorer<Scalar> scorer(x, {.score = ForestScore::impurity, .forest = forest});
  BasicVector<Scalar> scores = BasicVector<Scalar>::Zero(x.cols());
  for (Index k = predictions.cols() == 2 ? 1 : 0; k < predictions.cols(); ++k)
    scores += scorer(BasicVector<Scalar>(predictions.col(k)));
  return compute_set_means(scores, sets);
}

}  // namespace lichen
