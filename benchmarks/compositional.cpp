// The compositional regression, from the data in memory to the fit: variational alone, and with the Gibbs
// sampling that follows it by default.

#include <lichen/analysis/compositional.hpp>
#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/simulation.hpp>
#include <lichen/compositional/study.hpp>
#include <lichen/io/study.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// Writes the inclusion probabilities and their row names for the peer comparison.
void write_peer_links(const std::string& kind, const Links& links, const Ids& features) {
  write_peer_matrix(kind, links.probability);
  std::ofstream file = open_peer_file(kind + "_rows");
  for (const std::string& name : features) file << name << '\n';
}

void time_fit(benchmark::State& state, const CompositionalData& data, const CompositionalOptions& options) {
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto iteration : state) {
    const CompositionalFit fit = CompositionalRegression(options).fit(data);
    state.PauseTiming();
    state.counters["sweeps"] = static_cast<double>(fit.elbo()[0].size());
    state.counters["taxon_links"] = static_cast<double>(fit.taxa().select().size());
    if (fit.sampler()) state.counters["scans"] = static_cast<double>(fit.sampler()->scan_count);
    write_peer_links("beta", fit.covariates(), data.names.covariates);
    write_peer_links("theta", fit.taxa(), data.names.taxa);
    write_peer_links("eta", fit.residual(), data.names.responses);
    state.ResumeTiming();
  }
  report_peak_memory(state);
}

void reference(benchmark::State& state, const CompositionalOptions& options) {
  const std::filesystem::path directory = get_shared_path("data/compositional");
  if (!std::filesystem::exists(directory)) return state.SkipWithError("no reference data");
  const Study study =
      read_study({.tables = {directory / "table.tsv"}, .metadata = directory / "metadata.tsv"});
  time_fit(state, prepare_compositional(study, {{"y*"}, {"sex", "alcohol", "diet", "noise*"}}), options);
}

void large(benchmark::State& state, const CompositionalOptions& options) {
  time_fit(
      state,
      simulate_composition(
          {.sample_count = 1000, .taxon_count = 500, .noise_covariate_count = 497, .response_count = 100})
          .data,
      options);
}

/// The default analysis of 462 metabolites and the common genera in 240 samples, with the test of all pairs.
void metabolome(benchmark::State& state) {
  const std::filesystem::path directory = get_shared_path("data/metabolomes/kim");
  if (!std::filesystem::exists(directory)) return state.SkipWithError("no reference data");
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  const Study study = read_study({.tables = {directory / "genera.counts.tsv"}});
  const CompositionalColumns columns{.response_table = read_metadata(directory / "mtb.tsv")};
  for ([[maybe_unused]] const auto iteration : state) {
    const CompositionalAnalysisResult result =
        run_compositional_analysis(study, columns, {.preparation = {.min_prevalence = 0.2}});
    state.counters["taxon_links"] = static_cast<double>(result.taxa.selected.size());
    state.counters["associations"] = static_cast<double>(result.count_associations());
  }
  report_peak_memory(state);
}

BENCHMARK(metabolome)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(reference, variational, {.scan_count = 0})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(reference, gibbs, {})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(large, variational, {.scan_count = 0})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(large, gibbs, {})->Apply(use_one_and_two_threads);

}  // namespace
