// Does the Bayes factor of string kernels against the linear one detect whether effects follow the tree?
// Ish-Horowicz (2022), chapter 5, section 8: figures 5.20 to 5.23.

#include <array>
#include <memory>

#include <lichen/core/shared_for.hpp>
#include <lichen/gp/comparison.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/report/simulation.hpp>
#include <lichen/simulate/clusters.hpp>
#include <lichen/simulate/kernels.hpp>
#include <lichen/simulate/phenotype.hpp>

#include "cli/study_options.hpp"
#include "studies/output.hpp"
#include "studies/quantile_summary.hpp"

namespace lichen::studies {
namespace trait {
namespace {

struct Settings {
  cli::StudyArguments study{};
  CommunityModelOptions community{};
  Index replicate_count = 200;
  Index sample_count = 200;
  double noise = 0.3;
  double scale = 0.1;
  KernelNames string_kernels{"string"};
};

constexpr Index causal_cluster_count = 10;
constexpr std::array<const char*, 2> scenario_names{"tree", "random"};
/// "string" is the string kernel with the highest marginal likelihood.
constexpr std::array<const char*, 4> model_names{"string", "linear", "rbf", "matern32"};

using ModelScores = std::array<double, model_names.size()>;

/// The result of one replicate in one scenario.
struct ReplicateResult {
  double log_bayes_factor;
  Index best_kernel_index;
  ModelScores log_marginal_likelihoods;
  /// Of the test set.
  ModelScores log_predictive_densities;
};

/// By scenario and replicate.
using ScenarioResults = std::array<std::vector<ReplicateResult>, scenario_names.size()>;

struct Experiment {
  Community community;
  /// The string kernels, then the linear one.
  std::vector<AnyKernel> kernels;
  Labels clusters;
  Index sample_count;
  double noise;

  /// Both scenarios use the same table, and so the same Gram matrices.
  [[nodiscard]] std::array<ReplicateResult, scenario_names.size()> run_replicate(Seed seed) const {
    Vector concentrations = community.concentrations;
    RandomStream(seed, "concentrations").shuffle(std::span(concentrations.data(), concentrations.size()));
    const SparseMatrix abundances = relative_abundance(
        draw_counts(concentrations, draw_depths(community.depth, sample_count, seed), seed));
    const SampleMatrix x = abundances;
    const Index test_count = sample_count / 5;
    const Index training_count = sample_count - test_count;
    const Indices training_rows = all_indices(training_count);
    const Indices test_rows = find_indices(sample_count, [&](Index i) { return i >= training_count; });
    const SampleMatrix gram_indices = PrecomputedKernel::make_samples(all_indices(sample_count));
    std::vector<BoundKernel> precomputed;
    precomputed.reserve(kernels.size());
    for (const AnyKernel& kernel : kernels) {
      precomputed.push_back(
          {PrecomputedKernel(kernel.gram(x), kernel.name()), gram_indices.select_rows(training_rows)});
    }

    std::array<ReplicateResult, scenario_names.size()> results{};
    for (std::size_t s = 0; s < scenario_names.size(); ++s) {
      const Seed scenario_seed = derive_seed(seed, scenario_names[s]);
      const Vector effects =
          draw_cluster_effects(s == 0 ? clusters : random_clusters_like(clusters, scenario_seed),
                               causal_cluster_count, scenario_seed);
      const Vector y = draw_phenotype(abundances, effects, noise, scenario_seed).values;
      const KernelComparison comparison = compare_kernels(precomputed, y.head(training_count));
      const auto get_evidence = [](const KernelEvidence& entry) {
        return entry.variances.log_marginal_likelihood;
      };
      const Index best_index = std::ranges::max_element(comparison.kernels.begin(),
                                                        comparison.kernels.end() - 1, {}, get_evidence) -
                               comparison.kernels.begin();
      results[s].log_bayes_factor = *comparison.log_bayes_factor;
      results[s].best_kernel_index = best_index;

      const std::array<BoundKernel, model_names.size()> models{
          {{precomputed[best_index].kernel, gram_indices},
           {precomputed.back().kernel, gram_indices},
           {RbfKernel{}, x},
           {Matern32Kernel{}, x}}};
      for (std::size_t m = 0; m < models.size(); ++m) {
        const GpFit fit = GaussianProcess{models[m].kernel}.fit(models[m].x.select_rows(training_rows),
                                                                y.head(training_count));
        results[s].log_marginal_likelihoods[m] = fit.log_marginal_likelihood();
        results[s].log_predictive_densities[m] =
            fit.log_predictive_density(models[m].x.select_rows(test_rows), y.tail(test_count));
      }
    }
    return results;
  }
};

ResultTable make_replicate_table(const ScenarioResults& results, const std::vector<AnyKernel>& kernels) {
  const Index replicate_count = std::ssize(results[0]);
  std::vector<ReplicateResult> rows;
  for (const std::vector<ReplicateResult>& scenario : results) rows.append_range(scenario);
  const Indices indices = all_indices(std::ssize(rows));
  ResultTable table{"replicates"};
  table.add_column("replicate", indices, [&](Index i) { return i % replicate_count + 1; })
      .add_column("effects", indices, [&](Index i) { return scenario_names[i / replicate_count]; })
      .add_column("log_bayes_factor", rows, &ReplicateResult::log_bayes_factor)
      .add_column("best_string_kernel", rows,
                  [&](const ReplicateResult& row) { return kernels[row.best_kernel_index].name(); });
  for (std::size_t m = 0; m < model_names.size(); ++m) {
    table.add_column(std::format("lml_{}", model_names[m]), rows,
                     [m](const ReplicateResult& row) { return row.log_marginal_likelihoods[m]; });
    table.add_column(std::format("lpd_{}", model_names[m]), rows,
                     [m](const ReplicateResult& row) { return row.log_predictive_densities[m]; });
  }
  return table;
}

/// The best string kernel's score minus that of each other model.
Html make_difference_figure(const ScenarioResults& results, ModelScores ReplicateResult::* scores,
                            const std::string& label) {
  std::vector<Bar> bars;
  TextTable rows{{"Against", "Effects follow the tree", "Effects ignore it"}};
  for (std::size_t m = 1; m < model_names.size(); ++m) {
    rows.push_back({model_names[m]});
    for (std::size_t s = 0; s < scenario_names.size(); ++s) {
      Vector differences(std::ssize(results[s]));
      for (Index r = 0; r < differences.size(); ++r)
        differences[r] = (results[s][r].*scores)[0] - (results[s][r].*scores)[m];
      const QuantileSummary quantiles = compute_quantiles(differences);
      bars.push_back({s == 0 ? std::format("against {}", model_names[m]) : "", quantiles.median, s});
      rows.back().push_back(format_quantiles(quantiles));
    }
  }
  return make_figure(
             draw_bars(bars, label + ": the best string kernel's gain", {"tree effects", "random effects"}),
             "Medians over replicates. The table adds the central 95%.") +
         make_html_table(rows);
}

Html make_report_body(const ScenarioResults& results, const std::vector<AnyKernel>& kernels) {
  Plot plot{.x_label = "Log marginal likelihood, linear kernel",
            .y_label = "Log marginal likelihood, best string kernel",
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "equal"}}};
  for (std::size_t s = 0; s < scenario_names.size(); ++s) {
    plot.series.push_back({std::format("{} effects", scenario_names[s])});
    for (const ReplicateResult& result : results[s])
      plot.series.back().points.push_back(
          {result.log_marginal_likelihoods[1], result.log_marginal_likelihoods[0]});
  }
  std::vector<KernelScore> selection_counts;
  for (Index k = 0; k + 1 < std::ssize(kernels); ++k) {
    const Index count = std::ranges::count(results[0], k, &ReplicateResult::best_kernel_index);
    selection_counts.push_back({kernels[k].name(), static_cast<double>(count)});
  }

  Html body = make_element("h2", "Fit to the training samples (thesis, figure 5.20)");
  body +=
      make_difference_figure(results, &ReplicateResult::log_marginal_likelihoods, "Log marginal likelihood");
  body += make_element("h2", "String against linear (thesis, figure 5.21)");
  body += make_figure(
      draw_plot(plot),
      "A point for each replicate. Above the dashed line the string kernel explains the trait better.");
  body += make_element("h2", "Prediction of the test samples (thesis, figure 5.22)");
  body +=
      make_difference_figure(results, &ReplicateResult::log_predictive_densities, "Log predictive density");
  body += make_element("h2", "The selected string kernels (thesis, figure 5.23)");
  return body + make_kernel_figure(selection_counts, "Replicates in which it was best",
                                   "When effects follow the tree.");
}

/// The fraction of replicates whose log Bayes factor has this sign, which is 1 or -1.
double compute_sign_fraction(const std::vector<ReplicateResult>& results, double sign) {
  const Index count = std::ranges::count_if(
      results, [sign](const ReplicateResult& result) { return sign * result.log_bayes_factor > 0; });
  return static_cast<double>(count) / static_cast<double>(results.size());
}

CommandResult run_study(const Job& job, const Settings& settings) {
  require_between("replicates", settings.replicate_count, 1, 100'000);
  require_between("samples", settings.sample_count, 10, 10'000);
  require_positive("noise", settings.noise);
  KernelNames kernel_names = expand_kernel_names(settings.string_kernels);
  for (const std::string& name : kernel_names) {
    require(parse_string_kernel(name).has_value(), DiagnosticCode::invalid_value, "kernel",
            "`kernel` includes '{}', expected only string kernels", name);
  }
  kernel_names.emplace_back("linear");
  const CommunityModel model =
      make_community_model(settings.study.read_optional_study(), settings.community, job.seed);
  const Experiment experiment{model.community, make_community_kernels(model.community, kernel_names),
                              TipClusters(model.community.tree).at_scale(settings.scale),
                              settings.sample_count, settings.noise};
  const auto replicates = shared_map({"Simulating traits", settings.replicate_count}, [&](Index r) {
    return experiment.run_replicate(derive_seed(job.seed, "replicate", r));
  });
  ScenarioResults results;
  for (const std::vector<ReplicateResult>& replicate : replicates) {
    for (std::size_t s = 0; s < scenario_names.size(); ++s) results[s].push_back(replicate[s]);
  }

  const double tree_accuracy = compute_sign_fraction(results[0], 1);
  const double random_accuracy = compute_sign_fraction(results[1], -1);
  CommandResult result{
      .summary = {std::format("Ran {} of {} samples with {}.",
                              format_count(settings.replicate_count, "replicate"), settings.sample_count,
                              describe_community(model)),
                  std::format(
                      "The log Bayes factor was positive in {} of them when effects followed the tree, "
                      "and negative in {} when they did not.",
                      format_percent(tree_accuracy), format_percent(random_accuracy))},
      .values = {{"right_sign_tree", tree_accuracy}, {"right_sign_random", random_accuracy}},
      .notices = model.community.notices};
  write_table_file(job, make_replicate_table(results, experiment.kernels));
  write_report_file(job, "Do a trait's effects follow the tree?", result,
                    make_report_body(results, experiment.kernels));
  return result;
}

}  // namespace
}  // namespace trait

Command make_trait_command() {
  const auto settings = std::make_shared<trait::Settings>();
  return {
      .name = "trait",
      .purpose =
          "Whether Gaussian processes distinguish effects that follow the tree from effects that do not",
      .example = "lichen-studies trait --table table.tsv --tree tree.nwk --replicates 1000 --out out",
      .optional =
          Options{
              bind_option("replicates", "N", "Simulated studies", settings->replicate_count),
              bind_option("samples", "N", "A fifth of them is the test set", settings->sample_count),
              bind_option("noise", "X", "Its standard deviation; that of the signal is 1", settings->noise),
              bind_option("scale", "X", "Effects are shared by clusters this wide, as a fraction of the tree",
                          settings->scale)
                  .with_parameter("epsilon"),
              bind_option("kernel", "SPEC", "The string kernels to select among", settings->string_kernels)} +
          cli::bind_community(settings->study, settings->community),
      .run = [settings](const Job& job) { return trait::run_study(job, *settings); }};
}

}  // namespace lichen::studies
