"""An unchanged CTest project, built once, shipped, and run after its folders are gone."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from ctest.trees import results_in, verdicts
from shipping.prefixes import BARE, start, state_of
from support import rocmtest, run, wait_until, write_files

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(demo C)
        enable_testing()
        add_subdirectory(lib)
        add_subdirectory(tests)
    """,
    "lib/CMakeLists.txt": """
        add_library(answer SHARED answer.c)
        set_target_properties(answer PROPERTIES VERSION 1.2 SOVERSION 1)
        add_library(plugin MODULE answer.c)
    """,
    "lib/answer.c": "int answer(void) { return 42; }\n",
    "tests/CMakeLists.txt": """
        set(S ${PROJECT_SOURCE_DIR})
        foreach(name reader fixed beside vendored)
          add_executable(${name} reader.c)
          target_link_libraries(${name} answer ${CMAKE_DL_LIBS})
        endforeach()
        target_compile_definitions(fixed PRIVATE "FIXED=\\"${S}/hidden/fixed.txt\\"")
        target_compile_definitions(beside PRIVATE BESIDE)
        target_link_libraries(vendored -Wl,--no-as-needed -L${ROCM}/lib -lhipfake)
        add_test(NAME argument COMMAND reader "${S}/data/with space, too.txt")
        add_test(NAME variable COMMAND sh -c [[exec "$0" "$IN"]] $<TARGET_FILE:reader>)
        add_test(NAME folder COMMAND reader in.txt WORKING_DIRECTORY ${S}/work)
        add_test(NAME relative COMMAND reader ../../source/data/relative.txt)
        add_test(NAME script COMMAND ${CMAKE_COMMAND} -DP=$<TARGET_FILE:reader> -P ${S}/s/a.cmake)
        configure_file(made.sh.in made.sh @ONLY)
        add_test(NAME made COMMAND ./made.sh)
        add_test(NAME up COMMAND sh -c "[ ! -e note ] && echo 42 >note && echo x >> ${S}/data/log")
        add_test(NAME uses COMMAND reader note)
        add_test(NAME down COMMAND grep -c x ${S}/data/log)
        add_test(NAME prints COMMAND sh -c "echo ${S}/data/log")
        add_test(NAME known COMMAND reader absent)
        add_test(NAME broken COMMAND reader absent)
        add_test(NAME off COMMAND reader absent)
        add_test(NAME fixed COMMAND fixed)
        add_test(NAME beside COMMAND beside)
        add_test(NAME vendored COMMAND vendored ${S}/data/relative.txt)
        add_test(NAME compiles COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR} --target nope)
        add_test(NAME waits COMMAND sh -c [[
          test -z "$MEET" && exit; test ! -e mine && touch mine $MEET/$$ || exit
          until set -- $MEET/*; test $# = 2; do sleep 0.02; done]])
        set_tests_properties(variable PROPERTIES ENVIRONMENT IN=${S}/data/link.txt LABELS quick)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED f LABELS quick)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f PASS_REGULAR_EXPRESSION "^1\\n")
        set_tests_properties(prints PROPERTIES PASS_REGULAR_EXPRESSION "^${S}/data")
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(compiles PROPERTIES WILL_FAIL ON)
        set_tests_properties(waits PROPERTIES TIMEOUT 120)
    """,
    "tests/reader.c": """
        #include <dlfcn.h>
        #include <stdio.h>
        #include <string.h>
        int answer(void);
        int main(int count, char **words) {
          char path[4096] = "";
          int number = 0;
        #if defined FIXED
          strcat(path, FIXED);
        #elif defined BESIDE
          strcpy(strrchr(strcat(path, __FILE__), '/'), "/beside.txt");
        #else
          strcat(path, words[1]);
        #endif
          FILE *file = fopen(path, "r");
          if (!file || fscanf(file, "%d", &number) != 1) return 1;
          return number != answer() || !dlopen("libplugin.so", RTLD_NOW);
        }
    """,
    "tests/made.sh.in": "#!/bin/sh\nexec @CMAKE_CURRENT_BINARY_DIR@/reader @S@/data/made.txt\n",
    "s/a.cmake": "include(${CMAKE_CURRENT_LIST_DIR}/more/b.cmake)\ninclude(CMakePrintHelpers)\n",
    "s/more/b.cmake": """
        execute_process(COMMAND ${P} ${CMAKE_CURRENT_LIST_DIR}/b.txt COMMAND_ERROR_IS_FATAL ANY)
    """,
    "rocmtest.toml": '[[tests]]\nmatch = "known"\nxfail = "it has no input"\n',
    "data/log": "",
    **dict.fromkeys(["data/with space, too.txt", "data/relative.txt", "data/made.txt"], "42"),
    **dict.fromkeys(["work/in.txt", "work/large.bin", "work/.env", "s/more/b.txt"], "42"),
    **dict.fromkeys(["hidden/fixed.txt", "tests/beside.txt", "other/linked.txt"], "42"),
    **dict.fromkeys(["extra/wanted.txt", "extra/unnamed.md"], "42"),
}
PYZ = "share/demo/tests/demo-tests.pyz"
#: These cannot work after a move.
BOUND = {"fixed": "failed", "beside": "failed", "compiles": "failed"}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    top = tmp_path_factory.mktemp("shipped")
    home, rocm = top / "home", top / "rocm"
    source, build = write_files(home / "source", PROJECT), home / "build"
    (source / "data/link.txt").symlink_to("../other/linked.txt")
    (rocm / "lib").mkdir(parents=True)
    run("cc", "-shared", "-fPIC", "-o", rocm / "lib/libhipfake.so", source / "lib/answer.c")
    run("cmake", "-S", source, "-B", build, "-GNinja", f"-DROCM={rocm}")
    run("cmake", "--build", build)
    env = {"LD_LIBRARY_PATH": rocm / "lib"}
    adjusted = ("--ctest", build, "--include=extra/*.txt", "--exclude=large.*")
    said = rocmtest("install", *adjusted, "--prefix", top / "prefix", cwd=top, env=env).stdout
    rocmtest("package", *adjusted, cwd=top, env=env)
    words = ("run", "--ctest", build, "--output-dir", top / "original")
    rocmtest(*words, cwd=source, env=env, expect=1)
    prefix = shutil.move(top / "prefix", top / "moved prefix")
    home.rename(top / "away")
    return SimpleNamespace(top=top, home=home, prefix=prefix, said=said, env={"ROCM_PATH": rocm})


@pytest.fixture
def with_originals(shipped):
    (shipped.top / "away").rename(shipped.home)
    yield shipped
    shipped.home.rename(shipped.top / "away")


def origin_in(folder):
    return json.loads((folder / "results.json").read_text())["origin"]


@pytest.mark.parametrize("form", [f"moved prefix/{PYZ}", "dist/demo-tests.pyz"])
def test_it_gives_the_original_verdicts_and_identity(shipped, tmp_path, form):
    before, original = state_of(shipped.prefix), verdicts(results_in(shipped.top / "original"))
    assert {name for name, verdict in original.items() if verdict != "passed"} == {
        *("known", "broken", "off")
    }
    for _ in range(2):  # The second run must not see what the first one wrote.
        finished = start(shipped.top / form, tmp_path, "-n2", env=shipped.env, expect=1)
        assert verdicts(finished.results) == original | BOUND
    assert finished.results["known"]["outcome"] == "xfailed"
    assert (
        origin_in(tmp_path / "out")["build"] == origin_in(shipped.top / "original")["build"] != ""
    )
    assert state_of(shipped.prefix) == before


def test_what_is_carried_and_what_is_listed(shipped):
    names = {path.name for path in (shipped.prefix / "share/demo/tests/files/tree").rglob("*")}
    assert {"wanted.txt", "libanswer.so.1.2", "in.txt"} <= names
    assert not names & {"unnamed.md", "large.bin", ".env", "reader.c", "reader.c.o", "build.ninja"}
    (line,) = (line for line in shipped.said.splitlines() if "not carried" in line)
    assert f"{shipped.home}/source/hidden/fixed.txt" in line and "tests/fixed" in line
    assert "compiles" in shipped.said


def test_no_test_quietly_uses_the_original(with_originals, tmp_path):
    home = with_originals.home
    before = state_of(home)
    finished = start(with_originals.prefix / PYZ, tmp_path, env=with_originals.env, expect=1)
    assert finished.results["fixed"]["outcome"] == "error"
    assert f"{home}/source/hidden/fixed.txt" in finished.results["fixed"]["message"]
    (caution,) = (line for line in finished.stdout.splitlines() if "were opened" in line)
    assert caution.count(str(home)) == 1 and f"{home}/source/tests/beside.txt" in caution
    assert state_of(home) == before


def test_a_missing_library_is_named_before_any_test(shipped, tmp_path):
    finished = start(shipped.prefix / PYZ, tmp_path, "-k", "vendored or argument", expect=1)
    assert finished.stdout.partition("Starting ")[0].count("libhipfake.so") == 1
    assert finished.results["vendored"]["outcome"] == "error"
    assert finished.results["argument"]["outcome"] == "passed"


def test_two_runs_at_once_do_not_share_files_and_their_shards_merge(shipped, tmp_path):
    (meeting := tmp_path / "meet").mkdir()
    env = {**os.environ, "MEET": str(meeting), "PYTHONPATH": ""}
    command = [*BARE, shipped.prefix / PYZ, "-k", "waits", "--output-dir"]
    with subprocess.Popen([*command, tmp_path / "first"], env=env) as first:
        wait_until(lambda: any(meeting.iterdir()))
        start(shipped.prefix / PYZ, tmp_path, "-k", "waits", env={"MEET": meeting})
    assert first.returncode == 0
    for number in (1, 2):
        start(shipped.prefix / PYZ, tmp_path, "--tier=quick", f"--shard={number}/2")
        (tmp_path / "out").rename(tmp_path / f"shard{number}")
    rocmtest("report", "merge", "shard1", "shard2", "-o", "all", cwd=tmp_path)
    assert results_in(tmp_path / "all").keys() == {"variable", "up", "uses", "down"}


def test_pytests_door_and_another_rocmtest_run_it_too(shipped, tmp_path):
    words = ("-n2", "-k", "uses or script", "-p", "no:cacheprovider")
    found = start(shipped.prefix / PYZ, tmp_path, *words).results
    assert found.keys() == {"up", "uses", "down", "script"}
    rocmtest("run", "--ctest", shipped.prefix / PYZ, "-k", "made", "--output-dir=o", cwd=tmp_path)


def test_ctests_own_flags_need_no_ctest(shipped, tmp_path):
    pyz, before = shipped.prefix / PYZ, state_of(shipped.prefix)
    listed = run(*BARE, pyz, "ctest", "-N", "-R", "^uses").stdout
    assert "#7: up" in listed and "Total Tests: 3" in listed
    words = ("ctest", "-R", "^uses|broken", "-FC", "f", "--output-junit", "r.xml")
    assert start(pyz, tmp_path, *words, expect=8).results.keys() == {"up", "uses", "broken"}
    listed = run(*BARE, pyz, "ctest", "-N", "--rerun-failed").stdout
    assert ": broken" in listed and "Total Tests: 1" in listed
    assert start(pyz, tmp_path, "ctest", "--rerun-failed", expect=8).results.keys() == {"broken"}
    assert (tmp_path / "r.xml").exists() and state_of(shipped.prefix) == before


def test_a_pyz_that_has_left_its_prefix_is_refused(shipped, tmp_path):
    alone = shutil.copy(shipped.prefix / PYZ, tmp_path)
    assert "rocmtest package" in start(alone, tmp_path, expect=4).stdout


@pytest.mark.parametrize("edited", ["lib/answer.c", "tests/CMakeLists.txt"])
def test_a_stale_build_is_refused(with_originals, tmp_path, edited):
    path = with_originals.home / "source" / edited
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.touch()
    try:
        for words in (["package"], ["install", "--prefix=p"]):
            said = rocmtest(
                *words, "--ctest", with_originals.home / "build", cwd=tmp_path, expect=1
            )
            assert f"{path} has changed" in said.stdout and not any(tmp_path.iterdir())
    finally:
        os.utime(path, ns=times)
