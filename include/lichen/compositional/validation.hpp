#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/data/ids.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail::compositional {

/// A column is collinear if the other columns leave less than this fraction of its variance unexplained.
inline constexpr double min_residual_variance = 1e-8;

/// Identifies a row or column in error messages.
struct Description {
  /// The parameter that contains it.
  std::string_view parameter;
  /// "covariate 'age'", or "covariate 3" if there are no names.
  std::string text;
};

using Descriptions = std::vector<Description>;

inline Descriptions make_descriptions(std::string_view parameter, std::string_view kind, const Ids& names,
                                      Index count) {
  if (!names.empty()) require_size("names", std::format("{} names", kind), std::ssize(names), count);
  Descriptions descriptions;
  for (Index i = 0; i < count; ++i) {
    descriptions.push_back(
        {parameter, names.empty() ? std::format("{} {}", kind, i) : std::format("{} '{}'", kind, names[i])});
  }
  return descriptions;
}

template <Double Scalar>
void require_complete_and_varying(const BasicMatrix<Scalar>& values, const Descriptions& columns,
                                  const Descriptions& samples) {
  for (Index j = 0; j < values.cols(); ++j) {
    const auto& [parameter, text] = columns[j];
    require_size(parameter, "rows", values.rows(), std::ssize(samples));
    for (Index i = 0; i < values.rows(); ++i) {
      require(std::isfinite(values(i, j)), DiagnosticCode::not_finite, parameter,
              "{} is {} for {}, expected a finite value. Impute it, or remove the sample or the column", text,
              values(i, j), samples[i].text);
    }
    const double max_value = values.col(j).maxCoeff();
    require(max_value - values.col(j).minCoeff() > 1e-13 * std::abs(max_value),
            DiagnosticCode::constant_input, parameter, "{} is constant at {:g}. Remove it", text, max_value);
  }
}

[[noreturn]] inline void throw_collinearity_error(const Descriptions& columns, Index column,
                                                  const Indices& others) {
  constexpr std::size_t max_listed = 10;
  std::string list = columns[others.at(0)].text;
  for (std::size_t k = 1; k < std::min(others.size(), max_listed); ++k)
    list += ", " + columns[others[k]].text;
  if (others.size() > max_listed) list += std::format(" and {} more", others.size() - max_listed);
  throw_input_error(DiagnosticCode::collinear_columns, columns[column].parameter,
                    "{} is collinear with {}. Remove one of them", columns[column].text, list);
}

/// Throws if a column is a linear combination of others, given their correlation matrix. With at least
/// `degrees_of_freedom` columns that is unavoidable, so only collinear pairs are then errors.
template <Double Scalar>
void require_linear_independence(BasicMatrix<Scalar> correlations, const Descriptions& columns,
                                 Index degrees_of_freedom) {
  const Index column_count = correlations.rows();
  for (Index j = 0; j < column_count; ++j) {
    for (Index k = 0; k < j; ++k) {
      if (1 - correlations(k, j) * correlations(k, j) < min_residual_variance)
        throw_collinearity_error(columns, j, {k});
    }
  }
  if (column_count < 3 || column_count >= degrees_of_freedom) return;

  correlations.diagonal().array() += 1e-12;
  const BasicCholesky<Scalar> factor(correlations);
  for (Index j = 0; j < column_count; ++j) {
    if (factor.lower()(j, j) * factor.lower()(j, j) >= min_residual_variance) continue;
    const BasicMatrix<Scalar> weights =
        BasicCholesky<Scalar>(correlations.topLeftCorner(j, j)).solve(correlations.block(0, j, j, 1));
    const double max_weight = weights.cwiseAbs().maxCoeff();
    throw_collinearity_error(
        columns, j, find_indices(j, [&](Index k) { return std::abs(weights(k, 0)) > 1e-3 * max_weight; }));
  }
}

}  // namespace lichen::detail::compositional
