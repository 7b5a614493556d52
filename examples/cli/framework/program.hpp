#pragma once

#include <string>
#include <vector>

#include "cli/framework/command.hpp"

namespace lichen::cli {

struct Program {
  std::string name;
  std::string purpose;
  std::vector<Command> commands;
  /// Follows the list of commands in --help.
  std::string quick_start{};
  /// Follows the word "Example" in each command's --help.
  std::string example_note{};
};

/// Runs the command that the arguments name, prints its summary or its error, and returns the exit code.
int run_program(Program program, int argc, char** argv);

}  // namespace lichen::cli
