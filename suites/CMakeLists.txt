cmake_minimum_required(VERSION 3.24...4.1)
project(rocmtest LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo, Debug or MinSizeRel" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(ROCMTEST_HIT "" CACHE STRING "HIT roots, each [LABEL=]PATH, to build in place of these suites")

include(../tooling/cmake/RocmTest.cmake)

if(ROCMTEST_HIT)
  message(STATUS "rocmtest: this folder builds ${ROCMTEST_HIT} in place of the bundled suites")
  rocmtest_add_hit(${ROCMTEST_HIT})
else()
  rocmtest_add_hit(hip)
  # Any other suite with programs to build has a CMakeLists.txt.
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(suite "${list}" DIRECTORY)
    add_subdirectory("${suite}" "CMakeFiles/suites/${suite}")
  endforeach()
endif()

# Tests are all that this project builds, so `install` must find them built.
add_custom_target(everything ALL)
add_dependencies(everything build_tests build_perf)

add_custom_target(check COMMAND "${CMAKE_CTEST_COMMAND}" --output-on-failure USES_TERMINAL)
add_dependencies(check build_tests)
add_custom_target(perf COMMAND "${CMAKE_CTEST_COMMAND}" -C performance -R ^performance USES_TERMINAL)
add_dependencies(perf build_perf)
