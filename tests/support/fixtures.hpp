#pragma once

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include <lichen/linalg/matrix.hpp>

/// The numbers below the header of a tab-separated file under tests/.
inline lichen::Matrix read_fixture_matrix(const std::string& name) {
  std::ifstream file(LICHEN_SOURCE_DIR "/tests/" + name);
  std::string header;
  if (!std::getline(file, header)) throw std::runtime_error("cannot read the fixture " + name);
  const std::vector<double> values{std::istream_iterator<double>(file), {}};
  const lichen::Index column_count = 1 + std::ranges::count(header, '\t');
  return Eigen::Map<const lichen::Matrix>(values.data(), column_count, std::ssize(values) / column_count)
      .transpose();
}
