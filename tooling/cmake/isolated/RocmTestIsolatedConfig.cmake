# find_package(RocmTestIsolated) gives rocmtest::isolated: the process-isolated GoogleTest runner.
# Installed in share/cmake/RocmTestIsolated, from where it finds the header in a prefix that moved.
if(NOT TARGET GTest::gtest)
  include(CMakeFindDependencyMacro)
  find_dependency(GTest)
endif()
if(NOT TARGET rocmtest::isolated)
  get_filename_component(_include "${CMAKE_CURRENT_LIST_DIR}/../../../include/rocmtest" ABSOLUTE)
  add_library(rocmtest::isolated INTERFACE IMPORTED)
  set_target_properties(
    rocmtest::isolated PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_include}"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_LIBRARIES GTest::gtest)
  unset(_include)
endif()
