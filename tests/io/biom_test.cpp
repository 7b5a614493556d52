#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/packed.hpp"

using namespace lichen;

namespace {

using Json = nlohmann::json;

FeatureTable read_table_bytes(const std::string& bytes) { return read_table(TemporaryFile(bytes).path()); }

std::vector<Lineage> read_lineages(const std::string& bytes) {
  return read_study({.tables = {TemporaryFile(bytes).path()}}).taxonomy.value().lineages();
}

/// Two features by three samples, so that dense rows look like triplets.
Json make_small_json() {
  return Json::parse(R"({"matrix_type": "sparse", "shape": [2, 3], "data": [[0, 1, 5], [1, 2, 7]],
    "rows": [{"id": "x", "metadata": null}, {"id": "y"}], "columns": [{"id": "A"}, {"id": "B"}, {"id": 3}]})");
}

std::string make_json_with(const std::string& field, const std::string& value,
                           const std::string& type = "sparse") {
  Json biom = make_small_json();
  biom["matrix_type"] = type;
  biom[Json::json_pointer(field)] = Json::parse(value);
  return biom.dump();
}

BiomArrays make_small_arrays() { return {{"x", "y"}, {"A", "B", "C"}, {0, 1, 2}, {1, 2}, {5, 7}}; }

/// The small table in HDF5, with one of its datasets removed and then written by `write`.
std::string make_hdf5_with(const std::string& path, const std::function<void(const Hdf5Writer&)>& write) {
  const Hdf5Writer file;
  make_small_arrays().add_to(file);
  if (!path.empty()) H5Ldelete(file.file(), path.c_str(), H5P_DEFAULT);
  write(file);
  return file.build_image();
}

}  // namespace

TEST_CASE("random tables read back from BIOM, in any order of fields and cells") {
  const Seed seed = GENERATE(range(0, 40));
  RandomStream random(seed, "biom");
  Matrix expected = Matrix::Zero(1 + random.uniform_index(5), 1 + random.uniform_index(9));
  BiomArrays arrays{.indptr = {0}};
  Json biom{{"shape", {expected.cols(), expected.rows()}},
            {"matrix_type", seed % 2 == 0 ? "sparse" : "dense"}};
  std::vector<Json> lists;
  for (Index i = 0; i < expected.rows(); ++i)
    biom["columns"].push_back({{"id", arrays.samples.emplace_back(std::format("é\"{}", i))}});
  for (Index j = 0; j < expected.cols(); ++j) {
    biom["rows"].push_back({{"id", arrays.features.emplace_back(std::format("={} ;", j))}});
    Indices samples = all_indices(expected.rows());
    random.shuffle(samples);
    samples.resize(random.uniform_index(expected.rows() + 1));
    for (const Index i : samples) {
      expected(i, j) =
          random.uniform_index(4) == 0 ? random.uniform() : static_cast<double>(random.uniform_index(4));
      arrays.indices.push_back(static_cast<int>(i));
      arrays.data.push_back(expected(i, j));
      if (seed % 2 == 0) lists.push_back({j, i, expected(i, j)});
    }
    arrays.indptr.push_back(static_cast<int>(arrays.data.size()));
    if (seed % 2 == 1) lists.emplace_back(std::vector(expected.col(j).begin(), expected.col(j).end()));
  }
  if (seed % 2 == 0) std::ranges::reverse(lists);
  biom["data"] = lists;
  Indices order = all_indices(5);
  random.shuffle(order);
  std::string json = "{\"id\": {\"data\": [null]}";
  for (const Index i : order)
    json += std::format(",\n\"{}\":{}", std::next(biom.begin(), i).key(), std::next(biom.begin(), i)->dump());

  for (const std::string& bytes : {json + '}', arrays.build_image(seed % 3 == 0 ? 6 : 0, seed % 4)}) {
    const FeatureTable actual = read_table_bytes(bytes);
    CHECK(actual.sample_ids() == arrays.samples);
    CHECK(actual.feature_ids() == arrays.features);
    CHECK(Matrix(actual.values()) == expected);
  }
}

TEST_CASE("BIOM 2 is read across batch boundaries") {
  BiomArrays arrays{.indptr = {0}};
  for (int i = 0; i < 700; ++i) arrays.samples.push_back(std::format("S{}", i));
  for (int j = 0; j < 400; ++j) {
    arrays.features.push_back(std::format("F{}", j));
    for (int i = 0; i < 700; ++i) {
      arrays.indices.push_back(i);
      arrays.data.push_back(static_cast<double>(arrays.indices.size()));
    }
    arrays.indptr.push_back(static_cast<int>(arrays.data.size()));
  }
  CHECK(compute_relative_error(read_table_bytes(arrays.build_image(0, 100'000)).values(),
                               Matrix::Map(arrays.data.data(), 700, 400)) == 0);
}

TEST_CASE("BIOM taxonomy is read in each tool's layout") {
  const std::vector<Lineage> expected{{"Bacteria", "", "Bacilli"}, {}};
  for (const char* metadata :
       {R"({"taxonomy": ["k__Bacteria", "p__", "c__Bacilli"], "bootstrap": [100, 90, 80]})",
        R"({"Taxonomy": "k__Bacteria; p__; c__Bacilli"})", R"(["Bacteria", null, "Bacilli"])",
        R"({"Class": ["Bacilli"], "Kingdom": ["Bacteria"], "Phylum": [null], "note": "x"})",
        R"({"taxonomy": {"Rank3": "c__Bacilli", "Rank1": "Bacteria"}})"}) {
    CAPTURE(metadata);
    CHECK(read_lineages(make_json_with("/rows/0/metadata", metadata)) == expected);
  }
  const std::string path = "observation/metadata/taxonomy";
  for (const std::size_t length : {0, 30}) {
    CHECK(read_lineages(make_hdf5_with("", [&](const Hdf5Writer& file) {
            file.add_strings(path, {"Bacteria", "", "Bacilli", "", "", ""}, length, 3);
          })) == expected);
    CHECK(read_lineages(make_hdf5_with("", [&](const Hdf5Writer& file) {
            file.add_strings(path, {"k__Bacteria; c__Bacilli", "Unassigned"}, length);
          })) == expected);
  }
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "tables",
                               read_table_bytes(make_hdf5_with(
                                   "", [&](const Hdf5Writer& file) { file.add_strings(path, {"a"}); }))),
             contains("1 lineage"));
}

TEST_CASE("invalid BIOM 1 throws with its cause") {
  CHECK(read_table_bytes("\xEF\xBB\xBF\n" + make_small_json().dump(2)).sample_ids() == Ids{"A", "B", "3"});
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "tables",
                               read_table_bytes(make_json_with("/shape/0", "2000000000000"))),
             contains("2e+12 x 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "tables", read_table_bytes(make_json_with("/data/1/0", "2"))),
             contains("row 2"));
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "tables", read_table_bytes(make_json_with("/data/1/1", "3"))),
             contains("column 3"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(malformed_file, "tables", read_table_bytes(make_json_with("/data/1/1", "0.5"))),
      contains("entry 2"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(malformed_file, "tables", read_table_bytes(make_json_with("/data/1", "[0, 1, 6]"))),
      contains("'x' has two values in sample 'B'"));
  CHECK_INPUT_ERROR(invalid_number, "tables", read_table_bytes(make_json_with("/data/1/2", "null")));
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "tables",
                               read_table_bytes(make_json_with("/data/0", "[1, 2]", "dense"))),
             contains("2 rows of 3"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(unsupported_format, "tables", read_table_bytes(make_json_with("/id", "1", "csr"))),
      contains("'csr'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(duplicate_name, "tables", read_table_bytes(make_json_with("/rows/1/id", "\"x\""))),
      contains("'x' appears twice, in features 1 and 2"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(missing_id, "tables", read_table_bytes(make_json_with("/columns/0/id", "null"))),
      contains("sample 1"));
  CHECK_INPUT_ERROR(corrupt_file, "tables", read_table_bytes(make_small_json().dump().substr(0, 90)));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "tables", read_table_bytes("{\"samples\": []}")),
             contains("'data'"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "tables", read_table_bytes("{\"data\": [], \"data\": []}")),
             contains("'data'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(limit_exceeded, "tables", read_table_bytes("{\"id\":" + std::string(1'000'000, '['))),
      contains("64"));
}

TEST_CASE("invalid BIOM 2 throws with its cause") {
  const auto read_modified = [](const std::function<void(BiomArrays&)>& modify) {
    BiomArrays arrays = make_small_arrays();
    modify(arrays);
    return read_table_bytes(arrays.build_image());
  };
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "tables",
                               read_modified([](BiomArrays& biom) { biom.indptr = {0, 2}; })),
             contains("2 features"));
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "tables",
                               read_modified([](BiomArrays& biom) { biom.indptr = {0, 3, 2}; })),
             contains("2 features"));
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "tables",
                               read_modified([](BiomArrays& biom) { biom.indices[0] = -1; })),
             contains("column -1"));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "tables",
                               read_modified([](BiomArrays& biom) { biom.data[1] = std::nan(""); })),
             contains("sample 'C'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unsupported_encoding, "tables",
                               read_modified([](BiomArrays& biom) { biom.samples[0] = "\xE9"; })),
             contains("sample 1"));
  CHECK_INPUT_ERROR(empty_input, "tables", read_modified([](BiomArrays& biom) { biom.samples = {}; }));
  CHECK_INPUT_ERROR(corrupt_file, "tables",
                    read_table_bytes(make_small_arrays().build_image().substr(0, 3000)));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "tables",
                               read_table_bytes(make_hdf5_with("sample", [](const Hdf5Writer&) {}))),
             contains("'sample/ids'"));
  CHECK_THAT(CHECK_INPUT_ERROR(limit_exceeded, "tables",
                               read_table_bytes(make_hdf5_with("sample/ids",
                                                               [](const Hdf5Writer& file) {
                                                                 file.add_dataset("sample/ids", H5T_C_S1,
                                                                                  {100'000'000}, nullptr,
                                                                                  1000);
                                                               }))),
             contains("1000"));
}

TEST_CASE("BIOM 2 never reads another file") {
  const TemporaryFile other(make_small_arrays().build_image());
  const std::string data = "observation/matrix/data";
  CHECK_THAT(CHECK_INPUT_ERROR(external_reference, "tables",
                               read_table_bytes(make_hdf5_with("sample",
                                                               [&](const Hdf5Writer& file) {
                                                                 H5Lcreate_external(other.path().c_str(),
                                                                                    "sample", file.file(),
                                                                                    "sample", file.links(),
                                                                                    H5P_DEFAULT);
                                                               }))),
             contains("'sample'"));
  for (const bool is_virtual : {false, true}) {
    CHECK_INPUT_ERROR(
        external_reference, "tables", read_table_bytes(make_hdf5_with(data, [&](const Hdf5Writer& file) {
          const hsize_t size = 2;
          const Hdf5Writer::Handle space(H5Screate_simple(1, &size, nullptr));
          const Hdf5Writer::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
          is_virtual ? H5Pset_virtual(creation, space, other.path().c_str(), data.c_str(), space)
                     : H5Pset_external(creation, other.path().c_str(), 0, 16);
          file.add_dataset(data, H5T_NATIVE_DOUBLE, {size}, nullptr, 0, creation);
        })));
  }
}
