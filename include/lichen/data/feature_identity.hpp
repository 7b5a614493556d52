#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/data/study.hpp>

// What identifies a feature across studies. An ID such as OTU_1 names a different organism in each clustering
// run.

namespace lichen::detail {

/// FNV-1a. Model files store it, so it must never change.
inline std::string compute_sequence_digest(std::string_view sequence) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char residue : sequence) hash = (hash ^ static_cast<unsigned char>(residue)) * 0x100000001b3;
  return std::to_string(hash);
}

/// For each feature of one table, with an empty string if it has no sequence. Empty if the study has none.
template <Deferred = void>
Ids compute_sequence_digests(const Study& study, Index table_index) {
  if (!study.all_sequences) return {};
  const IdIndex rows(study.all_sequences->ids(), "sequence");
  Ids digests = study.tables[table_index].feature_ids();
  for (std::string& entry : digests) {
    const Index row = rows.find(entry);
    entry = row == IdIndex::not_found ? "" : compute_sequence_digest(study.all_sequences->texts()[row]);
  }
  return digests;
}

/// For each feature of one table, with empty names if it is unclassified. Empty if the study has no taxonomy.
template <Deferred = void>
std::vector<Lineage> get_feature_lineages(const Study& study, Index table_index) {
  if (!study.taxonomy) return {};
  const IdIndex rows(study.taxonomy->ids(), "feature");
  const Ids& ids = study.tables[table_index].feature_ids();
  std::vector<Lineage> lineages(ids.size());
  for (std::size_t j = 0; j < ids.size(); ++j) {
    if (rows.contains(ids[j])) lineages[j] = study.taxonomy->lineages()[rows.find(ids[j])];
  }
  return lineages;
}

/// Compares only the lowest rank that both name, because databases rename the higher ones.
inline bool are_contradictory(const Lineage& first, const Lineage& second) {
  for (std::size_t rank = first.size(); rank-- > 0;) {
    if (!first[rank].empty() && !second[rank].empty()) return first[rank] != second[rank];
  }
  return false;
}

}  // namespace lichen::detail
