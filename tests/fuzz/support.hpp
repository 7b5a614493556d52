#pragma once

#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <print>
#include <string_view>

#include <sys/mman.h>
#include <unistd.h>

#include <lichen/core/execution.hpp>

/// Aborts unless `condition` holds, which makes libFuzzer save the input.
inline void check_invariant(bool condition, std::string_view invariant) {
  if (condition) return;
  std::println(stderr, "Invariant violated: {}", invariant);
  std::abort();
}

/// A file that exists only in memory, for the lifetime of this object.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : descriptor_(memfd_create("input", 0)) {
    check_invariant(write(descriptor_, content.data(), content.size()) == std::ssize(content),
                    "the input is stored");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

/// The result of `read`, or std::nullopt if it throws InputError. Any other exception is a failure.
template <std::invocable Read>
std::optional<std::invoke_result_t<Read>> try_input(const Read& read) {
  try {
    return read();
  } catch (const lichen::InputError&) {
    return std::nullopt;
  }
}

/// Each fuzzer defines this.
void test_input(std::string_view bytes);

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const lichen::ExecutionScope serial{{.threads = 1}};
  test_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
