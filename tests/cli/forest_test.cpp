#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

ProgramRun run_forest(const std::string& options) {
  return ProgramRun("forest --trees 20 " + options +
                    format_file_option("table", get_input_path("clean/table.tsv")) +
                    format_file_option("metadata", get_input_path("clean/metadata.tsv")));
}

}  // namespace

TEST_CASE("forest writes its results, the same on any number of threads") {
  const ProgramRun run =
      run_forest("--trait group --subject none --candidates 2 --permutations 39 --threads 1");
  CHECK(run.get("auc") > 0.8);
  CHECK((run.get("auc_low") <= run.get("auc") && run.get("auc") <= run.get("auc_high")));
  CHECK(run.get("p_value") <= 0.1);
  CHECK(run.get("oob_error") < 0.4);
  CHECK(run.read_file("importance.tsv")
            .starts_with("feature\tscore\tp_value\tp_adjusted\tp_familywise\thigher_in"));
  CHECK(run.read_file("held_out.tsv")
            .starts_with("sample\tfold\tprobability_control\tprobability_treated\nS01\t"));
  const ProgramRun again =
      run_forest("--trait group --subject none --candidates 2 --permutations 39 --threads 3");
  CHECK(again.get("p_value") == run.get("p_value"));
  for (const char* name : {"importance.tsv", "held_out.tsv"})
    CHECK(again.read_file(name) == run.read_file(name));
}

TEST_CASE("forest enumerates a paired design, and takes numbers, covariates and groups") {
  CHECK(run_forest("--trait group --subject subject --importance none").get("relabellings") == 64);
  CHECK(run_forest("--trait ph --permutations 0 --importance shapley").get("r_squared") > 0);

  const ProgramRun adjusted = run_forest("--trait ph --covariates group --permutations 19");
  CHECK(adjusted.read_result().contains("covariates_score"));
  CHECK_THAT(adjusted.read_file("importance.tsv"), contains("\ngroup=treated\t"));

  const TemporaryFile groups("ASV_1\tfalling\nASV_2\tfalling\nASV_8\trare\n");
  const ProgramRun grouped = run_forest("--trait group --folds 0 --importance permutation" +
                                        format_file_option("groups", groups.path()));
  CHECK(grouped.read_file("importance.tsv").starts_with("group\tscore\thigher_in\tcorrelation\nfalling\t"));
  CHECK_THAT(grouped.read_file("importance.tsv"), contains("\tcontrol\t"));
  CHECK_FALSE(grouped.read_result().contains("auc"));
}

TEST_CASE("forest checks its own stability, agreement and error rates") {
  const ProgramRun run =
      run_forest("--trait group --permutations 19 --stability 5 --agreement --error-rates");
  CHECK(std::ranges::count(run.read_file("stability.tsv"), '\n') == 9);
  CHECK(std::ranges::count(run.read_file("agreement.tsv"), '\n') == 17);
  CHECK_THAT(run.read_file("error_rates.tsv"), contains("\nledell\t0.05\t"));
}

TEST_CASE("forest spells the parameters in an error as options") {
  const auto [options, culprit] = GENERATE(
      table<std::string, std::string>({{"--trait group --subject none --folds 7", "'control'"},
                                       {"--trait group --folds 1", "--folds"},
                                       {"--trait group --candidates 3 --mtry 2", "--candidates tunes --mtry"},
                                       {"--trait group --importance gini", "'corrected'"},
                                       {"--trait ph --error-rates", "--error-rates"}}));
  check_input_error("forest " + options + format_small_study(), culprit);
}

TEST_CASE("analyze grows a forest for groups, with as many folds as they allow") {
  const auto analyze = [](const std::string& metadata) {
    const TemporaryFile file(metadata);
    const ProgramRun run("analyze --trait state" +
                         format_file_option("table", get_input_path("clean/table.tsv")) +
                         format_file_option("metadata", file.path()));
    return run.read_file("report.html");
  };
  const std::string four = "id\tstate\nS01\t<a>\nS02\t<a>\nS03\t<a>\nS07\tb\n";
  const std::string report = analyze(four + "S08\tb\nS10\tb\n");
  CHECK_THAT(report,
             contains("3-fold cross-validation") && contains("False positive rate") && !contains("<a>"));
  CHECK_THAT(analyze(four), contains("Did not run the random forest, because a group has only one sample"));
}
