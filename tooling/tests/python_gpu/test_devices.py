"""The device in a Python test's result is the one that it used, and nobody else had."""

import json
import random
import threading
import time

import pytest

from rocmtest.engine.locks import Locks
from support import is_running, wait_until

MANY = "@pytest.mark.parametrize('n', range(12))\ndef test_it(n): use()\n"
POOL = ("--gpu-pool=1,2,5", "--gpus=1")


def assert_results_name_what_was_used(ran):
    last = {each["test"]: each for each in ran.used}
    assert last
    for name, used in last.items():
        assert ran.results[name]["attempts"][-1].get("devices", []) == used["devices"], name


@pytest.mark.parametrize("seed", range(6))
def test_over_mixes_of_widths_crashes_and_modes(suite, seed):
    draw = random.Random(seed)
    marks = ["", "@pytest.mark.gpu\n", "@pytest.mark.gpu\n", "@pytest.mark.multi_gpu(2)\n"]
    widths = [1, *draw.choices(range(4), k=9)]
    crashes = set(draw.sample(range(10), draw.randrange(3)))
    source = "".join(
        f"{marks[width]}def test_{n}(): use(); {'os.abort()' if n in crashes else 'pass'}\n"
        for n, width in enumerate(widths)
    )
    modes = [[], ["-n2"], ["-n3", "--dist=loadfile"], ["-n3", "--dist=worksteal"], ["-n1"]]
    mode = [*modes, ["--each-gpu", "-n2"]][seed]
    plain = ["-p", "rocmtest.plugin"] if draw.random() < 0.5 else []
    ran = suite(source, "--gpu-pool=1,4", *mode, *plain, plain=bool(plain), expect=bool(crashes))
    assert_results_name_what_was_used(ran)
    assert {each["test"] for each in ran.used} == ran.results.keys()
    assert {name.partition("@")[0] for name in ran.bad} == {f"test_{n}" for n in crashes}
    for used in ran.used:
        width = widths[int(used["test"].partition("@")[0].removeprefix("test_"))]
        assert len(used["devices"]) == [0, 1, 1, 2][width] and not used["others"]
    assert all(set(each["devices"]) <= {"1", "4"} for each in ran.opened)


def test_unmarked_tests_get_a_worker_on_each_gpu(suite):
    meet = "while len(open('used').readlines()) < 3: time.sleep(0.01)"
    ran = suite(f"{MANY[:-6]}\n use()\n {meet}\n", *POOL, "-n4")
    assert_results_name_what_was_used(ran)
    assert {each["devices"][0] for each in ran.used} == {"1", "2", "5"}
    assert len(ran.opened) == 4 and not any(each["others"] for each in ran.used)


def test_several_workers_may_share_a_gpu_and_have_their_own_variables(suite):
    source = """
        CACHE = os.environ["JIT_CACHE"]
        @pytest.mark.parametrize("n", range(2))
        def test_it(n, worker_id):
            use(cache=CACHE, port=os.environ["MASTER_PORT"], worker=worker_id)
            while len(open("used").readlines()) < 2: time.sleep(0.01)
    """
    config = '[[tests]]\nmatch = "test_it.py"\nenv = { JIT_CACHE = "{x}/{worker}-{gpu}" }\n'
    words = "--gpu-pool=3", "--gpus=1", "--tests-per-gpu=2", "-n2"
    ran = suite(source, *words, files={"rocmtest.toml": config})
    assert {each["cache"] for each in ran.used} == {"{x}/0-3", "{x}/1-3"}
    assert (
        len({each["port"] for each in ran.used}) == len({each["worker"] for each in ran.used}) == 2
    )


def test_the_users_port_stays_and_one_gpu_takes_one_process(suite):
    source = "def test_it(): use(port=os.environ['MASTER_PORT'])"
    ran = suite(source, "--gpu-pool=3", "--gpus=1", env={"MASTER_PORT": "1234"})
    assert ran.used[0]["port"] == "1234" and len(ran.opened) == 1


def test_a_serial_run_does_not_start_a_worker_at_every_change_of_width(suite):
    marks = ["", "@pytest.mark.gpu\n", "@pytest.mark.multi_gpu(2)\n"]
    source = "".join(f"{marks[n % 3]}def test_{n}(): use()\n" for n in range(12))
    ran = suite(source, "--gpu-pool=0,1")
    assert_results_name_what_was_used(ran)
    assert len(ran.opened) <= 4 and not any(each["others"] for each in ran.used)


@pytest.mark.parametrize("loads_us", [False, True])
def test_a_conftest_neither_holds_a_gpu_nor_leaves_the_lease(suite, loads_us):
    conftest = "import os\nos.environ['ROCR_VISIBLE_DEVICES'] = '0'\n" * (not loads_us)
    conftest += "import runtime\n" + "pytest_plugins = ['rocmtest.plugin']\n" * loads_us
    ran = suite(MANY, *POOL, "-n2", files={"conftest.py": conftest}, plain=loads_us)
    assert_results_name_what_was_used(ran)
    assert not any(each["others"] for each in ran.used)


@pytest.mark.parametrize(
    "check",
    [
        "assert runtime.DEVICES",
        "def pytest_configure(): runtime.DEVICES[0]",
        "def pytest_sessionstart(): runtime.DEVICES or pytest.exit('no GPU')",
        "def pytest_configure():\n if not runtime.DEVICES: raise pytest.UsageError('no GPU')",
    ],
)
def test_a_conftest_that_cannot_do_without_a_gpu_gets_the_pool(suite, check):
    ran = suite(MANY, *POOL, files={"conftest.py": f"import pytest, runtime\n{check}\n"})
    assert len(ran.results) == 12 and all(set(e["devices"]) <= {"1", "2", "5"} for e in ran.opened)


@pytest.mark.parametrize("scope", ["session", "function"])
def test_a_fixture_cannot_pick_a_gpu_outside_the_lease(suite, scope):
    source = f"""
        @pytest.fixture(scope="{scope}")
        def pin(): os.environ["ROCR_VISIBLE_DEVICES"] = "7"
        def test_it(pin): assert subprocess.getoutput("echo $ROCR_VISIBLE_DEVICES") == "3"
    """
    suite(source, "--gpu-pool=3", "--gpus=1")


def test_a_test_that_exists_only_with_more_devices_gets_them(suite):
    source = """
        @pytest.mark.gpu
        def test_marked(): use()
        @pytest.mark.parametrize("device", range(len(runtime.DEVICES)))
        def test_each(device): use()
        @pytest.mark.skipif(len(runtime.DEVICES) < 2, reason="needs two")
        def test_pair(): use()
        @pytest.mark.skipif(len(runtime.DEVICES) < 3, reason="needs three")
        def test_three(): use()
    """
    ran = suite(source, "--gpu-pool=1,2")
    assert_results_name_what_was_used(ran)
    widths = {each["test"]: len(each["devices"]) for each in ran.used}
    assert widths == {"test_marked": 1, "test_each[0]": 1, "test_each[1]": 2, "test_pair": 2}
    assert ran.outcomes["test_three"] == "skipped"


def test_a_conftests_hook_sees_every_test_in_every_worker(suite):
    conftest = """
        def pytest_collection_modifyitems(items):
            {item.name: item for item in items}["test_other"].add_marker("skip")
    """
    source = "def test_it(): use()\ndef test_other(): use()\n"
    ran = suite(source, *POOL, files={"conftest.py": conftest})
    assert ran.outcomes == {"test_it": "passed", "test_other": "skipped"}


def test_under_dist_each_every_worker_has_one_lease(suite):
    ran = suite("def test_it(): use()", *POOL, "-n2", "--dist=each")
    assert sorted(each["devices"] for each in ran.used) == [["1"], ["2"]]


def test_with_pdb_the_main_process_has_one_lease(suite):
    source = f"@pytest.mark.gpu\n{MANY}@pytest.mark.multi_gpu(2)\ndef test_pair(): use()\n"
    ran = suite(source, "--gpu-pool=1,2", "--pdb", "-k", "it[0] or pair", expect=None)
    assert_results_name_what_was_used(ran)
    assert ran.bad == {"test_pair"} and "--pdb" in ran.results["test_pair"]["message"]
    assert [each["devices"] for each in ran.opened] == [["1"]]


@pytest.mark.measured
def test_what_a_test_leaves_behind_ends_before_the_next(suite):
    source = """
        def daemon():
            line = "setsid sleep 600 >/dev/null 2>&1 & echo $!"
            return int(subprocess.check_output(line, shell=True))
        def lives(pid):
            return os.path.exists(f"/proc/{pid}/cwd")
        PIDS = {}

        class TestServed:
            @pytest.fixture(scope="class", autouse=True)
            @classmethod
            def server(cls): PIDS["server"] = daemon()
            def test_leaves(self): PIDS.update(a=daemon(), b=subprocess.Popen(["sleep", "600"]).pid)
            def test_next(self): assert [name for name in PIDS if lives(PIDS[name])] == ["server"]

        def test_later():
            assert not lives(PIDS["server"])
            use(left=daemon())
    """
    assert not is_running(suite(source, "--gpu-pool=0", "--gpus=1").used[0]["left"])


def test_a_pool_of_a_wider_fixture_keeps_the_processes_that_it_starts_later(suite):
    source = """
        from concurrent.futures import ProcessPoolExecutor
        @pytest.fixture(scope="module")
        def pool():
            with ProcessPoolExecutor(1) as made: yield made
        @pytest.mark.parametrize("n", range(3))
        def test_it(pool, n): use(helper=pool.submit(os.getpid).result())
    """
    assert len({each["helper"] for each in suite(source, "--gpu-pool=0", "--gpus=1").used}) == 1


def test_a_process_that_a_library_watches_ends_with_its_worker(suite):
    """PyTorch's DataLoader raises an error from SIGCHLD if one of its processes is killed."""
    source = """
        import multiprocessing, signal
        def test_leaves():
            left = multiprocessing.Process(target=time.sleep, args=[600], daemon=True)
            left.start()
            signal.signal(signal.SIGCHLD, lambda *_: left.exitcode == -9 and os.abort())
        def test_next(): use()
    """
    assert not suite(source, "--gpu-pool=0", "--gpus=1").used[0]["others"]


def test_a_warning_does_not_bring_its_module_into_the_main_process(suite):
    files = {"library.py": "import runtime\nclass Slow(UserWarning): pass\n"}
    source = "import library, warnings\ndef test_it(): warnings.warn(library.Slow('a copy'))\n"
    ran = suite(source + "def test_next(): use()", *POOL, files=files)
    assert "Slow: a copy" in ran.said and not ran.used[0]["others"]


def test_a_worker_makes_way_for_another_run_and_is_gone_by_then(suite, tmp_path):
    source = """
        @pytest.mark.parametrize("n", range(2000))
        def test_it(n):
            use()
            if os.path.exists("taken"): pytest.exit("enough")
            time.sleep(0.05)
    """
    seen = []

    def other_run():
        wait_until((tmp_path / "used").exists)
        locks = Locks(tmp_path / "locks")
        locks.claim(["declared-0"])
        wait_until(lambda: locks.take("declared-0"))
        pids = [json.loads(line)["pid"] for line in (tmp_path / "used").read_text().splitlines()]
        seen.append(any(map(is_running, pids)))
        (tmp_path / "taken").touch()
        time.sleep(0.2)
        locks.close()

    threading.Thread(target=other_run, daemon=True).start()
    suite(source, "--gpu-pool=0", "--gpus=1", expect=2)
    assert seen == [False]


def test_an_idle_worker_makes_way_for_a_native_test(suite):
    files = {"tree/CTestTestfile.cmake": "add_test(native sh -c true)\n"}
    ran = suite(MANY, "--gpu-pool=0", "--gpus=1", "--ctest=tree", files=files)
    assert len(ran.results) == 13 and len(ran.opened) <= 2
