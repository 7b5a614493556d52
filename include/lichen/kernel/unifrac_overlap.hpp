#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include <lichen/kernel/unifrac_branches.hpp>

namespace lichen::detail {

/// For pairs of samples, the sum over branches of the smaller mass: the only pairwise term of UniFrac.
///
/// A branch adds nothing unless both samples have it. So a rare branch is a posting list of its samples, and
/// costs one step for each pair of them. Common branches are stored densely in panels of 32 samples, and each
/// mass of another sample is compared with all 32 in a few vector instructions. The tree is processed in
/// stages, so that the panels stay in cache and the masses of all samples on all branches are never stored.
template <Double Scalar>
class BranchOverlap {
 public:
  /// If `y` is null, only the lower triangle of x against itself is computed.
  BranchOverlap(const Branches& branches, const BasicSparseMatrix<Scalar>& x,
                const BasicSparseMatrix<Scalar>* y)
      : row_count_(x.rows()),
        first_column_(y != nullptr ? x.rows() : 0),
        samples_(x.rows() + (y != nullptr ? y->rows() : 0)),
        totals_(std::ssize(samples_)),
        prevalences_(branches.nodes.size()),
        slots_(branches.nodes.size()) {
    std::mutex mutex;
    const Blocks blocks{std::ssize(samples_), 128};
    parallel_for(blocks.count(), [&](Index block) {
      std::vector<int> prevalences(prevalences_.size());
      for (Index i = blocks[block].begin; i < blocks[block].end(); ++i) {
        BranchTraversal& traversal = samples_[i].traversal;
        traversal = BranchTraversal(
            branches, i < row_count_ ? get_row_entries(x, i) : get_row_entries(*y, i - row_count_));
        Scalar total = 0;
        traversal.advance_to(1, [&](int node, Scalar mass) {
          total += mass;
          prevalences[node] += mass > 0 ? 1 : 0;
        });
        traversal.reset();
        totals_[i] = total;
      }
      const std::scoped_lock lock(mutex);
      for (std::size_t node = 0; node < prevalences.size(); ++node) prevalences_[node] += prevalences[node];
    });
  }

  /// Each sample's mass on all branches: those of x, then those of y.
  [[nodiscard]] const BasicVector<Scalar>& totals() const { return totals_; }

  [[nodiscard]] BasicMatrix<Scalar> compute_sums() {
    BasicMatrix<Scalar> sums = allocate_pairwise<Scalar>(row_count_, std::ssize(samples_) - first_column_);
    const Blocks columns{sums.cols(), 64};
    parallel_for(columns.count(),
                 [&](Index block) { sums.middleCols(columns[block].begin, columns[block].size).setZero(); });
    const Index branch_count = std::ssize(prevalences_) - 1;
    for (Index end = branch_count + 1; end > 1;) {
      end = plan_stage(end);
      load_stage(end);
      add_common_branches(sums);
      add_rare_branches(sums);
      report_progress({"UniFrac", branch_count + 1 - end, branch_count});
    }
    return sums;
  }

 private:
  static constexpr Index lane_count = 32;
  static constexpr int max_common_count = 1024;
  /// A branch is rare if fewer than one sample in this many has it.
  static constexpr Index rarity_threshold = 32;
  using Lanes = Eigen::Array<Scalar, lane_count, 1>;

  struct Mass {
    /// The branch's slot in this stage or, in a posting list, the sample.
    int index;
    Scalar value;
  };
  struct Sample {
    BranchTraversal traversal;
    std::vector<Mass> common;
    std::vector<Mass> rare;
  };

  [[nodiscard]] bool is_rare(Index node) const {
    return prevalences_[node] * rarity_threshold < std::ssize(samples_);
  }

  /// Assigns slots to the nodes below `end` until the stage is full, and returns the last node assigned.
  Index plan_stage(Index end) {
    const Index max_mass_count = std::max<Index>(1 << 20, 128 * std::ssize(samples_));
    common_count_ = 0;
    lists_.clear();
    Index posting_count = 0;
    for (Index mass_count = 0; end > 1 && common_count_ < max_common_count && mass_count < max_mass_count;
         mass_count += prevalences_[end]) {
      if (prevalences_[--end] < 2) continue;
      slots_[end] = is_rare(end) ? static_cast<int>(lists_.size()) : common_count_++;
      if (is_rare(end))
        lists_.push_back({std::exchange(posting_count, posting_count + prevalences_[end]), 0});
    }
    postings_.resize(posting_count);
    return end;
  }

  void load_stage(Index last_node) {
    const Blocks blocks{std::ssize(samples_), 64};
    parallel_for_with<Sample>({}, blocks.count(), [&](Index block, Sample& buffer) {
      for (Index i = blocks[block].begin; i < blocks[block].end(); ++i) {
        buffer.common.clear();
        buffer.rare.clear();
        samples_[i].traversal.advance_to(last_node, [&](int node, Scalar mass) {
          if (mass > 0 && prevalences_[node] > 1)
            (is_rare(node) ? buffer.rare : buffer.common).push_back({slots_[node], mass});
        });
        // Unlike growth by push_back, a copy allocates no spare capacity.
        samples_[i].common = buffer.common;
        samples_[i].rare = buffer.rare;
      }
    });
    for (int i = 0; i < row_count_; ++i) {
      for (const Mass& mass : samples_[i].rare) {
        Range& list = lists_[mass.index];
        postings_[list.begin + list.size++] = {i, mass.value};
      }
    }
  }

  /// A band of columns at a time, so that their masses stay in cache for all panels.
  void add_common_branches(BasicMatrix<Scalar>& sums) const {
    const Blocks panels{row_count_, lane_count};
    const Blocks bands{sums.cols(), 2048};
    parallel_for_with<std::vector<Lanes>>(
        {}, panels.count() * bands.count(), [&](Index tile, std::vector<Lanes>& panel) {
          const Range rows = panels[panels.count() - 1 - tile % panels.count()];  // The longest tasks first.
          const Range band = bands[tile / panels.count()];
          const Index end = first_column_ == 0 ? std::min(rows.end(), band.end()) : band.end();
          if (end <= band.begin) return;
          panel.assign(common_count_, Lanes::Zero());
          for (Index lane = 0; lane < rows.size; ++lane) {
            for (const Mass& mass : samples_[rows.begin + lane].common) panel[mass.index][lane] = mass.value;
          }
          for (Index j = band.begin; j < end; ++j) {
            const Scalar* const upcoming = &sums(rows.begin, std::min(j + 4, end - 1));
            for (Index lane = 0; lane < rows.size; lane += 8) __builtin_prefetch(upcoming + lane);
            const Lanes sum = sum_minima(samples_[first_column_ + j].common, panel.data());
            Scalar* const target = &sums(rows.begin, j);
            for (Index lane = 0; lane < rows.size; ++lane) target[lane] += sum[lane];
          }
        });
  }

  static Lanes sum_minima(const std::vector<Mass>& masses, const Lanes* panel) {
    // In halves, which Eigen unrolls into registers.
    constexpr Index half = lane_count / 2;
    Eigen::Array<Scalar, half, 1> low = Eigen::Array<Scalar, half, 1>::Zero();
    Eigen::Array<Scalar, half, 1> high = low;
    for (const Mass mass : masses) {
      low += panel[mass.index].template head<half>().min(mass.value);
      high += panel[mass.index].template tail<half>().min(mass.value);
    }
    Lanes sum;
    sum.template head<half>() = low;
    sum.template tail<half>() = high;
    return sum;
  }

  void add_rare_branches(BasicMatrix<Scalar>& sums) const {
    const Blocks blocks{sums.cols(), 32};
    parallel_for(blocks.count(), [&](Index block) {
      for (Index j = blocks[block].begin; j < blocks[block].end(); ++j) {
        Scalar* const column = &sums(0, j);
        const Index first_row = first_column_ == 0 ? j + 1 : 0;
        for (const Mass mass : samples_[first_column_ + j].rare) {
          const Range list = lists_[mass.index];
          for (Index i = list.end() - 1; i >= list.begin && postings_[i].index >= first_row; --i) {
            column[postings_[i].index] += std::min(mass.value, postings_[i].value);
          }
        }
      }
    });
  }

  Index row_count_;
  Index first_column_;
  std::vector<Sample> samples_;
  BasicVector<Scalar> totals_;
  /// The number of samples that have each branch.
  std::vector<int> prevalences_;
  std::vector<int> slots_;
  int common_count_ = 0;
  /// For each rare branch of the stage, the range of postings_ that lists its samples of x, in ascending
  /// order.
  std::vector<Range> lists_;
  std::vector<Mass> postings_;
};

}  // namespace lichen::detail
