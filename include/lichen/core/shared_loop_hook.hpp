#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <lichen/core/types.hpp>

namespace lichen {

struct SharedLoop;

namespace detail {

/// Returns the serialised result of an item.
using ComputeBytes = std::function<std::string(Index)>;
/// Receives an item and its serialised result.
using CollectBytes = std::function<void(Index, std::string_view)>;

}  // namespace detail

/// Replaces the in-process implementation of shared_for. Ranks and Journal, in `<lichen/distributed.hpp>`,
/// implement it, so only programs that use them compile them.
class SharedLoopHook {
 public:
  virtual ~SharedLoopHook() = default;

  /// Calls `collect` once for each item of `loop`, one call at a time. The loop has at least 2 items.
  virtual void run_shared_loop(const SharedLoop& loop, const detail::ComputeBytes& compute,
                               const detail::CollectBytes& collect) = 0;

  /// The default thread count of this process, or 0 for all available cores.
  [[nodiscard]] virtual int core_count() const { return 0; }
};

}  // namespace lichen
