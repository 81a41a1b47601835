"""Where the history meets `rocmtest ctest` and shipping."""

import json
import sys

import pytest

from ctest.trees import test as entry
from ctest.trees import tree_of
from support import rocmtest, write_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tests are shell scripts")


def test_ctests_junit_file_is_the_same_run_as_its_results(tmp_path):
    def command(*words, expect=0):
        env = {"ROCMTEST_RESULTS_DIR": tmp_path / "results"}
        return rocmtest(*words, cwd=tmp_path, expect=expect, env=env).stdout

    tree_of(tmp_path / "build", entry("gemm", "test -e mended"))
    command("ctest", "--test-dir=build", "--output-junit=first.xml", expect=8)
    command("history", "add", "build")
    (tmp_path / "build/mended").touch()
    command("ctest", "--test-dir=build", "--output-junit=second.xml", "--record")
    command("history", "add", "build/second.xml", "--arch=host", "--os=linux")
    shown = json.loads(command("history", "show", "gemm", "--json"))
    assert [len(place["results"]) for place in shown["tests"]] == [2]


def test_a_shipped_suite_has_no_history_and_no_output_of_earlier_runs(tmp_path):
    write_files(tmp_path, {"suite/test_a.py": "def test_a(): assert 1", "suite/results/gold": "1"})
    suite, env = tmp_path / "suite", {"ROCMTEST_RESULTS_DIR": None}
    rocmtest("run", "test_a.py", "--record", "--output-dir=last-run", cwd=suite, env=env)
    assert (suite / "results/tests.sqlite").exists()
    rocmtest("install", "--pytest=suite", "--prefix=prefix", cwd=tmp_path)
    shipped = {path.name for path in (tmp_path / "prefix").rglob("*")}
    assert "gold" in shipped
    assert not shipped & {"tests.sqlite", "last-run"}
