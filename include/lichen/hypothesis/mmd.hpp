#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/hypothesis/mmd_types.hpp>
#include <lichen/hypothesis/permutation_statistics.hpp>
#include <lichen/kernel/kernel.hpp>

namespace lichen {
namespace detail {

inline void validate_mmd_outcome(const Outcome& outcome, Index sample_count, const MmdTestOptions& options) {
  require_size("trait", "samples", outcome.size(), sample_count);
  const Labels* groups = outcome.get_if_labels();
  if (groups == nullptr) {
    const auto [min, max] = std::ranges::minmax(std::span(outcome.numbers().data(), sample_count));
    require(min < max, DiagnosticCode::constant_input, "trait",
            "`trait` is {:g} for every sample, expected at least 2 distinct values", min);
  } else {
    require(groups->level_count() < sample_count, DiagnosticCode::wrong_class_count, "trait",
            "`trait` has {} classes for {} samples, expected fewer classes than samples. Check that it is "
            "not a column of IDs",
            groups->level_count(), sample_count);
  }
  if (!options.unbiased) return;
  require(groups != nullptr && groups->level_count() == 2 && outcome.covariates().cols() == 0 &&
              !outcome.subjects(),
          DiagnosticCode::incompatible_options, "unbiased",
          "`unbiased` requires a trait with 2 classes, and no covariates or subjects");
  for (Index g = 0; g < 2; ++g) {
    require(std::ranges::count(groups->codes(), g) >= 2, DiagnosticCode::too_few_samples, "unbiased",
            "class '{}' has 1 sample, but `unbiased` requires at least 2 in each class", groups->levels()[g]);
  }
}

/// The test of two of the groups, on their samples alone.
template <Real Scalar>
struct PairStatistics {
  Indices samples;
  PairTest test;
  std::unique_ptr<PermutationStatistics<Scalar>> statistics;
};

/// Empty unless MmdTestOptions::pairwise applies. Also checks that all the statistics fit in memory.
template <Real Scalar>
std::vector<PairStatistics<Scalar>> make_pair_statistics(const Outcome& outcome, Index kernel_count,
                                                         const MmdTestOptions& options) {
  const Labels* groups = outcome.get_if_labels();
  const Index group_count = groups != nullptr && options.pairwise ? groups->level_count() : 0;
  const Index pair_count =
      group_count >= 3 && group_count <= max_pairwise_groups ? group_count * (group_count - 1) / 2 : 0;
  require_memory(
      "permutations",
      32.0 * static_cast<double>(options.permutations) * static_cast<double>(kernel_count * (pair_count + 1)),
      "the kernel test", "Use fewer permutations or kernels");
  std::vector<PairStatistics<Scalar>> pairs(pair_count);
  for (Index a = 0, index = 0; index < pair_count; ++a) {
    for (Index b = a + 1; b < group_count; ++b, ++index) {
      PairStatistics<Scalar>& pair = pairs[index];
      pair.samples = find_indices(
          groups->size(), [&](Index i) { return groups->codes()[i] == a || groups->codes()[i] == b; });
      MmdTestOptions pair_options = options;
      pair_options.seed = derive_seed(options.seed, "pair", index);
      pair.test.first = groups->levels()[a];
      pair.test.second = groups->levels()[b];
      pair.statistics = std::make_unique<PermutationStatistics<Scalar>>(outcome.select(pair.samples),
                                                                        kernel_count, pair_options);
    }
  }
  return pairs;
}

template <Real Scalar>
std::vector<PairTest> compute_pair_tests(const std::vector<PairStatistics<Scalar>>& pairs,
                                         std::span<const GramSource<Scalar>> kernels) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  std::vector<PairTest> tests;
  tests.reserve(pairs.size());
  for (const PairStatistics<Scalar>& pair : pairs) {
    const MmdTest result =
        pair.statistics->is_testable() ? pair.statistics->compute_result(kernels) : MmdTest{};
    tests.push_back({pair.test.first, pair.test.second, result.min_p_value < 1 ? result.p_value : missing,
                     missing, result.min_p_value});
  }
  const Indices testable = find_indices(std::ssize(tests), [&](Index i) { return tests[i].min_p_value < 1; });
  PromotedVector<Scalar> p_values(std::ssize(testable));
  for (Index i = 0; i < p_values.size(); ++i) p_values[i] = tests[testable[i]].p_value;
  const PromotedVector<Scalar> adjusted = holm_adjust(p_values);
  for (Index i = 0; i < adjusted.size(); ++i) tests[testable[i]].p_adjusted = adjusted[i];
  return tests;
}

/// Receives each kernel's name and Gram matrix, in order.
template <Real Scalar>
using GramVisitor = std::function<void(const std::string&, const CentredGram<Scalar>&)>;

template <Real Scalar>
MmdTest run_mmd_test(std::span<const GramSource<Scalar>> kernels, const Outcome& outcome,
                     const MmdTestOptions& options, const GramVisitor<Scalar>& visit_gram = {}) {
  require(!kernels.empty(), DiagnosticCode::empty_input, "kernels",
          "`kernels` is empty, expected at least 1 kernel");
  const Index kernel_count = std::ssize(kernels);
  const Index sample_count = kernels[0].x().rows();
  for (const GramSource<Scalar>& kernel : kernels) {
    require(kernel.x().rows() == sample_count, DiagnosticCode::size_mismatch, "kernels",
            "kernel '{}' has {} samples, expected {} as for the first kernel", kernel.name(),
            kernel.x().rows(), sample_count);
  }
  validate_mmd_outcome(outcome, sample_count, options);

  std::vector<PairStatistics<Scalar>> pairs = make_pair_statistics<Scalar>(outcome, kernel_count, options);
  PermutationStatistics<Scalar> overall(outcome, kernel_count, options);
  require(overall.is_testable(), DiagnosticCode::confounded, "covariates",
          "`covariates` determine the trait, so it has no residual variation to test");
  std::optional<PermutationStatistics<Scalar>> as_groups;
  if (std::optional<Labels> groups = find_coded_groups(outcome.trait())) {
    as_groups.emplace(Outcome(std::move(*groups), outcome.subjects(), outcome.covariates()), kernel_count,
                      options);
    if (!as_groups->shares_permutations(overall)) as_groups.reset();
  }

  const Index direction_count = outcome.get_if_labels() != nullptr ? outcome.labels().level_count() - 1 : 1;
  // A batch of Gram matrices, about 500 MB of doubles, shares the generation of each block of permutations.
  const Blocks batches{kernel_count, std::max<Index>((Index{1} << 26) / (sample_count * sample_count), 1)};
  for (Index batch = 0; batch < batches.count(); ++batch) {
    if (batches.count() > 1) report_progress({"Testing kernels", batch, batches.count()});
    const Range range = batches[batch];
    std::vector<CentredGram<Scalar>> grams(range.size);
    parallel_for("Computing kernels", range.size,
                 [&](Index k) { grams[k] = CentredGram<Scalar>(kernels[range.begin + k], direction_count); });
    for (Index k = 0; k < range.size && visit_gram; ++k)
      visit_gram(kernels[range.begin + k].name(), grams[k]);
    overall.add_kernels("Permuting", grams, range.begin);
    if (as_groups) as_groups->add_kernels("Permuting as groups", grams, range.begin);
    for (PairStatistics<Scalar>& pair : pairs) {
      if (!pair.statistics->is_testable()) continue;
      std::vector<CentredGram<Scalar>> pair_grams(range.size);
      for (Index k = 0; k < range.size; ++k) pair_grams[k] = grams[k].select_samples(pair.samples);
      pair.statistics->add_kernels("Permuting pairs of groups", pair_grams, range.begin);
    }
  }
  report_progress({"Testing kernels", batches.count(), batches.count()});
  if (as_groups) overall.take_larger_z_scores(*as_groups);
  MmdTest result = overall.compute_result(kernels);
  result.pairs = compute_pair_tests(pairs, kernels);
  return result;
}

/// The result refers to `kernels`.
template <Real Scalar>
std::vector<GramSource<Scalar>> make_gram_sources(const std::vector<BasicBoundKernel<Scalar>>& kernels) {
  std::vector<GramSource<Scalar>> sources;
  sources.reserve(kernels.size());
  for (const BasicBoundKernel<Scalar>& bound : kernels) sources.emplace_back(bound.kernel, bound.x);
  return sources;
}

}  // namespace detail

/// Tests by permutation whether the samples' distribution depends on a trait.
///
/// For two groups the statistic is the squared maximum mean discrepancy (Gretton and others 2012),
///
///     mean k(x, x') + mean k(y, y') - 2 mean k(x, y).
///
/// Otherwise it is HSIC, tr(K J L J) / n^2, where L is the product of two samples' trait values, or for two
/// samples of one group, n / (its size). All kernels share one set of permutations, which gives one valid
/// p-value over them.
///
/// A numeric trait of 3 to 10 recurring integers is tested as a number and as groups, by the larger z-score.
///
/// The outcome's covariates, and a spline of each numeric one, are projected out of the trait. Permutations
/// follow Exchangeability.
///
/// The Gram matrices are computed and stored in `Scalar`. Statistics within its rounding error are tied.
template <Real Scalar = double>
MmdTest mmd_test(const std::vector<BasicBoundKernel<Scalar>>& kernels, const Outcome& outcome,
                 const MmdTestOptions& options = {}) {
  return detail::run_mmd_test<Scalar>(detail::make_gram_sources(kernels), outcome, options);
}

/// The same with one kernel, in that kernel's scalar type.
template <RealKernel K>
MmdTest mmd_test(const K& kernel, const BasicSampleMatrix<KernelScalar<K>>& x, const Outcome& outcome,
                 const MmdTestOptions& options = {}) {
  const detail::GramSource<KernelScalar<K>> source(kernel, x);
  return detail::run_mmd_test<KernelScalar<K>>({&source, 1}, outcome, options);
}

}  // namespace lichen
