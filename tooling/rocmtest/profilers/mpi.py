"""The launcher that starts a workload as several ranks of MPI or OpenSHMEM."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.profilers.errors import Absent, ProfilerError

__all__ = ["VARIABLES", "Launcher", "find_launcher"]

#: Containers run tests as root, which Open MPI accepts only when told twice.
VARIABLES = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
_PROGRAMS = {"mpi": ("mpiexec", "mpirun"), "shmem": ("oshrun",)}


@dataclass(frozen=True)
class Launcher:
    path: str
    settings: Settings

    @cached_property
    def implementation(self) -> str:
        """`openmpi`, `mpich` (whose launcher is Hydra) or `unknown`."""
        _, answer = process.capture([self.path, "--version"], timeout=60, env=self.settings.environ)
        if "Open MPI" in answer or "OpenRTE" in answer:
            return "openmpi"
        return "mpich" if "HYDRA" in answer else "unknown"

    def command(self, ranks: int, program: Sequence[str]) -> list[str]:
        # Open MPI refuses more ranks than cores without this flag, and the others refuse the flag.
        flags = ["--oversubscribe"] if self.implementation == "openmpi" else []
        if self.path.endswith("oshrun"):  # some versions drop the first `--`, wherever it is
            program = ["/bin/sh", "-c", f"exec {shlex.join(program)}"]
        return [self.path, *flags, "-n", str(ranks), *program]


def find_launcher(settings: Settings, kind: str = "mpi") -> Launcher:
    if kind not in _PROGRAMS:
        raise ProfilerError(f"there is no launcher {kind!r}; choose from {', '.join(_PROGRAMS)}")
    for name in _PROGRAMS[kind]:
        if path := shutil.which(name, path=settings.search_path()):
            return Launcher(path, settings)
    raise Absent(
        "neither mpiexec nor mpirun is on PATH" if kind == "mpi" else "no oshrun is on PATH"
    )
