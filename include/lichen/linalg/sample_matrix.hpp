#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/panel.hpp>
#include <lichen/linalg/product.hpp>
#include <lichen/linalg/sparse.hpp>

// Every model instantiates this class, so it copies with plain loops, which compile faster than Eigen's
// indexed views and sparse expressions.

namespace lichen {

/// Samples in rows and features in columns: the input of every kernel and model.
///
/// It is either dense, or sparse plus a low-rank term, so that a centred or log-ratio table stays sparse. Any
/// Eigen matrix of floats or doubles converts to it; NaN and infinity throw `not_finite`. It is immutable,
/// and copies share their storage.
template <Real T>
class BasicSampleMatrix {
  using Matrix = BasicMatrix<T>;
  using Vector = BasicVector<T>;
  using SparseMatrix = BasicSparseMatrix<T>;
  using SparseRow = BasicSparseRow<T>;
  using Panel = BasicPanel<T>;
  using PanelRow = detail::BasicPanelRow<T>;

 public:
  /// The type of the stored values.
  using Scalar = T;

  /// entries + left * right'.
  struct Sparse {
    BasicSparseMatrix<T> entries;  ///< Samples by features.
    BasicMatrix<T> left;           ///< Samples by rank.
    BasicMatrix<T> right;          ///< Features by rank.
  };

  /// A 0 x 0 matrix.
  BasicSampleMatrix() : BasicSampleMatrix(Matrix()) {}

  /// Takes ownership of dense values.
  BasicSampleMatrix(Matrix&& values) : dense_(std::make_shared<const Matrix>(std::move(values))) {
    require_finite("x", *dense_);
  }

  /// Copies dense values.
  template <DenseExpression Values>
  BasicSampleMatrix(const Values& values) : BasicSampleMatrix(Matrix(values.template cast<Scalar>())) {}

  /// Copies sparse values.
  template <SparseExpression Values>
  BasicSampleMatrix(const Values& values)
      : BasicSampleMatrix(copy_entries(values), Matrix(values.rows(), 0), Matrix(values.cols(), 0)) {}

  /// entries + left * right'.
  BasicSampleMatrix(SparseMatrix entries, Matrix left, Matrix right) {
    require_size("left", "rows", left.rows(), entries.rows());
    require_size("right", "rows", right.rows(), entries.cols());
    require_size("right", "columns", right.cols(), left.cols());
    for (Index row = 0; row < entries.rows(); ++row) {
      const SparseRow stored = get_row_entries(entries, row);
      for (Index i = 0; i < stored.size(); ++i)
        detail::require_finite_entry("x", stored.values[i], row, stored.columns[i]);
    }
    require_finite("left", left);
    require_finite("right", right);
    const auto storage = std::make_shared<Sparse>();
    storage->entries.swap(entries);  // Eigen 3.4's sparse matrices have no move constructor.
    storage->left = std::move(left);
    storage->right = std::move(right);
    sparse_ = storage;
  }

  /// The number of samples.
  [[nodiscard]] Index rows() const { return dense_ ? dense_->rows() : sparse_->entries.rows(); }
  /// The number of features.
  [[nodiscard]] Index cols() const { return dense_ ? dense_->cols() : sparse_->entries.cols(); }

  /// The dense storage, or null if the storage is sparse.
  [[nodiscard]] const Matrix* get_if_dense() const { return dense_.get(); }
  /// The sparse storage, or null if the storage is dense.
  [[nodiscard]] const Sparse* get_if_sparse() const { return sparse_.get(); }

  /// The same values as another scalar type. The storage is shared if the type is the same.
  template <Real Other>
  [[nodiscard]] BasicSampleMatrix<Other> cast() const {
    if constexpr (std::same_as<Other, Scalar>) {
      return *this;
    } else {
      if (dense_) return *dense_;
      return {cast_sparse<Other>(sparse_->entries), sparse_->left.template cast<Other>(),
              sparse_->right.template cast<Other>()};
    }
  }

  /// A dense copy.
  [[nodiscard]] Matrix dense() const { return dense_rows({0, rows()}); }

  /// A dense copy of consecutive samples.
  [[nodiscard]] Matrix dense_rows(Range range) const {
    if (dense_) {
      return detail::generate_matrix<Scalar>(range.size, cols(),
                                             [&](Index i, Index j) { return (*dense_)(range.begin + i, j); });
    }
    Matrix block = make_zero_matrix<Scalar>(range.size, cols());
    // A block of an empty matrix would offset a null pointer.
    if (sparse_->left.size() > 0) {
      detail::add_strided_product(detail::make_view(block),
                                  detail::make_const_view(sparse_->left).row_block(range),
                                  detail::make_const_view(sparse_->right).transposed(), 1);
    }
    add_entries(range, detail::make_view(block));
    return block;
  }

  /// Writes up to `panel_width_v<Scalar>` samples as the columns of `panel`, padded with zeros.
  void load_panel(Range range, Panel& panel) const {
    if (dense_) return load_columns(detail::make_const_view(*dense_).transposed(), range, panel);
    panel.setZero(cols(), panel_width_v<Scalar>);
    for (Index term = 0; term < sparse_->left.cols(); ++term) {
      PanelRow left = PanelRow::Zero();
      for (Index i = 0; i < range.size; ++i) left[i] = sparse_->left(range.begin + i, term);
      for (Index feature = 0; feature < cols(); ++feature)
        panel.row(feature) += sparse_->right(feature, term) * left;
    }
    add_entries(range, detail::make_view(panel).transposed());
  }

  /// out = (the last out.rows() samples) * panel.
  void multiply_panel(const Panel& panel, Panel& out) const {
    if (dense_) {
      out.noalias() = dense_->bottomRows(out.rows()) * panel;
    } else {
      multiply_sparse_panel(panel, out);
    }
  }

  /// X * right.
  [[nodiscard]] Matrix times(const BasicMatrixView<Scalar>& right) const {
    if (dense_) return compute_product(*dense_, right);
    require_size("right", "rows", right.rows(), cols());
    Matrix out(rows(), right.cols());
    const Blocks blocks{right.cols(), panel_width_v<Scalar>};
    parallel_for(blocks.count(), [&](Index block) {
      Panel panel;
      load_columns(detail::make_const_view(right), blocks[block], panel);
      Panel result(rows(), panel_width_v<Scalar>);
      multiply_sparse_panel(panel, result);
      detail::store_panel(result, 0, detail::make_view(out).column_block(blocks[block]));
    });
    return out;
  }

  /// A copy with the features in rows.
  [[nodiscard]] BasicSampleMatrix transposed() const {
    if (dense_) return dense_->transpose();
    return {transpose_sparse(sparse_->entries), sparse_->right, sparse_->left};
  }

  /// The samples at `indices`, in that order.
  [[nodiscard]] BasicSampleMatrix select_rows(std::span<const Index> indices) const {
    for (const Index row : indices) require_between("rows", row, 0, rows() - 1);
    const Matrix& source = dense_ ? *dense_ : sparse_->left;
    Matrix selected = detail::generate_matrix<Scalar>(
        std::ssize(indices), source.cols(), [&](Index i, Index j) { return source(indices[i], j); });
    if (dense_) return BasicSampleMatrix(std::move(selected));
    return {lichen::select_rows<Scalar>(sparse_->entries, indices), std::move(selected), sparse_->right};
  }

  /// The mean of each feature, summed in double.
  [[nodiscard]] Vector column_means() const {
    if (dense_) return detail::compute_column_means(*dense_).template cast<Scalar>();
    const BasicVector<double> left_sums = sparse_->left.template cast<double>().colwise().sum();
    BasicMatrix<double> sums = compute_product(sparse_->right.template cast<double>(), left_sums);
    for (Index row = 0; row < rows(); ++row)
      detail::add_scaled(get_row_entries(sparse_->entries, row), 1, sums.data());
    Vector means(cols());
    for (Index j = 0; j < cols(); ++j)
      means[j] = static_cast<Scalar>(sums(j, 0) / static_cast<double>(rows()));
    return means;
  }

  /// Every sample minus `origin`.
  [[nodiscard]] BasicSampleMatrix shifted(const Vector& origin) const {
    require_size("origin", "features", origin.size(), cols());
    if (dense_) {
      return detail::generate_matrix<Scalar>(rows(), cols(),
                                             [&](Index i, Index j) { return (*dense_)(i, j) - origin[j]; });
    }
    return {cast_sparse<Scalar>(sparse_->entries),
            join_columns<Scalar>(sparse_->left, Matrix::Ones(rows(), 1)),
            join_columns<Scalar>(sparse_->right, -origin)};
  }

 private:
  template <SparseExpression Values>
  static SparseMatrix copy_entries(const Values& values) {
    if constexpr (std::same_as<Values, BasicSparseMatrix<double>> ||
                  std::same_as<Values, BasicSparseMatrix<float>>) {
      return cast_sparse<Scalar>(values);
    } else {
      return values.template cast<Scalar>();
    }
  }

  static void load_columns(detail::Strided<const Scalar> source, Range columns, Panel& panel) {
    panel.setZero(source.rows, panel_width_v<Scalar>);
    for (Index i = 0; i < source.rows; ++i) {
      for (Index j = 0; j < columns.size; ++j) panel(i, j) = source(i, columns.begin + j);
    }
  }

  void add_entries(Range range, detail::Strided<Scalar> out) const {
    for (Index row = 0; row < range.size; ++row) {
      const SparseRow entries = get_row_entries(sparse_->entries, range.begin + row);
      for (Index i = 0; i < entries.size(); ++i) out(row, entries.columns[i]) += entries.values[i];
    }
  }

  void multiply_sparse_panel(const Panel& panel, Panel& out) const {
    const Index first = rows() - out.rows();
    for (Index row = first; row < rows(); ++row)
      out.row(row - first) = detail::gather(get_row_entries(sparse_->entries, row), panel);
    for (Index term = 0; term < sparse_->left.cols(); ++term) {
      PanelRow sum = PanelRow::Zero();
      for (Index feature = 0; feature < cols(); ++feature)
        sum += sparse_->right(feature, term) * panel.row(feature);
      for (Index row = first; row < rows(); ++row) out.row(row - first) += sparse_->left(row, term) * sum;
    }
  }

  std::shared_ptr<const Matrix> dense_;
  std::shared_ptr<const Sparse> sparse_;
};

/// A BasicSampleMatrix of doubles.
using SampleMatrix = BasicSampleMatrix<double>;

/// The same samples with the features of `first`, then those of `second`. Sparse if both are.
template <Real Scalar = double>
BasicSampleMatrix<Scalar> join_features(const std::type_identity_t<BasicSampleMatrix<Scalar>>& first,
                                        const std::type_identity_t<BasicSampleMatrix<Scalar>>& second) {
  require_size("second", "samples", second.rows(), first.rows());
  const auto* const a = first.get_if_sparse();
  const auto* const b = second.get_if_sparse();
  if (a == nullptr || b == nullptr) return join_columns<Scalar>(first.dense(), second.dense());
  BasicMatrix<Scalar> left = join_columns<Scalar>(a->left, b->left);
  BasicMatrix<Scalar> right = make_zero_matrix<Scalar>(first.cols() + second.cols(), left.cols());
  right.topLeftCorner(first.cols(), a->right.cols()) = a->right;
  if (b->right.size() > 0) right.bottomRightCorner(second.cols(), b->right.cols()) = b->right;
  return {join_columns<Scalar>(a->entries, b->entries), std::move(left), std::move(right)};
}

}  // namespace lichen
