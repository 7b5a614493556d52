#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <lichen/data/ranks.hpp>
#include <lichen/report/display_names.hpp>
#include <lichen/report/sample_figures.hpp>

namespace lichen::detail::report {

/// Each sample's height within a strip: in its group's band, or by the rank of its number.
inline Vector compute_strip_heights(const Trait& trait) {
  if (const Vector* numbers = std::get_if<Vector>(&trait))
    return (compute_mid_ranks(*numbers).array() - 0.5) / static_cast<double>(numbers->size());
  const auto& groups = std::get<Labels>(trait);
  Vector heights(groups.size());
  for (Index i = 0; i < groups.size(); ++i)
    heights[i] = 1 - (static_cast<double>(groups.codes()[i]) + 0.2 + 0.6 * compute_jitter(i)) /
                         static_cast<double>(groups.level_count());
  return heights;
}

/// The relative abundances of `features`, which are columns of `data.study.counts()`, by the trait.
inline Html make_abundance_figure(const Dataset& data, const Indices& features, Ids names) {
  const Matrix abundances =
      transform_tables(data.study, Transform::relative).transposed().select_rows(features).dense();
  const double min_power =
      std::min(std::floor(std::log10((abundances.array() > 0).select(abundances, 1.0).minCoeff())), -2.0);
  Plot plot = make_trait_plot(data);
  plot.x_label = std::format("% of the sample's reads{} (log scale)",
                             data.study.tables.size() > 1 ? " in that table" : "");
  plot.x_tick_labels = {"0"};
  for (long power = std::lround(min_power); power <= 0; ++power)
    plot.x_tick_labels.push_back(std::format("{:g}", std::pow(10, power + 2)));
  const Vector heights = compute_strip_heights(data.trait);
  const Indices plotted = select_plotted_samples(abundances.cols(), 500);
  for (Index row = 0; row < abundances.rows(); ++row) {
    names[row] += std::format(", in {} of {}", (abundances.row(row).array() > 0).count(), abundances.cols());
    for (const Index i : plotted) {
      const double x = abundances(row, i) > 0 ? 1 + std::log10(abundances(row, i)) - min_power
                                              : 0.4 * compute_jitter(i * i);
      add_sample(plot, data, i, {x, static_cast<double>(row) + heights[i]});
    }
  }
  return make_figure(draw_strips(plot, names),
                     std::format("Each point is a sample. Samples that lack the feature "
                                 "are gathered at 0, and each name says "
                                 "how many have it. {}{}",
                                 plot.colour_label.empty() ? "Each group has its own band."
                                                           : "Higher points have a higher trait.",
                                 describe_subset(plotted, abundances.cols())),
                     "top-features");
}

}  // namespace lichen::detail::report
