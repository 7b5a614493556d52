#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/saved/writer.hpp>

namespace lichen::detail::saved {

/// The tag of a variant: the only key of the map that contains its alternative.
inline std::string get_kind(const Json& json) {
  require(json.is_object() && json.size() == 1, DiagnosticCode::malformed_file, "model",
          "a value has no kind, expected a map with 1 key");
  return json.begin().key();
}

/// The inverse of Writer. Throws InputError or Json::exception for input that a Writer cannot produce.
template <Double Scalar>
class Reader {
 public:
  Reader(const Json& samples, LoadOptions options) : options_(std::move(options)) {
    for (const Json& item : samples.get_ref<const Json::array_t&>())
      samples_.push_back(make_sample_matrix<Scalar>(read<StoredSamples<Scalar>>(item)));
  }

  template <std::move_constructible T>
  [[nodiscard]] T read(const Json& json) const {
    if constexpr (SavedByFields<T>) {
      return std::apply([&](const auto&... field) { return construct<T>(read_field<T>(json, field)...); },
                        SavedForm<T>::fields());
    } else if constexpr (SavedByConversion<T>) {
      return construct<T>(
          read<std::remove_cvref_t<decltype(SavedForm<T>::to_stored(std::declval<T>()))>>(json));
    } else if constexpr (std::same_as<T, BasicSampleMatrix<Scalar>>) {
      const auto index = read<Index>(json);
      require(index >= 0 && index < std::ssize(samples_), DiagnosticCode::out_of_range, "model",
              "the model refers to sample matrix {}, but the file has {}", index, std::ssize(samples_));
      return samples_[index];
    } else if constexpr (NumberArray<T>) {
      return read_numbers<T>(json);
    } else if constexpr (is_instance<T, std::vector>) {
      T items;
      for (const Json& item : json.get_ref<const Json::array_t&>())
        items.push_back(read<typename T::value_type>(item));
      return items;
    } else if constexpr (is_instance<T, std::optional>) {
      return json.is_null() ? T() : T(read<typename T::value_type>(json));
    } else if constexpr (is_instance<T, std::variant>) {
      return read_alternative<T>(get_kind(json), json.front());
    } else {
      if constexpr (std::integral<T> && !std::same_as<T, bool>) require_integer<T>(json);
      return json.get<T>();
    }
  }

 private:
  template <std::integral T>
  static void require_integer(const Json& json) {
    require(json.is_number_unsigned()
                ? std::in_range<T>(json.get<std::uint64_t>())
                : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
            DiagnosticCode::malformed_file, "model", "a value is not an integer from {} to {}",
            std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  }

  template <NumberArray T>
  static T read_numbers(const Json& json) {
    std::vector<typename T::value_type> values = unpack_array<typename T::value_type>(json);
    if constexpr (is_instance<T, std::vector>) {
      return values;
    } else {
      return Eigen::Map<const T>(values.data(), std::ssize(values));
    }
  }

  template <std::move_constructible T, std::invocable<const T&> Get>
  [[nodiscard]] std::remove_cvref_t<std::invoke_result_t<Get, const T&>> read_field(
      const Json& map, const Field<Get>& field) const {
    using Value = std::remove_cvref_t<std::invoke_result_t<Get, const T&>>;
    if constexpr (std::default_initializable<Value>) {
      if (field.is_optional && !map.contains(field.name)) return Value{};
    }
    return read<Value>(map.at(field.name));
  }

  template <std::move_constructible Variant, std::size_t AlternativeIndex = 0>
  [[nodiscard]] Variant read_alternative(const std::string& kind, const Json& json) const {
    if constexpr (AlternativeIndex == std::variant_size_v<Variant>) {
      throw_input_error(DiagnosticCode::unknown_name, "model", "the kind '{}' is unknown", kind);
    } else {
      using Alternative = std::variant_alternative_t<AlternativeIndex, Variant>;
      if (kind != SavedForm<Alternative>::kind())
        return read_alternative<Variant, AlternativeIndex + 1>(kind, json);
      return Variant(std::in_place_index<AlternativeIndex>, read<Alternative>(json));
    }
  }

  template <std::move_constructible T, std::move_constructible... Values>
  [[nodiscard]] T construct(Values&&... values) const {
    using Form = SavedForm<T>;
    if constexpr (requires { Form::make(options_, std::forward<Values>(values)...); }) {
      return Form::make(options_, std::forward<Values>(values)...);
    } else if constexpr (requires { &Form::make; }) {
      return Form::make(std::forward<Values>(values)...);
    } else {
      T value = initialise_members<T>(std::forward<Values>(values)...);
      if constexpr (requires { Form::check(value); }) Form::check(value);
      return value;
    }
  }

  template <std::move_constructible T, std::move_constructible... Values>
  static T initialise_members(Values&&... values) {
    if constexpr (requires { SavedForm<T>::make_default(); }) {
      T value = SavedForm<T>::make_default();
      std::apply([&](const auto&... field) { ((value.*field.get = std::forward<Values>(values)), ...); },
                 SavedForm<T>::fields());
      return value;
    } else {
      return T{std::forward<Values>(values)...};
    }
  }

  LoadOptions options_;
  std::vector<BasicSampleMatrix<Scalar>> samples_;
};

}  // namespace lichen::detail::saved
