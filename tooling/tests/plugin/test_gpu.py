"""The `gpu` marker and `--require`, on made-up machines."""

from dataclasses import replace

import pytest

from rocmtest.run import subject
from rocmtest.system import hip
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform

AMD = Machine(gpus=(Gpu(Platform.AMD, 2, "gfx90a"),))
BROKEN = Machine(faults=("the driver is on fire",))


@pytest.fixture
def run_on(pytester, run_suite, tree, monkeypatch):
    pytester.makepyfile(
        """
        import os, pytest

        @pytest.mark.gpu
        def test_gpu():
            print("sees", *(os.getenv(f"{x}_VISIBLE_DEVICES") for x in ("ROCR", "HIP", "CUDA")))

        def test_cpu(): pass
        """
    )

    def run(machine, *arguments, built_for="host", named=True):
        platform, *archs = built_for.split()
        replace(
            tree, platform=Platform(platform), archs=tuple(archs), platform_was_named=named
        ).save()
        monkeypatch.setattr(subject, "detect", lambda settings: machine)
        monkeypatch.setattr(hip, "denial_of", lambda *_: "")
        return run_suite("-rP", *arguments)

    return run


@pytest.mark.parametrize("machine", [Machine(), AMD, BROKEN])
def test_host_says_twice_that_no_gpu_is_tested(run_on, machine):
    result = run_on(machine)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["no GPU is tested:*host*", "No GPU was tested:*"])
    assert str(machine) in result.stdout.str()


def test_require_gpu_fails_on_host(run_on):
    result = run_on(AMD, "--require=gpu")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["This run does not pass: --require gpu: *built for host*"])
    assert run_on(AMD, "--require", "mpi, GPU", "-k", "test_cpu").ret == 1


@pytest.mark.parametrize("built_for", ["amd gfx942", "nvidia sm_90"])
def test_binaries_for_another_gpu_are_named(run_on, built_for):
    result = run_on(AMD, built_for=built_for)
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines([f"*1  *built for {built_for}; this machine has 1 x amd gfx90a"])
    result = run_on(AMD, "--require=gpu", built_for=built_for)
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"This run does not pass: --require gpu: *for {built_for}; *"])


def test_a_test_is_confined_to_its_device(run_on):
    result = run_on(AMD, "--require=gpu", built_for="amd gfx90a")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*sees 2 0 0", "1 test held a GPU*"])
    nvidia = Machine(gpus=(Gpu(Platform.NVIDIA, 0, "sm_90", uuid="GPU-ab"),))
    run_on(nvidia, built_for="nvidia sm_80").stdout.fnmatch_lines(["*sees None None GPU-ab"])


@pytest.mark.parametrize("built_for", ["host", "amd gfx90a"])
def test_a_broken_gpu_stops_the_run(run_on, built_for):
    result = run_on(BROKEN, built_for=built_for, named=False)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: the driver is on fire*"])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--require=gpus", "does not know gpus"),
        ("--gpu-pool=0", "the visible ones are 2"),
        ("--gpu-pool=a", "give device numbers"),
        ("--tests-per-gpu=0", "must be from 1"),
        ("--timeout-scale=0", "must be above 0"),
        ("--shard=3/2", "give K/N"),
        ("--test-config=gone.toml", "cannot read"),
        ("--output-dir=/proc/nowhere", "name another with --output-dir"),
    ],
)
def test_bad_options(run_on, argument, message):
    result = run_on(AMD, argument, built_for="amd gfx90a")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


@pytest.mark.parametrize(("platform", "warned"), [(Platform.AMD, True), (Platform.HOST, False)])
def test_a_space_in_the_path_of_amd_binaries(run_on, tree, tmp_path, platform, warned):
    replace(tree, root=tmp_path / "a b", platform=platform, archs=("gfx90a",)).save()
    shown = run_on(AMD, f"--build-dir={tmp_path}/a b").stdout.str()
    assert ("has a space in its path" in shown) == warned
