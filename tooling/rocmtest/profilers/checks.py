"""The checks of rocprofiler-systems' output files, in the terms that its tests use.

Each returns a printout of what it found, or raises a RocmtestError.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rocmtest import traces
from rocmtest.profilers.commands import words
from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.trace_processor import read_with_trace_processor
from rocmtest.traces.model import STRAY_ENDS

__all__ = ["causal", "load_trace", "output_file", "perfetto", "profile_matches_trace", "timemory"]

Names = Sequence[str] | None
Numbers = Sequence[int] | None
# The profiler puts each new thread's calls under this row, and writes no slice for it.
_THREAD_ROOT = "start_thread"


def output_file(result: RunResult, found: Path | None, what: str | Path) -> Path:
    if found is None or not found.is_file():
        written = sorted(p.name for p in result.output_dir.glob("[!.]*") if p.suffix != ".log")
        raise traces.TraceCheckError(
            f"no {what} was written; {result.output_dir} has {', '.join(written) or 'no output'}"
        )
    return found


def load_trace(path: Path, processor: Path | None, timeout: float) -> traces.Trace:
    """A trace that lost data is refused: it could meet a count, or an absence, by accident."""
    if processor:
        return read_with_trace_processor(processor, path, timeout)
    trace = traces.read_trace(path, "perfetto")
    if faults := [problem for problem in trace.problems if not _is_usual(problem)]:
        lines = (f"  {p.kind.value}: {p.detail} ({p.count:,})" for p in faults[:10])
        raise traces.TraceCheckError("\n".join([f"{path}:", *lines]))
    return trace


def _is_usual(problem: traces.Problem) -> bool:
    """The profiler writes half of each call that is under way when it starts or stops tracing."""
    return problem.kind is traces.ProblemKind.UNFINISHED or problem.detail == STRAY_ENDS


def perfetto(
    trace: traces.Trace,
    *,
    categories: Names,
    labels: Names,
    label_substrings: Names,
    counts: Numbers,
    depths: Numbers,
    counter_names: Names,
    key_names: Names,
    key_counts: Numbers,
    paired: bool = False,
) -> str:
    """`counts` and `depths` go with the labels and then the substrings."""
    exact, partial = words("labels", labels), words("label_substrings", label_substrings)
    expected = [
        traces.Expected(each.name, each.count, each.depth, substring=position >= len(exact))
        for position, each in enumerate(traces.expect([*exact, *partial], counts, depths))
    ]
    keys = words("key_names", key_names)
    if key_counts and len(key_counts) != len(keys):
        raise ProfilerError(f"{len(keys)} key_names were given, but {len(key_counts)} key_counts")
    printouts = []
    if expected or categories or not counter_names:  # a trace may hold nothing but counters
        printouts.append(traces.check_slices(trace, expected, categories=categories or ()))
    if counter_names:
        printouts.append(traces.check_counters(trace, counter_names))
    if paired:
        _check_pairing(trace, words("counter_names", counter_names))
    if keys:
        wanted = {key: key_counts[i] if key_counts else None for i, key in enumerate(keys)}
        printouts.append(traces.check_annotations(trace, wanted))
    return "\n".join(printouts)


def _check_pairing(trace: traces.Trace, names: Sequence[str]) -> None:
    """The profiler gives a kernel's counter its value at the kernel's start, and 0 at its end."""
    if not names:
        raise ProfilerError("check_counter_pairing needs counter_names")
    unpaired = [
        f"  {each.name!r} has {len(each.values)} samples, and ends at {each.values[-1]:g}"
        for each in trace.counters
        if any(name.lower() in each.name.lower() for name in names)
        and (len(each.values) % 2 or any(each.values[-1:]))
    ]
    if unpaired:
        raise traces.TraceCheckError(
            "\n".join([f"{trace.source} has unpaired counters:", *unpaired])
        )


def timemory(path: Path, metric: str, labels: Names, counts: Numbers, depths: Numbers) -> str:
    profile = traces.read_timemory(path)
    rank = min((row.rank for row in profile.rows), default=0)  # each MPI rank may write its own
    expected = traces.expect(labels or (), counts, depths)
    return traces.check_timemory(profile, expected, metric=metric, rank=rank)


def profile_matches_trace(path: Path, trace: traces.Trace, categories: Sequence[str]) -> str:
    """Each name in those categories was entered equally often, and the trace has every row."""
    traces.check_slices(trace, categories=categories)
    profiled: Counter[str] = Counter()
    for row in traces.read_timemory(path).rows:
        profiled[row.name] += row.count
    traced = Counter(each.name for each in trace.slices if each.category in categories)
    compared = [*traced, *sorted(profiled.keys() - {*trace.slices.name, _THREAD_ROOT})]
    if different := [name for name in compared if traced[name] != profiled[name]]:
        lines = (f"  {n!r}: {traced[n]} traced, {profiled[n]} profiled" for n in different[:20])
        raise traces.TraceCheckError("\n".join([f"{trace.source} and {path} differ:", *lines]))
    return "\n".join(f"| {name} | {count} |" for name, count in traced.items())


def causal(path: Path, allow_noise: bool, additional_args: Sequence[object] | None) -> str:
    """`additional_args` are those of the profiler's own validation script."""
    given = words("additional_args", additional_args)
    expected, needed, option = [], 2, ""
    rest = iter(given)
    try:
        for word in rest:
            if word in ("-v", "--validate"):
                option, word = "-v", next(rest)
            elif word in ("-n", "--num-points", "--ci"):
                option = ""
                allow_noise |= word == "--ci"
                needed = needed if word == "--ci" else int(next(rest))
                continue
            if option != "-v":
                raise ValueError(word)
            point, virtual, speedup, tolerance = [next(rest) for _ in range(4)]
            numbers = int(virtual), float(speedup), float(tolerance)
            expected.append(traces.ExpectedSpeedup(word, point, *numbers))
    except (StopIteration, ValueError):
        raise ProfilerError(
            f"additional_args is {given}; it takes --ci, -n COUNT and "
            "-v EXPERIMENT POINT VIRTUAL_SPEEDUP EXPECTED TOLERANCE"
        ) from None
    profile = traces.read_causal(path)
    speedups = traces.check_causal(
        profile, expected, allow_noise=allow_noise, min_experiments=needed
    )
    tried = (
        f"experiment: {run.name} at {run.virtual_speedup}%, {run.visits} visits to {run.point}"
        for run in profile.experiments
    )
    return "\n".join([*tried, speedups])
