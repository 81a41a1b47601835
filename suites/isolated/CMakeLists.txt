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
rocmtest_add_gtest(isolated_tuning)

# The HIP compiler may have a system root of its own. It is shown GoogleTest alone, since the folders
# around it would bring in this system's C library.
set(alone "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/googletest")
file(REMOVE_RECURSE "${alone}")
file(MAKE_DIRECTORY "${alone}")
get_target_property(includes GTest::gtest INTERFACE_INCLUDE_DIRECTORIES)
foreach(folder IN LISTS includes)
  if(EXISTS "${folder}/gtest/gtest.h")
    file(CREATE_LINK "${folder}/gtest" "${alone}/gtest" SYMBOLIC)
  endif()
endforeach()
foreach(library gtest gtest_main)
  get_target_property(path GTest::${library} LOCATION)
  get_filename_component(libraries "${path}" DIRECTORY)
  get_filename_component(suffix "${path}" LAST_EXT)
  if(NOT suffix STREQUAL ".a")
    set(suffix .so)
    set(search_path -Xlinker "-rpath=${libraries}")
  endif()
  file(CREATE_LINK "${path}" "${alone}/lib${library}${suffix}" SYMBOLIC)
endforeach()
set(linking "-L${alone}" -lgtest_main -lgtest -pthread ${search_path})

if(ROCMTEST_HIP_PLATFORM STREQUAL "amd")
  execute_process(
    COMMAND "${ROCMTEST_HIP_HIPCC}" -o "${alone}/trial" ${linking}
    OUTPUT_FILE "${alone}/trial.log" ERROR_FILE "${alone}/trial.log" RESULT_VARIABLE failed)
  if(failed)
    message(STATUS "rocmtest: the HIP compiler cannot link this GoogleTest, so isolated_devices "
                   "skips; see ${alone}/trial.log")
    rocmtest_add_gtest(isolated_devices GTEST_NOT_FOUND)
    return()
  endif()
endif()
if(NOT ROCMTEST_HIP_PLATFORM STREQUAL "nvidia") # nvcc objects to a second -O
  set(unoptimised -O0)
endif()
rocmtest_add_hip_executable(
  isolated_devices
  OUTPUT "${programs}/isolated_devices"
  SOURCES devices_test.cpp
  COMPILE_OPTIONS "-I${ROCMTEST_INCLUDE_DIR}" "-I${alone}" ${unoptimised}
  LINK_OPTIONS ${linking})
# A case starts up to three more processes, each with a runtime of its own.
rocmtest_add_gtest(isolated_devices PROGRAM "${programs}/isolated_devices" MARKERS gpu heavy)
