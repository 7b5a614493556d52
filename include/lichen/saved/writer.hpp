#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/saved/matrices.hpp>
#include <lichen/saved/numbers.hpp>

namespace lichen::detail::saved {

template <class T>
concept NumberArray = (is_instance<T, std::vector> && Number<typename T::value_type>) ||
                      std::same_as<T, Vector> || std::same_as<T, Eigen::VectorXf>;

/// Serialises values according to their SavedForm.
template <Double Scalar>
class Writer {
 public:
  template <std::move_constructible T>
  Json write(const T& value) {
    if constexpr (SavedByFields<T>) {
      Json map = Json::object();
      std::apply(
          [&](const auto&... field) { (map.emplace(field.name, write(std::invoke(field.get, value))), ...); },
          SavedForm<T>::fields());
      return map;
    } else if constexpr (SavedByConversion<T>) {
      return write(SavedForm<T>::to_stored(value));
    } else if constexpr (NumberArray<T>) {
      return pack_array(std::span(value.data(), static_cast<std::size_t>(value.size())));
    } else if constexpr (is_instance<T, std::vector>) {
      return write_list(value);
    } else if constexpr (is_instance<T, std::optional>) {
      return value ? write(*value) : Json();
    } else if constexpr (is_instance<T, std::variant>) {
      return std::visit([this](const auto& alternative) { return this->write_with_kind(alternative); },
                        value);
    } else {
      return value;
    }
  }

  /// A sample matrix is written once and referenced by index. That preserves shared storage, by which a
  /// kernel identifies its training samples.
  Json write(const BasicSampleMatrix<Scalar>& x) {
    const auto has_same_storage = [&](const BasicSampleMatrix<Scalar>& other) {
      return other.get_if_dense() == x.get_if_dense() && other.get_if_sparse() == x.get_if_sparse();
    };
    const auto index = std::ranges::find_if(samples_, has_same_storage) - samples_.begin();
    if (index == std::ssize(samples_)) samples_.push_back(x);
    return index;
  }

  /// A map whose only key is the kind of T.
  template <std::move_constructible T>
  Json write_with_kind(const T& value) {
    Json map = Json::object();
    map.emplace(SavedForm<T>::kind(), write(value));
    return map;
  }

  /// The sample matrices that were referenced, in index order.
  Json write_samples() {
    Json list = Json::array();
    for (const BasicSampleMatrix<Scalar>& x : samples_)
      list.push_back(x.get_if_dense() != nullptr ? write_with_kind(*x.get_if_dense())
                                                 : write_with_kind(*x.get_if_sparse()));
    return list;
  }

 private:
  template <std::move_constructible Item>
  Json write_list(const std::vector<Item>& items) {
    Json::array_t list(items.size());
    if constexpr (requires { SavedForm<Item>::in_parallel; }) {
      parallel_for(std::ssize(items), [&](Index i) { list[i] = write(items[i]); });
    } else {
      for (std::size_t i = 0; i < items.size(); ++i) list[i] = write(items[i]);
    }
    return list;
  }

  std::vector<BasicSampleMatrix<Scalar>> samples_;
};

}  // namespace lichen::detail::saved
