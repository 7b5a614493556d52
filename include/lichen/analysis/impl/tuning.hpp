#pragma once

#include <utility>

#include <lichen/analysis/tuning.hpp>
#include <lichen/data/selection.hpp>

namespace lichen {
namespace detail {

inline GroupSizes select_group_sizes(const Study& study, const std::string& column) {
  const Index sample_count = std::ssize(study.sample_ids());
  if (column.empty()) return {sample_count / 2, sample_count - sample_count / 2};
  const Trait trait = complete_cases(study, {column}).metadata.trait(column);
  require(std::holds_alternative<Labels>(trait), DiagnosticCode::wrong_trait_type, "trait",
          "trait '{}' is numeric, and tuning compares two groups. Give `group_sizes` in its place", column);
  return find_smallest_group_sizes(std::get<Labels>(trait));
}

}  // namespace detail

LICHEN_INLINE KernelTuningResult run_kernel_tuning(const Study& study, const StudyDesign& design,
                                                   const KernelTuningOptions& options) {
  require(design.interaction.empty(), DiagnosticCode::incompatible_options, "interaction",
          "`interaction` is '{}', and this analysis has no test of an interaction", design.interaction);
  const Study selected = select_where(study, design.where);
  ScaleTuningOptions resolved = detail::replace_seed(options.tuning, options.seed);
  resolved.group_sizes =
      options.group_sizes ? *options.group_sizes : detail::select_group_sizes(selected, design.trait);
  resolved.rarefy = resolved.transform != Transform::none;
  CommunityModel model = make_community_model(selected, {}, options.seed);
  ScaleTuning tuning = tune_to_scale(model.community, resolved);
  Notices notices = model.community.notices;
  return {std::move(model), std::move(resolved), std::move(tuning), std::move(notices)};
}

}  // namespace lichen
