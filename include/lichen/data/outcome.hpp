#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/core/fingerprint.hpp>
#include <lichen/data/trait.hpp>

namespace lichen {

/// The encoded study design that every method reads: the trait, the subjects and the covariates. Labels, a
/// numeric vector and a Trait convert to it.
class Outcome {
 public:
  /// A categorical trait of independent samples.
  Outcome(Labels classes) : Outcome(Trait(std::move(classes)), std::nullopt) {}
  /// A trait of independent samples.
  Outcome(Trait trait) : Outcome(std::move(trait), std::nullopt) {}
  /// A numeric trait of independent samples.
  template <std::convertible_to<Vector> Values>
  Outcome(const Values& values) : Outcome(Trait(to_vector(values.template cast<double>())), std::nullopt) {}

  /// `covariates` has a row for each sample, or no columns. Permutation tests preserve the association of the
  /// trait with them, and Gaussian processes adjust for them.
  Outcome(Trait trait, std::optional<Labels> subjects, Matrix covariates = {})
      : trait_(std::move(trait)), subjects_(std::move(subjects)), covariates_(std::move(covariates)) {
    if (covariates_.cols() > 0) require_size("covariates", "rows", covariates_.rows(), size());
    require_finite_columns("covariates", covariates_.data(), covariates_.cols());
    require(size() > 0, DiagnosticCode::empty_input, "trait", "`trait` has 0 samples, expected at least 1");
    if (subjects_) require_size("subjects", "labels", subjects_->size(), size());
    if (const Labels* classes = get_if_labels()) {
      require(classes->level_count() > 1, DiagnosticCode::wrong_class_count, "trait",
              "`trait` has 1 class ('{}'), expected at least 2", classes->levels()[0]);
    } else {
      require_finite_columns("trait", numbers().data(), 1);
    }
  }

  /// The number of samples.
  [[nodiscard]] Index size() const {
    return get_if_labels() != nullptr ? get_if_labels()->size() : numbers().size();
  }
  /// The trait, of either type.
  [[nodiscard]] const Trait& trait() const { return trait_; }
  /// The classes, or null for a numeric trait.
  [[nodiscard]] const Labels* get_if_labels() const { return std::get_if<Labels>(&trait_); }
  /// The classes. Throws `wrong_trait_type` for a numeric trait.
  [[nodiscard]] const Labels& labels() const {
    require(get_if_labels() != nullptr, DiagnosticCode::wrong_trait_type, "trait",
            "`trait` is numeric, and this method requires classes");
    return *get_if_labels();
  }
  /// The numeric values. Throws `wrong_trait_type` for a categorical trait.
  [[nodiscard]] const Vector& numbers() const {
    require(get_if_labels() == nullptr, DiagnosticCode::wrong_trait_type, "trait",
            "`trait` is categorical, and this method requires numbers");
    return std::get<Vector>(trait_);
  }
  /// The subject of each sample, or `std::nullopt` for independent samples.
  [[nodiscard]] const std::optional<Labels>& subjects() const { return subjects_; }
  /// The encoded covariates, without an intercept.
  [[nodiscard]] const Matrix& covariates() const { return covariates_; }
  /// The number of columns of a prediction: one per class, or one for a numeric trait.
  [[nodiscard]] Index output_count() const {
    return get_if_labels() != nullptr ? get_if_labels()->level_count() : 1;
  }

  /// A hash of the trait, subjects and covariates.
  [[nodiscard]] Fingerprint fingerprint() const {
    return make_fingerprint(
        get_if_labels() != nullptr ? make_fingerprint(labels().codes()) : make_fingerprint(numbers()),
        subjects_ ? subjects_->codes() : Indices{}, covariates_);
  }

  /// Partitions `samples` by subject. Without subjects, each sample is its own group.
  [[nodiscard]] std::vector<Indices> group_by_subject(std::span<const Index> samples) const {
    std::vector<Indices> groups(subjects_ ? subjects_->level_count() : size());
    for (const Index i : samples) groups[subjects_ ? subjects_->codes()[i] : i].push_back(i);
    std::erase_if(groups, [](const Indices& group) { return group.empty(); });
    return groups;
  }

  /// The outcome of `samples`, in that order.
  [[nodiscard]] Outcome select(std::span<const Index> samples) const {
    Trait selected_trait = select_trait(samples);
    Matrix selected_covariates(covariates_.cols() > 0 ? std::ssize(samples) : 0, covariates_.cols());
    for (Index j = 0; j < covariates_.cols(); ++j) {
      for (Index i = 0; i < std::ssize(samples); ++i) selected_covariates(i, j) = covariates_(samples[i], j);
    }
    return {std::move(selected_trait), subjects_ ? std::optional(subjects_->select(samples)) : std::nullopt,
            std::move(selected_covariates)};
  }

  /// Sample i keeps its subject and covariates, and takes the trait of sample sources[i].
  [[nodiscard]] Outcome permute(std::span<const Index> sources) const {
    return {select_trait(sources), subjects_, covariates_};
  }

 private:
  // These helpers use plain loops, so that including this header instantiates no Eigen expression.

  static Vector to_vector(const Matrix& column) {
    require_size("trait", "columns", column.cols(), 1);
    Vector values(column.rows());
    std::copy_n(column.data(), column.rows(), values.data());
    return values;
  }

  /// `values` is column-major, with a row per sample.
  void require_finite_columns(std::string_view parameter, const double* values, Index column_count) const {
    const Index row_count = size();
    for (Index i = 0; i < row_count * column_count; ++i) {
      if (std::isfinite(values[i])) continue;
      throw_input_error(DiagnosticCode::not_finite, parameter,
                        "`{}` is {} at row {}, column {}, expected a finite value", parameter, values[i],
                        i % row_count, i / row_count);
    }
  }

  [[nodiscard]] Trait select_trait(std::span<const Index> samples) const {
    const Index sample_count = size();
    for (const Index sample : samples) require_between("samples", sample, 0, sample_count - 1);
    if (const Labels* classes = get_if_labels()) return classes->select(samples);
    const Vector& values = numbers();
    Vector selected(std::ssize(samples));
    for (Index i = 0; i < selected.size(); ++i) selected[i] = values[samples[i]];
    return selected;
  }

  Trait trait_;
  std::optional<Labels> subjects_;
  Matrix covariates_;
};

}  // namespace lichen
