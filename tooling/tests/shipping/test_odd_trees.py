"""Trees and mistakes that need no .pyz: the suite is written by itself, and `--ctest` runs it."""

import shutil
from pathlib import Path

import pytest

from ctest.trees import direct, ours, test, tree_of, verdicts
from rocmtest.config.settings import Settings
from rocmtest.kinds.ctest.shipping import ship_ctest
from rocmtest.workspace.shipping.paths import Mentions
from rocmtest.workspace.shipping.request import Request
from support import rocmtest, run, write_files


def ship(tree, destination):
    shipment = ship_ctest(tree, Request("odd"), Settings.read())
    shipment.write_into(destination)
    shutil.rmtree(tree)
    return "\n".join(shipment.warnings())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/src /src/a -I/src/b x=/src:/src/c", "/new /new/a -I/new/b x=/new:/new/c"),
        ("file:///src/a ${X:-/src} in /src.", "file:///new/a ${X:-/new} in /new."),
        ("/usr/src /srcs /src-b /src.old ../src ${X}/src /a-b/src", None),
    ],
)
def test_only_whole_paths_are_replaced(text, expected):
    assert Mentions(["/src"]).replaced(text, {"/src": "/new"}) == (expected or text)


def test_batches_and_the_test_machines_variables(scripted, tmp_path, monkeypatch):
    tree = tmp_path / "tree"
    cases = direct("unit", tree / "unit", ENVIRONMENT="CASES=A.One=pass A.Two=fail")
    extend = f'set(ENV{{PLACES}} "{tree}/data:$ENV{{PLACES}}")\n'
    check = test("places", 'test -d "${PLACES%:*}" && test "${PLACES#*:}" = /there')
    write_files(tree_of(tree, extend, cases, check), {"data/file": ""})
    shutil.copy(scripted, tree / "unit")
    monkeypatch.setenv("PLACES", "/here")
    ship(tree, tmp_path / "suite")
    found = ours(tmp_path / "suite", "--gtest-batch=2", env={"PLACES": "/there"}).results
    assert sorted(verdicts(found).values()) == ["failed", "passed", "passed"]
    assert verdicts(found)["places"] == "passed"


def test_a_search_path_too_short_to_replace(tmp_path):
    tree = tmp_path / "t"
    deep = tree.joinpath(*"d" * len(str(tree)))
    write_files(tree, {"a.c": "int a(void) { return 0; }", "m.c": "int a(); int main() { a(); }"})
    deep.mkdir(parents=True)
    run("cc", "-shared", "-fPIC", "a.c", "-o", "liba.so", cwd=tree)
    run("cc", "m.c", "-L.", "-la", f"-Wl,-rpath,{tree}", "-o", deep / "m", cwd=tree)
    ship(tree_of(tree, direct("m", deep / "m", ENVIRONMENT="LD_LIBRARY_PATH=/x")), tmp_path / "s")
    assert verdicts(ours(tmp_path / "s").results) == {"m": "passed"}


def test_what_lies_outside_is_listed_and_a_missing_tool_meets_no_will_fail(tmp_path):
    outside = write_files(tmp_path / "outside", {"tool": "#!/bin/sh\nexit 1\n", "data": ""})
    tests = direct("a", outside / "tool", WILL_FAIL="ON"), test("b", f"cat {outside}/data")
    assert f"{outside}/data" in ship(tree_of(tmp_path / "tree", *tests), tmp_path / "suite")
    (outside / "tool").unlink()
    found = ours(tmp_path / "suite", expect=1).results
    assert found["a"]["outcome"] == "error" and found["b"]["outcome"] == "passed"


@pytest.mark.parametrize(("folder", "is_lost"), [(".", True), ("inner", False)])
def test_only_a_build_of_the_tree_itself_cannot_be_shipped(tmp_path, folder, is_lost):
    tree = write_files(tmp_path / "tree", {"builder": "#!/bin/sh\n", "inner/CMakeFiles/x": ""})
    tree_of(tree, direct("a", tree / "builder", "--build", folder))
    ship(tree, tmp_path / "suite")
    assert ours(tmp_path / "suite").results["a"]["outcome"] == ("error" if is_lost else "passed")


def test_a_machine_on_which_no_test_can_run_is_refused(tmp_path):
    tool = write_files(tmp_path, {"launcher": "#!/bin/sh\n"}) / "launcher"
    ship(tree_of(tmp_path / "tree", direct("a", tool), direct("b", tool)), tmp_path / "suite")
    tool.unlink()
    said = rocmtest("run", "--ctest=suite", "--output-dir=out", cwd=tmp_path, expect=4).stdout
    assert said.count(str(tool)) == 1


def test_a_prefix_that_has_changed_is_refused(tmp_path):
    ship(write_files(tree_of(tmp_path / "t", test("a", "cat x")), {"x": "1"}), tmp_path / "suite")
    ours(tmp_path / "suite", expect=0)
    (stored := next((tmp_path / "suite").rglob("x"))).write_text("22")
    said = rocmtest("run", "--ctest=suite", "--output-dir=out", cwd=tmp_path, expect=4).stdout
    assert str(stored) in said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--ctest=.", "has no CTestTestfile.cmake"),
        ("--ctest=tree --include=absent", "'absent' matches nothing"),
        ("--ctest=tree --name=a/b", "--name"),
        ("--ctest=tree --test-config=bad.toml", "bad.toml"),
        ("--ctest=unbuilt", "no test in"),
        ("--ctest=copy", "was configured in"),
        ("--ctest=tree --pytest=tree", "one at a time"),
        ("--pytest=tree", "no Python files"),
        ("--include=x", "--include needs"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, words, cause):
    tree_of(tmp_path / "tree", test("a", "true"))
    tree_of(tmp_path / "copy", test("a", "true"))
    tree_of(tmp_path / "unbuilt", direct("a", "./absent"))
    files = {"bad.toml": "[[tests", "copy/CMakeCache.txt": "CMAKE_CACHEFILE_DIR:INTERNAL=/gone"}
    write_files(tmp_path, files)
    finished = rocmtest("install", "--prefix=p", *words.split(), cwd=tmp_path, expect=None)
    assert finished.returncode and cause in finished.stdout and not Path(tmp_path, "p").exists()
