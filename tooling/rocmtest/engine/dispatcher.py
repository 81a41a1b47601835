"""Decides when each test starts. Executors only run them.

All decisions are made in one thread. Others hand it their news through `post`.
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


class Watcher(Protocol):
    def tick(self) -> None: ...
    def waiting_for_another_run(self) -> None: ...
    def finished(self, job: Job, seconds: float) -> None: ...


class Dispatcher:
    def __init__(self, pool: Pool, watcher: Watcher, *, in_order: bool) -> None:
        self.pool, self._watcher = pool, watcher
        self.backlog = Backlog(pool, in_order=in_order)
        self.running: dict[Job, Running] = {}
        #: While it is set, nothing starts.
        self.paused = False
        self.on_tick: list[Callable[[], None]] = [watcher.tick]
        self.on_start: list[Callable[[Job, Lease], None]] = []
        self.is_winding_down = False
        self.round = 1
        self._conditions: list[Callable[[Job], bool]] = []
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def add(self, jobs: Iterable[Job]) -> None:
        """Those that wait for others are added when those have finished."""
        self._admit([job for job in jobs if not job.waits_for])

    def post(self, event: Callable[[], object]) -> None:
        self._events.put(event)

    def release(self, job: Job) -> float:
        """Takes its lease back, and returns how long it had that."""
        lease, since = self.running.pop(job)
        self.pool.release(lease)
        return time.monotonic() - since

    def finish(self, job: Job, *, again: bool = False, seconds: float = 0.0) -> None:
        """`seconds` is for a job that ran in a batch, and so has no lease of its own."""
        if job in self.running:
            seconds = self.release(job)
        if job.to_move:
            job.to_move, job.moved, again = False, True, True
        if again:
            job.priority = float("inf")
            self._admit([job])
        else:
            self._watcher.finished(job, seconds)
            self._admit(self._freed_by(job))

    def keep_only(self, wanted: Callable[[Job], bool]) -> None:
        """Other jobs will never start. Each is asked about when its turn comes."""
        self._conditions.append(wanted)
        self.pool.stop_waiting()
        self._admit(list(self.backlog.drain()))

    def wind_down(self) -> None:
        """Start nothing more, but for reruns, and what cleans up after the tests that have run."""
        if not self.is_winding_down:
            self.is_winding_down = True
            self.keep_only(lambda job: any(each.started for each in (job, *job.tidies)))

    def run(self, busy: Callable[[], bool]) -> None:
        """Until there is nothing left to do, and nothing else is `busy`, as asked each turn."""
        next_tick = time.monotonic() + TICK_SECONDS
        while True:
            self._start_what_can_start()
            round_before = self.round
            if not (busy() or self.backlog or self.running):
                return
            with contextlib.suppress(queue.Empty):
                self._events.get(block=self.round == round_before, timeout=TICK_SECONDS)()
            if time.monotonic() >= next_tick:
                PROGRAMS.bury_the_dead()
                for action in self.on_tick:
                    action()
                next_tick = time.monotonic() + TICK_SECONDS

    def handle_what_was_posted(self) -> None:
        while not self._events.empty():
            self._events.get()()

    def _start_what_can_start(self) -> None:
        refusals = self.pool.refusals
        while self.pool.free_slots and not self.paused and (taken := self.backlog.take()):
            job, lease = taken
            if job.moved:
                lease = lease.after_a_move()
            if self.round > 1:
                lease = lease._replace(round=self.round)
            job.started, self.running[job] = True, Running(lease, time.monotonic())
            for action in self.on_start:
                action(job, lease)
            job.executor.start(job, lease)
        if not self.running and self.pool.refusals > refusals:
            self._watcher.waiting_for_another_run()

    def _admit(self, jobs: list[Job]) -> None:
        for job in jobs:  # which grows
            if all(wanted(job) for wanted in self._conditions):
                self.backlog.add(job)
            else:
                jobs += self._freed_by(job)

    def _freed_by(self, job: Job) -> list[Job]:
        for follower in job.followers:
            follower.waits_for -= 1
        return [follower for follower in job.followers if not follower.waits_for]
