find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main STATIC EXCLUDE_FROM_ALL support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_compile_options(catch_main PRIVATE -O0)
else()
  add_library(catch_main INTERFACE)
  target_link_libraries(catch_main INTERFACE Catch2::Catch2WithMain)
endif()

# The binary test_NAME, which the target GROUP builds, holds the cases of these directories.
function(add_cases name group)
  list(TRANSFORM ARGN APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  lichen_merge(test_${name} ${sources})
  lichen_add_program(test_${name} ${group} ${unit})
  target_include_directories(test_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/examples)
  target_compile_definitions(test_${name} PRIVATE LICHEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             LICHEN_PROGRAM="$<TARGET_FILE:lichen_cli>")
  # With Eigen's own checks of sizes and indices.
  target_compile_options(test_${name} PRIVATE $<$<CONFIG:Release>:-O1> -UNDEBUG)
  target_link_libraries(test_${name} PRIVATE catch_main)
  if("analysis" IN_LIST ARGN OR "cli" IN_LIST ARGN)
    target_link_libraries(test_${name} PRIVATE lichen_analysis)
    add_dependencies(test_${name} lichen_cli)
  endif()
endfunction()

# Cases tagged [shared] need the reference data, and exit with 77 where it is absent.
function(add_suite name)
  add_cases(${name} tests ${ARGN})
  add_test(NAME ${name} COMMAND test_${name} "~[shared]")
  add_test(NAME ${name}.shared COMMAND test_${name} "[shared]")
  set_tests_properties(${name}.shared PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

file(GLOB directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES directories)

# A binary for each directory is the quickest to work on. For running everything, a few large ones build far sooner.
foreach(directory IN LISTS directories)
  add_cases(${directory} directory_tests ${directory})
endforeach()
set(kernel_methods gp hypothesis kernel simulate)
set(other_models compositional ensemble forest importance lasso nn saved)
set(interfaces analysis cli)
list(REMOVE_ITEM directories ${kernel_methods} ${other_models} ${interfaces})
add_suite(kernel_methods ${kernel_methods})
add_suite(other_models ${other_models})
add_suite(interfaces ${interfaces})
add_suite(foundations ${directories})
add_subdirectory(cluster)

# The one program that does not link lichen::formats.
add_executable(core_only EXCLUDE_FROM_ALL io/core_only.cpp)
target_link_libraries(core_only PRIVATE lichen::lichen)
target_include_directories(core_only PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(core_only PRIVATE LICHEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(core_only PRIVATE -O0)
add_dependencies(tests core_only)
add_test(NAME core_only COMMAND core_only)
add_test(NAME browser COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run $<TARGET_FILE:lichen_cli>
         ${CMAKE_CURRENT_BINARY_DIR}/browser)
set_tests_properties(browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)

file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp io/core_only.cpp package/user.cpp package/analyze.cpp)
lichen_merge(other_sources ${sources})  # For .ci/lint.
