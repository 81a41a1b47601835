"""What a run does with a history: it records, explains its failures and balances its shards."""

import json
import os
import socket
from pathlib import Path

import pytest

from ctest.trees import ours, test, tree_of
from history_of_tests.stories import answer, listed, night, tell
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.divisions import Shard, hold, usual_durations
from rocmtest.history.nights.night import Place
from rocmtest.history.nights.store import open_store
from support import rocmtest, write_files

HERE = Place("gfx1", "linux")
NAMES = "abcdef"


@pytest.fixture(autouse=True)
def _one_place(monkeypatch):
    monkeypatch.setenv("ROCMTEST_HISTORY_ARCH", HERE.arch)


@pytest.fixture
def six(tmp_path):
    return tree_of(tmp_path / "tree", *(test(name, "true") for name in NAMES))


def pasts(finished):
    found = {name: dict(r.get("properties", ())) for name, r in finished.results.items()}
    return {name: each["rocmtest.history"] for name, each in found.items() if each}


def with_long_test(folder, name, nights):
    with open_store(folder, write=True) as store:
        for number in nights:
            add(store, night(number, dict.fromkeys(NAMES, "p"), {name: 60.0}, place=HERE))


def shard(tree, number, *more, **options):
    return "".join(sorted(ours(tree, f"--shard={number}/2", *more, expect=0, **options).results))


def unused_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def test_each_failure_is_new_or_old_or_flaky(tmp_path, results):
    stories = {"fresh": "pppppp", "old": "pppfff", "chance": "pfppfp", "fine": "pfpfpf"}
    tell(results, stories, place=HERE)
    failing = ("fresh", "old", "chance", "added")
    tree = tree_of(tmp_path / "tree", *(test(n, "false") for n in failing), test("fine", "true"))
    before = (results / "tests.sqlite").read_bytes()
    finished = ours(tree, expect=1)
    said = pasts(finished)
    assert said.keys() == set(failing)
    assert said["added"].startswith("new") and said["chance"].startswith("flaky")
    assert said["fresh"].startswith("new") and "c5" in said["fresh"]
    assert "since commit c3" in said["old"] and "c2" in said["old"]
    page = (tmp_path / "out/report.html").read_text()
    assert all(past in finished.stdout and past in page for past in said.values())
    assert (results / "tests.sqlite").read_bytes() == before
    assert pasts(ours(tree, "--no-history", expect=1)) == {}


def test_python_tests_are_recorded_once_and_a_repeat_is_not(tmp_path, results, history):
    write_files(tmp_path, {"test_a.py": "def test_b(): assert 0"})
    words = ("run", "test_a.py", "--record", "--output-dir=out")
    rocmtest(*words, env={"ROCMTEST_COMMIT": "one"}, expect=1)
    shown = rocmtest(*words, env={"ROCMTEST_COMMIT": "two"}, expect=1).stdout
    assert "since commit one" in shown and "already" in history("add", "out")
    assert listed(results, "failing")["test_a.py::test_b"]["runs"] == 2
    assert (
        "--record" not in json.loads(Path("out/results.json").read_text())["results"][0]["repeat"]
    )


def test_a_run_that_cannot_be_recorded_does_not_pass(tmp_path, results):
    spoiling = tree_of(tmp_path / "tree", test("a", f"echo damaged > {results}/tests.sqlite"))
    assert "tests.sqlite" in ours(spoiling, "--record", expect=3).stdout
    refused = rocmtest("run", "--ctest", spoiling, "--record", "--output-dir=o", expect=4)
    assert "tests.sqlite" in refused.stdout
    failing = tree_of(tmp_path / "other", test("a", "false"))
    assert "tests.sqlite" in ours(failing, expect=1).stdout


def test_shards_are_balanced_and_agree_though_the_history_changes(six, results):
    with_long_test(results, "c", [0])
    assert shard(six, 1, "--record") == "c"
    with_long_test(results, "e", range(1, 9))
    assert shard(six, 2) == "abdef"
    assert shard(six, 1) == "c"  # It is run again, to be merged with the other.
    assert shard(six, 1, env={"ROCMTEST_CI_RUN": "next"}) == "e"


def test_shards_agree_though_the_history_appears_between_them(six, results):
    first = shard(six, 1)
    assert len(first) == 3 and not results.exists()
    with_long_test(results, "c", [0])
    assert sorted(first + shard(six, 2)) == list(NAMES)
    assert (shard(six, 1), shard(six, 2)) == ("c", "abdef")


def test_ci_jobs_use_only_a_folder_that_is_said_to_be_shared(six, results):
    with_long_test(results, "c", [0])
    assert len(shard(six, 1, env={"GITHUB_RUN_ID": "1"})) == 3
    assert shard(six, 1, env={"GITHUB_RUN_ID": "1", "ROCMTEST_HISTORY_SHARED": 1}) == "c"


@pytest.mark.skipif(not os.environ.get("ROCMTEST_OWN_SLURM"), reason="needs ci/with-slurm")
def test_slurms_shards_are_balanced_and_recorded_as_one_run(six, results, history):
    with_long_test(results, "c", [-400])
    finished = ours(six, "--slurm=2", "--record", expect=0)
    parts = [result["part"] for result in finished.results.values()]
    assert parts.count(finished.results["c"]["part"]) == 1
    assert "already" in history("add", "out")
    with open_store(results) as store:
        assert [row.size for row in store.rows(HERE)] == [6, 6]


def test_a_history_with_only_some_shards_balances_nothing(results):
    tell(results, {"mine": "ppp", "theirs": "..."})
    with open_store(results) as store:
        assert usual_durations(store, None) == {}


def test_a_division_outlasts_its_run_and_no_more(tmp_path, monkeypatch):
    def start(key, hours, seconds):
        monkeypatch.setattr("time.time", lambda: hours * 3600)
        return hold(tmp_path, Shard(key, 1, 2, key == "ci"), lambda: {"a": seconds})["a"]

    assert [start("hand", hours, hours) for hours in (1, 12, 23, 36)] == [1, 1, 1, 36]
    assert [start("ci", hours, hours) for hours in (40, 700, 2000)] == [40, 40, 2000]


def test_machines_that_share_only_a_server(six, tmp_path, serve):
    shared = tmp_path / "shared"
    with_long_test(shared, "c", [0])
    server = {"BENCHMARK_DB_URL": serve(shared), "API_KEY": "key", "ROCMTEST_CI_RUN": "7"}
    one, two = ({**server, "ROCMTEST_RESULTS_DIR": tmp_path / name} for name in ("one", "two"))
    assert shard(six, 1, "--record", env=one) == "c"
    with_long_test(shared, "e", range(1, 9))
    assert shard(six, 2, "--record", env=two) == "abdef"
    with open_store(shared) as store:
        assert [row.size for row in store.rows(HERE) if row.origin.ci_run == "7"] == [6]
    broken = tree_of(tmp_path / "broken", test("a", "false"))
    keyless = server | {"API_KEY": "", "ROCMTEST_RESULTS_DIR": tmp_path / "three"}
    assert pasts(ours(broken, env=keyless, expect=1))["a"].startswith("new: it last passed")


def test_a_server_that_is_down_stops_only_a_shard_that_needs_it(six, tmp_path, results):
    api = f"{{URL: '{unused_address()}', MaxRetries: 0}}"
    write_files(tmp_path, {"config.yml": f"Config: {{Core: {{ResultsAPI: {api}}}}}"})
    words = ("run", "--ctest", six, "--shard=1/2", "--record", "--output-dir=out")
    assert "--no-history" in rocmtest(*words, expect=4).stdout
    assert len(shard(six, 1)) == 3
    assert "kept for next time" in ours(six, "--record", expect=0).stdout
    assert len(answer(results, "show", name="a")["tests"]) == 1


def test_an_unexpected_pass_is_a_pass(tmp_path, results, history):
    tree_of(tmp_path / "tree", test("a", "true"))
    write_files(tmp_path, {"rocmtest.toml": '[[tests]]\nmatch = "a$"\nxfail = "old; known"\n'})
    words = ("ctest", "--test-dir=tree", "--output-dir=out", "--record")
    files = (f"--output-junit={tmp_path}/ctest.xml", f"--junit-xml={tmp_path}/own.xml")
    rocmtest(*words, *files, expect=8)
    assert "never passed" not in rocmtest(*words, "--reruns=1", expect=8).stdout
    for name in ("ctest", "own"):
        history("add", f"{name}.xml", ROCMTEST_RESULTS_DIR=str(tmp_path / name))
    for folder, count in ((results, 2), (tmp_path / "ctest", 1), (tmp_path / "own", 1)):
        (shown,) = answer(folder, "show", name="a")["tests"]
        assert [each["outcome"] for each in shown["results"]] == ["passed"] * count
