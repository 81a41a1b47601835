"""The SQLite history and the result file."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rocmtest.history.records import Series
from rocmtest.history.result_file import write_result_files
from rocmtest.history.schema import HistoryError
from rocmtest.history.store import open_history
from rocmtest.model import Outcome

A = Series("t", "a", "-n 1", "gpu", "GB/s", "H")
KILLED = """
import os, pathlib, sys
from rocmtest.history.records import *
from rocmtest.history.store import open_history
from rocmtest.model import Outcome
series = Series("t", "a", "-n 1", "gpu", "GB/s", "H")
record = Record(series, "benchmark", Outcome.PASSED, "x" * 9999, 1)
with open_history(pathlib.Path(sys.argv[1]), write=True) as history:
    history.add(Scorecard("half", 1e9, "", {}, (record,) * 500))  # too large for SQLite's cache
    os.kill(os.getpid(), 9)
"""


def add(folder, *runs):
    with open_history(folder, write=True) as history:
        return [history.add(run) for run in runs]


def baseline(folder, series=A):
    with open_history(folder) as history:
        return history.baseline(series)


def test_reading_creates_nothing(tmp_path):
    assert baseline(tmp_path / "absent") is None
    assert not list(tmp_path.iterdir())


def test_only_good_runs_of_the_same_case_and_hardware_count(tmp_path, make_run):
    add(tmp_path, make_run(100), *(make_run(50, Outcome.FAILED) for _ in range(30)))
    add(tmp_path, make_run(None, Outcome.FAILED), make_run(900, hardware="other"))
    assert (baseline(tmp_path).score, baseline(tmp_path).trend[-1]) == (100, 50)
    assert baseline(tmp_path, A._replace(case="-n 2")) is None


def test_the_earliest_runs_anchor_a_long_history_in_any_order_of_arrival(tmp_path, make_run):
    runs = [make_run(100 - night / 25, software={"ROCm": str(night)}) for night in range(100)]
    add(tmp_path, *reversed(runs))
    assert baseline(tmp_path).score == pytest.approx(99.6)
    assert baseline(tmp_path).software == {"ROCm": "19"}


def test_accepting(tmp_path, make_run):
    add(tmp_path, make_run(100, names="ab"), *(make_run(s, Outcome.FAILED, "ab") for s in (80, 60)))
    for patterns, run, expected in [
        (["t/a"], None, 60),
        (["*a"], "run2", 80),
        (["t"], "run1", 100),
    ]:
        with open_history(tmp_path, write=True) as history:
            history.accept(patterns, run)
        assert baseline(tmp_path).score == expected
        assert baseline(tmp_path, A._replace(subtest="b")).score == 100
    with open_history(tmp_path) as history, pytest.raises(HistoryError, match="several runs"):
        history.find_runs("run")


def test_concurrent_writers_lose_nothing(tmp_path, make_run, machine):
    runs = [make_run(100 + number) for number in range(8)]

    def save(run):
        baseline(tmp_path)
        write_result_files(tmp_path, runs[0], machine, "", {})
        return add(tmp_path, run)[0]

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(save, runs * 2)) == 8
    assert list(baseline(tmp_path).trend) == list(range(100, 108))
    assert [json.loads(p.read_text())["passed"] for p in tmp_path.glob("results_*.json")] == [
        1
    ] * 16


def test_a_kill_in_mid_write_loses_nothing(tmp_path, make_run):
    add(tmp_path, make_run(100))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -9
    assert (tmp_path / "history.sqlite").stat().st_size > 1e6
    assert list(baseline(tmp_path).trend) == [100]
    assert add(tmp_path, make_run(101)) == [True]


def test_a_test_that_reports_again_keeps_one_result(tmp_path, make_run):
    crash, run = make_run(None, Outcome.FAILED), make_run(5)
    with open_history(tmp_path, write=True) as history:
        history.update(run, {"a": crash.records})
        history.update(run, {"a": run.records})
        history.accept(["t/a"], None)
        history.update(run, {"a": run.records})
        assert (history.runs(9), history.series()) == ([run], [A])
        assert history.latest(A, 1)[0].accepted


def test_a_newer_schema_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(HistoryError, match="schema 99"):
        baseline(tmp_path)


@pytest.mark.parametrize("before", [[1000], [1000, 1010, 990], [900] * 30 + [1000] * 15])
def test_a_loss_that_was_not_judged_never_moves_the_baseline(tmp_path, make_run, before):
    add(tmp_path, make_run(before[0], Outcome.UNKNOWN), *map(make_run, before[1:]))
    for night in range(45):
        add(tmp_path, make_run((800, 990)[night % 2], Outcome.UNKNOWN))
        assert baseline(tmp_path).score == 1000
    with open_history(tmp_path, write=True) as history:
        history.accept(["t/a"], None)
    assert baseline(tmp_path).score == 800
