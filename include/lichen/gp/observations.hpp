#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/gp/training.hpp>
#include <lichen/linalg/contrasts.hpp>
#include <lichen/stats/standardise.hpp>

namespace lichen::detail {

/// A regression projects out the subjects' intercepts if that leaves this many observations per subject.
inline constexpr double min_subject_contrasts = 0.75;

/// The linear map T from samples to independent observations.
///
/// Samples of one subject are not independent. Either each subject is one observation, of the mean of the
/// latent function over its samples, or each subject's intercept is an effect like a covariate.
template <Double Scalar>
class ObservationMap {
 public:
  using Matrix = BasicMatrix<Scalar>;

  ObservationMap() = default;

  /// Merges each subject's samples if there are no within-subject contrasts of the trait, or fewer than
  /// `min_contrasts_per_subject` on average.
  ObservationMap(const Outcome& outcome, double min_contrasts_per_subject)
      : sample_count_(outcome.size()), covariates_(outcome.covariates()) {
    if (covariates_.cols() == 0) covariates_.resize(sample_count_, 0);
    if (!outcome.subjects() || outcome.subjects()->level_count() == sample_count_) return;
    const std::vector<Indices> members = outcome.subjects()->members();
    const Matrix y = encode_trait(outcome.trait());
    double contrast_count = 0;
    for (const Indices& samples : members) {
      const bool varies =
          std::ranges::any_of(samples, [&](Index i) { return y.row(i) != y.row(samples[0]); });
      contrast_count += varies ? static_cast<double>(samples.size() - 1) : 0;
    }
    if (contrast_count == 0 ||
        contrast_count < min_contrasts_per_subject * static_cast<double>(members.size())) {
      merged_subjects_ = members;
      covariates_ = merge_subjects(covariates_);
    } else {
      effect_subjects_ = outcome.subjects();
    }
  }

  /// One row per sample, or per subject if subjects are merged.
  [[nodiscard]] const Matrix& covariates() const { return covariates_; }
  /// Set if each subject's intercept is an effect.
  [[nodiscard]] const std::optional<Labels>& effect_subjects() const { return effect_subjects_; }
  [[nodiscard]] bool has_effects() const { return covariates_.cols() > 0 || effect_subjects_; }
  [[nodiscard]] bool merges_subjects() const { return !merged_subjects_.empty(); }
  [[nodiscard]] bool is_identity() const { return !merges_subjects() && !has_effects(); }

  /// The design matrix of an intercept, the covariates and the subjects. It has no columns without effects.
  [[nodiscard]] Matrix make_effect_matrix() const {
    const Index row_count = covariates_.rows();
    if (!has_effects()) return Matrix::Zero(row_count, 0);
    Matrix design = join_columns<Scalar>(Matrix::Ones(row_count, 1), covariates_);
    if (!effect_subjects_) return design;
    require_memory("subjects", 32 * static_cast<double>(row_count * effect_subjects_->level_count()),
                   "projecting out each subject's intercept", "Keep one sample of each subject");
    return join_columns<Scalar>(design, effect_subjects_->indicators());
  }

  /// Extends T by the contrasts that are orthogonal to the effects.
  void remove_effects() {
    if (has_effects()) contrasts_.emplace(make_effect_matrix());
  }

  /// The mean of each subject's rows if subjects are merged, and otherwise `values`.
  [[nodiscard]] Matrix merge_subjects(const Matrix& values) const {
    return merges_subjects() ? compute_group_means<Scalar>(values, merged_subjects_) : values;
  }

  /// T * values.
  [[nodiscard]] Matrix reduce_rows(Matrix values) const {
    if (merges_subjects()) values = merge_subjects(values);
    return contrasts_ ? contrasts_->project(std::move(values)) : std::move(values);
  }

  /// T' * values.
  [[nodiscard]] Matrix expand_rows(Matrix values) const {
    if (contrasts_) values = contrasts_->expand(values);
    if (!merges_subjects()) return values;
    Matrix expanded(sample_count_, values.cols());
    for (Index subject = 0; subject < values.rows(); ++subject) {
      const Indices& samples = merged_subjects_[subject];
      for (const Index sample : samples)
        expanded.row(sample) = values.row(subject) / static_cast<double>(samples.size());
    }
    return expanded;
  }

  /// T K T' for a symmetric K.
  [[nodiscard]] Matrix reduce_symmetric(Matrix gram) const {
    return is_identity() ? std::move(gram) : reduce_rows(reduce_rows(std::move(gram)).transpose());
  }

  /// T' W T for a symmetric W.
  [[nodiscard]] Matrix expand_symmetric(Matrix weights) const {
    return is_identity() ? std::move(weights) : expand_rows(expand_rows(std::move(weights)).transpose());
  }

 private:
  Index sample_count_ = 0;
  Matrix covariates_;
  std::optional<Labels> effect_subjects_;
  std::vector<Indices> merged_subjects_;
  std::optional<BasicContrasts<Scalar>> contrasts_;
};

/// A numeric trait as standardised, independent observations.
template <Real Scalar>
struct NumericResponse {
  using Vector = PromotedVector<Scalar>;

  ObservationMap<Promoted<Scalar>> observations;
  Standardisation scale;
  Vector values;

  /// For a sparse model that was loaded without its samples.
  explicit NumericResponse(Standardisation saved_scale) : scale(saved_scale) {}

  /// The residual of a mean function is scaled but not centred, so that predictions far from the data revert
  /// to that function.
  NumericResponse(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome,
                  const BasicMeanFunction<Scalar>& mean)
      : observations(outcome, min_subject_contrasts) {
    require(outcome.get_if_labels() == nullptr, DiagnosticCode::wrong_trait_type, "trait",
            "the trait is categorical, expected a numeric one. Use GaussianProcessClassifier");
    require_size("trait", "values", outcome.size(), x.rows());
    const Vector& y = outcome.numbers();
    scale = Standardisation::fit(observations.merge_subjects(y), "trait");
    const Vector residuals = y - compute_prior_mean<Scalar>(mean, x);
    if (mean) {
      const Vector merged = observations.merge_subjects(residuals);
      scale = {0, merged.stableNorm() / std::sqrt(static_cast<double>(merged.size()))};
      require(scale.sd > 0, DiagnosticCode::constant_input, "mean",
              "`mean` equals the trait at every sample, expected nonzero residuals");
    }
    observations.remove_effects();
    values = observations.reduce_rows(Vector(scale.apply(residuals)));
    require(values.size() > 1 && values.norm() > 1e-9 * std::sqrt(static_cast<double>(y.size())),
            DiagnosticCode::confounded, "covariates",
            "the covariates and subjects determine the trait, expected residual variation");
  }
};

}  // namespace lichen::detail
