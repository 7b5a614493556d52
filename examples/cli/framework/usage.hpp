#pragma once

#include <expected>
#include <string>

#include "cli/framework/program.hpp"

namespace lichen::cli {

/// Fills in the `values` of the named command's options and of `common`, whose first option is required. For
/// --help and --version it returns their text in place of a command. A usage error throws InputError.
std::expected<const Command*, std::string> parse_command_line(Program& program, Options& common, int argc,
                                                              char** argv);

}  // namespace lichen::cli
