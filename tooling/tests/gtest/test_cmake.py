"""rocmtest_add_gtest in a user's project, the installed header, and a build without GoogleTest."""

import shutil
import sys

import pytest

from gtest.compiled import require_googletest
from gtest.junit import cases_of, message, outcome
from support import REPOSITORY, rocmtest, run, write_files

pytestmark = pytest.mark.slow

START = f"""
cmake_minimum_required(VERSION 3.24)
project(theirs CXX)
include([[{REPOSITORY}/tooling/cmake/RocmTest.cmake]])
"""
USES_THE_RUNNER = """
#include "common/ProcessIsolatedTestRunner.hpp"
TEST(Theirs, Isolated) {
  RUN_ISOLATED_TEST("case", [] { EXPECT_EQ(getenv("BREAK"), nullptr) << "broken as asked"; });
}
TEST(Theirs, DISABLED_Later) { FAIL() << "ran as asked"; }
"""


def configure(folder, *options, expect=0):
    settings = ["-GNinja", "-DROCMTEST_PLATFORM=host", f"-DROCMTEST_PYTHON={sys.executable}"]
    return run("cmake", "-S", folder, "-B", folder / "build", *settings, *options, expect=expect)


def test_registered_programs_run_from_the_tree_and_from_the_pyz(sample, tmp_path):
    folder = tmp_path / "with space"
    lists = r"""
        add_subdirectory(unit)
        rocmtest_add_gtest(sample PROGRAM "${PROJECT_SOURCE_DIR}/sample" MARKERS gpu theirs
                           ARGS [[a "b" \ $<c>]] "d;e" ENVIRONMENT "SETTING=x=y z" TIMEOUT 77)
        rocmtest_add_gtest(unbuilt PROGRAM absent MARKERS nightly)
    """
    unit = """
        find_package(GTest REQUIRED)
        add_executable(unit unit.cpp)
        target_link_libraries(unit rocmtest::isolated GTest::gtest_main)
        rocmtest_add_gtest(unit)
    """
    files = {"unit/CMakeLists.txt": unit, "unit/unit.cpp": USES_THE_RUNNER}
    write_files(folder, {"CMakeLists.txt": START + lists, **files})
    shutil.copy(sample, folder / "sample")
    configure(folder)
    run("cmake", "--build", folder / "build")
    chosen = ["-k", "Good.First or Isolated or unbuilt"]
    expected = {"Theirs.Isolated": "passed", "Good.First": "passed", "cases": "error"}

    cases = cases_of(folder, *chosen, expect=1)
    assert {name: outcome(case) for name, case in cases.items()} == expected
    assert "absent is missing" in message(cases["cases"])
    assert "1 error" in rocmtest("run", "-m", "nightly", cwd=folder, expect=1).stdout
    marked = ["-m", "theirs and gpu and timeout", "--strict-markers", "--show-output"]
    output = rocmtest("run", *chosen, *marked, cwd=folder).stdout
    assert 'argument [a "b" \\ $<c>]\nargument [d;e]\nsetting [x=y z]' in output
    assert "absent is missing" in rocmtest("run", "--collect-only", cwd=folder, expect=2).stdout

    ctest = ("ctest", "--test-dir", folder / "build", "--output-on-failure", "--no-tests=error")
    run(*ctest, "-R", "^unit$")
    assert "broken as asked" in run(*ctest, "-R", "^unit$", env={"BREAK": 1}, expect=8).stdout
    with_disabled = {"env": {"GTEST_ALSO_RUN_DISABLED_TESTS": 1}, "expect": 8}
    assert "ran as asked" in run(*ctest, "-R", "^unit$", **with_disabled).stdout
    assert "absent is missing" in run(*ctest, "-R", "unbuilt", expect=8).stdout

    run("cmake", "--install", folder / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(folder)
    (tmp_path / "prefix").rename(tmp_path / "moved")
    pyz = tmp_path / "moved/share/rocprofiler-systems/tests/rocprofsys-tests.pyz"
    cases = cases_of(
        tmp_path,
        *chosen,
        f"--output-dir={tmp_path}/output",
        start=lambda *words, **options: run(sys.executable, "-S", pyz, *words, **options),
        env={"PYTHONPATH": None, "BREAK": "1"},
        expect=1,
    )
    expected["Theirs.Isolated"] = "failure"
    assert {name: outcome(case) for name, case in cases.items()} == expected
    assert "unit.cpp:3: " in message(cases["Theirs.Isolated"])
    assert "broken as asked" in message(cases["Theirs.Isolated"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nothing", "no such target"),
        ("a/b PROGRAM p", "a name has only"),
        ("taken PROGRAM p", "registered already"),
        ("x PROGRAM p q", "unknown arguments: q"),
        ("x PROGRAM p TIMEOUT 1m", "whole number"),
        ("x PROGRAM p ENVIRONMENT A", "NAME=VALUE"),
        ('x PROGRAM p MARKERS "a b"', "MARKERS takes"),
    ],
)
def test_bad_registrations_are_refused(tmp_path, arguments, cause):
    lists = f"""
        cmake_minimum_required(VERSION 3.24)
        project(theirs NONE)
        include([[{REPOSITORY}/tooling/cmake/RocmTestFrameworks.cmake]])
        rocmtest_add_gtest(taken PROGRAM p)
        rocmtest_add_gtest({arguments})
    """
    write_files(tmp_path, {"CMakeLists.txt": lists})
    assert cause in " ".join(configure(tmp_path, expect=1).stdout.split())


def test_without_googletest_its_tests_skip_and_the_header_still_installs(tmp_path):
    switches = ["CMAKE_DISABLE_FIND_PACKAGE_GTest=ON", "ROCPROFSYS_INSTALL_TESTING=OFF"]
    rocmtest("configure", "--platform=host", *(f"--define={s}" for s in switches), cwd=tmp_path)
    cases = cases_of(tmp_path, "test_gtest.py", expect=5)
    assert "apt-get install libgtest-dev" in message(cases["cases"])
    assert outcome(cases["cases"]) == "skipped"
    cases = cases_of(tmp_path, "test_gtest.py", "--require=gtest", expect=1)
    assert outcome(cases["cases"]) == "failure"

    prefix = tmp_path / "prefix"
    run("cmake", "--install", tmp_path / "build", "--prefix", prefix)
    assert not (prefix / "share/rocprofiler-systems").exists()
    require_googletest()
    lists = """
        cmake_minimum_required(VERSION 3.24)
        project(theirs CXX)
        find_package(RocmTestIsolated REQUIRED)
        add_executable(unit unit.cpp other.cpp)
        target_compile_options(unit PRIVATE -fno-exceptions)
        target_link_libraries(unit rocmtest::isolated GTest::gtest_main)
    """
    # Two translation units must share one registry.
    other = """
        #include "common/ProcessIsolatedTestRunner.hpp"
        TEST(Other, Forgets) {
          RcclUnitTesting::ProcessIsolatedTestRunner::registerTest("forgotten", [] {});
        }
    """
    files = {"CMakeLists.txt": lists, "unit.cpp": USES_THE_RUNNER, "other.cpp": other}
    theirs = write_files(tmp_path / "theirs", files)
    configure(theirs, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", theirs / "build")
    output = run(theirs / "build/unit", expect=1).stdout
    assert "[       OK ] Theirs.Isolated" in output
    assert output.count('never run: "forgotten"') == 1
