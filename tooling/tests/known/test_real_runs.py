"""`rocmtest known` on real runs, which must be green afterwards."""

import json
import sys

import pytest

from ctest.trees import test as entry
from ctest.trees import tree_of
from support import rocmtest, write_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tests are shell scripts")


@pytest.fixture
def night(tmp_path):
    def outcomes(*words, expect, env=None):
        rocmtest("run", *words, "--output-dir=out", cwd=tmp_path, expect=expect, env=env)
        results = json.loads((tmp_path / "out/results.json").read_text())["results"]
        return {result["id"]: result["outcome"] for result in results}

    return outcomes


def test_native_failures_are_recorded_exactly_and_pruned_when_mended(tmp_path, known, night):
    bad = {"gemm": "exit 1", "a*": "exit 1", 'x::y "\\$': "exit 1", "crash": "kill -SEGV $$"}
    good = [entry(name, "echo fine") for name in ("dgemm", "gemm2", "ab")]
    hang = entry("hang", "sleep 9", TIMEOUT=0.2)
    tree_of(tmp_path / "build", *(entry(*each) for each in bad.items()), hang, *good)
    before = night("--ctest=build", expect=1)
    assert '+    "test_ctest.py::gemm",' in known("add", "out", "--reason", "new chip")
    text = (tmp_path / "rocmtest.toml").read_text()
    assert "Recorded 0" in known("add", "out", "--reason", "again")
    assert (tmp_path / "rocmtest.toml").read_text() == text
    after = night("--ctest=build", expect=0)
    assert after == {test: word.replace("failed", "xfailed") for test, word in before.items()}

    tree_of(tmp_path / "build", entry("gemm", "echo fine"), entry("a*", "exit 1"), *good)
    night("--ctest=build", "-k", "gemm", expect=1)
    assert "known prune" in known("add", "out", "--reason", "no", expect=1)
    assert "no longer exists" not in known("prune", "out")
    night("--ctest=build", expect=0)
    assert known("prune", "out").count("no longer exists") == 3
    assert (tmp_path / "rocmtest.toml").read_text() == (
        '[[tests]]\nxfail = "new chip"\narch = "host"\nos = "linux"\n'
        'ids = [\n    "test_ctest.py::a*",\n]\n'
    )


def test_python_failures(tmp_path, known, night):
    files = {
        "test_a.py": """
            import os, pytest
            def test_x(): assert 0
            def test_crash(): os._exit(3)
            def test_parts(subtests):
                with subtests.test("one"): assert 0
            """,
        "test_gone.py": "def test_x(): assert 0",
        "sub/my_test_a.py": "def test_x(): pass",
    }
    write_files(tmp_path, files)
    words = ("test_a.py", "sub/my_test_a.py", "-n1")
    night(*words, "test_gone.py", expect=1)
    assert "Recorded 4" in known("add", "out", "--reason", "bug 1")
    assert night(*words, expect=0)["sub/my_test_a.py::test_x"] == "passed"
    assert "nothing to remove" in known("prune", "out")
    (tmp_path / "test_gone.py").unlink()
    assert "test_gone.py::test_x (entry" in known("prune", "out")


def test_what_no_entry_can_excuse_is_named_and_not_recorded(tmp_path, known, night):
    setup = entry("setup", "exit 1", FIXTURES_SETUP="f")
    missing = "add_test(missing /no/such/program)\n"
    tree_of(tmp_path / "build", setup, entry("user", "true", FIXTURES_REQUIRED="f"), missing)
    night("--ctest=build", expect=1)
    recorded, left = known("add", "out", "--reason", "r", expect=1).split("still fail")
    assert "::setup" in recorded and "Recorded 1" in recorded
    assert "user:" in left and "missing:" in left


def test_what_fails_only_at_times_goes_into_quarantine(tmp_path, known, night, scripted):
    env = {"CASES": "A.Spoils=spoil A.Victim=victim A.Bad=fail"}
    words = ("--gtest", scripted, "--gtest-batch=9")
    night(*words, expect=1, env=env)
    known("add", "out", "--reason", "r")
    night(*words, expect=0, env=env)
    tree_of(tmp_path / "build", entry("flips", "rm once || { touch once; exit 1; }"))
    night("--ctest=build", "--repeat=2", expect=1)
    assert '+quarantine = "r"' in known("add", "out", "--reason", "r")
