#pragma once

#include <memory>
#include <string>
#include <utility>

#include <lichen/kernel/kernel.hpp>
#include <lichen/kernel/unifrac.hpp>

namespace lichen {

/// -1/2 J D^2 J, for UniFrac distances D and the centring matrix J (Gower 1966). New samples are centred on
/// the training samples. It takes counts, proportions or log1p counts, never log-ratios.
///
/// UniFrac is not Euclidean, so this can have negative eigenvalues. A permutation test remains valid. For a
/// Gaussian process, use UniFracKernel.
template <Double Scalar>
class BasicUnclippedUniFracKernel {
  using Abundances = BasicSparseMatrix<Scalar>;
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// The kernel of these distances.
  explicit BasicUnclippedUniFracKernel(BasicUniFrac<Scalar> unifrac) : unifrac_(std::move(unifrac)) {}

  [[nodiscard]] BasicUnclippedUniFracKernel adapted_to(const Samples& x) const {
    if (centroid_) return *this;
    BasicUnclippedUniFracKernel adapted = *this;
    const Abundances samples = extract_abundances(x);
    adapted.centroid_ = std::make_shared<const Centroid>(
        Centroid{samples, compute_mean_squares(unifrac_.distances(samples)).mean()});
    return adapted;
  }

  [[nodiscard]] Block gram(const Samples& x) const {
    Block distances = unifrac_.distances(extract_abundances(x));
    if (centroid_) {
      const Column norms = diagonal(x);
      return convert_to_inner_products(std::move(distances), norms, norms);
    }
    Column norms = compute_mean_squares(distances);
    norms.array() -= norms.mean() / 2;
    return convert_to_inner_products(std::move(distances), norms, norms);
  }

  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    const BasicUnclippedUniFracKernel adapted = adapted_to(x);
    return convert_to_inner_products(unifrac_.distances(extract_abundances(x), extract_abundances(y)),
                                     adapted.diagonal(x), adapted.diagonal(y));
  }

  /// The squared distance from the centroid of the training samples.
  [[nodiscard]] Column diagonal(const Samples& x) const {
    const std::shared_ptr<const Centroid> centroid = adapted_to(x).centroid_;
    return compute_mean_squares(unifrac_.distances(centroid->samples, extract_abundances(x))).array() -
           centroid->mean_square / 2;
  }

  [[nodiscard]] std::string name() const {
    if (unifrac_.metric() == UniFracMetric::weighted) return "raw-weighted-unifrac";
    return unifrac_.metric() == UniFracMetric::unweighted ? "unifrac" : "weighted-unifrac";
  }

 private:
  friend struct detail::SavedForm<BasicUnclippedUniFracKernel>;

  struct Centroid {
    Abundances samples;
    /// The mean squared distance between the samples.
    Scalar mean_square;
  };

  static Abundances extract_abundances(const Samples& x) {
    const typename Samples::Sparse* sparse = x.get_if_sparse();
    const bool is_valid =
        sparse != nullptr ? sparse->left.cols() == 0 : (x.get_if_dense()->array() >= 0).all();
    require(is_valid, DiagnosticCode::invalid_value, "x",
            "`x` has log-ratios or centred values, but UniFrac expects counts, proportions or log1p counts");
    return sparse != nullptr ? sparse->entries : Abundances(x.get_if_dense()->sparseView());
  }

  static Column compute_mean_squares(const Block& distances) {
    return distances.colwise().squaredNorm() / static_cast<Scalar>(distances.rows());
  }

  static Block convert_to_inner_products(Block distances, const Column& row_norms,
                                         const Column& column_norms) {
    for (Index j = 0; j < distances.cols(); ++j) {
      for (Index i = 0; i < distances.rows(); ++i) {
        distances(i, j) = (row_norms[i] + column_norms[j] - distances(i, j) * distances(i, j)) / 2;
      }
    }
    return distances;
  }

  BasicUniFrac<Scalar> unifrac_;
  /// Null until adapted.
  std::shared_ptr<const Centroid> centroid_;
};

/// BasicUnclippedUniFracKernel in double precision.
using UnclippedUniFracKernel = BasicUnclippedUniFracKernel<double>;

}  // namespace lichen
