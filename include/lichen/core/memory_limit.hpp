#pragma once

#include <algorithm>

#include <sys/resource.h>
#include <unistd.h>

#include <lichen/core/cgroup.hpp>

namespace lichen::detail {

/// The bytes that this process may use: the minimum of physical memory, `ulimit` and cgroup limits.
inline double get_memory_limit() {
  double min_bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      min_bytes = std::min(min_bytes, static_cast<double>(limit.rlim_cur));
  }
  return std::min(min_bytes, read_cgroup_memory_limit());
}

}  // namespace lichen::detail
