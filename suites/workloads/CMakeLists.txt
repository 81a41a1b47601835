# The programs that the profilers are pointed at. Those that need MPI, OpenMP or ROCTx are left
# out where that is missing, and their tests then skip.
set(examples "${CMAKE_BINARY_DIR}/examples")
set(workloads "")
find_package(Threads REQUIRED)

macro(_list_workload name)
  list(APPEND workloads "\"${name}\"")
  if(ROCPROFSYS_INSTALL_TESTING)
    _rocmtest_install(PROGRAM "${examples}/${name}" "${ROCMTEST_EXAMPLES_DESTINATION}")
  endif()
endmacro()

# Further arguments are libraries.
macro(_add_cpu_workload name source)
  add_executable(workload-${name} ${source})
  # Optimisation would change the calls that the tests count.
  target_compile_options(workload-${name} PRIVATE -O0 -g)
  target_link_libraries(workload-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
  set_target_properties(workload-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "$<1:${examples}>")
  add_dependencies(build_tests workload-${name})
  _list_workload(${name})
endmacro()

_add_cpu_workload(call-tree call_tree.cpp)
_add_cpu_workload(causal-pair causal.cpp)
_add_cpu_workload(fork-children fork.cpp)
_add_cpu_workload(many-threads many_threads.cpp)
_add_cpu_workload(thread-team threads.cpp)
_add_cpu_workload(trace-time-window time_window.cpp)
_add_cpu_workload(user-api-calls user_api.cpp)
_add_cpu_workload(user-regions user_regions.cpp)
foreach(script call_tree.py marked_calls.py)
  configure_file(${script} "${examples}/${script}" COPYONLY)
  _list_workload(${script})
endforeach()

rocmtest_add_hip_executable(workload-transpose OUTPUT "${examples}/transpose"
  SOURCES transpose.cpp COMPILE_OPTIONS -g LINK_OPTIONS -pthread)
_list_workload(transpose)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  _add_cpu_workload(mpi-ranks mpi_ranks.cpp MPI::MPI_CXX)
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  # GCC's runtime tells a profiler nothing. LLVM's does, and serves GCC's code too.
  file(GLOB llvm_folders /usr/lib/llvm-*/lib)
  find_library(ROCMTEST_LIBOMP omp
    HINTS "${ROCMTEST_HIP_ROCM_PATH}/llvm/lib" "${ROCMTEST_HIP_ROCM_PATH}/lib/llvm/lib"
    PATHS ${llvm_folders})
  add_library(workload-openmp INTERFACE)
  if(ROCMTEST_LIBOMP AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(workload-openmp INTERFACE -fopenmp)
    target_link_libraries(workload-openmp INTERFACE "${ROCMTEST_LIBOMP}")
  else()
    target_link_libraries(workload-openmp INTERFACE OpenMP::OpenMP_CXX)
  endif()
  _add_cpu_workload(openmp-cg openmp_cg.cpp workload-openmp)
  _add_cpu_workload(openmp-lu openmp_lu.cpp workload-openmp)
  _add_cpu_workload(openmp-host openmp_constructs.cpp workload-openmp)
endif()

if(ROCMTEST_HIP_PLATFORM STREQUAL "amd")
  include(amd.cmake)
endif()

# Lets a test tell a workload that failed to build from one that was left out.
list(JOIN workloads ", " workloads)
file(CONFIGURE OUTPUT "${examples}/rocmtest-workloads.json"
  CONTENT "{\"format\": 1, \"workloads\": [${workloads}]}\n")
if(ROCPROFSYS_INSTALL_TESTING)
  install(FILES "${examples}/rocmtest-workloads.json" DESTINATION "${ROCMTEST_EXAMPLES_DESTINATION}")
endif()
