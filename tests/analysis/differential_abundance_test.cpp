#include <cmath>

#include <lichen/io/study.hpp>
#include <lichen/report/differential_abundance_section.hpp>

#include "support/catch.hpp"
#include "support/communities.hpp"
#include "support/shared.hpp"

using namespace lichen;
using namespace lichen::communities;

namespace {

Study make_two_groups(Seed seed = 1) {
  return add_groups(make_community(80, 60, seed, [](Index i, Index j) {
    if (i % 2 == 0) return 1.0;
    return j == 0 ? 8.0 : static_cast<double>(j != 1);
  }));
}

Ids get_column_names(const ResultTable& table) {
  Ids names(table.columns.size());
  std::ranges::transform(table.columns, names.begin(), &ResultColumn::name);
  return names;
}

}  // namespace

TEST_CASE("differential abundance finds a fold change and a taxon that one group lacks") {
  const Study study = make_two_groups();
  const DifferentialAbundanceResult result = compare_groups(study);
  Indices leading = result.rank_features();
  leading.resize(2);
  CHECK(std::ranges::is_permutation(leading, Indices{0, 1}));
  CHECK(result.contrasts[0].name == "b vs a");
  CHECK(covers(result.features[0], 3));
  CHECK(result.features[0].high - result.features[0].low < 2.5);
  const AbundanceEffect& absent = result.features[1];
  CHECK(absent.q_value < 1e-6);
  CHECK(std::isfinite(absent.low + absent.log_odds_ratio));
  CHECK(absent.high < -3);
  CHECK(absent.log_odds_ratio < -4);
  CHECK(result.prevalences(1, 1) == 0);

  const DifferentialAbundanceResult reversed = compare_groups(study, {.reference = "b", .seed = 7});
  CHECK(reversed.contrasts[0].name == "a vs b");
  for (const Index j : result.rank_features()) {
    CHECK_THAT(reversed.features[j].log2_fold_change, WithinAbs(-result.features[j].log2_fold_change, 1e-3));
    CHECK_THAT(reversed.features[j].p_value, WithinRel(result.features[j].p_value, 1e-2));
  }
}

TEST_CASE("differential abundance is the same for proportions, and on any number of threads") {
  const Study study = make_two_groups();
  Study proportions = study;
  proportions.tables = {
      {study.sample_ids(), study.feature_ids(), transform_tables(study, Transform::relative).dense()}};
  const auto run = [](const Study& samples, int thread_count) {
    const ExecutionScope scope{{.threads = thread_count}};
    return compare_groups(samples);
  };
  const DifferentialAbundanceResult expected = run(study, 1);
  const DifferentialAbundanceResult threaded = run(study, 3);
  const DifferentialAbundanceResult scaled = run(proportions, 1);
  for (const Index j : expected.rank_features()) {
    CHECK(threaded.features[j].q_value == expected.features[j].q_value);
    CHECK(threaded.features[j].low == expected.features[j].low);
    CHECK_THAT(scaled.features[j].p_value, WithinRel(expected.features[j].p_value, 1e-3));
  }
}

TEST_CASE("a bloom does not lower the other features") {
  const Study study = add_groups(make_community(80, 60, 2, [](Index i, Index j) {
    const double bloom = j == 1 ? 10 : 0.2;
    return i % 2 == 1 ? bloom : 1;
  }));
  const DifferentialAbundanceResult result = compare_groups(study);
  CHECK(result.find_significant() == Indices{1});
  CHECK(covers(result.features[1], std::log2(50)));
  CHECK(result.contrasts[0].typical_log2_fold_changes[0] < -1);
  CHECK_THAT(make_summary(result)[0], contains("times lower"));
}

TEST_CASE("several groups have an overall test and each contrast") {
  const Study study = add_groups(
      make_community(120, 60, 4, [](Index i, Index j) { return i % 3 == 2 && j == 0 ? 8.0 : 1.0; }), 3);
  const DifferentialAbundanceResult result = compare_groups(study);
  CHECK(result.find_significant() == Indices{0});
  REQUIRE(result.contrasts.size() == 3);
  CHECK(covers(result.contrasts[0].effects[0], 0));
  CHECK(result.contrasts[2].name == "c vs b");
  CHECK(covers(result.contrasts[2].effects[0], 3));
  CHECK(result.leading_contrasts[0] > 0);
  const DifferentialAbundanceResult referenced = compare_groups(study, {.reference = "c"});
  REQUIRE(referenced.contrasts.size() == 2);
  CHECK(covers(referenced.contrasts[0].effects[0], -3));
  CHECK(referenced.features[0].p_value == result.features[0].p_value);
  CHECK(make_tables(result)[1].count_rows() == 3 * result.rank_features().size());
}

TEST_CASE("the fold change of a number is per unit, and several tables are normalised separately") {
  Study study = make_community(
      90, 60, 5, [](Index i, Index j) { return j == 0 ? std::exp2(0.05 * static_cast<double>(i)) : 1; });
  const Study second =
      make_community(90, 40, 6, [](Index i, Index) { return std::exp2(-0.03 * static_cast<double>(i)); });
  study.tables.emplace_back(study.sample_ids(), Labels(all_indices(40)).levels(), second.tables[0].values());
  add_column(study, "age", [](Index i) { return 1e6 + static_cast<double>(i) / 10; });
  const DifferentialAbundanceResult result = run_differential_abundance(study, {.trait = "age"});
  CHECK(result.features.size() == 100);
  CHECK(result.find_significant() == Indices{0});
  CHECK(covers(result.features[0], 0.5));
  CHECK(result.data.retained_read_fractions[1] < 0.7);
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::depths_matched), contains("table 2"));
}

TEST_CASE("each cohort has its own effect, and a difference between cohorts is not one") {
  const auto is_late = [](Index i) { return i >= 150 || (i >= 90 && i % 2 == 1); };
  Study study = add_groups(make_community(210, 60, 7, [&](Index i, Index j) {
    if (j == 0) return i % 2 == 1 && is_late(i) ? 16.0 : 1.0;
    return j % 4 == 1 && is_late(i) ? 10.0 : 1.0;
  }));
  add_column(study, "site", [&](Index i) { return is_late(i) ? "late" : "early"; });
  const DifferentialAbundanceResult result =
      run_differential_abundance(study, {.trait = "group", .cohort = "site"});
  CHECK(std::ranges::none_of(result.find_significant(), [](Index j) { return j % 4 == 1; }));
  REQUIRE(result.cohort_contrasts.size() == 2);
  CHECK(covers(result.cohort_contrasts[0].effects[0], 0));
  CHECK(result.cohort_contrasts[1].cohort == "late");
  CHECK(covers(result.cohort_contrasts[1].effects[0], 4));
  CHECK(make_tables(result)[1].name == "cohorts");
}

TEST_CASE("the table of differential abundance has every feature, with the reason if it was not tested") {
  const Study study =
      add_groups(make_community(40, 30, 8, [](Index i, Index j) { return j == 1 && i > 1 ? 0.0 : 1.0; }));
  const DifferentialAbundanceResult result = compare_groups(study);
  const ResultTable table = make_tables(result)[0];
  CHECK(get_column_names(table) == Ids{"feature", "lineage", "contrast", "log2_fold_change",
                                       "log2_fold_change_low", "log2_fold_change_high", "prevalence_a",
                                       "prevalence_b", "log_odds_ratio", "p_value", "q_value", "clade",
                                       "reason"});
  CHECK(table.count_rows() == 30);
  CHECK(std::get<Ids>(table.columns[0].values).back() == "f001");
  CHECK(std::get<Ids>(table.columns[1].values).back() == "Bacteria;;;;Family0;Genus0");
  CHECK_THAT(std::get<Ids>(table.columns.back().values).back(), contains("2 samples"));
  CHECK(std::isnan(result.features[1].q_value));
  Ids figures;
  for (const ResultFigure& figure : extract_figures(render_html_report(result)))
    figures.push_back(figure.name);
  CHECK(figures == Ids{"features", "volcano", "top-features"});
}

TEST_CASE("differential abundance rejects what it cannot test") {
  Study study = make_two_groups();
  add_column(study, "dose", [](Index i) { return 0.37 * static_cast<double>(i); });
  add_column(study, "name", [](Index i) { return std::format("n{}", i % 60); });
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "reference", compare_groups(study, {.reference = "c"})),
             contains("'b'"));
  CHECK_INPUT_ERROR(wrong_trait_type, "reference",
                    run_differential_abundance(study, {.trait = "dose"}, {.reference = "0"}));
  CHECK_INPUT_ERROR(limit_exceeded, "trait", run_differential_abundance(study, {.trait = "name"}));
  CHECK_INPUT_ERROR(incompatible_options, "transform",
                    compare_groups(study, {.preparation = {.transform = Transform::none}}));
  CHECK_INPUT_ERROR(too_few_samples, "trait", compare_groups(study.select_samples(Indices{0, 1})));
}

TEST_CASE("Pseudomonas leads the differences between cystic fibrosis and bronchiectasis", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv")},
                                  .metadata = get_shared_path("data/fame/metadata.tsv"),
                                  .taxonomies = {get_shared_path("data/fame/bacterial_taxonomy.tsv")}});
  const DifferentialAbundanceResult result =
      run_differential_abundance(study, {.trait = "disease"}, {.preparation = {.rank = Rank::genus}});
  const Index leading = result.find_significant().at(0);
  CHECK(result.data.study.feature_ids()[leading] == "Pseudomonas");
  CHECK(result.features[leading].low > 0);
}
