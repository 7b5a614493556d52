#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include <lichen/compositional/fit.hpp>
#include <lichen/compositional/residual_graph.hpp>
#include <lichen/compositional/response_samples.hpp>

namespace lichen {

/// The limit of `fit_responses_separately`, whose residual graph takes cubic time.
inline constexpr Index max_separate_response_count = 2000;

namespace detail::compositional {

/// Fits each response alone, and assembles one fit in the units of a common Design.
template <Double Scalar>
class SeparateFits {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  SeparateFits(const CompositionalData& data, const CompositionalOptions& options)
      : data_(data), options_(options), completed_(data), fits_(data.responses.cols()) {}

  BasicCompositionalFit<Scalar> run() && {
    validate_data();
    const Index response_count = data_.responses.cols();
    predictors_ = concatenate_columns<Scalar>(data_.predictors, Matrix(data_.responses.rows(), 0));
    residuals_.setZero(data_.responses.rows(), response_count);
    parallel_for("Fitting responses", response_count, [&](Index t) { fit_response(t); });

    Design<Scalar> design = Design<Scalar>::fit_standardisation(completed_);
    const Matrix units = design.unscale_coefficients(Matrix::Ones(predictors_.cols(), response_count));
    Posterior<Scalar> posterior;
    Vector variances = design.response_scales().cwiseAbs2().cwiseInverse();
    double degrees_of_freedom = 0;
    for (Index t = 0; t < response_count; ++t) {
      ResponseFit& fit = fits_[t];
      posterior.set_response(t, response_count, std::exchange(fit.posterior, {}),
                             fit.units.cwiseQuotient(units.col(t)));
      variances[t] = std::max(variances[t] * fit.noise_variance, min_residual_variance);
      degrees_of_freedom += fit.degrees_of_freedom / static_cast<double>(response_count);
    }
    posterior.orders =
        fit_residual_graph<Scalar>(std::sqrt(degrees_of_freedom) * residuals_, degrees_of_freedom, variances,
                                   options_.seed, posterior.estimates);
    return {std::move(design), std::move(posterior)};
  }

 private:
  struct ResponseFit {
    Posterior<Scalar> posterior;
    /// The effect in original units of a standardised coefficient of 1.
    Vector units;
    double degrees_of_freedom = 0;
    /// The variance of a new sample about its prediction.
    double noise_variance = 0;
  };

  /// Also sets the missing values of completed_ to an observed value.
  void validate_data() {
    const Index response_count = data_.responses.cols();
    require(response_count <= max_separate_response_count, DiagnosticCode::limit_exceeded, "responses",
            "the response count is {}, expected at most {}. Split them among several runs", response_count,
            max_separate_response_count);
    if (data_.subjects) require_size("subjects", "labels", data_.subjects->size(), data_.responses.rows());
    if (data_.log_depths.cols() > 0) {
      require_size("log_depths", "rows", data_.log_depths.rows(), data_.responses.rows());
      require_finite("log_depths", data_.log_depths);
    }
    const auto width =
        static_cast<double>(data_.predictors.log_abundances.cols() + data_.predictors.covariates.cols());
    const auto count = static_cast<double>(response_count);
    const auto thread_count = static_cast<double>(std::min<Index>(get_thread_count(), response_count));
    const auto sample_count = static_cast<double>(data_.responses.rows());
    require_memory(
        "log_abundances",
        8 * (thread_count * width * (width + 4 * sample_count + 200) +
             count * (width + count) * static_cast<double>(60 + 5 * options_.order_count)),
        std::format("regressing {} on {:g} predictors", format_count(response_count, "response"), width),
        "Merge the taxa at a higher rank, filter out rare taxa, or use fewer `threads`");
    for (Index t = 0; t < response_count; ++t) {
      auto values = completed_.responses.col(t);
      const auto observed = std::ranges::find_if(values, [](double value) { return !std::isnan(value); });
      if (observed != values.end()) values = values.array().isNaN().select(Scalar{*observed}, values);
    }
    Design<Scalar>::fit_standardisation(completed_);
  }

  void fit_response(Index t) {
    const Vector response = data_.responses.col(t);
    const ResponseSamples<Scalar> samples(data_, response, data_.predictors.adjustments);
    Matrix y = samples.adjust(response);
    require(
        samples.degrees_of_freedom() >= 2 && !y.isZero(0), DiagnosticCode::too_few_samples, "responses",
        "{} has {}, which leave {} residual degrees of freedom after the adjustments, expected at least 2 "
        "and a positive residual variance",
        make_descriptions("responses", "response", data_.names.responses, data_.responses.cols())[t].text,
        format_count(y.rows(), "value"), samples.degrees_of_freedom());
    ResponseFit& fit = fits_[t];
    fit.degrees_of_freedom = static_cast<double>(samples.degrees_of_freedom());
    const double response_scale = y.norm() / std::sqrt(fit.degrees_of_freedom);
    y /= response_scale;
    Matrix x = samples.adjust(predictors_);
    fit.units = response_scale * standardise_predictors(x, fit.degrees_of_freedom);

    const Index covariate_count = data_.predictors.covariates.cols();
    GramMatrices<Scalar> grams = compute_gram_matrices<Scalar>(x, y, covariate_count, fit.degrees_of_freedom);
    // A covariate that is constant in these samples becomes orthogonal to all other columns.
    grams.predictors.diagonal().head(covariate_count).setConstant(fit.degrees_of_freedom);
    grams.responses(0, 0) += min_residual_variance * fit.degrees_of_freedom;
    fit.posterior = Inference<Scalar>(grams, options_).run();

    const Estimates<Scalar> mean = average_estimates(fit.posterior.estimates);
    add_product(y, x, mean.means(), -1);
    y.normalize();
    for (Index i = 0; i < y.rows(); ++i) residuals_(samples.rows()[i], t) = y(i, 0);
    complete_response(t, samples, compute_product(predictors_, Matrix(mean.means().cwiseProduct(fit.units))),
                      mean.probabilities().sum() - mean.any_taxon_probability()[0]);
  }

  /// Scales `x` as a Design does, and returns the factors. That of a constant column is 0.
  [[nodiscard]] Vector standardise_predictors(Matrix& x, double degrees_of_freedom) const {
    Vector factors = x.colwise().squaredNorm() / degrees_of_freedom;
    auto taxa = factors.tail(data_.predictors.log_abundances.cols());
    taxa.setConstant(taxa.mean());
    for (Index j = 0; j < x.cols(); ++j) {
      factors[j] = factors[j] > 0 ? 1 / std::sqrt(factors[j]) : 0;
      x.col(j) *= factors[j];
    }
    return factors;
  }

  /// Replaces missing values by their predictions, so that the fixed effects of the common Design are those
  /// of the observed samples. `signal` is the effect of the predictors, of which `dimension` are free.
  void complete_response(Index t, const ResponseSamples<Scalar>& samples, const Matrix& signal,
                         double dimension) {
    Matrix fixed = Matrix::Ones(signal.rows(), 1);
    if (data_.predictors.adjustments.cols() > 0)
      fixed = join_columns<Scalar>(fixed, subtract_column_minima(data_.predictors.adjustments));
    fixed = compute_orthonormal_basis<Scalar>(std::move(fixed));
    const Matrix observed = samples.select_rows(fixed);
    Matrix residuals = samples.select_rows(data_.responses.col(t) - signal);
    const double offset = residuals.mean();
    residuals.array() -= offset;
    // The ridge resolves the effect of a level in which every value is missing.
    Matrix gram = compute_product(observed.transpose(), observed);
    gram.diagonal().array() += 1e-12;
    const Matrix effects =
        BasicCholesky<Scalar>(gram).solve(compute_product(observed.transpose(), residuals));
    add_product(residuals, observed, effects, -1);
    fits_[t].noise_variance =
        residuals.squaredNorm() /
        std::max(static_cast<double>(observed.rows() - observed.cols()) - dimension, 1.0);
    const Matrix predictions = signal + compute_product(fixed, effects);
    for (Index i = 0; i < signal.rows(); ++i) {
      if (std::isnan(data_.responses(i, t))) completed_.responses(i, t) = offset + predictions(i, 0);
    }
  }

  const CompositionalData& data_;
  CompositionalOptions options_;
  CompositionalData completed_;
  std::vector<ResponseFit> fits_;
  /// [X Z] in original units.
  Matrix predictors_;
  /// Whitened, with unit norm. A missing value is 0.
  Matrix residuals_;
};

}  // namespace detail::compositional

/// Fits the model of CompositionalRegression to each response alone, so that no link or effect depends on the
/// other responses. The residual graph is then fitted to the residuals, by coordinate ascent.
///
/// A response may be NaN where it is missing. Splines of the numeric adjustments and of `data.log_depths` are
/// projected out, and each of `data.subjects` has a random intercept.
template <Double Scalar = double>
BasicCompositionalFit<Scalar> fit_responses_separately(const CompositionalData& data,
                                                       const CompositionalOptions& options = {}) {
  options.check();
  return detail::compositional::SeparateFits<Scalar>(data, options).run();
}

}  // namespace lichen
