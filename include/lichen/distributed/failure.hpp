#pragma once

#include <cstdint>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/core/error.hpp>
#include <lichen/distributed/record.hpp>

namespace lichen {

/// An exception in a form that can be sent to another process.
struct Failure {
  /// The type of the exception.
  enum class Kind {
    input,      ///< InputError.
    cancelled,  ///< Cancelled.
    memory,     ///< std::bad_alloc.
    other       ///< Any other type.
  };

  Kind kind = Kind::other;                              ///< The type of the exception.
  std::string message{};                                ///< Its message.
  DiagnosticCode code = DiagnosticCode::invalid_value;  ///< InputError::code, if `kind` is `input`.
  std::string parameter{};                              ///< InputError::parameter, if `kind` is `input`.

  /// Captures the exception that is being handled.
  static Failure from_current_exception() {
    try {
      throw;
    } catch (const InputError& error) {
      return {Kind::input, error.what(), error.code(), error.parameter()};
    } catch (const Cancelled& error) {
      return {Kind::cancelled, error.what()};
    } catch (const std::bad_alloc&) {
      return {Kind::memory, "out of memory. Use fewer samples, features or threads",
              DiagnosticCode::insufficient_memory};
    } catch (const std::exception& error) {
      return {Kind::other, error.what()};
    } catch (...) {
      return {Kind::other, "exception of a type that is not derived from std::exception"};
    }
  }

  /// The inverse of `to_bytes`.
  static Failure from_bytes(std::string_view bytes) {
    const detail::ItemRecord record = detail::ItemRecord::pop_from(bytes).value();
    return {static_cast<Kind>(record.tag), std::string(bytes), static_cast<DiagnosticCode>(record.item),
            std::string(record.payload)};
  }

  /// Serialises all fields, for a process of the same build.
  [[nodiscard]] std::string to_bytes() const {
    std::string bytes;
    detail::ItemRecord{static_cast<std::uint64_t>(kind), std::to_underlying(code), parameter}.append_to(
        bytes);
    return bytes + message;
  }

  /// The code, parameter and message together.
  [[nodiscard]] Diagnostic diagnostic() const { return {code, parameter, message}; }

  /// Throws an exception of the type that `kind` names, or std::runtime_error.
  [[noreturn]] void rethrow() const {
    if (kind == Kind::input) throw InputError(diagnostic());
    if (kind == Kind::cancelled) throw Cancelled{};
    if (kind == Kind::memory) throw std::bad_alloc{};
    throw std::runtime_error(message);
  }

  /// 2 for an InputError, and otherwise 1.
  [[nodiscard]] int exit_code() const { return kind == Kind::input ? 2 : 1; }
};

}  // namespace lichen
