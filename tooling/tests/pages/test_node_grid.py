"""The grid and the matrix of a run with --each-gpu, in Chromium."""

import pytest

pytest.importorskip("selenium")

from rocmtest.model import Outcome, Result, Run
from rocmtest.reports.writing import write_all

_UNDER_ITS_HEADING = """return [...document.querySelectorAll(".grid td")].every(cell => {
    const heading = cell.closest("table").rows[0].cells[cell.cellIndex];
    const [a, b] = [cell, heading].map(each => each.getBoundingClientRect());
    return a.left == b.left && a.right == b.right })"""


def test_a_bad_cell_leads_to_its_failure(page, tmp_path, width):
    ids = [f"t.py::{name}@gpu{n}" for name in ("copy", "<sum>") for n in (0, 2, 10)]
    ids += [f"t.py::peer@gpu{pair}" for pair in ("0+2", "0+10", "2+10")]
    bad = {"t.py::<sum>@gpu2", "t.py::peer@gpu0+10"}
    results = [
        Result(test, Outcome.FAILED, test, "wrong") if test in bad else Result(test, Outcome.PASSED)
        for test in ids
    ]
    write_all(Run(0.0, 1.0, {}, tuple(results), 1), tmp_path, None)
    page.open(tmp_path / "report.html", width)
    assert [row.split() for row in page.texts("#by-gpu tbody tr")] == [
        ["<sum>", "ok", "FAIL", "ok"],
        ["copy", "ok", "ok", "ok"],
    ]
    assert page.texts(".matrix td") == ["-", "ok", "FAIL", "ok", "-", "ok", "FAIL", "ok", "-"]
    assert page.fits_the_screen() and page.ask(_UNDER_ITS_HEADING)
    assert page.texts(".suspect") == [
        "GPU 2 fails 1 test that passes elsewhere: <sum>",
        "The link between GPU 0 and GPU 10 fails 1 test that passes elsewhere: peer",
    ]
    page.find(".matrix .failed a").click()
    assert "peer@gpu0+10" in page.text("details:target")


def test_a_long_name_leaves_room_for_the_devices(page, tmp_path, width):
    outcomes = {"Gemm_" + "f32_" * 100: "pfp", "broken": "fff"}
    results = tuple(
        Result(f"t.py::{name}@gpu{gpu}", Outcome.PASSED if letter == "p" else Outcome.FAILED)
        for name, letters in outcomes.items()
        for gpu, letter in enumerate(letters)
    )
    write_all(Run(0.0, 1.0, {}, results, 1), tmp_path, None)
    page.open(tmp_path / "report.html", width)
    grid = page.find(".grid")
    assert grid.get_property("scrollWidth") == grid.get_property("clientWidth")
    assert page.ask(_UNDER_ITS_HEADING)
    assert [line[:18] for line in page.texts(".suspect")] == ["GPU 1 fails 1 test"]
