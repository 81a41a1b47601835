"""Real xdist workers on declared pools, with tests that record what ran beside them."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from rocmtest.engine.locks import Locks
from support import LEASE, is_running, wait_until, write_files

RECORDER = (
    f"LEASE = {LEASE!r}"
    + """
import json, os, pathlib, time, pytest

HERE = pathlib.Path(__file__).parent

@pytest.fixture(autouse=True)
def record(request):
    start = time.monotonic()
    yield
    devices = os.environ.get(LEASE, "")
    entry = [request.node.originalname, devices and devices.split(","), start, time.monotonic()]
    with open(HERE / "record", "a") as file:
        print(json.dumps(entry), file=file)

def meet(name, count):
    '''Returns only once `count` tests are here at the same time.'''
    (HERE / f"{name}.{os.getpid()}").touch()
    deadline = time.monotonic() + 100
    while len(list(HERE.glob(f"{name}.*"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)

def many(count):
    return pytest.mark.parametrize("_", range(count))
"""
)
MIXED = """
@pytest.mark.gpu
@many(12)
def test_gpu(_): time.sleep(0.03)

@pytest.mark.multi_gpu(3)
@many(3)
def test_three(_): time.sleep(0.03)

@pytest.mark.heavy
@many(3)
def test_heavy(_): time.sleep(0.03)

@pytest.mark.exclusive
@many(2)
def test_alone(_): time.sleep(0.03)

@many(8)
def test_cpu(_): time.sleep(0.03)
"""
EIGHT = "--gpu-pool=0,1,2,3,4,5,6,7"
PYTEST = [sys.executable, "-m", "pytest", "-p", "rocmtest.plugin"]


def recorded(pytester):
    return [json.loads(line) for line in (pytester.path / "record").read_text().splitlines()]


def assert_no_clash(records):
    for (a, a_gpus, a_start, a_end), (b, b_gpus, b_start, b_end) in itertools.combinations(
        records, 2
    ):
        if a_start < b_end and b_start < a_end:
            assert not set(a_gpus) & set(b_gpus)
            assert "test_alone" not in (a, b) and not a == b == "test_heavy"


def results(pytester):
    stored = json.loads((pytester.path / "out/results.json").read_text())
    return {result["id"].partition("::")[2]: result for result in stored["results"]}


@pytest.mark.parametrize(
    ("arguments", "skipped"),
    [(["--gpu-pool=5"], 3), ([EIGHT], 0), ([EIGHT, "--dist=worksteal"], 0)],
)
def test_nothing_overlaps_that_must_not(pytester, run_suite, arguments, skipped):
    pytester.makepyfile(RECORDER + MIXED)
    result = run_suite("-n", "4", "--heavy-slots=1", *arguments)
    result.assert_outcomes(passed=28 - skipped, skipped=skipped)
    records = recorded(pytester)
    assert_no_clash(records)
    wanted = {"test_gpu": 1, "test_three": 3}
    assert all(len(set(gpus)) == wanted.get(name, 0) for name, gpus, _, _ in records)


@pytest.mark.parametrize(
    "arguments",
    [[EIGHT], ["--gpu-pool=0", "--tests-per-gpu=4"], []],
    ids=["pool", "shared", "host"],
)
def test_gpu_tests_run_as_wide_as_they_may(pytester, run_suite, arguments):
    pytester.makepyfile(RECORDER + "@pytest.mark.gpu\n@many(4)\ndef test_it(_): meet('all', 4)")
    run_suite("-n", "4", *arguments).assert_outcomes(passed=4)


def test_cpu_tests_run_on_while_gpu_tests_wait(pytester, run_suite):
    pytester.makepyfile(
        RECORDER
        + "@pytest.mark.gpu\n@many(6)\ndef test_gpu(_): meet('both', 2)\n"
        + "def test_cpu(): meet('both', 2)"
    )
    run_suite("-n", "2", "--gpu-pool=0").assert_outcomes(passed=7)


def test_two_runs_share_no_device(pytester, tree):
    pytester.makepyfile(RECORDER + MIXED)
    pytester.makeconftest(
        RECORDER.replace("autouse=True", "")
        + "def pytest_sessionstart(session):\n"
        + "    hasattr(session.config, 'workerinput') or meet('runs', 2)"
    )
    command = [*PYTEST, "--gpu-pool=0", "--heavy-slots=1", "-q"]
    runs = [subprocess.Popen([*command, "-n", workers]) for workers in ("2", "1")]
    assert [run.wait(300) for run in runs] == [0, 0]
    assert len(recorded(pytester)) == 50
    assert_no_clash(recorded(pytester))


@pytest.mark.parametrize("workers", ["0", "1"])
def test_waiting_for_another_run_uses_up_no_timeout(pytester, tree, tmp_path, workers):
    pytester.makepyfile(
        "import pytest, sys\n@pytest.mark.gpu\n"
        "def test_it(run_program): run_program([sys.executable, '-V'])"
    )
    other_run, log = Locks(tmp_path / "locks"), pytester.path / "out/pytest-output.txt"
    assert other_run.take("declared-0")
    with subprocess.Popen([*PYTEST, "--gpu-pool=0", "-n", workers, "--output-dir=out"]) as waiting:
        wait_until(lambda: log.exists() and "Waiting for a GPU" in log.read_text())
        freed = time.time()
        other_run.close()
    assert waiting.returncode == 0
    assert results(pytester)["test_it"]["attempts"][0]["start"] >= freed


def test_a_dead_worker_frees_its_device_and_leaves_nothing_running(pytester, run_suite):
    pytester.makepyfile(
        """
        import pathlib, pytest
        pytestmark = pytest.mark.gpu

        def test_dies(run_program):
            pid = pathlib.Path(__file__).with_name("pid")
            run_program(["sh", "-c", 'echo $$ >"$0"; kill -9 $PPID; exec sleep 600', pid])

        def test_after(): pass
        """
    )
    run_suite("-n", "1", "--gpu-pool=0", "--output-dir=out").assert_outcomes(passed=1, failed=1)
    assert not is_running(int((pytester.path / "pid").read_text()))
    assert "::test_dies" in results(pytester)["test_dies"]["repeat"]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_ctrl_c_leaves_nothing_running_and_a_report(pytester, tree, workers):
    pid = pytester.path / "pid"
    line = f"trap '' TERM INT; echo $$ >'{pid}'; exec sleep 600"
    pytester.makepyfile(f"def test_it(run_program): run_program(['sh', '-c', {line!r}])")
    with subprocess.Popen(
        [*PYTEST, "-n", workers, "--output-dir=out"],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        wait_until(lambda: pid.exists() and pid.read_text())
        os.killpg(run.pid, signal.SIGINT)
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert not is_running(int(pid.read_text()))
    assert results(pytester)["test_it"]["outcome"] == "error"


CRASHES = """
import pytest

@pytest.mark.gpu
@pytest.mark.parametrize("_", range(3))
def test_it(run_program, _):
    run_program(["sh", "-c", '[ "$ROCR_VISIBLE_DEVICES" != 0 ] || kill -SEGV $$'])
"""
SICK_ZERO = "--gpu-probe=sh -c '[ $ROCR_VISIBLE_DEVICES != 0 ]'"


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_a_sick_device_is_retired_and_the_test_moved(pytester, run_suite, workers):
    pytester.makepyfile(CRASHES)
    result = run_suite("--gpu-pool=0,1", SICK_ZERO, "--output-dir=out", *workers)
    assert result.ret == 0
    assert result.stdout.str().count("GPU 0 was retired") == 1
    result.stdout.fnmatch_lines(["Flaky: passed on a rerun:", "*SIGSEGV"])
    devices = [[a["devices"] for a in r["attempts"]] for r in results(pytester).values()]
    assert sorted(devices) == [[["0"], ["1"]], [["1"]], [["1"]]]
    assert len(list(pytester.path.glob("out/*/output.log"))) == 4


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_with_no_healthy_device_left_gpu_tests_fail(pytester, run_suite, workers):
    pytester.makepyfile(CRASHES)
    result = run_suite("--gpu-pool=0", SICK_ZERO, *workers)
    result.assert_outcomes(failed=1, errors=2)
    result.stdout.fnmatch_lines(["*sick ones were retired*"])


def test_a_crash_on_a_healthy_device_is_the_tests_own(pytester, run_suite):
    pytester.makepyfile(CRASHES)
    result = run_suite("--gpu-pool=0,1", "--gpu-probe=true")
    result.assert_outcomes(failed=3)
    result.stdout.no_fnmatch_line("*retired*")


def test_the_longest_tests_start_first(pytester, run_suite):
    pytester.makepyfile(
        test_order=RECORDER + "def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass"
    )
    seconds = {"test_order.py::test_a": 1, "test_order.py::test_c": 9, "gone": 3}
    known = pytester.makefile(".json", json.dumps({"format": 1, "seconds": seconds}))
    run_suite("-n", "1", f"--durations-file={known}")
    assert [name for name, *_ in recorded(pytester)] == ["test_c", "test_b", "test_a"]
    assert json.loads(known.read_text())["seconds"].keys() == {*seconds, "test_order.py::test_b"}


def test_session_fixtures_are_torn_down_once_and_their_errors_count(pytester, run_suite):
    pytester.makepyfile(
        """
        import pytest

        @pytest.fixture(scope="session")
        def shared():
            yield
            raise RuntimeError("late fault")

        def test_a(shared): pass
        def test_b(shared): pass
        """
    )
    result = run_suite("-n", "1")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["*late fault*"])


def test_stopping_at_the_first_failure(pytester, run_suite):
    pytester.makepyfile(
        "import pytest\n@pytest.mark.parametrize('_', range(9))\ndef test_it(_): assert 0"
    )
    run_suite("-n", "1", "-x").assert_outcomes(failed=1)


def test_workers_that_collect_different_tests_fail_the_run(pytester, run_suite):
    pytester.makepyfile(
        "import os, pytest\n@pytest.mark.parametrize('_', [os.getpid(), -os.getpid()])\n"
        "def test_it(_): pass"
    )
    result = run_suite("-n", "2")
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*Different tests were collected*"])


def test_needs_by_name_pattern(pytester, run_suite):
    pytester.makepyfile(RECORDER + "@many(2)\ndef test_pair(_): pass")
    config = '\ufeff[[tests]]\r\nmatch = "test_*[1]"\r\ngpus = 2\r\nheavy = true\r\n'
    write_files(pytester.path, {"rocmtest.toml": config.encode()})
    run_suite(EIGHT).assert_outcomes(passed=2)
    assert [gpus for _, gpus, _, _ in recorded(pytester)] == ["", ["0", "1"]]
    run_suite("-m", "heavy").stdout.fnmatch_lines(["*1  needs 2 GPUs"])


def test_a_worker_that_dies_among_quick_tests_loses_no_other(pytester, run_suite):
    pytester.makepyfile(
        "import os, pytest\n@pytest.mark.parametrize('n', range(300))\n"
        "def test_it(n): n % 100 == 50 and os._exit(1)"
    )
    run_suite("-n", "1").assert_outcomes(passed=297, failed=3)
