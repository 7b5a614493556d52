#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <sys/stat.h>
#include <sys/wait.h>

#include <lichen/core/shared_loop.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/thread_ranks.hpp"

using namespace lichen;
namespace fs = std::filesystem;

namespace {

/// Two loops of 20 items with the same task, count and key.
struct TwoLoopJob {
  TemporaryFile input{"abc"};
  fs::path path = input.path().parent_path() / "journal";
  JournalOptions options{.inputs = {input.path()}, .settings = "seed 1", .after = 0};
  Fingerprint key{};
  std::atomic<Index> computed_count = 0;
  Index fatal_item = -1;

  bool has_correct_results(const Execution& execution) {
    const ExecutionScope scope{execution};
    bool is_correct = true;
    for (const Index first_value : {0, 20}) {
      const auto results = shared_map({"test", 20, key}, [&](Index item) {
        if (first_value + item == fatal_item) std::raise(SIGKILL);
        ++computed_count;
        return all_indices(first_value + item);
      });
      for (Index item = 0; item < 20; ++item) is_correct &= results[item] == all_indices(first_value + item);
    }
    return is_correct;
  }

  /// Returns the number of items that were computed, not resumed.
  Index run(Journal& journal) {
    computed_count = 0;
    CHECK(has_correct_results({.threads = 3, .journal = &journal}));
    CHECK(journal.resumed_count() == 40 - computed_count);
    return computed_count;
  }

  Index run() {
    Journal journal(path, options);
    return run(journal);
  }

  void run_until_killed(Index item) {
    const pid_t child = fork();
    if (child == 0) {
      fatal_item = item;
      Journal journal(path, options);
      has_correct_results({.threads = 1, .journal = &journal});
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    REQUIRE(WIFSIGNALED(status));
    REQUIRE(WTERMSIG(status) == SIGKILL);
  }
};

}  // namespace

TEST_CASE("a job that is killed twice resumes from its completed items") {
  TwoLoopJob job;
  job.run_until_killed(7);
  const Index second_fatal_item = GENERATE(23, 39);
  job.run_until_killed(second_fatal_item);
  CHECK(job.run() == 40 - second_fatal_item);
  CHECK(job.run() == 0);
}

TEST_CASE("ranks resume one process's journal, and vice versa") {
  TwoLoopJob job;
  job.run_until_killed(13);
  const auto result = ThreadRanks::run_all(3, [&](Ranks& ranks) {
    Journal journal(job.path, job.options);
    if (!job.has_correct_results({.ranks = &ranks, .journal = &journal}))
      throw std::logic_error("wrong results");
  });
  CHECK(result.exit_codes == std::vector{0, 0, 0});
  CHECK(job.computed_count == 27);
  CHECK(job.run() == 0);
}

TEST_CASE("a journal that is truncated or corrupted at any offset gives the same results, and is repaired") {
  TwoLoopJob job;
  job.run_until_killed(3);
  const std::string original = (std::ostringstream() << std::ifstream(job.path).rdbuf()).str();
  const std::size_t signature_size = original.find('\n') + 1;
  for (std::size_t offset = 0; offset < original.size(); offset += 7) {
    std::string corrupted = original;
    corrupted[offset] ^= 0x40;
    std::ofstream(job.path) << (offset < signature_size || offset % 2 == 0 ? original.substr(0, offset)
                                                                           : corrupted);
    // The records take 32, 40 and 48 bytes.
    CHECK(job.run() ==
          40 - (offset >= signature_size + 32 ? 1 : 0) - (offset >= signature_size + 72 ? 1 : 0));
  }
  CHECK(job.run() == 0);
}

TEST_CASE("another job's journal is never used") {
  TwoLoopJob job;
  REQUIRE(job.run() == 40);
  const auto time = fs::last_write_time(job.input.path());
  SECTION("other content of the same size and modification time") {
    std::ofstream(job.input.path()) << "abd";
    fs::last_write_time(job.input.path(), time);
  }
  SECTION("other settings") { job.options.settings = "seed 2"; }
  SECTION("other data in the loop") { job.key.add(1); }
  CHECK(job.run() == 40);
  fs::last_write_time(job.input.path(), time + std::chrono::hours(1));
  CHECK(job.run() == 0);
}

TEST_CASE("no journal is written by a short job, or if the inputs cannot be fingerprinted") {
  TwoLoopJob job;
  SECTION("short") {
    job.options.after = 1e6;
    job.run();
  }
  SECTION("a pipe") {
    job.options.inputs.push_back(job.path.parent_path() / "pipe");
    REQUIRE(mkfifo(job.options.inputs.back().c_str(), 0600) == 0);
    job.run();
  }
  SECTION("changed during the job") {
    Journal journal(job.path, job.options);
    std::ofstream(job.input.path()) << "abcd";
    job.run(journal);
  }
  CHECK_FALSE(fs::exists(job.path));
}

TEST_CASE("a locked journal and a file that is not a journal are never modified") {
  TwoLoopJob job;
  Journal first(job.path, job.options);
  job.run(first);
  const auto size = fs::file_size(job.path);
  job.options.settings = "seed 2";
  Journal second(job.path, job.options);
  CHECK(job.run(second) == 40);
  second.remove();
  CHECK(fs::file_size(job.path) == size);
  first.remove();
  CHECK_FALSE(fs::exists(job.path));
  CHECK_INPUT_ERROR(unsupported_format, "path", Journal(job.input.path()));
  CHECK_INPUT_ERROR(out_of_range, "after", Journal(job.path, {.after = -1}));
}
