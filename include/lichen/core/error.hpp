#pragma once

#include <cmath>
#include <concepts>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <lichen/core/diagnostic.hpp>
#include <lichen/core/memory_limit.hpp>
#include <lichen/core/text.hpp>
#include <lichen/core/types.hpp>

namespace lichen {

/// Bad input. The message names the argument or file, the value, and the remedy where there is one.
class InputError : public std::invalid_argument {
 public:
  /// `what()` returns the diagnostic's message.
  explicit InputError(Diagnostic diagnostic)
      : std::invalid_argument(diagnostic.message), diagnostic_(std::move(diagnostic)) {}

  /// The kind of error.
  [[nodiscard]] DiagnosticCode code() const { return diagnostic_.code; }
  /// The argument or option field that is at fault.
  [[nodiscard]] const std::string& parameter() const { return diagnostic_.parameter; }
  /// The code, parameter and message together.
  [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

/// Thrown when the stop token of the current ExecutionScope has a stop request.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

namespace detail {

/// Out of line, so that a check adds only a branch and a call to its caller.
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_formatted(DiagnosticCode code,
                                                                   std::string_view parameter,
                                                                   std::string_view message,
                                                                   std::format_args arguments) {
  throw InputError({code, std::string(parameter), std::vformat(message, arguments)});
}

}  // namespace detail

/// Throws an InputError whose message is `std::format(message, arguments...)`.
template <std::formattable<char>... Arguments>
[[noreturn]] void throw_input_error(DiagnosticCode code, std::string_view parameter,
                                    std::format_string<const Arguments&...> message,
                                    const Arguments&... arguments) {
  detail::throw_formatted(code, parameter, message.get(), std::make_format_args(arguments...));
}

/// Throws that InputError unless `condition` holds. The message is formatted only on failure.
template <std::formattable<char>... Arguments>
void require(bool condition, DiagnosticCode code, std::string_view parameter,
             std::format_string<const Arguments&...> message, const Arguments&... arguments) {
  if (!condition) [[unlikely]] {
    detail::throw_formatted(code, parameter, message.get(), std::make_format_args(arguments...));
  }
}

/// Throws `out_of_range` unless `value` is finite and above 0.
inline void require_positive(std::string_view parameter, double value) {
  require(std::isfinite(value) && value > 0, DiagnosticCode::out_of_range, parameter,
          "`{}` is {:g}, expected a positive number", parameter, value);
}

/// Throws `out_of_range` unless `low <= value <= high`.
template <std::totally_ordered T>
void require_between(std::string_view parameter, T value, std::type_identity_t<T> low,
                     std::type_identity_t<T> high) {
  require(value >= low && value <= high, DiagnosticCode::out_of_range, parameter,
          "`{}` is {}, expected a value from {} to {}", parameter, value, low, high);
}

/// Throws `size_mismatch` unless `size == expected`. `unit` is plural, such as "rows".
inline void require_size(std::string_view parameter, std::string_view unit, Index size, Index expected) {
  require(size == expected, DiagnosticCode::size_mismatch, parameter, "`{}` has {} {}, expected {}",
          parameter, size, unit, expected);
}

/// Throws `insufficient_memory` if `job` needs more bytes than this process may use.
inline void require_memory(std::string_view parameter, double bytes, std::string_view job,
                           std::string_view remedy) {
  static const double limit = detail::get_memory_limit();
  require(bytes <= limit, DiagnosticCode::insufficient_memory, parameter,
          "{} needs about {:g} GB of memory, and the limit is {:g} GB. {}", job, std::ceil(bytes / 1e8) / 10,
          std::floor(limit / 1e8) / 10, remedy);
}

}  // namespace lichen
