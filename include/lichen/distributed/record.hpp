#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <lichen/core/bytes.hpp>
#include <lichen/core/types.hpp>

namespace lichen::detail {

/// A length-prefixed payload for one item. The writer defines the meaning of `tag`.
struct ItemRecord {
  struct Header {
    std::uint64_t tag;
    Index item;
    std::uint64_t size;
  };

  std::uint64_t tag = 0;
  Index item = 0;
  std::string_view payload{};

  void append_to(std::string& buffer) const {
    buffer += view_bytes(std::array{Header{tag, item, payload.size()}});
    buffer += payload;
  }

  /// Removes and returns the first record of `buffer`, or returns `std::nullopt` if that record is
  /// incomplete.
  static std::optional<ItemRecord> pop_from(std::string_view& buffer) {
    if (buffer.size() < sizeof(Header)) return std::nullopt;
    Header header{};
    buffer.copy(reinterpret_cast<char*>(&header), sizeof header);
    if (buffer.size() - sizeof(Header) < header.size) return std::nullopt;
    const ItemRecord record{header.tag, header.item, buffer.substr(sizeof(Header), header.size)};
    buffer.remove_prefix(sizeof(Header) + header.size);
    return record;
  }
};

}  // namespace lichen::detail
