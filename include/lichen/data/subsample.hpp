#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <type_traits>
#include <vector>

#include <boost/random/binomial_distribution.hpp>

#include <lichen/core/parallel.hpp>
#include <lichen/core/random.hpp>
#include <lichen/data/sample_keys.hpp>
#include <lichen/data/table.hpp>

// Rarefaction: subsampling the reads of every sample to one depth.

namespace lichen {
namespace detail {

/// The maximum depth of a sample that can be rarefied. Real depths are thousands of times lower.
inline constexpr double max_rarefiable_depth = 1e12;

/// A multivariate hypergeometric draw of `draw_count` reads, by rejection. Efficient for a small
/// `draw_count`.
template <Deferred = void>
Indices draw_reads_by_rejection(const Indices& read_counts, Index draw_count, RandomStream& random) {
  const Index total = std::accumulate(read_counts.begin(), read_counts.end(), Index{0});
  Indices reads;
  while (std::ssize(reads) < draw_count) {
    for (Index i = std::ssize(reads); i < draw_count; ++i) reads.push_back(random.uniform_index(total));
    std::ranges::sort(reads);
    reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  }
  Indices drawn_counts(read_counts.size());
  Index feature = -1;
  Index cumulative_count = 0;
  for (const Index read : reads) {
    while (read >= cumulative_count) cumulative_count += read_counts[++feature];
    ++drawn_counts[feature];
  }
  return drawn_counts;
}

/// Rarefies one sample in place. Binomial thinning with probability depth / total gives a uniform subset of
/// approximately `depth` reads, which stays uniform when the difference is added or removed at random. The
/// cost is one binomial draw per feature, not one draw per read.
template <Double Scalar>
void rarefy_sample(std::span<Scalar> counts, Index total, Index depth, Seed seed, Index key) {
  RandomStream random(seed, "subsample", key);
  const Scalar probability = static_cast<Scalar>(depth) / static_cast<Scalar>(total);
  Indices retained;
  Indices discarded;
  for (const Scalar count : counts) {
    const auto read_count = static_cast<std::int64_t>(count);
    retained.push_back(
        boost::random::binomial_distribution<std::int64_t, Scalar>(read_count, probability)(random));
    discarded.push_back(read_count - retained.back());
  }
  const Index excess = std::accumulate(retained.begin(), retained.end(), Index{0}) - depth;
  const Indices correction =
      draw_reads_by_rejection(excess > 0 ? retained : discarded, std::abs(excess), random);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] = static_cast<Scalar>(retained[i] + (excess > 0 ? -correction[i] : correction[i]));
  }
}

/// The stored values of one row of a compressed matrix.
template <Double Scalar>
std::span<Scalar> get_mutable_row_values(BasicSparseMatrix<Scalar>& matrix, Index row) {
  return {matrix.valuePtr() + matrix.outerIndexPtr()[row],
          matrix.valuePtr() + matrix.outerIndexPtr()[row + 1]};
}

/// A sample has failed if its depth is under both 1,000 reads and a twentieth of the median.
inline Index compute_failure_depth(const Vector& totals) {
  std::vector<double> sorted(totals.data(), totals.data() + totals.size());
  std::sort(sorted.begin(), sorted.end());
  return std::llround(std::ceil(std::clamp(sorted[sorted.size() / 2] / 20, 1.0, 1000.0)));
}

}  // namespace detail

/// Rarefies each sample to `depth` reads, drawn without replacement. Samples with fewer reads are unchanged.
template <Double Scalar = double>
BasicSparseMatrix<Scalar> subsample(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts,
                                    Index depth, Seed seed = default_seed) {
  require(depth > 0, DiagnosticCode::out_of_range, "depth", "`depth` is {}, expected at least 1 read", depth);
  require_abundances(counts);
  require(is_integer_valued(counts), DiagnosticCode::invalid_value, "counts",
          "the table has non-integer values, and rarefaction requires integer counts");
  const BasicVector<Scalar> totals = compute_depths(counts);
  for (Index sample = 0; sample < totals.size(); ++sample) {
    require(totals[sample] <= detail::max_rarefiable_depth, DiagnosticCode::limit_exceeded, "counts",
            "sample {} has {:g} reads, and rarefaction supports at most {:g}", sample, totals[sample],
            detail::max_rarefiable_depth);
  }
  const Indices keys = detail::make_unique_sample_keys(counts);
  BasicSparseMatrix<Scalar> rarefied = counts;
  rarefied.makeCompressed();
  parallel_for(counts.rows(), [&](Index sample) {
    const auto total = static_cast<Index>(totals[sample]);
    if (total <= depth) return;
    detail::rarefy_sample(detail::get_mutable_row_values(rarefied, sample), total, depth, seed, keys[sample]);
  });
  rarefied.prune(0.0, 0.0);
  return rarefied;
}

/// A common rarefaction depth: the minimum depth, ignoring those under a quarter of the 10th percentile, or
/// under both 1,000 and a twentieth of the median.
template <Double Scalar = double>
Index default_depth(const SparseMatrix& counts) {
  require(counts.rows() > 0, DiagnosticCode::empty_input, "counts",
          "the table has 0 samples, expected at least 1");
  BasicVector<Scalar> totals = compute_depths(counts);
  std::sort(totals.begin(), totals.end());
  const Scalar threshold =
      std::max(totals[totals.size() / 10] / 4, static_cast<Scalar>(detail::compute_failure_depth(totals)));
  const auto min_total = std::lower_bound(totals.begin(), totals.end(), threshold);
  return min_total == totals.end() ? 1
                                   : static_cast<Index>(std::min(*min_total, detail::max_rarefiable_depth));
}

}  // namespace lichen
