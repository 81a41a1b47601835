"""A run of native tests needs no pytest, and gives through pytest's door what it gives directly."""

import json
import random
import sys

import pytest

from ctest.trees import test, tree_of
from support import rocmtest, run, write_files

THROUGH_PYTEST = "--tb=short"
SCRIPTS = ["true", "true", "true", "exit 3", "exit 77", "kill -ABRT $$", "! mkdir $ONCE"]
NAMES = ["gemm", "conv", "std::vector<int>", "a[0]", "fft 2d", "gemm", "Big.Case/1"]
ENTRIES = [
    'xfail = "why"',
    'xfail = "why"\nending = "any"',
    'skip = "why"',
    'quarantine = "why"',
    "reruns = 1",
    'markers = ["nightly"]',
    "gpus = 2",
    "heavy = true",
]
FLAGS = [
    ["-k", "gemm or (vector and not 3)"],
    ["-k", "not NIGHTLY"],
    ["-m", "not nightly and not heavy"],
    ["-m", "gpu or nightly"],
    ["--label=red"],
    ["--exclude-label=red"],
    ["--shard=2/3"],
    ["--reruns=1"],
    ["--gpus=1", "--gpu-pool=0,1"],
    ["--gpus=1", "--gpu-pool=0,1", "--each-gpu"],
    ["--repeat=2"],
    ["-x"],
    ["-n3"],
    ["--lf"],
    ["--require=gpu"],
    ["test_ctest.py::conv0", "test_ctest.py::gemm1"],
]


def random_project(folder, chance):
    tests = []
    for number in range(chance.randint(2, 9)):
        name = ["conv0", "gemm1"][number] if number < 2 else f"{chance.choice(NAMES)}{number % 4}"
        choices = {
            "LABELS": "red",
            "DISABLED": "ON",
            "RESOURCE_LOCK": "turn",
            "RESOURCE_GROUPS": "gpus:1",
            chance.choice(["FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"]): "db",
        }
        own = {key: value for key, value in choices.items() if chance.random() < 0.25}
        own |= {"SKIP_RETURN_CODE": 77, "ENVIRONMENT": f"ONCE=once{number}"}
        tests.append(test(name, chance.choice(SCRIPTS), **own))
    entries = (f'match = "{chance.choice(NAMES)}"\n{each}' for each in chance.sample(ENTRIES, 3))
    write_files(folder, {"rocmtest.toml": "".join(f"[[tests]]\n{each}\n" for each in entries)})
    return tree_of(folder, *tests)


def outcome_of(folder, *words):
    env = {"ROCMTEST_CACHE_DIR": folder / "cache"}
    finished = rocmtest("run", "--output-dir=out", *words, cwd=folder, env=env, expect=None)
    assert "Traceback" not in finished.stdout
    assert finished.returncode == 4 or ("session starts" in finished.stdout) == (
        THROUGH_PYTEST in words
    )
    if not (folder / "out/results.json").exists():
        return finished.returncode
    stored = json.loads((folder / "out/results.json").read_text())
    fields = ("outcome", "message", "title", "exit_code", "signal", "runs", "excuse", "xpassed")
    results = {
        each["id"]: (len(each["attempts"]), *map(each.get, fields)) for each in stored["results"]
    }
    text = json.dumps(
        [results, sorted(stored["not_started"]), sorted(stored["selected"])], sort_keys=True
    )
    facts = [stored[name] for name in ("exit_status", "faults", "deselected")]
    return finished.returncode, facts, json.loads(text.replace(str(folder), ""))


@pytest.mark.parametrize("seed", range(24))
def test_both_doors_give_the_same(tmp_path, seed):
    outcomes = []
    for door in ([], [THROUGH_PYTEST]):
        chance = random.Random(seed)
        folder = random_project(tmp_path / str(len(door)), chance)
        flags = [word for each in (FLAGS[seed % len(FLAGS)], chance.choice(FLAGS)) for word in each]
        # With several slots, timing decides which test fails first, or makes its folder first.
        flags += ["-n0"] if {"-x", "--each-gpu"} & set(flags) else []
        if "--lf" in flags:  # The failures are remembered through the other door.
            outcome_of(folder, "--ctest=.", *([] if door else [THROUGH_PYTEST]))
        outcomes.append(outcome_of(folder, "--ctest=.", *flags, *door))
    assert outcomes[0] == outcomes[1], flags


@pytest.mark.parametrize(
    "flags", [[], ["-n2", "--gtest-batch=auto"], ["-k", "scripted and not Pass"]]
)
def test_both_doors_give_the_same_for_googletest(tmp_path, scripted, monkeypatch, flags):
    monkeypatch.setenv("CASES", "A.Pass=pass A.Fail=fail B.Skip=skip B.Last=pass")
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    words = (f"--gtest={scripted}", *flags)
    assert outcome_of(tmp_path, *words) == outcome_of(tmp_path, *words, THROUGH_PYTEST)


def test_a_program_that_cannot_be_listed_ends_both_doors_alike(tmp_path):
    write_files(tmp_path, {"broken": "#!/bin/sh\nexit 9"})
    direct = outcome_of(tmp_path, "--gtest=broken")
    assert direct[0] and direct[0] == outcome_of(tmp_path, "--gtest=broken", THROUGH_PYTEST)[0]


def test_the_direct_door_imports_no_pytest(tmp_path):
    tree_of(tmp_path, test("good", "true"), test("bad", "false"))
    words = (
        "run",
        "--ctest=.",
        "-n2",
        "-k",
        "good or bad",
        "--reruns=1",
        "--junit-xml=j.xml",
        "-v",
    )
    shown = run(sys.executable, "-Ximporttime", "-m", "rocmtest", *words, cwd=tmp_path, expect=1)
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in shown.stdout.splitlines()
    }
    assert "rocmtest" in imported and imported.isdisjoint({"pytest", "_pytest", "xdist", "click"})


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({}, {"PYTEST_ADDOPTS": "-q"}),
        ({"rocmtest.toml": '[[tests]]\nmatch = "a"\nmarkers = ["build_only"]'}, {}),
    ],
)
def test_what_only_pytest_obeys_takes_its_door(tmp_path, files, env):
    write_files(tree_of(tmp_path, test("a", "true")), files)
    assert "[100%]" in rocmtest("run", "--ctest=.", cwd=tmp_path, env=env).stdout


HOOKS = """
import pytest

def pytest_runtest_setup(item):
    assert item.name != "refused"

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (item.name, report.when) == ("leaks", "teardown"):
        report.outcome, report.longrepr = "failed", "a leak"
    return report
"""


def test_a_projects_hooks_see_the_tests_of_a_named_tree(tmp_path):
    rocmtest("init", tmp_path / "project")
    project = tree_of(tmp_path / "project/b", *(test(n, "true") for n in ("a", "refused", "leaks")))
    with (project.parent / "tests/conftest.py").open("a") as conftest:
        conftest.write(HOOKS)
    for has_anchor in (True, False):
        status, _, (results, *_) = outcome_of(project.parent, "--ctest=b", THROUGH_PYTEST)
        outcomes = {name.removeprefix("test_ctest.py::"): each[1] for name, each in results.items()}
        bad = "error" if has_anchor else "passed"  # Our own anchor is outside the conftest's reach.
        assert (status, outcomes) == (has_anchor, {"a": "passed", "refused": bad, "leaks": bad})
        assert outcome_of(project.parent, "--ctest=b", THROUGH_PYTEST, "test_ctest.py::a")[0] == 0
        (project.parent / "tests/test_ctest.py").unlink(missing_ok=True)


@pytest.mark.parametrize("door", [[], [THROUGH_PYTEST]], ids=str)
def test_in_an_ordinary_cmake_project_its_tests_are_run(tmp_path, door):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
    write_files(tmp_path, {"CMakeLists.txt": f"{lists}add_test(a true)\nadd_test(b false)"})
    for folder in ("build", "other"):
        run("cmake", "-B", folder, cwd=tmp_path)
    named = outcome_of(tmp_path, "--ctest=build", *door)
    assert named[0] == 1 and outcome_of(tmp_path, "-n", "1", *door) == named
    assert outcome_of(tmp_path, "--build-dir", "other", "test_ctest.py::a", *door)[0] == 0
    write_files(tmp_path, {"test_own.py": "def test_it(): pass"})
    assert "1 passed" in rocmtest("run", "test_own.py", cwd=tmp_path).stdout


def test_last_failed_covers_a_tree_beside_python_tests(tmp_path):
    tree_of(tmp_path, test("good", "true"), test("bad", "false"))
    write_files(tmp_path, {"test_own.py": "import os\ndef test_it(): assert os.path.exists('ok')"})
    outcome_of(tmp_path, "--ctest=.", "test_own.py", THROUGH_PYTEST)
    (tmp_path / "ok").touch()
    status, _, (results, *_) = outcome_of(
        tmp_path, "--ctest=.", "test_own.py", "--lf", THROUGH_PYTEST
    )
    assert (status, list(results)) == (1, ["test_ctest.py::bad", "test_own.py::test_it"])
