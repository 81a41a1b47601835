"""The launcher that starts a workload as several MPI ranks."""

import shutil
from dataclasses import dataclass
from functools import cached_property

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.profilers.errors import Absent

__all__ = ["VARIABLES", "Launcher", "find_launcher"]

#: Containers run tests as root, which Open MPI accepts only when told twice.
VARIABLES = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@dataclass(frozen=True)
class Launcher:
    path: str
    settings: Settings

    @cached_property
    def _is_open_mpi(self) -> bool:
        _, answer = process.capture([self.path, "--version"], timeout=60, env=self.settings.environ)
        return "Open MPI" in answer or "OpenRTE" in answer

    def prefix(self, ranks: int) -> list[str]:
        # Open MPI refuses more ranks than cores without this flag, and the others refuse the flag.
        return [self.path, *(["--oversubscribe"] if self._is_open_mpi else []), "-n", str(ranks)]


def find_launcher(settings: Settings) -> Launcher:
    for name in ("mpiexec", "mpirun"):
        if path := shutil.which(name, path=settings.search_path()):
            return Launcher(path, settings)
    raise Absent("neither mpiexec nor mpirun is on PATH")
