find_package(CLI11 REQUIRED)

# What the studies use too. Each target is one unit, so names that are local to a file must be unique within it.
file(GLOB framework CONFIGURE_DEPENDS framework/*.cpp)
list(FILTER framework EXCLUDE REGEX "/launch.cpp$")
add_library(lichen_commands STATIC EXCLUDE_FROM_ALL ${framework} study_options.cpp)
set_source_files_properties(study_options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(lichen_commands PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_compile_options(lichen_commands PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(lichen_commands PUBLIC lichen_analysis PRIVATE CLI11::CLI11 lichen_launch)
# Most systems have an older C++ runtime than GCC 16's.
target_link_options(lichen_commands INTERFACE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)

# On its own, so that installing MPI later compiles nothing else again.
add_library(lichen_launch STATIC EXCLUDE_FROM_ALL framework/launch.cpp)
target_include_directories(lichen_launch PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(lichen_launch PRIVATE lichen::lichen $<TARGET_NAME_IF_EXISTS:lichen::mpi>)

file(GLOB commands CONFIGURE_DEPENDS *.cpp)
list(FILTER commands EXCLUDE REGEX "/study_options.cpp$")
lichen_add_program(lichen_cli program ${commands})
set_target_properties(lichen_cli PROPERTIES OUTPUT_NAME lichen RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      EXCLUDE_FROM_ALL OFF)
set_target_properties(lichen_cli lichen_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(lichen_cli PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(lichen_cli PRIVATE lichen_commands)
