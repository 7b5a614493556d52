#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/data/covariate_basis.hpp>
#include <lichen/data/subjects.hpp>
#include <lichen/linalg/basis.hpp>

namespace lichen::detail {

/// A copy of `metadata` in which those of the columns `names` that may be batch numbers are categorical.
///
/// A few recurring integers are often batches, whose effects one slope does not remove. Indicators also
/// remove a linear effect, so they are valid in both cases. Recurring integers of any number are categorical
/// if the name of the column denotes batches or sampling units.
template <Deferred = void>
Metadata mark_batches_categorical(const Metadata& metadata, const std::vector<std::string>& names,
                                  Notices& notices) {
  constexpr Index max_batch_count = 20;
  std::vector<Metadata::Column> columns = metadata.columns();
  for (const std::string& name : names) {
    const Trait covariate = metadata.trait(name);
    const Vector* values = std::get_if<Vector>(&covariate);
    const std::optional<Labels> levels = values != nullptr ? make_integer_labels(*values) : std::nullopt;
    if (!levels) continue;
    const std::optional<ColumnKind> kind = classify_column_name(name);
    const bool has_id_name =
        kind && (kind != ColumnKind::batch || 2 * levels->level_count() <= levels->size());
    if (!has_id_name && !has_recurring_levels(*levels, max_batch_count)) {
      add_notice(notices, DiagnosticCode::covariate_encoded, "covariates",
                 "Adjusted for '{}' as numeric. If its values are batch numbers, prefix each with a letter.",
                 name);
      continue;
    }
    Metadata::Column& column = columns[&metadata.column(name) - metadata.columns().data()];
    column.cells = select(levels->levels(), levels->codes());
    column.is_categorical = true;
    add_notice(notices, DiagnosticCode::covariate_encoded, "covariates",
               "Adjusted for '{}' as categorical, with {} levels.", name, levels->level_count());
  }
  return {metadata.sample_ids(), std::move(columns)};
}

/// The design matrix of the columns `names`, without an intercept.
template <Double Scalar = double>
BasicMatrix<Scalar> encode_covariates(const Metadata& metadata, const std::vector<std::string>& names) {
  BasicMatrix<Scalar> columns(std::ssize(metadata.sample_ids()), 0);
  for (const std::string& name : names)
    columns = join_columns<Scalar>(columns, encode_trait(metadata.trait(name)));
  return columns;
}

/// Whether the columns `names` leave `trait` no residual variation.
template <Double Scalar = double>
bool is_trait_determined(const Metadata& metadata, const std::string& trait, const Ids& names) {
  BasicMatrix<Scalar> residuals = subtract_column_minima(encode_trait(metadata.trait(trait)));
  const Index sample_count = residuals.rows();
  const BasicMatrix<Scalar> nuisance = join_columns<Scalar>(
      BasicMatrix<Scalar>::Ones(sample_count, 1),
      expand_covariates<Scalar>(encode_covariates<Scalar>(metadata, names), sample_count));
  orthonormalise<Scalar>(compute_orthonormal_basis<Scalar>(nuisance), residuals);
  return residuals.isZero(0);
}

/// Throws `confounded` if the columns `names` determine `trait`, and names the column that does so alone, if
/// there is one.
template <Double Scalar = double>
void require_unconfounded(const Metadata& metadata, const std::string& trait, const Ids& names) {
  const auto determine_trait = [&](const Ids& columns) {
    return is_trait_determined<Scalar>(metadata, trait, columns);
  };
  if (names.empty() || !determine_trait(names)) return;
  const auto single =
      std::ranges::find_if(names, [&](const std::string& name) { return determine_trait({name}); });
  throw_input_error(DiagnosticCode::confounded, "covariates",
                    "{} the trait '{}', so their effects cannot be separated. Remove {} from `covariates`",
                    single != names.end()
                        ? std::format("covariate '{}' determines", *single)
                        : std::format("covariates {} together determine", format_quoted_list(names)),
                    trait, single != names.end() ? "it" : "at least one");
}

}  // namespace lichen::detail
