"""The command line of rocprofv3, the files that it writes, and checks across its formats."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest import traces
from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.installation import Installation
from rocmtest.system.gpu import Gpu
from rocmtest.system.host import read
from rocmtest.system.rocm import rocm_version

__all__ = ["FORMATS", "Output", "command"]

FORMATS = ("json", "csv", "pftrace", "otf2", "rocpd")
#: The ROCm that brought each option or format, where that is later than rocprofv3 itself.
_SINCE = {"rocpd": (7, 0), "--rocdecode-trace": (6, 4), "--rocjpeg-trace": (6, 4), "--pmc": (6, 3)}
_PREFIX = "out"
_SUFFIXES = {"json": "json", "pftrace": "pftrace", "otf2": "otf2", "rocpd": "db"}


@dataclass(frozen=True)
class Output:
    """The files of one run. Each check returns a printout, or raises a RocmtestError."""

    folder: Path
    formats: tuple[str, ...]
    _read: dict[str, list[traces.Trace]] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.formats or set(self.formats) - set(FORMATS):
            raise ProfilerError(f"formats is {self.formats}; choose from {', '.join(FORMATS)}")

    def file(self, format: str) -> Path:
        """The one file of a format other than CSV."""
        return self.folder / f"{_PREFIX}_results.{_SUFFIXES[format]}"

    def csv(self, table: str) -> Path:
        """`table` is a name such as `kernel_trace` or `kernel_stats`."""
        return self.folder / f"{_PREFIX}_{table}.csv"

    def traces_of(self, format: str) -> list[traces.Trace]:
        """CSV has a file for each domain, and the other formats have one in all."""
        if format not in self._read:
            tables = self.folder.glob(f"{_PREFIX}_*_trace.csv")
            paths = sorted(tables) if format == "csv" else [self.file(format)]
            if not paths:
                raise traces.TraceCheckError(f"{self.folder} has no {_PREFIX}_*_trace.csv")
            self._read[format] = list(map(traces.read_trace, paths))
        return self._read[format]

    def check(self, format: str, expected: Iterable[traces.Expected]) -> str:
        """The format's files are whole, and together they meet the expectations."""
        files = self.traces_of(format)
        for trace in files:
            traces.check_integrity(trace)
        slices = traces.Slices.of(each for trace in files for each in trace.slices)
        source = ", ".join(trace.source for trace in files)
        return traces.check_slices(traces.Trace(source, format, slices), expected)

    def check_agreement(self, categories: Sequence[str]) -> str:
        """Every format has these categories, and the formats agree record by record."""
        for format in self.formats:
            # Agreement alone would overlook a format that lost a whole category.
            self.check(
                format, [traces.Expected("", category=c, substring=True) for c in categories]
            )
        return traces.check_agreement(*(t for f in self.formats for t in self.traces_of(f)))

    def check_statistics(self, domain: str) -> str:
        """Each row of a domain's statistics, such as `kernel`, sums up that domain's trace."""
        durations: dict[str, list[int]] = {}
        for each in traces.read_trace(self.csv(f"{domain}_trace")).slices:
            durations.setdefault(each.name, []).append(each.dur)
        traced = {name: (len(d), sum(d), min(d), max(d)) for name, d in durations.items()}
        table = traces.read_csv(self.csv(f"{domain}_stats"))
        columns = ("Calls", "TotalDurationNs", "MinNs", "MaxNs")
        rows = map(table.row, range(len(table)))
        stated = {row["Name"]: tuple(row.get(column) for column in columns) for row in rows}
        faults = [
            f"  {name!r}: {columns} are {stated.get(name)}, but the trace gives {traced.get(name)}"
            for name in sorted(traced.keys() | stated.keys())
            if traced.get(name) != stated.get(name)
        ]
        if faults or not traced:
            raise traces.TraceCheckError("\n".join([f"{table.source}:", *(faults or ["  empty"])]))
        return f"{len(traced)} names agree"


def lacking(installation: Installation, wanted: Iterable[str]) -> list[str]:
    """Why, for each option or format that it is too old for. One of unknown age is tried."""
    version = rocm_version(installation.root)
    return [
        f"rocprofv3 has {name} from ROCm {'.'.join(map(str, _SINCE[name]))}"
        for name in wanted
        if version and name in _SINCE and version < _SINCE[name]
    ]


def without_counters(gpus: Iterable[Gpu], root: Path = Path("/")) -> list[str]:
    """Why, for each Radeon whose counters would read as zero in its present power state."""
    levels = (
        (gpu, read(root / f"sys/bus/pci/devices/{gpu.bdf}/power_dpm_force_performance_level"))
        for gpu in gpus
        if (gpu.physical_arch or gpu.arch or "").startswith(("gfx11", "gfx120"))
    )
    return [
        f"counters on {gpu.arch} need `amd-smi set --perf-level stable_std`"
        for gpu, level in levels
        if level and level != "profile_standard"
    ]


def command(installation: Installation, output: Output, options: Sequence[str]) -> list[str]:
    """All but the workload."""
    where = ["--output-directory", str(output.folder), "--output-file", _PREFIX]
    tool = str(installation.tool("rocprofv3"))
    return [tool, *options, "--output-format", *output.formats, *where, "--"]
