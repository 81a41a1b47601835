"""The history of tests on the server, through its API."""

import json
import zlib

import pytest
import urllib3

from history_of_tests.served import serving
from history_of_tests.stories import listed, night, run_of, saved, tell
from rocmtest.errors import RocmtestError
from rocmtest.history.client import Api, ApiError
from rocmtest.history.nights import wire
from rocmtest.history.nights.keeper import Keeper
from rocmtest.history.nights.store import open_store


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "shared"


def post(address, route, body, key="key"):
    return urllib3.request(
        "POST", address + route, body=body, headers={"Authorization": f"Bearer {key}"}
    )


def test_runs_are_uploaded_and_every_machine_gets_the_same_answers(
    tmp_path, shared, serve, history
):
    server = {"BENCHMARK_DB_URL": serve(shared), "API_KEY": "key"}
    for number, word in enumerate(["passed", "failed"]):
        history("add", saved(tmp_path / "all" / word, run_of(number, {"é<b>": word})), **server)
    saved(tmp_path / "all/branch", run_of(2, {"é<b>": "passed"}, branch="fix"))
    history("add", "all", **server, ROCMTEST_RESULTS_DIR="second")
    for words in (["failing"], ["show", "é<"], ["flaky"], ["slower"], ["matrix"]):
        here = history(*words, "--json", "--local", **server)
        assert history(*words, "--json", **server, ROCMTEST_RESULTS_DIR="empty") == here
    assert listed(shared, "failing")["é<b>"]["runs"] == 1
    assert "nope" in history("show", "nope", **server, expect=1)


def test_an_upload_waits_for_a_server_that_takes_it(tmp_path, shared, serve, history, results):
    address = serve(shared)
    history(
        "add", saved(tmp_path / "0", run_of(0, {"a": "failed"})), BENCHMARK_DB_URL=address, expect=1
    )
    assert listed(results, "failing") and not listed(shared, "failing")
    second = saved(tmp_path / "1", run_of(1, {"a": "failed"}))
    history("add", second, BENCHMARK_DB_URL=address, API_KEY="key")
    assert listed(shared, "failing")["a"]["runs"] == 2
    with open_store(results) as store:
        assert store.unsent() == []


def test_a_run_is_removed_everywhere_and_can_be_added_again(
    tmp_path, shared, serve, history, results
):
    server = {"BENCHMARK_DB_URL": serve(shared), "API_KEY": "key"}
    selected = ("test_ctest.py::a", "test_ctest.py::b")
    history("add", saved(tmp_path / "good", run_of(0, {"a": "passed", "b": "passed"})), **server)
    for number, name in enumerate("ab", 1):  # Each shard has a results folder of its own.
        shard = run_of(1, {name: "failed"}, shard=(number, 2), selected=selected)
        history("add", saved(tmp_path / name, shard), **server, ROCMTEST_RESULTS_DIR=f"{name}.db")
    wrong = listed(shared, "show", name="a")["a"]["results"][0]["id"]
    assert wrong in history("show", "a", **server)
    for folder in (tmp_path / "a.db", tmp_path / "b.db"):
        history("add", "a", "b", **server, ROCMTEST_RESULTS_DIR="both")
        with pytest.raises(ApiError, match="API_KEY"):
            Keeper(folder, Api((server["BENCHMARK_DB_URL"],)), True, (), {}).remove(wrong)
        with pytest.raises(RocmtestError, match="--local"):
            Keeper(folder, Api((server["BENCHMARK_DB_URL"],), "key"), False, (), {}).remove(wrong)
        assert len(listed(shared, "failing")) == 2 and listed(folder, "failing")
        keeper = Keeper(folder, Api((server["BENCHMARK_DB_URL"],), "key"), True, (), {})
        assert len(keeper.remove(wrong)) == 2 and not keeper.remove(wrong)
        assert not listed(shared, "failing") and not listed(folder, "failing")
    assert len(listed(shared, "show", name="a")["a"]["results"]) == 1


def test_a_removed_run_is_not_uploaded_later(tmp_path, shared, serve, history, results):
    ran = saved(tmp_path / "0", run_of(0, {"a": "failed"}))
    history("add", ran, BENCHMARK_DB_URL=serve(shared), expect=1)
    wrong = listed(results, "show", name="a")["a"]["results"][0]["id"]
    assert Keeper(results, None, False, (), {}).remove(wrong) == [str(results)]
    with open_store(results) as store:
        assert store.unsent() == []


def test_a_server_that_knows_no_tests_leaves_the_answer_to_the_folder(shared, results, history):
    def of_an_earlier_release(_environ, respond):
        respond("404 Not Found", [])
        return [b'{"error": "not found"}']

    tell(results, {"a": "pf"})
    with serving(shared, around=lambda _: of_an_earlier_release) as address:
        assert history("failing", BENCHMARK_DB_URL=address) == history("failing")


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"names": ["a", "a"]},
        {"names": ["a", 1]},
        {"states": "p"},
        {"states": "pz"},
        {"states": ".."},
        {"seconds": [1, "1"]},
        {"seconds": [1, float("nan")]},
        {"started": 1e300},
        {"messages": {"a": []}},
        {"arch": None},
    ],
    ids=str,
)
def test_a_bad_upload_is_refused_by_the_name_of_its_fault(change, shared, serve):
    good = json.loads(zlib.decompress(wire.packed_night(night(0, {"a": "p", "b": "f"}))))
    reply = post(serve(shared), wire.RUNS, wire.pack(**good | change))
    assert reply.status == 400 and next(iter(change)) in reply.json()["error"]
    assert not shared.exists()


def test_writes_need_the_key_and_a_body_of_a_sane_size(shared, serve):
    address, body = serve(shared), wire.packed_night(night(0, {"a": "p"}))
    assert [post(address, r, body, "wrong").status for r in (wire.RUNS, wire.DIVISION)] == [401] * 2
    for bad in (b"{}", body[:-9], zlib.compress(b" " * 10**6 + zlib.decompress(body))):
        assert post(address, wire.RUNS, bad).status == 400
    assert [post(address, wire.RUNS, body).status for _ in range(2)] == [201, 200]
