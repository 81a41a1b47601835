"""The server's pages of tests in Chromium."""

import shlex

import pytest
from click.testing import CliRunner

pytest.importorskip("selenium")
pytest.importorskip("flask")
from selenium.webdriver import Keys
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from history_of_tests.served import serving
from history_of_tests.stories import GFX90A, night, run_of, saved, tell
from pages.reader import PHONE
from rocmtest.cli._commands import cli
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.store import open_store
from rocmtest.model import Origin
from support import wait_until

ODD = "std::vector<b> & a/../b?c=1#d %41 " + "long" * 40
at_both_widths = pytest.mark.parametrize("width", [PHONE, 1100])


@pytest.fixture
def address(tmp_path):
    """The server is behind a proxy, under a path of its own."""
    creep = [1.0, 1.0, 1.0, 1.27, 1.61, 2.05, 2.6]
    tell(tmp_path, {ODD: "pppffff", "chance": "pfppfpp", "creep": creep, "fine": "p" * 7})
    tell(tmp_path, {ODD: "p" * 7, "chance": "p" * 7, "fine": "p" * 7}, place=GFX90A)
    with serving(
        tmp_path, around=lambda app: DispatcherMiddleware(NotFound(), {"/ci": app})
    ) as url:
        yield f"{url}/ci"


def fits(page, width):
    return page.ask("return document.documentElement.scrollWidth") <= width


@at_both_widths
def test_each_list_has_only_its_own_tests(page, address, width):
    page.open(f"{address}/tests", width)
    lists = {"Failing": [ODD], "Flaky": ["chance"], "Slower": ["creep"], "Matrix": [ODD, "chance"]}
    for title, names in lists.items():
        page.follow(title)
        assert page.texts("td:first-child a") == names and fits(page, width)
    page.follow("Benchmarks")
    page.follow("Tests")
    assert page.texts("td")[1:] == ["gfx942/linux", "4", "c2 (2027-01-03)", "c3 (2027-01-04)"]


@at_both_widths
def test_an_outcome_in_the_matrix_is_under_or_beside_its_place(page, address, width):
    page.open(f"{address}/tests/matrix", width)
    labelled = """const cells = document.querySelectorAll("tbody tr:first-child td + td");
    return [...cells].map(cell => {
        const left = e => e.getBoundingClientRect().left;
        const above = [...document.querySelectorAll("th")].find(
            head => head.checkVisibility() && left(head) == left(cell));
        return [above?.innerText ?? getComputedStyle(cell, "::before").content, cell.innerText];
    })"""
    found = {label.strip('" '): word for label, word in page.ask(labelled)}
    assert found == {"gfx90a/linux": "passed", "gfx942/linux": "failing"}


@at_both_widths
def test_a_tests_nights_can_be_read(page, address, width):
    page.open(f"{address}/tests/failing", width)
    page.follow("std::vector")
    assert page.text("h1") == ODD and fits(page, width)
    assert page.texts("h2") == ["gfx90a/linux: passed", "gfx942/linux: failing"]
    assert page.texts("section:nth-of-type(2) td b") == ["failed"] * 4 + ["passed"] * 3
    page.open(f"{address}/tests/test?name=creep", width)
    assert "from 1 s to 2.6 s" in page.text("section")
    page.find(".chart svg").send_keys(Keys.LEFT)
    assert page.text(".readout") == "c5 (2027-01-06): passed, 2.05 s"


def test_the_link_to_a_failure_outlasts_later_runs_and_the_test(page, address, tmp_path):
    page.open(f"{address}/tests/failing")
    page.follow("c3")
    link, shown = page.driver.current_url, page.text(".result")
    assert "wrong on night 3" in shown
    with open_store(tmp_path, write=True) as store:
        for number in (-1, *range(7, 130)):
            states = {"added": "p", "fine": "p", ODD: "p" if number < 120 else " "}
            add(store, night(number, states))
    page.open(link, PHONE)
    assert page.text(".result") == shown and fits(page, PHONE)
    page.follow("Older results")
    assert len(page.texts("tbody tr")) == 121


def test_long_lists_have_pages_and_a_filter(page, tmp_path):
    tell(tmp_path, {f"t::{n:03}": "pf" for n in range(250)})
    with serving(tmp_path) as url:
        page.open(f"{url}/tests/failing", PHONE)
        page.follow("Next")
        assert page.texts("td:first-child a") == [f"t::{n}" for n in range(200, 250)]
        page.find("[name=q]").send_keys("T::12")
        page.find("form button").click()
        wait_until(lambda: "q=" in page.driver.current_url)
        assert len(page.texts("tbody tr")) == 10
        for route, cause in [("test?name=nope", "nope"), ("test?name=t::001&run=9", "run 9")]:
            page.open(f"{url}/tests/{route}")
            assert "404" in page.text("h1") and cause in page.text("p")


def test_the_command_on_the_empty_page_fills_it(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "DIR", run_of(0, {"a": "failed"}, origin=Origin("c0", "main", "elsewhere")))
    with serving(tmp_path / "shared") as url:
        page.open(f"{url}/tests/failing", PHONE)
        command = shlex.split(page.copied_by(page.find(".command button")))
        environ = {"BENCHMARK_DB_URL": url, "API_KEY": "key"}
        assert CliRunner().invoke(cli, command[1:], env=environ).exit_code == 0
        page.open(f"{url}/tests/failing")
        assert page.texts("td:first-child a") == ["a"]
