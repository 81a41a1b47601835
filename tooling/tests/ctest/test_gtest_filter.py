"""--gtest-filter on the tests of a tree that cannot be split into their cases."""

import pytest

from ctest.trees import direct, ours, test, tree_of, verdicts

CASES = {"CASES": "A.Good=pass A.Bad=fail A.Slow=fail"}


@pytest.fixture
def tree(tmp_path, scripted):
    return tree_of(
        tmp_path / "tree",
        direct("skip code", scripted, SKIP_RETURN_CODE=77),
        direct("own filter", scripted, "--gtest_filter=*o*", FAIL_REGULAR_EXPRESSION="FAILED"),
        direct("only slow", scripted, "--gtest_filter=*Slow", SKIP_RETURN_CODE=77),
        direct("one case", scripted, "--gtest_filter=A.Slow"),
        test("script", f"{scripted} && true"),
        direct("unbuilt", "./absent"),
        test("plain", "false"),
        test("plain but Slow", "false"),
    )


def test_a_filter_that_excludes_drops_only_what_it_names(tree):
    results = ours(tree, "--gtest-filter=-*Slow*", env=CASES, expect=1).results
    failed = dict.fromkeys(["skip code", "script", "unbuilt", "plain"], "failed")
    assert verdicts(results) == failed | {"own filter": "passed"}
    for name in ("skip code", "script"):
        assert [check["name"] for check in results[name]["checks"]] == ["A.Bad"]


def test_a_filter_that_selects_reaches_into_whole_programs(tree):
    passed = dict.fromkeys(["skip code", "own filter", "script"], "passed")
    assert verdicts(ours(tree, "--gtest-filter=*Good", env=CASES).results) == passed | {
        "unbuilt": "failed"
    }
    assert verdicts(ours(tree, "--gtest-filter=B.*", env=CASES).results) == {
        "script": "skipped",
        "unbuilt": "failed",
    }


def test_a_verdict_that_may_be_about_any_case_keeps_them_all(tmp_path, scripted):
    tree = tree_of(tmp_path / "tree", direct("expected", scripted, WILL_FAIL="ON"))
    assert (
        "does not select cases within expected"
        in ours(tree, "--gtest-filter=*Good", env=CASES, expect=0).stdout
    )
