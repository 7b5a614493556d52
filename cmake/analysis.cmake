# lichen_analysis is the analysis layer, compiled once for the program, the tests and the examples. Its users see
# only declarations (see analysis/config.hpp). Projects that include the headers need none of this.

# Two units of similar size build in parallel, and each instantiates the linear algebra only once.
set(kernel_methods differential_abundance distances diversity gp kernel_test prediction simulation tuning)
file(GLOB other_models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/lichen/analysis/impl/*.hpp)
list(TRANSFORM other_models REPLACE ".*/(.*)\\.hpp" "\\1")
list(REMOVE_ITEM other_models ${kernel_methods})

add_library(lichen_analysis STATIC EXCLUDE_FROM_ALL)
foreach(unit IN ITEMS kernel_methods other_models)
  list(TRANSFORM ${unit} REPLACE "(.+)" "#include <lichen/analysis/impl/\\1.hpp>\n" OUTPUT_VARIABLE includes)
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT merged/analysis_${unit}.cpp CONTENT "@includes@" @ONLY)
  target_sources(lichen_analysis PRIVATE ${PROJECT_BINARY_DIR}/merged/analysis_${unit}.cpp)
endforeach()
target_compile_definitions(lichen_analysis PUBLIC LICHEN_SEPARATE_COMPILATION)
target_link_libraries(lichen_analysis PUBLIC lichen::formats)
