// Injects a fault on one rank. The first argument selects the scenario, and cases.sh runs it under mpirun.

#include <chrono>
#include <csignal>
#include <future>
#include <print>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include <lichen/core/shared_loop.hpp>
#include <lichen/mpi.hpp>

using namespace lichen;

namespace {

[[noreturn]] void wait_until_cancelled() {
  while (true) {
    throw_if_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void print_total_thread_count(Ranks& ranks) {
  int total = 0;
  for (const std::string& count : ranks.exchange({}, std::to_string(get_thread_count())))
    total += std::stoi(count);
  if (ranks.is_first()) std::println("{}", total);
}

void run_scenario(std::string_view scenario, Ranks& ranks) {
  std::stop_source source;
  const ExecutionScope scope{{.stop = source.get_token(), .ranks = &ranks}};
  if (scenario == "cores") {
    print_total_thread_count(ranks);
    return;
  }
  if (scenario == "before" || scenario == "unheard")
    require(ranks.rank() != 1, DiagnosticCode::unreadable_file, "path", "no file");
  if (scenario == "unheard") wait_until_cancelled();
  shared_map({"test", ranks.size()}, [&](Index item) -> Indices {
    if (item == 1 && scenario == "inside") throw std::runtime_error("broken");
    if (item == 1 && scenario == "stop") source.request_stop();
    if (item == 1 && scenario == "killed") std::raise(SIGKILL);
    wait_until_cancelled();
  });
}

int run_job(std::string_view scenario) {
  return run_with_mpi([&](Ranks& ranks) { run_scenario(scenario, ranks); },
                      [](const Failure& failure) { std::println(stderr, "lichen: {}", failure.message); });
}

/// Initialises MPI as a caller might, in a way that run_with_mpi must reject.
int run_after_initialization(std::string_view scenario) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, scenario == "single" ? MPI_THREAD_SINGLE : MPI_THREAD_FUNNELED,
                  &provided);
  if (scenario == "finalized") MPI_Finalize();
  const auto policy = scenario == "thread" ? std::launch::async : std::launch::deferred;
  const int exit_code = std::async(policy, run_job, "cores").get();
  if (scenario != "finalized") MPI_Finalize();
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) { return argc > 2 ? run_after_initialization(argv[2]) : run_job(argv[1]); }
