"""Splits tests into shards of equal duration, and joins the shards' results again."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rocmtest.config.rules import SchedulingError
from rocmtest.distribute.durations import estimates
from rocmtest.model import NO_GPU_USED, Outcome, Result, Run

MOST_SHARDS = 10_000
# Even a test that takes no time has a cost, or one shard would get all such tests.
_OVERHEAD_SECONDS = 0.01
_PASSED, _FAILED, _NOTHING_RAN = 0, 1, 5


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
        raise SchedulingError(f"--shard is {text!r}; give K/N with 1 <= K <= N <= {MOST_SHARDS}")
    return int(match[1]), int(match[2])


def split(tests: Sequence[str], count: int, durations: Mapping[str, float]) -> dict[str, int]:
    """Each test's shard, from 1. The order of `tests` makes no difference."""
    names = sorted(set(tests))
    loads = [(0.0, shard) for shard in range(1, count + 1)]
    shard_of = {}
    for seconds, name in sorted(zip(estimates(names, durations), names, strict=True), reverse=True):
        load, shard_of[name] = loads[0]
        heapq.heapreplace(loads, (load + seconds + _OVERHEAD_SECONDS, shard_of[name]))
    return shard_of


def merge(runs: Sequence[Run], lost: Sequence[str] = ()) -> Run:
    """`lost` are faults that the caller knows of already. Every fault fails the merged run."""
    selected = dict.fromkeys(test for run in runs for test in run.selected)
    times = Counter(result.id for run in runs for result in run.results if result.id in selected)
    missing = [test for test in selected if test not in times]
    faults = [*lost, *_shard_faults(runs)]
    faults += _naming("never ran", missing)
    faults += _naming("ran more than once", [test for test, count in times.items() if count > 1])
    # Every shard reports a module that was skipped or broken; a bad result is the one to keep.
    kept: dict[str, Result] = {}
    for result in (result for run in runs for result in run.results):
        if result.id not in kept or result.outcome.is_bad:
            kept[result.id] = result
    kept |= {test: Result(test, Outcome.ERROR, "no shard ran it") for test in missing}
    results = tuple(kept.values())
    ran = [result for result in results if result.outcome is not Outcome.SKIPPED]
    if ran and any(run.requires_gpu for run in runs) and not any(r.used_gpu for r in ran):
        faults.append(NO_GPU_USED)
    status = _FAILED if faults or any(result.outcome.is_bad for result in results) else _PASSED
    if status == _PASSED and all(result.outcome is Outcome.SKIPPED for result in results):
        status, faults = _NOTHING_RAN, ["every test was skipped, so nothing was checked"]
    started = min(run.started for run in runs)
    keys = dict.fromkeys(key for run in runs for key in run.system)
    values = {key: dict.fromkeys(run.system.get(key, "unknown") for run in runs) for key in keys}
    return replace(
        runs[0],
        started=started,
        seconds=max(run.started + run.seconds for run in runs) - started,
        system={key: "; ".join(distinct) for key, distinct in values.items()},
        results=results,
        exit_status=status,
        faults=tuple(faults),
        shard=None,
        selected=tuple(selected),
        trends=tuple(trend for run in runs for trend in run.trends),
    )


def _shard_faults(runs: Sequence[Run]) -> Iterator[str]:
    shards = [run.shard for run in runs if run.shard]
    counts = {count for _, count in shards}
    if len(counts) > 1:
        yield f"the runs were split differently: into {' and '.join(map(str, sorted(counts)))}"
    elif counts:
        (count,) = counts
        for number in range(1, count + 1):
            if (number, count) not in shards:
                yield f"shard {number}/{count} is missing"
    for run in runs:
        explained = any(result.outcome.is_bad for result in run.results)
        if run.exit_status not in (_PASSED, _NOTHING_RAN, _FAILED if explained else _PASSED):
            name = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else "a run"
            yield "; ".join([f"{name} ended with status {run.exit_status}", *run.faults])


def _naming(what: str, tests: Sequence[str]) -> list[str]:
    more = f" and {len(tests) - 5} more" if len(tests) > 5 else ""
    return [f"{what}: {', '.join(tests[:5])}{more}"] if tests else []
