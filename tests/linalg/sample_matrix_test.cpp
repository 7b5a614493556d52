#include <lichen/linalg/distance.hpp>
#include <lichen/linalg/inner_products.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// A dense (0), sparse (1) or sparse plus low-rank (2) sample matrix, and its dense values.
std::pair<SampleMatrix, Matrix> make_samples(int storage, Index row_count, Seed seed) {
  const SparseMatrix entries = make_random_counts(row_count, 23, 0.2, seed);
  const Matrix values = entries;
  if (storage == 0) return {values.cast<float>(), values};
  if (storage == 1) return {entries, values};
  const Matrix left = make_normal_matrix(row_count, 2, seed);
  const Matrix right = make_normal_matrix(23, 2, seed + 1);
  return {SampleMatrix(entries, left, right), values + left.lazyProduct(right.transpose())};
}

Matrix compute_direct_distances(const Matrix& x, const Matrix& y) {
  return Matrix::NullaryExpr(x.rows(), y.rows(),
                             [&](Index i, Index j) { return (x.row(i) - y.row(j)).squaredNorm(); });
}

}  // namespace

TEST_CASE("every storage of a sample matrix behaves as its dense values") {
  const auto [x, values] = make_samples(GENERATE(0, 1, 2), 37, 1);
  const Matrix right = make_normal_matrix(23, 19, 2);
  const Indices rows{5, 0, 5, 36};
  CHECK(compute_relative_error(x.dense(), values) < 1e-14);
  CHECK(compute_relative_error(x.times(right), compute_product(values, right)) < 1e-14);
  CHECK(compute_relative_error(x.transposed().dense(), values.transpose()) < 1e-14);
  CHECK(compute_relative_error(x.select_rows(rows).dense(), values(rows, Eigen::indexing::all)) < 1e-14);
  CHECK(compute_relative_error(x.column_means(), values.colwise().mean().transpose()) < 1e-14);
  CHECK(compute_relative_error(x.shifted(right.col(0)).dense(), values.rowwise() - right.col(0).transpose()) <
        1e-14);
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "rows", x.select_rows(Indices{37})), contains("37"));
}

TEST_CASE("products and distances agree for every pair of storages") {
  const auto [x, x_values] = make_samples(GENERATE(0, 1, 2), 37, 1);
  const auto [y, y_values] = make_samples(GENERATE(0, 1, 2), 37, 5);
  const Matrix metric = compute_row_products(make_normal_matrix(23, 23, 3));
  const FeatureMetric apply = [&](PanelBuffers& buffers) {
    buffers.output = metric.lazyProduct(buffers.input);
  };
  const Matrix weighted = compute_product(x_values, metric);
  CHECK(compute_relative_error(compute_inner_products(x), compute_row_products(x_values)) < 1e-14);
  CHECK(compute_relative_error(compute_inner_products(x, y),
                               compute_product(x_values, y_values.transpose())) < 1e-14);
  CHECK(compute_relative_error(compute_inner_products(x, y, apply),
                               compute_product(weighted, y_values.transpose())) < 1e-14);
  CHECK(compute_relative_error(compute_squared_norms(x, apply), compute_inner_products(x, apply).diagonal()) <
        1e-14);
  CHECK(compute_relative_error(compute_squared_distances(x), compute_direct_distances(x_values, x_values)) <
        1e-14);
  CHECK(compute_relative_error(compute_squared_distances(x, y),
                               compute_direct_distances(x_values, y_values)) < 1e-14);
  Matrix joined(37, 46);
  joined << x_values, y_values;
  CHECK(compute_relative_error(join_features(x, y).dense(), joined) < 1e-14);
}

TEST_CASE("distances are accurate distant from the origin, and zero between duplicates") {
  Matrix distant = make_normal_matrix(20, 4, 1).array() + 1e6;
  distant.row(3) = distant.row(11);
  CHECK(compute_relative_error(compute_squared_distances(distant),
                               compute_direct_distances(distant, distant)) < 1e-13);
  CHECK(compute_relative_error(compute_squared_distances(distant.sparseView()),
                               compute_direct_distances(distant, distant)) < 1e-9);
  CHECK(compute_squared_distances(distant)(3, 11) == 0);
}

TEST_CASE("a sample matrix reports the row and column of a NaN") {
  Matrix values = Matrix::Ones(3, 4);
  values(2, 1) = std::nan("");
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "x", SampleMatrix(values)), contains("row 2, column 1"));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "x", SampleMatrix(values.sparseView())),
             contains("row 2, column 1"));
}

TEST_CASE("sparse copies, transposes and selections read uncompressed matrices") {
  SparseMatrix matrix = make_random_counts(9, 7, 0.3, 1);
  matrix.reserve(Eigen::VectorXi::Constant(9, 2));
  REQUIRE_FALSE(matrix.isCompressed());
  const Matrix values = matrix;
  const Indices columns{6, 0, 6};
  CHECK(Matrix(cast_sparse<double>(matrix)) == values);
  CHECK(Matrix(transpose_sparse(matrix)) == values.transpose());
  CHECK(Matrix(select_columns(matrix, columns)) == values(Eigen::indexing::all, columns));
  CHECK_INPUT_ERROR(out_of_range, "columns", select_columns(matrix, Indices{7}));
}
