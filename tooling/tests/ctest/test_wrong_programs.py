"""A program that is older than its sources or another tree's, and what only looks like one."""

import os
import shutil
import time

import pytest

from ctest.trees import ours
from rocmtest.workspace import recompiling
from rocmtest.workspace.outdated import inputs_of, inspection_of
from support import rocmtest, run, write_files

pytestmark = pytest.mark.slow

LISTS = """
    cmake_minimum_required(VERSION 3.20)
    project(p C)
    enable_testing()
    add_subdirectory(t)
    """
PROJECT = {
    "CMakeLists.txt": LISTS,
    "t/CMakeLists.txt": """
        add_library(helper helper.c)
        add_executable(a a.c)
        add_executable(b b.c)
        target_link_libraries(a helper)
        add_test(NAME direct COMMAND a)
        add_test(NAME launched COMMAND env $<TARGET_FILE:a>)
        add_test(NAME shell COMMAND sh -c "true && '$<TARGET_FILE:a>' x")
        add_test(NAME moved COMMAND sh -c "cd .. && t/a")
        add_test(NAME searched COMMAND sh -c a)
        set_tests_properties(searched PROPERTIES
          ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}")
        file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/run.sh" "./a")
        add_test(NAME scripted COMMAND sh "${CMAKE_CURRENT_BINARY_DIR}/run.sh")
        add_test(NAME other COMMAND b a)
        add_test(NAME no_program COMMAND true)
        """,
    "t/a.c": '#include "../word.h"\nint helper(void);\nint main(void) { return helper() * WORD; }',
    "t/b.c": "int main(void) { return 0; }",
    "t/helper.c": "int helper(void) { return 0; }",
    "word.h": "#define WORD 1\n",
}
EDIT = {"word.h": "#define WORD 2\n"}
OF_A = {"direct", "launched", "shell", "moved", "searched", "scripted"}


class Project:
    def __init__(self, folder, generator):
        self.source, self.build = write_files(folder / "source", PROJECT), folder / "build"
        run("cmake", "-S", self.source, "-B", self.build, "-G", generator, "-DCMAKE_C_FLAGS=-g")
        self.make()

    def make(self, *arguments):
        run("cmake", "--build", self.build, *arguments)

    def check_out(self, changes):
        shutil.rmtree(self.source)
        write_files(self.source, PROJECT | changes)

    def unpack(self, *, times, without=(), backwards=False):
        """Replaces the build folder as an artifact would. `times` gives each file's new time."""
        packed = self.build.rename(self.build.with_name("packed"))
        files = sorted((path for path in packed.rglob("*") if path.is_file()), reverse=backwards)
        for file in (file for file in files if not any(map(file.match, without))):
            copy = self.build / file.relative_to(packed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            os.utime(shutil.copy(file, copy), ns=(times(file.stat().st_mtime_ns),) * 2)
        shutil.rmtree(packed)

    def stale(self):
        inspection, folder = inspection_of(inputs_of(self.build)), self.build / "t"
        return {name for name in "ab" if inspection.why_outdated(self.build, folder / name)}


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path, monkeypatch):
    if request.param != "Ninja" and not shutil.which("make"):
        pytest.skip("needs make")
    monkeypatch.setattr(recompiling, "_SECONDS", 600)  # however busy this machine is
    return Project(tmp_path, request.param)


def errors_of(finished):
    assert {each["outcome"] for each in finished.results.values()} <= {"passed", "error"}
    return {name for name, each in finished.results.items() if each["outcome"] == "error"}


def test_an_edit_fails_every_test_that_reaches_the_program(project):
    ours(project.build, expect=0)
    write_files(project.source, EDIT)
    write_files(project.build, {"k.toml": '[[tests]]\nmatch = ["direct", "shell"]\nxfail = "why"'})
    finished = ours(project.build / "t", "--test-config=k.toml", expect=1)
    assert "fits no" not in finished.stdout
    assert errors_of(finished) == OF_A
    assert f"{project.source}/word.h has changed" in finished.results["shell"]["message"]
    doubts = ours(project.build, "--ctest-verdicts", expect=0).results
    assert {name for name, each in doubts.items() if each["doubt"]} == OF_A
    write_files(project.source, {"CMakeLists.txt": LISTS + "# edited"})
    assert errors_of(ours(project.build, expect=1)) == OF_A
    project.make()
    assert project.stale() == set()
    write_files(project.source, {"t/helper.c": "int helper(void) { return 1 - 1; }"})
    project.make("--target", "helper")
    assert project.stale() == {"a"}


def test_a_fresh_checkout_is_judged_by_its_contents(project):
    before = {path: path.stat().st_mtime_ns for path in project.build.rglob("*")}
    project.check_out({})
    ours(project.build, expect=0)
    assert before == {path: path.stat().st_mtime_ns for path in project.build.rglob("*")}
    project.check_out(EDIT)
    assert project.stale() == {"a"}
    project.check_out({"t/b.c": "#error"})
    assert project.stale() == {"b"}


def test_with_no_time_to_compile_it_is_judged_by_its_times(project, monkeypatch):
    def commit(seconds):
        git = ("git", "-C", project.source, "-c", "user.name=a", "-c", "user.email=a@b")
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "-m", "all", f"--date=@{int(time.time()) + seconds} +0000")

    monkeypatch.setattr(recompiling, "_SECONDS", 0)
    write_files(project.source, {"README": "older"})
    os.utime(project.source / "README", (1, 1))
    write_files(project.source, {"CMakeLists.txt": LISTS} | EDIT)
    assert project.stale() == {"a"}
    project.check_out({})
    assert project.stale() == set()
    commit(-3600)
    assert project.stale() == set()
    os.utime(project.source / "t/b.c", (time.time() + 3600,) * 2)
    assert project.stale() == {"b"}
    project.check_out({})
    commit(3600)
    assert project.stale() == {"a", "b"}


def test_one_difference_ends_the_trust_in_a_checkouts_times(project, monkeypatch):
    project.check_out({"t/b.c": "int main(void) { return 1; }"})
    inspection = inspection_of(inputs_of(project.build))
    assert inspection.why_outdated(project.build, project.build / "t/b")
    monkeypatch.setattr(recompiling.Recompiler, "gives_the_same", lambda *_: None)
    assert inspection.why_outdated(project.build, project.build / "t/a")


def whole_seconds(old):
    return old - old % 10**9


def now(old):
    return time.time_ns()


@pytest.mark.parametrize(
    "how",
    [
        {"times": whole_seconds},
        {"times": now},
        {"times": now, "backwards": True, "without": [".*"]},
    ],
    ids=["tar", "zip", "no hidden files"],
)
def test_an_unpacked_build_passes_until_a_source_is_edited(project, how):
    project.unpack(**how)
    assert project.stale() == set()
    project.check_out({})
    assert project.stale() == set()
    write_files(project.source, {"t/b.c": "int main(void) { return 1; }"})
    assert project.stale() == {"b"}


def test_an_artifact_may_leave_out_the_objects(project):
    project.unpack(times=whole_seconds, without=["*.o", "*.a"])
    project.check_out({})
    assert project.stale() == set()


def test_a_copy_does_not_start_the_originals_programs(project, tmp_path):
    copy = shutil.copytree(project.build, tmp_path / "copy")
    foreign = OF_A - {"moved", "scripted"} | {"other"}
    finished = ours(copy, expect=1)
    assert errors_of(finished) == foreign
    assert f"is a copy of {project.build}" in finished.results["direct"]["message"]
    (copy / "CMakeCache.txt").unlink()
    assert errors_of(ours(copy, expect=1)) == foreign
    (tmp_path / "link").symlink_to(project.build)
    ours(tmp_path / "link", expect=0)


def test_a_test_may_build_its_program_first(project):
    tests = """
        add_test(NAME builds COMMAND sh -c "cmake --build . --target b && t/b")
        add_test(NAME setup COMMAND cmake --build . --target a)
        add_test(NAME uses COMMAND a)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED f)
        """
    write_files(project.source, {"CMakeLists.txt": LISTS + tests})
    project.make()
    write_files(project.source, {"t/b.c": "int main() { return 0; }"} | EDIT)
    assert len(ours(project.build, "-k", "builds or uses", expect=0).results) == 3


def test_a_googletest_program_that_runs_by_its_cases(tmp_path, scripted):
    lists = f"""
        cmake_minimum_required(VERSION 3.20)
        project(p NONE)
        enable_testing()
        add_custom_command(OUTPUT unit COMMAND cp [[{scripted}]] unit DEPENDS word.h)
        add_custom_target(all_of_it ALL DEPENDS unit)
        add_test(NAME unit COMMAND "${{CMAKE_BINARY_DIR}}/unit")
        """
    build = write_files(tmp_path, {"CMakeLists.txt": lists, "word.h": ""}) / "build"
    run("cmake", "-S", tmp_path, "-B", build, "-GNinja")
    run("cmake", "--build", build)
    cases = {"env": {"CASES": "A.B=pass A.C=pass"}}
    assert len(ours(build, "--gtest-batch=auto", expect=0, **cases).results) == 2
    write_files(tmp_path, EDIT)
    assert errors_of(ours(build, "--gtest-batch=auto", expect=1, **cases)) == {"unit::cases"}
    named = rocmtest("run", "--gtest=build/unit", cwd=tmp_path, expect=None, **cases)
    assert named.returncode != 0 and "word.h has changed" in named.stdout
