#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include <lichen/analysis/ranking.hpp>
#include <lichen/analysis/simulation.hpp>
#include <lichen/io/study.hpp>

#include "cli/framework/option.hpp"

// The options that several commands share.

namespace lichen::cli {

/// The study's files and design, as the options give them.
struct StudyArguments {
  StudyFiles files;
  StudyDesign design;
  /// The column for each level of which the analysis is repeated, or empty.
  std::string by;

  /// --table, --metadata and --trait.
  Options bind_required();
  /// The other files, --subject, --covariates, --cohort, --where and --by.
  Options bind_optional();
  /// --interaction, for the commands that test one.
  Options bind_interaction();
  /// Only the named ones of all those.
  Options bind_only(std::initializer_list<std::string_view> names);
  /// The samples that --where selects.
  [[nodiscard]] Study read_selected_study() const;
  /// Unset without --table.
  [[nodiscard]] std::optional<Study> read_optional_study() const;
};

Options select_options(Options options, std::initializer_list<std::string_view> names);
Options exclude_option(Options options, std::string_view name);

/// For each level, a directory name such as "diet=vegan" that is portable and distinct, even without case.
Ids make_level_directories(const std::string& column, const Ids& levels);

Options bind_preparation(Preparation& preparation);
Options bind_grouping(FeatureGrouping& grouping);
/// The help lists `further_names` first.
Option bind_kernel_names(std::optional<Values>& kernels, const std::string& further_names = {});
/// The files of a study to imitate, or the size of a random community, and the sequencing depth.
Options bind_community(StudyArguments& study, CommunityModelOptions& community);

}  // namespace lichen::cli
