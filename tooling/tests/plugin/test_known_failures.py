"""Entries of rocmtest.toml that excuse tests, for Python tests and native ones alike."""

import json
import re
from xml.etree import ElementTree

import pytest

from ctest.trees import results_in, test, tree_of
from rocmtest.config.conditions import Place
from rocmtest.config.rules import read_rules
from rocmtest.errors import SchedulingError
from support import rocmtest, write_files

SCRIPTS = {
    "known": "false",
    "hanger": "touch started",
    "shaky": "false",
    "steady": "true",
    "second_time": "test -e once || { touch once; false; }",
    "variable": 'test "$WAVE" = 64',
}
PYTHON = "import subprocess\n" + "".join(
    f"def test_{name}(): subprocess.run({script!r}, shell=True, check=True)\n"
    for name, script in SCRIPTS.items()
)
RULES = """
[[tests]]
match = "known"
xfail = "issue 12 <open>"
os = "linux"
arch = ["gfx90a", "host"]
until = 2999-01-01
[[tests]]
match = "hanger"
skip = "hangs the machine"
[[tests]]
match = ["shaky", "steady"]
quarantine = "races"
[[tests]]
match = "second_time"
reruns = 1
[[tests]]
match = "variable"
env = { WAVE = 64 }
markers = ["nightly"]
"""


@pytest.fixture(params=["native", "python", "python in workers"])
def run_with(request, tmp_path):
    tree_of(tmp_path, *(test(f"test_{name}", script) for name, script in SCRIPTS.items()))
    write_files(tmp_path, {"test_it.py": PYTHON})
    words = {"native": ["--ctest=."], "python": ["test_it.py"]}
    words["python in workers"] = ["test_it.py", "-n", "2"]

    def run(rules, *arguments, expect):
        write_files(tmp_path, {"rocmtest.toml": rules})
        reports = ("--output-dir=out", "--junitxml=junit.xml")
        given = (*words[request.param], *reports, *arguments)
        shown = rocmtest("run", *given, cwd=tmp_path, expect=expect).stdout
        results = json.loads((tmp_path / "out/results.json").read_text())["results"]
        return shown, {each["id"].partition("::test_")[2]: each for each in results}

    return run


def test_what_is_excused_is_listed_in_every_report(run_with, tmp_path):
    shown, results = run_with(RULES, expect=0)
    assert {name: each["outcome"] for name, each in results.items()} == {
        "known": "xfailed",
        "hanger": "skipped",
        "shaky": "quarantined",
        **dict.fromkeys(["steady", "second_time", "variable"], "passed"),
    }
    assert not (tmp_path / "started").exists()
    assert "exit" in results["shaky"]["details"]
    merged = rocmtest("report", "merge", "out", cwd=tmp_path).stdout
    junit = ElementTree.parse(tmp_path / "junit.xml")
    skips = " ".join(each.get("message") for each in junit.iter("skipped"))
    page = (tmp_path / "out/report.html").read_text()
    for text in (shown, merged, skips, page):
        assert all(reason in text for reason in ("issue 12", "hangs the machine", "races"))
    assert "<open>" not in page
    assert re.search(r"(?i)excused.*\b3\b|\b3\b.*excused", shown)


def test_what_excuses_nothing(run_with):
    rules = """
        [[tests]]
        match = "steady"
        xfail = "issue 7"
        [[tests]]
        match = "known"
        xfail = "issue 8"
        until = 2020-01-31
        [[tests]]
        match = "shaky"
        skip = "issue 9"
        arch = "gfx11X"
        [[tests]]
        match = ["steady", "known", "shaky"]
        markers = ["nightly"]
    """
    shown, results = run_with(rules, "-m", "nightly", expect=1)
    assert [each["outcome"] for each in results.values()] == ["failed"] * 3
    assert re.search(r"remove .*rocmtest.toml, entry 1: issue 7", results["steady"]["message"])
    assert "entry 2 expired after 2020-01-31" in shown


def rule_with(folder, lines):
    write_files(folder, {"r.toml": f'[[tests]]\nmatch = "a"\n{lines}'})
    return read_rules(folder / "r.toml")[0]


@pytest.mark.parametrize(
    ("lines", "applies"),
    [
        ('arch = "gfx11X"', True),
        ('arch = "gfx110X-dgpu"', False),
        ('arch = "gfx115"', False),
        ('arch = ["gfx942", "GFX1151"]', True),
        ('os = "Windows"', False),
        ('rocm = "6.10"', True),
        ('rocm = "6.1"', False),
        ('rocm = ">=6.4, <7"', True),
        ('rocm = ">6.10"', False),
        ('rocm = "<=6.10"', True),
    ],
)
def test_conditions(tmp_path, lines, applies):
    conditions, place = (
        rule_with(tmp_path, lines).conditions,
        Place(["gfx1151"], "linux", (6, 10, 2)),
    )
    assert (conditions.fit_but_for_rocm(place) and conditions.fit_rocm(place.rocm)) == applies


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("xfail = true", "must be a reason in quotes"),
        ('skip = " "', "must give a reason"),
        ('skip = "a"\nxfail = "b"', "cannot be combined with"),
        ('arch = "MI300"', "give gfx942"),
        ("arch = []", "is empty"),
        ("rocm = 6.10", "in quotes"),
        ('rocm = "6.4-7"', "one version or a range"),
        ('until = "31/01/2027"', "give a day"),
        ('markers = ["skip"]', "see the keys"),
        ("batch = 0", "whole number from 1, or auto"),
        ('env = { "A=B" = 1 }', "cannot be an environment variable"),
    ],
)
def test_refusals(tmp_path, lines, cause):
    with pytest.raises(SchedulingError, match=f"entry 1: .*{cause}"):
        rule_with(tmp_path, lines)


@pytest.mark.parametrize("excuse", ["xfail", "quarantine"])
def test_failed_subtests_are_excused_but_not_a_teardown(tmp_path, excuse):
    python = """
        import pytest, unittest
        @pytest.fixture(scope="module")
        def leaky():
            yield
            raise RuntimeError("leak")
        def test_user(leaky): pass
        def test_known_checks(subtests):
            with subtests.test("a"): assert False
        class TestIt(unittest.TestCase):
            def test_known_too(self):
                with self.subTest("a"): self.fail()
        def test_known_last(): assert False
    """
    rules = f'[[tests]]\nmatch = ["known_", "tpyo"]\n{excuse} = "why"'
    write_files(tmp_path, {"test_it.py": python, "rocmtest.toml": rules})
    shown = rocmtest("run", "test_it.py", "--output-dir=out", cwd=tmp_path, expect=1).stdout
    outcomes = [each["outcome"] for each in results_in(tmp_path / "out").values()]
    excused = {"xfail": "xfailed", "quarantine": "quarantined"}[excuse]
    assert outcomes == ["passed", excused, excused, "error"]
    assert "RuntimeError: leak" in shown
    assert 'match = "tpyo" in' in shown
    rocmtest("run", "test_it.py", "-k", "known", cwd=tmp_path, expect=0)


def test_xfail_does_not_cover_a_missing_program(tmp_path):
    python = 'def test_absent(run_program): run_program(["/no/such/program"])'
    rules = '[[tests]]\nmatch = "absent"\nxfail = "rounding"'
    write_files(tmp_path, {"test_it.py": python, "rocmtest.toml": rules})
    tree_of(tmp_path, "add_test(absent /no/such/program)")
    shown = rocmtest("run", "--ctest=.", "test_it.py", cwd=tmp_path, expect=1).stdout
    assert "1 failed, 1 error" in shown
