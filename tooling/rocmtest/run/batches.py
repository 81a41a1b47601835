"""Which native tests share a process, and how many at a time."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from rocmtest.config.rules import AUTO
from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Pool
from rocmtest.run.tests import Test

#: A test that is known to fail may well harm the others, so one with such a marker runs alone.
_MARKERS_OF_KNOWN_FAILURES = frozenset({"skip", "skipif", "xfail"})
#: Several batches for each slot even out the end of a run.
_BATCHES_PER_SLOT = 4
#: No result is known until its batch has ended.
_LONGEST_SECONDS = 120.0
_FEWEST_TESTS = 100
_SHORTEST_TEST_SECONDS = 0.001


class _Size(NamedTuple):
    """A batch is full when it has both so many tests and so many seconds."""

    tests: float
    seconds: float = 0.0
    is_auto: bool = False


class Batches:
    """Jobs that can share a process are put in one group, from which each batch is taken."""

    def __init__(self, pool: Pool, default_size: int | None, together: Collection[str]) -> None:
        """`together` are the ids of tests that must share a process for a failure to show."""
        self._pool, self._default_size, self._together = pool, default_size, together
        self._sizes: dict[str, _Size] = {}

    def __contains__(self, job: Job) -> bool:
        return job.group in self._sizes

    def plan(self, jobs: Sequence[Job]) -> None:
        alike: dict[tuple[int, Hashable], list[Job]] = defaultdict(list)
        for job in jobs:
            if key := self._key(job):
                alike[key].append(job)
        for (wanted, _), members in alike.items():
            size = self._auto_size(members) if wanted == AUTO else _Size(wanted)
            self._group(members, size)
            # With equal priorities they keep their order, and a suite is set up in few batches.
            priority = max(job.priority for job in members)
            if priority:
                average = sum(job.seconds for job in members) / len(members)
                priority += max(size.seconds, average * min(size.tests, len(members)))
            for job in members:
                job.priority = priority

    def keep_together(self, jobs: Sequence[Job]) -> None:
        self._group(jobs, _Size(math.inf))

    def end_of_batch(self, first: Job) -> Callable[[Job], bool]:
        """Gives a function that is told each job of the batch, and is true of its last."""
        size, tests, seconds, timed = self._sizes[first.group], 0, 0.0, 0.0

        def is_full(last: Job) -> bool:
            nonlocal tests, seconds, timed
            tests, seconds = tests + 1, seconds + _seconds(last)
            timed += last.seconds if last.is_timed and size.is_auto else 0.0
            return (tests >= size.tests and seconds >= size.seconds) or timed >= _LONGEST_SECONDS

        return is_full

    def _key(self, job: Job) -> tuple[int, Hashable] | None:
        """The size of its batch, and all else that the tests of one process must agree on."""
        test: Test = job.test
        spec, policy = test.spec, test.policy
        if spec is None or spec.batch_key is None or spec.verdict:
            return None
        size = self._default_size if policy.batch is None else policy.batch
        size = sys.maxsize if job.id in self._together else size
        if size is None or size == 1 or policy.excuse:
            return None
        if not _MARKERS_OF_KNOWN_FAILURES.isdisjoint(test.markers):
            return None
        how = policy.timeout, policy.env, policy.wrapper
        return size, (spec.batch_key, job.needs, job.setups, how)

    def _auto_size(self, jobs: Sequence[Job]) -> _Size:
        at_once = self._pool.capacity(jobs[0].needs)
        tests = math.ceil(len(jobs) / at_once)
        if at_once == 1:
            return _Size(tests, is_auto=True)
        share = sum(map(_seconds, jobs)) / (at_once * _BATCHES_PER_SLOT)
        return _Size(min(tests, _FEWEST_TESTS), share, is_auto=True)

    def _group(self, jobs: Sequence[Job], size: _Size) -> None:
        name = f"batch {len(self._sizes)}"
        self._sizes[name] = size
        for job in jobs:
            job.group = name


def _seconds(job: Job) -> float:
    return max(job.seconds, _SHORTEST_TEST_SECONDS)
