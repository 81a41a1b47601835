"""A program that runs in a folder of the user's gets one of its own only when it needs one."""

from ctest.trees import ours, test, tree_of
from support import write_files


def test_a_silent_pass_leaves_no_folder_and_no_output_of_an_earlier_run(tmp_path):
    names = ("mended", "mine")
    others = test("prints", "echo hello"), test("fails", "exit 1")
    write_files(tmp_path, {"out/mine/notes.txt": "the user's"})
    tree = tree_of(tmp_path / "tree", *(test(name, "echo broken; exit 1") for name in names))
    before = ours(tree, expect=1).results
    assert all((tmp_path / before[name]["folder"] / "repeat.sh").exists() for name in names)
    results = ours(
        tree_of(tree, *(test(name, "true") for name in names), *others), expect=1
    ).results
    assert not any(results[name].get("folder") for name in names)
    assert not any((tmp_path / before[name]["folder"]).exists() for name in names)
    assert (tmp_path / "out/mine/notes.txt").read_text() == "the user's"
    assert (tmp_path / "out/prints/output.log").read_text() == "hello\n"
    assert (tmp_path / "out/fails/repeat.sh").exists()


def test_an_earlier_runs_output_is_gone_before_a_silent_test_starts(tmp_path):
    tree = tree_of(tmp_path / "tree", test("a", "echo broken; exit 1"))
    ours(tree, expect=1)
    assert (tmp_path / "out/a/output.log").exists()
    ours(tree_of(tree, test("a", "test ! -e ../out/a/output.log")), expect=0)
