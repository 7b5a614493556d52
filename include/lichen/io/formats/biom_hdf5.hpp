#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <lichen/io/formats/biom.hpp>
#include <lichen/io/formats/hdf5_dataset.hpp>

// BIOM 2 stores its matrix twice: as CSR under observation/, which is read here, and as CSC under sample/.

namespace lichen::detail {

/// The lineage of each feature. A field has one string per feature or one per rank. Empty if the file has
/// none.
inline std::vector<std::string> read_biom_lineages(const Hdf5File& file, Index feature_count) {
  std::vector<Annotation> fields;
  for (const std::string& name : file.list_group("observation/metadata", max_biom_field_count)) {
    if (!is_taxonomy_header(name)) continue;
    const std::string path = "observation/metadata/" + name;
    const Hdf5Dataset dataset(file, path);
    if (!dataset.has_string_type()) continue;
    require(dataset.rows() == feature_count, DiagnosticCode::size_mismatch, "path",
            "the BIOM table has {}, but {}. Export it again", format_count(feature_count, "feature"),
            format_count(dataset.rows(), "lineage"));
    const std::vector<std::string> taxa = dataset.read_strings();
    std::vector<std::string> lineages(feature_count);
    for (Index i = 0; i < std::ssize(taxa); ++i) {
      require(is_text(taxa[i]), DiagnosticCode::unsupported_encoding, "path",
              "the taxonomy of the BIOM table is not UTF-8 text. Export it again");
      lineages[i / dataset.cols()].append(i % dataset.cols() > 0 ? ";" : "").append(taxa[i]);
    }
    fields.push_back({name, std::move(lineages)});
  }
  return select_lineages(fields, LineageEvidence::name).texts;
}

/// Reads the rows of `table`, whose IDs must be set, in batches.
template <Double Scalar>
void read_biom_matrix(const Hdf5File& file, StoredTable<Scalar>& table) {
  const Index feature_count = std::ssize(table.row_ids);
  const Hdf5Dataset indptr(file, "observation/matrix/indptr");
  const Hdf5Dataset indices(file, "observation/matrix/indices");
  const Hdf5Dataset data(file, "observation/matrix/data");
  std::vector<std::int64_t> starts;
  if (indptr.rows() == feature_count + 1) indptr.read_numbers({0, feature_count + 1}, starts);
  require(!starts.empty() && starts[0] == 0 && std::is_sorted(starts.begin(), starts.end()) &&
              starts.back() == data.rows() && indices.rows() == data.rows(),
          DiagnosticCode::size_mismatch, "path",
          "the matrix of the BIOM table does not have the shape of its {}. Export it again",
          format_count(feature_count, "feature"));
  require_table_capacity(data.rows(), feature_count);

  constexpr Index batch_size = 1 << 18;
  std::vector<std::int64_t> columns;
  std::vector<Scalar> values;
  std::vector<BiomCell> cells;
  RowBuilder<Scalar> builder;
  Range batch;
  for (Index row = 0; row < feature_count; ++row) {
    const Index size = starts[row + 1] - starts[row];
    require(size <= std::ssize(table.column_ids), DiagnosticCode::size_mismatch, "path",
            "feature '{}' has {} values, but the table's shape has {} samples. Export the table again",
            table.row_ids[row], size, std::ssize(table.column_ids));
    if (starts[row + 1] > batch.end()) {
      throw_if_cancelled();
      batch = {starts[row], std::min(std::max(size, batch_size), data.rows() - starts[row])};
      indices.read_numbers(batch, columns);
      data.read_numbers(batch, values);
    }
    cells.resize(size);
    for (Index k = 0, offset = starts[row] - batch.begin; k < size; ++k)
      cells[k] = {columns[offset + k], values[offset + k]};
    add_biom_row(table, cells, builder);
  }
}

/// Parses the bytes of a BIOM 2 file.
template <Double Scalar = double>
StoredTable<Scalar> read_biom_hdf5(std::string image) {
  const Hdf5File file(std::move(image));
  StoredTable<Scalar> table{.row_ids = Hdf5Dataset(file, "observation/ids").read_strings(),
                            .column_ids = Hdf5Dataset(file, "sample/ids").read_strings(),
                            .orientation = Rows::features};
  require_biom_ids(table.row_ids, "feature");
  require_biom_ids(table.column_ids, "sample");
  read_biom_matrix(file, table);
  table.lineages = read_biom_lineages(file, std::ssize(table.row_ids));
  return table;
}

}  // namespace lichen::detail
