#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/tuning.hpp>
#include <lichen/report/heat_map.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/simulation.hpp>

namespace lichen {
namespace detail::report {

inline std::string describe_selected_kernel(const ScaleTuning& tuning, double ignore_below) {
  if (tuning.chosen) {
    return std::format(
        "Use `kernels` {}. It {}detects differences from scale {:g} up.", tuning.kernels[*tuning.chosen],
        ignore_below > 0 ? std::format("ignores differences up to scale {:g} and ", ignore_below) : "",
        *tuning.smallest_detected[*tuning.chosen]);
  }
  if (ignore_below > 0 && std::ranges::any_of(tuning.smallest_detected, &std::optional<double>::has_value)) {
    return std::format(
        "No kernel both ignores differences up to scale {:g} and detects larger ones. Try a smaller "
        "`ignore_below`.",
        ignore_below);
  }
  return "No kernel detects differences at any scale with so few samples.";
}

}  // namespace detail::report

/// The scales that each kernel ignores and detects, and every rejection rate.
inline std::vector<ResultTable> make_tables(const KernelTuningResult& result) {
  const ScaleTuning& tuning = result.tuning;
  const auto to_number = [](const std::optional<double>& scale) {
    return scale.value_or(std::numeric_limits<double>::quiet_NaN());
  };
  const Indices cells = all_indices(tuning.rejection_rates.size());
  const Index scale_count = std::ssize(tuning.epsilons);
  return {ResultTable{"kernels"}
              .add_column("kernel", tuning.kernels)
              .add_column("largest_ignored", tuning.largest_ignored, to_number)
              .add_column("smallest_detected", tuning.smallest_detected, to_number),
          ResultTable{"power"}
              .add_column("kernel", cells, [&](Index i) { return tuning.kernels[i / scale_count]; })
              .add_column("epsilon", cells, [&](Index i) { return tuning.epsilons[i % scale_count]; })
              .add_column("rejection_rate", cells,
                          [&](Index i) { return tuning.rejection_rates(i % scale_count, i / scale_count); })};
}

/// What was simulated, and the selected kernel.
inline Summary make_summary(const KernelTuningResult& result, const ReportOptions& options = {}) {
  return {
      std::format("Simulated {} of {} against {} samples with {}.",
                  format_count(result.options.replicates, "replicate"), result.options.group_sizes[0],
                  result.options.group_sizes[1], detail::report::describe_community(result.model)),
      respell_parameters(detail::report::describe_selected_kernel(result.tuning, result.options.ignore_below),
                         options.spellings)};
}

/// A page with each kernel's power at each scale.
inline std::string render_html_report(const KernelTuningResult& result, const ReportOptions& options = {}) {
  using namespace detail::report;
  const ScaleTuning& tuning = result.tuning;
  const auto format_scale = [](const std::optional<double>& scale) {
    return scale ? format_number(*scale) : "none";
  };
  HeatMap map{.row_names = tuning.kernels, .legend_label = "Rejection rate", .limit = 1};
  for (const double epsilon : tuning.epsilons) map.column_names.push_back(std::format("scale {:g}", epsilon));
  TextTable rows{{"Kernel", "Largest scale ignored", "Smallest scale detected"}};
  for (Index k = 0; k < std::ssize(tuning.kernels); ++k) {
    rows.push_back({tuning.kernels[k], format_scale(tuning.largest_ignored[k]),
                    format_scale(tuning.smallest_detected[k])});
    map.values.emplace_back(tuning.rejection_rates.col(k).begin(), tuning.rejection_rates.col(k).end());
  }
  const Html figure =
      make_figure(draw_heat_map(map),
                  std::format("One group's abundances are permuted among relatives no farther apart "
                              "than the scale times the longest path in the tree. "
                              "A scale counts as detected if at least {:g}% of tests reject at it "
                              "and every larger one, and as ignored if at most {:g}% "
                              "reject at it and every smaller one.",
                              100 * result.options.power, 100 * result.options.tolerance),
                  "power");
  return make_analysis_page("Which scales does each kernel detect?", make_summary(result, options),
                            result.notices, figure + make_html_table(rows), options);
}

}  // namespace lichen
