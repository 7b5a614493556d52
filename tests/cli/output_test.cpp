#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include <lichen/io/table.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace fs = std::filesystem;
using namespace lichen;

namespace {

/// Every file below a directory, by its relative path.
std::map<std::string, std::string> read_directory(const fs::path& directory, bool includes_hidden = true) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    const std::string name = entry.path().lexically_relative(directory).string();
    if (includes_hidden || name[0] != '.') files[name] = entry.is_directory() ? "" : read_text(entry.path());
  }
  return files;
}

/// The exit code of a shell script, in which $lichen is the program.
int run_script(const std::string& script, const fs::path& log) {
  const std::string line = std::format("exec >{} 2>&1; lichen={}; {}; exit $?", quote_path(log),
                                       quote_path(LICHEN_PROGRAM), script);
  const int status = std::system(line.c_str());
  return WEXITSTATUS(status);
}

}  // namespace

TEST_CASE("a full disk, or a fatal signal while writing, leaves earlier results as they were") {
  const ProgramRun first("analyze --trait ph" + format_small_study());
  const auto before = read_directory(first.out());
  const TemporaryFile log("");
  // Under this limit the tables can be written, and the report cannot.
  const std::string second =
      std::format("ulimit -c 0; ulimit -f 16; $lichen analyze --trait group{}{} --out {}",
                  format_small_study(), no_journal, quote_path(first.out()));
  CHECK(run_script("trap '' XFSZ; " + second, log.path()) == 1);
  CHECK_THAT(read_text(log.path()), contains("cannot write") && contains("File too large"));
  CHECK(read_directory(first.out()) == before);
  CHECK(run_script(second, log.path()) == 128 + SIGXFSZ);
  CHECK(read_directory(first.out(), false) == before);
}

TEST_CASE("an interrupted run writes nothing") {
  const std::string signal = GENERATE("INT", "TERM");
  const TemporaryFile log("");
  const fs::path pipe = log.path().parent_path() / "table";
  const fs::path out = log.path().parent_path() / "new/out";
  // Opening the pipe waits until the program is reading its table.
  CHECK(run_script(std::format("mkfifo {0}; $lichen analyze --trait ph{1} --out {2} & run=$!; exec 3>{0}; "
                               "kill -{3} $run; cat {4} >&3; exec 3>&-; wait $run",
                               quote_path(pipe), format_small_study(pipe), quote_path(out), signal,
                               quote_path(get_input_path("clean/table.tsv"))),
                   log.path()) == 1);
  CHECK_THAT(read_text(log.path()), contains("interrupted; nothing was written"));
  CHECK_FALSE(fs::exists(out.parent_path()));
}

TEST_CASE("a run removes what is left of the same command's earlier results, and nothing else") {
  const TemporaryFile three_groups("id\tgroup\nS01\ta\nS02\ta\nS03\tb\nS04\tb\nS07\tc\nS08\tc\n");
  const std::string without_gp =
      "analyze --trait group" + format_small_study("clean/table.tsv", three_groups.path());
  const ProgramRun first("analyze --trait ph" + format_small_study());
  REQUIRE(fs::exists(first.out() / "gp/result.json"));
  static_cast<void>(ProgramRun(without_gp, first.out()));
  CHECK(read_directory(first.out()) == read_directory(ProgramRun(without_gp).out()));

  static_cast<void>(ProgramRun("analyze --trait ph" + format_small_study(), first.out()));
  std::ofstream(first.out() / "gp/notes.txt") << "mine";
  const fs::path edited = first.out() / "gp/kernels.tsv";
  fs::last_write_time(edited, fs::last_write_time(edited) + std::chrono::hours(1));
  static_cast<void>(ProgramRun(without_gp, first.out()));
  CHECK(read_directory(first.out() / "gp").size() == 2);
  static_cast<void>(ProgramRun("mmd --trait ph" + format_small_study(), first.out()));
  CHECK(fs::exists(first.out() / "report.html"));
}

TEST_CASE("a list of earlier results cannot reach outside the directory") {
  const ProgramRun first("mmd --trait ph" + format_small_study());
  const fs::path outside = first.out().parent_path() / "kernels.tsv";
  fs::copy_file(first.out() / "kernels.tsv", outside);
  fs::create_directory_symlink("..", first.out() / "up");
  nlohmann::json result = first.read_result();
  for (const std::string& name :
       {outside.string(), std::string("../kernels.tsv"), std::string("up/kernels.tsv")})
    result.at("files").push_back(name);
  std::ofstream(first.out() / "result.json") << result;
  static_cast<void>(ProgramRun("mmd --trait ph" + format_small_study(), first.out()));
  CHECK(fs::exists(outside));
}

TEST_CASE("an ID that is a formula stays text in the program's tables, and reads back") {
  const TemporaryFile table("#OTU ID\t=1+1\t@a\t<script>\nx\t1\t2\t0\ny\t3\t0\t1\n");
  const TemporaryFile tree("(x:1,y:2);");
  const ProgramRun run("unifrac" + format_file_option("table", table.path()) +
                       format_file_option("tree", tree.path()));
  CHECK(run.read_file("distance.tsv").starts_with("id\t<script>\t'=1+1\t'@a\n"));
  const FeatureTable distances = read_table(run.out() / "distance.tsv");
  CHECK(distances.sample_ids() == Ids{"<script>", "=1+1", "@a"});
  CHECK(distances.feature_ids() == distances.sample_ids());
}

TEST_CASE("a second command backs up the results of the first") {
  const ProgramRun forest("forest --trait ph --trees 20 --permutations 0" + format_small_study());
  const auto expected = read_directory(forest.out());
  const ProgramRun lasso("lasso --trait ph" + format_small_study(), forest.out());
  CHECK(read_directory(forest.out() / "previous-forest") == expected);
  CHECK(lasso.get<std::string>("command") == "lasso");
  CHECK_THAT(lasso.read_stderr(), contains("previous-forest"));
}

TEST_CASE("a concurrent run in the same directory is rejected") {
  const TemporaryFile log("");
  const fs::path pipe = log.path().parent_path() / "table";
  const fs::path out = log.path().parent_path() / "out";
  // The first run holds the directory while it waits for its table.
  CHECK(run_script(std::format("mkfifo {0}; $lichen mmd --trait ph{1} --out {2} & run=$!; exec 3>{0}; "
                               "$lichen mmd --trait ph{3} --out {2}; "
                               "second=$?; cat {4} >&3; exec 3>&-; wait $run && exit $second",
                               quote_path(pipe), format_small_study(pipe), quote_path(out),
                               format_small_study(), quote_path(get_input_path("clean/table.tsv"))),
                   log.path()) == 2);
  CHECK_THAT(read_text(log.path()), contains("another run is writing"));
  CHECK(fs::exists(out / "kernels.tsv"));
}
