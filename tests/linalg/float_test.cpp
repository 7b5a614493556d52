#include <lichen/linalg.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

using FloatMatrix = BasicMatrix<float>;
using FloatSamples = BasicSampleMatrix<float>;

constexpr double tolerance = 1e-5;

double compute_float_error(const FloatMatrix& actual, const Matrix& expected) {
  return compute_relative_error(actual.cast<double>(), expected);
}

/// A dense (0), sparse (1) or sparse plus low-rank (2) sample matrix that ends in a partial panel.
SampleMatrix make_samples(int storage, Seed seed) {
  const SparseMatrix entries = make_random_counts(75, 41, 0.2, seed) / 7;
  if (storage == 0) return Matrix(entries);
  if (storage == 1) return entries;
  return {entries, make_normal_matrix(75, 2, seed), make_normal_matrix(41, 2, seed + 1)};
}

}  // namespace

TEST_CASE("a cast preserves the kind of storage, and shares it if the scalar is the same") {
  const SampleMatrix x = make_samples(GENERATE(0, 1, 2), 1);
  CHECK(x.cast<double>().get_if_dense() == x.get_if_dense());
  CHECK(x.cast<double>().get_if_sparse() == x.get_if_sparse());
  const FloatSamples narrow = x.cast<float>();
  CHECK((narrow.get_if_dense() == nullptr) == (x.get_if_dense() == nullptr));
  CHECK(compute_relative_error(narrow.cast<double>().dense(), x.dense()) < 1e-6);
  STATIC_REQUIRE(!std::convertible_to<FloatSamples, SampleMatrix>);
  STATIC_REQUIRE(!std::convertible_to<SampleMatrix, FloatSamples>);
}

TEST_CASE("a float sample matrix converts from either scalar, and throws on overflow") {
  const SparseMatrix counts = make_random_counts(5, 4, 0.5, 1);
  const Matrix values = counts;
  CHECK(compute_float_error(FloatSamples(counts).dense(), values) == 0);
  CHECK(compute_float_error(FloatSamples(counts.cast<float>()).dense(), values) == 0);
  CHECK(compute_float_error(FloatSamples(values).dense(), values) == 0);
  CHECK(compute_relative_error(SampleMatrix(cast_sparse<float>(counts)).dense(), values) == 0);
  CHECK_INPUT_ERROR(not_finite, "x", FloatSamples(1e300 * values));
}

TEST_CASE("float sample matrices and column operations agree with double") {
  const SampleMatrix x = make_samples(GENERATE(0, 1, 2), 1);
  const FloatSamples narrow = x.cast<float>();
  const Matrix right = make_normal_matrix(41, 37, 2);
  const Matrix weights = make_normal_matrix(3, 75, 3);
  const Indices rows{74, 0, 74};
  CHECK(compute_float_error(narrow.times(right.cast<float>()), x.times(right)) < tolerance);
  CHECK(compute_float_error(narrow.transposed().dense(), x.dense().transpose()) < tolerance);
  CHECK(compute_float_error(narrow.select_rows(rows).dense(), x.select_rows(rows).dense()) < tolerance);
  CHECK(compute_float_error(slice_rows<float>(narrow, {3, 9}).dense(), x.dense_rows({3, 9})) < tolerance);
  CHECK(compute_float_error(narrow.column_means(), x.column_means()) < tolerance);
  CHECK(compute_float_error(combine_samples<float>(weights.cast<float>(), narrow),
                            combine_samples(weights, x)) < tolerance);
  CHECK(compute_float_error(standardise_columns<float>(narrow).dense(), standardise_columns(x).dense()) <
        tolerance);
  CHECK(compute_float_error(join_features<float>(narrow, narrow).dense(), join_features(x, x).dense()) <
        tolerance);
}

TEST_CASE("float means are summed in double, so a constant feature has no deviation") {
  const FloatMatrix constant = FloatMatrix::Constant(200'003, 1, 0.1F);
  const FloatSamples x = GENERATE(true, false) ? FloatSamples(constant) : FloatSamples(constant.sparseView());
  CHECK(x.column_means()[0] == 0.1F);
  CHECK(compute_column_deviations<float>(x)[0] == 0);
}

TEST_CASE("float inner products and distances agree with double for every pair of storages") {
  const SampleMatrix x = make_samples(GENERATE(0, 1, 2), 1);
  const SampleMatrix y = make_samples(GENERATE(0, 1, 2), 5);
  const FloatSamples narrow_x = x.cast<float>();
  const FloatSamples narrow_y = y.cast<float>();
  const Matrix metric = compute_row_products(make_normal_matrix(41, 41, 3));
  const BasicFeatureMetric<float> apply_metric = [&](BasicPanelBuffers<float>& buffers) {
    buffers.output = compute_product(metric.cast<float>(), buffers.input);
  };
  const Matrix weighted = x.times(metric);
  CHECK(compute_float_error(compute_inner_products<float>(narrow_x), compute_inner_products(x)) < tolerance);
  CHECK(compute_float_error(compute_inner_products<float>(narrow_x, narrow_y, apply_metric),
                            compute_inner_products(weighted, y)) < tolerance);
  CHECK(compute_float_error(compute_squared_norms<float>(narrow_x, apply_metric),
                            compute_inner_products(weighted, x).diagonal()) < tolerance);
  CHECK(compute_float_error(compute_squared_distances<float>(narrow_x), compute_squared_distances(x)) <
        tolerance);
  CHECK(compute_float_error(compute_squared_distances<float>(narrow_x, narrow_y),
                            compute_squared_distances(x, y)) < tolerance);
  CHECK(compute_squared_distances<float>(narrow_x.select_rows(Indices{3, 11, 3}))(0, 2) == 0);
  CHECK(run_on_threads(1, [&] { return compute_inner_products<float>(narrow_x, narrow_y); }) ==
        run_on_threads(3, [&] { return compute_inner_products<float>(narrow_x, narrow_y); }));
}

TEST_CASE("quadratic forms and subset sums equal the direct products in both precisions") {
  const Index size = GENERATE(1, 31, 32, 65, 203);
  const Index subset_count = 7;
  const Matrix a = compute_row_products(make_normal_matrix(size, 9, 1));
  const Matrix indicators = (make_normal_matrix(size, subset_count, 2).array() > -0.5).cast<double>();
  detail::Subsets subsets(subset_count, size);
  for (Index s = 0; s < subset_count; ++s) {
    std::vector<std::uint8_t> is_member(size);
    for (Index i = 0; i < size; ++i) is_member[i] = indicators(i, s) > 0 ? 1 : 0;
    subsets.assign(s, is_member);
  }
  const Vector expected = compute_product(indicators.transpose(), compute_product(a, indicators)).diagonal();
  CHECK(compute_relative_error(compute_quadratic_forms(a, indicators), expected) < 1e-13);
  CHECK(compute_relative_error(detail::compute_subset_sums(a, subsets), expected) < 1e-13);
  CHECK(compute_relative_error(compute_quadratic_forms<float>(a.cast<float>(), indicators.cast<float>()),
                               expected) < tolerance);
  CHECK(compute_relative_error(detail::compute_subset_sums<float>(a.cast<float>(), subsets), expected) <
        tolerance);
  CHECK(compute_float_error(double_centre<float>(a.cast<float>()), double_centre(a)) < tolerance);
}

TEST_CASE("a float Cholesky factorisation agrees with double on a well-conditioned matrix") {
  const Index size = GENERATE(1, 17, 230);
  const Matrix a = compute_row_products(make_normal_matrix(size, 3 * size, 1)) + Matrix::Identity(size, size);
  const Matrix b = make_normal_matrix(size, 45, 2);
  const FloatMatrix narrow_a = a.cast<float>();
  const Cholesky expected(a);
  const BasicCholesky<float> actual(narrow_a);
  CHECK(actual.jitter() == 0);
  CHECK(compute_float_error(actual.lower(), expected.lower()) < tolerance);
  CHECK(compute_float_error(actual.solve(b.cast<float>()), expected.solve(b)) < tolerance);
  CHECK(compute_float_error(actual.solve_rows(b.transpose().cast<float>()),
                            expected.solve_rows(b.transpose())) < tolerance);
  CHECK(compute_float_error(actual.inverse(), expected.inverse()) < tolerance);
  CHECK(compute_float_error(actual.inverse_lower(), expected.inverse_lower()) < tolerance);
  CHECK(compute_float_error(actual.unwhiten(actual.whiten(narrow_a)), expected.inverse()) < tolerance);
  CHECK_THAT(actual.log_determinant(), WithinRel(expected.log_determinant(), tolerance));

  const auto multiply = [&](const BasicVector<float>& v) -> BasicVector<float> {
    return compute_product(narrow_a, v);
  };
  const auto solution = solve_conjugate_gradients<float>(multiply, b.col(0).cast<float>(), 1e-6, 100);
  REQUIRE(solution.has_value());
  CHECK(compute_float_error(*solution, expected.solve(b.col(0))) < tolerance);
}

TEST_CASE("float factorisations detect rank deficiency at float precision") {
  Matrix columns = make_normal_matrix(120, 6, 1);
  columns.col(5) = columns.col(0) - 3 * columns.col(2);
  const Matrix a = compute_row_products(columns);

  const BasicCholesky<float> cholesky(a.cast<float>());
  CHECK(cholesky.jitter() > 0);
  CHECK(cholesky.jitter() < 2e-4 * a.diagonal().mean());
  CHECK_INPUT_ERROR(numerical_failure, "matrix", BasicCholesky<float>(-a.cast<float>()));

  const FloatMatrix factor = factor_semidefinite<float>(a.cast<float>());
  CHECK(factor.cols() == 5);
  CHECK(compute_float_error(compute_row_products(factor), a) < tolerance);
  CHECK(compute_float_error(compute_orthonormal_basis<float>(columns.cast<float>()),
                            compute_orthonormal_basis(columns)) < tolerance);
}

TEST_CASE("float contrasts and group means agree with double") {
  const Matrix columns = make_normal_matrix(40, 3, 1);
  const Matrix values = make_normal_matrix(40, 2, 2);
  const Contrasts expected(columns);
  const BasicContrasts<float> actual(columns.cast<float>());
  CHECK(compute_float_error(actual.expand(actual.project(values.cast<float>())),
                            expected.expand(expected.project(values))) < tolerance);
  const std::vector<Indices> groups{{0, 5, 7}, {39}};
  CHECK(compute_float_error(compute_group_means<float>(values.cast<float>(), groups),
                            compute_group_means(values, groups)) < tolerance);
}

TEST_CASE("the flushed exponential of floats gives no subnormals, even squared") {
  const Eigen::ArrayXf x = Eigen::ArrayXf::LinSpaced(1001, -200, 0);
  const Eigen::ArrayXf values = flushed_exp(x);
  for (Index i = 0; i < x.size(); ++i) {
    const double expected = std::exp(static_cast<double>(x[i]));
    REQUIRE((values[i] == 0 || std::isnormal(values[i] * values[i])));
    REQUIRE_THAT(values[i], WithinRel(expected, 1e-6) || WithinAbs(expected, 1e-17));
  }
}
