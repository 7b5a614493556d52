# Nearly all the time of compiling or checking a source goes on instantiating the library, which sources in one
# unit do only once.

# lichen_merge(NAME SOURCES...) writes build/merged/NAME.cpp, and sets `unit` to its path. Each source gets a
# namespace named after it, below the headers that it needs, so that helpers and even `main` cannot clash.
function(lichen_merge name)
  set(includes "")
  set(bodies "")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    file(STRINGS ${source} lines REGEX "^#include ")
    foreach(line IN LISTS lines)
      if(line MATCHES "\"(.+)\"")
        if(EXISTS ${directory}/${CMAKE_MATCH_1})
          set(line "#include \"${directory}/${CMAKE_MATCH_1}\"")
        endif()
      endif()
      list(APPEND includes "${line}\n")
    endforeach()
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${path} namespace)
    string(APPEND bodies "namespace ${namespace} {\n#include \"${source}\"\n}\n")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  list(JOIN includes "" includes)
  set(unit ${PROJECT_BINARY_DIR}/merged/${name}.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@@bodies@" @ONLY)
  set(unit ${unit} PARENT_SCOPE)
endfunction()
