"""Finds the profilers once per process, and shows them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from rocmtest.config.settings import split_list
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.plugin.context import Context, context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.requirements import skip_missing

if TYPE_CHECKING:
    from rocmtest.plugin.profilers.configuration import RocprofConfig
    from rocmtest.profilers.capabilities import Capabilities
    from rocmtest.profilers.gpus import GpuInfo
    from rocmtest.profilers.installation import Installation
    from rocmtest.profilers.mpi import Launcher
    from rocmtest.profilers.workloads import Workloads

__all__ = ["gpu_info", "rocprof_config", "workloads"]

NO_AMD_GPU = "needs an AMD GPU, and binaries built for it"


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

    @cached_property
    def capabilities(self) -> "Capabilities":
        from rocmtest.profilers.capabilities import Capabilities

        return Capabilities(self.context.settings, lambda: self.rocprofsys)

    def workloads(self, installation: "Installation", only_theirs: bool = False) -> "Workloads":
        from rocmtest.profilers.installation import trees_under_test
        from rocmtest.profilers.workloads import Workloads

        trees = trees_under_test(self.context.subject, self.context.settings)
        return Workloads(trees, self.context.tree, installation.root, only_theirs)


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


def installation_of(config: pytest.Config) -> "Installation":
    with needing("rocprofsys"):
        return installs_of(config).rocprofsys


def python_roots(config: pytest.Config) -> list[Path]:
    named = [
        *split_list(config.option.rocmtest_python_root_dirs),
        *context_of(config).settings.python_hints,
    ]
    return [typed_path(config.invocation_params.dir, folder) for folder in named]


def amd_gpus(config: pytest.Config) -> "GpuInfo":
    from rocmtest.profilers.gpus import GpuInfo

    return GpuInfo.of(gpu_support_of(config).gpus)


def why_no_rocpd(config: pytest.Config, upstream: bool) -> str | None:
    from rocmtest.profilers.gpus import rocm_version

    if not context_of(config).settings.use_rocpd:
        return "ROCpd checks are switched off by ROCPROFSYS_USE_ROCPD"
    if not installation_of(config).has_rocpd:
        return "this rocprofiler-systems has no ROCpd output"
    version = rocm_version(context_of(config).settings.rocm_path) or ()
    if upstream and not (amd_gpus(config).available and version >= (7,)):
        return "the profiler's own ROCpd rules need an AMD GPU and ROCm 7.0"
    return None


@pytest.fixture(scope="session")
def rocprof_config(pytestconfig: pytest.Config) -> "RocprofConfig":
    """The rocprofiler-systems under test: `root`, `bin_dir`, `lib_dir`, `version`, `tool(name)`."""
    from rocmtest.plugin.profilers.configuration import RocprofConfig

    installation_of(pytestconfig)
    return RocprofConfig(installs_of(pytestconfig))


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


def pytest_report_header(config: pytest.Config) -> list[str]:
    if not config.option.show_config:
        return []
    from rocmtest.profilers.environment import passed_through
    from rocmtest.profilers.gpus import rocm_version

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
    lines.append(f"ROCm version: {dotted(rocm_version(found.context.settings.rocm_path))}")
    names = sorted(passed_through(found.context.settings.environ))
    lines.append(f"profiled programs inherit: {' '.join([*names, 'PATH', 'LD_LIBRARY_PATH'])}")
    return [f"  {line}" for line in lines]


def dotted(version: tuple[int, ...] | None) -> str:
    return ".".join(map(str, version or ())) or "unknown"
