# What `cmake --install` and CPack deliver: the headers, the package files for find_package, and the manual.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/lichen)
target_include_directories(lichen INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(DIRECTORY include/lichen TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN Doxyfile EXCLUDE)

# A file for each target, so that a user needs the dependencies of only those that they ask for.
foreach(target IN ITEMS lichen lichen_formats lichen_mpi)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT ${target})
    install(EXPORT ${target} NAMESPACE lichen:: FILE ${target}-targets.cmake DESTINATION ${package_directory})
  endif()
endforeach()
write_basic_package_version_file(lichen-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/lichen-config.cmake ${PROJECT_BINARY_DIR}/lichen-config-version.cmake
        DESTINATION ${package_directory})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
if(TARGET lichen_cli)
  set_target_properties(lichen_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS lichen_cli)
  if(LICHEN_NATIVE)
    string(APPEND CPACK_SYSTEM_NAME -native)  # It may not start on another processor.
  endif()
endif()
set(CPACK_PACKAGE_VENDOR "The lichen authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A header-only C++23 library and a command-line program.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libeigen3-dev, libboost-dev, nlohmann-json3-dev, libarchive-dev, libexpat1-dev, zlib1g-dev, libhdf5-dev")
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build")
include(CPack)
