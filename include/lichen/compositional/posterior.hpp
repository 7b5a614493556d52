#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/compositional/convergence.hpp>
#include <lichen/compositional/coordinate_ascent.hpp>
#include <lichen/compositional/gibbs.hpp>
#include <lichen/compositional/options.hpp>
#include <lichen/compositional/orders.hpp>

namespace lichen::detail::compositional {

/// The posterior in standardised units.
template <Double Scalar>
struct Posterior {
  /// These three have an element for each response order, but orders that are equal may share one ascent.
  std::vector<Indices> orders;
  std::vector<AscentResult<Scalar>> ascents;
  std::vector<Estimates<Scalar>> estimates;
  /// A few hundred draws over all orders, for the predictive variance.
  std::vector<SparseDraw<Scalar>> draws;
  /// Set only after Gibbs sampling.
  std::optional<ConvergenceStatistics<Scalar>> convergence;
  /// Whether `convergence` covers the edges.
  bool are_edges_sampled = true;

  /// Copies the posterior of a single response to response t of `response_count`, with each coefficient
  /// multiplied by its scale. The ELBO of independent fits is the sum of theirs.
  void set_response(Index t, Index response_count, const Posterior& single,
                    const BasicVector<Scalar>& scales) {
    const Index count = scales.size();
    if (estimates.empty()) allocate_responses(response_count, single);
    for (std::size_t i = 0; i < estimates.size(); ++i) {
      const Estimates<Scalar>& source = single.estimates[i];
      for (Index j = 0; j < count; ++j) {
        estimates[i].set_predictor(
            j, t, source.stacked(j, 0), scales[j] * source.stacked(source.mean_offset() + j, 0),
            scales[j] * scales[j] * source.stacked(source.second_moment_offset() + j, 0));
      }
      estimates[i].set_any_taxon_probability(t, source.any_taxon_probability()[0]);
    }
    for (std::size_t i = 0; i < draws.size(); ++i)
      draws[i].append_response(static_cast<int>(t), single.draws[i], scales);
    for (std::size_t i = 0; i < ascents.size(); ++i) {
      std::vector<double>& sum = ascents[i].elbo;
      const std::vector<double>& elbo = single.ascents[i].elbo;
      sum.resize(std::max(sum.size(), elbo.size()), double{sum.back()});
      for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += elbo[std::min(k, elbo.size() - 1)];
      ascents[i].converged = ascents[i].converged && single.ascents[i].converged;
    }
    if (!convergence || !single.convergence) return;
    for (const auto field :
         {&ConvergenceStatistics<Scalar>::effective_size, &ConvergenceStatistics<Scalar>::r_hat}) {
      ((*convergence).*field).col(t).head(count) = ((*single.convergence).*field).col(0).head(count);
      ((*convergence).*field).col(t).tail(count) = ((*single.convergence).*field).col(0).tail(count);
    }
    convergence->scan_count = std::max(convergence->scan_count, single.convergence->scan_count);
  }

 private:
  void allocate_responses(Index response_count, const Posterior& single) {
    estimates.assign(single.estimates.size(), {single.estimates[0].predictor_count(), response_count});
    draws.assign(single.draws.size(), SparseDraw<Scalar>(BasicMatrix<Scalar>()));
    ascents.assign(single.ascents.size(), {{}, {0}, true});
    are_edges_sampled = false;
    if (!single.convergence) return;
    const Index row_count = estimates[0].second_moment_offset();
    convergence = {BasicMatrix<Scalar>::Constant(row_count, response_count, HUGE_VAL),
                   BasicMatrix<Scalar>::Ones(row_count, response_count)};
  }
};

/// Fits each response order by coordinate ascent and then, unless `scan_count` is 0, by Gibbs sampling that
/// is initialised from that fit.
template <Double Scalar>
class Inference {
 public:
  Inference(const GramMatrices<Scalar>& grams, const CompositionalOptions& options)
      : grams_(grams),
        options_(options),
        priors_{static_cast<double>(std::max<Index>(grams.covariate_count, 1)) / options.expected_link_count,
                static_cast<double>(grams.taxon_count()) / options.expected_link_count},
        initial_states_(options.order_count),
        draws_(options.order_count * chains_per_order) {}

  Posterior<Scalar> run() && {
    posterior_.orders = select_orders();
    posterior_.ascents.resize(has_one_order() && options_.scan_count != 0 ? 1 : options_.order_count);
    parallel_for("Fitting response orders", std::ssize(posterior_.ascents),
                 [&](Index order) { fit_variational(order); });
    for (Index order = 0; order < options_.order_count; ++order)
      posterior_.estimates.push_back(posterior_.ascents[order % std::ssize(posterior_.ascents)].estimates);
    if (options_.scan_count != 0) run_gibbs_chains();
    for (const auto& chain_draws : draws_) posterior_.draws.append_range(chain_draws);
    return std::move(posterior_);
  }

 private:
  static constexpr Index chains_per_order = 2;
  static constexpr Index draws_per_chain = 40;

  /// All chains of a single response sample one posterior.
  [[nodiscard]] bool has_one_order() const { return grams_.response_count() == 1; }

  /// For a single response, one chain of each order starts from the variational fit, and the other from
  /// 2 * order random taxa, so that chains in different modes disagree.
  void disperse_initial_states() {
    RandomStream random(options_.seed, "initial taxa");
    const std::vector<Parameters<Scalar>> draws = initial_states_[0];
    Indices taxa = all_indices(grams_.taxon_count());
    for (Index order = 0; order < options_.order_count; ++order) {
      initial_states_[order] = draws;
      BasicMatrix<Scalar>& coefficients = initial_states_[order].back().coefficients;
      coefficients.setZero();
      random.shuffle(taxa);
      for (Index i = 0; i < 2 * std::min(order, grams_.taxon_count() / 2); ++i)
        coefficients(grams_.covariate_count + taxa[i], 0) = i % 2 == 0 ? 0.1 : -0.1;
    }
  }

  [[nodiscard]] VariationalPosterior<Scalar> make_variational(const Indices& order, Seed seed) const {
    return {grams_, priors_, order, grams_.taxon_count() <= options_.max_enumerated_taxa, seed};
  }

  [[nodiscard]] std::vector<Indices> select_orders() const {
    const Indices canonical_order = compute_canonical_order(grams_);
    VariationalPosterior<Scalar> pilot =
        make_variational(canonical_order, derive_seed(options_.seed, "pilot"));
    // With at most two responses, all orders need the same number of edges.
    const Index sweep_count = canonical_order.size() > 2 ? warm_up_sweep_count + window_sweep_count : 0;
    for (Index i = 0; i < sweep_count; ++i) {
      pilot.run_sweep(i < warm_up_sweep_count);
      report_progress({"Ordering the responses", i + 1, sweep_count});
    }
    return make_response_orders(pilot.covariance().compute_precision(), grams_.degrees_of_freedom,
                                canonical_order, options_.order_count, options_.seed);
  }

  void fit_variational(Index order) {
    VariationalPosterior<Scalar> q =
        make_variational(posterior_.orders[order], derive_seed(options_.seed, "order", order));
    posterior_.ascents[order] = run_coordinate_ascent(q, options_.max_sweeps);
    if (options_.scan_count != 0) {
      q.draw_parameters(chains_per_order,
                        [&](const Parameters<Scalar>& draw) { initial_states_[order].push_back(draw); });
    } else {
      q.draw_parameters(chains_per_order * draws_per_chain, [&](const Parameters<Scalar>& draw) {
        draws_[order].emplace_back(draw.coefficients);
      });
    }
  }

  void run_gibbs_chains() {
    if (has_one_order()) disperse_initial_states();
    std::vector<GibbsSampler<Scalar>> chains;
    for (Index order = 0; order < options_.order_count; ++order) {
      for (Parameters<Scalar>& state : initial_states_[order]) {
        chains.emplace_back(grams_, priors_, posterior_.orders[order], std::move(state),
                            posterior_.estimates[order],
                            derive_seed(options_.seed, "chain", std::ssize(chains)));
      }
    }
    Index scan_count =
        Blocks{options_.scan_count.value_or(has_one_order() ? 300 : 500), chain_batch_count}.count() *
        chain_batch_count;
    run_round(chains, scan_count / 10, scan_count);
    const Index max_scan_count =
        std::min<Index>(has_one_order() ? 4'800 : 16'000, 100'000'000 / grams_.cross.size());
    // Each round is the burn-in of the next.
    while (!options_.scan_count && !posterior_.convergence->is_converged() &&
           (scan_count *= 2) <= max_scan_count)
      run_round(chains, 0, scan_count);
  }

  void run_round(std::vector<GibbsSampler<Scalar>>& chains, Index burn_in_count, Index scan_count) {
    std::vector summaries(options_.order_count, std::vector<ChainSummary<Scalar>>(chains_per_order));
    parallel_for("Sampling", std::ssize(chains), [&](Index chain) {
      GibbsSampler<Scalar>& sampler = chains[chain];
      for (Index i = 0; i < burn_in_count; ++i) sampler.run_scan();
      draws_[chain].clear();
      Index completed_count = 0;
      const auto run_scan = [&]() -> const Estimates<Scalar>& {
        sampler.run_scan();
        if (++completed_count * draws_per_chain % scan_count < draws_per_chain)
          draws_[chain].emplace_back(sampler.state().coefficients);
        report_progress({"Scans of one chain", completed_count, scan_count});
        return sampler.estimates();
      };
      summaries[chain / chains_per_order][chain % chains_per_order] =
          ChainSummary<Scalar>(grams_, scan_count / chain_batch_count, run_scan);
    });
    for (Index order = 0; order < options_.order_count; ++order) {
      std::vector<Estimates<Scalar>> halves;
      for (const ChainSummary<Scalar>& summary : summaries[order]) halves.append_range(summary.halves);
      posterior_.estimates[order] = average_estimates(halves);
    }
    for (; has_one_order() && summaries.size() > 1; summaries.pop_back())
      summaries[0].append_range(summaries.back());
    posterior_.convergence = compute_convergence_statistics(summaries, scan_count * std::ssize(chains));
  }

  const GramMatrices<Scalar>& grams_;
  CompositionalOptions options_;
  Priors<Scalar> priors_;
  Posterior<Scalar> posterior_;
  std::vector<std::vector<Parameters<Scalar>>> initial_states_;
  std::vector<std::vector<SparseDraw<Scalar>>> draws_;
};

}  // namespace lichen::detail::compositional
