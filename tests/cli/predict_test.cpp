#include <lichen/core/number.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

using Cells = std::vector<std::vector<std::string>>;

double parse_cell(const std::string& cell) { return lichen::parse_number(cell).value(); }

std::string format_predict_command(const ProgramRun& run, const std::string& directory = "") {
  return "predict" + format_file_option("model", run.out() / directory / "model.lichen");
}

/// S07 of the format_clean_option table as a row, under another name, without its absent features and with a
/// new one.
constexpr std::string_view lone_sample =
    "id\tASV_8\tASV_6\tASV_5\tASV_4\tASV_2\tASV_1\tASV_99\nlater\t14\t84\t286\t198\t30\t131\t257\n";

}  // namespace

TEST_CASE("every model command saves a model that predicts a sample alone as in a batch") {
  const std::string tree = format_clean_option("tree", "tree.nwk");
  const std::string command = GENERATE_COPY(
      as<std::string>{},
      "gp --save-model --trait ph --kernel spectrum:4+rbf --transform clr" +
          format_clean_option("seqs", "seqs.fasta"),
      "gp --save-model --trait group --kernel weighted-unifrac --transform clr" + tree,
      "gp --save-model --trait ph --inducing 4 --subject none", "forest --trait group --trees 20 --folds 0",
      "forest --trait ph --trees 20 --folds 0 --rank genus" + format_clean_option("taxonomy", "taxonomy.tsv"),
      "train --trait group --subject none" + tree, "train --trait ph --subject none --folds 0",
      "bnn --trait ph --epochs 3 --transform clr-uniform", "lasso --trait ph --transform log1p --depth 500");
  INFO(command);
  const ProgramRun fit(command + format_clean_option("table", "table.tsv") +
                       format_clean_option("metadata", "metadata.tsv"));
  const ProgramRun all(format_predict_command(fit) + format_clean_option("table", "table.tsv"));
  const TemporaryFile table(lone_sample);
  const ProgramRun one(format_predict_command(fit) + format_file_option("table", table.path()));
  INFO(all.read_stderr() << one.read_stderr());
  const Cells batch = split_cells(all.read_file("predictions.tsv"));
  const Cells alone = split_cells(one.read_file("predictions.tsv"));
  REQUIRE(batch.size() == 13);
  REQUIRE(alone.size() == 2);
  const bool has_classes = command.contains("group");
  CHECK(alone[0][2] == (has_classes ? "probability" : "sd"));
  CHECK(alone[1][0] == "later");
  CHECK(batch[7][0] == "S07");
  if (has_classes) CHECK(alone[1][1] == batch[7][1]);
  for (std::size_t column = has_classes ? 2 : 1; column < 3; ++column)
    CHECK_THAT(parse_cell(alone[1][column]), WithinRel(parse_cell(batch[7][column]), 1e-10));
  CHECK(all.get("matched_share") == 1.0);
  CHECK(one.get("matched_share") == 0.743);
  CHECK_THAT(one.read_stdout(), contains("74.3% of the reads"));
}

TEST_CASE("predicting the training table gives the fit's own predictions") {
  const ProgramRun fit("bnn --trait ph --epochs 3 --transform clr --depth 600 --min-prevalence 0.6" +
                       format_small_study());
  const Cells fitted = split_cells(fit.read_file("fitted.tsv"));
  const Cells predicted =
      split_cells(ProgramRun(format_predict_command(fit) + format_clean_option("table", "table.tsv"))
                      .read_file("predictions.tsv"));
  REQUIRE(fitted.size() > 8);
  for (const std::vector<std::string>& row : fitted) {
    const auto match = std::ranges::find(predicted, row[0], [](const auto& cells) { return cells[0]; });
    REQUIRE(match != predicted.end());
    CHECK(std::pair((*match)[1], (*match)[2]) == std::pair(row[2], row[3]));
  }
}

TEST_CASE("tables that share feature IDs are matched whatever their files are called") {
  const std::string text = read_text(get_input_path("clean/table.tsv"));
  const TemporaryFile bacteria(text, "bacteria.tsv");
  const TemporaryFile fungi(text.substr(0, text.find("ASV_6")), "fungi.tsv");
  const TemporaryFile first(text, "a.tsv");
  const TemporaryFile second(read_text(fungi.path()), "b.tsv");
  const std::string tables =
      format_file_option("table", bacteria.path()) + format_file_option("table", fungi.path());
  const ProgramRun fit("forest --trait group --trees 20 --folds 0" + tables +
                       format_clean_option("metadata", "metadata.tsv"));
  const ProgramRun renamed(format_predict_command(fit) + format_file_option("table", first.path()) +
                           format_file_option("table", second.path()));
  CHECK(renamed.get("matched_share") == 1.0);
  CHECK(renamed.read_file("predictions.tsv") ==
        ProgramRun(format_predict_command(fit) + tables).read_file("predictions.tsv"));
  check_input_error(format_predict_command(fit) + format_file_option("table", second.path()) +
                        format_file_option("table", first.path()),
                    "table");
}

TEST_CASE("predict asks for the metadata only if the model reads covariates") {
  const TemporaryFile metadata(
      "id\tph\tacid\tsite\nS01\t6.8\t1.2\ta\nS02\t7.1\t0.7\tb\nS03\t6.5\t1.9\ta\nS04\t6.9\t1.1\tb\nS05\t7."
      "2\t0.4\ta\n"
      "S06\t6.4\t2.2\tb\nS07\t5.9\t3.1\ta\nS08\t5.4\t2.8\tb\nS09\t6.6\t1.5\ta\nS10\t5.7\t3.6\tb\n");
  const std::string study =
      format_clean_option("table", "table.tsv") + format_file_option("metadata", metadata.path());
  const std::string command =
      GENERATE(as<std::string>{}, "compositional --responses ph,acid --scans 0 --adjust site",
               "forest --trait ph --trees 20 --folds 0 --covariates site");
  const ProgramRun fit(command + study);
  check_input_error(format_predict_command(fit) + format_clean_option("table", "table.tsv"), "'site'");
  CHECK(split_cells(ProgramRun(format_predict_command(fit) + study).read_file("predictions.tsv")).size() ==
        (command[0] == 'c' ? 21 : 11));

  const ProgramRun gp("gp --save-model --trait ph --kernel linear --covariates site" + study);
  CHECK_THAT(ProgramRun(format_predict_command(gp) + format_clean_option("table", "table.tsv")).read_stderr(),
             contains("'site=b'"));
}

TEST_CASE("predict rejects a damaged model, foreign features and a lasso with no chosen penalty") {
  const ProgramRun fit("lasso --trait ph --folds 0" + format_small_study());
  const std::string table = format_clean_option("table", "table.tsv");
  const TemporaryFile truncated(fit.read_file("model.lichen").substr(0, 200));
  const TemporaryFile foreign("#OTU ID\tx\nOTU_1\t10\nOTU_2\t5\n");
  check_input_error("predict" + format_file_option("model", truncated.path()) + table,
                    truncated.path().string());
  check_input_error(format_predict_command(fit) + " --step 1" + format_file_option("table", foreign.path()),
                    "OTU_1");
  check_input_error(format_predict_command(fit) + " --step 101" + table, "--step is 101");
  check_input_error(format_predict_command(fit) + table, "--step");
  // The first step selects nothing, and so predicts the mean.
  const Cells rows =
      split_cells(ProgramRun(format_predict_command(fit) + " --step 1" + table).read_file("predictions.tsv"));
  CHECK_THAT(parse_cell(rows.at(1).at(1)), WithinRel(76.0 / 12, 1e-9));
  CHECK(rows.at(1).at(2) == "NA");
}

TEST_CASE("analyze saves its models only on request") {
  for (const char* command : {"analyze", "gp"}) {
    const ProgramRun run(command + std::string(" --trait group --kernel linear") + format_small_study());
    for (const auto& entry : std::filesystem::recursive_directory_iterator(run.out()))
      CHECK(entry.path().extension() != ".lichen");
    check_input_error(format_predict_command(run) + format_clean_option("table", "table.tsv"),
                      "--save-model");
  }
  const ProgramRun run("analyze --save-model --trait group --kernel linear" + format_small_study());
  for (const std::string& directory : std::vector<std::string>{"train", "gp", "forest"})
    CHECK(ProgramRun(format_predict_command(run, directory) + format_clean_option("table", "table.tsv"))
              .get("samples") == 12);
}
