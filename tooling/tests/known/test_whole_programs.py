"""`rocmtest known` and `report compare` where one CTest test runs a program of several cases."""

import sys

import pytest

from ctest.trees import direct, tree_of
from rocmtest.history.nights import night as states
from rocmtest.history.nights.from_junit import read_junit
from rocmtest.history.nights.from_run import cell_of
from rocmtest.model import Origin
from rocmtest.reports.compare import compare
from rocmtest.reports.run_file import read_run
from support import rocmtest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tree is written for Linux")


@pytest.fixture
def night(tmp_path, scripted):
    tree_of(tmp_path / "build", direct("lib", scripted))

    def run(cases, *words, expect):
        words = "ctest", "--test-dir=build", "--output-dir=out", *words
        rocmtest(*words, cwd=tmp_path, expect=expect, env={"CASES": cases})

    return run


def test_only_the_failed_cases_are_recorded_and_each_is_pruned(tmp_path, known, night):
    night("S.A=fail S.B=fail S.C=pass", expect=8)
    known("add", "out", "--reason=new chip")
    night("S.A=fail S.B=fail S.C=pass", expect=0)
    night("S.A=fail S.B=fail S.C=pass", "--batch=auto", expect=0)
    night("S.A=fail S.B=fail S.C=fail", expect=8)

    night("S.A=pass S.B=fail S.C=pass", expect=8)
    text = (tmp_path / "rocmtest.toml").read_text()
    assert "known prune" in known("add", "out", "--reason=no", expect=1)
    assert (tmp_path / "rocmtest.toml").read_text() == text
    known("prune", "out")
    night("S.A=pass S.B=fail S.C=pass", expect=0)


@pytest.mark.parametrize("cases", ["S.A=fail", "S.A=fail S.B=crash"])
def test_a_test_of_one_case_and_a_crash_are_recorded_whole(tmp_path, known, night, cases):
    night(cases, expect=8)
    known("add", "out", "--reason=new chip")
    assert '"test_ctest.py::lib",' in (tmp_path / "rocmtest.toml").read_text()
    night(cases, expect=0)


def test_a_case_that_passes_in_another_run_is_quarantined(known, night):
    night("S.A=fail S.B=fail", expect=8)
    night("S.A=pass S.B=fail", "--output-dir=other", expect=8)
    known("add", "out", "other", "--reason=new chip")
    night("S.A=pass S.B=fail", expect=0)
    night("S.A=fail S.B=pass", expect=8)


@pytest.mark.parametrize(("excuse", "action"), [("xfail", "fail"), ("quarantine", "pass")])
def test_a_pattern_that_fits_only_a_case_is_not_gone(tmp_path, known, night, excuse, action):
    text = f'[[tests]]\nmatch = "S.A$"\n{excuse} = "why"\n'
    (tmp_path / "rocmtest.toml").write_text(text)
    night(f"S.A={action} S.B=pass", expect=0)
    known("prune", "out")
    assert (tmp_path / "rocmtest.toml").read_text() == text


@pytest.mark.parametrize(
    ("pattern", "stays"),
    [
        ("S.A$", True),
        ("lib::S.*A", True),
        ("test_ctest.py::l*S.A", True),
        ("test_ctest.py::other*", False),
        ("test_ctest.py::li$", False),
    ],
)
def test_a_pattern_stays_if_it_may_fit_an_unnamed_case(tmp_path, known, night, pattern, stays):
    (tmp_path / "rocmtest.toml").write_text(f'[[tests]]\nmatch = "{pattern}"\nxfail = "why"\n')
    night("S.A=skip S.B=pass", expect=0)
    assert f"{pattern} (entry 1)" in known("prune", "out")
    assert (pattern in (tmp_path / "rocmtest.toml").read_text()) == stays


def test_prune_names_a_case_that_its_passing_program_did_not(tmp_path, known, night):
    text = '[[tests]]\nids = ["test_ctest.py::lib::S.A"]\nxfail = "why"\n'
    (tmp_path / "rocmtest.toml").write_text(text)
    night("S.A=skip S.B=pass", expect=0)
    assert "lib::S.A" in known("prune", "out")
    assert (tmp_path / "rocmtest.toml").read_text() == text


@pytest.mark.parametrize(
    ("cases", "status"),
    [("S.A=fail S.B=pass", 8), ("S.A=skip S.B=pass", 0), ("S.A=crash S.B=fail S.C=pass", 8)],
)
def test_batching_a_program_changes_nothing(tmp_path, night, cases, status):
    night(cases, expect=status)
    night(cases, "--batch=auto", "--output-dir=batched", expect=status)
    runs = [read_run(tmp_path / name / "results.json") for name in ("out", "batched")]
    for found in (compare(*runs), compare(*reversed(runs))):
        assert (found.changes, found.added, found.still_failing) == ((), 0, bool(status))


def test_a_case_that_changes_is_found_whichever_run_was_batched(tmp_path, night):
    night("S.A=fail S.B=pass S.C=pass", expect=8)
    night("S.A=pass S.B=fail S.C=pass", "--batch=auto", "--output-dir=batched", expect=8)
    runs = [read_run(tmp_path / name / "results.json") for name in ("out", "batched")]
    for (old, new), kinds in ((runs, ["fix", "failure"]), (runs[::-1], ["failure", "fix"])):
        changes = [(change.kind, change.name[-3:]) for change in compare(old, new).changes]
        assert changes == list(zip(kinds, ["S.A", "S.B"], strict=True))


@pytest.mark.parametrize(
    ("cases", "state"),
    [
        ("S.A=pass S.B=pass", states.PASSED),
        ("S.A=pass S.B=fail", states.XFAILED),
        ("S.A=pass S.C=fail", states.FAILED),
        ("S.A=pass S.C=crash", states.FAILED),
    ],
)
def test_the_history_takes_a_mended_case_for_no_failure(tmp_path, night, cases, state):
    (tmp_path / "rocmtest.toml").write_text('[[tests]]\nmatch = ["S.A", "S.B"]\nxfail = "why"\n')
    night(cases, f"--output-junit={tmp_path}/ctest.xml", expect=8)
    (result,) = read_run(tmp_path / "out/results.json").results
    assert cell_of(result).state == state
    for name in ("ctest.xml", "out/junit.xml"):
        assert read_junit(tmp_path / name, states.Place(), Origin()).states == state
