#include <cstdlib>
#include <filesystem>
#include <format>
#include <string>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

int run_with_redirection(const std::string& arguments, const std::string& redirection) {
  const int status =
      std::system(std::format("{} {} {}", quote_path(LICHEN_PROGRAM), arguments, redirection).c_str());
  REQUIRE(WIFEXITED(status));
  return WEXITSTATUS(status);
}

}  // namespace

TEST_CASE("a failed write to standard output is an error, and the results are kept") {
  for (const std::string redirection : {">/dev/full", ">&-"}) {
    const TemporaryFile errors("");
    const std::filesystem::path out = errors.path().parent_path() / "out";
    for (const std::string& arguments : {std::string("--version"), std::string("simulate --help"),
                                         "simulate --samples 8 --features 5 --out " + quote_path(out)}) {
      INFO(arguments << ' ' << redirection);
      CHECK(run_with_redirection(arguments, redirection + " 2>" + quote_path(errors.path())) == 1);
      CHECK_THAT(read_text(errors.path()), contains("cannot write to standard output"));
    }
    CHECK(std::filesystem::exists(out / "table.tsv"));
  }
}

TEST_CASE("a failed write to standard error does not change the exit code") {
  CHECK(run_with_redirection("no-such-command", "2>/dev/full") == 2);
  CHECK(run_with_redirection("no-such-command", "2>&-") == 2);
}
