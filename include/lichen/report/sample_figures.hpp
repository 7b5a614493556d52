#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <variant>

#include <lichen/analysis/kernel_test.hpp>
#include <lichen/report/row_plots.hpp>

// Figures with a point for each sample.

namespace lichen::detail::report {

/// " A random 500 of the 900 samples are shown.", or an empty string.
inline std::string describe_subset(const Indices& plotted, Index sample_count) {
  return std::ssize(plotted) == sample_count
             ? ""
             : std::format(" A random {} of the {} samples are shown.", plotted.size(), sample_count);
}

/// A low-discrepancy sequence in [0, 1).
inline double compute_jitter(Index sample) {
  return std::fmod(0.618034 * static_cast<double>(sample + 1), 1.0);
}

/// An empty plot whose points `add_sample` colours by the trait. A group has the same colour in every plot.
inline Plot make_trait_plot(const Dataset& data) {
  const Labels* groups = std::get_if<Labels>(&data.trait);
  if (groups == nullptr) return {.series = {Series{}}, .colour_label = data.design.trait};
  if (groups->levels().size() > svg::palette.size()) return {.series = {Series{}}};
  Plot plot;
  for (const std::string& name : groups->levels()) plot.series.push_back({name});
  return plot;
}

inline void add_sample(Plot& plot, const Dataset& data, Index sample, Point point) {
  const Labels* groups = std::get_if<Labels>(&data.trait);
  if (groups == nullptr) point.colour_value = std::get<Vector>(data.trait)[sample];
  plot.series[groups != nullptr && plot.series.size() > 1 ? groups->codes()[sample] : 0].points.push_back(
      std::move(point));
}

/// Box plots with a point for each sample, or a scatter plot if the trait is a number.
inline Html draw_values_by_trait(const Trait& trait, const std::string& trait_name, const Vector& values,
                                 const std::string& label) {
  const Indices plotted = select_plotted_samples(values.size());
  if (const Vector* numbers = std::get_if<Vector>(&trait)) {
    Plot plot{.x_label = trait_name, .y_label = label, .series = {Series{}}};
    for (const Index i : plotted) plot.series[0].points.push_back({(*numbers)[i], values[i]});
    return draw_plot(plot);
  }
  const auto& groups = std::get<Labels>(trait);
  Plot plot{.x_label = label};
  std::vector<std::vector<double>> box_values(groups.levels().size());
  for (Index i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) box_values[groups.codes()[i]].push_back(values[i]);
  }
  Ids names = groups.levels();
  for (std::size_t level = 0; level < names.size(); ++level) {
    names[level] += std::format(" (n = {})", box_values[level].size());
    plot.series.push_back({.colour = svg::get_category_colour(level)});
  }
  for (const Index i : plotted) {
    const Index level = groups.codes()[i];
    plot.series[level].points.push_back({values[i], static_cast<double>(level) + compute_jitter(i)});
  }
  return draw_strips(plot, names, box_values);
}

/// `values` has an element for each sample of `data`. `name` is the stem of the figure's file.
inline Html make_trait_figure(const Dataset& data, const Vector& values, const std::string& label,
                              std::string_view name) {
  return make_figure(
      draw_values_by_trait(data.trait, data.design.trait, values, label),
      std::format(
          "{} by '{}'. Each point is a sample.{}{}", label, data.design.trait,
          std::holds_alternative<Labels>(data.trait)
              ? " Boxes show the median and quartiles, and whiskers reach up to 1.5 interquartile ranges."
              : "",
          describe_subset(select_plotted_samples(values.size()), values.size())),
      name);
}

/// Out-of-fold predictions against the trait. The last column is a number, or the probability of the second
/// class.
inline Html make_prediction_figure(const Dataset& data, const Matrix& predictions,
                                   const std::string& note = {}) {
  const Index column = predictions.cols() - 1;
  const Indices plotted = select_plotted_samples(predictions.rows());
  const std::string caption =
      std::format("Each point is a sample, predicted by a model fitted without {}{}{}",
                  data.subjects ? "any sample of its subject." : "it.", note,
                  describe_subset(plotted, predictions.rows()));
  if (const Labels* groups = std::get_if<Labels>(&data.trait)) {
    Plot plot = make_trait_plot(data);
    plot.x_label = std::format("Predicted probability of '{}'", groups->levels()[1]);
    plot.x_limits = {0, 0.5, 1};
    for (const Index i : plotted)
      add_sample(plot, data, i,
                 {predictions(i, column), static_cast<double>(groups->codes()[i]) + compute_jitter(i)});
    return make_figure(draw_strips(plot, groups->levels()), caption, "held_out");
  }
  Plot plot{.x_label = "Measured " + data.design.trait,
            .y_label = "Predicted " + data.design.trait,
            .series = {Series{}},
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "perfect prediction"}}};
  for (const Index i : plotted)
    plot.series[0].points.push_back({std::get<Vector>(data.trait)[i], predictions(i, column)});
  return make_figure(draw_plot(plot), caption, "held_out");
}

}  // namespace lichen::detail::report
