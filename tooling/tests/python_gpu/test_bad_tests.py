"""A Python test that hangs, crashes or spoils its process fails alone."""

import shutil

import pytest

from support import run

ONE = ("--gpu-pool=0", "--gpus=1")
DEAF = "    import signal; signal.signal(signal.SIGALRM, signal.SIG_IGN)\n"
HOLDS_THE_GIL = "    while True: ctypes.PyDLL(None).sleep(100)\n"


def innocents(name, count):
    return f"@pytest.mark.parametrize('n', range({count}))\ndef test_{name}(n): use()\n"


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_hang_and_a_crash_have_both_stacks(suite):
    source = (
        f"@pytest.mark.timeout(1)\ndef test_hangs():\n{HOLDS_THE_GIL}"
        "def test_crashes():\n    print('last words'); ctypes.CDLL(None).strlen(None)\n"
        + innocents("later", 2)
    )
    ran = suite(source, *ONE, expect=1, env={"ROCMTEST_DEBUGGER": "gdb"})
    assert ran.bad == {"test_hangs", "test_crashes"} and len(ran.results) == 4
    hang, crash = ran.results["test_hangs"], ran.results["test_crashes"]
    assert "timed out" in hang["message"] and "SIGSEGV" in crash["message"]
    assert "in test_hangs" in hang["stack"] and "nanosleep" in hang["stack"]
    assert "in test_crashes" in crash["stack"] and "strlen" in crash["stack"]
    assert "last words" in crash["output"]


def test_an_entrys_timeout_needs_no_gpu_and_spares_the_time_of_programs(suite):
    source = (
        f"def test_hangs():\n{HOLDS_THE_GIL}"
        "def test_programs(run_program):\n    for _ in range(3): run_program(['sleep', '0.8'])\n"
    )
    config = '[[tests]]\nmatch = "*"\ntimeout = 2\n'
    assert suite(source, files={"rocmtest.toml": config}, expect=1).bad == {"test_hangs"}


def test_a_gpu_test_has_a_limit_by_default(suite):
    source = f"@pytest.mark.gpu\ndef test_hangs():\n{HOLDS_THE_GIL}"
    ran = suite(source, *ONE, "--timeout-scale=0.0005", expect=1)
    assert "timed out after 0.9 s" in ran.results["test_hangs"]["message"]


@pytest.mark.parametrize("method", ["signal", "thread"])
def test_pytest_timeout_still_works_and_is_backed_up(suite, method):
    source = f"def test_sleeps(): time.sleep(600)\ndef test_hangs():\n{DEAF}{HOLDS_THE_GIL}"
    words = "-p", "timeout", "--timeout=1", f"--timeout-method={method}"
    ran = suite(source + innocents("later", 1), *ONE, *words, expect=1)
    assert ran.bad == {"test_sleeps", "test_hangs"} and len(ran.results) == 3
    assert "in test_hangs" in ran.results["test_hangs"]["stack"]


def test_any_number_of_crashes_leaves_no_test_unstarted(suite):
    source = "@pytest.mark.parametrize('n', range(7))\ndef test_it(n): n == 6 or os._exit(n)\n"
    ran = suite(source, *ONE, "-n1", expect=1)
    assert len(ran.bad) == 6 and ran.outcomes["test_it[6]"] == "passed"


def test_a_crash_that_leaves_its_gpu_sick_moves_to_another(suite):
    source = "def test_it(): use(); runtime.DEVICES == ['1'] or os.abort()\n" + innocents("b", 2)
    probe = "--gpu-probe=sh -c '[ $ROCR_VISIBLE_DEVICES != 0 ]'"
    ran = suite(source, "--gpu-pool=0,1", "--gpus=1", probe)
    assert [each["devices"] for each in ran.used] == [["0"], ["1"], ["1"], ["1"]]


@pytest.mark.parametrize(
    ("culprit", "is_known"),
    [
        ("use()", True),
        ("pass", True),
        ("use()", False),
        ("assert not runtime.hip.hipDeviceSynchronize()", False),
    ],
)
def test_after_a_sticky_error_only_its_test_fails(suite, culprit, is_known):
    sticky = f"def test_culprit(): runtime.hip.launchFaultyKernel(); {culprit}\n"
    source = innocents("before", 3) + sticky + innocents("after", 10)
    ran = suite(source, *ONE, expect=1, is_known=is_known)
    assert ran.bad == {"test_culprit"} and len(ran.results) == 14
    assert all(len(result["attempts"]) == 1 for result in ran.results.values())


@pytest.mark.parametrize("is_known", [True, False])
def test_a_rerun_after_a_sticky_error_has_a_fresh_process(suite, is_known):
    source = """
        def test_it():
            if not os.path.exists("once"): open("once", "w"); runtime.hip.launchFaultyKernel()
            use()
    """
    ran = suite(source, *ONE, "--reruns=1", is_known=is_known)
    assert len({each["pid"] for each in ran.used}) == 2


def test_ordinary_failures_cost_few_processes(suite):
    source = "@pytest.mark.parametrize('n', range(60))\ndef test_it(n): use(); assert n % 2\n"
    ran = suite(source, *ONE, expect=1)
    assert len(ran.bad) == 30 and len(ran.opened) <= 5


@pytest.mark.measured
def test_bisection_names_the_polluter_and_the_failure_can_be_repeated(suite, tmp_path):
    polluter = "import runtime\ndef test_pollutes(): runtime.mode = 'fast'\ndef test_not(): pass\n"
    source = innocents("before", 2) + "def test_victim(): assert not hasattr(runtime, 'mode')\n"
    files = {"test_first.py": polluter}
    ran = suite(
        source + innocents("after", 2), "test_first.py", "test_it.py", *ONE, files=files, expect=1
    )
    victim = ran.results["test_victim"]
    assert ran.bad == {"test_victim"} and victim["after"] == ["test_first.py::test_pollutes"]
    assert "order-dependent" in victim["message"] and "test_pollutes" in victim["message"]
    library = {"STAND_IN_LIBRARY": str(next(tmp_path.parent.glob("hip*/libamdhip64.so")))}
    repeated = run(victim["repeat"], shell=True, env=library, expect=1)
    assert "1 failed, 1 passed" in repeated.stdout
    again = suite(source, "test_first.py", "test_it.py", *ONE, "--lf", "-n2", files=files, expect=1)
    assert again.outcomes == {"test_pollutes": "passed", "test_victim": "failed"}


@pytest.mark.parametrize("earlier", ["pass", "assert 0"])
def test_a_failure_that_does_not_come_back_stays_a_failure(suite, earlier):
    flaky = "def test_flaky(): first = not os.path.exists('x'); open('x', 'w'); assert not first\n"
    assert "test_flaky" in suite(f"def test_a(): {earlier}\n{flaky}", *ONE, expect=1).bad


def test_an_import_that_fails_in_a_worker_is_not_hidden_by_more_gpus(suite):
    source = "assert runtime.DEVICES != ['0']\ndef test_it(): pass\n"
    assert suite(source, "--gpu-pool=0,1", "--gpus=1", expect=1).bad == {"test_it"}


def test_an_import_that_fails_on_one_gpu_says_why(suite):
    source = """
        if runtime.DEVICES == ["1"]: raise OSError("no kernel image")
        def test_it(record_property): record_property("odd", lambda: 0)
    """
    ran = suite(source, "--gpu-pool=0,1", "--gpus=1", "--each-gpu", expect=1)
    assert (
        ran.bad == {"test_it@gpu1"} and "no kernel image" in ran.results["test_it@gpu1"]["message"]
    )


def test_a_module_that_kills_the_collector_fails_the_run(suite):
    ran = suite("os.abort()", *ONE, expect=None)
    assert ran.stored["exit_status"] and "SIGABRT" in ran.said and "test_it.py" in ran.said


def test_a_shuffled_order_is_not_overridden_by_remembered_durations(suite):
    """Once installed, pytest-randomly would shuffle every selftest, so this stands in for it."""
    conftest = """
        def pytest_addoption(parser):
            parser.addoption("--keep", dest="randomly_reorganize", action="store_false")
        def pytest_collection_modifyitems(items):
            items[:] = [items[n] for n in (2, 0, 3, 1)]
    """
    source = "@pytest.mark.parametrize('n', range(4))\ndef test_it(n): use(); time.sleep(n / 20)\n"
    for _ in range(2):
        ran = suite(source, *ONE, "-n1", files={"conftest.py": conftest})
        assert [each["test"][-2] for each in ran.used] == ["2", "0", "3", "1"]


def test_without_n_a_hook_at_the_end_can_still_fail_the_run(suite):
    conftest = """
        LEAKS = []
        def pytest_runtest_call(item): LEAKS.append(item.name)
        def pytest_sessionfinish(session):
            if LEAKS: session.exitstatus = 1
    """
    suite(innocents("it", 1), *ONE, files={"conftest.py": conftest}, expect=1)


def test_a_fork_that_raises_ends_there(suite):
    source = """
        def test_it():
            if not (child := os.fork()): sys.exit(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    """
    suite(source, *ONE)


def test_a_variable_that_keeps_python_from_starting_fails_only_its_tests(suite):
    config = '[[tests]]\nmatch = "test_odd"\nenv = { PYTHONHOME = "/nowhere" }\n'
    source = "def test_odd(): pass\ndef test_it(): pass\n"
    ran = suite(source, *ONE, files={"rocmtest.toml": config}, expect=1)
    assert ran.outcomes == {"test_odd": "error", "test_it": "passed"}


def test_coverage_is_measured_in_the_worker_of_a_serial_run(suite):
    files = {"covered.py": "def double(x):\n    return 2 * x\n"}
    source = "import covered\ndef test_it(): assert covered.double(1) == 2\n"
    suite(source, *ONE, "-p", "pytest_cov", "--cov=covered", "--cov-fail-under=100", files=files)


@pytest.mark.parametrize(
    ("packages", "applies"),
    [('{ pytest = ">=9, <10" }', True), ('{ PyTest = "<9" }', False), ('{ absent = "1" }', False)],
)
def test_an_entry_may_be_limited_to_versions_of_packages(suite, packages, applies):
    config = f'[[tests]]\nmatch = "test_it"\nxfail = "known"\npackages = {packages}\n'
    suite(
        "def test_it(): assert 0\ndef test_b(): pass",
        "-k",
        "not test_b",
        files={"rocmtest.toml": config},
        expect=int(not applies),
    )
