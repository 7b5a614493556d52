#include <lichen/distributed/journal.hpp>
#include <lichen/hypothesis/auc_error_rates.hpp>
#include <lichen/hypothesis/scale_experiment.hpp>
#include <lichen/importance/significance.hpp>
#include <lichen/importance/stability.hpp>
#include <lichen/kernel/linear.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/thread_ranks.hpp"

using namespace lichen;

namespace {

/// A fingerprint of the results of every method with a shared loop. `perturbation` is a small change to the
/// data.
Fingerprint fingerprint_results(Seed seed, double perturbation) {
  RandomStream random(1, "samples");
  Matrix x(30, 70);
  for (double& value : x.reshaped()) value = random.uniform();
  x.col(0).array() *= 1 + perturbation;
  Indices codes = all_indices(30);
  for (Index& code : codes) code %= 2;
  const Labels labels(codes);
  const auto compute_scores = [](const SampleMatrix& samples, const Outcome& outcome) -> Vector {
    return compute_product(samples.dense().transpose(), encode_trait(outcome.trait()));
  };
  const FoldPredictor predictor = [&](const Outcome& outcome, const Fold& fold) -> Matrix {
    const Vector weights =
        compute_scores(Matrix(x(fold.training, Eigen::indexing::all)), outcome.select(fold.training));
    const Matrix second = compute_product(Matrix(x(fold.held_out, Eigen::indexing::all)), weights);
    return join_columns(-second, second);
  };
  const ClassifierTestOptions options{.permutations = 9, .seed = seed};
  Fingerprint fingerprint = make_fingerprint(
      mmd_test(LinearKernel{}, x, labels, {.permutations = 1500, .seed = seed}).permuted_statistics);
  fingerprint.add(classifier_test(tuned({predictor, predictor}, {3, seed}), labels, options).scores);
  for (const AucEstimate& estimate : null_aucs(predictor, {}, labels, options).estimates)
    fingerprint.add(estimate.auc);
  fingerprint.add(
      altmann_p_values([&](const Outcome& outcome) { return compute_scores(x, outcome); }, labels, {9, seed})
          .p_values);
  fingerprint.add(
      rank_stability(compute_scores, x, labels, {.replicate_count = 5, .seed = seed}).replicate_ranks);
  Community community = random_community({.features = 10, .sequence_length = 30});
  community.concentrations[0] += perturbation;
  community.depth.mean = 100;
  fingerprint.add(run_scale_experiment(community, {.kernels = {"linear"},
                                                   .differences = {{1}},
                                                   .group_sizes = {{5, 5}},
                                                   .replicates = 4,
                                                   .permutations = 9,
                                                   .seed = seed})
                      .tests[0][0]
                      .squared_mmd);
  return fingerprint;
}

}  // namespace

TEST_CASE("methods give the same results on ranks") {
  const Fingerprint expected = fingerprint_results(1, 0);
  const auto result = ThreadRanks::run_all(3, [&](Ranks& ranks) {
    const ExecutionScope scope{{.ranks = &ranks}};
    require(fingerprint_results(1, 0) == expected, DiagnosticCode::invalid_value, "ranks",
            "rank {} has different results", ranks.rank());
  });
  CHECK(result.reports.empty());
  CHECK(result.exit_codes == std::vector{0, 0, 0});
}

TEST_CASE("methods resume from a journal only if their data and seed are unchanged") {
  const TemporaryFile file("");
  const auto count_resumed_items = [&](Seed seed, double perturbation) {
    const Fingerprint expected = fingerprint_results(seed, perturbation);
    Journal journal(file.path(), {.after = 0});
    const ExecutionScope scope{{.journal = &journal}};
    CHECK(fingerprint_results(seed, perturbation) == expected);
    return journal.resumed_count();
  };
  CHECK(count_resumed_items(1, 0) == 0);
  CHECK(count_resumed_items(2, 0) == 0);
  CHECK(count_resumed_items(1, 1e-6) == 0);
  // Blocks of the kernel test, 5 folds of 5 tuning jobs, three sets of permutations, and two of replicates.
  CHECK(count_resumed_items(1, 0) == 3 + 5 * 5 + 3 * 9 + 5 + 4);
}
