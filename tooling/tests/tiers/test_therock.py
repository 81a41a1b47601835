"""--therock, on a tree laid out as TheRock installs it."""

import json
import re
import shutil
import sys

import pytest

from ctest.trees import direct, ours, test, tree_of
from gtest.running import process_count, run_cases
from support import rocmtest, run, write_files

CASES = "Quick.A=show Quick.B=pass Quick.Wave64=fail Long.A=pass"
TESTS = """
add_test(quick_suite "../blas-test" --gtest_filter=Quick.*:Many*)
set_tests_properties(quick_suite PROPERTIES LABELS quick ENVIRONMENT SHOW=ROCM_PATH)
add_test(quick_gfx11X_suite "../blas-test" --gtest_filter=Quick.*-*Wave64)
set_tests_properties(quick_gfx11X_suite PROPERTIES LABELS "quick;ex_gpu_gfx11X")
add_test(script sh -c "test -z \\"$GTEST_TOTAL_SHARDS\\"")
set_tests_properties(script PROPERTIES LABELS "quick;standard")
"""


@pytest.fixture
def job(scripted, tmp_path):
    write_files(tmp_path, {"rocm/bin/rocBLAS/CTestTestfile.cmake": TESTS})
    shutil.copy(scripted, tmp_path / "rocm/bin/blas-test")
    variables = {"THEROCK_BIN_DIR": "rocm/bin", "TEST_COMPONENT": "rocblas", "TEST_TYPE": None}

    def run_job(*arguments, expect, **env):
        env = variables | env
        return run_cases(None, tmp_path, CASES, "--therock", *arguments, env=env, expect=expect)

    return run_job


def test_the_variables_choose_the_cases(job, tmp_path):
    finished = job(AMDGPU_FAMILIES="gfx110X-dgpu", TEST_TYPE="QUICK", expect=0)
    assert finished.outcomes == {"Quick.A": "passed", "Quick.B": "passed"}
    assert process_count(finished) == 1
    assert (
        "no tier 'full'; the tiers are: quick, standard" in job(TEST_TYPE="full", expect=4).stdout
    )


@pytest.mark.measured
def test_the_shards_have_every_case_once(job, tmp_path):
    started, digests = [], set()
    for index in (1, 2, 3):
        shard = {"SHARD_INDEX": index, "TOTAL_SHARDS": 3, "GTEST_TOTAL_SHARDS": 3}
        finished = job(MANY=20, GTEST_SHARD_INDEX=index - 1, expect=None, **shard)
        started += finished.processes
        digests |= set(re.findall(r"of 24 tests; the digest .* is (\w+)", finished.stdout))
        (tmp_path / "out").rename(tmp_path / f"shard{index}")
    assert len(started) == len(set(started)) == 23
    assert len(digests) == 1
    lacking = rocmtest("report", "merge", "shard1", "shard3", cwd=tmp_path, expect=1).stdout
    assert "shard 2" in lacking
    rocmtest("report", "merge", "shard1", "shard2", "shard3", cwd=tmp_path, expect=1)
    merged = json.loads((tmp_path / "merged-results/results.json").read_text())
    results = {each["id"].rpartition("::")[2]: each for each in merged["results"]}
    assert (len(results), merged["faults"]) == (24, [])
    assert [name for name, each in results.items() if each["outcome"] != "passed"] == [
        "Quick.Wave64"
    ]
    assert results["Quick.A"]["properties"] == [["shown", str(tmp_path / "rocm")]]
    repeat = results["Quick.Wave64"]["repeat"]
    assert "1 failed in" in run("sh", "-c", repeat, env={"CASES": CASES}, expect=1).stdout


def test_a_spare_shard_passes(job):
    finished = job(TEST_TYPE="standard", SHARD_INDEX=2, TOTAL_SHARDS=2, expect=0)
    assert "Shard 2 of 2 has 0 of 1 tests" in finished.stdout


def test_disabled_cases(job, tmp_path):
    cases = "Quick.A=pass Quick.DISABLED_B=fail"
    shards = {"AMDGPU_FAMILIES": "gfx1100", "TOTAL_SHARDS": 2, "CASES": cases}
    outcomes = [job(SHARD_INDEX=index, **shards, expect=0).outcomes for index in (1, 2)]
    assert {"Quick.DISABLED_B": "skipped"} in outcomes
    for index in (1, 2):  # then no shard checks anything
        job(SHARD_INDEX=index, **shards | {"CASES": "Quick.DISABLED_B=fail"}, expect=5)
    tests = TESTS.replace("SHOW=ROCM_PATH", "GTEST_ALSO_RUN_DISABLED_TESTS=1")
    write_files(tmp_path, {"rocm/bin/rocBLAS/CTestTestfile.cmake": tests})
    assert job(CASES=cases, expect=1).outcomes["Quick.DISABLED_B"] == "failed"


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"TEST_COMPONENT": None}, "--therock needs TEST_COMPONENT"),
        ({"TEST_COMPONENT": "hipfoo"}, "the components with tests in .* are: rocblas"),
        ({"THEROCK_BIN_DIR": "nowhere"}, "nowhere, which is not a folder"),
        ({"SHARD_INDEX": 0, "TOTAL_SHARDS": 2}, "the index must be from 1"),
        ({"TOTAL_SHARDS": 2}, "the index must be from 1"),
    ],
)
def test_bad_variables(job, env, cause):
    assert re.search(cause, job(expect=4, **env).stdout)


def test_hip_tests_have_their_own_folder_labels_and_libraries(job, tmp_path):
    script = 'case $LD_LIBRARY_PATH in "$ROCM_PATH"/lib*) ;; *) exit 1; esac'
    folder = tmp_path / "rocm/share/hip/catch_tests"
    tree_of(folder, test("a", script, LABELS="smoke"), test("b", "true"))
    assert list(job(TEST_COMPONENT="hip-tests", TEST_TYPE="quick", expect=0).results) == ["a"]
    assert set(job(TEST_COMPONENT="hip-tests", TEST_TYPE="full", expect=0).results) == {"a", "b"}


def test_the_jobs_of_hip_tests_on_windows_and_their_tiers(job, tmp_path):
    tests = test("a", "true", LABELS="smoke"), test("b", "true")
    tree_of(tmp_path / "rocm/share/hip/catch_tests", *tests)
    for tier in (None, "ffm-quick"):
        finished = job(TEST_COMPONENT="hip-tests (ROCR)", TEST_TYPE=tier, expect=0)
        assert set(finished.results) == {"a", "b"}
    assert "test_hiptests.py" in finished.stdout


def test_a_suite_that_a_driver_starts_is_spread_over_the_shards(job, tmp_path):
    driver = "import os, sys\nsys.exit(os.system(os.path.dirname(sys.argv[0]) + '/blas-test') > 0)"
    write_files(tmp_path, {"rocm/bin/driver.py": driver})
    tree_of(
        tmp_path / "rocm/bin/rocBLAS", direct("all", sys.executable, "../driver.py", LABELS="quick")
    )
    shards = {"TOTAL_SHARDS": 3, "MANY": 5}
    runs = [job(SHARD_INDEX=index, **shards, expect=None) for index in (1, 2, 3)]
    assert [len(each.processes) for each in runs] == [3, 3, 3]
    assert len({name for each in runs for name in each.processes}) == 9
    (failure,) = (r for each in runs for r in each.results.values() if r["outcome"] == "failed")
    assert (
        "Quick.Wave64" in run(failure["repeat"], shell=True, env={"CASES": CASES}, expect=1).stdout
    )


@pytest.mark.parametrize(
    ("words", "more"), [((), {"DISABLED": "TRUE"}), (("--gtest_filter=Quick.*-*",), {})]
)
def test_a_suite_that_is_disabled_for_this_architecture(job, tmp_path, words, more):
    off = direct("off", "../blas-test", *words, LABELS="quick;ex_gpu_gfx110X", **more)
    tree_of(tmp_path / "rocm/bin/rocBLAS", direct("on", "../blas-test", LABELS="quick"), off)
    family = {"AMDGPU_FAMILIES": "gfx110X-all"}
    assert "disabled on purpose for gfx110X" in job(**family, expect=0).stdout
    for index in (1, 2):
        assert not job(**family, SHARD_INDEX=index, TOTAL_SHARDS=2, expect=0).processes


def test_a_program_that_draws_its_cases_runs_whole_in_one_shard(job, tmp_path):
    tree_of(tmp_path / "rocm/bin/rocBLAS", direct("fft", "../blas-test", LABELS="quick"))
    given = {"CASES": "S.A=pass", "DRAW": "pass", "TOTAL_SHARDS": 2}
    runs = [job(SHARD_INDEX=index, **given, expect=0) for index in (1, 2)]
    assert [each.outcomes for each in runs] == [{"fft": "passed"}, {}]
    assert "fft runs whole" in runs[0].stdout


def test_a_program_that_runs_whole_has_its_failed_cases_named(scripted, tmp_path):
    tree = tree_of(tmp_path / "ct", f"add_test(all [[{scripted}]])")
    finished = ours(tree, env={"CASES": "S.A=fail S.B=pass S.C=fail S.D=crash"}, expect=1)
    assert finished.results["all"]["message"].endswith("; failed: S.A, S.C; it was running S.D")
    assert [check["name"] for check in finished.results["all"]["checks"]] == ["S.A", "S.C", "S.D"]
