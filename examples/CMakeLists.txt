add_subdirectory(cli)
add_subdirectory(cluster)
add_subdirectory(studies)
include(${PROJECT_SOURCE_DIR}/cmake/manual.cmake)

# Each example is a complete program, and so is the C++ of each page of the manual. The tests run them all from one
# binary, which builds far sooner.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  lichen_add_program(example_${name} examples ${source})
  add_test(NAME example.${name} COMMAND all_examples ${source})
endforeach()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  set(directory ${PROJECT_BINARY_DIR}/manual/${name})
  lichen_extract_examples(${page} ${directory})
  list(APPEND sources ${page_sources})
  if(page_has_examples)
    add_test(NAME manual.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/manual/run_page ${PROJECT_BINARY_DIR} ${directory}
             $<TARGET_FILE:all_examples> ${page_sources})
  endif()
endforeach()
add_test(NAME manual.links COMMAND ${CMAKE_COMMAND} -P tests/manual/check_links.cmake
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

set(dispatch "")
foreach(source IN LISTS sources)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
  string(MAKE_C_IDENTIFIER ${path} namespace)
  string(APPEND dispatch "  if (source == \"${source}\") return ${namespace}::main();\n")
endforeach()
lichen_merge(examples ${sources})
file(CONFIGURE OUTPUT all_examples.cpp CONTENT [[
#include "@unit@"
int main(int, char** argv) {
  const std::string_view source = argv[1];
@dispatch@  return 1;
}
]] @ONLY)
lichen_add_program(all_examples tests ${CMAKE_CURRENT_BINARY_DIR}/all_examples.cpp)
target_link_libraries(all_examples PRIVATE lichen_analysis)
target_compile_options(all_examples PRIVATE $<$<CONFIG:Release>:-O1>)
