#pragma once

#include <clocale>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <archive.h>
#include <archive_entry.h>

#include <lichen/io/byte_stream.hpp>
#include <lichen/io/file_format.hpp>

namespace lichen::detail {

/// For its lifetime, gives this thread a UTF-8 locale. libarchive discards the names that it cannot convert
/// to the locale's encoding, which is ASCII in a program that never calls setlocale.
class Utf8LocaleScope {
 public:
  Utf8LocaleScope() = default;
  Utf8LocaleScope(const Utf8LocaleScope&) = delete;
  Utf8LocaleScope& operator=(const Utf8LocaleScope&) = delete;
  ~Utf8LocaleScope() { uselocale(previous_); }

 private:
  /// Null if the system has no such locale, for which uselocale changes nothing.
  static locale_t get_locale() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t previous_ = uselocale(get_locale());
};

/// Reads the files in a zip archive, or a bzip2, xz or zstd stream. Nothing is written to disk.
class ArchiveReader final : public ByteStream {
 public:
  struct Entry {
    std::string name;
    double declared_bytes = 0;
  };

  /// Opens a zip archive, positioned before its first file.
  explicit ArchiveReader(const std::filesystem::path& path) : format_name_("zip") {
    archive_read_support_format_zip_seekable(handle_.get());
    check_status(archive_read_open_filename(handle_.get(), path.c_str(), block_.size()));
  }

  /// Opens a compressed stream, ready to read. `source` must outlive the reader.
  ArchiveReader(ByteStream& source, FileFormat format)
      : format_name_(format == FileFormat::bzip2 ? "bzip2"
                     : format == FileFormat::xz  ? "xz"
                                                 : "zstd"),
        source_(&source) {
    const auto enable_filter = format == FileFormat::bzip2 ? archive_read_support_filter_bzip2
                               : format == FileFormat::xz  ? archive_read_support_filter_xz
                                                           : archive_read_support_filter_zstd;
    // A warning means that libarchive would run an external program.
    require(enable_filter(handle_.get()) == ARCHIVE_OK, DiagnosticCode::unsupported_format, "path",
            "this build of libarchive cannot read {}. Decompress the file first", format_name_);
    archive_read_support_format_raw(handle_.get());
    archive_read_support_format_empty(handle_.get());
    check_status(archive_read_open(handle_.get(), this, nullptr, read_source, nullptr));
    // libarchive passes bytes through unchanged if no filter recognises them.
    if (archive_filter_count(handle_.get()) < 2) throw_corrupt_file(format_name_);
    is_empty_ = !open_next_file();
    if (is_empty_) require_source_end();
  }

  /// Advances to the next regular file. Returns std::nullopt at the end of the archive.
  std::optional<Entry> open_next_file() {
    const Utf8LocaleScope locale;
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(handle_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      // The warning reports a name that the locale cannot represent.
      if (status != ARCHIVE_WARN) check_status(status);
      if (archive_entry_filetype(entry) != AE_IFREG) continue;
      require(archive_entry_is_encrypted(entry) == 0, DiagnosticCode::unsupported_format, "path",
              "the archive is encrypted. Extract it first, with its password");
      const char* const name = archive_entry_pathname(entry);
      return Entry{name != nullptr ? name : "", static_cast<double>(archive_entry_size(entry))};
    }
  }

  /// Reads from the current file.
  std::size_t read(std::span<char> buffer) override {
    if (is_empty_) return 0;
    const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), buffer.size());
    check_status(count);
    if (count == 0 && source_ != nullptr) require_source_end();
    return static_cast<std::size_t>(count);
  }

 private:
  /// libarchive's read callback.
  static la_ssize_t read_source(archive* /*handle*/, void* self, const void** bytes) noexcept {
    ArchiveReader& reader = *static_cast<ArchiveReader*>(self);
    *bytes = reader.block_.data();
    try {
      return reader.read_source_block();
    } catch (...) {
      return ARCHIVE_FATAL;
    }
  }

  la_ssize_t read_source_block() {
    const std::string_view bytes(block_.data(), source_->read(block_));
    if (const std::size_t last = bytes.find_last_not_of('\0'); last != std::string_view::npos)
      content_end_ = source_offset_ + static_cast<la_int64_t>(last) + 1;
    source_offset_ += std::ssize(bytes);
    return std::ssize(bytes);
  }

  /// libarchive stops silently at a further stream whose header is damaged. Only zero padding may remain.
  void require_source_end() {
    while (read_source_block() > 0) {
    }
    if (content_end_ > archive_filter_bytes(handle_.get(), -1)) throw_corrupt_file(format_name_);
  }

  static archive* create_handle() {
    archive* const handle = archive_read_new();
    if (handle == nullptr) throw std::bad_alloc();
    return handle;
  }

  void check_status(la_ssize_t status) const {
    if (status >= 0) return;
    const char* const text = archive_error_string(handle_.get());
    const std::string_view reason = text != nullptr ? text : "";
    require(!reason.starts_with("Unsupported ZIP compression method"), DiagnosticCode::unsupported_format,
            "path", "{}{}. Extract the file, or compress it with gzip", reason,
            std::string_view(reason.contains("-64-") ? ", or Deflate64" : ""));
    require(!reason.contains("too much memory"), DiagnosticCode::unsupported_format, "path",
            "the zstd file has a window above 128 MiB. Decompress it first, with zstd -d --long=31");
    throw_corrupt_file(format_name_);
  }

  std::string_view format_name_;
  ByteStream* source_ = nullptr;
  bool is_empty_ = false;
  /// The number of bytes read from `source_`, and the offset after the last of them that is not 0.
  la_int64_t source_offset_ = 0;
  la_int64_t content_end_ = 0;
  std::string block_ = std::string(std::size_t{1} << 16, '\0');
  std::unique_ptr<archive, int (*)(archive*)> handle_{create_handle(), archive_read_free};
};

}  // namespace lichen::detail
