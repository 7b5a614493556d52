#pragma once

#include <type_traits>
#include <utility>

#include <lichen/stats/cross_validation.hpp>

// Cross-validation in which a sample has one row for training and another for prediction.

namespace lichen {
namespace detail {

/// The rows of `training_x`, then those of `held_out_x`.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> stack_samples(const std::type_identity_t<BasicSampleMatrix<Scalar>>& training_x,
                                        const std::type_identity_t<BasicSampleMatrix<Scalar>>& held_out_x) {
  require_size("held_out_x", "samples", held_out_x.rows(), training_x.rows());
  require_size("held_out_x", "features", held_out_x.cols(), training_x.cols());
  return join_features<Scalar>(training_x.transposed(), held_out_x.transposed()).transposed();
}

/// Adapts a predictor that is bound to stack_samples() to the outcome and folds of the unstacked samples.
template <Deferred = void>
FoldPredictor redirect_held_out(FoldPredictor stacked) {
  return [stacked = std::move(stacked)](const Outcome& outcome, const Fold& fold) {
    Indices samples = all_indices(outcome.size());
    samples.append_range(all_indices(outcome.size()));
    Fold redirected = fold;
    for (Index& row : redirected.held_out) row += outcome.size();
    return stacked(outcome.select(samples), redirected);
  };
}

}  // namespace detail

/// Binds `model` to two versions of the same samples: it trains on rows of `training_x`, and predicts rows of
/// `held_out_x`.
template <Learner Model>
FoldPredictor make_fold_predictor(const Model& model, const SampleMatrix& training_x,
                                  const SampleMatrix& held_out_x) {
  return detail::redirect_held_out(make_fold_predictor(model, detail::stack_samples(training_x, held_out_x)));
}

}  // namespace lichen
