#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <lichen/compositional/data.hpp>
#include <lichen/core/random.hpp>
#include <lichen/data/transform.hpp>

namespace lichen {

/// The simulation of Lewin and Scott (2020), with simulated predictors instead of their cohort's. In each
/// block of ten responses, eight common taxa affect five each, and sex, alcohol and diet affect ten, eight
/// and four.
struct CompositionalSimulationOptions {
  Index sample_count = 514;
  Index taxon_count = 40;
  /// Covariates without effects, in addition to sex, alcohol and diet.
  Index noise_covariate_count = 60;
  /// A multiple of ten.
  Index response_count = 10;
  /// The variance of a response's signal over that of its noise. 0 means no effects, and unit noise.
  double signal_to_noise = 2;
  /// The noise correlation within blocks of four, three and three responses.
  double correlation = 0.3;
  /// Makes the noise first-order autoregressive over the responses, instead of block-correlated.
  bool is_chain = false;
  Seed seed = default_seed;
};

/// A simulated data set and its true parameters.
struct SimulatedComposition {
  /// The read counts from which the log abundances were computed.
  SparseMatrix counts;
  CompositionalData data;
  /// A row per taxon and a column per response.
  Matrix taxon_effects;
  /// A row per covariate and a column per response.
  Matrix covariate_effects;
  /// The adjacency matrix of the residual graph.
  Matrix edges;
};

namespace detail::compositional {

template <Double Scalar>
class Simulator {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  explicit Simulator(const CompositionalSimulationOptions& options)
      : options_(options), random_(options.seed, "compositional simulation") {}

  SimulatedComposition run() {
    const Matrix factors = draw_normal_matrix(options_.sample_count, 3);
    BasicSparseMatrix<Scalar> counts = draw_counts(factors);
    BasicSampleMatrix<Scalar> log_abundances = centred_log_ratio(counts);
    Matrix covariates = draw_covariates(factors);
    Matrix taxon_effects = Matrix::Zero(options_.taxon_count, options_.response_count);
    Matrix covariate_effects = Matrix::Zero(covariates.cols(), options_.response_count);
    const Indices common_taxa = find_common_features(counts, 0.5, 0);
    for (Index first_response = 0; first_response < options_.response_count && options_.signal_to_noise > 0;
         first_response += 10) {
      draw_taxon_effects(common_taxa, first_response, taxon_effects);
      draw_covariate_effects(covariates, first_response, covariate_effects);
    }

    Matrix responses = compute_product(log_abundances.dense(), taxon_effects);
    add_product(responses, covariates, covariate_effects);
    Matrix edges;
    const Matrix unit_noise = draw_noise(edges);
    for (Index t = 0; t < options_.response_count; ++t) {
      const double sd = options_.signal_to_noise > 0
                            ? compute_sd(responses.col(t)) / std::sqrt(options_.signal_to_noise)
                            : 1;
      responses.col(t) += sd * unit_noise.col(t);
    }
    return {std::move(counts),
            {std::move(responses), {std::move(log_abundances), std::move(covariates)}},
            std::move(taxon_effects),
            std::move(covariate_effects),
            std::move(edges)};
  }

 private:
  static double compute_sd(const Vector& values) {
    return std::sqrt((values.array() - values.mean()).square().mean());
  }

  double draw_normal() { return boost::random::normal_distribution<Scalar>()(random_); }
  double draw_effect() {
    const double sign = draw_normal();  // Drawn first: compilers differ in the order of a call's arguments.
    return std::copysign(0.5 + random_.uniform(), sign);
  }

  Matrix draw_normal_matrix(Index row_count, Index column_count) {
    Matrix values(row_count, column_count);
    for (double& value : values.reshaped()) value = draw_normal();
    return values;
  }

  Indices draw_subset(Indices items, Index count) {
    random_.shuffle(items);
    items.resize(count);
    return items;
  }

  /// Multinomial counts of log-normal abundances with common latent factors.
  BasicSparseMatrix<Scalar> draw_counts(const Matrix& factors) {
    Matrix abundances = compute_product(factors, draw_normal_matrix(3, options_.taxon_count));
    for (Index j = 0; j < options_.taxon_count; ++j) {
      const double log_mean = 2 * draw_normal();
      const double sd = 1 + random_.uniform();
      for (double& value : abundances.col(j)) value = std::exp(log_mean + value / 2 + sd * draw_normal());
    }
    BasicSparseBuilder<Scalar> builder;
    for (Index i = 0; i < options_.sample_count; ++i) {
      // The median depth is 125 reads per taxon: 5,000 for 40 taxa.
      auto remaining_reads = static_cast<Index>(
          std::round(125 * static_cast<double>(options_.taxon_count) * std::exp(draw_normal() / 2)));
      double remaining_abundance = abundances.row(i).sum();
      for (Index j = 0; j < options_.taxon_count && remaining_reads > 0; ++j) {
        const double fraction = abundances(i, j) / remaining_abundance;
        const Index count =
            fraction > 0 && fraction < 1
                ? boost::random::binomial_distribution<Index, Scalar>(remaining_reads, fraction)(random_)
                : remaining_reads;
        if (count > 0) builder.add(j, static_cast<double>(count));
        remaining_reads -= count;
        remaining_abundance -= abundances(i, j);
      }
      builder.end_row();
    }
    return builder.build(options_.taxon_count);
  }

  Matrix draw_covariates(const Matrix& factors) {
    Matrix values = draw_normal_matrix(options_.sample_count, 3 + options_.noise_covariate_count);
    for (Index i = 0; i < options_.sample_count; ++i) {
      values(i, 0) = static_cast<double>(random_.uniform_index(2));
      values(i, 1) = boost::random::gamma_distribution<Scalar>(2)(random_);
      values(i, 2) = factors(i, 0) / 2 + std::sqrt(0.75) * values(i, 2);
    }
    return values;
  }

  void draw_covariate_effects(const Matrix& values, Index first_response, Matrix& effects) {
    for (const auto& [s, count] : {std::pair{0, 10}, {1, 8}, {2, 4}}) {
      for (const Index t : draw_subset(all_indices(10), count))
        effects(s, first_response + t) = draw_effect() / compute_sd(values.col(s));
    }
  }

  /// Every response gets at least two taxa, with centred effects of absolute value at least 0.3.
  void draw_taxon_effects(const Indices& common_taxa, Index first_response, Matrix& effects) {
    require(common_taxa.size() >= 8, DiagnosticCode::out_of_range, "taxon_count",
            "the number of taxa with a prevalence of at least 0.5 is {}, expected at least 8. Increase "
            "`taxon_count`",
            common_taxa.size());
    const Indices causal_taxa = draw_subset(common_taxa, 8);
    std::vector<Indices> sets;
    do {
      sets.assign(10, {});
      for (const Index j : causal_taxa) {
        for (const Index t : draw_subset(all_indices(10), 5)) sets[t].push_back(j);
      }
    } while (std::ranges::any_of(sets, [](const Indices& set) { return set.size() < 2; }));
    for (Index t = 0; t < 10; ++t) {
      Vector values(std::ssize(sets[t]));
      do {
        for (double& value : values) value = draw_effect();
        values.array() -= values.mean();
      } while (values.cwiseAbs().minCoeff() < 0.3);
      for (Index i = 0; i < values.size(); ++i) effects(sets[t][i], first_response + t) = values[i];
    }
  }

  Matrix draw_noise(Matrix& edges) {
    const double r = options_.correlation;
    const auto get_block = [](Index t) { return 3 * (t / 10) + std::max<Index>(t % 10 - 1, 0) / 3; };
    Matrix values = draw_normal_matrix(options_.sample_count, options_.response_count);
    const Matrix block_noise = draw_normal_matrix(options_.sample_count, get_block(options_.response_count));
    edges.setZero(options_.response_count, options_.response_count);
    for (Index t = 0; t < options_.response_count; ++t) {
      for (Index k = 0; k < t; ++k) {
        if (r > 0 && (options_.is_chain ? k == t - 1 : get_block(k) == get_block(t)))
          edges(k, t) = edges(t, k) = 1;
      }
      if (!options_.is_chain)
        values.col(t) = std::sqrt(r) * block_noise.col(get_block(t)) + std::sqrt(1 - r) * values.col(t);
      if (options_.is_chain && t > 0)
        values.col(t) = r * values.col(t - 1) + std::sqrt(1 - r * r) * values.col(t);
    }
    return values;
  }

  CompositionalSimulationOptions options_;
  RandomStream random_;
};

}  // namespace detail::compositional

/// Simulates counts, covariates and responses with known links.
template <Double Scalar = double>
SimulatedComposition simulate_composition(const CompositionalSimulationOptions& options = {}) {
  require_between("sample_count", options.sample_count, 20, 1'000'000);
  require_between("taxon_count", options.taxon_count, 2, 100'000);
  require_between("noise_covariate_count", options.noise_covariate_count, 0, 100'000);
  require_between("response_count", options.response_count, 10, 10'000);
  require(options.response_count % 10 == 0, DiagnosticCode::invalid_value, "response_count",
          "`response_count` is {}, expected a multiple of 10", options.response_count);
  require_between("signal_to_noise", options.signal_to_noise, 0, 1e12);
  require_between("correlation", options.correlation, 0, 0.999);
  require_memory(
      "sample_count",
      32 * static_cast<double>(options.sample_count) *
          static_cast<double>(options.taxon_count + options.noise_covariate_count + options.response_count),
      "the simulation", "Reduce `sample_count`");
  return detail::compositional::Simulator<Scalar>(options).run();
}

}  // namespace lichen
