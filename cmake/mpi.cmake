# lichen::mpi is lichen::lichen with what <lichen/mpi.hpp> needs. It exists only where MPI is installed.

option(LICHEN_MPI "Add lichen::mpi if MPI is found" ${PROJECT_IS_TOP_LEVEL})
if(NOT LICHEN_MPI)
  return()
endif()

enable_language(C)  # Only MPI's C functions are called.
find_package(MPI 3 QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found, so there is no lichen::mpi")
  return()
endif()

add_library(lichen_mpi INTERFACE)
add_library(lichen::mpi ALIAS lichen_mpi)
set_target_properties(lichen_mpi PROPERTIES EXPORT_NAME mpi)
target_compile_definitions(lichen_mpi INTERFACE LICHEN_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(lichen_mpi INTERFACE lichen::lichen MPI::MPI_C)
