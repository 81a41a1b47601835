"""Tests that have one name in CTest must still have ids of their own."""

from ctest.trees import ours, test, tree_of
from endings.live import stored


def test_a_repeated_name_does_not_take_the_id_of_another_test(tmp_path):
    tests = [test("a", "true"), test("a", "false"), test("a (2)", "true"), test("a", "true")]
    ours(tree_of(tmp_path / "tree", *tests), expect=1)
    results = stored(tmp_path / "out")["results"]
    outcomes = {each["id"].partition("::")[2]: each["outcome"] for each in results}
    assert outcomes == {"a": "passed", "a (3)": "failed", "a (2)": "passed", "a (4)": "passed"}
