#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include "support/catch.hpp"
#include "support/files.hpp"

/// Fails if the file does not exist, so that two absent files never compare equal.
inline std::string read_text(const std::filesystem::path& path) {
  INFO(path);
  REQUIRE(std::filesystem::is_regular_file(path));
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

inline std::string quote_path(const std::filesystem::path& path) {
  return (std::ostringstream() << path).str();
}

/// Otherwise the files of a failed run would depend on the machine's speed.
inline constexpr std::string_view no_journal = " --journal-after 1000000";

/// One run of the program, which must end with the expected exit code. It has its own output directory unless
/// `out` is given.
class ProgramRun {
 public:
  explicit ProgramRun(const std::string& arguments, const std::filesystem::path& out = {},
                      int expected_exit_code = 0)
      : out_(out.empty() ? stdout_.path().parent_path() / "out" : out) {
    const std::string command =
        std::format("{} {}{} --out {} >{} 2>{}", quote_path(LICHEN_PROGRAM), arguments, no_journal,
                    quote_path(out_), quote_path(stdout_.path()), quote_path(stderr_.path()));
    const int status = std::system(command.c_str());
    INFO(arguments << '\n' << read_stderr());
    REQUIRE(WIFEXITED(status));
    REQUIRE(WEXITSTATUS(status) == expected_exit_code);
  }

  [[nodiscard]] const std::filesystem::path& out() const { return out_; }
  [[nodiscard]] std::string read_stdout() const { return read_text(stdout_.path()); }
  [[nodiscard]] std::string read_stderr() const { return read_text(stderr_.path()); }
  [[nodiscard]] std::string read_file(const std::string& name) const { return read_text(out_ / name); }
  [[nodiscard]] nlohmann::json read_result() const { return nlohmann::json::parse(read_file("result.json")); }

  /// The entry of result.json at a path such as "mmd/p_value". Throws if it is absent or of another type.
  template <class Value = double>
  [[nodiscard]] Value get(const std::string& path) const {
    return read_result().at(nlohmann::json::json_pointer('/' + path)).get<Value>();
  }

 private:
  TemporaryFile stdout_{""};
  TemporaryFile stderr_{""};
  std::filesystem::path out_;
};

/// Checks for exit code 2, no output, and one line that names `culprit`: an option, a value or a file.
inline void check_input_error(const std::string& arguments, const std::string& culprit) {
  INFO(arguments);
  const ProgramRun run(arguments, {}, 2);
  CHECK_THAT(run.read_stderr(), contains(culprit));
  CHECK(std::ranges::count(run.read_stderr(), '\n') == 1);
  CHECK_FALSE(std::filesystem::exists(run.out()));
}

/// " --name PATH", quoted for the shell.
inline std::string format_file_option(const std::string& name, const std::filesystem::path& path) {
  return std::format(" --{} {}", name, quote_path(path));
}

/// The same for a file of tests/io/inputs/clean.
inline std::string format_clean_option(const std::string& name, const std::string& file) {
  return format_file_option(name, get_input_path("clean/" + file));
}

/// The options for the table, metadata and sequences of tests/io/inputs, any of which may be another file.
inline std::string format_small_study(const std::filesystem::path& table = "clean/table.tsv",
                                      const std::filesystem::path& metadata = "clean/metadata.tsv",
                                      const std::filesystem::path& sequences = "clean/seqs.fasta") {
  return format_file_option("table", get_input_path(table)) +
         format_file_option("metadata", get_input_path(metadata)) +
         format_file_option("seqs", get_input_path(sequences));
}

/// The cells of tab-separated text without quotes, by row.
inline std::vector<std::vector<std::string>> split_cells(const std::string& text) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    rows.emplace_back();
    std::istringstream cells(line);
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  return rows;
}
