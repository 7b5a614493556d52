#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <lichen/importance/stability.hpp>

namespace lichen {

/// The agreement between one model's scores on training and on test samples. Disagreement, especially among
/// the top features, indicates overfitting or dataset shift (Ish-Horowicz 2022, figure 4.18).
struct ImportanceShift {
  Vector training_ranks{};      ///< 1 for the highest score.
  Vector test_ranks{};          ///< 1 for the highest score.
  double rank_correlation = 0;  ///< Spearman's correlation.
  /// The number of features in both top sets, divided by the size of the larger set.
  double top_overlap = 0;
};

/// Compares two vectors of scores. A top set has the `top_count` highest scores and any tied with the last.
template <Double Scalar = double>
ImportanceShift compare_importances(const std::type_identity_t<BasicVector<Scalar>>& training,
                                    const std::type_identity_t<BasicVector<Scalar>>& test,
                                    Index top_count = 10) {
  require_size("test", "scores", test.size(), training.size());
  require(training.size() > 0, DiagnosticCode::empty_input, "training",
          "`training` has 0 scores, expected at least 1");
  require(top_count > 0, DiagnosticCode::out_of_range, "top_count", "`top_count` is {}, expected at least 1",
          top_count);
  ImportanceShift shift{compute_importance_ranks(training), compute_importance_ranks(test),
                        compute_rank_correlation(training, test)};
  const auto find_threshold = [&](BasicVector<Scalar> scores) -> Scalar {
    std::sort(scores.begin(), scores.end());
    return scores[std::max<Index>(scores.size() - top_count, 0)];
  };
  const auto is_training_top = (training.array() >= find_threshold(training)).eval();
  const auto is_test_top = (test.array() >= find_threshold(test)).eval();
  shift.top_overlap = static_cast<double>((is_training_top && is_test_top).count()) /
                      static_cast<double>(std::max(is_training_top.count(), is_test_top.count()));
  return shift;
}

}  // namespace lichen
