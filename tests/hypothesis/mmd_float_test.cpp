#include <optional>
#include <vector>

#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/stationary.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

// The kernel test in float against the same test in double.

using namespace lichen;

namespace {

template <Real Scalar>
MmdTest run_linear_and_rbf(const Matrix& x, const Outcome& outcome, const MmdTestOptions& options = {}) {
  return mmd_test<Scalar>({{BasicLinearKernel<Scalar>{}, x}, {BasicRbfKernel<Scalar>{}, x}}, outcome,
                          options);
}

void check_agreement(const Matrix& x, const Outcome& outcome, const MmdTestOptions& options) {
  const MmdTest expected = run_linear_and_rbf<double>(x, outcome, options);
  const MmdTest actual = run_linear_and_rbf<float>(x, outcome, options);
  CHECK_THAT(actual.p_value, WithinAbs(expected.p_value, 0.01));
  for (const Index k : {0, 1}) {
    // The unbiased statistic is a difference, whose null mean is 0.
    if (!options.unbiased)
      CHECK_THAT(actual.kernels[k].statistic, WithinRel(expected.kernels[k].statistic, 1e-4));
    CHECK_THAT(actual.kernels[k].explained, WithinRel(expected.kernels[k].explained, 1e-4));
    CHECK_THAT(actual.kernels[k].z_score, WithinAbs(expected.kernels[k].z_score, 1e-3));
    CHECK_THAT(actual.kernels[k].p_value, WithinAbs(expected.kernels[k].p_value, 0.01));
  }
  REQUIRE(actual.pairs.size() == expected.pairs.size());
  for (std::size_t i = 0; i < expected.pairs.size(); ++i)
    CHECK_THAT(actual.pairs[i].p_value, WithinAbs(expected.pairs[i].p_value, 0.01));
}

}  // namespace

TEST_CASE("the float kernel test agrees with double in every design") {
  // With 5 features the linear kernel is factored.
  const Index feature_count = GENERATE(5, 60);
  const Index n = 200;
  const Matrix x = make_normal_matrix(n, feature_count, 1).array() + 1;
  const Labels groups = make_labels(n, [](Index i) { return i < 80; });
  const Labels uneven_subjects = make_labels(n, [](Index i) { return i < 80 ? i / 4 : i; });
  const std::vector<Outcome> outcomes{groups,
                                      make_cyclic_labels(n, 3),
                                      make_cyclic_labels(n, 20),
                                      Vector(make_normal_matrix(n, 1, 2)),
                                      {groups, std::nullopt, make_normal_matrix(n, 2, 3)},
                                      {groups, uneven_subjects}};
  for (std::size_t design = 0; design < outcomes.size(); ++design) {
    CAPTURE(feature_count, design);
    check_agreement(x, outcomes[design], {.permutations = 999});
  }
  check_agreement(x, groups, {.permutations = 999, .unbiased = true});
}

TEST_CASE("the float tie tolerance stays below the null standard deviation for many samples") {
  check_agreement(make_normal_matrix(2000, 200, 4), make_cyclic_labels(2000), {.permutations = 999});
}

TEST_CASE("permutations that swap two groups tie in float") {
  // 70 assignments of 8 subjects, of which the observed one and its complement are the most extreme.
  const Index samples_per_subject = GENERATE(1, 100);
  const Index n = 8 * samples_per_subject;
  const Labels groups = make_labels(n, [&](Index i) { return 2 * i >= n; });
  const Labels subjects = make_labels(n, [&](Index i) { return i / samples_per_subject; });
  for (Seed seed = 0; seed < 10; ++seed) {
    const Matrix x = make_normal_matrix(n, 80, seed).colwise() + Vector(20 * groups.indicators());
    const MmdTest result = run_linear_and_rbf<float>(x, {groups, subjects});
    CHECK(result.kernels[0].p_value == 2.0 / 70);
    CHECK(result.kernels[1].p_value == 2.0 / 70);
  }
}

TEST_CASE("identical samples tie under every permutation in float") {
  const Matrix x = Matrix::Constant(301, GENERATE(4, 77), 0.1);
  const MmdTest result =
      run_linear_and_rbf<float>(x, make_labels(301, [](Index i) { return i < 100; }), {.permutations = 99});
  CHECK(result.p_value == 1);
  CHECK(result.kernels[0].z_score == 0);
}
