# Builds tests for one GPU platform, and makes the build tree something that `rocmtest run`,
# pytest and CTest can run. See docs/reference/projects.md and docs/reference/hit.md for use in another project.
include_guard(GLOBAL)
cmake_policy(VERSION 3.24...4.1)

set(ROCMTEST_PLATFORM auto CACHE STRING "amd, nvidia or host; auto follows the GPU found")
set(ROCMTEST_ARCH "" CACHE STRING "GPU architectures, such as gfx90a,gfx942; empty for those found")
set(ROCMTEST_AMD_COMPILER "$ENV{HIPCXX}" CACHE STRING "hipcc or a Clang; empty for ROCm's own")
set(ROCMTEST_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined; empty for none")
set(ROCMTEST_HIT_RUNTIME "" CACHE STRING "What EXCLUDE_HIP_RUNTIME is compared with")
set(ROCMTEST_HIT_COMPILER "" CACHE STRING "What EXCLUDE_HIP_COMPILER is compared with")
set(ROCMTEST_HIT_LIB_TYPE "" CACHE STRING "What EXCLUDE_HIP_LIB_TYPE is compared with")
set(ROCPROFSYS_INSTALL_TESTING ON CACHE BOOL "Install the test programs and the .pyz")

get_filename_component(_tooling "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
get_filename_component(_suites "${_tooling}/../suites" ABSOLUTE)
set(ROCMTEST_INCLUDE_DIR "${_tooling}/include" CACHE INTERNAL "")
set(_ROCMTEST_SUITES "${_suites}" CACHE INTERNAL "")
set(_ROCMTEST_BRIDGE "${CMAKE_CURRENT_LIST_DIR}/bridge.py" CACHE INTERNAL "")

if(NOT ROCMTEST_PYTHON)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(ROCMTEST_PYTHON "${Python3_EXECUTABLE}" CACHE FILEPATH "The Python that scans HIT trees")
endif()
enable_language(CXX)
enable_testing()

# Runs one action of rocmtest/cmake_bridge.py, then the CMake code that it wrote.
function(_rocmtest_ask action)
  cmake_parse_arguments(PARSE_ARGV 1 ask "" "" "")
  string(MD5 key "${ARGV}")
  set(output "${CMAKE_BINARY_DIR}/CMakeFiles/rocmtest/${action}-${key}.cmake")
  execute_process(
    COMMAND "${ROCMTEST_PYTHON}" -S "${_ROCMTEST_BRIDGE}" ${action} "${CMAKE_BINARY_DIR}"
            "--set=output=${output}" ${ask_UNPARSED_ARGUMENTS}
    RESULT_VARIABLE failed
    ERROR_VARIABLE cause ERROR_STRIP_TRAILING_WHITESPACE)
  if(failed)
    if(NOT cause)
      set(cause "${ROCMTEST_PYTHON}: ${failed}")
    endif()
    # CMake does not rewrap lines that start with a space.
    string(REPLACE "\n" "\n " cause "${cause}")
    message(FATAL_ERROR " ${cause}")
  endif()
  include("${output}" NO_POLICY_SCOPE)
endfunction()

# rocmtest_add_hit([LABEL=]ROOT...)
# Builds and registers the HIT-annotated files under the roots, which share an include path.
function(rocmtest_add_hit)
  cmake_parse_arguments(PARSE_ARGV 0 hit "" "" "")
  if(NOT hit_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "rocmtest_add_hit needs at least one root folder")
  endif()
  _rocmtest_ask(
    add-hit ${hit_UNPARSED_ARGUMENTS} "--set=name=${_ROCMTEST_NAME}"
    "--set=source-dir=${CMAKE_CURRENT_SOURCE_DIR}" "--set=build-root=${CMAKE_CURRENT_BINARY_DIR}"
    "--set=cmake=${CMAKE_COMMAND}" "--set=platform=${ROCMTEST_HIP_PLATFORM_NAME}"
    "--set=runtime=${ROCMTEST_HIT_RUNTIME}" "--set=compiler=${ROCMTEST_HIT_COMPILER}"
    "--set=lib-type=${ROCMTEST_HIT_LIB_TYPE}" "--set=hipcc=${ROCMTEST_HIP_HIPCC}"
    "--set=hip-path=${ROCMTEST_HIP_HIP_PATH}" "--set=rocm-path=${ROCMTEST_HIP_ROCM_PATH}")
endfunction()

# Installs a program, or an executable target, if it is built from its current sources.
# OPTIONAL: one that did not build is for its tests to report.
function(_rocmtest_install kind program destination)
  if(kind STREQUAL "TARGET")
    install(TARGETS ${program} RUNTIME DESTINATION "${destination}" OPTIONAL)
    set(file "$<TARGET_FILE_NAME:${program}>")
    set(program "$<TARGET_FILE:${program}>")
  else()
    install(PROGRAMS "${program}" DESTINATION "${destination}" OPTIONAL)
    get_filename_component(file "${program}" NAME)
  endif()
  get_property(earlier DIRECTORY PROPERTY ROCMTEST_INSTALLED SET)
  if(NOT earlier)
    cmake_language(DEFER CALL _rocmtest_withhold)
  endif()
  set_property(DIRECTORY APPEND_STRING PROPERTY ROCMTEST_INSTALLED
               " [==[${program}]==] [==[${destination}/${file}]==]")
endfunction()

function(_rocmtest_withhold)
  get_property(pairs DIRECTORY PROPERTY ROCMTEST_INSTALLED)
  _rocmtest_when_installing(withhold "${pairs}")
endfunction()

# Runs one action of rocmtest/cmake_bridge.py at install time. `arguments` is CMake code.
function(_rocmtest_when_installing action arguments)
  install(CODE "execute_process(
    COMMAND [==[${ROCMTEST_PYTHON}]==] -S [==[${_ROCMTEST_BRIDGE}]==] ${action}
            [==[${CMAKE_BINARY_DIR}]==] ${arguments}
            \"--set=prefix=\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/\"
    COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

# CMake's own targets in a folder and below it, whether they came before this file or after.
function(_rocmtest_sanitize folder sanitizers)
  string(REPLACE "," ";-fsanitize=" linking "-fsanitize=${sanitizers}")
  # With recovery, a program would report its undefined behaviour and pass.
  set(compiling ${linking} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  set_property(TARGET ${targets} APPEND PROPERTY COMPILE_OPTIONS
               "$<$<COMPILE_LANGUAGE:C,CXX>:${compiling}>")
  set_property(TARGET ${targets} APPEND PROPERTY LINK_OPTIONS "$<HOST_LINK:${linking}>")
  get_property(subfolders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    _rocmtest_sanitize("${subfolder}" ${sanitizers})
  endforeach()
endfunction()

# Last of all, so that a configure that fails leaves the tree describing the one before.
function(_rocmtest_finish)
  get_property(groups GLOBAL PROPERTY ROCMTEST_HIT_GROUPS)
  get_property(programs GLOBAL PROPERTY ROCMTEST_PROGRAMS)
  list(JOIN programs "," programs)
  # The gpu sanitizer is for what hipcc builds.
  string(REGEX REPLACE ",?gpu" "" sanitizers "${_ROCMTEST_SANITIZERS}")
  if(sanitizers)
    _rocmtest_sanitize("${CMAKE_SOURCE_DIR}" ${sanitizers})
  endif()
  set(bundled OFF)
  set(suites "${_ROCMTEST_SUITES}")
  if(_ROCMTEST_CXX OR NOT _ROCMTEST_NAME STREQUAL "rocprofiler-systems")
    # `rocmtest build` names no target.
    add_custom_target(rocmtest_all ALL)
    add_dependencies(rocmtest_all build_tests build_perf)
  endif()
  if(NOT _ROCMTEST_NAME STREQUAL "rocprofiler-systems")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rocmtest-project.json)
  elseif(CMAKE_PROJECT_NAME STREQUAL "rocmtest")
    set(suites "${CMAKE_SOURCE_DIR}")
    if(NOT ROCMTEST_HIT)
      set(bundled ON)
    endif()
  endif()
  _rocmtest_ask(
    finish ${groups} "--set=suites=${suites}" "--set=bundled=${bundled}"
    "--set=platform=${ROCMTEST_HIP_PLATFORM}" "--set=asked-for=${ROCMTEST_PLATFORM}"
    "--set=archs=${ROCMTEST_HIP_ARCHS}" "--set=rocm=${ROCMTEST_HIP_ROCM_PATH}"
    "--set=name=${_ROCMTEST_NAME}" "--set=programs=${programs}"
    "--set=sanitizers=${_ROCMTEST_SANITIZERS}" "--set=source-dir=${CMAKE_SOURCE_DIR}")
  if(ROCPROFSYS_INSTALL_TESTING)
    _rocmtest_when_installing(install "[==[--set=suites=${suites}]==]")
  endif()
endfunction()

string(REPLACE ";" "," _archs "${ROCMTEST_ARCH}")
string(REPLACE ";" "," _sanitize "${ROCMTEST_SANITIZE}")
set(_cxx "${CMAKE_CXX_COMPILER}")
set(_cxx_flags "${CMAKE_CXX_COMPILER_ARG1}")
if(_ROCMTEST_CXX) # With our toolchain file, CMake's compiler is a hipcc already.
  separate_arguments(_cxx_flags UNIX_COMMAND "${_ROCMTEST_CXX}")
  list(POP_FRONT _cxx_flags _cxx)
  list(JOIN _cxx_flags " " _cxx_flags)
endif()
_rocmtest_ask(
  toolchain "--set=platform=${ROCMTEST_PLATFORM}" "--set=arch=${_archs}"
  "--set=source-dir=${CMAKE_SOURCE_DIR}" "--set=sanitize=${_sanitize}"
  "--set=build-type=${CMAKE_BUILD_TYPE}" "--set=cxx=${_cxx}"
  "--set=cxx-flags=${_cxx_flags} ${CMAKE_CXX_FLAGS}"
  "--set=amd-compiler=${ROCMTEST_AMD_COMPILER}" "--set=install-testing=${ROCPROFSYS_INSTALL_TESTING}")
set(ROCMTEST_TESTS_DESTINATION share/${_ROCMTEST_NAME}/tests CACHE INTERNAL "")
set(ROCMTEST_EXAMPLES_DESTINATION share/${_ROCMTEST_NAME}/examples CACHE INTERNAL "")
if(_ROCMTEST_SANITIZERS)
  message(STATUS "rocmtest: sanitizers: ${_ROCMTEST_SANITIZERS}")
endif()
if(ROCMTEST_HIP_PLATFORM STREQUAL "host")
  message(STATUS "rocmtest: building for host: kernels will run on the CPU and test no GPU")
else()
  message(STATUS "rocmtest: building for ${ROCMTEST_HIP_PLATFORM} ${ROCMTEST_HIP_ARCHS}")
endif()

foreach(_target build_tests build_perf)
  if(NOT TARGET ${_target})
    add_custom_target(${_target})
  endif()
endforeach()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _rocmtest_finish)

# Each RocmTest*.cmake beside this file adds the functions of one feature.
file(GLOB _features RELATIVE "${CMAKE_CURRENT_LIST_DIR}" "${CMAKE_CURRENT_LIST_DIR}/RocmTest?*.cmake")
foreach(_feature IN LISTS _features)
  include("${CMAKE_CURRENT_LIST_DIR}/${_feature}")
endforeach()
