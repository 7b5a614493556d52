#include <set>

#include <lichen/stats/ordination.hpp>
#include <lichen/stats/outcome_permutations.hpp>
#include <lichen/stats/p_values.hpp>
#include <lichen/stats/permutations.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

}  // namespace

TEST_CASE("enumeration gives each distinct permutation once, the observed one first") {
  const std::vector<double> trait{2, 0, 1, 0, 0, 1, 1, 2, 0};
  // Subject 0 varies (6 permutations); the constant subjects have 0, 1, 2 and 0 (12 permutations).
  const Labels subjects(Indices{0, 0, 0, 1, 1, 2, 2, 3, 4});
  const auto [subject_labels, expected] =
      GENERATE_COPY(table<std::optional<Labels>, std::size_t>({{std::nullopt, 1260}, {subjects, 72}}));
  const Permutations permutations(Exchangeability(to_vector(trait), subject_labels), to_vector(trait), 1260,
                                  1);
  std::set<std::vector<double>> visited;
  for (Index r = 0; r < permutations.size(); ++r) visited.insert(select(trait, permutations.get_sources(r)));
  CHECK(permutations.is_exact());
  CHECK(std::cmp_equal(permutations.size(), expected));
  CHECK(visited.size() == expected);
  CHECK(select(trait, permutations.get_sources(0)) == trait);
}

TEST_CASE("random permutations shuffle within varying subjects and between constant subjects") {
  Indices subjects = all_indices(60);
  for (Index& subject : subjects) subject /= 3;
  Vector trait = make_normal_matrix(60, 1, 1);
  for (Index i = 30; i < 60; ++i) trait[i] = static_cast<double>(subjects[i]);
  const Permutations permutations(Exchangeability(trait, Labels(subjects)), trait, 50, 1);
  REQUIRE(permutations.size() == 51);
  for (Index r = 0; r < permutations.size(); ++r) {
    const Indices sources = permutations.get_sources(r);
    CHECK((trait(sources) == trait) == (r == 0));
    CHECK(std::set<Index>(sources.begin(), sources.end()).size() == 40);
    for (Index i = 0; i < 60; ++i)
      REQUIRE((i < 30 ? subjects[sources[i]] == subjects[i] : sources[i] == sources[i / 3 * 3]));
  }
}

TEST_CASE("permutations preserve a non-linear association with a confounder, and no other") {
  Index confounded_rejection_count = 0;
  Index linked_rejection_count = 0;
  for (Seed seed = 0; seed < 400; ++seed) {
    const Matrix normal = make_normal_matrix(60, 4, seed);
    const Vector effect = normal.col(0).array().square();
    const Vector trait = effect + normal.col(1);
    const Permutations permutations =
        make_permutations(Outcome(trait, std::nullopt, normal.col(0)), 19, seed);
    const auto is_rejected = [&](const Vector& feature) {
      return std::ranges::all_of(all_indices(19), [&](Index r) {
        return feature.dot(trait(permutations.get_sources(r + 1))) < feature.dot(trait);
      });
    };
    confounded_rejection_count += is_rejected(effect + normal.col(2)) ? 1 : 0;
    linked_rejection_count += is_rejected(normal.col(1) + normal.col(3)) ? 1 : 0;
  }
  CHECK(confounded_rejection_count <= 30);
  CHECK(linked_rejection_count >= 360);
}

TEST_CASE("step-down p-values equal their definition, ties included") {
  Matrix statistics = (2 * make_normal_matrix(200, 5, GENERATE(1, 2, 3))).array().round();
  statistics.row(0).array() += 3;
  const Matrix marginal = Matrix::NullaryExpr(200, 5, [&](Index i, Index j) {
    return static_cast<double>((statistics.col(j).array() >= statistics(i, j)).count()) / 200;
  });
  const auto compute_min_p_value = [&](Index j) {
    const Indices less_significant =
        find_indices(5, [&](Index k) { return marginal(0, k) >= marginal(0, j); });
    return static_cast<double>(
               (marginal(Eigen::indexing::all, less_significant).rowwise().minCoeff().array() <=
                marginal(0, j))
                   .count()) /
           200;
  };
  const PermutationPValues p = compute_permutation_p_values(
      statistics + 1e-12 * make_normal_matrix(200, 5, 9), Vector::Constant(5, 1e-9));
  for (Index j = 0; j < 5; ++j) {
    double expected = 0;
    for (Index k = 0; k < 5; ++k)
      expected = std::max(expected, marginal(0, k) <= marginal(0, j) ? compute_min_p_value(k) : 0);
    CHECK(p.marginal[j] == marginal(0, j));
    CHECK(p.adjusted[j] == expected);
  }
  CHECK(p.overall == p.adjusted.minCoeff());
}

TEST_CASE("Holm's adjustment steps down") {
  CHECK(compute_relative_error(holm_adjust(to_vector({0.04, 0.01, 0.03, 0.6, 0.7})),
                               to_vector({0.12, 0.05, 0.12, 1, 1})) < 1e-15);
}

TEST_CASE("ordination finds the leading axes of the full eigensystem") {
  const auto [n, p] = GENERATE(table<Index, Index>({{3, 4}, {9, 2}, {120, 3}, {150, 200}}));
  const Matrix x = make_normal_matrix(n, p, 4).array() + 5;
  const Matrix centred = x.rowwise() - x.colwise().mean();
  const Eigensystem full = compute_eigensystem(compute_row_products(centred));
  const Ordination ordination = ordinate(compute_row_products(x));
  CHECK(compute_relative_error(ordination.explained, full.values.head(2) / full.values.sum()) < 1e-10);
  const Matrix expected = full.vectors.leftCols(2) * full.values.head(2).cwiseSqrt().asDiagonal();
  CHECK(compute_relative_error(compute_row_products(ordination.coordinates), compute_row_products(expected)) <
        1e-5);
  CHECK(ordinate(Matrix::Ones(n, n)).coordinates.isZero());
}

TEST_CASE("matched strata never mix groups, and contain 4 to 7 adjacent values") {
  Matrix covariates = make_normal_matrix(200, 2, 5);
  for (Index i = 0; i < 200; ++i) covariates(i, 1) = i % 3 == 0 ? 1 : 0;
  Indices visited;
  for (const Indices& stratum : detail::find_matched_strata(covariates)) {
    visited.insert(visited.end(), stratum.begin(), stratum.end());
    const Vector values = covariates.col(0)(stratum);
    const Indices between = find_indices(200, [&](Index i) {
      return covariates(i, 1) == covariates(stratum[0], 1) && covariates(i, 0) >= values.minCoeff() &&
             covariates(i, 0) <= values.maxCoeff();
    });
    CHECK(std::ranges::is_permutation(between, stratum));
    CHECK((stratum.size() >= 4 && stratum.size() <= 7));
  }
  CHECK(std::ranges::is_permutation(visited, all_indices(200)));
}
