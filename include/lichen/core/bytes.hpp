#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// Object representations of arrays. They are valid only between processes of the same build.

namespace lichen {
namespace detail {

/// A number, or a struct of numbers.
template <class T>
concept PlainValue =
    std::is_trivially_copyable_v<T> && std::default_initializable<T> && !std::is_pointer_v<T>;

template <class Array>
using ArrayElement = std::remove_cvref_t<decltype(*std::declval<const Array&>().data())>;

/// False for an Eigen block or map, which may be strided.
template <class Array>
concept OwnsStorage =
    !requires { typename Array::PlainObject; } || std::same_as<typename Array::PlainObject, Array>;

}  // namespace detail

/// Contiguous, trivially copyable values: a std::vector, a std::array, or an Eigen vector or matrix (not a
/// block).
template <class Array>
concept PlainArray = detail::PlainValue<detail::ArrayElement<Array>> && detail::OwnsStorage<Array> &&
                     requires(const Array& array) { array.size(); };

namespace detail {

template <PlainArray Array>
std::string_view view_bytes(const Array& array) {
  return {reinterpret_cast<const char*>(array.data()),
          static_cast<std::size_t>(array.size()) * sizeof(ArrayElement<Array>)};
}

template <PlainValue Value>
std::vector<Value> copy_from_bytes(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

}  // namespace detail
}  // namespace lichen
