#pragma once

#include <lichen/data/ids.hpp>

namespace lichen::detail {

/// Names from the other files of a study, which distinguish the samples, features and annotations of a table.
struct KnownIds {
  Ids samples{};
  Ids features{};
  Ids metadata_columns{};
};

}  // namespace lichen::detail
