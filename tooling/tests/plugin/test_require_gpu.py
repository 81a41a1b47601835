"""What counts as having tested a GPU, in whole runs and across shards."""

import random
from dataclasses import replace

import pytest

from rocmtest.distribute.joining import join_runs
from rocmtest.run import subject
from rocmtest.system import hip
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from support import REPOSITORY, run, write_files

BODIES = {
    "cpu passes": "def test_{}(): pass",
    "cpu skips": "def test_{}(): pytest.skip('no')",
    "cpu fails": "def test_{}(): assert 0",
    "gpu passes": "@pytest.mark.gpu\ndef test_{}(): pass",
    "gpu skips": "@pytest.mark.gpu\ndef test_{}(): pytest.skip('no')",
    "gpu is marked skip": "@pytest.mark.gpu\n@pytest.mark.skip\ndef test_{}(): pass",
    "gpu xfails": "@pytest.mark.gpu\n@pytest.mark.xfail\ndef test_{}(): assert 0",
}


@pytest.fixture
def run_with_gpu(pytester, run_suite, tree, monkeypatch):
    replace(tree, platform=Platform.AMD, archs=("gfx90a",)).save()
    machine = Machine(gpus=(Gpu(Platform.AMD, 0, "gfx90a"),))
    monkeypatch.setattr(subject, "detect", lambda settings: machine)
    monkeypatch.setattr(hip, "denial_of", lambda *_: "")

    def run(tests, *arguments):
        bodies = (BODIES[test].format(number) for number, test in enumerate(tests))
        pytester.makepyfile(test_it="\n".join(["import pytest", *bodies]))
        return run_suite(*arguments)

    return run


@pytest.mark.parametrize("other", [[], ["gpu skips"], ["gpu is marked skip"]], ids=str)
def test_neither_a_skipped_test_nor_an_idle_gpu_satisfies_it(run_with_gpu, other):
    result = run_with_gpu(["cpu passes", *other], "--require=gpu")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["No GPU was tested*", "*no test held a GPU"])


def whole_and_merged(run, folder, tests, count, *arguments):
    whole = run(tests, *arguments).ret
    shards = [folder / f"shard-{number}" for number in range(1, count + 1)]
    for number, shard in enumerate(shards, 1):
        run(tests, f"--shard={number}/{count}", f"--output-dir={shard}", *arguments)
    return whole, join_runs(shards, folder / "merged", print)


def test_a_skip_in_another_shard_does_not_satisfy_it(run_with_gpu, tmp_path):
    tests = ["gpu skips", "cpu passes"]
    assert whole_and_merged(run_with_gpu, tmp_path, tests, 2, "--require=gpu") == (1, 1)


@pytest.mark.parametrize("seed", range(20))
def test_merged_shards_get_the_verdict_of_the_whole_run(run_with_gpu, tmp_path, seed):
    chance = random.Random(seed)
    tests = chance.choices(list(BODIES), weights=[3, 3, 1, 1, 3, 1, 1], k=chance.randint(1, 4))
    required = ["--require=gpu"] if chance.random() < 0.75 else []
    whole, merged = whole_and_merged(run_with_gpu, tmp_path, tests, chance.randint(1, 3), *required)
    assert merged == whole, tests


@pytest.mark.parametrize("command", ["['/no/such/program']", "['sh', '-c', 'no-such-program']"])
def test_a_program_that_could_not_start_has_not_used_a_gpu(run_with_gpu, monkeypatch, command):
    marks = "@pytest.mark.gpu\n@pytest.mark.xfail\n"
    body = f"{marks}def test_{{}}(run_program): run_program({command})"
    monkeypatch.setitem(BODIES, "cannot start", body)
    result = run_with_gpu(["cpu passes", "cannot start"], "--require=gpu")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["No GPU was tested*"])


def test_a_real_gpu_is_hardware(run_with_gpu):
    assert run_with_gpu(["gpu passes"], "--require=hardware").ret == 0
    assert run_with_gpu(["cpu passes"], "--require=hardware").ret == 1


@pytest.mark.parametrize(("count", "status"), [(1, 0), (2, 1)])
def test_a_job_can_say_how_many_gpus_it_needs(run_with_gpu, monkeypatch, count, status):
    monkeypatch.setitem(BODIES, "two", "@pytest.mark.multi_gpu(2)\ndef test_{}(): pass")
    assert run_with_gpu(["gpu passes", "two"], f"--require=gpus={count}").ret == status


@pytest.mark.parametrize("in_a_library", [False, True])
def test_a_program_built_for_host_has_used_no_gpu(
    run_with_gpu, monkeypatch, tmp_path, in_a_library
):
    kernel = "#include <hip/hip_runtime.h>\nint work() { return hipDeviceSynchronize(); }\n"
    write_files(tmp_path, {"k.cpp": kernel, "m.cpp": "int work(); int main() { return work(); }"})
    compiler = ("g++", "-std=c++17", f"-I{REPOSITORY}/tooling/include/host", "-s")
    if in_a_library:
        run(*compiler, "-shared", "-fPIC", "k.cpp", "-o", "libk.so", cwd=tmp_path)
    run(*compiler, "m.cpp", tmp_path / ("libk.so" if in_a_library else "k.cpp"), cwd=tmp_path)
    body = f"@pytest.mark.gpu\ndef test_{{}}(run_program): run_program(['{tmp_path}/a.out'])"
    monkeypatch.setitem(BODIES, "on the cpu", body)
    run_with_gpu(["on the cpu"]).stdout.fnmatch_lines(["No GPU was tested*", "*1 passed*"])
    run_with_gpu(["on the cpu", "gpu passes"], "--require=hardware").assert_outcomes(
        passed=1, failed=1
    )
