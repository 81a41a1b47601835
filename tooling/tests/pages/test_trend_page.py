"""The server's page in Chromium."""

import shlex
import sys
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
from support import run, write_files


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


@pytest.fixture
def rocmtest_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environ = {"API_KEY": "key", "BENCHMARK_DB_URL": "", "ROCMTEST_RESULTS_DIR": "own"}
    return lambda command: CliRunner().invoke(cli, shlex.split(command)[1:], env=environ)


def statuses(page):
    pairs = zip(page.texts("article h2"), page.texts("article b"), strict=True)
    return [f"{name.removeprefix('t/')} {status}" for name, status in pairs]


def test_every_card_agrees_with_its_latest_run(page, serve, tmp_path, rocmtest_here, width):
    folder, address = tmp_path / "shared", serve("key")
    nights = {
        "returns": [100, 150, 100, 100, 100, 150],
        "too-large": [100, 150, 150, 150, 150, 950],
        "absent/x": [100, "gone", "gone", ..., ..., ...],
        "absent/y": [100] * 6,
        "crashes/x": [100, 100, 100, ..., ..., ...],
        "crashes": [..., ..., ..., None, None, None],
        "on-main": [100, 100, 100, 100, 100, 150],
        "unit": [100, 100, 100, 100, "5 s", 100],
        "command": [100, 100, 100, 100, ..., 100],
        "command|-n 2": [..., ..., ..., ..., None, ...],
        "program/x": [100, 100, 100, 100, ..., 100],
        "program|-n 2": [..., ..., ..., ..., None, ...],
    }
    add_nights(folder, nights)
    add_nights(folder, {"on-main|-n 2": [100] * 4, "unit": ["5 s"] * 4}, 30, branch="edit")
    assert rocmtest_here(f"rocmtest bench accept --server {address} --run night2").exit_code == 0
    page.open(address, width)
    assert statuses(page) == [
        *("crashes/x FAIL", "on-main FAIL", "returns FAIL", "too-large FAIL"),
        *("absent/y PASS", "command PASS", "program/x PASS", "unit PASS"),
        *("absent/x RETIRED", "on-main ASIDE", "command EDITED", "program EDITED"),
    ]
    crashes, _, returns, too_large, _, _, _, unit, *_ = page.texts("article")
    assert "SIGSEGV" in crashes and "PASS 100 ms" in unit and page.fits_the_screen()
    assert "bench accept" in returns and "bench accept" not in too_large
    refused = rocmtest_here(f"rocmtest bench accept --server {address} t/too-large")
    assert refused.exit_code == 1 and "above its maximum" in refused.output


def test_a_removed_benchmark_can_be_cleared(page, serve, tmp_path, rocmtest_here, width):
    add_nights(tmp_path / "shared", {"a": [None, ...], "b": [100, 100]})
    page.open(serve("key"), width)
    assert statuses(page) == ["a FAIL", "b PASS"]
    assert "Accepted t/a as gone" in rocmtest_here(page.text(".command pre")).output
    page.driver.refresh()
    assert statuses(page) == ["b PASS", "a RETIRED"]
    add_nights(tmp_path / "shared", {"a": [None]}, 3)
    page.driver.refresh()
    assert statuses(page) == ["a FAIL", "b PASS"]


def test_the_link_of_a_score_has_every_run_and_outlasts_edits(page, serve, tmp_path, width):
    name = "a&b #1+[2]"
    add_nights(tmp_path / "shared", {name: [None, *[100] * 209], "other": [100] * 210})
    page.open(serve("key"), width)
    assert page.texts(".runs summary")[0] == "The latest 60 runs of 210"
    page.follow("See all 210 runs")
    link = page.driver.current_url
    assert len(page.texts(".runs li")) == 200 and page.fits_the_screen()
    page.follow("Earlier runs")
    assert len(page.texts(".runs li")) == 10 and "SIGSEGV" in page.texts(".runs li")[-1]
    add_nights(tmp_path / "shared", {f"{name}|-n 2": ["5 s", 150]}, 211)
    page.open(link, width)
    assert statuses(page) == [f"{name} {status}" for status in ("FAIL", "EDITED", "EDITED")]
    assert page.text(".command .server") == link.partition("/score")[0]


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmark is a shell script")
@pytest.mark.parametrize("key", ["key", ""])
def test_the_empty_page_says_how_to_fill_it(page, serve, tmp_path, key):
    page.open(serve(key), PHONE)
    config, command = page.texts("#start pre")
    assert page.fits_the_screen()
    write_files(tmp_path, {"config.yml": config, "saxpy": "#!/bin/sh\necho took 12 ms"})
    environ = {"API_KEY": key, "ROCMTEST_RESULTS_DIR": "own" if key else "shared"}
    run("sh", "-c", command, env=environ, cwd=tmp_path)
    page.driver.refresh()
    assert statuses(page) == ["custom/saxpy UNKNOWN"]


def test_the_copied_command_accepts_on_the_server(page, serve, tmp_path, rocmtest_here):
    name = "it's <b>[1]"
    add_nights(tmp_path / "shared", {name: [100, 119.4], "it's <b>1": [100, 150]})
    address = serve("key")
    page.open(f"{address}/?q=[1]", PHONE)
    assert page.texts("h2") == [f"t/{name}"] and page.fits_the_screen()
    assert "FAIL 119.4 ms, 19.4% above the baseline of 100 ms (worse)" in page.text("article")
    page.find("[name=q]").clear()
    accepted = rocmtest_here(page.copied_by(page.find(".command button")))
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
    crash += ": could not run: killed by SIGSEGV"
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
