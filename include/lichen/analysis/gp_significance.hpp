#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/gp/observations.hpp>
#include <lichen/gp/search.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/precomputed.hpp>
#include <lichen/kernel/string/string_kernel.hpp>
#include <lichen/linalg/cholesky.hpp>

// The permutation test that no kernel explains the trait.

namespace lichen::detail {

/// The weights inverse(K + noise I) K of the samples in a regression's posterior mean, where the noise
/// variance equals the signal's variance over the samples.
///
/// At fixed hyperparameters the evidence increases with y' weights y, so the kernel test with these weights
/// permutes the evidence. With K itself it would be the score test, which the most abundant features
/// dominate.
///
/// As for a PrecomputedKernel, a sample is an index. Each call computes the matrix, so a grid uses no memory.
class SmootherKernel {
 public:
  /// `observations` must outlive this object.
  SmootherKernel(BoundKernel bound, const ObservationMap<double>& observations)
      : bound_(std::move(bound)), observations_(&observations) {}

  [[nodiscard]] Matrix gram(const SampleMatrix& x) const { return precompute().gram(x); }
  [[nodiscard]] Matrix cross(const SampleMatrix& x, const SampleMatrix& y) const {
    return precompute().cross(x, y);
  }
  [[nodiscard]] Vector diagonal(const SampleMatrix& x) const { return precompute().diagonal(x); }
  [[nodiscard]] std::string name() const { return bound_.kernel.name(); }

 private:
  [[nodiscard]] PrecomputedKernel precompute() const {
    Matrix matrix = bound_.kernel.gram(bound_.x);
    if (observations_->merges_subjects()) matrix = observations_->reduce_symmetric(std::move(matrix));
    const double mean_diagonal = matrix.diagonal().mean();
    const double noise =
        mean_diagonal > 0 ? std::max(mean_diagonal - matrix.mean(), 1e-8 * mean_diagonal) : 1;
    matrix.diagonal().array() += noise;
    matrix = Cholesky(std::move(matrix)).inverse();
    matrix *= -noise;
    matrix.diagonal().array() += 1;
    if (observations_->merges_subjects()) {
      // A subject's own weight depends on its number of samples, which may differ between the groups.
      matrix = double_centre(std::move(matrix));
      matrix.diagonal().setZero();
    }
    return {std::move(matrix), name()};
  }

  BoundKernel bound_;
  const ObservationMap<double>* observations_;
};

/// At most `max_count` samples in ascending order: all of them, or those of random subjects.
inline Indices select_random_subjects(const Outcome& outcome, Index max_count, Seed seed) {
  std::vector<Indices> subjects = outcome.group_by_subject(all_indices(outcome.size()));
  RandomStream random(seed, "tested subjects");
  random.shuffle(subjects);
  Indices samples;
  for (Indices& members : subjects) {
    random.shuffle(members);
    samples.append_range(members);
  }
  samples.resize(std::min(outcome.size(), max_count));
  std::ranges::sort(samples);
  return samples;
}

/// The kernel at each lengthscale from which the hyperparameter search starts. The shorter one is omitted if
/// it leaves the samples nearly uncorrelated, as it does in many dimensions, where it would only cost power.
inline std::vector<AnyKernel> make_initial_kernels(const AnyKernel& unadapted, const SampleMatrix& x) {
  // An adapted string kernel stores its similarities, which for a whole grid would take much memory.
  const AnyKernel kernel = parse_string_kernel(unadapted.name()) ? unadapted : unadapted.adapted_to(x);
  if (kernel.parameters().size() == 0) return {kernel};
  const AnyKernel shorter = kernel.with_parameters(kernel.parameters().array() - short_start_log_ratio);
  const Matrix gram = double_centre(shorter.gram(x));
  if (gram.squaredNorm() <= 2 * gram.diagonal().squaredNorm()) return {kernel};
  return {kernel, shorter};
}

/// The trait of merged subjects, from their mean `encoded` trait. With more than two classes it is each
/// subject's most frequent class, or unset if all have the same one.
inline std::optional<Trait> merge_subject_traits(const Matrix& encoded) {
  if (encoded.cols() == 1) return Trait(Vector(encoded.col(0)));
  Indices codes(encoded.rows());
  for (Index i = 0; i < encoded.rows(); ++i) {
    Index column = 0;
    if (encoded.row(i).maxCoeff(&column) > 1 - encoded.row(i).sum()) codes[i] = column + 1;
  }
  Labels classes(codes);
  return classes.level_count() > 1 ? std::optional<Trait>(std::move(classes)) : std::nullopt;
}

/// One p-value over all `kernels`, from at most `max_sample_count` samples.
inline double compute_gp_p_value(const std::vector<BoundKernel>& kernels, const Outcome& outcome,
                                 Index max_sample_count, const MmdTestOptions& options) {
  const Indices samples = select_random_subjects(outcome, max_sample_count, options.seed);
  Outcome observed = outcome.select(samples);
  const ObservationMap<double> observations(observed, min_subject_contrasts);
  const Matrix trait = observations.merge_subjects(encode_trait(observed.trait()));
  const Indices indices = all_indices(trait.rows());
  if (is_constant_over(trait, indices)) return 1;
  if (observations.merges_subjects()) {
    const std::optional<Trait> merged = merge_subject_traits(trait);
    if (!merged) return 1;
    observed = {*merged, std::nullopt, observations.covariates()};
  }
  const SampleMatrix index_samples = PrecomputedKernel::make_samples(indices);
  std::vector<BoundKernel> tested;
  for (const BoundKernel& bound : kernels) {
    const SampleMatrix x = std::ssize(samples) < outcome.size() ? bound.x.select_rows(samples) : bound.x;
    for (const AnyKernel& kernel : make_initial_kernels(bound.kernel, x))
      tested.push_back({SmootherKernel({kernel, x}, observations), index_samples});
  }
  return mmd_test(tested, observed, options).p_value;
}

}  // namespace lichen::detail
