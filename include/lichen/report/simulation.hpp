#pragma once

#include <string>
#include <vector>

#include <lichen/analysis/simulation.hpp>
#include <lichen/report/options.hpp>
#include <lichen/report/table.hpp>

namespace lichen {
namespace detail::report {

/// "300 features of an invented community, at 20000 reads a sample (dispersion 10)".
inline std::string describe_community(const CommunityModel& model) {
  const Community& community = model.community;
  return std::format("{} {}, at {} reads a sample (dispersion {})",
                     format_count(community.concentrations.size(), "feature"),
                     model.is_fitted ? "like the table's" : "of an invented community",
                     format_rounded(community.depth.mean), format_rounded(community.depth.dispersion));
}

}  // namespace detail::report

/// The lineages and the true effects.
inline std::vector<ResultTable> make_tables(const SimulationResult& result) {
  const Ids features = result.simulated.study.feature_ids();
  const SimulationTruth& truth = result.simulated.truth;
  return {ResultTable{"taxonomy"}
              .add_column("Feature ID", features)
              .add_column("Taxon", result.simulated.lineages),
          ResultTable{"truth"}
              .add_column("feature", features)
              .add_column("cluster", truth.clusters.codes(), [](Index code) { return code + 1; })
              .add_column("control_concentration", truth.control_concentrations)
              .add_column("case_concentration", truth.case_concentrations)
              .add_column("trait_effect", truth.trait_effects)};
}

/// The size of the study and of its effects.
inline Summary make_summary(const SimulationResult& result, const ReportOptions& /*options*/ = {}) {
  const SimulationTruth& truth = result.simulated.truth;
  const Index differential_count =
      (truth.case_concentrations.array() != truth.control_concentrations.array()).count();
  return {std::format("Simulated {} with {}.",
                      format_count(std::ssize(result.simulated.study.sample_ids()), "sample"),
                      detail::report::describe_community(result.model)),
          std::format("The column 'group' changes {}, and the column 'trait' depends on {}. These effects {} "
                      "the tree, and truth.tsv lists them.",
                      format_count(differential_count, "feature"), (truth.trait_effects.array() != 0).count(),
                      result.follows_tree ? "follow" : "ignore")};
}

}  // namespace lichen
