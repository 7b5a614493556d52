#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include <lichen/kernel/kernel.hpp>

namespace lichen {

/// A stored Gram matrix, which many tests or fits on subsets of its samples can share. A sample's one feature
/// is its index in that matrix: see `make_samples`.
template <Real Scalar>
class BasicPrecomputedKernel {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// `gram` must be square.
  BasicPrecomputedKernel(Block gram, std::string name)
      : gram_(std::make_shared<const Block>(std::move(gram))), name_(std::move(name)) {
    require_size("gram", "columns", gram_->cols(), gram_->rows());
  }

  /// The samples at these indices of the Gram matrix.
  static Samples make_samples(const Indices& indices) {
    Block column(std::ssize(indices), 1);
    std::ranges::copy(indices, column.data());
    return column;
  }

  [[nodiscard]] Block gram(const Samples& x) const { return cross(x, x); }
  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    return (*gram_)(get_indices(x), get_indices(y));
  }
  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& x) const {
    return gram_->diagonal()(get_indices(x));
  }
  [[nodiscard]] std::string name() const { return name_; }

 private:
  friend struct detail::SavedForm<BasicPrecomputedKernel>;

  [[nodiscard]] Indices get_indices(const Samples& x) const {
    require_size("x", "features", x.cols(), 1);
    const Block column = x.dense();
    Indices indices(column.rows());
    for (Index row = 0; row < column.rows(); ++row) {
      const double value = column(row, 0);
      require(value >= 0 && value < static_cast<double>(gram_->rows()) && value == std::floor(value),
              DiagnosticCode::out_of_range, "x",
              "`x` has {:g} in row {}, expected an index into a Gram matrix of {} samples", value, row,
              gram_->rows());
      indices[row] = static_cast<Index>(value);
    }
    return indices;
  }

  std::shared_ptr<const Block> gram_;
  std::string name_;
};

/// BasicPrecomputedKernel in double precision.
using PrecomputedKernel = BasicPrecomputedKernel<double>;

}  // namespace lichen
