#include <lichen/io/make_study.hpp>
#include <lichen/io/merge_metadata.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// Samples and features are named by single characters. A value is determined by both names.
FeatureTable make_letter_table(std::string_view samples, std::string_view features, double scale = 1) {
  const auto split = [](std::string_view letters) {
    Ids ids(letters.size());
    std::ranges::copy(letters, ids.begin());
    return ids;
  };
  Matrix values(std::ssize(samples), std::ssize(features));
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.cols(); ++j)
      values(i, j) = scale * ((samples[i] - 'a') * 30 + features[j] - 'A');
  }
  return {split(samples), split(features), values};
}

Metadata make_letter_metadata(std::string_view samples) {
  return {make_letter_table(samples, "A").sample_ids(), {}};
}

}  // namespace

TEST_CASE("tables of different samples are stacked by feature ID") {
  const Study study = make_study({.tables = {make_letter_table("ca", "DB"), make_letter_table("bd", "BC")},
                                  .metadata = make_letter_metadata("abcd"),
                                  .table_names = {"north", "south"}});
  REQUIRE(study.tables.size() == 1);
  CHECK(study.feature_ids() == Ids{"B", "C", "D"});
  CHECK(Matrix(study.counts()) == Matrix{{1, 0, 3}, {31, 32, 0}, {61, 0, 63}, {91, 92, 0}});
  CHECK(study.metadata.column("cohort").cells == Ids{"north", "south", "north", "south"});
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::tables_stacked),
             contains("share 1 of their 3 features"));

  const Study kingdoms =
      make_study({.tables = {make_letter_table("ab", "BC"), make_letter_table("ab", "XY"),
                             make_letter_table("cd", "XY"), make_letter_table("cd", "BC")}});
  REQUIRE(kingdoms.tables.size() == 2);
  CHECK(Matrix(kingdoms.counts()) == Matrix(make_letter_table("abcd", "BCXY").values()));
}

TEST_CASE("tables that overlap in samples are stacked only where they agree") {
  const FeatureTable first = make_letter_table("abcd", "BC");
  const Study runs = make_study({.tables = {first, make_letter_table("bcde", "BC")}});
  CHECK(Matrix(runs.counts()) == Matrix(make_letter_table("abcde", "BC").values()));
  CHECK(make_study({.tables = {first, make_letter_table("bcd", "BC", 2)}}).tables.size() == 2);
  StudyData data{.tables = {first, make_letter_table("defg", "BC", 2)}};
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "tables", make_study(data)), contains("'d'"));
  data.drop_unmatched = true;
  CHECK(make_study(data).sample_ids() == Ids{"d"});
}

TEST_CASE("tables that cannot be stacked are refused") {
  const FeatureTable first = make_letter_table("ab", "BC");
  const FeatureTable second = make_letter_table("cd", "BC");
  CHECK_INPUT_ERROR(disjoint_ids, "tables", make_study({.tables = {first, make_letter_table("cd", "XY")}}));
  CHECK_INPUT_ERROR(invalid_value, "tables",
                    make_study({.tables = {first, make_letter_table("cd", "BC", 0.001)}}));
  CHECK_INPUT_ERROR(disjoint_ids, "metadata",
                    make_study({.tables = {first, second}, .metadata = make_letter_metadata("ab")}));
  const auto make_families = [](const std::string& b, const std::string& c) {
    return Taxonomy({"B", "C"}, {{"k", "p", "c", "o", b}, {"k", "p", "c", "o", c}});
  };
  StudyData data{.tables = {first, second},
                 .table_taxonomies = {make_families("u", "v"), make_families("v", "u")}};
  CHECK_INPUT_ERROR(conflicting_lineages, "tables", make_study(data));
  data.table_taxonomies = {std::nullopt, make_families("v", "u")};
  CHECK(make_study(data).taxonomy.value().lineages()[0][4] == "v");
}

TEST_CASE("metadata merge by sample and column") {
  const Metadata first({"a", "b"}, {{"group", {"x", "y"}}, {"age", {"1", "2"}}});
  const Metadata merged =
      merge_metadata(first, Metadata({"c", "b"}, {{"Group", {"x", "NA"}}, {"sex", {"f", "m"}}}));
  CHECK(merged.sample_ids() == Ids{"a", "b", "c"});
  CHECK(merged.column("group").cells == Ids{"x", "y", "x"});
  CHECK(merged.column("age").cells == Ids{"1", "2", ""});
  CHECK(merged.column("sex").cells == Ids{"", "m", "f"});
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "metadata",
                               merge_metadata(first, Metadata({"b"}, {{"age", {"3"}}}))),
             contains("'age'") && contains("'b'"));
}
