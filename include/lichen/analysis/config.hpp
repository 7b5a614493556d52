#pragma once

#include <concepts>

#include <lichen/core/random.hpp>

// Each analysis has its definitions in impl/, which its header includes. A large project can compile them
// once: it defines LICHEN_SEPARATE_COMPILATION everywhere, and includes the headers of impl/ in one source
// file.

#ifdef LICHEN_SEPARATE_COMPILATION
#define LICHEN_INLINE
#else
/// Marks the functions that LICHEN_SEPARATE_COMPILATION moves out of the headers.
#define LICHEN_INLINE inline
#endif

namespace lichen {

/// The significance level of every claim in a summary or report.
inline constexpr double significance_level = 0.05;

namespace detail {

/// An analysis has one seed, which overrides those of the options nested in its own.
template <class Options>
  requires std::same_as<decltype(Options::seed), Seed>
Options replace_seed(Options options, Seed seed) {
  options.seed = seed;
  return options;
}

}  // namespace detail

}  // namespace lichen
