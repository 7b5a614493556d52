#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"

/// The rows of INDEX.tsv or RULES.tsv, which list the file variants in tests/io/inputs.
inline std::vector<std::vector<std::string>> read_form_index(const std::string& index_name) {
  std::ifstream file(get_input_path(index_name));
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  return rows;
}

/// The files of the clean study by option name, with `variant` in place of the file of its kind.
inline std::map<std::string, std::filesystem::path> get_clean_files_with(const std::string& variant) {
  std::map<std::string, std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(get_input_path("clean"))) {
    const std::string kind = entry.path().stem().string();
    files[kind] = variant.contains('/' + kind + "--") ? get_input_path(variant) : entry.path();
  }
  return files;
}
