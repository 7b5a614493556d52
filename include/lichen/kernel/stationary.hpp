#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/kernel/kernel.hpp>
#include <lichen/kernel/profiles.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/linalg/distance.hpp>

namespace lichen {

/// The square root of the median squared distance between distinct samples. If at least half of the distances
/// are 0 it is taken over the others, and if all are it is 1.
template <Real Scalar = double>
double compute_median_lengthscale(const std::type_identity_t<BasicMatrix<Scalar>>& distances_squared) {
  std::vector<Scalar> values;
  values.reserve(distances_squared.size() / 2);
  for (Index j = 0; j < distances_squared.cols(); ++j) {
    const Scalar* const column = distances_squared.col(j).data();
    values.insert(values.end(), column + j + 1, column + distances_squared.rows());
  }
  if (2 * std::ranges::count(values, Scalar{0}) >= std::ssize(values)) std::erase(values, Scalar{0});
  if (values.empty()) return 1;
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), upper, values.end());
  const double lower = values.size() % 2 == 1 ? *upper : *std::max_element(values.begin(), upper);
  return std::sqrt((lower + *upper) / 2);
}

namespace detail {

template <Real Scalar>
using ProfileFunction = Eigen::ArrayX<Scalar> (*)(const Eigen::ArrayX<Scalar>&);

/// The number of entries that a profile processes at once, which fit in the L1 cache.
inline constexpr Index profile_chunk_size = 1024;
/// The number of entries in one parallel task.
inline constexpr Index profile_task_size = 256 * profile_chunk_size;

/// output = value(squared / lengthscale^2). `output` may be `squared`.
template <Real Scalar>
void apply_profile(ProfileFunction<Scalar> value, const BasicMatrix<Scalar>& squared, double lengthscale,
                   BasicMatrix<Scalar>& output) {
  using Array = Eigen::ArrayX<Scalar>;
  require_positive("lengthscale", lengthscale);
  const auto scale = static_cast<Scalar>(1 / lengthscale / lengthscale);
  const Blocks tasks{squared.size(), profile_task_size};
  parallel_for(tasks.count(), [&](Index task) {
    for (Index first = tasks[task].begin; first < tasks[task].end(); first += profile_chunk_size) {
      const Index size = std::min(profile_chunk_size, tasks[task].end() - first);
      const Eigen::Map<const Array> chunk(squared.data() + first, size);
      Eigen::Map<Array>(output.data() + first, size) = value(chunk * scale);
    }
  });
}

/// Multiplies `weights` by slope(squared / lengthscale^2), and returns the derivative in the log lengthscale.
template <Real Scalar>
double apply_slope(ProfileFunction<Scalar> slope, const BasicMatrix<Scalar>& squared, double lengthscale,
                   BasicMatrix<Scalar>& weights) {
  using Array = Eigen::ArrayX<Scalar>;
  require_size("weights", "rows", weights.rows(), squared.rows());
  require_size("weights", "columns", weights.cols(), squared.cols());
  const auto scale = static_cast<Scalar>(1 / lengthscale / lengthscale);
  const Blocks tasks{squared.size(), profile_task_size};
  PromotedVector<Scalar> sums = PromotedVector<Scalar>::Zero(tasks.count());
  parallel_for(tasks.count(), [&](Index task) {
    for (Index first = tasks[task].begin; first < tasks[task].end(); first += profile_chunk_size) {
      const Index size = std::min(profile_chunk_size, tasks[task].end() - first);
      const Array scaled = Eigen::Map<const Array>(squared.data() + first, size) * scale;
      Eigen::Map<Array> chunk(weights.data() + first, size);
      chunk *= slope(scaled);
      sums[task] += (chunk * scaled).sum();
    }
  });
  return sums.sum();
}

template <Real Scalar>
BasicVector<Scalar> compute_row_sums(const BasicMatrix<Scalar>& values) {
  return compute_product(values, BasicVector<Scalar>(BasicVector<Scalar>::Ones(values.cols())));
}

/// For each i, the sum over j of weights_ij (y_j - x_i).
template <Real Scalar>
BasicMatrix<Scalar> sum_weighted_differences(const BasicMatrix<Scalar>& weights,
                                             const BasicSampleMatrix<Scalar>& x,
                                             const BasicSampleMatrix<Scalar>& y) {
  BasicMatrix<Scalar> sums = combine_samples<Scalar>(weights, y);
  sums -= compute_row_sums(weights).asDiagonal() * x.dense();
  return sums;
}

}  // namespace detail

/// A kernel of r = |x - y| / lengthscale. Its parameter is the log lengthscale.
template <Profile P, Real Scalar = double>
class StationaryKernel {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Parameters = detail::PromotedVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// std::nullopt selects compute_median_lengthscale() of the first argument's samples.
  std::optional<double> lengthscale{};

  [[nodiscard]] StationaryKernel adapted_to(const Samples& x) const {
    return {lengthscale ? *lengthscale
                        : compute_median_lengthscale<Scalar>(compute_squared_distances<Scalar>(x))};
  }

  [[nodiscard]] Block gram(const Samples& x) const {
    Block block = compute_squared_distances<Scalar>(x);
    const double scale = lengthscale ? *lengthscale : compute_median_lengthscale<Scalar>(block);
    detail::apply_profile<Scalar>(P::value, block, scale, block);
    mirror_lower(block);  // Vector and scalar exponentials differ in the last bit.
    return block;
  }

  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    Block block = compute_squared_distances<Scalar>(x, y);
    detail::apply_profile<Scalar>(P::value, block, *adapted_to(x).lengthscale, block);
    return block;
  }

  [[nodiscard]] Column diagonal(const Samples& x) const { return Column::Ones(x.rows()); }
  [[nodiscard]] std::string name() const { return std::string(P::name); }

  [[nodiscard]] Parameters parameters() const { return Parameters::Constant(1, std::log(get_lengthscale())); }
  [[nodiscard]] StationaryKernel with_parameters(const Parameters& logs) const { return {std::exp(logs[0])}; }

  [[nodiscard]] Block values(const BasicSamplePairs<Scalar>& pairs) const {
    Block block = allocate_pairwise<Scalar>(pairs.x().rows(), pairs.y().rows());
    detail::apply_profile<Scalar>(P::value, pairs.get_squared_distances(), get_lengthscale(), block);
    return block;
  }

  [[nodiscard]] BasicKernelGradient<Scalar> gradient(const BasicSamplePairs<Scalar>& pairs,
                                                     Block weights) const {
    const double scale = get_lengthscale();
    const double derivative =
        detail::apply_slope<Scalar>(P::slope, pairs.get_squared_distances(), scale, weights);
    BasicKernelGradient<Scalar> result{.parameters = Parameters::Constant(1, derivative)};
    if (pairs.has_trainable_points()) {
      result.points = detail::sum_weighted_differences(weights, pairs.x(), pairs.y());
      result.points *= static_cast<Scalar>(1 / scale / scale);
    }
    return result;
  }

  [[nodiscard]] Parameters diagonal_gradient(const Samples& /*x*/, const Column& /*weights*/) const {
    return Parameters::Zero(1);
  }

 private:
  [[nodiscard]] double get_lengthscale() const {
    require(lengthscale.has_value(), DiagnosticCode::missing_input, "lengthscale",
            "kernel '{}' has no `lengthscale`: set one, or call adapted_to()", P::name);
    require_positive("lengthscale", *lengthscale);
    return *lengthscale;
  }
};

/// The radial basis function (squared exponential) kernel.
template <Real Scalar>
using BasicRbfKernel = StationaryKernel<RbfProfile, Scalar>;
/// BasicRbfKernel in double precision.
using RbfKernel = BasicRbfKernel<double>;

/// The Matérn 1/2 (exponential) kernel.
template <Real Scalar>
using BasicMatern12Kernel = StationaryKernel<Matern12Profile, Scalar>;
/// BasicMatern12Kernel in double precision.
using Matern12Kernel = BasicMatern12Kernel<double>;

/// The Matérn 3/2 kernel.
template <Real Scalar>
using BasicMatern32Kernel = StationaryKernel<Matern32Profile, Scalar>;
/// BasicMatern32Kernel in double precision.
using Matern32Kernel = BasicMatern32Kernel<double>;

/// The Matérn 5/2 kernel.
template <Real Scalar>
using BasicMatern52Kernel = StationaryKernel<Matern52Profile, Scalar>;
/// BasicMatern52Kernel in double precision.
using Matern52Kernel = BasicMatern52Kernel<double>;

}  // namespace lichen
