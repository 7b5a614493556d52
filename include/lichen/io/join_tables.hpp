#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/table.hpp>
#include <lichen/io/join.hpp>

namespace lichen::detail {

/// Throws if `table` has no samples or features, an empty ID or a value that is not finite. `source` names
/// it.
template <Double Scalar = double>
void require_valid_table(const FeatureTable& table, std::string_view source) {
  const BasicSparseMatrix<Scalar>& values = table.values();
  require(values.rows() > 0 && values.cols() > 0, DiagnosticCode::empty_input, "tables",
          "{} has {} samples and {} features, expected at least 1 of each", source, values.rows(),
          values.cols());
  for (const Ids* ids : {&table.sample_ids(), &table.feature_ids()}) {
    const Index empty_id = std::find(ids->begin(), ids->end(), std::string_view()) - ids->begin();
    require(empty_id == std::ssize(*ids), DiagnosticCode::missing_id, "tables", "{}: {} {} has an empty ID",
            source, std::string_view(ids == &table.sample_ids() ? "sample" : "feature"), empty_id + 1);
  }
  for (Index row = 0; row < values.rows(); ++row) {
    for (typename BasicSparseMatrix<Scalar>::InnerIterator entry(values, row); entry; ++entry) {
      if (std::isfinite(entry.value())) continue;
      throw_input_error(DiagnosticCode::not_finite, "tables",
                        "{}: feature '{}' has the value {:g} in sample '{}', expected a finite number",
                        source, table.feature_ids()[entry.col()], entry.value(), table.sample_ids()[row]);
    }
  }
}

template <Deferred = void>
void sort_features(FeatureTable& table) {
  if (!std::is_sorted(table.feature_ids().begin(), table.feature_ids().end()))
    table = table.select_features(argsort_ids(table.feature_ids()));
}

/// Removes the features that `source` lacks. Throws if any of them has reads, unless `drop_unmatched`. `item`
/// is what `source` provides for a feature, such as "sequence".
template <Double Scalar = double>
void keep_matched_features(FeatureTable& table, const IdSource& source, std::string_view item,
                           bool drop_unmatched, Notices& notices) {
  const Ids& ids = table.feature_ids();
  const IdIndex index = make_id_index(source.ids);
  const Indices matched = find_indices(std::ssize(ids), [&](Index j) { return index.contains(ids[j]); });
  if (matched.size() == ids.size()) return;
  const auto describe_missing = [&](const Ids& missing) {
    return std::format("{} has no {} for {}: {}", source.name, item,
                       format_count(std::ssize(missing), "feature"),
                       format_with_near_matches(missing, subtract_ids(source.ids, ids)));
  };
  if (matched.empty()) {
    throw_input_error(DiagnosticCode::disjoint_ids, source.parameter,
                      "{}. Use the table's IDs in place of its own, such as {}", describe_missing(ids),
                      format_quoted_list(source.ids, 3));
  }

  const BasicSparseMatrix<Scalar>& values = table.values();
  std::vector<bool> has_reads(ids.size());
  for (Index k = 0; k < values.nonZeros(); ++k) has_reads[values.innerIndexPtr()[k]] = true;
  const Ids unmatched = select(
      ids, find_indices(std::ssize(ids), [&](Index j) { return has_reads[j] && !index.contains(ids[j]); }));
  if (!unmatched.empty()) {
    if (!drop_unmatched) {
      throw_input_error(DiagnosticCode::unmatched_ids, source.parameter,
                        "{}. Add them, or exclude these features with `drop_unmatched`",
                        describe_missing(unmatched));
    }
    add_notice(notices, DiagnosticCode::features_dropped, source.parameter,
               "Excluded {} with no {} in {}: {}.", format_count(std::ssize(unmatched), "feature"), item,
               source.name, format_quoted_list(unmatched));
  }
  table = table.select_features(matched);
}

/// Prefixes each feature ID with the name of its table, as in "fungi:OTU_1", or with the table's number if
/// `table_names` is empty or has duplicates. Returns the prefixes.
template <Double Scalar = double>
Ids prefix_feature_ids(std::vector<FeatureTable>& tables, const Ids& table_names) {
  const bool use_names = !table_names.empty() && !has_duplicate_id(table_names);
  Ids prefixes;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    prefixes.push_back(use_names ? table_names[t] + ':' : std::format("table{}:", t + 1));
    Ids ids = tables[t].feature_ids();
    for (std::string& id : ids) id.insert(0, prefixes.back());
    const BasicSparseMatrix<Scalar>& values = tables[t].values();
    tables[t] = FeatureTable(tables[t].sample_ids(), std::move(ids), values);
  }
  return prefixes;
}

}  // namespace lichen::detail
