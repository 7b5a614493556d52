#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include <lichen/data/folds.hpp>
#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail::ensemble {

/// Every stored parameter is estimated from at least this many subjects, so that none describes one sample.
inline constexpr Index min_subject_count = 3;

/// Rounds to 7 significant bits. Exact sums over a few samples could be solved for their terms.
inline double round_parameter(double value) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return std::ldexp(std::round(128 * mantissa), exponent - 7);
}

/// What every member of the ensemble regresses on its inputs.
struct Targets {
  /// The standardised number, the indicator of the second of two classes, or that of each of more classes.
  Matrix values{};
  /// An orthonormal basis of the intercept and the nuisance columns.
  Matrix basis{};
  /// `values` without their projection on `basis`.
  Matrix residuals{};
  /// The samples of each subject.
  std::vector<Indices> subjects{};
  /// For each sample, the index of its subject.
  Indices subject_indices{};
  /// The errors of predicting each subject's `values` from the `basis` of the other subjects.
  Matrix null_errors{};
  /// The mean and standard deviation of a numeric trait.
  double mean = 0;
  double sd = 1;

  [[nodiscard]] Index size() const { return residuals.rows(); }
};

inline double compute_dot_product(const Matrix& first, const Matrix& second) {
  return std::inner_product(first.data(), first.data() + first.size(), second.data(), 0.0);
}

template <Double Scalar>
BasicMatrix<Scalar> select_matrix_rows(const BasicMatrix<Scalar>& values, const Indices& rows) {
  return generate_matrix<Scalar>(std::ssize(rows), values.cols(),
                                 [&](Index i, Index j) { return values(rows[i], j); });
}

/// The errors of predicting each subject from the others under a Gaussian model with the precision matrix P,
/// where `weighted` is P y. They are inverse(P[s, s]) (P y)[s] (Rasmussen and Williams 2006, section 5.4.2).
template <Double Scalar, std::invocable<Index, Index> Precision>
BasicMatrix<Scalar> compute_held_out_errors(const Precision& get_precision, BasicMatrix<Scalar> weighted,
                                            const std::vector<Indices>& subjects) {
  // A block is singular if the basis contains the subject's indicator.
  constexpr Scalar jitter = 1e-9;
  for (const Indices& rows : subjects) {
    const BasicCholesky<Scalar> block(generate_matrix<Scalar>(
        std::ssize(rows), std::ssize(rows),
        [&](Index i, Index j) { return get_precision(rows[i], rows[j]) + (i == j ? jitter : 0); }));
    const BasicMatrix<Scalar> errors = block.solve(select_matrix_rows(weighted, rows));
    for (Index i = 0; i < errors.rows(); ++i) weighted.row(rows[i]) = errors.row(i);
  }
  return weighted;
}

/// The targets of the samples `rows`, as independent samples and without `null_errors`.
template <Double Scalar>
Targets select_targets(const Targets& targets, const Indices& rows) {
  Targets selected{
      .basis = compute_orthonormal_basis<Scalar>(select_matrix_rows<Scalar>(targets.basis, rows)),
      .residuals = select_matrix_rows<Scalar>(targets.residuals, rows)};
  project_out<Scalar>(selected.basis, selected.residuals);
  return selected;
}

template <Double Scalar>
Targets make_targets(const Outcome& outcome, const BasicMatrix<Scalar>& nuisance) {
  const Index sample_count = outcome.size();
  Targets targets{.subjects = outcome.group_by_subject(all_indices(sample_count)),
                  .subject_indices = Indices(sample_count)};
  if (const Labels* labels = outcome.get_if_labels()) {
    const Index first_class = labels->level_count() == 2 ? 1 : 0;
    targets.values = generate_matrix<Scalar>(
        sample_count, labels->level_count() - first_class,
        [&](Index i, Index k) { return labels->codes()[i] == k + first_class ? 1.0 : 0.0; });
  } else {
    BasicVector<Scalar> numbers = outcome.numbers();
    require(numbers.cwiseAbs().maxCoeff() < 1e150, DiagnosticCode::out_of_range, "trait",
            "`trait` has the magnitude {:g}, expected less than 1e150. Rescale it",
            numbers.cwiseAbs().maxCoeff());
    targets.mean = numbers.mean();
    numbers.array() -= targets.mean;
    targets.sd = numbers.norm() / std::sqrt(static_cast<Scalar>(sample_count));
    targets.values = numbers / (targets.sd > 0 ? targets.sd : 1);
  }
  targets.basis = compute_orthonormal_basis<Scalar>(generate_matrix<Scalar>(
      sample_count, 1 + nuisance.cols(), [&](Index i, Index j) { return j == 0 ? 1 : nuisance(i, j - 1); }));
  targets.residuals = targets.values;
  project_out<Scalar>(targets.basis, targets.residuals);
  for (Index s = 0; s < std::ssize(targets.subjects); ++s) {
    for (const Index i : targets.subjects[s]) targets.subject_indices[i] = s;
  }
  const BasicMatrix<Scalar>& basis = targets.basis;
  targets.null_errors = compute_held_out_errors<Scalar>(
      [&](Index i, Index j) { return (i == j ? 1 : 0) - basis.row(i).dot(basis.row(j)); }, targets.residuals,
      targets.subjects);
  return targets;
}

/// Assigns shuffled subjects round-robin to at most `fold_count` folds.
inline Folds make_inner_folds(const Targets& targets, Index fold_count, Seed seed) {
  Indices order = all_indices(std::ssize(targets.subjects));
  RandomStream(seed, "ensemble folds").shuffle(order);
  Folds folds(std::min(fold_count, std::ssize(order)));
  for (Index i = 0; i < targets.size(); ++i) {
    for (Index k = 0; k < std::ssize(folds); ++k)
      (order[targets.subject_indices[i]] % fold_count == k ? folds[k].held_out : folds[k].training)
          .push_back(i);
  }
  return folds;
}

/// Whether the samples of `rows` that satisfy `predicate` belong to at least min_subject_count subjects.
template <std::ranges::input_range Rows, std::predicate<Index> Predicate>
bool has_enough_subjects(const Targets& targets, const Rows& rows, const Predicate& predicate) {
  std::array<Index, min_subject_count> distinct{};
  distinct.fill(-1);
  Index count = 0;
  for (const Index row : rows) {
    if (!predicate(row) || std::ranges::contains(distinct, targets.subject_indices[row])) continue;
    distinct[count] = targets.subject_indices[row];
    if (++count == min_subject_count) return true;
  }
  return false;
}

}  // namespace lichen::detail::ensemble
