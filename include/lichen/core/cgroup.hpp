#pragma once

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

// The resource limits that containers and job schedulers set through Linux control groups, v1 or v2.

namespace lichen::detail {

struct CgroupPaths {
  /// Lines of "hierarchy:controllers:group". The list of controllers is empty in v2.
  std::string membership_file = "/proc/self/cgroup";
  std::string mount_point = "/sys/fs/cgroup";
};

/// The directories of the process's cgroups for `controller` and of their ancestors, whose limits also apply.
inline std::vector<std::string> list_cgroup_directories(const CgroupPaths& paths,
                                                        const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream lines(paths.membership_file);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t begin = line.find(':') + 1;
    const std::size_t end = line.find(":/", begin);
    if (end == std::string::npos) continue;
    const std::string controllers = line.substr(begin, end - begin);
    if (!controllers.empty() && !(',' + controllers + ',').contains(',' + controller + ',')) continue;
    for (std::string group = line.substr(end + 1) + '/'; !group.empty();) {
      // A v1 hierarchy of several controllers is mounted under their list, or under each name.
      for (const std::string& hierarchy : {controllers, controllers.empty() ? controllers : controller})
        directories.emplace_back(paths.mount_point).append("/").append(hierarchy).append(group);
      group.resize(group.size() > 1 ? group.rfind('/', group.size() - 2) + 1 : 0);
    }
  }
  return directories;
}

/// The minimum limit in bytes, or infinity. Above `memory.high` the kernel throttles a process.
inline double read_cgroup_memory_limit(const CgroupPaths& paths = {}) {
  double min_bytes = std::numeric_limits<double>::infinity();
  for (const std::string& directory : list_cgroup_directories(paths, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (double bytes = 0; std::ifstream(directory + name) >> bytes) min_bytes = std::min(min_bytes, bytes);
    }
  }
  return min_bytes;
}

/// The minimum CPU quota in cores, which may be fractional, or infinity.
inline double read_cgroup_cpu_quota(const CgroupPaths& paths = {}) {
  double min_cores = std::numeric_limits<double>::infinity();
  for (const std::string& directory : list_cgroup_directories(paths, "cpu")) {
    double quota = 0;
    double period = 0;
    // Without a limit the quota is "max" in v2 and -1 in v1.
    if (!(std::ifstream(directory + "cpu.max") >> quota >> period)) {
      std::ifstream(directory + "cpu.cfs_quota_us") >> quota;
      std::ifstream(directory + "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) min_cores = std::min(min_cores, quota / period);
  }
  return min_cores;
}

}  // namespace lichen::detail
