// Does the compositional regression recover the simulated covariates, taxa and residual edges?
// The simulation of Lewin and Scott (2020), with its three ROC curves.

#include <array>
#include <limits>
#include <memory>

#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/simulation.hpp>
#include <lichen/core/shared_for.hpp>

#include "studies/output.hpp"
#include "studies/support/link_recovery.hpp"

namespace lichen::studies {
namespace composition {
namespace {

struct Settings {
  Index replicate_count = 5;
  CompositionalSimulationOptions simulation{};
};

constexpr std::array<const char*, 2> method_names{"variational", "Gibbs"};
constexpr std::array<const char*, 3> link_kinds{"covariates", "taxa", "edges"};

/// Pooled over the replicates, by method and kind of link.
using Recoveries = std::array<std::array<LinkRecovery, link_kinds.size()>, method_names.size()>;

struct FittedLink {
  /// Indices into `method_names` and `link_kinds`.
  std::size_t method, kind;
  LinkRecovery::LabelledLink link;
};

struct ReplicateRow {
  Index replicate_number;
  std::string method, kind;
  /// NaN if the links are all true or all false.
  double auc;
  double true_positive_count, false_positive_count;
};

std::vector<FittedLink> run_replicate(const CompositionalSimulationOptions& simulation) {
  const SimulatedComposition truth = simulate_composition(simulation);
  const std::array true_effects{&truth.covariate_effects, &truth.taxon_effects, &truth.edges};
  std::vector<FittedLink> fitted_links;
  for (std::size_t m = 0; m < method_names.size(); ++m) {
    CompositionalOptions options{.seed = simulation.seed};
    if (m == 0) options.scan_count = 0;
    const CompositionalFit fit = CompositionalRegression(options).fit(truth.data);
    const std::array links{&fit.covariates(), &fit.taxa(), &fit.residual()};
    for (std::size_t k = 0; k < link_kinds.size(); ++k) {
      for (const LinkRecovery::LabelledLink& link : LinkRecovery::label_links(*links[k], *true_effects[k]))
        fitted_links.push_back({m, k, link});
    }
  }
  return fitted_links;
}

/// Adds one data set to `pooled`, and its own statistics to `rows`.
void add_replicate(const std::vector<FittedLink>& fitted_links, Index replicate, Recoveries& pooled,
                   std::vector<ReplicateRow>& rows) {
  for (std::size_t m = 0; m < method_names.size(); ++m) {
    for (std::size_t k = 0; k < link_kinds.size(); ++k) {
      std::vector<LinkRecovery::LabelledLink> links;
      for (const auto& [method, kind, link] : fitted_links) {
        if (method == m && kind == k) links.push_back(link);
      }
      pooled[m][k].add(links);
      LinkRecovery recovery;
      recovery.add(links);
      rows.push_back(
          {replicate + 1, method_names[m], link_kinds[k],
           recovery.has_both_classes() ? recovery.compute_auc() : std::numeric_limits<double>::quiet_NaN(),
           recovery.count_true_positives(), recovery.count_false_positives()});
    }
  }
}

Html make_roc_section(const Recoveries& pooled, std::size_t kind) {
  Plot plot{.x_label = "False positive rate",
            .y_label = "True positive rate",
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "chance"}}};
  for (std::size_t m = 0; m < method_names.size(); ++m) {
    const MeanRocCurve curve = pooled[m][kind].compute_roc_curve();
    plot.series.push_back({method_names[m], Mark::line});
    for (std::size_t i = 0; i < curve.true_positive_rates.size(); ++i)
      plot.series.back().points.push_back({curve.false_positive_rates[i], curve.true_positive_rates[i]});
  }
  return make_element("h2", std::format("Selection of {}", link_kinds[kind])) +
         make_figure(draw_plot(plot), "ROC curves, averaged over the data sets.");
}

CommandResult summarise_recoveries(const Recoveries& pooled, const Settings& settings) {
  CommandResult result{
      .summary = {std::format("Ran {} of {} samples. Links count as found above a probability of a half.",
                              format_count(settings.replicate_count, "data set"),
                              settings.simulation.sample_count)}};
  for (std::size_t m = 0; m < method_names.size(); ++m) {
    std::string sentence = std::format("The {} fit", method_names[m]);
    for (std::size_t k = 0; k < link_kinds.size(); ++k) {
      const LinkRecovery& recovery = pooled[m][k];
      Json& entry = result.values[method_names[m]][link_kinds[k]];
      entry = {{"found", recovery.count_true_positives()}, {"false", recovery.count_false_positives()}};
      sentence += std::format("{} {} {} found and {} false", k == 0 ? ':' : ';', link_kinds[k],
                              format_rounded(recovery.count_true_positives()),
                              format_rounded(recovery.count_false_positives()));
      if (!recovery.has_both_classes()) continue;
      entry["auc"] = recovery.compute_auc();
      sentence += ", AUC " + format_rounded(recovery.compute_auc());
    }
    result.summary.push_back(sentence + '.');
  }
  return result;
}

CommandResult run_study(const Job& job, const Settings& settings) {
  require_between("replicates", settings.replicate_count, 1, 1000);
  const auto replicates = shared_map(
      {.task = "Running replicates", .count = settings.replicate_count, .is_sequential = true}, [&](Index r) {
        CompositionalSimulationOptions simulation = settings.simulation;
        simulation.seed = derive_seed(job.seed, "replicate", r);
        return run_replicate(simulation);
      });
  Recoveries pooled;
  std::vector<ReplicateRow> rows;
  for (Index r = 0; r < settings.replicate_count; ++r) add_replicate(replicates[r], r, pooled, rows);

  CommandResult result = summarise_recoveries(pooled, settings);
  Html body;
  for (std::size_t k = 0; k < link_kinds.size(); ++k) {
    if (pooled[0][k].has_both_classes()) body += make_roc_section(pooled, k);
  }
  write_table_file(job, ResultTable{"replicates"}
                            .add_column("replicate", rows, &ReplicateRow::replicate_number)
                            .add_column("method", rows, &ReplicateRow::method)
                            .add_column("links", rows, &ReplicateRow::kind)
                            .add_column("auc", rows, &ReplicateRow::auc)
                            .add_column("found", rows, &ReplicateRow::true_positive_count)
                            .add_column("false", rows, &ReplicateRow::false_positive_count));
  write_report_file(job, "Are the simulated links recovered?", result, body);
  return result;
}

}  // namespace
}  // namespace composition

Command make_compositional_command() {
  const auto settings = std::make_shared<composition::Settings>();
  CompositionalSimulationOptions& simulation = settings->simulation;
  return {
      .name = "compositional",
      .purpose =
          "Whether the compositional regression recovers simulated covariates, taxa and residual edges",
      .example = "lichen-studies compositional --samples 150 --signal-to-noise 0.5 --out out",
      .optional = {bind_option("replicates", "N", "Simulated data sets", settings->replicate_count),
                   bind_option("samples", "N", "In each data set", simulation.sample_count)
                       .with_parameter("sample_count"),
                   bind_option("signal-to-noise", "X", "A ratio of variances. 0 simulates no effects",
                               simulation.signal_to_noise),
                   bind_option("correlation", "X", "Of the noise within a block of responses",
                               simulation.correlation),
                   bind_flag("chain",
                             "Correlate each response's noise with the previous one's, and not within blocks",
                             simulation.is_chain)},
      .run = [settings](const Job& job) { return composition::run_study(job, *settings); }};
}

}  // namespace lichen::studies
