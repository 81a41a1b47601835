"""Finds the programs and media that a profiler is pointed at, and tells what a program holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.files import damage_named, read_versioned
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.workspace.outdated import why_command_is_outdated
from rocmtest.workspace.tree import SHARE, Tree

__all__ = ["CLOSING_LINE", "Workload", "Workloads"]

#: What each of our workloads prints last.
CLOSING_LINE = "rocmtest workload finished"
_LIST = "rocmtest-workloads.json"
_LIST_FORMAT = 1
_CODE_OBJECT = re.compile(rb"amdgcn-amd-amdhsa--(gfx[0-9a-z-]*[0-9a-z])")


@dataclass(frozen=True)
class Workload:
    path: Path

    def mentions(self, text: str) -> bool:
        return text.encode() in self.path.read_bytes()

    @cached_property
    def is_ours(self) -> bool:
        """The profiler's own tree has programs of the same names as some of ours."""
        return self.mentions(CLOSING_LINE)

    @cached_property
    def architectures(self) -> frozenset[str]:
        """The AMD GPUs it was built for. Empty if it does not say, as when they are compressed."""
        found = {arch.decode() for arch in _CODE_OBJECT.findall(self.path.read_bytes())}
        return frozenset() if any("generic" in arch for arch in found) else frozenset(found)


@dataclass(frozen=True)
class Workloads:
    under_test: Sequence[Path]
    ours: Tree
    #: The profiler's root. It supplies only what we have no version of, such as the decoders.
    installation: Path
    #: For the profiler's own tests, which know its examples line by line.
    only_theirs: bool = False

    def program(self, name: str | Path) -> Workload:
        if Path(name).is_absolute():
            if not Path(name).is_file():
                raise Absent(f"the workload {name} does not exist")
            return self._current(Path(name))
        for root in self._roots():
            for found in filter(Path.is_file, _program_places(root, str(name))):
                if not (self.only_theirs and Workload(found).is_ours):
                    return self._current(found)
            if root == self.ours.root and not self.only_theirs and str(name) in self._configured():
                raise ProfilerError(
                    f"the workload {name} is missing from {self.ours.examples_dir}: it failed to "
                    "build, or was not built; run `rocmtest build`"
                )
        raise Absent(f"the workload {name} is not in {self._searched()}")

    def media(self, name: str) -> Path:
        """A file or folder of input, such as `videos`."""
        for root in self._roots():
            for folder in (root, root / SHARE / "examples"):
                if (folder / name).exists():
                    return folder / name
        raise Absent(f"the workload input {name} is not in {self._searched()}")

    def _current(self, path: Path) -> Workload:
        if fault := why_command_is_outdated(self.ours.root, path):
            raise ProfilerError(f"the workload {fault}")
        return Workload(path)

    def _roots(self) -> list[Path]:
        return list(dict.fromkeys([*self.under_test, self.ours.root, self.installation]))

    def _searched(self) -> str:
        return " or ".join(map(str, self._roots()))

    def _configured(self) -> list[str]:
        path = self.ours.examples_dir / _LIST
        with damage_named(path):
            return list(read_versioned(path, _LIST_FORMAT)["workloads"]) if path.is_file() else []


def _program_places(root: Path, name: str) -> Iterator[Path]:
    yield root / SHARE / "examples" / name
    yield root / SHARE / "examples/python" / name
    for folder in ("", "examples", f"examples/{name}", "examples/rccl", "examples/python", "bin"):
        yield root / folder / name
