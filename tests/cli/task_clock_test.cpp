#include "cli/framework/task_clock.hpp"
#include "support/catch.hpp"

using lichen::cli::TaskClock;

namespace {

TaskClock::Clock::time_point make_time(int seconds) {
  return TaskClock::Clock::time_point(std::chrono::seconds(seconds));
}

}  // namespace

TEST_CASE("the time left counts down, and leaves out work that was resumed") {
  TaskClock clock(make_time(0));
  CHECK(clock.format_status(make_time(0)).empty());
  CHECK(clock.format_status(make_time(3)) == "Working, 3 s so far");
  clock.update({"Permuting", 40, 100}, make_time(10));
  CHECK(clock.format_status(make_time(12)) == "Permuting [######          ] 2 s so far");
  clock.update({"Permuting", 50, 100}, make_time(20));
  CHECK(clock.format_status(make_time(25)) == "Permuting [########        ] 45 s left");
  clock.update({"Permuting", 100, 100}, make_time(70));
  CHECK(clock.format_status(make_time(70)).empty());
}

TEST_CASE("an inner task is shown until the outer one has an estimate") {
  TaskClock clock(make_time(0));
  clock.update({"Replicates", 0, 16}, make_time(0));
  clock.update({"Training", 0, 4}, make_time(0));
  clock.update({"Training", 1, 4}, make_time(10));
  clock.update({"Replicates", 0, 16}, make_time(10));
  CHECK(clock.format_status(make_time(10)) == "Replicates: Training [####            ] 30 s left");
  clock.update({"Replicates", 1, 16}, make_time(40));
  clock.update({"Training", 0, 4}, make_time(40));
  clock.update({"Training", 1, 4}, make_time(100));
  CHECK(clock.format_status(make_time(100)) == "Replicates [#               ] 9 min left");
}
