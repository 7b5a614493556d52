#pragma once

#include <optional>

#include <lichen/analysis/config.hpp>
#include <lichen/simulate/study.hpp>

namespace lichen {

/// The community that samples are simulated from.
struct CommunityModelOptions {
  /// The size of a random community. It cannot be set when a study is imitated.
  std::optional<Index> features{};
  /// Of the sequences that are evolved along the tree, if the study has none.
  Index sequence_length = CommunityOptions{}.sequence_length;
  /// The mean reads of a sample. Unset keeps the study's, or that of `random_community`.
  std::optional<double> reads{};
  /// The negative binomial dispersion of those reads. Unset likewise keeps it.
  std::optional<double> dispersion{};
};

/// A community, and where it came from.
struct CommunityModel {
  Community community;
  /// Whether it was fitted to a study.
  bool is_fitted = false;
};

/// Fits a community to the table and tree of `study`, or draws a random one if `study` is unset.
LICHEN_INLINE CommunityModel make_community_model(const std::optional<Study>& study,
                                                  const CommunityModelOptions& options, Seed seed);

/// The options of `run_simulation`.
struct SimulationAnalysisOptions {
  CommunityModelOptions community{};
  /// Its `features` and `sequence_length` give way to those of `community`.
  SimulationOptions simulation{};
  /// Replaces the seed of `simulation`.
  Seed seed = default_seed;
};

/// The result of `run_simulation`.
struct SimulationResult {
  CommunityModel model;
  SimulatedStudy simulated;
  /// Whether the effects follow the tree.
  bool follows_tree = true;
  Notices notices{};
};

/// Simulates a study with known effects, imitating `study` if it is set.
LICHEN_INLINE SimulationResult run_simulation(const std::optional<Study>& study = {},
                                              const SimulationAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/simulation.hpp>
#endif
