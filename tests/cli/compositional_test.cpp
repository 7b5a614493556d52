#include <cmath>
#include <ranges>

#include <lichen/core/random.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// 'acid' is 3 log(a / b) + 2 age, and '<b>base' is 4 higher on the diet of meat.
struct PlantedResponses {
  std::string counts = "id\ta\tb\tc\td\n";
  std::string samples = "id\tacid\t<b>base\tdiet\tage\tmonths\tgap\n";

  PlantedResponses() {
    lichen::RandomStream random(1, "planted responses");
    for (int i = 0; i < 60; ++i) {
      const auto draw_count = [&] { return static_cast<double>(1 + random.uniform_index(200)); };
      const double a = draw_count(), b = draw_count(), c = draw_count(), d = draw_count(), age = draw_count();
      const double acid = 3 * std::log(a / b) + 2 * age + random.uniform();
      counts += std::format("s{}\t{}\t{}\t{}\t{}\n", i, a, b, c, d);
      samples += std::format("s{}\t{:g}\t{:g}\t{}\t{}\t{}\t{}\n", i, acid, 4 * (i % 2) + random.uniform(),
                             i % 2 == 0 ? "fish" : "meat", age, 12 * age, i == 7 ? "NA" : std::to_string(i));
    }
  }

  [[nodiscard]] ProgramRun run(const std::string& options, int expected_exit_code = 0) const {
    const TemporaryFile table(counts);
    const TemporaryFile metadata(samples);
    return ProgramRun("compositional " + options + format_file_option("table", table.path()) +
                          format_file_option("metadata", metadata.path()),
                      {}, expected_exit_code);
  }
};

/// The number after `start` in a table.
double parse_number_after(const std::string& table, const std::string& start) {
  REQUIRE_THAT(table, contains(start));
  return std::stod(table.substr(table.find(start) + start.size()));
}

}  // namespace

TEST_CASE("compositional finds planted links and writes its tables and report") {
  for (const std::string& scan_count : std::vector<std::string>{"auto", "0", "auto --joint", "0 --joint"}) {
    const ProgramRun run = PlantedResponses().run(
        "--responses 'acid,<b>*' --covariates diet --adjust age --scans " + scan_count);
    CHECK(run.get("taxon_links") == 2);
    CHECK(run.get("covariate_links") == 1);
    CHECK(run.get<bool>("converged") == true);
    CHECK(run.read_result().contains("largest_r_hat") == scan_count.starts_with("auto"));
    CHECK(run.read_file("taxa.tsv").starts_with("response\tfeature\tprobability\teffect\t"));
    CHECK_THAT(parse_number_after(run.read_file("taxa.tsv"), "acid\tb\t1\t"), WithinAbs(-3, 0.1));
    CHECK_THAT(parse_number_after(run.read_file("covariates.tsv"), "<b>base\tdiet=meat\t1\t"),
               WithinAbs(4, 0.2));
    CHECK_THAT(parse_number_after(run.read_file("adjustments.tsv"), "acid\tage\t"), WithinAbs(2, 0.01));
    CHECK(parse_number_after(run.read_file("residual.tsv"), "acid\t<b>base\t") < 0.5);
    CHECK_THAT(run.read_file("report.html"),
               contains("A heat map: Probability") && contains("ELBO") && !contains("<b>"));
  }
}

TEST_CASE("compositional reads a response table and writes each response's fit and all associations") {
  const PlantedResponses planted;
  std::string responses = "sample,\"1,2-acid*\",=base,unit\n";
  for (const std::vector<std::string>& row : split_cells(planted.samples) | std::views::drop(1)) {
    const double acid = std::exp((std::stod(row[1]) - 2 * std::stod(row[4])) / 3);
    responses += std::format("{},{},{},mM\n", row[0], row[0] == "s3" ? "NA" : std::to_string(acid), row[2]);
  }
  const TemporaryFile file(responses, "responses.csv");
  const ProgramRun run = planted.run("--adjust diet" + format_file_option("response-table", file.path()));
  const auto rows = split_cells(run.read_file("responses.tsv"));
  REQUIRE(rows.size() == 3);
  CHECK(lichen::select(rows[0], lichen::Indices{0, 2, 3, 5}) ==
        std::vector<std::string>{"response", "transform", "samples", "taxon_links"});
  CHECK(lichen::select(rows[1], lichen::Indices{0, 2, 3, 5}) ==
        std::vector<std::string>{"\"1,2-acid*\"", "log", "59", "2"});
  CHECK(split_cells(run.read_file("associations.tsv")).size() == 9);
  CHECK(run.read_file("associations.tsv").starts_with("response\tfeature\tcorrelation\tp_value\tq_value\t"));
  CHECK(run.get("associations") >= 2);
  CHECK_THAT(run.read_file("associations.svg"), contains("<svg") && contains("1,2-acid*"));
  CHECK_THAT(run.read_stderr(), contains("'unit'"));
}

TEST_CASE("compositional rejects unusable columns by name") {
  for (const auto& [options, culprit] : {std::pair{"--responses gap", "'s7'"},
                                         {"--responses acid --covariates age,months", "'months'"},
                                         {"--responses acid --fdr 5", "--fdr"},
                                         {"--adjust age", "--response-table"},
                                         {"--responses acid --transform relative", "'relative'"}}) {
    const ProgramRun run = PlantedResponses().run(options, 2);
    CHECK_THAT(run.read_stderr(), contains(culprit));
  }
}
