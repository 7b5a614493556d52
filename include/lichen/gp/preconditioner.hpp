#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <lichen/gp/precision.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail {

/// Partial whitening of the cross-covariances K_zx, so that their products can be computed in float.
///
/// Whitening a sum K_zx K_xz multiplies its rounding error by the condition number of K_zz = L L'. Whitening
/// each block of K_zx first avoids that, at O(m^2) per sample. Instead, P runs forward substitution with L
/// for only the first r rows, at O(r m) per sample. Then P K_zz P' = diag(I, S), and r is chosen so that the
/// Schur complement S is well conditioned. A kernel that makes K_zz ill-conditioned has a rapidly decaying
/// spectrum, so r is usually small.
template <Real Scalar>
class CrossPreconditioner {
 public:
  using Matrix = PromotedMatrix<Scalar>;
  using Factor = BasicCholesky<Promoted<Scalar>>;

  /// `factor` is the Cholesky factor of `gram`.
  CrossPreconditioner(Matrix gram, const Factor& factor)
      : remainder_(eliminate_rows(std::move(gram), factor)) {}

  /// The Cholesky factor of P K_zz P'.
  [[nodiscard]] const Factor& remainder() const { return remainder_; }

  /// P * cross.
  [[nodiscard]] BasicMatrix<Scalar> apply(BasicMatrix<Scalar> cross) const {
    for (const Step& step : steps_) {
      auto pivot_rows = cross.middleRows(step.rows.begin, step.rows.size);
      const BasicMatrix<Scalar> whitened = compute_product(step.rounded_inverse, pivot_rows);
      pivot_rows = whitened;
      if (step.multipliers.rows() > 0)
        add_product(cross.bottomRows(step.multipliers.rows()), step.rounded_multipliers, whitened, -1);
    }
    return cross;
  }

  /// P' * values.
  [[nodiscard]] Matrix apply_transposed(Matrix values) const {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      Matrix pivot_rows = values.middleRows(step->rows.begin, step->rows.size);
      if (step->multipliers.rows() > 0)
        add_product(pivot_rows, step->multipliers.transpose(), values.bottomRows(step->multipliers.rows()),
                    -1);
      values.middleRows(step->rows.begin, step->rows.size) =
          compute_product(step->inverse.transpose(), pivot_rows);
    }
    return values;
  }

 private:
  /// A multiple of the row count of the matrix product's micro-tile.
  static constexpr Index step_row_count = 48;
  static constexpr double max_condition = 30;

  /// One block column of L: the inverse of its diagonal block, and the block below that.
  struct Step {
    Range rows;
    Matrix inverse;
    Matrix multipliers;
    BasicMatrix<Scalar> rounded_inverse = inverse.template cast<Scalar>();
    BasicMatrix<Scalar> rounded_multipliers = multipliers.template cast<Scalar>();
  };

  /// The mean variance times the mean reciprocal pivot, for the Schur complement of the last `size` rows.
  static double estimate_condition(const Factor& factor, Index size) {
    const auto corner = factor.lower().bottomRightCorner(size, size);
    return corner.squaredNorm() / static_cast<double>(size) *
           corner.diagonal().cwiseAbs2().cwiseInverse().mean();
  }

  /// Fills `steps_` and returns P K_zz P'. The first step is unconditional: it removes the components that
  /// all samples have in common, which dominate the rounding error even if K_zz is well conditioned.
  Matrix eliminate_rows(Matrix gram, const Factor& factor) {
    gram.diagonal().array() += factor.jitter();
    const Blocks blocks{gram.rows(), step_row_count};
    for (Index block = 0; block < blocks.count(); ++block) {
      const Range rows = blocks[block];
      const Index remaining_count = gram.rows() - rows.end();
      Matrix inverse = Factor(gram.block(rows.begin, rows.begin, rows.size, rows.size)).inverse_lower();
      Matrix multipliers(remaining_count, rows.size);
      if (remaining_count > 0) {
        multipliers = factor.lower().block(rows.end(), rows.begin, remaining_count, rows.size);
        add_lower_product(gram.bottomRightCorner(remaining_count, remaining_count), multipliers,
                          multipliers.transpose(), -1);
      }
      gram.block(rows.begin, rows.begin, rows.size + remaining_count, rows.size).setIdentity();
      steps_.push_back({rows, std::move(inverse), std::move(multipliers)});
      if (remaining_count > 0 && estimate_condition(factor, remaining_count) <= max_condition) break;
    }
    return gram;
  }

  std::vector<Step> steps_;
  Factor remainder_;
};

}  // namespace lichen::detail
