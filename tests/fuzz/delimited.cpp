// Every input is read as a table, as metadata, as a taxonomy and as groups. Its parts between form feeds
// are also joined as the table, metadata and tree of a study.
// Seeds: tests/fuzz/seeds/study-*
// Seeds: tests/io/inputs/*/*.[tc]sv tests/io/inputs/*/*.s[hi]* tests/io/inputs/*/*.taxonomy

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>
#include <string>

#include <lichen/io/groups.hpp>
#include <lichen/io/study.hpp>
#include <lichen/io/write.hpp>

#include "support.hpp"
#include "tables.hpp"

namespace {

using namespace lichen;

/// The complete output of the parser, or its error message.
std::string parse_to_text(const MemoryFile& file, std::size_t block_bytes, bool use_chunks) {
  try {
    auto input = std::make_unique<detail::InputFile>(file.path(), detail::table_content);
    const detail::StoredTable<double> stored =
        detail::TableParser<double>(detail::TextFile(std::move(input), block_bytes)).parse_table(use_chunks);
    std::ostringstream text;
    write_table(text, stored.build_table(Rows::features));
    write_row(text, stored.lineages);
    return text.str();
  } catch (const InputError& error) {
    return error.what();
  }
}

void test_table(const MemoryFile& file, std::size_t size) {
  check_invariant(parse_to_text(file, 1 + size % 61, true) == parse_to_text(file, 4096, false),
                  "chunked parsing gives the same result or message");
  const auto parse_all_rows = [](const MemoryFile& text) {
    return detail::parse_table_file(text.path()).build_table(Rows::features);
  };
  const auto table = try_input([&] { return parse_all_rows(file); });
  try_input([&] { return read_table(file.path()); });
  // In another layout, a sample with a name such as 'length' is an annotation.
  const auto is_known_header = [](std::string_view name) {
    return detail::classify_header(name) != detail::HeaderKind::unknown || name.ends_with("_num") ||
           name.ends_with("_lvl");
  };
  if (!table || detail::has_header(table->sample_ids(), is_known_header)) return;
  std::ostringstream written;
  write_table(written, *table);
  check_invariant(are_tables_equal(parse_all_rows(MemoryFile(written.str())), *table),
                  "a written table reads back");
}

void test_metadata(const MemoryFile& file) {
  const auto metadata = try_input([&] { return read_metadata(file.path()); });
  if (!metadata) return;
  for (std::size_t i = 0; i < std::min<std::size_t>(3, metadata->columns().size()); ++i)
    try_input([&] { return metadata->trait(metadata->columns()[i].name); });
  std::ostringstream written;
  write_metadata(written, *metadata);
  const Metadata reloaded = read_metadata(MemoryFile(written.str()).path());
  const auto are_columns_equal = [](const Metadata::Column& a, const Metadata::Column& b) {
    return a.name == b.name && a.cells == b.cells && a.is_categorical == b.is_categorical &&
           a.has_literal_markers == b.has_literal_markers;
  };
  check_invariant(reloaded.sample_ids() == metadata->sample_ids() &&
                      std::ranges::equal(reloaded.columns(), metadata->columns(), are_columns_equal),
                  "written metadata reads back");
}

void test_study(std::string_view bytes) {
  std::array<std::string_view, 3> parts;
  for (std::string_view& part : parts) {
    part = bytes.substr(0, bytes.find('\f'));
    bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
    if (detail::detect_format(part) != detail::FileFormat::other) return;
  }
  const MemoryFile table(parts[0]);
  const MemoryFile metadata(parts[1]);
  const MemoryFile tree(parts[2]);
  const auto study = try_input([&] {
    return read_study({.tables = {table.path()},
                       .metadata = parts[1].empty() ? "" : metadata.path(),
                       .tree = parts[2].empty() ? "" : tree.path(),
                       .drop_unmatched = true});
  });
  if (!study) return;
  check_invariant(study->metadata.sample_ids() == study->sample_ids(),
                  "the metadata has the table's samples");
  check_invariant(!study->taxonomy || study->taxonomy->ids() == study->feature_ids(),
                  "the taxonomy has the table's features");
}

}  // namespace

void test_input(std::string_view bytes) {
  if (detail::is_compressed(detail::detect_format(bytes))) return;
  const MemoryFile file(bytes);
  test_table(file, bytes.size());
  test_metadata(file);
  test_study(bytes);
  try_input([&] {
    const Taxonomy taxonomy = read_taxonomy(file.path());
    return taxonomy.taxa(taxonomy.ids(), Rank::species);
  });
  try_input([&] { return read_memberships(file.path()); });
}
