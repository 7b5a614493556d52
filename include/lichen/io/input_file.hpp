#pragma once

#include <cerrno>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include <lichen/core/execution.hpp>
#include <lichen/io/byte_stream.hpp>
#include <lichen/io/file_format.hpp>

#ifdef LICHEN_FORMATS
#include <lichen/io/formats/gzip.hpp>
#include <lichen/io/formats/qza.hpp>
#endif

namespace lichen::detail {

/// The bytes of a file or pipe as they are stored. Reports progress for large files.
class FileStream final : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path) : stream_(path, std::ios::binary) {
    const std::error_code open_error(errno, std::generic_category());
    require(stream_.is_open(), DiagnosticCode::unreadable_file, "path",
            "the file cannot be opened ({}). Check its path", open_error.message());
    require(!std::filesystem::is_directory(path), DiagnosticCode::unreadable_file, "path",
            "the path is a directory, expected a file");
    std::error_code size_error;
    const auto size = static_cast<Index>(std::filesystem::file_size(path, size_error));
    is_pipe_ = static_cast<bool>(size_error);
    size_ = is_pipe_ ? 0 : size;
  }

  [[nodiscard]] bool is_pipe() const { return is_pipe_; }
  /// 0 for a pipe.
  [[nodiscard]] Index size() const { return size_; }
  /// The number of bytes read so far.
  [[nodiscard]] Index offset() const { return offset_; }

  std::size_t read(std::span<char> buffer) override {
    stream_.read(buffer.data(), std::ssize(buffer));
    require(!stream_.bad(), DiagnosticCode::unreadable_file, "path",
            "reading the file failed. Check its disk, or copy it again");
    offset_ += stream_.gcount();
    // Reports start after 10 MB, since some readers take only the prefix of a file from this stream.
    if (offset_ > 10'000'000 && offset_ <= size_) report_progress({"Reading", offset_, size_});
    return static_cast<std::size_t>(stream_.gcount());
  }

 private:
  std::ifstream stream_;
  bool is_pipe_ = false;
  Index size_ = 0;
  Index offset_ = 0;
};

/// The bytes of a file, decompressed if necessary. Only a zip archive needs to seek, so every other format
/// may come from a pipe.
class InputFile final : public ByteStream {
 public:
  InputFile(const std::filesystem::path& path, const FileContent& content)
      : content_(content), file_(path), raw_(file_) {
    if (format() == FileFormat::zip) {
      require(!file_.is_pipe(), DiagnosticCode::unreadable_file, "path",
              "a .qza, .xlsx or other zip archive cannot be read from a pipe. Pass the file itself");
      archive_size_ = file_.size();
    }
    if (is_compressed(format())) {
      decompressor_ = make_decompressor(path);
      decompressed_.emplace(*decompressor_);
    } else if (!file_.is_pipe()) {
      require_loading_memory(file_.size());
    }
    require(!is_compressed(format()), DiagnosticCode::unsupported_format, "path",
            "the file is compressed twice, expected at most once. Decompress it first");
    require(format() != FileFormat::tar, DiagnosticCode::unsupported_format, "path",
            "the file is a tar archive. Extract it, and pass one of its files");
    require(format() != FileFormat::r_data, DiagnosticCode::unsupported_format, "path",
            "the file is R data. Load it in R, and save the table with write.csv");
    if (format() == FileFormat::workbook) throw_unsupported_workbook();
  }

  /// The format of the bytes that `read` returns.
  [[nodiscard]] FileFormat format() const {
    return detect_format(decompressed_ ? decompressed_->prefix() : raw_.prefix());
  }
  /// The semantic type of a QIIME 2 artifact, without its properties. Empty for any other file.
  [[nodiscard]] const std::string& artifact_type() const { return artifact_type_; }
  [[nodiscard]] const FileContent& content() const { return content_; }

  /// Fills `buffer` completely, unless the file ends first. After an InputError, every call rethrows it.
  std::size_t read(std::span<char> buffer) override {
    throw_if_cancelled();
    if (error_) std::rethrow_exception(error_);
    try {
      const std::size_t count = decompressed_ ? decompressed_->read(buffer) : raw_.read(buffer);
      output_bytes_ += static_cast<Index>(count);
      if (decompressed_) {
        require_decompressed_size(static_cast<double>(output_bytes_),
                                  static_cast<double>(archive_size_ > 0 ? archive_size_ : file_.offset()));
      }
      require_loading_memory(output_bytes_);
      return count;
    } catch (const InputError&) {
      error_ = std::current_exception();
      throw;
    }
  }

  std::string read_all() {
    content_.is_fully_loaded = true;
    std::string bytes;
    std::string block(std::size_t{1} << 16, '\0');
    while (const std::size_t count = read(block)) bytes.append(block, 0, count);
    return bytes;
  }

 private:
  void require_loading_memory(Index bytes) const {
    if (!content_.is_fully_loaded) return;
    require_memory("path", 2 * static_cast<double>(bytes), "reading the file",
                   "Check that this is the right file");
  }

  std::unique_ptr<ByteStream> make_decompressor([[maybe_unused]] const std::filesystem::path& path) {
#ifdef LICHEN_FORMATS
    if (format() == FileFormat::zip) {
      const ZipListing listing(path);
      artifact_type_ = listing.artifact_type;
      return open_zip_payload(path, listing, content_);
    }
    if (format() == FileFormat::gzip) return std::make_unique<GzipReader>(raw_);
    return std::make_unique<ArchiveReader>(raw_, format());
#else
    if (format() != FileFormat::zip)
      throw_formats_not_linked("compressed", "Decompress it first (gunzip for a .gz)");
    throw_formats_not_linked("a zip archive",
                             "Save a workbook as 'CSV UTF-8'. Export a .qza with 'qiime tools export'");
#endif
  }

  FileContent content_;
  std::string artifact_type_;
  FileStream file_;
  PeekableStream raw_;
  std::unique_ptr<ByteStream> decompressor_;
  std::optional<PeekableStream> decompressed_;
  /// The size of a zip archive, which libarchive reads without `file_`. Otherwise 0.
  Index archive_size_ = 0;
  Index output_bytes_ = 0;
  std::exception_ptr error_;
};

}  // namespace lichen::detail
