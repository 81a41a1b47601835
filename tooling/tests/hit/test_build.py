"""A user's HIT tree, really built, and run by pytest, CTest and the .pyz."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import REPOSITORY, rocmtest, run, write_files

pytestmark = pytest.mark.slow

AWKWARD = "$HOME ${X} $<0:x> a;b 'q \"d * \\n [ #"
PASSES = '#include <stdio.h>\nint main(void) { return puts("PASSED") < 0; }\n'
SOURCES = {
    "echo.c": r"""
        /* HIT_START
         * BUILD: %t %s shared.c HIPCC_OPTIONS -DTEXT="a;$b*'"
         * BUILD: twin %s shared.c HIPCC_OPTIONS -DTEXT="a;$b*'"
         * RUN: %t
         * RUN: twin AWKWARD
         * HIT_END
         */
        #include <stdio.h>
        #include "word.h"
        int main(int count, char** words) {
          for (int i = 1; i < count; ++i) printf("<%s>", words[i]);
          return printf("\n%s\n%s\n", TEXT, WORD) < 0;
        }
        """.replace("AWKWARD", AWKWARD),
    "shared.c": "int shared;",
    "word.h": '#define WORD "PASSED"',
    "g++ é/data.txt": "copied",
    "g++ é/opens.c": """
        /* HIT_START
         * CMAKECMD: copy %S/data.txt %B/copied.txt
         * CMAKECMD: copy %S/data.txt %B/share/data.txt
         * BUILD_CMD: first cat "%S/data.txt" > made.txt
         * BUILD_CMD: second cp made.txt %T/again.txt && %cc %S/%s -o %T/%t DEPENDS first
         * TEST_NAMED: %t opens copied.txt made.txt share/data.txt
         * HIT_END
         */
        #include <stdio.h>
        int main(int count, char** words) {
          for (int i = 1; i < count; ++i) if (!fopen(words[i], "r")) return 1;
          return !fopen("directed_tests/g++ é/again.txt", "r") || puts("PASSED") < 0;
        }
        """,
    "broken.c": "/*\n * BUILD: %t %s\n * TEST: %t\n */\n#error planted fault\n",
    "uncopied.c": f"/*\n * CMAKECMD: copy %S/gone %B/x\n * BUILD: %t %s\n * RUN: %t\n */\n{PASSES}",
    "exits.c": """
        /*
         * BUILD: %t %s
         * TEST: %t 1
         * TEST: %t 127
         * BUILD_CMD: lib %cc -shared %S/shared.c -o libgone.so
         * BUILD_CMD: unlinked %cc %S/%s -o %T/unlinked -Wl,--no-as-needed -L. -lgone DEPENDS lib
         * TEST: unlinked 0
         */
        #include <stdio.h>
        #include <stdlib.h>
        int main(int count, char** words) { puts("PASSED"); return atoi(words[count - 1]); }
        """,
}
TWIN = "twin" + AWKWARD.replace(" ", "")
VERDICTS = {
    "echo": "passed",
    TWIN: "passed",
    "g++ é/opens": "passed",
    "broken": "failed",
    "uncopied": "failed",
    "exits1": "failed",
    "exits127": "skipped",
    "unlinked0": "failed",
}


def results_in(folder):
    results = json.loads((folder / "results.json").read_text())["results"]
    return {re.sub(r".*?_tests/|\.tst$", "", result["id"]): result for result in results}


def outcomes(results):
    return {name: result["outcome"] for name, result in results.items()}


def test_a_tree_with_faults_and_awkward_text(tmp_path, subtests):
    root = write_files(tmp_path / "my $ources", SOURCES)
    slow = write_files(
        tmp_path / "performance", {"slow.c": f"/*\n * BUILD: %t %s\n * TEST: %t\n */\n{PASSES}"}
    )
    build, out = tmp_path / "the build", tmp_path / "out"
    built = rocmtest(
        "build", "--platform=host", "--hit", root, "--hit", slow, "--build-dir", build, expect=3
    )
    assert built.stdout.count("Compiling shared.c") == 1

    with subtests.test("pytest"):
        rocmtest("run", "--build-dir", build, "--output-dir", out, expect=1)
        results = results_in(out)
        assert outcomes(results) == VERDICTS
        assert "planted fault" in results["broken"]["details"]
        assert "CMAKECMD" in results["uncopied"]["message"]
        assert "libgone.so" in results["unlinked0"]["message"]
        printed = {
            name: Path(results[name]["folder"], "output.log").read_text() for name in ("echo", TWIN)
        }
        assert printed["echo"] == "< >\na;$b*'\nPASSED\n"
        assert printed[TWIN].splitlines()[0] == "".join(f"<{word}>" for word in AWKWARD.split())

    with subtests.test("CTest agrees"):
        words = {"Passed": "passed", "Failed": "failed", "Skipped": "skipped"}
        lines = re.findall(
            r"#\d+: directed_tests/(.*)\.tst \.*[ *]+(\w+)",
            run("ctest", cwd=build, expect=8).stdout,
        )
        assert {name: words[word] for name, word in lines} == VERDICTS

    with subtests.test("performance roots run when asked"):
        assert "slow.tst" not in run("ctest", "-N", cwd=build).stdout
        assert "slow.tst" in run("ctest", "-C", "performance", "-R", "slow", cwd=build).stdout
        assert "1 passed" in rocmtest("run", "--build-dir", build, "-m", "performance").stdout

    with subtests.test("the .pyz agrees, with the sources and the build gone"):
        rocmtest("install", "--build-dir", build, "--prefix", tmp_path / "prefix")
        shutil.rmtree(build)
        shutil.rmtree(root)
        pyz = tmp_path / "prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz"
        run(sys.executable, pyz, "--output-dir", out, env={"PYTHONPATH": None}, expect=1)
        assert outcomes(results_in(out)) == VERDICTS
        assert "planted fault" in results_in(out)["broken"]["details"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_someones_own_project_follows_edits(tmp_path, generator):
    if generator != "Ninja" and not shutil.which("make"):
        pytest.skip("needs make")
    annotated = '/*\n * BUILD: %t %s\n * RUN: %t\n */\n#include "word.h"\n'
    annotated += PASSES.replace('"PASSED"', "WORD")
    project = """
        cmake_minimum_required(VERSION 3.24)
        project(theirs NONE)
        include(RocmTest)
        add_subdirectory(checks)
        """
    files = {"CMakeLists.txt": project, "checks/CMakeLists.txt": "rocmtest_add_hit(mine=src)"}
    source = write_files(
        tmp_path / "project",
        files | {"checks/src/a.c": annotated, "checks/src/word.h": SOURCES["word.h"]},
    )
    build = tmp_path / "build"
    modules = f"-DCMAKE_MODULE_PATH={REPOSITORY / 'tooling/cmake'}"
    run(
        "cmake",
        "-S",
        source,
        "-B",
        build,
        "-G",
        generator,
        modules,
        "-DROCMTEST_PLATFORM=host",
        f"-DROCMTEST_PYTHON={sys.executable}",
    )

    def make(target="build_tests"):
        return run("cmake", "--build", build, "--target", target).stdout

    assert "was not built" in run("ctest", "--output-on-failure", cwd=build, expect=8).stdout
    make("mine.a")
    assert "Compiling" not in make()
    assert "1 passed" in rocmtest("run", "--build-dir", build).stdout

    write_files(source, {"checks/src/word.h": SOURCES["word.h"] + "\n"})
    run("cmake", build)  # as when a build stops before it gets to this test
    assert "was not built" in run("ctest", "--output-on-failure", cwd=build, expect=8).stdout

    write_files(source, {"checks/src/new/b.c": annotated, "checks/src/word.h": '#define WORD "no"'})
    make()
    make()  # Make reads its targets before it notices that they have changed
    assert "2 tests failed out of 2" in run("ctest", cwd=build, expect=8).stdout
    write_files(source, {"checks/src/a.c": annotated.replace("RUN: %t", "RUN: %t edited")})
    make()
    assert "mine/aedited.tst" in run("ctest", "-N", cwd=build).stdout
    write_files(source, {"checks/src/a.c": annotated.replace("BUILD: %t", "BUILD: renamed")})
    run("cmake", build)
    assert not (build / "checks/mine/a").exists()


def test_a_failed_cmakecmd_fails_the_build_until_it_is_mended(tmp_path):
    source = f"/*\n * CMAKECMD: copy %S/data %B/data\n * BUILD: %t %s\n */\n{PASSES}"
    write_files(tmp_path, {"src/a.c": source})
    rocmtest("build", "--platform=host", "--hit=src", cwd=tmp_path, expect=3)
    assert (tmp_path / "build/directed_tests/a").is_file()
    said = run("cmake", "--build", tmp_path / "build", expect=1).stdout
    assert f"CMAKECMD at {tmp_path}/src/a.c:2 exited with 1" in said
    write_files(tmp_path, {"src/data": ""})
    run("cmake", "--build", tmp_path / "build")
    assert (tmp_path / "build/data").is_file()


def test_a_fatal_mistake_stops_the_build_with_its_place(tmp_path):
    write_files(tmp_path, {"a.c": b" * RUN: %t\n * RUN: %t\n"})
    failed = rocmtest("build", "--platform=host", "--hit", ".", cwd=tmp_path, expect=1)
    assert f"{tmp_path}/a.c:2: error: duplicate test name" in failed.stdout
    rocmtest("clean", cwd=tmp_path)
    assert not (tmp_path / "build").exists()


def test_clean_spares_a_build_folder_that_held_files_before(tmp_path):
    write_files(tmp_path, {"src/a.c": b" * BUILD: %t %s\n"})
    rocmtest("configure", "--platform=host", "--hit=src", "--build-dir=.", cwd=tmp_path)
    assert (
        "so it was not removed" in rocmtest("clean", "--build-dir=.", cwd=tmp_path, expect=1).stdout
    )
    assert (tmp_path / "src/a.c").exists()
