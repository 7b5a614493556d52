#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <zlib.h>

#include <lichen/saved/numbers.hpp>

// A model file is a signature, a version, one MessagePack value and a checksum. MessagePack is used instead
// of CBOR because nlohmann/json parses CBOR's chunked strings with unbounded recursion.

namespace lichen {

/// The format version that is written. Files of this and all earlier versions can be read.
inline constexpr std::uint32_t model_format_version = 3;

namespace detail::saved {

inline constexpr std::string_view signature = "\x89lichen\n";
inline constexpr std::size_t word_size = sizeof(std::uint32_t);
inline constexpr std::size_t header_size = signature.size() + word_size;

/// Each sum or product of kernels takes two levels.
inline constexpr Index max_nesting_depth = 600;

inline std::uint32_t compute_checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

inline void append_word(std::string& bytes, std::uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), word_size);
}

inline std::uint32_t read_word(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, word_size);
  return word;
}

inline Index compute_nesting_depth(const Json& json) {
  if (!json.is_structured()) return 0;
  Index max_depth = 0;
  for (const Json& item : json) max_depth = std::max(max_depth, compute_nesting_depth(item));
  return 1 + max_depth;
}

/// The approximate size of `json` in MessagePack, in bytes.
inline std::size_t estimate_encoded_size(const Json& json) {
  std::size_t size = 24 + (json.is_binary() ? json.get_binary().size() : 0);
  if (!json.is_structured()) return size;
  for (const Json& item : json) size += estimate_encoded_size(item);
  return size;
}

/// A SAX handler that counts the values of a document and limits its nesting depth, before it is loaded.
class ValueCounter final : public Json::json_sax_t {
 public:
  bool null() override { return count_value(); }
  bool boolean(bool /*value*/) override { return count_value(); }
  bool number_integer(number_integer_t /*value*/) override { return count_value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count_value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count_value(); }
  bool string(string_t& /*value*/) override { return count_value(); }
  bool binary(binary_t& /*value*/) override { return count_value(); }
  bool key(string_t& /*value*/) override { return count_value(); }
  bool start_object(std::size_t /*size*/) override { return change_depth(1); }
  bool start_array(std::size_t /*size*/) override { return change_depth(1); }
  bool end_object() override { return change_depth(-1); }
  bool end_array() override { return change_depth(-1); }
  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw_input_error(DiagnosticCode::malformed_file, "model", "the file is not valid MessagePack ({})",
                      error.what());
  }

  [[nodiscard]] Index value_count() const { return value_count_; }

 private:
  bool count_value() {
    ++value_count_;
    return true;
  }

  bool change_depth(Index change) {
    depth_ += change;
    require(depth_ <= max_nesting_depth, DiagnosticCode::limit_exceeded, "model",
            "the nesting of the file exceeds the limit of {} levels", max_nesting_depth);
    return count_value();
  }

  Index value_count_ = 0;
  Index depth_ = 0;
};

/// The bytes of a model file that contains `document`.
inline std::string encode_document(const Json& document) {
  require(compute_nesting_depth(document) <= max_nesting_depth, DiagnosticCode::limit_exceeded, "kernel",
          "the kernel has too many sums and products to be saved: a model file nests at most {} levels",
          max_nesting_depth);
  std::string bytes(signature);
  bytes.reserve(estimate_encoded_size(document));
  append_word(bytes, model_format_version);
  Json::to_msgpack(document, bytes);
  append_word(bytes, compute_checksum(bytes));
  return bytes;
}

/// Needs only the first bytes, so that another type of file is rejected without being read.
inline void require_header(std::string_view bytes) {
  require(bytes.starts_with(signature), DiagnosticCode::wrong_file_type, "model",
          "the file is not a lichen model. The commands that fit one write model.lichen");
  require(bytes.size() >= header_size + word_size, DiagnosticCode::corrupt_file, "model",
          "the file is truncated at {} bytes. Copy it again", bytes.size());
  const std::uint32_t file_version = read_word(bytes, signature.size());
  require(file_version <= model_format_version, DiagnosticCode::unsupported_version, "model",
          "the file has format version {}, and lichen {} reads up to version {}. Use a newer lichen",
          file_version, version, model_format_version);
  require(file_version > 0, DiagnosticCode::corrupt_file, "model",
          "the file is corrupt: its format version is 0. Copy it again");
}

/// Verifies the header and checksum of a file, and returns its MessagePack payload.
inline std::string_view extract_payload(std::string_view bytes) {
  require_header(bytes);
  const std::string_view content = bytes.substr(0, bytes.size() - word_size);
  require(compute_checksum(content) == read_word(bytes, content.size()), DiagnosticCode::corrupt_file,
          "model", "the checksum does not match, so the file is truncated or corrupt. Copy it again");
  return content.substr(header_size);
}

inline void require_loading_memory(double byte_count, double value_count = 0) {
  require_memory("model", 4 * byte_count + 100 * value_count, "loading the model",
                 "Use a machine with more memory");
}

inline Json parse_payload(std::string_view payload) {
  ValueCounter counter;
  Json::sax_parse(payload, &counter, Json::input_format_t::msgpack);
  require_loading_memory(static_cast<double>(payload.size()), static_cast<double>(counter.value_count()));
  return Json::from_msgpack(payload);
}

}  // namespace detail::saved
}  // namespace lichen
