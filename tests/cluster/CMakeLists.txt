function(add_cluster_case name)
  add_test(NAME cluster.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh ${name} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(cluster.${name} PROPERTIES TIMEOUT 900)  # A hang is a failure.
endfunction()

add_cluster_case(resume)
add_cluster_case(interrupt)
if(NOT TARGET lichen::mpi)
  return()
endif()

lichen_add_program(rank_faults tests faults.cpp)
target_link_libraries(rank_faults PRIVATE lichen::mpi)
target_compile_options(rank_faults PRIVATE $<$<CONFIG:Release>:-O1>)
add_dependencies(tests example_cluster)
foreach(name commands studies example faults cores initialization resume_on_ranks)
  add_cluster_case(${name} ${MPIEXEC_EXECUTABLE})
endforeach()

lichen_merge(cluster ${CMAKE_CURRENT_SOURCE_DIR}/faults.cpp ${PROJECT_SOURCE_DIR}/examples/cluster/ranks.cpp)  # For .ci/lint.
