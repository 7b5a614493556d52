#pragma once

#include <utility>

#include <lichen/analysis/simulation.hpp>

namespace lichen {

LICHEN_INLINE CommunityModel make_community_model(const std::optional<Study>& study,
                                                  const CommunityModelOptions& options, Seed seed) {
  require(!study || study->tree, DiagnosticCode::missing_input, "tree", "imitating a study needs its `tree`");
  require(!study || !options.features, DiagnosticCode::incompatible_options, "features",
          "`features` is the size of a random community, and cannot be combined with `tables`");
  require(!study || is_integer_valued(study->tree_table().values()), DiagnosticCode::invalid_value, "tables",
          "the table has non-integer values, and imitating a study needs its read counts");
  const CommunityOptions settings{options.features.value_or(CommunityOptions{}.features),
                                  options.sequence_length, seed};
  Community community = study
                            ? fit_community(study->tree_table(), *study->tree, study->all_sequences, settings)
                            : random_community(settings);
  if (study) community.notices.insert_range(community.notices.begin(), study->notices);
  community.depth.mean = options.reads.value_or(community.depth.mean);
  community.depth.dispersion = options.dispersion.value_or(community.depth.dispersion);
  return {std::move(community), study.has_value()};
}

LICHEN_INLINE SimulationResult run_simulation(const std::optional<Study>& study,
                                              const SimulationAnalysisOptions& options) {
  CommunityModel model = make_community_model(study, options.community, options.seed);
  SimulatedStudy simulated =
      simulate_study(model.community, detail::replace_seed(options.simulation, options.seed));
  Notices notices = simulated.study.notices;
  return {std::move(model), std::move(simulated), options.simulation.follow_tree, std::move(notices)};
}

}  // namespace lichen
