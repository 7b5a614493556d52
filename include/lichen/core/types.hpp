#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/core/diagnostic.hpp>

namespace lichen {

/// The version of the library.
inline constexpr std::string_view version = "0.1.0";

/// Counts and indices. The same type as Eigen::Index.
using Index = std::ptrdiff_t;
/// A list of indices.
using Indices = std::vector<Index>;

/// The scalar types that models compute in.
template <class T>
concept Real = std::same_as<T, double> || std::same_as<T, float>;

/// The scalar of methods that need double precision. They are templates so that only callers compile them.
template <class T>
concept Double = std::same_as<T, double>;

namespace detail {

/// The parameter of a function that has no scalar type, and is a template so that only callers compile it.
template <class T>
concept Deferred = std::same_as<T, void>;

/// The serialised form of T (lichen/saved/form.hpp). A class befriends it to have private members saved.
template <class T>
struct SavedForm;

}  // namespace detail

/// 0, 1, ..., count - 1.
inline Indices all_indices(Index count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

/// The indices below `count` that satisfy `predicate`.
template <std::predicate<Index> Predicate>
Indices find_indices(Index count, const Predicate& predicate) {
  Indices indices;
  for (Index i = 0; i < count; ++i) {
    if (predicate(i)) indices.push_back(i);
  }
  return indices;
}

/// The items at `indices`, in that order.
template <std::copyable T>
std::vector<T> select(const std::vector<T>& items, std::span<const Index> indices) {
  std::vector<T> selected;
  selected.reserve(indices.size());
  for (const Index index : indices) selected.push_back(items.at(index));
  return selected;
}

}  // namespace lichen
