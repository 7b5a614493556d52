#pragma once

#include <string>
#include <utility>

#include <lichen/data/strand.hpp>
#include <lichen/io/clades.hpp>
#include <lichen/io/join_tables.hpp>
#include <lichen/io/study_data.hpp>

namespace lichen::detail {

/// Reverse-complements the sequences on the minority strand.
template <Deferred = void>
void align_strands(Sequences& sequences, Notices& notices) {
  const Indices reversed = reversed_strands(sequences);
  if (reversed.empty()) return;
  sequences = reverse_complement_sequences(sequences, reversed);
  add_notice(notices, DiagnosticCode::sequences_reverse_complemented, "sequences",
             "Reverse-complemented {} on the opposite strand from the rest: {}.",
             format_count(std::ssize(reversed), "sequence"),
             format_quoted_list(select(sequences.ids(), reversed)));
}

/// Renames each feature of a DADA2 table to the ID of the first record, in ID order, with exactly its
/// sequence.
template <Double Scalar = double>
void rename_sequence_features(FeatureTable& table, const Sequences& sequences) {
  if (!are_sequences(table.feature_ids())) return;
  const IdIndex features = make_id_index(table.feature_ids());
  Ids names = table.feature_ids();
  for (const Index record : argsort_ids(sequences.ids())) {
    const std::string& text = sequences.texts()[record];
    if (features.contains(text) && names[features.find(text)] == text)
      names[features.find(text)] = sequences.ids()[record];
  }
  const BasicSparseMatrix<Scalar>& values = table.values();
  table = FeatureTable(table.sample_ids(), std::move(names), values);
  sort_features(table);
}

/// Gives `study` the sequences of its features, on a common strand, and removes the features that have none.
template <Deferred = void>
void join_sequences(Study& study, const StudyData& data) {
  const Ids features = study.feature_ids();
  if (data.sequences) {
    const IdSource source{data.source_names.sequences, "sequences", data.sequences->ids()};
    if (const Index duplicate = find_duplicate_id(features); duplicate < std::ssize(features)) {
      throw_input_error(
          DiagnosticCode::shared_feature_ids, "sequences",
          "two tables have a feature '{}', and {} cannot distinguish them. Give the features of "
          "each table distinct IDs",
          features[duplicate], source.name);
    }
    for (FeatureTable& table : study.tables) {
      rename_sequence_features(table, *data.sequences);
      keep_matched_features(table, source, "sequence", data.drop_unmatched, study.notices);
    }
    study.all_sequences = data.sequences->select(find_id_indices(source.ids, study.feature_ids()));
  } else if (are_sequences(features) && !has_duplicate_id(features)) {
    study.all_sequences = Sequences(features, features, data.alphabet);
  }
  if (study.all_sequences) align_strands(*study.all_sequences, study.notices);
}

}  // namespace lichen::detail
