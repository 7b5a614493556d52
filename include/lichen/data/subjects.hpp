#pragma once

#include <algorithm>
#include <array>
#include <format>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/data/sample_keys.hpp>
#include <lichen/data/table.hpp>

// Samples of one specimen, subject or cage are correlated, and a test that assumes independence gives
// p-values that are too small. So by default every column whose name denotes such a unit is examined.

namespace lichen {

/// The result of detect_subjects.
struct DetectedSubjects {
  std::string column;     ///< The metadata column with the largest units among `columns`.
  Labels subjects;        ///< The subject of each sample: samples that share a value in any of `columns`.
  Ids columns{};          ///< The metadata columns that were used.
  Ids crossed_columns{};  ///< Columns that were not used, because they would link most samples.
};

namespace detail {

/// What the name of a metadata column says that its values identify.
enum class ColumnKind { specimen, subject, cluster, batch };

/// Ignores case, separators, the prefix "host" and suffixes such as "id".
inline std::optional<ColumnKind> classify_column_name(std::string_view column) {
  std::string name = to_lower_case(column);
  std::erase_if(name, [](char character) { return std::string_view(" _-.#()").contains(character); });
  if (name.starts_with("host")) name.erase(0, 4);
  const auto has_stem = [&](std::initializer_list<std::string_view> stems) {
    constexpr std::array<std::string_view, 10> suffixes{"",   "id",  "ids",  "identifier", "number",
                                                        "no", "num", "code", "name",       "accession"};
    return std::ranges::any_of(stems, [&](std::string_view stem) {
      return name.starts_with(stem) &&
             std::ranges::contains(suffixes, std::string_view(name).substr(stem.size()));
    });
  };
  if (has_stem({"biosample", "specimen", "sampleid", "samplename", "sampleaccession"}))
    return ColumnKind::specimen;
  if (has_stem({"subject", "subj", "participant", "patient", "individual", "person", "volunteer", "mouse",
                "rat", "animal", "donor", "infant"}))
    return ColumnKind::subject;
  if (has_stem({"cage", "litter", "household", "family", "mother", "dam", "twinpair", "pen", "tank"}))
    return ColumnKind::cluster;
  if (has_stem({"batch", "run", "plate", "lane", "site", "centre", "center"})) return ColumnKind::batch;
  return std::nullopt;
}

/// Whether `values` are yes and no, or mostly names of taxonomic families.
inline bool are_attribute_values(const Ids& values) {
  constexpr std::array<std::string_view, 8> booleans{"yes", "no", "y", "n", "true", "false", "t", "f"};
  const auto is_boolean = [&](const std::string& value) {
    return std::ranges::contains(booleans, to_lower_case(value));
  };
  const auto is_family = [](const std::string& value) {
    return value.ends_with("aceae") || value.ends_with("idae") || value.starts_with("f__");
  };
  return std::ranges::all_of(values, is_boolean) ||
         2 * std::ranges::count_if(values, is_family) > std::ssize(values);
}

/// Whether `values` are codes such as 'C3' or 'A', as opposed to words such as 'stool' or the indicator 0
/// and 1.
inline bool are_id_codes(const Ids& values) {
  return values != Ids{"0", "1"} && std::ranges::all_of(values, [](const std::string& value) {
           return value.size() <= 2 || value.find_first_of("0123456789") != std::string::npos;
         });
}

/// Throws `ambiguous_input` for two spellings of one ID. Unlike class names, 'm1' and 'M1' count as such.
template <Deferred = void>
void require_distinct_ids(const Ids& ids, std::string_view column) {
  require_distinct_spellings(ids, column);
  std::unordered_map<std::string, std::string_view> ids_by_lower_case;
  for (const std::string& id : ids) {
    const auto [entry, is_new] = ids_by_lower_case.emplace(to_lower_case(id), id);
    if (!is_new) throw_ambiguous_spelling(column, entry->second, id);
  }
}

/// The connected components of the samples that share a level of `first` or of `second`.
template <Deferred = void>
Labels join_partitions(const Labels& first, const Labels& second) {
  Indices parents = all_indices(first.level_count());
  const auto find_root = [&](Index level) {
    while (parents[level] != level) level = parents[level] = parents[parents[level]];
    return level;
  };
  for (const Indices& samples : second.members()) {
    const Index root = find_root(first.codes()[samples[0]]);
    for (const Index sample : samples) parents[find_root(first.codes()[sample])] = root;
  }
  Indices roots = first.codes();
  for (Index& root : roots) root = find_root(root);
  return Labels(roots);
}

/// A metadata column that identifies sampling units.
struct UnitColumn {
  std::string name;
  Labels units;
  /// Whether the trait varies within most of the units that have several samples.
  bool is_paired = false;
};

/// The unit of each sample. A sample with a missing value is its own unit.
template <Deferred = void>
UnitColumn make_unit_column(const Metadata::Column& column, std::span<const std::string> trait_cells) {
  Ids ids = column.cells;
  Index missing_count = 0;
  for (std::string& id : ids) {
    if (is_missing(id)) id = std::format("missing: {}", ++missing_count);
  }
  UnitColumn result{column.name, Labels(ids)};
  Index varying_excess = 0;
  for (const Indices& samples : result.units.members()) {
    if (samples.size() < 2 || trait_cells.empty()) continue;
    const auto differs = [&](Index i) { return trait_cells[i] != trait_cells[samples[0]]; };
    varying_excess += std::ranges::any_of(samples, differs) ? 1 : -1;
  }
  result.is_paired = varying_excess > 0;
  return result;
}

/// The columns whose names and values denote sampling units, and that have a repeated value.
template <Deferred = void>
std::vector<UnitColumn> find_unit_columns(const Metadata& metadata, const Ids& used_columns,
                                          std::span<const std::string> trait_cells) {
  std::vector<UnitColumn> unit_columns;
  std::string ambiguous_column;
  bool has_subject_ids = false;
  for (const Metadata::Column& column : metadata.columns()) {
    const std::optional<ColumnKind> kind = classify_column_name(column.name);
    if (!kind || kind == ColumnKind::batch) continue;
    Ids values = Labels(column.cells).levels();
    std::erase_if(values, is_missing);
    has_subject_ids = has_subject_ids || (kind == ColumnKind::subject && values.size() > 3);
    const auto is_column = [&](const std::string& name) { return &metadata.column(name) == &column; };
    if (values.size() < 2 || are_attribute_values(values) || std::ranges::any_of(used_columns, is_column))
      continue;
    // 'specimen' may contain the type of material, 'household' rural and urban, and 'mouse' a strain.
    const bool has_few_values = values.size() <= 3;
    if (kind != ColumnKind::subject && (has_few_values || kind == ColumnKind::specimen) &&
        !are_id_codes(values))
      continue;
    require_distinct_ids(values, column.name);
    UnitColumn candidate = make_unit_column(column, trait_cells);
    if (candidate.units.level_count() == candidate.units.size()) continue;
    if (kind == ColumnKind::subject && has_few_values && !to_lower_case(column.name).contains("subject")) {
      ambiguous_column = column.name;
    } else {
      unit_columns.push_back(std::move(candidate));
    }
  }
  require(
      ambiguous_column.empty() || has_subject_ids, DiagnosticCode::ambiguous_input, "subjects",
      "column '{}' may contain subject IDs, but has at most 3 distinct values. If it does, set `subjects` to "
      "that column; otherwise set it to `IndependentSamples`",
      ambiguous_column);
  return unit_columns;
}

/// The samples with one 62-bit hash of all tables share a level. Equality can be a coincidence for samples
/// with fewer than five distinct values, such as genotypes, so each of those has its own level.
template <Deferred = void>
Labels find_identical_samples(const std::vector<FeatureTable>& tables) {
  constexpr std::size_t min_value_count = 5;
  const Index sample_count = tables.at(0).values().rows();
  std::unordered_map<Index, Index> samples_by_hash;
  Indices originals = all_indices(sample_count);
  for (Index i = 0; i < sample_count; ++i) {
    Index hash = 0;
    std::vector<double> distinct;
    for (const FeatureTable& table : tables) {
      const SparseRow row = get_row_entries(table.values(), i);
      hash = (hash >> 1) ^ hash_sample(row);
      for (Index k = 0; k < row.size() && distinct.size() < min_value_count; ++k) {
        if (!std::ranges::contains(distinct, row.values[k])) distinct.push_back(row.values[k]);
      }
    }
    if (distinct.size() == min_value_count) originals[i] = samples_by_hash.emplace(hash, i).first->second;
  }
  return Labels(originals);
}

}  // namespace detail

/// Combines the columns whose names denote specimens, subjects or clusters such as cages, other than
/// `used_columns`, whose first element is the trait. Returns `std::nullopt` if none has a repeated value.
///
/// Units within which the trait is constant are its replicates, so the largest come first. Of the columns
/// within which it varies, the one with the smallest units pairs the samples, and the others are not needed.
template <detail::Deferred = void>
std::optional<DetectedSubjects> detect_subjects(const Metadata& metadata, const Ids& used_columns) {
  std::span<const std::string> trait_cells;
  if (!used_columns.empty()) trait_cells = metadata.column(used_columns[0]).cells;
  std::vector<detail::UnitColumn> columns = detail::find_unit_columns(metadata, used_columns, trait_cells);
  std::ranges::sort(columns, {}, [](const detail::UnitColumn& column) {
    return std::tuple(column.is_paired, column.units.level_count() * (column.is_paired ? -1 : 1),
                      column.name);
  });
  // A subject column among the covariates pairs the samples too.
  bool is_paired = std::ranges::any_of(used_columns, [](const std::string& name) {
    return detail::classify_column_name(name) == detail::ColumnKind::subject;
  });
  std::optional<DetectedSubjects> detected;
  for (const detail::UnitColumn& column : columns) {
    if (column.is_paired && std::exchange(is_paired, true)) break;
    if (!detected) {
      detected = {column.name, column.units, {column.name}};
      continue;
    }
    Labels joined = detail::join_partitions(detected->subjects, column.units);
    const Index nested_count = std::min(detected->subjects.level_count(), column.units.level_count());
    if (2 * joined.level_count() <= nested_count && joined.level_count() < 8) {
      detected->crossed_columns.push_back(column.name);
      continue;
    }
    if (column.units.level_count() < detected->subjects.level_count()) detected->column = column.name;
    detected->columns.push_back(column.name);
    detected->subjects = std::move(joined);
  }
  return detected;
}

}  // namespace lichen
