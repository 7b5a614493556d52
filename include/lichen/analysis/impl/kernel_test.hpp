#pragma once

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/analysis/kernel_follow_up.hpp>
#include <lichen/analysis/kernel_test.hpp>

namespace lichen {
namespace detail {

/// See KernelTestResult::reference_kernel.
inline BoundKernel select_reference_kernel(const std::vector<BoundKernel>& kernels, const Dataset& data) {
  const auto find_kernel = [&](std::string_view name) {
    return std::ranges::find(kernels, name, [](const BoundKernel& bound) { return bound.kernel.name(); });
  };
  for (const std::string_view name : {"distances", "bray-curtis"}) {
    if (const auto kernel = find_kernel(name); kernel != kernels.end()) return *kernel;
  }
  if (data.x.rows() <= max_follow_up_samples && has_valid_abundances(data.study))
    return bind_kernels({"bray-curtis"}, data, KernelUse::test)[0];
  const auto linear = find_kernel("linear");
  return linear != kernels.end() ? *linear : kernels[0];
}

inline double compute_reference_r_squared(const BoundKernel& reference, const KernelTestResult& result) {
  const std::vector<KernelTest>& tests = result.test.kernels;
  const auto tested = std::ranges::find(tests, reference.kernel.name(), &KernelTest::kernel);
  if (tested != tests.end()) return tested->explained;
  return CentredGram<double>({reference.kernel, reference.x}, 1)
      .compute_explained_fraction(make_tested_directions<double>(result.data));
}

/// Kernels with their own scale need no log-ratios, which a report would otherwise say were used.
inline Preparation select_test_preparation(const KernelTestOptions& options) {
  Preparation preparation = replace_seed(options.preparation, options.seed);
  const auto has_own_scale = [](const std::string& name) {
    return name == "bray-curtis" || name == "jaccard" || name == "rank";
  };
  if (!preparation.transform && (options.kernels ? std::ranges::all_of(*options.kernels, has_own_scale)
                                                 : options.distances.has_value()))
    preparation.transform = Transform::relative;
  return preparation;
}

/// `study` without the selected samples that `distances` lacks.
inline Study drop_samples_without_distances(const Study& study, const StudyDesign& design,
                                            const DistanceMatrix& distances) {
  Study selected = select_where(study, design.where);
  const Ids ids = selected.sample_ids();
  const IdIndex index(distances.sample_ids(), "sample");
  exclude_samples(
      selected, design.trait, [&](Index i) { return index.contains(ids[i]); }, "distances",
      "that `distances` lacks");
  return selected;
}

}  // namespace detail

LICHEN_INLINE KernelTestResult run_kernel_test(const Study& study, const StudyDesign& design,
                                               const KernelTestOptions& options) {
  using namespace detail;
  require(!options.kernels || !options.kernels->empty(), DiagnosticCode::empty_input, "kernels",
          "`kernels` is empty");
  auto [data, kernels, test] =
      mmd_test(options.distances && options.drop_unmatched
                   ? drop_samples_without_distances(study, design, *options.distances)
                   : study,
               {.variables = design,
                .preparation = select_test_preparation(options),
                .kernels = options.kernels.value_or(KernelNames{}),
                .permutations = options.permutations,
                .unbiased = options.unbiased,
                .distances = options.distances,
                .test_dispersion = options.follow_up});
  KernelTestResult result{.data = std::move(data), .p_value = test.p_value, .test = std::move(test)};
  result.notices = result.data.study.notices;
  const BoundKernel reference = select_reference_kernel(kernels, result.data);
  const BoundKernel& primary = kernels.size() == 1 ? kernels[0] : reference;
  result.reference_kernel = reference.kernel.name();
  result.primary_kernel = primary.kernel.name();
  result.explained = compute_reference_r_squared(reference, result);
  if (!options.follow_up && !options.ordinate) return result;

  const MmdTestOptions follow_up{.permutations = std::min(options.permutations, max_follow_up_permutations),
                                 .pairwise = false,
                                 .seed = options.seed};
  if (!result.test.dispersions.empty()) result.difference = classify_difference(kernels, result, follow_up);
  std::vector<CentredGram<double>> grams;
  grams.emplace_back(GramSource<double>(primary.kernel, primary.x), 1);
  if (options.follow_up) result.terms = compute_terms(primary, grams, result.data, result.test, follow_up);
  if (options.ordinate) result.ordination = ordinate_samples(std::move(grams[0]));
  return result;
}

}  // namespace lichen
