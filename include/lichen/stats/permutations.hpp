#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/trait.hpp>
#include <lichen/linalg/contrasts.hpp>
#include <lichen/stats/matched_strata.hpp>

namespace lichen {
namespace detail {

template <DenseExpression Values>
bool are_rows_equal(const Values& values, Index first, Index second) {
  for (Index j = 0; j < values.cols(); ++j) {
    if (values(first, j) != values(second, j)) return false;
  }
  return true;
}

/// Whether the rows of all `samples` are equal.
template <DenseExpression Values>
bool is_constant_over(const Values& values, const Indices& samples) {
  return std::ranges::all_of(samples, [&](Index i) { return are_rows_equal(values, i, samples[0]); });
}

/// Partitions `samples` into the sets with equal rows of `values`.
template <DenseExpression Values>
std::vector<Indices> split_by_value(const Values& values, const Indices& samples) {
  std::vector<Indices> sets;
  for (const Index sample : samples) {
    const auto set = std::ranges::find_if(
        sets, [&](const Indices& other) { return are_rows_equal(values, sample, other[0]); });
    (set != sets.end() ? *set : sets.emplace_back()).push_back(sample);
  }
  return sets;
}

}  // namespace detail

/// The exchangeability blocks of a permutation test.
///
/// A unit is the samples of a subject that have one value of the trait, and units are permuted within blocks.
/// A subject whose trait varies is a block, which is valid even if its ID denotes another subject in each
/// group. Each other subject, or without subjects each sample, is one unit, and these units are stratified by
/// the binary covariates. Strata may differ in dispersion as well as in mean, which projecting out the
/// covariates does not remove.
class Exchangeability {
 public:
  /// `trait` and `covariates` have a row per sample.
  Exchangeability(const Matrix& trait, const std::optional<Labels>& subjects, const Matrix& covariates = {}) {
    if (subjects) require_size("subjects", "labels", subjects->size(), trait.rows());
    std::vector<Indices> constant_subjects;
    for (const Indices& samples : (subjects ? *subjects : Labels(all_indices(trait.rows()))).members()) {
      if (detail::is_constant_over(trait, samples)) {
        constant_subjects.push_back(samples);
        continue;
      }
      blocks_.push_back(detail::split_by_value(trait, samples));
    }
    if (constant_subjects.empty()) return;
    for (const Indices& units : stratify_units(constant_subjects, covariates).members())
      blocks_.push_back(select(constant_subjects, units));
  }

  /// Splits the blocks into strata of units with similar covariates, about `min_size` to twice as many each.
  template <Double Scalar = double>
  [[nodiscard]] Exchangeability match_on_covariates(
      const std::type_identity_t<BasicMatrix<Scalar>>& covariates, Index min_size = 4) const {
    if (covariates.cols() == 0) return *this;
    Exchangeability matched = *this;
    matched.blocks_.clear();
    for (const std::vector<Indices>& units : blocks_) {
      for (const Indices& stratum :
           detail::find_matched_strata(compute_group_means<Scalar>(covariates, units), min_size))
        matched.blocks_.push_back(select(units, stratum));
    }
    return matched;
  }

  /// The samples of each unit of each block.
  [[nodiscard]] const std::vector<std::vector<Indices>>& blocks() const { return blocks_; }

  /// Whether a block has units of different sizes, so that permutations change the group sizes.
  [[nodiscard]] bool has_unequal_unit_sizes() const {
    return std::ranges::any_of(blocks_, [](const std::vector<Indices>& units) {
      return std::ranges::any_of(units, [&](const Indices& unit) { return unit.size() != units[0].size(); });
    });
  }

 private:
  /// Splits by each binary covariate in turn, unless the strata would average fewer than four units.
  static Labels stratify_units(const std::vector<Indices>& units, const Matrix& covariates) {
    Labels strata(Indices(units.size(), 0));
    for (Index j = 0; j < covariates.cols(); ++j) {
      const std::span column(covariates.data() + j * covariates.rows(), covariates.rows());
      const auto [low, high] = std::ranges::minmax(column);
      Indices codes = strata.codes();
      bool can_split = true;
      for (std::size_t u = 0; u < units.size() && can_split; ++u) {
        const double value = column[units[u][0]];
        can_split = (value == low || value == high) &&
                    std::ranges::all_of(units[u], [&](Index sample) { return column[sample] == value; });
        codes[u] = 2 * codes[u] + (value == high ? 1 : 0);
      }
      if (!can_split) continue;
      if (Labels refined(codes); 4 * refined.level_count() <= refined.size()) strata = std::move(refined);
    }
    return strata;
  }

  std::vector<std::vector<Indices>> blocks_;
};

/// The permutations of a permutation test, with random access. Index 0 is the observed assignment.
///
/// If there are at most `permutations` distinct assignments, each is enumerated once. Otherwise the observed
/// one is followed by `permutations` random ones.
class Permutations {
 public:
  /// The largest allowed value of `permutations`.
  static constexpr Index max_permutations = 10'000'000;

  /// `values` has a row per sample. Permutations that differ only by swapping equal rows are not distinct.
  Permutations(const Exchangeability& exchangeability, const Matrix& values, Index permutations, Seed seed)
      : sample_units_(values.rows()), seed_(seed) {
    require_between("permutations", permutations, 1, max_permutations);
    double distinct_count = 1;
    for (const std::vector<Indices>& units : exchangeability.blocks()) {
      add_block(units, values);
      distinct_count *= blocks_.back().permutation_count;
    }
    is_exact_ = distinct_count <= static_cast<double>(permutations);
    size_ = is_exact_ ? static_cast<Index>(distinct_count) : permutations + 1;
  }

  /// Random permutations that also preserve the inner products of `values` with the columns of
  /// `basis`, approximately. Strata alone weaken the trait's association with a numeric covariate, and a
  /// confounded feature would then be extreme for the observed trait only.
  Permutations(const Exchangeability& exchangeability, const Matrix& values, const Matrix& basis,
               Index permutations, Seed seed)
      : Permutations(exchangeability, values, permutations, seed) {
    if (basis.cols() == 0 || size_ == 1) return;
    values_ = values;
    unit_basis_.resize(basis.cols(), std::ssize(first_samples_));
    std::fill_n(unit_basis_.data(), unit_basis_.size(), 0.0);
    for (Index j = 0; j < basis.cols(); ++j) {
      for (Index i = 0; i < basis.rows(); ++i) unit_basis_(j, sample_units_[i]) += basis(i, j);
    }
    // Shrinking d inner products by a factor discards permutations exponentially in d, and without a limit
    // all would converge to the observed one. The limit is lifted if the blocks are evidently not
    // exchangeable.
    constexpr double min_remaining_count = 1000;
    double log_excess = compute_bias_ratio() > 1.5 ? 0 : -std::log(min_remaining_count);
    for (const Block& block : blocks_) log_excess += std::log(block.permutation_count);
    if (log_excess <= 0) return;
    imbalance_ratio_ = std::exp(-4 * log_excess / static_cast<double>(basis.cols() * values.cols()));
    is_exact_ = false;
    size_ = permutations + 1;
  }

  /// The number of permutations, including the observed one: the denominator of a p-value.
  [[nodiscard]] Index size() const { return size_; }
  /// Whether all distinct permutations are enumerated.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  /// The number of samples.
  [[nodiscard]] Index sample_count() const { return std::ssize(sample_units_); }

  /// Under permutation `index`, sample i takes the trait of the sample at element i of the result.
  [[nodiscard]] Indices get_sources(Index index) const {
    Indices unit_sources = first_samples_;
    if (is_exact_) {
      for (const Block& block : blocks_) {
        const auto permutation_count = static_cast<Index>(block.permutation_count);
        unrank_permutation(block, index % permutation_count, unit_sources);
        index /= permutation_count;
      }
    } else if (index > 0) {
      RandomStream random(seed_, "relabel", index);
      for (const Block& block : blocks_)
        random.shuffle(std::span(unit_sources).subspan(block.units.begin, block.units.size));
      if (imbalance_ratio_ < 1) reduce_imbalance(unit_sources, random);
    }
    Indices sources(sample_units_.size());
    for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = unit_sources[sample_units_[i]];
    return sources;
  }

 private:
  /// A multiset of units. Units with equal values form one equivalence class.
  struct Block {
    Range units;
    Indices unit_classes{};
    Indices class_sizes{};
    /// One representative sample per class.
    Indices class_samples{};
    double permutation_count = 1;
  };

  /// The squared norm of the mean imbalance of shuffled blocks, over its expectation for exchangeable units.
  [[nodiscard]] double compute_bias_ratio() const {
    double squared_bias = 0;
    double variance = 0;
    for (Index entry = 0; entry < values_.cols() * unit_basis_.rows(); ++entry) {
      double bias = 0;
      for (const Block& block : blocks_) {
        const auto size = static_cast<double>(block.units.size);
        double x_sum = 0;
        double y_sum = 0;
        double xx = 0;
        double yy = 0;
        for (Index unit = block.units.begin; unit < block.units.begin + block.units.size; ++unit) {
          const Index column = entry / unit_basis_.rows();
          const double x = unit_basis_(entry % unit_basis_.rows(), unit);
          const double y =
              values_(first_samples_[unit], column) - values_(first_samples_[block.units.begin], column);
          x_sum += x;
          y_sum += y;
          xx += x * x;
          yy += y * y;
          bias += x * y;
        }
        bias -= x_sum * y_sum / size;
        variance += (xx - x_sum * x_sum / size) * (yy - y_sum * y_sum / size) / std::max(size - 1, 1.0);
      }
      squared_bias += bias * bias;
    }
    return variance > 1e-12 * squared_bias && variance > 0 ? squared_bias / variance : 0;
  }

  /// Proposes random swaps within blocks, and accepts those that bring the inner products of the permuted
  /// values with the basis closer to the observed ones.
  void reduce_imbalance(Indices& unit_sources, RandomStream& random) const {
    constexpr int sweep_count = 20;
    const Index basis_size = unit_basis_.rows();
    std::vector<double> imbalance(basis_size * values_.cols());
    for (Index unit = 0; unit < std::ssize(unit_sources); ++unit) {
      for (Index c = 0; c < values_.cols(); ++c) {
        const double change = values_(unit_sources[unit], c) - values_(first_samples_[unit], c);
        for (Index j = 0; j < basis_size; ++j) imbalance[c * basis_size + j] += change * unit_basis_(j, unit);
      }
    }
    const double squared_norm =
        std::inner_product(imbalance.begin(), imbalance.end(), imbalance.begin(), 0.0);
    double excess = (1 - imbalance_ratio_) * squared_norm;
    const Index unit_count = std::ssize(unit_sources);
    for (Index step = 0; step < sweep_count * unit_count && excess > 0; ++step) {
      const Index unit = random.uniform_index(unit_count);
      const Range units = blocks_[unit_blocks_[unit]].units;
      excess -= try_swap(unit, units.begin + random.uniform_index(units.size), unit_sources, imbalance);
    }
  }

  /// Swaps the sources of two units if that reduces the norm of `imbalance`, which it then updates. Returns
  /// the reduction of the squared norm.
  double try_swap(Index first, Index second, Indices& unit_sources, std::vector<double>& imbalance) const {
    const Index basis_size = unit_basis_.rows();
    const auto for_each_step = [&](const auto& action) {
      for (Index c = 0; c < values_.cols(); ++c) {
        const double change = values_(unit_sources[second], c) - values_(unit_sources[first], c);
        for (Index j = 0; j < basis_size && change != 0; ++j)
          action(imbalance[c * basis_size + j], change * (unit_basis_(j, first) - unit_basis_(j, second)));
      }
    };
    double increase = 0;
    for_each_step([&](double entry, double step) { increase += step * (2 * entry + step); });
    if (increase >= 0) return 0;
    for_each_step([](double& entry, double step) { entry += step; });
    std::swap(unit_sources[first], unit_sources[second]);
    return -increase;
  }

  void add_block(const std::vector<Indices>& units, const Matrix& values) {
    Block block{.units = {std::ssize(first_samples_), std::ssize(units)}};
    for (const Indices& samples : units) {
      for (const Index sample : samples) sample_units_[sample] = std::ssize(first_samples_);
      first_samples_.push_back(samples[0]);
      unit_blocks_.push_back(std::ssize(blocks_));
      // The multinomial coefficient never decreases, so above the limit the classes are not needed.
      if (block.permutation_count > max_permutations) continue;
      const auto is_equal = [&](Index sample) { return detail::are_rows_equal(values, sample, samples[0]); };
      const Index class_index =
          std::ranges::find_if(block.class_samples, is_equal) - block.class_samples.begin();
      if (class_index == std::ssize(block.class_sizes)) {
        block.class_sizes.push_back(0);
        block.class_samples.push_back(samples[0]);
      }
      block.unit_classes.push_back(class_index);
      block.permutation_count *= static_cast<double>(block.unit_classes.size());
      block.permutation_count /= static_cast<double>(++block.class_sizes[class_index]);
    }
    blocks_.push_back(std::move(block));
  }

  /// Writes the block's multiset permutation number `rank`. Each unit's observed class is ordered first, so
  /// rank 0 is the observed assignment.
  static void unrank_permutation(const Block& block, Index rank, Indices& unit_sources) {
    Indices remaining_sizes = block.class_sizes;
    auto permutation_count = static_cast<Index>(block.permutation_count);
    for (Index unit = 0; unit < block.units.size; ++unit) {
      for (Index c = block.unit_classes[unit];; c = (c + 1) % std::ssize(remaining_sizes)) {
        const Index completion_count = permutation_count * remaining_sizes[c] / (block.units.size - unit);
        if (rank < completion_count) {
          unit_sources[block.units.begin + unit] = block.class_samples[c];
          permutation_count = completion_count;
          --remaining_sizes[c];
          break;
        }
        rank -= completion_count;
      }
    }
  }

  /// The unit of each sample.
  Indices sample_units_;
  /// The first sample of each unit.
  Indices first_samples_;
  /// The block of each unit.
  Indices unit_blocks_;
  std::vector<Block> blocks_;
  /// The values, and a column for each unit with the sum of its rows of the basis. Empty without a basis.
  Matrix values_;
  Matrix unit_basis_;
  /// The fraction of its initial squared norm to which the imbalance is reduced.
  double imbalance_ratio_ = 1;
  Seed seed_;
  Index size_ = 0;
  bool is_exact_ = false;
};

}  // namespace lichen
