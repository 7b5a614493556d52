#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/hypothesis/scale_tuning.hpp>
#include <lichen/simulate/study.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"

using namespace lichen;

TEST_CASE("a precomputed kernel gives the blocks of its matrix") {
  const Matrix x = make_normal_matrix(6, 3, 1);
  const PrecomputedKernel kernel(LinearKernel{}.gram(x), "precomputed");
  const SampleMatrix first = PrecomputedKernel::make_samples({4, 1});
  const SampleMatrix rows = SampleMatrix(x).select_rows(Indices{4, 1});
  CHECK(compute_relative_error(kernel.cross(first, PrecomputedKernel::make_samples({0, 1, 2})),
                               LinearKernel{}.cross(rows, x.topRows(3))) < 1e-14);
  CHECK(compute_relative_error(kernel.diagonal(first), LinearKernel{}.diagonal(rows)) < 1e-14);
  CHECK_INPUT_ERROR(out_of_range, "x", kernel.gram(PrecomputedKernel::make_samples({6})));
}

TEST_CASE(
    "simulated tests hold their level, and only phylogenetic kernels distinguish clusters from their "
    "control") {
  const Community community = random_community({.features = 60});
  ScaleExperimentOptions options{.kernels = {"spectrum:8", "weighted-unifrac", "rbf"},
                                 .differences = {{0}, {0.1}, {0.1, false}},
                                 .group_sizes = {{8, 12}, {5, 5}},
                                 .replicates = 400,
                                 .permutations = 39,
                                 .shuffle_first_population = true};
  const ScaleExperiment experiment = run_scale_experiment(community, options);
  for (const SimulatedTests& null : experiment.tests[0]) {
    for (const double rate : null.compute_rejection_rates(0.1)) CHECK_THAT(rate, WithinAbs(0.1, 0.045));
  }
  const Vector ratios = experiment.tests[1][0].squared_mmd.colwise().sum().cwiseQuotient(
      experiment.tests[2][0].squared_mmd.colwise().sum());
  CHECK(ratios[0] < 0.7);
  CHECK(ratios[1] < 0.7);
  CHECK_THAT(ratios[2], WithinAbs(1, 0.05));

  options.replicates = 5;
  CHECK(run_on_threads(3, [&] { return run_scale_experiment(community, options); }).tests[1][1].p_values ==
        experiment.tests[1][1].p_values.topRows(5));
}

TEST_CASE("tuning chooses the most sensitive kernel that ignores the small scales") {
  const ScaleTuning rates{{"insensitive", "coarse", "fine", "non-monotone"},
                          {0.01, 0.1, 1},
                          Matrix{{0.05, 0.05, 0.15, 0.9}, {0.05, 0.15, 0.85, 0.1}, {0.3, 0.9, 1, 1}}};
  const ScaleTuning tuning = detail::choose_kernel(rates, {.ignore_below = 0.01});
  CHECK(tuning.smallest_detected == std::vector<std::optional<double>>{{}, 1, 0.1, 1});
  CHECK(tuning.largest_ignored == std::vector<std::optional<double>>{0.1, 0.1, 0.01, {}});
  CHECK(tuning.chosen == 2);
  CHECK(detail::choose_kernel(rates, {.ignore_below = 0.1}).chosen == 1);
  CHECK_FALSE(detail::choose_kernel(rates, {.ignore_below = 0.1, .tolerance = 0.1}).chosen);
  CHECK(find_smallest_group_sizes(Labels(Indices{0, 0, 0, 0, 1, 1, 2, 2, 2})) == GroupSizes{2, 3});
}

TEST_CASE("the tuned kernel ignores and detects its scales in fresh studies") {
  const Community community = random_community({.features = 80});
  const ScaleTuning tuning =
      tune_to_scale(community, {.kernels = {"spectrum:3", "spectrum:6", "spectrum:30", "linear"},
                                .epsilons = {0.5, 1},
                                .group_sizes = {20, 20},
                                .ignore_below = 0.03,
                                .replicates = 100});
  REQUIRE(tuning.chosen);
  CHECK(tuning.rejection_rates(0, 3) > 0.8);
  const auto count_rejections = [&](double scale) {
    return find_indices(50,
                        [&](Index i) {
                          const Study study = simulate_study(community, {.samples = 40,
                                                                         .fold_change = 1,
                                                                         .swap_scale = scale,
                                                                         .seed = derive_seed(9, "fresh", i)})
                                                  .study;
                          return mmd_test(study, {.variables = {"group"},
                                                  .kernels = {tuning.kernels[*tuning.chosen]},
                                                  .permutations = 199})
                                     .result.p_value <= 0.05;
                        })
        .size();
  };
  CHECK(count_rejections(0.03) <= 14);
  CHECK(count_rejections(*tuning.smallest_detected[*tuning.chosen]) >= 36);
  CHECK_INPUT_ERROR(out_of_range, "ignore_below", tune_to_scale(community, {.ignore_below = 1}));
}

TEST_CASE("the default UniFrac tests hold their level when one group is sequenced four times deeper",
          "[level]") {
  std::vector<Tree::Node> nodes = random_tree(200).nodes();
  Index feature = 0;
  for (Tree::Node& node : nodes) {
    if (!node.label.empty()) node.label = std::to_string(feature++);
  }
  const Tree tree(nodes);
  const auto compute_p_value = [&](const KernelNames& kernels, std::optional<Depth> depth, Seed seed) {
    Study study = simulate_null_study(60, 200, 4, 0.5, seed);
    study.tree = tree;
    return mmd_test(study, {{"group"}, {.depth = depth, .seed = seed}, kernels, 99}).result.p_value;
  };
  check_level([&](Seed seed) { return compute_p_value({"unifrac"}, {}, seed); }, min_matched_rate);
  check_level([&](Seed seed) { return compute_p_value({"weighted-unifrac"}, {}, seed); }, min_matched_rate);
  // Positive control: without matching, depth inflates the type I error.
  CHECK(find_indices(100, [&](Index seed) {
          return compute_p_value({"unifrac"}, Depth::none(), seed) <= 0.05;
        }).size() > 50);
}
