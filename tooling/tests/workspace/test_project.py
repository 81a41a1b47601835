"""One project from `rocmtest init`, with some more tests in it, from its sources to a prefix."""

import json
import shutil
import sys
from dataclasses import replace

import pytest

from rocmtest.workspace.stage import CONFIG_AS_BUILT
from rocmtest.workspace.tree import Tree
from support import rocmtest, run, write_files

pytestmark = pytest.mark.slow

NAME = "My-Kernels.v2"
TESTS = f"share/{NAME}/tests"
MORE_CMAKE = """
add_subdirectory(tool)
rocmtest_add_program(tool)
add_test(NAME by_cmake COMMAND tool)
"""
MORE_FILES = {
    "tool/CMakeLists.txt": "add_executable(tool tool.cpp)",
    "tool/tool.cpp": "int main(int count, char**) { return (count += 2147483646) == 0; }",
    # A program with the project's name, which reads a file from the build root.
    f"tests/hip/{NAME}.c": """
        /*
         * CMAKECMD: copy %S/word.txt %B/word.txt
         * BUILD: %t %s
         * RUN_NAMED: %t data
         */
        #include <stdio.h>
        int main(void) { char word[9]; return puts(fgets(word, 9, fopen("word.txt", "r"))) < 0; }
        """,
    "tests/hip/word.txt": "PASSED",
    "tests/more/conftest.py": "import pytest\n@pytest.fixture\ndef greeting(): return 'hello'",
    "tests/helper.py": "from pathlib import Path\nSCRIPT = Path(__file__).parent / 'linked/é.sh'",
    "elsewhere/é.sh": "#!/bin/sh\necho hello",
    "tests/more/test_more.py": """
        from helper import SCRIPT

        def test_data(run_program, built_program, greeting):
            run_program([built_program("tool")])
            assert run_program([SCRIPT]).log.search(greeting)
        """,
}
SHIPPED = {
    *("saxpy_test.tst", "saxpy_test-large.tst", "data.tst", "test_data", "saxpy"),
    *("test_it_prints_each_result", "test_it_refuses_a_missing_file"),
}
QUICK = ("--extended", "-m", "not slow")


def passed(output):
    results = json.loads((output / "results.json").read_text())["results"]
    ids = [result["id"] for result in results if result["outcome"] == "passed"]
    return {id_.rpartition("::")[2].rpartition("/")[2]: id_ for id_ in ids}


def test_from_init_to_a_moved_prefix(tmp_path, subtests, tree, monkeypatch):
    monkeypatch.delenv("ROCPROFSYS_BUILD_DIR")
    root = tmp_path / "[a]" / "My Kérnels.v2"
    rocmtest("init", root)
    write_files(root, MORE_FILES)
    (root / "tests/linked").symlink_to("../elsewhere")
    with (root / "CMakeLists.txt").open("a") as lists:
        lists.write(MORE_CMAKE)
    inside, output = {"cwd": root / "src"}, root / "build/rocprof-sys-pytest-output"
    rocmtest("configure", "--platform=host", "--build-type=Debug", "--sanitize=undefined", **inside)
    rocmtest("build", **inside)

    with subtests.test("the folder remembers its sanitizers, and CMake's own targets get them"):
        tool = Tree.at(root / "build").program("tool")
        assert "signed integer overflow" in run(tool, "overflow", expect=1).stdout

    with subtests.test(
        "it keeps the benchmarks' configuration, for when it is a comparison's BASE"
    ):
        kept = (root / "build" / CONFIG_AS_BUILT).read_bytes()
        assert kept == (root / "tests/config.yml").read_bytes()

    with subtests.test("HIP programs get the sanitizers too"):
        hit = root / "build/directed_tests/saxpy_test"
        for program in (hit, Tree.at(root / "build").program("saxpy")):
            assert b"__ubsan_handle" in program.read_bytes()

    with subtests.test("a run has its tests, its rules, and nothing of ours"):
        assert "fits none" not in rocmtest("run", *QUICK, **inside).stdout
        assert passed(output).keys() == SHIPPED - {"saxpy_test-large.tst"} | {"by_cmake"}
        assert len(json.loads((output / "results.json").read_text())["results"]) == len(SHIPPED)
        assert b"-fsanitize=undefined" in (root / "results/history.sqlite").read_bytes()
    ids = passed(output)

    with subtests.test("its tests are found from outside, and by CTest"):
        assert "1 passed" in rocmtest("run", f"{root.name}/tests/more", cwd=root.parent).stdout
        plain = run(sys.executable, "-m", "pytest", ".", "-k", "data", cwd=root).stdout
        assert "2 passed" in plain
        assert "out of 1" in run("ctest", "-R", "data", cwd=root / "build").stdout

    # Our own tests are in that prefix too.
    replace(tree, root=tmp_path / "prefix", installed=True).save()
    rocmtest("install", "--prefix", tmp_path / "prefix", **inside)

    with subtests.test("after an edit, no old program passes; nor does a lost anchor hide any"):
        (root / "src/saxpy.h").write_text("#error")
        (root / "tests/benchmarks/test_benchmarks.py").unlink()
        shown = rocmtest("run", "--extended", "-k", "custom or prints", **inside, expect=1).stdout
        assert "2 failed" in shown and "saxpy_benchmark was not built from its current" in shown

    shutil.rmtree(root)
    prefix = (tmp_path / "prefix").rename(tmp_path / "moved é")
    assert Tree.at(prefix).bundled and Tree.at(prefix, NAME).installed
    pyz = (sys.executable, "-S", prefix / TESTS / f"{NAME}-tests.pyz")
    env = {"PYTHONPATH": None, "TMPDIR": tmp_path, "USER": "me", "XDG_DATA_HOME": tmp_path / "data"}
    installed = set(prefix.rglob("*"))
    run(*pyz, *QUICK, "-Werror::pytest.PytestWarning", env=env, cwd=prefix)
    assert passed(tmp_path / "me" / NAME / output.name) == ids
    with subtests.test("a mistyped option is refused, and leaves no old report to be misread"):
        assert "--mistyped" in run(*pyz, "--mistyped", env=env, cwd=prefix, expect=4).stdout
        assert not (tmp_path / "me" / NAME / output.name / "results.json").exists()
    assert set(prefix.rglob("*")) == installed
