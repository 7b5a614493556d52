#pragma once

#include <optional>
#include <string>

#include <lichen/analysis/simulation.hpp>
#include <lichen/hypothesis/scale_tuning.hpp>

namespace lichen {

/// The options of `run_kernel_tuning`.
struct KernelTuningOptions {
  /// Its `group_sizes` and `rarefy` are replaced: samples are rarefied unless the transform is `none`.
  ScaleTuningOptions tuning{};
  /// Unset selects the two smallest groups of the trait or, without a trait, two halves of the study.
  std::optional<GroupSizes> group_sizes{};
  /// Replaces the seed of `tuning`.
  Seed seed = default_seed;
};

/// The result of `run_kernel_tuning`.
struct KernelTuningResult {
  CommunityModel model;
  /// As they were resolved.
  ScaleTuningOptions options;
  ScaleTuning tuning;
  Notices notices{};
};

/// Selects the kernel that ignores differences below a phylogenetic scale, by simulating tests on a study
/// like this one. Only the trait of `design` is read, and it may be empty.
LICHEN_INLINE KernelTuningResult run_kernel_tuning(const Study& study, const StudyDesign& design = {},
                                                   const KernelTuningOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/tuning.hpp>
#endif
