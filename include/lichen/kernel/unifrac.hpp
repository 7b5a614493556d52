#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string_view>

#include <lichen/core/names.hpp>
#include <lichen/data/table.hpp>
#include <lichen/kernel/unifrac_overlap.hpp>

namespace lichen {

/// The distances of BasicUniFrac.
enum class UniFracMetric { unweighted, weighted, weighted_normalized };

/// The names of UniFracMetric's values.
inline constexpr EnumNames<UniFracMetric, 3> unifrac_metric_names{
    "metric", {"unweighted", "weighted", "weighted-normalized"}};

/// The UniFrac distances of Lozupone and Knight (2005) and Lozupone et al. (2007). With l the length of a
/// branch, u and v the fractions of two samples' reads below it, and sums over all branches:
///
///     unweighted            sum l [only one of u, v is positive] / sum l [either is]
///     weighted              sum l |u - v|
///     weighted_normalized   sum l |u - v| / sum l (u + v)
///
/// Samples are rows of counts or proportions. Copies share their storage.
template <Double Scalar>
class BasicUniFrac {
  using Samples = BasicSparseMatrix<Scalar>;

 public:
  /// `feature_ids` names the tip of each column. The tree may have other tips too.
  BasicUniFrac(const Tree& tree, const Ids& feature_ids, UniFracMetric metric = UniFracMetric::unweighted)
      : branches_(
            std::make_shared<const detail::Branches>(tree, feature_ids, metric == UniFracMetric::unweighted)),
        metric_(metric) {}

  [[nodiscard]] UniFracMetric metric() const { return metric_; }

  /// Between all samples of x.
  [[nodiscard]] BasicMatrix<Scalar> distances(const Samples& x) const {
    BasicMatrix<Scalar> values = compute_distances(x, nullptr);
    values.diagonal().setZero();
    mirror_lower(values);
    return values;
  }

  /// With a row for each sample of x and a column for each of y.
  [[nodiscard]] BasicMatrix<Scalar> distances(const Samples& x, const Samples& y) const {
    validate_samples("y", y);
    return compute_distances(x, &y);
  }

 private:
  friend struct detail::SavedForm<BasicUniFrac>;

  void validate_samples(std::string_view parameter, const Samples& samples) const {
    require_size(parameter, "features", samples.cols(), std::ssize(branches_->feature_tips));
    require(samples.rows() > 0, DiagnosticCode::empty_input, parameter,
            "`{}` has 0 samples, expected at least 1", parameter);
    require_abundances(samples);
    const BasicVector<Scalar> sample_depths = compute_depths(samples);
    for (Index i = 0; i < sample_depths.size(); ++i) {
      require(sample_depths[i] > 0 && std::isfinite(sample_depths[i]), DiagnosticCode::out_of_range,
              parameter,
              "sample {} of `{}` has {:g} reads, so its UniFrac distances are undefined. Exclude it", i,
              parameter, sample_depths[i]);
    }
  }

  /// Uses |u - v| = u + v - 2 min(u, v), and max(u, v) = u + v - min(u, v).
  [[nodiscard]] BasicMatrix<Scalar> compute_distances(const Samples& x, const Samples* y) const {
    validate_samples("x", x);
    detail::BranchOverlap<Scalar> overlap(*branches_, x, y);
    BasicMatrix<Scalar> values = overlap.compute_sums();
    const BasicVector<Scalar>& totals = overlap.totals();
    const Blocks blocks{values.cols(), 64};
    parallel_for(blocks.count(), [&](Index block) {
      for (Index j = blocks[block].begin; j < blocks[block].end(); ++j) {
        const double column_total = totals[y != nullptr ? x.rows() + j : j];
        for (Index i = y != nullptr ? 0 : j; i < values.rows(); ++i) {
          values(i, j) = compute_distance(totals[i] + column_total, values(i, j));
        }
      }
    });
    return values;
  }

  [[nodiscard]] double compute_distance(double total_mass, double overlap) const {
    const double difference = total_mass - 2 * overlap;
    if (metric_ == UniFracMetric::weighted) return difference * branches_->unit;
    return difference /
           std::max(metric_ == UniFracMetric::unweighted ? total_mass - overlap : total_mass, 1.0);
  }

  std::shared_ptr<const detail::Branches> branches_;
  UniFracMetric metric_;
};

/// BasicUniFrac in double precision.
using UniFrac = BasicUniFrac<double>;

}  // namespace lichen
