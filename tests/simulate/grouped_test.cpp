#include <lichen/data/ranks.hpp>
#include <lichen/simulate/grouped_phenotype.hpp>

#include "studies/support/digits.hpp"
#include "studies/support/log_normal_groups.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// The mean absolute correlation of adjacent features within groups, and across group boundaries.
std::pair<double, double> compute_adjacent_correlations(const GroupedFeatures& data) {
  double within = 0;
  double across = 0;
  for (const Indices& members : data.groups.members) {
    for (const Index j : members) {
      if (j > 0)
        (j == members[0] ? across : within) +=
            std::abs(compute_rank_correlation(data.x.col(j), data.x.col(j - 1)));
    }
  }
  return {within / static_cast<double>(data.x.cols() - data.groups.size()),
          across / static_cast<double>(data.groups.size() - 1)};
}

}  // namespace

TEST_CASE("inverse Wishart draws have inverses whose mean is the degrees of freedom") {
  RandomStream random(1, "wishart");
  Matrix sum = Matrix::Zero(3, 3);
  for (int draw = 0; draw < 4000; ++draw)
    sum +=
        Cholesky(compute_row_products(studies::draw_inverse_wishart_factor(3, random).transpose())).inverse();
  CHECK(compute_relative_error(sum / 4000, 6 * Matrix::Identity(3, 3)) < 0.03);
}

TEST_CASE("grouped features are correlated within their groups") {
  const GroupedFeatures log_normal = studies::draw_log_normal_groups(1000, 20);
  CHECK(log_normal.x.cols() == 200);
  CHECK(log_normal.x.minCoeff() > 0);
  const auto [within, across] = compute_adjacent_correlations(log_normal);
  CHECK(within > 3 * across);

  const GroupedFeatures genes = draw_genotypes(2000, 60);
  CHECK((genes.x.array() * (genes.x.array() - 1) * (genes.x.array() - 2)).isZero(0));
  CHECK(genes.x.colwise().mean().minCoeff() > 0.2);
  CHECK(genes.x.colwise().mean().maxCoeff() < 1.06);
  const auto [within_genes, across_genes] = compute_adjacent_correlations(genes);
  CHECK(within_genes > 0.55);
  CHECK(across_genes < 0.25);
}

TEST_CASE("a grouped phenotype has its variances, and its main effects lie in the causal groups") {
  const GroupedFeatures genes = draw_genotypes(3000, 30);
  const GroupedPhenotype phenotype = draw_grouped_phenotype(genes, {.additive = 0.4, .pairwise = 0.3});
  CHECK_THAT(phenotype.main_effects.squaredNorm() / 3000, WithinRel(0.4, 1e-12));
  CHECK_THAT(phenotype.interactions.squaredNorm() / 3000, WithinRel(0.3, 1e-12));
  CHECK_THAT((phenotype.values - phenotype.main_effects - phenotype.interactions).squaredNorm() / 3000,
             WithinAbs(0.3, 0.03));
  const Matrix x = join_columns(genes.x, Matrix::Ones(3000, 1));
  const Matrix effects = Cholesky(compute_row_products(x.transpose()))
                             .solve(compute_product(x.transpose(), phenotype.main_effects));
  CHECK(std::ranges::count(phenotype.is_causal, 1) == 3);
  for (Index g = 0; g < 30; ++g)
    CHECK(std::ranges::count_if(genes.groups.members[g], [&](Index j) {
            return std::abs(effects(j)) > 1e-8;
          }) == phenotype.is_causal[g]);
}

TEST_CASE("simulated digits have a high intensity on their own segments") {
  const LabelledImages digits = studies::draw_digits(500);
  REQUIRE(digits.labels.level_count() == 10);
  const auto compute_mean_intensity = [&](Index digit, Index row, Index column) {
    return Vector(digits.pixels(digits.labels.members()[digit], digits.shape.offset(row, column))).mean();
  };
  CHECK(compute_mean_intensity(2, 12, 5) > 3 * compute_mean_intensity(3, 12, 5));
  CHECK(compute_mean_intensity(8, 8, 8) > 3 * compute_mean_intensity(0, 8, 8));
}
