"""Which native tests share a process, and how many at a time."""

import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from rocmtest.config.rules import AUTO
from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Pool
from rocmtest.errors import RocmtestError
from rocmtest.kinds.batching.shared import SharedProgram
from rocmtest.run.options import Options
from rocmtest.run.tests import Test

#: Only pytest knows what these markers mean for a test, so one that has any runs alone.
_MARKERS_OF_KNOWN_FAILURES = frozenset({"skip", "skipif", "xfail"})
#: Several batches for each slot even out the end of a run.
_BATCHES_PER_SLOT = 4
#: No result is final until its batch has ended, and a failure makes the others run again.
_LONGEST_SECONDS = 120.0
_FEWEST_TESTS = 100
_SHORTEST_TEST_SECONDS = 0.001
#: Below either, batches would not save enough to mention.
_MANY_TESTS, _WASTED_SECONDS = 20, 1.0


class _Size(NamedTuple):
    """A batch is full when it has both so many tests and so many seconds."""

    tests: float
    seconds: float = 0.0
    is_auto: bool = False


class Batches:
    """Jobs that can share a process are put in one group, from which each batch is taken."""

    def __init__(self, pool: Pool, options: Options, together: Collection[str]) -> None:
        """`together` are the ids of tests that must share a process for a failure to show."""
        self._pool, self._options, self._together = pool, options, together
        self._sizes: dict[str, _Size] = {}
        #: The jobs that would be in batches if the user asked for those.
        self._unbatched: dict[SharedProgram, list[Job]] = defaultdict(list)

    def __contains__(self, job: Job) -> bool:
        return job.group in self._sizes

    def plan(self, jobs: Sequence[Job]) -> None:
        alike: dict[tuple[int, Hashable], list[Job]] = defaultdict(list)
        self._unbatched.clear()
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

    def advice(self) -> Iterator[str]:
        """A line if starting one program again and again will take much of the run."""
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
        if spec is None or not isinstance(program := spec.batch_key, SharedProgram):
            return None
        if spec.verdict or policy.skip is not None or policy.in_debugger:
            return None
        if policy.expect and policy.expect.ending:  # A crash would end the batch.
            return None
        if not _MARKERS_OF_KNOWN_FAILURES.isdisjoint(test.markers):
            return None
        size = policy.batch
        if size is None:
            size = self._options.gtest_batch if program.IS_GOOGLETEST else self._options.batch
        if job.id in self._together:
            size = sys.maxsize
        if size is None:
            self._unbatched[program].append(job)
        if size is None or size == 1:
            return None
        # Known failures may harm other tests, so they share a process only with each other.
        how = policy.timeout, policy.env, policy.wrapper, bool(policy.excuse)
        return size, (program, job.needs, job.setups, how)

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
