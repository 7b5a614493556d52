#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/ensemble/tree_grower.hpp>

namespace lichen::detail::ensemble {

struct TreesFit {
  /// The prediction is their mean.
  std::vector<DecisionTree> trees{};
  /// As LinearFit::held_out.
  Matrix held_out{};
};

/// Trees alternate between two views. Classes often differ in rare features, and numbers follow abundant
/// ones.
inline View select_tree_view(Index tree_index, bool has_classes) {
  if (tree_index % 2 == 0) return View::logarithm;
  return has_classes ? View::quantile : View::root;
}

/// Splits all samples into a bag, which has four fifths of `subjects` but at least min_subject_count, and the
/// rest.
inline Fold draw_bag(Indices subjects, const Targets& targets, RandomStream& random) {
  random.shuffle(subjects);
  subjects.resize(std::min(std::ssize(subjects), std::max(4 * std::ssize(subjects) / 5, min_subject_count)));
  std::vector<char> is_drawn(targets.subjects.size());
  for (const Index subject : subjects) is_drawn[subject] = 1;
  Fold bag;
  for (Index i = 0; i < targets.size(); ++i)
    (is_drawn[targets.subject_indices[i]] != 0 ? bag.training : bag.held_out).push_back(i);
  return bag;
}

/// Leaving out a subject moves the mean of the others away from its trait. This undoes that.
template <Double Scalar>
BasicMatrix<Scalar> remove_held_out_bias(const BasicMatrix<Scalar>& held_out, const Targets& targets) {
  return held_out + targets.null_errors - targets.residuals;
}

/// A forest, with out-of-bag predictions. As in Breiman (2001), a number draws more features than classes do.
template <Double Scalar>
TreesFit fit_bagged_trees(const BinnedColumns& binned, const Targets& targets, bool has_classes, Seed seed) {
  const Blocks blocks{500, 25};
  const Index root = std::lround(std::sqrt(static_cast<Scalar>(binned.feature_count)));
  const TreeShape shape{has_classes ? root : std::clamp(binned.feature_count / 3, root, 5 * root)};
  const Index output_count = targets.residuals.cols();
  TreesFit fit{std::vector<DecisionTree>(blocks.total), targets.residuals};
  // The last column counts the trees.
  std::vector<BasicMatrix<Scalar>> sums(blocks.count(),
                                        make_zero_matrix<Scalar>(targets.size(), output_count + 1));
  parallel_for("Growing trees", blocks.count(), [&](Index block) {
    for (Index t = blocks[block].begin; t < blocks[block].end(); ++t) {
      RandomStream random(seed, "bagged tree", t);
      Fold bag = draw_bag(all_indices(std::ssize(targets.subjects)), targets, random);
      TreeGrower grower(binned, targets, targets.residuals, shape, select_tree_view(t, has_classes), random);
      grower.grow(bag.training, bag.held_out);
      fit.trees[t] = std::move(grower.get_tree());
      for (const Index i : bag.held_out) {
        for (Index k = 0; k < output_count; ++k) sums[block](i, k) += grower.get_predictions()(i, k);
        ++sums[block](i, output_count);
      }
    }
  });
  for (Index block = 1; block < blocks.count(); ++block) sums[0] += sums[block];
  fit.held_out = remove_held_out_bias<Scalar>(
      generate_matrix<Scalar>(
          targets.size(), output_count,
          [&](Index i, Index k) { return sums[0](i, k) / std::max<Scalar>(sums[0](i, output_count), 1); }),
      targets);
  return fit;
}

/// Stochastic gradient boosting (Friedman 2002) of a number. It averages one sequence of trees per fold, and
/// stops all at the step with the least held-out error.
template <Double Scalar>
TreesFit fit_boosted_trees(const BinnedColumns& binned, const Targets& targets, Seed seed) {
  constexpr Index max_steps = 160;
  constexpr Scalar learning_rate = 0x1p-4;
  const TreeShape shape{2 * std::lround(std::sqrt(static_cast<Scalar>(binned.feature_count))), 5, 5};
  const Folds folds = make_inner_folds(targets, 5, seed);
  std::vector<std::vector<DecisionTree>> sequences(folds.size(), std::vector<DecisionTree>(max_steps));
  BasicMatrix<Scalar> errors(targets.size(), max_steps);
  parallel_for("Boosting trees", std::ssize(folds), [&](Index k) {
    const Indices subjects = find_indices(std::ssize(targets.subjects), [&](Index s) {
      return std::ranges::binary_search(folds[k].training, targets.subjects[s][0]);
    });
    BasicMatrix<Scalar> residuals = targets.residuals;
    for (Index step = 0; step < max_steps; ++step) {
      RandomStream random(seed, "boosted tree", k * max_steps + step);
      Fold bag = draw_bag(subjects, targets, random);
      TreeGrower grower(binned, targets, residuals, shape, select_tree_view(step, false), random);
      grower.grow(bag.training, bag.held_out);
      sequences[k][step] = std::move(grower.get_tree());
      residuals -= learning_rate * grower.get_predictions();
      for (const Index i : folds[k].held_out) errors(i, step) = residuals(i, 0);
    }
  });
  const Index last_step = std::ranges::min(all_indices(max_steps), {},
                                           [&](Index step) { return errors.col(step).squaredNorm(); });
  TreesFit fit{.held_out = remove_held_out_bias<Scalar>(targets.residuals - errors.col(last_step), targets)};
  fit.trees.reserve(sequences.size() * (last_step + 1));
  for (std::vector<DecisionTree>& sequence : sequences) {
    for (DecisionTree& tree : std::span(sequence).first(last_step + 1)) {
      for (double& value : tree.values) value *= learning_rate * static_cast<Scalar>(last_step + 1);
      fit.trees.push_back(std::move(tree));
    }
  }
  return fit;
}

}  // namespace lichen::detail::ensemble
