#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <latch>
#include <optional>
#include <stdexcept>
#include <thread>

#include <lichen/core/shared_loop.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/thread_ranks.hpp"

using namespace lichen;

namespace {

using Strings = std::vector<std::string>;

/// Calls job(rank) on three ranks of two threads each.
ThreadRanks::Result run_on_three_ranks(const std::function<void(int)>& job) {
  return ThreadRanks::run_all(3, [&](Ranks& ranks) {
    const ExecutionScope scope{{.threads = 2, .ranks = &ranks}};
    job(ranks.rank());
  });
}

Indices wait_until_cancelled(Index /*item*/) {
  while (true) {
    throw_if_cancelled();
    std::this_thread::yield();
  }
}

[[noreturn]] void throw_missing_file() {
  throw_input_error(DiagnosticCode::unreadable_file, "tables", "no file");
}

}  // namespace

TEST_CASE("each item is computed on one rank, and every rank receives all results") {
  const Index count = GENERATE(0, 2, 3, 100);
  const bool is_sequential = GENERATE(false, true);
  std::vector<std::vector<Indices>> results(3);
  std::array<std::atomic<Index>, 3> computed_counts{};
  const auto result = run_on_three_ranks([&](int rank) {
    results[rank] =
        shared_map({.task = "test", .count = count, .is_sequential = is_sequential}, [&](Index item) {
          ++computed_counts[rank];
          return all_indices(item);
        });
  });
  CHECK(result.exit_codes == std::vector{0, 0, 0});
  std::vector<Indices> expected(count);
  for (Index item = 0; item < count; ++item) expected[item] = all_indices(item);
  for (int rank = 0; rank < 3; ++rank) {
    CHECK(results[rank] == expected);
    CHECK(computed_counts[rank] == (count + 2 - rank) / 3);
  }
}

TEST_CASE("only the outermost loop with several items is distributed") {
  const Index outer_count = GENERATE(1, 3);
  std::atomic<Index> computed_count = 0;
  const auto result = run_on_three_ranks([&](int) {
    shared_map({"outer", outer_count}, [&](Index item) {
      return shared_map({"inner", 5 + item}, [&](Index) { return Indices{++computed_count}; })[0];
    });
  });
  CHECK(result.exit_codes == std::vector{0, 0, 0});
  CHECK(computed_count == (outer_count == 1 ? 5 : 5 + 6 + 7));
}

TEST_CASE("progress counts the items of all ranks, on the calling thread of each") {
  std::vector<Indices> outer_steps(2);
  std::vector<Indices> inner_steps(2);
  std::atomic<int> other_thread_call_count = 0;
  const auto result = ThreadRanks::run_all(2, [&](Ranks& ranks) {
    const auto record = [&, caller = std::this_thread::get_id()](const Progress& progress) {
      if (std::this_thread::get_id() != caller) ++other_thread_call_count;
      (progress.task == "outer" ? outer_steps : inner_steps)[ranks.rank()].push_back(progress.done);
    };
    const ExecutionScope scope{{.threads = 2, .on_progress = record, .ranks = &ranks}};
    shared_map({"outer", 9}, [](Index) { return shared_map({"inner", 5}, all_indices)[0]; });
  });
  REQUIRE(result.exit_codes == std::vector{0, 0});
  CHECK(other_thread_call_count == 0);
  CHECK(std::ranges::is_sorted(outer_steps[0]));
  CHECK(outer_steps[0].back() == 9);
  CHECK(outer_steps[0] == outer_steps[1]);
  for (const Indices& steps : inner_steps) CHECK(std::ranges::contains(steps, 5));
}

TEST_CASE("in one process, progress counts every item on the calling thread") {
  const bool is_sequential = GENERATE(false, true);
  const bool has_journal = GENERATE(false, true);
  const TemporaryFile file("");
  Journal journal(file.path());
  Indices steps;
  std::atomic<int> other_thread_call_count = 0;
  const auto record = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    if (std::this_thread::get_id() != caller) ++other_thread_call_count;
    steps.push_back(progress.done);
  };
  const ExecutionScope scope{
      {.threads = 3, .on_progress = record, .journal = has_journal ? &journal : nullptr}};
  std::latch all_started(3);
  shared_map({.task = "test", .count = 3, .is_sequential = is_sequential}, [&](Index item) {
    if (!is_sequential) all_started.arrive_and_wait();
    return Indices{item};
  });
  CHECK(other_thread_call_count == 0);
  CHECK(steps == all_indices(4));
}

TEST_CASE("every rank receives the InputError of the lowest item, and can continue") {
  std::vector<std::optional<Diagnostic>> diagnostics(3);
  const auto result = run_on_three_ranks([&](int rank) {
    diagnostics[rank] = catch_input_error([] {
      shared_map({"test", 1000}, [](Index item) {
        require(item < 17 || item > 20, DiagnosticCode::too_few_samples, "folds", "item {}", item);
        return item > 20 ? wait_until_cancelled(item) : Indices{};
      });
    });
    shared_map({"next", 4}, all_indices);
  });
  for (const std::optional<Diagnostic>& diagnostic : diagnostics) {
    REQUIRE(diagnostic.has_value());
    CHECK(*diagnostic == Diagnostic{DiagnosticCode::too_few_samples, "folds", "item 17"});
  }
  CHECK(result.exit_codes == std::vector{0, 0, 0});
}

TEST_CASE("any other exception in one item ends all ranks") {
  const auto result = run_on_three_ranks([](int) {
    shared_map({"test", 3}, [](Index item) {
      if (item == 2) throw std::logic_error("broken");
      return wait_until_cancelled(item);
    });
  });
  CHECK(result.exit_codes == std::vector{1, 1, 1});
  CHECK(result.reports == Strings{"broken"});
}

TEST_CASE("a failure between loops is reported once, and names its rank unless all failed") {
  const bool has_loop = GENERATE(false, true);
  const auto result = run_on_three_ranks([&](int rank) {
    if (rank == 1) throw_missing_file();
    if (has_loop) shared_map({"test", 3}, wait_until_cancelled);
  });
  CHECK(result.exit_codes == std::vector{2, 2, 2});
  REQUIRE(result.failures.size() == 1);
  CHECK(result.failures[0].diagnostic() ==
        Diagnostic{DiagnosticCode::unreadable_file, "tables", "on rank 1: no file"});
  CHECK(run_on_three_ranks([](int) { throw_missing_file(); }).reports == Strings{"no file"});
}

TEST_CASE("a stop request on one rank ends all") {
  const auto result = ThreadRanks::run_all(3, [](Ranks& ranks) {
    std::stop_source source;
    const ExecutionScope scope{{.stop = source.get_token(), .ranks = &ranks}};
    shared_map({"test", 3}, [&](Index item) {
      if (item == 2) source.request_stop();
      return wait_until_cancelled(item);
    });
  });
  CHECK(result.exit_codes == std::vector{1, 1, 1});
  CHECK(result.reports == Strings{"on rank 2: cancelled"});
}

TEST_CASE("ranks whose loops differ are stopped") {
  const auto different_keys =
      run_on_three_ranks([](int rank) { shared_map({"test", 9, make_fingerprint(rank / 2)}, all_indices); });
  const auto different_loop_counts = run_on_three_ranks([](int rank) {
    if (rank != 2) shared_map({"test", 9}, all_indices);
  });
  for (const ThreadRanks::Result& result : {different_keys, different_loop_counts}) {
    CHECK(result.exit_codes == std::vector{1, 1, 1});
    REQUIRE(result.reports.size() == 1);
    CHECK_THAT(result.reports[0], contains("ranks 0 and 2"));
  }
}

TEST_CASE("fingerprints depend on order, content and element boundaries") {
  CHECK(make_fingerprint(1, "a", Indices{2}) == make_fingerprint(1, std::string("a"), Indices{2}));
  CHECK(make_fingerprint(1, 2) != make_fingerprint(2, 1));
  CHECK(make_fingerprint(Strings{"ab", "c"}) != make_fingerprint(Strings{"a", "bc"}));
  CHECK(make_fingerprint(std::vector{1.0}) != make_fingerprint(std::vector{std::nextafter(1.0, 2.0)}));
}
