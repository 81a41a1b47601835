# CMake compiles HIP with nvcc since its release 3.28.
set(CMAKE_HIP_PLATFORM nvidia CACHE STRING "HIP platform")
set(CMAKE_HIP_COMPILER "${_ROCMTEST_HIP_COMPILER}")
string(REPLACE "sm_" "" CMAKE_HIP_ARCHITECTURES "${_ROCMTEST_HIP_ARCHS}")
set(CMAKE_HIP_STANDARD 17)
# With nvcc, CMake does not look for the package that would add the headers.
set(CMAKE_HIP_STANDARD_INCLUDE_DIRECTORIES "${_ROCMTEST_HIP_FOLDER}/include")
include("${CMAKE_CURRENT_LIST_DIR}/own-package.cmake")
