#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include <lichen/saved/compositional.hpp>
#include <lichen/saved/ensemble.hpp>
#include <lichen/saved/forest.hpp>
#include <lichen/saved/gp.hpp>
#include <lichen/saved/lasso.hpp>
#include <lichen/saved/network.hpp>

namespace lichen {

/// A fitted model of any kind that a model file can contain.
using AnyFit = std::variant<GpFit, GpClassifierFit, ForestFit, NetworkFit<float>, NetworkFit<double>,
                            LassoFit, CompositionalFit, EnsembleFit>;

/// The contents of a model file.
struct SavedModel {
  /// The fitted model.
  AnyFit fit;
  /// Unset if the fit was saved without one. The model then predicts only from matrices, not from a study.
  std::optional<Recipe> recipe{};

  /// The kind of model as the file names it, such as "forest".
  [[nodiscard]] std::string kind() const {
    return std::visit([]<SavableFit Fit>(const Fit& /*fit*/) { return detail::SavedForm<Fit>::kind(); }, fit);
  }

  /// The recipe. Throws `missing_input` if the model was saved without one.
  [[nodiscard]] const Recipe& study_recipe() const {
    require(
        recipe.has_value(), DiagnosticCode::missing_input, "model",
        "the model was saved without a recipe, so its feature IDs are unknown. Pass save_model the recipe "
        "of the prepared dataset");
    return *recipe;
  }
};

namespace detail::saved {

template <Double Scalar = double>
SavedModel read_any_model(const Reader<Scalar>& reader, const Json& document) {
  return {reader.template read<AnyFit>(document.at("model")),
          reader.template read<std::optional<Recipe>>(document.at("recipe"))};
}

}  // namespace detail::saved

/// Loads a model file of any kind. Throws InputError if it is truncated, corrupt or of a newer format.
template <Double Scalar = double>
SavedModel load_model(const std::filesystem::path& path, const LoadOptions& options = {}) {
  return detail::saved::decode_model_file<Scalar>(path, options, &detail::saved::read_any_model<Scalar>);
}

}  // namespace lichen
