cmake_minimum_required(VERSION 3.22)
project(lichen VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Non-parametric statistics on biological sequence data")

# No one version request is accepted by both Eigen 3.4 and Eigen 5.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "lichen needs Eigen 3.4 or newer, but found ${Eigen3_VERSION}")
endif()
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Threads REQUIRED)

add_library(lichen INTERFACE)
add_library(lichen::lichen ALIAS lichen)
target_include_directories(lichen INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(lichen INTERFACE cxx_std_20)
target_link_libraries(lichen INTERFACE Eigen3::Eigen Boost::headers Threads::Threads)
include(cmake/formats.cmake)

if(PROJECT_IS_TOP_LEVEL AND LICHEN_FORMATS)
  include(cmake/programs.cmake)
  include(cmake/merge.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
