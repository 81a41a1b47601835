"""Starts and follows each batch, and hands its tests back to the run as ended or to run again."""

import functools
import itertools
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rocmtest.engine.backlog import Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease
from rocmtest.kinds.batching.shared import Step
from rocmtest.model import Result, TestSpec
from rocmtest.run import events
from rocmtest.run.batch_members import Members, job_like
from rocmtest.run.batch_process import BatchProcess, Observe
from rocmtest.run.batch_results import BatchResults
from rocmtest.run.batches import Batches
from rocmtest.run.context import Context
from rocmtest.run.door import Door
from rocmtest.run.native import NativeExecutor
from rocmtest.run.settle import settle
from rocmtest.run.tests import Observation, Order, Test


class Services(NamedTuple):
    """The parts of the execution that batches use."""

    order_for: Callable[[Job, Lease], Order]
    #: This maps each order that has not been observed yet to its job.
    jobs: dict[Order, Job]
    observed: Callable[[Order, Observation], None]
    retire: Callable[[Mapping[str, str], str], None]
    #: This counts a result that was not observed towards --maxfail.
    note_result: Callable[[Result], None]
    publish: events.Listener
    #: This is called with a job's duration before the job has a result.
    has_taken: Callable[[Job, float], None]


@dataclass(eq=False)
class _Running:
    #: This job holds the batch's lease.
    lead: Job
    members: Members
    process: BatchProcess
    #: These two fields identify a test by the name of its spec.
    ended: dict[str, Step] = field(default_factory=dict)
    running: str = ""


class Batching:
    def __init__(
        self,
        context: Context,
        dispatcher: Dispatcher,
        natives: NativeExecutor,
        door: Door,
        together: Collection[str],
        services: Services,
    ) -> None:
        self._context, self._dispatcher, self._natives = context, dispatcher, natives
        self._door, self._services = door, services
        self._batches = Batches(context.pool, context.options, together)
        self._numbers, self._has_planned = itertools.count(1), False
        self._running: list[_Running] = []
        self._results = BatchResults(context, natives.known_cases.rules, services.publish)
        #: These are the names of the programs for which a batch gave no result at all.
        self._futile: set[str] = set()

    @property
    def also_done(self) -> int:
        """Counts this round's tests that have ended in a batch but have not been observed."""
        return self._results.copies + sum(len(each.ended) for each in self._running)

    def needing_jobs(self, tests: Sequence[Test], durations: Mapping[str, float]) -> Sequence[Test]:
        """Returns the tests that need a job. All do if the door wants to see each one start."""
        self._results.copies = 0
        has_a_say = type(self._door).before is not Door.before
        return tests if has_a_say else self._batches.without_riders(tests, durations)

    def plan(self, jobs: Sequence[Job]) -> None:
        self._batches.plan(jobs)
        if not (self._has_planned or self._context.options.quiet):
            for line in self._batches.advice():
                self._services.publish(events.Notice(line))
        self._has_planned = True

    def start(self, job: Job, lease: Lease) -> bool:
        """Returns False if the job is to run alone."""
        if job not in self._batches:
            return False
        jobs = self._dispatcher.take_like(job, self._batches.end_of_batch(job))
        riders = {each: self._batches.riders.pop(each, []) for each in jobs}
        if len(jobs) == 1 and not riders[job]:
            return False
        lead, order_for = self._dispatcher.hand_over(job), self._services.order_for
        orders = [(order_for(each, lease), each) for each in jobs]
        if members := [(order, each) for order, each in orders if not order.verdict]:
            self._launch(lead, Members(members, riders, order_for))
        else:
            self._dispatcher.finish(lead)
        for order, each in orders:
            if order.verdict:  # Whatever keeps this test from starting applies to its riders too.
                self._natives.start(order)
                for rider in riders[each]:
                    self._natives.start(order_for(job_like(each, rider), lease))
        return True

    def report_unfinished(self) -> None:
        """Reports the tests that had already ended in a batch when the run was stopped."""
        for batch in self._running:
            observe, members = batch.process.observer(), batch.members
            given = members, batch.ended, observe, batch.process.limit
            others = [name for name, _ in self._results.without_plain_passes(*given)]
            self._keep_for_a_stop(batch, observe, others)
            if batch.running:
                order = batch.members.order_of(batch.running)
                since = time.time() - (time.monotonic() - batch.lead.current_since)
                self._natives.cut_short(order, batch.process.sandbox, since)
        for order, seen in self._natives.unconfirmed.values():
            self._results.report_unconfirmed(order, seen)

    def _launch(self, lead: Job, members: Members) -> None:
        first, specs = members.first, list(members.specs())
        of_round = f".round{first.round}" if first.round > 1 else ""
        folder = f"{self._context.output}/batch.{next(self._numbers)}{of_round}"
        sandbox = self._natives.sandbox_for(replace(first, folder=folder))
        batch = _Running(lead, members, BatchProcess(self._context, first, specs, sandbox))
        self._running.append(batch)

        def watch(running: str, ended: Mapping[str, Step]) -> None:
            self._dispatcher.post(functools.partial(self._note, batch, running, ended))

        is_reported = self._results.has_failed(batch.process)
        work = functools.partial(batch.process.run, watch, is_fault_reported=is_reported)
        self._natives.submit(work, lambda _: self._end(batch))

    def _note(self, batch: _Running, running: str, ended: Mapping[str, Step]) -> None:
        """Writes each case's end to the journal at once, although its verdict may still change."""
        lead, before, news = batch.lead, batch.lead.current or batch.lead.id, []
        batch.ended |= ended
        tests, planned = batch.members.tests, batch.members.planned
        for name, (verdict, start, seconds) in ended.items():
            test = tests[name]
            if test.policy.excuse:
                order, seen = batch.members.order_of(name), Observation(verdict, may_repeat=False)
                verdict = settle(order, seen, self._context.options.required).verdict
            news.append((test.id, verdict, start, seconds))
            if name in planned:
                self._services.has_taken(planned[name][0], seconds * planned[name][1])
        if running and running != batch.running:
            lead.current, lead.current_since = tests[running].id, time.monotonic()
        batch.running, now = running, lead.current or lead.id
        if news or now != before:
            labels = tuple(device.label for device in batch.process.first.lease.devices)
            self._services.publish(events.Started(now, labels, after=before, ended=news))

    def _end(self, batch: _Running) -> None:
        """Settles a batch. It counts as running until then, since a stop may come at any moment."""
        process, members, services = batch.process, batch.members, self._services
        services.retire(process.sick, batch.lead.current or batch.lead.id)
        self._dispatcher.finish(batch.lead)
        settled, observe, batch.running = process.batch.settled, process.observer(), ""
        self._say_if_futile(process)
        self._keep_for_a_stop(batch, observe, [n for n in batch.ended if n not in settled])
        batch.ended = dict(settled)
        for name, step in self._results.without_plain_passes(
            members, settled, observe, process.limit
        ):
            order = members.order_of(name)
            self._natives.unconfirmed.pop(order.test.id, None)
            services.jobs[order].group = order.test.group  # A rerun must not join a batch.
            services.observed(order, observe(name, step))
            del batch.ended[name]
        self._running.remove(batch)
        if process.program_fault and not self._results.has_failed(process):
            services.note_result(self._results.fail_the_program(process, process.program_fault))
        for group in (*process.batch.again, *process.batch.left_over()):
            self._run_again(members, group)

    def _run_again(self, members: Members, group: Sequence[TestSpec]) -> None:
        orders = [members.order_of(spec.name) for spec in group]
        jobs = [self._services.jobs.pop(order) for order in orders]
        self._batches.keep_together(jobs)
        for place, (order, job, spec) in enumerate(zip(orders, jobs, group, strict=True)):
            is_suspect = spec is not job.test.spec
            # A test that has already run must get its result, even if the run is stopping.
            job.started = is_suspect or job.id in self._natives.unconfirmed
            job.test = replace(job.test, spec=spec) if is_suspect else job.test
            job.position = jobs[0].position + place
            self._door.abandon(order.test)
            self._dispatcher.finish(job, again=True)

    def _keep_for_a_stop(self, batch: _Running, observe: Observe, names: Iterable[str]) -> None:
        for name in names:
            order, seen = batch.members.order_of(name), observe(name, batch.ended[name])
            self._natives.unconfirmed[order.test.id] = order, seen._replace(may_repeat=False)

    def _say_if_futile(self, process: BatchProcess) -> None:
        trial, name = process.batch.trial, process.program.name
        if trial and not (trial.ended or trial.running or name in self._futile):
            self._futile.add(name)
            line = f"A batch of {name} showed no case's result, so its cases run alone"
            self._services.publish(events.Notice(f"{line}; see {process.sandbox.path}"))
