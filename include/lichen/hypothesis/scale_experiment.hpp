#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/simulate/clusters.hpp>
#include <lichen/simulate/kernels.hpp>

namespace lichen {

/// How the second population differs from the first: its concentrations are permuted within clusters.
struct ScaleDifference {
  /// The phylogenetic scale of the clusters.
  double epsilon = 0;
  /// If false, the clusters have the sizes of those at `epsilon`, and random members.
  bool follows_tree = true;
};

/// The sample counts of the two groups of a test.
using GroupSizes = std::array<Index, 2>;

/// The options of run_scale_experiment.
struct ScaleExperimentOptions {
  KernelNames kernels{"spectrum:20"};
  std::vector<ScaleDifference> differences{{0}, {0.1}, {1}};
  /// The smaller tests use a subset of the samples of the largest.
  std::vector<GroupSizes> group_sizes{{50, 50}};
  /// The number of simulated tables.
  Index replicates = 200;
  /// The number of permutations of each test.
  Index permutations = 199;
  /// Whether each replicate permutes the community's concentrations for its first population.
  bool shuffle_first_population = false;
  /// Whether to rarefy to the default depth, as a test on a study does.
  bool rarefy = true;
  /// Applies to all kernels except UniFrac.
  Transform transform = Transform::clr;
  /// Whether UniFrac reads log1p counts instead of counts.
  bool unifrac_log1p = false;
  Seed seed = default_seed;
};

/// The tests of one difference at one pair of group sizes, with a row per replicate and a column per kernel.
struct SimulatedTests {
  Matrix p_values;
  Matrix squared_mmd;

  /// For each kernel, the fraction of p-values that are at most `level`.
  template <Double Scalar = double>
  [[nodiscard]] BasicVector<Scalar> compute_rejection_rates(double level) const {
    const BasicMatrix<Scalar>& values = p_values;
    return (values.array() <= level).template cast<Scalar>().colwise().mean();
  }
};

/// The result of run_scale_experiment.
struct ScaleExperiment {
  /// The kernel of each column of the tests.
  KernelNames kernels;
  /// Indexed by difference, then by group sizes, in the order of the options.
  std::vector<std::vector<SimulatedTests>> tests;
};

namespace detail {

/// One replicate's table: the samples of the first population, then those of each second population.
template <Double Scalar>
class PooledPopulations {
 public:
  PooledPopulations(const Community& community, const ScaleExperimentOptions& options)
      : community_(&community), options_(&options) {
    require(!options.differences.empty(), DiagnosticCode::empty_input, "differences",
            "`differences` is empty, expected at least 1");
    require(!options.group_sizes.empty(), DiagnosticCode::empty_input, "group_sizes",
            "`group_sizes` is empty, expected at least 1 pair");
    for (const GroupSizes& sizes : options.group_sizes) {
      for (std::size_t g = 0; g < 2; ++g) {
        require_between("group_sizes", sizes[g], 2, max_simulated_samples);
        max_sizes_[g] = std::max(max_sizes_[g], sizes[g]);
      }
    }
    const TipClusters tip_clusters(community.tree);
    single_cluster_ = tip_clusters.at_scale(1);
    for (const ScaleDifference& difference : options.differences)
      clusters_.push_back(tip_clusters.at_scale(difference.epsilon));
  }

  [[nodiscard]] BasicSparseMatrix<Scalar> draw_table(Seed seed) const {
    const BasicVector<Scalar> first =
        options_->shuffle_first_population
            ? permute_within<Scalar>(single_cluster_, community_->concentrations, seed)
            : community_->concentrations;
    const auto draw_group = [&](const BasicVector<Scalar>& concentrations, Index size, Seed group_seed) {
      return draw_counts<Scalar>(concentrations, draw_depths<Scalar>(community_->depth, size, group_seed),
                                 group_seed);
    };
    BasicSparseMatrix<Scalar> pooled(get_first_row(std::ssize(clusters_)), first.size());
    pooled.topRows(max_sizes_[0]) = draw_group(first, max_sizes_[0], seed);
    for (Index d = 0; d < std::ssize(clusters_); ++d) {
      const Seed group_seed = derive_seed(seed, "second population", d);
      const Labels clusters = options_->differences[d].follows_tree
                                  ? clusters_[d]
                                  : random_clusters_like(clusters_[d], group_seed);
      pooled.middleRows(get_first_row(d), max_sizes_[1]) =
          draw_group(permute_within<Scalar>(clusters, first, group_seed), max_sizes_[1], group_seed);
    }
    return options_->rarefy ? subsample(pooled, default_depth(pooled), seed) : pooled;
  }

  /// The rows that one test reads, and their groups.
  [[nodiscard]] std::pair<BasicSampleMatrix<Scalar>, Labels> select_samples(Index difference,
                                                                            const GroupSizes& sizes) const {
    Indices rows = all_indices(sizes[0] + sizes[1]);
    std::iota(rows.begin() + sizes[0], rows.end(), get_first_row(difference));
    Indices groups(rows.size(), 1);
    std::fill_n(groups.begin(), sizes[0], 0);
    return {BasicPrecomputedKernel<Scalar>::make_samples(rows), Labels(groups)};
  }

 private:
  [[nodiscard]] Index get_first_row(Index difference) const {
    return max_sizes_[0] + difference * max_sizes_[1];
  }

  const Community* community_;
  const ScaleExperimentOptions* options_;
  GroupSizes max_sizes_{};
  Labels single_cluster_;
  std::vector<Labels> clusters_;
};

template <Double Scalar>
Fingerprint compute_experiment_key(const Community& community, const ScaleExperimentOptions& options) {
  const BasicVector<Scalar>& concentrations = community.concentrations;
  Fingerprint key = make_fingerprint(community.sequences.texts(), concentrations, community.depth.mean,
                                     community.depth.dispersion, options.kernels, options.group_sizes,
                                     options.permutations, options.shuffle_first_population, options.rarefy,
                                     options.transform, options.unifrac_log1p, options.seed);
  for (const Tree::Node& node : community.tree.nodes()) key.add(make_fingerprint(node.parent, node.length));
  for (const ScaleDifference& difference : options.differences)
    key.add(make_fingerprint(difference.epsilon, difference.follows_tree));
  return key;
}

struct SimulatedTest {
  Index kernel_index, difference_index, size_index;
  double p_value, squared_mmd;
};

}  // namespace detail

/// Two-sample tests between simulated populations that differ only below a phylogenetic scale (Ish-Horowicz
/// 2022, algorithm 7.1). Within a replicate all differences reuse the first group's samples, and each kernel
/// is computed once for all of them.
template <Double Scalar = double>
ScaleExperiment run_scale_experiment(const Community& community, const ScaleExperimentOptions& options) {
  require_between("replicates", options.replicates, 1, 100'000);
  const detail::PooledPopulations<Scalar> populations(community, options);
  const std::vector<BasicAnyKernel<Scalar>> kernels =
      make_community_kernels<Scalar>(community, options.kernels);
  const BasicMatrix<Scalar> uninitialised(options.replicates, std::ssize(kernels));
  ScaleExperiment experiment{
      expand_kernel_names(options.kernels),
      {options.differences.size(),
       std::vector<SimulatedTests>(options.group_sizes.size(), {uninitialised, uninitialised})}};

  const auto run_replicate = [&](Index replicate) {
    std::vector<detail::SimulatedTest> tests;
    const Seed seed = derive_seed(options.seed, "replicate", replicate);
    const BasicSparseMatrix<Scalar> counts = populations.draw_table(seed);
    const BasicSampleMatrix<Scalar> x = apply_transform(options.transform, counts, seed);
    const BasicSampleMatrix<Scalar> unifrac_input = options.unifrac_log1p ? log1p_abundance(counts) : counts;
    for (Index k = 0; k < std::ssize(kernels); ++k) {
      const std::string& name = experiment.kernels[k];
      BasicSampleMatrix<Scalar> input = is_unifrac(name) ? unifrac_input : x;
      if (is_community_kernel(name)) input = detail::transform_for_kernel<Scalar>(name, counts);
      const BasicAnyKernel<Scalar> precomputed = BasicPrecomputedKernel<Scalar>(kernels[k].gram(input), name);
      for (Index d = 0; d < std::ssize(options.differences); ++d) {
        for (Index s = 0; s < std::ssize(options.group_sizes); ++s) {
          const auto [rows, groups] = populations.select_samples(d, options.group_sizes[s]);
          const MmdTest result =
              mmd_test(precomputed, rows, groups, {.permutations = options.permutations, .seed = seed});
          tests.push_back({k, d, s, result.p_value, result.kernels[0].statistic});
        }
      }
    }
    return tests;
  };
  shared_for(
      {"Simulating tests", options.replicates, detail::compute_experiment_key<Scalar>(community, options)},
      run_replicate, [&](Index replicate, std::span<const detail::SimulatedTest> tests) {
        for (const detail::SimulatedTest& test : tests) {
          SimulatedTests& results = experiment.tests[test.difference_index][test.size_index];
          results.p_values(replicate, test.kernel_index) = test.p_value;
          results.squared_mmd(replicate, test.kernel_index) = test.squared_mmd;
        }
      });
  return experiment;
}

}  // namespace lichen
