#include <filesystem>
#include <format>
#include <string>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// S12 is absent, and S11 lacks the trait, so that notices list both.
std::string make_patient_metadata() {
  std::string text = "id\tph\tpatient\n";
  for (int i = 1; i <= 11; ++i)
    text += std::format("S{:02}\t{}\tSmith{}\n", i, i == 11 ? "NA" : std::to_string(i * i % 7 + 0.5), i % 4);
  return text;
}

}  // namespace

TEST_CASE("no model or report holds a sample ID or a subject name") {
  const TemporaryFile metadata(make_patient_metadata());
  const std::string study =
      format_clean_option("table", "table.tsv") + format_file_option("metadata", metadata.path());
  const ProgramRun analysis("analyze --save-model --trait ph --covariates patient" + study);
  const ProgramRun regression(
      "compositional --responses ph --scans 0 --adjust patient" + format_clean_option("table", "table.tsv") +
      format_file_option(
          "metadata",
          TemporaryFile(make_patient_metadata().substr(0, make_patient_metadata().find("S11"))).path()));
  CHECK_THAT(analysis.read_stderr(), contains("'S11'") && contains("'S12'"));
  CHECK_THAT(analysis.read_file("report.html"), contains("Excluded 1 sample"));
  for (const std::string& text :
       {analysis.read_file("report.html"), analysis.read_file("forest/model.lichen"),
        analysis.read_file("gp/model.lichen"), regression.read_file("report.html"),
        regression.read_file("model.lichen")}) {
    for (const char* name : {"Smith", "S01", "S11", "S12"}) CHECK_FALSE(text.contains(name));
  }
  const ProgramRun prediction("predict" +
                              format_file_option("model", analysis.out() / "forest/model.lichen") +
                              format_clean_option("table", "table.tsv"));
  CHECK(prediction.get("samples") == 12);
}

TEST_CASE("predict matches features by sequence or lineage, and not by a coincidence of IDs") {
  const TemporaryFile metadata("id\tph\na\t1\nb\t2\nc\t3\n");
  const TemporaryFile table("#OTU ID\ta\tb\tc\nOTU_1\t90\t50\t10\nOTU_2\t10\t50\t90\n");
  const TemporaryFile swapped("#OTU ID\ta\tb\tc\nOTU_2\t90\t50\t10\nOTU_1\t10\t50\t90\n");
  const TemporaryFile sequences(">OTU_1\nAAAACCCC\n>OTU_2\nACACAGAG\n");
  const TemporaryFile swapped_sequences(">OTU_2\nAAAACCCC\n>OTU_1\nACACAGAG\n");
  const TemporaryFile other_sequences(">OTU_1\nCCCCAAAA\n>OTU_2\nCACAGAGA\n");
  const TemporaryFile taxonomy("Feature ID\tTaxon\nOTU_1\tk__Bacteria;p__A\nOTU_2\tk__Bacteria;p__B\n");
  const TemporaryFile other_taxonomy("Feature ID\tTaxon\nOTU_1\tk__Bacteria;p__C\nOTU_2\tk__Bacteria;p__D\n");
  const std::string table_option = format_file_option("table", table.path());
  const ProgramRun fit("forest --trait ph --folds 0 --trees 20 --node-size 1" + table_option +
                       format_file_option("metadata", metadata.path()) +
                       format_file_option("seqs", sequences.path()) +
                       format_file_option("taxonomy", taxonomy.path()));
  const std::string predict = "predict" + format_file_option("model", fit.out() / "model.lichen");
  CHECK(ProgramRun(predict + format_file_option("table", swapped.path()) +
                   format_file_option("seqs", swapped_sequences.path()))
            .read_file("predictions.tsv") ==
        ProgramRun(predict + table_option + format_file_option("taxonomy", taxonomy.path()))
            .read_file("predictions.tsv"));
  check_input_error(predict + table_option + format_file_option("seqs", other_sequences.path()), "'OTU_1'");
  check_input_error(predict + table_option + format_file_option("taxonomy", other_taxonomy.path()),
                    "'OTU_1'");
}
