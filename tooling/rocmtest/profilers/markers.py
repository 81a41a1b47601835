"""The markers of profiler tests, and what each needs of the machine."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from rocmtest.profilers.errors import NO_AMD_GPU, Absent, ProfilerError

if TYPE_CHECKING:
    from rocmtest.profilers.capabilities import Version
    from rocmtest.profilers.installs import Installs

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
MODES = ("baseline", "sampling", "sys_run", "binary_rewrite", "runtime_instrument")
_LABELS = """annotate avail caller_include causal causal_e2e cli_help code_coverage decode fork
fortran group_by_queue group_by_stream hip hip_stream hpc instrument jpegdecode locks loops lulesh
minimal network no_tmp_files ompvv openmp openmp_target papi presets pthreads pytest_impl python
rank_filter rccl rewrite_caller rocm rocprof_binary rocprof_config rocprofiler roctx
sampling_duration scratch_memory sdma selective_regions thread_limit time_window transpose
unit_tests user_api validation_usm videodecode xgmi"""


def meanings() -> dict[str, str]:
    conditional = {name: f"with `rocprofsys`, {does}" for name, does in _WITH_ROCPROFSYS.items()}
    labels = dict.fromkeys([*MODES, *_LABELS.split()], "a label for selecting profiler tests")
    return _MARKERS | conditional | labels


def check_markers(
    markers: Sequence[tuple[str, Sequence[Any]]], fixtures: Collection[str], installs: "Installs"
) -> None:
    """Raises Absent for a test that cannot run here. Each marker comes with its arguments.

    The profiler comes first, so that without it all its tests skip under one cause.
    """
    from rocmtest.profilers.gpus import rocm_version

    names = {name for name, _ in markers}
    for tool in ("rocprofsys", "mpi"):
        if tool in names:
            getattr(installs, tool)
    if "run_rocprofv3" in fixtures:
        _ = installs.rocprofv3
    if "build_only" in names and installs.subject.install_mode:
        raise Absent("needs a build tree")
    if "amd_gpu" in names and not installs.amd_gpus.available:
        # --require gpu is met by an NVIDIA GPU too, which these tests cannot use.
        raise Absent(NO_AMD_GPU, "" if installs.gpus else "gpu")
    for name, arguments in markers:
        if name == "rocm_min_version":
            _require(name, arguments, "ROCm", rocm_version(installs.settings.rocm_path))
        elif name == "run_if_gpu_category":
            is_met = installs.amd_gpus.satisfies(arguments[0])  # It refuses a bad expression.
            if installs.amd_gpus.available and not is_met:
                raise Absent(f"needs a GPU that is {arguments[0]}")
    for name, arguments in markers if "rocprofsys" in names else ():
        _obey(name, arguments, installs)


def upstream_markers(test_name: str, marked: Collection[str]) -> list[str]:
    """Returns rocmtest's markers for a test of rocprofiler-systems' own suite."""
    uses_gpu = any(name in marked for name in ("gpu", "multi_gpu", "run_if_gpu_category"))
    # Such a test parses every library that the process has loaded.
    is_heavy = "runtime_instrument" in test_name
    return ["rocprofsys", *(["gpu", "amd_gpu"] if uses_gpu else []), *["heavy"] * is_heavy]


def _obey(name: str, arguments: Sequence[Any], installs: "Installs") -> None:
    from rocmtest.profilers.gpus import parse_version

    can, is_met = installs.capabilities, True
    match name:
        case "rocprofsys_min_version":
            _require(
                name, arguments, "rocprofiler-systems", parse_version(installs.rocprofsys.version)
            )
        case "oshrun_min_version":
            _require(name, arguments, "oshrun", can.oshrun_version)
        case "amdsmi_min_version":
            _require(name, arguments, "AMD SMI", can.amdsmi_version)
        case "amdgpu_min_version":
            _require(name, arguments, "the amdgpu driver", can.amdgpu_version)
        case "mpi_implementation" if installs.mpi.implementation != arguments[0]:
            raise Absent(f"needs {arguments[0]}; this MPI is {installs.mpi.implementation}")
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
        raise Absent(_WITH_ROCPROFSYS[name])


def _require(name: str, arguments: Sequence[Any], what: str, version: "Version") -> None:
    from rocmtest.profilers.gpus import parse_version
    from rocmtest.profilers.installs import dotted

    wanted = str(arguments[0]) if arguments else ""
    if not (oldest := parse_version(wanted)):
        raise ProfilerError(f"{name} takes a version such as '7.0', not {wanted!r}")
    if (version or ()) < oldest:
        raise Absent(f"needs {what} {wanted}; this is {dotted(version)}")
