// Differential abundance. The cases measure_recovery/DESIGN/REPLICATES give the power, false discovery rate
// and coverage on real tables with implanted effects, beside Wilcoxon's test. The case time_large_study times
// 750 samples by 8,000 features.

#include <map>
#include <numbers>

#include <lichen/data/ranks.hpp>
#include <lichen/io/study.hpp>
#include <lichen/stats/p_values.hpp>

#include "support.hpp"
#include "support/implanted_studies.hpp"

namespace {

using namespace lichen;

Study read_shared_table(const std::string& name) {
  return read_study({.tables = {get_shared_path("data/" + name)}});
}

/// The IDs of this table have the form ACCESSION_Genus_species.
Study read_reference_strains() {
  Study study = read_shared_table("two-cohorts/gevers-table.txt.gz");
  const Vector depths = compute_depths(study.tables[0].values());
  study = study.select_samples(find_indices(depths.size(), [&](Index i) { return depths[i] >= 1000; }));
  const Ids ids = study.feature_ids();
  std::vector<Lineage> lineages(ids.size());
  for (std::size_t j = 0; j < ids.size(); ++j) {
    const std::size_t start = ids[j].find('_', 3) + 1;
    lineages[j][static_cast<Index>(Rank::genus)] = ids[j].substr(start, ids[j].find('_', start) - start);
  }
  study.taxonomy.emplace(ids, lineages);
  return study;
}

/// The first three have a taxonomy.
const std::map<std::string, Study>& get_implant_sources() {
  static const std::map<std::string, Study> sources = [] {
    std::map<std::string, Study> studies{
        {"fame", read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv")},
                             .tree = get_shared_path("data/fame/tree.nwk"),
                             .taxonomies = {get_shared_path("data/fame/bacterial_taxonomy.tsv")}})},
        {"gevers", read_reference_strains()},
        {"kim", read_study({.tables = {get_shared_path("data/metabolomes/kim/genera.counts.tsv")},
                            .metadata = get_shared_path("data/metabolomes/kim/metadata.tsv")})}};
    for (const std::string& name : Ids{"claesson-elderly", "karlsson-normal-diabetes", "kostic-healthy-tumor",
                                       "qin-healthy-diabetes", "ravel-ph", "turnbaugh-lean-obese-all"})
      studies.emplace(name.substr(0, name.find('-')), read_shared_table("studies/" + name + "/table.tsv.gz"));
    return studies;
  }();
  return sources;
}

/// On relative abundances, for the features in a tenth of the samples, with Benjamini and Hochberg's
/// adjustment.
Indices select_by_wilcoxon(const Study& study) {
  const Indices features = find_common_features(study.tables[0].values(), 0.1, 0);
  const Matrix counts(study.tables[0].values());
  const Vector depths = counts.rowwise().sum().cwiseMax(1.0);
  Vector groups = study.labels("group").indicators();
  groups = (groups.array() - groups.mean()).matrix().normalized();
  Vector p_values(features.size());
  for (Index k = 0; k < p_values.size(); ++k) {
    const Vector ranks = compute_mid_ranks(Vector(counts.col(features[k]).cwiseQuotient(depths)));
    const double correlation = groups.dot((ranks.array() - ranks.mean()).matrix().normalized());
    p_values[k] = std::erfc(std::abs(correlation) * std::sqrt(static_cast<double>(groups.size() - 1) / 2));
  }
  const Vector q_values = benjamini_hochberg_adjust(p_values);
  return select(features, find_indices(q_values.size(), [&](Index k) { return q_values[k] <= 0.05; }));
}

/// For peers/differential_abundance.py: the counts, the design and the implants.
void write_implanted_study(const ImplantedStudy& implanted, Index number) {
  if (get_peer_directory() == nullptr) return;
  write_peer_matrix(std::format("counts{}", number), Matrix(implanted.study.tables[0].values()));
  Matrix design(implanted.study.sample_ids().size(), 3);
  Index column = 0;
  for (const char* const name : {"group", "batch", "subject"}) {
    const Labels labels = implanted.study.labels(name);
    std::ranges::copy(labels.codes(), design.col(column++).begin());
  }
  write_peer_matrix(std::format("design{}", number), design);
  Vector implants(implanted.implants.size());
  std::ranges::transform(implanted.implants, implants.begin(),
                         [](Implant implant) { return std::to_underlying(implant); });
  write_peer_matrix(std::format("implants{}", number), implants);
}

void measure_recovery(benchmark::State& state, ImplantDesign design) {
  if (!std::filesystem::exists(get_shared_path("data"))) {
    state.SkipWithError("LICHEN_SHARED has no data");
    return;
  }
  RecoveryCounts counts;
  RecoveryCounts wilcoxon_counts;
  std::string label;
  for ([[maybe_unused]] const auto step : state) {
    for (const auto& [name, source] : get_implant_sources()) {
      if (design == ImplantDesign::clades && !source.taxonomy) continue;
      const RecoveryCounts before = counts;
      const double wilcoxon_before = wilcoxon_counts.true_count;
      for (Index replicate = 0; replicate < state.range(0); ++replicate) {
        const Seed seed =
            derive_seed(default_seed, name + std::string(implant_design_names[design]), replicate);
        const ImplantedStudy study = ImplantGenerator(source, seed).generate(design);
        write_implanted_study(study, std::lround(counts.study_count));
        counts.add_result(study, run_differential_abundance(study.study, study.design));
        wilcoxon_counts.add_selections(study, select_by_wilcoxon(study.study));
      }
      label += std::format(
          "{} {:.2f}x {:.0f}% ", name,
          (counts.true_count - before.true_count) / (wilcoxon_counts.true_count - wilcoxon_before),
          100 * (counts.false_fraction_sum - before.false_fraction_sum) /
              static_cast<double>(state.range(0)));
    }
  }
  state.SetLabel(label);
  state.counters["studies"] = counts.study_count;
  state.counters["power"] = counts.get_power();
  state.counters["fdr"] = counts.get_false_discovery_rate();
  state.counters["coverage"] = counts.get_effect_coverage();
  state.counters["null_coverage"] = counts.get_null_coverage();
  state.counters["wilcoxon_power"] = wilcoxon_counts.get_power();
  state.counters["wilcoxon_fdr"] = wilcoxon_counts.get_false_discovery_rate();
}

/// Each sample is the sum of three thinned samples of a real shotgun table.
Study make_large_study(Index sample_count, Index feature_count) {
  const FeatureTable source = read_shared_table("studies/qin-healthy-cirrhosis/table.tsv.gz").tables[0];
  RandomStream random(default_seed, "large study");
  Matrix counts = Matrix::Zero(sample_count, feature_count);
  Ids ids(sample_count);
  for (Index part = 0; part < 3 * sample_count; ++part) {
    ids[part / 3] = std::format("s{}", part / 3);
    const SparseRow row = get_row_entries(source.values(), random.uniform_index(source.values().rows()));
    for (Index k = 0; k < row.size() && row.columns[k] < feature_count; ++k)
      counts(part / 3, row.columns[k]) += std::floor(row.values[k] / 3 + random.uniform());
  }
  return {.tables = {FeatureTable(ids, select(source.feature_ids(), all_indices(feature_count)), counts)}};
}

void time_large_study(benchmark::State& state) {
  if (!std::filesystem::exists(get_shared_path("data"))) {
    state.SkipWithError("LICHEN_SHARED has no data");
    return;
  }
  constexpr Index sample_count = 750;
  const ImplantedStudy study =
      ImplantGenerator(make_large_study(sample_count, 8000), default_seed, sample_count)
          .generate(ImplantDesign::plain);
  write_implanted_study(study, 0);
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  reset_peak_memory();
  for ([[maybe_unused]] const auto step : state)
    state.counters["selected"] =
        static_cast<double>(run_differential_abundance(study.study, study.design).find_significant().size());
  state.counters["density"] =
      static_cast<double>(study.study.tables[0].values().nonZeros()) / (sample_count * 8000);
  report_peak_memory(state);
}

/// The smaller number of replicates is for the peers.
void use_replicate_counts(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("replicates")->Arg(4)->Arg(50)->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(measure_recovery, plain, ImplantDesign::plain)->Apply(use_replicate_counts);
BENCHMARK_CAPTURE(measure_recovery, shallow, ImplantDesign::shallow)->Apply(use_replicate_counts);
BENCHMARK_CAPTURE(measure_recovery, bloom, ImplantDesign::bloom)->Apply(use_replicate_counts);
BENCHMARK_CAPTURE(measure_recovery, confounder, ImplantDesign::confounder)->Apply(use_replicate_counts);
BENCHMARK_CAPTURE(measure_recovery, subjects, ImplantDesign::subjects)->Apply(use_replicate_counts);
BENCHMARK_CAPTURE(measure_recovery, clades, ImplantDesign::clades)->Apply(use_replicate_counts);
BENCHMARK(time_large_study)->Apply(use_one_and_two_threads);

}  // namespace
