// Which pixels does a convolutional network use to classify digits as even or odd?
// Ish-Horowicz (2022), chapter 4, section 7: figures 4.14, 4.15 and 4.18.

#include <array>
#include <filesystem>
#include <memory>

#include <lichen/importance/ablation.hpp>
#include <lichen/importance/network_scores.hpp>
#include <lichen/importance/shift.hpp>
#include <lichen/io/idx.hpp>
#include <lichen/nn/network.hpp>
#include <lichen/report/heat_map.hpp>
#include <lichen/stats/correlation_groups.hpp>

#include "studies/output.hpp"
#include "studies/support/digits.hpp"

namespace lichen::studies {
namespace image {
namespace {

struct Settings {
  std::filesystem::path image_path{};
  std::filesystem::path label_path{};
  Index crop_margin = 5;
  Index max_sample_count = 5000;
  Index max_epoch_count = 20;
};

constexpr std::array methods{NetworkScore::rate, NetworkScore::gradient, NetworkScore::gradient_input,
                             NetworkScore::integrated, NetworkScore::mimic};

LabelledImages load_images(const Settings& settings, Seed seed) {
  require(settings.image_path.empty() == settings.label_path.empty(), DiagnosticCode::missing_input,
          settings.image_path.empty() ? "images" : "labels", "give both --images and --labels, or neither");
  if (settings.image_path.empty()) return draw_digits(settings.max_sample_count, seed);
  return crop_images(read_idx_images(settings.image_path, settings.label_path), settings.crop_margin);
}

/// The training set or the test set.
struct Split {
  SampleMatrix x;
  Outcome is_even;
};

Split make_split(const LabelledImages& images, const Indices& rows) {
  Indices is_even = select(images.labels.codes(), rows);
  for (Index& code : is_even) code = 1 - parse_number<Index>(images.labels.levels()[code]).value_or(0) % 2;
  return {Matrix(images.pixels(rows, Eigen::indexing::all)), Labels(is_even)};
}

Html make_pixel_figure(const Vector& values, const ImageShape& shape, const std::string& legend_label,
                       std::string_view caption) {
  HeatMap map{.legend_label = legend_label};
  for (Index row = 0; row < shape.height; ++row)
    map.values.emplace_back(values.begin() + shape.offset(row, 0), values.begin() + shape.offset(row + 1, 0));
  return make_figure(draw_heat_map(map), caption);
}

ResultTable make_pixel_table(const std::vector<Vector>& scores, const ImageShape& shape) {
  const Indices pixels = all_indices(shape.size());
  ResultTable table{"pixels"};
  table.add_column("row", pixels, [&](Index pixel) { return pixel / shape.width + 1; })
      .add_column("column", pixels, [&](Index pixel) { return pixel % shape.width + 1; });
  for (std::size_t m = 0; m < methods.size(); ++m)
    table.add_column(std::string(network_score_names[methods[m]]), scores[m]);
  return table;
}

Html make_importance_section(const std::vector<Vector>& scores, const ImageShape& shape) {
  Html maps;
  TextTable agreement{{"Spearman's correlation"}};
  const Matrix correlations = ranking_agreement(scores);
  for (Index m = 0; m < std::ssize(methods); ++m) {
    const std::string name(network_score_names[methods[m]]);
    maps += make_pixel_figure(scores[m], shape, name, std::format("By the method '{}'.", name));
    agreement[0].push_back(name);
    agreement.push_back({name});
    for (Index other = 0; other < correlations.cols(); ++other)
      agreement.back().push_back(format_rounded(correlations(m, other)));
  }
  return make_element("h2", "Each pixel's importance (thesis, figure 4.14)") + make_div("gallery", maps) +
         make_html_table(agreement);
}

struct AblationRow {
  std::string order;
  Index shuffled_count;
  double accuracy;
};

/// Writes ablation.tsv, adds to `result`, and returns the section of the report.
Html run_ablation(const Job& job, const NetworkFit<float>& fit, const Split& test,
                  const std::vector<Vector>& scores, CommandResult& result) {
  // The point of each curve that the summary reports.
  constexpr Index summary_step = 2;
  Plot plot{.x_label = "Pixels shuffled", .y_label = "Test accuracy"};
  std::vector<AblationRow> rows;
  std::string sentence;
  for (std::size_t m = 0; m <= methods.size(); ++m) {
    const bool is_random = m == methods.size();
    const std::string name(is_random ? "random" : network_score_names[methods[m]]);
    const AblationCurve curve = ablation_curve(
        fit, test.x, test.is_even, is_random ? Vector::Zero(test.x.cols()) : scores[m], {.seed = job.seed});
    plot.series.push_back({name, Mark::line});
    for (std::size_t k = 0; k < curve.shuffled_counts.size(); ++k) {
      plot.series.back().points.push_back({static_cast<double>(curve.shuffled_counts[k]), curve.accuracy[k]});
      rows.push_back({name, curve.shuffled_counts[k], curve.accuracy[k]});
    }
    result.values["test_accuracy"] = curve.accuracy[0];
    result.values["ablation_area"][name] = curve.area();
    if (m == 0) {
      sentence = std::format("Test accuracy is {}. With the first {} pixels of each order shuffled it is",
                             format_percent(curve.accuracy[0]), curve.shuffled_counts[summary_step]);
    }
    sentence +=
        std::format("{} {} {}", m == 0 ? ':' : ',', name, format_percent(curve.accuracy[summary_step]));
  }
  result.summary.push_back(sentence + '.');
  write_table_file(job, ResultTable{"ablation"}
                            .add_column("order", rows, &AblationRow::order)
                            .add_column("shuffled", rows, &AblationRow::shuffled_count)
                            .add_column("accuracy", rows, &AblationRow::accuracy));
  return make_element("h2", "Shuffling pixels in order of importance (thesis, figure 4.15)") +
         make_figure(draw_plot(plot), "The better the ranking, the sooner the accuracy falls.");
}

/// Compares GroupRATE at the training and test images, adds to `result`, and returns the section of the
/// report.
Html measure_shift(const NetworkFit<float>& fit, const Split& training, const Split& test,
                   const ImageShape& shape, CommandResult& result) {
  const Groups regions = correlation_groups(training.x, 0.7);
  const auto score_regions = [&](const SampleMatrix& x) -> Vector {
    return group_rate(fit, x, regions, {.projection = {Projection::covariance, false}}).scores;
  };
  const auto make_region_figure = [&](const Vector& scores, std::string_view caption) {
    Vector pixels(shape.size());
    for (Index g = 0; g < regions.size(); ++g) {
      for (const Index pixel : regions.members[g]) pixels[pixel] = scores[g];
    }
    return make_pixel_figure(pixels, shape, "GroupRATE", caption);
  };
  const Vector training_scores = score_regions(training.x);
  const Vector test_scores = score_regions(test.x);
  const ImportanceShift shift = compare_importances(training_scores, test_scores);
  result.values["shift_correlation"] = shift.rank_correlation;
  result.summary.push_back(std::format(
      "The ranks of {} at the training and test images correlate by {}, and share {} of their first ten.",
      format_count(regions.size(), "region"), format_rounded(shift.rank_correlation),
      format_percent(shift.top_overlap)));
  Plot plot{.x_label = "Rank at the training images",
            .y_label = "Rank at the test images",
            .series = {Series{}},
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "equal"}}};
  for (Index g = 0; g < regions.size(); ++g)
    plot.series[0].points.push_back({shift.training_ranks[g], shift.test_ranks[g], regions.names[g]});
  return make_element("h2", "Training and test images (thesis, figure 4.18)") +
         make_region_figure(training_scores,
                            "Regions of pixels that correlate by 0.7, scored at the training images.") +
         make_region_figure(test_scores, "The same at the test images.") +
         make_figure(draw_plot(plot),
                     "Disagreement at the top ranks would indicate overfitting or dataset shift.");
}

CommandResult run_study(const Job& job, const Settings& settings) {
  require_between("samples", settings.max_sample_count, 100, 10'000'000);
  const LabelledImages images = load_images(settings, job.seed);
  Indices order = all_indices(images.pixels.rows());
  RandomStream(job.seed, "images").shuffle(order);
  order.resize(std::min(std::ssize(order), settings.max_sample_count));
  const auto test_end = order.begin() + std::ssize(order) / 5;
  const Split test = make_split(images, {order.begin(), test_end});
  const Split training = make_split(images, {test_end, order.end()});
  const auto fit = NeuralNetwork<float>({.layers = image_layers(),
                                         .image = images.shape,
                                         .epochs = settings.max_epoch_count,
                                         .seed = job.seed})
                       .fit(training.x, training.is_even);

  std::vector<Vector> scores;
  scores.reserve(methods.size());
  for (const NetworkScore score : methods) {
    // Pixels have a common scale, and standardising would amplify the nearly constant ones.
    scores.push_back(network_importance(
        fit, training.x, {.score = score, .projection = {Projection::covariance, false}, .seed = job.seed}));
  }
  write_table_file(job, make_pixel_table(scores, images.shape));
  CommandResult result;
  Html body = make_pixel_figure(training.x.dense_rows({0, 1}).transpose(), images.shape, "intensity",
                                "One of the training images.");
  body += make_importance_section(scores, images.shape);
  body += run_ablation(job, fit, test, scores, result);
  body += measure_shift(fit, training, test, images.shape, result);
  write_report_file(job, "Which pixels distinguish even digits from odd ones?", result, body);
  return result;
}

}  // namespace
}  // namespace image

Command make_image_command() {
  const auto settings = std::make_shared<image::Settings>();
  return {
      .name = "image",
      .purpose =
          "RATE, saliency and a mimic forest on a convolutional network, with heat maps and ablation curves",
      .example =
          "lichen-studies image --images train-images-idx3-ubyte --labels train-labels-idx1-ubyte --samples "
          "60000 --out out",
      .optional =
          {bind_option("images", "FILE",
                       "Such as MNIST's train-images-idx3-ubyte. Without it, digits are simulated",
                       settings->image_path),
           bind_option("labels", "FILE", "Such as MNIST's train-labels-idx1-ubyte", settings->label_path),
           bind_option("crop", "N", "Pixels removed from each side of those images", settings->crop_margin)
               .with_parameter("margin"),
           bind_option("samples", "N", "The maximum number of images. A fifth of them is the test set",
                       settings->max_sample_count),
           bind_option("epochs", "N", "The maximum number of training epochs", settings->max_epoch_count)},
      .run = [settings](const Job& job) { return image::run_study(job, *settings); }};
}

}  // namespace lichen::studies
