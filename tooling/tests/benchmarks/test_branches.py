"""Which runs move the baseline, and the checks that need none."""

import json
import sqlite3
from contextlib import closing

import pytest

from history.nights import add_nights
from rocmtest.bench.change import judge_change
from rocmtest.history.baseline import Baseline
from rocmtest.history.branches import why_aside
from rocmtest.history.client import Api, ApiError
from rocmtest.history.records import Record, Series
from rocmtest.history.verdict import Rule
from rocmtest.model import Outcome


@pytest.fixture
def night(extended, here, monkeypatch):
    def run(time, *arguments, branch="main", own=None, **sections):
        entry = {"name": "a", "command": "echo took ${T}", "pattern": r"took (\d+)"}
        entries = [entry | {"unit": "ms", "direction": "L"} | (own or {})]
        (here / "config.yml").write_text(
            json.dumps({"Config": {"Benchmarks": entries, **sections}})
        )
        monkeypatch.setenv("T", str(time))
        monkeypatch.setenv("ROCMTEST_BRANCH", branch)
        return extended("custom", "--extended-config=config.yml", *arguments)

    return run


@pytest.mark.parametrize(
    ("branch", "wanted", "environ", "cause"),
    [
        ("", [], {}, ""),
        ("origin/master", [], {"BUILDKITE_PULL_REQUEST": "false", "GITHUB_HEAD_REF": ""}, ""),
        ("develop", [], {"GITHUB_EVENT_NAME": "schedule"}, ""),
        ("develop", [], {"CI_DEFAULT_BRANCH": "develop"}, ""),
        ("release/7", ["develop", "release/*"], {}, ""),
        ("main", ["develop"], {"GITHUB_EVENT_NAME": "schedule"}, "its branch is main, not develop"),
        ("me/main", [], {}, "its branch is me/main, not main or master"),
        ("main", [], {"GITHUB_HEAD_REF": "main"}, "it tests a pull request"),
        ("", ["*"], {"CHANGE_ID": "12"}, "it tests a pull request"),
    ],
)
def test_which_runs_are_aside(branch, wanted, environ, cause):
    assert why_aside(branch, wanted, environ).partition(" (")[0] == cause


def test_a_faster_branch_does_not_fail_its_base(night, command):
    night(100)
    for _ in range(4):
        fast = night(70, branch="faster")
        assert fast.records["a"]["lkg_score"] == 100
    fast.stdout.fnmatch_lines(["The run is not part of the baseline: its branch is faster*"])
    assert command("bench", "history").stdout.count("aside") == 4
    assert night(100).records["a"]["status"] == "PASS"

    slow = night(130, branch="slower")
    assert slow.ret == 1 and "use --run" in command("bench", "accept", expect=1).stderr
    assert "at 130" in command("bench", "accept", "--run", slow.files[0]["run_id"]).stdout
    assert night(130).records["a"]["lkg_score"] == 130


def test_a_branch_has_its_own_baseline_until_there_is_another(night):
    night(100, branch="trunk")
    assert night(130, branch="trunk").ret == 1
    assert night(130, branch="other").records["a"]["lkg_score"] is None
    named = {"Results": {"BaselineBranches": "trunk"}}
    assert night(150, branch="trunk", **named).records["a"]["lkg_score"] is None
    assert night(130, branch="other", **named).records["a"]["lkg_score"] == 150


def test_what_waits_for_a_server(night, here, monkeypatch):
    def unreachable(api):
        asked.append(api.connect_timeout)
        raise ApiError("it is gone")

    asked = []
    monkeypatch.setattr(Api, "answering", unreachable)
    monkeypatch.setattr(Api, "_request", lambda *_: pytest.fail("it would be retried"))
    monkeypatch.setenv("BENCHMARK_DB_URL", "http://127.0.0.1:1")
    night(100, branch="mine").stdout.fnmatch_lines(["*baseline and is not uploaded*"])
    night(100, "--no-record")
    for _ in range(2):
        asked.clear()
        night(100).stdout.fnmatch_lines(["Judging by the local*", "*kept for next time*"])
        assert 0 < sum(asked) < 15
    with closing(sqlite3.connect(here / "results/history.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM outbox").fetchone() == (2,)


def test_no_record(night, here):
    assert night(100, "--no-record").ret == 0 and not (here / "results").exists()
    night(100)
    before = {path: path.read_bytes() for path in here.glob("results/*")}
    slow = night(130, "--no-record")
    assert slow.ret == 1 and "bench accept" not in slow.stdout.str()
    assert {path: path.read_bytes() for path in here.glob("results/*")} == before


def test_compare_with_check(night, command):
    def check(*runs, expect=0):
        result = command("bench", "compare", *runs, "--check", "--json", expect=expect)
        return [row["check"] for row in json.loads(result.stdout)["results"]], result.stderr

    night(100)
    night(108)
    assert "-8.00" in command("bench", "compare", "previous", "latest").stdout
    assert check("previous", "latest", expect=1) == (["FAIL"], "Error: 1 of 1 got worse\n")
    assert check("latest", "previous")[0] == ["PASS"]
    night(125, own={"threshold": 30})
    assert check("previous", "latest")[0] == ["PASS"]
    night(100, own={"unit": "cycles"})
    assert check("previous", "latest", expect=1)[0] == ["UNKNOWN"]
    night(100, own={"name": "b"})
    assert "nothing was checked" in check("previous", "latest", expect=1)[1]
    night("nonsense", own={"name": "c"})
    assert sorted(check("previous", "latest", expect=1)[0]) == ["FAIL", "UNKNOWN"]


def test_compare_cannot_tell_of_what_the_second_run_lacks(here, command):
    add_nights(here / "results", {"a": [100, 100], "b": [100, ...]})
    command("bench", "compare", "night1", "night2", "--check", expect=3)
    command("bench", "compare", "night2", "night1", "--check")


@pytest.mark.parametrize(
    ("after", "status", "noise", "outcome"),
    [
        ([95], Outcome.PASSED, 0, Outcome.PASSED),
        ([92], Outcome.UNKNOWN, 0.01, Outcome.FAILED),
        ([92], Outcome.UNKNOWN, 0.03, Outcome.UNKNOWN),
        ([92], Outcome.FAILED, 0.03, Outcome.FAILED),
        ([92, 80, 104], Outcome.UNKNOWN, None, Outcome.UNKNOWN),
        ([], Outcome.FAILED, None, Outcome.FAILED),
    ],
)
def test_a_change_must_be_beyond_noise(after, status, noise, outcome):
    series = Series("t", "a", "", "gpu", "GB/s", "H")
    old = Record(series, "benchmark", Outcome.PASSED, "", 100, (100,))
    new = Record(series, "benchmark", status, "", after[0] if after else None, tuple(after))
    assert judge_change(old, new, Baseline(100, noise=noise), Rule()).outcome is outcome
