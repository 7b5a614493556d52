#pragma once

#include <cstdlib>

namespace lichen::detail {

/// For loops that allocate and free matrices of several megabytes. glibc unmaps such blocks, and faults them
/// in again, until a larger block has been freed (mallopt(3), M_MMAP_THRESHOLD). This frees one untouched
/// block.
inline void raise_mmap_threshold() {
  void* volatile block = std::malloc(32'000'000);
  std::free(block);
}

}  // namespace lichen::detail
