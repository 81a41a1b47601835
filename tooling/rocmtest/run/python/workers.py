"""The executor of Python tests. It gives each test a seat, and decides when a seat must leave."""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Lease, Pool
from rocmtest.run.context import Context
from rocmtest.run.door import Executor, Supervisor
from rocmtest.run.planning import needs_here
from rocmtest.run.python.birth import (
    Birth,
    in_few_workers,
    more_gpus_for,
    port_in,
    variables_for,
    with_free_port,
)
from rocmtest.run.python.collector import Collector
from rocmtest.run.python.death import never_started
from rocmtest.run.python.inquiry import Inquiries, WorkerAttempt
from rocmtest.run.python.link import Launcher
from rocmtest.run.python.seat import Seat
from rocmtest.run.python.waiting import Waiting
from rocmtest.run.python.worker import Stopped
from rocmtest.run.tests import Observation, Order, Test

#: A seat that blocks other tests leaves once it has been idle for this long.
_IDLE_SECONDS = 1.0
#: A busy seat gives its GPUs to another run only after it has worked for this many times as long as
#: its worker took to start.
_STARTS_PER_TURN = 5
#: After this many workers of one birth have died while starting, no more are tried.
_MOST_FAILED_STARTS = 3


class Workers(Executor):
    def __init__(
        self,
        context: Context,
        launcher: Launcher,
        supervisor: Supervisor,
        collector: Collector | None,
    ) -> None:
        self.context, self.launcher, self._supervisor = context, launcher, supervisor
        self.post, self._collector = supervisor.post, collector
        self.inquiries, self.stopping = Inquiries(context.options.timeout_scale), threading.Event()
        self._most_seats = context.slots if context.options.is_parallel else 2
        self._seats: list[Seat] = []
        self._waiting: dict[Birth, Waiting] = defaultdict(Waiting)
        self._failed_starts: dict[Birth, list[str]] = defaultdict(list)
        self._births: dict[object, Birth] = {}
        self._deaths = 0
        #: The seat that `lease_for` has chosen for the job that is about to start.
        self._chosen: Seat | None = None
        #: These births have been refused a new seat since `is_busy` last looked at the seats.
        self._refused: set[Birth] = set()
        self._lacks_a_place = self._hides_gpus = False
        self._more_rounds, self._next_look = True, 0.0

    def arrange(self, tests: Sequence[Test]) -> Sequence[Test]:
        """Orders the tests, and notes whether any needs a GPU.

        If one does, workers without a lease see no GPU.
        """
        gpus = self.context.gpus
        self._hides_gpus = any(needs_here(test, gpus).gpus for test in tests)
        python = [test for test in tests if not (test.spec or test.is_never_run)]
        births = list(map(self._birth_of, python))
        self._adopt_or_dismiss_collector(dict.fromkeys(births))
        if self.context.options.is_parallel:
            return tests
        moved = iter(in_few_workers(python, births))
        return [test if test.spec or test.is_never_run else next(moved) for test in tests]

    def expect(self, tests: Sequence[Test]) -> None:
        for test in tests:
            self._waiting[self._birth_of(test)].add(test)

    def expect_no_more_rounds(self) -> None:
        self._more_rounds = False

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        birth, self._chosen = self._birth_of(job.test), None
        if self._supervisor.is_not_to_start(job):
            return pool.acquire(job.needs.without_devices())
        seat = self._idle_seat(birth, job.test.group)
        if not seat and (birth in self._refused or not self._has_a_place(birth)):
            return None
        if not (lease := pool.acquire(job.needs.without_devices())):
            return None
        if not (seat or (held := pool.acquire(birth.needs))):
            pool.release(lease)
            self._refused.add(birth)
            self.lacks_gpus = True
            return None
        if not seat and held and birth.needs.gpus and not held.devices:  # Too many were retired.
            return lease
        self._chosen = seat or (held and self._new_seat(birth, held))
        assert self._chosen
        return lease._replace(devices=self._chosen.held.devices, movable=self._chosen.held.movable)

    def start(self, order: Order) -> None:
        birth, seat = self._birth_of(order.test), self._chosen
        after = self._waiting[birth].remove(order.test)
        self.launcher.announce(order.test)
        if order.verdict:
            seen = Observation(order.verdict, time.time(), started=False, may_repeat=False)
            self._report(order, WorkerAttempt(seen))
        elif len(failed := self._failed_starts[birth]) >= _MOST_FAILED_STARTS:
            self._report(order, WorkerAttempt(never_started(failed[-1], time.time())))
        else:
            assert seat
            seat.group, seat.idle_since = order.test.group, 0.0
            seat.give(order, after)

    def is_busy(self) -> bool:
        if idle := [seat for seat in self._seats if seat.idle_since and not seat.is_leaving]:
            self._make_way(idle)
        self._refused.clear()
        self._lacks_a_place = False
        return any(seat.is_leaving for seat in self._seats)

    def stop(self) -> None:
        self.stopping.set()
        for seat in self._seats:
            seat.leave()
        for seat in self._seats:
            seat.thread.join()

    # For the seats

    def in_main_thread(self, action: Callable[[], object]) -> None:
        is_done = threading.Event()

        def act() -> None:
            if not self.stopping.is_set():
                action()
                is_done.set()

        self.post(act)
        while not is_done.wait(0.1):
            if self.stopping.is_set():
                raise Stopped

    def tests_for(self, birth: Birth, test: Test) -> Sequence[Test]:
        """Returns the tests that a new worker must collect.

        If a test turned out to need more devices, similar tests may follow it, so they are
        collected too.
        """
        groups = [each for other, each in list(self._waiting.items()) if other.env == birth.env]
        is_moved = sum(test.id in each.tests for each in groups) > 1
        return [
            t
            for each in (groups if is_moved else [self._waiting[birth]])
            for t in list(each.tests.values())
        ]

    def ended(self, seat: Seat, order: Order, attempt: WorkerAttempt) -> None:
        seat.idle_since = time.monotonic()
        if attempt.seen.started:
            self._failed_starts.pop(seat.birth, None)
        if self._is_wanted_elsewhere(seat):
            seat.leave()
        may_need_more = attempt.is_absent and not attempt.is_broken
        if may_need_more and (gpus := more_gpus_for(order, self.context.gpus)):
            needs = order.test.needs._replace(gpus=gpus)
            self._supervisor.put_back(order, replace(order.test, needs=needs))
        else:
            self._report(order, attempt)
        if attempt.seen.sick:
            for each in self._seats:
                if any(device.label in attempt.seen.sick for device in each.held.devices):
                    each.leave()

    def died(self, birth: Birth | None, text: str) -> None:
        """Counts the death of a worker. `birth` is given if it died while starting."""
        if birth:
            self._failed_starts[birth].append(text)
        self._deaths, most = self._deaths + 1, self.context.options.most_restarts
        if most is not None and self._deaths > most:
            self._supervisor.give_up(self)
            self._waiting.clear()

    def left(self, seat: Seat) -> None:
        self._seats.remove(seat)
        self.context.pool.release(seat.held)

    # Seats

    def _report(self, order: Order, attempt: WorkerAttempt) -> None:
        self.launcher.show(order, attempt.seen, self._supervisor.preview, attempt.reports)
        self._supervisor.observed(order, attempt.seen)

    def _birth_of(self, test: Test) -> Birth:
        key = test.needs, test.policy.env, test.policy.skip
        if key not in self._births:
            self._births[key] = Birth.of(test, needs_here(test, self.context.gpus))
        return self._births[key]

    def _idle_seat(self, birth: Birth, group: str) -> Seat | None:
        """Finds an idle seat. A seat that has a module's fixtures finishes that module first."""
        free, waiting = None, self._waiting[birth].in_group
        for seat in self._seats:
            if seat.idle_since and not seat.is_leaving and seat.birth == birth:
                if seat.group == group:
                    return seat
                free = free or (None if seat.group and waiting[seat.group] else seat)
        return free

    def _has_a_place(self, birth: Birth) -> bool:
        if sum(not seat.is_leaving for seat in self._seats) < self._most_seats:
            return True
        self._refused.add(birth)
        self._lacks_a_place = True
        return False

    def _new_seat(self, birth: Birth, held: Lease, collector: Collector | None = None) -> Seat:
        numbers = {seat.number for seat in self._seats}
        number = next(itertools.filterfalse(numbers.__contains__, itertools.count()))
        devices = held.devices if held.devices or self._hides_gpus else None
        ports = [port_in(seat.variables) for seat in self._seats]
        variables = with_free_port(variables_for(self.context, devices, birth.env, number), ports)
        seat = Seat(self, birth, held, number, collector.variables if collector else variables)
        if collector:
            seat.adopt(collector.worker)
        seat.idle_since = time.monotonic()
        self._seats.append(seat)
        seat.thread.start()
        return seat

    def _adopt_or_dismiss_collector(self, births: Sequence[Birth] | dict[Birth, None]) -> None:
        """Reuses the collector if some tests need the whole pool, since it has seen all devices."""
        if not (collector := self._collector):
            return
        pool, count = self.context.pool, len(self.context.gpus.devices)
        for birth in births:
            sees_the_pool = birth.needs.gpus == count or not (birth.needs.gpus or self._hides_gpus)
            if (
                sees_the_pool
                and collector.can_serve(birth.env)
                and (held := pool.acquire(birth.needs))
            ):
                self._new_seat(birth, held, collector)
                return
        collector.dismiss()

    def _make_way(self, idle: Sequence[Seat]) -> None:
        now, supervisor = time.monotonic(), self._supervisor
        for seat in idle:
            has_work = self._waiting[seat.birth].count or self._more_rounds
            if supervisor.is_winding_down or not has_work or self._is_wanted_elsewhere(seat):
                seat.leave()
        if any(seat.is_leaving for seat in self._seats):
            return
        in_the_way = [
            seat
            for seat in idle
            if self._lacks_a_place or (seat.held.devices and supervisor.are_gpus_wanted)
        ]
        if in_the_way:
            seat = min(in_the_way, key=self._value_of)
            is_spent = not self._waiting[seat.birth].count
            if is_spent or supervisor.is_stalled or now - seat.idle_since > _IDLE_SECONDS:
                seat.leave()

    def _value_of(self, seat: Seat) -> tuple[bool, float]:
        return bool(self._waiting[seat.birth].count), seat.idle_since

    def _is_wanted_elsewhere(self, seat: Seat) -> bool:
        """Says whether another run wants the seat's GPUs. Asking is slow, so it is done rarely."""
        now = time.monotonic()
        has_had_its_turn = now - seat.since > _STARTS_PER_TURN * seat.start_seconds
        if not seat.held.devices or now < self._next_look:
            return False
        if not (has_had_its_turn or now - seat.idle_since > _IDLE_SECONDS):
            return False
        if is_wanted := self.context.pool.is_claimed(seat.held):
            return is_wanted
        self._next_look = now + 0.02
        return False
