#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>

#include <lichen/data/study.hpp>
#include <lichen/report/html.hpp>

// Short labels for long feature IDs.

namespace lichen::detail::report {

/// The ranks of a lineage, separated by ';', by '|', or by any punctuation before a prefix such as "g__".
inline Ids split_lineage_id(std::string_view id) {
  Ids ranks{""};
  for (std::size_t i = 0; i < id.size(); ++i) {
    const bool precedes_prefix = std::string_view(".,:_ ").contains(id[i]) && i + 4 <= id.size() &&
                                 std::string_view("dkpcofgst").contains(id[i + 1]) &&
                                 id.substr(i + 2, 2) == "__";
    if (id[i] == ' ' && ranks.back().empty()) continue;
    if (id[i] == ';' || id[i] == '|' || precedes_prefix) {
      ranks.emplace_back();
    } else {
      ranks.back() += id[i];
    }
  }
  return ranks;
}

inline bool is_placeholder_taxon(std::string_view name) {
  constexpr std::array<std::string_view, 10> placeholders{"",
                                                          "__",
                                                          "na",
                                                          "other",
                                                          "unknown",
                                                          "unclassified",
                                                          "unidentified",
                                                          "uncultured",
                                                          "uncultured bacterium",
                                                          "metagenome"};
  std::string lower = to_lower_case(name);
  if (name != "__") std::ranges::replace(lower, '_', ' ');
  return std::ranges::contains(placeholders, lower);
}

/// The lowest named taxon of a lineage, as "Blautia" or "unclassified Lachnospiraceae". A species epithet or
/// a feature's own ID follows the taxon above it.
inline std::string abbreviate_lineage(Ids ranks) {
  std::string suffix;
  bool is_unclassified = false;
  for (; !ranks.empty(); ranks.pop_back()) {
    const std::string& rank = ranks.back();
    const bool has_prefix = rank.size() > 2 && rank.compare(1, 2, "__") == 0;
    const std::string name = rank.substr(has_prefix ? 3 : 0);
    if (is_placeholder_taxon(name)) {
      is_unclassified = is_unclassified || !rank.empty();
      continue;
    }
    const bool is_feature_id =
        (!has_prefix || rank[0] == 't') && name.find_first_of("0123456789") != std::string::npos;
    if (ranks.size() == 1 || !suffix.empty() || (!is_feature_id && (name[0] < 'a' || name[0] > 'z')))
      return std::format("{}{}{}", is_unclassified ? "unclassified " : "", name, suffix);
    suffix = ' ' + truncate_middle(name, 20);
    is_unclassified = false;
  }
  return "unclassified" + suffix;
}

inline std::string abbreviate_id(std::string_view id) {
  constexpr std::size_t max_length = 60;
  const auto has_alphabet = [&](std::string_view alphabet) {
    return id.size() >= 32 && id.find_first_not_of(alphabet) == std::string_view::npos;
  };
  if (has_alphabet("0123456789abcdef")) return std::format("{}…", id.substr(0, 8));
  if (has_alphabet("ACGTN")) return truncate_middle(id, 15);
  const Ids ranks = split_lineage_id(id);
  const bool is_lineage = ranks.size() > 2 && (id.size() > 44 || id.contains("__"));
  return truncate_middle(is_lineage ? abbreviate_lineage(ranks) : id, max_length);
}

/// Abbreviates hashes, sequences and lineages. Abbreviations that collide gain their position, as "#12".
inline Ids abbreviate_ids(const Ids& ids) {
  Ids names(ids.size());
  std::ranges::transform(ids, names.begin(), abbreviate_id);
  std::map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name];
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (names[i] != ids[i] && counts[names[i]] > 1) names[i] += std::format(" #{}", i + 1);
  }
  return names;
}

/// Each feature's abbreviated ID, followed by its lowest taxon unless the ID contains it.
inline Ids make_feature_labels(const Study& study) {
  const Ids ids = study.feature_ids();
  Ids labels = abbreviate_ids(ids);
  if (!study.taxonomy) return labels;
  const Ids taxa = study.taxonomy->get_lowest_taxon_names(ids);
  for (std::size_t j = 0; j < labels.size(); ++j) {
    if (!labels[j].contains(taxa[j].substr(0, taxa[j].find_first_of(" _"))))
      labels[j] += std::format(" ({})", truncate_middle(taxa[j], 40));
  }
  return labels;
}

/// The labels of some of the study's features.
inline Ids make_feature_labels(const Study& study, Ids ids) {
  const Ids all_ids = study.feature_ids();
  const IdIndex index(all_ids, "feature");
  const Ids labels = make_feature_labels(study);
  for (std::string& id : ids) id = index.contains(id) ? labels[index.find(id)] : abbreviate_id(id);
  return ids;
}

/// A collapsed table of the labels that abbreviate their ID. Empty if none does.
inline Html make_full_name_table(const Ids& labels, const Ids& ids) {
  TextTable rows{{"Name", "In the files"}};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!labels[i].starts_with(ids[i])) rows.push_back({labels[i], ids[i]});
  }
  return rows.size() > 1 ? make_details("Their names in full", make_html_table(rows)) : Html{};
}

}  // namespace lichen::detail::report
