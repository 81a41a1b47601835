# The workloads that need parts of ROCm beyond HIP.
set(rocm "${ROCMTEST_HIP_ROCM_PATH}")

find_path(ROCMTEST_ROCTX_INCLUDE rocprofiler-sdk-roctx/roctx.h HINTS "${rocm}/include")
find_library(ROCMTEST_ROCTX_LIBRARY rocprofiler-sdk-roctx HINTS "${rocm}/lib")
if(ROCMTEST_ROCTX_INCLUDE AND ROCMTEST_ROCTX_LIBRARY)
  get_filename_component(roctx_folder "${ROCMTEST_ROCTX_LIBRARY}" DIRECTORY)
  rocmtest_add_hip_executable(workload-roctx OUTPUT "${examples}/roctx" SOURCES roctx.cpp
    COMPILE_OPTIONS -g "-I${ROCMTEST_ROCTX_INCLUDE}"
    LINK_OPTIONS -pthread "-L${roctx_folder}" -lrocprofiler-sdk-roctx "-Wl,-rpath,${roctx_folder}")
  _list_workload(roctx)
endif()

# Further arguments are compiler flags.
macro(_add_offload_workload name source)
  add_custom_command(
    OUTPUT "${examples}/${name}"
    COMMAND ${offload} ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${examples}/${name}"
    DEPENDS ${source} workload.h
    COMMENT "Compiling ${name}"
    VERBATIM)
  add_custom_target(workload-${name} DEPENDS "${examples}/${name}")
  add_dependencies(build_tests workload-${name})
  _list_workload(${name})
endmacro()

find_program(ROCMTEST_OFFLOAD_COMPILER amdclang++ HINTS "${rocm}/bin" "${rocm}/llvm/bin")
find_library(ROCMTEST_LIBOMPTARGET omptarget
  PATHS "${rocm}/llvm/lib" "${rocm}/lib/llvm/lib" NO_DEFAULT_PATH)
if(ROCMTEST_OFFLOAD_COMPILER AND ROCMTEST_LIBOMPTARGET)
  string(REPLACE "," ";" offload "${ROCMTEST_HIP_ARCHS}")
  list(TRANSFORM offload PREPEND --offload-arch=)
  list(PREPEND offload "${ROCMTEST_OFFLOAD_COMPILER}" -std=c++17 -O1 -g -fopenmp)
  _add_offload_workload(openmp-target openmp_target.cpp)
  _add_offload_workload(openmp-offload openmp_constructs.cpp -DOFFLOAD)
endif()
