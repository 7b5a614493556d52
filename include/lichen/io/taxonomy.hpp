#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <lichen/io/annotations.hpp>
#include <lichen/io/text_rows.hpp>

namespace lichen {
namespace detail {

/// The IDs are in the column with an ID header, or else the first that is not a lineage. If none of those is
/// among `features`, any other column that has some is used.
template <Deferred = void>
Taxonomy parse_taxonomy_file(const std::filesystem::path& path, const Ids& features, Notices& notices) {
  TextRows file(path, taxonomy_content);
  std::vector<std::string> header = file.first_row();
  const bool has_header_row = has_header(header, is_taxonomy_header) || has_header(header, is_id_header);
  if (has_header_row) file.drop_header();
  std::vector<Annotation> columns(file.width());
  Indices lines;
  lines.reserve(file.rows().size());
  for (SplitRow& row : file.rows()) {
    for (Index i = 0; i < file.width(); ++i) columns[i].cells.push_back(std::move(row.cells[i]));
    lines.push_back(row.line);
  }
  for (Index i = 0; has_header_row && i < file.width(); ++i) columns[i].name = header[i];
  // Of unnamed lineages the last is used: SINTAX writes two, and the second applies the confidence cutoff.
  if (!has_header_row) std::reverse(columns.begin() + 1, columns.end());

  // A column of IDs is no candidate for the lineages, whatever separators they contain.
  Index id_column = has_header_row ? find_header(header, is_id_header) : 0;
  Ids ids;
  if (id_column < file.width()) ids = std::exchange(columns[id_column], {}).cells;
  const LineageSelection lineages = select_lineages(columns, LineageEvidence::separators);
  require(!lineages.texts.empty(), DiagnosticCode::missing_input, "path",
          "the file has no lineages. Name their column 'Taxon', or add one column per rank, such as 'Genus'");
  if (id_column == file.width()) {
    for (id_column = 0; std::ranges::contains(lineages.columns, id_column);) ++id_column;
    require(id_column < file.width(), DiagnosticCode::missing_id, "path",
            "the file has no column of feature IDs. Add them as the first column");
    ids = std::move(columns[id_column].cells);
  }
  const IdIndex index = make_id_index(features);
  const auto is_feature = [&](const std::string& id) { return index.contains(id); };
  for (Index i = 0; i < file.width() && !features.empty() && std::ranges::none_of(ids, is_feature); ++i) {
    const Ids& cells = columns[i].cells;
    const bool has_ids = !cells.empty() && 2 * count_matching_ids(cells, index) >
                                               std::min(std::ssize(cells), std::ssize(features));
    if (has_ids && !has_duplicate_id(cells)) ids = cells;
  }
  // USEARCH appends ";size=12" to its IDs.
  for (std::string& id : ids) id.resize(std::min(id.find(";size="), id.size()));
  require_valid_ids(ids, lines, "line");
  return parse_taxonomy(ids, lineages.texts, path.string(), notices);
}

}  // namespace detail

/// Reads delimited text with one row per feature, and either one column of lineages or one column per rank.
/// Lineages that were reduced to their domain are reported in `notices`. `features` identifies
/// the column of IDs, if the header does not.
template <detail::Deferred = void>
Taxonomy read_taxonomy(const std::filesystem::path& path, Notices* notices = nullptr,
                       const Ids& features = {}) {
  Notices discarded;
  return detail::annotate_errors(path.string(), "taxonomies", [&] {
    return detail::parse_taxonomy_file(path, features, notices != nullptr ? *notices : discarded);
  });
}

}  // namespace lichen
