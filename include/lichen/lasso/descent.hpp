#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <lichen/lasso/working_set.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail::lasso {

template <Double Scalar>
Scalar compute_total_penalty(const WorkingSet<Scalar>& set, const BasicVector<Scalar>& b) {
  Scalar sum = 0;
  for (const Block<Scalar>& block : set.blocks()) sum += block.penalty.compute_value(&b[block.columns.begin]);
  return sum;
}

template <Double Scalar>
Scalar compute_max_violation(const WorkingSet<Scalar>& set, const BasicVector<Scalar>& b,
                             const BasicVector<Scalar>& gradient, Scalar lambda) {
  Scalar max_violation = 0;
  for (const Block<Scalar>& block : set.blocks()) {
    const Index first = block.columns.begin;
    max_violation =
        std::max(max_violation, block.penalty.compute_violation(&b[first], &gradient[first], lambda));
  }
  return max_violation;
}

/// Minimises g' d + d' H d / 2 + lambda * penalty(origin + d) by proximal block coordinate descent, with
/// Anderson acceleration (Bertrand and Massias 2021).
template <Double Scalar>
class BlockDescent {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// `set`, `origin` and `gradient` must outlive this object.
  BlockDescent(const WorkingSet<Scalar>& set, const Vector& origin, const Vector& gradient, Scalar lambda,
               Vector warm_start)
      : set_(set),
        origin_(origin),
        origin_gradient_(gradient),
        lambda_(lambda),
        current_{std::move(warm_start), Vector::Zero(set.image_size())} {
    const Vector change = current_.b - origin;
    set.update_image({0, set.size()}, change.data(), current_.image);
  }

  /// Sweeps until no group's violation exceeds `tolerance`, or until `remaining_sweeps` reaches 0.
  void run_sweeps(Scalar tolerance, Index& remaining_sweeps) {
    std::vector<Iterate> history;
    std::vector<const Block<Scalar>*> active_blocks;
    for (const Block<Scalar>& block : set_.blocks()) active_blocks.push_back(&block);
    Scalar check_threshold = tolerance;
    while (remaining_sweeps > 0) {
      --remaining_sweeps;
      throw_if_cancelled();
      Scalar max_violation = 0;
      // A group that is optimal at zero is skipped until the next full check.
      std::erase_if(active_blocks, [&](const Block<Scalar>* block) {
        const Scalar violation = update_block(*block, tolerance / 4);
        max_violation = std::max(max_violation, violation);
        return is_inactive(*block, violation);
      });
      if (max_violation <= check_threshold || set_.is_hessian_cached()) {
        if (check_all_blocks(active_blocks) <= tolerance) return;
        // Without a cached Hessian a full check costs more than a sweep, so the next one is delayed.
        check_threshold = std::max(0.7 * check_threshold, tolerance / 3);
      }
      history.push_back(current_);
      if (std::ssize(history) <= anderson_depth) continue;
      try_extrapolation(history);
      history.assign(1, current_);
    }
  }

  [[nodiscard]] const Vector& coefficients() const { return current_.b; }

  /// g + H d.
  [[nodiscard]] Vector compute_gradient() const {
    Vector gradient(set_.size());
    set_.compute_hessian_product({0, set_.size()}, current_.image, gradient.data());
    return gradient += origin_gradient_;
  }

 private:
  static constexpr Index anderson_depth = 5;

  struct Iterate {
    Vector b;
    /// The image of b - origin.
    Vector image;
  };

  [[nodiscard]] bool is_inactive(const Block<Scalar>& block, Scalar violation) const {
    return violation == 0 && block.columns.begin > 0 &&
           block.penalty.compute_value(&current_.b[block.columns.begin]) == 0;
  }

  /// Returns the maximum violation over all groups, and rebuilds `active_blocks`.
  Scalar check_all_blocks(std::vector<const Block<Scalar>*>& active_blocks) const {
    const Vector gradient = compute_gradient();
    Scalar max_violation = 0;
    active_blocks.clear();
    for (const Block<Scalar>& block : set_.blocks()) {
      const Index first = block.columns.begin;
      const Scalar violation = block.penalty.compute_violation(&current_.b[first], &gradient[first], lambda_);
      max_violation = std::max(max_violation, violation);
      if (!is_inactive(block, violation)) active_blocks.push_back(&block);
    }
    return max_violation;
  }

  /// Returns the group's violation before the update, which is skipped if that is within `tolerance`.
  Scalar update_block(const Block<Scalar>& block, Scalar tolerance) {
    const auto [first, size] = block.columns;
    if (size == 1) return update_coordinate(block, tolerance);
    for (Vector* buffer : {&block_gradient_, &step_, &change_}) buffer->resize(size);
    set_.compute_hessian_product(block.columns, current_.image, block_gradient_.data());
    for (Index j = 0; j < size; ++j) block_gradient_[j] += origin_gradient_[first + j];
    Scalar* const b = &current_.b[first];
    const Scalar violation = block.penalty.compute_violation(b, block_gradient_.data(), lambda_);
    if (violation <= tolerance || block.lipschitz_constant == 0) return violation;
    change_.setZero();
    // Inner steps are cheap relative to the single image update that follows them.
    for (Index remaining_steps = std::min<Index>(50, 2 + 2 * set_.estimate_update_cost() / size);
         remaining_steps > 0; --remaining_steps) {
      for (Index j = 0; j < size; ++j) step_[j] = b[j] - block_gradient_[j] / block.lipschitz_constant;
      block.penalty.apply_proximal_operator(step_.data(), lambda_ / block.lipschitz_constant);
      for (Index j = 0; j < size; ++j) {
        step_[j] -= std::exchange(b[j], step_[j]);
        change_[j] += step_[j];
      }
      if (block.hessian.size() == 0) break;
      add_columns(block.hessian, {0, size}, step_.data(), block_gradient_);
      if (block.penalty.compute_violation(b, block_gradient_.data(), lambda_) <=
          std::max(tolerance, violation / 30))
        break;
    }
    set_.update_image(block.columns, change_.data(), current_.image);
    return violation;
  }

  /// `update_block` for a single feature, for which one step is exact.
  Scalar update_coordinate(const Block<Scalar>& block, Scalar tolerance) {
    Scalar& b = current_.b[block.columns.begin];
    Scalar gradient = 0;
    set_.compute_hessian_product(block.columns, current_.image, &gradient);
    gradient += origin_gradient_[block.columns.begin];
    const Scalar violation = block.penalty.compute_violation(&b, &gradient, lambda_);
    if (violation <= tolerance || block.lipschitz_constant <= 0) return violation;
    const Scalar threshold = lambda_ * (block.penalty.l1 + block.penalty.l2);
    const Scalar updated =
        soft_threshold(b * block.lipschitz_constant - gradient, threshold) / block.lipschitz_constant;
    const Scalar change = updated - std::exchange(b, updated);
    set_.update_image(block.columns, &change, current_.image);
    return violation;
  }

  [[nodiscard]] Scalar compute_objective(const Iterate& iterate) const {
    const Vector change = iterate.b - origin_;
    return origin_gradient_.dot(change) + set_.compute_quadratic_form(change, iterate.image) / 2 +
           lambda_ * compute_total_penalty(set_, iterate.b);
  }

  /// Forms the affine combination of `history` with the minimum-norm step, and accepts it if it lowers the
  /// objective.
  void try_extrapolation(const std::vector<Iterate>& history) {
    Matrix steps(set_.size(), anderson_depth);
    for (Index k = 0; k < anderson_depth; ++k) steps.col(k) = history[k + 1].b - history[k].b;
    Matrix gram = compute_row_products(steps.transpose());
    if (gram.trace() < 1e-200) return;
    gram.diagonal().array() += 1e-10 * gram.trace();
    const Matrix weights = BasicCholesky<Scalar>(std::move(gram)).solve(Matrix::Ones(anderson_depth, 1));
    Iterate candidate = current_;
    for (Index k = 0; k + 1 < anderson_depth; ++k) {
      const Scalar weight = weights(k) / weights.sum();
      candidate.b += weight * (history[k + 1].b - current_.b);
      candidate.image += weight * (history[k + 1].image - current_.image);
    }
    if (compute_objective(candidate) < compute_objective(current_)) current_ = std::move(candidate);
  }

  const WorkingSet<Scalar>& set_;
  const Vector& origin_;
  const Vector& origin_gradient_;
  Scalar lambda_;
  Iterate current_;
  /// Buffers of `update_block`.
  Vector block_gradient_, step_, change_;
};

}  // namespace lichen::detail::lasso
