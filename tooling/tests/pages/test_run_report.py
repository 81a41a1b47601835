"""report.html in Chromium."""

import shutil
import sys
from dataclasses import replace

import pytest

pytest.importorskip("selenium")
from selenium.webdriver import Keys

from pages.generated import large_run
from pages.reader import PHONE
from rocmtest.distribute.joining import join_runs
from rocmtest.model import Attempt, Outcome, Result, Run, Trend
from rocmtest.reports import html_failures
from rocmtest.reports.html import html_page
from rocmtest.reports.run_file import write_run
from rocmtest.reports.timeline import tracks
from support import run, wait_until, write_files

MARKUP = '</script><!--<img src=x onerror="document.title=1">'
NAMES = "#tests td:first-child"
SUITE = """
    import os, time, pytest

    def test_long_log(run_program):
        fault = r"printf '\\033[31mMemory access fault by GPU node-2\\033(B\\033[m\\n'"
        run_program(["sh", "-c", f"seq 400; {fault}; seq 400; exit 1"])

    @pytest.mark.gpu
    def test_crash():
        time.sleep(0.3)
        os._exit(3)

    @pytest.mark.parametrize("n", [1, 2])
    def test_same(n):
        print("\\033[1;32mgreen\\033[0m")
        raise RuntimeError("no device")

    @pytest.mark.xfail(reason="bug 12")
    def test_xfail(): assert 0

    @pytest.mark.xfail(reason="bug 13")
    def test_xpass(): pass

    def test_skip(): pytest.skip("needs a fan")
    """


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The folder of a real run, which is compared with one in which two tests passed."""
    folder = write_files(tmp_path_factory.mktemp("real"), {"test_a.py": SUITE})
    passed = (Result(f"test_a.py::test_{name}", Outcome.PASSED) for name in ("same[2]", "gone"))
    write_run(folder / "old.json", Run(0, 1, {"Python": "2.7"}, tuple(passed), 0))
    plugins = ("--disable-plugin-autoload", "-p", "xdist", "-p", "rocmtest.plugin")
    options = ("-n1", "--gpu-pool=3", "--output-dir=out", "--compare-with=old.json")
    finished = run(sys.executable, "-m", "pytest", *plugins, *options, cwd=folder, expect=1)
    (folder / "terminal").write_text(finished.stdout)
    return folder


@pytest.fixture
def show(page, tmp_path):
    def write_and_open(shown, **options):
        (tmp_path / "report.html").write_bytes(html_page(shown, tracks(shown), tmp_path))
        page.open(tmp_path / "report.html", **options)

    return write_and_open


def result(name, start, seconds, outcome=Outcome.PASSED, host="h", worker="slot0", gpu=""):
    return Result(name, outcome, attempts=(Attempt(start, seconds, host, worker, tuple(gpu)),))


def test_the_totals_are_the_terminals_and_lead_to_their_tests(page, real):
    page.open(real / "out/report.html")
    last_line = (real / "terminal").read_text().splitlines()[-1]
    counted = last_line.strip("= ").partition(" in ")[0].split(", ")
    assert sorted(page.texts(".totals a")) == sorted(counted) and "1 xpassed" in counted
    remarks = page.text(".remark")
    assert "needs a fan (1)\ntest_a.py::test_skip" in remarks
    assert "bug 12 (1)\ntest_a.py::test_xfail" in remarks
    page.follow("1 xpassed")
    wait_until(lambda: page.texts(NAMES) == ["test_a.py::test_xpass\nbug 13"], 30)


def test_a_failure_opens_at_its_fatal_line_and_links_to_its_log(page, real, tmp_path):
    page.open(shutil.copytree(real / "out", tmp_path / "moved #1") / "report.html")
    is_in_view = """const line = [...document.querySelectorAll("mark")]
        .find(mark => mark.textContent == "Memory access fault by GPU node-2");
        const [a, b] = [line, line.parentNode].map(each => each.getBoundingClientRect());
        return b.top < a.top && a.bottom < b.bottom && line.parentNode.scrollTop > 1000"""
    assert page.ask(is_in_view)
    assert page.texts(".cause > summary") == ["2 tests RuntimeError: no device"]
    assert "\ngreen" in page.text(".cause") and "\x1b" not in page.driver.page_source
    address = page.find(".links a:not(.own)").get_property("href")
    assert address == (tmp_path / "moved #1/test_long_log/output.log").as_uri()


def test_the_copied_command_repeats_the_failure_and_spares_the_report(page, real):
    page.open(real / "out/report.html")
    before = (real / "out/report.html").read_bytes()
    command = page.copied_by(page.find(".cause .command button"))
    repeated = run("sh", "-c", command, expect=1).stdout
    assert "1 failed in" in repeated and f"Report: {real}/out/repeat.out/report.html" in repeated
    assert (real / "out/report.html").read_bytes() == before


def test_a_crashed_worker_leaves_its_time_and_its_gpu(page, real):
    page.open(f"{(real / 'out/report.html').as_uri()}#gpu=GPU+3")
    name, outcome, duration, *place = page.texts("#tests td")
    assert name.startswith("test_a.py::test_crash") and float(duration.split()[0]) >= 0.3
    assert (outcome, place) == ("failed", ["gw0", "GPU 3"])
    assert page.find("[aria-label='GPU 3'] path.failed").rect["width"] > 3


def test_the_comparison_leads_to_the_new_failure(page, real):
    page.open(real / "out/report.html", PHONE)
    shown = page.text("#comparison")
    assert "Worse: 4 newly failing, 1 vanished" in shown and "test_a.py::test_gone" in shown
    assert "Python 2.7 -> 3." in shown and page.fits_the_screen()
    page.follow("test_same[2]")
    wait_until(lambda: page.text(":focus") == "test_a.py::test_same[2]", 30)
    assert "no device" in page.text(":target pre")


def test_searching_and_sorting_by_keyboard(page, show):
    results = (
        result("t10", 0, 3, worker="slot2", gpu="0"),
        result("t9", 0, 1, worker="slot10", gpu="1"),
        result("u1", 0, 2, Outcome.SKIPPED, worker="slot1"),
    )
    show(Run(0, 3, {}, results, 1, not_started=("a",)))
    assert page.texts(NAMES) == ["a", "u1", "t10", "t9"]
    page.press("/", "T", " gpu")
    assert page.texts(NAMES) == ["t10", "t9"]
    page.press(Keys.BACKSPACE * 5, Keys.TAB * 3)
    for key, expected in [
        (Keys.TAB, "a t9 t10 u1"),
        ("", "u1 t10 t9 a"),
        (Keys.TAB, "a u1 t10 t9"),
        (Keys.TAB, "t10 u1 t9 a"),
        (Keys.TAB, "u1 t10 t9 a"),
        (Keys.TAB, "t10 t9 u1 a"),
    ]:
        page.press(key, Keys.ENTER)
        assert page.texts(NAMES) == expected.split()
    page.find("[name=worker]").send_keys("slot10")
    page.driver.refresh()
    assert page.texts(NAMES) == ["t9"] and page.texts("[aria-sort]") == ["GPU"]


def test_shards_of_several_hosts_on_a_phone(page, tmp_path):
    one, two = (f"node{number}.{'a-long-domain.' * 8}example" for number in (1, 2))
    shards = [
        result("a", 0, 4, host=one, gpu="0"),
        result("b", 2, 8, host=one, gpu="0"),
        result("c", 0, 5, Outcome.FAILED, host=two, gpu="01"),
    ]
    for number, each in enumerate(shards, 1):
        logged = replace(each, details="why", folder=f"/elsewhere/{each.id}")
        shard = Run(0, 10, {}, (logged,), int(each.outcome.is_bad), (), (number, 3), tuple("abc"))
        write_files(tmp_path, {f"s{number}/{each.id}/output.log": ""})
        write_run(tmp_path / f"s{number}/results.json", shard)
    assert join_runs(sorted(tmp_path.glob("s?")), tmp_path / "all", print) == 1
    page.open(tmp_path / "all/report.html", PHONE)
    assert page.texts("#lanes > :is(h3, span)") == [
        *(one, "shard 1 slot0", "shard 2 slot0", "GPU 0"),
        *(two, "shard 3 slot0", "GPU 0", "GPU 1"),
    ]
    row, bar = (page.find(f"[aria-label='node2 GPU 1']{inner}") for inner in ("", " .failed"))
    assert row.rect["width"] > PHONE / 2 and page.fits_the_screen()
    assert bar.rect["width"] == pytest.approx(row.rect["width"] / 2, abs=2)
    page.click_at(row, 0.25)
    assert page.text("#chosen") == "failed c took 5.000 s from 0.000 s on node2 GPU 1"
    page.find("[aria-label='node1 GPU 0']").send_keys(Keys.RIGHT, Keys.RIGHT)
    assert page.text("#chosen") == "passed b took 8.000 s from 2.000 s on node1 GPU 0"
    assert page.find("#lanes rect").get_attribute("y") == "11"  # it shared the GPU with `a`
    assert page.find(".links a").get_property("href") == (tmp_path / "s3/c/output.log").as_uri()


def test_fifty_thousand_tests(page, show):
    show(large_run(50_000))
    assert page.ask("return document.querySelectorAll('*').length") < 3000
    page.find("#next").click()
    assert page.text("#range") == "101 to 200 of 50000"
    page.press("/", "/49999")
    assert page.texts(NAMES) == ["test_gtest.py::blas::Gemm49/Strided.Matches/49999"]
    colours = """const row = document.querySelector("#lanes svg"); row.scrollIntoView();
        const box = row.getBoundingClientRect();
        return Array.from({length: box.width}, (_, x) =>
            document.elementFromPoint(box.x + x + 0.5, box.y + 9).getAttribute("class"))"""
    drawn = page.ask(colours)
    assert drawn.count("passed") > 0.9 * len(drawn) and "failed" in drawn
    whole = page.text("#axis")
    page.click_at(page.find("#lanes svg"), (drawn.index("failed") + 1) / len(drawn))
    page.press("+")
    assert page.text("#chosen").startswith("failed ") and page.text("#axis") != whole


def test_every_cause_is_shown_when_there_is_no_room_for_every_failure(page, show, monkeypatch):
    monkeypatch.setattr(html_failures, "_MOST_SHOWN", 3)
    monkeypatch.setattr(html_failures, "_MOST_TEXT", 150)
    causes = [*["common"] * 8, "rare"]
    failed = (Result(f"t{n}", Outcome.FAILED, why, "", "x" * 99) for n, why in enumerate(causes))
    show(Run(0, 1, {}, tuple(failed), 1))
    assert page.texts("summary") == ["8 tests common", "t0", "t1", "t8 rare"]
    assert page.texts("pre") == ["x" * 99] * 2 and "6 more are listed" in page.text(".reason")
    assert len(page.texts(NAMES)) == 9


def test_the_regression_comes_first_and_its_runs_can_be_read(page, show):
    steady = Trend("steady", "GB/s", (5, 5), "PASS", 5, "H")
    slower = Trend("slower", "ms", (99, 100, 119.4), "FAIL", 100, "L")
    show(Run(0, 1, {}, (), 1, trends=(steady, slower)))
    assert page.texts("#trends article > p") == [
        "Regression: 119.4 ms, 19.4% above the baseline of 100 ms (worse)",
        "PASS 5 GB/s, level with the baseline of 5 GB/s",
    ]
    page.find(".chart svg").send_keys(Keys.HOME)
    assert page.texts(".readout")[0] == "2 before this run: 99 ms"


def test_markup_stays_text(page, show):
    attempt = Attempt(0, 1, MARKUP, MARKUP, (MARKUP,))
    texts = dict.fromkeys(("message", "output", "repeat", "stack", "kernel_log"), MARKUP)
    bad = Result(MARKUP, Outcome.FAILED, attempts=(attempt,), **texts)
    show(Run(0, 1, {MARKUP: MARKUP}, (bad, result("other", 0, 1)), 1))
    page.find("#lanes svg").send_keys(Keys.END)
    assert page.texts(".failure h4") == ["Stack", "Kernel log", "Output", "Repeat it with"]
    assert page.texts(".failure pre") == [MARKUP] * 4
    assert page.texts("#chosen a, #tests .detailed") == [MARKUP] * 2
    assert page.ask("return document.images.length") == 0


def test_failures_can_be_read_where_scripts_are_blocked(page, real):
    page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        page.open(real / "out/report.html")
        shown = page.text("body")
    finally:
        page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert "Memory access fault" in shown and "need JavaScript" in shown
