#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/simulation.hpp>

#include "compositional/support.hpp"
#include "studies/support/link_recovery.hpp"

using namespace compositional_test;

namespace {

const CompositionalRegression variational{{.scan_count = 0}};
const CompositionalRegression gibbs;

Matrix reverse_columns(const Matrix& values) { return values.rowwise().reverse(); }
Matrix reverse_rows(const Matrix& values) { return values.colwise().reverse(); }

struct Recoveries {
  studies::LinkRecovery covariates;
  studies::LinkRecovery taxa;
  studies::LinkRecovery edges;

  Recoveries(CompositionalSimulationOptions options, Seed replicate_count) {
    for (options.seed = 1; options.seed <= replicate_count; ++options.seed) {
      const SimulatedComposition truth = simulate_composition(options);
      const CompositionalFit fit = variational.fit(truth.data);
      CHECK(fit.converged());
      covariates.add(fit.covariates(), truth.covariate_effects);
      taxa.add(fit.taxa(), truth.taxon_effects);
      edges.add(fit.residual(), truth.edges);
    }
  }
};

TEST_CASE("the standard, hard, null and chain designs are recovered") {
  const Recoveries standard({}, 5);
  CHECK(standard.covariates.compute_auc() > 0.9995);
  CHECK(standard.taxa.compute_auc() > 0.9995);
  CHECK(standard.edges.compute_auc() > 0.998);
  CHECK(standard.covariates.count_true_positives() + standard.taxa.count_true_positives() +
            standard.edges.count_true_positives() >
        72);
  CHECK(standard.covariates.count_false_positives() + standard.taxa.count_false_positives() +
            standard.edges.count_false_positives() <=
        1);

  const Recoveries hard({.sample_count = 150, .signal_to_noise = 0.5}, 10);
  CHECK(hard.covariates.compute_auc() > 0.96);
  CHECK(hard.taxa.compute_auc() > 0.97);
  CHECK(hard.edges.compute_auc() > 0.92);
  CHECK(hard.taxa.count_true_positives() > 24);

  const Recoveries null({.signal_to_noise = 0}, 10);
  CHECK(null.covariates.count_false_positives() + null.taxa.count_false_positives() +
            null.edges.count_false_positives() <=
        1);

  const Recoveries chain({.correlation = 0.6, .is_chain = true}, 3);
  CHECK(chain.edges.count_true_positives() == 9);
  CHECK(chain.edges.count_false_positives() == 0);
}

TEST_CASE("on a strong signal the variational fit agrees with the Gibbs sampler") {
  const SimulatedComposition truth = simulate_composition({.seed = 3});
  const CompositionalFit approximate = variational.fit(truth.data);
  const CompositionalFit exact = gibbs.fit(truth.data);
  CHECK(exact.converged());
  CHECK(exact.sampler()->min_effective_size >= 200);
  CHECK(compute_max_difference(approximate.covariates().probability, exact.covariates().probability) < 0.15);
  CHECK(compute_max_difference(approximate.taxa().probability, exact.taxa().probability) < 0.15);
  CHECK(compute_max_difference(approximate.residual().probability, exact.residual().probability) < 0.15);
  CHECK(compute_relative_error(approximate.taxa().effect, exact.taxa().effect) < 0.03);
  CHECK(compute_relative_error(approximate.residual_covariance(), exact.residual_covariance()) < 0.03);
  for (const CompositionalFit* fit : {&approximate, &exact}) {
    for (Index t = 0; t < 10; ++t) CHECK(std::abs(fit->taxa().effect.col(t).sum()) < 1e-10);
  }
  double squared_errors = 0;
  for (const Link& link : exact.taxa().select()) {
    const auto get_entry = [&](const Matrix& values) { return values(link.feature, link.response); };
    squared_errors += std::pow((get_entry(exact.taxa().effect) - get_entry(truth.taxon_effects)) /
                                   get_entry(exact.taxa().sd),
                               2) /
                      40;
  }
  CHECK_THAT(squared_errors, WithinAbs(1, 0.6));
}

TEST_CASE("the order of responses, the units and a sample's depth change nothing") {
  const CompositionalData data = make_small_data(60, 10, 4, 2);
  CompositionalData changed = data;
  changed.responses = reverse_columns(data.responses) * 1000;
  changed.responses.array() += 1e6;
  changed.predictors.covariates /= 50;
  Matrix log_abundances = data.predictors.log_abundances.dense();
  for (Index i = 0; i < 60; ++i) log_abundances.row(i).array() += std::log(static_cast<double>(1 + i));
  changed.predictors.log_abundances = log_abundances;
  for (const CompositionalRegression* model : {&variational, &gibbs}) {
    const CompositionalFit fit = model->fit(data);
    const CompositionalFit other = model->fit(changed);
    CHECK(compute_max_difference(reverse_columns(other.taxa().probability), fit.taxa().probability) < 1e-8);
    CHECK(compute_max_difference(reverse_rows(reverse_columns(other.residual().probability)),
                                 fit.residual().probability) < 1e-8);
    CHECK(compute_relative_error(reverse_columns(other.taxa().effect), 1000 * fit.taxa().effect) < 1e-8);
    CHECK(compute_relative_error(reverse_columns(other.covariates().sd), 50'000 * fit.covariates().sd) <
          1e-8);
  }
}

TEST_CASE("the order of taxa changes nothing beyond Monte Carlo error") {
  const CompositionalData data = make_small_data(60, 10, 4, 2);
  CompositionalData reversed = data;
  reversed.predictors.log_abundances = reverse_columns(data.predictors.log_abundances.dense());
  const auto compute_difference = [&](const CompositionalOptions& options) {
    const CompositionalRegression model(options);
    return compute_max_difference(reverse_rows(model.fit(reversed).taxa().probability),
                                  model.fit(data).taxa().probability);
  };
  CHECK(compute_difference({.max_enumerated_taxa = 10, .scan_count = 0}) < 1e-9);
  CHECK(compute_difference({.scan_count = 0}) < 0.06);
  CHECK(compute_difference({.scan_count = 2000}) < 0.03);
}

TEST_CASE("a compositional fit is the same on any number of threads") {
  const CompositionalData data = make_small_data(60, 10, 4, 3);
  const auto fit_effects = [&] { return gibbs.fit(data).taxa().effect; };
  CHECK(run_on_threads(1, fit_effects) == run_on_threads(3, fit_effects));
}

TEST_CASE("predictions are nearly as good as the truth's, and their intervals cover") {
  const SimulatedComposition truth = simulate_composition({.sample_count = 2514});
  const Matrix log_abundances = truth.data.predictors.log_abundances.dense();
  const Matrix& covariates = truth.data.predictors.covariates;
  const Matrix ages = make_normal_matrix(2514, 1, 1).array() * 10 + 50;
  Matrix responses = truth.data.responses;
  responses.col(0) += 0.4 * ages.col(0);
  const Matrix signal = compute_product(log_abundances, truth.taxon_effects) +
                        compute_product(covariates, truth.covariate_effects);
  const double oracle_error = (truth.data.responses - signal).bottomRows(2000).squaredNorm();

  for (const CompositionalRegression* model : {&variational, &gibbs}) {
    const CompositionalFit fit =
        model->fit({responses.topRows(514),
                    {Matrix(log_abundances.topRows(514)), covariates.topRows(514), ages.topRows(514)}});
    const PredictiveInterval predicted = fit.predict_interval(
        {Matrix(log_abundances.bottomRows(2000)), covariates.bottomRows(2000), ages.bottomRows(2000)});
    const Matrix observed = responses.bottomRows(2000);
    CHECK((observed - predicted.mean).squaredNorm() < 1.04 * oracle_error);
    const Index covered_count =
        (observed.array() > predicted.low.array() && observed.array() < predicted.high.array()).count();
    CHECK_THAT(static_cast<double>(covered_count) / 20'000, WithinAbs(0.95, 0.01));

    const Matrix fixed = fit.fixed_effects();
    CHECK_THAT(fixed(1, 0), WithinAbs(0.4, 0.06));
    const Matrix expected = compute_product(log_abundances, fit.taxa().effect) +
                            compute_product(covariates, fit.covariates().effect) +
                            compute_product(join_columns(Matrix::Ones(2514, 1), ages), fixed);
    CHECK(compute_relative_error(predicted.mean, expected.bottomRows(2000)) < 1e-10);

    // Far along one covariate, the predictive variance is that of its effect.
    Matrix outlier = covariates.topRows(1);
    outlier(0, 0) = 1e6;
    CHECK_THAT(fit.predict_interval({Matrix(log_abundances.topRows(1)), outlier, ages.topRows(1)}).sd(0, 3),
               WithinRel(1e6 * fit.covariates().sd(0, 3), 0.15));
    CHECK(compute_relative_error(fit.predict({log_abundances, covariates, ages}), expected) < 1e-10);
    CHECK_INPUT_ERROR(size_mismatch, "adjustments", fit.predict_interval({log_abundances, covariates}));
  }
}

TEST_CASE("one response, no covariates, two taxa, more taxa than samples and no noise are supported") {
  for (const Index taxon_count : {2, 5, 150}) {
    for (const double noise : {0.3, 0.0}) {
      CAPTURE(taxon_count, noise);
      const Matrix log_abundances = make_normal_matrix(40, taxon_count, 1);
      Matrix response = noise * make_normal_matrix(40, 1, 2);
      response.col(0) += log_abundances.col(0) - log_abundances.col(taxon_count - 1);
      for (const CompositionalRegression* model : {&variational, &gibbs}) {
        const CompositionalFit fit = model->fit({response, {log_abundances}});
        CHECK(fit.converged());
        CHECK(fit.taxa().select().size() == 2);
        CHECK_THAT(fit.taxa().effect(0, 0), WithinAbs(1, noise / 2 + 1e-3));
        CHECK(fit.covariates().rank_by_probability().empty());
        CHECK(fit.residual().rank_by_probability().empty());
        CHECK(fit.predict_interval({log_abundances}).sd.allFinite());
      }
    }
  }
}

TEST_CASE("collinear predictors have equal inclusion probabilities") {
  Matrix log_abundances = make_normal_matrix(200, 12, 1);
  log_abundances.col(2) = log_abundances.col(1);
  Matrix covariates = make_normal_matrix(200, 5, 2);
  covariates.col(1) = covariates.col(0) + 1e-3 * covariates.col(1);
  Matrix response = make_normal_matrix(200, 1, 3);
  response.col(0) += log_abundances.col(0) - log_abundances.col(1) + covariates.col(0);
  const CompositionalFit fit = gibbs.fit({response, {log_abundances, covariates}});
  CHECK_THAT(fit.taxa().probability(1, 0), WithinAbs(fit.taxa().probability(2, 0), 0.08));
  CHECK_THAT(fit.covariates().probability(0, 0), WithinAbs(fit.covariates().probability(1, 0), 0.08));
  CHECK(fit.covariates().probability(0, 0) > 0.45);
}

TEST_CASE("the probability of any taxon can be near 1 while no single link is probable") {
  Matrix log_abundances = make_normal_matrix(200, 10, 1);
  for (Index j = 2; j < 10; ++j)
    log_abundances.col(j) = log_abundances.col(j % 2) + 0.01 * log_abundances.col(j);
  Matrix responses = make_normal_matrix(200, 2, 2);
  responses.col(0) += log_abundances.col(0) - log_abundances.col(1);
  for (const CompositionalRegression* model : {&variational, &gibbs}) {
    const CompositionalFit fit = model->fit({responses, {log_abundances}});
    CHECK(fit.taxa().select().empty());
    CHECK(fit.any_taxon_probability()[0] > 0.99);
    // Only distinct taxa can be ruled out: the contrast of two near duplicates does not change the
    // likelihood.
    CHECK(model->fit({responses, {make_normal_matrix(200, 10, 5)}}).any_taxon_probability().maxCoeff() < 0.5);
  }
}

TEST_CASE("a fit that has not converged has a notice") {
  const CompositionalData data =
      simulate_composition({.sample_count = 150, .signal_to_noise = 0.5, .correlation = 0.8}).data;
  const auto get_notices = [&](Index scan_count) {
    return CompositionalRegression({.max_sweeps = 15, .scan_count = scan_count}).fit(data).notices();
  };
  CHECK_FALSE(find_notice(get_notices(0), DiagnosticCode::not_converged, "max_sweeps").empty());
  CHECK_FALSE(find_notice(get_notices(20), DiagnosticCode::not_converged, "scan_count").empty());
}

TEST_CASE("links are selected at a Bayesian false discovery rate") {
  const Links links{.probability = Matrix{{0.99, 0.8}, {0.8, 0.4}, {0.95, 0.0}}};
  const std::vector<Link> ranked = links.rank_by_probability();
  CHECK(ranked[1].feature == 2);
  CHECK_THAT(ranked[1].false_discovery_rate, WithinAbs(0.03, 1e-12));
  CHECK_THAT(ranked[2].false_discovery_rate, WithinAbs(0.115, 1e-12));
  CHECK(links.select(0.1).size() == 2);
  CHECK(links.select(0.12).size() == 4);
  CHECK(links.select(1).size() == 4);
  CHECK(Links{.probability = Matrix::Ones(4, 4), .is_symmetric = true}.select().size() == 6);
  CHECK_INPUT_ERROR(out_of_range, "fdr", links.select(5));
}

TEST_CASE("an invalid column is an error that names it") {
  CompositionalData data = make_small_data(30, 4, 3, 1);
  data.predictors.adjustments = make_normal_matrix(30, 2, 9);
  data.names = {.responses = {"a", "b", "c"}, .covariates = {"x", "y", "z"}, .adjustments = {"age", "bmi"}};
  const auto fit_modified = [&](const auto& modify) {
    CompositionalData modified = data;
    modify(modified.responses, modified.predictors.covariates, modified.predictors.adjustments);
    return variational.fit(modified);
  };
// The last argument modifies the responses y, the covariates x or the adjustments w.
#define CHECK_COLUMN_ERROR(code, parameter, names, ...)                                                \
  CHECK_THAT(CHECK_INPUT_ERROR(code, parameter,                                                        \
                               fit_modified([]([[maybe_unused]] Matrix& y, [[maybe_unused]] Matrix& x, \
                                               [[maybe_unused]] Matrix& w) { __VA_ARGS__; })),         \
             names)
  CHECK_COLUMN_ERROR(not_finite, "responses", contains("'b'") && contains("sample 4"), y(4, 1) = NAN);
  CHECK_COLUMN_ERROR(not_finite, "adjustments", contains("'age'"), w(0, 0) = HUGE_VAL);
  CHECK_COLUMN_ERROR(constant_input, "responses", contains("'c'"), y.col(2).setZero());
  CHECK_COLUMN_ERROR(constant_input, "covariates", contains("'y'"), x.col(1).setConstant(0.1));
  CHECK_COLUMN_ERROR(collinear_columns, "covariates", contains("'z'") && contains("'x'") && !contains("'y'"),
                     x.col(2) = -3 * x.col(0));
  CHECK_COLUMN_ERROR(collinear_columns, "covariates", contains("'z'") && contains("'x'") && contains("'y'"),
                     x.col(2) = x.col(0) + x.col(1));
  CHECK_COLUMN_ERROR(collinear_columns, "responses",
                     contains("'c'") && contains("'y'") && contains("'a'") && !contains("'x'") &&
                         !contains("'z'") && !contains("'b'"),
                     y.col(2) = y.col(0) + x.col(1));
  CHECK_COLUMN_ERROR(collinear_columns, "adjustments", contains("'bmi'") && contains("'age'"),
                     w.col(1) = 2 * w.col(0));
  CHECK_COLUMN_ERROR(collinear_columns, "covariates", contains("'x'") && contains("`adjustments`"),
                     x.col(0) = w.col(0) + w.col(1));
  CHECK_COLUMN_ERROR(size_mismatch, "covariates", contains("29") && contains("30"),
                     x = make_normal_matrix(29, 3, 1));
#undef CHECK_COLUMN_ERROR
  CHECK_THAT(CHECK_INPUT_ERROR(
                 out_of_range, "log_abundances",
                 variational.fit({data.responses, {make_normal_matrix(30, 1, 1)}, {.taxa = {"Prevotella"}}})),
             contains("'Prevotella'"));
  CHECK_INPUT_ERROR(constant_input, "log_abundances",
                    variational.fit({data.responses, {Matrix(Matrix::Ones(30, 3))}}));
  CHECK_INPUT_ERROR(too_few_samples, "responses", variational.fit(make_small_data(3, 3, 2, 1)));
  CHECK_INPUT_ERROR(out_of_range, "scan_count", CompositionalRegression({.scan_count = -1}));
}

}  // namespace
