#include <lichen/hypothesis/combination.hpp>
#include <lichen/hypothesis/dispersion.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"

using namespace lichen;

namespace {

double combine_statistics(const Matrix& statistics) {
  return compute_combined_p_values(statistics, Vector::Zero(statistics.cols())).overall;
}

double compute_dispersion_p_value(const SampleMatrix& x, const Outcome& outcome, Seed seed) {
  detail::DispersionStatistics<double> statistics(outcome);
  statistics.add_kernel("linear", detail::CentredGram<double>({LinearKernel{}, x}, 1));
  return statistics.compute_tests(99, seed).at(0).p_value;
}

/// Class 0 for the first `first_size` samples, and class 1 for the others.
Labels split_samples(Index sample_count, Index first_size) {
  Indices codes(sample_count, 1);
  std::fill_n(codes.begin(), first_size, 0);
  return Labels(codes);
}

}  // namespace

TEST_CASE("the combined p-value is exact, and at most five times that of min-P") {
  Matrix statistics = make_normal_matrix(100, 4, 1);
  statistics.col(1) = statistics.col(1).array().square();
  statistics.col(2) += statistics.col(0);
  Vector p_values(100);
  for (Index r = 0; r < 100; ++r) {
    Matrix swapped = statistics;
    swapped.row(0).swap(swapped.row(r));
    const PermutationPValues combined = compute_combined_p_values(swapped, Vector::Zero(4));
    p_values[r] = combined.overall;
    CHECK(combined.overall <= 5 * compute_permutation_p_values(swapped, Vector::Zero(4)).overall);
    CHECK(combined.adjusted.minCoeff() >= combined.overall);
  }
  for (const double p_value : p_values)
    CHECK(static_cast<double>((p_values.array() <= p_value).count()) / 100 == p_value);
}

TEST_CASE("the combination pools weak evidence, and duplicates do not outweigh one statistic") {
  Matrix statistics = make_normal_matrix(2000, 4, 2);
  statistics.row(0).setConstant(1.3);
  CHECK(compute_permutation_p_values(statistics, Vector::Zero(4)).overall > 0.2);
  CHECK(combine_statistics(statistics) < 0.02);
  statistics(0, 0) = -0.5;
  CHECK(combine_statistics(join_columns(statistics, statistics.col(0).replicate(1, 60))) ==
        combine_statistics(statistics));
  statistics.row(0) << -2, -2, -2, 4;
  CHECK(combine_statistics(statistics) < 0.011);
  statistics(0, 3) = 1000;
  CHECK(combine_statistics(statistics) == 1.0 / 2000);
}

TEST_CASE("the dispersion test holds its level with shifted means and unequal groups", "[level]") {
  const Labels groups = split_samples(30, 6);
  check_level(
      [&](Seed seed) {
        Matrix x = make_normal_matrix(30, 100, seed);
        x.topRows(6).array() += 1;
        return compute_dispersion_p_value(x, groups, seed);
      },
      min_matched_rate);
  // A batch shifts the mean, and is mixed in only the second group.
  const Matrix batches = split_samples(30, 18).indicators();
  check_level(
      [&](Seed seed) {
        const Matrix x = make_normal_matrix(30, 100, seed).colwise() + batches.col(0);
        return compute_dispersion_p_value(x, Outcome(groups, std::nullopt, batches), seed);
      },
      min_matched_rate);
}

TEST_CASE("the dispersion test holds its level with unequal numbers of subjects", "[level]") {
  Indices subjects = all_indices(60);
  for (Index& subject : subjects) subject /= 3;
  const Outcome outcome(split_samples(60, 15), Labels(subjects));
  check_level(
      [&](Seed seed) {
        const Matrix x = make_normal_matrix(20, 100, seed)(subjects, Eigen::indexing::all) +
                         0.5 * make_normal_matrix(60, 100, ~seed);
        return compute_dispersion_p_value(x, outcome, seed);
      },
      min_matched_rate);
}

TEST_CASE("groups of one or two samples have no test of dispersion") {
  CHECK(std::isnan(
      compute_dispersion_p_value(make_normal_matrix(10, 3, 1), split_samples(10, GENERATE(1, 2)), 1)));
}

TEST_CASE("the smallest attainable p-value is not that of a statistic with many ties") {
  const Matrix statistics{{1, 0}, {1, 1}, {0, 2}, {0, 3}};
  const MmdTest test =
      detail::summarise_statistics<double>(statistics, Vector::Zero(2), std::vector<KernelTest>(2));
  CHECK(test.best == 0);
  CHECK(test.min_p_value == 0.25);
}
