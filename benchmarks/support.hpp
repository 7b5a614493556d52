#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include <benchmark/benchmark.h>

#include <lichen/linalg/matrix.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/// The path of a reference data file, which may not exist.
inline std::filesystem::path get_shared_path(const std::string& name) {
  const char* const directory = std::getenv("LICHEN_SHARED");
  return std::filesystem::path(directory != nullptr ? directory : LICHEN_SOURCE_DIR "/../shared") / name;
}

/// The directory that the scripts in peers/ read, or null if they did not start this benchmark.
inline const char* get_peer_directory() { return std::getenv("LICHEN_PEER_FOLDER"); }

/// A file that passes a benchmark's inputs or results to peers/. It is not open without a peer directory.
inline std::ofstream open_peer_file(const std::string& name) {
  const char* const directory = get_peer_directory();
  if (directory == nullptr) return {};
  return {std::filesystem::path(directory) / name, std::ios::binary};
}

/// Writes binary doubles: the row count, and then the values in column-major order.
inline void write_peer_matrix(const std::string& name, const lichen::Matrix& values) {
  const auto row_count = static_cast<double>(values.rows());
  open_peer_file(name)
      .write(reinterpret_cast<const char*>(&row_count), sizeof row_count)
      .write(reinterpret_cast<const char*>(values.data()), values.size() * std::streamsize{sizeof row_count});
}

/// The peak resident set size of this process, including the inputs.
inline double read_peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string token;
  double kilobytes = 0;
  while (status >> token && token != "VmHWM:") {
  }
  status >> kilobytes;
  return kilobytes / 1024;
}

/// Resets the peak to the current resident set size, and returns that in megabytes.
inline double reset_peak_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  std::ofstream("/proc/self/clear_refs") << 5;
  return read_peak_megabytes();
}

/// The peak is process-wide, so run one benchmark at a time to attribute it.
inline void report_peak_memory(benchmark::State& state) { state.counters["peak_MB"] = read_peak_megabytes(); }

/// Runs a benchmark on one thread and on two, with the thread count as its argument.
inline void use_one_and_two_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->Unit(benchmark::kMillisecond)->UseRealTime();
}
