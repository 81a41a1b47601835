"""The profilers and tools that a run finds. Each is looked for once, when a test first needs it."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.profilers.capabilities import Capabilities
from rocmtest.profilers.environment import passed_through
from rocmtest.profilers.errors import Absent
from rocmtest.profilers.gpus import GpuInfo, rocm_version
from rocmtest.profilers.installation import (
    ROCPROFSYS,
    ROCPROFV3,
    Installation,
    find_installation,
    trees_under_test,
)
from rocmtest.profilers.mpi import Launcher, find_launcher
from rocmtest.profilers.workloads import Workloads
from rocmtest.system.gpu import Gpu
from rocmtest.workspace.sources import suites_folder
from rocmtest.workspace.tree import UnderTest


@dataclass(frozen=True)
class Installs:
    """Each property raises Absent if its part is not installed."""

    subject: UnderTest
    settings: Settings
    #: The GPUs that tests are given, of any vendor.
    gpus: Sequence[Gpu]
    #: Where to look first for the Pythons of the profiler's bindings.
    python_roots: Sequence[Path]
    timeout_scale: float

    @cached_property
    def rocprofsys(self) -> Installation:
        with _required_as("rocprofsys"):
            return find_installation(ROCPROFSYS, self.subject, self.settings)

    @cached_property
    def rocprofv3(self) -> Installation:
        with _required_as("rocprofv3"):
            return find_installation(ROCPROFV3, self.subject, self.settings)

    @cached_property
    def mpi(self) -> Launcher:
        with _required_as("mpi"):
            return find_launcher(self.settings)

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(self.settings, lambda: self.rocprofsys)

    @cached_property
    def amd_gpus(self) -> GpuInfo:
        return GpuInfo.of(self.gpus)

    def workloads(self, installation: Installation, only_theirs: bool = False) -> Workloads:
        trees = trees_under_test(self.subject, self.settings)
        return Workloads(trees, self.subject.tree, installation.root, only_theirs)

    def why_no_rocpd(self, upstream: bool) -> str | None:
        if not self.settings.use_rocpd:
            return "ROCpd checks are switched off by ROCPROFSYS_USE_ROCPD"
        if not self.rocprofsys.has_rocpd:
            return "this rocprofiler-systems has no ROCpd output"
        version = rocm_version(self.settings.rocm_path) or ()
        if upstream and not (self.amd_gpus.available and version >= (7,)):
            return "the profiler's own ROCpd rules need an AMD GPU and ROCm 7.0"
        return None

    def rules_folder(self, tests_folder: Path) -> Path:
        theirs = tests_folder / "rocpd-validation-rules"
        return theirs if theirs.is_dir() else suites_folder(self.settings) / "rocprofsys/rules"

    def description(self) -> Iterator[str]:
        for name, attribute in (("rocprofiler-systems", "rocprofsys"), ("rocprofv3", "rocprofv3")):
            try:
                tools: Installation = getattr(self, attribute)
                yield f"{name}: {tools.version} in {tools.bin_dir}, from {tools.origin}"
            except RocmtestError as error:
                yield f"{name}: none ({error})"
        try:
            yield f"MPI launcher: {self.mpi.path}"
        except RocmtestError as error:
            yield f"MPI launcher: none ({error})"
        yield f"ROCm version: {dotted(rocm_version(self.settings.rocm_path))}"
        names = sorted(passed_through(self.settings.environ))
        yield f"profiled programs inherit: {' '.join([*names, 'PATH', 'LD_LIBRARY_PATH'])}"


@dataclass(frozen=True)
class Case:
    """One profiler test, as its runs and its checks see it."""

    installs: Installs
    #: A fixture may still change the sandbox's timeout and the markers, so both are asked anew.
    sandbox: Callable[[], Sandbox]
    markers: Callable[[], Collection[str]]
    #: Whether it is one of the profiler's own tests, whose harness was more lenient.
    is_upstream: bool


def dotted(version: tuple[int, ...] | None) -> str:
    return ".".join(map(str, version or ())) or "unknown"


@contextlib.contextmanager
def _required_as(name: str) -> Iterator[None]:
    try:
        yield
    except Absent as absent:
        raise Absent(str(absent), name) from None
