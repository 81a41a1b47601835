"""The grid and the matrix of a run with --each-gpu, in Chromium."""

import pytest

pytest.importorskip("selenium")

from pages.reader import PHONE
from rocmtest.model import Outcome, Result, Run
from rocmtest.reports.writing import write_all


def test_a_bad_cell_leads_to_its_failure(page, tmp_path):
    ids = [f"t.py::{name}@gpu{n}" for name in ("copy", "<sum>") for n in (0, 2, 10)]
    ids += [f"t.py::peer@gpu{pair}" for pair in ("0+2", "0+10", "2+10")]
    bad = {"t.py::<sum>@gpu2", "t.py::peer@gpu0+10"}
    results = [
        Result(test, Outcome.FAILED, test, "wrong") if test in bad else Result(test, Outcome.PASSED)
        for test in ids
    ]
    write_all(Run(0.0, 1.0, {}, tuple(results), 1), tmp_path, None)
    page.open(tmp_path / "report.html", PHONE)
    assert [row.split() for row in page.texts("#by-gpu tbody tr")] == [
        ["<sum>", "ok", "FAIL", "ok"],
        ["copy", "ok", "ok", "ok"],
    ]
    assert page.texts(".matrix td") == ["-", "ok", "FAIL", "ok", "-", "ok", "FAIL", "ok", "-"]
    assert page.fits_the_screen()
    page.find(".matrix a").click()
    assert "peer@gpu0+10" in page.text("details:target")
