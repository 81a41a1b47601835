from xml.etree import ElementTree

import pytest

from ctest.trees import ours, test, tree_of
from rocmtest.model import Attempt, Check, Excuse, Outcome, Result, Run
from rocmtest.reports.junit import junit_xml

ODD = "<a b=\"c\">&amp; ]]> 'd'\te\nf"
#: What junit-10.xsd of Jenkins' xUnit plugin allows in a case, with the required attributes.
ALLOWED = dict.fromkeys(["skipped", "error", "failure", "system-out", "system-err"], ())
ALLOWED |= dict.fromkeys(["rerunFailure", "flakyFailure"], ("type",))


def cases_of(*results, **more):
    return list(
        ElementTree.fromstring(junit_xml(Run(0, 1, {}, results, 1, **more))).iter("testcase")
    )


@pytest.mark.parametrize("outcome", [each for each in Outcome if each is not Outcome.UNKNOWN])
def test_a_case_with_every_fact_of_ours_is_valid_for_xunit(outcome):
    facts = {"doubt": ODD, "emulated": True, "runs": 3, "labels": ("quick", ODD), "kernel_log": ODD}
    facts |= {"checks": (Check("sum", Outcome.FAILED),), "excuse": Excuse("quarantine", ODD, "f")}
    attempts = (Attempt(0, 1, "host", "main", message=ODD),) * 2
    (case,) = cases_of(
        Result(f"t.py::it[{ODD}]", outcome, ODD, ODD, ODD, attempts=attempts, **facts)
    )
    assert case.attrib == {"classname": "t", "name": f"it[{ODD}]", "time": "2.000"} | {
        "group": f"quick;{ODD}"
    }
    assert all(child.attrib.keys() >= set(ALLOWED[child.tag]) for child in case)
    assert case.find("flakyFailure" if outcome is Outcome.PASSED else "rerunFailure") is not None
    said = case.findtext("system-out")
    assert said.startswith(ODD) and "check: sum: failed\n" in said and "gpu: emulated\n" in said


@pytest.mark.parametrize(
    ("own", "title", "name"),
    [
        ("a%3A%3Ab (2)", "a::b", "a::b (2)"),
        ("size (2)", "size (2)", "size (2)"),
        ("size (2) (3)", "size (2)", "size (2) (3)"),
        ("a (2)@gpu1", "a@gpu1", "a (2)@gpu1"),
        ("f(x)", "f(x)", "f(x)"),
    ],
)
def test_a_name_keeps_the_number_of_its_id(own, title, name):
    (case,) = cases_of(Result(f"test_ctest.py::{own}", Outcome.PASSED, title=title))
    assert (case.get("classname"), case.get("name")) == ("test_ctest", name)


def test_faults_and_unstarted_tests_are_cases():
    cases = cases_of(faults=("never ran: t.py::a[1]",), not_started=("dir/t.py::C::b", "dir/m.py"))
    assert [(each.get("classname"), each.get("name"), each[0].tag) for each in cases] == [
        ("run", "never ran: t.py::a[1]", "error"),
        ("dir.t.C", "b", "skipped"),
        ("", "dir.m", "skipped"),
    ]


def test_ctest_tests_of_one_name_stay_apart_and_have_their_labels(tmp_path):
    tree = tree_of(tmp_path / "tree", test("smoke", "false", LABELS="gpu;quick"), 'subdirs("y")\n')
    tree_of(tree / "y", test("smoke", "false"))
    ours(tree, expect=1)
    cases = list(ElementTree.parse(tmp_path / "out/junit.xml").iter("testcase"))
    assert [(each.get("name"), each.get("group")) for each in cases] == [
        ("smoke", "gpu;quick"),
        ("smoke (2)", None),
    ]
    assert "cmake_labels: gpu;quick" in cases[0].findtext("system-out")
