#include <algorithm>
#include <numeric>
#include <set>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// One column of a table, below its header.
std::vector<std::string> get_column(const std::string& table, int column) {
  std::vector<std::string> cells;
  for (const std::vector<std::string>& row : split_cells(table.substr(table.find('\n') + 1)))
    cells.push_back(row.at(column));
  return cells;
}

std::string format_taxonomy_study() {
  return format_small_study() + format_file_option("taxonomy", get_input_path("clean/taxonomy.tsv"));
}

}  // namespace

TEST_CASE("gp ranks features best first, with scores that sum to one, on any number of threads") {
  const std::string arguments =
      "gp --trait ph --subject none --depth none --kernel spectrum:5+matern52,linear,rbf-ard" +
      format_small_study();
  const ProgramRun run(arguments + " --threads 1");
  CHECK(get_column(run.read_file("kernels.tsv"), 0) ==
        std::vector<std::string>{"spectrum:5+matern52", "linear", "rbf-ard"});
  CHECK(
      run.read_file("importance.tsv").starts_with("feature\tscore\teffect\tdivergence\tp_value\tq_value\n"));
  std::vector<double> scores;
  for (const std::string& cell : get_column(run.read_file("importance.tsv"), 1))
    scores.push_back(std::stod(cell));
  CHECK(scores.size() == 8);
  CHECK(std::is_sorted(scores.rbegin(), scores.rend()));
  CHECK_THAT(std::accumulate(scores.begin(), scores.end(), 0.0), WithinAbs(1, 1e-12));
  CHECK(get_column(run.read_file("leave_one_out.tsv"), 0).size() == 12);
  CHECK(ProgramRun(arguments + " --threads 3").read_file("importance.tsv") ==
        run.read_file("importance.tsv"));
}

TEST_CASE("gp holds out whole subjects, for numbers and for classes") {
  const ProgramRun run("gp --subject subject --kernel linear --trait " +
                       GENERATE(std::string("ph"), "group") + format_small_study());
  const std::string metadata = read_text(get_input_path("clean/metadata.tsv"));
  const auto column = std::ranges::count(metadata.substr(0, metadata.find("subject")), '\t');
  const std::vector<std::string> subjects = get_column(metadata, static_cast<int>(column));
  const std::vector<std::string> folds = get_column(run.read_file("held_out.tsv"), 1);
  REQUIRE(folds.size() == 12);
  std::set<std::pair<std::string, std::string>> pairs;
  for (std::size_t i = 0; i < folds.size(); ++i) pairs.emplace(subjects[i], folds[i]);
  CHECK(pairs.size() == 6);
  CHECK(std::set(folds.begin(), folds.end()).size() == 5);
}

TEST_CASE("gp scores taxa and a file's groups, merges at a rank, and conditions on what is given") {
  const ProgramRun families("gp --trait ph --rank genus --group-by family" + format_taxonomy_study());
  CHECK(get_column(families.read_file("importance.tsv"), 0).size() == 4);
  CHECK(get_column(families.read_file("feature_importance.tsv"), 0).size() == 6);

  const TemporaryFile groups("ASV_1\tx\nASV_2\tx\nASV_3\ty\n");
  const ProgramRun given("gp --trait group --kernel rbf --given ASV_3" +
                         format_file_option("groups", groups.path()) + format_small_study());
  CHECK(get_column(given.read_file("importance.tsv"), 1) == std::vector<std::string>{"1", "0"});
  CHECK_THAT(given.read_stderr(), contains("5 features"));
}

TEST_CASE("gp encodes numbered batches as groups, and reports the number of independent observations") {
  const auto compute_evidence = [](const std::string& codes) {
    std::string text = "id\tph\tbatch\n";
    for (int i = 0; i < 12; ++i) text += std::format("S{:02}\t{}\t{}\n", i + 1, i * i % 7, codes[i % 3]);
    const TemporaryFile metadata(text);
    const ProgramRun run("gp --trait ph --kernel linear --covariates batch" +
                         format_small_study("clean/table.tsv", metadata.path()));
    CHECK_THAT(run.read_stderr(), contains("12 samples count as 9"));
    return run.get("log_marginal_likelihood");
  };
  CHECK(compute_evidence("123") == compute_evidence("abc"));
}

TEST_CASE("a sparse search that reaches its iteration limit is reported") {
  const ProgramRun run(
      "gp --trait ph --kernel rbf --inducing 4 --max-iterations 2 --importance none --folds 0" +
      format_small_study());
  CHECK(run.get<bool>("converged") == false);
  CHECK(run.get("evaluations") >= 3);
  CHECK_THAT(run.read_stderr(), contains("did not converge"));
  CHECK_FALSE(std::filesystem::exists(run.out() / "importance.tsv"));
}

TEST_CASE("analyze shows ranked features, groups and held-out predictions for a case-control trait") {
  const ProgramRun run("analyze --trait group --kernel linear" + format_taxonomy_study());
  for (const char* part :
       {"Predicted probability", "RATE, % of the total", "GroupRATE, % of the total", "Primella"})
    CHECK_THAT(run.read_file("report.html"), contains(part));
}

TEST_CASE("gp spells the parameters in an error as options") {
  const auto [options, culprit] =
      GENERATE(table<std::string, std::string>({{"--trait ph --inducing -1", "--inducing"},
                                                {"--trait ph --group-by family", "--taxonomy"},
                                                {"--trait ph --given ASV_99", "--given names 'ASV_99'"},
                                                {"--trait ph --importance shapley", "--importance"}}));
  check_input_error("gp " + options + format_small_study(), culprit);
}

TEST_CASE(
    "gp tries unweighted UniFrac only if depth is controlled, and string kernels only while features have "
    "sequences") {
  const std::string arguments = "gp --trait ph" + format_taxonomy_study() +
                                format_file_option("tree", get_input_path("clean/tree.nwk"));
  const std::string uneven = ProgramRun(arguments + " --depth none").read_file("kernels.tsv");
  CHECK_THAT(uneven, contains("\nweighted-unifrac\t") && !contains("\nunifrac\t"));
  CHECK_THAT(ProgramRun(arguments).read_file("kernels.tsv"), contains("\nunifrac\t"));
  CHECK_THAT(ProgramRun(arguments + " --rank genus").read_file("kernels.tsv"),
             contains("\nrbf\t") && !contains("spectrum"));
}
