"""What the fixtures `rocprof_config` and `workloads` give."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rocmtest.profilers.capabilities import Capabilities
from rocmtest.profilers.errors import Absent
from rocmtest.profilers.installs import Installs
from rocmtest.profilers.workloads import Workloads
from rocmtest.workspace.tree import SHARE, TESTS


@dataclass(frozen=True)
class RocprofConfig:
    """It also has the attributes of the Installation, and skips if one is used without any."""

    _installs: Installs
    #: It turns what is absent into a skip of the running test.
    _needing: Callable[[], AbstractContextManager[None]]
    _only_their_workloads: bool = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pytest and copy ask for many such
            raise AttributeError(name)
        with self._needing():
            return getattr(self._installs.rocprofsys, name)

    @property
    def capabilities(self) -> Capabilities:
        return self._installs.capabilities

    @property
    def is_installed(self) -> bool:
        return self._installs.subject.install_mode

    @property
    def rocprofsys_lib_dir(self) -> Path:
        return Path(self.lib_dir)

    @property
    def rocprofsys_tests_dir(self) -> Path:
        return Path(self.root, TESTS)

    @property
    def rocprofsys_examples_dir(self) -> Path:
        installed = Path(self.root, SHARE, "examples")
        return installed if installed.is_dir() else Path(self.root)

    def get_target_executable(self, name: str) -> Path:
        """A workload or a tool. Raises FileNotFoundError."""
        with self._needing():
            workloads = self._installs.workloads(
                self._installs.rocprofsys, self._only_their_workloads
            )
        with self._needing():
            try:
                return workloads.program(name).path
            except Absent as absent:
                raise FileNotFoundError(str(absent)) from None


@dataclass(frozen=True)
class WorkloadFinder:
    _workloads: Workloads
    _needing: Callable[[], AbstractContextManager[None]]

    def program(self, name: str) -> Path:
        with self._needing():
            return self._workloads.program(name).path

    def media(self, name: str) -> Path:
        with self._needing():
            return self._workloads.media(name)
