"""What one run under a profiler left behind, and where its files are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rocmtest.process import Finished
from rocmtest.profilers.workloads import Workload

__all__ = ["RunResult"]

_TRACE_SUFFIXES = (".proto", ".pftrace")
_NOT_PROFILES = ("metadata", "functions", "coverage")


@dataclass(frozen=True)
class RunResult:
    output_dir: Path
    workload: Workload
    #: One program, or the rewriting and then the run.
    steps: Sequence[Finished] = field(repr=False)
    #: Why the run was no success, or None.
    extra_output: str | None = None

    @property
    def success(self) -> bool:
        return self.extra_output is None

    @property
    def returncode(self) -> int:
        return -1 if self.steps[-1].timed_out else self.steps[-1].returncode

    @property
    def command(self) -> list[str]:
        return list(self.steps[-1].command)

    @property
    def environment(self) -> Mapping[str, str]:
        return self.steps[-1].env or {}

    @property
    def duration(self) -> float:
        return sum(step.seconds for step in self.steps)

    @cached_property
    def test_output(self) -> str:
        """Both streams of every step, without colour codes."""
        return "".join(block for step in self.steps for block in step.log.blocks())

    def get_output_file(self, pattern: str) -> Path | None:
        return min(self.output_dir.glob(pattern), default=None)

    @property
    def perfetto_file(self) -> Path | None:
        """The trace of the only process, or of rank 0."""
        stems = ("perfetto-trace", "perfetto-trace-0", "perfetto-trace*")
        return self._first(*(stem + end for stem in stems for end in _TRACE_SUFFIXES))

    def trace_named(self, name: str | Path) -> Path:
        """Under either suffix, since the profiler's default has changed."""
        path = self.output_dir / name
        others = map(path.with_suffix, _TRACE_SUFFIXES) if path.suffix in _TRACE_SUFFIXES else ()
        return next(filter(Path.exists, (path, *others)), path)

    @property
    def rocpd_file(self) -> Path | None:
        return next(iter(self.rocpd_files), None)

    @property
    def rocpd_files(self) -> list[Path]:
        """The only one, or one for each process."""
        return sorted(self.output_dir.glob("rocpd.db")) or sorted(self.output_dir.glob("*.db"))

    @property
    def timemory_files(self) -> list[Path]:
        profiles = [
            f for f in self.output_dir.glob("*.json") if not f.name.startswith(_NOT_PROFILES)
        ]
        texts = (profile.with_suffix(".txt") for profile in profiles)
        return sorted([*profiles, *filter(Path.is_file, texts)])

    def _first(self, *patterns: str) -> Path | None:
        return next(filter(None, map(self.get_output_file, patterns)), None)
