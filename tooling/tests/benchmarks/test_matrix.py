"""`rocmtest matrix`."""

import json
import shlex

import pytest

from support import REPOSITORY

NIGHT = ("--event=schedule", "--extended", "--benchmark-runs-on=perf")


@pytest.fixture
def matrix(command):
    return lambda *a, **env: json.loads(command("matrix", *a, env=env).stdout)["include"]


def names(entries):
    return sorted({entry["job_name"] for entry in entries})


@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_changes_get_smoke_tests_only(matrix, event):
    (job,) = matrix("--benchmark-runs-on=perf", GITHUB_EVENT_NAME=event, RUN_EXTENDED_TESTS="true")
    assert (job["job_name"], job["test_type"], job["shard_arr"]) == ("suites", "smoke", [1])


def test_nights_get_the_full_suites_in_shards(matrix):
    jobs = matrix("--event=schedule", "--benchmark-runs-on=perf")
    assert [(j["test_type"], j["shard"], j["total_shards"]) for j in jobs] == [
        ("full", 1, 2),
        ("full", 2, 2),
    ]


def test_benchmarks_need_the_familys_own_runner(matrix, here):
    runners = {"a": {"test-runs-on": "ta", "benchmark-runs-on": "ba"}, "b": {"test-runs-on": "tb"}}
    (here / "config.yml").write_text("Config: " + json.dumps({"Runners": runners}))
    jobs = matrix("--event=schedule", RUN_EXTENDED_TESTS="true", GITHUB_OUTPUT=str(here / "out"))
    assert names(j for j in jobs if j["family"] == "b") == ["suites", "test_miopendriver_conv"]
    assert {(j["runs_on"], j.get("is_benchmark")) for j in jobs} == {
        *[("ta", None), ("tb", None), ("ba", True)]
    }
    outputs = dict(line.split("=", 1) for line in (here / "out").read_text().splitlines())
    assert json.loads(outputs["matrix"])["include"] == jobs
    assert len(json.loads(outputs["merge"])["include"]) == 11


def test_filters(matrix, command):
    windows = ["hipblaslt_bench", "rocfft_bench", "rocrand_bench", "rocsolver_bench"]
    assert names(matrix(*NIGHT, "--platform=windows")) == windows
    (fft,) = matrix(*NIGHT, PROJECTS_TO_TEST="rocfft, rocthrust")
    assert (fft["fetch_artifact_args"], fft["timeout_minutes"]) == ("--fft --rand --tests", 60)
    labelled = matrix(*NIGHT, PROJECTS_TO_TEST="*", TEST_LABELS='["test:miopen", "rccl_bench"]')
    assert names(labelled) == ["rccl_bench", "test_miopendriver_conv"]
    assert "names none of these" in command("matrix", "--projects=rocfff", expect=1).stderr
    assert matrix(*NIGHT, TEST_LABELS='["documentation"]') == matrix(*NIGHT, TEST_LABELS="[]")


def test_every_extended_job_selects_tests_and_every_test_has_a_job(matrix, here, tree, pytester):
    own = {"name": "a", "command": "a"}
    sections = {"Benchmarks": [{**own, "parser": "rccl"}], "Functional": [{**own, "expect": "a"}]}
    (here / "config.yml").write_text("Config: " + json.dumps(sections))
    selected = {
        shlex.split(j["test_script"])[-1] for j in matrix(*NIGHT) if j["job_name"] != "suites"
    }
    suites = REPOSITORY / "suites"
    options = ["-p", "rocmtest.plugin", "-c", suites / "pytest.ini", "-p", "no:cacheprovider"]
    listed = pytester.runpytest(
        *options, "--co", "-q", suites / "benchmarks", suites / "functional"
    )
    assert {line.rpartition("::")[0] for line in listed.outlines if "::" in line} == selected
