# A consumer that requests lichen's components, and whose variables have their names. See check.sh.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

set(formats "tsv;csv")
set(mpi "formats")
find_package(lichen REQUIRED ${KEYWORD} formats mpi)

set(found_components "")
foreach(component IN ITEMS formats mpi)
  if(lichen_${component}_FOUND AND TARGET lichen::${component})
    list(APPEND found_components ${component})
  endif()
endforeach()
message(STATUS "components: [${found_components}]")

# Generation fails if a target links to one that was not imported.
list(TRANSFORM found_components PREPEND lichen::)
add_executable(user ../user.cpp)
target_link_libraries(user PRIVATE lichen::lichen ${found_components})
