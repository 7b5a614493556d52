#include <format>

#include <lichen/compositional/regression.hpp>
#include <lichen/importance/tree_shap.hpp>

#include "saved/support.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"
#include "support/sequences.hpp"
#include "support/trees.hpp"

using namespace lichen;

namespace {

/// The fit after saving and loading. Checks that saving it again gives the same bytes.
template <SavableFit Fit>
Fit reload_fit(const Fit& fit, const LoadOptions& options = {}) {
  const std::string bytes = save_to_bytes(fit);
  const Fit loaded = std::get<Fit>(load_from_bytes(bytes, options).fit);
  CHECK((save_to_bytes(loaded) == bytes));
  return loaded;
}

template <SavableFit Fit>
void check_predictions(const Fit& fit, const std::vector<SampleMatrix>& sets,
                       const LoadOptions& options = {}) {
  const Fit loaded = run_on_threads(1, [&] { return reload_fit(fit, options); });
  for (const SampleMatrix& x : sets) {
    CHECK(are_bitwise_equal(loaded.predict(x), fit.predict(x)));
    if constexpr (std::same_as<Fit, GpFit>)
      CHECK(are_bitwise_equal(loaded.predict_interval(x).sd, fit.predict_interval(x).sd));
  }
}

Vector make_trait(const SampleMatrix& x, Seed seed) {
  const Vector first = x.dense().col(0);
  return first / first.norm() + 0.05 * make_normal_matrix(x.rows(), 1, seed);
}

struct CustomKernel : LinearKernel {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels are not polymorphic.
  [[nodiscard]] std::string name() const { return "mine"; }
};

}  // namespace

TEST_CASE("a loaded Gaussian process predicts bit for bit, with every kernel") {
  const Seed seed = GENERATE(1, 2, 3);
  const Tree tree = make_irregular_tree(30, seed);
  Ids tips(tree.tip_ids().begin(), tree.tip_ids().begin() + 9);
  RandomStream(seed, "tips").shuffle(tips);
  const SparseMatrix proportions = relative_abundance(make_random_counts(24, 9, 0.5, seed));
  const SampleMatrix x = seed == 1 ? SampleMatrix(Matrix(proportions)) : SampleMatrix(proportions);
  const SampleMatrix new_samples = relative_abundance(make_random_counts(5, 9, 0.5, seed + 10));
  const Sequences sequences =
      make_related_sequences(9, 40, seed, seed == 2 ? Alphabet::protein : Alphabet::dna);
  const UniFrac unifrac(tree, tips, static_cast<UniFracMetric>(seed - 1));
  const AbundanceKernel spectrum(Spectrum{3}, sequences, {.normalise = seed != 3});

  for (const AnyKernel& kernel : std::initializer_list<AnyKernel>{
           LinearKernel{}, RbfKernel{}, Matern12Kernel{}, Matern32Kernel{}, Matern52Kernel{}, RbfArdKernel{},
           Matern12ArdKernel{}, Matern32ArdKernel{}, Matern52ArdKernel{}, spectrum,
           AbundanceKernel(Mismatch{4, 1}, sequences), AbundanceKernel(GappyPair{2, 2}, sequences),
           UniFracKernel(unifrac), spectrum * RbfKernel{} + UniFracKernel(unifrac) + ConstantKernel{}}) {
    INFO(kernel.name() << " with seed " << seed);
    const Vector y = make_trait(x, seed);
    check_predictions(GaussianProcess(kernel, {.max_iterations = 2}).fit(x, y), {new_samples});
    check_predictions(GaussianProcess(kernel, {.max_iterations = 2, .inducing = 6}).fit(x, y), {new_samples});
    check_predictions(GaussianProcessClassifier(kernel, {.max_iterations = 1}).fit(x, make_cyclic_labels(24)),
                      {new_samples});
  }
  const GpOptions noisy{.optimise = false, .noise_variance = 10};
  check_predictions(GaussianProcess(UnclippedUniFracKernel(unifrac), noisy).fit(x, make_trait(x, seed)),
                    {x, new_samples});
  const SampleMatrix positions = PrecomputedKernel::make_samples(all_indices(20));
  check_predictions(GaussianProcess(PrecomputedKernel(RbfKernel{}.gram(x), "known"))
                        .fit(positions, make_trait(positions, seed)),
                    {PrecomputedKernel::make_samples({20, 23})});
}

TEST_CASE("a loaded Gaussian process keeps its covariates, subjects and mean function") {
  const SampleMatrix x = centred_log_ratio(make_random_counts(24, 6, 0.5, 1));
  const std::vector<SampleMatrix> sets{x, make_normal_matrix(4, 6, 2)};
  const Index subject_count = GENERATE(4, 12);
  const Labels subjects = make_cyclic_labels(24, subject_count);
  const Matrix covariates = make_normal_matrix(24, 2, 3);
  const MeanFunction linear_mean = [](const SampleMatrix& at) -> Vector { return 0.1 * at.dense().col(1); };
  for (const MeanFunction& mean : {MeanFunction(), linear_mean}) {
    for (const Index inducing : {0, 5}) {
      const GaussianProcess model(RbfKernel{}, {.max_iterations = 3, .mean = mean, .inducing = inducing});
      check_predictions(model.fit(x, {make_trait(x, 4), subjects, covariates}), sets, {mean});
    }
    const GaussianProcessClassifier classifier(RbfKernel{}, {.max_iterations = 3, .mean = mean});
    check_predictions(
        classifier.fit(x, {make_labels(24, [](Index i) { return i % 12 < 6; }), subjects, covariates}), sets,
        {mean});
  }

  const GpFit fit = GaussianProcess(RbfKernel{}, {.mean = linear_mean}).fit(x, make_trait(x, 4));
  CHECK(are_bitwise_equal(reload_fit(fit, {linear_mean}).leave_one_out().mean, fit.leave_one_out().mean));
  CHECK_INPUT_ERROR(missing_input, "mean", load_from_bytes(save_to_bytes(fit)));
  const MeanFunction other = [&](const SampleMatrix& at) -> Vector { return 2 * linear_mean(at); };
  CHECK_INPUT_ERROR(invalid_value, "mean", load_from_bytes(save_to_bytes(fit), {other}));
  CHECK_INPUT_ERROR(
      incompatible_options, "mean",
      load_from_bytes(save_to_bytes(GaussianProcess(RbfKernel{}).fit(x, make_trait(x, 4))), {linear_mean}));
}

TEST_CASE("a model file contains no subject name, and its size is linear in the sample count") {
  const SampleMatrix x = make_normal_matrix(200, 3, 1);
  Ids names;
  for (Index i = 0; i < 200; ++i) names.push_back(std::format("patient{}", i / 2));
  const std::string bytes = save_to_bytes(
      GaussianProcess(RbfKernel{}, {.optimise = false}).fit(x, {make_trait(x, 2), Labels(names)}));
  CHECK_FALSE(bytes.contains("patient"));
  CHECK(bytes.size() < 200 * (4 * 8 + 1) + 500);
}

TEST_CASE("a model that could not be loaded is not saved") {
  const SampleMatrix x = make_normal_matrix(6, 2, 1);
  const GpOptions fixed{.optimise = false};
  CHECK_THAT(
      CHECK_INPUT_ERROR(
          unsupported_format, "kernel",
          save_to_bytes(GaussianProcess(RbfKernel{} + CustomKernel{}, fixed).fit(x, make_trait(x, 2)))),
      contains("'mine'"));
  AnyKernel sum = LinearKernel{};
  for (int term_count = 2; term_count <= 300; ++term_count) {
    sum = KernelSum{sum, LinearKernel{}, 1.0};
    if (term_count == 290) check_predictions(GaussianProcess(sum, fixed).fit(x, make_trait(x, 2)), {x});
  }
  CHECK_INPUT_ERROR(limit_exceeded, "kernel",
                    save_to_bytes(GaussianProcess(sum, fixed).fit(x, make_trait(x, 2))));
}

TEST_CASE("loaded forests, networks and lassos predict bit for bit") {
  const Seed seed = GENERATE(1, 2, 3);
  const SampleMatrix x =
      seed == 1 ? SampleMatrix(make_normal_matrix(40, 12, seed)) : make_random_counts(40, 12, 0.4, seed);
  const std::vector<SampleMatrix> sets{x, Matrix(20 * make_normal_matrix(7, 12, seed + 10))};
  const Layers layers{layer::Convolution{3, 2, 2, 1, seed == 2}, static_cast<layer::Activation>(seed),
                      layer::Pooling{static_cast<layer::Pooling::Kind>(seed % 2)}, layer::Dropout{0.1},
                      layer::Dense{3}};
  for (const Outcome& outcome :
       {Outcome(make_trait(x, seed)), Outcome(make_cyclic_labels(40)), Outcome(make_cyclic_labels(40, 3))}) {
    const ForestFit forest =
        RandomForest({.trees = 9, .node_size = seed == 3 ? 100 : 0, .seed = seed}).fit(x, outcome);
    check_predictions(forest, sets);
    CHECK(compute_relative_error(tree_shap(reload_fit(forest), x).values, tree_shap(forest, x).values) <
          1e-12);

    const NetworkOptions options{.layers = layers,
                                 .image = ImageShape{3, 4, 1},
                                 .last_layer = seed == 1 ? LastLayer::ordinary : LastLayer::bayesian,
                                 .epochs = 3};
    check_predictions(NeuralNetwork<double>(options).fit(x, outcome), sets);
    const NetworkFit<float> network = NeuralNetwork<float>({.epochs = 3, .seed = seed}).fit(x, outcome);
    check_predictions(network, sets);
    if (outcome.output_count() == 1)
      CHECK(
          are_bitwise_equal(reload_fit(network).predict_interval(x).high, network.predict_interval(x).high));
    if (outcome.output_count() < 3)
      check_predictions(GroupLasso({.path_length = 8, .seed = seed}).fit(x, outcome), sets);
  }
}

TEST_CASE("a loaded compositional regression predicts bit for bit, and keeps its links") {
  const Index scan_count = GENERATE(0, 40);
  const auto predictors = [&](Index rows, Seed seed) {
    return CompositionalPredictors{centred_log_ratio(make_random_counts(rows, 5, 0.8, seed)),
                                   make_normal_matrix(rows, scan_count / 20, seed + 1),
                                   make_normal_matrix(rows, scan_count / 40, seed + 2)};
  };
  CompositionalData data{make_normal_matrix(30, 2, 9), predictors(30, 1)};
  data.responses.col(0) += data.predictors.log_abundances.dense().col(0);
  const CompositionalFit fit =
      CompositionalRegression({.order_count = 1, .scan_count = scan_count}).fit(data);
  const CompositionalFit loaded = reload_fit(fit);
  const CompositionalPredictors new_samples = predictors(4, 5);
  CHECK(are_bitwise_equal(loaded.predict(new_samples), fit.predict(new_samples)));
  CHECK(are_bitwise_equal(loaded.predict_interval(new_samples).sd, fit.predict_interval(new_samples).sd));
  CHECK(are_bitwise_equal(loaded.taxa().effect, fit.taxa().effect));
  CHECK(are_bitwise_equal(loaded.fixed_effects(), fit.fixed_effects()));
  CHECK(loaded.converged() == fit.converged());
}
