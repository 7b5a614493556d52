#include <lichen/lasso/group_lasso.hpp>

#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"
#include "support/pseudorandom.hpp"

using namespace lichen;

namespace {

Outcome make_outcome(const Vector& y, bool is_logistic) {
  Indices signs(y.size());
  for (Index i = 0; i < y.size(); ++i) signs[i] = y[i] > 0 ? 1 : 0;
  return is_logistic ? Outcome(Labels(signs)) : Outcome(y);
}

Groups make_contiguous_groups(const Indices& sizes) {
  Indices codes;
  for (Index g = 0; g < std::ssize(sizes); ++g) codes.insert(codes.end(), sizes[g], g);
  return Groups::from_labels(Labels(codes));
}

Matrix correlate_adjacent_columns(Matrix x) {
  for (Index j = x.cols() - 1; j > 0; --j) x.col(j) += 0.8 * x.col(j - 1);
  return x;
}

/// The maximum KKT violation along `path`, computed from the definition, relative to the first penalty.
double compute_max_kkt_violation(const LassoPath& path, const Matrix& x, const Outcome& outcome,
                                 const Groups& groups, double l1_share) {
  double max_violation = 0;
  for (Index step = 0; step < path.size(); ++step) {
    const Vector b = path.get_coefficients(step);
    Vector fitted = compute_product(x, b).array() + path.intercepts[step];
    for (double& value : fitted) value = path.is_logistic ? 1 / (1 + std::exp(-value)) : value;
    const Vector residuals = (fitted - encode_trait(outcome.trait())) / static_cast<double>(x.rows());
    const Vector gradient = compute_product(x.transpose(), residuals);
    max_violation = std::max(max_violation, std::abs(residuals.sum()));
    const double l1 = l1_share * path.penalties[step];
    for (const Indices& members : groups.members) {
      const double l2 = (1 - l1_share) * path.penalties[step] * std::sqrt(members.size());
      const double norm = Vector(b(members)).norm();
      double sum_of_squares = 0;
      for (const Index j : members) {
        sum_of_squares += std::pow(b[j] == 0 ? std::max(std::abs(gradient[j]) - l1, 0.0)
                                             : gradient[j] + std::copysign(l1, b[j]) + l2 * b[j] / norm,
                                   2);
      }
      max_violation = std::max(
          max_violation, (std::sqrt(sum_of_squares) - (norm == 0 ? l2 : 0)) / std::sqrt(members.size()));
    }
  }
  return max_violation / path.penalties[0];
}

}  // namespace

TEST_CASE("the group lasso's solutions match gglasso") {
  const Matrix x = correlate_adjacent_columns(make_pseudorandom_vector(0, 720).reshaped(60, 12));
  const Vector y = (x.col(0) - 2 * x.col(6) + 2 * make_pseudorandom_vector(1000, 60)).array() + 0.5;
  const Matrix expected = read_fixture_matrix("lasso/fixtures/gglasso.tsv");
  for (const bool is_logistic : {false, true}) {
    const LassoPath path = lasso_path(x, make_outcome(y, is_logistic),
                                      {.groups = make_contiguous_groups({1, 4, 2, 5}),
                                       .l1_share = 0,
                                       .standardise = false,
                                       .penalties = {0.3, 0.1, 0.03, 0.005},
                                       .tolerance = 1e-11});
    for (Index step = 0; step < 4; ++step) {
      Vector actual(13);
      actual << path.intercepts[step], path.get_coefficients(step);
      CHECK(compute_relative_error(actual, expected.col(step + (is_logistic ? 4 : 0))) < 1e-7);
    }
  }
}

TEST_CASE("every solution of a path satisfies the KKT conditions") {
  const bool is_logistic = GENERATE(false, true);
  const double l1_share = GENERATE(0.0, 0.4, 1.0);
  // Tall, wide, and with a group too large for its Hessian block to be cached.
  const auto [sample_count, sizes] =
      GENERATE(std::pair(200, Indices{1, 7, 3, 12, 2, 5}), std::pair(30, Indices(100, 6)),
               std::pair(40, Indices{3, 300, 1, 50}));
  CAPTURE(is_logistic, l1_share, sample_count);
  const Groups groups = make_contiguous_groups(sizes);
  Matrix x = correlate_adjacent_columns(make_normal_matrix(sample_count, groups.members.back().back() + 1, 1))
                 .array() +
             3;
  x.col(2).setConstant(4);
  x.col(5) = x.col(4);
  const Outcome outcome =
      make_outcome(x.col(0) - x.col(9) + make_normal_matrix(sample_count, 1, 2), is_logistic);
  const LassoPath path = lasso_path(
      x, outcome,
      {.groups = groups, .l1_share = l1_share, .standardise = false, .path_length = 20, .tolerance = 1e-8});
  CHECK(path.converged);
  // The solver's features are centred and these are not, which adds three times the intercept's violation.
  CHECK(compute_max_kkt_violation(path, x, outcome, groups, l1_share) < 5e-8);
  CHECK(path.get_coefficients(0).isZero(0));
  CHECK(path.get_coefficients(19)[2] == 0);
  const LassoPath below_max_lambda = lasso_path(x, outcome,
                                                {.groups = groups,
                                                 .l1_share = l1_share,
                                                 .standardise = false,
                                                 .penalties = {0.999 * path.penalties[0]}});
  CHECK(!below_max_lambda.get_coefficients(0).isZero(0));
}

TEST_CASE("the lasso's scores are invariant to the storage format and the units of the features") {
  const SparseMatrix counts = make_random_counts(50, 80, 0.2, 1);
  Matrix x(counts);
  const Vector y = x.col(3) + 10 * make_normal_matrix(50, 1, 2);
  x.col(3) = 1000 * x.col(3).array() + 1e4;
  const LassoOptions options{
      .groups = make_contiguous_groups({2, 5, 20}), .path_length = 10, .tolerance = 1e-11};
  const LassoPath sparse = lasso_path(counts, y, options);
  const LassoPath dense = lasso_path(x, y, options);
  CHECK(sparse.scores.cols() == 3);
  CHECK(compute_relative_error(dense.get_scores(6), sparse.get_scores(6)) < 1e-7);
  CHECK(compute_relative_error(dense.compute_linear_predictors(x, {0, 10}),
                               sparse.compute_linear_predictors(counts, {0, 10})) < 1e-7);
  CHECK_THAT(1000 * dense.get_coefficients(6)[3], WithinRel(sparse.get_coefficients(6)[3], 1e-7));
  const Vector magnitudes = dense.get_coefficients(6).cwiseAbs().cwiseProduct(compute_column_deviations(x));
  CHECK_THAT(dense.get_scores(6)[1], WithinRel(magnitudes.segment(2, 5).mean(), 1e-12));
  CHECK(dense.compute_entry_penalties()[1] == dense.penalties[1]);
}

TEST_CASE("a wide sparse-plus-low-rank matrix has the same path as its dense copy") {
  const SampleMatrix x(make_random_counts(30, 600, 0.1, 1), make_normal_matrix(30, 2, 2),
                       make_normal_matrix(600, 2, 3));
  const Outcome outcome = make_outcome(make_normal_matrix(30, 1, 4), GENERATE(false, true));
  const LassoOptions options{
      .groups = make_contiguous_groups(Indices(6, 100)), .path_length = 10, .tolerance = 1e-10};
  const LassoPath sparse = lasso_path(x, outcome, options);
  CHECK(sparse.converged);
  CHECK(get_row_entries(sparse.coefficients, 9).size() > 256);
  CHECK(compute_relative_error(sparse.get_coefficients(9),
                               lasso_path(x.dense(), outcome, options).get_coefficients(9)) < 1e-6);
}

TEST_CASE("a feature in two groups is equivalent to a duplicate column in each") {
  const Matrix x = make_normal_matrix(40, 3, 1);
  const Vector y = x.rowwise().sum();
  const auto solve_with_second_group = [&](const Matrix& columns, const Indices& second) {
    return lasso_path(
               columns, y,
               {.groups = Groups{{"a", "b"}, {{0, 1}, second}}, .penalties = {0.2}, .tolerance = 1e-11})
        .get_coefficients(0);
  };
  Vector duplicated = solve_with_second_group(join_columns(x, x.col(1)), {3, 2});
  duplicated[1] += duplicated[3];
  CHECK(compute_relative_error(solve_with_second_group(x, {1, 2}), duplicated.head(3)) < 1e-8);
}

TEST_CASE("cross-validation selects a penalty that recovers the causal group") {
  const bool is_logistic = GENERATE(false, true);
  const Matrix x = correlate_adjacent_columns(make_normal_matrix(200, 60, 1));
  const Outcome outcome = make_outcome(x.col(11) - x.col(13) + make_normal_matrix(200, 1, 2), is_logistic);
  LassoOptions options{.groups = make_contiguous_groups(Indices(12, 5)), .path_length = 30};
  const LassoFit fit = run_on_threads(3, [&] { return GroupLasso(options).fit(x, outcome); });
  CHECK(fit.errors == run_on_threads(1, [&] { return GroupLasso(options).fit(x, outcome).errors; }));
  CHECK(fit.errors[fit.selected_step] == fit.errors.minCoeff());
  CHECK(fit.scores()[2] > 0.6 * fit.scores().sum());

  double error = 0;
  const Vector y = encode_trait(outcome.trait());
  for (const Fold& fold : make_folds(outcome)) {
    const LassoFit fold_fit{lasso_path(SampleMatrix(x).select_rows(fold.training),
                                       outcome.select(fold.training),
                                       {.groups = options.groups, .penalties = {fit.penalty()}})};
    const Matrix predicted = fold_fit.predict(x);
    for (const Index i : fold.held_out)
      error +=
          is_logistic ? -2 * std::log(predicted(i, y[i] > 0 ? 1 : 0)) : std::pow(predicted(i, 0) - y[i], 2);
  }
  CHECK_THAT(fit.errors[fit.selected_step], WithinRel(error / 200, 1e-4));

  options.one_standard_error = true;
  const Index sparser_step = GroupLasso(options).fit(x, outcome).selected_step;
  const double max_error = fit.errors[fit.selected_step] + fit.standard_errors[fit.selected_step];
  CHECK(fit.errors[sparser_step] <= max_error);
  CHECK(fit.errors[sparser_step - 1] > max_error);
}

TEST_CASE("the lasso converges on separable classes, reports non-convergence, and rejects invalid input") {
  const Matrix x = correlate_adjacent_columns(make_normal_matrix(30, 4, 1));
  const Vector y = x.col(1);
  CHECK(lasso_path(x, make_outcome(y, true)).converged);
  CHECK(!lasso_path(x, Vector(x.rowwise().sum()), {.penalties = {1e-3}, .max_sweeps = 1}).converged);
  CHECK_INPUT_ERROR(constant_input, "trait", lasso_path(x, Vector(Vector::Ones(30))));
  CHECK_INPUT_ERROR(constant_input, "x", lasso_path(Matrix::Ones(30, 2), y));
  CHECK_INPUT_ERROR(invalid_value, "penalties", lasso_path(x, y, {.penalties = {1, 2}}));
  CHECK_INPUT_ERROR(out_of_range, "groups", lasso_path(x, y, {.groups = make_contiguous_groups({5})}));
  CHECK_INPUT_ERROR(out_of_range, "l1_share", GroupLasso({.l1_share = 2}));
}
