"""Decides which native tests share a process, and how many do so at a time.

Making a job for each of a million cases would cost more than running them. So in a large run, a
test may be a rider: it has no job, and runs with the job of a like test before it.
"""

import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rocmtest.config.rules import AUTO
from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Pool
from rocmtest.errors import RocmtestError
from rocmtest.kinds.batching.shared import SharedProgram
from rocmtest.run.options import Options
from rocmtest.run.tests import Test

#: Only pytest knows what these markers mean, so a test that has one runs alone.
_MARKERS_OF_KNOWN_FAILURES = frozenset({"skip", "skipif", "xfail"})
#: Several batches for each slot even out the end of a run.
_BATCHES_PER_SLOT = 4
#: A batch is kept short, since no result is final until it ends, and a failure makes the other
#: tests run again.
_LONGEST_SECONDS = 120.0
_FEWEST_TESTS = 100
_SHORTEST_TEST_SECONDS = 0.001
#: Riders are used in a run of at least 1,000 tests. One job takes at most 99 riders, or one
#: second's worth.
_WORTH_RIDERS, _MOST_RIDERS, _RIDERS_SECONDS = 1000, 99, 1.0
#: With fewer tests or fewer wasted seconds than these, batches are not worth suggesting.
_MANY_TESTS, _WASTED_SECONDS = 20, 1.0


class _Size(NamedTuple):
    """A batch is full when it has reached both this number of tests and this duration."""

    tests: float
    seconds: float = 0.0
    is_auto: bool = False


class Batches:
    """Groups the jobs that can share a process. Each batch is taken from one group."""

    def __init__(self, pool: Pool, options: Options, together: Collection[str]) -> None:
        """`together` are the ids of tests that must share a process for a failure to show."""
        self._pool, self._options, self._together = pool, options, together
        self._sizes: dict[str, _Size] = {}
        #: These are the riders of each job. Until the job is planned, they are kept under its id.
        self.riders: dict[Job, list[Test]] = {}
        self._riders: dict[str, list[Test]] = {}
        #: The jobs that would be in batches if the user asked for those.
        self._unbatched: dict[SharedProgram, list[Job]] = defaultdict(list)

    def __contains__(self, job: Job) -> bool:
        return job.group in self._sizes

    def without_riders(self, tests: Sequence[Test], durations: Mapping[str, float]) -> list[Test]:
        """Returns the tests that need a job. Each other test rides with a like test before it.

        A job costs more than an empty case does, so this is worth it in a large program.
        """
        self._riders.clear()
        if len(tests) < _WORTH_RIDERS:
            return list(tests)
        kept, riders, seconds = list[Test](), list[Test](), 0.0
        leader, has_room = None, False
        for test in tests:
            seconds += durations.get(test.id, 0.0)
            if has_room and leader and seconds < _RIDERS_SECONDS and self._are_alike(leader, test):
                riders.append(test)
                has_room = len(riders) < _MOST_RIDERS
                continue
            kept.append(leader := test)
            riders, seconds = [], durations.get(test.id, 0.0)
            if has_room := self._are_alike(test, test) and self._size_for(test) == AUTO:
                self._riders[test.id] = riders
        return kept

    def plan(self, jobs: Sequence[Job]) -> None:
        alike: dict[tuple[int, Hashable], list[Job]] = defaultdict(list)
        self._unbatched.clear()
        self.riders.clear()
        for job in jobs:
            if riders := self._riders.pop(job.id, None):
                self.riders[job], job.seconds = riders, job.seconds * (1 + len(riders))
            if key := self._key(job):
                alike[key].append(job)
        for (wanted, _), members in alike.items():
            size = self._auto_size(members) if wanted == AUTO else _Size(wanted)
            self._group(members, size)
            # With equal priorities the jobs keep their order, so a suite is set up in few batches.
            priority = max(job.priority for job in members)
            if priority:
                count = sum(map(self._count, members))
                average = sum(job.seconds for job in members) / count
                priority += max(size.seconds, average * min(size.tests, count))
            for job in members:
                job.priority = priority

    def advice(self) -> Iterator[str]:
        """Yields advice if starting one program for each case will take much of the run's time."""
        if not self._unbatched:
            return
        program, jobs = max(self._unbatched.items(), key=lambda pair: len(pair[1]))
        timed = [job.seconds for job in jobs if job.is_timed]
        longest_start = sum(timed) / len(timed) if timed else math.inf
        if len(jobs) < _MANY_TESTS or longest_start * len(jobs) < _WASTED_SECONDS:
            return
        with contextlib.suppress(RocmtestError, OSError):
            start = program.seconds_to_start()
            if start * len(jobs) >= _WASTED_SECONDS and (not timed or 2 * start >= longest_start):
                yield (
                    f"{program.name} takes {start:.2g} s to start, so a process for each of its "
                    f"{len(jobs):,} cases adds {start * len(jobs):,.0f} s; try --batch auto"
                )

    def keep_together(self, jobs: Sequence[Job]) -> None:
        self._group(jobs, _Size(math.inf))

    def end_of_batch(self, first: Job) -> Callable[[Job], bool]:
        """Returns a function that is called with each job of a batch, and is true for the last."""
        size, tests, seconds, timed = self._sizes[first.group], 0, 0.0, 0.0

        def is_full(last: Job) -> bool:
            nonlocal tests, seconds, timed
            tests, seconds = tests + self._count(last), seconds + self._seconds(last)
            timed += last.seconds if last.is_timed and size.is_auto else 0.0
            return (tests >= size.tests and seconds >= size.seconds) or timed >= _LONGEST_SECONDS

        return is_full

    def _are_alike(self, first: Test, test: Test) -> bool:
        """Says whether passes of the two tests would differ only in their names and times."""
        spec, like = test.spec, first.spec
        return (
            spec is not None
            and like is not None
            and spec.batch_key is like.batch_key
            and not (spec.verdict or test.relations or test.policy.excuse)
            and test.policy == first.policy
            and test.needs == first.needs
            and test.markers == first.markers
            and spec.labels == like.labels
            and test.id not in self._together
        )

    def _key(self, job: Job) -> tuple[int, Hashable] | None:
        """Returns the size of the job's batch, and all that the tests of one process must share."""
        test: Test = job.test
        size, policy = self._size_for(test), test.policy
        if size == 1 or not (
            test.spec and isinstance(program := test.spec.batch_key, SharedProgram)
        ):
            return None
        if size is None:
            self._unbatched[program].append(job)
            return None
        # Known failures may harm other tests, so they share a process only with each other.
        how = policy.timeout, policy.env, policy.wrapper, bool(policy.excuse)
        return size, (program, job.needs, job.setups, how)

    def _size_for(self, test: Test) -> int | None:
        """Returns the batch size: 1 if the test must run alone, or None if the user gave none."""
        spec, policy = test.spec, test.policy
        if spec is None or not isinstance(program := spec.batch_key, SharedProgram):
            return 1
        if spec.verdict or policy.skip is not None or policy.in_debugger:
            return 1
        ends_its_process = policy.expect and policy.expect.ending
        if ends_its_process or not _MARKERS_OF_KNOWN_FAILURES.isdisjoint(test.markers):
            return 1
        if test.id in self._together:
            return sys.maxsize
        asked: int | None = (
            self._options.gtest_batch if program.IS_GOOGLETEST else self._options.batch
        )
        return asked if policy.batch is None else policy.batch

    def _count(self, job: Job) -> int:
        return 1 + len(self.riders.get(job, ()))

    def _seconds(self, job: Job) -> float:
        return max(job.seconds, _SHORTEST_TEST_SECONDS * self._count(job))

    def _auto_size(self, jobs: Sequence[Job]) -> _Size:
        at_once = self._pool.capacity(jobs[0].needs)
        tests = math.ceil(sum(map(self._count, jobs)) / at_once)
        if at_once == 1:
            return _Size(tests, is_auto=True)
        share = sum(map(self._seconds, jobs)) / (at_once * _BATCHES_PER_SLOT)
        return _Size(min(tests, _FEWEST_TESTS), share, is_auto=True)

    def _group(self, jobs: Sequence[Job], size: _Size) -> None:
        name = f"batch {len(self._sizes)}"
        self._sizes[name] = size
        for job in jobs:
            job.group = name
