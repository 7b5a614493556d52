#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <lichen/io/study.hpp>
#include <lichen/saved/predict.hpp>

#include "support/files.hpp"

inline std::string read_file_bytes(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

template <lichen::SavableFit Fit>
std::string save_to_bytes(const Fit& fit, const std::optional<lichen::Recipe>& recipe = {}) {
  std::ostringstream out;
  lichen::write_model(out, fit, recipe);
  return out.str();
}

inline lichen::SavedModel load_from_bytes(const std::string& bytes, const lichen::LoadOptions& options = {}) {
  return lichen::detail::saved::decode_model(bytes, options, &lichen::detail::saved::read_any_model<>);
}

/// Equality of non-empty matrices that distinguishes -0 from 0.
inline bool are_bitwise_equal(const lichen::Matrix& a, const lichen::Matrix& b) {
  const auto get_bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  return a.rows() == b.rows() && a.cols() == b.cols() && a.size() > 0 &&
         std::ranges::equal(std::span(a.data(), a.size()), std::span(b.data(), b.size()), {}, get_bits,
                            get_bits);
}

/// The small study of tests/io/inputs, with two more numeric columns.
inline lichen::Study read_fixture_study() {
  lichen::Study study = lichen::read_study({.tables = {get_input_path("clean/table.tsv")},
                                            .metadata = get_input_path("clean/metadata.tsv"),
                                            .sequences = get_input_path("clean/seqs.fasta"),
                                            .tree = get_input_path("clean/tree.nwk"),
                                            .taxonomies = {get_input_path("clean/taxonomy.tsv")}});
  std::vector<lichen::Metadata::Column> columns;
  for (const char* name : {"group", "ph"}) columns.push_back(study.metadata.column(name));
  columns.push_back({"cage", study.metadata.column("subject").cells});
  columns.push_back({"age", {"31", "45", "27", "52", "38", "61", "44", "29", "57", "35", "48", "40"}});
  columns.push_back(
      {"acid", {"1.2", "0.7", "1.9", "1.1", "0.4", "2.2", "3.1", "2.8", "1.5", "3.6", "4.4", "2.0"}});
  study.metadata = lichen::Metadata(study.sample_ids(), columns);
  return study;
}

inline const std::filesystem::path fixture_directory = LICHEN_SOURCE_DIR "/tests/saved/fixtures";

/// The model files of every version of the format.
inline std::vector<std::filesystem::path> list_fixture_files() {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(fixture_directory)) {
    if (entry.path().extension() == ".lichen") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}
