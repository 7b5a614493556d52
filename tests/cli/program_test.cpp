#include "support/catch.hpp"
#include "support/program.hpp"
#include "support/shared.hpp"

namespace fs = std::filesystem;

namespace {

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t index = text.find(from); index != std::string::npos;
       index = text.find(from, index + to.size())) {
    text.replace(index, from.size(), to);
  }
  return text;
}

}  // namespace

TEST_CASE("similarity writes the matrix with its IDs") {
  const TemporaryFile fasta(">b\nACGTT\n>a\nacgac\n");
  const ProgramRun run("similarity --raw --kernel spectrum:2" + format_file_option("seqs", fasta.path()));
  CHECK(run.read_file("similarity.tsv") == "id\ta\tb\na\t6\t3\nb\t3\t4\n");
  CHECK(run.get<std::string>("options/kernel") == "spectrum:2");
}

TEST_CASE("mmd enumerates a paired design, whose subjects it finds itself") {
  const ProgramRun run("mmd --trait group --kernel linear --kernel spectrum:5" + format_small_study());
  CHECK(run.get("samples") == 12);
  CHECK(run.get("relabellings") == 64);
  CHECK(run.get<bool>("exact") == true);
  CHECK(run.read_file("kernels.tsv").starts_with("kernel\tstatistic\tp_value\tp_adjusted"));
}

TEST_CASE("a design too small for significance is reported") {
  const TemporaryFile metadata("id\tgroup\nS01\ta\nS02\ta\nS03\tb\nS04\tb\nS07\tc\nS08\tc\n");
  const ProgramRun run("analyze --trait group" + format_small_study("clean/table.tsv", metadata.path()));
  CHECK_THAT(run.read_stdout(),
             contains("With this design, no difference could have given a p below 0.0667"));
  CHECK_THAT(run.read_stderr(),
             contains("Did not run the Gaussian process, because the trait has 3 classes in 6 samples"));
  CHECK_THAT(ProgramRun("mmd --trait ph --permutations 9" + format_small_study()).read_stdout(),
             contains("so few permutations"));
}

TEST_CASE("analyze keeps its other results when one analysis cannot be done") {
  const TemporaryFile metadata("id\tph\tsite\nS01\t1.5\ta\nS02\t2.5\ta\nS03\t4.5\tb\n");
  const ProgramRun run("analyze --trait ph --covariates site" +
                       format_small_study("clean/table.tsv", metadata.path()));
  CHECK(run.read_result().contains("mmd"));
  CHECK_THAT(run.read_stderr(), contains("Did not run the Gaussian process, because"));
  CHECK_FALSE(fs::exists(run.out() / "gp"));
}

TEST_CASE("results depend on the seed, and not on threads or on the files' order and form") {
  const std::string table =
      ProgramRun("mmd --trait ph --threads 1" + format_small_study()).read_file("kernels.tsv");
  REQUIRE(std::ranges::count(table, '\n') == 68);
  CHECK(table ==
        ProgramRun("mmd --trait ph --threads 3" + format_small_study("rules/table--columns-shuffled.tsv",
                                                                     "same/metadata--r-write-csv2.csv",
                                                                     "rules/seqs--one-reversed.fasta"))
            .read_file("kernels.tsv"));
  CHECK(table != ProgramRun("mmd --trait ph --seed 2" + format_small_study()).read_file("kernels.tsv"));
}

TEST_CASE("bad input gets one line, exit code 2 and no files") {
  check_input_error("analyze --trait ph" + format_small_study("reject/table--negative-count.tsv"), "ASV_6");
  check_input_error(
      "analyze --trait ph" + format_small_study("clean/table.tsv", "reject/metadata--text-in-number.tsv"),
      "5.45?");
  check_input_error(
      "analyze --trait group" + format_small_study("clean/table.tsv", "reject/metadata--one-group.tsv"),
      "group");
  check_input_error("analyze --trait ph" + format_small_study("absent.tsv"), "absent.tsv");
  check_input_error("analyze --trait height" + format_small_study(), "'height'");
  check_input_error("analyze" + format_small_study(), "--trait");
  check_input_error("mmd --trait ph --kernel cosine" + format_small_study(), "'cosine'");
  check_input_error("mmd --trait ph --permutations many" + format_small_study(), "--permutations");
  check_input_error("mmd --trait ph --depth deep" + format_small_study(), "--depth");
  check_input_error("mmd --trait ph --seed -1" + format_small_study(), "--seed");
  check_input_error("mmd --trait ph --colour red" + format_small_study(), "--colour");
  check_input_error(
      "similarity --kernel string" + format_file_option("seqs", get_input_path("clean/seqs.fasta")),
      "--kernel is 'string'");
}

TEST_CASE("a run that fails late leaves earlier results as they were, and no input is overwritten") {
  const ProgramRun first("analyze --trait ph" + format_small_study());
  const std::string before = first.read_file("mmd/kernels.tsv");
  fs::copy_file(get_input_path("clean/metadata.tsv"), first.out() / "result.json",
                fs::copy_options::overwrite_existing);
  const ProgramRun second(
      "analyze --trait group" + format_small_study("clean/table.tsv", first.out() / "result.json"),
      first.out(), 2);
  CHECK_THAT(second.read_stderr(), contains("would overwrite the input"));
  CHECK(first.read_file("mmd/kernels.tsv") == before);
  CHECK(first.read_file("result.json") == read_text(get_input_path("clean/metadata.tsv")));
  for (const auto& entry : fs::directory_iterator(first.out()))
    CHECK(entry.path().filename().string()[0] != '.');
}

TEST_CASE("the report stands alone, and users' text stays text in it") {
  const auto inject_markup = [](const std::string& name) {
    return replace_all(replace_all(read_text(get_input_path(name)), "ASV_1", "<script>"), "treated",
                       "<img>&");
  };
  const TemporaryFile table(inject_markup("clean/table.tsv"));
  const TemporaryFile metadata(inject_markup("clean/metadata.tsv"));
  const ProgramRun run("analyze --trait group" + format_file_option("table", table.path()) +
                       format_file_option("metadata", metadata.path()));
  const std::string report = run.read_file("report.html");
  CHECK_THAT(report, contains("&#60;script&#62;") && contains("&#60;img&#62;&#38;") && contains("<svg"));
  for (const char* part : {"<script", "<img", "src=", "href=", "\"nan", "\"-nan", "\"inf"})
    CHECK_THAT(report, !contains(part));
  CHECK_THAT(run.read_stdout(), contains((run.out() / "report.html").string()));
}

TEST_CASE("analyze finds that vaginal communities follow pH", "[shared]") {
  const ProgramRun run("analyze --trait ph --transform relative --depth none" +
                       format_small_study(get_shared_path("data/ravel/table.csv"),
                                          get_shared_path("data/ravel/samples.tsv"),
                                          get_shared_path("data/ravel/seqs.fasta")));
  CHECK(run.get("mmd/samples") == 388);
  CHECK(run.get("mmd/p_value") < 0.002);
  CHECK_THAT(run.get("gp/log_bayes_factor"), WithinAbs(36.1935, 1e-3));
}
