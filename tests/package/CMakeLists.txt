# A user's project. .ci/package builds it outside the checkout, in each of the ways that the manual gives.
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)

if(DEFINED URL)
  include(FetchContent)
  FetchContent_Declare(lichen GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(lichen)
else()
  find_package(lichen 0.1 REQUIRED COMPONENTS ${COMPONENTS_USED})
endif()

set(SOURCE user.cpp CACHE STRING "The program to build")
add_executable(user ${SOURCE})
list(TRANSFORM COMPONENTS_USED PREPEND lichen::)
target_link_libraries(user PRIVATE lichen::lichen ${COMPONENTS_USED})
