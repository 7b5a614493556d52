#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

/// The path of a file of the reference data, for tests tagged [shared]. If that directory does not exist,
/// exits with the code that CTest reports as skipped.
inline std::filesystem::path get_shared_path(const std::string& name) {
  const char* const variable = std::getenv("LICHEN_SHARED");
  const std::filesystem::path directory = variable != nullptr ? variable : LICHEN_SOURCE_DIR "/../shared";
  if (!std::filesystem::exists(directory)) {
    std::cout << "Skipped: no reference data at " << directory << '\n';
    std::exit(77);
  }
  return directory / name;
}

/// The cells of a tab-separated reference file, without its header. Throws if there are none, because a loop
/// over them would check nothing.
inline std::vector<std::vector<std::string>> read_reference_rows(const std::string& name) {
  std::ifstream file(get_shared_path("reference/" + name));
  std::vector<std::vector<std::string>> rows;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  if (rows.empty()) throw std::runtime_error("the reference file " + name + " is missing or has no rows");
  return rows;
}
