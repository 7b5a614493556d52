#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include <lichen/data/new_samples.hpp>
#include <lichen/saved/model.hpp>

namespace lichen {

/// The result of predict_study.
struct StudyPredictions {
  /// The samples that were predicted, the fraction of their reads that matched, and notices about the others.
  NewSamples samples;
  /// One row per sample. The columns are the probabilities of the recipe's classes, or else its targets.
  Matrix values{};
  /// The standard deviation of a new observation. A forest or lasso gives every sample its held-out root mean
  /// squared error, or NaN if it has none. Empty for classes.
  Matrix sd{};
};

namespace detail {

/// The held-out mean squared error of a model that has no predictive intervals.
template <std::same_as<ForestFit> Fit>
double get_held_out_error(const Fit& fit) {
  return fit.out_of_bag().error;
}

template <std::same_as<LassoFit> Fit>
double get_held_out_error(const Fit& fit) {
  return fit.fold_count > 0 ? fit.errors[fit.selected_step] : std::numeric_limits<double>::quiet_NaN();
}

template <SavableFit Fit>
using ModelInputs =
    std::conditional_t<std::same_as<Fit, CompositionalFit>, CompositionalPredictors, SampleMatrix>;

template <SavableFit Fit, Double Scalar>
ModelInputs<Fit> make_model_inputs(const NewSamples& samples) {
  if constexpr (std::same_as<Fit, CompositionalFit>) {
    return {samples.x, samples.covariates, samples.adjustments};
  } else {
    const BasicMatrix<Scalar>& covariates = samples.covariates;
    if (covariates.cols() == 0) return samples.x;
    return join_features<Scalar>(samples.x, BasicSparseMatrix<Scalar>(covariates.sparseView()));
  }
}

}  // namespace detail

/// Predicts the samples of a new study from a fit and the recipe of its training data.
template <SavableFit Fit, Double Scalar = double>
StudyPredictions predict_study(const Fit& fit, Recipe recipe, const Study& study) {
  const bool uses_covariates =
      recipe.includes_covariates(fit.features()) || std::same_as<Fit, CompositionalFit>;
  const Ids unused_covariates =
      uses_covariates ? Ids{} : make_column_names(std::exchange(recipe.covariates, {}));
  NewSamples samples = apply_recipe(recipe, study);
  if (!unused_covariates.empty()) {
    add_notice(samples.notices, DiagnosticCode::covariates_unused, "covariates",
               "The model predicts from the features alone, for typical values of {}.",
               format_quoted_list(unused_covariates));
  }

  const detail::ModelInputs<Fit> inputs = detail::make_model_inputs<Fit, Scalar>(samples);
  const bool is_regression = recipe.classes.empty();
  BasicMatrix<Scalar> values;
  BasicMatrix<Scalar> sd;
  if constexpr (requires { fit.predict_interval(inputs); }) {
    if (is_regression) {
      auto interval = fit.predict_interval(inputs);
      values = std::move(interval.mean);
      sd = std::move(interval.sd);
    }
  }
  if (values.size() == 0) values = fit.predict(inputs);
  if constexpr (requires { detail::get_held_out_error(fit); }) {
    if (is_regression) sd.setConstant(values.rows(), 1, std::sqrt(detail::get_held_out_error(fit)));
  }

  const Index expected_count = std::ssize(is_regression ? recipe.targets : recipe.classes);
  require(values.cols() == expected_count && (!is_regression || sd.cols() == expected_count),
          DiagnosticCode::recipe_mismatch, "recipe",
          "`recipe` has {} {}, which does not match the trait that the model predicts", expected_count,
          std::string_view(is_regression ? "numeric targets" : "classes"));
  for (Index i = 0; i < values.rows(); ++i) {
    require(values.row(i).allFinite(), DiagnosticCode::numerical_failure, "tables",
            "the prediction for sample '{}' overflows, because it is too far from the training samples",
            samples.ids[i]);
  }
  return {std::move(samples), std::move(values), std::move(sd)};
}

/// Predicts the samples of a new study from a model that was saved with its recipe.
template <Double Scalar = double>
StudyPredictions predict_study(const SavedModel& model, const Study& study) {
  return std::visit(
      [&]<SavableFit Fit>(const Fit& fit) {
        return predict_study<Fit, Scalar>(fit, model.study_recipe(), study);
      },
      model.fit);
}

}  // namespace lichen
