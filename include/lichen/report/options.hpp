#pragma once

#include <algorithm>
#include <filesystem>
#include <format>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/display_names.hpp>

namespace lichen {

/// A front end's spelling of each parameter, by its C++ name.
using ParameterSpellings = std::map<std::string, std::string, std::less<>>;

/// Replaces each parameter name in backticks that `spellings` lists.
inline std::string respell_parameters(std::string_view message, const ParameterSpellings& spellings) {
  std::string result;
  while (!message.empty()) {
    const std::size_t end = message.starts_with('`') ? message.find('`', 1) : std::string_view::npos;
    const auto spelling =
        end == std::string_view::npos ? spellings.end() : spellings.find(message.substr(1, end - 1));
    result += spelling == spellings.end() ? message.substr(0, 1) : spelling->second;
    message.remove_prefix(spelling == spellings.end() ? 1 : end + 1);
  }
  return result;
}

/// A file that the study was read from.
struct ReportInput {
  /// The field of StudyFiles that names it, or "groups".
  std::string parameter;
  std::filesystem::path path;
};

/// What a front end knows and a result does not.
struct ReportOptions {
  /// A report names these without their directories, because it is meant to be shared.
  std::vector<ReportInput> inputs{};
  ParameterSpellings spellings{};
  /// Whether the tree was rerooted when it was read, for the methods section.
  bool midpoint_root = false;
  /// Appended to the footer, such as where the tables were written.
  std::string footer{};

  /// The file name of the `index`th input for `parameter`, or `fallback` if there is none.
  [[nodiscard]] std::string get_input_label(std::string_view parameter, std::size_t index,
                                            std::string fallback) const {
    for (const ReportInput& input : inputs) {
      if (input.parameter == parameter && index-- == 0) return format_file_label(input.path);
    }
    return fallback;
  }

  /// The message with parameters respelled, paths replaced by file names, and very long words truncated.
  [[nodiscard]] std::string format_message(std::string_view message) const {
    std::string result;
    while (!message.empty()) {
      std::string path;
      for (const ReportInput& input : inputs) {
        if (message.starts_with(input.path.native()) && input.path.native().size() > path.size())
          path = input.path;
      }
      // A path may contain spaces, and may follow a quote or a bracket.
      const std::size_t length =
          path.empty() ? std::max<std::size_t>(message.find_first_of(" '("), 1) : path.size();
      const std::string_view word = message.substr(0, length);
      if (path.empty()) {
        result += word.size() > 60 ? detail::report::abbreviate_id(word) : word;
      } else {
        result += format_file_label(path);
      }
      message.remove_prefix(std::min(length, message.size()));
    }
    return respell_parameters(result, spellings);
  }

 private:
  /// Different files with one name are numbered.
  [[nodiscard]] std::string format_file_label(const std::filesystem::path& file) const {
    std::vector<std::filesystem::path> same_name;
    for (const auto& [parameter, path] : inputs) {
      if (path.filename() == file.filename() && !std::ranges::contains(same_name, path))
        same_name.push_back(path);
    }
    if (same_name.size() < 2) return file.filename();
    return std::format("{} ({})", file.filename().string(),
                       std::ranges::find(same_name, file) - same_name.begin() + 1);
  }
};

/// An analysis's answer, as paragraphs of plain text.
using Summary = std::vector<std::string>;

}  // namespace lichen
