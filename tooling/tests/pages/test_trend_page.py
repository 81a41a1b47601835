"""The server's page in Chromium."""

import shlex
import threading
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

pytest.importorskip("selenium")
pytest.importorskip("flask")
from selenium.webdriver import Keys
from werkzeug.serving import make_server

from history.nights import add_nights
from pages.reader import PHONE
from rocmtest.cli._commands import cli
from rocmtest.history.server import create_app


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(key):
            app = create_app(tmp_path / "shared", key, 10_000)
            server = make_server("127.0.0.1", 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.server_close)
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}"

        yield start


def test_the_copied_command_accepts_on_the_server(page, serve, tmp_path, monkeypatch):
    name = "it's <b>[1]"
    add_nights(tmp_path / "shared", {name: [100, 119.4], "it's <b>1": [100, 150]})
    address = serve("key")
    page.open(f"{address}/?q=[1]", PHONE)
    assert page.texts("h2") == [f"t/{name}"] and page.fits_the_screen()
    assert "FAIL 119.4 ms, 19.4% above the baseline of 100 ms (worse)" in page.text("article")
    page.find("[name=q]").clear()
    command = shlex.split(page.copied_by(page.find(".command button")))
    monkeypatch.chdir(tmp_path)
    accepted = CliRunner().invoke(cli, command[1:], env={"API_KEY": "key", "BENCHMARK_DB_URL": ""})
    assert accepted.output == f"Accepted t/{name} at 119.4 ms (gpu) on the server\n"
    page.open(address)
    assert page.texts("header b") == ["1 FAIL", "1 ACCEPTED"]
    assert "bench accept" not in page.texts("article")[1]


def test_each_night_can_be_read_and_a_crash_leaves_a_mark(page, serve, tmp_path):
    add_nights(tmp_path / "shared", {"a": [100, None, 98]})
    page.open(serve("key"))
    assert "PASS 98 ms, 2% below the baseline of 100 ms (better)" in page.text("article")
    assert page.find(".scoreless").is_displayed()
    page.find(".chart svg").send_keys(Keys.LEFT)
    crash = "1970-01-03 00:00 UTC: no score, FAIL, commit c0ffee2, CI run 72, run night2"
    assert page.text(".readout") == crash
    page.click_at(page.find(".chart svg"), 0.2)
    assert page.text(".readout").startswith("1970-01-02 00:00 UTC: 100 ms, PASS, commit c0ffee1")
    page.find(".chart summary").click()
    assert page.texts(".chart li")[1] == crash


def test_errors_are_pages_and_a_server_without_a_key_says_so(page, serve, tmp_path):
    address = serve("")
    for route, cause in [("/?page=x", "page is 'x'"), ("/nowhere", "not found")]:
        page.open(address + route)
        assert page.text("h1").startswith("Error 4") and cause in page.text("p")
    page.follow("Benchmark trends")
    assert "read-only" in page.text("body") and "BENCHMARK_DB_URL" not in page.text("body")
    add_nights(tmp_path / "shared", {"a": [100, 150]})
    page.open(address)
    assert page.text(".command pre") == "rocmtest bench accept t/a --run night2"
