#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include <lichen/core/error.hpp>

namespace lichen::detail {

/// What a reader expects a file to contain.
struct FileContent {
  std::string_view description;
  /// A QIIME 2 artifact is accepted if its semantic type contains one of these.
  std::array<std::string_view, 2> artifact_types{};
  /// Whether memory use is proportional to the file size.
  bool is_fully_loaded = true;
};

inline constexpr FileContent table_content{"a feature table", {"FeatureTable["}, false};
inline constexpr FileContent metadata_content{"metadata", {"ImmutableMetadata", "SampleData["}};
inline constexpr FileContent sequence_content{"feature sequences", {"Sequence]"}};
inline constexpr FileContent tree_content{"a tree", {"Phylogeny["}};
inline constexpr FileContent taxonomy_content{"a taxonomy", {"FeatureData[Taxonomy]"}};
inline constexpr FileContent group_content{"feature groups"};
inline constexpr FileContent image_content{"an IDX file"};

enum class FileFormat { other, gzip, bzip2, xz, zstd, zip, tar, hdf5, json, utf16, workbook, r_data };

/// Detects the format from the first bytes of a file. The file name is never used.
inline FileFormat detect_format(std::string_view prefix) {
  using namespace std::string_view_literals;
  using enum FileFormat;
  struct Signature {
    FileFormat format;
    std::string_view bytes;
    std::size_t offset = 0;
  };
  constexpr std::array<Signature, 15> signatures{{
      {gzip, "\x1F\x8B"},
      {xz, "\xFD\x37zXZ"},
      {zstd, "\x28\xB5\x2F\xFD"},
      {zip, "PK\x03\x04"},
      {hdf5, "\x89HDF"},
      {utf16, "\xFF\xFE"},
      {utf16, "\xFE\xFF"},
      {workbook, "\xD0\xCF\x11\xE0"},
      {r_data, "X\n\0\0"sv},
      {r_data, "\nX\n\0\0"sv, 4},
      {bzip2, "1AY&SY", 4},
      {bzip2, "\x17rE8P\x90", 4},  // An empty stream.
      {zstd, "\x50\x2A\x4D\x18"},  // The skippable frame that pzstd writes.
      {tar, "ustar\0"sv, 257},
      {tar, "ustar  \0"sv, 257},
  }};
  for (const auto& [format, bytes, offset] : signatures) {
    if (offset < prefix.size() && prefix.substr(offset).starts_with(bytes)) return format;
  }
  if (prefix.starts_with("\xEF\xBB\xBF")) prefix.remove_prefix(3);
  const std::size_t brace = prefix.find_first_not_of(" \t\r\n");
  if (brace == std::string_view::npos || prefix[brace] != '{') return other;
  const std::size_t key = prefix.find_first_not_of(" \t\r\n", brace + 1);
  return key == std::string_view::npos || prefix[key] == '"' || prefix[key] == '}' ? json : other;
}

inline bool is_compressed(FileFormat format) {
  return format >= FileFormat::gzip && format <= FileFormat::zip;
}

[[noreturn]] inline void throw_unsupported_workbook() {
  throw_input_error(DiagnosticCode::unsupported_format, "path",
                    "the file is an office document, but not an unencrypted .xlsx workbook. Save it as .xlsx "
                    "or 'CSV UTF-8'");
}

}  // namespace lichen::detail
