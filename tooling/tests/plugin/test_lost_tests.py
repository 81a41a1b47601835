"""A run cannot pass while a selected test has no result, or a worker died outside a test."""

import json

import pytest

from ctest.trees import test, tree_of

TWO = "def test_a(): pass\ndef test_b(): pass\n"


@pytest.fixture
def run(pytester, run_suite, monkeypatch):
    """With a CTest test that passes, so that the run is not simply empty."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    tree_of(pytester.path / "tree", test("native", "sleep 0.5"))

    def run(source, *arguments):
        pytester.makepyfile(test_it="import os, time, pytest\n" + source)
        finished = run_suite("test_it.py", "--ctest=tree", "--output-dir=out", *arguments)
        finished.stored = json.loads((pytester.path / "out/results.json").read_text())
        return finished

    return run


@pytest.mark.parametrize("mode", ["load", "loadfile"])
def test_workers_that_die_while_importing(run, mode):
    """The first, which collects with two GPUs, lives."""
    source = "if os.environ['PYTEST_XDIST_WORKER'] != 'gw0': os._exit(0)\n" + TWO
    words = "--gpu-pool=0,1", "--gpus=1", "--dist", mode, "--max-worker-restart=0"
    finished = run(source, "-n", "1", *words)
    assert finished.ret == 1 and finished.stored["not_started"] == ["test_it.py::test_b"]
    finished.stdout.fnmatch_lines(["*died before any test*", "1 test never started*"])


def test_a_worker_that_dies_in_a_fixture_kept_for_a_test_that_went_elsewhere(pytester, run):
    source = """
@pytest.fixture(scope="session", autouse=True)
def fatal():
    yield
    if os.path.exists(f"first.{os.getpid()}"): os._exit(0)

def test_a(): open(f"first.{os.getpid()}", "w").close(); wait_for("second")
def test_b(): open("second", "w").close()

def wait_for(name):
    while not os.path.exists(name): time.sleep(0.01)
"""
    finished = run(source, "-n", "3")
    assert finished.ret == 1
    finished.stdout.fnmatch_lines(["*died after test_it.py::test_a*"])


def test_a_test_that_is_running_when_xdist_gives_up_still_ends(run):
    source = """
def test_dies():
    while not os.path.exists("started"): time.sleep(0.01)
    os._exit(1)
def test_goes_on(): open("started", "w").close(); time.sleep(1)
@pytest.mark.parametrize("_", range(9))
def test_more(_): time.sleep(0.5)
"""
    finished = run(source, "-n", "3", "--max-worker-restart=0")
    outcomes = {result["id"]: result["outcome"] for result in finished.stored["results"]}
    assert finished.ret == 1 and outcomes["test_it.py::test_goes_on"] == "passed"
    assert finished.stored["not_started"] and "INTERNALERROR" not in finished.stdout.str()


def test_leaving_early_with_status_0(run):
    finished = run("def test_first(): pass\ndef test_leaves(): pytest.exit('enough', 0)\n" + TWO)
    assert finished.ret == 1 and "test_it.py::test_b" in finished.stored["not_started"]


def test_the_reports_count_what_was_left_out(pytester, run):
    finished = run("def test_bad(): assert 0\n" + TWO, "-x", "-k", "not test_a")
    assert finished.stored["not_started"] == ["test_it.py::test_b"]
    assert finished.stored["deselected"] == 1
    page, junit = ((pytester.path / "out" / f).read_text() for f in ("report.html", "junit.xml"))
    assert "1 never started" in page and "1 deselected" in page
    assert junit.count('message="it never started"') == 1


def test_a_grouped_test_is_not_taken_for_lost(run):
    """xdist 3.8 adds the group to its id, in the worker alone."""
    finished = run(
        "pytestmark = pytest.mark.xdist_group('g')\n" + TWO, "-n", "2", "--dist=loadgroup"
    )
    assert finished.ret == 0 and len(finished.stored["results"]) == 3
