#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/data/interaction.hpp>
#include <lichen/hypothesis/centred_gram.hpp>
#include <lichen/hypothesis/combination.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/stats/permutations.hpp>

// A cluster-robust score test of an interaction, with a sign-flip reference distribution.
//
// With real main effects, uneven visits or unequal dispersions, no permutation of labels leaves the null
// distribution unchanged. But the interaction's score is a sum of independent terms of mean zero, one for
// each subject, and their signs may be flipped. With X the interaction's directions, P the projection off the
// null model and E the signs, the flipped directions are Q = P E X, and the statistic is
//
//     tr(Q' K Q) / tr(Q' S Q),
//
// where the block-diagonal S estimates each subject's covariance in the kernel's feature space. Both traces
// are quadratic forms in the signs, so a flip costs the square of the number of subjects, not of samples.

namespace lichen {
namespace detail {

/// The signs of the units that contribute to the interaction, with random access. Index 0 is the observed
/// one. Opposite signs give equal statistics, so an enumeration fixes the last unit's.
class SignFlips {
 public:
  SignFlips(const InteractionTerms& terms, Index permutations, Seed seed) : seed_(seed) {
    require_between("permutations", permutations, 1, Permutations::max_permutations);
    const auto contributes = [&](Index sample) {
      for (Index c = 0; c < terms.directions.cols(); ++c) {
        if (std::abs(terms.directions(sample, c)) > 1e-10) return true;
      }
      return false;
    };
    for (const Indices& unit : terms.units) {
      if (std::ranges::any_of(unit, contributes)) units_.push_back(unit);
    }
    require(!units_.empty(), DiagnosticCode::confounded, "interaction",
            "the interaction has 0 directions, expected at least 1");
    const double distinct_count = std::exp2(static_cast<double>(units_.size() - 1));
    is_exact_ = distinct_count <= static_cast<double>(permutations);
    size_ = is_exact_ ? static_cast<Index>(distinct_count) : permutations + 1;
  }

  [[nodiscard]] const std::vector<Indices>& units() const { return units_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool is_exact() const { return is_exact_; }

  /// A row for each of units(), and a column for each flip of `range`.
  [[nodiscard]] Matrix make_signs(Range range) const {
    Matrix signs(std::ssize(units_), range.size);
    for (Index r = 0; r < range.size; ++r) {
      const Index index = range.begin + r;
      RandomStream random(seed_, "sign flip", index);
      RandomStream::result_type bits = 0;
      for (Index u = 0; u < signs.rows(); ++u, bits >>= 1U) {
        if (u % 64 == 0)
          bits = is_exact_ || index == 0 ? static_cast<RandomStream::result_type>(index) : random();
        signs(u, r) = (bits & 1U) == 0 ? 1 : -1;
      }
    }
    return signs;
  }

 private:
  std::vector<Indices> units_;
  Seed seed_;
  Index size_ = 0;
  bool is_exact_ = false;
};

/// Replaces a symmetric A by P A P, where P projects off the orthonormal `basis`.
template <Double Scalar>
void project_both_sides(const BasicMatrix<Scalar>& basis, BasicMatrix<Scalar>& symmetric) {
  BasicMatrix<Scalar> fitted = compute_product(symmetric, basis);
  add_product(fitted, basis, compute_product(basis.transpose(), fitted), -0.5);
  add_product(symmetric, basis, fitted.transpose(), -1.0);
  add_product(symmetric, fitted, basis.transpose(), -1.0);
}

/// The Gram matrix of the residuals under the null model.
template <Double Scalar>
BasicMatrix<Scalar> compute_residual_gram(const CentredGram<Scalar>& gram, const InteractionTerms& terms) {
  BasicMatrix<Scalar> values =
      gram.is_factored() ? compute_product(gram.values(), gram.values().transpose()) : gram.values();
  for (int side = 0; side < 2 && terms.is_within_units; ++side) {
    for (Index j = 0; j < values.cols(); ++j)
      centre_within_groups(std::span(&values(0, j), values.rows()), terms.units);
    if (side == 0) values.transposeInPlace();
  }
  project_both_sides<Scalar>(terms.nuisance, values);
  return values;
}

/// P S P, for the block-diagonal S that gives it the diagonal blocks of `residuals`.
///
/// Fitting the null model moves variance from dispersed units to the others, so their own blocks are biased
/// estimates of S. Each step of this Richardson iteration removes most of the remaining bias. Further steps
/// would add variance.
template <Double Scalar>
BasicMatrix<Scalar> estimate_null_gram(const BasicMatrix<Scalar>& residuals, const InteractionTerms& terms) {
  constexpr int step_count = 6;
  BasicMatrix<Scalar> estimate = BasicMatrix<Scalar>::Zero(residuals.rows(), residuals.cols());
  std::vector<Scalar> blocks;
  const auto for_each_entry = [&](const auto& action) {
    std::size_t entry = 0;
    for (const Indices& unit : terms.units) {
      for (const Index j : unit) {
        for (const Index i : unit) action(i, j, entry++);
      }
    }
  };
  for_each_entry([&](Index /*i*/, Index /*j*/, std::size_t /*entry*/) { blocks.push_back(0); });
  for (int step = 0; step < step_count; ++step) {
    for_each_entry(
        [&](Index i, Index j, std::size_t entry) { blocks[entry] += residuals(i, j) - estimate(i, j); });
    estimate.setZero();
    for_each_entry([&](Index i, Index j, std::size_t entry) { estimate(i, j) = blocks[entry]; });
    project_both_sides<Scalar>(terms.nuisance, estimate);
  }
  return estimate;
}

/// The matrix M for which e' M e is the weighted tr(X' E A E X).
template <Double Scalar>
BasicMatrix<Scalar> make_sign_form(const BasicMatrix<Scalar>& symmetric, const InteractionTerms& terms,
                                   const std::vector<Indices>& units) {
  const BasicMatrix<Scalar> rows = terms.directions.transpose();
  BasicMatrix<Scalar> weighted = rows;
  for (Index c = 0; c < rows.rows(); ++c) weighted.row(c) *= terms.weights[c];
  BasicMatrix<Scalar> form(std::ssize(units), std::ssize(units));
  parallel_for(form.cols(), [&](Index t) {
    for (Index s = 0; s <= t; ++s) {
      Scalar sum = 0;
      for (const Index j : units[t]) {
        for (const Index i : units[s]) sum += symmetric(i, j) * weighted.col(i).dot(rows.col(j));
      }
      form(s, t) = form(t, s) = sum;
    }
  });
  return form;
}

/// The statistic of each flip, in units in which the observed one is the weighted sum of squares.
template <Double Scalar>
BasicVector<Scalar> compute_flip_statistics(const CentredGram<Scalar>& gram, const InteractionTerms& terms,
                                            const SignFlips& flips, Fingerprint key) {
  const BasicMatrix<Scalar> residuals = compute_residual_gram(gram, terms);
  const BasicMatrix<Scalar> scores = make_sign_form<Scalar>(residuals, terms, flips.units());
  const BasicMatrix<Scalar> variances =
      make_sign_form<Scalar>(estimate_null_gram<Scalar>(residuals, terms), terms, flips.units());
  BasicVector<Scalar> statistics = BasicVector<Scalar>::Zero(flips.size());
  const Scalar observed_variance = variances.sum();
  if (observed_variance <= gram.tolerance() || scores.sum() <= gram.tolerance()) return statistics;
  const Blocks blocks{flips.size(), 512};
  key.add(gram.diagonal());
  shared_for(
      {"Flipping signs", blocks.count(), key},
      [&](Index block) {
        const BasicMatrix<Scalar> signs = flips.make_signs(blocks[block]);
        BasicVector<Scalar> values = compute_quadratic_forms<Scalar>(scores, signs);
        const BasicVector<Scalar> divisors = compute_quadratic_forms<Scalar>(variances, signs);
        // A variance estimate may be negative, and that flip then counts as extreme. If E X lies in the null
        // model, both forms are rounding errors.
        for (Index r = 0; r < values.size(); ++r) {
          values[r] *= values[r] <= gram.tolerance()
                           ? 0
                           : observed_variance / std::max(divisors[r], 1e-3 * observed_variance);
        }
        return values;
      },
      [&](Index block, std::span<const double> values) {
        std::ranges::copy(values, &statistics[blocks[block].begin]);
      });
  return statistics;
}

template <Double Scalar>
MmdTest run_interaction_test(std::span<const GramSource<Scalar>> kernels, const InteractionTerms& terms,
                             const MmdTestOptions& options) {
  require(!kernels.empty(), DiagnosticCode::empty_input, "kernels",
          "`kernels` is empty, expected at least 1 kernel");
  require(!options.unbiased, DiagnosticCode::incompatible_options, "unbiased",
          "`unbiased` compares 2 groups, and cannot be combined with `interaction`");
  const SignFlips flips(terms, options.permutations, options.seed);
  const Index sample_count = terms.directions.rows();
  const Index kernel_count = std::ssize(kernels);
  require_memory("interaction",
                 8 * (3 * std::pow(sample_count, 2) + 2 * std::pow(flips.units().size(), 2)) +
                     12 * static_cast<double>(flips.size() * kernel_count),
                 "the test of the interaction", "Use fewer samples or permutations");
  Fingerprint key = make_fingerprint(terms.directions, terms.nuisance, options.permutations, options.seed);
  for (const Indices& unit : terms.units) key.add(unit);
  BasicMatrix<Scalar> statistics(flips.size(), kernel_count);
  BasicVector<Scalar> tolerances(kernel_count);
  std::vector<KernelTest> tests(kernel_count);
  for (Index k = 0; k < kernel_count; ++k) {
    require_size("kernels", "samples", kernels[k].x().rows(), sample_count);
    const CentredGram<Scalar> gram(kernels[k], 1);
    statistics.col(k) = compute_flip_statistics(gram, terms, flips, key) / static_cast<Scalar>(sample_count);
    tolerances[k] = 1e-9 * statistics(0, k);
    const Scalar total = gram.diagonal().sum();
    tests[k].kernel = kernels[k].name();
    tests[k].explained = total > gram.tolerance() ? gram.compute_forms(terms.directions).sum() / total : 0;
  }
  MmdTest result = summarise_statistics(statistics, tolerances, std::move(tests));
  result.is_exact = flips.is_exact();
  return result;
}

}  // namespace detail

/// Tests whether the effect of a trait on the samples' mean in each kernel's feature space depends on a
/// second variable. `terms` is Dataset::interaction_terms. Under a non-linear kernel, two large main effects
/// are not additive, and so count as an interaction.
template <Double Scalar = double>
MmdTest test_interaction(const std::vector<BasicBoundKernel<Scalar>>& kernels,
                         const detail::InteractionTerms& terms, const MmdTestOptions& options = {}) {
  return detail::run_interaction_test<Scalar>(detail::make_gram_sources(kernels), terms, options);
}

/// The same with one kernel.
template <Kernel<double> K>
MmdTest test_interaction(const K& kernel, const SampleMatrix& x, const detail::InteractionTerms& terms,
                         const MmdTestOptions& options = {}) {
  const detail::GramSource<KernelScalar<K>> source(kernel, x);
  return detail::run_interaction_test<KernelScalar<K>>({&source, 1}, terms, options);
}

}  // namespace lichen
