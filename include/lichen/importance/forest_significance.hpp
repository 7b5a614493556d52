#pragma once

#include <functional>
#include <type_traits>

#include <lichen/importance/forest_scores.hpp>
#include <lichen/importance/significance.hpp>

namespace lichen {

/// The significance tests of importance scores.
enum class ScoreTest {
  /// Permutes the trait. It applies to every score and design.
  altmann,
  /// Needs no permutations. Its minimum p-value is about 1 / the feature count, so a few strong features do
  /// not remain significant after adjustment.
  janitza
};

/// The names of ScoreTest's values.
inline constexpr EnumNames<ScoreTest, 2> score_test_names{"test", {"altmann", "janitza"}};

/// A forest's importance scores with their p-values.
template <Double Scalar = double>
ScorePValues forest_p_values(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x, const Outcome& outcome,
                             const ForestImportanceOptions& importance = {},
                             const AltmannOptions& altmann = {}, ScoreTest test = ScoreTest::altmann) {
  const bool has_symmetric_null = importance.score == ForestScore::corrected && !importance.groups &&
                                  !outcome.subjects() && outcome.covariates().cols() == 0;
  require(has_symmetric_null || test != ScoreTest::janitza, DiagnosticCode::incompatible_options, "test",
          "the test 'janitza' requires the score 'corrected', no groups, no subjects and no covariates. "
          "Use the test 'altmann'");
  const BasicForestScorer<Scalar> scorer(x, importance);
  if (test == ScoreTest::janitza) return compute_janitza_p_values<Scalar>(scorer(outcome));
  return altmann_p_values<Scalar>(std::cref(scorer), outcome, altmann);
}

}  // namespace lichen
