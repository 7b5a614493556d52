#include <sstream>

#include <lichen/data/dataset.hpp>
#include <lichen/report/by_level.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

struct FeatureListing {
  Ids features;
  double p_value = 0.02;
  Notices notices{};
};

/// The second column is named after the last feature, and so may differ between levels.
[[maybe_unused]] std::vector<ResultTable> make_tables(const FeatureListing& listing) {
  ResultTable table{"features"};
  return {table.add_column("feature", listing.features)
              .add_column(listing.features.back(), all_indices(std::ssize(listing.features)))};
}

/// Feature g is absent on day 9, and h is in one sample of day 10. Day 11 has one class.
Study make_daily_study() {
  const Ids samples{"a", "b", "c", "d", "e", "f"};
  return {
      .tables = {{samples,
                  {"f", "g", "h"},
                  Matrix{{5, 0, 0}, {5, 0, 0}, {2, 2, 1}, {3, 2, 0}, {1, 4, 0}, {4, 1, 0}}}},
      .metadata = {samples,
                   {{"day", {"9", "9.0", "10", "10", "11", "11"}}, {"arm", {"x", "y", "x", "y", "x", "x"}}}}};
}

}  // namespace

TEST_CASE("every level has the features that pass the filters in all levels together") {
  const Study study = make_daily_study();
  const StudyDesign design{.trait = "arm"};
  const auto list_features = [&](const Study& subset) {
    const Dataset data = prepare(subset, design, {.min_prevalence = 0.5});
    return FeatureListing{.features = data.study.feature_ids(), .notices = data.study.notices};
  };
  const LevelResults<FeatureListing> result = run_by_level(study, design, "day", list_features);
  REQUIRE(result.levels == Ids{"9", "10"});
  for (const FeatureListing& listing : result.results) CHECK(listing.features == Ids{"f", "g"});
  CHECK(result.p_adjusted == std::vector{0.04, 0.04});
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::analysis_skipped), contains("'day=11'"));
  CHECK(std::ranges::count(result.notices, DiagnosticCode::features_dropped, &Diagnostic::code) == 1);

  CHECK_INPUT_ERROR(incompatible_options, "by", run_by_level(study, design, "arm", list_features));
  CHECK_INPUT_ERROR(unknown_name, "metadata", run_by_level(study, design, "week", list_features));
  CHECK_INPUT_ERROR(wrong_class_count, "trait",
                    run_by_level(study, {.trait = "arm", .where = {"day>10"}}, "day", list_features));
}

TEST_CASE("the tables of the levels are stacked by column name") {
  const std::vector<ResultTable> tables =
      make_tables(LevelResults<FeatureListing>{"day", {"9", "10"}, {2, 2}, {{{"f"}}, {{"f", "g"}}}});
  REQUIRE(tables.size() == 2);
  std::ostringstream text;
  for (const ResultTable& table : tables) write_result_table(text, table);
  CHECK(text.str() ==
        "day\tsamples\n9\t2\n10\t2\nday\tfeature\tf\tg\n9\tf\t0\tNA\n10\tf\tNA\t0\n10\tg\tNA\t1\n");
}
