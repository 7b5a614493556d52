#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/kernel_test.hpp>
#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/stats/ordination.hpp>

// What describes the result of a kernel test: its terms, how the groups differ, and the ordination.

namespace lichen::detail {

/// Follow-up tests decide at the 5% level, for which this many permutations suffice.
inline constexpr Index max_follow_up_permutations = 999;
/// The limit for a follow-up that needs a Gram matrix which the test itself did not.
inline constexpr Index max_follow_up_samples = 5000;

/// The directions of the sum of squares of the tested term: the trait or its interaction.
template <Double Scalar>
BasicMatrix<Scalar> make_tested_directions(const Dataset& data) {
  return data.interaction_terms ? data.interaction_terms->directions
                                : make_term_directions<Scalar>(encode_trait(data.trait), data.covariates);
}

/// The variable that the design-matrix `columns` encode: one number, or the indicators of classes.
template <Double Scalar>
Trait decode_columns(const BasicMatrix<Scalar>& columns) {
  if (columns.cols() == 1) return BasicVector<Scalar>(columns.col(0));
  Indices codes(columns.rows());
  for (Index j = 0; j < columns.cols(); ++j) {
    for (Index i = 0; i < columns.rows(); ++i) codes[i] += columns(i, j) != 0 ? j + 1 : 0;
  }
  return Labels(codes);
}

/// The marginal sums of squares of the trait and of each covariate. The trait has no p-value unless
/// `tests_trait`.
template <Double Scalar>
std::vector<TermTest> compute_main_terms(const std::vector<CentredGram<Scalar>>& grams, const Dataset& data,
                                         bool tests_trait, const MmdTestOptions& options) {
  constexpr Index max_tested_degrees = 50;
  const CentredGram<Scalar>& gram = grams[0];
  const Index sample_count = data.x.rows();
  BasicMatrix<Scalar> design = encode_trait(data.trait);
  std::vector<std::pair<std::string, Index>> widths{{data.design.trait, design.cols()}};
  for (const CovariateRecipe& covariate : data.recipe.covariates)
    widths.emplace_back(covariate.name, covariate.width());
  if (data.covariates.cols() > 0) design = join_columns<Scalar>(design, data.covariates);
  const BasicMatrix<Scalar> basis = make_model_basis<Scalar>(sample_count, design);
  const Scalar total = gram.diagonal().sum();
  const Scalar residual = total - gram.compute_forms(basis).sum();

  std::vector<TermTest> terms;
  terms.reserve(widths.size() + 1);
  for (Index first = 0; const auto& [name, width] : widths) {
    const BasicMatrix<Scalar> columns = design.middleCols(first, width);
    const BasicMatrix<Scalar> others =
        join_columns<Scalar>(design.leftCols(first), design.rightCols(design.cols() - first - width));
    const bool is_tested = first == 0 ? tests_trait : width <= max_tested_degrees;
    first += width;
    const BasicMatrix<Scalar> directions =
        compute_orthonormal_basis<Scalar>(make_term_directions<Scalar>(columns, others));
    TermTest& term = terms.emplace_back(name, directions.cols());
    if (directions.cols() == 0) continue;
    term.explained = gram.compute_explained_fraction(directions);
    term.sum_of_squares = term.explained * total;
    if (residual > gram.tolerance() && sample_count > basis.cols()) {
      term.pseudo_f = term.sum_of_squares / static_cast<Scalar>(directions.cols()) /
                      (residual / static_cast<Scalar>(sample_count - basis.cols()));
    }
    if (!is_tested) continue;
    PermutationStatistics<Scalar> statistics({decode_columns(columns), data.subjects, others}, 1, options);
    if (!statistics.is_testable()) continue;
    statistics.add_kernels("Testing terms", grams, 0);
    const MmdTest test = statistics.compute_result({});
    if (test.min_p_value < 1) term.p_value = test.p_value;
  }
  return terms;
}

/// PERMANOVA's table under `kernel`, whose centred Gram matrix is the one element of `grams`. The tested term
/// keeps its p-value from `test`, if that has the kernel.
template <Double Scalar>
std::vector<TermTest> compute_terms(const BasicBoundKernel<Scalar>& kernel,
                                    const std::vector<CentredGram<Scalar>>& grams, const Dataset& data,
                                    const MmdTest& test, const MmdTestOptions& options) {
  std::vector<TermTest> terms = compute_main_terms(grams, data, data.interaction.has_value(), options);
  if (data.interaction_terms) {
    const BasicMatrix<Scalar>& directions = data.interaction_terms->directions;
    const Scalar explained = grams[0].compute_explained_fraction(directions);
    terms.push_back({data.design.trait + ':' + data.design.interaction, directions.cols(),
                     explained * grams[0].diagonal().sum(), explained});
  }
  const auto tested = std::ranges::find(test.kernels, kernel.kernel.name(), &KernelTest::kernel);
  (data.interaction ? terms.back() : terms.front()).p_value =
      tested != test.kernels.end() ? tested->p_value : test_design<Scalar>({kernel}, data, options).p_value;
  return terms;
}

/// The p-value of a test of the groups' centroids that holds its level if their dispersions differ, which a
/// permutation test does not. It flips the sign of each subject's score.
template <Double Scalar>
double test_location_robustly(const BasicBoundKernel<Scalar>& kernel, const Dataset& data,
                              MmdTestOptions options) {
  const Index sample_count = data.x.rows();
  const TraitContrast<Scalar> contrast(encode_trait(data.trait), data.covariates, data.subjects, 1,
                                       options.seed);
  InteractionTerms terms{
      .units = outcome_of(data).group_by_subject(all_indices(sample_count)),
      .nuisance = contrast.nuisance(),
      .directions = compute_orthonormal_basis<Scalar>(contrast.template make_directions<Scalar>({0, 1}))};
  terms.weights.assign(terms.directions.cols(), 1);
  // A flip costs eight times as much as a permutation of groups.
  if (sample_count > 1000) options.permutations = std::min<Index>(options.permutations, 199);
  return test_interaction(kernel.kernel, kernel.x, terms, options).p_value;
}

/// Under the primary kernel, unless the test is significant and that kernel shows no difference, and then
/// under the best one.
template <Double Scalar>
GroupDifference classify_difference(const std::vector<BasicBoundKernel<Scalar>>& kernels,
                                    const KernelTestResult& result, const MmdTestOptions& options) {
  const MmdTest& test = result.test;
  const auto is_significant = [](double p_value) { return p_value <= significance_level; };
  Index k =
      std::ranges::find(test.kernels, result.primary_kernel, &KernelTest::kernel) - test.kernels.begin();
  if (k == std::ssize(kernels) || (result.is_significant() && !is_significant(test.kernels[k].p_value) &&
                                   !is_significant(test.dispersions[k].p_value)))
    k = result.is_significant() ? test.best : 0;
  GroupDifference difference{test.kernels[k].kernel, test.kernels[k].p_value, test.dispersions[k].p_value};
  difference.in_dispersion = is_significant(difference.dispersion_p_value);
  difference.used_sign_flips = difference.in_dispersion && result.is_significant() &&
                               is_significant(difference.location_p_value) &&
                               result.data.x.rows() <= max_follow_up_samples;
  if (difference.used_sign_flips) {
    difference.location_p_value =
        std::max(difference.location_p_value, test_location_robustly(kernels[k], result.data, options));
  }
  difference.in_location = result.is_significant() && is_significant(difference.location_p_value);
  return difference;
}

template <Double Scalar>
SampleOrdination ordinate_samples(CentredGram<Scalar> gram) {
  const Index sample_count = gram.diagonal().size();
  Ordination ordination = gram.is_factored() ? ordinate_factor<Scalar>(gram.values())
                                             : ordinate<Scalar>(std::move(gram).release_values());
  return {all_indices(sample_count), std::move(ordination.coordinates), std::move(ordination.explained)};
}

}  // namespace lichen::detail
