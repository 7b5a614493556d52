#include <atomic>
#include <chrono>
#include <format>
#include <latch>
#include <map>
#include <stdexcept>
#include <thread>

#include <lichen/core/parallel.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("the parallel loop visits each item once") {
  const ExecutionScope scope{{.threads = GENERATE(1, 2, 7)}};
  const Index count = GENERATE(0, 1, 5, 1000);
  std::vector<int> visits(count);
  parallel_for(count, [&](Index i) { ++visits[i]; });
  CHECK(visits == std::vector<int>(count, 1));
}

TEST_CASE("the exception of the lowest failing item is rethrown") {
  const ExecutionScope scope{{.threads = GENERATE(1, 4)}};
  CHECK_THAT(
      CHECK_INPUT_ERROR(
          invalid_value, "item",
          parallel_for(
              1000, [](Index i) { require(i < 17, DiagnosticCode::invalid_value, "item", "item {}.", i); })),
      contains("item 17."));
}

TEST_CASE("nested loops divide the threads") {
  const ExecutionScope scope{{.threads = 4}};
  const auto [count, expected] = GENERATE(table<int, int>({{1, 4}, {2, 2}, {3, 1}, {50, 1}}));
  std::vector<int> thread_counts(count);
  parallel_for(count, [&](Index i) { thread_counts[i] = get_thread_count(); });
  CHECK(thread_counts == std::vector<int>(count, expected));
  CHECK(get_thread_count() == 4);
}

TEST_CASE("progress counts every item of a loop, and of the loops in its first item") {
  std::map<std::string, Indices> steps;
  const ExecutionScope scope{{.threads = 3, .on_progress = [&](const Progress& progress) {
                                steps[std::format("{}{}", progress.task, progress.total)].push_back(
                                    progress.done);
                              }}};
  parallel_for("outer", 40, [](Index) { parallel_for("inner", 3, [](Index) {}); });
  CHECK(steps == decltype(steps){{"outer40", all_indices(41)}, {"inner3", all_indices(4)}});
}

TEST_CASE("progress callbacks run only on the calling thread") {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> caller_call_count = 0;
  std::atomic<int> other_call_count = 0;
  const ExecutionScope scope{{.threads = 4, .on_progress = [&](const Progress&) {
                                ++(std::this_thread::get_id() == caller ? caller_call_count
                                                                        : other_call_count);
                              }}};
  // The latch puts the 2 outer and 4 inner items on 4 distinct threads.
  std::latch all_started(4);
  parallel_for("outer", 2, [&](Index) {
    parallel_for("inner", 2, [&](Index) {
      all_started.arrive_and_wait();
      report_progress({"serial", 1, 1});
    });
  });
  CHECK(other_call_count == 0);
  CHECK(caller_call_count == 3 + 3 + 1);
}

TEST_CASE("progress arrives while the calling thread waits for workers") {
  std::atomic<Index> reported_count = 0;
  const bool throws = GENERATE(false, true);
  const ExecutionScope scope{{.threads = 3, .on_progress = [&](const Progress& progress) {
                                reported_count = progress.done;
                                if (throws && progress.done == 2)
                                  throw std::domain_error("from the callback");
                              }}};
  // Item i returns only after i items were reported, so the calling thread has no item left when it reports
  // item 1.
  std::latch all_started(3);
  std::atomic<bool> has_timed_out = false;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  const auto run_loop = [&] {
    parallel_for("test", 3, [&](Index item) {
      all_started.arrive_and_wait();
      while (reported_count < item && !has_timed_out) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        if (std::chrono::steady_clock::now() > deadline) has_timed_out = true;
      }
    });
  };
  if (throws) {
    CHECK_THROWS_AS(run_loop(), std::domain_error);
  } else {
    run_loop();
  }
  CHECK_FALSE(has_timed_out);
  CHECK(reported_count == (throws ? 2 : 3));
}

TEST_CASE("a stop request cancels nested loops at their next item") {
  std::stop_source source;
  const ExecutionScope scope{{.threads = 2, .stop = source.get_token()}};
  std::atomic<int> steps = 0;
  const auto inner = [&](Index) {
    parallel_for(1000, [&](Index) {
      source.request_stop();
      ++steps;
    });
  };
  CHECK_THROWS_AS(parallel_for(10, inner), Cancelled);
  CHECK(steps <= 2);
}

TEST_CASE("a scratch object belongs to one thread and persists across items") {
  const ExecutionScope scope{{.threads = 3}};
  std::vector<int> use_counts(300);
  parallel_for_with<int>({}, 300, [&](Index i, int& use_count) { use_counts[i] = use_count++; });
  CHECK(std::ranges::count(use_counts, 0) <= 3);
}

TEST_CASE("blocks partition the indices") {
  const Blocks blocks{10, 4};
  CHECK(blocks.count() == 3);
  CHECK(blocks[2].begin == 8);
  CHECK(blocks[2].end() == 10);
  CHECK_INPUT_ERROR(out_of_range, "threads", ExecutionScope{{.threads = -1}});
}
