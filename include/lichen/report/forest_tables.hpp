#pragma once

#include <string>
#include <vector>

#include <lichen/analysis/forest.hpp>
#include <lichen/report/model_tables.hpp>

namespace lichen {
namespace detail::report {

/// The class in which a feature is highest, or "high" or "low" for a numeric trait. Empty if it is
/// uncorrelated.
inline std::string get_enriched_level(const ForestAnalysisResult& result, Index feature) {
  const auto [level, correlation] = result.ranking->directions[feature];
  if (correlation == 0) return "";
  if (const Labels* labels = std::get_if<Labels>(&result.data.trait)) return labels->levels()[level];
  return correlation > 0 ? "high" : "low";
}

inline ResultTable make_forest_importance_table(const ForestAnalysisResult& result) {
  const ForestRanking& ranking = *result.ranking;
  ResultTable table = make_ranking_table("importance", ranking);
  if (const std::optional<ScorePValues>& significance = ranking.significance) {
    add_ranked_column(table, ranking, "p_value", significance->p_values);
    add_ranked_column(table, ranking, "p_adjusted", significance->adjusted);
    if (significance->familywise)
      add_ranked_column(table, ranking, "p_familywise", *significance->familywise);
  }
  return table.add_column("higher_in", ranking.order, [&](Index i) { return get_enriched_level(result, i); })
      .add_column("correlation", ranking.order, [&](Index i) { return ranking.directions[i].correlation; });
}

inline ResultTable make_stability_table(const ForestRanking& ranking, const RankStability& stability) {
  ResultTable table = make_ranking_table("stability", ranking);
  add_ranked_column(table, ranking, "rank", stability.ranks);
  add_ranked_column(table, ranking, "share_in_top_10", stability.compute_top_fractions(10));
  for (Index r = 0; r < stability.replicate_ranks.cols(); ++r)
    table.add_column(std::format("rank_{}", r + 1), ranking.order,
                     [&](Index i) { return stability.replicate_ranks(i, r); });
  return table;
}

}  // namespace detail::report

/// The ranking, the out-of-fold predictions and the requested checks.
inline std::vector<ResultTable> make_tables(const ForestAnalysisResult& result) {
  using namespace detail::report;
  std::vector<ResultTable> tables;
  if (result.ranking) tables.push_back(make_forest_importance_table(result));
  if (result.validation) tables.push_back(make_out_of_fold_table(result.data, *result.validation));
  if (result.stability) tables.push_back(make_stability_table(*result.ranking, *result.stability));
  if (const std::optional<RankingAgreement>& agreement = result.agreement) {
    tables.emplace_back("agreement").add_column("ranking", agreement->names);
    for (Index j = 0; j < agreement->correlations.cols(); ++j)
      add_matrix_column(tables.back(), agreement->names[j], agreement->correlations, j);
  }
  if (const std::vector<NullRejectionRates>& rows = result.error_rates; !rows.empty()) {
    tables.emplace_back("error_rates")
        .add_column("method", rows, &NullRejectionRates::method)
        .add_column("level", rows, &NullRejectionRates::level)
        .add_column("two_sided", rows, [](const NullRejectionRates& row) { return row.rates.two_sided; })
        .add_column("greater", rows, [](const NullRejectionRates& row) { return row.rates.greater; })
        .add_column("less", rows, [](const NullRejectionRates& row) { return row.rates.less; });
  }
  return tables;
}

}  // namespace lichen
