#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/ensemble/feature_sets.hpp>
#include <lichen/ensemble/linear_member.hpp>
#include <lichen/ensemble/stacking.hpp>
#include <lichen/ensemble/trees.hpp>
#include <lichen/forest/forest.hpp>
#include <lichen/stats/predictive_interval.hpp>

namespace lichen {

/// Describes the columns of the samples: features, and then any covariates.
struct EnsembleOptions {
  /// Whether the features are relative abundances. Otherwise they are measurements on any scale.
  bool are_abundances = true;
  /// The number of trailing columns that are covariates.
  Index covariate_count = 0;
  /// The covariates, counted from 0, that the fit adjusts for and predictions ignore, such as a cohort's
  /// indicators.
  Indices nuisance_covariates{};
  /// Each adds a Gaussian process on summed abundances.
  std::vector<WeightedFeatureSets> feature_sets{};
  /// Seeds the trees.
  Seed seed = default_seed;
};

/// A fitted Ensemble. Every parameter summarises at least three subjects, and none is a sample's value.
template <Double Scalar>
struct BasicEnsembleFit {
  Index class_count = 0;                          ///< 0 for a numeric trait.
  std::vector<detail::ensemble::Block> blocks{};  ///< The features, covariates and feature sets.
  std::vector<detail::ensemble::LinearMember> linear_members{};  ///< The first members.
  std::vector<BasicForestFit<Scalar>> tree_members{};            ///< The remaining members.
  /// The name of each member, such as "gp:quantile" or "forest". Empty if no column was non-zero in three
  /// subjects.
  std::vector<std::string> member_names{};
  std::vector<detail::ensemble::Link> links{};  ///< One per member.
  std::vector<Scalar> weights{};                ///< The weight of each member. They sum to 1.
  detail::ensemble::Calibration calibration{};  ///< Of the weighted sum.

  /// The number of columns that predict() expects.
  [[nodiscard]] Index features() const { return blocks.at(0).membership.rows(); }

  /// One column of calibrated probabilities per class, or one column of numbers.
  [[nodiscard]] BasicMatrix<Scalar> predict(const BasicSampleMatrix<Scalar>& x) const {
    using namespace detail::ensemble;
    require_size("x", "features", x.cols(), features());
    const std::vector<BlockViews> views = compute_block_views(blocks, x);
    std::vector<BasicMatrix<Scalar>> scores;
    scores.reserve(weights.size());
    for (const LinearMember& member : linear_members) {
      scores.push_back(Calibration{1, member.intercepts}.apply(
          multiply_rows(make_linear_inputs<Scalar>(member, blocks, views), member.weights)));
    }
    const BasicSampleMatrix<Scalar> tree_inputs =
        join_tree_inputs<Scalar>(views[feature_block], views[covariate_block]);
    for (const BasicForestFit<Scalar>& member : tree_members) scores.push_back(member.predict(tree_inputs));
    for (std::size_t j = 0; j < scores.size(); ++j) scores[j] = links[j].apply(std::move(scores[j]));
    const BasicMatrix<Scalar> values =
        calibration.apply(combine_scores(scores, weights, x.rows(), std::ssize(calibration.intercepts)));
    return class_count > 0 ? compute_probabilities(values) : values;
  }

  /// The normal interval of a new number, from the held-out errors. Throws `wrong_trait_type` for classes.
  [[nodiscard]] PredictiveInterval predict_interval(const BasicSampleMatrix<Scalar>& x,
                                                    double level = 0.95) const {
    require(class_count == 0, DiagnosticCode::wrong_trait_type, "trait",
            "`trait` has {} classes, and a predictive interval requires a number", class_count);
    return make_normal_interval<Scalar>(predict(x),
                                        BasicMatrix<Scalar>::Constant(x.rows(), 1, calibration.sd), level);
  }
};

/// A BasicEnsembleFit of doubles.
using EnsembleFit = BasicEnsembleFit<double>;

/// A stacked ensemble for classes or a number, with nothing to tune. Its members are a forest, and Gaussian
/// processes on the features' quantiles, on their logarithms and on any feature sets. A number adds boosted
/// trees, and a Gaussian process on square roots.
template <Double Scalar>
class BasicEnsemble {
 public:
  /// `fit` validates the options, since their ranges depend on the samples.
  explicit BasicEnsemble(EnsembleOptions options = {}) : options_(std::move(options)) {}

  /// Reads the covariates from the last columns of `x`, and not from `outcome`.
  [[nodiscard]] BasicEnsembleFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x,
                                             const Outcome& outcome) const {
    using namespace detail::ensemble;
    require_size("trait", "samples", outcome.size(), x.rows());
    const BasicSparseMatrix<Scalar> entries = to_sparse(x);
    check_inputs(entries);
    Indices nuisance_columns = options_.nuisance_covariates;
    for (Index& column : nuisance_columns) column += x.cols() - options_.covariate_count;
    const Targets targets = make_targets<Scalar>(
        outcome, BasicSampleMatrix<Scalar>(select_columns<Scalar>(entries, nuisance_columns)).dense());
    BasicEnsembleFit<Scalar> fit{.class_count =
                                     outcome.get_if_labels() != nullptr ? outcome.output_count() : 0};
    const std::vector<BlockViews> views = add_blocks(entries, targets, fit);

    std::vector<BasicMatrix<Scalar>> held_out(fit.linear_members.size());
    parallel_for(std::ssize(held_out), [&](Index j) {
      held_out[j] =
          fit_linear_member<Scalar>(fit.linear_members[j], fit.blocks, views, targets, options_.seed);
    });
    add_tree_members(views, targets, fit, held_out);
    fit.links.resize(held_out.size());
    for (std::size_t j = 0; j < held_out.size() && fit.class_count == 0; ++j) {
      fit.links[j] = fit_link(held_out[j], targets);
      held_out[j] = fit.links[j].apply(std::move(held_out[j]));
    }
    fit.weights = fit_member_weights(held_out, targets);
    const BasicMatrix<Scalar> scores =
        combine_scores(held_out, fit.weights, x.rows(), targets.residuals.cols());
    fit.calibration =
        fit.class_count > 0 ? calibrate_classes(scores, targets) : calibrate_number(scores, targets);
    return fit;
  }

 private:
  using BlockViews = detail::ensemble::BlockViews;
  using Targets = detail::ensemble::Targets;

  void check_inputs(const BasicSparseMatrix<Scalar>& x) const {
    require_between("covariate_count", options_.covariate_count, 0, x.cols() - 1);
    const Index feature_count = x.cols() - options_.covariate_count;
    for (const Index j : options_.nuisance_covariates)
      require_between("nuisance_covariates", j, 0, options_.covariate_count - 1);
    require(options_.are_abundances || options_.feature_sets.empty(), DiagnosticCode::incompatible_options,
            "feature_sets", "`feature_sets` sums abundances, and `are_abundances` is false");
    for (const WeightedFeatureSets& sets : options_.feature_sets) {
      require_size("feature_sets", "weights", std::ssize(sets.weights), std::ssize(sets.members));
      for (std::size_t k = 0; k < sets.members.size(); ++k) {
        const Indices& members = sets.members[k];
        require(std::ranges::adjacent_find(members, std::greater_equal()) == members.end() &&
                    std::isfinite(sets.weights[k]) && sets.weights[k] > 0,
                DiagnosticCode::invalid_value, "feature_sets",
                "set {} of `feature_sets` is invalid, expected ascending members and a positive weight", k);
        for (const Index j : members) require_between("feature_sets", j, 0, feature_count - 1);
      }
    }
    for (Index i = 0; i < x.rows() && options_.are_abundances; ++i) {
      const BasicSparseRow<Scalar> row = get_row_entries(x, i);
      for (Index e = 0; e < row.size() && row.columns[e] < feature_count; ++e) {
        if (row.values[e] >= 0 && row.values[e] <= 1 + 1e-6) continue;
        throw_input_error(
            DiagnosticCode::out_of_range, "x",
            "`x` is {:g} at row {}, column {}, expected a relative abundance from 0 to 1. For other "
            "values, set `are_abundances` to false",
            row.values[e], i, row.columns[e]);
      }
    }
  }

  /// Also adds the linear members, without weights.
  std::vector<BlockViews> add_blocks(const BasicSparseMatrix<Scalar>& x, const Targets& targets,
                                     BasicEnsembleFit<Scalar>& fit) const {
    using namespace detail::ensemble;
    std::vector<BlockViews> views;
    views.reserve(2 + options_.feature_sets.size());
    const auto add_block = [&](const std::vector<Indices>& sets, bool has_abundances) {
      FittedBlock fitted = fit_block(x, sets, has_abundances, targets);
      fit.blocks.push_back(std::move(fitted.block));
      for (std::size_t v = 0; SparseMatrix& matrix : views.emplace_back().matrices)
        matrix.swap(fitted.views.matrices[v++]);
      return std::move(fitted.retained_sets);
    };
    const auto add_member = [&](Index block, View view, std::vector<Scalar> scales, std::string_view name) {
      fit.linear_members.push_back({block, view, std::move(scales)});
      fit.member_names.push_back(std::format("gp:{}", name));
    };
    const Index feature_count = x.cols() - options_.covariate_count;
    std::vector<Indices> features;
    std::vector<Indices> covariates;
    for (Index j = 0; j < x.cols(); ++j) {
      if (!std::ranges::contains(options_.nuisance_covariates, j - feature_count))
        (j < feature_count ? features : covariates).push_back({j});
    }
    const Index input_count = std::ssize(add_block(features, options_.are_abundances));
    if (add_block(covariates, false).empty() && input_count == 0) return views;
    for (const View view : {View::quantile, View::logarithm, View::root}) {
      if (view == View::root && (fit.class_count > 0 || !options_.are_abundances)) break;
      // Unscaled logarithms and roots emphasise the abundant features, and complement the quantiles.
      add_member(feature_block, view,
                 view != View::quantile && options_.are_abundances
                     ? std::vector<Scalar>(input_count, 1)
                     : compute_standardising_scales<Scalar>(views[feature_block][view],
                                                            options_.are_abundances, targets),
                 view_names[view]);
    }
    for (const WeightedFeatureSets& sets : options_.feature_sets) {
      std::vector<Scalar> scales = select(sets.weights, add_block(sets.members, true));
      for (Scalar& scale : scales) scale = std::sqrt(scale);
      if (!scales.empty()) add_member(std::ssize(views) - 1, View::logarithm, std::move(scales), sets.name);
    }
    return views;
  }

  void add_tree_members(const std::vector<BlockViews>& views, const Targets& targets,
                        BasicEnsembleFit<Scalar>& fit, std::vector<BasicMatrix<Scalar>>& held_out) const {
    using namespace detail::ensemble;
    // A fold or bag needs enough subjects for a leaf, and some that it omits.
    if (held_out.empty() || std::ssize(targets.subjects) <= min_subject_count) return;
    const BinnedColumns binned = bin_columns<Scalar>(views[feature_block], views[covariate_block]);
    const auto add_member = [&](TreesFit trees, std::string name) {
      const ForestOptions options{.trees = std::ssize(trees.trees)};
      fit.tree_members.push_back({std::move(trees.trees),
                                  3 * fit.blocks[feature_block].size() + binned.covariate_count,
                                  options,
                                  {}});
      fit.member_names.push_back(std::move(name));
      held_out.push_back(std::move(trees.held_out));
    };
    add_member(fit_bagged_trees<Scalar>(binned, targets, fit.class_count > 0, options_.seed), "forest");
    if (fit.class_count == 0)
      add_member(fit_boosted_trees<Scalar>(binned, targets, options_.seed), "boosting");
  }

  EnsembleOptions options_;
};

/// A BasicEnsemble of doubles.
using Ensemble = BasicEnsemble<double>;

}  // namespace lichen
