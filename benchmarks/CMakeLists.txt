find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  lichen_add_program(bench_${name} benchmarks ${source})
  target_compile_definitions(bench_${name} PRIVATE LICHEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(bench_${name} PRIVATE benchmark::benchmark_main)
endforeach()
target_link_libraries(bench_differential_abundance PRIVATE lichen_analysis)
target_link_libraries(bench_levels PRIVATE lichen_analysis)
target_link_libraries(bench_prediction PRIVATE lichen_analysis)
lichen_merge(benchmarks ${sources})  # For .ci/lint.
