"""--each-gpu and --expect-gpus, with stand-ins for a wrong, a slow and a missing device."""

import json

import pytest

from ctest.trees import results_in, test, tree_of
from rocmtest.errors import SettingError
from rocmtest.system.expectation import difference
from rocmtest.system.gpu import Gpu, Platform
from support import rocmtest, run, write_files

ONE, TWO = {"RESOURCE_GROUPS": "gpus:1"}, {"RESOURCE_GROUPS": "2,gpus:1"}
PYTHON = """
import os, pytest
@pytest.fixture(scope="session")
def device(): return os.environ["CUDA_VISIBLE_DEVICES"]
class TestIt:
    @pytest.mark.gpu
    @pytest.mark.parametrize("size", [1])
    def test_sum(self, device, size): assert device != "GPU-2"
def test_cpu(): pass
"""


def run_on(node, *arguments, expect, **env):
    shown = rocmtest("run", "--output-dir=out", *arguments, cwd=node, env=env, expect=expect).stdout
    return shown, results_in(node / "out")


def failed(results):
    return sorted(name for name, each in results.items() if each["outcome"] != "passed")


@pytest.mark.parametrize("slots", [(), ("-n0",)], ids=["parallel", "serial"])
def test_a_wrong_device_fails_under_its_own_name(node, slots):
    write_files(node, {"test_it.py": PYTHON})
    tree_of(
        node,
        test("kernel", "[ $CUDA_VISIBLE_DEVICES != GPU-2 ] || kill -SEGV $$", **ONE),
        test("peer", "[ $CUDA_VISIBLE_DEVICES != GPU-1,GPU-3 ]", **TWO),
        test("all", "true", RESOURCE_GROUPS="4,gpus:1"),
    )
    words = ("--ctest=.", "test_it.py", "--each-gpu", *(slots or ("-n2",)))
    shown, results = run_on(node, *words, expect=1)
    assert "collected 16 items" in shown
    assert len(results) == 4 + 6 + 1 + 4 + 1
    assert failed(results) == ["TestIt::test_sum[1]@gpu2", "kernel@gpu2", "peer@gpu1+3"]
    for name, each in results.items():
        if "@" in name:
            assert [a["devices"] for a in each["attempts"]] == [
                name.partition("@gpu")[2].split("+")
            ]
    assert "1 failed" in run("sh", "-c", results["peer@gpu1+3"]["repeat"], expect=1).stdout


def test_a_sick_device_keeps_its_failures(node):
    crash = "[ $CUDA_VISIBLE_DEVICES != GPU-2 ] || kill -SEGV $$"
    tree_of(node, test("a", crash, **ONE), test("b", "true", **ONE))
    _, results = run_on(node, "--ctest=.", "--each-gpu", "-n0", "--gpu-probe=false", expect=1)
    assert failed(results) == ["a@gpu2", "b@gpu2"]


def test_an_ordinary_run_names_unused_and_missing_gpus(node):
    tree_of(node, test("a", "true", **ONE))
    shown, _ = run_on(node, "--ctest=.", "--expect-gpus=4xH100", expect=0)
    merged = rocmtest("report", "merge", "out", cwd=node).stdout
    for text in (shown, merged, (node / "out/report.html").read_text()):
        assert "No test held GPU 1, 2, 3" in text
    shown, _ = run_on(node, "--ctest=.", "--expect-gpus=4xsm_90", CARDS=3, expect=1)
    assert "does not pass: --expect-gpus 4xsm_90, but this machine has 3 x nvidia sm_90" in shown


@pytest.mark.parametrize(
    ("expected", "is_met"),
    [
        *((each, True) for each in ("3", "2xgfx942,1xgfx1100", "1, 2 X MI300X", "2xgfx94X,1")),
        *((each, False) for each in ("2", "2xgfx942", "3xgfx942", "2xMI300,1", "4")),
    ],
)
def test_what_is_expected(expected, is_met):
    gpus = [Gpu(Platform.AMD, n, "gfx942", "AMD Instinct MI300X") for n in (0, 1)]
    assert (not difference(expected, [*gpus, Gpu(Platform.AMD, 2, "gfx1100")])) == is_met
    with pytest.raises(SettingError, match="give a count"):
        difference("gfx942", gpus)


def test_a_rise_in_errors_fails_and_unread_counters_are_named(node):
    write_files(node, {f"bin/ecc-0000:f{n}:00.0": "5, 0" for n in (0, 1, 2)})
    harm = "echo '5, 1' >bin/ecc-0000:f1:00.0; echo 7 >bin/link-0000:f3:00.0"
    tree_of(node, test("a", harm, **ONE))
    shown, results = run_on(node, "--ctest=.", "--each-gpu", expect=1)
    assert not failed(results)
    assert json.loads((node / "out/results.json").read_text())["faults"] == [
        "GPU 1: its ECC errors rose from 0 to 1 (ecc.errors.uncorrected.volatile.total)",
        "GPU 3: its link errors rose from 0 to 7 (NVLink 1 CRC Errors)",
    ]
    assert "The ECC error counters of GPU 3 cannot be read" in shown
    assert "GPU 1 had uncorrected errors" in run_on(node, "--ctest=.", "--each-gpu", expect=1)[0]


BENCHMARKS = """
Config:
  Benchmarks:
    - {name: memory, command: ./score, pattern: '(\\d+)', unit: GB/s, direction: higher}
    - {name: link, command: ./score, pattern: '(\\d+)', unit: GB/s, direction: higher, gpus: 2}
    - {name: latency, command: echo 7, pattern: '(\\d+)', unit: us, direction: lower, maximum: 9}
"""
#: The first three samples of GPU 0 meet a busy machine.
SCORE = """#!/bin/sh
case $CUDA_VISIBLE_DEVICES in
  GPU-0) echo >>calls; [ $(wc -l <calls) -gt 3 ] && echo 97 || echo 70 ;;
  GPU-2|GPU-0,GPU-2) echo 80 ;;
  *,GPU-3) echo 25 ;;
  *) echo 100 ;;
esac
"""


def test_a_slow_device_or_link_is_an_outlier_among_its_like(node):
    write_files(node, {"config.yml": BENCHMARKS, "score": SCORE})
    words = ("--each-gpu", "-m", "benchmark", "-k", "custom")
    shown, results = run_on(node, *words, expect=1)
    results = {name.rpartition("::")[2]: each for name, each in results.items()}
    assert failed(results) == ["link@gpu0+2", "memory@gpu2"]
    said = "custom/link: outlier: 80 GB/s, 20% worse than 100 of 2 peers (NV4)"
    assert results["link@gpu0+2"]["message"] == said
    assert "2 failed, 12 passed" in shown
    assert "of the same type: benchmarks/test_benchmarks.py::custom::link@gpu2+3" in shown
    assert not (node / "results").exists()
    assert "2 failed, 8 passed" in run_on(node, *words, "--lf", expect=1)[0]
    write_files(node, {"rocmtest.toml": '[[tests]]\nmatch = "memory"\nminimum = 98'})
    write_files(node, {"config.yml": BENCHMARKS.replace("maximum: 9", "maximum: 6")})
    _, results = run_on(node, *words, "--gpu-pool=0", expect=1)
    assert sorted(each["message"] for each in results.values() if each["outcome"] == "failed") == [
        "custom/latency: 7 us is above its maximum of 6",
        "custom/memory: 97 GB/s is below its minimum of 98",
    ]


def test_accepting_says_early_and_last_that_it_refuses(node):
    python = "import pytest\ndef test_cpu(): pass\n@pytest.mark.gpu\ndef test_gpu(): pass"
    write_files(node, {"test_it.py": python})
    words = ("accept-node", "test_it.py", "--minutes=0", "-n0", "-m", "not slow")
    words += ("--allow-unread-counters", "--allow-unread-kernel-log")
    shown = rocmtest(*words, "--expect-gpus=sm_90:8", cwd=node, expect=1).stdout
    assert shown.index("will not pass: --expect-gpus sm_90:8") < shown.index("collected")
    assert "4 passed, 1 deselected" in shown
    assert shown.endswith("The node is not accepted; the reasons are above\n")
    assert "does not pass: GPU 3 has no XGMI or NVLink" in shown
    shown = rocmtest(*words, "--expect-gpus=sm_90:3", cwd=node, env={"CARDS": 3}).stdout
    assert "not accepted" not in shown


def test_refusals(node):
    tree_of(node, test("a", "true"))
    words = ("run", "--ctest=.", "--each-gpu")
    assert "cannot be split" in rocmtest(*words, "--shard=1/2", cwd=node, expect=4).stdout
    (node / "bin/nvidia-smi").unlink()
    assert "has no GPU to run on" in rocmtest(*words, cwd=node, expect=4).stdout
    assert (
        "--require hardware"
        in rocmtest("accept-node", "--ctest=.", "--minutes=0", cwd=node, expect=1).stdout
    )


def test_a_filter_that_selects_no_device_stops_a_run_without_a_tree(node):
    tree_of(node, test("a", "touch started"))
    env = {"CUDA_VISIBLE_DEVICES": "9"}
    assert "selects none" in rocmtest("run", "--ctest=.", cwd=node, env=env, expect=4).stdout
    assert not (node / "started").exists()
    run_on(node, "--ctest=.", CUDA_VISIBLE_DEVICES="", expect=0)


def test_a_broken_driver_fails_the_tests_that_need_a_gpu(node):
    write_files(node, {"bin/nvidia-smi": "#!/bin/sh\necho 'version mismatch'; exit 18"})
    tree_of(node, test("cpu", "true"), test("kernel", "true", **ONE))
    write_files(node, {"test_it.py": "import pytest\n@pytest.mark.gpu\ndef test_gpu(): pass"})
    _, results = run_on(node, "--ctest=.", "test_it.py", expect=1)
    outcomes = {name: each["outcome"] for name, each in results.items()}
    assert outcomes == {"cpu": "passed", "kernel": "error", "test_gpu": "error"}
    assert "version mismatch" in results["kernel"]["message"]
    run_on(node, "--ctest=.", "-k", "cpu", expect=0)
    assert "version mismatch" in rocmtest("run", "--ctest=.", "--gpus=1", cwd=node, expect=4).stdout


def test_devices_can_be_named_and_none_goes_untested(node):
    tree_of(
        node,
        test("make", "touch $CUDA_VISIBLE_DEVICES", FIXTURES_SETUP="f", **ONE),
        test(
            "use",
            "[ -e GPU-3 ] && [ $CUDA_VISIBLE_DEVICES != GPU-1 ]",
            FIXTURES_REQUIRED="f",
            **ONE,
        ),
        test("shy", "[ $CUDA_VISIBLE_DEVICES != GPU-2 ] || exit 9", SKIP_RETURN_CODE=9, **ONE),
        test("cpu", "true"),
    )
    words = ("--ctest=.", "--each-gpu")
    _, results = run_on(node, *words, "test_ctest.py::use@gpu1", expect=1)
    assert (len(results), failed(results)) == (5, ["use@gpu1"])
    (node / "out").rename(node / "old")
    shown, _ = run_on(node, *words, "--rerun-from=old", CARDS=1, expect=1)
    assert "not here; give the paths and flags of that run: test_ctest.py::use@gpu1" in shown
    assert (
        "ran on other devices: test_ctest.py::shy@gpu2"
        in run_on(node, *words, "-k", "shy", expect=1)[0]
    )
    assert "no test held a GPU" in run_on(node, *words, "-k", "cpu", expect=1)[0]
    write_files(node, {"rocmtest.toml": '[[tests]]\nmatch = "use@gpu1"\nxfail = "its fan"'})
    assert "1 xfailed" in run_on(node, *words, "-k", "use", expect=0)[0]
