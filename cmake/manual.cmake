# Turns the examples of a Markdown page into files that the tests compile and run.
#
#   ```cpp     A whole program, or #include lines and statements, which continue the page's earlier statements.
#   ```sh      Run if its first word is lichen, build/lichen, head or awk.
#   ```output  Lines that the page's examples must print.
#
# Text stays in quoted strings throughout, because CMake's lists would split it at semicolons.

# Moves the first `length` characters of `rest` into `part`, and adds the lines passed to `line`.
macro(lichen_take length part)
  string(SUBSTRING "${rest}" 0 ${length} ${part})
  string(SUBSTRING "${rest}" ${length} -1 rest)
  string(REGEX REPLACE "[^\n]" "" breaks "${${part}}")
  string(LENGTH "${breaks}" breaks)
  math(EXPR line "${line} + ${breaks}")
endmacro()

# lichen_extract_examples(PAGE DIRECTORY) writes into DIRECTORY the page's C++ programs, commands.sh and output.txt. It sets
# `page_sources` to the programs, and `page_has_examples`.
function(lichen_extract_examples page directory)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} rest)
  foreach(part sources includes statements commands output)
    set(${part} "")
  endforeach()
  set(line 1)
  while(rest MATCHES "\n```([a-z]+)\n")
    set(language ${CMAKE_MATCH_1})
    string(FIND "${rest}" "\n```${language}\n" start)
    string(LENGTH "\n```${language}\n" fence)
    math(EXPR start "${start} + ${fence}")
    lichen_take(${start} prose)
    set(first ${line})
    string(FIND "${rest}" "```" end)
    lichen_take(${end} block)

    set(located "#line ${first} \"${page}\"\n${block}")
    if(language STREQUAL "cpp" AND block MATCHES "\nint main\\(")
      file(CONFIGURE OUTPUT ${directory}/line_${first}.cpp CONTENT "@located@" @ONLY)
      list(APPEND sources ${directory}/line_${first}.cpp)
    elseif(language STREQUAL "cpp")
      string(REGEX MATCHALL "#include <[^>]+>\n" matches "${block}")
      string(APPEND includes ${matches})
      string(REGEX REPLACE "#include <[^>]+>" "" located "${located}")
      string(APPEND statements "${located}")
    elseif(language STREQUAL "sh" AND block MATCHES "^(build/lichen|lichen|head|awk) ")
      string(APPEND commands "${block}")
    elseif(language STREQUAL "output")
      string(APPEND output "${block}")
    endif()
  endwhile()

  if(NOT statements STREQUAL "")
    file(CONFIGURE OUTPUT ${directory}/statements.cpp CONTENT "@includes@int main() {\n@statements@return 0;\n}\n" @ONLY)
    list(APPEND sources ${directory}/statements.cpp)
  endif()
  file(WRITE ${directory}/commands.sh "${commands}")
  file(WRITE ${directory}/output.txt "${output}")
  set(page_sources ${sources} PARENT_SCOPE)
  string(COMPARE NOTEQUAL "${sources}${commands}${output}" "" has_examples)
  set(page_has_examples ${has_examples} PARENT_SCOPE)
endfunction()
