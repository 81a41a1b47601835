"""The output folder of a run is often copied to another machine before it is merged."""

from ctest.trees import ours, test, tree_of
from support import rocmtest


def test_a_merge_links_to_the_log_of_a_flaky_tests_first_attempt(tmp_path):
    tree = tree_of(tmp_path / "tree", test("flaky", "echo trying; ! mkdir once"))
    ours(tree, "--reruns=1", expect=0)
    (tmp_path / "out").rename(tmp_path / "downloaded")
    rocmtest("report", "merge", "downloaded", "-o", "merged", cwd=tmp_path)
    assert "../downloaded/flaky/output.log" in (tmp_path / "merged/report.html").read_text()
