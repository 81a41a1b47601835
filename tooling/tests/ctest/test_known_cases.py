"""Entries and comparisons reach the cases of a program that runs whole."""

import pytest

from catch2.compiled import VERSIONS, catch2_sample
from ctest.trees import direct, ours, tree_of
from gtest.running import run_cases
from support import rocmtest, write_files

#: Kokkos gives its tests the first of these.
UNWANTED = "  FAILED  ;said by S.Loud"
KNOWN = '[[tests]]\nmatch = "S.Known"\nxfail = "wrong rounding"\n'


@pytest.fixture
def whole(scripted, tmp_path):
    tree_of(tmp_path / "ct", direct("all", scripted, FAIL_REGULAR_EXPRESSION=UNWANTED))

    def run_whole(rules, cases, *arguments, expect):
        write_files(tmp_path, {"rocmtest.toml": rules})
        finished = run_cases(None, tmp_path, cases, "--ctest=ct", *arguments, expect=expect)
        finished.checks = {c["name"]: c["outcome"] for c in finished.results["all"]["checks"]}
        return finished

    return run_whole


@pytest.mark.measured
def test_each_sort_of_entry_reaches_a_case(whole):
    rules = KNOWN + '[[tests]]\nmatch = "S.Hangs$"\nskip = "it hangs"\n'
    finished = whole(rules, "S.A=pass S.Known=fail S.Hangs=crash", expect=0)
    assert finished.checks == {"S.Known": "xfailed", "S.Hangs": "skipped"}
    assert finished.outcomes == {"all": "xfailed"} and " fits no" not in finished.stdout
    rules = '[[tests]]\nmatch = "all::S.B"\nquarantine = "unsteady"\n'
    assert whole(rules, "S.A=pass S.B=fail", expect=0).outcomes == {"all": "quarantined"}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("S.New=fail", "failed: S.New"),
        ("S.Known2=pass", "S.Known2 passed"),
        ("S.Loud=say", "said by S.Loud"),
        ("S.Known2=exit", "ended early"),
        ("S.B=leak", "outside its cases"),
        ("S.B=exit-with-23", "exited with 23"),
    ],
)
def test_a_known_case_excuses_nothing_else(whole, other, cause):
    finished = whole(KNOWN, f"S.Known=fail {other}", expect=1)
    assert cause in finished.results["all"]["message"]


def test_a_comparison_names_a_newly_failing_case_of_an_excused_program(whole, tmp_path):
    rules = '[[tests]]\nmatch = "all$"\nxfail = "some fail"\n'
    whole(rules, "S.A=fail S.B=pass", expect=0)
    (tmp_path / "out").rename(tmp_path / "old")
    whole(rules, "S.A=fail S.B=fail", expect=0)
    shown = rocmtest("report", "compare", "old", "out", cwd=tmp_path, expect=1).stdout
    assert "all::S.B" in shown and "S.A" not in shown


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.measured
def test_the_cases_of_catch2(version, tmp_path, tmp_path_factory):
    program = catch2_sample(version, tmp_path_factory)
    tree = tree_of(tmp_path / "ct", direct("all", program, "passes,fails*"))
    for match, status in (("fails", 0), ("fails in a section", 1)):
        write_files(tmp_path, {"rocmtest.toml": f'[[tests]]\nmatch = "{match}"\nxfail = "known"'})
        message = ours(tree, expect=status).results["all"]["message"]
    assert message == "failed: fails"


def test_shard_flags_keep_a_test_whole(scripted, tmp_path):
    tree_of(tmp_path / "ct", direct("half", scripted, "--gtest_total_shards=2"))
    finished = run_cases(None, tmp_path, "S.A=pass S.B=pass", "--ctest=ct", "--batch=auto")
    assert list(finished.results) == ["half"]


@pytest.mark.parametrize(
    ("entry", "outcomes"),
    [
        ('match = "lib"\nxfail = "some fail"', {"lib": "xfailed"}),
        ('match = "lib$"\nskip = "it hangs"', {"lib": "skipped"}),
        ('ids = ["test_ctest.py::lib"]\nquarantine = "unsteady"', {"lib": "quarantined"}),
        ('match = "lib$"\nenv = { CASES = "S.A=pass" }', {"lib": "passed"}),
        ('match = "lib"\nquarantine = "unsteady"', {"S.A": "quarantined", "S.B": "passed"}),
        ('match = "lib::"\nxfail = "all fail"', {"S.A": "xfailed", "S.B": "failed"}),
    ],
)
def test_an_entry_for_a_whole_program_holds_in_a_batch(scripted, tmp_path, entry, outcomes):
    tree_of(tmp_path / "ct", direct("lib", scripted))
    write_files(tmp_path, {"rocmtest.toml": f"[[tests]]\n{entry}"})
    finished = run_cases(None, tmp_path, "S.A=fail S.B=pass", "--ctest=ct", "--batch=auto")
    assert finished.outcomes == outcomes
