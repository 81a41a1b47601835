"""Estimates how long a run still has to go."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Pool


class Forecast:
    """Uses the durations of earlier runs. A test without one counts as this run's average."""

    def __init__(self, jobs: Sequence[Job], pool: Pool) -> None:
        self._pool = pool
        #: Both counters are keyed by a width, which is how many such tests can run at once.
        self._seconds: Counter[float] = Counter()
        self._untimed: Counter[float] = Counter()
        widths = {needs: pool.capacity(needs) for needs in {job.needs for job in jobs}}
        #: Each job keeps its first width, even if it turns out to need more.
        self._jobs = {job: widths[job.needs] for job in jobs}
        self._spent, self._finished = 0.0, 0
        for job in jobs:
            self._count(job, 1)

    def finished(self, job: Job, seconds: float) -> None:
        if job in self._jobs:
            self._count(job, -1)
            del self._jobs[job]
            self._spent, self._finished = self._spent + seconds, self._finished + 1

    def seconds_left(self, running: Mapping[Job, float]) -> float | None:
        """Returns the estimate, or None if there is none yet.

        `running` has each job's time so far.
        """
        if not self._jobs or (self._untimed.total() and not self._finished):
            return None
        average = self._spent / max(self._finished, 1)
        work = {width: self._seconds[width] + average * n for width, n in self._untimed.items()}
        longest = 0.0
        for job, elapsed in running.items():
            if job in self._jobs:
                expected = job.seconds if job.is_timed else average
                work[self._jobs[job]] -= min(elapsed, expected)
                longest = max(longest, expected - elapsed)
        queues = (seconds / width for width, seconds in work.items())
        return max(longest, sum(work.values()) / self._pool.slots, *queues)

    def _count(self, job: Job, sign: int) -> None:
        width = self._jobs[job]
        self._untimed[width] += 0 if job.is_timed else sign
        self._seconds[width] += sign * job.seconds if job.is_timed else 0  # type: ignore[assignment]
