"""What the machine can do, and the markers that depend on it."""

import pytest

from profilers import stand_ins
from rocmtest.config.settings import Settings
from rocmtest.profilers.capabilities import Capabilities
from rocmtest.profilers.gpus import GpuInfo
from support import write_files

AMD_SMI = """#!/bin/sh
echo 'AMDSMI Tool: 26.4.0+abc | AMDSMI Library version: 26.4.0 | amdgpu version: 6.19.14.3140'
echo '  NETDEV: N/A'
"""


def on_machine(root, files):
    write_files(root, files)
    return Capabilities(Settings.read({}), None, root)


@pytest.mark.parametrize(
    ("paranoid", "held", "usable"),
    [
        ("2", "0", True),
        ("-1", "0", True),
        ("3", "200000", True),
        ("3", "4000000000", False),
        ("", "200000", False),
    ],
)
def test_perf_events(tmp_path, paranoid, held, usable):
    files = {
        "proc/sys/kernel/perf_event_paranoid": paranoid,
        "proc/self/status": f"CapEff:\t{held}",
    }
    assert on_machine(tmp_path, files).perf_events_usable is usable


def test_the_network_and_the_container(tmp_path):
    bare = on_machine(tmp_path, {})
    assert (bare.papi_nic_events, bare.is_inside_docker, bare.ptrace_scope) == (None, False, 0)
    files = {"proc/net/route": "Iface\tDestination\neth1\t000011AC\t0\neth0\t00000000\t010011AC\n"}
    found = on_machine(
        tmp_path, files | {".dockerenv": "", "proc/sys/kernel/yama/ptrace_scope": "1"}
    )
    assert (found.default_nic, found.is_inside_docker, found.ptrace_scope) == ("eth0", True, 1)
    assert found.papi_nic_events.split()[::3] == ["net:::eth0:tx:byte", "net:::eth0:rx:packet"]


def test_markers_skip_only_tests_of_the_profiler(rocm, expect_outcomes, monkeypatch):
    header = "include/rocprofiler-sdk/version.h"
    write_files(
        rocm, {"bin/amd-smi": AMD_SMI, header: '#define ROCPROFILER_SDK_VERSION_STRING "1.2.1"'}
    )
    write_files(rocm, {"bin/rocminfo": '#!/bin/sh\necho "ROCk module is NOT loaded"; exit 1'})
    lacking = {
        "rocprofsys_min_version('9.9')": "needs rocprofiler-systems 9.9; this is 9.8.7",
        "amdsmi_min_version('26.5')": "this is 26.4.0",
        "amdgpu_min_version('6.19.15')": "this is 6.19.14",
        "kfd": "needs rocprofiler-sdk 1.2.2",
        "ainic": "needs an AI NIC",
        "xnack": "needs a GPU with XNACK",
        "nic": "needs PAPI",
    }
    met = [
        "rocprofsys_min_version('9.8')",
        "amdsmi_min_version('26.3')",
        "amdgpu_min_version('6.19.14')",
    ]
    ours = "@pytest.mark.rocprofsys\n@pytest.mark."
    rows = [(f"{ours}{marker}\npass", "skipped", cause) for marker, cause in lacking.items()]
    rows += [(f"{ours}{marker}\npass", "passed") for marker in met]
    rows += [(f"@pytest.mark.{marker}\npass", "passed") for marker in lacking]
    expect_outcomes("", rows)


def test_markers_that_a_gpu_meets(rocm, tree, expect_outcomes):
    stand_ins.add_amd_gpu(rocm, tree)
    rocminfo = (rocm / "bin/rocminfo").read_text() + '[ "$HSA_XNACK" != 1 ] || echo gfx942:xnack+\n'
    version = '#define ROCPROFILER_SDK_VERSION_STRING "1.10.0"'
    write_files(rocm, {"bin/rocminfo": rocminfo, "include/rocprofiler-sdk/version.h": version})
    write_files(rocm, {"bin/amd-smi": AMD_SMI.replace("N/A", "enp5s0")})
    rows = [
        (f"@pytest.mark.rocprofsys\n@pytest.mark.{m}\npass", "passed")
        for m in ("xnack", "kfd", "ainic")
    ]
    expect_outcomes("", rows)


@pytest.mark.parametrize(
    ("arch", "last"),
    [("gfx942", "TA_TA_BUSY"), ("gfx1250", "TX_VCA_VCA_BUSY"), ("gfx90a", "SQ_WAVES")],
)
def test_counters_by_architecture(arch, last):
    gpus = GpuInfo(1, (arch,), frozenset())
    assert gpus.counter_names[-1] == gpus.gpu_perf_counters_for_test.split(",")[-1] == last
