"""Joins the results of shards into the run that they are parts of."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rocmtest.model.ids import naming
from rocmtest.model.judging import ExitStatus, judge_run
from rocmtest.model.making_up import (
    as_a_part,
    results_of_reruns,
    retried,
    with_reruns,
    without_reruns,
)
from rocmtest.model.results import NO_SHARD_RAN_IT, Result
from rocmtest.model.runs import Origin, Run
from rocmtest.model.scope import Scope
from rocmtest.model.tests import Outcome
from rocmtest.model.unfinished import is_unfinished, only_broke_off

_ADVICE = {
    "commits": "test one commit, and name it in ROCMTEST_COMMIT where git does not know it",
    "builds": "build once for all shards, or give equal builds the same ROCMTEST_BUILD_ID",
    "CI runs": "remove the earlier run's shards, or give all shards the same ROCMTEST_CI_RUN",
}


def merge(runs: Sequence[Run], known: Sequence[str] = (), unread: Sequence[str] = ()) -> Run:
    """Joins the runs into one, which fails if there is any fault.

    The caller has found the `known` faults. `unread` says why each other run could not be read.
    """
    parts, reruns = without_reruns(runs)
    runs = [*parts, *reruns]
    selected = dict.fromkeys(test for run in runs for test in run.selected)
    of_shards = {test for run in parts for test in run.selected} if reruns else selected
    times = Counter(result.id for run in parts for result in run.results if result.id in of_shards)
    names = _names_of(parts, has_others=bool(reruns))
    first = _in_parts(names, [run.results for run in parts])
    later = results_of_reruns(reruns)
    ran = with_reruns(first, later)
    ended = {result.id for result in ran}
    missing = [test for test in selected if test not in ended]
    is_made_up = bool(reruns) and not missing and not any(map(is_unfinished, ran))
    faults, notes = _losses(parts, reruns, unread, is_made_up)
    faults = [*known, *faults]
    faults += naming("never ran", missing)
    repeated = [test for test, count in times.items() if count > 1]
    faults += naming("ran more than once", repeated)
    if missing and repeated and len({run.shard for run in parts}) == len(parts):
        faults.append(
            "the shards divided the tests differently; give them all the same --durations-file"
        )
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
        scope=_common_scope(parts, reruns),
        retried=(*_in_parts(names, [run.retried for run in parts]), *retried(first, later)),
        origin=_joined_origin([run.origin for run in runs]),
        warnings=tuple(dict.fromkeys([*(each for run in runs for each in run.warnings), *notes])),
        rerun_of=tuple(dict.fromkeys(start for run in parts for start in run.rerun_of)),
        properties=tuple(dict.fromkeys(each for run in runs for each in run.properties)),
        selected=tuple(selected),
        devices=tuple(dict.fromkeys(tuple(device) for run in runs for device in run.devices)),
        trends=tuple(trend for run in runs for trend in run.trends),
    )


def mixed_origins(runs: Sequence[tuple[str, Run]]) -> Iterator[str]:
    """Yields a fault if these runs did not all test the same commit and build.

    Whole runs of different builds, such as one for each platform, may be reported together.
    A shard that is left from an earlier CI run may have tested a file that no digest covers.
    """
    commits = [(name, run.origin.commit) for name, run in runs]
    has_reruns = any(run.rerun_of for _, run in runs)
    builds = [(name, run.origin.build) for name, run in runs if run.shard or has_reruns]
    ci_runs = [(name, run.origin.ci_run) for name, run in runs if run.shard or has_reruns]
    for what, values in (("commits", commits), ("builds", builds), ("CI runs", ci_runs)):
        names = defaultdict(list)
        for name, value in values:
            names[value or "unknown"].append(name)
        if len(names) > 1:
            each = (naming(value, its, most=3)[0] for value, its in names.items())
            yield f"the runs are of different {what} ({'; '.join(each)}); {_ADVICE[what]}"


def _names_of(runs: Sequence[Run], *, has_others: bool) -> list[str]:
    """Names each run, since runs on one host have workers that the timeline must keep apart."""
    if len(runs) == 1 and not has_others:
        return [""]
    shards = Counter(run.shard for run in runs)
    return [
        f"shard {run.shard[0]}" if run.shard and shards[run.shard] == 1 else f"run {number}"
        for number, run in enumerate(runs, 1)
    ]


def _in_parts(names: Sequence[str], results: Sequence[Sequence[Result]]) -> list[Result]:
    return [
        replace(result, part=f"{name} {result.part}".strip()) if name else result
        for name, own in zip(names, results, strict=True)
        for result in own
    ]


def _common_scope(parts: Sequence[Run], reruns: Sequence[Run]) -> Scope | None:
    """A rerun selects only some tests, which does not make the merged run any less whole."""
    machines = {run.scope and replace(run.scope, is_whole=False) for run in (*parts, *reruns)}
    if len(machines) > 1 or not (scope := machines.pop()):
        return None
    return replace(scope, is_whole=all(run.scope and run.scope.is_whole for run in parts))


def _joined_origin(origins: Sequence[Origin]) -> Origin:
    columns = zip(*(vars(origin).values() for origin in origins), strict=True)
    return Origin(*(", ".join(dict.fromkeys(filter(None, values))) for values in columns))


def _losses(
    parts: Sequence[Run], reruns: Sequence[Run], unread: Sequence[str], is_made_up: bool
) -> tuple[list[str], list[str]]:
    """Returns the faults of the runs, and notes on the faults that reruns have made up for."""
    shards = {run.shard for run in parts if run.shard}
    counts = sorted({count for _, count in shards})
    faults, absent = [], []
    if counts[1:]:
        faults.append(f"the runs were split differently: into {' and '.join(map(str, counts))}")
    elif counts:
        expected = ((number, counts[0]) for number in range(1, counts[0] + 1))
        absent = [f"shard {k}/{n} is missing" for k, n in expected if (k, n) not in shards]
    made_up = [*unread, *absent] if is_made_up and len(unread) <= len(absent) else []
    faults = faults if made_up else [*unread, *faults, *absent]
    named = [(f"shard {r.shard[0]}/{r.shard[1]}" if r.shard else "a run", r) for r in parts]
    for name, run in [*named, *(("a rerun", as_a_part(run)) for run in reruns)]:
        if _has_faults(run):
            loss = "; ".join([f"{name} ended with status {run.exit_status}", *run.faults])
            (made_up if is_made_up and only_broke_off(run) else faults).append(loss)
    return faults, [f"Made up by a rerun: {loss}" for loss in made_up]


def _has_faults(run: Run) -> bool:
    explained = [ExitStatus.PASSED, ExitStatus.NOTHING_RAN]
    if any(result.outcome.is_bad for result in run.results):
        explained.append(ExitStatus.FAILED)
    return bool(run.faults) or run.exit_status not in explained
