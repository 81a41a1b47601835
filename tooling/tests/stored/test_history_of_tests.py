"""`tests-N.sql` and `divisions-N.sql` are those files as rocmtest wrote them at version N.

`answers-N.json` has a server's answer to each question about `tests-1.sql`, at version N.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from history_of_tests.stories import FIRST, answer, listed
from rocmtest.history.nights import divisions, questions, store, wire
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.sources import Given, read_nights
from rocmtest.history.nights.terminal import lines_of
from rocmtest.history.store import open_history
from rocmtest.reports.run_file import read_run

HERE = Path(__file__).parent


def versions(module):
    return pytest.mark.parametrize("version", range(1, len(module.MIGRATIONS) + 1))


def restore(sample, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sample.read_text("utf-8"))


@versions(store)
def test_a_history_of_tests_opens_whole(version, tmp_path):
    restore(HERE / f"tests-{version}.sql", tmp_path / store.FILE_NAME)
    broke = listed(tmp_path, "failing")["broke"]
    assert (broke["first_bad"]["commit"], broke["message"]) == ("c3", "wrong on night 4")
    assert listed(tmp_path, "flaky")["chance"]["failures"] == 2
    assert listed(tmp_path, "slower")["creep"]["now"] == 2.6
    shown = listed(tmp_path, "show", name="other::é")["other::é"]["results"]
    assert [each["outcome"] for each in shown] == ["error", "quarantined", "xfailed", "skipped"]
    assert answer(tmp_path, "failing", branch="fix")["places"][0]["latest"]["commit"] == "c5"
    with store.open_store(tmp_path, write=True) as opened:
        (waiting,) = map(opened.payload, opened.unsent())
    assert wire.night_in(wire.unpack(waiting, 10_000)).states == "f"


@pytest.mark.parametrize("version", range(1, questions.FORMAT + 1))
def test_an_earlier_servers_answers_are_shown_whole(version):
    answers = json.loads((HERE / f"answers-{version}.json").read_text())
    shown = {name: "\n".join(lines_of(name, each)) for name, each in answers.items()}
    for name, each in answers.items():
        assert each["format"] == version
        assert all(test["name"] in shown[name] for test in each["tests"])
    assert "wrong on night 4" in shown["failing"] and "c3" in shown["show"]


@versions(divisions)
def test_a_shard_gets_the_division_of_an_earlier_release(version, tmp_path, monkeypatch):
    restore(HERE / f"divisions-{version}.sql", tmp_path / divisions.FILE_NAME)
    monkeypatch.setattr("time.time", lambda: FIRST + 60)
    assert divisions.hold(tmp_path, divisions.Shard("run", 2, 2, True), dict) == {"creep": 1.61}


@pytest.mark.parametrize("stored", sorted(HERE.glob("version-*")), ids=lambda folder: folder.name)
def test_earlier_runs_are_added_beside_earlier_scores(stored, tmp_path):
    restore(stored / "history.sql", tmp_path / "history.sqlite")
    scores = (tmp_path / "history.sqlite").read_bytes()
    (night,) = read_nights(stored / "results.json", Given(), is_named=True)
    with store.open_store(tmp_path, write=True) as opened:
        assert add(opened, night)
    assert night.size == len(read_run(stored / "results.json").results)
    assert str(night.place) == "host/linux"
    with open_history(tmp_path) as history:
        assert history.runs(1) and (tmp_path / "history.sqlite").read_bytes() == scores
