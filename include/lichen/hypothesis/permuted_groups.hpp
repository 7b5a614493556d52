#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <lichen/kernel/sample_pairs.hpp>
#include <lichen/linalg/quadratic_forms.hpp>
#include <lichen/stats/permutations.hpp>

namespace lichen::detail {

/// A block of permutations of group labels that preserve the groups' sizes, in the representation that sums a
/// Gram matrix fastest: bit sets for a few groups, and member lists for many.
template <Real Scalar>
class PermutedGroups {
  using Sums = PromotedVector<Scalar>;

 public:
  PermutedGroups(const Labels& groups, const Permutations& permutations, Range range)
      : permutation_count_(range.size),
        group_sizes_(groups.level_count()),
        subsets_(uses_lists() ? 0 : permutation_count_ * count_summed_groups(), groups.size()) {
    for (const Index code : groups.codes()) ++group_sizes_[code];
    if (uses_lists()) entries_.resize(groups.size() * permutation_count_);
    for (Index r = 0; r < permutation_count_; ++r) {
      Indices codes = permutations.get_sources(range.begin + r);
      for (Index& code : codes) code = groups.codes()[code];
      if (uses_lists()) {
        add_lists(r, codes);
      } else {
        add_subsets(r, codes);
      }
    }
  }

  /// The between-group sum of squares of each permutation: the sum over groups of (the sum of `centred_gram`
  /// within the group) / (its size).
  [[nodiscard]] Sums compute_between_sums(const BasicMatrix<Scalar>& centred_gram) const {
    if (uses_lists()) return sum_lists(centred_gram);
    const Sums subset_totals = compute_subset_sums<Scalar>(centred_gram, subsets_);
    Sums sums = Sums::Zero(permutation_count_);
    // The rows of a centred matrix sum to zero, so two groups have the same sum.
    for (Index g = 0; g < std::ssize(group_sizes_); ++g) {
      const Index offset = g % count_summed_groups() * permutation_count_;
      for (Index r = 0; r < permutation_count_; ++r)
        sums[r] += subset_totals[offset + r] / static_cast<double>(group_sizes_[g]);
    }
    return sums;
  }

 private:
  /// The position of one sample in one permutation's lists.
  struct ListEntry {
    Index group_start;
    int index_in_group;
    int group_size;
  };

  /// Bit sets cost the same for every group, while a list's cost falls with the square of the group's size.
  [[nodiscard]] bool uses_lists() const { return group_sizes_.size() > 8; }
  [[nodiscard]] Index count_summed_groups() const {
    return group_sizes_.size() == 2 ? 1 : std::ssize(group_sizes_);
  }

  void add_subsets(Index permutation, const Indices& codes) {
    for (Index g = 0; g < count_summed_groups(); ++g) {
      std::vector<std::uint8_t> is_member(codes.size());
      std::ranges::transform(codes, is_member.begin(), [g](Index code) { return code == g ? 1 : 0; });
      subsets_.assign(g * permutation_count_ + permutation, std::move(is_member));
    }
  }

  void add_lists(Index permutation, const Indices& codes) {
    Indices starts(group_sizes_.size());
    std::exclusive_scan(group_sizes_.begin(), group_sizes_.end(), starts.begin(), std::ssize(lists_));
    std::vector<int> member_counts(group_sizes_.size());
    lists_.resize(lists_.size() + codes.size());
    for (int i = 0; i < std::ssize(codes); ++i) {
      const Index g = codes[i];
      entries_[i * permutation_count_ + permutation] = {starts[g], member_counts[g],
                                                        static_cast<int>(group_sizes_[g])};
      lists_[starts[g] + member_counts[g]++] = i;
    }
  }

  /// A sample at a time, so that its column stays in the L1 cache for all the permutations.
  [[nodiscard]] Sums sum_lists(const BasicMatrix<Scalar>& centred_gram) const {
    Sums sums = Sums::Zero(permutation_count_);
    for (Index i = 0; i < centred_gram.cols(); ++i) {
      throw_if_cancelled();
      const Scalar* const column = centred_gram.data() + i * centred_gram.rows();
      for (Index r = 0; r < permutation_count_; ++r) {
        const ListEntry entry = entries_[i * permutation_count_ + r];
        const int* const members = lists_.data() + entry.group_start;
        const double off_diagonal =
            std::transform_reduce(members, members + entry.index_in_group, Scalar{0}, std::plus{},
                                  [column](int member) { return column[member]; });
        sums[r] += (2 * off_diagonal + column[i]) / entry.group_size;
      }
    }
    return sums;
  }

  Index permutation_count_;
  Indices group_sizes_;
  Subsets subsets_;
  /// For each permutation, the samples of each group in turn.
  std::vector<int> lists_;
  std::vector<ListEntry> entries_;
};

}  // namespace lichen::detail
