#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include <lichen/analysis/overview.hpp>
#include <lichen/analysis/text.hpp>

namespace lichen {
namespace detail {

/// The number of colours that a reader can tell apart.
inline constexpr Index max_plotted_class_count = 12;

/// A class for each value if there are at most `max_level_count`, and otherwise `interval_count` intervals of
/// about equal frequency. Equal values share a class.
inline SampleClasses classify_numbers(const Vector& values, Index max_level_count, Index interval_count) {
  const std::vector<Indices> levels =
      Labels(std::vector<double>(values.data(), values.data() + values.size())).members();
  SampleClasses classes;
  Index sample_count = 0;
  Index previous_interval = -1;
  for (const Indices& members : levels) {
    const Index interval =
        std::ssize(levels) <= max_level_count ? sample_count : sample_count * interval_count / values.size();
    if (std::exchange(previous_interval, interval) != interval) classes.members.emplace_back();
    classes.members.back().append_range(members);
    sample_count += std::ssize(members);
  }
  for (const Indices& members : classes.members) {
    const double low = values[members.front()];
    const double high = values[members.back()];
    double sum = 0;
    for (const Index i : members) sum += values[i];
    classes.means.push_back(low == high ? low : sum / static_cast<double>(members.size()));
    classes.names.push_back(low == high ? std::format("{:.8g}", low)
                                        : std::format("{:.4g} to {:.4g}", low, high));
  }
  return classes;
}

inline SampleClasses make_single_class(Index sample_count) {
  return {{"all samples"}, {all_indices(sample_count)}};
}

inline SampleClasses classify_trait(const Trait& trait) {
  if (const Vector* values = std::get_if<Vector>(&trait)) return classify_numbers(*values, 6, 4);
  const auto& labels = std::get<Labels>(trait);
  if (labels.level_count() > max_plotted_class_count) return make_single_class(labels.size());
  return {labels.levels(), labels.members()};
}

/// Levels such as "baseline" come first, and the others in natural order, as "week2" before "week10".
inline SampleClasses classify_times(const Trait& times) {
  if (const Vector* values = std::get_if<Vector>(&times))
    return classify_numbers(*values, max_plotted_class_count, 8);
  const auto& labels = std::get<Labels>(times);
  const auto make_sort_key = [&](Index level) {
    const std::string name = to_lower_case(labels.levels()[level]);
    constexpr std::array<std::string_view, 5> first_prefixes{"base", "before", "pre", "screen", "start"};
    const bool is_later = std::ranges::none_of(
        first_prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
    const std::size_t first = std::min(name.find_first_of("0123456789"), name.size());
    const std::size_t end = name.find_first_not_of("0123456789.", first);
    return std::tuple(is_later, name.substr(0, first),
                      parse_number(name.substr(first, end - first)).value_or(0), level);
  };
  Indices order = all_indices(labels.level_count());
  std::ranges::sort(order, {}, make_sort_key);
  return {select(labels.levels(), order), select(labels.members(), order)};
}

/// The `max_count` columns with the largest sums, in descending order, without those that sum to 0.
inline Indices find_abundant_columns(const SparseMatrix& values, Index max_count) {
  std::vector<double> sums(values.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    const SparseRow row = get_row_entries(values, i);
    for (Index k = 0; k < row.size(); ++k) sums[row.columns[k]] += row.values[k];
  }
  Indices columns = find_indices(values.cols(), [&](Index j) { return sums[j] > 0; });
  std::ranges::stable_sort(columns, std::greater{}, [&](Index j) { return sums[j]; });
  columns.resize(std::min(std::ssize(columns), max_count));
  return columns;
}

/// Sums features by genus, or by the lowest rank above it that `taxonomy` has.
inline Composition compute_composition(FeatureTable table, const std::optional<Taxonomy>& taxonomy) {
  Composition composition;
  for (const Rank rank : {Rank::genus, Rank::family, Rank::order, Rank::class_, Rank::phylum}) {
    if (!taxonomy || !taxonomy->has_rank(table.feature_ids(), rank)) continue;
    composition.rank = rank;
    table = merge_features(table, taxonomy->taxa(table.feature_ids(), rank).groups);
    break;
  }
  const Indices columns = find_abundant_columns(table.values(), max_plotted_class_count);
  composition.taxa = select(table.feature_ids(), columns);
  composition.abundances = table.select_features(columns).values();
  composition.other_taxon_count =
      std::ssize(find_abundant_columns(table.values(), table.values().cols())) - std::ssize(columns);
  return composition;
}

/// Whether a word of `name` is a unit or a name of time, as in "host_age", "StudyDay" or "Timepoint".
inline bool is_time_name(const std::string& name) {
  std::string words = " ";
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto byte = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(byte) != 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0)
      words += ' ';
    words += std::isalpha(byte) != 0 ? name[i] : ' ';
  }
  words = to_lower_case(words + ' ');
  constexpr std::array<std::string_view, 9> stems{"time", "timepoint", "visit", "hour", "day",
                                                  "week", "month",     "year",  "age"};
  return std::ranges::any_of(stems, [&](std::string_view stem) {
    return words.contains(std::format(" {} ", stem)) || words.contains(std::format(" {}s ", stem));
  });
}

/// The samples that have a value in `column`, by time. Empty unless some subject has several times.
inline SampleClasses read_repeated_times(const Metadata::Column& column, const Labels& subjects) {
  const Indices rows = find_indices(subjects.size(), [&](Index i) { return !is_missing(column.cells[i]); });
  const Ids cells = select(column.cells, rows);
  std::map<Index, std::string> first_cells;
  const auto is_first_time = [&](Index i) {
    return first_cells.emplace(subjects.codes()[i], column.cells[i]).first->second == column.cells[i];
  };
  if (std::ranges::all_of(rows, is_first_time)) return {};
  Vector numbers(std::ssize(cells));
  for (Index i = 0; i < numbers.size(); ++i)
    numbers[i] = parse_number(cells[i]).value_or(std::numeric_limits<double>::quiet_NaN());
  SampleClasses times = numbers.allFinite() ? classify_times(numbers) : classify_times(Labels(cells));
  if (std::ssize(times.names) > 2 * max_plotted_class_count) return {};
  for (Indices& members : times.members) members = select(rows, members);
  return times;
}

/// The column and its classes, without features.
inline std::optional<TimeCourse> find_time_column(const Dataset& data) {
  if (data.interaction) return TimeCourse{data.design.interaction, classify_times(*data.interaction)};
  if (!data.subjects) return std::nullopt;
  for (const Metadata::Column& column : data.study.metadata.columns()) {
    if (!is_time_name(column.name)) continue;
    SampleClasses times = read_repeated_times(column, *data.subjects);
    if (times.names.size() > 1) return TimeCourse{column.name, std::move(times)};
  }
  return std::nullopt;
}

/// Sets the count, mean and standard error of `point` from the subjects' means of `values` in `samples`.
inline void summarise_subjects(const Vector& values, const Indices& samples,
                               const std::optional<Labels>& subjects, TimePoint& point) {
  std::map<Index, std::pair<double, double>> sums_and_counts;
  for (const Index i : samples) {
    auto& [sum, count] = sums_and_counts[subjects ? subjects->codes()[i] : i];
    sum += values[i];
    ++count;
  }
  point.subject_count = std::ssize(sums_and_counts);
  const auto n = static_cast<double>(point.subject_count);
  for (const auto& [subject, entry] : sums_and_counts) point.mean += entry.first / entry.second / n;
  double squares = 0;
  for (const auto& [subject, entry] : sums_and_counts)
    squares += std::pow(entry.first / entry.second - point.mean, 2);
  point.standard_error = n > 1 ? std::sqrt(squares / (n - 1) / n) : std::numeric_limits<double>::quiet_NaN();
}

inline void compute_time_points(const FeatureTable& table, const std::optional<Labels>& subjects,
                                TimeCourse& course) {
  const Matrix abundances = table.values();
  Indices groups(abundances.rows());
  for (Index g = 0; g < std::ssize(course.groups.members); ++g) {
    for (const Index i : course.groups.members[g]) groups[i] = g;
  }
  for (Index j = 0; j < abundances.cols(); ++j) {
    const Vector values = abundances.col(j);
    for (Index g = 0; g < std::ssize(course.groups.members); ++g) {
      for (Index t = 0; t < std::ssize(course.times.members); ++t) {
        Indices samples = course.times.members[t];
        std::erase_if(samples, [&](Index i) { return groups[i] != g; });
        if (!samples.empty())
          summarise_subjects(values, samples, subjects, course.points.emplace_back(j, g, t));
      }
    }
  }
}

inline std::optional<TimeCourse> compute_time_course(const CommunityOverview& overview, const Dataset& data,
                                                     const Ids& features) {
  constexpr Index max_feature_count = 6;
  std::optional<TimeCourse> course = find_time_column(data);
  if (!course) return course;
  const bool is_trait = to_lower_case(course->column) == to_lower_case(data.design.trait);
  course->groups = is_trait ? make_single_class(data.x.rows()) : overview.groups;
  const FeatureTable table(overview.study.sample_ids(), overview.study.feature_ids(),
                           overview.study.counts());
  const IdIndex feature_index(table.feature_ids(), "feature");
  Indices columns;
  for (const std::string& id : features) {
    require(feature_index.contains(id), DiagnosticCode::unknown_name, "features",
            "`features` has '{}', which is not a feature of the study", id);
    if (std::ssize(columns) < max_feature_count) columns.push_back(feature_index.find(id));
  }
  course->is_by_abundance = columns.empty();
  if (columns.empty()) columns = find_abundant_columns(table.values(), max_feature_count);
  course->features = select(table.feature_ids(), columns);
  compute_time_points(table.select_features(columns), data.subjects, *course);
  return course;
}

}  // namespace detail

LICHEN_INLINE CommunityOverview describe_communities(const Study& study, const Dataset& data,
                                                     const Ids& features) {
  const IdIndex sample_index(study.sample_ids(), "sample");
  Indices rows;
  rows.reserve(data.study.sample_ids().size());
  for (const std::string& id : data.study.sample_ids()) {
    require(sample_index.contains(id), DiagnosticCode::unmatched_ids, "data",
            "`data` has the sample '{}', which `study` lacks", id);
    rows.push_back(sample_index.find(id));
  }
  CommunityOverview overview{study.select_samples(rows), data.design.trait,
                             detail::classify_trait(data.trait)};
  const std::optional<Rank> rank = data.preparation.rank;
  if (rank) overview.study = merge_at_rank(overview.study, *rank);
  for (FeatureTable& table : overview.study.tables) {
    table = {table.sample_ids(), table.feature_ids(), relative_abundance(table.values())};
    overview.compositions.push_back(
        detail::compute_composition(table, rank ? std::nullopt : overview.study.taxonomy));
    if (rank) overview.compositions.back().rank = rank;
  }
  overview.time_course = detail::compute_time_course(overview, data, features);
  return overview;
}

}  // namespace lichen
