#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/hypothesis/centred_gram.hpp>
#include <lichen/hypothesis/combination.hpp>
#include <lichen/hypothesis/permuted_groups.hpp>
#include <lichen/hypothesis/trait_contrast.hpp>
#include <lichen/hypothesis/within_subjects.hpp>

namespace lichen::detail {

/// One outcome's statistic for every kernel and permutation, filled a batch of kernels at a time. The Gram
/// matrices are in `Scalar`, and the statistics in double.
///
/// MMD and HSIC are both a constant times tr(Q' K Q), with Q an orthonormal basis of the centred trait: the
/// sum of squares that the trait explains in the kernel's feature space.
template <Real Scalar>
class PermutationStatistics {
  using Directions = BasicMatrix<Scalar>;
  using Gram = CentredGram<Scalar>;
  using Statistics = BasicMatrix<Promoted<Scalar>>;
  using Sums = PromotedVector<Scalar>;

 public:
  PermutationStatistics(const Outcome& outcome, Index kernel_count, const MmdTestOptions& options)
      : contrast_(encode_trait(outcome.trait()), outcome.covariates(), outcome.subjects(),
                  options.permutations, options.seed),
        key_(make_fingerprint(contrast_.residuals(), contrast_.nuisance(),
                              outcome.subjects() ? outcome.subjects()->codes() : Indices{},
                              options.permutations, options.unbiased, options.seed)),
        term_directions_(
            make_term_directions<Promoted<Scalar>>(encode_trait(outcome.trait()), outcome.covariates())
                .template cast<Scalar>()),
        is_unbiased_(options.unbiased),
        tests_(kernel_count),
        tolerances_(kernel_count),
        statistics_(contrast_.permutations().size(), kernel_count) {
    if constexpr (!Double<Scalar>) key_.add("float");
    if (const Labels* labels = outcome.get_if_labels()) groups_ = *labels;
    if (contrast_.scheme().has_unequal_unit_sizes() || !find_numeric_columns(outcome.covariates()).empty())
      within_subjects_.emplace(outcome.group_by_subject(all_indices(outcome.size())), contrast_.nuisance());
    const auto n = static_cast<double>(contrast_.residuals().rows());
    const double sum_of_squares = contrast_.residuals().squaredNorm();
    scale_ = !groups_ ? sum_of_squares / (n * n) : 1 / (groups_->level_count() == 2 ? sum_of_squares : n);
  }

  [[nodiscard]] bool is_testable() const { return contrast_.is_testable(); }

  /// Computes the statistics of the kernels from index `first_kernel` on. `task` labels the progress reports.
  void add_kernels(std::string_view task, const std::vector<Gram>& grams, Index first_kernel) {
    const Index column_count = contrast_.residuals().cols();
    const Blocks blocks{statistics_.rows(),
                        std::max<Index>(512 / column_count, can_sum_by_group() ? 128 : 16)};
    SharedLoop loop{task, blocks.count(), key_};
    // After centring, the diagonal depends on every entry.
    for (const Gram& gram : grams) loop.key.add(gram.diagonal());
    shared_for(
        loop, [&](Index block) { return compute_block(blocks[block], grams); },
        [&](Index block, std::span<const double> values) {
          const Range range = blocks[block];
          for (Index g = 0; g < std::ssize(grams); ++g)
            std::copy_n(values.data() + g * range.size, range.size,
                        &statistics_(range.begin, first_kernel + g));
        });

    const Directions observed = contrast_.template make_directions<Scalar>({0, 1});
    for (Index g = 0; g < std::ssize(grams); ++g) {
      const Gram& gram = grams[g];
      const Index k = first_kernel + g;
      tests_[k].explained = gram.compute_explained_fraction(term_directions_);
      tolerances_[k] = scale_ * gram.tolerance() * static_cast<double>(column_count);
      // Restores the units, so that the observed value is the unstandardised MMD or HSIC.
      if (within_subjects_) statistics_.col(k) *= compute_within_subjects(gram, observed)[0];
      // The rounding errors of a large statistic are correlated, and so proportional to it.
      if constexpr (!Double<Scalar>)
        tolerances_[k] +=
            64 * std::numeric_limits<Scalar>::epsilon() * statistics_.col(k).cwiseAbs().maxCoeff();
    }
  }

  /// Whether row r of both objects' statistics is the same permutation, given traits with the same ties.
  [[nodiscard]] bool shares_permutations(const PermutationStatistics& other) const {
    return statistics_.rows() == other.statistics_.rows() &&
           !(contrast_.permutations().is_exact() && contrast_.is_adjusted());
  }

  /// Replaces each statistic by that of `other` where its z-score is larger, on this statistic's scale.
  void take_larger_z_scores(const PermutationStatistics& other) {
    for (Index k = 0; k < statistics_.cols(); ++k) {
      const double mean = statistics_.col(k).mean();
      const Sums deviations = other.statistics_.col(k).array() - other.statistics_.col(k).mean();
      if (deviations.cwiseAbs().maxCoeff() <= other.tolerances_[k]) continue;
      const double ratio = Sums(statistics_.col(k).array() - mean).norm() / deviations.norm();
      for (Index r = 0; r < statistics_.rows(); ++r)
        statistics_(r, k) = std::max(statistics_(r, k), mean + ratio * deviations[r]);
      tolerances_[k] = std::max(tolerances_[k], ratio * other.tolerances_[k]);
    }
  }

  /// `kernels` supplies the names, and may be empty.
  [[nodiscard]] MmdTest compute_result(std::span<const GramSource<Scalar>> kernels) const {
    MmdTest result = summarise_statistics(statistics_, tolerances_, tests_);
    for (std::size_t k = 0; k < kernels.size(); ++k) result.kernels[k].kernel = kernels[k].name();
    result.is_exact = contrast_.permutations().is_exact();
    return result;
  }

 private:
  /// Whether every permutation is a partition into groups of the observed sizes.
  [[nodiscard]] bool can_sum_by_group() const {
    return groups_ && !contrast_.is_adjusted() && !within_subjects_;
  }

  /// The statistics of the permutations of `range`, for each kernel in turn.
  [[nodiscard]] std::vector<double> compute_block(Range range, const std::vector<Gram>& grams) const {
    std::vector<double> block(range.size * grams.size());
    std::optional<PermutedGroups<Scalar>> permuted_groups;
    Directions columns;
    for (Index g = 0; g < std::ssize(grams); ++g) {
      const Gram& gram = grams[g];
      const bool by_group = can_sum_by_group() && !gram.is_factored();
      if (by_group && !permuted_groups) permuted_groups.emplace(*groups_, contrast_.permutations(), range);
      if ((!by_group || is_unbiased_) && columns.size() == 0)
        columns = contrast_.template make_directions<Scalar>(range);
      Sums values = by_group ? permuted_groups->compute_between_sums(gram.values())
                             : sum_by_permutation(gram.compute_forms(columns));
      if (within_subjects_) {
        const Sums null_means = compute_within_subjects(gram, columns);
        for (Index r = 0; r < range.size; ++r) values[r] /= null_means[r];
      }
      for (Index r = 0; r < range.size; ++r) values[r] *= scale_;
      if (is_unbiased_) remove_bias(gram, columns, values);
      std::copy_n(values.data(), range.size, block.data() + g * range.size);
    }
    return block;
  }

  [[nodiscard]] Sums sum_by_permutation(const Sums& forms) const {
    const Index column_count = contrast_.residuals().cols();
    Sums sums(forms.size() / column_count);
    for (Index r = 0; r < sums.size(); ++r) sums[r] = forms.segment(r * column_count, column_count).sum();
    return sums;
  }

  [[nodiscard]] Sums compute_within_subjects(const Gram& gram, const Directions& columns) const {
    return sum_by_permutation(within_subjects_->compute_forms(gram, columns));
  }

  /// Removes each sample's similarity to itself from the squared MMD. A column is positive on the second
  /// group.
  void remove_bias(const Gram& gram, const Directions& columns, Sums& values) const {
    const auto second_size = static_cast<double>(std::ranges::count(groups_->codes(), 1));
    const double first_size = static_cast<double>(groups_->size()) - second_size;
    const double trace = gram.diagonal().sum();
    for (Index r = 0; r < values.size(); ++r) {
      double second_trace = 0;
      for (Index i = 0; i < columns.rows(); ++i) second_trace += columns(i, r) > 0 ? gram.diagonal()[i] : 0.0;
      const double within = values[r] / (scale_ * scale_);
      values[r] = (within - (trace - second_trace)) / (first_size * (first_size - 1)) +
                  (within - second_trace) / (second_size * (second_size - 1)) +
                  2 * within / (first_size * second_size);
    }
  }

  TraitContrast<Promoted<Scalar>> contrast_;
  Fingerprint key_;
  Directions term_directions_;
  bool is_unbiased_;
  std::optional<Labels> groups_;
  /// Set if units with different numbers of samples are exchanged, or a covariate is numeric.
  std::optional<WithinSubjects<Scalar>> within_subjects_;
  double scale_ = 1;
  std::vector<KernelTest> tests_;
  /// For each kernel, the difference within which two statistics are tied.
  Sums tolerances_;
  /// A row for each permutation and a column for each kernel.
  Statistics statistics_;
};

}  // namespace lichen::detail
