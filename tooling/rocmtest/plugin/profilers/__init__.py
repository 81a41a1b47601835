"""Finds the profilers once per process, shows them, and gives their markers their meaning."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.plugin.context import Context, context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.requirements import skip_missing

if TYPE_CHECKING:
    from rocmtest.profilers.gpus import GpuInfo
    from rocmtest.profilers.installation import Installation
    from rocmtest.profilers.mpi import Launcher
    from rocmtest.profilers.workloads import Workloads

__all__ = ["gpu_info", "rocprof_config", "workloads"]

NO_AMD_GPU = "needs an AMD GPU, and binaries built for it"
_MARKERS = (
    "rocprofsys: needs rocprofiler-systems",
    "rocprofv3: a test of rocprofv3 or of its output",
    "amd_gpu: needs a real AMD GPU; use it together with `gpu`",
    "mpi: needs mpiexec or mpirun",
    "rocm_min_version(version): needs this ROCm or a newer one",
    "run_if_gpu_category(expression): over instinct, radeon and apu; ignored without a GPU",
    "rocpd(fixture): turns ROCpd output on in that dict fixture, or with no name in every run",
    "build_only: skipped in install mode",
)
SKIPPING_MARKERS = {"rocprofsys", "mpi", "build_only", "amd_gpu"}
SKIPPING_MARKERS |= {"rocm_min_version", "run_if_gpu_category"}
_LABELS = """rocm rocprofiler loops decode videodecode jpegdecode rocprof_binary rocprof_config xgmi
group_by_queue group_by_stream openmp openmp_target ompvv sampling_duration no_tmp_files rccl roctx
time_window transpose causal python"""


@dataclass(frozen=True)
class ProfilerInstalls:
    """What is installed. Each property raises Absent if its part is not."""

    context: Context

    @cached_property
    def rocprofsys(self) -> "Installation":
        from rocmtest.profilers.installation import ROCPROFSYS, find_installation

        return find_installation(ROCPROFSYS, self.context.subject, self.context.settings)

    @cached_property
    def rocprofv3(self) -> "Installation":
        from rocmtest.profilers.installation import ROCPROFV3, find_installation

        return find_installation(ROCPROFV3, self.context.subject, self.context.settings)

    @cached_property
    def mpi(self) -> "Launcher":
        from rocmtest.profilers.mpi import find_launcher

        return find_launcher(self.context.settings)

    def workloads(self, installation: "Installation") -> "Workloads":
        from rocmtest.profilers.installation import trees_under_test
        from rocmtest.profilers.workloads import Workloads

        trees = trees_under_test(self.context.subject, self.context.settings)
        return Workloads(trees, self.context.tree, installation.root)


_FOUND = pytest.StashKey[ProfilerInstalls]()


def installs_of(config: pytest.Config) -> ProfilerInstalls:
    return config.stash.setdefault(_FOUND, ProfilerInstalls(context_of(config)))


@contextlib.contextmanager
def needing(requirement: str | None = None) -> Iterator[None]:
    """What is absent skips, under a name that --require knows. What is broken fails."""
    from rocmtest.profilers.errors import Absent

    __tracebackhide__ = True
    try:
        yield
    except Absent as absent:
        if requirement:
            skip_missing(requirement, str(absent))
        pytest.skip(str(absent))
    except RocmtestError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def amd_gpus(config: pytest.Config) -> "GpuInfo":
    from rocmtest.profilers.gpus import GpuInfo

    return GpuInfo.of(gpu_support_of(config).gpus)


@pytest.fixture(scope="session")
def rocprof_config(pytestconfig: pytest.Config) -> "Installation":
    """The rocprofiler-systems under test: `root`, `bin_dir`, `lib_dir`, `version`, `tool(name)`."""
    with needing("rocprofsys"):
        return installs_of(pytestconfig).rocprofsys


@pytest.fixture(scope="session")
def gpu_info(pytestconfig: pytest.Config) -> "GpuInfo":
    """The AMD GPUs under test: `available`, `device_count`, `architectures`, `categories`."""
    return amd_gpus(pytestconfig)


@dataclass(frozen=True)
class WorkloadFinder:
    _workloads: "Workloads"

    def program(self, name: str) -> Path:
        with needing():
            return self._workloads.program(name).path

    def media(self, name: str) -> Path:
        with needing():
            return self._workloads.media(name)


@pytest.fixture(scope="session")
def workloads(pytestconfig: pytest.Config, rocprof_config: "Installation") -> WorkloadFinder:
    """`program(name)` and `media(name)` give a path, or skip the test."""
    return WorkloadFinder(installs_of(pytestconfig).workloads(rocprof_config))


def pytest_configure(config: pytest.Config) -> None:
    labels = (f"{label}: a label for selecting profiler tests" for label in _LABELS.split())
    for marker in (*_MARKERS, *labels):
        config.addinivalue_line("markers", marker)


def pytest_report_header(config: pytest.Config) -> list[str]:
    if not config.option.show_config:
        return []
    from rocmtest.profilers.environment import passed_through

    found, lines = installs_of(config), []
    for name, attribute in (("rocprofiler-systems", "rocprofsys"), ("rocprofv3", "rocprofv3")):
        try:
            tools: Installation = getattr(found, attribute)
            lines.append(f"{name}: {tools.version} in {tools.bin_dir}, from {tools.origin}")
        except RocmtestError as error:
            lines.append(f"{name}: none ({error})")
    try:
        lines.append(f"MPI launcher: {found.mpi.path}")
    except RocmtestError as error:
        lines.append(f"MPI launcher: none ({error})")
    lines.append(f"ROCm version: {_rocm_version(config)[1]}")
    names = sorted(passed_through(found.context.settings.environ))
    lines.append(f"profiled programs inherit: {' '.join([*names, 'PATH', 'LD_LIBRARY_PATH'])}")
    return [f"  {line}" for line in lines]


def _rocm_version(config: pytest.Config) -> tuple[tuple[int, ...], str]:
    from rocmtest.profilers.gpus import rocm_version

    version = rocm_version(context_of(config).settings.rocm_path) or ()
    return version, ".".join(map(str, version)) or "unknown"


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
        _require_rocm(item.config, str(marker.args[0]))
    for marker in item.iter_markers("run_if_gpu_category"):
        with needing():
            gpus = amd_gpus(item.config)
            if not gpus.satisfies(marker.args[0]) and gpus.available:
                pytest.skip(f"needs a GPU that is {marker.args[0]}")


def _require_rocm(config: pytest.Config, wanted: str) -> None:
    from rocmtest.profilers.gpus import parse_version

    if not (oldest := parse_version(wanted)):
        pytest.fail(f"rocm_min_version takes a version such as '7.0', not {wanted!r}", False)
    version, shown = _rocm_version(config)
    if version < oldest:
        pytest.skip(f"needs ROCm {wanted}; this is {shown}")
