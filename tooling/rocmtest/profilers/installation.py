"""Finds the one installation that all of a profiler's tools come from."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.workspace.tree import UnderTest

__all__ = ["ROCPROFSYS", "ROCPROFV3", "Installation", "Profiler", "find_installation"]

_ANSWER_SECONDS = 120.0


@dataclass(frozen=True)
class Profiler:
    name: str
    #: The first is the one asked for the version.
    tools: tuple[str, ...]


ROCPROFSYS = Profiler(
    "rocprofiler-systems",
    tuple(f"rocprof-sys-{name}" for name in ("run", "sample", "instrument", "causal", "avail")),
)
ROCPROFV3 = Profiler("rocprofv3", ("rocprofv3",))


@dataclass(frozen=True)
class Installation:
    """A build tree or prefix of a profiler."""

    profiler: Profiler
    bin_dir: Path
    #: How it was found, in words.
    origin: str
    settings: Settings = field(repr=False)

    @property
    def root(self) -> Path:
        return self.bin_dir.parent

    @property
    def lib_dir(self) -> Path:
        # Where both exist, lib may hold nothing but Python packages.
        folders = (self.root / "lib", self.root / "lib64")
        return next((f for f in folders if any(f.glob("librocprof*.so*"))), folders[0])

    def tool(self, name: str) -> Path:
        return self.bin_dir / name

    @property
    def library_path(self) -> list[str]:
        llvm = (self.settings.rocm_path / name for name in ("llvm/lib", "lib/llvm/lib"))
        inherited = self.settings.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        return [str(self.lib_dir), *filter(None, inherited), *(str(f) for f in llvm if f.is_dir())]

    @cached_property
    def version(self) -> str:
        answer = self.ask(self.profiler.tools[0], "--version")
        if not (found := re.search(r"\d+\.\d+\.\d+", answer)):
            raise ProfilerError(f"{self.profiler.tools[0]} --version gave no version: {answer}")
        return found[0]

    @cached_property
    def has_rocpd(self) -> bool:
        settings = self.ask("rocprof-sys-avail", "--settings", "--brief", "--advanced")
        return "ROCPROFSYS_USE_ROCPD" in settings

    def ask(self, tool: str, *arguments: str) -> str:
        env = {
            "PATH": self.settings.search_path(),
            "LD_LIBRARY_PATH": os.pathsep.join(self.library_path),
        }
        command = [str(self.tool(tool)), *arguments]
        finished, answer = process.capture(command, timeout=_ANSWER_SECONDS, env=env)
        if not finished.ok:
            raise ProfilerError(f"{finished.command_line} {finished.ending}: {answer[-500:]}")
        return answer


def find_installation(profiler: Profiler, subject: UnderTest, settings: Settings) -> Installation:
    """The first place that has any of the tools must have them all.

    Going on to the next would test another profiler in place of a half-built one.
    """
    for bin_dir, origin in _places(profiler, subject, settings):
        missing = [tool for tool in profiler.tools if not shutil.which(bin_dir / tool)]
        if not missing:
            return Installation(profiler, bin_dir, origin, settings)
        if any(os.path.lexists(bin_dir / tool) for tool in profiler.tools):
            raise ProfilerError(
                f"{profiler.name} in {bin_dir} ({origin}) is incomplete: "
                f"no runnable {', '.join(missing)}; build or install all of it"
            )
    path = "; PATH is not searched when a tree is named" if subject.named else ", nor on PATH"
    path = ", which THEROCK_BIN_DIR names" if settings.rocm.exclusive else path
    raise Absent(f"{profiler.name} is not in {subject.root} or {settings.rocm_path}{path}")


def trees_under_test(subject: UnderTest, settings: Settings) -> Sequence[Path]:
    """--build-dir may name our build while ROCPROFSYS_BUILD_DIR names the profiler's."""
    also = None if subject.install_mode else settings.build_dir
    return list(dict.fromkeys(filter(None, [subject.root, also])))


def _places(
    profiler: Profiler, subject: UnderTest, settings: Settings
) -> Iterator[tuple[Path, str]]:
    for tree in trees_under_test(subject, settings):
        yield tree / "bin", "the tree under test"
    if not settings.rocm.is_system:
        yield settings.rocm.bin, f"the ROCm, {settings.rocm.reason}"
    if not (subject.named or settings.rocm.exclusive):
        for tool in profiler.tools:
            if found := shutil.which(tool, path=settings.search_path()):
                # Packages link their tools into /usr/bin, away from their libraries.
                yield Path(found).resolve().parent, "PATH"
