# rocmtest_add_program(NAME [SOURCES file...] [COMPILE_OPTIONS flag...] [LINK_OPTIONS flag...]
#                      [DEPENDS target...])
# A program that Python tests and benchmarks find by its name, in the build tree and in a prefix.
# With SOURCES it is a HIP program. Without, NAME is an executable target.
function(rocmtest_add_program name)
  set(lists SOURCES COMPILE_OPTIONS LINK_OPTIONS DEPENDS)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "${lists}")
  _rocmtest_check_program()
  set_property(GLOBAL APPEND PROPERTY ROCMTEST_PROGRAMS "${name}")

  set(destination "${ROCMTEST_TESTS_DESTINATION}/test-programs")
  set(path "${CMAKE_BINARY_DIR}/${destination}/${name}")
  if(DEFINED program_SOURCES)
    rocmtest_add_hip_executable(
      program.${name} OUTPUT "${path}" SOURCES ${program_SOURCES}
      COMPILE_OPTIONS ${program_COMPILE_OPTIONS} LINK_OPTIONS ${program_LINK_OPTIONS}
      DEPENDS ${program_DEPENDS})
    set(built PROGRAM "${path}")
  else()
    # The expression keeps a multi-configuration generator from adding a folder.
    set_target_properties(${name} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "$<1:>${CMAKE_BINARY_DIR}/${destination}")
    add_dependencies(build_tests ${name})
    set(built TARGET ${name})
  endif()
  if(ROCPROFSYS_INSTALL_TESTING)
    _rocmtest_install(${built} "${destination}")
  endif()
endfunction()

# Reads the variables of rocmtest_add_program.
function(_rocmtest_check_program)
  get_property(taken GLOBAL PROPERTY ROCMTEST_PROGRAMS)
  set(type "")
  if(TARGET "${name}")
    get_target_property(type "${name}" TYPE)
  endif()
  set(problem "")
  if(NOT name MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
    set(problem "a name has only letters, digits and _.+-")
  elseif(name IN_LIST taken)
    set(problem "that name is registered already")
  elseif(DEFINED program_UNPARSED_ARGUMENTS)
    set(problem "unknown arguments: ${program_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED program_SOURCES AND NOT type STREQUAL "EXECUTABLE")
    set(problem "there is no such executable target; add it first, or give SOURCES")
  elseif(NOT DEFINED program_SOURCES AND ARGC GREATER 1)
    set(problem "options go with SOURCES; a target has its own")
  endif()
  if(NOT problem STREQUAL "")
    message(FATAL_ERROR "rocmtest_add_program(${name}): ${problem}")
  endif()
endfunction()
