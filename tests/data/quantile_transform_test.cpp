#include <cmath>

#include <lichen/data/ranks.hpp>
#include <lichen/data/recipe.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// Log-uniform counts, of which feature j has a fraction j / feature_count of zeros.
Matrix draw_sparse_counts(Index sample_count, Index feature_count) {
  RandomStream random(1, "sparse counts");
  Matrix counts(sample_count, feature_count);
  for (Index j = 0; j < feature_count; ++j) {
    const double zero_fraction = static_cast<double>(j) / static_cast<double>(feature_count);
    for (Index i = 0; i < sample_count; ++i)
      counts(i, j) = random.uniform() < zero_fraction ? 0 : std::ceil(std::exp(8 * random.uniform()));
  }
  return counts;
}

Matrix transform_new_counts(Transform transform, const Matrix& training, const Matrix& counts) {
  TableRecipe recipe;
  detail::fit_transform<double>(transform, training.sparseView(), recipe);
  return detail::apply_fitted_transform<double>(transform, counts.sparseView(), recipe, default_seed).dense();
}

}  // namespace

TEST_CASE("the quantile transform approximates mid-ranks, and preserves order and zeros") {
  constexpr Index sample_count = 400;
  const Matrix counts = draw_sparse_counts(sample_count, 20);
  const Matrix relative = counts.array().colwise() / counts.rowwise().sum().array();
  const Matrix quantiles = apply_transform(Transform::quantile, counts.sparseView()).dense();
  for (Index j = 0; j < counts.cols(); ++j) {
    const auto zero_count = static_cast<double>((counts.col(j).array() == 0).count());
    const Vector ranks = compute_mid_ranks(Vector(relative.col(j)));
    const Vector expected = (ranks.array() - (zero_count + 1) / 2) / sample_count;
    CHECK((quantiles.col(j) - expected).cwiseAbs().maxCoeff() < 0.02);
    CHECK(compute_mid_ranks(Vector(quantiles.col(j))) == ranks);
    CHECK(((quantiles.col(j).array() == 0) == (counts.col(j).array() == 0)).all());
  }
}

TEST_CASE("log relative abundances are in units of the median detection limit") {
  const Matrix counts{{1, 9, 0}, {2, 0, 98}, {500, 499, 1}};
  const Matrix relative = counts.array().colwise() / counts.rowwise().sum().array();
  const Matrix expected = (relative.array() / 0.02).log1p();
  CHECK(apply_transform(Transform::log_relative, counts.sparseView()).dense().isApprox(expected, 1e-14));
}

TEST_CASE("fitted transforms repeat on training samples, ignore their scale, and cap new samples") {
  const Transform transform = GENERATE(Transform::quantile, Transform::log_relative);
  Matrix counts = draw_sparse_counts(50, 8);
  counts.rightCols(2).setZero();
  counts(0, 6) = 1;
  const Matrix training = apply_transform(transform, counts.sparseView()).dense();
  CHECK(transform_new_counts(transform, counts, counts) == training);
  CHECK(transform_new_counts(transform, counts, counts / 1024) == training);
  const Matrix bloom = transform_new_counts(transform, counts, Matrix{{1, 0, 0, 0, 0, 0, 1e6, 1e6}});
  CHECK(bloom(0, 6) >= training(0, 6));
  CHECK(bloom(0, 6) <= training(0, 6) + std::log(2) / 4);
  CHECK(bloom(0, 7) == 0);
}

TEST_CASE("a recipe with a fitted transform needs a valid distribution for each feature") {
  Recipe recipe{
      .tables = {{.features = {"a", "b"}}}, .transform = Transform::quantile, .are_abundances = true};
  CHECK_INPUT_ERROR(missing_input, "recipe", recipe.check());
  detail::fit_transform<double>(recipe.transform, Matrix{{1, 2}, {3, 1}}.sparseView(), recipe.tables[0]);
  CHECK_NOTHROW(recipe.check());
  recipe.tables[0].distributions.value().valuePtr()[0] = 2;
  CHECK_INPUT_ERROR(out_of_range, "recipe", recipe.check());
  recipe.tables[0].features.pop_back();
  CHECK_INPUT_ERROR(size_mismatch, "recipe", recipe.check());
}
