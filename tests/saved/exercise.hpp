#pragma once

#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lichen/saved/predict.hpp>

// Exercises any model that loads. Shared by the mutation tests and the fuzzer.

/// Three samples with the features and covariates of `recipe`.
inline lichen::Study make_study_for_recipe(const lichen::Recipe& recipe) {
  using namespace lichen;
  const Ids samples{"a", "b", "c"};
  Study study;
  for (const TableRecipe& table : recipe.tables) {
    std::set<std::string> ids(table.features.begin(), table.features.end());
    for (const Ids& members : table.members) ids.insert(members.begin(), members.end());
    Matrix counts(3, std::ssize(ids));
    for (Index k = 0; k < counts.size(); ++k)
      counts(k) = static_cast<double>(k * 37 % 11 * (k % 3 == 0 ? 100 : 1));
    study.tables.emplace_back(samples, Ids(ids.begin(), ids.end()), counts.sparseView());
  }
  std::vector<Metadata::Column> columns;
  for (const auto* covariates : {&recipe.covariates, &recipe.adjustments}) {
    for (const auto& [name, levels] : *covariates)
      columns.push_back(
          {name, levels.empty() ? Ids{"1", "2", "3"} : Ids{levels[0], levels.back(), levels[0]}});
  }
  study.metadata = Metadata(samples, columns);
  return study;
}

/// Loads a model, saves it again and returns its predictions, or throws InputError.
inline lichen::Matrix load_and_predict(std::string_view bytes, const lichen::LoadOptions& options) {
  using namespace lichen;
  const SavedModel model = detail::saved::decode_model(bytes, options, &detail::saved::read_any_model<>);
  const auto save_and_predict = [&]<SavableFit Fit>(const Fit& fit) -> Matrix {
    static_cast<void>(detail::saved::encode_model(fit, nullptr));
    if (model.recipe) return predict_study(fit, *model.recipe, make_study_for_recipe(*model.recipe)).values;
    const SampleMatrix x = Matrix(Matrix::Ones(2, fit.features()));
    if constexpr (std::same_as<Fit, CompositionalFit>) {
      return fit.predict_interval({x}).mean;
    } else {
      return fit.predict(x);
    }
  };
  return std::visit(save_and_predict, model.fit);
}

/// Appends a pointer to every value nested in `json`, including containers.
inline void collect_values(nlohmann::json& json, std::vector<nlohmann::json*>& values) {
  if (!json.is_structured()) return;
  for (nlohmann::json& item : json) {
    values.push_back(&item);
    collect_values(item, values);
  }
}
