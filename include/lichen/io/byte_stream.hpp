#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/io/file_error.hpp>

namespace lichen::detail {

/// A sequential source of bytes.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Writes the next bytes to the start of `buffer` and returns their count, which is 0 only at the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

/// Buffers the first bytes of a stream, so that its format can be detected without seeking.
class PeekableStream final : public ByteStream {
 public:
  /// `source` must outlive this object.
  explicit PeekableStream(ByteStream& source) : source_(&source) {
    std::string prefix(512, '\0');
    prefix.resize(read(prefix));
    prefix_ = std::move(prefix);
  }

  [[nodiscard]] std::string_view prefix() const { return prefix_; }

  /// Fills `buffer` completely, unless the stream ends first.
  std::size_t read(std::span<char> buffer) override {
    std::size_t size = prefix_.copy(buffer.data(), buffer.size(), prefix_offset_);
    prefix_offset_ += size;
    while (size < buffer.size() && !is_at_end_) {
      const std::size_t count = source_->read(buffer.subspan(size));
      is_at_end_ = count == 0;
      size += count;
    }
    return size;
  }

 private:
  ByteStream* source_;
  std::string prefix_;
  std::size_t prefix_offset_ = 0;
  bool is_at_end_ = false;
};

/// Rejects decompression bombs. A table of density 0.001 has a compression ratio of about 300.
inline void require_decompressed_size(double decompressed_bytes, double compressed_bytes) {
  require(decompressed_bytes <= std::max(0x1p28, 1000 * compressed_bytes), DiagnosticCode::limit_exceeded,
          "path",
          "the compression ratio exceeds 1000, which is the limit above 256 MiB. Check that this is the "
          "right file, and if so decompress it first");
  require(decompressed_bytes <= 0x1p36, DiagnosticCode::limit_exceeded, "path",
          "the decompressed size exceeds the limit of 64 GiB. Check that this is the right file, and if so "
          "decompress it first");
}

}  // namespace lichen::detail
