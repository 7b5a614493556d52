#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/io/id_checks.hpp>
#include <lichen/io/study_data.hpp>

namespace lichen::detail {

/// Collects a lineage for each feature of a study, before feature IDs are prefixed. It refers to the lineages
/// of the taxonomies that are added, which must outlive it.
template <Deferred = void>
class LineageCollector {
 public:
  explicit LineageCollector(const Study& study) : ids_(study.feature_ids()), lineages_(ids_.size()) {
    // DADA2 also uses sequences as the IDs in its taxonomy.
    if (study.all_sequences) sequences_ = study.sequences().texts();
    for (const FeatureTable& table : study.tables)
      table_offsets_.push_back(table_offsets_.back() + std::ssize(table.feature_ids()));
  }

  /// Adds the taxonomy at `index` among `taxonomy_count`. If tables share feature IDs, it applies only to the
  /// table at `index`. `source` names it in messages.
  void add_taxonomy(const Taxonomy& taxonomy, std::string_view source, Index index, Index taxonomy_count) {
    const Index duplicate = find_duplicate_id(ids_);
    const bool is_per_table = duplicate < std::ssize(ids_);
    if (is_per_table && taxonomy_count + 1 != std::ssize(table_offsets_)) {
      throw_input_error(DiagnosticCode::shared_feature_ids, "taxonomies",
                        "{}: two tables have a feature '{}'. Pass one taxonomy per table, in the same order",
                        source, ids_[duplicate]);
    }
    const IdIndex rows = make_id_index(taxonomy.ids());
    const Index end = is_per_table ? table_offsets_[index + 1] : std::ssize(ids_);
    bool has_match = false;
    for (Index j = is_per_table ? table_offsets_[index] : 0; j < end; ++j) {
      const Lineage* const lineage = find_lineage(taxonomy, rows, j);
      if (lineage == nullptr) continue;
      require(lineages_[j] == nullptr || *lineages_[j] == *lineage, DiagnosticCode::conflicting_lineages,
              "taxonomies", "{}: feature '{}' has a different lineage in an earlier taxonomy. Remove one",
              source, ids_[j]);
      lineages_[j] = lineage;
      has_match = true;
    }
    if (has_match) return;
    throw_input_error(DiagnosticCode::disjoint_ids, "taxonomies",
                      "{} lists none of the features {}. Use the table's IDs in place of its own, such as {}",
                      source, format_quoted_list(ids_, 3), format_quoted_list(taxonomy.ids(), 3));
  }

  /// Adds the taxonomy that came with a table, for those of its features that have no lineage yet.
  void add_table_taxonomy(const Taxonomy& taxonomy, Index table) {
    const IdIndex rows = make_id_index(taxonomy.ids());
    for (Index j = table_offsets_[table]; j < table_offsets_[table + 1]; ++j) {
      if (lineages_[j] == nullptr) lineages_[j] = find_lineage(taxonomy, rows, j);
    }
  }

  /// The lineage of each feature. A feature that no taxonomy lists gets an empty lineage and a notice.
  [[nodiscard]] std::vector<Lineage> build_lineages(Notices& notices) const {
    std::vector<Lineage> lineages(ids_.size());
    Ids unlisted;
    for (std::size_t j = 0; j < ids_.size(); ++j) {
      if (lineages_[j] != nullptr) {
        lineages[j] = *lineages_[j];
      } else {
        unlisted.push_back(ids_[j]);
      }
    }
    if (!unlisted.empty()) {
      add_notice(notices, DiagnosticCode::features_unclassified, "taxonomies",
                 "Treated {} that no taxonomy lists as unclassified: {}.",
                 format_count(std::ssize(unlisted), "feature"), format_quoted_list(unlisted));
    }
    return lineages;
  }

 private:
  /// Looks `feature` up by ID, and then by sequence. Null if `taxonomy` lists neither.
  [[nodiscard]] const Lineage* find_lineage(const Taxonomy& taxonomy, const IdIndex& rows,
                                            Index feature) const {
    Index row = rows.find(ids_[feature]);
    if (row == IdIndex::not_found && !sequences_.empty()) row = rows.find(sequences_[feature]);
    return row == IdIndex::not_found ? nullptr : &taxonomy.lineages()[row];
  }

  Ids ids_;
  std::vector<const Lineage*> lineages_;
  std::vector<std::string> sequences_;
  /// The features of table t are [table_offsets_[t], table_offsets_[t + 1]).
  Indices table_offsets_{0};
};

/// The lineage of each feature of `study`. Empty if `data` has no taxonomy of either kind.
template <Deferred = void>
std::vector<Lineage> join_lineages(Study& study, const StudyData& data) {
  const auto is_set = [](const std::optional<Taxonomy>& taxonomy) { return taxonomy.has_value(); };
  if (data.taxonomies.empty() &&
      std::none_of(data.table_taxonomies.begin(), data.table_taxonomies.end(), is_set))
    return {};
  LineageCollector<> collector(study);
  const Index taxonomy_count = std::ssize(data.taxonomies);
  for (Index i = 0; i < taxonomy_count; ++i)
    collector.add_taxonomy(data.taxonomies[i], data.source_names.taxonomies[i], i, taxonomy_count);
  for (Index t = 0; t < std::ssize(data.table_taxonomies); ++t) {
    if (const std::optional<Taxonomy>& taxonomy = data.table_taxonomies[t])
      collector.add_table_taxonomy(*taxonomy, t);
  }
  return collector.build_lineages(study.notices);
}

}  // namespace lichen::detail
