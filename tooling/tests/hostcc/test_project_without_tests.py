"""A CMake project that registers no tests is told how to get some."""

from support import rocmtest, run, write_files


def test_the_error_names_the_cause_and_no_option_that_was_not_given(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.24)\nproject(bare NONE)\n"
    write_files(tmp_path, {"CMakeLists.txt": lists})
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    ran = rocmtest("run", cwd=tmp_path, expect=4)
    assert "enable_testing()" in ran.stdout and "--ctest" not in ran.stdout
