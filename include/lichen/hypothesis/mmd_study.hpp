#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/dataset.hpp>
#include <lichen/data/distance_matrix.hpp>
#include <lichen/hypothesis/dispersion.hpp>
#include <lichen/hypothesis/interaction.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/kernel/spec.hpp>

namespace lichen {

/// Options of the kernel test on a study.
struct StudyMmdTestOptions {
  /// The trait, covariates and subjects.
  StudyDesign variables{};
  /// By default, matched depths and then the centred log-ratio. Its seed is also that of the permutations.
  Preparation preparation{};
  /// Empty selects select_default_test_kernels(), or only `distances` if that is set. For an interaction
  /// the defaults are only the linear and string kernels.
  KernelNames kernels{};
  /// As in MmdTestOptions.
  Index permutations = MmdTestOptions{}.permutations;
  /// As in MmdTestOptions.
  bool unbiased = false;
  /// Adds the kernel "distances", joined by sample ID. If it is the only kernel, the default depth is all
  /// reads.
  std::optional<DistanceMatrix> distances{};
  /// Also tests whether the groups differ in dispersion, for a categorical trait without an interaction.
  bool test_dispersion = false;
};

/// The result of the kernel test on a study.
struct StudyMmdTest {
  /// The preprocessed study, with its notices.
  Dataset data;
  /// In the order of `result.kernels`.
  std::vector<BoundKernel> kernels;
  MmdTest result;
};

/// The linear, RBF and Matérn 3/2 kernels; Bray-Curtis, Jaccard and ranks if the tables are abundances; the
/// string grid if the study has sequences; and both UniFrac kernels if it has a tree.
inline KernelNames select_default_test_kernels(const Study& study) {
  KernelNames names{"linear", "rbf", "matern32"};
  if (detail::has_valid_abundances(study)) names.insert(names.end(), {"bray-curtis", "jaccard", "rank"});
  if (study.all_sequences) names.insert(names.begin(), "string");
  if (study.tree) names.insert(names.end(), {"unifrac", "weighted-unifrac"});
  return names;
}

namespace detail {

/// -D^2 / 2 for the samples `sample_ids`, which the test centres (Gower 1966).
template <Double Scalar>
BasicBoundKernel<Scalar> bind_distances(const DistanceMatrix& distances, const Ids& sample_ids) {
  const IdIndex index(distances.sample_ids(), "sample");
  Indices rows(sample_ids.size());
  std::ranges::transform(sample_ids, rows.begin(), [&](const std::string& id) { return index.find(id); });
  const Index sample_count = std::ssize(rows);
  const Ids missing =
      select(sample_ids, find_indices(sample_count, [&](Index i) { return rows[i] == IdIndex::not_found; }));
  require(missing.empty(), DiagnosticCode::unmatched_ids, "distances",
          "`distances` lacks {} of the {} samples: {}. Correct the IDs, or set `drop_unmatched`",
          missing.size(), sample_count, format_quoted_list(missing));
  BasicMatrix<Scalar> gram = allocate_pairwise<Scalar>(sample_count, sample_count);
  for (Index j = 0; j < sample_count; ++j) {
    for (Index i = 0; i < sample_count; ++i) {
      const Scalar distance = distances.values()(rows[i], rows[j]);
      gram(i, j) = -distance * distance / 2;
    }
  }
  return {BasicPrecomputedKernel<Scalar>(std::move(gram), "distances"),
          BasicPrecomputedKernel<Scalar>::make_samples(all_indices(sample_count))};
}

/// The kernels that `options` selects. Notices are added to `data`.
template <Double Scalar>
std::vector<BasicBoundKernel<Scalar>> bind_test_kernels(Dataset& data, const StudyMmdTestOptions& options) {
  KernelNames names = options.kernels;
  if (names.empty() && !options.distances) {
    names = select_default_test_kernels(data.study);
    // Two main effects that are additive on the transformed scale are an interaction under the other kernels.
    if (data.interaction)
      std::erase_if(names, [](const std::string& name) { return name != "linear" && name != "string"; });
    names = drop_degenerate_kernels(names, data.study, data.study.notices);
  }
  std::vector<BasicBoundKernel<Scalar>> kernels = bind_kernels<Scalar>(names, data, KernelUse::test);
  if (!options.distances) return kernels;
  kernels.insert(kernels.begin(), bind_distances<Scalar>(*options.distances, data.study.sample_ids()));
  add_notice(data.study.notices, DiagnosticCode::distances_unadjusted, "distances",
             "Used `distances` as given. If sequencing depth differs with the trait, they must come from "
             "rarefied samples.");
  return kernels;
}

/// The test that the design of `data` specifies: of the trait, or of its interaction.
template <Double Scalar>
MmdTest test_design(const std::vector<BasicBoundKernel<Scalar>>& kernels, const Dataset& data,
                    const MmdTestOptions& options, const GramVisitor<Scalar>& visit_gram = {}) {
  if (data.interaction_terms) return test_interaction<Scalar>(kernels, *data.interaction_terms, options);
  return run_mmd_test<Scalar>(make_gram_sources(kernels), outcome_of(data), options, visit_gram);
}

/// Whether the trait has groups, and fewer than samples.
inline bool has_testable_groups(const Dataset& data) {
  const Labels* groups = std::get_if<Labels>(&data.trait);
  return groups != nullptr && groups->level_count() < groups->size() && !data.interaction;
}

inline void report_skipped_pairs(const Dataset& data, Notices& notices) {
  const Index group_count = has_testable_groups(data) ? std::get<Labels>(data.trait).level_count() : 0;
  if (group_count <= max_pairwise_groups) return;
  add_notice(notices, DiagnosticCode::pair_tests_skipped, "trait",
             "Pairs of groups were not tested, because there are {} groups and the limit is {}.", group_count,
             max_pairwise_groups);
}

}  // namespace detail

/// The kernel test on a study. By default it matches depths first, because sequencing depth would confound
/// the test.
template <Double Scalar = double>
StudyMmdTest mmd_test(const Study& study, const StudyMmdTestOptions& options) {
  const Preparation preparation = options.preparation.with_defaults(
      options.distances && options.kernels.empty() ? Depth::none() : Depth::automatic(), Transform::clr);
  Dataset data = prepare(study, options.variables, preparation);
  if (preparation.depth->rule == Depth::Rule::automatic && data.transform == Transform::clr)
    data.x = detail::compute_normalised_clr<Scalar>(data.study);
  std::vector<BasicBoundKernel<Scalar>> kernels = detail::bind_test_kernels<Scalar>(data, options);
  std::optional<detail::DispersionStatistics<Scalar>> dispersions;
  MmdTest result = detail::test_design<Scalar>(
      kernels, data,
      {.permutations = options.permutations, .unbiased = options.unbiased, .seed = preparation.seed},
      [&](const std::string& name, const detail::CentredGram<Scalar>& gram) {
        if (!options.test_dispersion || !detail::has_testable_groups(data)) return;
        if (!dispersions) dispersions.emplace(outcome_of(data));
        dispersions->add_kernel(name, gram);
      });
  if (dispersions) result.dispersions = dispersions->compute_tests(options.permutations, preparation.seed);
  const auto explains_nothing = [](const KernelTest& test) { return test.explained == 0; };
  require(result.min_p_value < 1 || !std::ranges::all_of(result.kernels, explains_nothing),
          DiagnosticCode::constant_input, "tables",
          "all {} samples are identical under every kernel{}, expected at least 2 distinct samples",
          data.x.rows(), data.covariates.cols() > 0 ? " after adjusting for `covariates`" : "");
  detail::report_skipped_pairs(data, data.study.notices);
  return {std::move(data), std::move(kernels), std::move(result)};
}

}  // namespace lichen
