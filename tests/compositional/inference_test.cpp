#include <numbers>

#include <lichen/compositional/posterior.hpp>

#include "compositional/support.hpp"

using namespace compositional_test;

namespace {

TEST_CASE("with enumeration, no single update lowers the ELBO") {
  for (Seed seed = 1; seed <= 6; ++seed) {
    const GramMatrices<double> grams =
        make_gram_matrices(make_small_data(60, 4 + static_cast<Index>(seed), 4, seed));
    const Indices order{2, 0, 3, 1};
    VariationalPosterior<double> q(grams, {4, static_cast<double>(grams.taxon_count())}, order, true, seed);
    const double initial_elbo = q.compute_elbo(q.compute_scatter());
    double previous_elbo = initial_elbo;
    double max_decrease = 0;
    const auto record_elbo = [&] {
      const double elbo = q.compute_elbo(q.compute_scatter());
      REQUIRE(std::isfinite(elbo));
      max_decrease = std::max(max_decrease, std::exchange(previous_elbo, elbo) - elbo);
    };
    for (int sweep = 0; sweep < 30; ++sweep) {
      for (const Index t : order) {
        q.select_response(t, q.covariance().compute_precision());
        q.update_taxa(t), record_elbo();
        q.update_covariates(t), record_elbo();
        q.covariance().update_edges(t, q.compute_scatter()), record_elbo();
        q.covariance().update_noise(t, q.compute_scatter()), record_elbo();
      }
      q.covariance().update_tau(), record_elbo();
      q.covariance().update_edge_rate(), record_elbo();
      q.update_inclusion_rates(), record_elbo();
      q.update_slabs(), record_elbo();
      q.update_slab_rate(), record_elbo();
      q.run_sweep(false), record_elbo();
    }
    CHECK(max_decrease < 1e-10);
    CHECK(previous_elbo > initial_elbo + 20);
  }
}

double draw_beta(double odds, RandomStream& random) { return 1 - std::pow(random.uniform(), 1 / odds); }

/// The prior, drawn from its definition. Sets of one taxon are rejected together with their rates.
Parameters<double> draw_from_prior(Index covariate_count, Index taxon_count, const Indices& order,
                                   const Priors<double>& priors, RandomStream& random) {
  const Index response_count = std::ssize(order);
  Parameters<double> parameters{Matrix::Zero(covariate_count + taxon_count, response_count),
                                Matrix::Zero(response_count, response_count),
                                Vector(response_count),
                                Vector(response_count),
                                Gamma<double>{1, 1}.draw(random),
                                Gamma<double>{2, 10}.draw(random)};
  const double lambda = random.uniform();
  for (Index i = 0; i < response_count; ++i) {
    const Index t = order[i];
    parameters.slab_precisions[t] = Gamma<double>{2, parameters.slab_rate}.draw(random);
    parameters.noise_precisions[t] = Gamma<double>{1.5, parameters.tau / 2}.draw(random);
    for (Index k = 0; k < i; ++k)
      parameters.edge_weights(order[k], t) =
          SpikeAndSlab<double>{lambda, 0, 1 / (parameters.noise_precisions[t] * parameters.tau)}.draw(random);
  }
  const auto draw_row = [&](Index j, double odds) {
    const double rate = draw_beta(odds, random);
    for (Index t = 0; t < response_count; ++t)
      parameters.coefficients(j, t) =
          SpikeAndSlab<double>{rate, 0, 1 / parameters.slab_precisions[t]}.draw(random);
  };
  const auto find_included_taxa = [&](Index t) {
    return find_indices(covariate_count + taxon_count,
                        [&](Index j) { return j >= covariate_count && parameters.coefficients(j, t) != 0; });
  };
  for (Index s = 0; s < covariate_count; ++s) draw_row(s, priors.covariate_odds);
  do {
    for (Index j = 0; j < taxon_count; ++j) draw_row(covariate_count + j, priors.taxon_odds);
  } while (std::ranges::any_of(order, [&](Index t) { return find_included_taxa(t).size() == 1; }));
  for (const Index t : order) {
    const Indices set = find_included_taxa(t);
    const double sum = parameters.coefficients.col(t).tail(taxon_count).sum();
    for (const Index j : set) parameters.coefficients(j, t) -= sum / static_cast<double>(set.size());
  }
  return parameters;
}

Matrix draw_responses(const Parameters<double>& truth, const Matrix& predictors, const Indices& order,
                      Seed seed) {
  Matrix residuals = make_normal_matrix(predictors.rows(), std::ssize(order), seed);
  for (const Index t : order) {
    residuals.col(t) /= std::sqrt(truth.noise_precisions[t]);
    for (const Index k : order) residuals.col(t) += truth.edge_weights(k, t) * residuals.col(k);
  }
  return residuals + compute_product(predictors, truth.coefficients);
}

/// Bounded or light-tailed functions of every kind of parameter, and of the fit to the data.
std::vector<double> compute_test_functions(const Parameters<double>& state, const Matrix& predictors,
                                           const Matrix& responses) {
  std::vector<double> statistics{std::log(state.tau), std::log(state.slab_rate)};
  for (const Matrix* values : {&state.coefficients, &state.edge_weights}) {
    for (const double value : values->reshaped()) {
      statistics.insert(statistics.end(),
                        {value != 0 ? 1.0 : 0.0, std::tanh(value), std::tanh(value * value)});
    }
  }
  const Matrix residuals = responses - compute_product(predictors, state.coefficients);
  const Matrix noise = residuals - compute_product(residuals, state.edge_weights);
  for (Index t = 0; t < responses.cols(); ++t) {
    statistics.insert(statistics.end(),
                      {std::log(state.noise_precisions[t]), std::log(state.slab_precisions[t]),
                       state.noise_precisions[t] * noise.col(t).squaredNorm()});
  }
  return statistics;
}

// After Geweke (2004): parameters drawn from the prior are a posterior draw given the data that they
// generate, so an exact sampler leaves the mean of every function of the two unchanged.
TEST_CASE("the Gibbs sampler keeps the joint distribution of parameters and data") {
  const Indices order{1, 2, 0};
  const Priors<double> priors{2, 1.5};
  Matrix predictors = make_normal_matrix(10, 7, 1);
  predictors.col(1) += 2 * predictors.col(0);
  for (Index s = 0; s < 3; ++s) predictors.col(s) *= std::sqrt(10.0) / predictors.col(s).norm();
  std::vector<ZScore> changes;
  std::vector<ZScore> errors(9);
  ZScore indicator_changes;
  for (Seed seed = 0; seed < 20'000; ++seed) {
    RandomStream random(seed, "prior");
    const Parameters<double> truth = draw_from_prior(3, 4, order, priors, random);
    const Matrix responses = draw_responses(truth, predictors, order, seed + 2);
    const GramMatrices<double> grams = compute_gram_matrices<double>(predictors, responses, 3, 10);
    GibbsSampler<double> gibbs(grams, priors, order, truth, Estimates<double>(grams), seed);
    for (int scan = 0; scan < 6; ++scan) gibbs.run_scan();
    const std::vector<double> before = compute_test_functions(truth, predictors, responses);
    const std::vector<double> after = compute_test_functions(gibbs.state(), predictors, responses);
    changes.resize(before.size());
    for (std::size_t i = 0; i < before.size(); ++i) changes[i].add(after[i] - before[i]);
    indicator_changes.add(std::abs(after[2] - before[2]));

    const Matrix probabilities = gibbs.estimates().probabilities();
    for (const Index j : {0, 1, 2, 3, 4, 5, 6})
      errors[j].add(probabilities(j, 2) - (truth.coefficients(j, 2) != 0 ? 1 : 0));
    errors[8].add(gibbs.estimates().any_taxon_probability()[0] -
                  (truth.coefficients.col(0).tail(4).isZero(0) ? 0 : 1));
    errors[7].add(probabilities(7 + 1, 0) - (truth.edge_weights(1, 0) != 0 ? 1 : 0));
  }
  Index compared_count = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (std::isnan(changes[i].compute_absolute_z())) continue;  // An edge against the order is always zero.
    CAPTURE(i);
    CHECK(changes[i].compute_absolute_z() < 4);
    ++compared_count;
  }
  CHECK(compared_count == 2 + 3 * (21 + 3) + 9);
  for (const ZScore& error : errors) CHECK(error.compute_absolute_z() < 4);
  CHECK(indicator_changes.mean() > 0.15);
}

TEST_CASE("the ELBO is a tight lower bound of the log evidence") {
  const GramMatrices<double> grams = make_gram_matrices(make_small_data(9, 3, 2, 7));
  const Indices order{0, 1};
  const Priors<double> priors{2, 3};
  VariationalPosterior<double> q(grams, priors, order, true, 1);
  const double elbo = run_coordinate_ascent(q, 200).elbo.back();

  // The evidence is the prior mean of the likelihood, and the ELBO leaves out the prior probability that no
  // response has exactly one taxon.
  RandomStream random(1, "evidence");
  constexpr int draw_count = 200'000;
  double likelihood = 0;
  double support_probability = 0;
  for (int i = 0; i < draw_count; ++i) {
    const Parameters<double> parameters = draw_from_prior(2, 3, order, priors, random);
    Coefficients<double> coefficients(grams);
    for (const Index t : order) {
      for (Index j = 0; j < 5; ++j) coefficients.set_value(j, t, parameters.coefficients(j, t));
    }
    const Matrix scatter = coefficients.compute_scatter();
    double sum = 0;
    for (const Index t : order) {
      const double precision = parameters.noise_precisions[t];
      sum += grams.degrees_of_freedom * std::log(precision / (2 * std::numbers::pi)) -
             precision * compute_residual_sum_of_squares(scatter, parameters.edge_weights, t);
    }
    likelihood += std::exp(sum / 2) / draw_count;
    std::array<int, 2> sizes{};
    for (int j = 0; j < 3; ++j) {
      const double rate = draw_beta(3, random);
      for (int& size : sizes) size += random.uniform() < rate ? 1 : 0;
    }
    support_probability += sizes[0] != 1 && sizes[1] != 1 ? 1.0 / draw_count : 0;
  }
  const double gap = std::log(likelihood * support_probability) - elbo;
  CHECK(gap > 0);
  CHECK(gap < 2);
}

TEST_CASE("orders of a decomposable graph need no extra edge") {
  Matrix precision = Matrix::Identity(9, 9);
  for (Index t = 1; t < 9; ++t) precision(t, (t - 1) / 2) = precision((t - 1) / 2, t) = 0.3;
  for (const Indices& order : make_response_orders(precision, 400, all_indices(9), 6, 1)) {
    REQUIRE(std::ranges::is_permutation(order, all_indices(9)));
    for (Index i = 1; i < 9; ++i) {
      CHECK(find_indices(i, [&](Index k) { return precision(order[k], order[i]) != 0; }).size() == 1);
    }
  }
}

TEST_CASE("effective sizes and R-hat match those of autoregressive chains") {
  const GramMatrices<double> grams = make_gram_matrices(make_small_data(20, 30, 2, 1));
  const auto simulate_chains = [&](double autocorrelation, double offset) {
    std::vector<std::vector<ChainSummary<double>>> groups(4);
    for (Index chain = 0; chain < 8; ++chain) {
      RandomStream random(1, "autoregression", chain);
      Vector values = make_normal_matrix(32, 1, chain);
      Estimates<double> estimates(grams);
      groups[chain / 2].emplace_back(grams, 200, [&]() -> const Estimates<double>& {
        for (Index j = 0; j < 32; ++j) {
          values[j] =
              SpikeAndSlab<double>{1, autocorrelation * values[j], 1 - autocorrelation * autocorrelation}
                  .draw_slab(random);
          // Orders may differ. Only the chains of one must agree.
          const Index order = chain / 2;
          const double value =
              values[j] + static_cast<double>(order) + offset * static_cast<double>(chain % 2);
          estimates.set_predictor(j, 0, 1, value, value * value);
        }
        return estimates;
      });
    }
    return compute_convergence_statistics(groups, 32'000);
  };
  const Index row = Estimates<double>(grams).mean_offset();
  const ConvergenceStatistics<double> mixed = simulate_chains(0.8, 0);
  CHECK_THAT(mixed.effective_size.col(0).segment(row, 32).mean(), WithinRel(32'000 * 0.2 / 1.8, 0.15));
  CHECK(mixed.r_hat.maxCoeff() < 1.01);
  CHECK(mixed.is_converged());
  const ConvergenceStatistics<double> separated = simulate_chains(0, 1);
  CHECK_THAT(separated.r_hat(row, 0), WithinAbs(std::sqrt(1 + 1.0 / 3), 0.02));
  CHECK(separated.effective_size(row, 0) < 100);
  CHECK(!separated.is_converged());
}

}  // namespace
