"""A tree of ours that also has tests from plain add_test."""

import json
import shutil
import sys

import pytest

from ctest.trees import results_in, test, tree_of, verdicts
from rocmtest.kinds.ctest.testfiles import may_have_foreign_tests
from support import REPOSITORY, rocmtest, run, write_files

START = f"""
cmake_minimum_required(VERSION 3.24)
project(theirs CXX)
include([[{REPOSITORY}/tooling/cmake/RocmTest.cmake]])
rocmtest_add_gtest(unit PROGRAM "${{PROJECT_SOURCE_DIR}}/sample")
rocmtest_add_hit(src)
"""
HIT = '/*\n * BUILD: %t %s\n * RUN: %t\n */\n#include <stdio.h>\nint main() { puts("PASSED"); }\n'
CHOSEN = ("-k", "not unit or Good.First")


@pytest.fixture
def build(tmp_path, sample):
    def build(more):
        write_files(tmp_path, {"CMakeLists.txt": START + more, "src/a.c": HIT})
        shutil.copy(sample, tmp_path / "sample")
        settings = ["-GNinja", "-DROCMTEST_PLATFORM=host", f"-DROCMTEST_PYTHON={sys.executable}"]
        run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *settings)
        run("cmake", "--build", tmp_path / "build", "--target", "build_tests")
        return tmp_path / "build"

    return build


def run_tree(tree, *arguments, expect):
    shown = rocmtest("run", "--build-dir", tree, *arguments, expect=expect).stdout
    return shown, verdicts(results_in(tree / "rocprof-sys-pytest-output"))


def test_foreign_tests_run_too_and_ours_only_once(build, tmp_path):
    write_files(tmp_path, {"good.sh.in": "#!/bin/sh\ntest -s @PROJECT_SOURCE_DIR@/src/a.c\n"})
    tree = build(
        "add_test(NAME good COMMAND ${PROJECT_BINARY_DIR}/good.sh)\n"
        "add_test(NAME bad COMMAND false)\nconfigure_file(good.sh.in good.sh)\n"
    )
    expected = {"unit::Good.First": "passed", "directed_tests/a.tst": "passed"}
    expected |= {"good": "passed", "bad": "failed"}
    shown, found = run_tree(tree, "-n2", *CHOSEN, expect=1)
    assert found == expected and "CMakeLists.txt:7" in shown

    staged = tree / "share/rocprofiler-systems/tests/pytest"
    plain = run(sys.executable, "-m", "pytest", staged, *CHOSEN, env={"PYTHONPATH": None}, expect=1)
    assert "1 failed, 3 passed" in plain.stdout

    original = json.loads((tree / "rocprof-sys-pytest-output/results.json").read_text())
    run("cmake", "--install", tree, "--prefix", tmp_path / "prefix")
    shutil.rmtree(tree)
    pyz = tmp_path / "prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz"
    arguments = ("-n2", *CHOSEN, "--output-dir", tmp_path / "out")
    run(sys.executable, "-S", pyz, *arguments, env={"PYTHONPATH": None}, expect=1)
    assert verdicts(results_in(tmp_path / "out")) == expected
    shipped = json.loads((tmp_path / "out/results.json").read_text())
    assert shipped["origin"]["build"] == original["origin"]["build"]

    theirs = tree_of(tmp_path / "installed", test("a", "true"), test("b", "false"))
    arguments = ("--ctest", theirs, "-n2", "--output-dir", tmp_path / "out")
    run(sys.executable, "-S", pyz, *arguments, env={"PYTHONPATH": None}, expect=1)
    assert verdicts(results_in(tmp_path / "out")) == {"a": "passed", "b": "failed"}


def test_properties_on_our_own_tests_are_applied_or_named(build):
    tree = build("""
        add_test(NAME up COMMAND false)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(directed_tests/a.tst PROPERTIES FIXTURES_REQUIRED f)
        set_tests_properties(unit PROPERTIES LABELS fast ENVIRONMENT A=1)
    """)
    _, found = run_tree(tree, "directed_tests/a.tst", expect=1)
    assert found == {"up": "failed", "directed_tests/a.tst": "failed"}
    shown, found = run_tree(tree, "--label=fast", *CHOSEN, expect=0)
    assert found == {"unit::Good.First": "passed"}
    assert "ENVIRONMENT on a test that rocmtest registered" in shown


def test_a_list_that_fails_is_left_out_by_no_label(build):
    tree = build("set_tests_properties(directed_tests/a.tst PROPERTIES LABELS quick)\n")
    with (tree / "CTestTestfile.cmake").open("a") as tests:
        tests.write("add_test(x true)\nmessage(FATAL_ERROR planted)\n")
    shown, found = run_tree(tree, "--label=quick", expect=1)
    assert found == {"cases": "failed"} and "planted" in shown


def test_ctest_is_asked_only_if_there_may_be_foreign_tests(build):
    tree = build("")
    assert not may_have_foreign_tests(tree)
    with (tree / "CTestTestfile.cmake").open("a") as file:
        file.write('include("absent.cmake")\n')
    assert may_have_foreign_tests(tree)
    _, found = run_tree(tree, *CHOSEN, expect=1)
    assert found["cases"] == "failed" and found["directed_tests/a.tst"] == "passed"


def test_ctests_way_to_a_hit_test_stays_light(build):
    listing = run("ctest", "--test-dir", build(""), "--show-only=json-v1", "-R", "a.tst").stdout
    python, *arguments = json.loads(listing)["tests"][0]["command"]
    shown = run(python, "-X", "importtime", *arguments).stdout
    imported = {line.rpartition("| ")[2].strip() for line in shown.splitlines()}
    assert "PASSED" in shown and "rocmtest.engine.sandbox" in imported
    heavy = {"dataclasses", "pathlib", "typing", "json", "tempfile", "shutil", "subprocess"}
    assert not imported & heavy


def test_a_plain_ctest_tree_as_the_build_folder_points_to_the_option(tmp_path):
    tree = tree_of(tmp_path / "theirs", test("a", "true"))
    assert f"--ctest {tree}" in rocmtest("run", "--build-dir", tree, expect=4).stdout
