#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/saved/unifrac.hpp>

// The saved forms of the double-precision kernels.

namespace lichen::detail {

template <Double Scalar>
struct SavedForm<BasicLinearKernel<Scalar>> {
  static std::string kind() { return "linear"; }
  static std::tuple<> fields() { return {}; }
};

template <Double Scalar>
struct SavedForm<BasicConstantKernel<Scalar>> {
  static std::string kind() { return "constant"; }
  static std::tuple<> fields() { return {}; }
};

template <Profile P>
struct SavedForm<StationaryKernel<P>> {
  static std::string kind() { return StationaryKernel<P>{}.name(); }
  static auto fields() { return std::tuple(Field{"lengthscale", &StationaryKernel<P>::lengthscale}); }
};

template <Profile P>
struct SavedForm<ArdKernel<P>> {
  static std::string kind() { return ArdKernel<P>{}.name(); }
  static auto fields() { return std::tuple(Field{"lengthscales", &ArdKernel<P>::lengthscales}); }
};

template <Double Scalar>
struct SavedForm<BasicKernelSum<Scalar>> {
  using T = BasicKernelSum<Scalar>;
  static std::string kind() { return "sum"; }
  static auto fields() {
    return std::tuple(Field{"first", &T::first}, Field{"second", &T::second}, Field{"weight", &T::weight});
  }
};

template <Double Scalar>
struct SavedForm<BasicKernelProduct<Scalar>> {
  using T = BasicKernelProduct<Scalar>;
  static std::string kind() { return "product"; }
  static auto fields() { return std::tuple(Field{"first", &T::first}, Field{"second", &T::second}); }
};

template <Double Scalar>
struct SavedForm<BasicPrecomputedKernel<Scalar>> {
  using T = BasicPrecomputedKernel<Scalar>;
  static std::string kind() { return "precomputed"; }
  static const BasicMatrix<Scalar>& get_gram(const T& kernel) { return *kernel.gram_; }
  static auto fields() { return std::tuple(Field{"gram", get_gram}, Field{"name", &T::name}); }
};

template <>
struct SavedForm<Alphabet> : SavedByName<alphabet_names> {};

/// The similarity matrix is quadratic in the number of sequences, so it is recomputed on loading.
template <Double Scalar>
struct SavedForm<BasicAbundanceKernel<Scalar>> {
  using T = BasicAbundanceKernel<Scalar>;
  static std::string kind() { return "string"; }
  static auto fields() {
    return std::tuple(
        Field{"similarity", &T::name},
        Field{"sequences", [](const T& kernel) { return kernel.sequences_->texts(); }},
        Field{"alphabet", [](const T& kernel) { return kernel.sequences_->alphabet(); }},
        Field{"normalise", [](const T& kernel) { return kernel.similarity_.options().normalise; }});
  }
  static T make(const std::string& name, const std::vector<std::string>& texts, Alphabet alphabet,
                bool normalise) {
    const std::optional<StringKernel> similarity = parse_string_kernel(name);
    require(similarity.has_value(), DiagnosticCode::unknown_name, "model", "unknown string kernel '{}'",
            name);
    return T(*similarity, Sequences(texts, alphabet), {normalise}).precomputed();
  }
};

template <Double Scalar>
struct SavedForm<BasicAnyKernel<Scalar>> {
  using T = BasicAnyKernel<Scalar>;
  using BuiltIn =
      std::variant<BasicLinearKernel<Scalar>, BasicConstantKernel<Scalar>, BasicRbfKernel<Scalar>,
                   BasicMatern12Kernel<Scalar>, BasicMatern32Kernel<Scalar>, BasicMatern52Kernel<Scalar>,
                   BasicRbfArdKernel<Scalar>, BasicMatern12ArdKernel<Scalar>, BasicMatern32ArdKernel<Scalar>,
                   BasicMatern52ArdKernel<Scalar>, BasicAbundanceKernel<Scalar>, BasicUniFracKernel<Scalar>,
                   BasicUnclippedUniFracKernel<Scalar>, BasicPrecomputedKernel<Scalar>,
                   BasicKernelSum<Scalar>, BasicKernelProduct<Scalar>>;

  template <std::size_t Alternative = 0>
  static BuiltIn to_stored(const T& kernel) {
    if constexpr (Alternative == std::variant_size_v<BuiltIn>) {
      throw_input_error(DiagnosticCode::unsupported_format, "kernel",
                        "kernel '{}' is user-defined, and only models with built-in kernels can be saved",
                        kernel.name());
    } else {
      const auto* concrete = kernel.template get_if<std::variant_alternative_t<Alternative, BuiltIn>>();
      return concrete != nullptr ? BuiltIn(std::in_place_index<Alternative>, *concrete)
                                 : to_stored<Alternative + 1>(kernel);
    }
  }
  static T make(const BuiltIn& kernel) {
    return std::visit([](const auto& concrete) { return T(concrete); }, kernel);
  }
};

}  // namespace lichen::detail
