"""What pytest's options, marks and hooks do to native tests, and how those share a run."""

import itertools
import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from ctest.trees import results_in, test, tree_of
from support import is_running, rocmtest, wait_until, write_files

PYTEST = [sys.executable, "-m", "pytest", "-p", "rocmtest.plugin", "--output-dir=out"]
ANCHOR = 'from rocmtest.plugin.native import NativeTests\nnative = NativeTests("ctest")'
SECOND_TIME = "[ -f once ] || { touch once; exit 1; }"
both_ways = pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "parallel"])


@pytest.fixture
def native(pytester, run_suite):
    """Declares tests, and gives a function that runs them beside the Python tests that are here."""

    def declare(*tests):
        pytester.makepyfile(test_ctest=ANCHOR)
        tree_of(pytester.path / "tree", *tests)
        return lambda *words: run_suite("--ctest=tree", "--output-dir=out", *paths(), *words)

    def paths():
        return sorted(path.name for path in pytester.path.glob("test_*.py"))

    return declare


def outcomes():
    return {name: result["outcome"] for name, result in results_in("out").items()}


def test_no_worker_starts_for_native_tests(pytester, native):
    pytester.makeconftest("import os\nopen('pythons', 'a').write(f'{os.getpid()}\\n')")
    run = native(*(test(f"t{n}", "true") for n in range(8)))
    run("-n", "4").assert_outcomes(passed=8)
    assert len((pytester.path / "pythons").read_text().split()) == 1
    pytester.makepyfile(test_python="def test_it(): pass")
    run("-n", "4").assert_outcomes(passed=9)
    assert len((pytester.path / "pythons").read_text().split()) == 3


def test_no_worker_starts_for_suites_without_python_tests(tmp_path, tree):
    tree_of(tree.root, test("good", "true"))
    files = {"suites/pytest.ini": "[pytest]", "suites/test_ctest.py": ANCHOR}
    files["counting.py"] = (
        "import os\nwith open('pythons', 'a') as file: print(os.getpid(), file=file)"
    )
    write_files(tmp_path, files | {"suites/data/helper.py": "", "suites/rocmtest.toml": ""})

    def count_of_pythons(summary):
        words, env = ("run", "-n2", "-p", "counting"), {"ROCPROFSYS_SOURCE_DIR": tmp_path}
        assert summary in rocmtest(*words, cwd=tmp_path, env=env).stdout
        return len((tmp_path / "pythons").read_text().split())

    assert count_of_pythons("1 passed") == 1
    write_files(tmp_path, {"suites/data/mine_test.py": "def test_it(): pass"})
    assert count_of_pythons("2 passed") > 2


@pytest.mark.parametrize("setting", ["python_files = test_*.py checks/*.py", "addopts = -p finder"])
def test_python_tests_with_unusual_names_run_beside_native_ones(tmp_path, tree, setting):
    tree_of(tree.root, test("good", "true"))
    finder = """
        import pytest
        def pytest_collect_file(file_path, parent):
            if file_path.name == "odd.py":
                return pytest.Module.from_parent(parent, path=file_path)
    """
    files = {"pytest.ini": f"[pytest]\n{setting}", "test_ctest.py": ANCHOR, "rocmtest.toml": ""}
    write_files(tmp_path / "suites", files | {"checks/deep/odd.py": "def test_it(): assert False"})
    env = {"ROCPROFSYS_SOURCE_DIR": write_files(tmp_path, {"finder.py": finder})}
    assert "1 failed, 1 passed" in rocmtest("run", "-n2", cwd=tmp_path, env=env, expect=1).stdout


@both_ways
def test_a_users_marks_and_hooks_apply(pytester, native, workers):
    pytester.makeconftest(
        """
        import os, pytest

        MARKS = {
            "skip": pytest.mark.skip(reason="mine"),
            "skipif": pytest.mark.skipif("sys.platform == 'linux'", reason="mine"),
            "xfail": pytest.mark.xfail(reason="known"),
            "xpass": pytest.mark.xfail(reason="known"),
            "strict": pytest.mark.xfail(strict=True),
            "unrun": pytest.mark.xfail(run=False),
        }

        def pytest_collection_modifyitems(items):
            for item in items:
                if item.name in MARKS:
                    item.add_marker(MARKS[item.name])

        def pytest_runtest_setup(item):
            os.environ["SET_UP_FOR"] = item.name
            if item.name == "hook":
                pytest.skip("by the hook")
            assert item.name != "broken", "the hook broke"

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item, call):
            report = yield
            if item.name == "excused" and call.excinfo:
                report.outcome, report.longrepr = "skipped", (__file__, 1, "excused")
            return report
        """
    )
    never = [test(name, "touch ran") for name in ("skip", "skipif", "unrun", "hook", "broken")]
    failing = [test(name, "false") for name in ("xfail", "excused")]
    passing = [test(name, f'[ "$SET_UP_FOR" = {name} ]') for name in ("xpass", "strict")]
    result = native(*never, *failing, *passing)(*workers)
    result.assert_outcomes(skipped=5, xfailed=1, xpassed=1, failed=1, errors=1)
    assert not (pytester.path / "tree/ran").exists()
    assert outcomes() == {
        **dict.fromkeys(["skip", "skipif", "unrun", "hook", "excused"], "skipped"),
        "broken": "error",
        "xfail": "xfailed",
        "xpass": "passed",
        "strict": "failed",
    }
    assert "the hook broke" in results_in("out")["broken"]["message"]


@both_ways
def test_choosing_and_stopping(native, workers):
    # The lock makes them take turns, so that a parallel run stops as exactly as a serial one.
    tests = [test(f"t{n}", f"exit {n % 2}", RESOURCE_LOCK="turn") for n in range(6)]
    run = native(*tests)
    stopped = run("--maxfail=2", *workers)
    stopped.assert_outcomes(passed=2, failed=2)
    assert stopped.ret == 1
    run("--lf", *workers).assert_outcomes(failed=2)
    run("--ff", "-x", *workers).assert_outcomes(failed=1)
    assert list(outcomes()) == ["t1"]
    run("--deselect=test_ctest.py::t1", "-k", "not t3", "-m", "ctest", *workers)
    assert sorted(outcomes()) == ["t0", "t2", "t4", "t5"]


@pytest.mark.parametrize(
    ("flags", "attempts", "status"),
    [
        (["--reruns=2"], [2, 3], 1),
        (["--reruns=2", "--only-rerun=exited with 3"], [1, 3], 1),
        (["--reruns=2", "--rerun-except=exited with 3"], [2, 1], 1),
        (["--reruns=2", "--max-suite-reruns=1"], [2, 1], 1),
        (["--reruns=1", "-k", "flaky", "--reruns-delay=0.01"], [2], 0),
        (["--reruns=1", "-k", "flaky", "--fail-on-flaky"], [2], 7),
    ],
    ids=str,
)
def test_reruns(native, flags, attempts, status):
    assert native(test("flaky", SECOND_TIME), test("broken", "exit 3"))(*flags).ret == status
    assert [len(result["attempts"]) for result in results_in("out").values()] == attempts


def test_how_a_program_ended_is_in_fields(pytester, native):
    pytester.makepyfile(test_python="def test_it(run_program): run_program(['false'])")
    native(test("exits", "exit 3"), test("dies", "kill -ABRT $$"))()
    fields = ("exit_code", "signal", "timed_out")
    assert {name: [r[field] for field in fields] for name, r in results_in("out").items()} == {
        "exits": [3, None, False],
        "dies": [None, "SIGABRT", False],
        "test_it": [1, None, False],
    }


@pytest.mark.parametrize("mode", ["load", "worksteal", "loadscope", "loadfile", "loadgroup"])
def test_python_and_native_tests_share_devices_and_slots(pytester, native, mode):
    python = "import time, pytest\n@pytest.mark.parametrize('_', range(6))\n{}def test_{}(_): "
    bodies = [python.format(*each) for each in [("@pytest.mark.gpu\n", "gpu"), ("", "cpu")]]
    pytester.makepyfile(test_python="".join(f"{body}time.sleep(0.05)\n" for body in bodies))
    wait = "until grep -q 'test_python.*outcome' ../out/results.jsonl; do sleep 0.01; done"
    on_gpu = {"RESOURCE_GROUPS": "gpus:1", "DEPENDS": "waits"}
    tests = [test(f"t{n}", "sleep 0.05", **on_gpu) for n in range(6)]
    run = native(test("waits", wait, TIMEOUT=100), *tests)
    run("-n", "2", "--gpu-pool=0", f"--dist={mode}").assert_outcomes(passed=19)
    attempts = [result["attempts"][0] for result in results_in("out").values()]
    assert sum(attempt["devices"] == ["0"] for attempt in attempts) == 12
    for start in (attempt["start"] + 0.01 for attempt in attempts):
        running = [each for each in attempts if 0 <= start - each["start"] < each["seconds"]]
        assert len(running) <= 2 and sum(len(each["devices"]) for each in running) <= 1


def test_tests_of_one_xdist_group_take_turns(pytester, native):
    pytester.makeconftest(
        "import pytest\ndef pytest_itemcollected(item):\n"
        "    item.add_marker(pytest.mark.xdist_group('g'))"
    )
    run = native(*(test(f"t{n}", "mkdir turn && sleep 0.05 && rmdir turn") for n in range(4)))
    run("-n", "4", "--dist=loadgroup").assert_outcomes(passed=4)


def test_dist_each_runs_everything_in_every_worker(pytester, native):
    pytester.makepyfile(test_python="import pytest\n@pytest.mark.gpu\ndef test_it(): pass")
    run = native(test("good", "true"), test("flaky", "mkdir only-once"))
    run("-n", "2", "--dist=each", "--gpu-pool=0").assert_outcomes(passed=5, failed=1)
    assert outcomes() == {"good": "passed", "flaky": "failed", "test_it": "passed"}


def test_dist_each_notices_a_failed_command_after_the_tests(pytester, native):
    run = native(test("good", "true"))
    (pytester.path / "tree/CTestCustom.cmake").write_text("set(CTEST_CUSTOM_POST_TEST false)")
    assert run("-n", "2", "--dist=each").ret == 1
    assert outcomes() == {"good": "error"}


def test_dist_each_gives_each_worker_a_folder_of_its_own(pytester, run_suite):
    pytester.makepyfile("def test_it(test_output_dir): (test_output_dir / 'made').touch()")
    run_suite("-n", "2", "--dist=each", "--output-dir=out").assert_outcomes(passed=2)
    assert len(list(pytester.path.glob("out/test_it*/made"))) == 2


@both_ways
def test_a_sick_device_is_retired_and_a_native_test_moved(native, workers):
    crashes = '[ "$ROCR_VISIBLE_DEVICES" != 0 ] || kill -SEGV $$'
    run = native(test("crashes", crashes, RESOURCE_GROUPS="gpus:1"))
    result = run("--gpu-pool=0,1", "--gpu-probe=sh -c '[ $ROCR_VISIBLE_DEVICES != 0 ]'", *workers)
    assert result.ret == 0 and "GPU 0 was retired" in result.stdout.str()
    assert [each["devices"] for each in results_in("out")["crashes"]["attempts"]] == [["0"], ["1"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_results_are_on_disk_as_they_end_and_an_interrupt_keeps_them(pytester, native, number):
    hangs = "trap '' TERM INT; echo $$ >../pid; exec sleep 600"
    native(test("quick", "true"), test("hangs", hangs, DEPENDS="quick"))
    pid = pytester.path / "pid"
    with subprocess.Popen(
        [*PYTEST, "--ctest=tree", "test_ctest.py", "-n2"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        wait_until(lambda: pid.exists() and pid.read_text())
        lines = (pytester.path / "out/results.jsonl").read_text().splitlines()
        run.send_signal(number)
    (line,) = (line for line in lines if '"outcome"' in line)
    assert json.loads(line).items() >= {"id": "test_ctest.py::quick", "outcome": "passed"}.items()
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert outcomes() == {"quick": "passed", "hangs": "error"}
    assert results_in("out")["hangs"]["attempts"][0]["seconds"] > 0
    assert not is_running(int(pid.read_text()))


def test_a_terminal_shows_progress(pytester, native):
    holds = "until [ -f ../seen ]; do sleep 0.01; done"
    native(test("quick", "true"), test("holds", holds, RESOURCE_GROUPS="gpus:1", TIMEOUT=100))
    ours, theirs = pty.openpty()
    command, shown = [*PYTEST, "--ctest=tree", "test_ctest.py", "-n2", "--gpu-pool=3"], b""
    env = {**os.environ, "TERM": "xterm", "PY_COLORS": "1"}
    with subprocess.Popen(command, stdout=theirs, env=env) as run:
        os.close(theirs)
        while not re.search(
            rb"1 of 2 done, 1 running, about 0:00 left\s+GPU 3 +0:\d\d +holds", shown
        ):
            shown += os.read(ours, 4096)
        (pytester.path / "seen").touch()
        while b"2 passed" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert run.returncode == 0
    assert "running" not in (pytester.path / "out/pytest-output.txt").read_text()


def test_module_and_class_fixtures_keep_their_scope(pytester, run_suite):
    module = """
        import os, time, pytest

        def noting(scope):
            @pytest.fixture(scope=scope)
            def fixture(request):
                with open("set-up", "a") as file:
                    print(request.node.nodeid, os.getpid(), file=file)
            return fixture

        of_module, of_class = noting("module"), noting("class")

        @pytest.mark.parametrize("n", [pytest.param(0, marks=pytest.mark.gpu), *range(1, 6)])
        class TestIt:
            def test_it(self, of_module, of_class, n): time.sleep(0.01)
    """
    pytester.makepyfile(test_a=module, test_b=module, test_c=module)
    ids = itertools.product(range(6), "abc")
    seconds = {f"test_{name}.py::TestIt::test_it[{n}]": n for n, name in ids}
    known = pytester.makefile(".json", json.dumps({"format": 1, "seconds": seconds}))
    run_suite("-n", "2", "--gpu-pool=0", f"--durations-file={known}").assert_outcomes(passed=18)
    lines = (pytester.path / "set-up").read_text().splitlines()
    assert len(lines) == len(set(lines)) >= 6


def test_a_fixture_kept_for_a_test_that_went_elsewhere_still_reports(pytester, run_suite):
    pytester.makepyfile(
        """
        import os, pathlib, time, pytest

        @pytest.fixture(scope="module")
        def shared():
            yield
            raise RuntimeError("late fault")

        @pytest.mark.parametrize("_", range(2))
        def test_it(shared, _):
            pathlib.Path(f"here.{os.getpid()}").touch()
            while len(list(pathlib.Path().glob("here.*"))) < 2:
                time.sleep(0.01)
        """
    )
    run_suite("-n", "2", "--output-dir=out").assert_outcomes(passed=2, errors=2)
    assert set(outcomes().values()) == {"error"}
