#include <lichen/importance/rate.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

struct Normal {
  Vector mean;
  Matrix covariance;
};

Indices find_complement(const Indices& group, Index size) {
  return find_indices(size, [&](Index j) { return std::ranges::count(group, j) == 0; });
}

Normal condition_on_zero(const Normal& joint, const Indices& group) {
  const Indices remaining = find_complement(group, joint.mean.size());
  const Matrix cross_covariance = joint.covariance(group, remaining);
  const Matrix gain = Cholesky(joint.covariance(group, group)).solve(cross_covariance).transpose();
  return {joint.mean(remaining) - compute_product(gain, joint.mean(group)),
          joint.covariance(remaining, remaining) - compute_product(gain, cross_covariance)};
}

/// Equation 2.67 of Ish-Horowicz (2022), term by term.
double compute_direct_divergence(const Normal& joint, const Indices& group, Divergence kind) {
  const Indices remaining = find_complement(group, joint.mean.size());
  const Normal conditional = condition_on_zero(joint, group);
  const Cholesky cholesky(conditional.covariance);
  const double quadratic = cholesky.solve_lower(conditional.mean - joint.mean(remaining)).squaredNorm();
  if (kind == Divergence::quadratic) return quadratic / 2;
  const Matrix marginal = joint.covariance(remaining, remaining);
  return (quadratic + cholesky.solve(marginal).trace() - static_cast<double>(remaining.size()) +
          cholesky.log_determinant() - Cholesky(marginal).log_determinant()) /
         2;
}

Normal add_nugget(const Gaussian& effects, double fraction) {
  Normal normal{effects.mean(), effects.covariance()};
  normal.covariance.diagonal().array() += fraction * effects.variances().mean();
  return normal;
}

const Groups uneven_groups{{"one", "pair", "large", "overlapping"},
                           {{3}, {0, 13}, {1, 2, 4, 5, 6, 7, 8, 9, 10}, {10, 11, 12}}};

struct FixedPosterior {
  Gaussian f;
  [[nodiscard]] Gaussian posterior(const SampleMatrix& /*x*/) const { return f; }
};

}  // namespace

TEST_CASE("RATE gives the covariance-precision terms of the three-variable example") {
  const auto [covariances, eta] = GENERATE(table<Vector, Vector>({
      {Vector{{0.7, 0.1, 0.2}}, Vector{{0.96721311, 1.02868852, 0.04508197}}},
      {Vector{{0.7, 0.6, 0.1}}, Vector{{3.41964286, 1.85714286, 1.27678571}}},
      {Vector{{0.2, 0.6, -0.4}}, Vector{{1.44186047, 0.86046512, 1.79069767}}},
  }));
  const Matrix omega{{1, 0, 0}, {covariances[0], 1, 0}, {covariances[1], covariances[2], 1}};
  const Vector mean{{-2, 1, 0.1}};
  const RateScores actual = rate(Gaussian::with_covariance(mean, omega), {.regularisation = 0});
  const Vector terms = mean.cwiseAbs2().cwiseProduct(eta);
  CHECK(compute_relative_error(2 * actual.divergences.cwiseQuotient(mean.cwiseAbs2()), eta) < 1e-8);
  CHECK(compute_relative_error(actual.scores, terms / terms.sum()) < 1e-8);
  CHECK(actual.effects == mean);
  CHECK(compute_relative_error(rate(Gaussian::with_covariance(mean, omega)).scores, actual.scores) < 1e-7);
}

TEST_CASE("RATE and GroupRATE equal the direct divergence, dense or factored, of full rank or singular") {
  const Seed seed = GENERATE(range(0, 4));
  const Index rank = GENERATE(1, 4, 13, 25);
  const Divergence kind = GENERATE(Divergence::quadratic, Divergence::whole);
  CAPTURE(seed, rank, kind);
  const Gaussian factored =
      Gaussian::with_factor(make_normal_matrix(14, 1, seed), make_normal_matrix(14, rank, seed + 9));
  const Normal normal = add_nugget(factored, 1e-8);
  Vector feature_divergences(14);
  for (Index j = 0; j < 14; ++j) feature_divergences[j] = compute_direct_divergence(normal, {j}, kind);
  Vector group_divergences(4);
  for (Index g = 0; g < 4; ++g)
    group_divergences[g] = compute_direct_divergence(normal, uneven_groups.members[g], kind);
  const Vector corrected = group_divergences.cwiseQuotient(Vector{{1, 2, 9, 3}});

  // A singular covariance has a condition number near 1e9 once it is regularised.
  const double tolerance = rank < 14 ? 1e-6 : 1e-12;
  for (const Gaussian& effects :
       {factored, Gaussian::with_covariance(factored.mean(), factored.covariance())}) {
    CHECK(compute_relative_error(rate(effects, {.divergence = kind}).divergences, feature_divergences) <
          tolerance);
    const RateScores grouped = group_rate(effects, uneven_groups, {.divergence = kind});
    CHECK(compute_relative_error(grouped.divergences, group_divergences) < tolerance);
    CHECK(compute_relative_error(grouped.scores, corrected / corrected.sum()) < tolerance);
    CHECK(grouped.effects[1] == effects.mean()[0] + effects.mean()[13]);
    CHECK(compute_relative_error(
              group_rate(effects, uneven_groups, {.divergence = kind, .correct_for_size = false}).scores,
              group_divergences / group_divergences.sum()) < tolerance);
  }
}

TEST_CASE("given features are conditioned on, and have zero divergence") {
  const Index rank = GENERATE(2, 6, 25);
  const Divergence kind = GENERATE(Divergence::quadratic, Divergence::whole);
  const Gaussian factored =
      Gaussian::with_factor(make_normal_matrix(14, 1, 1), make_normal_matrix(14, rank, 2));
  const Indices given{11, 12, 13};
  const Normal remaining = condition_on_zero(add_nugget(factored, 1e-4), given);
  Vector expected = Vector::Zero(14);
  for (Index j = 0; j < 11; ++j) expected[j] = compute_direct_divergence(remaining, {j}, kind);
  const RateOptions options{.divergence = kind, .given = given, .regularisation = 1e-4};
  for (const Gaussian& effects :
       {factored, Gaussian::with_covariance(factored.mean(), factored.covariance())}) {
    CHECK(compute_relative_error(rate(effects, options).divergences, expected) < 1e-8);
    CHECK(compute_relative_error(rate(effects, options).effects.head(11), remaining.mean) < 1e-8);
    CHECK_THAT(group_rate(effects, uneven_groups, options).divergences[3], WithinRel(expected[10], 1e-8));
  }
  CHECK_INPUT_ERROR(empty_input, "given", rate(factored, {.given = all_indices(14)}));
}

TEST_CASE("the entropic distance is zero for independent effects and log n for a single nonzero score") {
  const Matrix independent = Vector::LinSpaced(5, 0.3, 7).asDiagonal();
  const RateScores uniform = rate(Gaussian::with_covariance(make_normal_matrix(5, 1, 1), independent));
  CHECK(uniform.scores == Vector::Constant(5, 0.2));
  CHECK(uniform.effective_sample_size() == 1);
  const RateScores peaked = rate(Gaussian::with_factor(Vector::Unit(5, 2), make_normal_matrix(5, 9, 2)));
  CHECK_THAT(peaked.entropic_distance, WithinRel(std::log(5), 1e-12));
}

TEST_CASE("each projection equals its formula, for tall, wide and sparse samples") {
  const Index feature_count = GENERATE(6, 40);
  const SparseMatrix counts = make_random_counts(20, feature_count, 0.6, 3);
  const Gaussian f = Gaussian::with_factor(make_normal_matrix(20, 1, 4), make_normal_matrix(20, 5, 5));
  Matrix z = Matrix(counts).rowwise() - Matrix(counts).colwise().mean();
  z = std::sqrt(20) * z.colwise().normalized();
  const auto make_ridge_projection = [&](double penalty) {
    return Cholesky(compute_row_products(z.transpose()) +
                    penalty * Matrix::Identity(feature_count, feature_count))
        .solve(z.transpose());
  };
  for (const SampleMatrix& x : {SampleMatrix(counts), SampleMatrix(Matrix(counts))}) {
    const auto check_projection = [&](const ProjectionOptions& options, const Matrix& map, double tolerance) {
      const Gaussian actual =
          compute_effect_sizes(Gaussian::with_covariance(f.mean(), f.covariance()), x, options).posterior;
      CHECK(compute_relative_error(actual.mean(), compute_product(map, f.mean())) < tolerance);
      CHECK(compute_relative_error(actual.covariance(),
                                   compute_row_products(compute_product(map, f.factor()))) < tolerance);
    };
    check_projection({.kind = Projection::covariance}, z.transpose() / 19, 1e-12);
    check_projection({.penalty = 3}, make_ridge_projection(3), 1e-12);
    check_projection({.kind = Projection::pseudoinverse}, make_ridge_projection(1e-6), 1e-5);

    const Vector noisy = z.col(0) + f.mean();
    const Vector target = noisy.array() - noisy.mean();
    const auto compute_gcv_error = [&](double penalty) {
      const Matrix hat = compute_product(z, make_ridge_projection(penalty));
      return (target - compute_product(hat, target)).norm() / (19 - hat.trace());
    };
    const double selected_penalty = compute_effect_sizes(Gaussian::with_factor(noisy, f.factor()), x).penalty;
    for (const double other_penalty : {0.01, 1.0, selected_penalty / 1.5, selected_penalty * 1.5, 1e3})
      CHECK(compute_gcv_error(selected_penalty) < compute_gcv_error(other_penalty));
  }
}

TEST_CASE("scores are invariant to units, and a constant feature scores zero") {
  Matrix x = make_normal_matrix(30, GENERATE(8, 60), 6);
  x.col(3).setConstant(0.1);
  const Vector mean = 2 * x.col(1) - 3 * x.col(5) + 0.3 * make_normal_matrix(30, 1, 7);
  const Matrix factor = make_normal_matrix(30, 30, 8) / 20;
  const RateScores unscaled = rate(FixedPosterior{Gaussian::with_factor(mean, factor)}, x);
  x.col(1) = 1e6 * x.col(1).array() + 5;
  const RateScores scaled =
      rate(FixedPosterior{Gaussian::with_factor(1e-9 * mean.array() + 1e-8, 1e-9 * factor)}, x);
  CHECK(compute_relative_error(scaled.scores, unscaled.scores) < 1e-6);
  CHECK(unscaled.scores[3] == 0);
  CHECK(unscaled.scores[1] + unscaled.scores[5] > 0.3);
  CHECK((unscaled.effects[1] > 0 && unscaled.effects[5] < 0));
}

TEST_CASE("RATE is independent of the thread count, and throws an InputError for invalid input") {
  const Gaussian effects =
      Gaussian::with_factor(make_normal_matrix(9000, 1, 1), make_normal_matrix(9000, 40, 2));
  CHECK(run_on_threads(1, [&] { return rate(effects).scores; }) ==
        run_on_threads(3, [&] { return rate(effects).scores; }));
  CHECK_INPUT_ERROR(out_of_range, "regularisation", rate(effects, {.regularisation = 0}));
  CHECK_INPUT_ERROR(duplicate_name, "groups", group_rate(effects, {{"a"}, {{1, 1}}}));
  const std::string message =
      CHECK_INPUT_ERROR(out_of_range, "groups", group_rate(effects, {{"a"}, {{9000}}}));
  CHECK_THAT(message, contains("9000"));
  CHECK_INPUT_ERROR(constant_input, "effects",
                    rate(Gaussian::with_factor(Vector::Ones(3), Matrix::Zero(3, 1))));
  CHECK_INPUT_ERROR(constant_input, "x", compute_effect_sizes(effects, Matrix::Ones(9000, 2)));
}
