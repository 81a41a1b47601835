"""Joins the results of shards into the run that they are parts of."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rocmtest.model import (
    NO_SHARD_RAN_IT,
    ExitStatus,
    Origin,
    Outcome,
    Result,
    Run,
    judge_run,
    naming,
)
from rocmtest.reports.journal import one_for_each_test

_ADVICE = {
    "commits": "test one commit, and name it in ROCMTEST_COMMIT where git does not know it",
    "builds": "build once for all shards, or give equal builds one ROCMTEST_BUILD_ID",
    "CI runs": "remove the earlier run's shards, or give those of one run one ROCMTEST_CI_RUN",
}


def merge(runs: Sequence[Run], lost: Sequence[str] = ()) -> Run:
    """`lost` are faults that the caller knows of already. Every fault fails the merged run."""
    selected = dict.fromkeys(test for run in runs for test in run.selected)
    times = Counter(result.id for run in runs for result in run.results if result.id in selected)
    missing = [test for test in selected if test not in times]
    faults = [*lost, *_shard_faults(runs)]
    faults += naming("never ran", missing)
    repeated = [test for test, count in times.items() if count > 1]
    faults += naming("ran more than once", repeated)
    if missing and repeated and len({run.shard for run in runs}) == len(runs):
        faults.append("the shards were dealt differently; give all the same --durations-file")
    # Every shard reports a module that was skipped or broken.
    ran = one_for_each_test(_with_parts(runs))
    results = (*ran, *(Result(test, Outcome.ERROR, NO_SHARD_RAN_IT) for test in missing))
    required = ["gpu"] if any(run.requires_gpu for run in runs) else []
    required += ["hardware"] if any(run.requires_hardware for run in runs) else []
    judgement = judge_run(results, required, faults)
    started = min(run.started for run in runs)
    keys = dict.fromkeys(key for run in runs for key in run.system)
    values = {key: dict.fromkeys(run.system.get(key, "unknown") for run in runs) for key in keys}
    return replace(
        runs[0],
        started=started,
        seconds=max(run.started + run.seconds for run in runs) - started,
        system={key: "; ".join(distinct) for key, distinct in values.items()},
        results=results,
        exit_status=int(judgement.status),
        faults=judgement.faults,
        shard=None,
        requires_gpu="gpu" in required,
        requires_hardware="hardware" in required,
        not_started=(),
        stopped_by="",
        comparison=None,
        scope=runs[0].scope if len({run.scope for run in runs}) == 1 else None,
        origin=_joined([run.origin for run in runs]),
        warnings=tuple(dict.fromkeys(warning for run in runs for warning in run.warnings)),
        selected=tuple(selected),
        devices=tuple(dict.fromkeys(tuple(device) for run in runs for device in run.devices)),
        trends=tuple(trend for run in runs for trend in run.trends),
    )


def mixed_origins(runs: Sequence[tuple[str, Run]]) -> Iterator[str]:
    """A fault if these named runs did not all test the same thing.

    Whole runs of different builds, such as one for each platform, may be reported together.
    A shard that is left from an earlier CI run may have tested a file that no digest covers.
    """
    commits = [(name, run.origin.commit) for name, run in runs]
    builds = [(name, run.origin.build) for name, run in runs if run.shard]
    ci_runs = [(name, run.origin.ci_run) for name, run in runs if run.shard]
    for what, values in (("commits", commits), ("builds", builds), ("CI runs", ci_runs)):
        names = defaultdict(list)
        for name, value in values:
            names[value or "unknown"].append(name)
        if len(names) > 1:
            each = (naming(value, its, most=3)[0] for value, its in names.items())
            yield f"the runs are of different {what} ({'; '.join(each)}); {_ADVICE[what]}"


def _with_parts(runs: Sequence[Run]) -> Iterator[Result]:
    """Runs on one host have workers of the same names, which the timeline must keep apart."""
    shards = Counter(run.shard for run in runs)
    for number, run in enumerate(runs, 1):
        part = f"shard {run.shard[0]}" if run.shard and shards[run.shard] == 1 else f"run {number}"
        for result in run.results:
            yield replace(result, part=f"{part} {result.part}".strip()) if runs[1:] else result


def _joined(origins: Sequence[Origin]) -> Origin:
    columns = zip(*(vars(origin).values() for origin in origins), strict=True)
    return Origin(*(", ".join(dict.fromkeys(filter(None, values))) for values in columns))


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
        explained = [ExitStatus.PASSED, ExitStatus.NOTHING_RAN]
        if any(result.outcome.is_bad for result in run.results):
            explained.append(ExitStatus.FAILED)
        if run.faults or run.exit_status not in explained:
            name = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else "a run"
            yield "; ".join([f"{name} ended with status {run.exit_status}", *run.faults])
