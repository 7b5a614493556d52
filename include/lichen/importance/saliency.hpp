#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/names.hpp>
#include <lichen/core/random.hpp>
#include <lichen/importance/set_means.hpp>
#include <lichen/linalg/sample_matrix.hpp>
#include <lichen/stats/quadrature.hpp>

namespace lichen {

/// A model with input gradients. `inputs` returns a range of samples on the model's scale, one per column.
/// `differentiator` returns a function, for use by one thread, that replaces each such column by the gradient
/// of the model's output.
template <class M>
concept DifferentiableModel =
    requires(const M& model, const SampleMatrix& x, BasicMatrix<typename M::Scalar> points) {
      { model.inputs(x, Range{}) } -> std::same_as<BasicMatrix<typename M::Scalar>>;
      model.differentiator(/*is_guided=*/true)(points);
    };

/// The saliency methods, where g(z) is the gradient at the scaled input z (Ish-Horowicz 2022, 2.52 to 2.56).
enum class Saliency {
  gradient,        ///< g(z).
  gradient_input,  ///< z g(z).
  integrated,      ///< (z - baseline) times the mean of g on the segment between them.
  smoothed,        ///< The mean of |g(z + noise)|.
  guided           ///< g(z), with each ReLU propagating only positive gradients.
};

/// The names of the Saliency values.
inline constexpr EnumNames<Saliency, 5> saliency_names{
    "method", {"gradient", "gradient-input", "integrated", "smoothed", "guided"}};

/// The options of `saliency` and `sample_saliency`.
struct SaliencyOptions {
  /// The saliency method.
  Saliency method = Saliency::gradient;
  /// The number of Gauss-Legendre nodes for integrated gradients, or of noise draws for smoothed ones.
  Index steps = 50;
  /// In the original units of the features. If unset, z = 0: the mean sample, if the model standardises.
  std::optional<Vector> baseline{};
  /// The standard deviation of the noise, on the model's scale.
  double noise = 0.5;
  /// If set, these groups are scored instead of single features.
  std::optional<Groups> groups{};
  /// Seeds the noise.
  Seed seed = default_seed;
};

namespace detail {

template <DifferentiableModel Model, Double Data>
class SaliencyMaps {
 public:
  using Scalar = Model::Scalar;
  using Points = BasicMatrix<Scalar>;

  /// The arguments must outlive this object.
  SaliencyMaps(const Model& model, const BasicSampleMatrix<Data>& x, const SaliencyOptions& options)
      : model_(model), x_(x), options_(options), baseline_(Points::Zero(x.cols(), 1)) {
    require(x.rows() > 0, DiagnosticCode::empty_input, "x", "`x` has 0 samples, expected at least 1");
    require_between("steps", options.steps, 1, 10'000);
    require_between("noise", options.noise, 0, 1e6);
    if (options.baseline) {
      const BasicVector<Data>& baseline = *options.baseline;
      require_size("baseline", "features", baseline.size(), x.cols());
      baseline_ = model.inputs(BasicMatrix<Data>(baseline.transpose()), {0, 1});
    }
    require_size("baseline", "features", baseline_.rows(), x.cols());
    if (options.method == Saliency::integrated) nodes_ = compute_gauss_legendre_rule(options.steps);
  }

  /// The blocks of samples that are summed separately, so that no sum depends on the thread count.
  [[nodiscard]] Blocks get_shards() const {
    return {x_.rows(), std::max<Index>(Blocks{x_.rows(), 32}.count(), 16)};
  }

  /// Calls visit(shard index, rows, their saliency maps in columns) for blocks of rows that cover all
  /// samples.
  void for_each_block(const std::function<void(Index, Range, const Points&)>& visit) const {
    const Blocks shards = get_shards();
    parallel_for("Computing saliency", shards.count(), [&](Index shard) {
      const std::function<void(Points&)> differentiate =
          model_.differentiator(options_.method == Saliency::guided);
      const Points noise = draw_noise(shard);
      const Blocks blocks{shards[shard].size, std::clamp<Index>(32'768 / x_.cols(), 1, 64)};
      for (Index b = 0; b < blocks.count(); ++b) {
        throw_if_cancelled();
        const Range rows{shards[shard].begin + blocks[b].begin, blocks[b].size};
        const Points maps = compute_maps(model_.inputs(x_, rows), differentiate, noise);
        require_finite("saliency", maps);
        visit(shard, rows, maps);
      }
    });
  }

 private:
  /// The samples of a shard share their draws, since drawing costs more than evaluating a small network.
  [[nodiscard]] Points draw_noise(Index shard) const {
    Points noise(x_.cols(), options_.method == Saliency::smoothed ? options_.steps : 0);
    RandomStream random(options_.seed, "smoothed gradients", shard);
    for (Scalar& value : noise.reshaped())
      value = static_cast<Scalar>(options_.noise * boost::random::normal_distribution<Data>()(random));
    return noise;
  }

  [[nodiscard]] Points compute_maps(const Points& inputs, const std::function<void(Points&)>& differentiate,
                                    const Points& noise) const {
    Points points = inputs;
    if (options_.method == Saliency::integrated) {
      const Points displacements = inputs.colwise() - baseline_.col(0);
      Points sum = Points::Zero(inputs.rows(), inputs.cols());
      for (const auto [position, weight] : nodes_) {
        points = (static_cast<Scalar>(position) * displacements).colwise() + baseline_.col(0);
        differentiate(points);
        sum += static_cast<Scalar>(weight) * points;
      }
      return sum.cwiseProduct(displacements);
    }
    if (options_.method == Saliency::smoothed) {
      Points sum = Points::Zero(inputs.rows(), inputs.cols());
      for (Index draw = 0; draw < noise.cols(); ++draw) {
        points = inputs.colwise() + noise.col(draw);
        differentiate(points);
        sum += points.cwiseAbs();
      }
      return sum / static_cast<Scalar>(noise.cols());
    }
    differentiate(points);
    if (options_.method == Saliency::gradient_input) return points.cwiseProduct(inputs);
    return points;
  }

  const Model& model_;
  const BasicSampleMatrix<Data>& x_;
  const SaliencyOptions& options_;
  Points baseline_;
  std::vector<QuadraturePoint> nodes_;
};

}  // namespace detail

/// Signed saliency values, with one row per sample. A group's value is the sum over its features.
template <DifferentiableModel Model, Double Scalar = double>
BasicMatrix<Scalar> sample_saliency(const Model& model,
                                    const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                    const SaliencyOptions& options = {}) {
  const std::vector<Indices> sets = detail::make_feature_sets(options.groups, x.cols());
  BasicMatrix<Scalar> values = allocate_pairwise<Scalar>(x.rows(), std::ssize(sets)).setZero();
  detail::SaliencyMaps<Model, Scalar>(model, x, options)
      .for_each_block([&](Index /*shard*/, Range rows, const auto& maps) {
        for (Index set = 0; set < values.cols(); ++set) {
          for (const Index j : sets[set]) {
            for (Index i = 0; i < rows.size; ++i) values(rows.begin + i, set) += maps(j, i);
          }
        }
      });
  return values;
}

/// Each feature's mean absolute saliency over the samples. A group's score is the mean over its features
/// (Ish-Horowicz 2022, 4.45).
template <DifferentiableModel Model, Double Scalar = double>
BasicVector<Scalar> saliency(const Model& model, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                             const SaliencyOptions& options = {}) {
  const std::vector<Indices> sets = detail::make_feature_sets(options.groups, x.cols());
  const detail::SaliencyMaps<Model, Scalar> saliency_maps(model, x, options);
  BasicMatrix<Scalar> sums = BasicMatrix<Scalar>::Zero(x.cols(), saliency_maps.get_shards().count());
  saliency_maps.for_each_block([&](Index shard, Range rows, const auto& maps) {
    for (Index i = 0; i < rows.size; ++i) {
      for (Index j = 0; j < maps.rows(); ++j) sums(j, shard) += std::abs(maps(j, i));
    }
  });
  return compute_set_means(sums.rowwise().sum() / static_cast<Scalar>(x.rows()), sets);
}

}  // namespace lichen
