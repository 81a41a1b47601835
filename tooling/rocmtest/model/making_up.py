"""Lets a run of --rerun-from replace the failed or unfinished results of other runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from rocmtest.model.judging import NO_GPU_USED, ExitStatus, one_for_each_test
from rocmtest.model.results import Result
from rocmtest.model.runs import Run
from rocmtest.model.tests import Outcome
from rocmtest.model.unfinished import is_unfinished

_RERUN = "rerun"


class Part(NamedTuple):
    results: list[Result]
    is_rerun: bool


def without_reruns(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Splits runs into the original ones and their reruns, which are sorted by start.

    A rerun of some other run, such as yesterday's, counts as an ordinary one.
    """
    starts = {run.started for run in runs}
    parts, reruns = list[Run](), list[Run]()
    for run in runs:
        (parts if starts.isdisjoint(set(run.rerun_of) - {run.started}) else reruns).append(run)
    return (parts, sorted(reruns, key=lambda run: run.started)) if parts else (reruns, [])


def as_a_part(rerun: Run) -> Run:
    """Drops a rerun's fault of having used no GPU. The merge checks that for all tests together."""
    if rerun.faults == (NO_GPU_USED,):
        return replace(rerun, faults=(), exit_status=ExitStatus.PASSED)
    return rerun


def with_reruns(results: Sequence[Result], later: Sequence[Result]) -> list[Result]:
    """Returns one result for each test. Several shards may report one fixture or broken module."""
    kept = {result.id: result for result in one_for_each_test(results)}
    # Making up for a fixture in one shard must not hide that it failed in another.
    kept |= {each.id: each for each in results if each.outcome.is_bad and not is_unfinished(each)}
    for result in later:
        earlier = kept.get(result.id)
        kept[result.id] = _joined(earlier, result) if earlier else result
    return list(kept.values())


def results_of_reruns(reruns: Sequence[Run]) -> list[Result]:
    numbered = enumerate(reruns, 1)
    return [replace(r, part=f"{_RERUN} {number}") for number, run in numbered for r in run.results]


def retried(results: Sequence[Result], later: Sequence[Result]) -> Iterator[Result]:
    """Yields the results that `with_reruns` joins, without their long texts."""
    times = Counter(result.id for result in chain(results, later)) if later else Counter()
    again = {result.id for result in later if times[result.id] > 1}
    for result in (each for each in chain(results, later) if each.id in again):
        yield replace(result, details="", output="", stack="", kernel_log="")


def parts_of(run: Run) -> list[Part]:
    """Splits a merged run into the results that its shards and then its reruns had."""
    joined, parts = {result.id for result in run.retried}, defaultdict(list)
    for result in chain((r for r in run.results if r.id not in joined), run.retried):
        parts[result.part].append(result)
    found = (Part(results, _RERUN in name) for name, results in parts.items())
    return sorted(found, key=lambda part: part.is_rerun)


def _joined(earlier: Result, later: Result) -> Result:
    """Joins a test's results. A failure and then a pass is flaky, and a skip hides no failure."""
    if is_unfinished(earlier):
        return later
    if is_unfinished(later) or later.outcome is Outcome.SKIPPED:
        return earlier
    if earlier.outcome.is_bad:
        return replace(later, attempts=(*earlier.attempts, *later.attempts))
    return later if later.outcome.is_bad else earlier
