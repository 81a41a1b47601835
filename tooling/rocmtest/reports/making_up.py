"""How a run of --rerun-from makes up for what failed or never finished in other runs."""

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

#: Stored runs have only their text to show this: every fault about how a run ended starts so, and
#: the message of a test that was running when its run died ends so.
_ABOUT_ITS_END, _WHILE_IT_RAN = "the run ", " while it ran"


def without_reruns(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """The other runs, and the reruns of any of these in their order.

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
    """Nothing makes up for the rounds that a run of --repeat has lost."""
    if any(result.runs for result in run.results):
        return []
    return [*(result.id for result in run.results if is_unfinished(result)), *run.not_started]


def only_broke_off(run: Run) -> bool:
    """Whether nothing is wrong with it once its unfinished tests have run elsewhere."""
    has_tests_left = bool(unfinished_tests(run)) or not run.results
    return has_tests_left and all(fault.startswith(_ABOUT_ITS_END) for fault in run.faults)


def as_a_part(rerun: Run) -> Run:
    """Its few tests may well need no GPU. The merge asks that of all tests together."""
    if rerun.faults == (NO_GPU_USED,):
        return replace(rerun, faults=(), exit_status=ExitStatus.PASSED)
    return rerun


def with_reruns(results: Sequence[Result], reruns: Sequence[Run]) -> list[Result]:
    """One result for each test. Several shards may have one for a fixture, or a broken module."""
    kept = {result.id: result for result in one_for_each_test(results)}
    # Making up for a fixture in one shard must not hide that it failed in another.
    kept |= {each.id: each for each in results if each.outcome.is_bad and not is_unfinished(each)}
    for number, run in enumerate(reruns, 1):
        for result in run.results:
            later, earlier = replace(result, part=f"rerun {number}"), kept.get(result.id)
            kept[result.id] = _joined(earlier, later) if earlier else later
    return list(kept.values())


def _joined(earlier: Result, later: Result) -> Result:
    """A test that failed and then passed is flaky, as under --reruns. A skip hides nothing."""
    if is_unfinished(earlier):
        return later
    if is_unfinished(later) or later.outcome is Outcome.SKIPPED:
        return earlier
    if earlier.outcome.is_bad:
        return replace(later, attempts=(*earlier.attempts, *later.attempts))
    return later if later.outcome.is_bad else earlier
