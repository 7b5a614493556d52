#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <lichen/core/random.hpp>
#include <lichen/report/options.hpp>

#include "cli/framework/option.hpp"
#include "cli/framework/output_directory.hpp"

namespace lichen::cli {

using Json = nlohmann::ordered_json;

/// What a command prints and puts in result.json.
struct CommandResult {
  Summary summary{};
  /// The command's own entries.
  Json values = Json::object();
  Notices notices{};
};

/// One run of a command.
struct Job {
  OutputDirectory& output;
  Seed seed = default_seed;
  ReportOptions report{};
  /// The value of every option, given or default.
  Json options = Json::object();

  /// Writes result.json, in a subdirectory of the output if one is given.
  void write_result(std::string_view command, const CommandResult& result,
                    const std::filesystem::path& subdirectory = {}) const;
};

struct Command {
  std::string name;
  std::string purpose;
  /// For its --help: when to use it and what it writes.
  std::string details{};
  std::string example;
  Options required{};
  /// Every command also takes --out, --seed, --threads and --journal-after.
  Options optional{};
  /// Owns the fields that the options are bound to.
  std::function<CommandResult(const Job&)> run{};
};

}  // namespace lichen::cli
