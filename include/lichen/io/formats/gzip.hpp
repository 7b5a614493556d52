#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <span>
#include <string>

#include <zlib.h>

#include <lichen/io/byte_stream.hpp>

namespace lichen::detail {

/// Uses zlib directly, because libarchive does not verify the gzip checksum and would accept corrupt counts.
class GzipReader final : public ByteStream {
 public:
  /// `source` must outlive the reader.
  explicit GzipReader(ByteStream& source) : source_(&source) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
    start_member();
  }
  ~GzipReader() override { inflateEnd(&stream_); }

  std::size_t read(std::span<char> buffer) override {
    const auto capacity = static_cast<uInt>(std::min<std::size_t>(buffer.size(), 1U << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = capacity;
    while (stream_.avail_out == capacity) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(block_.data());
        stream_.avail_in = static_cast<uInt>(source_->read(block_));
      }
      // A file may have several members, as bgzip writes, and zero padding.
      if (is_between_members_ && stream_.avail_in == 0) {
        require(!needs_final_block_, DiagnosticCode::corrupt_file, "path",
                "the bgzip file is truncated: its end-of-file block is missing. Copy or export it again");
        break;
      }
      if (is_between_members_ && *stream_.next_in == 0) {
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) throw_corrupt_file("gzip");
      is_between_members_ = status == Z_STREAM_END;
      if (!is_between_members_) continue;
      // bgzip marks each member with the extra field BC, and ends a file with an empty member.
      needs_final_block_ = extra_field_[0] == 'B' && extra_field_[1] == 'C' && stream_.total_out > 0;
      start_member();
    }
    return capacity - stream_.avail_out;
  }

 private:
  void start_member() {
    inflateReset(&stream_);
    extra_field_ = {};
    header_ = {};
    header_.extra = extra_field_.data();
    header_.extra_max = static_cast<uInt>(extra_field_.size());
    inflateGetHeader(&stream_, &header_);
  }

  ByteStream* source_;
  std::string block_ = std::string(std::size_t{1} << 16, '\0');
  z_stream stream_{};
  gz_header header_{};
  std::array<Bytef, 2> extra_field_{};
  bool is_between_members_ = false;
  bool needs_final_block_ = false;
};

}  // namespace lichen::detail
