#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/gp/classification.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/kernel/string/string_kernel.hpp>

namespace lichen {

/// One kernel's result in a comparison.
struct KernelEvidence {
  /// The kernel's name.
  std::string kernel;
  /// The learned variances and the evidence.
  Variances variances;
  /// How the hyperparameter search ended.
  Convergence convergence;
};

/// The result of compare_kernels.
template <Real Scalar>
struct BasicKernelComparison {
  /// In the order of the input.
  std::vector<KernelEvidence> kernels;
  /// The index of the kernel with the largest marginal likelihood.
  Index best = 0;
  /// The hyperparameters of that kernel, from which a fit can be constructed.
  std::optional<BasicGpTraining<Scalar>> best_training{};
  /// The log marginal likelihood without the features.
  double log_null_likelihood = 0;
  /// The number of independent observations, after merging subjects or projecting out effects.
  Index observation_count = 0;
  /// The log ratio of the string kernels' mean marginal likelihood to the linear kernel's, if both are
  /// present. A maximum would favour the side with more kernels. A positive value indicates that similar
  /// sequences have similar effects.
  std::optional<double> log_bayes_factor{};

  /// The number of evaluations of a likelihood on a full Gram matrix, or of a sparse bound on all samples.
  [[nodiscard]] Index count_evaluations() const {
    Index total = 0;
    for (const KernelEvidence& evidence : kernels) total += evidence.convergence.evaluation_count;
    return total;
  }
};

/// The result of compare_kernels for `double` samples.
using KernelComparison = BasicKernelComparison<double>;

namespace detail {

inline std::optional<double> compute_log_bayes_factor(const std::vector<KernelEvidence>& kernels) {
  const auto linear = std::ranges::find(kernels, "linear", &KernelEvidence::kernel);
  std::vector<double> string_evidences;
  for (const KernelEvidence& evidence : kernels) {
    if (parse_string_kernel(evidence.kernel))
      string_evidences.push_back(evidence.variances.log_marginal_likelihood);
  }
  if (linear == kernels.end() || string_evidences.empty()) return std::nullopt;
  const double max_evidence = std::ranges::max(string_evidences);
  double sum = 0;
  for (const double evidence : string_evidences) sum += std::exp(evidence - max_evidence);
  return max_evidence + std::log(sum / static_cast<double>(string_evidences.size())) -
         linear->variances.log_marginal_likelihood;
}

/// Calls `train` for each kernel and keeps the best training result. Ties go to the lowest index.
template <Real Scalar, std::invocable<const BasicBoundKernel<Scalar>&> Train>
BasicKernelComparison<Scalar> train_kernels(const std::vector<BasicBoundKernel<Scalar>>& kernels,
                                            const BasicGpOptions<Scalar>& options, const Train& train) {
  require(!kernels.empty(), DiagnosticCode::empty_input, "kernels",
          "`kernels` is empty, expected at least 1 kernel");
  BasicKernelComparison<Scalar> comparison{std::vector<KernelEvidence>(kernels.size())};
  std::mutex mutex;
  const auto get_rank_key = [&](Index i) {
    return std::pair(comparison.kernels[i].variances.log_marginal_likelihood, -i);
  };
  // Large fits run sequentially, each on all threads, which bounds the peak memory. So do a few fits that
  // are dominated by kernel evaluation, because their run times are too uneven to balance.
  const BasicSampleMatrix<Scalar>& x = kernels[0].x;
  const Index kernel_count = std::ssize(kernels);
  const bool has_few_kernels = kernel_count < Index{4} * get_thread_count();
  const bool is_sequential =
      x.rows() > 3000 || (has_few_kernels && (options.is_sparse() || x.cols() > 10 * x.rows()));
  const Blocks batches{kernel_count, is_sequential ? 1 : kernel_count};
  for (Index batch = 0; batch < batches.count(); ++batch) {
    if (batches.count() > 1) report_progress({"Fitting kernels", batch, batches.count()});
    parallel_for("Fitting kernels", batches[batch].size, [&](Index offset) {
      const Index i = batches[batch].begin + offset;
      BasicGpTraining<Scalar> training = train(kernels[i]);
      const std::scoped_lock lock(mutex);
      comparison.kernels[i] = {kernels[i].kernel.name(), training.variances, training.convergence};
      if (comparison.best_training && get_rank_key(i) < get_rank_key(comparison.best)) return;
      comparison.best = i;
      comparison.best_training = std::move(training);
    });
  }
  report_progress({"Fitting kernels", batches.count(), batches.count()});
  comparison.log_bayes_factor = compute_log_bayes_factor(comparison.kernels);
  return comparison;
}

}  // namespace detail

/// The evidence for each kernel at its optimal hyperparameters, for a numeric trait or classes.
template <Real Scalar = double>
BasicKernelComparison<Scalar> compare_kernels(
    const std::type_identity_t<std::vector<BasicBoundKernel<Scalar>>>& kernels, const Outcome& outcome,
    const std::type_identity_t<BasicGpOptions<Scalar>>& options = {}) {
  const bool is_categorical = outcome.get_if_labels() != nullptr;
  BasicKernelComparison<Scalar> comparison =
      detail::train_kernels(kernels, options, [&](const BasicBoundKernel<Scalar>& bound) {
        return is_categorical
                   ? BasicGaussianProcessClassifier<Scalar>{bound.kernel, options}.train(bound.x, outcome)
                   : BasicGaussianProcess<Scalar>{bound.kernel, options}.train(bound.x, outcome);
      });
  if (is_categorical) {
    const auto responses = detail::make_binary_responses<Scalar>(kernels[0].x, outcome, options.mean);
    comparison.log_null_likelihood = detail::compute_null_evidence(responses, outcome.size());
    comparison.observation_count = responses[0].signs.size();
  } else {
    const detail::NumericResponse<Scalar> response(kernels[0].x, outcome, options.mean);
    comparison.log_null_likelihood = detail::compute_noise_evidence(response.values);
    comparison.observation_count = response.values.size();
  }
  return comparison;
}

}  // namespace lichen
