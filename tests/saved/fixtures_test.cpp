// Every later version must load these files and give the same predictions. Never modify one.
// A new format version gets its own directory: run these tests once with LICHEN_WRITE_FIXTURES=1.

#include <cstdlib>
#include <format>
#include <map>
#include <set>

#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/study.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/io/write.hpp>
#include <lichen/kernel/spec.hpp>

#include "saved/support.hpp"
#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

std::string save_gp(const Dataset& data, const std::string& name, const GpOptions& options) {
  const BoundKernel bound = bind_kernels({name}, data)[0];
  const Recipe recipe = recipe_for_kernel(name, data);
  if (outcome_of(data).get_if_labels() != nullptr)
    return save_to_bytes(GaussianProcessClassifier(bound.kernel, options).fit(bound.x, outcome_of(data)),
                         recipe);
  return save_to_bytes(GaussianProcess(bound.kernel, options).fit(bound.x, outcome_of(data)), recipe);
}

std::map<std::string, std::string> make_fixtures(const Study& study) {
  std::map<std::string, std::string> files;
  const GpOptions fixed{.optimise = false};
  files["gp-stationary"] =
      save_gp(prepare(study, {"ph", {"age"}, "cage"}, {.transform = Transform::clr}),
              "rbf+matern12*matern32+matern52+rbf-ard*matern12-ard+matern32-ard*matern52-ard", fixed);
  files["gp-strings"] = save_gp(prepare(study, {"ph"}), "spectrum:4+mismatch:4:1*gappy:2:1+linear", fixed);
  files["gp-sparse"] =
      save_gp(prepare(study, {"ph"}, {.transform = Transform::clr_uniform}), "rbf", {.inducing = 4});
  files["gp-classifier"] =
      save_gp(prepare(study, {"group"}, {.transform = Transform::log1p}), "weighted-unifrac", {});

  const Dataset numbers = prepare(study, {"ph"}, {.transform = Transform::sum});
  const UnclippedUniFracKernel unifrac(UniFrac(*study.tree, study.feature_ids(), UniFracMetric::weighted));
  files["gp-unclipped"] = save_to_bytes(
      GaussianProcess(unifrac + ConstantKernel{}, fixed).fit(numbers.x, outcome_of(numbers)), numbers.recipe);
  Recipe capped = numbers.recipe;
  capped.tables[0].depth_cap = {.max_depth = 300, .min_count = 2};
  files["forest-capped"] =
      save_to_bytes(RandomForest({.trees = 6}).fit(numbers.x, outcome_of(numbers)), capped);
  CHECK(load_from_bytes(files["forest-capped"]).study_recipe().tables[0].depth_cap.max_depth == 300);
  files["lasso"] =
      save_to_bytes(GroupLasso({.path_length = 6}).fit(numbers.x, outcome_of(numbers)), numbers.recipe);
  files["network-float"] = save_to_bytes(NeuralNetwork<float>({.layers = dense_layers({4}, 0.1), .epochs = 5})
                                             .fit(numbers.x, outcome_of(numbers)),
                                         numbers.recipe);

  const Dataset groups = prepare(study, {"group"});
  const Layers layers{layer::Convolution{2, 2, 2, 1, true}, layer::Activation::tanh, layer::Pooling{}};
  files["network-double"] =
      save_to_bytes(NeuralNetwork<double>({.layers = layers, .image = ImageShape{2, 4, 1}, .epochs = 5})
                        .fit(groups.x, outcome_of(groups)),
                    groups.recipe);

  const Dataset genera =
      prepare_for_classifier(study, {"group", {"age"}}, {.rank = Rank::genus, .min_prevalence = 0.6});
  files["forest"] = save_to_bytes(RandomForest({.trees = 6}).fit(make_predictors(genera), outcome_of(genera)),
                                  genera.recipe);

  const Dataset adjusted = prepare(study, {"ph", {"age"}});
  const EnsembleOptions options{.covariate_count = 1,
                                .feature_sets = {make_clade_sets(*study.tree, study.feature_ids())}};
  EnsembleFit ensemble = Ensemble(options).fit(make_predictors(adjusted), adjusted.trait);
  // A few trees keep the file small.
  for (ForestFit& member : ensemble.tree_members)
    member = {{member.trees().begin(), member.trees().begin() + 4}, member.features(), {.trees = 4}, {}};
  files["ensemble"] = save_to_bytes(ensemble, adjusted.recipe);

  for (const Transform transform : {Transform::quantile, Transform::log_relative}) {
    const Dataset transformed = prepare(study, {"ph"}, {.transform = transform});
    files[std::format("forest-{}", transform_names[transform])] = save_to_bytes(
        RandomForest({.trees = 6}).fit(transformed.x, outcome_of(transformed)), transformed.recipe);
  }

  // The regression rejects a column of shared cages.
  Study independent = study;
  std::vector<Metadata::Column> columns = study.metadata.columns();
  std::erase_if(columns, [](const Metadata::Column& column) { return column.name == "cage"; });
  independent.metadata = Metadata(study.sample_ids(), columns);
  const CompositionalData data = prepare_compositional(independent, {{"ph", "acid"}, {"age"}, {"group"}});
  files["compositional"] =
      save_to_bytes(CompositionalRegression({.order_count = 1, .scan_count = 40}).fit(data), data.recipe);
  return files;
}

Matrix predict_values_and_sd(const SavedModel& model, const Study& study) {
  const StudyPredictions predictions = predict_study(model, study);
  return predictions.sd.size() > 0 ? join_columns(predictions.values, predictions.sd) : predictions.values;
}

void write_fixture(std::filesystem::path path, const std::string& bytes, const Study& study) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  const Matrix expected = predict_values_and_sd(load_from_bytes(bytes), study);
  std::ofstream table(path.replace_extension(".tsv"));
  write_row(table, Ids(expected.cols(), "expected"));
  table << expected.format(Eigen::IOFormat(17, Eigen::DontAlignCols, "\t")) << '\n';
}

}  // namespace

TEST_CASE("the current format has a fixture for each kind of model") {
  const Study study = read_fixture_study();
  std::set<std::string> kinds;
  for (const auto& [name, bytes] : make_fixtures(study)) {
    INFO(name);
    const auto path =
        fixture_directory / std::format("version-{}", model_format_version) / (name + ".lichen");
    if (std::getenv("LICHEN_WRITE_FIXTURES") != nullptr && !exists(path)) write_fixture(path, bytes, study);
    kinds.insert(load_model(path).kind());
    CHECK(load_model(path).kind() == load_from_bytes(bytes).kind());
  }
  CHECK(kinds.size() == std::variant_size_v<AnyFit>);
}

TEST_CASE("fixtures of every format version give their recorded predictions") {
  const Study study = read_fixture_study();
  REQUIRE(list_fixture_files().size() >= 10);
  for (std::filesystem::path path : list_fixture_files()) {
    INFO(path);
    const SavedModel model = load_model(path);
    const Matrix expected = read_fixture_matrix(
        "saved/fixtures" / path.replace_extension(".tsv").lexically_relative(fixture_directory));
    // Processors differ in rounding.
    CHECK(compute_relative_error(predict_values_and_sd(model, study), expected) <
          (model.kind() == "network-float" ? 1e-5 : 1e-9));
  }
}
