#include "support/catch.hpp"
#include "support/program.hpp"
#include "support/shared.hpp"

namespace {

std::string format_simulated_files(const ProgramRun& run) {
  return format_file_option("table", run.out() / "table.tsv") +
         format_file_option("tree", run.out() / "tree.nwk") +
         format_file_option("seqs", run.out() / "seqs.fasta");
}

}  // namespace

TEST_CASE("unifrac writes the distances, and names a sample with no reads") {
  const TemporaryFile table("#OTU ID\ty\tx\tempty\na\t1\t2\t0\nb\t3\t0\t0\nc\t0\t2\t0\nunseen\t0\t0\t0\n");
  const TemporaryFile tree("((a:1,b:2):3,c:4);");
  const std::string files =
      format_file_option("table", table.path()) + format_file_option("tree", tree.path());
  const ProgramRun run("unifrac" + files);
  CHECK(run.read_file("distance.tsv") == "id\tx\ty\nx\t0\t0.6\ny\t0.6\t0\n");
  CHECK_THAT(run.read_stderr(), contains("'empty'"));
  CHECK_THAT(ProgramRun("unifrac --metric weighted" + files).read_file("distance.tsv"),
             contains("x\t0\t5.25\n"));
  check_input_error("unifrac --metric generalized" + files, "'generalized'");
}

TEST_CASE("unifrac rejects a malformed tree and writes nothing") {
  check_input_error("unifrac" + format_clean_option("table", "table.tsv") +
                        format_file_option("tree", get_input_path("reject/tree--unbalanced.nwk")),
                    "tree--unbalanced.nwk, line 1, column");
}

TEST_CASE("the effects of a simulated study are found with its tree, and can be switched off") {
  const auto compute_p_value = [](const ProgramRun& simulated) {
    const ProgramRun test("mmd --trait group --kernel weighted-unifrac" + format_simulated_files(simulated) +
                          format_file_option("metadata", simulated.out() / "metadata.tsv"));
    return test.get("p_value");
  };
  const ProgramRun planted("simulate");
  CHECK(compute_p_value(planted) < 0.001);
  CHECK(std::ranges::count(planted.read_file("truth.tsv"), '\n') == 301);
  CHECK(ProgramRun("simulate --threads 1").read_file("table.tsv") == planted.read_file("table.tsv"));
  CHECK(compute_p_value(ProgramRun("simulate --causal 0")) > 0.05);
}

TEST_CASE("simulate imitates a table and tree, and tune chooses a kernel for them") {
  const ProgramRun original("simulate --causal 0 --features 60 --reads 5000");
  const ProgramRun imitation("simulate --samples 10" + format_simulated_files(original));
  CHECK(imitation.read_file("seqs.fasta") == original.read_file("seqs.fasta"));
  CHECK(imitation.read_file("tree.nwk") == original.read_file("tree.nwk"));
  CHECK_THAT(imitation.get("total_concentration"), WithinRel(40, 0.05));
  CHECK_THAT(imitation.get("reads"), WithinRel(5000, 0.1));
  check_input_error("simulate" + format_file_option("table", original.out() / "table.tsv"), "--tree");

  const ProgramRun tuned(
      "tune --ignore-below 0.02 --group-sizes 15,15 --replicates 50 --kernel linear,spectrum:4" +
      format_simulated_files(original));
  CHECK(tuned.get<std::string>("kernel") == "spectrum:4");
  CHECK(std::ranges::count(tuned.read_file("power.tsv"), '\n') == 19);
}

TEST_CASE("analyze uses FAME's tree for the bacteria beside the fungi", "[shared]") {
  const ProgramRun run("analyze --trait disease" +
                       format_file_option("table", get_shared_path("data/fame/bacterial_table.tsv")) +
                       format_file_option("table", get_shared_path("data/fame/fungal_table.tsv")) +
                       format_file_option("tree", get_shared_path("data/fame/tree.nwk")) +
                       format_file_option("metadata", get_shared_path("data/fame/metadata.tsv")));
  CHECK_THAT(run.read_file("mmd/kernels.tsv"), contains("\nweighted-unifrac\t"));
  CHECK_THAT(run.read_stderr(), contains("fungal_table.tsv"));
}
