"""What becomes of a failing card, and what `bench accept` does to it."""

import json

import pytest
from click.testing import CliRunner

from history.nights import add_nights
from rocmtest.cli._commands import cli
from rocmtest.history.charts import cards_of
from rocmtest.history.store import open_history


def cards(folder):
    with open_history(folder) as history:
        return cards_of(history, "", slice(None))[0]


def statuses(folder):
    return [f"{card.series.subtest} {card.status}" for card in cards(folder)]


@pytest.fixture
def accept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environ = {"ROCMTEST_RESULTS_DIR": str(tmp_path), "BENCHMARK_DB_URL": ""}
    return lambda *words: CliRunner().invoke(cli, ["bench", "accept", *words], env=environ)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"a": [150, ...], "a|-n 2": [..., 100]}, ["a PASS", "a EDITED"]),
        ({"a": [150, 150, ...], "a|-n 2": [100, ..., 100]}, ["a FAIL", "a PASS"]),
        ({"a": [150, ..., ...], "b": [100] * 3}, ["a FAIL", "b PASS"]),
        ({"a": [150, ..., ..., ...], "b": [100] * 4}, ["b PASS", "a STALE"]),
        ({"a": [150, *[...] * 14], "b": [..., *[100] * 14]}, ["a FAIL", "b PASS"]),
        ({"a": [150, *[...] * 15], "b": [..., *[100] * 15]}, ["b PASS", "a STALE"]),
        (
            {"a": [150, ..., ..., ...], "b": [100] * 4, "c": [100, ..., ..., ...]},
            ["a FAIL", "b PASS", "c PASS"],
        ),
        ({"a": [150, ..., 150, ...], "a|-n 2": [..., 100, ..., 100]}, ["a FAIL", "a PASS"]),
        (
            {"a": [150, ..., 150, ..., ..., ...], "a|-n 2": [..., 100, ..., 100, 100, 100]},
            ["a PASS", "a EDITED"],
        ),
        (
            {"a/x": [150, ..., ..., ...], "a/y": [100, ..., ..., ...], "b": [100] * 4},
            ["b PASS", "a/x STALE", "a/y STALE"],
        ),
    ],
    ids=[
        *("edited", "both in use", "missed twice", "dropped", "two weeks", "longer"),
        *("one is rerun", "taking turns", "no more turns", "a program is dropped"),
    ],
)
def test_a_verdict_stands_until_its_benchmark_is_left_behind(tmp_path, scores, expected):
    add_nights(tmp_path, scores)
    assert statuses(tmp_path) == expected
    assert [bool(card.to_accept) for card in cards(tmp_path)] == ["FAIL" in e for e in expected]


def test_accepting_an_earlier_night_covers_the_same_regression_only(tmp_path, accept):
    add_nights(tmp_path, {"same": [100, 150, 151], "worse": [100, 150, 200]})
    assert accept("--run", "night2").output.endswith(f"at 150 ms (gpu) in {tmp_path}\n")
    assert statuses(tmp_path) == ["worse FAIL", "same ACCEPTED"]


@pytest.mark.parametrize("name", ["t/a", "t/many/x"])
def test_a_crash_cannot_be_accepted(tmp_path, accept, name):
    add_nights(
        tmp_path, {"a": [100, 150, None], "many/x": [100, 150, ...], "many": [..., ..., None]}
    )
    refused = accept(name)
    assert refused.exit_code == 1 and "no score to accept" in refused.output
    assert "SIGSEGV" in refused.output and "no regression" in accept().output
    card = next(card for card in cards(tmp_path) if card.series.name == name)
    assert [(dot.score, dot.accepted) for _, _, dot in card.plot.points] == [
        (score, False) for score in (100, 150, None)
    ]
    assert f"Accepted {name} at 150" in accept(name, "--run", "night2").output


def test_the_history_says_which_benchmark_is_gone(tmp_path, accept):
    add_nights(tmp_path, {"a": [100, None], "b": [100, None]})
    accept("t/a", "--gone")
    words, environ = ["bench", "history", "--json", "t"], {"ROCMTEST_RESULTS_DIR": str(tmp_path)}
    rows = json.loads(CliRunner().invoke(cli, words, env=environ).output)["results"]
    assert [(row["name"], row["run"]) for row in rows if row["gone"]] == [("t/a", "night2")]


def test_a_server_must_be_an_address(accept):
    refused = accept("t/a", "--server", "results")
    assert refused.exit_code == 2 and "http://host:port" in refused.output
