"""An edit that no build has followed: to HIT's sources, and to those of someone's CTest project."""

import shutil
import sys

import pytest

from ctest.trees import ours, results_in
from rocmtest.kinds.ctest import outdated
from support import rocmtest, run, write_files

pytestmark = pytest.mark.slow

PRINTS = '#include <stdio.h>\n#include "../word.h"\nint main(void) { return puts(WORD) < 0; }\n'
HIT = "/*\n * BUILD: %t %s\n * RUN: %t\n */\n"
PASSES = 'int puts(const char*);\nint main(void) { return puts("PASSED") < 0; }\n'
WORD = {"word.h": '#define WORD "PASSED"\n'}


def test_hit_sources(tmp_path):
    write_files(tmp_path, {"src/a.c": HIT + PRINTS, "src/b.c": HIT + PASSES} | WORD)
    rocmtest("build", "--platform=host", "--hit=src", cwd=tmp_path)

    def messages(*launcher, expect):
        run(sys.executable, *launcher, "--output-dir=out", cwd=tmp_path, expect=expect)
        found = results_in(tmp_path / "out").items()
        return {name.rpartition("/")[2]: each["message"] for name, each in found}

    write_files(tmp_path, {"src/notes.txt": "no directive"})
    assert messages("-m", "rocmtest", "run", expect=0) == {"a.tst": "", "b.tst": ""}
    write_files(tmp_path, {"src/new/c.c": HIT + PASSES} | WORD)
    said = messages("-m", "rocmtest", "run", expect=1)
    assert f"current sources: {tmp_path}/word.h has changed" in said["a.tst"]
    assert said["b.tst"] == ""
    assert said["cases"].endswith(f"build again: {tmp_path}/src/new/c.c")

    write_files(tmp_path, {"known.toml": '[[tests]]\nmatch = "a.tst"\nxfail = "why"'})
    rocmtest("run", "--test-config=known.toml", "-k", "a.tst", cwd=tmp_path, expect=1)

    installed = rocmtest("install", "--prefix=prefix", cwd=tmp_path).stdout
    assert "c.c is newer than the build" in installed and "those tests will fail" in installed
    said = messages("prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz", expect=1)
    assert "was not built from its current sources" in said["a.tst"] and said["b.tst"] == ""

    assert "the .pyz gets" not in installed
    other = write_files(tmp_path, {"old/python": f'#!/bin/sh\nexec {sys.executable} "$@"'})
    run("cmake", "build", f"-DROCMTEST_PYTHON={other}/old/python", cwd=tmp_path)
    assert "the .pyz gets" in rocmtest("install", "--prefix=prefix", cwd=tmp_path).stdout

    rocmtest("build", cwd=tmp_path)
    assert messages("-m", "rocmtest", "run", expect=0).keys() == {"a.tst", "b.tst", "c.tst"}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_ctest_project(tmp_path, generator, monkeypatch):
    if generator != "Ninja" and not shutil.which("make"):
        pytest.skip("needs make")
    top = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
    tests = """
        add_executable(a a.c)
        add_executable(b b.c)
        add_test(NAME direct COMMAND a)
        add_test(NAME launched COMMAND env $<TARGET_FILE:a>)
        add_test(NAME other COMMAND b)
        configure_file(script script COPYONLY)
        add_test(NAME no_target COMMAND "${CMAKE_CURRENT_BINARY_DIR}/script")
        """
    files = {"CMakeLists.txt": f"{top}add_subdirectory(t)", "t/CMakeLists.txt": tests}
    write_files(
        tmp_path, files | {"t/a.c": PRINTS, "t/b.c": PASSES, "t/script": "#!/bin/sh"} | WORD
    )
    build = tmp_path / "build"
    run("cmake", "-S", tmp_path, "-B", build, "-G", generator)
    run("cmake", "--build", build)
    ours(build, "--strict-ctest", expect=0)

    write_files(tmp_path, WORD)
    finished = ours(build / "t", expect=0)
    assert {name for name, each in finished.results.items() if each["doubt"]} == {
        "direct",
        "launched",
    }
    assert f"direct: {build}/t/a was not built from its current sources" in finished.stdout
    assert "2 failed, 2 passed" in ours(build, "--strict-ctest", expect=1).stdout
    if generator == "Ninja":  # with no time for single questions, none is taken for current
        monkeypatch.setattr(outdated, "_SECONDS_FOR_SINGLE_QUESTIONS", 0)
        commands = [[f"{build}/t/{name}"] for name in "ab"]
        assert "may be one of" in outdated.OutdatedPrograms(build, commands).in_command(commands[1])
    run("cmake", "--build", build)
    ours(build, "--strict-ctest", expect=0)


def test_a_googletest_program_that_runs_by_its_cases(tmp_path, scripted):
    lists = f"""
        cmake_minimum_required(VERSION 3.20)
        project(p NONE)
        enable_testing()
        add_custom_command(OUTPUT unit COMMAND cp [[{scripted}]] unit DEPENDS word.h)
        add_custom_target(all_of_it ALL DEPENDS unit)
        add_test(NAME unit COMMAND "${{CMAKE_BINARY_DIR}}/unit")
        """
    build = write_files(tmp_path, {"CMakeLists.txt": lists} | WORD) / "build"
    run("cmake", "-S", tmp_path, "-B", build, "-GNinja")
    run("cmake", "--build", build)
    write_files(tmp_path, WORD)
    cases = {"env": {"CASES": "A.B=pass A.C=pass"}}
    shown = ours(build, "--gtest-batch=auto", expect=0, **cases).stdout
    assert "2 passed" in shown and "unit was not built from its current sources" in shown
    ours(build, "--gtest-batch=auto", "--strict-ctest", expect=1, **cases)
