#pragma once

#include <optional>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/groups.hpp>

namespace lichen {

/// The options of GroupLasso and `lasso_path`.
struct LassoOptions {
  /// An ungrouped feature is a singleton group, so without groups the model is the lasso. A feature in
  /// several groups has a coefficient in each, and its effect is their sum (Jacob, Obozinski and Vert 2009).
  std::optional<Groups> groups{};
  /// The weight of the L1 term in the penalty: 0 is the group lasso, and 1 the lasso.
  double l1_share = 0.05;
  /// Whether the penalty applies to the coefficients of features scaled to unit variance.
  bool standardise = true;
  /// Added to each feature's standard deviation before standardising, as a multiple of their root mean
  /// square. It raises the penalty of rare features. Unset selects 0, except in `run_lasso_analysis`.
  std::optional<double> scale_floor{};
  /// The number of trailing columns that are covariates. They have no penalty, group or score.
  Index covariate_count = 0;
  /// The penalties, in decreasing order. If empty, `path_length` values are log-spaced from lambda_max, the
  /// smallest penalty that selects no feature, down to `penalty_ratio` * lambda_max.
  std::vector<double> penalties{};
  /// The number of penalties, if `penalties` is empty.
  Index path_length = 100;
  /// The ratio of the last penalty to the first. 0 selects 0.001 if samples outnumber features, or else 0.01.
  double penalty_ratio = 0;
  /// The maximum violation of the KKT conditions, relative to lambda_max.
  double tolerance = 1e-5;
  /// The maximum number of coordinate descent sweeps per penalty.
  Index max_sweeps = 100'000;
  /// The number of cross-validation folds. It is reduced if a class has too few samples.
  Index folds = 5;
  /// Selects the largest penalty whose error is within one standard error of the minimum.
  bool one_standard_error = false;
  /// Seeds the assignment of samples to folds.
  Seed seed = default_seed;

  /// Throws InputError if a field is out of range.
  void check() const {
    require_between("l1_share", l1_share, 0, 1);
    require_between("scale_floor", scale_floor.value_or(0), 0, 1e6);
    for (const double penalty : penalties) require_positive("penalties", penalty);
    for (std::size_t k = 1; k < penalties.size(); ++k) {
      require(penalties[k] < penalties[k - 1], DiagnosticCode::invalid_value, "penalties",
              "`penalties` has {:g} after {:g}, expected strictly decreasing values", penalties[k],
              penalties[k - 1]);
    }
    require_between("path_length", path_length, 2, 10'000);
    require(penalty_ratio >= 0 && penalty_ratio < 1, DiagnosticCode::out_of_range, "penalty_ratio",
            "`penalty_ratio` is {:g}, expected at least 0 and below 1", penalty_ratio);
    require_between("tolerance", tolerance, 1e-13, 1);
    require(max_sweeps > 0, DiagnosticCode::out_of_range, "max_sweeps",
            "`max_sweeps` is {}, expected at least 1", max_sweeps);
    require(folds >= 2, DiagnosticCode::out_of_range, "folds", "`folds` is {}, expected at least 2", folds);
  }
};

}  // namespace lichen
