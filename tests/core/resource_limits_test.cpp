#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

#include <lichen/core/cgroup.hpp>
#include <lichen/core/execution.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

/// A membership file, and a mount point beside it.
class MockCgroups {
 public:
  explicit MockCgroups(const std::string& membership) : file_(membership) {}

  void write_file(const std::string& name, const std::string& content) const {
    const std::filesystem::path path = file_.path().parent_path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content << '\n';
  }
  [[nodiscard]] double read_memory() const { return lichen::detail::read_cgroup_memory_limit(get_paths()); }
  [[nodiscard]] double read_quota() const { return lichen::detail::read_cgroup_cpu_quota(get_paths()); }

 private:
  [[nodiscard]] lichen::detail::CgroupPaths get_paths() const {
    return {file_.path(), file_.path().parent_path()};
  }

  TemporaryFile file_;
};

}  // namespace

TEST_CASE("the limits of cgroup v2 are the minima over a group and its ancestors") {
  const MockCgroups groups("0::/jobs/7/step\n");
  groups.write_file("jobs/7/step/memory.max", "max");
  groups.write_file("jobs/7/step/memory.high", "max");
  groups.write_file("jobs/7/step/cpu.max", "max 100000");
  groups.write_file("jobs/8/cpu.max", "1000 100000");
  CHECK(std::isinf(groups.read_memory()));
  CHECK(std::isinf(groups.read_quota()));
  groups.write_file("jobs/7/memory.max", "2000");
  groups.write_file("jobs/memory.max", "3000");
  groups.write_file("memory/memory.limit_in_bytes", "500");
  CHECK(groups.read_memory() == 2000);
  groups.write_file("jobs/memory.high", "1500");
  CHECK(groups.read_memory() == 1500);
  groups.write_file("jobs/7/cpu.max", "400000 100000");
  groups.write_file("cpu.max", "125000 50000");
  CHECK(groups.read_quota() == 2.5);
}

TEST_CASE("the limits of cgroup v1 are read from the hierarchy of their controller") {
  const MockCgroups groups("6:cpuset:/other\n5:cpu,cpuacct:/jobs/7\n4:hugetlb,memory:/outside/container\n");
  groups.write_file("memory/memory.limit_in_bytes", "500");
  CHECK(groups.read_memory() == 500);
  for (const std::string directory : {"cpu,cpuacct/jobs/7/", "cpu,cpuacct/jobs/", "cpu/other/"})
    groups.write_file(directory + "cpu.cfs_period_us", "100000");
  groups.write_file("cpu,cpuacct/jobs/7/cpu.cfs_quota_us", "-1");
  groups.write_file("cpu/other/cpu.cfs_quota_us", "100000");
  CHECK(std::isinf(groups.read_quota()));
  groups.write_file("cpu,cpuacct/jobs/cpu.cfs_quota_us", "300000");
  CHECK(groups.read_quota() == 3);
}

TEST_CASE("the default thread count respects the CPU quota and SLURM_CPUS_PER_TASK") {
  using lichen::detail::compute_core_limit;
  CHECK(compute_core_limit(HUGE_VAL, nullptr) == lichen::ExecutionScope::max_threads);
  CHECK(compute_core_limit(2.5, nullptr) == 3);
  CHECK(compute_core_limit(0.1, "8") == 1);
  CHECK(compute_core_limit(16, "8") == 8);
  for (const char* invalid : {"", "0", "-2", "many"}) CHECK(compute_core_limit(4, invalid) == 4);
}
