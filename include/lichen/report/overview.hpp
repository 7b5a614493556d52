#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <lichen/analysis/overview.hpp>
#include <lichen/report/display_names.hpp>
#include <lichen/report/sample_figures.hpp>
#include <lichen/report/table.hpp>

// Stacked composition bars, and features over time.

namespace lichen {
namespace detail::report {

/// "composition", or "composition-2" for the second table.
inline std::string format_composition_name(std::size_t table_index) {
  return table_index == 0 ? "composition" : std::format("composition-{}", table_index + 1);
}

/// An interval of a number is preceded by its column's name.
inline std::string format_class_name(const SampleClasses& classes, std::size_t index,
                                     const std::string& column) {
  return classes.means.empty() ? classes.names[index]
                               : std::format("{} {}", truncate_middle(column, 40), classes.names[index]);
}

inline ResultTable make_composition_table(const CommunityOverview& overview, std::size_t table_index) {
  const Composition& composition = overview.compositions[table_index];
  Ids samples;
  Ids groups;
  Ids taxa;
  std::vector<double> abundances;
  for (std::size_t g = 0; g < overview.groups.members.size(); ++g) {
    for (const Index i : overview.groups.members[g]) {
      taxa.append_range(composition.taxa);
      abundances.append_range(composition.abundances.row(i));
      if (composition.other_taxon_count > 0) {
        taxa.emplace_back("(other)");
        abundances.push_back(std::max(1 - composition.abundances.row(i).sum(), 0.0));
      }
      samples.resize(taxa.size(), overview.study.sample_ids()[i]);
      groups.resize(taxa.size(), overview.groups.names[g]);
    }
  }
  return {format_composition_name(table_index),
          {{"sample", samples}, {"group", groups}, {"taxon", taxa}, {"relative_abundance", abundances}}};
}

inline ResultTable make_time_course_table(const TimeCourse& course) {
  const std::vector<TimePoint>& points = course.points;
  return ResultTable{"time_course"}
      .add_column("feature", points, [&](const TimePoint& point) { return course.features[point.feature]; })
      .add_column("group", points, [&](const TimePoint& point) { return course.groups.names[point.group]; })
      .add_column("time", points, [&](const TimePoint& point) { return course.times.names[point.time]; })
      .add_column("subjects", points, &TimePoint::subject_count)
      .add_column("mean", points, &TimePoint::mean)
      .add_column("standard_error", points, &TimePoint::standard_error);
}

/// A bar for each row of `fractions`, stacked from the bottom of `area`. One polygon draws a column's
/// segments in all bars, which leaves no gaps and keeps the file small.
inline Html draw_stacked_bars(const Matrix& fractions, const Ids& names, const Box& area) {
  Html marks = svg::draw_rectangle(area.left, area.top, area.right - area.left, area.bottom - area.top,
                                   svg::muted_colour);
  const auto get_x = [&](Index i) {
    return std::lerp(area.left, area.right, static_cast<double>(i) / static_cast<double>(fractions.rows()));
  };
  // Each polygon reaches the baseline, and is covered by those of the columns before it.
  for (Index j = fractions.cols() - 1; j >= 0; --j) {
    svg::Vertices vertices{{area.right, area.bottom}, {area.left, area.bottom}};
    for (Index i = 0; i < fractions.rows(); ++i) {
      const double y = std::lerp(area.bottom, area.top, fractions.row(i).head(j + 1).sum());
      vertices.insert(vertices.end(), {{get_x(i), y}, {get_x(i + 1), y}});
    }
    marks += svg::draw_polygon(vertices, svg::get_category_colour(j), names[j]);
  }
  return marks;
}

/// At most `max_count` of `samples`, ordered by their most abundant taxon and then by its abundance.
inline Indices order_by_dominant_taxon(const Matrix& abundances, const Indices& samples, Index max_count) {
  Indices ordered = select(samples, select_plotted_samples(std::ssize(samples), max_count));
  std::ranges::sort(ordered, {}, [&](Index i) {
    Index taxon = 0;
    const double abundance = abundances.row(i).maxCoeff(&taxon);
    return std::tuple(taxon, -abundance, i);
  });
  return ordered;
}

inline constexpr Index max_composition_bar_count = 300;

inline Html draw_composition(const CommunityOverview& overview, const Composition& composition) {
  constexpr double width = 720;
  const SampleClasses& groups = overview.groups;
  const double panel_height = groups.names.size() > 4 ? 100 : 150;
  const Ids names = composition.rank ? abbreviate_ids(composition.taxa)
                                     : make_feature_labels(overview.study, composition.taxa);
  Axis y({"0", "50", "100"}, {});
  Html marks;
  double top = 0;
  for (std::size_t g = 0; g < groups.names.size(); ++g) {
    const Indices& samples = groups.members[g];
    const svg::TextBlock title(
        std::format("{} (n = {})", format_class_name(groups, g, overview.trait), samples.size()),
        width - 130);
    const Box area{54, top + title.get_height() + 12, width - 50,
                   top + title.get_height() + 12 + panel_height};
    y.set_pixel_range(area.bottom, area.top);
    const Indices plotted =
        order_by_dominant_taxon(composition.abundances, samples, max_composition_bar_count);
    marks += y.draw_vertical({"Relative abundance (%)", panel_height}, area.left, area.right) +
             svg::make_group("name", svg::draw_text(area.left, top + 8 + title.get_height() / 2, title)) +
             svg::draw_text(width - 19, area.top - 11.5, "Mean", "middle") +
             svg::make_group(
                 "marks",
                 draw_stacked_bars(composition.abundances(plotted, Eigen::indexing::all), names, area) +
                     draw_stacked_bars(composition.abundances(samples, Eigen::indexing::all).colwise().mean(),
                                       names, {width - 36, area.top, width - 2, area.bottom}));
    top = area.bottom + 4;
  }
  marks += svg::draw_text(width / 2, top + 10, "Samples, ordered by their most abundant taxon", "middle");
  Legend legend;
  for (std::size_t j = 0; j < names.size(); ++j)
    legend.push_back(make_colour_entry(names[j], svg::get_category_colour(j)));
  if (composition.other_taxon_count > 0)
    legend.push_back(
        make_colour_entry(format_count(composition.other_taxon_count, "other"), svg::muted_colour));
  return make_picture("Stacked bars of relative abundance", legend, {marks, width, top + 18});
}

inline Html make_composition_figure(const CommunityOverview& overview, std::size_t table_index) {
  const Composition& composition = overview.compositions[table_index];
  const bool is_subset = std::ranges::any_of(overview.groups.members, [](const Indices& samples) {
    return std::ssize(samples) > max_composition_bar_count;
  });
  return make_figure(
      draw_composition(overview, composition),
      std::format(
          "The most abundant {}{}, with a bar for each sample and for each group's mean. All reads are "
          "counted, and no feature is filtered out.{}",
          composition.rank ? std::format("taxa at the rank of {}", rank_names[*composition.rank])
                           : "features",
          overview.compositions.size() > 1 ? std::format(" in table {}", table_index + 1) : "",
          is_subset ? std::format(" A group shows at most {} random samples.", max_composition_bar_count)
                    : ""),
      format_composition_name(table_index));
}

inline Plot make_time_plot(const TimeCourse& course, Index feature, const std::string& trait) {
  const std::vector<double>& means = course.times.means;
  const auto group_count = static_cast<double>(course.groups.names.size());
  const auto last_index = static_cast<double>(course.times.names.size() - 1);
  Plot plot{.x_label = course.column,
            .y_label = "Relative abundance (%)",
            .y_limits = {0},
            .width = 350,
            .area_height = 160};
  if (means.empty()) {
    for (const std::string& name : course.times.names)
      plot.x_tick_labels.push_back(truncate_middle(name, 16));
    plot.x_limits = {-0.25, last_index + 0.25};
  }
  for (std::size_t g = 0; g < course.groups.names.size(); ++g)
    plot.series.push_back({format_class_name(course.groups, g, trait), Mark::line_and_points});
  // Groups are offset, so that their intervals do not overlap.
  const double offset = (means.empty() ? last_index : means.back() - means.front()) * 0.04 / group_count;
  for (const TimePoint& point : course.points) {
    if (point.feature != feature) continue;
    const double error = point.subject_count > 1 ? point.standard_error : 0;
    plot.series[point.group].points.push_back(
        {.x = (means.empty() ? static_cast<double>(point.time) : means[point.time]) +
              offset * (static_cast<double>(point.group) - (group_count - 1) / 2),
         .y = 100 * point.mean,
         .tooltip = std::format("n = {}", point.subject_count),
         .low = 100 * std::max(point.mean - error, 0.0),
         .high = 100 * (point.mean + error)});
  }
  return plot;
}

/// A panel for each feature, in two columns.
inline Html make_time_course_figure(const CommunityOverview& overview, const TimeCourse& course) {
  const Ids names = make_feature_labels(overview.study, course.features);
  svg::Drawing grid;
  Legend legend;
  for (std::size_t first = 0; first < names.size(); first += 2) {
    const double top = grid.height;
    double title_height = 0;
    for (std::size_t j = first; j < std::min(first + 2, names.size()); ++j)
      title_height = std::max(title_height, svg::TextBlock(names[j], 330).get_height());
    for (std::size_t j = first; j < std::min(first + 2, names.size()); ++j) {
      const PlotLayout layout(make_time_plot(course, static_cast<Index>(j), overview.trait));
      const svg::Drawing panel = draw_plot_body(layout);
      const double left = j == first ? 0 : panel.width + 20;
      const Html title =
          svg::draw_text(panel.width / 2 + 10, -title_height / 2, svg::TextBlock(names[j], 330), "middle");
      grid.marks += svg::make_group("panel", svg::make_group("name", title) + panel.marks, left,
                                    top + title_height + 10);
      grid.width = std::max(grid.width, left + panel.width);
      grid.height = std::max(grid.height, top + title_height + 10 + panel.height);
      legend = layout.make_legend();
    }
  }
  return make_figure(
      make_picture("Relative abundance against " + course.column, legend, grid),
      std::format("The {} features, by '{}'. Each point is a mean over subjects, with its standard error.",
                  course.is_by_abundance ? "most abundant" : "leading", course.column),
      "time_course");
}

/// The figures of `overview`, under a heading.
inline Html make_overview_section(const CommunityOverview& overview) {
  Html html = make_element("h2", "What are the communities made of?");
  for (std::size_t t = 0; t < overview.compositions.size(); ++t) html += make_composition_figure(overview, t);
  return overview.time_course ? html + make_time_course_figure(overview, *overview.time_course) : html;
}

}  // namespace detail::report

/// The composition of each table, and the time course, with a row for each value.
inline std::vector<ResultTable> make_tables(const CommunityOverview& overview) {
  std::vector<ResultTable> tables;
  tables.reserve(overview.compositions.size() + 1);
  for (std::size_t t = 0; t < overview.compositions.size(); ++t)
    tables.push_back(detail::report::make_composition_table(overview, t));
  if (overview.time_course) tables.push_back(detail::report::make_time_course_table(*overview.time_course));
  return tables;
}

}  // namespace lichen
