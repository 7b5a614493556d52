#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <lichen/linalg/sample_matrix.hpp>

// SavedForm<T> defines the representation of a T in a model file, for both writing and reading. It has either
//
//     fields()           a tuple of Field, which is serialised as a map, or
//     to_stored(value)   a conversion to another serialisable type.
//
// On reading, the values are passed to `make`, which must reject everything that would be unsafe to use, and
// may take LoadOptions as its first parameter. Without `make`, they initialise a T, or are assigned to the
// members of `make_default()`, and the result is passed to `check` if it exists. An alternative of a variant
// also has a `kind()`, which is its tag.

namespace lichen {

/// Options of load_model and load_fit.
struct LoadOptions {
  /// The mean function of a Gaussian process that was fitted with one, since a file cannot store code.
  std::function<Vector(const SampleMatrix& x)> mean{};
  /// The maximum number of features, and of rows or columns of any matrix, that a file may declare.
  Index max_dimension = 20'000'000;
};

namespace detail {

/// `get` is a pointer to a member, or a function of the object.
template <std::copy_constructible Get>
struct Field {
  const char* name;
  Get get;
  /// Set if files of an earlier version lack the field, which is then value-initialised.
  bool is_optional = false;
};

template <class T>
concept SavedByFields = requires { SavedForm<T>::fields(); };

template <class T>
concept SavedByConversion = requires(const T& value) { SavedForm<T>::to_stored(value); };

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;

template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

/// Stores an enumerator as its name.
template <const auto& ValueNames>
struct SavedByName {
  using Value = decltype(ValueNames.parse(""));
  static std::string to_stored(Value value) { return std::string(ValueNames[value]); }
  static Value make(const std::string& name) { return ValueNames.parse(name); }
};

/// The `member` of each item.
template <std::copyable Item, std::copyable Member>
std::vector<Member> extract_members(const std::vector<Item>& items, Member Item::* member) {
  std::vector<Member> members;
  members.reserve(items.size());
  for (const Item& item : items) members.push_back(item.*member);
  return members;
}

inline void require_dimension(Index size, const LoadOptions& options) {
  require(size >= 0, DiagnosticCode::malformed_file, "model", "a dimension is {}, expected at least 0", size);
  require(size <= options.max_dimension, DiagnosticCode::limit_exceeded, "max_dimension",
          "a dimension is {}, expected at most `max_dimension` = {}", size, options.max_dimension);
}

/// `name` describes the matrix in the message.
inline void require_shape(std::string_view name, const Matrix& matrix, Index row_count, Index column_count) {
  require(matrix.rows() == row_count && matrix.cols() == column_count, DiagnosticCode::size_mismatch, "model",
          "{} is {} x {}, expected {} x {}", name, matrix.rows(), matrix.cols(), row_count, column_count);
}

}  // namespace detail
}  // namespace lichen
