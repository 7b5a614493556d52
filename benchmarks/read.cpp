// Reading tables and whole studies, detecting reversed strands, and writing a matrix.

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <lichen/core/random.hpp>
#include <lichen/io/study.hpp>
#include <lichen/io/write.hpp>

#include "../tests/support/packed.hpp"
#include "support.hpp"

namespace {

using namespace lichen;

constexpr Index sample_count = 2000;

/// Calls visit(feature, counts) for each row. `percent` of the counts have one to four digits, and the rest
/// are 0.
template <std::invocable<Index, const Indices&> Visit>
void draw_rows(Index feature_count, Index percent, const Visit& visit) {
  RandomStream random(1, "table");
  Indices counts(sample_count);
  for (Index feature = 0; feature < feature_count; ++feature) {
    for (Index& count : counts)
      count =
          random.uniform_index(100) < percent ? 1 + random.uniform_index(2 << random.uniform_index(12)) : 0;
    visit(feature, counts);
  }
}

Ids make_ids(std::string_view prefix, Index count) {
  Ids ids;
  for (Index i = 0; i < count; ++i) ids.push_back(std::format("{}{}", prefix, i));
  return ids;
}

void write_text(std::ostream& out, Index feature_count, Index percent) {
  write_row(out << "#OTU ID\t", make_ids("S", sample_count));
  draw_rows(feature_count, percent, [&](Index feature, const Indices& counts) {
    std::string line = std::format("ASV_{}", feature);
    for (const Index count : counts) (line += '\t') += count > 0 ? std::to_string(count) : "0";
    out << line << '\n';
  });
}

void write_gzip(std::ostream& out, Index feature_count, Index percent) {
  std::ostringstream text;
  write_text(text, feature_count, percent);
  out << compress_bytes(std::move(text).str());
}

BiomArrays make_biom_arrays(Index feature_count, Index percent) {
  BiomArrays arrays{make_ids("ASV_", feature_count), make_ids("S", sample_count), {0}};
  draw_rows(feature_count, percent, [&](Index /*feature*/, const Indices& counts) {
    for (int i = 0; i < sample_count; ++i) {
      if (counts[i] == 0) continue;
      arrays.indices.push_back(i);
      arrays.data.push_back(static_cast<double>(counts[i]));
    }
    arrays.indptr.push_back(static_cast<int>(arrays.data.size()));
  });
  return arrays;
}

void write_hdf5(std::ostream& out, Index feature_count, Index percent) {
  out << make_biom_arrays(feature_count, percent).build_image(0, 8192);
}

void write_json(std::ostream& out, Index feature_count, Index percent) {
  const BiomArrays arrays = make_biom_arrays(feature_count, percent);
  out << R"({"data":[)";
  for (Index row = 0; row < feature_count; ++row) {
    for (Index k = arrays.indptr[row]; k < arrays.indptr[row + 1]; ++k)
      out << (k > 0 ? ",[" : "[") << row << ',' << arrays.indices[k] << ',' << arrays.data[k] << ".0]";
  }
  for (const auto& [field, ids] :
       {std::pair{"rows", &arrays.features}, std::pair{"columns", &arrays.samples}}) {
    out << "],\"" << field << "\":[";
    for (const std::string& id : *ids) out << (&id > ids->data() ? "," : "") << R"({"id":")" << id << "\"}";
  }
  out << R"(],"matrix_type":"sparse","shape":[)" << feature_count << ',' << sample_count << "]}";
}

using WriteTable = void (*)(std::ostream&, Index, Index);

/// The table file for the two arguments of `state`, cached until another is requested. It is unlinked at
/// once, so that it cannot be left behind, unless the benchmarks in peers/ need it.
std::filesystem::path get_table_file(const benchmark::State& state, WriteTable write) {
  static std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(nullptr, std::fclose);
  static std::tuple<WriteTable, Index, Index> cached;
  if (const std::tuple requested{write, state.range(0), state.range(1)}; cached != requested) {
    const char* const peer_directory = get_peer_directory();
    const std::filesystem::path path =
        (peer_directory != nullptr ? peer_directory : std::filesystem::temp_directory_path()) /
        std::format("lichen_read_{}.tsv", getpid());
    std::ofstream out(path, std::ios::binary);
    file.reset(std::fopen(path.c_str(), "rb"));
    if (peer_directory == nullptr) std::filesystem::remove(path);
    write(out, state.range(0), state.range(1));
    require(out.flush() && file, DiagnosticCode::unwritable_file, "path", "cannot write {}", path.string());
    cached = requested;
  }
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak resident set size.
  return std::format("/dev/fd/{}", fileno(file.get()));
}

void time_table(benchmark::State& state, WriteTable write) {
  const std::filesystem::path path = get_table_file(state, write);
  {
    const FeatureTable loaded = read_table(path);
    report_peak_memory(state);
    // Weighted by position, so that a misplaced value changes the checksum.
    const auto make_weights = [](Index count) {
      return Vector::LinSpaced(count, 1, static_cast<double>(count));
    };
    state.counters["checksum"] = make_weights(loaded.values().rows())
                                     .dot(loaded.values() * Vector(make_weights(loaded.values().cols())));
  }
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(read_table(path));
  state.counters["file_MB"] = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
}

void table(benchmark::State& state) { time_table(state, write_text); }
void gzip(benchmark::State& state) { time_table(state, write_gzip); }
void biom_hdf5(benchmark::State& state) { time_table(state, write_hdf5); }
void biom_json(benchmark::State& state) { time_table(state, write_json); }

void one_thread(benchmark::State& state) {
  const ExecutionScope scope{{.threads = 1}};
  table(state);
}

void study(benchmark::State& state) {
  const std::filesystem::path path = get_table_file(state, write_text);
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(read_study({.tables = {path}}));
}

void use_milliseconds(benchmark::internal::Benchmark* benchmark) {
  benchmark->Unit(benchmark::kMillisecond)->UseRealTime();
}

/// Sequences of 250 bases, mutated at 10% of the sites of one ancestor, with every second one reversed.
void strands(benchmark::State& state) {
  RandomStream random(1, "sequences");
  std::string ancestor(250, 'A');
  for (char& base : ancestor) base = "ACGT"[random.uniform_index(4)];
  std::vector<std::string> texts(state.range(0), ancestor);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (char& base : texts[i]) base = random.uniform_index(10) == 0 ? "ACGT"[random.uniform_index(4)] : base;
    if (i % 2 == 1) texts[i] = reverse_complement(texts[i]);
  }
  const Sequences sequences(texts);
  for ([[maybe_unused]] const auto step : state) {
    state.counters["reversed"] = static_cast<double>(reversed_strands(sequences).size());
  }
}

void matrix(benchmark::State& state) {
  RandomStream random(1, "matrix");
  Matrix values(state.range(0), state.range(0));
  for (double& value : values.reshaped()) value = random.uniform();
  const Ids ids = make_ids("S", values.rows());
  for ([[maybe_unused]] const auto step : state) {
    std::ofstream null_stream("/dev/null");
    write_matrix(null_stream, ids, values);
  }
}

}  // namespace

// Cases that share a file are consecutive.
BENCHMARK(table)->Args({500, 3})->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(one_thread)->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(study)->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(gzip)->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(biom_hdf5)->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(biom_json)->Args({50'000, 3})->Apply(use_milliseconds);
BENCHMARK(table)->Args({500'000, 3})->Args({35'000, 100})->Apply(use_milliseconds);
BENCHMARK(one_thread)->Args({35'000, 100})->Apply(use_milliseconds);
BENCHMARK(strands)->Arg(10'000)->Arg(100'000)->Apply(use_milliseconds);
BENCHMARK(matrix)->Arg(2000)->Apply(use_milliseconds);
