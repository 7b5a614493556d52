#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include <lichen/core/error.hpp>

// Parsers do not know which file they read. They throw with the parameter "path", and each public reader
// replaces it and adds the file name through annotate_errors.

namespace lichen::detail {

/// Returns `action()`. An InputError is rethrown with `parameter`, and with `source` before its message.
template <std::invocable Action>
std::invoke_result_t<Action> annotate_errors(std::string_view source, std::string_view parameter,
                                             const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw_input_error(error.code(), parameter, "{}: {}", source, std::string_view(error.what()));
  }
}

[[noreturn]] inline void throw_corrupt_file(std::string_view format) {
  throw_input_error(DiagnosticCode::corrupt_file, "path",
                    "the {} file is corrupt or truncated. Copy or export it again", format);
}

[[noreturn]] inline void throw_formats_not_linked(std::string_view format, std::string_view remedy) {
  throw_input_error(DiagnosticCode::formats_not_linked, "path",
                    "the file is {}. {}, or link the CMake target lichen::formats, which reads it", format,
                    remedy);
}

}  // namespace lichen::detail
