#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/io/fasta.hpp>
#include <lichen/io/make_study.hpp>
#include <lichen/io/match_samples.hpp>
#include <lichen/io/merge_metadata.hpp>
#include <lichen/io/metadata.hpp>
#include <lichen/io/newick.hpp>
#include <lichen/io/orientation.hpp>
#include <lichen/io/table.hpp>
#include <lichen/io/taxonomy.hpp>

namespace lichen {

/// The inputs of read_study. An empty path means that the study has no such file.
struct StudyFiles {
  /// One or more. Those of the same samples, such as bacteria and fungi, stay separate. Those of different
  /// samples, such as two cohorts, are stacked by feature ID.
  std::vector<std::filesystem::path> tables{};
  /// Delimited text with one row per sample.
  std::filesystem::path metadata{};
  /// FASTA, by feature ID.
  std::filesystem::path sequences{};
  /// Newick, with feature IDs as tips.
  std::filesystem::path tree{};
  /// Any number. If tables share feature IDs, one per table, in the order of `tables`.
  std::vector<std::filesystem::path> taxonomies{};
  /// Root the tree at its midpoint, instead of keeping its root.
  bool midpoint_root = false;
  /// The alphabet of the sequences.
  Alphabet alphabet = Alphabet::dna;
  /// Exclude samples and features whose IDs look mistyped, instead of throwing `unmatched_ids`.
  bool drop_unmatched = false;
  /// Feature IDs, such as a saved model's, that determine the orientation of a table if no other file does.
  Ids expected_features{};
  /// Files of more samples or more columns, which merge_metadata adds to `metadata`.
  std::vector<std::filesystem::path> further_metadata{};
};

namespace detail {

/// Adds the tables of `files` to `data`, with their names and lineages. The first table selects the column of
/// `metadata` that has the sample IDs. `further_samples` are those of the other metadata files.
template <Double Scalar>
void read_study_tables(const StudyFiles& files, KnownIds known, std::optional<MetadataFile<>>& metadata,
                       const Ids& further_samples, StudyData& data) {
  for (const std::filesystem::path& path : files.tables) {
    const std::string source = path.string();
    require(std::count(files.tables.begin(), files.tables.end(), path) == 1, DiagnosticCode::duplicate_name,
            "tables", "{} appears twice in `tables`, expected each table once", source);
    StoredTable<Scalar> table = read_stored_table<Scalar>(path, known);
    if (metadata && data.tables.empty()) {
      metadata->select_id_column(get_sample_axes(table), source, data.notices);
      known.samples = unite_ids(metadata->ids(), further_samples);
    }
    rename_samples(table, known.samples, source, data.notices);
    const Rows rows = resolve_orientation(table, known, source, data.notices);
    data.tables.push_back(build_declared_table(table, rows, true, source, data.notices));
    data.table_names.push_back(get_base_name(path));
    data.source_names.tables.push_back(source);
    data.table_taxonomies.emplace_back();
    if (!table.lineages.empty() && rows == Rows::features)
      data.table_taxonomies.back() =
          parse_table_taxonomy(table.row_ids, table.lineages, source, data.notices);
    if (known.samples.empty()) known.samples = data.tables[0].sample_ids();
  }
}

/// Removes the rows whose quoted ID starts with # and is in no table, which are comments.
template <Deferred = void>
Metadata remove_quoted_comments(Metadata metadata, const std::vector<FeatureTable>& tables) {
  const Ids& ids = metadata.sample_ids();
  Ids comments = select(ids, find_indices(std::ssize(ids), [&](Index i) { return ids[i].starts_with('#'); }));
  if (comments.empty()) return metadata;
  for (const FeatureTable& table : tables) comments = subtract_ids(comments, table.sample_ids());
  return metadata.select_samples(find_id_indices(ids, subtract_ids(ids, comments)));
}

/// Reads the files of a study without joining them. The tables come after the files that orient them, and the
/// FASTA IDs are extracted after the tables that they must match.
template <Double Scalar = double>
StudyData read_study_data(const StudyFiles& files) {
  StudyData data{.midpoint_root = files.midpoint_root,
                 .alphabet = files.alphabet,
                 .drop_unmatched = files.drop_unmatched,
                 .source_names = {.metadata = files.metadata.string(),
                                  .sequences = files.sequences.string(),
                                  .tree = files.tree.string()}};
  require(files.further_metadata.empty() || !files.metadata.empty(), DiagnosticCode::missing_input,
          "metadata", "`metadata` is empty, expected the file that `further_metadata` is added to");
  KnownIds known;
  std::optional<MetadataFile<>> metadata;
  if (!files.metadata.empty()) {
    known.samples = metadata.emplace(files.metadata).ids();
    known.metadata_columns = metadata->get_column_names();
  }
  Metadata further;
  for (const std::filesystem::path& path : files.further_metadata) {
    further = merge_metadata(further, read_metadata(path), path.string());
    data.source_names.metadata += " + " + path.string();
  }
  FastaRecords records;
  if (!files.sequences.empty()) {
    records = annotate_errors(files.sequences.string(), "sequences",
                              [&] { return parse_fasta_file(files.sequences); });
    for (const std::string& title : records.titles)
      known.features.emplace_back(extract_unannotated_word(title));
  }
  if (!files.tree.empty()) {
    ParsedTree parsed = read_newick(files.tree);
    if (known.features.empty()) known.features = parsed.tree.tip_ids();
    data.tree = std::move(parsed.tree);
    data.is_tree_unrooted = parsed.is_unrooted;
    data.notices = std::move(parsed.notices);
  }
  if (known.features.empty()) known.features = files.expected_features;
  data.expected_features = files.expected_features;
  read_study_tables<Scalar>(files, std::move(known), metadata, further.sample_ids(), data);
  if (metadata)
    data.metadata = remove_quoted_comments(std::move(*metadata).build_metadata(data.notices), data.tables);
  if (data.metadata && !files.further_metadata.empty())
    data.metadata = merge_metadata(*data.metadata, further, data.source_names.metadata);

  Ids features;
  for (Index t = 0; t < std::ssize(data.tables) && !(files.sequences.empty() && files.taxonomies.empty());
       ++t) {
    // The other files are matched to the IDs that make_study will give the features.
    FeatureTable table = data.tables[t];
    Notices discarded;
    resolve_nested_features(table, {}, data.source_names.tables[t], discarded);
    features.append_range(table.feature_ids());
  }
  if (!files.sequences.empty()) {
    const IdExtractor extract_id = records.select_id_extractor(features);
    data.sequences = annotate_errors(files.sequences.string(), "sequences", [&] {
      return std::move(records).to_sequences(extract_id, files.alphabet);
    });
  }
  for (const std::filesystem::path& path : files.taxonomies) {
    data.taxonomies.push_back(read_taxonomy(path, &data.notices, features));
    data.source_names.taxonomies.push_back(path.string());
  }
  return data;
}

}  // namespace detail

/// Reads the files of a study and joins them by ID with make_study. Samples and features are sorted by ID, so
/// no result depends on the order within a file. Study::notices reports everything that was excluded or
/// changed.
template <Double Scalar = double>
Study read_study(const StudyFiles& files) {
  return make_study<Scalar>(detail::read_study_data<Scalar>(files));
}

}  // namespace lichen
