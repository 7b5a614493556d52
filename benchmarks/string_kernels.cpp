// Similarity matrices on the Ravel sequences, and the sample kernel on tables too wide to form one.

#include <string>
#include <vector>

#include <lichen/data/transform.hpp>
#include <lichen/io/fasta.hpp>
#include <lichen/kernel/abundance.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// `checksum` is the sum of all raw similarities, which peers/string_kernels.py compares with SciPy's.
void ravel(benchmark::State& state, const std::string& prefix) {
  const std::filesystem::path path = get_shared_path("data/ravel/seqs.fasta");
  if (!std::filesystem::exists(path)) {
    state.SkipWithError("the Ravel sequences are absent");
    return;
  }
  const Sequences sequences = read_fasta(path);
  std::vector<StringKernel> kernels = make_string_kernel_grid();
  std::erase_if(kernels,
                [&](const StringKernel& kernel) { return !format_kernel_name(kernel).starts_with(prefix); });
  if (kernels.empty()) kernels = {*parse_string_kernel(prefix)};
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state) {
    parallel_for(std::ssize(kernels),
                 [&](Index i) { benchmark::DoNotOptimize(similarity_matrix(kernels[i], sequences)); });
  }
  double checksum = 0;
  for (const StringKernel& kernel : kernels)
    checksum += similarity_matrix(kernel, sequences, {.normalise = false}).sum();
  state.counters["checksum"] = checksum;
}

/// Each sequence of 250 bases is a copy of an earlier one with `substitution_count` substitutions.
Sequences simulate_sequences(Index sequence_count, Index substitution_count) {
  RandomStream random(1, "sequences");
  std::vector<std::string> texts{std::string(250, 'A')};
  for (char& base : texts[0]) base = "ACGT"[random.uniform_index(4)];
  while (std::ssize(texts) < sequence_count) {
    texts.push_back(texts[random.uniform_index(std::ssize(texts))]);
    for (Index i = 0; i < substitution_count; ++i)
      texts.back()[random.uniform_index(250)] = "ACGT"[random.uniform_index(4)];
  }
  return Sequences(texts);
}

/// The Gram matrix of samples with 1% of features present, after the centred log-ratio.
void samples(benchmark::State& state, const std::string& name, Index sample_count, Index feature_count,
             Index substitution_count) {
  RandomStream random(1, "counts");
  SparseBuilder builder;
  for (Index sample = 0; sample < sample_count; ++sample) {
    for (Index feature = 0; feature < feature_count; ++feature) {
      if (random.uniform_index(100) == 0)
        builder.add(feature, static_cast<double>(1 + random.uniform_index(500)));
    }
    builder.end_row();
  }
  const SparseMatrix counts = builder.build(feature_count);
  const AbundanceKernel kernel(*parse_string_kernel(name),
                               simulate_sequences(feature_count, substitution_count));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(kernel.gram(centred_log_ratio(counts)));
  report_peak_memory(state);
}

}  // namespace

BENCHMARK_CAPTURE(ravel, grid, "")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(ravel, spectrum, "spectrum")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(ravel, mismatch, "mismatch")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(ravel, mismatch_12_2, "mismatch:12:2")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(samples, spectrum_20_of_10000, "spectrum:20", 2000, 10'000, 5)
    ->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(samples, mismatch_7_1_of_10000, "mismatch:7:1", 2000, 10'000, 5)
    ->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(samples, spectrum_20_of_100000, "spectrum:20", 2000, 100'000, 5)
    ->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(samples, spectrum_20_of_100000_unrelated, "spectrum:20", 2000, 100'000, 250)
    ->Apply(use_one_and_two_threads);
