cmake_minimum_required(VERSION 3.24...4.1)
project(@NAME@ LANGUAGES CXX)

# `rocmtest build` tells CMake where this is.
include(RocmTest)

# Each file here declares its own program and tests, in a comment.
rocmtest_add_hit(tests/hip)

# Programs that Python tests and benchmarks start.
rocmtest_add_program(saxpy SOURCES src/saxpy_main.cpp)
rocmtest_add_program(saxpy_benchmark SOURCES tests/benchmarks/saxpy_benchmark.cpp)
