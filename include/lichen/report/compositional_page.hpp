#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <lichen/linalg/product.hpp>
#include <lichen/report/compositional.hpp>
#include <lichen/report/graph.hpp>
#include <lichen/report/heat_map.hpp>
#include <lichen/report/methods.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/plot.hpp>
#include <lichen/report/references.hpp>

namespace lichen {
namespace detail::report {

inline Html list_selected_links(const LinkSelection& selection, const Ids& responses,
                                const std::string& heading) {
  constexpr std::size_t max_row_count = 200;
  if (selection.selected.empty()) return {};
  const Links& links = selection.links;
  const Ids names = links.is_symmetric ? responses : abbreviate_ids(selection.predictors);
  TextTable rows{
      {"Response", heading, "Probability", links.is_symmetric ? "Partial correlation" : "Effect ± sd"}};
  for (const Link& link : selection.selected) {
    if (rows.size() > max_row_count) break;
    const auto format_cell = [&](const Matrix& values) {
      return format_rounded(values(link.feature, link.response));
    };
    rows.push_back({responses[link.response], names[link.feature], format_cell(links.probability),
                    format_cell(links.effect) + (links.is_symmetric ? "" : " ± " + format_cell(links.sd))});
  }
  return make_details(selection.selected.size() > max_row_count
                          ? std::format("The {} most probable links", max_row_count)
                          : "The selected links",
                      make_html_table(rows));
}

inline Html make_link_heat_maps(const LinkSelection& selection, const Ids& responses,
                                std::string_view plural) {
  constexpr std::size_t max_row_count = 25;
  constexpr std::size_t max_column_count = 28;
  // Keeps negligible effects pale when there are no others.
  constexpr double min_saturated_effect = 0.25;
  const std::vector<Link> ranked = selection.links.rank_by_probability();
  const std::size_t linked_count = collect_distinct(selection.selected, &Link::feature, max_row_count).size();
  const Indices rows =
      collect_distinct(ranked, &Link::feature, std::clamp<std::size_t>(linked_count + 4, 10, max_row_count));
  const Indices columns = collect_distinct(ranked, &Link::response, max_column_count);
  const Ids names = select(abbreviate_ids(selection.predictors), rows);
  const auto draw_values = [&](const Matrix& values, const std::string& label, bool is_signed) {
    HeatMap map{{},    names,     select(responses, columns),
                label, is_signed, is_signed ? min_saturated_effect : 1.0};
    for (const Index row : rows) {
      map.values.emplace_back();
      for (const Index column : columns) map.values.back().push_back(values(row, column));
    }
    return draw_heat_map(map);
  };
  std::string caption = "The probability of each link.";
  if (rows.size() < selection.predictors.size())
    caption += std::format(" The {} {} with the most probable links are shown.", rows.size(), plural);
  if (columns.size() < responses.size())
    caption +=
        std::format(" Of the responses, the {} with the most probable links are shown.", columns.size());
  const Html probabilities =
      make_figure(draw_values(selection.links.probability, "Probability", false), caption, plural);
  const Html effects = make_figure(
      draw_values(selection.links.standardised_effect, "Standardised effect", true),
      "The effects, averaged over all models, in standard deviations of the response per standard "
      "deviation of the predictor. Red is a rise and blue a fall.",
      std::format("{}-effects", plural));
  return (columns.size() <= 10 ? make_figure_pair(probabilities, effects) : probabilities + effects) +
         make_full_name_table(names, select(selection.predictors, rows));
}

/// Sorts the rows and columns of `values` by its leading singular vectors, so that similar ones are adjacent.
inline std::pair<Indices, Indices> order_by_leading_vectors(const Matrix& values) {
  Vector column_scores = values.row(0).transpose();
  Vector row_scores;
  for (int iteration = 0; iteration < 50; ++iteration) {
    row_scores = compute_product(values, column_scores);
    column_scores = compute_product(values.transpose(), row_scores).normalized();
  }
  return {rising_order(row_scores), rising_order(column_scores)};
}

inline Html make_association_figure(const CompositionalAnalysisResult& result) {
  constexpr std::size_t max_count = 30;
  const Associations& associations = result.associations;
  const std::vector<Link> ranked = rank_associations(associations);
  Indices rows = collect_distinct(ranked, &Link::feature, max_count);
  Indices columns = collect_distinct(ranked, &Link::response, max_count);
  const auto [row_order, column_order] = order_by_leading_vectors(
      generate_matrix<double>(std::ssize(rows), std::ssize(columns), [&](Index i, Index k) {
        const double correlation = associations.correlation(rows[i], columns[k]);
        return std::isnan(correlation) ? 0 : correlation;
      }));
  rows = select(rows, row_order);
  columns = select(columns, column_order);
  HeatMap map{{},
              select(abbreviate_ids(result.data.names.taxa), rows),
              select(result.data.names.responses, columns),
              "Partial Spearman correlation",
              true,
              0.5};
  for (const Index row : rows) {
    map.values.emplace_back();
    map.is_marked.emplace_back();
    for (const Index column : columns) {
      map.values.back().push_back(associations.correlation(row, column));
      map.is_marked.back().push_back(associations.q_value(row, column) <= result.false_discovery_rate);
    }
  }
  map.mark_label = std::format("q ≤ {:g}", result.false_discovery_rate);
  return make_figure(
      draw_heat_map(map),
      std::format("The adjusted rank correlation of each taxon's relative abundance with each "
                  "response, for the {} taxa and {} with the smallest p-values. A dot marks a "
                  "q-value of at most {:g}.",
                  rows.size(), format_count(std::ssize(columns), "response"), result.false_discovery_rate),
      "associations");
}

inline std::string describe_compositional_methods(const CompositionalAnalysisResult& result) {
  const CompositionalData& data = result.data;
  Ids adjustments;
  adjustments.reserve(data.recipe.adjustments.size() + 2);
  for (const CovariateRecipe& adjustment : data.recipe.adjustments)
    adjustments.push_back('\'' + adjustment.name + '\'');
  if (data.log_depths.cols() > 0) adjustments.emplace_back("a spline of log sequencing depth");
  if (data.subjects) adjustments.emplace_back("a random intercept for each subject");
  const auto log_count =
      std::ranges::count(result.responses, ResponseTransform::log, &ResponseSummary::transform);
  std::string text;
  for (const Diagnostic& notice : data.notices) {
    if (notice.code == DiagnosticCode::rarefied || notice.code == DiagnosticCode::depths_matched)
      text += notice.message + ' ';
  }
  if (log_count > 0) {
    text += std::format(
        "{} of the {} responses were log-transformed, with half the smallest positive value for "
        "zeros. ",
        log_count, result.responses.size());
  }
  if (data.responses.hasNaN()) text += "Each response was analysed in the samples in which it was measured. ";
  if (std::ranges::contains(result.notices, DiagnosticCode::responses_dropped, &Diagnostic::code))
    text += "Columns that were not numeric or that varied in fewer than 5 samples were excluded. ";
  if (std::ranges::contains(result.notices, DiagnosticCode::responses_winsorized, &Diagnostic::code))
    text += "Values more than one interdecile range beyond the deciles were winsorized. ";
  text += std::format(
      "The responses were regressed {} on the log abundances of {} taxa, with effects that sum to zero (Lin "
      "et "
      "al. 2014), under spike-and-slab priors and with a sparse residual covariance (Lewin and Scott 2020). "
      "The "
      "posterior was found by variational Bayes{}. Links with a probability above a half, on which fits from "
      "different starts agreed, were selected at a Bayesian false discovery rate of {}. Each taxon was also "
      "tested against each response by a partial Spearman correlation with a robust variance{}, and p-values "
      "were adjusted over all pairs (Benjamini and Hochberg 1995). ",
      result.is_joint ? "jointly" : "separately", data.names.taxa.size(),
      result.fit.sampler() ? " and then Gibbs sampling" : "", format_percent(result.false_discovery_rate),
      data.names.covariates.empty() ? "" : ", given the covariates");
  if (!adjustments.empty()) {
    text +=
        std::format("{} adjusted for {}. ", result.is_joint ? "The correlations were" : "Both analyses were",
                    format_list(adjustments));
  }
  return text +
         std::format("The regression used {}{}.",
                     data.recipe.transform == Transform::none ? "the table's values" : "centred log-ratios",
                     describe_zero_replacement(data.recipe.transform));
}

inline Html make_residual_figure(const LinkSelection& residual) {
  constexpr std::size_t max_node_count = 100;
  const Ids& names = residual.predictors;
  const bool shows_all = names.size() <= 30;
  Indices nodes = shows_all ? all_indices(std::ssize(names)) : Indices{};
  const auto find_or_add_node = [&](Index response) {
    const auto index = static_cast<std::size_t>(std::ranges::find(nodes, response) - nodes.begin());
    if (index == nodes.size()) nodes.push_back(response);
    return index;
  };
  std::vector<Edge> edges;
  for (const Link& link : residual.selected) {
    if (nodes.size() >= max_node_count || edges.size() >= 5 * max_node_count) break;
    const double correlation = residual.links.effect(link.feature, link.response);
    edges.push_back(
        {find_or_add_node(link.response), find_or_add_node(link.feature), correlation,
         std::format("{}, {}: {}", names[link.response], names[link.feature], format_rounded(correlation))});
  }
  if (edges.empty()) return make_paragraph("No pair of responses clearly does.");
  return make_figure(draw_graph(select(names, nodes), edges),
                     std::format("Lines join responses that vary together once the predictors and the other "
                                 "responses are allowed for. "
                                 "The thicker a line, the larger the partial correlation.{}{}",
                                 shows_all ? "" : " Responses with no line are left out.",
                                 edges.size() < residual.selected.size()
                                     ? std::format(" The {} most probable lines are shown.", edges.size())
                                     : ""),
                     "residual");
}

inline Html make_convergence_section(const CompositionalFit& fit) {
  Plot plot{.x_label = "Sweep", .y_label = "Evidence lower bound (ELBO)"};
  for (const std::vector<double>& trace : fit.elbo()) {
    plot.series.push_back({std::format("Fit {}", plot.series.size() + 1), Mark::line});
    for (std::size_t i = 0; i < trace.size(); ++i)
      plot.series.back().points.push_back({static_cast<double>(i + 1), trace[i]});
  }
  const std::optional<SamplerSummary>& sampler = fit.sampler();
  return make_element("h2", "Did the fit converge?") +
         make_figure(draw_plot(plot),
                     "The evidence lower bound of each variational fit, over all responses. It should "
                     "climb, step up after the five "
                     "warm-up sweeps, and level off. The fluctuation is Monte Carlo noise.",
                     "elbo") +
         make_paragraph(
             sampler
                 ? std::format(
                       "Gibbs sampling then gave the figures above, from up to {} scans of each response. "
                       "Over all probabilities and effects the "
                       "largest R-hat is {} (up to 1.1 is acceptable), and the "
                       "smallest effective sample size is {}.",
                       sampler->scan_count, format_rounded(sampler->max_r_hat),
                       std::llround(sampler->min_effective_size))
                 : "The figures are those of the variational fit, whose probabilities are "
                   "approximate and whose standard "
                   "deviations are too small.");
}

}  // namespace detail::report

/// A page with the links as heat maps, the residual graph, convergence and methods.
inline std::string render_html_report(const CompositionalAnalysisResult& result,
                                      const ReportOptions& options = {}) {
  using namespace detail::report;
  const Ids& responses = result.data.names.responses;
  Html html = make_element("h2", "Which taxa go with which response?");
  html += make_paragraph(
      "Counts tell only how abundant taxa are against each other, so a response's effects sum to zero: it "
      "follows the balance of "
      "the red taxa against the blue ones. A link is an association, and need not be a cause.");
  html += make_link_heat_maps(result.taxa, responses, "taxa") +
          list_selected_links(result.taxa, responses, "Taxon");
  html += make_element("h2", "Which pairs are associated?") + make_association_figure(result);
  if (!result.covariates.predictors.empty()) {
    html += make_element("h2", "Which covariates do?") +
            make_link_heat_maps(result.covariates, responses, "covariates") +
            list_selected_links(result.covariates, responses, "Covariate");
  }
  if (responses.size() > 1) {
    html += make_element("h2", "Which responses still vary together?") +
            make_residual_figure(result.residual) + list_selected_links(result.residual, responses, "With");
  }
  html += make_convergence_section(result.fit);
  html += make_methods_section(
      {join_sentences({describe_software(result.preparation.seed),
                       join_sentences(list_preparation_steps({.notices = result.data.notices},
                                                             result.preparation, options))}),
       describe_compositional_methods(result)});
  return make_analysis_page("What goes with each response?", make_summary(result), result.notices, html,
                            options);
}

}  // namespace lichen
