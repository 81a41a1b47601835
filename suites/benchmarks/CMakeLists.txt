set(destination "${ROCMTEST_TESTS_DESTINATION}/benchmarks")
set(program "${CMAKE_BINARY_DIR}/${destination}/hipBenchmarks")
rocmtest_add_hip_executable(
  hip_benchmarks OUTPUT "${program}"
  SOURCES hipBenchmarks.cpp ../hip/test_common.cpp
  COMPILE_OPTIONS "-I${PROJECT_SOURCE_DIR}/hip")
if(ROCPROFSYS_INSTALL_TESTING)
  _rocmtest_install(PROGRAM "${program}" "${destination}")
endif()
