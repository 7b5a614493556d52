#pragma once

#include <cmath>

#include <lichen/linalg/matrix.hpp>

/// sin(0.7 i^2) for consecutive i: pseudorandom values that a fixture's script can reproduce in any language.
inline lichen::Vector make_pseudorandom_vector(lichen::Index first, lichen::Index count) {
  lichen::Vector values(count);
  for (lichen::Index i = 0; i < count; ++i)
    values[i] = std::sin(0.7 * static_cast<double>((first + i) * (first + i)));
  return values;
}
