#pragma once

#include <tuple>

#include <lichen/saved/form.hpp>
#include <lichen/stats/standardise.hpp>

namespace lichen::detail {

template <>
struct SavedForm<Standardisation> {
  using T = Standardisation;
  static auto fields() { return std::tuple(Field{"mean", &T::mean}, Field{"sd", &T::sd}); }
  static void check(const T& scale) { require_positive("sd", scale.sd); }
};

}  // namespace lichen::detail
