#include <lichen/compositional/taxon_moments.hpp>

#include "compositional/support.hpp"

using namespace compositional_test;

namespace {

TaxonTarget<double> make_random_target(const GramMatrices<double>& grams, Index response, Seed seed) {
  Vector logits = make_normal_matrix(grams.taxon_count(), 1, seed);
  logits.array() -= 1;
  return {1.3 * grams.cross.col(response).tail(grams.taxon_count()), logits, 1.3, 6, std::log(6) - 0.2};
}

/// A set's score and moments by definition: a regression on an orthonormal basis of its contrasts.
struct ContrastRegression {
  double score = 0;
  Matrix mean;
  Matrix covariance;

  ContrastRegression(const GramMatrices<double>& grams, const TaxonTarget<double>& target,
                     const Indices& members) {
    const Index taxon_count = grams.taxon_count();
    Matrix basis = Matrix::Zero(taxon_count, std::ssize(members) - 1);
    for (Index k = 0; k < basis.cols(); ++k) {
      const auto size = static_cast<double>(k + 1);
      for (Index i = 0; i <= k; ++i) basis(members[i], k) = 1 / std::sqrt(size * (size + 1));
      basis(members[k + 1], k) = -size / std::sqrt(size * (size + 1));
    }
    const Matrix transposed_basis = basis.transpose();
    const Matrix gram = grams.predictors.bottomRightCorner(taxon_count, taxon_count);
    Matrix curvature = target.precision * compute_product(transposed_basis, compute_product(gram, basis));
    curvature.diagonal().array() += target.slab_precision;
    const Cholesky factor(curvature);
    covariance = compute_product(basis, factor.solve(transposed_basis));
    mean = compute_product(covariance, Matrix(target.linear_terms));
    for (const Index j : members) score += target.prior_logits[j];
    score += (static_cast<double>(basis.cols()) * target.log_slab_precision - factor.log_determinant() +
              target.linear_terms.dot(mean.col(0))) /
             2;
  }
};

TEST_CASE("a set of taxa scores every move as a regression on its contrasts does") {
  const GramMatrices<double> grams = make_gram_matrices(make_small_data(15, 20, 2, 1));
  const TaxonTarget<double> target = make_random_target(grams, 0, 2);
  TaxonSet<double> set(grams);
  set.set_target(target);
  CHECK_THAT(set.compute_pair_odds(3, 5).log(),
             WithinAbs(ContrastRegression(grams, target, {3, 5}).score, 1e-10));
  for (const Index j : {3, 5, 9}) set.add(j);
  RandomStream random(1, "moves");
  Index max_size = 0;
  for (int step = 0; step < 400; ++step) {
    const Index j = random.uniform_index(20);
    const double before = set.score();
    double predicted = 0;
    if (set.contains(j) && (set.size() == 2 || step % 2 == 0)) continue;
    const double conditional = set.compute_conditional_probabilities()[j];
    if (set.contains(j)) {
      predicted = set.compute_death_odds(j).log();
      CHECK_THAT(conditional, WithinAbs(logistic(-predicted), 1e-10));
      set.remove(j);
    } else if (step % 4 == 0) {
      const Index removed = set.members()[random.uniform_index(set.size())];
      predicted = set.compute_swap_odds(j, removed).log();
      set.add(j);
      set.remove(removed);
    } else {
      predicted = set.compute_birth_odds(j).log();
      CHECK_THAT(conditional, WithinAbs(logistic(predicted), 1e-10));
      set.add(j);
    }
    const ContrastRegression expected(grams, target, set.members());
    REQUIRE_THAT(set.score(), WithinAbs(expected.score, 1e-9));
    REQUIRE_THAT(before + predicted, WithinAbs(expected.score, 1e-9));
    const Index first = set.members()[0];
    REQUIRE_THAT(set.mean(0), WithinAbs(expected.mean(first, 0), 1e-10));
    REQUIRE_THAT(set.variance(0), WithinAbs(expected.covariance(first, first), 1e-10));
    max_size = std::max(max_size, set.size());
  }
  CHECK(max_size > 14);  // Above the rank of the Gram matrix and the initial capacity.
}

TEST_CASE("the lower bound of the logarithm never changes a comparison of odds") {
  RandomStream random(1, "odds");
  for (int i = 0; i < 2000; ++i) {
    const Odds odds{random.uniform(), std::exp(80 * random.uniform() - 40)};
    REQUIRE(odds.is_log_above(odds.log() - 1e-9));
    REQUIRE(!odds.is_log_above(odds.log() + 1e-9));
  }
}

TEST_CASE("drawn effects of taxa sum to zero and have the set's mean and covariance") {
  const GramMatrices<double> grams = make_gram_matrices(make_small_data(30, 6, 2, 3));
  TaxonSet<double> set(grams);
  set.set_target(make_random_target(grams, 1, 4));
  for (const Index j : {4, 0, 2, 5}) set.add(j);
  const ContrastRegression expected(grams, set.target(), set.members());
  RandomStream random(1, "draws");
  Matrix deviations(6, 40'000);
  Vector effects;
  double max_sum = 0;
  for (Index i = 0; i < deviations.cols(); ++i) {
    set.draw_effects(random, effects);
    max_sum = std::max(max_sum, std::abs(effects.sum()));
    deviations.col(i) = effects - expected.mean.col(0);
  }
  CHECK(max_sum < 1e-13);
  CHECK(compute_relative_error(compute_row_products(deviations) / 40'000, expected.covariance) < 0.03);
}

TEST_CASE("enumeration sums over every set but those of one taxon") {
  const GramMatrices<double> grams = make_gram_matrices(make_small_data(60, 6, 2, 5));
  TaxonSet<double> set(grams);
  set.set_target(make_random_target(grams, 0, 6));
  const Matrix gram = grams.predictors.bottomRightCorner(6, 6);
  double total = 1;
  double sum_of_squares = 0;
  Matrix probability = Matrix::Zero(6, 1);
  Matrix mean = probability;
  for (Index bits = 0; bits < 64; ++bits) {
    const Indices members = find_indices(6, [&](Index j) { return (bits >> j) % 2 == 1; });
    if (members.size() < 2) continue;
    const ContrastRegression regression(grams, set.target(), members);
    const double weight = std::exp(regression.score);
    total += weight;
    mean += weight * regression.mean;
    sum_of_squares +=
        weight * gram.cwiseProduct(regression.covariance + compute_row_products(regression.mean)).sum();
    for (const Index j : members) probability(j, 0) += weight;
  }
  const TaxonMoments<double> actual = enumerate_sets(set);
  CHECK_THAT(actual.log_normaliser, WithinAbs(std::log(total), 1e-10));
  CHECK(compute_max_difference(actual.probability, probability / total) < 1e-10);
  CHECK(compute_max_difference(actual.mean, mean / total) < 1e-10);
  CHECK_THAT(actual.compute_sum_of_squares(set.target()), WithinRel(sum_of_squares / total, 1e-9));
}

TEST_CASE("the chain over sets of taxa matches enumeration") {
  for (Index trial = 0; trial < 12; ++trial) {
    const Index taxon_count = std::array<Index, 3>{3, 6, 10}[trial % 3];
    const GramMatrices<double> grams = make_gram_matrices(make_small_data(60, taxon_count, 4, trial));
    TaxonSet<double> set(grams);
    set.set_target(make_random_target(grams, trial % 4, trial + 50));
    const TaxonMoments<double> exact = enumerate_sets(set);
    RandomStream random(1, "chain", trial);
    // Non-uniform proposals, which expose an incorrect Hastings ratio.
    const TaxonChain<double> chain(Vector(0.5 * Vector::Unit(taxon_count, 1)));
    const TaxonMoments<double> long_run = sample_sets(set, chain, 100'000, random);
    CHECK(compute_max_difference(long_run.frequency, exact.probability) < 0.015);
    CHECK(compute_max_difference(long_run.mean, exact.mean) < 0.003);
    CHECK_THAT(long_run.compute_sum_of_squares(set.target()),
               WithinRel(exact.compute_sum_of_squares(set.target()), 0.04));
    CHECK_THAT(long_run.log_normaliser, WithinAbs(exact.log_normaliser, 0.003));
    CHECK(long_run.log_normaliser <= exact.log_normaliser + 1e-9);

    Vector probability = Vector::Zero(taxon_count);
    for (int run = 0; run < 1000; ++run)
      probability += sample_sets(set, chain, 100, random).probability / 1000;
    CHECK(compute_max_difference(probability, exact.probability) < 0.02);
  }
}

}  // namespace
