# How lichen builds its own programs. None of this reaches projects that link lichen::lichen.

option(LICHEN_NATIVE "Use this processor's vector instructions in lichen's own programs" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(LICHEN_CCACHE ccache)
if(LICHEN_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${LICHEN_CCACHE})
endif()

# Directory-wide, because units built for different processors disagree on Eigen's allocator.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -fno-math-errno)
if(LICHEN_NATIVE)
  add_compile_options(-march=native)
endif()

# Where the dependencies' headers are, for .ci/lint.
get_target_property(directories Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND directories ${Boost_INCLUDE_DIRS} ${HDF5_INCLUDE_DIRS} ${LibArchive_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
list(REMOVE_ITEM directories ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM directories APPEND "\n")
file(WRITE ${PROJECT_BINARY_DIR}/dependency_directories ${directories})

# lichen_add_program(NAME GROUP SOURCES...) adds an executable that the target GROUP builds.
function(lichen_add_program name group)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE lichen::formats)
  if(NOT TARGET ${group})
    add_custom_target(${group})
  endif()
  add_dependencies(${group} ${name})
endfunction()
