#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lichen/data/study.hpp>

namespace lichen {

/// How messages refer to the inputs of a study. read_study uses their paths.
struct StudySourceNames {
  /// Empty, or one per table. The default is StudyData::table_names, or else "table 1", "table 2" and so on.
  std::vector<std::string> tables{};
  std::string metadata = "the metadata";       ///< The name of StudyData::metadata.
  std::string sequences = "the sequence set";  ///< The name of StudyData::sequences.
  std::string tree = "the tree";               ///< The name of StudyData::tree.
  /// Empty, or one per taxonomy. The default is "taxonomy 1", "taxonomy 2" and so on.
  std::vector<std::string> taxonomies{};
};

/// The inputs of make_study. They are joined by ID, so samples and features may be in any order.
struct StudyData {
  /// One or more. Those of the same samples, such as bacteria and fungi, stay separate. Those of different
  /// samples, such as two cohorts, are stacked by feature ID.
  std::vector<FeatureTable> tables{};
  /// Traits and covariates of the samples.
  std::optional<Metadata> metadata{};
  /// Sequences by feature ID. If unset and the feature IDs are sequences, as in DADA2, those are used.
  std::optional<Sequences> sequences{};
  /// A tree whose tips are feature IDs. It may cover only some of the tables.
  std::optional<Tree> tree{};
  /// Any number. If tables share feature IDs, one per table, in the order of `tables`.
  std::vector<Taxonomy> taxonomies{};
  /// Root the tree at its midpoint, instead of keeping its root.
  bool midpoint_root = false;
  /// The alphabet of feature IDs that are sequences. `sequences` has its own.
  Alphabet alphabet = Alphabet::dna;
  /// Exclude samples and features whose IDs look mistyped, instead of throwing `unmatched_ids`.
  bool drop_unmatched = false;
  /// Empty, or one per table. If tables share feature IDs, these become prefixes, as in "fungi:OTU_1". The
  /// prefixes are "table1", "table2" and so on if the names are absent or not distinct.
  std::vector<std::string> table_names{};
  /// Empty, or one per table: lineages that come with a table, such as its taxonomy column. They apply to the
  /// features that `taxonomies` does not list.
  std::vector<std::optional<Taxonomy>> table_taxonomies{};
  /// How messages refer to the inputs.
  StudySourceNames source_names{};
  /// Notices from earlier steps, which precede those of the study.
  Notices notices{};
  /// Whether the source of `tree` declares it unrooted, whatever the number of branches at its root.
  bool is_tree_unrooted = false;
  /// Feature IDs, such as a saved model's, that are kept even if they name unassigned reads.
  Ids expected_features{};
};

}  // namespace lichen
