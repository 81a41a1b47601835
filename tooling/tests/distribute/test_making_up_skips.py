"""A lost shard is made up although some of its tests skip."""

import sys

import pytest

from ctest.trees import test as entry
from ctest.trees import tree_of
from support import rocmtest


@pytest.mark.skipif(sys.platform == "win32", reason="the tests are shell scripts")
def test_a_test_that_no_shard_ran_may_skip(tmp_path):
    def command(*words, expect=0):
        return rocmtest(*words, cwd=tmp_path, expect=expect).stdout

    scripts = {"a": "echo fine", "b": "echo fine", "c": "exit 77", "d": "exit 77"}
    tree_of(tmp_path / "build", *(entry(*each, SKIP_RETURN_CODE=77) for each in scripts.items()))
    assert "1 skipped" in command("run", "--ctest=build", "--shard=1/2", "--output-dir=first")
    command("report", "merge", "first", "-o", "holed", expect=1)
    command("run", "--ctest=build", "--rerun-from=holed", "--output-dir=rest")
    assert "2 passed, 2 skipped" in command("report", "merge", "first", "rest", "-o", "whole")
