#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <boost/math/distributions/fisher_f.hpp>

#include <lichen/data/folds.hpp>
#include <lichen/gp/comparison.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/linalg/basis.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen::detail {

/// `outcome` without its subjects if their means of a numeric trait differ no more than chance allows, as for
/// age in a time course: by an F-test at the 10% level, given the covariates. Their intercepts are then
/// unnecessary, and removing them would discard the variation between subjects, which a new subject has.
inline Outcome drop_uninformative_subjects(const Outcome& outcome) {
  constexpr double pretest_level = 0.1;
  if (!outcome.subjects() || outcome.get_if_labels() != nullptr) return outcome;
  Matrix design = Matrix::Ones(outcome.size(), 1);
  if (outcome.covariates().cols() > 0) design = join_columns(design, outcome.covariates());
  Matrix values = join_columns(design, Matrix(outcome.numbers()));
  // The residual sum of squares of the last column on the others, and their rank.
  const auto regress = [&] {
    const Matrix basis = compute_orthonormal_basis(values.leftCols(design.cols()));
    Matrix residuals = values.rightCols(1);
    project_out(basis, residuals);
    return std::pair(residuals.squaredNorm(), basis.cols());
  };
  const auto [pooled_sum, pooled_rank] = regress();
  const std::vector<Indices> members = outcome.subjects()->members();
  const Matrix means = compute_group_means(values, members);
  const Vector norms = values.colwise().norm();
  for (Index i = 0; i < values.rows(); ++i) values.row(i) -= means.row(outcome.subjects()->codes()[i]);
  // A column that is constant within subjects leaves only rounding error.
  for (Index j = 0; j < values.cols(); ++j) {
    if (values.col(j).norm() <= 1e-9 * norms[j]) values.col(j).setZero();
  }
  const auto [within_sum, within_rank] = regress();
  const auto between_df = static_cast<double>(std::ssize(members) + within_rank - pooled_rank);
  const auto within_df = static_cast<double>(outcome.size() - std::ssize(members) - within_rank);
  if (between_df < 1 || within_df < 1) return outcome;
  const double critical_value = quantile(boost::math::fisher_f(between_df, within_df), 1 - pretest_level);
  if ((pooled_sum - within_sum) / between_df >= critical_value * within_sum / within_df) return outcome;
  return {outcome.trait(), std::nullopt, outcome.covariates()};
}

/// Selects a kernel by its evidence, on all samples or on the training samples of a fold.
class KernelSelector {
 public:
  KernelSelector(std::vector<BoundKernel> kernels, GpOptions options)
      : kernels_(std::move(kernels)), options_(std::move(options)), cached_(kernels_) {
    if (std::ssize(kernels_) <= shortlist_size || options_.is_sparse() || options_.mean) return;
    // About 500 MB of doubles.
    constexpr Index max_entry_count = Index{1} << 26;
    const Index sample_count = kernels_[0].x.rows();
    const Index cached_count = std::min(std::ssize(kernels_), max_entry_count / sample_count / sample_count);
    const SampleMatrix indices = PrecomputedKernel::make_samples(all_indices(sample_count));
    parallel_for("Computing kernels", cached_count, [&](Index k) {
      const SampleMatrix& x = kernels_[k].x;
      const AnyKernel kernel = kernels_[k].kernel.adapted_to(x);
      if (kernel.parameters().size() == 0)
        cached_[k] = {PrecomputedKernel(kernel.gram(x), kernel.name()), indices};
    });
  }

  [[nodiscard]] const std::vector<BoundKernel>& kernels() const { return kernels_; }
  /// The same, with stored Gram matrices in place of kernels without parameters, as far as memory allows.
  [[nodiscard]] const std::vector<BoundKernel>& cached_kernels() const { return cached_; }

  [[nodiscard]] KernelComparison compare_all(const Outcome& outcome) const {
    KernelComparison comparison = compare_kernels(cached_, outcome, options_);
    // A stored Gram matrix cannot predict new samples.
    if (cached_[comparison.best].kernel.get_if<PrecomputedKernel>() != nullptr)
      comparison.best_training =
          compare_kernels({kernels_[comparison.best]}, outcome, options_).best_training;
    return comparison;
  }

  /// Selects and fits a kernel on the fold's training samples. `held_out_kernels` has the rows to predict.
  [[nodiscard]] Matrix predict_fold(const Outcome& outcome, const Fold& fold,
                                    const std::vector<BoundKernel>& held_out_kernels) const {
    const Indices shortlist = make_shortlist(outcome, fold.training);
    const std::vector<BoundKernel> candidates = select_samples(select(kernels_, shortlist), fold.training);
    const Outcome training = drop_uninformative_subjects(outcome.select(fold.training));
    const KernelComparison comparison = compare_kernels(candidates, training, options_);
    const SampleMatrix& x = candidates[comparison.best].x;
    const SampleMatrix held_out = held_out_kernels[shortlist[comparison.best]].x.select_rows(fold.held_out);
    if (outcome.get_if_labels() != nullptr)
      return GpClassifierFit(*comparison.best_training, x, training, options_).predict(held_out);
    return GpFit(*comparison.best_training, x, training, options_).predict(held_out);
  }

 private:
  static constexpr Index shortlist_size = 3;

  static std::vector<BoundKernel> select_samples(std::vector<BoundKernel> kernels, const Indices& samples) {
    for (BoundKernel& bound : kernels) bound.x = bound.x.select_rows(samples);
    return kernels;
  }

  /// The best kernels by the evidence of an exact regression, which is far cheaper than a classifier's, on
  /// evenly spaced quantiles of the trait.
  [[nodiscard]] Indices make_shortlist(const Outcome& outcome, const Indices& training) const {
    constexpr Index min_sample_count = 8;
    constexpr Index max_sample_count = 500;
    const Index kernel_count = std::ssize(kernels_);
    const Index training_count = std::ssize(training);
    if (kernel_count <= shortlist_size || training_count < min_sample_count) return all_indices(kernel_count);
    const Labels* labels = outcome.get_if_labels();
    Vector y(outcome.size());
    for (Index i = 0; i < y.size(); ++i)
      y[i] = labels != nullptr ? static_cast<double>(labels->codes()[i]) : outcome.numbers()[i];
    const Indices order = select(training, rising_order(Vector(y(training))));
    const Index sample_count = std::min(training_count, max_sample_count);
    Indices samples(sample_count);
    for (Index i = 0; i < sample_count; ++i)
      samples[i] = order[i * (training_count - 1) / (sample_count - 1)];
    const std::vector<BoundKernel> candidates = select_samples(cached_, samples);
    Vector losses = Vector::Zero(kernel_count);
    const auto add_losses = [&](const Outcome& regression) {
      const KernelComparison comparison =
          compare_kernels(candidates, regression, {.max_iterations = options_.max_iterations});
      for (Index k = 0; k < kernel_count; ++k)
        losses[k] -= comparison.kernels[k].variances.log_marginal_likelihood;
    };
    if (labels == nullptr)
      add_losses(drop_uninformative_subjects(Outcome(y, outcome.subjects()).select(samples)));
    // Two classes have one indicator, and more have one each.
    for (Index k = outcome.output_count() == 2 ? 1 : 0; labels != nullptr && k < labels->level_count(); ++k) {
      const Vector indicator = (y.array() == static_cast<double>(k)).cast<double>();
      if (indicator(samples).sum() > 0) add_losses(Outcome(indicator, outcome.subjects()).select(samples));
    }
    Indices shortlist = rising_order(losses);
    shortlist.resize(shortlist_size);
    return shortlist;
  }

  std::vector<BoundKernel> kernels_;
  GpOptions options_;
  std::vector<BoundKernel> cached_;
};

}  // namespace lichen::detail
