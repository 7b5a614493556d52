#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <lichen/io/clades.hpp>
#include <lichen/io/text_table.hpp>

#ifdef LICHEN_FORMATS
#include <lichen/io/formats/biom_hdf5.hpp>
#include <lichen/io/formats/biom_json.hpp>
#endif

namespace lichen {

namespace detail {

template <Double Scalar>
StoredTable<Scalar> parse_table_input(std::unique_ptr<InputFile> input, const KnownIds& known) {
  const FileFormat format = input->format();
  if (format != FileFormat::json && format != FileFormat::hdf5)
    return TableParser<Scalar>(TextFile(std::move(input))).parse_table(get_thread_count() > 1, known);
#ifdef LICHEN_FORMATS
  return format == FileFormat::json ? read_biom_json<Scalar>(*input)
                                    : read_biom_hdf5<Scalar>(input->read_all());
#else
  throw_formats_not_linked("a BIOM table", "Convert it with 'biom convert --to-tsv'");
#endif
}

/// Dispatches on the file format.
template <Double Scalar = double>
StoredTable<Scalar> parse_table_file(const std::filesystem::path& path, const KnownIds& known = {}) {
  auto input = std::make_unique<InputFile>(path, table_content);
  const bool is_composition = input->artifact_type() == "FeatureTable[Composition]";
  StoredTable<Scalar> table = parse_table_input<Scalar>(std::move(input), known);
  table.is_composition = is_composition;
  return table;
}

/// The file name without its extension, and without a compression extension after that.
inline std::string get_base_name(const std::filesystem::path& path) {
  const bool has_compression_extension =
      matches_name(path.extension().string(), {"gz", "bz2", "xz", "zst", "zip"});
  return (has_compression_extension ? path.stem() : path).stem().string();
}

/// Parses a table, and infers its orientation from the IDs where they are sequences or lineages.
template <Double Scalar = double>
StoredTable<Scalar> read_stored_table(const std::filesystem::path& path, const KnownIds& known = {}) {
  StoredTable<Scalar> table =
      annotate_errors(path.string(), "tables", [&] { return parse_table_file<Scalar>(path, known); });
  Ids& column_ids = table.column_ids;
  if (column_ids.size() == 1 && matches_name(column_ids[0], {"metaphlananalysis", "metaphlan2analysis"}))
    column_ids[0] = get_base_name(path);
  if (are_sequences(column_ids) || are_clades(column_ids)) {
    table.orientation = Rows::samples;
  } else if (are_sequences(table.row_ids) || are_clades(table.row_ids)) {
    table.orientation = Rows::features;
  }
  return table;
}

/// Builds the table of `stored`, in file order unless `is_sorted`, and applies what the file declares about
/// its values. `source` names it in messages.
template <Double Scalar>
FeatureTable build_declared_table(const StoredTable<Scalar>& stored, Rows rows, bool is_sorted,
                                  const std::string& source, Notices& notices) {
  FeatureTable table = is_sorted ? stored.build_sorted_table(rows) : stored.build_table(rows);
  if (!stored.annotation_names.empty()) {
    add_notice(notices, DiagnosticCode::annotations_excluded, "tables", "Did not read {} of {} as data: {}.",
               format_count(std::ssize(stored.annotation_names), "annotation"), source,
               format_quoted_list(stored.annotation_names));
  }
  if (stored.has_mixed_ranks && rows == Rows::features && !stored.lineages.empty() &&
      !are_clades(stored.row_ids)) {
    const Ids no_tips;
    unstack_clades<Scalar>(table,
                           is_sorted ? select(stored.lineages, argsort_ids(stored.row_ids)) : stored.lineages,
                           make_id_index(no_tips), source, notices);
  }
  if (stored.has_mixed_ranks && stored.lineages.empty() && !are_clades(stored.row_ids))
    require_unstacked(table, source);
  if (stored.is_composition) {
    BasicSparseMatrix<Scalar> values = table.values();
    const BasicVector<Scalar> totals = compute_depths(values);
    for (Index row = 0; row < values.rows(); ++row) values.row(row) /= totals[row];
    table = FeatureTable(table.sample_ids(), table.feature_ids(), values);
    add_notice(notices, DiagnosticCode::values_recoded, "tables",
               "{} is declared a composition, with pseudocounts, so its values were read as proportions and "
               "not as reads.",
               source);
  }
  return table;
}

}  // namespace detail

/// Reads a table of delimited text or BIOM, with samples and features in file order. Without `rows`, the file
/// determines the orientation, and the default is features in rows. Exclusions are appended to `notices`.
template <Double Scalar = double>
FeatureTable read_table(const std::filesystem::path& path, std::optional<Rows> rows = {},
                        Notices* notices = nullptr) {
  const detail::StoredTable<Scalar> stored = detail::read_stored_table<Scalar>(path);
  Notices discarded;
  Notices& output = notices != nullptr ? *notices : discarded;
  FeatureTable table = detail::build_declared_table(
      stored, rows.value_or(stored.orientation.value_or(Rows::features)), false, path.string(), output);
  const bool are_clades = detail::are_clades(table.feature_ids());
  detail::resolve_nested_features(table, {}, path.string(), output);
  if (are_clades) detail::exclude_unassigned(table, {}, path.string(), output);
  return table;
}

}  // namespace lichen
