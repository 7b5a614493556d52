#include <lichen/stats/clustering.hpp>
#include <lichen/stats/correlation_groups.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

TEST_CASE("correlation groups are maximal for min_correlation") {
  const Matrix x = compute_product(make_normal_matrix(25, 4, 1), make_normal_matrix(4, 600, 2)) +
                   make_normal_matrix(25, 600, 3) / 2;
  const Matrix standardised = (x.rowwise() - x.colwise().mean()).colwise().normalized();
  const Matrix correlations = compute_row_products(standardised.transpose());
  const Groups groups = correlation_groups(x, 0.7);
  groups.check(600);
  for (Index g = 0; g < groups.size(); ++g) {
    REQUIRE(correlations(groups.members[g], groups.members[g]).minCoeff() >= 0.7);
    for (Index h = 0; h < g; ++h)
      REQUIRE(correlations(groups.members[g], groups.members[h]).minCoeff() < 0.7);
  }
  const Dendrogram dendrogram = compute_complete_linkage(PairDistances<double>(1 - correlations.array()));
  for (const double min_correlation : {-1.0, 0.0, 0.5, 0.9})
    CHECK(correlation_groups(x, min_correlation).members == dendrogram.cut_at(1 - min_correlation).members());
  CHECK(correlation_groups(Matrix(x.array() + 1e7), 0.7).members == groups.members);
  CHECK(correlation_groups(SparseMatrix(x.sparseView()), 0.7).members == groups.members);
}

TEST_CASE("copies of a feature correlate perfectly, and constant or opposite features are singletons") {
  Matrix x = make_normal_matrix(10, 5, 1);
  x.col(1).setConstant(0.1);
  x.col(2) = 3 * x.col(0).array() + 1;
  x.col(3).setZero();
  x.col(4) = -x.col(0);
  CHECK(correlation_groups(x, 1).members == std::vector<Indices>{{0, 2}, {1}, {3}, {4}});
  CHECK(correlation_groups(x, 1, {"a", "b", "c", "d", "e"}).names == Ids{"a and 1 more", "b", "d", "e"});
  CHECK_INPUT_ERROR(out_of_range, "min_correlation", correlation_groups(x, 1.5));
}
