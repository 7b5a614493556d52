#pragma once

#include <span>
#include <vector>

#include <lichen/lasso/design.hpp>

namespace lichen::detail::lasso {

/// Represents the image Z d of a coefficient change d under columns Z of a sparse design matrix, so that an
/// update costs only the non-zeros of its columns.
///
/// A column is a sparse vector plus U a, where the basis U has a column of ones, for centring, and the
/// low-rank factor of the design matrix. So Z d = s + U c. An image stores s, and then a tail of c and
/// U' W Z d.
template <Double Scalar>
class SparseImages {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// `design` must outlive this object.
  SparseImages(const DesignMatrix<Scalar>& design, const Vector& weights)
      : design_(design),
        weights_(weights),
        basis_(join_columns<Scalar>(Matrix::Ones(design.sample_count(), 1),
                                    design.get_sparse_transpose().right)),
        basis_gram_(compute_product(basis_.transpose(), weights.asDiagonal() * basis_)) {
    append_column({}, 1, Vector::Unit(basis_.cols(), 0));
  }

  /// The number of columns, including the intercept's.
  [[nodiscard]] Index size() const { return std::ssize(columns_); }
  [[nodiscard]] Index image_size() const { return basis_.rows() + tail_size(); }

  void append_feature(Index feature) {
    const auto& transpose = design_.get_sparse_transpose();
    Vector coordinates(basis_.cols());
    coordinates[0] = -design_.means()[feature];
    for (Index t = 1; t < coordinates.size(); ++t) coordinates[t] = transpose.left(feature, t - 1);
    append_column(get_row_entries(transpose.entries, feature), design_.factors()[feature], coordinates);
  }

  /// Adds the image of a `change` in the coefficients of `columns`.
  void update_image(Range columns, const Scalar* change, Vector& image) const {
    Scalar* const tail = image.data() + basis_.rows();
    for (Index j = columns.begin; j < columns.end(); ++j) {
      const Scalar delta = *change++;
      if (delta == 0) continue;
      add_scaled(columns_[j].entries, delta * columns_[j].factor, image.data());
      for (Index t = 0; t < tail_size(); ++t) tail[t] += delta * tail_updates_[j * tail_size() + t];
    }
  }

  /// Sets `output` to the entries `columns` of Z' W Z d.
  void compute_hessian_product(Range columns, const Vector& image, Scalar* output) const {
    const Scalar* const tail = image.data() + basis_.rows();
    for (Index j = columns.begin; j < columns.end(); ++j) {
      const auto& [rows, values] = columns_[j].entries;
      Scalar sum = 0;
      for (std::size_t k = 0; k < rows.size(); ++k) sum += values[k] * weights_[rows[k]] * image[rows[k]];
      for (Index t = 0; t < tail_size(); ++t) sum += tail[t] * tail_weights_[j * tail_size() + t];
      *output++ = sum * columns_[j].factor;
    }
  }

  /// Z d as a dense vector.
  [[nodiscard]] Vector expand_image(const Vector& image) const {
    return image.head(basis_.rows()) +
           compute_product(basis_, Vector(image.segment(basis_.rows(), basis_.cols())));
  }

 private:
  struct Column {
    BasicSparseRow<Scalar> entries;
    Scalar factor;
  };

  [[nodiscard]] Index tail_size() const { return 2 * basis_.cols(); }

  /// Appends the column factor * (entries + U coordinates).
  void append_column(const BasicSparseRow<Scalar>& entries, Scalar factor, const Vector& coordinates) {
    columns_.push_back({entries, factor});
    for (const Scalar coordinate : coordinates) tail_updates_.push_back(factor * coordinate);
    for (Index t = 0; t < coordinates.size(); ++t) {
      Scalar inner_product = 0;
      for (Index k = 0; k < entries.size(); ++k)
        inner_product += entries.values[k] * weights_[entries.columns[k]] * basis_(entries.columns[k], t);
      tail_weights_.push_back(inner_product);
      tail_updates_.push_back(factor * (inner_product + basis_gram_.col(t).dot(coordinates)));
    }
    tail_weights_.insert(tail_weights_.end(), coordinates.begin(), coordinates.end());
  }

  const DesignMatrix<Scalar>& design_;
  Vector weights_;
  /// U and U' W U.
  Matrix basis_;
  Matrix basis_gram_;
  std::vector<Column> columns_;
  /// For each column, its contribution to an image's tail, and the tail's weights in its Hessian product.
  std::vector<Scalar> tail_updates_;
  std::vector<Scalar> tail_weights_;
};

}  // namespace lichen::detail::lasso
