set(destination "${ROCMTEST_TESTS_DESTINATION}/node")
set(program "${CMAKE_BINARY_DIR}/${destination}/hipLoad")
rocmtest_add_hip_executable(
  hip_load OUTPUT "${program}"
  SOURCES hipLoad.cpp ../hip/test_common.cpp
  COMPILE_OPTIONS "-I${PROJECT_SOURCE_DIR}/hip")
if(ROCPROFSYS_INSTALL_TESTING)
  _rocmtest_install(PROGRAM "${program}" "${destination}")
endif()
