#pragma once

// The sweep times every feature on the same simulated studies, on one thread and on two. A benchmark is named
// JOB/SHAPE/threads:N, so --benchmark_filter selects a job, a shape or both.

#include <array>
#include <chrono>
#include <ctime>
#include <format>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/simulate/study.hpp>

#include "support.hpp"

namespace sweep {

using namespace lichen;

struct Shape {
  std::string_view name;
  Index sample_count;
  Index feature_count;
  /// The mean read count per sample. A low depth gives a table with 99% zeros.
  double mean_depth = 2e4;
  /// Whether the samples are dense log-ratios instead of sparse relative abundances.
  bool is_dense = false;
};

inline constexpr std::array shapes{
    Shape{"tiny", 20, 30},      Shape{"usual", 200, 1000},          Shape{"tall", 2000, 1000},
    Shape{"wide", 200, 10'000}, Shape{"sparse", 2000, 10'000, 500}, Shape{"dense", 2000, 1000, 2e4, true}};

struct Input {
  Study study;
  SparseMatrix counts;
  SampleMatrix x;
  Labels classes;
  Vector numbers;
  /// The features of each genus.
  Groups genera;
};

inline Input simulate_input(const Shape& shape) {
  Community community = random_community({.features = shape.feature_count});
  community.depth.mean = shape.mean_depth;
  const SimulatedStudy simulated = simulate_study(community, {.samples = shape.sample_count});
  const Study& study = simulated.study;
  const SparseMatrix counts = study.counts();
  const Labels genera(simulated.lineages);
  return {study,
          counts,
          apply_transform(shape.is_dense ? Transform::clr_uniform : Transform::relative, counts),
          study.labels("group"),
          study.numbers("trait"),
          {genera.levels(), genera.members()}};
}

inline const Input& get_input(const Shape& shape) {
  static std::map<std::string_view, Input> cache;
  if (!cache.contains(shape.name)) cache.emplace(shape.name, simulate_input(shape));
  return cache.at(shape.name);
}

/// The timed code. It returns a digest of its result, which must not depend on the thread count.
using Task = std::function<double()>;

struct Job {
  using InputTask = std::function<double(const Input&)>;
  using TaskFactory = std::function<Task(const Input&)>;

  /// `task_factory` does the untimed setup. `skipped_names` lists the shapes to skip.
  Job(std::string job_name, TaskFactory task_factory, std::string_view skipped_names = "")
      : name(std::move(job_name)), make_task(std::move(task_factory)), skipped_shapes(skipped_names) {}

  /// For a task without setup.
  Job(std::string job_name, const InputTask& task, std::string_view skipped_names = "")
      : Job(
            std::move(job_name),
            [task](const Input& input) -> Task { return [task, &input] { return task(input); }; },
            skipped_names) {}

  std::string name;
  TaskFactory make_task;
  std::string_view skipped_shapes;
};

/// Repeats a task for 200 ms, and reports the fastest run. `added_MB` is the peak memory of the first run,
/// excluding its input.
inline void measure_job(benchmark::State& state, const Job& job, const Shape& shape,
                        std::optional<double>& first_digest) {
  using Clock = std::chrono::steady_clock;
  const Task task = job.make_task(get_input(shape));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state) {
    const double baseline_megabytes = reset_peak_memory();
    std::chrono::duration<double> min_duration = std::chrono::hours(24);
    std::clock_t min_ticks = std::numeric_limits<std::clock_t>::max();
    const auto end = Clock::now() + std::chrono::milliseconds(200);
    for (auto start = Clock::now(); start < end; start = Clock::now()) {
      const std::clock_t ticks = std::clock();
      const double digest = task();
      min_ticks = std::min(min_ticks, std::clock() - ticks);
      min_duration = std::min<std::chrono::duration<double>>(min_duration, Clock::now() - start);
      state.counters.try_emplace("added_MB", read_peak_megabytes() - baseline_megabytes);
      state.counters["digest"] = digest;
      if (!first_digest) first_digest = digest;
      if (digest != *first_digest) return state.SkipWithError("the result differs between runs");
    }
    state.SetIterationTime(min_duration.count());
    state.counters["cpu_ms"] = 1e3 * static_cast<double>(min_ticks) / CLOCKS_PER_SEC;
  }
}

inline bool register_jobs(const std::vector<Job>& jobs) {
  for (const Job& job : jobs) {
    for (const Shape& shape : shapes) {
      if (job.skipped_shapes.contains(shape.name)) continue;
      const auto run = [job, &shape, digest = std::make_shared<std::optional<double>>()](
                           benchmark::State& state) { measure_job(state, job, shape, *digest); };
      benchmark::RegisterBenchmark(std::format("{}/{}", job.name, shape.name).c_str(), run)
          ->ArgName("threads")
          ->DenseRange(1, 2)
          ->Iterations(1)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}

}  // namespace sweep
