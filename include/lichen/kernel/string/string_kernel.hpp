#pragma once

#include <algorithm>
#include <concepts>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/number.hpp>

// The string kernels of Leslie and others (2002, 2003). Each is the inner product of two sequences' counts.

namespace lichen {

/// Counts k-mers.
struct Spectrum {
  int k = 20;
};

/// Counts, for every possible k-mer, the windows within `mismatches` substitutions of it.
struct Mismatch {
  int k = 7;
  int mismatches = 1;
};

/// Counts (k-mer, gap, k-mer) for each gap from 0 to `max_gap`.
struct GappyPair {
  int k = 5;
  int max_gap = 2;
};

/// A string kernel chosen at run time.
using StringKernel = std::variant<Spectrum, Mismatch, GappyPair>;

/// StringKernel or one of its alternatives. Passing an alternative compiles only that one's algorithm.
template <class K>
concept StringKernelType = std::same_as<K, Spectrum> || std::same_as<K, Mismatch> ||
                           std::same_as<K, GappyPair> || std::same_as<K, StringKernel>;

/// The largest k of Spectrum and GappyPair.
inline constexpr int max_kmer_length = 1000;
/// The largest k of Mismatch.
inline constexpr int max_mismatch_length = 64;
/// The largest `max_gap` of GappyPair.
inline constexpr int max_pair_gap = 100;

/// The kernel's k.
inline int get_kmer_length(const StringKernel& kernel) {
  if (const auto* mismatch = std::get_if<Mismatch>(&kernel)) return mismatch->k;
  if (const auto* gappy = std::get_if<GappyPair>(&kernel)) return gappy->k;
  return std::get<Spectrum>(kernel).k;
}

/// "spectrum:20", "mismatch:7:1" or "gappy:5:2".
inline std::string format_kernel_name(const StringKernel& kernel) {
  const int k = get_kmer_length(kernel);
  if (const auto* mismatch = std::get_if<Mismatch>(&kernel))
    return std::format("mismatch:{}:{}", k, mismatch->mismatches);
  if (const auto* gappy = std::get_if<GappyPair>(&kernel))
    return std::format("gappy:{}:{}", k, gappy->max_gap);
  return std::format("spectrum:{}", k);
}

namespace detail {

inline void validate_string_kernel(const StringKernel& kernel) {
  const std::string name = format_kernel_name(kernel);
  const auto require_in_range = [&](char symbol, int value, int min, int max) {
    require(value >= min && value <= max, DiagnosticCode::out_of_range, "kernel",
            "kernel '{}' has {} = {}, expected a value from {} to {}", name, symbol, value, min, max);
  };
  const auto* mismatch = std::get_if<Mismatch>(&kernel);
  require_in_range('K', get_kmer_length(kernel), 1,
                   mismatch != nullptr ? max_mismatch_length : max_kmer_length);
  if (mismatch != nullptr) require_in_range('M', mismatch->mismatches, 0, mismatch->k - 1);
  if (const auto* gappy = std::get_if<GappyPair>(&kernel))
    require_in_range('G', gappy->max_gap, 0, max_pair_gap);
}

}  // namespace detail

/// The inverse of format_kernel_name(). Empty if `name` is not of a string kernel's family. Throws if it is,
/// but is malformed.
inline std::optional<StringKernel> parse_string_kernel(std::string_view name) {
  if (name.contains('+') || name.contains('*')) return std::nullopt;  // A sum or a product.
  const std::string_view family = name.substr(0, name.find(':'));
  if (family != "spectrum" && family != "mismatch" && family != "gappy") return std::nullopt;
  const std::string_view arguments = name.substr(std::min(name.size(), family.size() + 1));
  const std::size_t colon = arguments.find(':');
  const bool has_second = colon != std::string_view::npos;
  const std::optional<int> k = parse_number<int>(arguments.substr(0, colon));
  const std::optional<int> second = has_second ? parse_number<int>(arguments.substr(colon + 1)) : 0;
  require(k && second && has_second == (family != "spectrum"), DiagnosticCode::invalid_value, "kernel",
          "cannot parse kernel '{}', expected spectrum:K, mismatch:K:M or gappy:K:G with integers, such as "
          "spectrum:20",
          name);
  StringKernel kernel = Spectrum{*k};
  if (family == "mismatch") kernel = Mismatch{*k, *second};
  if (family == "gappy") kernel = GappyPair{*k, *second};
  detail::validate_string_kernel(kernel);
  return kernel;
}

/// The 61 kernels that Ish-Horowicz (2022, chapter 5) searches.
inline std::vector<StringKernel> make_string_kernel_grid() {
  std::vector<StringKernel> grid;
  for (int k = 2; k <= 20; ++k) grid.emplace_back(Spectrum{k});
  for (int k = 2; k <= 7; ++k) {
    for (int mismatches = 1; mismatches <= 3 && mismatches < k; ++mismatches)
      grid.emplace_back(Mismatch{k, mismatches});
  }
  for (int k = 2; k <= 10; ++k) {
    for (int gap = 1; gap <= 3; ++gap) grid.emplace_back(GappyPair{k, gap});
  }
  return grid;
}

}  // namespace lichen
