#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/compositional.hpp>
#include <lichen/report/display_names.hpp>
#include <lichen/report/options.hpp>
#include <lichen/report/table.hpp>

namespace lichen {
namespace detail::report {

inline ResultTable make_link_table(std::string name, const LinkSelection& selection, const Ids& responses) {
  const Links& links = selection.links;
  const std::vector<Link> ranked = links.rank_by_probability();
  ResultTable table{std::move(name)};
  const auto add_values = [&](std::string column, const Matrix& values) {
    table.add_column(std::move(column), ranked, [&](const Link& link) {
      return values.size() == 0 ? std::numeric_limits<double>::quiet_NaN()
                                : values(link.feature, link.response);
    });
  };
  table.add_column("response", ranked, [&](const Link& link) { return responses[link.response]; });
  table.add_column("feature", ranked, [&](const Link& link) { return selection.predictors[link.feature]; });
  add_values("probability", links.probability);
  add_values("effect", links.effect);
  add_values("sd", links.sd);
  table.add_column("fdr", ranked, &Link::false_discovery_rate);
  Matrix is_selected = Matrix::Zero(links.probability.rows(), links.probability.cols());
  for (const Link& link : selection.selected) is_selected(link.feature, link.response) = 1;
  add_values("selected", is_selected);
  add_values("range", links.range);
  add_values("effective_size", links.effective_size);
  add_values("r_hat", links.r_hat);
  return table;
}

inline ResultTable make_response_table(const CompositionalAnalysisResult& result) {
  const Indices indices = all_indices(std::ssize(result.responses));
  const Matrix& r_hat = result.taxa.links.r_hat;
  return ResultTable{"responses"}
      .add_column("response", result.data.names.responses)
      .add_column("any_taxon", result.fit.any_taxon_probability())
      .add_column(
          "transform", result.responses,
          [](const ResponseSummary& response) { return response_transform_names[response.transform]; })
      .add_column("samples", result.responses, &ResponseSummary::sample_count)
      .add_column("r_squared", result.responses, &ResponseSummary::r_squared)
      .add_column("taxon_links", indices,
                  [&](Index t) { return std::ranges::count(result.taxa.selected, t, &Link::response); })
      .add_column(
          "associations", indices,
          [&](Index t) {
            return (result.associations.q_value.col(t).array() <= result.false_discovery_rate).count();
          })
      .add_column("r_hat", indices, [&](Index t) {
        return r_hat.size() == 0 ? std::numeric_limits<double>::quiet_NaN() : r_hat.col(t).maxCoeff();
      });
}

/// The pairs of a taxon and a response in ascending order of p-value, with the untested ones last.
inline std::vector<Link> rank_associations(const Associations& associations) {
  const Matrix& p_values = associations.p_value;
  Vector keys = p_values.reshaped();
  for (double& key : keys) key = std::isnan(key) ? 2 : key;
  std::vector<Link> pairs;
  pairs.reserve(keys.size());
  for (const Index i : rising_order(keys)) pairs.push_back({i % p_values.rows(), i / p_values.rows()});
  return pairs;
}

inline ResultTable make_association_table(const CompositionalAnalysisResult& result) {
  const std::vector<Link> pairs = rank_associations(result.associations);
  const CompositionalNames& names = result.data.names;
  ResultTable table{"associations"};
  const auto add_values = [&](std::string column, const Matrix& values) {
    table.add_column(std::move(column), pairs,
                     [&](const Link& pair) { return values(pair.feature, pair.response); });
  };
  table.add_column("response", pairs, [&](const Link& pair) { return names.responses[pair.response]; });
  table.add_column("feature", pairs, [&](const Link& pair) { return names.taxa[pair.feature]; });
  add_values("correlation", result.associations.correlation);
  add_values("p_value", result.associations.p_value);
  add_values("q_value", result.associations.q_value);
  table.add_column("samples", pairs,
                   [&](const Link& pair) { return result.responses[pair.response].sample_count; });
  return table;
}

inline ResultTable make_adjustment_table(const Matrix& effects, const CompositionalNames& names) {
  const Indices cells = all_indices(effects.size());
  const Index count = effects.rows();
  return ResultTable{"adjustments"}
      .add_column("response", cells, [&](Index i) { return names.responses[i / count]; })
      .add_column("feature", cells,
                  [&](Index i) { return i % count == 0 ? "(intercept)" : names.adjustments[i % count - 1]; })
      .add_column("effect", cells, [&](Index i) { return effects(i % count, i / count); });
}

inline ResultTable make_elbo_table(const std::vector<std::vector<double>>& traces) {
  std::vector<double> orders;
  std::vector<double> sweeps;
  std::vector<double> values;
  for (std::size_t order = 0; order < traces.size(); ++order) {
    values.append_range(traces[order]);
    orders.resize(values.size(), static_cast<double>(order + 1));
    for (std::size_t sweep = 1; sweep <= traces[order].size(); ++sweep)
      sweeps.push_back(static_cast<double>(sweep));
  }
  return {"elbo", {{"order", orders}, {"sweep", sweeps}, {"elbo", values}}};
}

/// The first `max_count` distinct values of a field of the links, in ascending order.
inline Indices collect_distinct(const std::vector<Link>& links, Index Link::* field, std::size_t max_count) {
  std::set<Index> values;
  for (const Link& link : links) {
    if (values.size() < max_count) values.insert(link.*field);
  }
  return {values.begin(), values.end()};
}

inline std::string describe_link_count(const LinkSelection& selection, std::string_view singular,
                                       std::string_view plural) {
  const std::size_t count =
      collect_distinct(selection.selected, &Link::feature, selection.predictors.size()).size();
  if (count == 0) return std::format("no single {} is clearly linked to a response", singular);
  const std::string links = format_count(std::ssize(selection.selected), "link");
  if (selection.predictors.size() == 1) return std::format("the {} has {} to the responses", singular, links);
  return std::format("{} of the {} {} {} {} to the responses", count, selection.predictors.size(), plural,
                     count == 1 ? "has" : "have", links);
}

inline std::string describe_largest_effects(const LinkSelection& taxa, const Ids& responses) {
  const auto get_effect = [&](const Link& link) {
    return taxa.links.standardised_effect(link.feature, link.response);
  };
  std::vector<Link> links = taxa.selected;
  std::ranges::sort(links, {}, [&](const Link& link) { return -std::abs(get_effect(link)); });
  const Ids names = abbreviate_ids(taxa.predictors);
  Ids phrases;
  for (const Link& link : links) {
    if (phrases.size() == 3) break;
    phrases.push_back(std::format("{} with {} '{}'", names[link.feature],
                                  get_effect(link) > 0 ? "higher" : "lower", responses[link.response]));
  }
  return std::format("The {}effects of taxa link {}.", links.size() > 3 ? "largest " : "",
                     format_list(phrases));
}

}  // namespace detail::report

/// Every link of each kind, the fit of each response, every association, the fixed effects and the ELBO
/// traces.
inline std::vector<ResultTable> make_tables(const CompositionalAnalysisResult& result) {
  using namespace detail::report;
  const Ids& responses = result.data.names.responses;
  return {make_link_table("taxa", result.taxa, responses),
          make_link_table("covariates", result.covariates, responses),
          make_link_table("residual", result.residual, responses),
          make_response_table(result),
          make_association_table(result),
          make_adjustment_table(result.fit.fixed_effects(), result.data.names),
          make_elbo_table(result.fit.elbo())};
}

/// The number of links of each kind, and the largest effects.
inline Summary make_summary(const CompositionalAnalysisResult& result,
                            const ReportOptions& /*options*/ = {}) {
  using namespace detail;
  const CompositionalNames& names = result.data.names;
  const Index pair_count = std::ssize(result.residual.selected);
  Summary summary{std::format(
      "In {} with {}{}, {}{}.", format_count(result.data.responses.rows(), "sample"),
      format_count(std::ssize(names.responses), "response"),
      names.adjustments.empty() ? "" : ", after adjusting for " + format_list(names.adjustments, "'"),
      report::describe_link_count(result.taxa, "taxon", "taxa"),
      names.covariates.empty()
          ? ""
          : ", and " + report::describe_link_count(result.covariates, "covariate", "covariates"))};
  if (!result.taxa.selected.empty())
    summary.push_back(report::describe_largest_effects(result.taxa, names.responses));
  if (!result.unresolved_responses.empty()) {
    summary.push_back(
        std::format("Some taxa do go with {} (probability above 0.95), but the data cannot say which. "
                    "Merging taxa by rank may help.",
                    format_quoted_list(select(names.responses, result.unresolved_responses))));
  }
  summary.push_back(
      std::format("Tested one at a time, {} of the {} pairs of a taxon and a response {} associated (q-value "
                  "at most {:g}).",
                  result.count_associations(), (!result.associations.p_value.array().isNaN()).count(),
                  result.count_associations() == 1 ? "is" : "are", result.false_discovery_rate));
  if (names.responses.size() > 1) {
    summary.push_back(std::format("Beyond what these explain, {} of responses {} together.",
                                  format_count(pair_count, "pair"), pair_count == 1 ? "varies" : "vary"));
  }
  if (!result.taxa.selected.empty() || !result.covariates.selected.empty() || pair_count > 0)
    summary.push_back(std::format("At most {} of each kind of selected link are expected to be false.",
                                  format_percent(result.false_discovery_rate)));
  return summary;
}

}  // namespace lichen
