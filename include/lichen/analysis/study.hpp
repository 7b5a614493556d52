#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/differential_abundance.hpp>
#include <lichen/analysis/diversity.hpp>
#include <lichen/analysis/forest.hpp>
#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/kernel_test.hpp>
#include <lichen/analysis/overview.hpp>
#include <lichen/analysis/training.hpp>

namespace lichen {

/// The options of `analyze_study`. Each analysis has its own function for finer control.
struct AnalysisOptions {
  /// Unset fields take each analysis's own default.
  Preparation preparation{};
  /// Kernel names, for the kernel test and the Gaussian process. Unset takes the default of each.
  std::optional<std::vector<std::string>> kernels{};
  FeatureGrouping grouping{};
  /// Replaces the seed of `preparation`.
  Seed seed = default_seed;
  /// The group that differential abundance compares the others with.
  std::optional<std::string> reference{};
};

/// The analyses that `analyze_study` runs.
enum class AnalysisKind { kernel_test, diversity, differential_abundance, training, gp, forest };

/// Their names in a sentence.
inline constexpr EnumNames<AnalysisKind, 6> analysis_titles{
    "analysis",
    {"kernel test", "diversity test", "differential abundance test", "predictor", "Gaussian process",
     "random forest"}};

/// What each analysis says alone, before allowing for their number.
struct Verdict {
  /// The analyses that find the trait linked to the communities.
  std::vector<AnalysisKind> significant{};
  /// Those that tested for a link and found none.
  std::vector<AnalysisKind> not_significant{};
};

/// The result of `analyze_study`.
struct StudyAnalysisResult {
  /// As it was given.
  Study study;
  AnalysisOptions options;
  /// The trait of the samples that have a value.
  Trait trait;
  /// Do the communities differ?
  KernelTestResult kernel_test;
  /// Does their diversity? This and the analyses below are unset if they do not apply to the study, and a
  /// notice gives the reason.
  std::optional<DiversityResult> diversity{};
  /// Which features differ?
  std::optional<DifferentialAbundanceResult> differential_abundance{};
  /// Can the trait be predicted?
  std::optional<TrainingResult> training{};
  /// Which kernel explains the trait, and which features does that model use?
  std::optional<GpAnalysisResult> gp{};
  /// Which features does a random forest use?
  std::optional<ForestAnalysisResult> forest{};
  /// One test of any link between the communities and the trait: Simes's combination of the p-values of all
  /// analyses that ran.
  double p_value = 1;
  Verdict verdict{};
  /// Unset under the transform `none`, when the tables need not hold abundances.
  std::optional<CommunityOverview> overview{};
  /// Those of all the analyses.
  Notices notices{};

  /// Whether `p_value` is at most `significance_level`.
  [[nodiscard]] bool is_significant() const { return p_value <= significance_level; }
};

/// Runs every analysis of AnalysisKind that the design allows, with defaults that suit the study's size.
LICHEN_INLINE StudyAnalysisResult analyze_study(const Study& study, const StudyDesign& design,
                                                const AnalysisOptions& options = {});

/// Calls `visit(kind, analysis)` for each analysis that ran, in the order of AnalysisKind.
template <std::invocable<AnalysisKind, const KernelTestResult&> Visitor>
void for_each_analysis(const StudyAnalysisResult& result, const Visitor& visit) {
  visit(AnalysisKind::kernel_test, result.kernel_test);
  if (result.diversity) visit(AnalysisKind::diversity, *result.diversity);
  if (result.differential_abundance)
    visit(AnalysisKind::differential_abundance, *result.differential_abundance);
  if (result.training) visit(AnalysisKind::training, *result.training);
  if (result.gp) visit(AnalysisKind::gp, *result.gp);
  if (result.forest) visit(AnalysisKind::forest, *result.forest);
}

namespace detail {

/// Sets the p-value of a forest that was cross-validated without permutations.
LICHEN_INLINE void test_fixed_predictions(ForestAnalysisResult& forest, Seed seed);

}  // namespace detail
}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/study.hpp>
#endif
