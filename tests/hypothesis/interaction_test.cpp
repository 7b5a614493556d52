#include <lichen/data/dataset.hpp>
#include <lichen/hypothesis/interaction.hpp>
#include <lichen/kernel/linear.hpp>

#include "support/catch.hpp"
#include "support/longitudinal.hpp"
#include "support/nulls.hpp"

using namespace lichen;

namespace {

const StudyDesign arm_by_time{.trait = "arm", .interaction = "time"};

MmdTest test_trial(const Study& study, const StudyDesign& design = arm_by_time, Index permutations = 199,
                   Seed seed = 1) {
  const Dataset data = prepare(study, design, {.transform = Transform::clr, .seed = seed});
  return test_interaction(LinearKernel{}, data.x, data.interaction_terms.value(),
                          {.permutations = permutations, .seed = seed});
}

Matrix make_residual_projection(const Matrix& columns) {
  const Matrix basis = compute_orthonormal_basis(columns);
  return Matrix::Identity(columns.rows(), columns.rows()) - compute_product(basis, basis.transpose());
}

}  // namespace

TEST_CASE("the interaction test equals its definition with dense projections") {
  const Study study = simulate_trial({.subject_count = 7, .visit_count = 3, .dropout = 0.2}, 3);
  const Dataset data = prepare(study, arm_by_time, {.transform = Transform::clr, .seed = 1});
  const Labels subjects = study.labels("subject");
  const Index size = subjects.size();
  const Matrix times = study.labels("time").indicators();
  const Matrix projection = make_residual_projection(
      join_columns(join_columns(Matrix::Ones(size, 1), subjects.indicators()), times));
  const Matrix directions = compute_orthonormal_basis(
      compute_product(projection, detail::multiply_column_pairs(study.labels("arm").indicators(), times)));
  const auto project = [&](const Matrix& values) {
    return compute_product(compute_product(projection, values), projection);
  };
  const Matrix gram = LinearKernel{}.gram(data.x);
  Matrix blocks = Matrix::Zero(size, size);
  for (int step = 0; step < 6; ++step) {
    const Matrix excess = project(gram - blocks);
    for (Index i = 0; i < size * size; ++i)
      blocks(i) += subjects.codes()[i / size] == subjects.codes()[i % size] ? excess(i) : 0;
  }
  std::vector<double> expected(64);
  for (std::size_t flip = 0; flip < expected.size(); ++flip) {
    Matrix flipped = directions;
    for (Index i = 0; i < size; ++i) flipped.row(i) *= (flip >> subjects.codes()[i] & 1U) == 0 ? 1 : -1;
    flipped = compute_product(projection, flipped);
    expected[flip] =
        compute_quadratic_forms(gram, flipped).sum() / compute_quadratic_forms(blocks, flipped).sum();
  }
  const MmdTest test = test_trial(study);
  REQUIRE(test.is_exact);
  REQUIRE(test.permuted_statistics.size() == 64);
  for (Index flip = 1; flip < 64; ++flip)
    CHECK_THAT(test.permuted_statistics[flip] / test.permuted_statistics[0],
               WithinRel(expected[flip] / expected[0], 1e-8));
  // Flipping one whole arm gives the observed directions again, so that statistic is tied.
  CHECK(test.p_value == static_cast<double>(std::ranges::count_if(
                            expected, [&](double value) { return value >= (1 - 1e-9) * expected[0]; })) /
                            64);
  const double total = gram.trace() - gram.sum() / static_cast<double>(size);
  CHECK_THAT(test.kernels[0].explained,
             WithinRel(compute_quadratic_forms(gram, directions).sum() / total, 1e-10));
}

TEST_CASE("the interaction test holds its level with real main effects and uneven visits") {
  const TrialOptions options =
      GENERATE(TrialOptions{.subject_count = 16, .taxon_count = 12, .depth_ratio = 0.2},
               TrialOptions{.subject_count = 16, .taxon_count = 12, .has_numeric_time = true},
               TrialOptions{.subject_count = 10, .visit_count = 3, .taxon_count = 12, .is_crossover = true},
               TrialOptions{.subject_count = 16, .taxon_count = 12, .is_cross_sectional = true});
  check_level(
      [&](Seed seed) { return test_trial(simulate_trial(options, seed), arm_by_time, 99, seed).p_value; });
}

TEST_CASE("the interaction test detects an interaction, whichever column is the trait") {
  const bool has_numeric_time = GENERATE(false, true);
  const Study study = simulate_trial(
      {.subject_count = 30, .has_numeric_time = has_numeric_time, .interaction_effect = 1.5}, 2);
  const MmdTest test = test_trial(study);
  CHECK(test.p_value == 0.005);
  const MmdTest swapped = test_trial(study, {.trait = "time", .interaction = "arm"});
  CHECK(compute_relative_error(swapped.permuted_statistics, test.permuted_statistics) < 1e-8);
  const auto run = [&] { return test_trial(study, arm_by_time, 1999).permuted_statistics; };
  CHECK(run_on_threads(1, run) == run_on_threads(3, run));
}

TEST_CASE("a covariate's own interaction with time is adjusted for") {
  const Study study = simulate_trial({.subject_count = 60, .site_effect = 3}, 4);
  CHECK(test_trial(study).p_value <= 0.01);
  CHECK(test_trial(study, {.trait = "arm", .cohort = "site", .interaction = "time"}).p_value > 0.05);
}
