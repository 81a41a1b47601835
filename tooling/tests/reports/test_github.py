import re
from urllib.parse import unquote

import pytest

from ctest.trees import ours, test, tree_of
from rocmtest.model import Outcome, Result, Run
from rocmtest.reports.annotations import annotations
from rocmtest.reports.github import tell_github
from rocmtest.reports.places import place_of
from support import rocmtest, write_files


def errors_in(text):
    """As GitHub's runner reads them."""
    found = []
    for head, message in re.findall(r"(?m)^::error (.*?)::(.*)$", text):
        pairs = (pair.split("=", 1) for pair in head.split(","))
        found.append({name: unquote(value) for name, value in pairs} | {"": unquote(message)})
    return found


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    folder = write_files(tmp_path / "my work", {"src/sum.cpp": "", "CMakeLists.txt": "", "x.h": ""})
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(folder))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return folder


def test_a_run_and_a_merge_tell_of_each_cause(workspace):
    fails = f"echo '{workspace}/src/sum.cpp:12: Failure\nExpected 100%'; exit 1"
    tests = [test("a::one,1", fails), test("two", fails), test("fine", "true")]
    shown = ours(tree_of(workspace / "build", *tests), expect=1).stdout
    merged = rocmtest("report", "merge", "out", expect=1).stdout
    for (error,) in map(errors_in, (shown, merged)):
        assert (error["file"], error["line"]) == ("src/sum.cpp", "12")
        assert error["title"] == "a::one,1 and 1 more" and "100%" in error[""]
    summary = (workspace.parent / "summary.md").read_text()
    assert summary.count("1 passed, 2 failed") == summary.count("| 2 | sum.cpp:12: Failure") == 2


def test_a_python_test_through_pytests_door(workspace):
    write_files(workspace, {"tests/test_it.py": "def test_it():\n    x = 1\n    assert x == 2\n"})
    (error,) = errors_in(rocmtest("run", "tests", expect=1).stdout)
    assert (error["file"], error["line"]) == ("tests/test_it.py", "3")


def test_a_pass_has_a_summary_and_no_annotation(workspace):
    assert not errors_in(ours(tree_of(workspace / "build", test("it", "true")), expect=0).stdout)
    assert "passes: 1 passed" in (workspace.parent / "summary.md").read_text()


@pytest.mark.parametrize(
    ("texts", "line"),
    [
        ({"details": "../src/sum.cpp:7: FAILED:"}, 7),
        ({"details": r"D:\a\other\src\sum.cpp(7): error: no"}, 7),
        ({"output": "/elsewhere/src/sum.cpp:5: ran\nt: /elsewhere/src/sum.cpp:7: Assertion"}, 7),
        ({"stack": "#0 abort () at /usr/include/x.h:3\n#1 add () at WORK/src/sum.cpp:7"}, 7),
        ({"message": "sum.cpp:7: Failure", "output": "x.h:2: error\nsrc/sum.cpp:7: Failure"}, 7),
        ({"details": "exited with 1\ndeclared at WORK/src/sum.cpp:7"}, 7),
        ({"details": "declared at WORK/CMakeLists.txt:2", "output": "src/sum.cpp:7: error"}, 7),
        ({"details": f"/etc/hosts:1 gone.cpp:3 ../summary.md:1 {'a.' * 30_000}"}, None),
    ],
)
def test_the_place_of_a_failure(workspace, texts, line):
    (workspace.parent / "summary.md").touch()
    texts = {name: text.replace("WORK", str(workspace)) for name, text in texts.items()}
    assert place_of(Result("t", Outcome.FAILED, **texts), workspace) == (
        line and ("src/sum.cpp", line)
    )


def test_a_repository_in_a_folder_of_the_workspace(workspace):
    (workspace / "src/.git").mkdir()
    assert place_of(Result("t", Outcome.FAILED, "src/sum.cpp:7: no"), workspace).path == "sum.cpp"


def test_the_limits_of_github_hold_and_output_stays_text(tmp_path):
    text = "```\n</details>\r::error::x\n" * 2000
    results = (Result(f"t{n}<b>", Outcome.FAILED, f"<i>|{n}", text, text) for n in range(500))
    run, file = Run(0, 1, {}, tuple(results), 1, faults=("lost",)), tmp_path / "summary.md"
    lines = list(annotations(run, {}))
    errors = errors_in("\n".join(lines))
    assert len(errors) == len("\n".join(lines).splitlines()) < 10
    assert max(len(each[""]) for each in errors) <= 4096 and "493 more" in errors[-1]["title"]
    for _ in range(5):
        assert tell_github(run, {"GITHUB_STEP_SUMMARY": str(file)}) == []
    assert 1_000_000 < file.stat().st_size <= 1 << 20
    markup = [line for line in file.read_text().splitlines() if not line.startswith("    ")]
    assert (
        not re.search(r"```|<[bi]>", "\n".join(markup)) and "| 450 | 450 more causes | |" in markup
    )
    assert tell_github(run, {"GITHUB_STEP_SUMMARY": str(tmp_path)})
