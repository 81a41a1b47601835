"""The client against the server over a real socket, with faults put in between."""

import json
import logging
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
import urllib3

from benchmarks.mutation import mutations
from rocmtest.history import client
from rocmtest.history.client import Api, ApiError, Refused, run_lock
from rocmtest.history.payload import ROUTE, envelope_of, filled
from rocmtest.history.records import Series
from rocmtest.history.store import open_history
from rocmtest.model import Origin, Outcome

pytest.importorskip("flask")
from werkzeug.serving import make_server

from rocmtest.history.server import create_app

KEY = "very-secret"
A = Series("t", "a", "-n 1", "gpu", "GB/s", "H")


def payload_of(run, machine, deployment):
    return filled(envelope_of(run, machine, deployment), run)


class Server:
    """Each of `faults` takes one request: a status, a reply, or a delay after the real work."""

    def __init__(self, folder, key=KEY):
        self.folder, self.app = folder, create_app(folder, key, 200_000)
        self.faults, self.seen, self.port = [], [], 0
        self.start()

    def __call__(self, environ, respond):
        self.seen.append((time.monotonic(), environ["QUERY_STRING"]))
        fault = self.faults.pop(0) if self.faults else 0.0
        if isinstance(fault, float):
            reply = self.app(environ, respond)
            time.sleep(fault)
            return reply
        respond(f"{fault if isinstance(fault, int) else 200} Fault", [])
        key = environ.get("HTTP_AUTHORIZATION", "")
        return [fault if isinstance(fault, bytes) else key.encode()]

    def start(self):
        self.listener = make_server("127.0.0.1", self.port, self, threaded=True)
        self.port = self.listener.port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.listener.serve_forever, args=(0.01,)).start()

    def stop(self):
        self.listener.shutdown()
        self.listener.server_close()

    def runs(self):
        with open_history(self.folder) as history:
            return [run.id for run in history.runs(99)]

    def ask(self, route, body=None, key=KEY):
        headers = {"Authorization": f"Bearer {key}"}
        return urllib3.request(
            "POST" if body else "GET", self.url + route, body=body, headers=headers
        )


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(name, **options):
            server = Server(tmp_path / name, **options)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def server(serve):
    return serve("server")


@pytest.fixture
def send(tmp_path, machine):
    def queue_and_send(api, *runs):
        with open_history(tmp_path / "local", write=True) as history:
            for run in runs:
                history.add(run)
                history.queue(run.id, payload_of(run, machine, {}))
        return api.send_unsent(tmp_path / "local")

    return queue_and_send


def api_of(*servers, **options):
    return Api(tuple(server.url for server in servers), KEY, **{"retry_delay": 0, **options})


def test_final_verdicts_make_the_shared_baseline(server, send, make_run):
    runs = [
        make_run(100, Outcome.UNKNOWN),
        make_run(50, Outcome.FAILED),
        make_run(None, Outcome.FAILED),
    ]
    api = api_of(server)
    assert send(api, *runs, make_run(7, hardware="other")) == 4
    ((series, baseline),) = api.baselines("t", ["gpu"]).items()
    assert (series, baseline.score, baseline.trend) == (A, 100, [100, 50])
    assert api.baselines("u", ["gpu"]) == {}
    assert api.accept([], "run2") == ["t/a at 50 GB/s (gpu)"]
    assert api.baselines("t", ["gpu"])[A].score == 50
    latest = server.ask("/api/v1/results").json()["results"]
    assert [entry["test_result"] for entry in latest] == ["FAIL", "FAIL", "PASS"]


def test_an_unjudged_loss_is_no_pass_for_any_server(server, send, make_run, machine):
    first, slow = make_run(100, Outcome.UNKNOWN), make_run(80, Outcome.UNKNOWN)
    slow = replace(slow, records=(replace(slow.records[0], lkg=100),))
    sent = [json.loads(payload_of(run, machine, {}))["results"][0] for run in (first, slow)]
    assert [each["test_result"] for each in sent] == ["PASS", "FAIL"]
    send(api_of(server), first, slow)
    assert api_of(server).baselines("t", ["gpu"])[A].score == 100
    with open_history(server.folder) as history:
        assert history.current(A).record.status is Outcome.UNKNOWN


def test_the_servers_refusal_is_told_in_words(server, send, make_run):
    send(api_of(server), make_run(100), make_run(None, Outcome.FAILED))
    with pytest.raises(Refused, match="answered 400 t/a has no score to accept"):
        api_of(server).accept(["t/a"], None)


def test_errors_are_retried_with_growing_pauses(server, send, make_run):
    server.faults = [503, 429, 500]
    assert send(api_of(server, retry_delay=0.03), make_run(1)) == 1
    times = [moment for moment, _ in server.seen]
    assert all(times[n + 1] - times[n] >= 0.03 * 2**n for n in range(3))


def test_a_reply_that_comes_too_late_makes_no_duplicate(server, send, make_run):
    server.faults = [1.5]
    assert send(api_of(server, timeout=0.5, retries=9), make_run(1)) == 1
    assert len(server.seen) > 1 and server.runs() == ["run1"]


def test_uploads_wait_for_a_restart(server, send, make_run):
    api = api_of(server)
    send(api, make_run(1))
    server.stop()
    with pytest.raises(ApiError, match="cannot be reached"):
        send(api, make_run(2))
    server.start()
    assert (send(api, make_run(3)), send(api)) == (2, 0)
    assert server.runs() == ["run3", "run2", "run1"]


def test_the_fallback_takes_over(server, serve, send, make_run):
    server.faults, fallback = [500] * 4, serve("fallback")
    api = api_of(server, fallback, retries=1)
    send(api, make_run(1))
    assert (server.runs(), fallback.runs()) == ([], ["run1"])
    assert A in api.baselines("t", ["gpu"])


@pytest.fixture
def mute_url():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_servers_that_are_not_there_are_passed_over(server, serve, mute_url):
    gone, behind_a_proxy = serve("gone"), serve("proxy")
    gone.stop()
    behind_a_proxy.faults, server.faults = [502] * 9, [404]
    dead = (gone.url, behind_a_proxy.url)
    api = Api((*dead, server.url), KEY, retry_delay=600, connect_timeout=300)
    assert api.answering().urls == (server.url,)
    assert len(behind_a_proxy.seen) == 1  # a retry would have come too late
    server.faults = [503]
    assert api_of(server, gone, connect_timeout=300).answering().urls == (server.url, gone.url)
    with pytest.raises(ApiError, match=f"{mute_url} cannot be reached.*{gone.url} cannot be"):
        Api((mute_url, gone.url), timeout=3600, connect_timeout=0.2).answering()


def test_a_refused_run_is_kept_and_holds_up_no_other(server, send, make_run):
    huge = make_run(1, names=[str(number) for number in range(500)])
    for more in ([huge, make_run(2)], []):
        with pytest.raises(Refused, match=r"run1: .* 413"):
            send(api_of(server), *more)
    assert server.runs() == ["run2"]


def test_the_key_stays_out_of_errors_and_logs(server, send, make_run, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("rocmtest.extended"), "propagate", True)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "rocmtest.extended")
    server.faults = [401]  # its reply repeats the key
    with pytest.raises(ApiError, match=r"401 Bearer \[key\]"):
        send(api_of(server), make_run(1))
    assert "401" in caplog.text and KEY not in caplog.text


def test_paging(server, send, make_run, monkeypatch):
    send(api_of(server), make_run(1, names="abcdefg"))
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    assert len(api_of(server).baselines("t", ["gpu"])) == 7
    assert [query.split("&")[0] for _, query in server.seen[1:]] == ["skip=0", "skip=3", "skip=6"]


def test_a_server_of_another_make(server):
    config = {"test_name": "t", "sub_test_name": "a"}
    entry = {"test_config": config, "test_metrics": [{"lkg_score": 4}, {"lkg_score": None}]}
    server.faults = [json.dumps({"results": [entry]}).encode()] * 2  # it ignores `skip`
    assert api_of(server).baselines("t", ["gpu"])[Series("t", "a", "", "")].score == 4
    for nonsense in (b"<html>", b"{}", b'{"results": [7]}'):
        server.faults = [nonsense]
        with pytest.raises(ApiError, match="the server's reply"):
            api_of(server).baselines("t", ["gpu"])


def therocks_upload(**changes):
    result = {
        "test_result": "PASS",
        "test_start_time": "2026-01-02T03:04:05Z",
        "test_execution_time": 0,
        "test_log": "",
        "test_metrics": [{"score": 8, "unit": "ms", "flag": "L"}],
        "test_config": {"test_name": "rocfft", "sub_test_name": "x"},
    }
    machine = {"os_name": "Linux", "cpu_model_name": "EPYC", "cpu_cores": 8}
    return json.dumps(
        {"test_environment": "bm", "bm_config": machine, "results": [result | changes]}
    )


def test_therocks_own_client(server):
    assert [server.ask(ROUTE, therocks_upload()).status for _ in range(2)] == [201, 200]
    query = "?skip=0&limit=600&rocm_version=9&rocfft&lkg_score=true"
    (entry,) = server.ask(ROUTE + query).json()["results"]
    assert entry["test_metrics"][0]["lkg_score"] == 8
    assert server.ask("/api/v1/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "must be a mapping"),
        pytest.param("[" * 900 + "]" * 900, "over 50 levels", id="deep"),
        pytest.param("[" * 99_999, "over 50 levels", id="deeper"),
        (therocks_upload(test_result="FINE"), "results[0].test_result"),
        (therocks_upload(test_metrics=[]), "test_metrics is empty"),
        (therocks_upload(test_metrics=[{"score": float("nan")}]), "score is 'nan'"),
        (therocks_upload(test_start_time="noon"), "ISO 8601"),
        (therocks_upload(test_config={"test_name": "\ud800"}), "test_name cannot be read"),
        (therocks_upload(test_config={"verdict": "FAIL"}), "contradicts"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(server, body, cause):
    reply = server.ask(ROUTE, body)
    assert (reply.status, server.runs()) == (400, [])
    assert cause in reply.json()["error"]


def test_writing_needs_the_key(server, serve):
    for route in (ROUTE, "/api/v1/results", "/api/v1/accept"):
        assert server.ask(route, therocks_upload(), key="other").status == 401
    assert serve("open", key="").ask(ROUTE, therocks_upload(), key="").status == 403
    assert server.ask("/api/v1/accept", "{}").status == 400
    assert server.ask(ROUTE + "?limit=all").status == 400


def test_the_origin_reaches_the_server_and_its_page(server, send, make_run, machine):
    origin = Origin("c0ffee" * 6, "<i>caf\udce9", "77", "b1")
    send(api_of(server), replace(make_run(1), origin=origin, complete=False))
    assert json.loads(payload_of(make_run(1), machine, {}))["deployment_info"]["format"] == 1
    (entry,) = server.ask(ROUTE).json()["results"]
    assert (Origin(**entry["origin"]), entry["complete"]) == (
        replace(origin, branch="<i>caf\ufffd"),
        False,
    )
    page = server.ask("/").data.decode()
    assert page.count("commit c0ffeec0ffee, branch &lt;i&gt;caf\ufffd, CI run 77, build b1") == 2
    assert page.count("run run1 (incomplete)") == 2


def test_a_run_is_uploaded_only_when_it_can_gain_no_more(server, make_run, machine, tmp_path):
    run = replace(make_run(1, names="ab"), complete=False)
    with run_lock(tmp_path, run.id):
        for record in run.records:
            with open_history(tmp_path, write=True) as history:
                history.update(run, {record.series.name: [record]})
                history.queue(run.id, envelope_of(run, machine, {}))
            assert api_of(server).send_unsent(tmp_path) == 0
    assert [api_of(server).send_unsent(tmp_path) for _ in range(2)] == [1, 0]
    assert [entry["complete"] for entry in server.ask(ROUTE).json()["results"]] == [False] * 2


def test_damaged_uploads_are_taken_or_refused_and_spoil_no_page(tmp_path, make_run, machine):
    app = create_app(tmp_path, KEY, 200_000).test_client()
    uploads = [payload_of(make_run(day), machine, {}) for day in range(1, 30)]
    statuses = {
        app.post(ROUTE, data=body, headers={"Authorization": f"Bearer {KEY}"}).status_code
        for body in mutations([therocks_upload(), *uploads], 1, 200)
    }
    assert statuses == {200, 201, 400}
    assert {app.get(route).status_code for route in ("/", ROUTE, f"{ROUTE}?lkg_score=1")} == {200}


def test_a_broken_history_is_an_answer_too(server):
    server.folder.mkdir()
    (server.folder / "history.sqlite").write_text("not a database, but long enough to be read")
    reply = server.ask("/api/v1/health")
    assert reply.status == 500 and "history cannot be used" in reply.json()["error"]


def test_the_page(server, send, make_run):
    assert "No results yet" in server.ask("/").data.decode()
    markup = '"><script>alert(1)</script>'
    crashed = make_run(None, Outcome.FAILED, ["program"])
    names = [markup, "program/x", *map(str, range(60))]
    send(api_of(server), crashed, make_run(9, names=names), make_run(None, Outcome.FAILED, ["59"]))
    page = server.ask("/").data.decode()
    assert page.count("<script") == 1 and "<script>alert" not in page and "&lt;script&gt;" in page
    assert page.index("t/59") < page.index("t/0") and "t/program<" not in page
    assert server.ask("/?page=2").data.count(b"<article>") == 62 - page.count("<article>")
    assert server.ask("/?q=SCRIPT+gpu").data.count(b"<svg") == 1
