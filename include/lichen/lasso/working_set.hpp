#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/lasso/sparse_images.hpp>

namespace lichen::detail::lasso {

/// A group in the working set.
template <Double Scalar>
struct Block {
  Range columns;
  GroupPenalty penalty;
  /// Its diagonal block of H. Empty if the group is too large for caching to save time.
  BasicMatrix<Scalar> hessian{};
  /// The largest eigenvalue of that block.
  Scalar lipschitz_constant = 0;
};

/// output += the `columns` of `matrix` times `factors`. It is unrolled by four columns, and skips zeros.
template <Double Scalar>
void add_columns(const BasicMatrix<Scalar>& matrix, Range columns, const Scalar* factors,
                 BasicVector<Scalar>& output) {
  const Index row_count = output.size();
  Scalar* __restrict const sums = output.data();
  for (Index j = 0; j < columns.size;) {
    const Scalar* const first = &matrix(0, columns.begin + j);
    const Scalar a = factors[j];
    if (a != 0 && j + 4 <= columns.size) {
      const Index stride = matrix.rows();
      const Scalar b = factors[j + 1];
      const Scalar c = factors[j + 2];
      const Scalar d = factors[j + 3];
      for (Index i = 0; i < row_count; ++i)
        sums[i] +=
            a * first[i] + b * first[i + stride] + c * first[i + 2 * stride] + d * first[i + 3 * stride];
      j += 4;
      continue;
    }
    for (Index i = 0; i < (a != 0 ? row_count : 0); ++i) sums[i] += a * first[i];
    ++j;
  }
}

/// The columns Z of the intercept and of the groups that passed screening, and the Hessian H = Z' W Z of the
/// loss in their coefficients.
///
/// A change d in the coefficients is represented by its image under a linear map. For few columns H is cached
/// and the image is H d, so that the cost of an update is independent of the sample count. For more, the
/// image is Z d, or its SparseImages representation for a sparse design matrix.
template <Double Scalar>
class WorkingSet {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// `design` must outlive this object.
  WorkingSet(const DesignMatrix<Scalar>& design, Vector weights)
      : design_(design), columns_(Matrix::Ones(weights.size(), 1)), blocks_{Block<Scalar>{{0, 1}, {}}} {
    set_weights(std::move(weights));
  }

  [[nodiscard]] Index size() const { return blocks_.back().columns.end(); }
  [[nodiscard]] const std::vector<Block<Scalar>>& blocks() const { return blocks_; }
  [[nodiscard]] bool is_hessian_cached() const { return is_hessian_cached_; }
  [[nodiscard]] Index image_size() const {
    if (sparse_images_) return sparse_images_->image_size();
    return is_hessian_cached() ? size() : columns_.rows();
  }
  /// The cost of updating one coefficient, in dense multiply-adds.
  [[nodiscard]] Index estimate_update_cost() const {
    return sparse_images_ ? estimate_sparse_cost() : image_size();
  }

  /// Adds a block for each of `penalties`. `features` is the concatenation of their members.
  void add_groups(const Indices& features, const std::vector<GroupPenalty>& penalties) {
    const Index old_size = size();
    const std::size_t old_block_count = blocks_.size();
    for (const GroupPenalty& penalty : penalties) blocks_.push_back({{size(), penalty.size}, penalty});
    features_.insert(features_.end(), features.begin(), features.end());
    is_hessian_cached_ &= size() <= max_cached_size();
    if (design_.is_sparse()) {
      for (const Index j : features)
        nonzero_count_ += get_row_entries(design_.get_sparse_transpose().entries, j).size();
      is_hessian_cached_ &= size() <= estimate_sparse_cost();
    }
    if (has_dense_columns()) {
      load_columns(old_size);
    } else {
      columns_.conservativeResize(Eigen::NoChange, 1);
    }
    update_hessian(old_size, old_block_count);
  }

  /// Sets the diagonal of W, and recomputes H.
  void set_weights(Vector weights) {
    weights_ = std::move(weights);
    sparse_images_.reset();
    update_hessian(0, 0);
  }

  /// Z b.
  [[nodiscard]] Vector compute_linear_predictor(const Vector& b) const {
    Vector sums = Vector::Zero(columns_.rows());
    add_columns(columns_, {0, dense_column_count()}, b.data(), sums);
    if (sparse_images_) design_.add_sparse_columns(std::span(features_).subspan(1), b.data() + 1, sums);
    return sums;
  }

  /// Z' values.
  [[nodiscard]] Vector compute_column_products(const Vector& values) const {
    Vector products(size());
    for (Index j = 0; j < dense_column_count(); ++j) products[j] = columns_.col(j).dot(values);
    if (sparse_images_)
      design_.compute_sparse_column_products(std::span(features_).subspan(1), values, products.data() + 1);
    return products;
  }

  /// Adds the image of a `change` in the coefficients of `columns`.
  void update_image(Range columns, const Scalar* change, Vector& image) const {
    if (sparse_images_) return sparse_images_->update_image(columns, change, image);
    add_columns(is_hessian_cached() ? hessian_ : columns_, columns, change, image);
  }

  /// Sets `output` to the entries `columns` of H d, given the image of d.
  void compute_hessian_product(Range columns, const Vector& image, Scalar* output) const {
    if (is_hessian_cached()) {
      std::copy_n(image.data() + columns.begin, columns.size, output);
    } else if (sparse_images_) {
      sparse_images_->compute_hessian_product(columns, image, output);
    } else {
      for (Index j = 0; j < columns.size; ++j)
        output[j] = columns_.col(columns.begin + j).dot(image.cwiseProduct(weights_));
    }
  }

  /// d' H d, given d and its image.
  [[nodiscard]] Scalar compute_quadratic_form(const Vector& change, const Vector& image) const {
    if (is_hessian_cached()) return change.dot(image);
    return weights_.dot((sparse_images_ ? sparse_images_->expand_image(image) : image).cwiseAbs2());
  }

 private:
  [[nodiscard]] Index max_cached_size() const { return std::clamp<Index>(2 * columns_.rows(), 256, 4096); }
  [[nodiscard]] bool has_dense_columns() const { return is_hessian_cached() || !design_.is_sparse(); }
  /// The intercept's column is always dense.
  [[nodiscard]] Index dense_column_count() const { return has_dense_columns() ? size() : 1; }

  /// The scattered access to one non-zero costs as much as ten entries of a dense vector.
  [[nodiscard]] Index estimate_sparse_cost() const { return 64 + 10 * nonzero_count_ / size(); }

  void load_columns(Index first_column) {
    if (size() > columns_.cols()) {
      require_memory("x", 24.0 * static_cast<double>(columns_.rows() * size()), "the lasso",
                     "Use fewer features");
      Matrix enlarged = allocate_pairwise<Scalar>(columns_.rows(), std::max(size(), columns_.cols() * 3 / 2));
      enlarged.leftCols(first_column) = columns_.leftCols(first_column);
      columns_.swap(enlarged);
    }
    for_each_column_block(columns_.rows(), size() - first_column, [&](Range range) {
      for (Index j = first_column + range.begin; j < first_column + range.end(); ++j)
        design_.load_column(features_[j], &columns_(0, j));
    });
  }

  /// Recomputes H from `first_column` onwards, and the blocks from `first_block` onwards.
  void update_hessian(Index first_column, std::size_t first_block) {
    if (is_hessian_cached()) {
      if (hessian_.rows() < size()) {
        const Index capacity = std::min(std::max(size(), 2 * hessian_.rows()), max_cached_size());
        hessian_.conservativeResize((capacity + 7) / 8 * 8, capacity + 7);
      }
      const Range added{first_column, size() - first_column};
      hessian_.block(added.begin, added.begin, added.size, added.size) = compute_hessian_block(added, added);
      if (first_column > 0) {
        hessian_.block(0, added.begin, first_column, added.size) =
            compute_hessian_block({0, first_column}, added);
        hessian_.block(added.begin, 0, added.size, first_column) =
            hessian_.block(0, added.begin, first_column, added.size).transpose();
      }
    } else {
      hessian_.resize(0, 0);
    }
    if (!has_dense_columns()) {
      if (!sparse_images_) sparse_images_.emplace(design_, weights_);
      while (sparse_images_->size() < size())
        sparse_images_->append_feature(features_[sparse_images_->size()]);
    }
    for (std::size_t b = first_block; b < blocks_.size(); ++b) {
      update_block_hessian(blocks_[b]);
      blocks_[b].lipschitz_constant = estimate_lipschitz_constant(blocks_[b]);
    }
  }

  void update_block_hessian(Block<Scalar>& block) const {
    const Range columns = block.columns;
    block.hessian.resize(0, 0);
    if (columns.size <= 256 && is_hessian_cached()) {
      block.hessian = hessian_.block(columns.begin, columns.begin, columns.size, columns.size);
    } else if (has_dense_columns() && columns.size <= std::min<Index>(256, columns_.rows())) {
      block.hessian = compute_hessian_block(columns, columns);
    } else if (sparse_images_ && columns.size <= std::min<Index>(256, estimate_sparse_cost())) {
      block.hessian.resize(columns.size, columns.size);
      Vector image(image_size());
      for (Index j = 0; j < columns.size; ++j) {
        constexpr Scalar one = 1;
        update_image({columns.begin + j, 1}, &one, image.setZero());
        compute_hessian_product(columns, image, &block.hessian(0, j));
      }
    }
  }

  /// Power iteration. It underestimates slightly, and proximal steps converge for any estimate above half of
  /// the true value.
  [[nodiscard]] Scalar estimate_lipschitz_constant(const Block<Scalar>& block) const {
    const Range columns = block.columns;
    if (columns.size == 1) return block.hessian(0, 0);
    RandomStream random(default_seed, "curvature");
    Vector direction(columns.size);
    for (Scalar& value : direction) value = random.uniform() - 0.3;
    const bool is_cached = block.hessian.size() > 0;
    for (int iteration = 0; iteration < 25; ++iteration) {
      direction.normalize();
      Vector image = Vector::Zero(is_cached ? columns.size : image_size());
      if (is_cached) {
        add_columns(block.hessian, {0, columns.size}, direction.data(), image);
        direction = image;
      } else {
        update_image(columns, direction.data(), image);
        compute_hessian_product(columns, image, direction.data());
      }
    }
    return direction.norm();
  }

  /// The block (`left`, `right`) of Z' W Z, from the dense columns.
  [[nodiscard]] Matrix compute_hessian_block(Range left, Range right) const {
    const bool is_diagonal_block = left.begin == right.begin;
    const bool is_uniform = weights_.minCoeff() == weights_.maxCoeff();
    const auto left_columns = columns_.middleCols(left.begin, left.size);
    const Matrix weighted =
        is_uniform ? Matrix()
                   : evaluate_parallel(
                         (columns_.middleCols(right.begin, right.size).array().colwise() * weights_.array())
                             .matrix());
    Matrix result = make_zero_matrix<Scalar>(left.size, right.size);
    add_expression_product(
        make_view(result), left_columns.transpose(),
        (is_uniform ? columns_ : weighted).middleCols(is_uniform ? right.begin : 0, right.size),
        is_uniform ? weights_[0] : 1, is_diagonal_block ? ProductRegion::lower : ProductRegion::full);
    if (is_diagonal_block) mirror_lower(result);
    return result;
  }

  const DesignMatrix<Scalar>& design_;
  /// The feature index of each column, or -1 for the intercept.
  Indices features_{-1};
  /// Z and H, both with spare capacity.
  Matrix columns_;
  Matrix hessian_;
  Vector weights_;
  std::vector<Block<Scalar>> blocks_;
  bool is_hessian_cached_ = true;
  /// In the columns of Z, for a sparse design matrix.
  Index nonzero_count_ = 0;
  std::optional<SparseImages<Scalar>> sparse_images_;
};

}  // namespace lichen::detail::lasso
