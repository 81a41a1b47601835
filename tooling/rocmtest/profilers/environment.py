"""The variables that a profiled program gets, which start from almost nothing."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rocmtest.process.secrets import looks_secret
from rocmtest.profilers.commands import Mode
from rocmtest.profilers.installation import Installation

_INHERITED = (
    *("HOME", "USER", "SHELL", "TERM", "LANG", "ROCM_PATH"),
    *("GPU_DEVICE_ORDINAL", "HSA_XNACK", "HSA_ENABLE_SDMA", "HSA_ENABLE_DXG_DETECTION"),
)
# A relocated MPI cannot find its own files without these. The profiler copies its environment
# into its output, so a prefix that a site's own variables may have, such as MPI_, will not do.
_MPI_VARIABLES = re.compile(
    r"(OMPI|OPAL|PMIX|PRTE)_(MCA_\w+|ALLOW_RUN_AS_ROOT\w*|(\w+_)?PREFIX|[A-Z]+DIR)"
    r"|(I_MPI|MPICH|HYDRA)_\w+|MPI_(HOME|ROOT|DIR)"
)
#: The profiler's own tests count on these being left out of a configuration file.
_ONLY_VARIABLES = re.compile(
    "CI|CI_TIMEOUT|DEBUG_.*|DEFAULT_MIN_INSTRUCTIONS|FORCE_ROCPROFILER_INIT|MODE|MONOCHROME"
    "|USE_MPIP|VERBOSE"
)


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
LOCKS = WORKLOAD | _settings(
    TRACE_THREAD_LOCKS="ON",
    TRACE_THREAD_SPIN_LOCKS="ON",
    TRACE_THREAD_RW_LOCKS="ON",
    USE_PROCESS_SAMPLING="OFF",
    SAMPLING_FREQ="750",
    COLLAPSE_THREADS="ON",
    TIMELINE_PROFILE="OFF",
    COUT_OUTPUT="ON",
)

# What the profiler's own tests count on besides: in every run, and in two of the fixtures.
UPSTREAM = _settings(USE_PID="OFF", LOG_LEVEL="info")
UPSTREAM_WORKLOAD = UPSTREAM | _settings(DEFAULT_MIN_INSTRUCTIONS="64", SAMPLING_GPUS="all")
UPSTREAM_FLAT = FLAT | _settings(
    COLLAPSE_PROCESSES="ON",
    COLLAPSE_THREADS="ON",
    SAMPLING_FREQ="50",
    TIMEMORY_COMPONENTS="wall_clock,trip_count",
)
UPSTREAM_TIMEMORY = TIMEMORY_ONLY | _settings(TIMEMORY_COMPONENTS="wall_clock,trip_count,peak_rss")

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
        or name.startswith("HSA_OVERRIDE_GFX_VERSION")
        or (_MPI_VARIABLES.fullmatch(name) and not looks_secret(name, value))
    }


def base_set(mode: Mode, *, target_is_tool: bool, upstream: bool) -> dict[str, str]:
    usual = _TOOL if target_is_tool else WORKLOAD
    own = {Mode.PYTHON: _PYTHON, Mode.CAUSAL: _CAUSAL}.get(mode, usual)
    if not upstream:
        return dict(own)
    return own | (UPSTREAM_WORKLOAD if own is WORKLOAD else UPSTREAM)


def write_config(path: Path, variables: Mapping[str, object], *, everything: bool) -> None:
    """Without `everything`, it has only what the profiler takes from a file."""

    def belongs(name: str) -> bool:
        setting = name.removeprefix("ROCPROFSYS_")
        return everything or (setting != name and not _ONLY_VARIABLES.fullmatch(setting))

    names = (name for name in variables if name != "ROCPROFSYS_CONFIG_FILE" and belongs(name))
    path.write_text("".join(f"{name}={variables[name]}\n" for name in names), encoding="utf-8")
