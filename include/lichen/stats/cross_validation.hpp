#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/linalg/sample_matrix.hpp>
#include <lichen/stats/auc_intervals.hpp>

namespace lichen {

/// A fitted model. `predict(x)` has a row per sample, and a column per class or one for a numeric trait. A
/// class's column may be any score that increases with its probability.
template <class F, class Scalar = double>
concept Predictor = requires(const F& fitted, const BasicSampleMatrix<Scalar>& x) {
  { fitted.predict(x) } -> std::convertible_to<BasicMatrix<Scalar>>;
};

namespace detail {

template <class M, class Scalar>
concept LearnerFor = requires(const M& model, const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) {
  { model.fit(x, outcome) } -> Predictor<Scalar>;
};

}  // namespace detail

/// A model whose `fit(x, outcome)` returns a Predictor, for samples of doubles or of floats. `fit` must be
/// thread-safe and deterministic.
template <class M>
concept Learner = std::copyable<M> &&
                  detail::LearnerFor<M, std::conditional_t<detail::LearnerFor<M, float>, float, double>>;

/// A model bound to its samples. It fits the outcome of a fold's training samples, and predicts the held-out
/// samples. A model that can share preprocessing between folds and permutations provides one as its member
/// `make_fold_predictor(x)`.
using FoldPredictor = std::function<Matrix(const Outcome&, const Fold&)>;

namespace detail {

template <std::convertible_to<Matrix> Predictions>
Matrix convert_predictions(Predictions&& predictions) {
  if constexpr (requires {
                  requires std::same_as<typename std::remove_cvref_t<Predictions>::Scalar, float>;
                }) {
    return predictions.template cast<double>();
  } else {
    return std::forward<Predictions>(predictions);
  }
}

/// Casts the samples if the model does not accept their scalar type.
template <Real Scalar, Learner Model>
FoldPredictor bind_samples(const Model& model, const BasicSampleMatrix<Scalar>& x) {
  if constexpr (!LearnerFor<Model, Scalar>) {
    return bind_samples(model, x.template cast<std::conditional_t<Double<Scalar>, float, double>>());
  } else if constexpr (requires { model.make_fold_predictor(x); }) {
    return model.make_fold_predictor(x);
  } else {
    return [model, x](const Outcome& outcome, const Fold& fold) {
      require_size("trait", "samples", outcome.size(), x.rows());
      return convert_predictions(model.fit(x.select_rows(fold.training), outcome.select(fold.training))
                                     .predict(x.select_rows(fold.held_out)));
    };
  }
}

}  // namespace detail

/// Binds `model` to the samples `x`, which are cast to float if the model accepts only floats.
template <Learner Model>
FoldPredictor make_fold_predictor(const Model& model, const SampleMatrix& x) {
  return detail::bind_samples(model, x);
}

/// The same for float samples, which are cast to double if the model accepts only doubles.
template <Learner Model, std::same_as<float> Scalar>
FoldPredictor make_fold_predictor(const Model& model, const BasicSampleMatrix<Scalar>& x) {
  return detail::bind_samples(model, x);
}

/// The result of cross_validate.
struct CrossValidation {
  /// The training and held-out samples of each fold.
  Folds folds{};
  /// The out-of-fold prediction of each sample.
  Matrix predictions{};
  /// For classes the mean of the folds' AUCs, and for a numeric trait the out-of-fold R^2.
  double score = 0;
  /// LeDell's standard error of the AUC. Zero for a numeric trait.
  double standard_error = 0;
  /// The size of a binomial sample that is as precise as the AUC. Zero for a numeric trait.
  double effective_size = 0;

  /// The AUC with LeDell's standard error.
  [[nodiscard]] AucEstimate auc() const { return {score, standard_error}; }

  /// A score interval of the AUC, like Wilson's for a proportion, so it also holds with few cases and near 1.
  /// A chance similarity of two samples raises the score once as each is held out. That at most doubles the
  /// variance, and matters less as the signal grows: the factor is 1.75 at an AUC of 0.5, and 1 at 1.
  template <Double Scalar = double>
  [[nodiscard]] Interval auc_interval(double level = 0.95) const {
    const double z = compute_normal_critical_value<Scalar>(level);
    const auto find_limit = [&](double outside) {
      double inside = score;
      for (int step = 0; step < 50; ++step) {
        const double middle = (inside + outside) / 2;
        const double variance = middle * (1 - middle);
        const bool is_inside =
            effective_size * (middle - score) * (middle - score) <= z * z * variance * (1 + 3 * variance);
        (is_inside ? inside : outside) = middle;
      }
      return outside;
    };
    return {find_limit(0), find_limit(1)};
  }
};

namespace detail {

template <Double Scalar>
BasicMatrix<Scalar> predict_fold(const FoldPredictor& predictor, const Outcome& outcome, const Fold& fold) {
  BasicMatrix<Scalar> predictions = predictor(outcome, fold);
  require_size("predictions", "rows", predictions.rows(), std::ssize(fold.held_out));
  require_size("predictions", "columns", predictions.cols(), outcome.output_count());
  require_finite("predictions", predictions);
  return predictions;
}

/// Copies a fold's column-major predictions into the rows of its held-out samples.
inline void store_fold_predictions(const double* values, const Fold& fold, Matrix& predictions) {
  for (Index j = 0; j < predictions.cols(); ++j) {
    for (const Index sample : fold.held_out) predictions(sample, j) = *values++;
  }
}

template <Double Scalar = double>
CrossValidation score_folds(const Outcome& outcome, const Folds& folds,
                            std::type_identity_t<BasicMatrix<Scalar>> predictions) {
  if (outcome.get_if_labels() != nullptr) {
    const AucEstimate estimate = cross_validated_auc<Scalar>(predictions, outcome, folds);
    return {folds, std::move(predictions), estimate.auc, estimate.standard_error,
            compute_effective_auc_size(estimate, outcome, folds)};
  }
  double residual_squares = 0;
  double total_squares = 0;
  double mean = 0;
  double count = 0;
  for (const Fold& fold : folds) {
    for (const Index i : fold.held_out) {
      const double value = outcome.numbers()[i];
      const double deviation = value - mean;
      mean += deviation / ++count;
      total_squares += deviation * (value - mean);
      residual_squares += (value - predictions(i, 0)) * (value - predictions(i, 0));
    }
  }
  return {folds, std::move(predictions), total_squares > 0 ? 1 - residual_squares / total_squares : 0};
}

}  // namespace detail

/// Out-of-fold predictions and their score.
template <Double Scalar = double>
CrossValidation cross_validate(const FoldPredictor& predictor, const Outcome& outcome,
                               const FoldOptions& options = {}) {
  const Folds folds = make_folds(outcome, options);
  BasicMatrix<Scalar> predictions(outcome.size(), outcome.output_count());
  report_progress({"Cross-validating", 0, std::ssize(folds)});
  // Sequential, because a few folds balance poorly across threads and the models are parallel themselves.
  for (Index k = 0; k < std::ssize(folds); ++k) {
    detail::store_fold_predictions(detail::predict_fold<Scalar>(predictor, outcome, folds[k]).data(),
                                   folds[k], predictions);
    report_progress({"Cross-validating", k + 1, std::ssize(folds)});
  }
  return detail::score_folds<Scalar>(outcome, folds, std::move(predictions));
}

/// The same for a model and its samples.
template <Learner Model>
CrossValidation cross_validate(const Model& model, const SampleMatrix& x, const Outcome& outcome,
                               const FoldOptions& options = {}) {
  return cross_validate(make_fold_predictor(model, x), outcome, options);
}

/// The same for float samples.
template <Learner Model, std::same_as<float> Scalar>
CrossValidation cross_validate(const Model& model, const BasicSampleMatrix<Scalar>& x, const Outcome& outcome,
                               const FoldOptions& options = {}) {
  return cross_validate(make_fold_predictor(model, x), outcome, options);
}

/// The index of the first candidate with the highest cross-validated score on `samples`. A small class
/// reduces the number of folds, and with fewer than two folds the result is 0.
template <Double Scalar = double>
Index select_best_candidate(const std::vector<FoldPredictor>& candidates, const Outcome& outcome,
                            const Indices& samples, FoldOptions options = {}) {
  require(!candidates.empty(), DiagnosticCode::empty_input, "candidates",
          "`candidates` is empty, expected at least 1");
  require(options.folds >= 2, DiagnosticCode::out_of_range, "folds",
          "`folds` is {}, expected at least 2 for tuning", options.folds);
  options.folds = std::min(options.folds, compute_max_fold_count(outcome, samples));
  if (options.folds < 2 || candidates.size() == 1) return 0;
  const Folds folds = make_folds(outcome, samples, options);
  std::vector<BasicMatrix<Scalar>> predictions(
      candidates.size(), BasicMatrix<Scalar>::Zero(outcome.size(), outcome.output_count()));
  const auto run_job = [&](Index job) -> BasicMatrix<Scalar> {
    return detail::predict_fold<Scalar>(candidates[job / options.folds], outcome, folds[job % options.folds]);
  };
  const auto store_job = [&](Index job, const double* values) {
    detail::store_fold_predictions(values, folds[job % options.folds], predictions[job / options.folds]);
  };
  // The first job runs before the shared loop, because its predictions fingerprint the samples and the model.
  const BasicMatrix<Scalar> first = run_job(0);
  store_job(0, first.data());
  shared_for(
      {"Tuning", std::ssize(candidates) * options.folds - 1,
       make_fingerprint(outcome.fingerprint(), samples, options.folds, options.seed, first)},
      [&](Index item) { return run_job(item + 1); },
      [&](Index item, std::span<const double> values) { store_job(item + 1, values.data()); });
  std::vector<double> scores;
  scores.reserve(predictions.size());
  for (BasicMatrix<Scalar>& values : predictions)
    scores.push_back(detail::score_folds<Scalar>(outcome, folds, std::move(values)).score);
  return std::ranges::max_element(scores) - scores.begin();
}

/// Selects a candidate within each fold's training samples, so that cross-validating the result is nested.
template <Double Scalar = double>
FoldPredictor tuned(std::vector<FoldPredictor> candidates, const FoldOptions& options = {}) {
  return [candidates = std::move(candidates), options](const Outcome& outcome, const Fold& fold) {
    return candidates[select_best_candidate<Scalar>(candidates, outcome, fold.training, options)](outcome,
                                                                                                  fold);
  };
}

}  // namespace lichen
