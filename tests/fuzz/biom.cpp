// Every input is read as a table: BIOM 1, a workbook, or an artifact or compressed file. An input that starts
// with '<' is the XML of a worksheet and, after a form feed, of its shared strings. Any other input becomes
// the arrays of a well-formed HDF5 file, so that lichen's validation is fuzzed and not HDF5's.
// Seeds: tests/io/inputs/*/*json*.biom tests/io/inputs/*/*shape.biom tests/io/inputs/*/*.gz
// Seeds: tests/io/inputs/*/*tree*.qza tests/io/inputs/reported/*/*.xlsx tests/io/inputs/reported/*/*.b*z*
// Seeds: tests/fuzz/seeds/sheet-*

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <fuzzer/FuzzedDataProvider.h>

#include <lichen/io/table.hpp>

#include "support.hpp"
#include "support/packed.hpp"
#include "tables.hpp"

namespace {

using namespace lichen;

std::vector<std::string> consume_strings(FuzzedDataProvider& bytes, std::size_t count) {
  std::vector<std::string> texts(count);
  for (std::string& text : texts) text = bytes.ConsumeRandomLengthString(8);
  return texts;
}

std::vector<std::int32_t> consume_integers(FuzzedDataProvider& bytes) {
  std::vector<std::int32_t> integers(bytes.ConsumeIntegralInRange(0, 7));
  for (std::int32_t& integer : integers) integer = bytes.ConsumeIntegralInRange(-1, 8);
  return integers;
}

void test_hdf5(FuzzedDataProvider bytes) {
  BiomArrays arrays{consume_strings(bytes, bytes.ConsumeIntegralInRange(0, 3)),
                    consume_strings(bytes, bytes.ConsumeIntegralInRange(0, 3)), consume_integers(bytes),
                    consume_integers(bytes)};
  for (const std::int32_t count : consume_integers(bytes))
    arrays.data.push_back(count == 8 ? std::nan("") : count == 7 ? 0.5 : count == 6 ? 1e10 : count);
  const Hdf5Writer file;
  const auto id_length = bytes.ConsumeIntegralInRange<std::size_t>(0, 3);
  arrays.add_to(file, id_length, bytes.ConsumeIntegralInRange(0, 2));
  const auto width = bytes.ConsumeIntegralInRange<std::size_t>(0, 2);
  if (const auto count = bytes.ConsumeIntegralInRange<std::size_t>(0, 6))
    file.add_strings("observation/metadata/taxonomy", consume_strings(bytes, count), id_length, width);

  const auto stored = try_input([&] { return detail::read_biom_hdf5(file.build_image()); });
  if (!stored) return;
  Matrix expected = Matrix::Zero(std::ssize(arrays.samples), std::ssize(arrays.features));
  for (Index row = 0; row < expected.cols(); ++row) {
    for (Index k = arrays.indptr[row]; k < arrays.indptr[row + 1]; ++k)
      expected(arrays.indices[k], row) += arrays.data[k];
  }
  check_invariant(Matrix(stored->build_table(Rows::features).values()) == expected,
                  "the arrays give their table");
}

/// Writes the table as sparse BIOM 1, with its fields sorted by name.
std::string format_biom_json(const FeatureTable& table) {
  nlohmann::json biom{{"matrix_type", "sparse"}, {"data", nlohmann::json::array()}};
  biom["shape"] = {table.values().cols(), table.values().rows()};
  for (const std::string& id : table.feature_ids()) biom["rows"].push_back({{"id", id}});
  for (const std::string& id : table.sample_ids()) biom["columns"].push_back({{"id", id}});
  for (Index sample = 0; sample < table.values().rows(); ++sample) {
    for (SparseMatrix::InnerIterator entry(table.values(), sample); entry; ++entry)
      biom["data"].push_back({entry.col(), sample, entry.value()});
  }
  return biom.dump();
}

FeatureTable parse_table_bytes(std::string_view bytes) {
  return detail::parse_table_file(MemoryFile(bytes).path()).build_table(Rows::features);
}

}  // namespace

void test_input(std::string_view bytes) {
  if (bytes.starts_with('<')) {
    const std::size_t end = std::min(bytes.find('\f'), bytes.size());
    const std::string workbook = make_workbook({{std::string(bytes.substr(0, end))}},
                                               std::string(bytes.substr(std::min(end + 1, bytes.size()))));
    try_input([&] { return parse_table_bytes(workbook); });
    return;
  }
  const detail::FileFormat format = detail::detect_format(bytes);
  if (format != detail::FileFormat::json && !detail::is_compressed(format))
    return test_hdf5({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  const auto table = try_input([&] { return parse_table_bytes(bytes); });
  check_invariant(!table || are_tables_equal(parse_table_bytes(format_biom_json(*table)), *table),
                  "a table reads back from BIOM 1");
}
