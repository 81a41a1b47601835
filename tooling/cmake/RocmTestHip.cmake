# rocmtest_add_hip_executable(TARGET OUTPUT path SOURCES file...
#                             [COMPILE_OPTIONS flag...] [LINK_OPTIONS flag...] [DEPENDS target...])
# Builds a HIP program for the chosen platform as part of build_tests. TARGET must differ from
# the program's path under the build folder, since Ninja keeps both in one namespace.
function(rocmtest_add_hip_executable target)
  cmake_parse_arguments(PARSE_ARGV 1 hip "" OUTPUT "SOURCES;COMPILE_OPTIONS;LINK_OPTIONS;DEPENDS")
  set(scratch "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.objects")
  get_filename_component(program "${hip_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(folder "${program}" DIRECTORY)
  file(MAKE_DIRECTORY "${scratch}" "${folder}")
  # A project's own add_test or install() would take the old one without asking us.
  set(remove_program rm -f "${program}")
  set(objects "")
  foreach(source IN LISTS hip_SOURCES)
    string(MAKE_C_IDENTIFIER "${source}" name)
    get_filename_component(path "${source}" ABSOLUTE)
    add_custom_command(
      OUTPUT "${scratch}/${name}.o"
      COMMAND ${remove_program}
      COMMAND "${ROCMTEST_HIP_HIPCC}" ${hip_COMPILE_OPTIONS} "-I${ROCMTEST_INCLUDE_DIR}/helpers"
              -MD -MF "${scratch}/${name}.d" -c "${path}" -o "${scratch}/${name}.o"
      DEPENDS "${path}" "${ROCMTEST_HIP_HIPCC}"
      DEPFILE "${scratch}/${name}.d"
      COMMENT "Compiling ${source}"
      VERBATIM COMMAND_EXPAND_LISTS)
    list(APPEND objects "${scratch}/${name}.o")
  endforeach()
  add_custom_command(
    OUTPUT "${program}"
    COMMAND ${remove_program}
    COMMAND "${ROCMTEST_HIP_HIPCC}" ${objects} -o "${program}" ${hip_LINK_OPTIONS}
    DEPENDS ${objects} ${hip_DEPENDS}
    COMMENT "Linking ${target}"
    VERBATIM COMMAND_EXPAND_LISTS)
  add_custom_target(${target} DEPENDS "${program}")
  add_dependencies(build_tests ${target})
endfunction()

if(CMAKE_PROJECT_NAME STREQUAL "rocmtest" AND ROCPROFSYS_INSTALL_TESTING)
  install(DIRECTORY "${ROCMTEST_INCLUDE_DIR}/helpers/rocmtest" DESTINATION include)
endif()

# After a test crashes, the run asks this program whether the GPU still works.
if(NOT ROCMTEST_HIP_PLATFORM STREQUAL "host")
  rocmtest_add_hip_executable(
    rocmtest_gpu_probe OUTPUT "${CMAKE_BINARY_DIR}/rocmtest-gpu-probe"
    SOURCES "${CMAKE_CURRENT_LIST_DIR}/gpu_probe.cpp")
  if(ROCPROFSYS_INSTALL_TESTING)
    _rocmtest_install(
      PROGRAM "${CMAKE_BINARY_DIR}/rocmtest-gpu-probe" "${ROCMTEST_TESTS_DESTINATION}")
  endif()
endif()
