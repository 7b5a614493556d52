// Saves a forest with its preprocessing recipe, loads it, and predicts new samples.

#include <filesystem>
#include <print>

#include <lichen/data/dataset.hpp>
#include <lichen/saved/predict.hpp>
#include <lichen/simulate/study.hpp>

int main() {
  const lichen::Study study = lichen::simulate_study({.samples = 104, .fold_change = 8}).study;
  const lichen::Study new_study = study.select_samples(lichen::Indices{100, 101, 102, 103});

  const lichen::Dataset data = lichen::prepare(study.select_samples(lichen::all_indices(100)), {"group"});
  const lichen::ForestFit forest = lichen::RandomForest().fit(data.x, lichen::outcome_of(data));
  lichen::save_model("forest.lichen", forest, data.recipe);

  const lichen::SavedModel model = lichen::load_model("forest.lichen");
  const lichen::StudyPredictions predictions = lichen::predict_study(model, new_study);
  std::println("sample\tgroup\tprobability of {}", model.study_recipe().classes[0]);
  for (lichen::Index i = 0; i < predictions.values.rows(); ++i) {
    std::println("{}\t{}\t{:g}", predictions.samples.ids[i], new_study.metadata.column("group").cells[i],
                 predictions.values(i, 0));
  }
  std::filesystem::remove("forest.lichen");
  return 0;
}
