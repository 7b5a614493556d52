#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <lichen/kernel/unifrac_clipped.hpp>
#include <lichen/saved/form.hpp>

namespace lichen::detail {

template <>
struct SavedForm<UniFracMetric> : SavedByName<unifrac_metric_names> {};

/// The tree pruned to the features, without labels.
template <Double Scalar>
struct SavedForm<BasicUniFrac<Scalar>> {
  using T = BasicUniFrac<Scalar>;
  static auto fields() {
    return std::tuple(Field{"parents", extract_parents}, Field{"lengths", extract_lengths},
                      Field{"tips", [](const T& unifrac) { return unifrac.branches_->feature_tips; }},
                      Field{"metric", &T::metric});
  }

  static T make(const std::vector<int>& parents, const std::vector<double>& lengths, const Indices& tips,
                UniFracMetric metric) {
    require_size("lengths", "values", std::ssize(lengths), std::ssize(parents));
    std::vector<Tree::Node> nodes(parents.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = {parents[i], lengths[i], std::to_string(i)};
    Ids feature_ids;
    for (const Index tip : tips) feature_ids.push_back(std::to_string(tip));
    return {Tree(std::move(nodes)), feature_ids, metric};
  }

 private:
  static std::vector<int> extract_parents(const T& unifrac) {
    return extract_members(unifrac.branches_->nodes, &Branches::Branch::parent);
  }

  /// Exact, because the unit is a power of two.
  static std::vector<double> extract_lengths(const T& unifrac) {
    std::vector<double> lengths = extract_members(unifrac.branches_->nodes, &Branches::Branch::scaled_length);
    for (double& length : lengths) length *= unifrac.branches_->unit;
    return lengths;
  }
};

template <Double Scalar>
struct SavedForm<BasicUnclippedUniFracKernel<Scalar>> {
  using T = BasicUnclippedUniFracKernel<Scalar>;
  using Training = std::optional<BasicSampleMatrix<Scalar>>;
  static std::string kind() { return "unclipped-unifrac"; }
  static const BasicUniFrac<Scalar>& get_distance(const T& kernel) { return kernel.unifrac_; }
  static Training get_training(const T& kernel) {
    return kernel.centroid_ ? Training(kernel.centroid_->samples) : std::nullopt;
  }
  static auto fields() {
    return std::tuple(Field{"distance", get_distance}, Field{"training", get_training});
  }
  static T make(const BasicUniFrac<Scalar>& distance, const Training& training) {
    return training ? T(distance).adapted_to(*training) : T(distance);
  }
};

/// The principal coordinates are quadratic in the number of training samples, so they are recomputed on
/// loading.
template <Double Scalar>
struct SavedForm<BasicUniFracKernel<Scalar>> {
  using T = BasicUniFracKernel<Scalar>;
  using Training = std::optional<BasicSampleMatrix<Scalar>>;
  static std::string kind() { return "unifrac"; }
  static const BasicUniFrac<Scalar>& get_distance(const T& kernel) {
    return SavedForm<BasicUnclippedUniFracKernel<Scalar>>::get_distance(kernel.unclipped_);
  }
  static Training get_training(const T& kernel) {
    return kernel.axes_ ? Training(kernel.axes_->training) : std::nullopt;
  }
  static auto fields() {
    return std::tuple(Field{"distance", get_distance}, Field{"training", get_training});
  }
  static T make(const BasicUniFrac<Scalar>& distance, const Training& training) {
    return training ? T(distance).adapted_to(*training) : T(distance);
  }
};

}  // namespace lichen::detail
