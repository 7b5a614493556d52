#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <archive.h>
#include <archive_entry.h>

#include <lichen/io/formats/hdf5.hpp>

// Writers of compressed files, archives and HDF5, for tests, fuzzers and benchmarks.

/// The name and content of each file.
using ArchiveFiles = std::vector<std::pair<std::string, std::string>>;

/// `format` and `filter` are libarchive names.
inline std::string make_archive(const ArchiveFiles& files, const char* format, const char* filter = nullptr) {
  std::string bytes;
  archive* const writer = archive_write_new();
  archive_write_set_format_by_name(writer, format);
  if (filter != nullptr) archive_write_add_filter_by_name(writer, filter);
  archive_write_set_bytes_in_last_block(writer, 1);
  const auto append = [](archive*, void* output, const void* input, std::size_t size) {
    static_cast<std::string*>(output)->append(static_cast<const char*>(input), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_open(writer, &bytes, nullptr, append, nullptr);
  for (const auto& [name, content] : files) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, name.ends_with('/') ? AE_IFDIR : AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes;
}

inline std::string compress_bytes(const std::string& text, const char* filter = "gzip") {
  return make_archive({{"text", text}}, "raw", filter);
}

inline std::string make_artifact(const std::string& type, const std::string& name,
                                 const std::string& payload) {
  return make_archive({{"id/data/", ""},
                       {"id/data/" + name, payload},
                       {"id/metadata.yaml", "uuid: id\ntype: " + type + "\nformat: Any\n"},
                       {"id/provenance/metadata.yaml", "uuid: other\ntype: Other\n"}},
                      "zip");
}

struct WorkbookSheet {
  /// The XML of its rows.
  std::string rows;
  std::string state = "visible";
};

/// An .xlsx file whose sheets are named Sheet0, Sheet1 and so on. `strings` is the XML of its shared strings.
inline std::string make_workbook(const std::vector<WorkbookSheet>& sheets, const std::string& strings = "") {
  ArchiveFiles files;
  std::string list;
  std::string targets;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    files.emplace_back(std::format("xl/worksheets/{}.xml", i),
                       "<worksheet><sheetData>" + sheets[i].rows + "</sheetData></worksheet>");
    list += std::format(R"(<x:sheet name="Sheet{0}" state="{1}" r:id="r{0}"/>)", i, sheets[i].state);
    targets += std::format(R"(<Relationship Id="r{0}" Target="{1}worksheets/{0}.xml"/>)", i,
                           i % 2 == 0 ? "" : "/xl/");
  }
  files.emplace_back("xl/sharedStrings.xml", "<sst>" + strings + "</sst>");
  files.emplace_back("xl/workbook.xml", "<x:workbook><x:sheets>" + list + "</x:sheets></x:workbook>");
  files.emplace_back("xl/_rels/workbook.xml.rels", "<Relationships>" + targets + "</Relationships>");
  return make_archive(files, "zip");
}

/// Builds an HDF5 file in memory.
class Hdf5Writer {
 public:
  using Handle = lichen::detail::Hdf5Handle;

  Hdf5Writer() { H5Pset_create_intermediate_group(links_, 1); }

  [[nodiscard]] hid_t file() const { return file_; }
  [[nodiscard]] hid_t links() const { return links_; }

  /// If `values` is null, the dataset is declared but not written. If `chunk_rows` is positive, it is
  /// deflated in chunks of that size.
  void add_dataset(const std::string& path, hid_t type, const std::vector<hsize_t>& extent,
                   const void* values, hsize_t chunk_rows = 0,
                   hid_t creation = H5P_DATASET_CREATE_DEFAULT) const {
    const auto axis_count = static_cast<int>(extent.size());
    const Handle options(H5Pcopy(creation));
    if (chunk_rows > 0 && extent[0] > 0) {
      H5Pset_chunk(options, axis_count, std::array{std::min(chunk_rows, extent[0]), extent.back()}.data());
      H5Pset_deflate(options, 4);
    }
    const Handle space(H5Screate_simple(axis_count, extent.data(), nullptr));
    const Handle dataset(H5Dcreate2(file_, path.c_str(), type, space, links_, options, H5P_DEFAULT));
    if (values != nullptr) H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  }

  /// Variable-length strings, unless `length` is positive. A positive `width` makes the dataset a matrix.
  void add_strings(const std::string& path, const std::vector<std::string>& texts, std::size_t length = 0,
                   hsize_t width = 0) const {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, length > 0 ? length : H5T_VARIABLE);
    H5Tset_cset(type, length > 0 ? H5T_CSET_ASCII : H5T_CSET_UTF8);
    if (length > 0) H5Tset_strpad(type, H5T_STR_NULLPAD);
    std::vector<const char*> pointers;
    std::string padded;
    for (const std::string& text : texts) {
      pointers.push_back(text.c_str());
      padded += (text + std::string(length, '\0')).substr(0, length);
    }
    add_dataset(
        path, type,
        width > 0 ? std::vector<hsize_t>{texts.size() / width, width} : std::vector<hsize_t>{texts.size()},
        length > 0 ? static_cast<const void*>(padded.data()) : static_cast<const void*>(pointers.data()));
  }

  [[nodiscard]] std::string build_image() const {
    H5Fflush(file_, H5F_SCOPE_GLOBAL);
    std::string bytes(H5Fget_file_image(file_, nullptr, 0), '\0');
    H5Fget_file_image(file_, bytes.data(), bytes.size());
    return bytes;
  }

 private:
  static hid_t create_file() {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, 1 << 16, false);
    return H5Fcreate("/dev/null/written", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  }

  Handle file_{create_file()};
  Handle links_{H5Pcreate(H5P_LINK_CREATE)};
};

/// The subset of BIOM 2.1 that lichen reads.
struct BiomArrays {
  std::vector<std::string> features{};
  std::vector<std::string> samples{};
  std::vector<std::int32_t> indptr{};
  std::vector<std::int32_t> indices{};
  std::vector<double> data{};

  void add_to(const Hdf5Writer& file, std::size_t id_length = 0, hsize_t chunk_rows = 0) const {
    file.add_strings("observation/ids", features, id_length);
    file.add_strings("sample/ids", samples, id_length);
    file.add_dataset("observation/matrix/indptr", H5T_NATIVE_INT32, {indptr.size()}, indptr.data(),
                     chunk_rows);
    file.add_dataset("observation/matrix/indices", H5T_NATIVE_INT32, {indices.size()}, indices.data(),
                     chunk_rows);
    file.add_dataset("observation/matrix/data", H5T_NATIVE_DOUBLE, {data.size()}, data.data(), chunk_rows);
  }

  [[nodiscard]] std::string build_image(std::size_t id_length = 0, hsize_t chunk_rows = 0) const {
    const Hdf5Writer file;
    add_to(file, id_length, chunk_rows);
    return file.build_image();
  }
};
