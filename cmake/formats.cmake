# lichen::formats is lichen::lichen with the libraries behind BIOM, .qza, .xlsx, compressed files and saved models.
# Link it to every source of a program or to none, since it changes what the same inline functions do.

option(LICHEN_FORMATS "Add lichen::formats, which needs nlohmann/json, libarchive, expat, zlib and HDF5" ${PROJECT_IS_TOP_LEVEL})
if(NOT LICHEN_FORMATS)
  return()
endif()

enable_language(C)  # FindHDF5 tries HDF5's C compiler wrapper.
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(LibArchive REQUIRED)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

add_library(lichen_formats INTERFACE)
add_library(lichen::formats ALIAS lichen_formats)
set_target_properties(lichen_formats PROPERTIES EXPORT_NAME formats)
target_compile_definitions(lichen_formats INTERFACE LICHEN_FORMATS)
target_link_libraries(lichen_formats INTERFACE lichen::lichen EXPAT::EXPAT HDF5::HDF5 LibArchive::LibArchive
                      nlohmann_json::nlohmann_json ZLIB::ZLIB)
