#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/memory.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/lasso/solver.hpp>

namespace lichen {

/// The regularisation path of the sparse group lasso: one solution per penalty.
///
/// A number or two classes have one linear predictor, or *output*. More classes have one each, against the
/// rest.
template <Double Scalar>
struct BasicLassoPath {
  /// If true, an output is a logit. With two classes, it is that of the second.
  bool is_logistic = false;
  /// In decreasing order.
  std::vector<double> penalties{};
  /// One row per penalty, with the features of each output in turn, in their original units.
  BasicSparseMatrix<Scalar> coefficients{};
  /// For each penalty, one per output.
  std::vector<double> intercepts{};
  /// One row per penalty and one column per group, or per feature if there are no groups: the mean absolute
  /// coefficient, on the penalised scale (Ish-Horowicz 2022, 4.51), averaged over the outputs.
  BasicSparseMatrix<Scalar> scores{};
  /// Whether the KKT conditions hold at every penalty.
  bool converged = true;

  /// The number of penalties.
  [[nodiscard]] Index size() const { return std::ssize(penalties); }
  /// The number of linear predictors.
  [[nodiscard]] Index output_count() const { return penalties.empty() ? 1 : std::ssize(intercepts) / size(); }
  /// The number of input features, including any covariates.
  [[nodiscard]] Index feature_count() const { return coefficients.cols() / output_count(); }
  /// The intercept of `output` at penalty `step`.
  [[nodiscard]] double get_intercept(Index step, Index output = 0) const {
    require_between("step", step, 0, size() - 1);
    require_between("output", output, 0, output_count() - 1);
    return intercepts[step * output_count() + output];
  }
  /// The coefficients of `output` at penalty `step`.
  [[nodiscard]] BasicVector<Scalar> get_coefficients(Index step, Index output = 0) const {
    require_between("output", output, 0, output_count() - 1);
    return get_dense_row(coefficients, step).segment(output * feature_count(), feature_count());
  }
  /// Row `step` of `scores`.
  [[nodiscard]] BasicVector<Scalar> get_scores(Index step) const { return get_dense_row(scores, step); }

  /// For each group, the largest of `penalties` that selects it, or 0. It ranks groups without
  /// cross-validation.
  [[nodiscard]] BasicVector<Scalar> compute_entry_penalties() const {
    BasicVector<Scalar> result = BasicVector<Scalar>::Zero(scores.cols());
    for (Index step = size() - 1; step >= 0; --step) {
      for (const int group : get_row_entries(scores, step).columns) result[group] = penalties[step];
    }
    return result;
  }

  /// One row per sample of `x`, and one column for each of `steps`.
  [[nodiscard]] BasicMatrix<Scalar> compute_linear_predictors(const BasicSampleMatrix<Scalar>& x, Range steps,
                                                              Index output = 0) const {
    require_size("x", "features", x.cols(), feature_count());
    BasicMatrix<Scalar> b(x.cols(), steps.size);
    for (Index k = 0; k < steps.size; ++k) b.col(k) = get_coefficients(steps.begin + k, output);
    BasicMatrix<Scalar> eta = x.times(b);
    for (Index k = 0; k < steps.size; ++k) eta.col(k).array() += get_intercept(steps.begin + k, output);
    return eta;
  }

 private:
  [[nodiscard]] BasicVector<Scalar> get_dense_row(const BasicSparseMatrix<Scalar>& matrix, Index step) const {
    require_between("step", step, 0, size() - 1);
    BasicVector<Scalar> values = BasicVector<Scalar>::Zero(matrix.cols());
    const BasicSparseRow<Scalar> row = get_row_entries(matrix, step);
    for (Index k = 0; k < row.size(); ++k) values[row.columns[k]] = row.values[k];
    return values;
  }
};

/// The regularisation path in double precision.
using LassoPath = BasicLassoPath<double>;

namespace detail::lasso {

/// A column per output: the numeric response, the indicator of the second of two classes, or that of each
/// class.
template <Double Scalar>
BasicMatrix<Scalar> encode_responses(const Outcome& outcome) {
  BasicMatrix<Scalar> y = encode_trait(outcome.trait());
  if (y.cols() == 1) return y;
  return join_columns<Scalar>(BasicMatrix<Scalar>(1 - y.rowwise().sum().array()), y);
}

/// Validated data, and a solver for each output. The solvers refer to the other members, so this is not
/// copyable.
template <Double Scalar>
struct Problem {
  Problem(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome, const LassoOptions& options)
      : y(make_validated_responses(x, outcome, options)),
        groups(make_covering_groups(options.groups, x.cols(), options.covariate_count)),
        design(x, options) {
    for (Index k = 0; k < y.cols(); ++k)
      solvers.emplace_back(design, groups, y.col(k), outcome.get_if_labels() != nullptr, options);
  }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  /// `options.penalties`, or the default log-spaced sequence if that is empty.
  [[nodiscard]] std::vector<double> make_penalties(const LassoOptions& options) const {
    if (!options.penalties.empty()) return options.penalties;
    require(y.minCoeff() < y.maxCoeff(), DiagnosticCode::constant_input, "trait",
            "the trait is constant at {:g}, expected at least 2 distinct values", y(0, 0));
    Scalar max_lambda = 0;
    for (const PathSolver<Scalar>& solver : solvers) max_lambda = std::max(max_lambda, solver.max_lambda());
    require(max_lambda > 0, DiagnosticCode::constant_input, "x",
            "none of the {} features is correlated with the trait{}, so the lasso cannot select any",
            design.feature_count() - options.covariate_count,
            std::string_view(options.covariate_count > 0 ? " given the covariates" : ""));
    const double default_ratio = design.sample_count() > design.feature_count() ? 0.001 : 0.01;
    const double ratio = options.penalty_ratio > 0 ? options.penalty_ratio : default_ratio;
    const auto last_step = static_cast<double>(options.path_length - 1);
    std::vector<double> penalties(options.path_length);
    for (Index step = 0; step < options.path_length; ++step)
      penalties[step] = max_lambda * std::pow(ratio, static_cast<double>(step) / last_step);
    return penalties;
  }

  BasicMatrix<Scalar> y;
  std::vector<Indices> groups;
  DesignMatrix<Scalar> design;
  std::deque<PathSolver<Scalar>> solvers;

 private:
  static BasicMatrix<Scalar> make_validated_responses(const BasicSampleMatrix<Scalar>& x,
                                                      const Outcome& outcome, const LassoOptions& options) {
    options.check();
    require_size("outcome", "samples", outcome.size(), x.rows());
    return encode_responses<Scalar>(outcome);
  }
};

template <Double Scalar>
void append_dense_row(BasicSparseBuilder<Scalar>& builder, const BasicVector<Scalar>& values) {
  for (Index j = 0; j < values.size(); ++j) builder.add(j, values[j]);
  builder.end_row();
}

}  // namespace detail::lasso

/// For each penalty lambda, minimises (Simon et al. 2013; Ish-Horowicz 2022, 4.50)
///
///     mean loss + lambda * (a |b|_1 + (1 - a) * sum over groups g of sqrt(size of g) |b_g|_2),
///
/// where a is `l1_share`. The loss is half the squared error for a numeric trait, and logistic for
/// classes. Of more than two, each is fitted against the rest.
template <Double Scalar = double>
BasicLassoPath<Scalar> lasso_path(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                  const Outcome& outcome, const LassoOptions& options = {}) {
  detail::raise_mmap_threshold();
  detail::lasso::Problem<Scalar> problem(x, outcome, options);
  const detail::lasso::DesignMatrix<Scalar>& design = problem.design;
  const Index score_count = options.groups ? options.groups->size() : x.cols() - options.covariate_count;
  const Index output_count = problem.y.cols();
  BasicLassoPath<Scalar> path{.is_logistic = outcome.get_if_labels() != nullptr,
                              .penalties = problem.make_penalties(options)};
  BasicSparseBuilder<Scalar> coefficient_rows;
  BasicSparseBuilder<Scalar> score_rows;
  for (Index step = 0; step < path.size(); ++step) {
    BasicVector<Scalar> coefficients = BasicVector<Scalar>::Zero(x.cols() * output_count);
    BasicVector<Scalar> scores = BasicVector<Scalar>::Zero(score_count);
    for (Index output = 0; output < output_count; ++output) {
      detail::lasso::PathSolver<Scalar>& solver = problem.solvers[output];
      path.converged &= solver.solve(path.penalties[step]);
      auto output_coefficients = coefficients.segment(output * x.cols(), x.cols());
      solver.for_each_group([&](Index g, const Scalar* b) {
        const auto term_count = static_cast<Scalar>(std::ssize(problem.groups[g]) * output_count);
        for (const Index j : problem.groups[g]) {
          output_coefficients[j] += *b * design.factors()[j];
          if (g < score_count) scores[g] += std::abs(*b) / term_count;
          ++b;
        }
      });
      path.intercepts.push_back(solver.intercept() - output_coefficients.dot(design.means()));
    }
    detail::lasso::append_dense_row(coefficient_rows, coefficients);
    detail::lasso::append_dense_row(score_rows, scores);
    report_progress({"Fitting the lasso path", step + 1, path.size()});
  }
  path.coefficients = coefficient_rows.build(x.cols() * output_count);
  path.scores = score_rows.build(score_count);
  return path;
}

}  // namespace lichen
