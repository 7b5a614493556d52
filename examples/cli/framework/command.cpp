#include <filesystem>
#include <fstream>

#include "cli/framework/command.hpp"

namespace lichen::cli {
namespace {

/// A run replaces the results of the same command, and backs up those of another.
void handle_previous_run(std::string_view command, OutputDirectory& output) {
  const std::filesystem::path path = output.path() / "result.json";
  if (!std::filesystem::is_regular_file(path)) return;
  Json previous = Json::parse(std::ifstream(path), nullptr, false);
  if (!previous.is_object() || !previous["command"].is_string()) return;
  std::vector<std::filesystem::path> names;
  for (const Json& name : previous["files"]) {
    if (name.is_string()) names.emplace_back(name.get<std::string>());
  }
  if (previous["command"] == Json(command)) {
    for (const std::filesystem::path& name : names)
      output.supersede(name, std::filesystem::last_write_time(path));
    return;
  }
  names.emplace_back("result.json");
  output.back_up(std::filesystem::path(previous["command"].get<std::string>()).filename(), names);
}

}  // namespace

void Job::write_result(std::string_view command, const CommandResult& result,
                       const std::filesystem::path& subdirectory) const {
  Json json = {{"command", command}};
  json.update(result.values);
  json.update({{"summary", result.summary},
               {"notices", Json::array()},
               {"options", options},
               {"seed", seed},
               {"version", version}});
  for (const Diagnostic& notice : result.notices) {
    json["notices"].push_back(respell_parameters(notice.message, report.spellings));
  }
  if (subdirectory.empty()) {
    json["files"] = Json::array();
    for (const std::filesystem::path& name : output.file_names()) json["files"].push_back(name.string());
    handle_previous_run(command, output);
  }
  output.write_text(subdirectory / "result.json",
                    json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace lichen::cli
