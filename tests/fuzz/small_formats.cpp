// Every input is passed to the parsers of Newick, NEXUS, FASTA, IDX and kernel names.
// Seeds: tests/io/inputs/*/*.nwk tests/io/inputs/*/*.fasta tests/fuzz/seeds/tree-*

#include <algorithm>
#include <sstream>
#include <string>

#include <lichen/io/fasta.hpp>
#include <lichen/io/idx.hpp>
#include <lichen/io/newick.hpp>
#include <lichen/io/write.hpp>
#include <lichen/kernel/spec.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

void test_newick(std::string_view text) {
  const auto parsed = try_input([&] { return parse_newick(text); });
  if (!parsed) return;
  const Tree reloaded = parse_newick(format_newick(parsed->tree)).tree;
  const auto are_nodes_equal = [](const Tree::Node& a, const Tree::Node& b) {
    return a.parent == b.parent && a.length == b.length && a.label == b.label;
  };
  check_invariant(std::ranges::equal(reloaded.nodes(), parsed->tree.nodes(), are_nodes_equal),
                  "a written tree reads back");
}

void test_fasta(const MemoryFile& file, Alphabet alphabet) {
  const auto sequences = try_input([&] { return read_fasta(file.path(), alphabet); });
  if (!sequences) return;
  std::ostringstream written;
  write_fasta(written, *sequences);
  const Sequences reloaded = read_fasta(MemoryFile(written.str()).path(), alphabet);
  check_invariant(reloaded.ids() == sequences->ids() && reloaded.texts() == sequences->texts(),
                  "written FASTA reads back");
}

void test_idx(const MemoryFile& file, std::string_view bytes) {
  const std::size_t count = bytes.size() > 7 ? static_cast<unsigned char>(bytes[7]) : 0;
  const MemoryFile labels(std::string{0, 0, 8, 1, 0, 0, 0, static_cast<char>(count)} + std::string(count, 1));
  const auto images = try_input([&] { return read_idx_images(file.path(), labels.path()); });
  check_invariant(!images || images->pixels.cols() == images->shape.size(),
                  "images have their declared size");
}

Dataset make_small_dataset() {
  const Ids features{"a", "b"};
  const Matrix counts{{1, 2}, {3, 0}, {0, 5}};
  const Study study{.tables = {{{"x", "y", "z"}, features, counts.sparseView()}},
                    .all_sequences = Sequences(features, {"ACGTAC", "ACGGTC"}),
                    .tree = parse_newick("(a:1,b:2);").tree};
  return {.study = study, .x = counts};
}

void test_kernel_name(const std::string& name) {
  static const Dataset data = make_small_dataset();
  const auto names = try_input([&] { return expand_kernel_names({name}); });
  if (!names) return;
  check_invariant(expand_kernel_names(*names) == *names, "expanding kernel names is idempotent");
  try_input([&] { return bind_kernels(*names, data); });
}

}  // namespace

void test_input(std::string_view bytes) {
  const MemoryFile file(bytes);
  test_newick(bytes);
  test_fasta(file, bytes.size() % 2 == 0 ? Alphabet::dna : Alphabet::protein);
  test_idx(file, bytes);
  test_kernel_name(std::string(bytes));
}
