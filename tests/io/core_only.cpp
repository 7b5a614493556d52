// Built without lichen::formats: text is read, and every other format throws with a way to convert it.

#include <print>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/io/table.hpp>

#include "support/files.hpp"

namespace {

bool throws_with_remedy(const std::string& variant, std::string_view remedy) {
  try {
    lichen::read_table(get_input_path("same/table--" + variant));
  } catch (const lichen::InputError& error) {
    const std::string_view message = error.what();
    std::println("{}", message);
    return error.code() == lichen::DiagnosticCode::formats_not_linked && error.parameter() == "tables" &&
           message.contains(remedy) && message.contains("lichen::formats");
  }
  std::println("{}: expected an InputError", variant);
  return false;
}

}  // namespace

int main() {
  int failure_count = lichen::read_table(get_input_path("clean/table.tsv")).sample_ids().size() == 12 ? 0 : 1;
  for (const auto& [variant, remedy] : {std::pair{"gzip.tsv.gz", "gunzip"},
                                        {"qiime2.qza", "qiime tools export"},
                                        {"biom-hdf5.biom", "biom convert"},
                                        {"biom-json-sparse.biom", "biom convert"}}) {
    failure_count += throws_with_remedy(variant, remedy) ? 0 : 1;
  }
  return failure_count;
}
