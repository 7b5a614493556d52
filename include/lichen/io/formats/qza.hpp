#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/execution.hpp>
#include <lichen/core/text.hpp>
#include <lichen/io/formats/xlsx.hpp>

// A QIIME 2 artifact is a zip archive of one directory, in which metadata.yaml gives the semantic type and
// data/ contains the payload. The files under provenance/ describe other artifacts.

namespace lichen::detail {

inline std::string_view strip_top_directory(std::string_view name) {
  const std::size_t slash = name.find('/');
  return slash == std::string_view::npos ? "" : name.substr(slash + 1);
}

/// Such as the .DS_Store and __MACOSX/._name entries that macOS adds.
inline bool is_hidden_entry(std::string_view name) {
  return name.starts_with("__MACOSX/") || name.substr(name.rfind('/') + 1).starts_with('.');
}

/// The type in the metadata.yaml at which `zip` is positioned, without the properties that follow a '%' at
/// either level. Empty if it has none.
inline std::string read_artifact_type(ArchiveReader& zip) {
  const std::string text = '\n' + std::string(PeekableStream(zip).prefix());
  const std::size_t key = text.find("\ntype:");
  const std::size_t start = key == std::string::npos ? key : text.find_first_not_of(" '\"", key + 6);
  if (start == std::string::npos) return "";
  const std::string type = text.substr(start, text.find_first_of("\r\n]% '\"", start) - start);
  return type.contains('[') ? type + ']' : type;
}

struct ZipListing {
  std::vector<ArchiveReader::Entry> files{};
  /// Empty unless the archive is a QIIME 2 artifact.
  std::string artifact_type{};

  explicit ZipListing(const std::filesystem::path& path) {
    ArchiveReader zip(path);
    while (std::optional<ArchiveReader::Entry> entry = zip.open_next_file()) {
      throw_if_cancelled();
      if (strip_top_directory(entry->name) == "metadata.yaml") artifact_type = read_artifact_type(zip);
      files.push_back(std::move(*entry));
    }
  }

  [[nodiscard]] bool has_file(std::string_view name) const {
    return std::ranges::contains(files, name, &ArchiveReader::Entry::name);
  }

  /// The index of an artifact's payload, or of the only file in any other archive.
  [[nodiscard]] Index find_payload(const FileContent& content) const {
    const bool is_artifact = !artifact_type.empty();
    const auto matches_type = [&](std::string_view type) {
      return !type.empty() && artifact_type.contains(type);
    };
    require(!is_artifact || std::ranges::any_of(content.artifact_types, matches_type),
            DiagnosticCode::wrong_file_type, "path",
            "the QIIME 2 artifact has type {}, expected {}. Check that the files are not swapped",
            artifact_type, content.description);
    const Indices candidates = find_indices(std::ssize(files), [&](Index i) {
      const std::string& name = files[i].name;
      return !is_hidden_entry(name) && (!is_artifact || strip_top_directory(name).starts_with("data/"));
    });
    require(candidates.size() == 1, DiagnosticCode::ambiguous_input, "path",
            "the {} contains {}, expected 1 with {}. Extract it, and pass one of its files",
            is_artifact ? "QIIME 2 artifact of type " + artifact_type : "zip archive",
            format_count(std::ssize(candidates), "file"), content.description);
    return candidates[0];
  }
};

inline std::unique_ptr<ByteStream> open_zip_payload(const std::filesystem::path& path,
                                                    const ZipListing& listing, const FileContent& content) {
  if (listing.has_file("xl/workbook.xml")) return open_workbook_sheet(path);
  if (listing.has_file("[Content_Types].xml") || listing.has_file("mimetype")) throw_unsupported_workbook();
  const Index payload = listing.find_payload(content);
  require_decompressed_size(listing.files[payload].declared_bytes,
                            static_cast<double>(std::filesystem::file_size(path)));
  auto zip = std::make_unique<ArchiveReader>(path);
  for (Index i = 0; i <= payload; ++i) {
    if (!zip->open_next_file()) throw_corrupt_file("zip");
  }
  return zip;
}

}  // namespace lichen::detail
