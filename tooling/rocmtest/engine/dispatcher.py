"""Decides when each job starts.

All decisions are made in one thread. Other threads send it their events through `post`.
"""

import contextlib
import queue
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from rocmtest.engine.backlog import Backlog, Job
from rocmtest.engine.pool import Lease, Pool
from rocmtest.process.this_system import PROGRAMS

#: How often locks that another run holds are tried again, and the display is brought up to date.
TICK_SECONDS = 0.1


class Running(NamedTuple):
    lease: Lease
    #: On the monotonic clock.
    since: float


class Owner(Protocol):
    """The dispatcher's owner starts the jobs, and calls `finish` for each."""

    def start(self, job: Job, lease: Lease) -> None: ...
    def is_busy(self) -> bool: ...
    def tick(self) -> None: ...
    def waits_for_another_run(self) -> None: ...


class Dispatcher:
    def __init__(self, pool: Pool, owner: Owner, *, in_order: bool) -> None:
        self._pool, self._owner = pool, owner
        self._backlog = Backlog(pool, in_order=in_order)
        self.running: dict[Job, Running] = {}
        self.is_winding_down = False
        self._conditions: list[Callable[[Job], bool]] = []
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._next_tick = time.monotonic() + TICK_SECONDS

    def add(self, jobs: Iterable[Job]) -> None:
        """Adds the jobs. A job that waits for others is added when they have finished."""
        self._admit([job for job in jobs if not job.waits_for])

    def post(self, event: Callable[[], object]) -> None:
        self._events.put(event)

    def take_like(self, job: Job, is_enough: Callable[[Job], bool]) -> list[Job]:
        """Returns a job that is starting, and the next jobs that could share its lease."""
        jobs = self._backlog.take_like(job, is_enough)
        for each in jobs:
            each.started = True
        return jobs

    def hand_over(self, job: Job) -> Job:
        """Moves a job's lease to a new job for the batch, which may outlast the first test."""
        lead = Job(job.id, None, job.executor, job.needs)
        self.running[lead] = self.running.pop(job)
        return lead

    def finish(self, job: Job, *, again: bool = False, is_urgent: bool = True) -> None:
        if running := self.running.pop(job, None):
            self._pool.release(running.lease)
        if again and is_urgent:
            job.priority = float("inf")
        self._admit([job] if again else self._freed_by(job))

    def keep_only(self, wanted: Callable[[Job], bool]) -> None:
        """Drops the jobs for which `wanted` is false. Each job is checked when it becomes ready."""
        self._conditions.append(wanted)
        self._pool.stop_waiting()
        self._admit(list(self._backlog.drain()))

    def wind_down(self) -> None:
        """Starts no more jobs, except for reruns and the cleanups of tests that have run."""
        if not self.is_winding_down:
            self.is_winding_down = True
            self.keep_only(lambda job: any(each.started for each in (job, *job.tidies)))

    def run(self) -> None:
        """Returns when there is nothing left to do, and the owner is not busy."""
        while True:
            self._start_what_can_start()
            if not (self._owner.is_busy() or self._backlog or self.running):
                return
            with contextlib.suppress(queue.Empty):
                self._events.get(timeout=TICK_SECONDS)()
            self._tick_if_due()

    def handle_what_was_posted(self) -> None:
        while not self._events.empty():
            self._events.get()()

    def _tick_if_due(self) -> None:
        if time.monotonic() >= self._next_tick:
            PROGRAMS.reap_dead_orphans()
            self._owner.tick()
            self._next_tick = time.monotonic() + TICK_SECONDS

    def _start_what_can_start(self) -> None:
        refusals = self._pool.refusals
        while self._pool.free_slots and (taken := self._backlog.take()):
            job, lease = taken
            job.started, self.running[job] = True, Running(lease, time.monotonic())
            self._owner.start(job, lease)
            self._tick_if_due()  # Some jobs have ended by now, so this loop may be a long one.
        if not self.running and self._pool.refusals > refusals:
            self._owner.waits_for_another_run()

    def _admit(self, jobs: list[Job]) -> None:
        for job in jobs:  # The list grows during the loop.
            if all(wanted(job) for wanted in self._conditions):
                self._backlog.add(job)
            else:
                jobs += self._freed_by(job)

    def _freed_by(self, job: Job) -> list[Job]:
        for follower in job.followers:
            follower.waits_for -= 1
        return [follower for follower in job.followers if not follower.waits_for]
