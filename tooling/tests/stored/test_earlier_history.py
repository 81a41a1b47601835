"""The benchmark history and the uploads of release 0.1.0."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from rocmtest.history import schema
from rocmtest.history.payload import filled, read_payload
from rocmtest.history.schema import HistoryError
from rocmtest.history.store import open_history
from rocmtest.model import Origin


@pytest.fixture
def folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.executescript(
            Path(__file__).with_name("version-1").joinpath("history.sql").read_text()
        )
    return tmp_path


def ask(folder, query):
    with closing(sqlite3.connect(folder / "history.sqlite")) as database:
        return [value for (value,) in database.execute(query)]


@pytest.mark.parametrize("write", [False, True])
def test_it_opens_whole_and_only_writing_changes_it(folder, write):
    records = list(map(json.loads, ask(folder, "SELECT record FROM results ORDER BY id")))
    with open_history(folder, write=write) as history:
        runs, baseline = history.runs(9)[::-1], history.baseline(history.series()[0])
        assert [run for run, _ in history.unsent()] == [runs[2].id]
    assert json.loads(json.dumps([r.to_plain() for run in runs for r in run.records])) == records
    assert [run.artifact_run_id for run in runs] == ["41", "42", ""]
    assert all(run.complete and not run.aside and run.origin == Origin() for run in runs)
    assert (baseline.score, baseline.trend) == (20, [10, 20, 20])  # 20 was accepted
    assert ask(folder, "PRAGMA user_version") == [3 if write else 1]


def test_several_runs_may_migrate_it_at_once(folder):
    def add(number):
        with open_history(folder, write=True) as history:
            run = replace(history.runs(1)[0], id=f"new{number}", origin=Origin(f"c{number}"))
            history.add(run)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert sorted(ask(folder, "SELECT commit_id FROM runs")) == [""] * 3 + ["c0", "c1", "c2", "c3"]


def test_a_migration_that_fails_changes_nothing(folder, monkeypatch):
    before = (folder / "history.sqlite").read_bytes()
    *earlier, last = schema._MIGRATIONS
    monkeypatch.setattr(schema, "_MIGRATIONS", (*earlier, f"{last}; nonsense"))
    with pytest.raises(HistoryError, match="nonsense"), open_history(folder, write=True):
        pass
    assert (folder / "history.sqlite").read_bytes() == before


def test_its_upload_is_read_and_ours_only_adds_to_it(folder):
    with open_history(folder) as history:
        ((name, upload),) = history.unsent()
        (run,) = history.find_runs(name)
    taken = read_payload(upload.encode())
    assert (taken.id, taken.complete, taken.origin) == (name, True, Origin())
    assert [record.score for record in taken.records] == [20, None]

    old = json.loads(upload)
    envelope = json.dumps({key: value for key, value in old.items() if key != "results"})
    for new in (json.loads(filled(stored, run)) for stored in (upload, envelope)):
        # That release's server ignores keys that it does not know, and refuses a later format.
        assert new["deployment_info"].items() > old["deployment_info"].items()
        for ours, theirs in zip(new["results"], old["results"], strict=True):
            ours["test_config"]["python_version"] = theirs["test_config"]["python_version"]
            assert ours == theirs
