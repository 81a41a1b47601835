"""The links of report.html, and the browser's Back button, in Chromium."""

from dataclasses import replace

import pytest

pytest.importorskip("selenium")

from rocmtest.model import Outcome, Result, Run, Trend, name_for_id
from rocmtest.reports.compare import compare
from rocmtest.reports.writing import write_all
from support import wait_until

NAMES = "#tests td:first-child a"
AWKWARD = "std::vector<int> 1+1 & 50% #é"


@pytest.fixture
def publish(tmp_path):
    """Each night's report replaces the one before, as on a CI server."""

    def write(outcomes, old=None, **more):
        results = (
            Result(test, each, "why", "details") if each.is_bad else Result(test, each)
            for test, each in outcomes.items()
        )
        run = Run(0, 1, {}, tuple(results), 1)
        write_all(replace(run, comparison=old and compare(old, run), **more), tmp_path, None)
        return run

    write.address = (tmp_path / "report.html").as_uri()
    return write


def passing(count):
    return {f"t.py::test_{number}": Outcome.PASSED for number in range(count)}


def visit(page, address, width):
    page.open("about:blank")
    page.open(address, width)


def test_a_name_keeps_its_colons_and_its_link_outlasts_the_run(page, publish, width):
    test = f"test_catch2.py::lib::{name_for_id(AWKWARD)}"
    publish({test: Outcome.FAILED, **passing(3)})
    page.open(publish.address, width)
    page.press("/", "std::vector")
    assert page.texts(NAMES) == [f"test_catch2.py::lib::{AWKWARD}"]
    assert "%3A" not in page.text("body")
    link = page.find(".own").get_property("href")

    publish({"t.py::first": Outcome.FAILED, **passing(3), test: Outcome.FAILED})
    visit(page, link, width)
    assert AWKWARD in page.text(":focus") and page.fits_the_screen()
    publish({**passing(300), f"{test}2": Outcome.FAILED, test: Outcome.PASSED})
    visit(page, link, width)
    assert page.texts(NAMES) == [f"test_catch2.py::lib::{AWKWARD}"]
    of_the_pass = page.find(NAMES).get_property("href")
    publish({test: Outcome.FAILED})
    visit(page, of_the_pass, width)
    assert AWKWARD in page.text("summary:focus")
    publish(passing(3))
    visit(page, link, width)
    assert "has no test" in page.text("#named") and not page.texts(NAMES)
    page.follow("Show all tests")
    wait_until(lambda: len(page.texts(NAMES)) == 3, 30)


def test_the_link_of_a_fixed_test_finds_just_that_test(page, publish, width):
    old = publish({"t.py::test_1": Outcome.FAILED, "u.py": Outcome.ERROR})
    skipped = {f"t.py::test_1{number}": Outcome.SKIPPED for number in range(200)}
    publish({**skipped, "t.py::test_1": Outcome.PASSED, "u.py::test_a": Outcome.PASSED}, old)
    page.open(publish.address, width)
    for number, expected in [(1, "t.py::test_1"), (2, "u.py::test_a")]:
        page.find(f"#comparison li:nth-child({number}) a").click()
        wait_until(lambda expected=expected: page.texts(NAMES) == [expected], 30)


def test_back_returns_to_the_same_page_of_the_table_and_the_same_place(page, publish, width):
    publish({f"t.py::test_{number}": Outcome.FAILED for number in range(250)})
    page.open(publish.address, width)
    page.find("#next").click()
    link = page.find("#tests tr:nth-child(50) a")
    page.ask("arguments[0].scrollIntoView({block: 'center'})", link)
    place = "return document.querySelector('#tests tr:nth-child(50)').getBoundingClientRect().top"
    before = page.ask(place)
    link.click()
    wait_until(lambda: "test_149" in page.text("summary:focus"), 30)
    page.driver.back()
    wait_until(lambda: page.ask(place) == before, 30)
    page.open("about:blank", width)
    page.driver.back()
    wait_until(lambda: page.ask(place) == before, 30)
    assert page.text("#range") == "101 to 200 of 250"


def test_back_undoes_a_filter_and_its_link_works_a_second_time(page, publish, width):
    publish({"t.py::bad": Outcome.FAILED, **passing(150)})
    page.open(publish.address, width)
    for _ in range(2):
        page.ask("scrollTo(0, 0)")
        page.follow("150 passed")
        wait_until(lambda: page.ask("return scrollY") > 0, 30)
        assert page.text("#range") == "1 to 100 of 150"
    page.driver.back()
    wait_until(lambda: page.text("#range") == "1 to 100 of 151", 30)
    assert page.ask("return scrollY") == 0


def test_a_score_has_a_link(page, publish, width):
    trends = [Trend(f"hip/copy {n}", "ms", (1, 2), "PASS", 1, "L") for n in range(30)]
    publish({}, trends=tuple(trends))
    page.open(publish.address, width)
    link = page.find("#trends article:nth-child(2) a").get_property("href")
    publish({}, trends=tuple(reversed(trends)))
    visit(page, link, width)
    assert page.text(":focus") == "hip/copy 1" and page.ask("return scrollY") > 800
