"""What each policy makes of each ending. Every way to run a test must give the same table."""

import itertools
import json

import pytest

from ctest.trees import test, tree_of
from support import rocmtest, write_files

ONCE = "[ -e $ONCE ] || { touch $ONCE; exit 1; }"
SCRIPTS = {
    "passes": "true",
    "fails": "exit 1",
    "crashes": "kill -SEGV $$",
    "hangs": "exec sleep 600",
    "skips": "exit 77",
    "flaky": ONCE,
    "fails_then_skips": f"{ONCE}; exit 77",
    "absent": None,
    "no_fixture": "true",
    "lacks_required": "true",
}
POLICIES = {
    "plain": "",
    "xfail": 'xfail = "why"',
    "xcrash": 'xfail = "why"\nending = "crash"',
    "xhang": 'xfail = "why"\nending = "timeout"',
    "xany": 'xfail = "why"\nending = "any"',
    "quarantine": 'quarantine = "why"',
    "skip": 'skip = "why"',
    "rerun": "reruns = 1",
}
#: p passed, f failed, e error, s skipped, x xfailed, q quarantined, and the attempts if several.
#: A missing program is an error in CTest, and a failure of the Python test that asks for it.
TABLE = """
                  plain xfail xcrash xhang xany quarantine skip rerun
passes            p     f     f      f     f    p          s    p
fails             f     x     f      f     x    q          s    f2
crashes           f     f     x      f     x    q          s    f2
hangs             f     f     f      x     x    q          s    f2
skips             s     s     s      s     s    s          s    s
flaky             f     x     f      f     x    q          s    p2
fails_then_skips  f     x     f      f     x    q          s    f2
absent            bad   bad   bad    bad   bad  bad        s    bad
no_fixture        bad   bad   bad    bad   bad  bad        s    bad
lacks_required    f     f     f      f     f    f          s    f
"""
PYTHON = """
import pytest
from rocmtest.plugin.requirements import skip_missing

@pytest.fixture
def broken(): raise OSError("no device")

def run(run_program, name, script):
    if name.endswith("lacks_required"):
        skip_missing("rocprofsys", "it is not installed")
    command = ["sh", "-c", script] if script else ["/no/such/program"]
    finished = run_program(command, env={"ONCE": __file__ + name}, check=False)
    if finished.returncode == 77:
        pytest.skip("it said so")
    assert finished.ok
"""
WAYS = {
    "native, directly": ["--ctest=.", "-n4"],
    "native, through pytest": ["--ctest=.", "-n4", "--tb=short"],
    "python": ["test_it.py"],
    "python in workers": ["test_it.py", "-n2"],
    "python in workers that xdist schedules": ["test_it.py", "-n2", "--dist=worksteal"],
}


def native_test(name, ending):
    if ending == "absent":
        return f"add_test({name} /no/such/program)\n"
    fixture = {"FIXTURES_REQUIRED": "device"} if ending == "no_fixture" else {}
    return test(name, SCRIPTS[ending], SKIP_RETURN_CODE=77, ENVIRONMENT=f"ONCE={name}", **fixture)


def python_test(name, ending):
    fixtures = "run_program, broken" if ending == "no_fixture" else "run_program"
    return f"def {name}({fixtures}): run(run_program, {name!r}, {SCRIPTS[ending]!r})\n"


def cell(result):
    outcome, attempts = result["outcome"], len(result["attempts"])
    if result["id"].endswith(("absent", "no_fixture")) and outcome in ("failed", "error"):
        return "bad"
    return outcome[0] + (str(attempts) if attempts > 1 else "")


@pytest.mark.parametrize("way", WAYS)
def test_policy_by_ending(tmp_path, way):
    header, *rows = map(str.split, TABLE.strip().splitlines())
    expected = {
        f"test_{p}__{row[0]}": c for row in rows for p, c in zip(header, row[1:], strict=True)
    }
    rules = [f'match = "test_{name}__"\n{lines}' for name, lines in POLICIES.items()]
    rules.append('match = "__hangs"\ntimeout = 0.2')
    if way == "native, directly":  # No kind that this door takes can lack what --require names.
        expected = {name: each for name, each in expected.items() if "lacks" not in name}
    else:
        rules.append(
            'match = "lacks_required"\nmarkers = ["rocprofsys"]' * way.startswith("native")
        )
    tests = [(name, name.partition("__")[2]) for name in expected]
    setup = test("setup", "false", FIXTURES_SETUP="device")
    tree_of(tmp_path, setup, *itertools.starmap(native_test, tests))
    python = PYTHON + "".join(itertools.starmap(python_test, tests))
    rules = "".join(f"[[tests]]\n{rule}\n" for rule in rules if rule)
    write_files(tmp_path, {"test_it.py": python, "rocmtest.toml": rules})

    words = (*WAYS[way], "--require=rocprofsys", "--output-dir=out")
    shown = rocmtest("run", *words, cwd=tmp_path, expect=1).stdout
    assert ("test session starts" in shown) == (way != "native, directly")
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    cells = {result["id"].partition("::")[2]: cell(result) for result in results}
    assert cells.pop("setup", "f") == "f"
    assert cells == expected
    for word in ("failed", "passed", "skipped", "xfailed", "quarantined"):
        count = sum(result["outcome"] == word for result in results)
        assert f" {count} {word}" in f" {shown.splitlines()[-1]}"


MARKED = """
import pytest
crash = ["sh", "-c", "kill -SEGV $$"]

@pytest.mark.xfail(reason="wrong rounding")
def test_new_crash(run_program): run_program(crash)

@pytest.mark.xfail(ending="crash")
def test_known_crash(run_program): run_program(crash)

@pytest.mark.xfail
def test_required():
    from rocmtest.plugin.requirements import skip_missing
    skip_missing("mpi", "none")

@pytest.mark.xfail
def test_required_in_a_check(subtests):
    from rocmtest.plugin.requirements import skip_missing
    with subtests.test(): skip_missing("mpi", "none")

@pytest.mark.xfail(run=False)
def test_not_run(): pass

@pytest.mark.xfail(raises=KeyError)
def test_other_error(): 1 / 0

@pytest.mark.xfail(strict=True)
def test_strict(): pass

@pytest.mark.xfail
def test_lenient(): pass

@pytest.mark.xfail(strict=True)
def test_failing_check(subtests):
    with subtests.test("a"): assert 0
    with subtests.test("b"): pass

@pytest.fixture
def leaky():
    yield
    raise OSError("it leaked")

@pytest.mark.xfail
def test_teardown(leaky): assert 0
"""


@pytest.mark.parametrize("slots", ["-n0", "-n2"])
def test_a_marker_follows_the_same_rules(tmp_path, slots):
    write_files(tmp_path, {"test_it.py": MARKED})
    words = ("test_it.py", "--require=mpi", "--output-dir=out", slots)
    shown = rocmtest("run", *words, cwd=tmp_path, expect=1).stdout
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert {each["id"].partition("::test_")[2]: each["outcome"] for each in results} == {
        **dict.fromkeys(["new_crash", "required", "required_in_a_check"], "failed"),
        **dict.fromkeys(["other_error", "strict"], "failed"),
        **dict.fromkeys(["known_crash", "failing_check"], "xfailed"),
        "teardown": "error",
        "not_run": "skipped",
        "lenient": "passed",
    }
    last = shown.splitlines()[-1]
    assert "5 failed, 1 skipped, " in last and "1 xpassed, 1 error" in last


DYING = """
import os, pytest
@pytest.fixture
def dying(): os.abort()

def test_entry_of_another_ending(): os.abort()
def test_excused_in_its_fixture(dying): pass
@pytest.mark.xfail(ending="crash")
def test_marked(): os.abort()
@pytest.mark.parametrize("number", range(2))
def test_excused(number): os.abort()
def test_after(): pass
"""


@pytest.mark.parametrize("mode", ["load", "loadfile"])
def test_a_test_that_takes_its_worker_down_has_crashed(tmp_path, mode):
    """There are more deaths than xdist allows one worker, but excused ones do not count."""
    rules = """
        [[tests]]
        match = "another_ending"
        xfail = "why"
        [[tests]]
        match = "excused"
        xfail = "why"
        ending = "crash"
    """
    write_files(tmp_path, {"test_it.py": DYING, "rocmtest.toml": rules})
    words = ("test_it.py", "-n1", f"--dist={mode}", "--output-dir=out")
    rocmtest("run", *words, cwd=tmp_path, expect=1)
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert {each["id"].partition("::test_")[2]: cell(each) for each in results} == {
        "entry_of_another_ending": "f",
        "excused_in_its_fixture": "e",
        **dict.fromkeys(["marked", "excused[0]", "excused[1]"], "x"),
        "after": "p",
    }


@pytest.mark.parametrize("mode", ["load", "worksteal"])
def test_a_rerun_follows_the_death_of_a_worker(tmp_path, mode):
    python = """
        import os
        def test_dies_once():
            if not os.path.exists("once"):
                open("once", "w").close()
                os.abort()
        def test_other(): pass
    """
    write_files(tmp_path, {"test_it.py": python})
    rocmtest(
        "run", "test_it.py", "-n1", f"--dist={mode}", "--reruns=1", "--output-dir=out", cwd=tmp_path
    )
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert sorted(len(each["attempts"]) for each in results) == [1, 2]


@pytest.mark.parametrize("slots", ["-n0", "-n1"])
def test_a_rerun_keeps_the_wider_fixtures_and_tries_a_failed_one_again(tmp_path, slots):
    python = """
        import pytest
        calls = []

        @pytest.fixture(scope="session")
        def costly(): calls.append("costly")

        @pytest.fixture(scope="module")
        def shaky():
            calls.append("shaky")
            assert calls.count("shaky") > 1

        def test_it(costly, shaky):
            calls.append("body")
            assert calls == ["costly", "shaky", "shaky", "body", "body"]
    """
    write_files(tmp_path, {"test_it.py": python})
    rocmtest("run", "test_it.py", slots, "--reruns=2", cwd=tmp_path)


@pytest.mark.parametrize(
    "way", [["--ctest=."], ["--ctest=.", "--tb=short"], ["test_it.py"]], ids=str
)
def test_tests_that_never_ran_are_named(tmp_path, way):
    tree_of(tmp_path, test("test_a", "false"), test("test_b", "true"))
    write_files(tmp_path, {"test_it.py": "def test_a(): assert 0\ndef test_b(): pass"})
    rocmtest("run", *way, "-x", "--output-dir=out", cwd=tmp_path, expect=1)
    run = json.loads((tmp_path / "out/results.json").read_text())
    assert [name.partition("::")[2] for name in run["not_started"]] == ["test_b"]


def test_a_run_that_is_ended_early_with_no_failure_does_not_pass(tmp_path):
    conftest = "def pytest_runtestloop(session): return True"
    write_files(tmp_path, {"test_it.py": "def test_a(): pass", "conftest.py": conftest})
    assert "never ran" in rocmtest("run", "test_it.py", cwd=tmp_path, expect=1).stdout
