#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/data/groups.hpp>
#include <lichen/data/metadata.hpp>
#include <lichen/io/text_rows.hpp>

namespace lichen {
namespace detail {

template <Deferred = void>
std::vector<Membership> parse_membership_file(const std::filesystem::path& path) {
  TextRows file(path, group_content);
  Index feature_column = file.find_id_column();
  Index group_column = find_header(
      file.first_row(), [](std::string_view name) { return matches_name(name, {"group", "groups"}); });
  if (group_column < file.width() || is_id_header(file.first_row()[feature_column])) file.drop_header();
  if (file.width() == 2 && group_column == 2) group_column = 1 - feature_column;
  if (file.width() == 2) feature_column = 1 - group_column;
  require(group_column < file.width() && group_column != feature_column, DiagnosticCode::missing_input,
          "path", "expected two columns, for the feature ID and its group. Name them 'feature' and 'group'");
  std::vector<Membership> memberships;
  for (const SplitRow& row : file.rows()) {
    if (is_missing(row.cells[group_column])) continue;
    require(!row.cells[feature_column].empty(), DiagnosticCode::missing_id, "path",
            "line {} has a group but no feature. Add its ID", row.line);
    memberships.push_back({row.cells[feature_column], row.cells[group_column]});
  }
  return memberships;
}

}  // namespace detail

/// Reads delimited text with a feature and its group in each row. A feature may have several rows. The header
/// is optional for two columns, and must otherwise name the columns 'feature' and 'group'.
template <detail::Deferred = void>
std::vector<Membership> read_memberships(const std::filesystem::path& path) {
  return detail::annotate_errors(path.string(), "groups",
                                 [&] { return detail::parse_membership_file(path); });
}

/// Reads a file of memberships, and returns its groups among `features`.
template <detail::Deferred = void>
Groups read_groups(const std::filesystem::path& path, const Ids& features, Notices& notices) {
  const std::vector<Membership> memberships = read_memberships(path);
  return detail::annotate_errors(path.string(), "groups",
                                 [&] { return match_groups(memberships, features, notices); });
}

}  // namespace lichen
