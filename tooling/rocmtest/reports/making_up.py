"""Lets a run of --rerun-from replace the failed or unfinished results of other runs."""

from collections.abc import Sequence
from dataclasses import replace

from rocmtest.model import (
    INTERRUPTED,
    NO_SHARD_RAN_IT,
    ExitStatus,
    Outcome,
    Result,
    Run,
)
from rocmtest.model.judging import NO_GPU_USED
from rocmtest.reports.journal import one_for_each_test

#: Stored runs show only through their texts that they died. Every fault about how a run ended
#: starts with the first text. The message of a test that was running then ends with the second.
_ABOUT_ITS_END, _WHILE_IT_RAN = "the run ", " while it ran"


def without_reruns(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Splits runs into the original ones and their reruns, which are sorted by start.

    A rerun of some other run, such as yesterday's, counts as an ordinary one.
    """
    starts = {run.started for run in runs}
    parts, reruns = list[Run](), list[Run]()
    for run in runs:
        (parts if starts.isdisjoint(set(run.rerun_of) - {run.started}) else reruns).append(run)
    return (parts, sorted(reruns, key=lambda run: run.started)) if parts else (reruns, [])


def is_unfinished(result: Result) -> bool:
    if result.outcome is not Outcome.ERROR:
        return False
    # A test that has attempts did end, whatever its message may say about a run.
    return says_unfinished(result.message) and (
        not result.attempts or result.message in (INTERRUPTED, NO_SHARD_RAN_IT)
    )


def says_unfinished(message: str) -> bool:
    """Whether this is the message of a test whose run was stopped, was killed or was lost."""
    died = message.startswith(_ABOUT_ITS_END) and message.endswith(_WHILE_IT_RAN)
    return died or message in (INTERRUPTED, NO_SHARD_RAN_IT)


def unfinished_tests(run: Run) -> list[str]:
    """Lists the tests to run again. The lost rounds of --repeat cannot be made up."""
    if any(result.runs for result in run.results):
        return []
    return [*(result.id for result in run.results if is_unfinished(result)), *run.not_started]


def only_broke_off(run: Run) -> bool:
    """Whether the run's only fault is that it ended before all its tests had."""
    has_tests_left = bool(unfinished_tests(run)) or not run.results
    return has_tests_left and all(fault.startswith(_ABOUT_ITS_END) for fault in run.faults)


def as_a_part(rerun: Run) -> Run:
    """Drops a rerun's fault of having used no GPU. The merge checks that for all tests together."""
    if rerun.faults == (NO_GPU_USED,):
        return replace(rerun, faults=(), exit_status=ExitStatus.PASSED)
    return rerun


def with_reruns(results: Sequence[Result], reruns: Sequence[Run]) -> list[Result]:
    """Returns one result for each test. Several shards may report one fixture or broken module."""
    kept = {result.id: result for result in one_for_each_test(results)}
    # Making up for a fixture in one shard must not hide that it failed in another.
    kept |= {each.id: each for each in results if each.outcome.is_bad and not is_unfinished(each)}
    for number, run in enumerate(reruns, 1):
        for result in run.results:
            later, earlier = replace(result, part=f"rerun {number}"), kept.get(result.id)
            kept[result.id] = _joined(earlier, later) if earlier else later
    return list(kept.values())


def _joined(earlier: Result, later: Result) -> Result:
    """A test that failed and then passed is flaky, as under --reruns. A skip hides no failure."""
    if is_unfinished(earlier):
        return later
    if is_unfinished(later) or later.outcome is Outcome.SKIPPED:
        return earlier
    if earlier.outcome.is_bad:
        return replace(later, attempts=(*earlier.attempts, *later.attempts))
    return later if later.outcome.is_bad else earlier
