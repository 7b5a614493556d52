#include <regex>

#include <lichen/analysis/kernel_test.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// The output of a shell command in a directory, with `lichen` standing for the program. It must succeed.
std::string run_shell(const std::string& line, const std::filesystem::path& directory) {
  const std::filesystem::path output = directory / "printed.txt";
  const int status =
      std::system(std::format("lichen() {{ {} \"$@\"; }}; cd {} && {} >{} 2>&1", quote_path(LICHEN_PROGRAM),
                              quote_path(directory), line, quote_path(output))
                      .c_str());
  INFO(line << '\n' << read_text(output));
  CHECK(status == 0);
  return read_text(output);
}

}  // namespace

TEST_CASE("the example in each command's help runs") {
  const TemporaryFile scratch("");
  const std::filesystem::path directory = scratch.path().parent_path();
  run_shell("lichen simulate --samples 16 --features 20 --length 60 --out study", directory);
  const std::string help = run_shell("lichen --help", directory);
  const std::regex command("\n  ([a-z][a-z-]+)  ");
  int command_count = 0;
  for (auto match = std::sregex_iterator(help.begin(), help.end(), command); match != std::sregex_iterator();
       ++match, ++command_count) {
    const std::string name = (*match)[1];
    const std::string command_help = run_shell("lichen " + name + " --help", directory);
    const std::size_t start = command_help.rfind("  lichen " + name + ' ');
    REQUIRE(start != std::string::npos);
    CHECK_THAT(
        run_shell(command_help.substr(start, command_help.find_last_not_of("\n ") + 1 - start), directory),
        contains("The report is") || contains("The results are in"));
  }
  CHECK(command_count == 15);
}

TEST_CASE("a usage error is named, with its remedy") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"analyse" + format_small_study(), "'analyse' is not a command. Did you mean analyze?"},
      {"analyze", "analyze needs --table FILE, --metadata FILE and --trait COL."},
      {"mmd --triat ph" + format_small_study(), "mmd has no option --triat. Did you mean --trait?"},
      {"mmd --trait" + format_small_study(), "--trait needs a value"},
      {"mmd --trait ph --trait group" + format_small_study(), "give --trait only once"},
      {"mmd --trait ph --covariates age sex" + format_small_study(), "'sex' belongs to no option"},
      {"forest --trait ph --l1-share=1" + format_small_study(),
       "forest takes no --l1-share. It is an option of lasso"},
      {"mmd --trait ph --rank genus" + format_small_study(), "--taxonomy"},
      {"mmd --trait ph --kernel unifrac" + format_small_study(), "--tree"}};
  for (const auto& [arguments, message] : mistakes) check_input_error(arguments, message);
}

TEST_CASE("help shows the defaults of the library's options") {
  const TemporaryFile scratch("");
  const auto get_help = [&](const std::string& command) {
    return run_shell("lichen " + command + " --help", scratch.path().parent_path());
  };
  CHECK_THAT(get_help("mmd"),
             contains(std::format("(default {})", lichen::KernelTestOptions{}.permutations)));
  CHECK_THAT(get_help("bnn"), contains("(default 8,8,8)"));
}
