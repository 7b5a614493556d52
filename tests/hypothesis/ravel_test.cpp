#include <lichen/gp/comparison.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/hypothesis/mmd_study.hpp>

#include "support/catch.hpp"
#include "support/ravel.hpp"

// End-to-end tests on one real study, against the results of other software.

using namespace lichen;

TEST_CASE("similarities equal those of kebabs exactly", "[shared]") {
  const Sequences sequences = read_ravel_study().sequences();
  const IdIndex index(sequences.ids(), "sequence");
  const auto rows = read_reference_rows("ravel_string_kernels.tsv");
  REQUIRE(rows.size() == 64);
  for (const auto& row : rows) {
    INFO(row[0]);
    const StringKernel kernel = *parse_string_kernel(row[0]);
    const Matrix raw = similarity_matrix(kernel, sequences, {.normalise = false});
    CHECK(raw.sum() == std::stod(row[1]));
    CHECK(raw.trace() == std::stod(row[2]));
    CHECK(raw(index.find("OTU_0"), index.find("OTU_1")) == std::stod(row[3]));
    CHECK(raw(index.find("OTU_127"), index.find("OTU_127")) == std::stod(row[4]));
    CHECK_THAT(similarity_matrix(kernel, sequences).sum(), WithinRel(std::stod(row[5]), 1e-12));
  }
}

TEST_CASE("squared MMDs equal those of NumPy", "[shared]") {
  const Study study = read_ravel_study();
  const auto rows = read_reference_rows("ravel_mmd.tsv");
  REQUIRE(rows.size() == 6);
  for (const auto& row : rows) {
    const StudyMmdTest test = mmd_test(study, {.variables = {.trait = "acidic"},
                                               .preparation = {.depth = Depth::none()},
                                               .kernels = {row[0]},
                                               .permutations = 9});
    CHECK_THAT(test.result.kernels[0].statistic, WithinRel(std::stod(row[1]), 1e-8));
  }
}

TEST_CASE("likelihoods and predictive densities equal the published ones", "[shared]") {
  const Study study = read_ravel_study();
  const Vector folds = study.numbers("fold");
  const auto rows = read_reference_rows("ravel_gp_published.tsv");
  REQUIRE(rows.size() == 10);
  for (const auto& row : rows) {
    INFO("fold " << row[0] << ", " << row[1]);
    const auto prepare_subset = [&](bool held_out) {
      const Indices samples =
          find_indices(folds.size(), [&](Index i) { return (folds[i] == std::stod(row[0])) == held_out; });
      return prepare(study.select_samples(samples), {.trait = "ph"}, {.depth = Depth::none()});
    };
    const Dataset training = prepare_subset(false);
    const Dataset test = prepare_subset(true);
    const Vector& y = std::get<Vector>(training.trait);
    const std::vector<BoundKernel> kernels = bind_kernels({row[1]}, training);
    const auto fit = GaussianProcess{kernels[compare_kernels(kernels, y).best].kernel}.fit(training.x, y);
    CHECK_THAT(fit.log_marginal_likelihood(), WithinAbs(std::stod(row[2]), 1e-3));
    CHECK_THAT(fit.log_predictive_density(test.x, std::get<Vector>(test.trait)),
               WithinAbs(std::stod(row[3]), 1e-3));
  }
}
