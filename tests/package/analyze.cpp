// analyze TABLE METADATA TRAIT DIRECTORY writes what `lichen analyze` does, with nothing but the headers.

#include <filesystem>
#include <fstream>

#include <lichen/analysis.hpp>
#include <lichen/report.hpp>

int main(int /*argc*/, char** argv) {
  const lichen::Study study = lichen::read_study({.tables = {argv[1]}, .metadata = argv[2]});
  const lichen::StudyAnalysisResult result = lichen::analyze_study(study, {.trait = argv[3]});
  const std::filesystem::path directory = argv[4];
  for (const lichen::ResultTable& table : lichen::make_tables(result)) {
    const std::filesystem::path path = directory / (table.name + ".tsv");
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file(path);
    lichen::write_result_table(file, table);
  }
  std::ofstream(directory / "report.html") << lichen::render_html_report(result);
  return 0;
}
