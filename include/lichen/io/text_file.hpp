#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/io/input_file.hpp>
#include <lichen/io/utf8.hpp>

namespace lichen::detail {

/// The lines of a UTF-8 file, terminated by LF, CRLF or CR. Reads block by block and never seeks.
class TextFile {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 30;

  /// An empty chunk, for extract_chunk to fill.
  TextFile() = default;

  explicit TextFile(std::unique_ptr<InputFile> input, std::size_t block_bytes = std::size_t{1} << 18)
      : input_(std::move(input)), block_bytes_(block_bytes) {
    const FileFormat format = input_->format();
    require(format != FileFormat::utf16, DiagnosticCode::unsupported_encoding, "path",
            "the file is UTF-16. Save it as UTF-8 (in Excel: Save As, 'CSV UTF-8')");
    const std::string_view format_name = format == FileFormat::json ? "JSON" : "HDF5";
    require(format == FileFormat::other, DiagnosticCode::wrong_file_type, "path",
            "the file is {}, like a BIOM table, expected {}. Check that the files are not swapped",
            format_name, input_->content().description);
    while (unread().size() < 3 && read_block()) {
    }
    if (unread().starts_with("\xEF\xBB\xBF")) begin_ += 3;
  }

  TextFile(const std::filesystem::path& path, const FileContent& content)
      : TextFile(std::make_unique<InputFile>(path, content)) {}

  /// Advances to the next line, which invalidates views of earlier lines. Returns false at the end.
  bool read_line() {
    std::size_t length = 0;
    bool is_ascii = true;
    while (true) {
      length = skip_printable(unread(), length);
      // One byte of lookahead distinguishes CR from CRLF.
      if (length + 1 >= unread().size() && read_block()) continue;
      if (length == unread().size() || unread()[length] == '\n' || unread()[length] == '\r') break;
      is_ascii = false;
      ++length;
    }
    if (unread().empty()) return false;
    line_ = unread().substr(0, length);
    line_terminator_ = unread().substr(length, unread().substr(length).starts_with("\r\n") ? 2 : 1);
    begin_ += length + line_terminator_.size();
    ++line_number_;
    require(is_ascii || is_text(line_), DiagnosticCode::unsupported_encoding, "path",
            "line {} is not UTF-8 text: it contains a NUL or a byte of another encoding, such as "
            "Windows-1252 or UTF-16. Save the file as UTF-8 (in Excel: Save As, 'CSV UTF-8')",
            line_number_);
    return true;
  }

  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::string_view line_terminator() const { return line_terminator_; }
  [[nodiscard]] Index line_number() const { return line_number_; }

  /// Calls `action`, which may read lines, and then restores the read position.
  template <std::invocable Action>
  void look_ahead(const Action& action) {
    const std::size_t begin = begin_;
    const Index line_number = line_number_;
    is_looking_ahead_ = true;
    action();
    is_looking_ahead_ = false;
    begin_ = begin;
    line_number_ = line_number;
  }

  /// Moves about one block of complete lines to `chunk`, which numbers them from 1. Returns false at the end
  /// of the file or on a read error, which the next read_line then throws.
  bool extract_chunk(TextFile& chunk) {
    // Each chunk is read into its own buffer, which stays in the cache of the core that parses it.
    const auto swap_buffers = [&] {
      chunk.buffer_.resize(std::max(chunk.buffer_.size(), unread().size()));
      end_ = unread().copy(chunk.buffer_.data(), unread().size());
      begin_ = 0;
      buffer_.swap(chunk.buffer_);
    };
    swap_buffers();
    begin_ = read_complete_lines();
    chunk.begin_ = 0;
    chunk.end_ = begin_;
    chunk.line_number_ = 0;
    swap_buffers();
    return chunk.end_ > 0;
  }

  /// All the text of a chunk, including the lines already read.
  [[nodiscard]] std::string_view chunk_text() const { return {buffer_.data(), end_}; }

  /// Advances the line number past a chunk that has been parsed.
  void add_line_count(const TextFile& chunk) { line_number_ += chunk.line_number_; }

  /// Undoes calls of extract_chunk, given the concatenated text of their chunks.
  void restore_chunks(std::string text) {
    buffer_ = std::move(text.append(unread()));
    begin_ = 0;
    end_ = buffer_.size();
  }

 private:
  /// The first offset at or after `offset` whose byte is neither a tab nor printable ASCII.
  static std::size_t skip_printable(std::string_view text, std::size_t offset) {
    const auto is_special = [](char byte) { return static_cast<signed char>(byte) < ' ' && byte != '\t'; };
    // A fixed-length loop without an early exit is vectorised.
    for (constexpr std::size_t stride = 64; offset + stride <= text.size(); offset += stride) {
      unsigned char has_special = 0;
      for (std::size_t i = 0; i < stride; ++i) has_special |= is_special(text[offset + i]) ? 1 : 0;
      if (has_special != 0) break;
    }
    while (offset < text.size() && !is_special(text[offset])) ++offset;
    return offset;
  }

  [[nodiscard]] std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  /// Reads more blocks and returns the length of the complete unread lines, or 0 on a read error.
  std::size_t read_complete_lines() {
    try {
      for (std::size_t searched = 0; read_block(); searched = unread().size() - 1) {
        // A final CR may be the first half of a CRLF.
        const std::size_t length = unread().size() - (unread().ends_with('\r') ? 1 : 0);
        const std::size_t end = unread().substr(searched, length - searched).find_last_of("\r\n");
        if (end != std::string_view::npos) return searched + end + 1;
      }
      return unread().size();
    } catch (const InputError&) {
      return 0;
    }
  }

  bool read_block() {
    if (!input_) return false;
    require(unread().size() <= max_line_bytes, DiagnosticCode::limit_exceeded, "path",
            "line {} exceeds the limit of 1 GiB. Check that this is the right file", line_number_ + 1);
    if (!is_looking_ahead_ && begin_ > 0) {
      std::char_traits<char>::move(buffer_.data(), unread().data(), unread().size());
      end_ -= std::exchange(begin_, 0);
    }
    // The block size grows from 4 KiB, since most files are small.
    const std::size_t requested = std::min(block_bytes_, 4096 + bytes_read_);
    buffer_.resize(std::max(buffer_.size(), end_ + requested));
    const std::size_t count = input_->read({buffer_.data() + end_, requested});
    end_ += count;
    bytes_read_ += count;
    if (count < requested) input_.reset();
    return count > 0;
  }

  /// Null after the end of the input.
  std::unique_ptr<InputFile> input_;
  std::size_t block_bytes_ = 0;
  std::size_t bytes_read_ = 0;
  /// The unread text is buffer_[begin_, end_).
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool is_looking_ahead_ = false;
  std::string_view line_;
  std::string_view line_terminator_;
  Index line_number_ = 0;
};

}  // namespace lichen::detail
