#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/data/folds.hpp>
#include <lichen/lasso/path.hpp>

namespace lichen {
namespace detail::lasso {

/// The log probability of each class, from a column of logits per class against the rest. The probabilities
/// are normalised to sum to 1.
template <Double Scalar>
BasicMatrix<Scalar> compute_log_probabilities(BasicMatrix<Scalar> logits) {
  for (Scalar& value : logits.reshaped()) value = -softplus(-value);
  for (Index i = 0; i < logits.rows(); ++i) {
    logits.row(i).array() -= logits.row(i).maxCoeff();
    logits.row(i).array() -= std::log(logits.row(i).array().exp().sum());
  }
  return logits;
}

}  // namespace detail::lasso

/// A regularisation path, and the step that cross-validation selected.
template <Double Scalar>
struct BasicLassoFit {
  /// Fitted to all samples.
  BasicLassoPath<Scalar> path{};
  /// For each penalty, the out-of-fold mean squared error or mean deviance.
  BasicVector<Scalar> errors{};
  /// The standard error of each of `errors` over the folds.
  BasicVector<Scalar> standard_errors{};
  /// 0 if the path was not cross-validated.
  Index fold_count = 0;
  /// The index in `path` of the model that the member functions use.
  Index selected_step = 0;

  /// Whether the KKT conditions hold at every penalty, in the folds too.
  [[nodiscard]] bool converged() const { return path.converged; }
  /// The number of input features.
  [[nodiscard]] Index features() const { return path.feature_count(); }
  /// The selected penalty.
  [[nodiscard]] double penalty() const { return path.penalties[selected_step]; }
  /// The intercept at the selected penalty. With more than two classes, `output` is the class.
  [[nodiscard]] double intercept(Index output = 0) const { return path.get_intercept(selected_step, output); }
  /// The coefficients at the selected penalty, in the original units of the features.
  [[nodiscard]] BasicVector<Scalar> coefficients(Index output = 0) const {
    return path.get_coefficients(selected_step, output);
  }
  /// The score of each group or feature at the selected penalty.
  [[nodiscard]] BasicVector<Scalar> scores() const { return path.get_scores(selected_step); }

  /// One column of numeric predictions, or one column of probabilities per class.
  [[nodiscard]] BasicMatrix<Scalar> predict(const BasicSampleMatrix<Scalar>& x) const {
    BasicMatrix<Scalar> eta(x.rows(), path.output_count());
    for (Index k = 0; k < eta.cols(); ++k)
      eta.col(k) = path.compute_linear_predictors(x, {selected_step, 1}, k);
    if (!path.is_logistic) return eta;
    if (eta.cols() > 1) return detail::lasso::compute_log_probabilities(std::move(eta)).array().exp();
    BasicMatrix<Scalar> probabilities = join_columns<Scalar>(-eta, eta);
    for (Scalar& value : probabilities.reshaped()) value = logistic(value);
    return probabilities;
  }
};

/// The fitted sparse group lasso in double precision.
using LassoFit = BasicLassoFit<double>;

/// The sparse group lasso of `lasso_path`, with its penalty selected by cross-validation.
template <Double Scalar>
class BasicGroupLasso {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// Throws InputError if an option is out of range.
  explicit BasicGroupLasso(LassoOptions options = {}) : options_(std::move(options)) { options_.check(); }

  /// Fits the path to all samples and to the training samples of each fold, with the same penalties.
  [[nodiscard]] BasicLassoFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) const {
    LassoOptions path_options = options_;
    path_options.penalties = detail::lasso::Problem<Scalar>(x, outcome, options_).make_penalties(options_);
    BasicLassoFit<Scalar> result{
        .fold_count =
            std::clamp<Index>(compute_max_fold_count(outcome, all_indices(x.rows())), 2, options_.folds)};
    const Folds folds = make_folds(outcome, {result.fold_count, options_.seed});
    Matrix fold_errors(std::ssize(path_options.penalties), result.fold_count);
    // Not a vector<bool>, whose elements cannot be written concurrently.
    Indices failure_flags(result.fold_count);
    parallel_for("Cross-validating", 1 + result.fold_count, [&](Index task) {
      if (task == 0) {
        result.path = lasso_path<Scalar>(x, outcome, path_options);
        return;
      }
      const Index k = task - 1;
      const BasicLassoPath<Scalar> path = lasso_path<Scalar>(x.select_rows(folds[k].training),
                                                             outcome.select(folds[k].training), path_options);
      fold_errors.col(k) = compute_validation_errors(path, x, outcome, folds[k].held_out);
      failure_flags[k] = path.converged ? 0 : 1;
    });
    result.path.converged &= std::ranges::max(failure_flags) == 0;
    select_step(fold_errors, folds, result);
    return result;
  }

 private:
  static Vector compute_validation_errors(const BasicLassoPath<Scalar>& path,
                                          const BasicSampleMatrix<Scalar>& x, const Outcome& outcome,
                                          const Indices& samples) {
    const Matrix y = detail::lasso::encode_responses<Scalar>(outcome);
    require_size("trait", "outputs in a training fold", path.output_count(), y.cols());
    const BasicSampleMatrix<Scalar> held_out = x.select_rows(samples);
    std::vector<Matrix> predictors(y.cols());
    for (Index k = 0; k < y.cols(); ++k)
      predictors[k] = path.compute_linear_predictors(held_out, {0, path.size()}, k);
    Vector sums = Vector::Zero(path.size());
    for (Index step = 0; step < path.size(); ++step) {
      Matrix eta(held_out.rows(), y.cols());
      for (Index k = 0; k < y.cols(); ++k) eta.col(k) = predictors[k].col(step);
      if (y.cols() > 1) eta = detail::lasso::compute_log_probabilities(std::move(eta));
      for (Index i = 0; i < eta.rows(); ++i) {
        sums[step] += 2 * (y.cols() > 1 ? -eta(i, outcome.labels().codes()[samples[i]])
                                        : detail::lasso::compute_sample_loss(path.is_logistic, eta(i, 0),
                                                                             y(samples[i], 0)));
      }
    }
    return sums / static_cast<Scalar>(held_out.rows());
  }

  /// Sets the errors, standard errors and selected step of `result`.
  void select_step(const Matrix& fold_errors, const Folds& folds, BasicLassoFit<Scalar>& result) const {
    Vector fold_weights(result.fold_count);
    for (Index k = 0; k < result.fold_count; ++k)
      fold_weights[k] = static_cast<Scalar>(folds[k].held_out.size());
    fold_weights /= fold_weights.sum();
    result.errors = compute_product(fold_errors, fold_weights);
    const Matrix squared_deviations = (fold_errors.colwise() - result.errors).cwiseAbs2();
    result.standard_errors =
        (compute_product(squared_deviations, fold_weights) / static_cast<Scalar>(result.fold_count - 1))
            .cwiseSqrt();
    const Index best_step =
        std::min_element(result.errors.begin(), result.errors.end()) - result.errors.begin();
    const Scalar max_error =
        result.errors[best_step] + (options_.one_standard_error ? result.standard_errors[best_step] : 0);
    while (result.errors[result.selected_step] > max_error) ++result.selected_step;
  }

  LassoOptions options_;
};

/// The sparse group lasso in double precision.
using GroupLasso = BasicGroupLasso<double>;

}  // namespace lichen
