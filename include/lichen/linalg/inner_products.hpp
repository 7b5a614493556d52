#pragma once

#include <functional>
#include <string_view>
#include <type_traits>

#include <lichen/core/parallel.hpp>
#include <lichen/linalg/panel.hpp>
#include <lichen/linalg/product.hpp>
#include <lichen/linalg/sample_matrix.hpp>

// Inner products x' M y between samples, one panel of samples at a time, so that neither M nor X M is formed.

namespace lichen {

/// The per-thread buffers of a feature metric, reused between panels.
template <Real Scalar>
struct BasicPanelBuffers {
  BasicPanel<Scalar> input;    ///< One row per feature. The metric may overwrite it.
  BasicPanel<Scalar> output;   ///< M * input.
  BasicPanel<Scalar> scratch;  ///< For the metric's own use.
};

/// BasicPanelBuffers of doubles.
using PanelBuffers = BasicPanelBuffers<double>;

/// A symmetric matrix M over the features, as the function that sets buffers.output = M * buffers.input. An
/// empty function is the identity.
template <Real Scalar>
using BasicFeatureMetric = std::function<void(BasicPanelBuffers<Scalar>& buffers)>;

/// A BasicFeatureMetric of doubles.
using FeatureMetric = BasicFeatureMetric<double>;

namespace detail {

/// Calls body(range, M * samples) in parallel for each panel of samples of y.
template <Real Scalar = double, std::invocable<Range, const BasicPanel<Scalar>&> Body>
void for_each_panel(const std::type_identity_t<BasicSampleMatrix<Scalar>>& y,
                    const std::type_identity_t<BasicFeatureMetric<Scalar>>& metric, const Body& body) {
  using Buffers = BasicPanelBuffers<Scalar>;
  const Blocks blocks{y.rows(), panel_width_v<Scalar>};
  const std::string_view task = metric ? "Comparing samples" : "";
  parallel_for_with<Buffers>(task, blocks.count(), [&](Index block, Buffers& buffers) {
    y.load_panel(blocks[block], buffers.input);
    if (metric) metric(buffers);
    body(blocks[block], metric ? buffers.output : buffers.input);
  });
}

/// X M Y', or only its lower triangle.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_metric_products(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                            const std::type_identity_t<BasicSampleMatrix<Scalar>>& y,
                                            const std::type_identity_t<BasicFeatureMetric<Scalar>>& metric,
                                            bool lower_only) {
  require_size("y", "features", y.cols(), x.cols());
  const BasicMatrix<Scalar>* const dense_x = x.get_if_dense();
  const BasicMatrix<Scalar>* const dense_y = y.get_if_dense();
  // Only the sparsity of the left operand is exploited.
  if (!metric && !lower_only && dense_x != nullptr && dense_y == nullptr)
    return compute_metric_products<Scalar>(y, x, {}, false).transpose();
  BasicMatrix<Scalar> out = allocate_pairwise<Scalar>(x.rows(), y.rows());
  if (!metric && dense_x != nullptr && dense_y != nullptr) {
    out.setZero();
    add_strided_product(make_view(out), make_const_view(*dense_x), make_const_view(*dense_y).transposed(), 1,
                        lower_only ? ProductRegion::lower : ProductRegion::full);
    return out;
  }
  for_each_panel<Scalar>(y, metric, [&](Range columns, const BasicPanel<Scalar>& mapped) {
    const Index first_row = lower_only ? columns.begin : 0;
    BasicPanel<Scalar> block(x.rows() - first_row, panel_width_v<Scalar>);
    x.multiply_panel(mapped, block);
    store_panel(block, 0, make_view(out).block({first_row, block.rows()}, columns));
  });
  return out;
}

}  // namespace detail

/// X M Y'.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_inner_products(
    const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
    const std::type_identity_t<BasicSampleMatrix<Scalar>>& y,
    const std::type_identity_t<BasicFeatureMetric<Scalar>>& metric = {}) {
  return detail::compute_metric_products<Scalar>(x, y, metric, false);
}

/// X M X', exactly symmetric.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_inner_products(
    const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
    const std::type_identity_t<BasicFeatureMetric<Scalar>>& metric = {}) {
  BasicMatrix<Scalar> out = detail::compute_metric_products<Scalar>(x, x, metric, true);
  mirror_lower(out);
  return out;
}

/// The diagonal of X M X'.
template <Real Scalar = double>
BasicVector<Scalar> compute_squared_norms(
    const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
    const std::type_identity_t<BasicFeatureMetric<Scalar>>& metric = {}) {
  if (!metric && x.get_if_dense() != nullptr) return x.get_if_dense()->rowwise().squaredNorm();
  BasicVector<Scalar> norms(x.rows());
  detail::for_each_panel<Scalar>(x, metric, [&](Range rows, const BasicPanel<Scalar>& mapped) {
    BasicPanel<Scalar> samples;
    x.load_panel(rows, samples);
    detail::BasicPanelRow<Scalar> sum = detail::BasicPanelRow<Scalar>::Zero();
    for (Index feature = 0; feature < x.cols(); ++feature)
      sum += samples.row(feature).cwiseProduct(mapped.row(feature));
    for (Index i = 0; i < rows.size; ++i) norms[rows.begin + i] = sum[i];
  });
  return norms;
}

}  // namespace lichen
