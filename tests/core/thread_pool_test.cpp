#include <atomic>
#include <cfenv>
#include <latch>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include <lichen/core/parallel.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// Runs `action` on two threads at once: neither item finishes before both have started.
void run_on_two_threads(const std::function<void(Index)>& action) {
  const ExecutionScope scope{{.threads = 2}};
  std::latch both_started(2);
  parallel_for(2, [&](Index item) {
    both_started.arrive_and_wait();
    action(item);
  });
}

}  // namespace

TEST_CASE("loops reuse their threads") {
  static thread_local bool is_counted = false;
  std::atomic<int> thread_count = 0;
  for (int loop = 0; loop < 20; ++loop)
    run_on_two_threads([&](Index) { thread_count += std::exchange(is_counted, true) ? 0 : 1; });
  CHECK(thread_count == 2);
}

TEST_CASE("several threads may run nested loops concurrently") {
  std::atomic<Index> sum = 0;
  const auto run_loops = [&] {
    const ExecutionScope scope{{.threads = 4}};
    for (int loop = 0; loop < 200; ++loop)
      parallel_for(2, [&](Index) { parallel_for(5, [&](Index item) { sum += item; }); });
  };
  {
    const std::jthread first(run_loops);
    const std::jthread second(run_loops);
  }
  CHECK(sum == Index{2} * 200 * 2 * 10);
}

TEST_CASE("pooled threads use the caller's rounding mode") {
  run_on_two_threads([](Index) {});
  std::vector<int> modes(2);
  std::fesetround(FE_UPWARD);
  run_on_two_threads([&](Index item) { modes[item] = std::fegetround(); });
  std::fesetround(FE_TONEAREST);
  CHECK(modes == std::vector{FE_UPWARD, FE_UPWARD});
}

TEST_CASE("a forked child creates its own threads") {
  run_on_two_threads([](Index) {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    run_on_two_threads([](Index) {});
    _exit(7);
  }
  int status = 0;
  waitpid(child, &status, 0);
  REQUIRE(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 7);
}
