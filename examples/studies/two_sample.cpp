// Which differences between two populations does each kernel's test detect? Ish-Horowicz (2022), chapter 5,
// section 7: algorithm 7.1 and figures 5.13 to 5.18.

#include <array>
#include <memory>

#include <lichen/hypothesis/scale_experiment.hpp>
#include <lichen/report/simulation.hpp>

#include "cli/study_options.hpp"
#include "studies/output.hpp"
#include "studies/quantile_summary.hpp"

namespace lichen::studies {
namespace two_sample {
namespace {

struct Settings {
  cli::StudyArguments study{};
  CommunityModelOptions community{};
  Index replicate_count = 200;
  Indices group_sizes{10, 25, 50};
  /// Unset selects `make_default_kernels`.
  std::optional<KernelNames> kernels{};
  Transform transform = Transform::clr;
};

constexpr double alpha = 0.1;
constexpr std::array<ScaleDifference, 7> differences{
    {{0}, {0.001}, {0.01}, {0.1}, {1}, {0.01, false}, {0.1, false}}};
/// Indices into `differences`, named by their clusters and epsilon.
constexpr std::size_t no_difference = 0, tree_hundredth = 2, tree_tenth = 3, whole_tree = 4,
                      random_hundredth = 5, random_tenth = 6;

KernelNames make_default_kernels() {
  return {"spectrum:2",   "spectrum:4",       "spectrum:6",   "spectrum:8",   "spectrum:12",
          "spectrum:16",  "spectrum:20",      "mismatch:2:1", "mismatch:4:1", "mismatch:6:1",
          "mismatch:7:1", "gappy:2:1",        "gappy:4:1",    "gappy:6:1",    "gappy:10:1",
          "unifrac",      "weighted-unifrac", "linear",       "rbf",          "matern32"};
}

/// The ratio of a kernel's squared MMDs under two differences, at the largest group size.
QuantileSummary compute_mmd_ratio(const ScaleExperiment& experiment, std::size_t numerator,
                                  std::size_t denominator, Index kernel) {
  return compute_quantiles(experiment.tests[numerator].back().squared_mmd.col(kernel).cwiseQuotient(
      experiment.tests[denominator].back().squared_mmd.col(kernel)));
}

/// The last spectrum kernel, and those that are not string kernels.
Indices select_plotted_kernels(const KernelNames& names) {
  const auto is_spectrum = [](const std::string& name) { return name.starts_with("spectrum"); };
  const Index last_spectrum = names.rend() - std::find_if(names.rbegin(), names.rend(), is_spectrum) - 1;
  return find_indices(std::ssize(names),
                      [&](Index k) { return k == last_spectrum || !parse_string_kernel(names[k]); });
}

ResultTable make_rejection_table(const ScaleExperiment& experiment,
                                 const std::vector<GroupSizes>& group_sizes) {
  struct Row {
    std::string kernel;
    Index group_size;
    ScaleDifference difference;
    double rejection_rate;
    QuantileSummary squared_mmd;
  };
  std::vector<Row> rows;
  for (Index k = 0; k < std::ssize(experiment.kernels); ++k) {
    for (std::size_t s = 0; s < group_sizes.size(); ++s) {
      for (std::size_t d = 0; d < differences.size(); ++d) {
        const SimulatedTests& tests = experiment.tests[d][s];
        rows.push_back({experiment.kernels[k], group_sizes[s][0], differences[d],
                        tests.compute_rejection_rates(alpha)[k],
                        compute_quantiles(tests.squared_mmd.col(k))});
      }
    }
  }
  return ResultTable{"rejections"}
      .add_column("kernel", rows, &Row::kernel)
      .add_column("group_size", rows, &Row::group_size)
      .add_column("epsilon", rows, [](const Row& row) { return row.difference.epsilon; })
      .add_column("clusters", rows,
                  [](const Row& row) { return row.difference.follows_tree ? "tree" : "random"; })
      .add_column("rejection_rate", rows, &Row::rejection_rate)
      .add_column("squared_mmd_low", rows, [](const Row& row) { return row.squared_mmd.low; })
      .add_column("squared_mmd_median", rows, [](const Row& row) { return row.squared_mmd.median; })
      .add_column("squared_mmd_high", rows, [](const Row& row) { return row.squared_mmd.high; });
}

Html make_scale_section(const ScaleExperiment& experiment, const std::vector<GroupSizes>& group_sizes) {
  Html section = make_element("h2", "Level and power at each scale (thesis, figures 5.13 and 5.14)");
  for (std::size_t s = 0; s < group_sizes.size(); ++s) {
    Plot plot{.x_label = "The scale of the difference, epsilon",
              .y_label = "Rejection rate",
              .reference_lines = {{.value = alpha, .label = "level"}}};
    for (std::size_t d = no_difference; d <= whole_tree; ++d)
      plot.x_tick_labels.push_back(std::format("{:g}", differences[d].epsilon));
    for (const Index k : select_plotted_kernels(experiment.kernels)) {
      Series& series = plot.series.emplace_back(experiment.kernels[k], Mark::line_and_points);
      for (std::size_t d = no_difference; d <= whole_tree; ++d) {
        series.points.push_back(
            {static_cast<double>(d), experiment.tests[d][s].compute_rejection_rates(alpha)[k], series.name});
      }
    }
    section += make_figure(draw_plot(plot),
                           std::format("{} samples in each group. At epsilon 0 the populations are the same. "
                                       "Lines that coincide hide each other.",
                                       group_sizes[s][0]));
  }
  return section;
}

Html make_ratio_section(const ScaleExperiment& experiment) {
  TextTable rows{{"Kernel", "Epsilon 0.1 over 1", "Tree over random, 0.1", "Tree over random, 0.01"}};
  for (Index k = 0; k < std::ssize(experiment.kernels); ++k) {
    rows.push_back({experiment.kernels[k],
                    format_quantiles(compute_mmd_ratio(experiment, tree_tenth, whole_tree, k)),
                    format_quantiles(compute_mmd_ratio(experiment, tree_tenth, random_tenth, k)),
                    format_quantiles(compute_mmd_ratio(experiment, tree_hundredth, random_hundredth, k))});
  }
  std::vector<Bar> scale_bars;
  std::vector<Bar> cluster_bars;
  for (const Index k : select_plotted_kernels(experiment.kernels)) {
    const std::string& name = experiment.kernels[k];
    scale_bars.push_back({name, compute_mmd_ratio(experiment, tree_tenth, whole_tree, k).median});
    cluster_bars.push_back({name, compute_mmd_ratio(experiment, tree_tenth, random_tenth, k).median});
  }
  return make_element("h2", "Does the statistic follow the tree? (thesis, figures 5.15 and 5.16)") +
         make_figure(draw_bars(scale_bars, "Squared MMD at epsilon 0.1 over that at 1"),
                     "Medians over replicates. A kernel near 1 does not distinguish swaps between relatives "
                     "from other swaps.") +
         make_figure(
             draw_bars(cluster_bars, "Squared MMD with the tree's clusters over that with random ones"),
             "At epsilon 0.1. Random clusters of the same sizes allow as many swaps, so a ratio below "
             "1 is due to the tree alone.") +
         make_paragraph(
             "Ratios of squared MMDs in the largest groups: the median, and the central 95% of replicates.") +
         make_html_table(rows);
}

Html make_kmer_length_section(const ScaleExperiment& experiment) {
  Html section = make_element("h2", "Level and power against k (thesis, figures 5.17 and 5.18)");
  for (std::size_t d = no_difference; d <= tree_tenth; ++d) {
    const Vector rates = experiment.tests[d].back().compute_rejection_rates(alpha);
    std::vector<KernelScore> scores(rates.size());
    for (Index k = 0; k < rates.size(); ++k) scores[k] = {experiment.kernels[k], rates[k]};
    section +=
        make_kernel_figure(scores, "Rejection rate",
                           std::format("Epsilon {:g}, in the largest groups.", differences[d].epsilon));
  }
  return section;
}

CommandResult run_study(const Job& job, const Settings& settings) {
  ScaleExperimentOptions options{.kernels = settings.kernels.value_or(make_default_kernels()),
                                 .differences = {differences.begin(), differences.end()},
                                 .group_sizes = {},
                                 .replicates = settings.replicate_count,
                                 .permutations = 99,
                                 .shuffle_first_population = true,
                                 .rarefy = false,
                                 .transform = settings.transform,
                                 .unifrac_log1p = true,
                                 .seed = job.seed};
  for (const Index size : settings.group_sizes) options.group_sizes.push_back({size, size});
  std::ranges::sort(options.group_sizes);
  const CommunityModel model =
      make_community_model(settings.study.read_optional_study(), settings.community, job.seed);
  const ScaleExperiment experiment = run_scale_experiment(model.community, options);

  const Vector null_rates = experiment.tests[no_difference].back().compute_rejection_rates(alpha);
  const double margin = 1.96 * std::sqrt(alpha * (1 - alpha) / static_cast<double>(options.replicates));
  CommandResult result{
      .summary = {std::format("Ran {} with {}.", format_count(options.replicates, "replicate"),
                              describe_community(model)),
                  std::format(
                      "With no difference and {} samples a group, the kernels rejected {} to {} of the "
                      "time at the 10% level. Chance alone moves a rate by up to {} in 19 runs of 20.",
                      options.group_sizes.back()[0], format_percent(null_rates.minCoeff()),
                      format_percent(null_rates.maxCoeff()), format_percent(margin))},
      .notices = model.community.notices};
  for (Index k = 0; k < null_rates.size(); ++k) {
    result.values["kernels"][experiment.kernels[k]] = {
        {"level", null_rates[k]},
        {"ratio_of_scales", compute_mmd_ratio(experiment, tree_tenth, whole_tree, k).median},
        {"ratio_to_random", compute_mmd_ratio(experiment, tree_tenth, random_tenth, k).median}};
  }
  write_table_file(job, make_rejection_table(experiment, options.group_sizes));
  write_report_file(job, "Two-sample tests and the scale of a difference", result,
                    make_scale_section(experiment, options.group_sizes) + make_ratio_section(experiment) +
                        make_kmer_length_section(experiment));
  return result;
}

}  // namespace
}  // namespace two_sample

Command make_two_sample_command() {
  const auto settings = std::make_shared<two_sample::Settings>();
  return {
      .name = "two-sample",
      .purpose = "The level and power of each kernel's test, when populations differ only among relatives",
      .example = "lichen-studies two-sample --table table.tsv --tree tree.nwk --replicates 1000 --out out",
      .optional = Options{bind_option("replicates", "N", "Simulated studies", settings->replicate_count),
                          bind_option("group-sizes", "A,B", "Samples in each group", settings->group_sizes),
                          cli::bind_kernel_names(settings->kernels),
                          bind_choice("transform", "For all kernels but UniFrac, which uses log1p counts",
                                      settings->transform, transform_names)} +
                  cli::bind_community(settings->study, settings->community),
      .run = [settings](const Job& job) { return two_sample::run_study(job, *settings); }};
}

}  // namespace lichen::studies
