"""The markers of profiler tests, and what each does."""

from typing import TYPE_CHECKING

import pytest

from rocmtest.config.settings import split_list
from rocmtest.errors import RocmtestError
from rocmtest.model import Relations
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.profilers import (
    NO_AMD_GPU,
    amd_gpus,
    dotted,
    installs_of,
    needing,
    python_roots,
)
from rocmtest.plugin.profilers.naming import short_name
from rocmtest.plugin.requirements import skip_missing
from rocmtest.plugin.selection import RELATIONS

if TYPE_CHECKING:
    from rocmtest.profilers.capabilities import Version

_MARKERS = {
    "rocprofsys": "needs rocprofiler-systems",
    "rocprofv3": "a test of rocprofv3 or of its output",
    "amd_gpu": "needs a real AMD GPU; use it together with `gpu`",
    "mpi": "needs mpiexec or mpirun",
    "rocm_min_version(version)": "needs this ROCm or a newer one",
    "run_if_gpu_category(expression)": "over instinct, radeon and apu; ignored without a GPU",
    "rocpd(fixture)": "turns ROCpd output on in that dict fixture, or with no name in every run",
    "build_only": "skipped in install mode",
    "preserve(file)": "its folder is kept for a later test, even if others are not",
    "python_versions": "runs once for each `python_version` of the profiler's bindings",
    "mpi_optional(workload)": "`num_procs` applies only if there is MPI and the workload uses it",
}
#: These are common words, so they do nothing to a test that is not marked `rocprofsys` too.
_WITH_ROCPROFSYS = {
    "rocprofsys_min_version(version)": "needs this rocprofiler-systems or a newer one",
    "mpi_implementation(name)": "needs openmpi, or mpich",
    "oshrun_min_version(version)": "needs this OpenSHMEM launcher or a newer one",
    "amdsmi_min_version(version)": "needs this AMD SMI or a newer one",
    "amdgpu_min_version(version)": "needs this driver or a newer one",
    "depends_on(*names)": "waits for the tests that have these short names",
    "class_name(name)": "stands for the class in short names",
    "serialize": "the same as `exclusive`",
    "ainic": "needs an AI NIC",
    "attach": "needs the right to attach to any process",
    "julia": "needs Julia",
    "kfd": "needs rocprofiler-sdk 1.2.2",
    "nic": "needs PAPI's network counters",
    "no_docker": "cannot run in Docker",
    "overflow": "needs the right to open perf events",
    "shmem": "needs oshrun",
    "ucx": "needs an Open MPI with UCX",
    "unified_memory": "needs rocprofiler-sdk 1.2.2",
    "xnack": "needs a GPU with XNACK",
}
_MODES = ("baseline", "sampling", "sys_run", "binary_rewrite", "runtime_instrument")
_LABELS = """annotate avail caller_include causal causal_e2e cli_help code_coverage decode fork
fortran group_by_queue group_by_stream hip hip_stream hpc instrument jpegdecode locks loops lulesh
minimal network no_tmp_files ompvv openmp openmp_target papi presets pthreads pytest_impl python
rank_filter rccl rewrite_caller rocm rocprof_binary rocprof_config rocprofiler roctx
sampling_duration scratch_memory sdma selective_regions thread_limit time_window transpose
unit_tests user_api validation_usm videodecode xgmi"""
SKIPPING = {"rocprofsys", "mpi", "build_only", "amd_gpu", "rocm_min_version", "run_if_gpu_category"}


def pytest_configure(config: pytest.Config) -> None:
    markers = _MARKERS | {
        name: f"with `rocprofsys`, {does}" for name, does in _WITH_ROCPROFSYS.items()
    }
    markers |= dict.fromkeys([*_MODES, *_LABELS.split()], "a label for selecting profiler tests")
    for name, meaning in markers.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config, marked = metafunc.config, metafunc.definition.get_closest_marker("python_versions")
    if marked and "python_version" in metafunc.fixturenames:
        from rocmtest.profilers.bindings import usable_versions

        try:
            versions = split_list(config.option.rocmtest_python_versions) or usable_versions(
                installs_of(config).rocprofsys, python_roots(config)
            )
        except RocmtestError:  # the test says so when it runs
            versions = []
        metafunc.parametrize("python_version", versions or [None])


@pytest.hookimpl(trylast=True)
def pytest_itemcollected(item: pytest.Item) -> None:
    if not (isinstance(item, pytest.Function) and item.get_closest_marker("rocprofsys")):
        return
    mode = item.callspec.params.get("mode") if hasattr(item, "callspec") else None
    if isinstance(mode, str) and mode in _MODES:
        item.add_marker(mode)
    if item.get_closest_marker("serialize"):
        item.add_marker("exclusive")
    item.extra_keyword_matches.add(name := short_name(item))
    after = (each for marker in item.iter_markers("depends_on") for each in marker.args)
    # A CTest test of the same name is no relation.
    item.stash[RELATIONS] = Relations(f"::{name}", tuple(f"::{each}" for each in after))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """The profiler comes first, so that without it all its tests skip under one cause."""
    marked = {marker.name for marker in item.iter_markers()}
    if "skip" in marked:
        return
    for name in ("rocprofsys", "mpi"):
        if name in marked:
            with needing(name):
                getattr(installs_of(item.config), name)
    if "run_rocprofv3" in getattr(item, "fixturenames", ()):
        with needing("rocprofv3"):
            installs_of(item.config).rocprofv3  # noqa: B018
    if "build_only" in marked and context_of(item.config).subject.install_mode:
        pytest.skip("needs a build tree")
    if "amd_gpu" in marked and not amd_gpus(item.config).available:
        # --require gpu is met by an NVIDIA GPU too, which these tests cannot use.
        if gpu_support_of(item.config).gpus:
            pytest.skip(NO_AMD_GPU)
        skip_missing("gpu", NO_AMD_GPU)
    for marker in item.iter_markers("rocm_min_version"):
        from rocmtest.profilers.gpus import rocm_version

        _require(marker, "ROCm", rocm_version(context_of(item.config).settings.rocm_path))
    for marker in item.iter_markers("run_if_gpu_category"):
        with needing():
            gpus = amd_gpus(item.config)
            if not gpus.satisfies(marker.args[0]) and gpus.available:
                pytest.skip(f"needs a GPU that is {marker.args[0]}")
    if "rocprofsys" in marked:
        with needing():
            for marker in item.iter_markers():
                _obey(marker, item.config)


def _obey(marker: pytest.Mark, config: pytest.Config) -> None:
    from rocmtest.profilers.gpus import parse_version

    installs = installs_of(config)
    can, is_met = installs.capabilities, True
    match marker.name:
        case "rocprofsys_min_version":
            _require(marker, "rocprofiler-systems", parse_version(installs.rocprofsys.version))
        case "oshrun_min_version":
            _require(marker, "oshrun", can.oshrun_version)
        case "amdsmi_min_version":
            _require(marker, "AMD SMI", can.amdsmi_version)
        case "amdgpu_min_version":
            _require(marker, "the amdgpu driver", can.amdgpu_version)
        case "mpi_implementation" if installs.mpi.implementation != marker.args[0]:
            pytest.skip(f"needs {marker.args[0]}; this MPI is {installs.mpi.implementation}")
        case "kfd" | "unified_memory":
            is_met = (can.rocprofiler_sdk_version or ()) >= (1, 2, 2)
        case "ainic":
            is_met = bool(can.ai_nic_devices)
        case "attach":
            is_met = can.ptrace_scope == 0
        case "julia":
            is_met = bool(can.julia_exec)
        case "nic":
            is_met = bool(can.default_nic) and can.perf_events_usable and can.papi_availability
        case "no_docker":
            is_met = not can.is_inside_docker
        case "overflow":
            is_met = can.perf_events_usable
        case "shmem":
            is_met = bool(can.oshrun_exec)
        case "ucx":
            is_met = can.ucx_availability
        case "xnack":
            is_met = can.xnack_support
    if not is_met:
        pytest.skip(_WITH_ROCPROFSYS[marker.name])


def _require(marker: pytest.Mark, what: str, version: "Version") -> None:
    from rocmtest.profilers.gpus import parse_version

    wanted = str(marker.args[0]) if marker.args else ""
    if not (oldest := parse_version(wanted)):
        pytest.fail(f"{marker.name} takes a version such as '7.0', not {wanted!r}", False)
    if (version or ()) < oldest:
        pytest.skip(f"needs {what} {wanted}; this is {dotted(version)}")
