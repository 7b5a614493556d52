#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <lichen/analysis/config.hpp>
#include <lichen/analysis/model_inputs.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// The out-of-fold score of a model whose every fit repeats the selection of its penalty or epoch.
struct NestedValidation : CrossValidation {
  /// The samples that have a prediction: all, or a third of a large study.
  Indices samples{};
  /// Their mean deviance for classes, or mean squared error for a number.
  double error = 0;
  /// Tests whether the predictions from the features follow the trait, given the covariates.
  double p_value = 1;

  /// Whether `p_value` is at most `significance_level`.
  [[nodiscard]] bool is_significant() const { return p_value <= significance_level; }
};

namespace detail {

inline double compute_mean_error(const Matrix& predictions, const Outcome& outcome, const Indices& samples) {
  const Labels* labels = outcome.get_if_labels();
  double sum = 0;
  for (const Index i : samples) {
    sum += labels != nullptr ? -2 * std::log(std::max(predictions(i, labels->codes()[i]), 1e-15))
                             : std::pow(predictions(i, 0) - outcome.numbers()[i], 2);
  }
  return sum / static_cast<double>(samples.size());
}

/// make_predictors(data) with every covariate at its mean, so that the predictions vary only with the
/// features.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> make_feature_predictors(const Dataset& data) {
  const BasicMatrix<Scalar>& covariates = data.covariates;
  if (covariates.cols() == 0) return data.x;
  const BasicMatrix<Scalar> means = covariates.colwise().mean().replicate(covariates.rows(), 1);
  return join_features<Scalar>(data.x, BasicSparseMatrix<Scalar>(means.sparseView()));
}

template <Learner Model>
NestedValidation compute_nested_validation(const Model& model, const Dataset& data, Seed seed) {
  // Few folds cost few fits, and give each fold's test more samples.
  constexpr Index max_fold_count = 3;
  // From here, one fold estimates an AUC with a standard error of about 0.025.
  constexpr Index min_single_fold_size = 500;
  const Outcome outcome = outcome_of(data);
  const Index rarest_count = compute_max_fold_count(outcome, all_indices(outcome.size()));
  Folds folds = make_folds(
      outcome, {std::clamp<Index>(rarest_count, 2, max_fold_count), derive_seed(seed, "outer folds")});
  if (rarest_count >= max_fold_count * min_single_fold_size / outcome.output_count()) folds.resize(1);

  // The score is for samples prepared without their trait. Their depths may reveal it, so the test is not.
  Matrix predictions = Matrix::Zero(outcome.size(), outcome.output_count());
  Matrix matched_predictions = predictions;
  const SampleMatrix training_x = make_predictors(data);
  const SampleMatrix scored_x = data.label_free ? make_predictors(*data.label_free) : training_x;
  const SampleMatrix tested_x = make_feature_predictors(data);
  parallel_for("Cross-validating", std::ssize(folds), [&](Index k) {
    const Fold& fold = folds[k];
    const auto fit = model.fit(training_x.select_rows(fold.training), outcome.select(fold.training));
    const auto predict = [&](const SampleMatrix& x, Matrix& output) {
      const Matrix values = fit.predict(x.select_rows(fold.held_out));
      require_size("predictions", "columns", values.cols(), output.cols());
      store_fold_predictions(values.data(), fold, output);
    };
    predict(scored_x, predictions);
    predict(tested_x, matched_predictions);
  });
  NestedValidation validation{score_folds(outcome, folds, std::move(predictions))};
  for (const Fold& fold : folds) validation.samples.append_range(fold.held_out);
  validation.error = compute_mean_error(validation.predictions, outcome, validation.samples);
  validation.p_value = compute_out_of_fold_p_value(matched_predictions, outcome, folds, 999, seed);
  return validation;
}

/// Unset, with a notice, if a model that fits all samples cannot be fitted to a fold.
template <Learner Model>
std::optional<NestedValidation> try_nested_validation(const Model& model, const Dataset& data, Seed seed,
                                                      Notices& notices) {
  try {
    return compute_nested_validation(model, data, seed);
  } catch (const InputError& error) {
    add_notice(
        notices, DiagnosticCode::analysis_skipped, "trait",
        "There is no out-of-fold score or p-value, because the {} samples cannot be cross-validated ({}).",
        data.x.rows(), error.diagnostic().message);
    return std::nullopt;
  }
}

}  // namespace detail
}  // namespace lichen
