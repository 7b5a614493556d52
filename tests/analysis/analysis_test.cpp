#include <optional>
#include <sstream>
#include <thread>

#include <lichen/analysis.hpp>
#include <lichen/report.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

using namespace lichen;

namespace {

Study read_small_study() {
  return read_study({.tables = {get_input_path("clean/table.tsv")},
                     .metadata = get_input_path("clean/metadata.tsv"),
                     .sequences = get_input_path("clean/seqs.fasta")});
}

std::string format_table(const ResultTable& table) {
  std::ostringstream text;
  write_result_table(text, table);
  return text.str();
}

}  // namespace

TEST_CASE("analyze_study gives the program's tables and summary, after its study is destroyed") {
  const StudyAnalysisResult result = analyze_study(read_small_study(), {.trait = "ph"}, {.seed = 7});
  const ProgramRun run("analyze --trait ph --seed 7" + format_small_study());
  const std::vector<ResultTable> tables = make_tables(result);
  REQUIRE(tables.size() >= 6);
  for (const ResultTable& table : tables)
    CHECK(split_cells(format_table(table))[0] == split_cells(run.read_file(table.name + ".tsv"))[0]);
  CHECK(result.kernel_test.p_value == run.get("mmd/p_value"));
  CHECK(result.forest->test->p_value() == run.get("forest/p_value"));
  CHECK_THAT(result.gp->validation->score, WithinRel(run.get("gp/r_squared"), 1e-6));
  CHECK(make_summary(result) == run.get<Summary>("summary"));
  CHECK_THAT(render_html_report(result), contains("with seed 7"));
}

TEST_CASE("a study from memory gives the result of the same study from files") {
  const Study from_files = read_small_study();
  const FeatureTable& table = from_files.tables[0];
  const Indices reversed{11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  const Matrix counts = Matrix(table.values())(reversed, Eigen::indexing::all);
  const Study from_memory =
      make_study({.tables = {FeatureTable(select(table.sample_ids(), reversed), table.feature_ids(), counts)},
                  .metadata = from_files.metadata,
                  .sequences = from_files.all_sequences});
  const auto run = [](const Study& study) {
    return format_table(make_tables(run_kernel_test(study, {.trait = "group"}))[0]);
  };
  CHECK(run(from_memory) == run(from_files));
}

TEST_CASE("an analysis's seed overrides the seeds of its nested options") {
  const Study study = read_small_study();
  const auto run = [&](Seed seed, Seed nested) {
    const ForestAnalysisOptions options{
        .preparation = {.seed = nested}, .forest = {.trees = 20, .seed = nested}, .folds = 0, .seed = seed};
    return run_forest_analysis(study, {.trait = "ph"}, options).ranking->scores;
  };
  CHECK(run(1, 2) == run(1, 3));
  CHECK(run(1, 2) != run(2, 2));
}

TEST_CASE("progress callbacks of an analysis run on the calling thread") {
  std::vector<std::thread::id> callers;
  const ExecutionScope scope{
      {.threads = 3, .on_progress = [&](const Progress&) { callers.push_back(std::this_thread::get_id()); }}};
  analyze_study(read_small_study(), {.trait = "group"});
  REQUIRE_FALSE(callers.empty());
  CHECK(std::ranges::count(callers, std::this_thread::get_id()) == std::ssize(callers));
}

TEST_CASE("an analysis that does not apply becomes a notice") {
  const StudyAnalysisResult result = analyze_study(read_small_study(), {.trait = "subject"});
  CHECK_FALSE(result.training);
  CHECK(result.forest);
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::analysis_skipped, "trait"), contains("predictor"));
}

TEST_CASE("analyses reject options that cannot be met") {
  const Study study = read_small_study();
  const StudyDesign number{.trait = "ph"};
  const StudyDesign adjusted{.trait = "ph", .covariates = {"group"}};
  CHECK_INPUT_ERROR(empty_input, "kernels", run_kernel_test(study, number, {.kernels = Ids{}}));
  CHECK_INPUT_ERROR(wrong_class_count, "trait", run_gp_analysis(study, {.trait = "subject"}));
  CHECK_INPUT_ERROR(incompatible_options, "inducing",
                    run_gp_analysis(study, {.trait = "group"}, {.gp = {.inducing = 4}}));
  CHECK_INPUT_ERROR(unknown_name, "given", run_gp_analysis(study, number, {.rate = {.given = {"ASV_99"}}}));
  CHECK_INPUT_ERROR(
      incompatible_options, "groups",
      run_gp_analysis(study, number, {.grouping = {.group_by = Rank::genus, .group_correlation = 0.5}}));
  CHECK_INPUT_ERROR(incompatible_options, "candidate_count",
                    run_forest_analysis(study, number, {.forest = {.mtry = 2}, .candidate_count = 3}));
  CHECK_INPUT_ERROR(incompatible_options, "check_error_rates",
                    run_forest_analysis(study, number, {.check_error_rates = true}));
  CHECK_INPUT_ERROR(
      incompatible_options, "stability_replicate_count",
      run_forest_analysis(study, number, {.rank_features = false, .stability_replicate_count = 2}));
  CHECK_INPUT_ERROR(incompatible_options, "test",
                    run_forest_analysis(study, adjusted, {.importance_test = ScoreTest::janitza}));
  CHECK_INPUT_ERROR(missing_input, "tree", run_simulation(study));
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", run_kernel_tuning(study, number));
}

TEST_CASE("a result table keeps full precision, writes NaN as NA and keeps formulas as text") {
  ResultTable table{"example"};
  table.add_column("id", Ids{"=1+1", "b"})
      .add_column("count", Indices{3, 1'000'000})
      .add_column("value", std::vector{0.1 + 0.2, std::nan("")});
  CHECK(format_table(table) == "id\tcount\tvalue\n'=1+1\t3\t0.30000000000000004\nb\t1000000\tNA\n");
}

TEST_CASE("only listed parameters in backticks are respelled") {
  const ParameterSpellings spellings{{"min_prevalence", "--min-prevalence"}};
  CHECK(respell_parameters("`min_prevalence` is 2", spellings) == "--min-prevalence is 2");
  CHECK(respell_parameters("'a`b', `mtry`, min_prevalence, `min_prevalence`, `", spellings) ==
        "'a`b', `mtry`, min_prevalence, --min-prevalence, `");
}
