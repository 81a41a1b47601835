"""The manual's commands and examples, run as they are written.

Those that need nox, a server, Slurm, a GPU or a profiler are only checked by test_reference.py.
"""

import re
import sys

import pytest

from ctest.trees import test, tree_of
from gtest.compiled import require_googletest
from manual.pages import blocks, page
from rocmtest.config.patterns import fits
from rocmtest.config.rules import read_rules
from support import rocmtest, run, write_files
from traces import builders

MEMSET = """
/* HIT_START
 * BUILD: %t %s
 * RUN: %t
 * RUN_NAMED: %t hipMemcpy
 * HIT_END
 */
#include <stdio.h>
int main() { puts("PASSED"); }
"""
LIB_TESTS = """
#include <cstdlib>
int channels() {
  static int cached = getenv("CHANNELS") ? atoi(getenv("CHANNELS")) : 4;
  return cached;
}
{}
struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, IsEven) { EXPECT_EQ(GetParam() % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(2));
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def type_in(script):
    shown = run("bash", "-euo", "pipefail", "-c", script).stdout
    assert "Traceback" not in shown
    return shown


def example(name, language, index=0):
    return blocks(page(name), language)[index]


@pytest.mark.slow
def test_the_tutorial(here):
    start, spoil, mend, ship = blocks(page("first-tests.md"), "sh")
    assert "4 passed" in type_in(start)
    project = here / "my-kernels"
    failures = run("bash", "-c", spoil, cwd=project, expect=1).stdout
    assert "repeat.sh" in failures and "report.html" in failures
    assert " passed" in type_in(f"cd {project}\n{mend}")
    assert "4 passed" in type_in(f"cd {project}\n{ship}")


def test_adopting_a_ctest_project(here):
    first, shards, gate = blocks(page("adopting.md"), "sh")
    tree_of(here / "build", test("gemm", ":"), test("gemm_bf16", "exit 1"), test("fft", ":"))
    assert "1 failed, 2 passed" in run("bash", "-c", first, expect=8).stdout
    write_files(here, {"rocmtest.toml": example("adopting.md", "toml")})
    assert "2 passed, 1 xfailed" in type_in(shards + gate)
    assert (here / "merged/durations.json").is_file()


def test_writing_tests(here):
    cpp, python, script = (example("writing-tests.md", kind) for kind in ("cpp", "python", "sh"))
    write_files(here, {"my-tests/topic/hipCount.cpp": cpp, "test_mine.py": python})
    assert "2 passed" in type_in(script)
    assert "1 passed" in rocmtest("run", "test_mine.py").stdout


def test_hit_then_choosing_tests_and_shards(here):
    mine = example("writing-tests.md", "python")
    write_files(here, {"tests/src/memory/hipMemset.c": MEMSET, "my_tests/test_mine.py": mine})
    assert "2 passed" in type_in(example("hit.md", "sh"))
    rocmtest("build", "--hit=tests/src")
    assert type_in(example("running.md", "sh")).count(" passed") == 5
    assert type_in(example("scale.md", "sh")).endswith("2 passed\n")


def test_isolation_in_a_project_of_ones_own(here):
    require_googletest()
    lists = "cmake_minimum_required(VERSION 3.24)\nproject(mine CXX)\n"
    lists += example("hit.md", "cmake") + example("frameworks.md", "cmake")
    cases = LIB_TESTS.replace("{}", example("isolation.md", "cpp"), 1)
    hit = {f"tests/{root}/hipMemset.c": MEMSET for root in ("src", "unit")}
    write_files(here, {"CMakeLists.txt": lists, "lib_tests.cpp": cases, **hit})
    modules = f"-DCMAKE_MODULE_PATH={rocmtest('cmake-dir').stdout.strip()}"
    run("cmake", "-GNinja", "-Bbuild", modules, f"-DROCMTEST_PYTHON={sys.executable}")
    run("cmake", "--build", "build", "--target", "build_tests")
    shown = type_in(example("frameworks.md", "sh"))
    assert "2 passed" in shown and "1 passed" in shown


def test_traces(here):
    builders.write_run(here)
    assert "hipLaunchKernel" in type_in(example("traces.md", "sh"))
    assert "hipLaunchKernel" in (here / "slices.csv").read_text()


def test_own_benchmarks(here):
    containers = '{"benchmarks": [{"name": "map", "real_time": 3, "time_unit": "ns"}]}'
    stand_ins = {
        "saxpy": "#!/bin/sh\necho took 2 ms; echo all correct",
        "build/container_bench": f"#!/bin/sh\necho '{containers}'",
    }
    write_files(here, {"config.yml": example("benchmarks.md", "yaml", 1), **stand_ins})
    assert "3 passed" in rocmtest("run", "--extended", "-k", "custom").stdout

    adapted = "Config: {Benchmarks: [{name: x, command: echo rate=7, parser: 'mine.py:parse'}]}"
    write_files(here, {"config.yml": adapted, "mine.py": example("benchmarks.md", "python")})
    assert "1 passed" in rocmtest("run", "--extended", "-k", "custom").stdout


@pytest.mark.parametrize("index", [0, 2])
def test_the_other_configs_are_accepted(here, index):
    write_files(here, {"config.yml": example("benchmarks.md", "yaml", index)})
    assert (
        "rocblas"
        in rocmtest(
            "matrix",
            "--event=schedule",
            "--extended",
            "--families=gfx94X-dcgpu",
            "--runs-on=a",
            "--benchmark-runs-on=b",
        ).stdout
    )


def test_the_example_of_needs_is_accepted(here):
    text = example("known-failures.md", "toml")
    needs, known = read_rules(write_files(here, {"rules": text}) / "rules")
    assert fits(needs.match[0], "directed_tests/peer/hipMemcpyPeer-copy.tst")
    assert fits(known.match[1], "Conv.Winograd") and not fits(known.match[1], "Conv.Winograd2")


def test_ctest_projects(here):
    validate = test("validate", "[ -f made ]", FIXTURES_REQUIRED="f", LABELS="quick")
    others = [
        test("make", "touch made", FIXTURES_SETUP="f"),
        test("long", ":", LABELS="quick;slow"),
    ]
    tree_of(here / "build", validate, *others)
    assert re.findall(r"\d+ passed", type_in(example("ctest.md", "sh"))) == [
        f"{count} passed" for count in (3, 2, 2)
    ]


def test_adding_a_kind(here):
    kind, anchor = (example("architecture.md", "python", index) for index in (0, 1))
    registers = "from rocmtest.kinds.registry import KINDS\nKINDS['script'] = ScriptKind\n"
    files = {"conftest.py": kind + registers, "test_script.py": anchor}
    write_files(here, {**files, "good.check": "echo OK", "silent.check": "true"})
    shown = rocmtest("run", "-n2", "-m", "script", "test_script.py", expect=1).stdout
    assert "1 failed, 1 passed" in shown and "silent/repeat.sh" in shown
