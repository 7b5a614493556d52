#pragma once

#include <algorithm>
#include <cstddef>
#include <format>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/outcome.hpp>

namespace lichen {

/// One train/test split.
struct Fold {
  Indices training{};  ///< The training samples, in ascending order.
  Indices held_out{};  ///< The test samples, in ascending order.
};

/// The splits of one cross-validation.
using Folds = std::vector<Fold>;

/// The options of make_folds.
struct FoldOptions {
  Index folds = 5;           ///< The number of folds, at least 2.
  Seed seed = default_seed;  ///< Seeds the assignment of samples.
};

namespace detail {

// A unit is the samples of one subject, or one sample if there are no subjects.

struct RarestClass {
  Index code;
  Index unit_count;
};

/// The class that occurs in the fewest units. A numeric trait counts as one class.
inline RarestClass find_rarest_class(const Outcome& outcome, const std::vector<Indices>& units) {
  const Labels* labels = outcome.get_if_labels();
  if (labels == nullptr) return {0, std::ssize(units)};
  Indices unit_counts(labels->level_count());
  Indices last_unit(labels->level_count(), -1);
  for (Index unit = 0; unit < std::ssize(units); ++unit) {
    for (const Index sample : units[unit]) {
      const Index code = labels->codes()[sample];
      if (std::exchange(last_unit[code], unit) != unit) ++unit_counts[code];
    }
  }
  const auto rarest = std::ranges::min_element(unit_counts);
  return {rarest - unit_counts.begin(), *rarest};
}

/// The fold of each unit, by greedy stratification. Units are sorted by descending class count, then size.
/// Each joins a fold that lacks its classes, or else the fold with the smallest fraction of them.
template <Double Scalar>
Indices stratify_by_class(const Labels& labels, const std::vector<Indices>& units, Index fold_count) {
  std::vector<std::map<Index, Scalar>> unit_class_counts(units.size());
  std::vector<Scalar> class_totals(labels.level_count());
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    for (const Index code : select(labels.codes(), units[unit])) {
      ++unit_class_counts[unit][code];
      ++class_totals[code];
    }
  }
  Indices order = all_indices(std::ssize(units));
  std::ranges::sort(order, {}, [&](Index unit) {
    return std::tuple(-std::ssize(unit_class_counts[unit]), -std::ssize(units[unit]),
                      unit_class_counts[unit].begin()->first, unit);
  });
  std::vector<std::vector<Scalar>> fold_class_counts(fold_count, std::vector<Scalar>(class_totals.size()));
  const Indices candidates = all_indices(fold_count);
  Indices fold_sizes(fold_count);
  Indices unit_folds(units.size());
  for (const Index unit : order) {
    const Index best_fold = std::ranges::min(candidates, {}, [&](Index fold) {
      Index present_class_count = 0;
      Scalar imbalance = 0;
      for (const auto& [code, count] : unit_class_counts[unit]) {
        present_class_count += fold_class_counts[fold][code] > 0 ? 1 : 0;
        imbalance += count * fold_class_counts[fold][code] / (class_totals[code] * class_totals[code]);
      }
      return std::tuple(present_class_count, imbalance, fold_sizes[fold]);
    });
    unit_folds[unit] = best_fold;
    for (const auto& [code, count] : unit_class_counts[unit]) fold_class_counts[best_fold][code] += count;
    fold_sizes[best_fold] += std::ssize(units[unit]);
  }
  return unit_folds;
}

/// The fold of each unit. Units are sorted by mean value, and each block of `fold_count` is assigned by a
/// random permutation.
template <Double Scalar>
Indices stratify_by_value(const BasicVector<Scalar>& values, const std::vector<Indices>& units,
                          Index fold_count, RandomStream& random) {
  std::vector<std::pair<Scalar, Index>> means;
  for (const Indices& unit : units) {
    Scalar sum = 0;
    for (const Index sample : unit) sum += values[sample];
    means.emplace_back(sum / static_cast<Scalar>(unit.size()), std::ssize(means));
  }
  std::ranges::sort(means);
  Indices fold_order = all_indices(fold_count);
  Indices unit_folds(units.size());
  for (Index i = 0; i < std::ssize(means); ++i) {
    if (i % fold_count == 0) random.shuffle(fold_order);
    unit_folds[means[i].second] = fold_order[i % fold_count];
  }
  return unit_folds;
}

}  // namespace detail

/// The maximum number of folds of `samples` such that every fold contains every class.
inline Index compute_max_fold_count(const Outcome& outcome, std::span<const Index> samples) {
  return detail::find_rarest_class(outcome, outcome.group_by_subject(samples)).unit_count;
}

/// Partitions `samples` into random folds, stratified by class or by numeric value. All samples of a subject
/// are in one fold.
template <Double Scalar = double>
Folds make_folds(const Outcome& outcome, std::span<const Index> samples, const FoldOptions& options) {
  const Index fold_count = options.folds;
  require(fold_count >= 2, DiagnosticCode::out_of_range, "folds", "`folds` is {}, expected at least 2",
          fold_count);
  for (const Index sample : samples) require_between("samples", sample, 0, outcome.size() - 1);
  std::vector<Indices> units = outcome.group_by_subject(samples);
  const Labels* labels = outcome.get_if_labels();
  if (const auto [code, unit_count] = detail::find_rarest_class(outcome, units); unit_count < fold_count) {
    throw_input_error(
        DiagnosticCode::too_few_samples, "folds", "`folds` is {}, but {} has only {}. {}", fold_count,
        labels != nullptr ? std::format("class '{}'", labels->levels()[code]) : "the trait",
        format_count(unit_count, outcome.subjects() ? "subject" : "sample"),
        unit_count >= 2 ? std::format("Use at most {} folds", unit_count) : "Exclude it, or add samples");
  }
  RandomStream random(options.seed, "folds");
  random.shuffle(units);
  const Indices unit_folds =
      labels != nullptr ? detail::stratify_by_class<Scalar>(*labels, units, fold_count)
                        : detail::stratify_by_value<Scalar>(outcome.numbers(), units, fold_count, random);
  Indices sample_folds(outcome.size(), -1);
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    for (const Index sample : units[unit]) sample_folds[sample] = unit_folds[unit];
  }
  Folds folds(fold_count);
  for (Index sample = 0; sample < outcome.size(); ++sample) {
    if (sample_folds[sample] < 0) continue;
    for (Index k = 0; k < fold_count; ++k) {
      (k == sample_folds[sample] ? folds[k].held_out : folds[k].training).push_back(sample);
    }
  }
  return folds;
}

/// make_folds of all samples.
template <Double Scalar = double>
Folds make_folds(const Outcome& outcome, const FoldOptions& options = {}) {
  return make_folds<Scalar>(outcome, all_indices(outcome.size()), options);
}

}  // namespace lichen
