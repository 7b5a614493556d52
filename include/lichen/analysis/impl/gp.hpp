#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/gp_significance.hpp>
#include <lichen/analysis/kernel_selector.hpp>
#include <lichen/analysis/model_inputs.hpp>
#include <lichen/analysis/rate_ranker.hpp>
#include <lichen/kernel/spec.hpp>

namespace lichen {
namespace detail {

inline KernelNames select_default_gp_kernels(const Dataset& data, const GpOptions& options) {
  const Study& study = data.study;
  KernelNames names = study.all_sequences ? KernelNames{"string", "linear"} : KernelNames{"linear", "rbf"};
  // A numeric trait is often a rougher function of log abundances than the RBF kernel allows.
  if (!study.all_sequences && data.transform == Transform::log_relative && !options.is_sparse())
    names.emplace_back("matern12");
  if (!study.tree || options.is_sparse()) return names;
  if (study.tree_table().values().cols() < data.x.cols()) return names;
  // Presence depends on depth.
  if (data.is_depth_controlled) names.emplace_back("unifrac");
  names.emplace_back("weighted-unifrac");
  return names;
}

inline void add_comparison_notices(const KernelComparison& comparison, const Dataset& data, bool has_subjects,
                                   Notices& notices) {
  if (comparison.observation_count < data.x.rows()) {
    const bool has_covariates = !data.design.covariates.empty();
    add_notice(notices, DiagnosticCode::degrees_of_freedom_reduced, has_subjects ? "subjects" : "covariates",
               "Allowing for {}{}{}, the {} samples count as {} independent observations.",
               has_subjects ? "subjects" : "", has_subjects && has_covariates ? " and " : "",
               has_covariates ? "covariates" : "", data.x.rows(), comparison.observation_count);
  }
  Ids unconverged;
  for (const KernelEvidence& evidence : comparison.kernels) {
    if (!evidence.convergence.converged()) unconverged.push_back(evidence.kernel);
  }
  if (unconverged.empty()) return;
  add_notice(
      notices, DiagnosticCode::not_converged, "max_iterations",
      "The optimiser did not converge for {}, so the evidence may be too low. Raise the Gaussian process's "
      "`max_iterations` or `restarts`.",
      format_quoted_list(unconverged, 5));
}

inline std::optional<CrossValidation> cross_validate_gp(const Dataset& data, const KernelSelector& selector,
                                                        const KernelNames& names,
                                                        const GpAnalysisOptions& options) {
  const Outcome outcome(data.trait, data.subjects);
  Index fold_count = std::min<Index>(5, compute_max_fold_count(outcome, all_indices(outcome.size())));
  if (fold_count < 2 || outcome.size() > options.max_cross_validated_samples) fold_count = 0;
  fold_count = options.folds.value_or(fold_count);
  if (fold_count == 0) return std::nullopt;
  const std::vector<BoundKernel> held_out_kernels =
      data.label_free ? bind_kernels(names, *data.label_free) : selector.kernels();
  const FoldPredictor predictor = [&](const Outcome& fold_outcome, const Fold& fold) {
    return selector.predict_fold(fold_outcome, fold, held_out_kernels);
  };
  return cross_validate(predictor, outcome, {fold_count, options.seed});
}

inline void rank_gp_features(const RateRanker& ranker, const BoundKernel& best,
                             const GpAnalysisOptions& options, GpAnalysisResult& result) {
  std::vector<Gaussian> posteriors;
  if (ranker.is_published()) {
    const bool reads_all_features = best.x.cols() == result.data.x.cols();
    if (!reads_all_features || result.comparison.best_training->variances.signal_variance <= 0) {
      add_notice(result.notices, DiagnosticCode::analysis_skipped, "kernels",
                 "Ranked no features, because the kernel {}",
                 reads_all_features ? "is zero for every sample."
                                    : "reads only the tree's table. Give that table alone.");
      return;
    }
    const Indices samples = select_rate_samples(best.x.rows());
    // UniFrac recognises its training samples by their storage.
    const SampleMatrix x = std::ssize(samples) < best.x.rows() ? best.x.select_rows(samples) : best.x;
    if (const GpClassifierFit* classifier = std::get_if<GpClassifierFit>(&result.fit)) {
      posteriors.reserve(classifier->output_count());
      for (Index k = 0; k < classifier->output_count(); ++k)
        posteriors.push_back(classifier->posterior(x, k));
    } else {
      posteriors.push_back(std::get<GpFit>(result.fit).posterior(x));
    }
  }
  result.rankings = ranker.rank(result.data, options.permutations, options.seed, posteriors);
}

/// The test is cubic in the samples, like an exact fit, so a sparse fit is tested on this many.
inline constexpr Index max_sparse_tested_samples = 2000;

}  // namespace detail

LICHEN_INLINE GpAnalysisResult run_gp_analysis(const Study& study, const StudyDesign& design,
                                               const GpAnalysisOptions& options) {
  require_between("permutations", options.permutations, 1, Permutations::max_permutations);
  Dataset data =
      detail::prepare_model_inputs(study, design, detail::replace_seed(options.preparation, options.seed));
  const Outcome outcome = outcome_of(data);
  detail::require_replicated_classes(outcome);
  Notices notices = data.study.notices;
  const GpOptions gp = detail::replace_seed(options.gp, options.seed);
  if (!gp.is_sparse()) require_exact_memory(data.x.rows());
  std::optional<detail::RateRanker> ranker;
  if (options.rank_features) ranker.emplace(options.rate, options.grouping, data, notices);
  const KernelNames names =
      options.kernels
          ? *options.kernels
          : drop_degenerate_kernels(detail::select_default_gp_kernels(data, gp), data.study, notices);
  const detail::KernelSelector selector(bind_kernels(names, data, KernelUse::model, &notices), gp);
  const Outcome fitted = detail::drop_uninformative_subjects(outcome);
  const KernelComparison comparison = selector.compare_all(fitted);
  detail::add_comparison_notices(comparison, data, fitted.subjects().has_value(), notices);

  const BoundKernel& best = selector.kernels()[comparison.best];
  const GpTraining& training = *comparison.best_training;
  using Fit = decltype(GpAnalysisResult::fit);
  GpAnalysisResult result{.data = std::move(data),
                          .comparison = comparison,
                          .fit = outcome.get_if_labels() != nullptr
                                     ? Fit(GpClassifierFit(training, best.x, fitted, gp))
                                     : Fit(GpFit(training, best.x, fitted, gp)),
                          .notices = std::move(notices)};
  result.recipe = recipe_for_kernel(best.kernel.name(), result.data);
  const Vector parameters = training.kernel.parameters().array().exp();
  result.kernel_parameters.assign(parameters.begin(), parameters.end());
  result.jitter = std::visit([](const auto& fit) { return fit.jitter(); }, result.fit);
  if (const GpFit* fit = std::get_if<GpFit>(&result.fit);
      fit != nullptr && fit->has_leave_one_out() && !result.data.label_free &&
      fitted.subjects().has_value() == outcome.subjects().has_value())
    result.leave_one_out = fit->leave_one_out();
  result.p_value = detail::compute_gp_p_value(
      selector.cached_kernels(), outcome, gp.is_sparse() ? detail::max_sparse_tested_samples : outcome.size(),
      {.permutations = options.permutations, .seed = options.seed});
  result.is_significant = result.p_value <= significance_level;
  result.validation = detail::cross_validate_gp(result.data, selector, names, options);
  if (ranker) detail::rank_gp_features(*ranker, best, options, result);
  if (result.jitter > 0 && !gp.is_sparse()) {
    add_notice(result.notices, DiagnosticCode::jitter_added, "kernels",
               "Added {:g} to the diagonal of the covariance, to factorise it.", result.jitter);
  }
  return result;
}

}  // namespace lichen
