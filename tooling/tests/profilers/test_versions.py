"""What differs between versions of the profilers, and between GPUs."""

from dataclasses import replace

import pytest

from rocmtest.profilers import rocprofv3
from rocmtest.profilers.environment import passed_through
from rocmtest.profilers.result import RunResult
from rocmtest.run import subject
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from support import write_files


@pytest.mark.parametrize(
    ("version", "keywords", "skip", "formats"),
    [
        ("6.4.1", "options=[]", None, "json csv pftrace otf2 --"),
        ("7.0.0", "options=[]", None, "otf2 rocpd --"),
        ("6.4.1", "options=[], formats=['rocpd']", "rocpd from ROCm 7.0", None),
        ("6.3.0", "options=['--rocdecode-trace']", "--rocdecode-trace from ROCm 6.4", None),
        ("6.2.4", "options=['--pmc', 'SQ_WAVES']", "--pmc from ROCm 6.3", None),
    ],
)
def test_an_old_rocprofv3(tree, pytester, run_suite, monkeypatch, version, keywords, skip, formats):
    replace(tree, platform=Platform.AMD, archs=("gfx90a",)).save()
    monkeypatch.setattr(subject, "detect", lambda _: Machine((Gpu(Platform.AMD, 0, "gfx90a"),)))
    tool = f'#!/bin/sh\necho "$*" | grep -e "{formats}"'
    write_files(tree.root, {"bin/rocprofv3": tool, ".info/version": version})
    write_files(tree.examples_dir, {"work": "#!/bin/sh\n# gfx90a"})
    pytester.makepyfile(f"def test_it(run_rocprofv3): run_rocprofv3('work', {keywords})")
    result = run_suite()
    result.assert_outcomes(skipped=bool(skip), passed=not skip)
    assert not skip or f"rocprofv3 has {skip}" in result.stdout.str()


@pytest.mark.parametrize(
    ("arch", "level", "count"),
    [("gfx1100", "auto", 1), ("gfx1201", "profile_standard", 0), ("gfx942", "auto", 0)],
)
def test_counters_on_a_radeon_need_a_power_state(tmp_path, arch, level, count):
    write_files(tmp_path, {"sys/bus/pci/devices/a/power_dpm_force_performance_level": level})
    gpus = [Gpu(Platform.AMD, 0, arch, bdf="a")]
    assert len(rocprofv3.without_counters(gpus, tmp_path)) == count


def test_a_trace_is_found_under_either_suffix(tmp_path):
    write_files(tmp_path, {"trace-1.pftrace": ""})
    result = RunResult(tmp_path, None, [])
    assert result.trace_named("trace-1.proto") == tmp_path / "trace-1.pftrace"
    assert result.trace_named("trace-2.proto") == tmp_path / "trace-2.proto"


def test_the_runtimes_switches_reach_a_profiled_program():
    wanted = dict.fromkeys(["HSA_XNACK", "HSA_ENABLE_SDMA", "HSA_OVERRIDE_GFX_VERSION_2"], "1")
    assert passed_through(wanted | {"ROCPROFSYS_TRACE": "0"}) == wanted
