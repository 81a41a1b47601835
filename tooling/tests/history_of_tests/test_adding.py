"""`rocmtest history add`: what it reads, that nothing counts twice, and that nothing is lost."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from ctest.trees import direct, test, tree_of
from history_of_tests.stories import FIRST, answer, listed, night, run_of, saved, tell
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.from_run import place_of
from rocmtest.history.nights.store import open_store
from rocmtest.model import (
    INTERRUPTED,
    NO_SHARD_RAN_IT,
    Attempt,
    Ending,
    Excuse,
    Origin,
    Outcome,
    Result,
)
from rocmtest.model.merging import merge
from rocmtest.reports.junit import junit_xml
from support import run, write_files

JUNIT = '<testsuite timestamp="2027-01-0{}T02:00:00Z">{}</testsuite>'


def outcomes(folder, **scope):
    """Each test's, oldest first."""
    with open_store(folder) as store:
        names = list(store.numbers)
    shown = {name: answer(folder, "show", name=name, **scope)["tests"] for name in names}
    return {
        name: [result["outcome"] for place in places for result in reversed(place["results"])]
        for name, places in shown.items()
        if places
    }


def sizes(folder):
    with open_store(folder) as store:
        return [row.size for place in store.places() for row in store.rows(place)]


def shards_of(number):
    selected = tuple(f"test_ctest.py::{name}" for name in "ab")
    return [
        run_of(number, {"fixture": "passed", name: word}, shard=(shard, 2), selected=selected)
        for shard, (name, word) in enumerate([("a", "passed"), ("b", "failed")], 1)
    ]


def test_adding_a_run_twice_changes_nothing(tmp_path, history, results):
    ran = run_of(0, {"a": "failed"})
    write_files(tmp_path, {"copy.xml": junit_xml(ran)})
    history("add", saved(tmp_path / "run", ran))
    before = (results / "tests.sqlite").read_bytes()
    assert "already" in history("add", "run")
    assert (results / "tests.sqlite").read_bytes() == before
    history("add", "run/results.json", saved(tmp_path / "moved", ran), "copy.xml")
    assert outcomes(results) == {"a": ["failed"]}


@pytest.mark.parametrize("order", ["12m", "m12", "2m1", "21"])
def test_shards_and_their_merge_are_one_run(order, tmp_path, history, results):
    first, second = shards_of(0)
    runs = {"1": first, "2": second, "m": merge([first, second])}
    history("add", *(saved(tmp_path / name, runs[name]) for name in order))
    assert outcomes(results) == {"a": ["passed"], "b": ["failed"], "fixture": ["passed"]}
    assert sizes(results) == [3]


@pytest.mark.parametrize("order", ["m", "12m", "1m", "12rm", "m12r", "1n"])
@pytest.mark.parametrize("word", ["passed", "failed"])
@pytest.mark.parametrize("other", ["passed", "failed"])
def test_a_merge_adds_what_its_shards_and_its_rerun_would(order, word, other, tmp_path, history):
    selected = tuple(f"test_ctest.py::{name}" for name in "abc")
    first = run_of(0, {"a": other, "b": "failed"}, shard=(1, 2), selected=selected)
    second = run_of(0, {"c": "passed"}, shard=(2, 2), selected=selected)
    again = run_of(0.01, {"b": word}, origin=first.origin, rerun_of=(first.started,))
    runs = {"1": first, "2": second, "r": again, "m": merge([first, second, again])}
    runs["n"] = merge([runs["m"], run_of(0, {}, origin=first.origin)])
    history("add", *(saved(tmp_path / name, runs[name]) for name in order))
    assert outcomes(tmp_path / "results") == {"a": [other], "b": ["failed", word], "c": ["passed"]}
    assert sizes(tmp_path / "results") == [1, 3]
    assert ("b" in listed(tmp_path / "results", "flaky")) == (word == "passed")


def test_a_merged_rerun_has_its_own_time_and_removes_no_other_test(tmp_path, history, results):
    first = run_of(0, {"a": "failed", "b": "failed", "c": "failed"})
    again = run_of(0.5, {"a": "failed", "b": "failed"}, rerun_of=(first.started,))
    history("add", saved(tmp_path / "m", merge([first, replace(again, origin=first.origin)])))
    assert list(listed(results, "failing")) == ["a", "b", "c"]
    shown = listed(results, "show", name="a")["a"]["results"]
    assert [each["started"][11:16] for each in shown] == ["12:00", "00:00"]


def test_a_duration_is_that_of_the_test_itself(tmp_path, history, results):
    killed = Ending("sh", None, "SIGTERM", True, 2.0, 2.0)
    with_stack, looked_up = Attempt(FIRST, 9, "n", "w", endings=(killed,)), Attempt(0, 1, "n", "w")
    hung = Result("test_ctest.py::hung", Outcome.FAILED, attempts=(with_stack,), timed_out=True)
    missing = Result("test_ctest.py::missing", Outcome.ERROR, attempts=(looked_up,))
    history("add", saved(tmp_path / "run", replace(run_of(0, {}), results=(hung, missing))))
    for name, seconds in (("hung", 2.0), ("missing", None)):
        assert listed(results, "show", name=name)[name]["results"][0]["seconds"] == seconds


def test_a_run_that_was_added_by_mistake_can_be_removed(tmp_path, history, results):
    for number, word in enumerate(["passed", "failed"]):
        history("add", saved(tmp_path / word, run_of(number, {"a": word})))
    (line,) = (line for line in history("show", "a").splitlines() if " c1  " in line)
    history("remove", wrong := line.split()[0])
    assert outcomes(results) == {"a": ["passed"]}
    assert wrong in history("remove", wrong, expect=1)


def test_two_runs_of_one_commit_both_count(tmp_path, history, results):
    for number, word in enumerate(["failed", "passed"]):
        ran = run_of(number / 100, {"a": word}, origin=Origin("same"))
        history("add", saved(tmp_path / word, ran))
    assert outcomes(results) == {"a": ["failed", "passed"]}


def test_a_test_that_the_run_cut_short_has_not_failed(tmp_path, history, results):
    ran = (Attempt(FIRST, 1, "n", "w"),)
    cut = [
        Result("stopped", Outcome.ERROR, INTERRUPTED, attempts=ran),
        Result("lost", Outcome.ERROR, NO_SHARD_RAN_IT),
    ]
    broken = Result("test_a.py", Outcome.ERROR, "no module", details="ImportError")
    history("add", saved(tmp_path / "run", replace(run_of(0, {}), results=(*cut, broken))))
    assert outcomes(results) == {"test_a.py": ["error"]}


def test_other_branches_and_pull_requests_are_set_aside(tmp_path, history, results):
    history("add", saved(tmp_path / "0", run_of(0, {"a": "passed"})))
    assert "aside" in history(
        "add", saved(tmp_path / "1", run_of(1, {"a": "failed"}, branch="fix"))
    )
    job = {"GITHUB_HEAD_REF": "main", "GITHUB_RUN_ID": "7"}
    fork = run_of(2, {"a": "failed"}, origin=Origin("c2", "main", "7"))
    fetched = run_of(3, {"a": "skipped"}, origin=Origin("c3", "main", "6"))
    history("add", saved(tmp_path / "2", fork), saved(tmp_path / "3", fetched), **job)
    assert outcomes(results) == {"a": ["passed", "skipped"]}
    assert outcomes(results, branch="fix") == {"a": ["failed"]}
    write_files(tmp_path, {"config.yml": "Config: {Results: {BaselineBranches: [main, fix]}}"})
    history("add", "1")
    assert outcomes(results) == {"a": ["passed", "failed", "skipped"]}


@pytest.mark.parametrize(
    ("system", "place"),
    [
        ({"GPUs": "8 x amd gfx942 (AMD Instinct MI300X)"}, "gfx942/linux"),
        ({"GPUs": "1 x amd gfx1100 (Radeon (TM)), 1 x amd gfx1036 (integrated)"}, "gfx1100/linux"),
        (
            {"GPUs": "1 x amd gfx90a, 1 x nvidia sm_90 (H100)", "Built for": "nvidia sm_90"},
            "sm_90/linux",
        ),
        ({"GPUs": "1 x amd gfx942; 2 x amd gfx90a (MI210); 2 x amd gfx942"}, "gfx90a+gfx942/linux"),
        ({"GPUs": "2 x emulated amd gfx942"}, "gfx942-emulated/linux"),
        ({"GPUs": "1 x amd gfx942", "Built for": "host"}, "host/linux"),
        ({"GPUs": "no GPU", "Wrapper": "/usr/bin/valgrind -q"}, "host-valgrind/linux"),
        ({"GPUs": "1 x amd gfx1151", "Machine": "pc, Windows 10"}, "gfx1151/windows"),
    ],
)
def test_the_place_of_a_run(system, place):
    assert str(place_of({"Machine": "node, Linux 6.8", **system})) == place


def test_ctests_own_file_has_the_names_of_a_run(tmp_path, history, results):
    tests = test("a::b c", "false"), test("ok", "true"), test("off", "true", DISABLED="ON")
    unrun = direct("absent", "/no/such"), test("skip", "exit 7", SKIP_RETURN_CODE=7)
    tree = tree_of(tmp_path / "tree", *tests, *unrun)
    run("ctest", "--test-dir", tree, "--output-junit", tmp_path / "ctest.xml", expect=None)
    history("add", "ctest.xml", "--arch=gfx942", "--os=Linux", "--started=2026-01-01")
    history("add", saved(tmp_path / "run", run_of(1, {"a%3A%3Ab c": "passed"})))
    assert outcomes(results) == {
        "a::b c": ["failed", "passed"],
        "ok": ["passed"],
        "off": ["skipped"],
        "absent": ["error"],
        "skip": ["skipped"],
    }


def test_pytests_own_file_has_the_names_of_a_run(pytester, history):
    source = """
        import pytest
        class TestK:
            @pytest.mark.parametrize("x", ["a.b"])
            def test_p(self, x): assert 0
        @pytest.mark.xfail
        def test_x(): assert 0
    """
    write_files(pytester.path, {"sub/test_m.py": source, "sub/test_broken.py": "import nope"})
    pytester.runpytest("--junit-xml=j.xml", "--continue-on-collection-errors")
    history("add", "j.xml")
    assert outcomes(pytester.path / "results") == {
        "sub/test_m.py::TestK::test_p[a.b]": ["failed"],
        "sub/test_m.py::test_x": ["xfailed"],
        "sub/test_broken.py": ["error"],
    }


def test_googletests_own_file(scripted, history, results):
    cases = {"CASES": "A.Good=pass A.Bad=fail A.DISABLED_Off=pass"}
    run(scripted, "--gtest_output=xml:g.xml", env=cases, expect=1)
    history("add", "g.xml")
    assert outcomes(results) == {
        "A.Good": ["passed"],
        "A.Bad": ["failed"],
        "A.DISABLED_Off": ["skipped"],
    }


def test_our_own_file_reads_as_its_run_does(tmp_path, history, results):
    words = {"a": "passed", "b%3A%3Ac[1]": "failed", "d": "error", "e": "skipped"}
    ran = run_of(0, words, faults=("a fault",), not_started=("test_ctest.py::late",))
    more = ("test_gtest.py::blas::S.Case/0", "dir/test_a.py::TestB::test_c[x::y]")
    excused = (
        Result(f"test_ctest.py::{kind}", outcome, "wrong", excuse=Excuse(kind, "known", "entry 1"))
        for kind, outcome in (("xfail", Outcome.XFAILED), ("quarantine", Outcome.QUARANTINED))
    )
    passed = (Result(test, Outcome.PASSED) for test in more)
    ran = replace(ran, results=(*ran.results, *passed, *excused))
    write_files(tmp_path, {"ours.xml": junit_xml(ran)})
    history("add", "ours.xml")
    from_junit = outcomes(results)
    history("add", saved(tmp_path / "run", ran))
    assert outcomes(results) == from_junit and len(from_junit) == 8
    assert [place["arch"] for place in answer(results, "failing")["places"]] == ["gfx942"]


def test_a_file_can_be_added_again_with_what_it_lacked(tmp_path, history, results):
    write_files(tmp_path, {"a.xml": JUNIT.format(1, '<testcase name="a"><error/></testcase>')})
    assert "--arch" in history("add", "a.xml")
    history("add", "a.xml", "--arch=gfx942", "--os=linux", "--commit=abc")
    history("add", "a.xml")
    (found,) = answer(results, "failing")["tests"]
    assert (found["arch"], found["runs"], found["first_bad"]["commit"]) == ("gfx942", 1, "abc")


def test_a_folder_of_artifacts_is_added_around_its_bad_files(tmp_path, history, results):
    case = '<testcase classname="S" name="é" time="1,234.5">{}</testcase>'
    declared = '<?xml version="1.0" encoding="UTF-16"?>'
    twice = case.format("<failure>boom\nmore</failure>") + case.format("")
    files = {
        "all/z/1.xml": (declared + JUNIT.format(1, case.format("<flakyFailure/>"))).encode(
            "utf-16"
        ),
        "all/a/2.XML": f'\ufeff<testsuites xmlns="urn:x">{JUNIT.format(2, twice)}</testsuites>',
        "all/coverage.xml": "<coverage/>",
        "all/cut.xml": "<testsuite><testc",
        "all/comma.xml": JUNIT.format(3, '<testcase name="b" time="1,234"/>'),
        "all/going/results.jsonl": "",
        "all/odd/results.json": '{"format": 3}',
    }
    write_files(tmp_path, files)
    said = history("add", "all", expect=1)
    assert [line for line in said.splitlines() if "coverage" in line] == []
    assert all(name in said for name in ("cut.xml", "1,234", "going", "odd"))
    assert outcomes(results) == {"S.é": ["passed on a rerun", "failed"]}
    latest = listed(results, "show", name="S.é")["S.é"]["results"][0]
    assert (latest["seconds"], latest["message"]) == (1234.5, "boom")
    for path in ("all/coverage.xml", "nowhere", "results"):
        assert path in history("add", path, expect=1)


def test_a_history_of_a_later_release_is_refused_and_left_alone(tmp_path, history, results):
    history("add", saved(tmp_path / "0", run_of(0, {"a": "passed"})))
    with closing(sqlite3.connect(results / "tests.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    before = (results / "tests.sqlite").read_bytes()
    for words in (["add", saved(tmp_path / "1", run_of(1, {"a": "passed"}))], ["flaky"]):
        assert "upgrade" in history(*words, expect=1)
    assert (results / "tests.sqlite").read_bytes() == before


def test_adding_takes_no_more_steps_as_the_nights_pile_up(tmp_path):
    def steps(nights):
        folder, taken = tmp_path / str(nights), []
        tell(folder, {"a": "p" * nights, "b": "f" * nights})
        with open_store(folder, write=True) as store:
            store.execute("SELECT 1").connection.set_progress_handler(lambda: taken.append(1), 1)
            add(store, night(nights, {"a": "p", "b": "f"}))
        return len(taken)

    assert 0 < steps(99) == steps(9)


WRITER = """
import os, sys
from pathlib import Path
from history_of_tests.stories import night
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.store import open_store

writer, last = sys.argv[1], int(sys.argv[2])
for number in range(8):
    with open_store(Path("results"), write=True) as store:
        store.execute("PRAGMA cache_size = 1")  # The file then changes before the commit.
        states = {f"{writer} {number} {n}": "p" for n in range(500)}
        add(store, night(number, states | {"shared": "f"}, key=f"{writer} {number}"))
        if number == last:
            os._exit(9)
"""


def test_kills_and_concurrent_writers_lose_nothing(results, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    dying = {"a": 0, "b": 3, "c": 99, "d": 99}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, w, str(n)]) for w, n in dying.items()
    ]
    assert [writer.wait() for writer in writers] == [9, 9, 0, 0]
    assert sizes(results) == [501] * (0 + 3 + 8 + 8)
    run(sys.executable, "-c", WRITER, "b", 99)
    assert listed(results, "failing")["shared"]["runs"] == 24
    with open_store(results) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert len(store.numbers) == 24 * 500 + 1
