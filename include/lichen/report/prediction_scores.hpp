#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <lichen/report/figure.hpp>
#include <lichen/report/heat_map.hpp>
#include <lichen/report/table.hpp>
#include <lichen/stats/prediction_scores.hpp>

namespace lichen::detail::report {

/// A row for each element of one list of each class.
template <std::copyable Item>
std::vector<Item> gather_class_rows(const PredictionScores& scores, std::vector<Item> ClassScores::* list,
                                    ResultTable& table) {
  Ids names;
  std::vector<Item> rows;
  for (const ClassScores& entry : scores.classes) {
    rows.append_range(entry.*list);
    names.resize(rows.size(), entry.name);
  }
  table.add_column("class", names);
  return rows;
}

/// "calibration" and, for classes, "classes", "roc" and "confusion".
inline std::vector<ResultTable> make_score_tables(const PredictionScores& scores) {
  ResultTable calibration{"calibration"};
  const std::vector<CalibrationBin> bins =
      scores.classes.empty() ? scores.calibration
                             : gather_class_rows(scores, &ClassScores::calibration, calibration);
  calibration.add_column("samples", bins, &CalibrationBin::sample_count)
      .add_column("predicted", bins, &CalibrationBin::predicted)
      .add_column("observed", bins, &CalibrationBin::observed);
  if (scores.classes.empty()) return {calibration};
  ResultTable classes{"classes"};
  classes.add_column("class", scores.classes, &ClassScores::name)
      .add_column("samples", scores.classes, &ClassScores::sample_count)
      .add_column("auc", scores.classes, &ClassScores::auc)
      .add_column("auc_low", scores.classes, [](const ClassScores& entry) { return entry.auc_interval.low; })
      .add_column("auc_high", scores.classes,
                  [](const ClassScores& entry) { return entry.auc_interval.high; })
      .add_column("average_precision", scores.classes, &ClassScores::average_precision);
  ResultTable roc{"roc"};
  const std::vector<RocPoint> points = gather_class_rows(scores, &ClassScores::curve, roc);
  roc.add_column("threshold", points, &RocPoint::threshold)
      .add_column("false_positive_rate", points, &RocPoint::false_positive_rate)
      .add_column("true_positive_rate", points, &RocPoint::true_positive_rate)
      .add_column("precision", points, &RocPoint::precision);
  ResultTable confusion{"confusion"};
  confusion.add_column("observed", scores.class_names);
  for (std::size_t k = 0; k < scores.class_names.size(); ++k)
    confusion.add_column("predicted_" + scores.class_names[k], scores.confusion,
                         [&](const Indices& row) { return row[k]; });
  return {classes, roc, calibration, confusion};
}

/// At most about 500 of the points, with the last.
inline std::vector<Point> thin_curve(const std::vector<Point>& points) {
  const std::size_t stride = points.size() / 500 + 1;
  std::vector<Point> kept;
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (k % stride == 0 || k + 1 == points.size()) kept.push_back(points[k]);
  }
  return kept;
}

inline Series make_calibration_series(std::string name, const std::vector<CalibrationBin>& bins) {
  Series series{std::move(name), Mark::line_and_points};
  for (const CalibrationBin& bin : bins)
    series.points.push_back({bin.predicted, bin.observed, format_count(bin.sample_count, "sample")});
  return series;
}

inline Html make_confusion_figure(const PredictionScores& scores) {
  HeatMap map{.row_names = scores.class_names,
              .column_names = scores.class_names,
              .legend_label = "Samples",
              .shows_values = true,
              .row_label = "Observed",
              .column_label = "Predicted"};
  for (const Indices& row : scores.confusion) map.values.emplace_back(row.begin(), row.end());
  return make_figure(draw_heat_map(map),
                     "The confusion matrix. Each sample is assigned its most probable class.", "confusion");
}

/// The ROC, precision-recall and calibration plots and the confusion matrix, for classes.
inline Html make_class_score_figures(const PredictionScores& scores) {
  const auto make_unit_plot = [](std::string x_label, std::string y_label) {
    return Plot{
        .x_label = std::move(x_label), .y_label = std::move(y_label), .x_limits = {0, 1}, .y_limits = {0, 1}};
  };
  Plot roc = make_unit_plot("False positive rate", "True positive rate");
  Plot precision = make_unit_plot("Recall", "Precision");
  Plot calibration = make_unit_plot("Predicted probability", "Observed frequency");
  roc.reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "chance"}};
  calibration.reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "perfect calibration"}};
  for (const ClassScores& entry : scores.classes) {
    std::vector<Point> rates;
    std::vector<Point> steps;
    double recall = 0;
    for (const RocPoint& point : entry.curve) {
      rates.push_back({point.false_positive_rate, point.true_positive_rate});
      if (point.true_positive_rate == recall) continue;
      steps.push_back({std::exchange(recall, point.true_positive_rate), point.precision});
      steps.push_back({recall, point.precision});
    }
    const std::string name = truncate_middle(entry.name, 24);
    roc.series.push_back({std::format("{} (AUC {:.2f})", name, entry.auc), Mark::line, thin_curve(rates)});
    precision.series.push_back(
        {std::format("{} (AP {:.2f})", name, entry.average_precision), Mark::line, thin_curve(steps)});
    calibration.series.push_back(make_calibration_series(name, entry.calibration));
  }
  if (scores.class_names.size() == 2) {
    // The first class's curves mirror the second's.
    for (Plot* plot : {&roc, &calibration}) {
      plot->series.erase(plot->series.begin());
      plot->series[0].colour = svg::get_category_colour(1);
    }
  }
  return make_figure_pair(
             make_figure(draw_plot(roc), "The ROC curve of a class against the other samples.", "roc"),
             make_figure(draw_plot(precision),
                         "Precision against recall. By chance, the average precision (AP) is the class's "
                         "fraction of the samples.",
                         "precision-recall")) +
         make_figure_pair(make_figure(draw_plot(calibration),
                                      "Calibration. Each point is a bin of samples with similar predictions.",
                                      "calibration"),
                          make_confusion_figure(scores));
}

/// The figures of make_score_tables. `trait` names a numeric trait.
inline Html make_score_figures(const PredictionScores& scores, const std::string& trait) {
  if (!scores.classes.empty()) return make_class_score_figures(scores);
  return make_figure(
      draw_plot({.x_label = "Predicted " + trait,
                 .y_label = "Mean measured " + trait,
                 .series = {make_calibration_series("", scores.calibration)},
                 .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "perfect calibration"}}}),
      "Calibration. Each point is a bin of samples with similar predictions.", "calibration");
}

}  // namespace lichen::detail::report
