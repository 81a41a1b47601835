# Makes CMake find the HIP in this folder, and not a ROCm that the machine may have.
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${_ROCMTEST_HIP_FOLDER}")
set(CMAKE_HIP_COMPILER_ROCM_LIB "${_ROCMTEST_HIP_FOLDER}/lib")
foreach(_name hip HIP)
  set(${_name}_DIR "${_ROCMTEST_HIP_FOLDER}/lib/cmake/hip" CACHE PATH "The package of HIP")
endforeach()
