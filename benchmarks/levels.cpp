// The type I error of every default claim on null studies from real tables, and the power on real tasks.
//
//   bench_levels                                both tables of docs/validation.md
//   bench_levels levels [REPLICATES [NAME...]]  only these claims or scenarios; 0 is the default count
//   bench_levels power [SUBSETS [DIRECTORY]]    also writes each subset to DIRECTORY
//   bench_levels kernel-power [SUBSETS]         the kernel test beside PERMANOVA, on the tasks with groups
//
// The exit status is 1 if a rate exceeds 7.5%.

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <print>
#include <span>

#include <lichen/io/study.hpp>
#include <lichen/io/write.hpp>

#include "support.hpp"
#include "support/null_claims.hpp"

using namespace lichen;

namespace {

Study read_task(const std::string& name) {
  const std::filesystem::path directory = get_shared_path("data/studies") / name;
  return read_study({.tables = {directory / "table.tsv.gz"}, .metadata = directory / "metadata.tsv"});
}

/// The values of `enum_names` that occur in `names`, or all if none does.
template <detail::Enumeration Enum, std::size_t Size>
std::vector<Enum> select_named(const EnumNames<Enum, Size>& enum_names, std::span<const std::string> names) {
  const auto is_named = [&](std::string_view name) { return std::ranges::contains(names, name); };
  const bool has_any = std::ranges::any_of(enum_names.names, is_named);
  std::vector<Enum> values;
  for (const std::string_view name : enum_names.names) {
    if (!has_any || is_named(name)) values.push_back(enum_names.parse(name));
  }
  return values;
}

Index get_default_replicate_count(Claim claim) {
  constexpr std::array expensive{Claim::forest, Claim::overall, Claim::compositional};
  return std::ranges::contains(expensive, claim) ? 200 : 1000;
}

/// Returns whether every rate is at most 7.5%.
bool print_levels(Index replicate_count, std::span<const std::string> names) {
  for (const std::string& name : names) {
    if (!std::ranges::contains(null_scenario_names.names, name)) static_cast<void>(claim_names.parse(name));
  }
  const std::vector<SparseMatrix> sources{
      read_task("claesson-elderly").counts(), read_task("gevers-control-cd-rectum").counts(),
      read_task("ravel-ph").counts(), read_task("sokol-healthy-cd").counts()};
  std::map<Claim, Index> replicate_counts;
  std::map<Claim, std::string> rows;
  for (const Claim claim : select_named(claim_names, names)) {
    replicate_counts[claim] = replicate_count > 0 ? replicate_count : get_default_replicate_count(claim);
    rows[claim] = std::format("| {} | {} |", claim_names[claim], replicate_counts[claim]);
  }
  std::string header = "| Claim | Studies |";
  std::string rule = "|---|---|";
  bool is_controlled = true;
  for (const NullScenario scenario : select_named(null_scenario_names, names)) {
    header += std::format(" {} |", null_scenario_names[scenario]);
    rule += "---|";
    std::map<Claim, ClaimCounts> counts =
        count_false_claims(sources, scenario, replicate_counts, default_seed);
    for (auto& [claim, row] : rows) {
      const auto [rejection_count, count] = counts[claim];
      const bool is_excessive = 1000 * rejection_count > 75 * count;
      is_controlled &= !is_excessive;
      row += count == 0
                 ? " n/a |"
                 : std::format(" {0}{1:.1f}%{0} |", is_excessive ? "**" : "",
                               100 * static_cast<double>(rejection_count) / static_cast<double>(count));
    }
  }
  std::println("{}\n{}", header, rule);
  for (const auto& entry : rows) std::println("{}", entry.second);
  return is_controlled;
}

/// Samples of different subjects, half of each class, and the features that occur in them.
Study draw_subset(const Study& task, Seed seed, Index sample_count = 30) {
  const Trait trait = task.metadata.trait("trait");
  const Labels* labels = std::get_if<Labels>(&trait);
  const bool has_subjects =
      std::ranges::contains(task.metadata.columns(), "subject", &Metadata::Column::name);
  const Ids& subjects = has_subjects ? task.metadata.column("subject").cells : task.sample_ids();
  Indices order = all_indices(std::ssize(subjects));
  RandomStream(seed, "subset").shuffle(order);
  Indices capacities = labels != nullptr ? Indices(2, sample_count / 2) : Indices{sample_count};
  std::set<std::string> used_subjects;
  Indices rows;
  for (const Index i : order) {
    Index& capacity = capacities.at(labels != nullptr ? labels->codes()[i] : 0);
    if (capacity == 0 || !used_subjects.insert(subjects[i]).second) continue;
    --capacity;
    rows.push_back(i);
  }
  const Study subset = task.select_samples(rows);
  const FeatureTable& table = subset.tables[0];
  return {.tables = {table.select_features(
              find_common_features(table.values(), 1.0 / static_cast<double>(sample_count), 0))},
          .metadata = Metadata(subset.sample_ids(), {subset.metadata.column("trait")})};
}

void write_subset(const Study& subset, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  std::ofstream table(directory / "table.tsv");
  write_table(table, subset.tables[0]);
  std::ofstream metadata(directory / "metadata.tsv");
  write_metadata(metadata, subset.metadata);
}

/// The p-values of the kernel test, the Gaussian process and the forest, and their combination.
std::vector<double> compute_subset_p_values(const Study& subset) {
  const StudyDesign design{.trait = "trait"};
  const ForestAnalysisOptions forest{.forest = {.trees = 50}, .permutations = 59, .rank_features = false};
  std::vector<double> p_values{
      run_kernel_test(subset, design, {.permutations = 999, .ordinate = false, .follow_up = false}).p_value,
      run_gp_analysis(subset, design, {.folds = 0, .rank_features = false}).p_value,
      *run_forest_analysis(subset, design, forest).p_value};
  p_values.push_back(detail::combine_p_values(p_values));
  return p_values;
}

void print_power(Index subset_count, const std::filesystem::path& output_directory) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(get_shared_path("data/studies"))) {
    if (entry.is_directory()) names.insert(entry.path().filename().string());
  }
  const auto print_row = [](std::string_view name, const Vector& powers) {
    std::println("| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |", name, powers[0], powers[1], powers[2],
                 powers[3]);
  };
  std::println("\n| Task | kernel-test | gp | forest | overall |\n|---|---|---|---|---|");
  Vector sums = Vector::Zero(4);
  for (const std::string& name : names) {
    const Study task = read_task(name);
    Matrix rejections(4, subset_count);
    parallel_for(subset_count, [&](Index r) {
      const ExecutionScope scope{{.threads = 1}};
      const Study subset = draw_subset(task, derive_seed(default_seed, name, r));
      if (!output_directory.empty()) write_subset(subset, output_directory / std::format("{}-{}", name, r));
      const std::vector<double> p_values = compute_subset_p_values(subset);
      for (Index k = 0; k < 4; ++k) rejections(k, r) = p_values[k] <= significance_level ? 1 : 0;
    });
    print_row(name, rejections.rowwise().mean());
    sums += rejections.rowwise().mean();
  }
  print_row("Mean", sums / static_cast<double>(names.size()));
}

/// The default kernel test beside PERMANOVA on all reads. Tasks with a large effect have subsets of 12
/// samples.
void print_kernel_power(Index subset_count) {
  const Ids large_effects{"claesson-elderly", "qin-healthy-cirrhosis", "ravel-nugent-category"};
  Vector sums = Vector::Zero(3);
  double task_count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(get_shared_path("data/studies"))) {
    if (!entry.is_directory()) continue;
    const std::string name = entry.path().filename().string();
    const Study task = read_task(name);
    if (!std::holds_alternative<Labels>(task.metadata.trait("trait"))) continue;
    Matrix p_values(3, subset_count);
    parallel_for(subset_count, [&](Index r) {
      const Study subset = draw_subset(task, derive_seed(default_seed, name, r),
                                       std::ranges::contains(large_effects, name) ? 12 : 30);
      KernelTestOptions options{.permutations = 999, .ordinate = false, .follow_up = false};
      p_values(0, r) = run_kernel_test(subset, {"trait"}, options).p_value;
      options.preparation.depth = Depth::none();
      options.kernels = Ids{"jaccard", "bray-curtis"};
      const MmdTest test = run_kernel_test(subset, {"trait"}, options).test;
      p_values(1, r) = test.kernels[0].p_value;
      p_values(2, r) = test.kernels[1].p_value;
    });
    sums += (p_values.array() <= significance_level).cast<double>().matrix().rowwise().mean();
    ++task_count;
  }
  sums /= task_count;
  std::println("Mean power on {} tasks: kernel test {:.3f}, Jaccard {:.3f}, Bray-Curtis {:.3f}", task_count,
               sums[0], sums[1], sums[2]);
}

int run_parts(std::span<const std::string> arguments) {
  if (!std::filesystem::exists(get_shared_path("data/studies"))) {
    std::println("Skipped: no reference data at {}", get_shared_path("data/studies").string());
    return 0;
  }
  const std::string part = arguments.empty() ? "" : arguments[0];
  require(part.empty() || part == "levels" || part == "power" || part == "kernel-power",
          DiagnosticCode::unknown_name, "part",
          "the first argument is '{}', expected 'levels', 'power' or 'kernel-power'", part);
  const Index count = arguments.size() > 1 ? std::stol(arguments[1]) : 0;
  if (part == "kernel-power") {
    print_kernel_power(count > 0 ? count : 200);
    return 0;
  }
  const std::span<const std::string> rest = arguments.subspan(std::min<std::size_t>(2, arguments.size()));
  const bool is_controlled = part == "power" || print_levels(count, rest);
  if (part != "levels") print_power(count > 0 ? count : 16, rest.empty() ? "" : rest[0]);
  return is_controlled ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run_parts(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
