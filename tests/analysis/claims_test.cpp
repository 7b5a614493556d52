#include <lichen/analysis/lasso.hpp>
#include <lichen/analysis/network.hpp>
#include <lichen/analysis/study.hpp>
#include <lichen/report/json.hpp>
#include <lichen/report/network.hpp>
#include <lichen/report/study_page.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"

using namespace lichen;

namespace {

/// Feature 0 is `fold_change` times higher in group b.
Study make_planted_study(Index sample_count, Index feature_count, double fold_change, Seed seed) {
  Study study = simulate_null_study(sample_count, feature_count, 1, 0.1, seed);
  Matrix counts = study.counts();
  counts.col(0) = (20 + 4 * make_normal_matrix(sample_count, 1, ~seed).array()).abs().round();
  counts.col(0).tail(sample_count / 2) *= fold_change;
  study.tables = {FeatureTable(study.sample_ids(), study.feature_ids(), counts)};
  return study;
}

}  // namespace

TEST_CASE("the overall p-value includes a forest that is too large to refit, and the headline follows it") {
  StudyAnalysisResult result =
      analyze_study(make_planted_study(2100, 30, 2, 1), {.trait = "group"}, {.kernels = Ids{"linear"}});
  REQUIRE_FALSE(result.forest->test);
  CHECK(result.forest->p_value <= 0.002);
  CHECK(result.p_value <= 0.004);
  CHECK(std::ranges::contains(result.verdict.significant, AnalysisKind::forest));
  CHECK(make_json(result)["p_value"] == result.p_value);
  CHECK(make_json(result)["forest"]["p_value"] == *result.forest->p_value);
  CHECK_THAT(make_summary(result)[0], !contains("no clear"));
  CHECK_THAT(render_html_report(result), contains("Simes RJ"));

  result.p_value = 0.08;
  result.verdict = {{AnalysisKind::forest}, {AnalysisKind::kernel_test}};
  CHECK(make_summary(result)[0].starts_with("There is no clear link"));
}

TEST_CASE("Simes's combination allows for the number of p-values") {
  CHECK_THAT(detail::combine_p_values({0.04, 0.5, 0.9}), WithinRel(0.12, 1e-12));
  CHECK_THAT(detail::combine_p_values({0.02, 0.03, 0.9}), WithinRel(0.045, 1e-12));
  CHECK(detail::combine_p_values({0.05, 0.05, 0.05}) == 0.05);
}

TEST_CASE("a feature stands out by its q-value alone, and a lone one among hundreds can") {
  ForestAnalysisResult result =
      run_forest_analysis(make_planted_study(60, 300, 5, 2), {.trait = "group"},
                          {.forest = {.trees = 100}, .folds = 0, .permutations = 99});
  ForestRanking& ranking = *result.ranking;
  CHECK(ranking.significance->adjusted[0] == 0.01);
  CHECK(ranking.is_significant(0));
  ranking.significance->adjusted[0] = 0.06;
  CHECK_FALSE(ranking.is_significant(0));
}

TEST_CASE("the lasso and the network detect a planted feature out of fold") {
  const Study study = make_planted_study(150, 10, 5, 3);
  const LassoAnalysisResult lasso = run_lasso_analysis(study, {.trait = "group"});
  const NetworkAnalysisResult network = run_network_analysis(study, {.trait = "group"});
  for (const std::optional<NestedValidation>& validation : {lasso.validation, network.validation}) {
    REQUIRE(validation);
    CHECK(validation->score > 0.8);
    CHECK(validation->p_value <= 0.01);
    CHECK(validation->samples.size() == 150);
  }
  CHECK(make_json(lasso)["error"] == lasso.validation->error);
  CHECK(make_json(network)["p_value"] == network.validation->p_value);
  CHECK_THAT(make_summary(network)[1], contains("nested") && !contains("could be chance"));
}

TEST_CASE(
    "on noise, the lasso's reported error exceeds a constant's, and the error that selected its penalty") {
  constexpr Seed replicate_count = 30;
  double reported_error = 0;
  double selected_error = 0;
  for (Seed seed = 0; seed < replicate_count; ++seed) {
    const LassoAnalysisResult result =
        run_lasso_analysis(simulate_null_study(40, 50, 1, 0.1, seed), {.trait = "group"},
                           {.lasso = {.path_length = 10, .penalty_ratio = 0.1}, .seed = seed});
    reported_error += result.validation->error / replicate_count;
    selected_error += result.fit.errors[result.fit.selected_step] / replicate_count;
  }
  const double constant_error = 2 * std::numbers::ln2;
  CHECK(reported_error >= constant_error);
  CHECK(reported_error > selected_error);
}

TEST_CASE("a lasso with too few samples to nest has a notice in place of a score") {
  const LassoAnalysisResult result = run_lasso_analysis(make_planted_study(4, 5, 5, 4), {.trait = "group"});
  CHECK_FALSE(result.validation);
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::analysis_skipped, "trait"), contains("4 samples"));
}

TEST_CASE("the overall p-value includes every analysis, and differential abundance names the features") {
  const Study study = make_planted_study(40, 20, 8, 5);
  const StudyAnalysisResult result =
      analyze_study(study, {.trait = "group"}, {.kernels = Ids{"linear"}, .reference = "a"});
  REQUIRE(result.differential_abundance);
  const DifferentialAbundanceResult& abundance = *result.differential_abundance;
  REQUIRE(abundance.find_significant().at(0) == 0);
  CHECK(result.p_value ==
        detail::combine_p_values({result.kernel_test.p_value, result.diversity->p_value, abundance.p_value,
                                  *result.training->p_value, result.gp->p_value, *result.forest->p_value}));
  CHECK(make_json(result)["train"]["p_value"] == *result.training->p_value);
  CHECK_THAT(make_summary(result).back(), contains("relies most on") && !contains("false discovery"));
  CHECK_INPUT_ERROR(unknown_name, "reference", analyze_study(study, {.trait = "group"}, {.reference = "c"}));
}

TEST_CASE("with an interaction, the analyses that have no test of it are skipped with a notice") {
  Study study = make_planted_study(48, 20, 1, 6);
  Matrix counts = study.counts();
  std::vector<Metadata::Column> columns{study.metadata.column("group"), {"subject", {}}, {"day", {}}};
  for (Index i = 0; i < 48; ++i) {
    columns[1].cells.push_back(std::format("p{}", i / 2));
    columns[2].cells.emplace_back(i % 2 == 0 ? "0" : "7");
    if (i >= 24 && i % 2 == 1) counts(i, 0) *= 20;
  }
  study = {{FeatureTable(study.sample_ids(), study.feature_ids(), counts)},
           Metadata(study.sample_ids(), columns)};
  const StudyAnalysisResult result = analyze_study(study, {.trait = "group", .interaction = "day"});
  CHECK((result.diversity && result.differential_abundance && !result.training && !result.gp &&
         !result.forest));
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::analysis_skipped, "interaction"), contains("'day'"));
  CHECK(result.is_significant());
  CHECK_THAT(make_summary(result)[0], contains("the interaction of 'group' and 'day'"));
  CHECK(result.overview->time_course->features.at(0) == study.feature_ids()[0]);
  CHECK_THAT(render_html_report(result), contains("time_course") && contains("given both main effects"));
}
