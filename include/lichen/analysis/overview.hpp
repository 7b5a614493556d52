#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>

namespace lichen {

/// Samples in ordered classes: the levels of a categorical variable, or quantile intervals of a numeric one.
struct SampleClasses {
  Ids names{};
  /// The samples of each class.
  std::vector<Indices> members{};
  /// The mean value of each class. Empty for a categorical variable.
  std::vector<double> means{};
};

/// The most abundant taxa of one table.
struct Composition {
  /// The rank at which features were summed. Unset if they were not.
  std::optional<Rank> rank{};
  /// In descending order of mean relative abundance.
  Ids taxa{};
  /// Samples by `taxa`. A row's remainder to 1 belongs to the other taxa.
  Matrix abundances{};
  Index other_taxon_count = 0;
};

/// The relative abundance of one feature in one group at one time.
struct TimePoint {
  /// Indices into the `features`, `groups` and `times` of TimeCourse.
  Index feature = 0;
  Index group = 0;
  Index time = 0;
  /// A subject's samples at one time are averaged first.
  Index subject_count = 0;
  double mean = 0;
  /// NaN for one subject.
  double standard_error = 0;
};

/// Features over time, or over the column of an interaction.
struct TimeCourse {
  std::string column{};
  SampleClasses times{};
  /// One class if the trait is itself the time.
  SampleClasses groups{};
  Ids features{};
  /// Whether `features` are the most abundant ones, because none was requested.
  bool is_by_abundance = false;
  std::vector<TimePoint> points{};
};

/// Descriptive statistics of a study's relative abundances, from all reads and before features are filtered.
struct CommunityOverview {
  /// The analysed samples, with the tables as relative abundances.
  Study study;
  /// The column that defines `groups`.
  std::string trait{};
  /// One class if the trait has more than 12 levels.
  SampleClasses groups{};
  /// One for each table.
  std::vector<Composition> compositions{};
  /// Set if the design has an interaction, or if subjects have several values of a column that is named like
  /// a time.
  std::optional<TimeCourse> time_course{};
};

/// Describes the samples of `data`, which `prepare` made from `study`. The time course shows the first six of
/// `features`, which are IDs of `data`, or else the most abundant features.
LICHEN_INLINE CommunityOverview describe_communities(const Study& study, const Dataset& data,
                                                     const Ids& features = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/overview.hpp>
#endif
