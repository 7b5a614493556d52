#include <algorithm>
#include <sstream>

#include <CLI/CLI.hpp>

#include <lichen/io/join.hpp>

#include "cli/framework/usage.hpp"

namespace lichen::cli {
namespace {

/// Help fits a terminal of 100 columns, of which the options' names take 30.
constexpr std::size_t help_width = 99;
constexpr std::size_t help_indent = 30;

/// Breaks lines before a `separator`, whose first space becomes `line_break`.
std::string wrap_text(std::string_view text, std::size_t width, std::string_view separator = " ",
                      std::string_view line_break = "\n") {
  std::string lines;
  while (text.size() > width && text.rfind(separator, width) != std::string_view::npos) {
    const std::size_t end = text.rfind(separator, width);
    lines.append(text.substr(0, end)).append(line_break);
    text.remove_prefix(end + 1);
  }
  return lines.append(text);
}

std::string format_flag(const Option& option) { return "--" + option.name; }

/// Counts and missing values are checked after parsing, for more specific messages than CLI11's.
void declare_option(CLI::App& parser, const Option& option, const std::string& heading) {
  const std::string help = wrap_text(option.default_value.empty()
                                         ? option.help
                                         : std::format("{} (default {})", option.help, option.default_value),
                                     help_width - help_indent);
  if (option.form == Option::Form::flag) {
    parser.add_flag(format_flag(option), help)->disable_flag_override()->group(heading);
    return;
  }
  CLI::Option* const declared = parser.add_option(format_flag(option), help)->group(heading);
  declared->type_name(option.placeholder)->take_all();
  if (option.form == Option::Form::list) declared->delimiter(',');
}

void declare_command(CLI::App& root, const Program& program, const Command& command, const Options& common) {
  CLI::App& parser = *root.add_subcommand(command.name, wrap_text(command.purpose, help_width - help_indent));
  parser.group("Commands")->set_help_flag();
  parser.footer(std::format(
      "{}Example{}:\n  {}", command.details.empty() ? "" : wrap_text(command.details, help_width) + "\n\n",
      program.example_note, wrap_text(command.example, help_width - 6, " --", " \\\n    ")));
  for (const Option& option : command.required + Options{common[0]})
    declare_option(parser, option, "Required");
  for (const Option& option : command.optional) declare_option(parser, option, "Options");
  for (const Option& option : std::span(common).subspan(1))
    declare_option(parser, option, "For every command");
  parser.set_help_flag("-h,--help", "Print this help")->group("For every command");
}

std::string suggest_name(const std::string& argument, const Values& names) {
  const std::optional<std::string> match = detail::find_near_match(argument, names);
  return match ? std::format(" Did you mean {}?", *match) : "";
}

[[noreturn]] void throw_unknown_argument(const std::string& argument, const Program& program,
                                         const Command& command, const Options& common) {
  require(argument.starts_with('-'), DiagnosticCode::invalid_value, "argv",
          "'{}' belongs to no option. Put an option before each file, commas between the items of a list, "
          "and quotes around a name with spaces",
          argument);
  const std::string name = argument.substr(0, argument.find('='));
  Values owners;
  for (const Command& other : program.commands) {
    if (std::ranges::contains(other.required + other.optional, name, format_flag))
      owners.push_back(other.name);
  }
  require(owners.empty(), DiagnosticCode::unknown_name, name, "{} takes no {}. It is an option of {}",
          command.name, name, detail::format_list(owners));
  Values names;
  for (const Option& option : command.required + command.optional + common)
    names.push_back(format_flag(option));
  throw_input_error(DiagnosticCode::unknown_name, name, "{} has no option {}.{} Add --help to see them",
                    command.name, name, suggest_name(name, names));
}

void read_values(const CLI::App& parser, Options& options) {
  for (Option& option : options) {
    const std::string flag = format_flag(option);
    option.values = parser.get_option(flag)->results();
    for (const std::string& value : option.values) {
      require(!value.empty(), DiagnosticCode::missing_value, option.name, "{} was given an empty value",
              flag);
      require(!value.starts_with("--"), DiagnosticCode::missing_value, option.name,
              "{0} needs a value: {0} {1}", flag, option.placeholder);
    }
    require(option.form != Option::Form::single || option.values.size() <= 1, DiagnosticCode::duplicate_name,
            option.name, "give {} only once", flag);
  }
}

}  // namespace

std::expected<const Command*, std::string> parse_command_line(Program& program, Options& common, int argc,
                                                              char** argv) {
  CLI::App root(program.purpose, program.name);
  root.set_version_flag("--version", std::format("lichen {}", version));
  root.require_subcommand(0, 1)->allow_extras();
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  root.footer(std::format("{} COMMAND --help explains a command.{}", program.name, program.quick_start));
  Values names;
  for (const Command& command : program.commands) {
    declare_command(root, program, command, common);
    names.push_back(command.name);
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    root.exit(request, text);
    return std::unexpected(text.str());
  } catch (const CLI::ParseError& error) {
    throw_input_error(DiagnosticCode::invalid_value, "argv", "{}. Add --help to see the options",
                      error.what());
  }
  if (const Values extra = root.remaining(); !extra.empty()) {
    throw_input_error(DiagnosticCode::unknown_name, "command",
                      "'{}' is not a command.{} Run {} --help to see them", extra[0],
                      suggest_name(extra[0], names), program.name);
  }
  require(!root.get_subcommands().empty(), DiagnosticCode::missing_input, "command",
          "name a command, such as {}. Run {} --help to see them", names[0], program.name);

  const CLI::App& parser = *root.get_subcommands().front();
  Command& command = *std::ranges::find(program.commands, parser.get_name(), &Command::name);
  for (Options* options : {&command.required, &command.optional, &common}) read_values(parser, *options);
  if (const Values extra = parser.remaining(); !extra.empty())
    throw_unknown_argument(extra[0], program, command, common);
  Values missing;
  for (const Option& option : command.required + Options{common[0]}) {
    if (option.values.empty()) missing.push_back(std::format("--{} {}", option.name, option.placeholder));
  }
  require(missing.empty(), DiagnosticCode::missing_input, "argv", "{} needs {}. Add --help to see an example",
          command.name, detail::format_list(missing));
  return &command;
}

}  // namespace lichen::cli
