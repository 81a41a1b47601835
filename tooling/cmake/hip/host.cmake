# C++ and HIP sources both go through hipcc, as in a project that is built with CXX=hipcc.
set(CMAKE_CXX_COMPILER "${_ROCMTEST_HIP_FOLDER}/bin/hipcc")
# CMake refuses a HIP compiler whose path has "hipcc" in it.
set(CMAKE_HIP_COMPILER "${_ROCMTEST_HIP_FOLDER}/bin/hip-c++")

# CMake has no rules for HIP with GCC. It is told that this is Clang, whose options hipcc takes.
set(CMAKE_HIP_COMPILER_ID_RUN TRUE)
set(CMAKE_HIP_COMPILER_ID Clang)
set(CMAKE_HIP_COMPILER_VERSION 15.0.0)
set(CMAKE_HIP_COMPILER_FRONTEND_VARIANT GNU)
set(CMAKE_HIP_STANDARD_COMPUTED_DEFAULT 17)
set(CMAKE_HIP_EXTENSIONS_COMPUTED_DEFAULT OFF)

set(CMAKE_HIP_PLATFORM amd CACHE STRING "HIP platform")
set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "The host platform ignores this")
include("${CMAKE_CURRENT_LIST_DIR}/own-package.cmake")
