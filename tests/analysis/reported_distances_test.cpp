#include <lichen/analysis/distances.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace lichen;

TEST_CASE("unweighted UniFrac rejects a composition, and accepts counts without zeros") {
  const auto run_case = [](const std::string& name, const std::string& table) {
    const std::filesystem::path directory = get_input_path("reported/" + name);
    return run_unifrac_analysis(read_study({.tables = {directory / table}, .tree = directory / "tree.nwk"}),
                                {.metric = UniFracMetric::unweighted});
  };
  CHECK_INPUT_ERROR(constant_input, "metric", run_case("qza-composition", "table.qza"));
  CHECK_NOTHROW(run_case("mothur-split-count-table", "table.count_table"));
}
