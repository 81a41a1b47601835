"""No program outlives the failure of its rebuild: not in a run, under CTest or in a prefix."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from rocmtest.engine.health import probe_command, why_no_probe
from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.workloads import Workloads
from rocmtest.system.gpu import Platform
from rocmtest.workspace.outdated import why_unusable
from rocmtest.workspace.tree import TESTS, Tree
from support import REPOSITORY, rocmtest, run, write_files

pytestmark = pytest.mark.slow

#: It answers as a GoogleTest program with one good case does, and compiles in a moment.
PROGRAM = r"""
    #include <stdio.h>
    #include <string.h>
    #include "a word.h"
    int main(int count, char** words) {
      if (count == 1) return 0;
      return 0 > fputs("<testsuite name='A'><testcase name='B' status='run'/></testsuite>",
                       fopen(strchr(words[count - 1], ':') + 1, "w"));
    }
    """
PROJECT = {
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.24)
        project(theirs CXX)
        include([[{REPOSITORY}/tooling/cmake/RocmTest.cmake]])
        add_library(helper helper.cpp)
        add_subdirectory(unit)
        rocmtest_add_hip_executable(hip OUTPUT bin/hip SOURCES hip.cpp DEPENDS helper)
        rocmtest_add_gtest(hip PROGRAM bin/hip)
        add_test(NAME plain COMMAND "${{CMAKE_BINARY_DIR}}/bin/hip")
        add_custom_command(OUTPUT generated.cpp DEPENDS generated.in VERBATIM
          COMMAND rm -f generated.cpp COMMAND sh "${{CMAKE_SOURCE_DIR}}/generated.in")
        add_executable(apart apart.cpp generated.cpp)
        rocmtest_add_gtest(apart)
        add_custom_command(OUTPUT examples/made DEPENDS made.cpp VERBATIM
          COMMAND mkdir -p examples COMMAND c++ "${{CMAKE_SOURCE_DIR}}/made.cpp" -o examples/made)
        add_custom_target(making DEPENDS examples/made)
        add_dependencies(build_tests making)
        rocmtest_add_gtest(made PROGRAM examples/made)
        """,
    # Its version header is remade in every build, so the build tool always has work to do.
    "unit/CMakeLists.txt": """
        add_custom_target(version BYPRODUCTS version.h VERBATIM
          COMMAND cmake -E copy_if_different "${CMAKE_SOURCE_DIR}/version.in" version.h)
        add_executable(unit unit.cpp)
        add_dependencies(unit version)
        target_include_directories(unit PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}")
        target_link_libraries(unit helper)
        target_compile_options(unit PRIVATE ${COMPILING})
        target_link_options(unit PRIVATE ${LINKING})
        rocmtest_add_gtest(unit)
        """,
    "unit/unit.cpp": f'#include "version.h"\n{PROGRAM}',
    **dict.fromkeys(["hip.cpp", "made.cpp"], PROGRAM),
    "generated.in": "touch generated.cpp",
    "apart.cpp": PROGRAM.replace('#include "a word.h"', ""),
    **dict.fromkeys(["a word.h", "version.in", "helper.cpp"], ""),
}
PROGRAMS = {"unit": "unit/unit", "hip": "bin/hip", "made": "examples/made", "apart": "apart"}


class Project:
    def __init__(self, folder, generator):
        self.source = write_files(folder / "the source", PROJECT)
        self.build = folder / "the build"
        self.keep_going = ["-k0"] if generator == "Ninja" else ["-k"]
        python = f"-DROCMTEST_PYTHON={sys.executable}"
        self.configure("-G", generator, "-DROCMTEST_PLATFORM=host", python)
        self.make()

    def configure(self, *options):
        run("cmake", "-S", self.source, "-B", self.build, *options)

    def make(self, fails=False):
        command = ("cmake", "--build", self.build, "--target", "build_tests")
        assert bool(run(*command, "--", *self.keep_going, expect=None).returncode) == fails

    def faults(self):
        found = {name: why_unusable(self.build, self.build / at) for name, at in PROGRAMS.items()}
        return {name: fault for name, fault in found.items() if fault}


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path):
    if request.param != "Ninja" and not shutil.which("make"):
        pytest.skip("needs make")
    return Project(tmp_path, request.param)


def test_ninja_does_not_get_the_libraries_that_are_preloaded_for_tests(tmp_path, monkeypatch):
    project = Project(tmp_path, "Ninja")
    fatal = "#include <unistd.h>\n__attribute__((constructor)) void die(void) { _exit(9); }"
    write_files(tmp_path, {"fatal.c": fatal})
    run("cc", "-shared", "-fPIC", "fatal.c", "-o", "fatal.so", cwd=tmp_path)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "fatal.so"))
    assert project.faults() == {}


def test_each_way_for_a_build_to_fail(project, subtests):
    assert project.faults() == {}
    for name, text, stale in [
        ("unit/unit.cpp", "#error", {"unit"}),
        ("unit/unit.cpp", "int absent(); int main() { return absent(); }", {"unit"}),
        ("made.cpp", "#error", {"made"}),
        ("generated.in", "false", {"apart"}),
        ("helper.cpp", "#error", {"unit", "hip"}),
        ("a word.h", "#error", {"unit", "hip"}),
        ("a word.h", None, {"unit", "hip"}),
    ]:
        with subtests.test(name=name, text=text):
            (project.source / name).unlink()
            write_files(project.source, {name: text} if text else {})
            project.make(fails=True)
            assert project.faults().keys() == stale
        write_files(project.source, {name: PROJECT[name]})
        project.make()
        assert project.faults() == {}
    for step in ("COMPILING", "LINKING"):
        with subtests.test(step):
            project.configure(f"-D{step}=--no-such-flag")
            project.make(fails=True)
            assert project.faults().keys() == {"unit"}
        project.configure(f"-D{step}=")
        project.make()
        assert project.faults() == {}


def test_a_fresh_checkout_is_no_failed_build_but_a_failed_configure_is(project):
    write_files(project.source, PROJECT)
    assert project.faults() == {}
    broken = PROJECT["CMakeLists.txt"] + "no_such_command()"
    edits = dict.fromkeys(["helper.cpp", "apart.cpp"], "int changed;")
    write_files(project.source, {"CMakeLists.txt": broken} | edits)
    project.make(fails=True)
    assert project.faults().keys() == PROGRAMS.keys()


@pytest.mark.filterwarnings("error")
def test_the_users_own_programs_come_with_no_probe_to_miss(tmp_path):
    assert probe_command(None, replace(Tree.none(tmp_path), platform=Platform.AMD)) == []


def test_a_build_that_is_killed(project, tmp_path):
    launcher = '#!/bin/bash\n[ -z "$KILL" ] || { kill -KILL -- "-$KILL"; exit 1; }\nexec "$@"\n'
    write_files(tmp_path, {"launcher": launcher})
    project.configure(f"-DCMAKE_CXX_COMPILER_LAUNCHER={tmp_path}/launcher")
    project.make()
    write_files(project.source, {"helper.cpp": "int changed;"})
    command = ["bash", "-c", 'KILL=$$ exec cmake --build "$0" -t build_tests', project.build]
    assert subprocess.run(command, start_new_session=True).returncode == -signal.SIGKILL
    assert project.faults().keys() == {"unit", "hip"}


def failures_of(*command, folder):
    run(*command, "--output-dir", folder, env={"ROCPROFSYS_BUILD_DIR": None}, expect=1)
    results = json.loads((folder / "results.json").read_text())["results"]
    assert "skipped" not in {result["outcome"] for result in results}
    failed = (result for result in results if result["outcome"] != "passed")
    return {result["id"].split("::")[1]: result["message"] for result in failed}


def test_every_way_to_run_refuses_it(tmp_path):
    project = Project(tmp_path, "Ninja")
    prefix, out = tmp_path / "prefix", tmp_path / "out"
    install = ("cmake", "--install", project.build, "--prefix", prefix)
    assert "left out" not in run(*install).stdout
    write_files(project.source, {"helper.cpp": "#error", "made.cpp": "#error"})
    project.make(fails=True)
    cause = f"was not built from its current sources: {project.source}/helper.cpp has changed"

    ours = (sys.executable, "-m", "rocmtest", "run", "--build-dir", project.build)
    failures = failures_of(*ours, folder=out)
    assert failures.keys() == {"unit", "hip", "made", "plain"}
    assert all(cause in failures[name] for name in ("unit", "hip", "plain"))

    test = f"def test_it(run_program):\n    run_program([{str(project.build / 'bin/hip')!r}])\n"
    write_files(tmp_path, {"test_mine.py": test})
    assert cause in failures_of(*ours, tmp_path / "test_mine.py", folder=out)["test_it"]
    write_files(tmp_path, {"test_mine.py": f"import pytest\n@pytest.mark.xfail\n{test}"})
    run(*ours, tmp_path / "test_mine.py", expect=5)

    with pytest.raises(ProfilerError, match=r"made\.cpp has changed"):
        Workloads([], Tree.at(project.build), tmp_path).program("made")

    said = run("ctest", "--output-on-failure", "-E", "plain", cwd=project.build, expect=8).stdout
    assert "3 tests failed out of 4" in said and cause in said

    assert cause in run(*install).stdout
    assert [path.name for path in (prefix / TESTS).glob("gtest/*/*")] == ["apart"]
    pyz = prefix / TESTS / "rocprofsys-tests.pyz"
    assert failures_of(sys.executable, pyz, folder=out).keys() == {"unit", "hip", "made", "plain"}

    write_files(project.source, {"helper.cpp": "", "hip.cpp": "#error"})
    project.make(fails=True)
    run("ctest", "-R", "plain", cwd=project.build, expect=8)


def test_what_is_no_sign_of_an_old_program(project, tmp_path):
    write_files(project.source, {"version.in": PROJECT["version.in"]})
    project.make()
    assert project.faults() == {}

    copy = shutil.copytree(project.build, tmp_path / "copy", symlinks=True)
    write_files(project.source, {"apart.cpp": PROJECT["apart.cpp"]})
    assert project.faults().keys() == {"apart"}
    assert why_unusable(copy, copy / "apart") == ""
    shutil.rmtree(project.source)
    assert project.faults() == {}


def test_the_bundled_benchmarks_and_the_probe(tmp_path):
    suites = tmp_path / "suites"
    for name in ("benchmarks", "functional"):
        shutil.copytree(REPOSITORY / "suites" / name, suites / name)
    for name in ("CMakeLists.txt", "pytest.ini", "rocmtest.toml"):
        shutil.copy(REPOSITORY / "suites" / name, suites)
    (tmp_path / "tooling").symlink_to(REPOSITORY / "tooling")
    scoring = '#include <stdio.h>\nint main() { puts("score: 1 GB/s\\nPASSED"); }'
    probe = 'rocmtest_add_hip_executable(probe OUTPUT "${CMAKE_BINARY_DIR}/rocmtest-gpu-probe"'
    probe += " SOURCES probe.cpp)"
    files = {"hip/a.c": "/*\n * BUILD: %t %s\n */\nint main() {}", "hip/test_common.cpp": ""}
    files |= {"benchmarks/hipBenchmarks.cpp": scoring, "probe/probe.cpp": "int main() {}"}
    write_files(suites, files | {"probe/CMakeLists.txt": probe})
    here = {"cwd": tmp_path, "env": {"ROCPROFSYS_SOURCE_DIR": tmp_path}}
    benchmarks = ("run", "--extended", "-k", "launch_latency")
    rocmtest("build", "--platform=host", **here)
    assert "no work to do" in rocmtest("build", **here).stdout
    assert "1 passed" in rocmtest(*benchmarks, **here).stdout
    rocmtest("install", "--prefix=prefix", **here)
    on_a_gpu = replace(Tree.at(tmp_path / "build"), platform=Platform.AMD)
    assert probe_command(None, on_a_gpu) == [str(tmp_path / "build/rocmtest-gpu-probe")]

    write_files(
        suites, dict.fromkeys(["benchmarks/hipBenchmarks.cpp", "probe/probe.cpp"], "#error")
    )
    assert probe_command(None, on_a_gpu) == []
    assert "probe.cpp has changed" in why_no_probe(None, on_a_gpu)
    rocmtest("build", **here, expect=3)
    assert "hipBenchmarks.cpp has changed" in rocmtest(*benchmarks, **here, expect=1).stdout
    rocmtest("install", "--prefix=prefix", **here)
    pyz = tmp_path / "prefix" / TESTS / "rocprofsys-tests.pyz"
    said = run(sys.executable, pyz, *benchmarks, "--output-dir=out", cwd=tmp_path, expect=1).stdout
    assert "hipBenchmarks is missing; did it fail to build?" in said
