#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/data/transform.hpp>
#include <lichen/kernel/string/string_kernel.hpp>
#include <lichen/report/row_plots.hpp>

// Descriptions of kernels, and figures that compare them.

namespace lichen::detail::report {

struct KernelScore {
  std::string kernel;
  double score = 0;
};

struct KernelText {
  std::string_view kernel;
  std::string_view action;
  std::string_view citation;
};

/// Null unless `kernel` has its own transform or is given.
inline const KernelText* find_kernel_text(std::string_view kernel) {
  static constexpr auto texts =
      std::to_array<KernelText>({{"bray-curtis", "sums the differences of relative abundances",
                                  "Bray-Curtis on relative abundances (Bray and Curtis 1957)"},
                                 {"jaccard", "compares which features are present", "Jaccard on presence"},
                                 {"aitchison", "compares centred log-ratios",
                                  "Aitchison, with half a read for each zero (Aitchison 1982)"},
                                 {"rank", "compares each feature's rank among the samples",
                                  "linear on the ranks of relative abundances"},
                                 {"distances", "is the given distance matrix",
                                  "a given distance matrix, which was neither filtered nor rarefied here"}});
  const auto text = std::ranges::find(texts, kernel, &KernelText::kernel);
  return text != texts.end() ? &*text : nullptr;
}

/// "the kernel linear, which compares abundances feature by feature".
inline std::string describe_kernel(const std::string& kernel) {
  std::string action = "decays with the distance between two samples' abundances";
  if (kernel.find_first_of("+*") != std::string::npos) {
    action = "combines several kernels";
  } else if (kernel == "linear") {
    action = "compares abundances feature by feature";
  } else if (const KernelText* text = find_kernel_text(kernel)) {
    action = text->action;
  } else if (kernel == "unifrac") {
    action = "compares which branches of the tree are present";
  } else if (kernel == "weighted-unifrac") {
    action = "compares abundances along the branches of the tree";
  } else if (const std::optional<StringKernel> parsed = parse_string_kernel(kernel)) {
    action =
        std::format("treats features as similar where their sequences share {}{}{}-mers",
                    std::holds_alternative<GappyPair>(*parsed) ? "nearby pairs of " : "",
                    std::holds_alternative<Mismatch>(*parsed) ? "similar " : "", get_kmer_length(*parsed));
  }
  return std::format("the kernel {}, which {}", kernel, action);
}

/// The families of these kernels with their citations, as the end of a sentence of the methods.
inline std::string cite_kernels(const std::vector<KernelScore>& scores, Transform transform) {
  std::vector<std::string> families;
  const auto add_family = [&](std::string_view prefix, std::string_view family, std::string_view citation) {
    const Index count = std::ranges::count_if(scores, [&](const KernelScore& entry) {
      return entry.kernel.starts_with(prefix) && parse_string_kernel(entry.kernel);
    });
    if (count > 0) families.push_back(std::format("{} ({})", format_count(count, family), citation));
  };
  add_family("spectrum", "spectrum kernel", "Leslie et al. 2002");
  add_family("mismatch", "mismatch kernel", "Leslie et al. 2003");
  add_family("gappy", "gappy pair kernel", "Leslie and Kuang 2003");
  bool has_unifrac = false;
  for (const auto& [name, score] : scores) {
    has_unifrac = has_unifrac || name.ends_with("unifrac");
    if (name == "unifrac") {
      families.emplace_back("unweighted UniFrac (Lozupone and Knight 2005)");
    } else if (name == "weighted-unifrac") {
      families.emplace_back("normalised weighted UniFrac (Lozupone et al. 2007)");
    } else if (name == "rbf" || name == "matern32") {
      families.emplace_back(name == "rbf" ? "radial basis function" : "Matérn 3/2");
    } else if (const KernelText* text = find_kernel_text(name)) {
      families.emplace_back(text->citation);
    } else if (!parse_string_kernel(name)) {
      families.push_back(name);
    }
  }
  return format_list(families) + (has_unifrac && transform != Transform::log1p
                                      ? ". UniFrac was computed before the transform."
                                      : ".");
}

inline std::string format_kernel_family(const StringKernel& kernel) {
  if (const auto* mismatch = std::get_if<Mismatch>(&kernel))
    return std::format("mismatch, M = {}", mismatch->mismatches);
  if (const auto* gappy = std::get_if<GappyPair>(&kernel))
    return std::format("gappy pair, G = {}", gappy->max_gap);
  return "spectrum";
}

/// Scores against k, for each family of string kernels. Empty unless one family has three values of k.
inline std::vector<Series> make_family_series(const std::vector<KernelScore>& scores) {
  std::vector<Series> lines;
  for (const auto& [name, score] : scores) {
    const std::optional<StringKernel> kernel = parse_string_kernel(name);
    if (!kernel) continue;
    const std::string family = format_kernel_family(*kernel);
    auto line = std::ranges::find(lines, family, &Series::name);
    if (line == lines.end()) line = lines.insert(line, {family, Mark::line_and_points});
    line->points.push_back({static_cast<double>(get_kmer_length(*kernel)), score, name});
  }
  for (Series& line : lines) std::ranges::sort(line.points, {}, &Point::x);
  if (std::ranges::none_of(lines, [](const Series& line) { return line.points.size() >= 3; })) lines.clear();
  return lines;
}

/// A bar for each kernel, best first. Of a grid of string kernels, only the best is shown.
inline Html make_kernel_bars(std::vector<KernelScore> scores, const std::string& score_label,
                             std::string caption) {
  const bool has_grid = !make_family_series(scores).empty();
  std::ranges::sort(scores, {},
                    [](const KernelScore& entry) { return std::pair(-entry.score, entry.kernel); });
  std::vector<Bar> bars;
  Index string_count = 0;
  for (const auto& [name, score] : scores) {
    if (!has_grid || !parse_string_kernel(name) || string_count++ == 0) bars.push_back({name, score});
  }
  if (has_grid)
    caption += std::format(" Of the {} string kernels, which read the sequences, the highest is shown.",
                           string_count);
  return make_figure(draw_bars(bars, score_label), caption, "kernels");
}

/// String kernels' scores against k, with the linear kernel's as a reference line. Empty if there are too
/// few.
inline Html make_kmer_length_figure(const std::vector<KernelScore>& scores, const std::string& score_label,
                                    const std::string& caption) {
  Plot plot{.x_label = "k, the length of the k-mers that sequences must share",
            .y_label = score_label,
            .series = make_family_series(scores),
            .y_limits = {0}};
  if (plot.series.empty()) return {};
  if (const auto linear = std::ranges::find(scores, "linear", &KernelScore::kernel); linear != scores.end())
    plot.reference_lines.push_back({.value = linear->score, .label = "linear kernel: sequences ignored"});
  return make_figure(
      draw_plot(plot),
      caption + " At small k even distant relatives are similar; at large k only close ones are.",
      "kernels-by-k");
}

}  // namespace lichen::detail::report
