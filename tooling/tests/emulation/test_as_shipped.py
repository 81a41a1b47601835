"""What the emulator that users get needs: its launchers, its defects, and HIP's own answer."""

import json
import sys

import pytest

from ctest.trees import ours, test, tree_of
from emulation.stand_ins import ON_A_GPU, ROCJITSU, SEES, inside
from rocmtest.config.conditions import Place
from rocmtest.config.patterns import fits
from rocmtest.config.rules import read_rules
from support import REPOSITORY, rocmtest, run, write_files

# Since July 2026 it writes nothing at the top of the runtime folder.
NEWER_ROCJITSU = ROCJITSU.replace("$ROCJITSU_RUNTIME_DIR", "$ROCJITSU_INVOCATION_DIR").replace(
    "mkdir", 'export ROCJITSU_INVOCATION_DIR="$ROCJITSU_RUNTIME_DIR/$$"\nmkdir'
)
HIP = """
#include <stdio.h>
#include <stdlib.h>
int hipGetDeviceCount(int* count) {
  printf("a line of the runtime's own log");
  *count = getenv("HIP_VISIBLE_DEVICES") ? 1 : atoi(getenv("HIP_FINDS"));
  return *count ? 0 : 100;
}
"""


@pytest.fixture
def with_hip(rocm):
    """Its runtime finds as many devices as HIP_FINDS says."""
    write_files(rocm, {"hip.c": HIP})
    run("cc", "-shared", "-fPIC", "hip.c", "-o", "lib/libamdhip64.so.6", cwd=rocm)


def test_hip_must_find_the_emulated_gpus(with_hip, tmp_path):
    tree = tree_of(tmp_path / "t", test("a", "true", **ON_A_GPU))
    words = ("run", "--ctest", tree, "--emulate=gfx942:2", "--require=gpu")
    for count, said in ((0, "finds none (error 100)"), (1, "finds 1")):
        assert said in rocmtest(*words, env={"HIP_FINDS": count}, cwd=tmp_path, expect=4).stdout
    env = {"HIP_FINDS": 2, "HIP_VISIBLE_DEVICES": "0"}
    assert "not asked" not in rocmtest(*words, env=env, cwd=tmp_path).stdout


def test_hip_must_find_real_gpus_that_are_required(with_hip, rocm, tmp_path):
    agent = "Agent 1\n  Name: gfx950\n  Device Type: GPU\n  BDFID: 768"
    write_files(rocm, {"bin/rocminfo": f"#!/bin/sh\necho '{agent}'"})
    tree = tree_of(tmp_path / "t", test("a", "true", **ON_A_GPU))
    env = {"ROCMTEST_LOCK_DIR": tmp_path / "locks"}
    refused = ours(tree, "--require=gpu", env=env | {"HIP_FINDS": 0}, expect=1)
    assert not refused.results and "finds none (error 100)" in refused.stdout
    ours(tree, "--require=gpu", env=env | {"HIP_FINDS": 1}, expect=0)


def test_a_launcher_with_a_folder_for_each_invocation(rocm, tmp_path):
    write_files(rocm, {"bin/rocjitsu": NEWER_ROCJITSU})
    tree = tree_of(tmp_path / "t", test("a", SEES.format(2)))
    assert "HIP was not asked" in ours(tree, "--emulate=gfx942:2", expect=0).stdout


def test_a_run_inside_a_daemon_finds_its_gpu(rocm):
    command = ("env", "RJ_AS_A_DAEMON=1", sys.executable, "-m", "rocmtest", "system")
    assert "1 x emulated amd gfx942" in inside(rocm, *command).stdout


def test_programs_get_the_variable_that_keeps_copies_from_trapping(rocm, tmp_path):
    name = "DEBUG_CLR_BLIT_KERNARG_OPT"
    tree = tree_of(tmp_path / "t", test("a", f'[ "${name}" = 0 ]'))
    ours(tree, "--emulate=gfx942", expect=0)
    ours(tree, "--emulate=gfx942", env={name: "1"}, expect=1)
    python = f"import os\ndef test_it(): assert os.environ['{name}'] == '0'"
    write_files(tmp_path, {"test_it.py": python})
    inside(rocm, sys.executable, "-m", "rocmtest", "run", "test_it.py", "-n1", cwd=tmp_path)


@pytest.mark.parametrize(
    ("version", "outcome"), [("0.2.0", "skipped"), ("0.3.0", "passed"), ("", "skipped")]
)
def test_an_entry_for_some_versions_of_the_emulator(rocm, tmp_path, version, outcome):
    entry = '[[tests]]\nmatch = "hangs"\nemulator = "<0.3"\nskip = "a defect"'
    write_files(tmp_path, {"rocmtest.toml": entry})
    write_files(rocm, {"bin/rocjitsu": ROCJITSU.replace("0.2.0", version)})
    tree = tree_of(tmp_path / "t", test("hangs", "true"), test("b", "true"))
    assert ours(tree, "--emulate=gfx942", expect=0).results["hangs"]["outcome"] == outcome


def test_no_bundled_test_is_excused_on_hardware_or_a_later_emulator():
    rules = [rule for rule in read_rules(REPOSITORY / "suites/rocmtest.toml") if rule.excuse]

    def excused(emulator):
        place = Place(["gfx942"], "linux", None, emulator)
        return [name for r in rules if r.conditions.fit_but_for_rocm(place) for name in r.match]

    assert (len(excused((0, 2, 0))), excused((0, 2, 1)), excused(None)) == (6, [], [])


def test_a_rare_hang_of_the_emulator_costs_minutes_and_is_tried_again():
    place, name = Place(["gfx942"], "linux", None, (0, 2, 0)), "directed_tests/hipStream-order"
    rules = read_rules(REPOSITORY / "suites/rocmtest.toml")
    (rule,) = (
        r
        for r in rules
        if r.conditions.fit_but_for_rocm(place) and any(fits(p, name) for p in r.match)
    )
    assert rule.timeout <= 30 and rule.reruns


def test_a_small_device_needs_no_file(rocm, tmp_path):
    tree = tree_of(tmp_path / "t", test("a", SEES.format(2)))
    words = ("run", "--ctest", tree, "--emulate=2xMI300X-small", "--output-dir=out")
    assert "-small does not know" in rocmtest(*words, cwd=tmp_path, expect=4).stdout

    def described(dies, units):
        config = json.loads((rocm / "share/rocjitsu/configs/gfx942_kmd.json").read_text())
        config["vm"]["gpu"]["num_gpus"] = 2
        config["vm"]["gpu"]["device"] |= {
            "simd_count": dies * 3 * units * 4,
            "num_cu_per_sh": units,
        }
        unit = {"name": f"cu[0:{units}]", "type": "compute_unit"}
        engine = {"name": "se[0:3]", "type": "shader_engine", "children": [unit]}
        die = {"name": f"xcd[0:{dies}]", "type": "xcd", "children": [engine]}
        ends = {"a": dies, "b": 3, "c": units - 1}
        link = {
            "pattern": "xcd[a].se[b].cu[c].out -> xcd[a].se[b].cu[c+1].in",
            "for_ranges": [{"var_name": name, "end": end} for name, end in ends.items()],
        }
        return config | {"topology": {"root": {"type": "soc", "children": [die]}, "links": [link]}}

    write_files(rocm, {"share/rocjitsu/configs/gfx942_kmd.json": json.dumps(described(6, 9))})
    rocmtest(*words, cwd=tmp_path)
    assert json.loads((tmp_path / "out/.emulator/config.json").read_text()) == described(1, 2)


def test_a_tree_with_the_gpu_sanitizer_turns_on_the_race_detector(rocm, tmp_path):
    races = '[ -z "$RJ_RACE" ] || echo "RACE type=LDS reg=0 wave=1"'
    tree = tree_of(tmp_path / "t", test("races", races), test("clean", "true"))
    ours(tree, "--emulate=gfx942", expect=0)
    write_files(tree, {"CMakeCache.txt": "ROCMTEST_SANITIZE:STRING=gpu\n"})
    results = ours(tree, "--emulate=gfx942", expect=1).results
    assert [results[name]["outcome"] for name in ("races", "clean")] == ["failed", "passed"]
    write_files(
        tree, {"test_it.py": f"def test_it(run_program): run_program(['sh', '-c', {races!r}])"}
    )
    words = ("run", "--ctest=.", "--emulate=gfx942", "test_it.py", "-k", "test_it")
    assert "found a race" in rocmtest(*words, cwd=tree, expect=1).stdout
