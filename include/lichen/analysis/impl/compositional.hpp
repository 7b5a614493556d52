#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <lichen/analysis/compositional.hpp>
#include <lichen/compositional/nonlinear_adjustment.hpp>
#include <lichen/compositional/response_screening.hpp>
#include <lichen/compositional/separate_fits.hpp>

namespace lichen {
namespace detail {

/// Describes the fit of each response. Returns the p-value of each probable link between a taxon and a
/// response, given the other effects, and NaN for the other links.
inline Matrix assess_responses(CompositionalAnalysisResult& result) {
  const CompositionalData& data = result.data;
  const Links& taxa = result.taxa.links;
  const Index covariate_count = data.predictors.covariates.cols();
  const Index taxon_count = taxa.probability.rows();
  const Matrix predictors =
      compositional::concatenate_columns<double>(data.predictors, Matrix(data.responses.rows(), 0));
  Matrix residuals = data.responses;
  add_product(residuals, predictors.rightCols(taxon_count), taxa.effect, -1);
  if (covariate_count > 0)
    add_product(residuals, predictors.leftCols(covariate_count), result.covariates.links.effect, -1);
  Matrix p_values = Matrix::Constant(taxon_count, residuals.cols(), std::numeric_limits<double>::quiet_NaN());
  parallel_for(residuals.cols(), [&](Index t) {
    const compositional::ResponseSamples<double> samples(data, data.responses.col(t),
                                                         data.predictors.adjustments);
    const compositional::CorrelationTest<double> test(samples);
    const Vector residual = samples.adjust(residuals.col(t));
    result.responses[t].sample_count = residual.size();
    result.responses[t].r_squared =
        1 - residual.squaredNorm() / samples.adjust(data.responses.col(t)).squaredNorm();
    for (Index j = 0; j < taxon_count; ++j) {
      if (taxa.probability(j, t) <= 0.5) continue;
      const Vector taxon = samples.adjust(predictors.col(covariate_count + j));
      p_values(j, t) = test.test_pair(taxon, residual + taxa.effect(j, t) * taxon).p_value;
    }
  });
  return p_values;
}

/// The prior of a response expects links whatever the number of responses, so some of many null responses
/// have probable ones. A posterior probability of no effect is about the reciprocal of a Bayes factor, which
/// is a conservative p-value under any dependence, and is adjusted as one.
inline Vector adjust_null_probabilities(const Vector& probabilities) {
  return benjamini_hochberg_adjust((1 - probabilities.array()).max(0).min(1).matrix());
}

inline void select_links(CompositionalAnalysisResult& result, const Matrix& taxon_p_values) {
  const double rate = result.false_discovery_rate;
  const Vector response_q_values = adjust_null_probabilities(result.fit.any_taxon_probability());
  result.taxa.selected = result.taxa.links.select(rate, [&](const Link& link) {
    // The likelihood is normal, under which one rare taxon can explain a few extreme samples by chance.
    return response_q_values[link.response] <= rate &&
           taxon_p_values(link.feature, link.response) <= std::max(rate, significance_level);
  });
  const Matrix& covariates = result.covariates.links.probability;
  Vector covariate_q_values(covariates.rows());
  for (Index s = 0; s < covariates.rows(); ++s)
    covariate_q_values[s] = adjust_null_probabilities(covariates.row(s).transpose()).minCoeff();
  result.covariates.selected = result.covariates.links.select(
      rate, [&](const Link& link) { return covariate_q_values[link.feature] <= rate; });
  result.residual.selected = result.residual.links.select(rate);
  result.unresolved_responses = find_indices(response_q_values.size(), [&](Index t) {
    return response_q_values[t] < significance_level &&
           (result.associations.q_value.col(t).array() <= significance_level).any() &&
           !std::ranges::contains(result.taxa.selected, t, &Link::response);
  });
}

/// Adjusts for all covariates if they are at most a quarter as many as the samples, and otherwise for the
/// probable ones of each response.
inline Associations test_adjusted_associations(const CompositionalAnalysisResult& result, Matrix abundances) {
  const CompositionalPredictors& predictors = result.data.predictors;
  const Matrix& covariates = predictors.covariates;
  return compositional::test_associations<double>(result.data, std::move(abundances), [&](Index t) {
    const Indices columns = find_indices(covariates.cols(), [&](Index s) {
      return 4 * covariates.cols() <= covariates.rows() || result.covariates.links.probability(s, t) > 0.5;
    });
    return join_columns(predictors.adjustments,
                        generate_matrix<double>(covariates.rows(), std::ssize(columns),
                                                [&](Index i, Index k) { return covariates(i, columns[k]); }));
  });
}

}  // namespace detail

LICHEN_INLINE CompositionalAnalysisResult run_compositional_analysis(
    const Study& study, const CompositionalColumns& columns, const CompositionalAnalysisOptions& options) {
  using namespace detail::compositional;
  require_between("false_discovery_rate", options.false_discovery_rate, 0, 1);
  const CompositionalOptions regression = detail::replace_seed(options.regression, options.seed);
  regression.check();
  const bool has_table = columns.response_table.has_value();
  const detail::JoinedResponses joined =
      has_table ? detail::join_responses(study, *columns.response_table, columns, options.response_transform)
                : detail::JoinedResponses{study, columns.responses};
  auto [data, abundances] = prepare_regression<double>(
      joined.study, {joined.responses, columns.covariates, columns.adjustments, columns.subjects},
      detail::replace_seed(options.preparation, options.seed),
      {.is_joint = options.is_joint, .allows_missing = has_table && !options.is_joint});
  if (has_table) drop_uninformative_responses<double>(data);
  if (options.winsorize) winsorize_responses<double>(data);

  std::vector<ResponseSummary> responses(data.names.responses.size());
  for (std::size_t t = 0; t < responses.size(); ++t) {
    if (!std::ranges::contains(joined.logarithmic_responses, data.names.responses[t])) continue;
    responses[t].transform = ResponseTransform::log;
    data.recipe.targets[t] = "log(" + data.names.responses[t] + ')';
  }
  const CompositionalFit fit =
      options.is_joint ? CompositionalRegression(regression).fit(remove_nonlinear_adjustments(data))
                       : fit_responses_separately(data, regression);
  CompositionalAnalysisResult result{.data = data,
                                     .fit = fit,
                                     .false_discovery_rate = options.false_discovery_rate,
                                     .taxa = {fit.taxa(), data.names.taxa, {}},
                                     .covariates = {fit.covariates(), data.names.covariates, {}},
                                     .residual = {fit.residual(), data.names.responses, {}},
                                     .notices = data.notices,
                                     .responses = std::move(responses),
                                     .is_joint = options.is_joint,
                                     .preparation = detail::replace_seed(options.preparation, options.seed)};
  result.associations = detail::test_adjusted_associations(result, std::move(abundances));
  detail::select_links(result, detail::assess_responses(result));
  result.notices.append_range(fit.notices());
  return result;
}

}  // namespace lichen
