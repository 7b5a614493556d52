#include <lichen/hypothesis/out_of_fold.hpp>
#include <lichen/stats/cross_validation.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

/// The fraction of 500 intervals that exclude the expected AUC, and their mean width. The first
/// `case_count` samples are cases, shifted by `shift` in one of 20 features.
std::pair<double, double> measure_intervals(Index sample_count, Index case_count, double shift) {
  const Labels labels = make_labels(sample_count, [&](Index i) { return i < case_count; });
  Matrix results(500, 3);
  parallel_for(results.rows(), [&](Index r) {
    Matrix x = make_normal_matrix(sample_count, 20, derive_seed(1, "coverage", r));
    x.col(0).head(case_count).array() += shift;
    const CrossValidation validation = cross_validate(NearestMean{}, x, labels);
    results.row(r) << validation.score, validation.auc_interval().low, validation.auc_interval().high;
  });
  const double expected = shift == 0 ? 0.5 : results.col(0).mean();
  const Index miss_count = (results.col(1).array() > expected || results.col(2).array() < expected).count();
  return {static_cast<double>(miss_count) / 500, (results.col(2) - results.col(1)).mean()};
}

}  // namespace

TEST_CASE("the AUC's interval covers with six cases and near 1, and is narrow at ordinary sizes", "[level]") {
  CHECK(measure_intervals(60, 6, 0).first <= 0.075);
  CHECK(measure_intervals(60, 6, 2).first <= 0.075);
  CHECK(measure_intervals(40, 20, 3.5).first <= 0.075);
  const auto [miss_rate, width] = measure_intervals(100, 50, 0);
  CHECK((miss_rate >= 0.02 && miss_rate <= 0.075));
  // Twice the Mann-Whitney variance gives 0.33.
  CHECK(width <= 0.33);
}

TEST_CASE("the AUC's interval is wide for two subjects, however many samples they have") {
  const Labels labels = make_cyclic_labels(40);
  const Outcome outcome(labels, make_labels(40, [](Index i) { return i / 20; }));
  const Matrix x = make_normal_matrix(40, 1, 1) + 20 * labels.indicators();
  const CrossValidation validation = cross_validate(NearestMean{}, x, outcome, {.folds = 2});
  CHECK(validation.score == 1);
  CHECK(validation.auc_interval().low < 0.5);
  CHECK(validation.auc_interval().high == 1);
}

TEST_CASE("the test of one fold's fixed predictions is the exact Mann-Whitney test") {
  const Labels labels(Indices{0, 0, 1, 0, 1, 1});
  Matrix predictions(6, 2);
  predictions << Vector::LinSpaced(6, 1, 0), Vector::LinSpaced(6, 0, 1);
  const Folds folds{{.held_out = all_indices(6)}};
  CHECK(compute_out_of_fold_p_value(predictions, labels, folds) == 2.0 / 20);
  CHECK(compute_out_of_fold_p_value(Matrix::Ones(6, 2), labels, folds) == 1);
  CHECK_INPUT_ERROR(size_mismatch, "predictions",
                    compute_out_of_fold_p_value(Matrix::Ones(6, 1), labels, folds));
}

TEST_CASE("the test of fixed predictions is calibrated, also with a non-linear confounder", "[level]") {
  const bool is_confounded = GENERATE(false, true);
  check_level(
      [&](Seed seed) {
        const Matrix age = make_normal_matrix(240, 1, seed);
        const Matrix effect = (is_confounded ? 1.0 : 0.0) * age.cwiseAbs();
        const Vector liability = 2 * effect + make_normal_matrix(240, 1, seed + 1);
        const Outcome outcome(make_labels(240, [&](Index i) { return liability[i] > liability.mean(); }),
                              std::nullopt, is_confounded ? age : Matrix());
        const Matrix x = effect.replicate(1, 5) + make_normal_matrix(240, 5, seed + 2);
        const CrossValidation validation = cross_validate(NearestMean{}, x, outcome, {3, seed});
        return compute_out_of_fold_p_value(validation.predictions, outcome, validation.folds, 179, seed);
      },
      is_confounded ? min_matched_rate : 0.03);
}
