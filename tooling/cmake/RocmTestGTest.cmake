# The target rocmtest::isolated. See docs/reference/isolation.md.

# GoogleTest is not looked for here, since a project may go on to build its own.
if(NOT TARGET rocmtest::isolated)
  add_library(rocmtest_isolated INTERFACE)
  add_library(rocmtest::isolated ALIAS rocmtest_isolated)
  target_include_directories(rocmtest_isolated INTERFACE "${ROCMTEST_INCLUDE_DIR}")
  target_compile_features(rocmtest_isolated INTERFACE cxx_std_17)
  target_link_libraries(rocmtest_isolated INTERFACE $<TARGET_NAME_IF_EXISTS:GTest::gtest>)
endif()
if(CMAKE_PROJECT_NAME STREQUAL "rocmtest")
  install(DIRECTORY "${ROCMTEST_INCLUDE_DIR}/common" DESTINATION include/rocmtest)
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/isolated/RocmTestIsolatedConfig.cmake"
          DESTINATION share/cmake/RocmTestIsolated)
endif()
