"""--emulate, and runs inside an emulator, on a stand-in for rocjitsu and mirage."""

import json
import shutil
import sys

import pytest

from ctest.trees import ours, test, tree_of
from emulation.stand_ins import MIRAGE, ON_A_GPU, SEES, inside
from rocmtest.run import emulation
from rocmtest.system.host import available_memory
from support import REPOSITORY, rocmtest, run, write_files


@pytest.mark.parametrize("launcher", ["rocjitsu", "mirage"])
def test_every_report_says_emulated(rocm, tmp_path, launcher):
    if launcher == "mirage":
        (rocm / "bin/rocjitsu").unlink()
        write_files(rocm, {"bin/mirage": MIRAGE})
    script = f'{SEES.format(2)} && [ "$OWN $ROCR_VISIBLE_DEVICES" = "kept 0,1" ]'
    tree = tree_of(
        tmp_path / "t", test("a", script, ENVIRONMENT="OWN=kept", RESOURCE_GROUPS="2,gpus:1")
    )
    shown = ours(tree, "--emulate", "MI300X:2", "--require=gpu", expect=0).stdout
    assert "GPU: this machine has 2 x emulated amd gfx942" in shown
    assert "1 test held an emulated GPU" in shown
    said = {
        "results.json": b'"emulated": true',
        "results.jsonl": b'"emulated": true',
        "junit.xml": b"gpu: emulated",
        "report.html": b"The GPUs were emulated",
        "timeline.pftrace": b"emulated GPU 1",
    }
    for name, words in said.items():
        assert words in (tmp_path / "out" / name).read_bytes(), name


def test_a_failure_repeats_on_the_emulator(rocm, tmp_path):
    tree = tree_of(tmp_path / "t", test("a", f"{SEES.format(1)} && exit 7", **ON_A_GPU))
    assert ours(tree, "--emulate=gfx942", expect=1).results["a"]["exit_code"] == 7
    run(tmp_path / "out/a/repeat.sh", expect=7)


def test_a_tests_own_preload_and_the_users_filters_do_not_hide_the_device(rocm, tmp_path):
    script = f'{SEES.format(2)} && [ "$HIP_VISIBLE_DEVICES ${{LD_PRELOAD#*:}}" = "0,1 libm.so.6" ]'
    tree = tree_of(tmp_path / "t", test("a", script, ENVIRONMENT="LD_PRELOAD=libm.so.6"))
    ours(tree, "--emulate=gfx942:2", env={"HIP_VISIBLE_DEVICES": "5"}, expect=0)


def test_a_configuration_file_as_notepad_saves_it(rocm, tmp_path):
    config = json.loads((rocm / "share/rocjitsu/configs/gfx942_kmd.json").read_text())
    config["vm"]["gpu"]["num_gpus"] = 2
    (tmp_path / "my gpu.json").write_text(json.dumps(config, indent=1), "utf-16", newline="\r\n")
    ours(tree_of(tmp_path / "t", test("a", SEES.format(2))), "--emulate", "my gpu.json", expect=0)


@pytest.mark.parametrize("value", ["own.json:2", "2xgfx942"])
def test_other_ways_to_give_a_count(rocm, tmp_path, value):
    shutil.copy(rocm / "share/rocjitsu/configs/gfx942_kmd.json", tmp_path / "own.json")
    ours(tree_of(tmp_path / "t", test("a", SEES.format(2))), "--emulate", value, expect=0)


def test_tests_share_a_device_and_take_no_real_gpus_lock(rocm, tmp_path):
    meet = "touch {}; until [ -e {} ]; do sleep 0.05; done"
    pair = (test(a, meet.format(a, b), TIMEOUT=6, **ON_A_GPU) for a, b in ("ab", "ba"))
    env = {"ROCMTEST_LOCK_DIR": tmp_path / "locks"}
    ours(tree_of(tmp_path / "t", *pair), "--emulate=gfx942", "-n2", env=env, expect=0)
    assert {path.name for path in (tmp_path / "locks").iterdir()} == {"machine", "claim-machine"}


@pytest.mark.parametrize(("flags", "limit"), [([], 30), (["--timeout-scale=2"], 6)])
def test_timeouts_are_longer(rocm, tmp_path, flags, limit):
    tree = tree_of(tmp_path / "t", test("a", "true", TIMEOUT=3))
    (attempt,) = ours(tree, "--emulate=gfx942", *flags, expect=0).results["a"]["attempts"]
    assert attempt["endings"][0]["timeout"] == limit


def test_jobs_are_capped_by_memory(rocm, amd_tree, pytester, monkeypatch):
    monkeypatch.setattr(emulation, "available_memory", lambda: 1 << 30)
    pytester.makepyfile(
        test_it="""
        import os, pytest
        @pytest.mark.parametrize("n", range(3))
        def test_it(n): assert os.environ["PYTEST_XDIST_WORKER_COUNT"] == "1"
        """
    )
    result = pytester.runpytest_inprocess("-p", "rocmtest.plugin", "--emulate=gfx942", "-n3")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(
        ["emulated by rocjitsu 0.2.0:*1 at once, not 3, since each takes 0.*"]
    )


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_jobs_memory_limit_counts(tmp_path, line, file):
    files = {"proc/meminfo": "MemAvailable: 8 kB\n", "proc/self/cgroup": f"{line}\n"}
    write_files(tmp_path, files | {"sys/fs/cgroup/job/step/memory.max": "max\n"})
    assert available_memory(tmp_path) == 8192
    assert available_memory(write_files(tmp_path, {f"sys/fs/cgroup/{file}": "4096\n"})) == 4096


@pytest.mark.parametrize(
    ("value", "env", "cause"),
    [
        ("gfx942", {"ROCM_PATH": "/nowhere"}, "neither rocjitsu nor mirage is in /nowhere/bin"),
        ("gfx1100", {}, "has no gfx1100; choose gfx942, gfx950, or"),
        ("gfx950", {}, "asks for 1 x gfx950, but programs would see 1 x emulated amd gfx942"),
        ("gfx942:3", {}, "asks for 3 x gfx942, but programs would see no usable GPU"),
        ("gfx942", {"HSA_OVERRIDE_GFX_VERSION": "9.0.10"}, "unset HSA_OVERRIDE_GFX_VERSION"),
        ("gfx942:0", {}, "from 1 to 64 GPUs, not 0"),
        ("", {}, "neither an architecture"),
        ("gpu.jsn", {}, "neither an architecture"),
        ("t/CTestTestfile.cmake", {}, "cannot read the emulator's configuration"),
        ("rocm/share/rocjitsu/configs/gfx942.json", {}, "describes no GPU"),
    ],
)
def test_what_cannot_be_had_is_one_clear_error(rocm, tmp_path, value, env, cause):
    tree = tree_of(tmp_path / "t", test("a", "true"))
    finished = rocmtest("run", "--ctest", tree, "--emulate", value, env=env, cwd=tmp_path, expect=4)
    assert cause in finished.stdout and "Traceback" not in finished.stdout


def test_a_library_that_does_not_load_is_no_emulator(rocm, tmp_path):
    (rocm / "lib/librocjitsu.so").write_text("damaged")
    tree = tree_of(tmp_path / "t", test("a", "true"))
    shown = rocmtest("run", "--ctest", tree, "--emulate=gfx942", cwd=tmp_path, expect=4).stdout
    assert f"cannot load {rocm}/lib/librocjitsu.so" in shown


def test_binaries_for_something_else_are_refused(rocm, run_suite):
    result = run_suite("--emulate=gfx942")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*built for host*`--platform amd --arch gfx942`"])


def test_require_hardware_refuses_it(rocm, tmp_path):
    tree = tree_of(tmp_path / "t", test("a", "true", **ON_A_GPU), test("b", "true"))
    finished = ours(tree, "--emulate=gfx942", "--require=hardware", expect=1)
    assert not finished.results and "does not pass: --require hardware: " in finished.stdout
    ours(tree, "--emulate=gfx942", "--require=hardware", "test_ctest.py::b", expect=1)


def test_require_hardware_in_one_shard_refuses_an_emulator_in_another(rocm, tmp_path):
    tree = tree_of(tmp_path / "t", test("a", "true", **ON_A_GPU), test("b", "true", **ON_A_GPU))
    for shard in (1, 2):
        ours(tree, "--emulate=gfx942", f"--shard={shard}/2", out=f"s{shard}", expect=0)
    merge = ("report", "merge", "s1", "s2", "--output-dir=merged")
    rocmtest(*merge, cwd=tmp_path)
    stored = json.loads((tmp_path / "s1/results.json").read_text())
    stored["requires_hardware"], stored["results"][0]["emulated"] = True, False
    (tmp_path / "s1/results.json").write_text(json.dumps(stored))
    assert "the GPUs were emulated" in rocmtest(*merge, cwd=tmp_path, expect=1).stdout


def test_a_run_inside_one_knows_it(rocm, amd_tree, pytester):
    pytester.makepyfile(
        test_it=f"""
        import pytest
        from rocmtest.plugin.attempt import sandbox_of
        @pytest.mark.gpu
        def test_as_a_profiled_program_is_run(request):
            command = ["/bin/sh", "-c", "{SEES.format(1)}"]
            assert sandbox_of(request.node).run(command, inherit=False).ok
        """
    )
    command = (sys.executable, "-m", "rocmtest", "run", "test_it.py", "-n1")
    shown = inside(rocm, *command, "--require=gpu").stdout
    assert "emulated by rocjitsu 0.2.0, which this run was started inside: timeouts are 10" in shown
    assert "1 test held an emulated GPU" in shown
    inside(rocm, *command, "--require=hardware", expect=1)
    assert "1 x emulated amd gfx942" in inside(rocm, *command[:3], "system").stdout


def test_an_announced_emulator_with_no_device_is_a_fault(run_suite, monkeypatch):
    monkeypatch.setenv("TEST_EMULATOR", "rocjitsu")
    result = run_suite()
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*rocjitsu: it shows no GPU*"])


def test_benchmarks_skip_and_nothing_enters_the_history(rocm, amd_tree, pytester):
    config = """
        Config:
          Benchmarks: [{name: speed, command: echo 5, pattern: (5), unit: ms, direction: lower}]
          Functional: [{name: works, command: echo ok, expect: ok}]
        """
    write_files(pytester.path, {"config.yml": config})
    shown = rocmtest("run", "--emulate=gfx942", "--extended", "-k", "custom").stdout
    assert "1  the GPU is emulated, so its speed means nothing" in shown
    assert "1 passed, 1 skipped" in shown and "no result was kept" in shown
    assert not list(pytester.path.glob("results/*.json"))


def test_the_isolated_runner_counts_its_devices(rocm, tmp_path):
    source = """
        #include "common/isolated/Gpus.hpp"
        int main() { return rocmtest::isolated::findDevices({}).size() != 2; }
        """
    write_files(tmp_path, {"count.cpp": source})
    run(
        "c++", "-std=c++17", f"-I{REPOSITORY}/tooling/include", "count.cpp", "-ocount", cwd=tmp_path
    )
    ours(tree_of(tmp_path / "t", test("a", "../count")), "--emulate=gfx942:2", expect=0)
