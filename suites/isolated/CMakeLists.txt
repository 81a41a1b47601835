# GoogleTest cases that each need a process of their own.
find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "rocmtest: no GoogleTest (Debian: apt-get install libgtest-dev), so its tests skip")
  rocmtest_add_gtest(isolated_tuning GTEST_NOT_FOUND)
  rocmtest_add_gtest(isolated_devices GTEST_NOT_FOUND)
  return()
endif()

set(programs "${CMAKE_BINARY_DIR}/isolated")

add_executable(isolated_tuning tuning.cpp tuning_test.cpp)
target_link_libraries(isolated_tuning PRIVATE rocmtest::isolated GTest::gtest_main)
set_target_properties(isolated_tuning PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${programs}")
# Optimising GoogleTest's templates doubles the time to compile, and these tests compute nothing.
target_compile_options(isolated_tuning PRIVATE -O0)
# After a compile that fails, the old program must not be left to pass.
set_property(TARGET isolated_tuning PROPERTY CXX_COMPILER_LAUNCHER
             sh -c [[rm -f "$0" && exec "$@"]] "${programs}/isolated_tuning" ${CMAKE_CXX_COMPILER_LAUNCHER})
rocmtest_add_gtest(isolated_tuning)

# Naming one of the compiler's own folders again would change the order of its search.
get_target_property(includes GTest::gtest INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM includes PREPEND -I)
if(NOT ROCMTEST_HIP_PLATFORM STREQUAL "nvidia") # nvcc objects to a second -O
  set(unoptimised -O0)
endif()
set(libraries "$<TARGET_FILE_DIR:GTest::gtest>")
get_target_property(kind GTest::gtest TYPE)
if(NOT kind STREQUAL "STATIC_LIBRARY")
  set(search_path -Xlinker "-rpath=${libraries}")
endif()
rocmtest_add_hip_executable(
  isolated_devices
  OUTPUT "${programs}/isolated_devices"
  SOURCES devices_test.cpp
  COMPILE_OPTIONS "-I${ROCMTEST_INCLUDE_DIR}" ${includes} ${unoptimised}
  LINK_OPTIONS "-L${libraries}" -lgtest_main -lgtest -pthread ${search_path})
rocmtest_add_gtest(isolated_devices PROGRAM "${programs}/isolated_devices" MARKERS gpu)
