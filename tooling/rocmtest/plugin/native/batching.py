"""Runs native tests that can share a process in batches. To the dispatcher each is still a job."""

import contextlib
import functools
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from rocmtest.config.rules import AUTO
from rocmtest.engine.backlog import Executor, Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Batch
from rocmtest.model import TestSpec
from rocmtest.plugin.choosing.excuses import excuses_of
from rocmtest.plugin.choosing.rerun_from import must_run_together
from rocmtest.plugin.choosing.rules import BATCH
from rocmtest.plugin.leases import VARIABLES
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native.attempt import NativeAttempt
from rocmtest.plugin.native.executor import NativeExecutor
from rocmtest.plugin.needs import marks_of, timeout_of
from rocmtest.plugin.output import output_root
from rocmtest.plugin.recording.evidence import is_folder_kept, probe_devices
from rocmtest.plugin.results import recorder_of
from rocmtest.plugin.wrappers import wrapper_of

#: A test that is known to fail may well harm the others.
_MARKS_OF_LONERS = ("skip", "skipif", "xfail")
#: Several batches for each slot even out the end of a run.
_BATCHES_PER_SLOT = 4
#: No result is known until its batch has ended.
_LONGEST_SECONDS = 120.0
_FEWEST_TESTS = 100
_SHORTEST_TEST_SECONDS = 0.001


class _Size(NamedTuple):
    """A batch is full when it has both."""

    tests: float
    seconds: float = 0.0
    is_auto: bool = False


@dataclass(eq=False)
class _Flight:
    batch: Batch
    sandbox: Sandbox
    lease: Lease
    lead: Job
    #: By the tests' names.
    members: dict[str, tuple[Job, NativeAttempt]]
    #: What is wrong with each device that it has left sick.
    sick: dict[str, str] | None = None

    def run(self) -> "_Flight":
        _, attempt = next(iter(self.members.values()))
        with contextlib.suppress(RocmtestError, OSError):  # each will meet it again, alone
            attempt.kind.run_batch(self.batch, self.sandbox)
        self.sick = probe_devices(attempt.item.config, self.sandbox, self.lease)
        return self


class Batches(Executor):
    """The executor of the jobs that it has claimed."""

    def __init__(
        self, config: pytest.Config, dispatcher: Dispatcher, natives: NativeExecutor
    ) -> None:
        self._config, self._dispatcher, self._natives = config, dispatcher, natives
        self._recorder = recorder_of(config)
        #: By the name of a group of jobs that can share a process.
        self._sizes: dict[str, _Size] = {}
        self._flights: set[_Flight] = set()
        self._together = must_run_together(config)
        self._unsuspected: dict[NativeItem, TestSpec] = {}
        self._numbers = itertools.count(1)
        natives.on_interrupt.append(self._keep_what_is_known)

    def claim(self, jobs: Sequence[Job]) -> None:
        alike: dict[tuple[int, Hashable], list[Job]] = defaultdict(list)
        while self._unsuspected:  # from the round before
            item, spec = self._unsuspected.popitem()
            item.spec = spec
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

    def start(self, job: Job, lease: Lease) -> None:
        natives, jobs = self._natives, self._take_batch(job)
        if len(jobs) == 1:
            job.executor, job.group = natives, ""
            natives.start(job, lease)
            return
        natives.announce_batch(job)
        unused, members = natives.sandbox_for(job, lease), {}
        for each in jobs:
            each.started, attempt = True, natives.prepare(each, lease, unused)
            members[attempt.item.spec.name] = each, attempt
        # A hook, or the machine, may have something against them.
        forestalled = [members.pop(n) for n, (_, attempt) in [*members.items()] if attempt.verdict]
        if members:
            self._launch(job, lease, members)
        else:
            self._dispatcher.release(job)
        for each, attempt in forestalled:
            natives.end_in_batch(each, attempt.run())

    def _key(self, job: Job) -> tuple[int, Hashable] | None:
        """Its size of batch, and all else that the tests of one process must agree on."""
        item = job.test
        if not isinstance(item, NativeItem) or item.spec.batch_key is None or item.spec.verdict:
            return None
        size = item.stash.get(BATCH, self._config.option.rocmtest_gtest_batch)
        size = sys.maxsize if job.id in self._together else size
        if size in (None, 1) or job.id in excuses_of(self._config):
            return None
        if not (marks := marks_of(item)).keys().isdisjoint(_MARKS_OF_LONERS):
            return None
        variables = tuple(item.stash.get(VARIABLES, {}).items())
        how = timeout_of(marks) or item.spec.timeout, variables, wrapper_of(item)
        return size, (item.spec.batch_key, job.needs, job.setups, how)

    def _auto_size(self, jobs: Sequence[Job]) -> _Size:
        at_once = self._dispatcher.pool.capacity(jobs[0].needs)
        tests = math.ceil(len(jobs) / at_once)
        if at_once == 1:
            return _Size(tests, is_auto=True)
        share = sum(map(_seconds, jobs)) / (at_once * _BATCHES_PER_SLOT)
        return _Size(min(tests, _FEWEST_TESTS), share, is_auto=True)

    def _group(self, jobs: Sequence[Job], size: _Size) -> None:
        name = f"batch {len(self._sizes)}"
        self._sizes[name] = size
        for job in jobs:
            job.executor, job.group = self, name

    def _take_batch(self, first: Job) -> list[Job]:
        size, tests, seconds, timed = self._sizes[first.group], 0, 0.0, 0.0

        def is_full(last: Job) -> bool:
            nonlocal tests, seconds, timed
            tests, seconds = tests + 1, seconds + _seconds(last)
            timed += last.seconds if last.is_timed and size.is_auto else 0.0
            return (tests >= size.tests and seconds >= size.seconds) or timed >= _LONGEST_SECONDS

        return self._dispatcher.backlog.take_like(first, is_full)

    def _launch(
        self, job: Job, lease: Lease, members: dict[str, tuple[Job, NativeAttempt]]
    ) -> None:
        # The lease passes to a stand-in, since the first test may end before the others.
        lead, running = Job(job.id, None, self, job.needs), self._dispatcher.running
        running[lead] = running.pop(job)
        place = f"{output_root(self._config)}/batch.{next(self._numbers)}"
        sandbox = self._natives.sandbox_for(job, lease, place)

        def on_start(name: str) -> None:
            self._dispatcher.post(functools.partial(self._note_start, flight, name))

        batch = Batch([attempt.item.spec for _, attempt in members.values()], on_start)
        flight = _Flight(batch, sandbox, lease, lead, members)
        self._flights.add(flight)
        self._natives.threads.submit(flight.run, self._land)

    def _note_start(self, flight: _Flight, name: str) -> None:
        if name in flight.members:
            lead, test = flight.lead, flight.members[name][0].id
            if self._recorder and test != (lead.current or lead.id):
                self._recorder.note_start(test, flight.lease, after=lead.current or lead.id)
            lead.current = test

    def _land(self, flight: _Flight) -> None:
        self._flights.remove(flight)
        batch, lead, members = flight.batch, flight.lead, flight.members
        for label in flight.sick or ():
            self._dispatcher.pool.retire(label)
        if self._recorder:
            self._recorder.note_retired(lead.current or lead.id, flight.sick or {})
        self._dispatcher.release(lead)
        if not (batch.again or is_folder_kept(self._config, flight.lease)):
            flight.sandbox.discard()
            flight.sandbox.has_folder = False
        self._report_settled(flight)
        for specs in batch.again:
            self._run_again([(*members.pop(spec.name), spec) for spec in specs])
        for job, attempt in members.values():
            self._run_again([(job, attempt, attempt.item.spec)])

    def _report_settled(self, flight: _Flight) -> None:
        for name, settled in flight.batch.settled.items():
            job, attempt = flight.members.pop(name)
            attempt.settle(settled, flight.sandbox, flight.batch.output.get(name))
            self._natives.end_in_batch(job, attempt)

    def _run_again(self, tests: Sequence[tuple[Job, NativeAttempt, TestSpec]]) -> None:
        self._group([job for job, _, _ in tests], _Size(math.inf))
        for job, attempt, spec in tests:
            self._unsuspected.setdefault(job.test, job.test.spec)
            # Even a run that is winding down says what became of one that failed in a batch.
            job.started, job.test.spec = spec is not job.test.spec, spec
            self._natives.abandon(attempt)
            self._dispatcher.finish(job, again=True)

    def _keep_what_is_known(self) -> None:
        for flight in self._flights:
            self._report_settled(flight)
            if interrupted := flight.members.get(flight.batch.interrupted):
                interrupted[1].sandbox = flight.sandbox
                self._natives.in_flight.update([interrupted])


def _seconds(job: Job) -> float:
    return max(job.seconds, _SHORTEST_TEST_SECONDS)
