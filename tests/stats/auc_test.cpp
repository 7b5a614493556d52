#include <lichen/stats/auc_intervals.hpp>
#include <lichen/stats/p_values.hpp>

#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

Folds make_folds_from_labels(const Labels& fold_labels) {
  Folds folds;
  for (const Indices& members : fold_labels.members()) folds.push_back({.held_out = members});
  return folds;
}

Matrix make_class_scores(const Vector& scores) {
  Matrix combined(scores.size(), 2);
  combined << -scores, scores;
  return combined;
}

double compute_pairwise_auc(const Vector& scores, const Labels& labels, Index level, const Indices& samples) {
  double concordant_count = 0;
  double pair_count = 0;
  for (const Index i : samples) {
    for (const Index j : samples) {
      if (labels.codes()[i] != level || labels.codes()[j] == level) continue;
      concordant_count += scores[i] == scores[j] ? 0.5 : static_cast<double>(scores[i] > scores[j]);
      ++pair_count;
    }
  }
  return concordant_count / pair_count;
}

}  // namespace

TEST_CASE("AUC, DeLong and LeDell match pROC and cvAUC") {
  const Matrix data = read_fixture_matrix("stats/fixtures/auc_scores.tsv");
  const Matrix expected = read_fixture_matrix("stats/fixtures/auc_reference.tsv");
  const auto read_labels = [&](Index column) { return Labels(Vector(data.col(column))); };
  const Labels labels = read_labels(0);
  const Folds folds = make_folds_from_labels(read_labels(2));
  const Interval delong = delong_auc(data.col(4), labels).interval(0.9);
  const AucComparison paired = delong_test(data.col(4), data.col(5), labels);
  const AucEstimate ledell = cross_validated_auc(make_class_scores(data.col(3)), labels, folds);
  const Interval pooled =
      cross_validated_auc(make_class_scores(data.col(3)), {labels, read_labels(1)}, folds).interval();
  const std::vector actual{auc(data.col(4), labels), delong.low,    delong.high, paired.p_value,
                           paired.p_greater,         paired.p_less, ledell.auc,  ledell.interval().low,
                           ledell.interval().high,   pooled.low,    pooled.high};
  REQUIRE(expected.size() == std::ssize(actual));
  for (Index i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], WithinAbs(expected(i), 1e-10));
}

TEST_CASE("the mean AUC counts pairs within folds, and is the area under the mean curve") {
  for (const Index class_count : {2, 3}) {
    const Matrix scores = make_normal_matrix(83, class_count, 4).array().round();
    const Labels labels = make_cyclic_labels(83, class_count);
    const Folds folds = make_folds_from_labels(make_cyclic_labels(83, 5));
    double overall = 0;
    for (Index level = class_count == 2 ? 1 : 0; level < class_count; ++level) {
      double mean = 0;
      for (const Fold& fold : folds)
        mean += compute_pairwise_auc(scores.col(level), labels, level, fold.held_out) / 5;
      const auto [x, y] = mean_roc_curve(scores, labels, folds, level);
      double area = 0;
      for (std::size_t i = 1; i < x.size(); ++i) area += (x[i] - x[i - 1]) * (y[i] + y[i - 1]) / 2;
      CHECK_THAT(area, WithinAbs(mean, 1e-14));
      overall += mean / (class_count == 2 ? 1 : 3);
    }
    CHECK_THAT(cross_validated_auc(scores, labels, folds).auc, WithinAbs(overall, 1e-14));
  }
}

TEST_CASE("curves of a worked example") {
  const Vector scores{{0.9, 0.7, 0.7, 0.4, 0.1}};
  const Labels labels(Indices{1, 1, 0, 1, 0});
  const std::vector<RocPoint> curve = roc_curve(scores, labels);
  REQUIRE(curve.size() == 5);
  CHECK(curve[2].threshold == 0.7);
  CHECK(curve[2].false_positive_rate == 0.5);
  CHECK(curve[2].true_positive_rate == 2.0 / 3);
  CHECK(curve[3].precision == 0.75);
  CHECK_THAT(average_precision(scores, labels), WithinAbs((1 + 2.0 / 3 + 0.75) / 3, 1e-15));
  CHECK(auc(scores, labels) == 0.75);
  CHECK(auc(-scores, labels) == 0.25);
}

TEST_CASE("constant scores have an AUC of 0.5 and no variance") {
  const Labels labels = make_cyclic_labels(20);
  const Vector constant = Vector::Ones(20);
  const AucEstimate estimate = cross_validated_auc(make_class_scores(constant), labels, make_folds(labels));
  CHECK(estimate.auc == 0.5);
  CHECK(estimate.standard_error == 0);
  CHECK(delong_test(constant, constant, labels).p_value == 1);
}

TEST_CASE("DeLong's test over folds combines the per-fold tests") {
  const Matrix scores = make_normal_matrix(40, 2, 5);
  const Labels labels = make_cyclic_labels(40);
  const Folds folds = make_folds_from_labels(make_labels(40, [](Index i) { return i / 20; }));
  const AucComparison first_half =
      delong_test(scores.col(0).head(20), scores.col(1).head(20), make_cyclic_labels(20));
  const AucComparison second_half =
      delong_test(scores.col(0).tail(20), scores.col(1).tail(20), make_cyclic_labels(20));
  const AucComparison combined = delong_test(scores.col(0), scores.col(1), labels, folds);
  CHECK_THAT(combined.difference, WithinAbs((first_half.difference + second_half.difference) / 2, 1e-15));
  CHECK_THAT(combined.standard_error,
             WithinRel(std::hypot(first_half.standard_error, second_half.standard_error) / 2, 1e-14));
}

TEST_CASE("an undefined AUC throws") {
  CHECK_INPUT_ERROR(wrong_class_count, "labels", auc(Vector::Ones(6), make_cyclic_labels(6, 3)));
  CHECK_INPUT_ERROR(wrong_class_count, "labels", auc(Vector::Ones(6), make_cyclic_labels(6, 1)));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "scores", auc(Vector{{0.0, std::nan("")}}, make_cyclic_labels(2))),
             contains("sample 1"));
  CHECK_INPUT_ERROR(size_mismatch, "scores", auc(Vector::Ones(5), make_cyclic_labels(6)));
  CHECK_THAT(CHECK_INPUT_ERROR(too_few_samples, "labels", delong_auc(Vector::Ones(3), make_cyclic_labels(3))),
             contains("'1'"));
}

TEST_CASE("Bonferroni and Benjamini-Hochberg adjustments of a worked example") {
  const Vector p{{0.04, 0.01, 0.5, 0.03, 0.01}};
  CHECK(compute_relative_error(bonferroni_adjust(p), Vector{{0.2, 0.05, 1.0, 0.15, 0.05}}) < 1e-15);
  CHECK(compute_relative_error(benjamini_hochberg_adjust(p), Vector{{0.05, 0.025, 0.5, 0.05, 0.025}}) <
        1e-15);
  CHECK_INPUT_ERROR(out_of_range, "p_values", benjamini_hochberg_adjust(Vector::Constant(2, std::nan(""))));
}

TEST_CASE("tied values get their mid-rank, and Spearman's correlation follows its formula") {
  CHECK(compute_mid_ranks(Vector{{5.0, 1.0, 5.0, 7.0}}) == Vector{{2.5, 1.0, 2.5, 4.0}});
  CHECK(compute_mid_ranks(Vector{{0.0, 3.0, -2.0, -0.0, -2.0, 0.0}}) ==
        Vector{{4.0, 6.0, 1.5, 4.0, 1.5, 4.0}});
  // The ranks differ by 1, 1, 0 and 0.
  CHECK_THAT(compute_rank_correlation(Vector{{1.0, 2.0, 30.0, 400.0}}, Vector{{0.2, 0.1, 0.3, 0.4}}),
             WithinAbs(1 - 6.0 * 2 / (4 * 15), 1e-15));
}
