"""The variables that a profiled program gets, which start from almost nothing."""

import os
from collections.abc import Mapping

from rocmtest.profilers.commands import Mode, find_python
from rocmtest.profilers.installation import Installation

__all__ = ["FLAT", "PERFETTO_ONLY", "TIMEMORY_ONLY", "WORKLOAD", "base_set", "inherited"]

_INHERITED = (
    *("HOME", "USER", "SHELL", "TERM", "LANG", "ROCM_PATH"),
    *("GPU_DEVICE_ORDINAL", "HSA_XNACK", "HSA_ENABLE_SDMA", "HSA_ENABLE_DXG_DETECTION"),
)
# A relocated MPI cannot find its own files without these.
_MPI_PREFIXES = ("OMPI_", "OPAL_", "PMIX_", "PRTE_", "MPI_", "MPICH_", "HYDRA_", "I_MPI_")


def _settings(**values: str) -> dict[str, str]:
    always = {"CI": "ON", "CONFIG_FILE": ""}
    return {f"ROCPROFSYS_{name}": value for name, value in (always | values).items()}


WORKLOAD = _settings(
    TRACE="ON",
    PROFILE="ON",
    USE_SAMPLING="ON",
    USE_PROCESS_SAMPLING="ON",
    FILE_OUTPUT="ON",
    TIME_OUTPUT="OFF",
    USE_PID="OFF",
    VERBOSE="1",
    SAMPLING_FREQ="300",
    SAMPLING_DELAY="0.05",
) | {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads", "OMP_NUM_THREADS": "2"}
FLAT = WORKLOAD | _settings(FLAT_PROFILE="ON", TIMELINE_PROFILE="OFF", COUT_OUTPUT="ON")
PERFETTO_ONLY = WORKLOAD | _settings(PROFILE="OFF")
TIMEMORY_ONLY = WORKLOAD | _settings(TRACE="OFF", TIMEMORY_COMPONENTS="wall_clock,trip_count")

_TOOL = _settings(TRACE="ON", PROFILE="ON", USE_SAMPLING="ON", TIME_OUTPUT="OFF")
_CAUSAL = _settings(
    TIME_OUTPUT="OFF",
    USE_PID="OFF",
    THREAD_POOL_SIZE="0",
    VERBOSE="1",
    LOG_LEVEL="info",
    DL_VERBOSE="0",
    DEBUG_SETTINGS="0",
)
_PYTHON = _settings(
    TRACE="ON",
    PROFILE="ON",
    USE_PROCESS_SAMPLING="ON",
    USE_SAMPLING="OFF",
    TIME_OUTPUT="OFF",
    TREE_OUTPUT="OFF",
    USE_PID="OFF",
    TIMEMORY_COMPONENTS="wall_clock,trip_count",
)


def inherited(installation: Installation) -> dict[str, str]:
    """What gets through from our own environment, with the installation first on each path."""
    settings = installation.settings
    return {
        **passed_through(settings.environ),
        **({"ROCM_PATH": str(settings.rocm_path)} if settings.rocm.exclusive else {}),
        "PATH": settings.search_path(installation.bin_dir),
        "LD_LIBRARY_PATH": os.pathsep.join(installation.library_path),
    }


def passed_through(environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if name in _INHERITED
        or name.endswith("_VISIBLE_DEVICES")
        or name.startswith(("HSA_OVERRIDE_GFX_VERSION", *_MPI_PREFIXES))
    }


def base_set(mode: Mode, installation: Installation, *, target_is_tool: bool) -> dict[str, str]:
    # ROCpd output aborts unless it is told where its schema is.
    root = {"ROCPROFSYS_ROOT": str(installation.root)}
    if mode is Mode.PYTHON:
        _, packages = find_python(installation)
        return root | _PYTHON | {"PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": "1"}
    if mode is Mode.CAUSAL:
        return root | _CAUSAL
    return root | (_TOOL if target_is_tool else WORKLOAD)
