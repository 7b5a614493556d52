#include <format>
#include <string>
#include <variant>
#include <vector>

#include <lichen/data/metadata.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

Metadata make_metadata(const std::vector<std::string>& cells) {
  Ids ids;
  for (std::size_t i = 0; i < cells.size(); ++i) ids.push_back(std::format("S{}", i));
  return {ids, {{"x", cells}}};
}

Ids get_trait_levels(const std::vector<std::string>& cells) {
  return std::get<Labels>(make_metadata(cells).trait("x")).levels();
}

}  // namespace

TEST_CASE("only the standard markers are missing values") {
  for (const char* cell : {"", "NA", "NaN", "n/a", "#N/A", "Not Collected", "missing: control sample"})
    CHECK(is_missing(cell));
  for (const char* cell : {"0", "none", "Na", "-", "missing tooth"}) CHECK_FALSE(is_missing(cell));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "metadata", make_metadata({"a", "NA"}).labels("x")),
             contains("'S1'"));
}

TEST_CASE("a column of numbers with more than two values is numeric, and any other is categorical") {
  CHECK(std::get<Vector>(make_metadata({"1", "-2.5", "3e0"}).trait("x"))[1] == -2.5);
  CHECK(get_trait_levels({"10", "2", "2.0"}) == Ids{"2", "10"});
  CHECK(get_trait_levels({"1", "2", "control"}) == Ids{"1", "2", "control"});
  CHECK(get_trait_levels({"2024-01-03", "2024-01-02", "2024-01-01"}).size() == 3);
  CHECK(get_trait_levels({"AA", "Aa", "aa"}).size() == 3);
}

TEST_CASE("the error for text in a numeric column names the cell") {
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "metadata", make_metadata({"1", "2", "3", "5.45?"}).trait("x")),
             contains("'5.45?' for sample 'S3'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "metadata",
                               make_metadata({"0", "1", "0", "1", "0", "1", "0", "1", "0", "?"}).trait("x")),
             contains("'?' for sample 'S9'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "metadata", make_metadata({"12%", "13%", "14.5%"}).trait("x")),
             contains("'12%' for sample 'S0'"));
}

TEST_CASE("two spellings of one level are rejected") {
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "metadata", make_metadata({"yes", "no", "Yes"}).trait("x")),
             contains("'Yes' and 'yes'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(ambiguous_input, "metadata", make_metadata({"gut", "skin", "gut."}).labels("x")),
      contains("'gut' and 'gut.'"));
}

TEST_CASE("columns are matched exactly, then case-insensitively") {
  const Metadata metadata(
      {"A", "B"},
      {{"pH", {"1", "2"}}, {"t", {"3", "4"}}, {"T", {"5", "6"}}, {"d", {"", ""}}, {"d", {"", ""}}});
  CHECK(metadata.numbers("ph")[1] == 2);
  CHECK(metadata.select_samples(Indices{1}).numbers("T")[0] == 6);
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "metadata", metadata.column("d")), contains("'d'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "metadata", metadata.column("age")),
             contains("'age'. Its columns are 'pH'"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "metadata", Metadata({"A", "A"}, {})), contains("'A'"));
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "metadata", Metadata({"A"}, {{"x", {}}})), contains("'x'"));
}
