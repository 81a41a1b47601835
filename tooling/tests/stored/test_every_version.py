"""`version-N/` has the files of one small project, as rocmtest wrote them when N was the newest.

A change that raises a format adds a folder.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rocmtest.history import schema
from rocmtest.history.charts import cards_of
from rocmtest.history.nights.from_junit import read_junit
from rocmtest.history.nights.from_run import nights_of
from rocmtest.history.store import open_history
from rocmtest.reports import run_file
from rocmtest.reports.journal import JOURNAL, read_unfinished
from rocmtest.reports.junit import junit_xml
from rocmtest.workspace import tree
from support import rocmtest, write_files

VERSIONS = sorted(Path(__file__).parent.glob("version-*"))
every_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)


def read(path):
    return json.loads(path.read_text())


def history_from(stored, folder):
    folder.mkdir()
    with closing(sqlite3.connect(folder / "history.sqlite")) as database:
        database.executescript((stored / "history.sql").read_text())
        scores = database.execute("SELECT score FROM results WHERE score ORDER BY id")
        return database.execute("PRAGMA user_version").fetchone()[0], [s for (s,) in scores]


def test_no_version_lacks_a_sample(tmp_path):
    for name, newest in (("results.json", run_file.FORMAT), ("rocmtest.json", tree._FORMAT)):
        assert {read(each / name)["format"] for each in VERSIONS} == set(range(1, newest + 1))
    schemas = {history_from(each, tmp_path / each.name)[0] for each in VERSIONS}
    assert schemas == set(range(1, len(schema._MIGRATIONS) + 1))


def test_the_newest_results_have_every_field_that_is_written_today(tmp_path):
    """A new field needs a new format, since an earlier release cannot read it."""
    run_file.write_run(tmp_path / "results.json", run_file.read_run(VERSIONS[-1] / "results.json"))
    assert read(tmp_path / "results.json") == read(VERSIONS[-1] / "results.json")


@pytest.mark.parametrize(("version", "second"), [(3, None), (4, "passed")])
def test_the_journal_of_a_run_that_died_in_a_batch(version, second, tmp_path):
    """Only since version 4 does it say how the earlier cases of the batch ended."""
    died = read_unfinished(Path(__file__).with_name(f"version-{version}") / JOURNAL)
    outcomes = {result.id.rpartition(".")[2]: result.outcome.value for result in died.results}
    assert outcomes.pop("Second", None) == second
    assert outcomes == {"Works": "passed", "Third": "error"}
    # The history does not blame the test that was running, whichever file it is given.
    (night,) = nights_of(died)
    (tmp_path / "junit.xml").write_bytes(junit_xml(died))
    for each in (night, read_junit(tmp_path / "junit.xml", night.place, night.origin)):
        assert set(each.states) == {"p", "."}


def test_the_journal_of_version_2_which_was_the_first():
    died = read_unfinished(Path(__file__).with_name("version-2") / JOURNAL)
    outcomes = {result.id.rpartition("_")[2]: result.outcome.value for result in died.results}
    assert outcomes == {"works": "passed", "dies": "error"}
    assert (died.not_started, died.origin.commit) == (("test_a.py::test_later",), "c0ffee")


@every_version
def test_a_tree_runs_and_is_compared_with_its_own_results(stored, scripted, tmp_path):
    tests = tmp_path / "build/share/rocprofiler-systems/tests"
    places = {name: name for name in ("rocmtest.json", "gtest.json")}
    places["hit.json"] = "hit-catalog/directed_tests/tests.json"
    write_files(tests, {place: (stored / name).read_bytes() for name, place in places.items()})
    write_files(
        tmp_path, {"build/directed_tests/greet": '#!/bin/sh\n[ "$1" != --loud ] && echo PASSED'}
    )
    shutil.copy(scripted, tmp_path / "build/lib_tests")
    shutil.copy(stored / "durations.json", tmp_path)
    shown = rocmtest(
        *("run", "-m", "hit or (gtest and slow)", "--durations-file=durations.json"),
        f"--compare-with={stored / 'results.json'}",
        env={"CASES": "Lib.Works=pass"},
        cwd=tmp_path,
        expect=1,
    ).stdout
    assert "1 failed, 2 passed" in shown
    assert "Worse: 1 newly failing\n" in shown
    before, after = (read(folder / "durations.json")["seconds"] for folder in (stored, tmp_path))
    assert before.keys() == after.keys()


@every_version
def test_a_history_shows_every_score(stored, tmp_path):
    _, scores = history_from(stored, tmp_path / "results")
    shown = rocmtest("bench", "history", "--json", "*", cwd=tmp_path).stdout
    assert [r["score"] for r in json.loads(shown)["results"] if r["score"]] == scores != []
    with open_history(tmp_path / "results") as history:
        plots = [card.plot for card in cards_of(history, "", slice(None))[0] if card.plot]
    assert [dot.score for plot in plots for _, _, dot in plot.points if dot.score] == scores
