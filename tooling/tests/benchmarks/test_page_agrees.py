"""After each real night, the server's page says what the run said."""

import json
import threading

import pytest

pytest.importorskip("flask")
from werkzeug.serving import make_server

from rocmtest.history.charts import cards_of
from rocmtest.history.server import create_app
from rocmtest.history.store import open_history


@pytest.fixture
def address(here, monkeypatch):
    server = make_server("127.0.0.1", 0, create_app(here / "shared", "key", 1 << 20), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("BENCHMARK_DB_URL", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("API_KEY", "key")
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def shown(here):
    def statuses():
        with open_history(here / "shared") as history:
            return {c.series.subtest: c.status for c in cards_of(history, "", slice(None))[0]}

    return statuses


@pytest.fixture
def night(extended, here, address):
    entry = {"name": "a", "command": "cat printed", "pattern": r"(?P<name>\w) (\d+)"}
    entry |= {"unit": "ms", "direction": "L", "maximum": 900}
    config = {"Benchmarks": [entry], "Verdict": {"ThresholdPercent": 2, "MaxWatchSeconds": 0}}
    (here / "config.yml").write_text(json.dumps({"Config": config}))

    def run(printed):
        (here / "printed").write_text(printed)
        return extended("custom", "--extended-config=config.yml")

    return run


@pytest.fixture
def accept(command, address):
    """As from another machine, so that the runner's own history learns nothing of it."""
    elsewhere = {"ROCMTEST_RESULTS_DIR": "elsewhere"}
    return lambda *words: command("bench", "accept", *words, env=elsewhere)


def test_accepting_an_earlier_night_foretells_the_next(night, shown, accept):
    night("x 100 y 100 z 100")
    second = night("x 150 y 150 z 890").files[0]["run_id"]
    assert night("x 151 y 156 z 901").ret == 1
    accept("--run", second)
    # y is within the usual threshold of 5%, but not within this one. z is over its maximum.
    assert shown() == {"a/x": "ACCEPTED", "a/y": "FAIL", "a/z": "FAIL"}
    statuses = {name: r["status"] for name, r in night("x 151 y 156 z 901").records.items()}
    assert statuses == shown() == {"a/x": "PASS", "a/y": "FAIL", "a/z": "FAIL"}


def test_a_crash_of_rocfft_fails_its_two_scores_until_it_is_mended(
    extended, tools, here, address, shown
):
    (here / "config.yml").write_text("Config: {}")
    (here / "rocfft.json").write_text('{"generic": ["64"]}')
    works = "echo 'Execution gpu time: 2 ms'; echo 'Execution gflops: 9'"
    for script, status in [(works, "UNKNOWN"), ("kill -SEGV $$", "FAIL"), (works, "PASS")]:
        tools({"rocfft-bench": script})
        extended("rocfft", "--extended-config=config.yml")
        assert list(shown().values()) == [status] * 2


def test_an_absence_that_the_server_accepted_fails_no_runner(night, shown, accept):
    night("x 100 y 100")
    assert night("x 100").ret == 1 and shown()["a/y"] == "FAIL"
    accept("custom/a/y")
    assert night("x 100").ret == 0
    assert shown() == {"a/x": "PASS", "a/y": "RETIRED"}
    assert night("").ret == 1
    assert shown() == {"a/x": "FAIL", "a/y": "RETIRED"}
