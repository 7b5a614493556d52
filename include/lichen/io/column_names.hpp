#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <lichen/core/text.hpp>

namespace lichen::detail {

/// `name` in lower case, without spaces and punctuation: "#OTU ID" becomes "otuid".
inline std::string normalise_name(std::string_view name) {
  std::string normalised = to_lower_case(name);
  std::erase_if(normalised, [](char byte) {
    return byte == '#' || byte == ' ' || byte == '_' || byte == '-' || byte == '.' || byte == ':';
  });
  return normalised;
}

/// Whether the normalised `name` equals one of `keys`.
inline bool matches_name(std::string_view name, std::initializer_list<std::string_view> keys) {
  return std::ranges::contains(keys, std::string_view(normalise_name(name)));
}

/// What the name of a column says about its cells.
enum class HeaderKind {
  unknown,
  id,
  sample_id,
  feature_id,
  taxon_id,
  lineage,
  /// The name of the taxon at one rank.
  rank,
  /// The rank of each row.
  rank_label,
  /// Text about the row.
  description,
  /// A property of a feature, even if it is numeric.
  feature_property,
  /// A property of a sample, even if it is numeric.
  sample_property,
  /// A property only beside one of the above, since a sample or a gene may have this name.
  weak_property,
  /// The values of a long table.
  value,
  /// The only abundances in the profile of one sample.
  profile_value,
  total,
};

/// Every column name that the readers recognise is listed here.
inline HeaderKind classify_header(std::string_view name) {
  using enum HeaderKind;
  static const std::unordered_map<std::string_view, HeaderKind> kinds = [] {
    // R's read.table replaces a leading # with "X.", hence "xsampleid" and "xotuid".
    constexpr std::array<std::pair<HeaderKind, std::string_view>, 14> vocabulary{{
        {id, "id"},
        {sample_id, "sample samples sampleid xsampleid samplename iid"},
        {feature_id, "feature featureid otu otuid xotuid asv asvid zotu cladename snp geneid"},
        {taxon_id, "taxid taxonid taxonomyid ncbitaxid ncbitaxonid ncbitaxonomyid cladetaxid"},
        {lineage, "taxonomy taxon lineage consensuslineage classification"},
        {rank,
         "domain superkingdom kingdom phylum division class order family genus species rank1 rank2 rank3 "
         "rank4 rank5 rank6 rank7 rank8 rank9"},
        {rank_label, "rank taxrank taxonomylvl lvltype"},
        {description, "name sequence notes remarks comment comments description"},
        {feature_property, "confidence consensus length chr (c)m evalue pident bitscore perc"},
        {sample_property, "fid sex phenotype pheno1 label group numotus numasvs numphylos"},
        {weak_property, "cm pos start end strand tot sid pat mat"},
        {value, "abundance count counts reads value freq"},
        {profile_value, "relativeabundance newestreads"},
        {total, "total totals grandtotal sum"},
    }};
    std::unordered_map<std::string_view, HeaderKind> map;
    for (auto [kind, names] : vocabulary) {
      for (std::size_t end = 0; end != std::string_view::npos; names.remove_prefix(end + 1)) {
        end = names.find(' ');
        map.emplace(names.substr(0, end), kind);
      }
    }
    return map;
  }();
  if (name.size() > 24) return unknown;
  const auto entry = kinds.find(normalise_name(name));
  return entry == kinds.end() ? unknown : entry->second;
}

inline bool is_sample_header(std::string_view name) { return classify_header(name) == HeaderKind::sample_id; }

inline bool is_id_header(std::string_view name) {
  const HeaderKind kind = classify_header(name);
  return kind == HeaderKind::id || kind == HeaderKind::sample_id || kind == HeaderKind::feature_id;
}

using HeaderPredicate = bool (*)(std::string_view);

/// The index of the first of `names` that satisfies `predicate`, or `names.size()` if none does.
inline Index find_header(const std::vector<std::string>& names, HeaderPredicate predicate) {
  return std::ranges::find_if(names, predicate) - names.begin();
}

inline bool has_header(const std::vector<std::string>& names, HeaderPredicate predicate) {
  return find_header(names, predicate) < std::ssize(names);
}

}  // namespace lichen::detail
