#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include <lichen/nn/options.hpp>
#include <lichen/nn/stage.hpp>
#include <lichen/stats/feature_scales.hpp>

namespace lichen {

/// The input of a network is (x - centres) * factors, clipped to [-clip_limit, clip_limit].
struct InputScaling {
  Vector centres{};  ///< One per feature.
  Vector factors{};  ///< One per feature. 0 for a feature that was constant in training.
  double clip_limit = std::numeric_limits<double>::infinity();  ///< In scaled units.
};

namespace detail::nn {

template <Double Scalar = double>
InputScaling make_identity_scaling(Index feature_count) {
  return {BasicVector<Scalar>::Zero(feature_count), BasicVector<Scalar>::Ones(feature_count)};
}

/// Gives each channel mean 0 and variance 1 over all samples and pixels, since a convolution needs its pixels
/// on one scale. Without an image shape each feature is a channel. A constant channel becomes zero.
///
/// The clip limit is sqrt(n), which bounds the z-scores of n training values. Without it, a taxon that was
/// rare in training can have a z-score in the thousands in a new sample, and dominate the prediction.
template <Double Scalar>
InputScaling make_standardising_scaling(const BasicSampleMatrix<Scalar>& x, Index channel_count,
                                        const NetworkOptions& options) {
  BasicVector<Scalar> centres = x.column_means();
  // Standard deviations, until each channel's are replaced by its factor.
  BasicVector<Scalar> factors =
      compute_feature_scales(x, options.scale_floor.value_or(0), options.covariate_count);
  const Index pixel_count = x.cols() / channel_count;
  for (Index c = 0; c < channel_count; ++c) {
    double mean = 0;
    double variance = 0;
    for (Index j = c; j < x.cols(); j += channel_count) mean += centres[j] / static_cast<double>(pixel_count);
    for (Index j = c; j < x.cols(); j += channel_count)
      variance += std::pow(factors[j], 2) + std::pow(centres[j] - mean, 2);
    const double sd = std::sqrt(variance / static_cast<double>(pixel_count));
    for (Index j = c; j < x.cols(); j += channel_count) {
      centres[j] = mean;
      factors[j] = sd > 1e-12 * std::abs(mean) ? 1 / sd : 0;
    }
  }
  return {std::move(centres), std::move(factors), std::sqrt(static_cast<double>(x.rows() * pixel_count))};
}

/// Writes the scaled `rows` of `x` to `output`, in row-major order.
template <Real Scalar>
void load_scaled_rows(const BasicSampleMatrix<DataScalar<Scalar>>& x, const InputScaling& scaling, Range rows,
                      Scalar* output) {
  const Index feature_count = x.cols();
  require_size("x", "features", feature_count, scaling.centres.size());
  const auto scale_value = [&scaling, limit = scaling.clip_limit](double value, Index j) {
    return static_cast<Scalar>(
        std::min(std::max((value - scaling.centres[j]) * scaling.factors[j], -limit), limit));
  };
  if (const auto* dense = x.get_if_dense()) {
    const Blocks column_blocks{feature_count, 16};
    for (Index block = 0; block < column_blocks.count(); ++block) {
      const Range columns = column_blocks[block];
      for (Index i = 0; i < rows.size; ++i) {
        for (Index j = columns.begin; j < columns.end(); ++j)
          output[i * feature_count + j] = scale_value((*dense)(rows.begin + i, j), j);
      }
    }
    return;
  }
  for (Index i = 0; i < rows.size; ++i, output += feature_count) {
    const auto row = x.dense_rows({rows.begin + i, 1});
    for (Index j = 0; j < feature_count; ++j) output[j] = scale_value(row(j), j);
  }
}

/// Random access to scaled samples. They are scaled once and cached, unless the table is sparse and large.
template <Real Scalar>
class TrainingInputs {
  using Samples = BasicSampleMatrix<DataScalar<Scalar>>;

 public:
  TrainingInputs(Samples x, InputScaling scaling) : x_(std::move(x)), scaling_(std::move(scaling)) {
    if (x_.get_if_dense() == nullptr && x_.rows() * x_.cols() > max_sparse_cache_size) return;
    cache_.resize(x_.rows() * x_.cols());
    prefer_huge_pages(cache_.data(), cache_.size());
    const Blocks blocks{x_.rows(), 256};
    parallel_for(blocks.count(), [&](Index block) {
      load_scaled_rows(x_, scaling_, blocks[block], cache_.data() + blocks[block].begin * x_.cols());
    });
  }

  /// All samples in row-major order, or null if they are not cached.
  [[nodiscard]] const Scalar* get_cache() const { return cache_.size() > 0 ? cache_.data() : nullptr; }

  void gather_samples(std::span<const Index> samples, Scalar* output) const {
    const Index feature_count = x_.cols();
    const Index sample_count = std::ssize(samples);
    if (cache_.size() == 0) {
      for (Index i = 0; i < sample_count; ++i)
        load_scaled_rows(x_, scaling_, {samples[i], 1}, output + i * feature_count);
      return;
    }
    // Interleaving the copies of eight samples overlaps their cache misses.
    constexpr Index chunk_size = 32;
    const Index tail_begin = feature_count / chunk_size * chunk_size;
    const Blocks blocks{sample_count, 8};
    for (Index block = 0; block < blocks.count(); ++block) {
      const Range rows = blocks[block];
      for (Index j = 0; j < tail_begin; j += chunk_size) {
        for (Index i = rows.begin; i < rows.end(); ++i) {
          std::memcpy(output + i * feature_count + j, &cache_[samples[i] * feature_count + j],
                      chunk_size * sizeof(Scalar));
        }
      }
      for (Index i = rows.begin; i < rows.end(); ++i) {
        std::copy_n(cache_.data() + samples[i] * feature_count + tail_begin, feature_count - tail_begin,
                    output + i * feature_count + tail_begin);
      }
    }
  }

 private:
  static constexpr Index max_sparse_cache_size = 50'000'000;

  Samples x_;
  InputScaling scaling_;
  BasicVector<Scalar> cache_;
};

}  // namespace detail::nn
}  // namespace lichen
