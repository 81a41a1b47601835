"""Starts each batch, follows it, and gives its tests back to the run, ended or to run again."""

import functools
import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rocmtest.engine.backlog import Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease
from rocmtest.kinds.batching.shared import PASSED, SharedProgram, Step
from rocmtest.model import Outcome, Result, TestSpec, name_for_id, pinned_id
from rocmtest.model.results import copier_of
from rocmtest.run import events
from rocmtest.run.batch_members import Members, job_like
from rocmtest.run.batch_process import BatchProcess
from rocmtest.run.batches import Batches
from rocmtest.run.context import Context
from rocmtest.run.door import Door
from rocmtest.run.native import NativeExecutor
from rocmtest.run.results import result_of
from rocmtest.run.settle import settle
from rocmtest.run.tests import Observation, Order, Test

_Observe = Callable[[str, Step], Observation]


class Services(NamedTuple):
    """What the execution does for batches."""

    order_for: Callable[[Job, Lease], Order]
    #: The job of each order that has been made and has not been observed.
    jobs: dict[Order, Job]
    observed: Callable[[Order, Observation], None]
    retire: Callable[[Mapping[str, str], str], None]
    publish: events.Listener
    #: It is told how long a job has taken, before that has a result.
    has_taken: Callable[[Job, float], None]


@dataclass(eq=False)
class _Running:
    #: The job that holds its lease.
    lead: Job
    members: Members
    process: BatchProcess
    #: These two go by the name of a test's spec.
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
        self._passed_riders = 0
        #: What has been said once, and the ids of programs whose own fault has been reported.
        self._said: set[str] = set()

    @property
    def also_done(self) -> int:
        """How many tests of this round have ended without being observed, or before that."""
        return self._passed_riders + sum(len(each.ended) for each in self._running)

    def needing_jobs(self, tests: Sequence[Test], durations: Mapping[str, float]) -> Sequence[Test]:
        """A door that has a say in each test must be given each."""
        self._passed_riders = 0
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
            if order.verdict:  # What forbids it forbids its riders too.
                self._natives.start(order)
                for rider in riders[each]:
                    self._natives.start(order_for(job_like(each, rider), lease))
        return True

    def report_unfinished(self) -> None:
        """What had ended when the run was stopped stands as it ended."""
        for batch in self._running:
            self._keep_for_a_stop(batch, batch.process.observer(), batch.ended)
            if batch.running:
                order = batch.members.order_of(batch.running)
                since = time.time() - (time.monotonic() - batch.lead.current_since)
                self._natives.cut_short(order, batch.process.sandbox, since)
        for order, seen in self._natives.unconfirmed.values():
            self._publish_result(order, seen)

    def _launch(self, lead: Job, members: Members) -> None:
        first, specs = members.first, list(members.specs())
        of_round = f".round{first.round}" if first.round > 1 else ""
        folder = f"{self._context.output}/batch.{next(self._numbers)}{of_round}"
        sandbox = self._natives.sandbox_for(replace(first, folder=folder))
        batch = _Running(lead, members, BatchProcess(self._context, first, specs, sandbox))
        self._running.append(batch)

        def watch(running: str, ended: Mapping[str, Step]) -> None:
            self._dispatcher.post(functools.partial(self._note, batch, running, ended))

        self._natives.submit(lambda: batch.process.run(watch), lambda _: self._end(batch))

    def _note(self, batch: _Running, running: str, ended: Mapping[str, Step]) -> None:
        """A case's end is in the journal at once, although its verdict may yet change."""
        lead, before, news = batch.lead, batch.lead.current or batch.lead.id, []
        tests, planned = batch.members.tests, batch.members.planned
        for name, (verdict, start, seconds) in ended.items():
            test = tests[name]
            if test.policy.excuse:
                order, seen = batch.members.order_of(name), Observation(verdict, may_repeat=False)
                verdict = settle(order, seen, self._context.options.required).verdict
            news.append((test.id, verdict, start, seconds))
            if name in planned:
                self._services.has_taken(planned[name][0], seconds * planned[name][1])
        batch.ended |= ended
        if running and running != batch.running:
            lead.current, lead.current_since = tests[running].id, time.monotonic()
        batch.running, now = running, lead.current or lead.id
        if news or now != before:
            labels = tuple(device.label for device in batch.process.first.lease.devices)
            self._services.publish(events.Started(now, labels, after=before, ended=news))

    def _end(self, batch: _Running) -> None:
        process, lead, services = batch.process, batch.lead, self._services
        self._running.remove(batch)
        services.retire(process.sick, lead.current or lead.id)
        self._dispatcher.finish(lead)
        settled, observe, trial = process.batch.settled, process.observer(), process.batch.trial
        if trial and not (trial.ended or trial.running):
            self._say_once(process, "showed no case's result, so each of its cases runs alone")
        self._keep_for_a_stop(batch, observe, [n for n in batch.ended if n not in settled])
        for name, step in self._without_plain_passes(batch, observe):
            order = batch.members.order_of(name)
            self._natives.unconfirmed.pop(order.test.id, None)
            services.jobs[order].group = order.test.group  # A rerun must not join a batch.
            services.observed(order, observe(name, step))
        if process.program_fault:
            self._fail_the_program(process.first, process.program_fault)
        for group in (*process.batch.again, *process.batch.left_over()):
            self._run_again(batch.members, group)

    def _without_plain_passes(
        self, batch: _Running, observe: _Observe
    ) -> Iterator[tuple[str, Step]]:
        """The riders that have passed are not settled one by one, but get copies of one result."""
        tests, orders, limit = batch.members.tests, batch.members.orders, batch.process.limit
        copiers: dict[tuple[str, ...], Callable[..., Result] | None] = {}
        publish, wants_output = self._services.publish, self._context.options.show_output
        for name, step in batch.process.batch.settled.items():
            test, (verdict, start, seconds) = tests[name], step
            if verdict is not PASSED or name in orders or wants_output or not (spec := test.spec):
                yield name, step
                continue
            if spec.labels not in copiers:
                order = replace(batch.members.first, test=test)
                result = self._result_of(order, observe(name, step))
                is_plain = result.outcome is Outcome.PASSED
                copiers[spec.labels] = copier_of(result) if is_plain else None
            if not (copy := copiers[spec.labels]):
                yield name, step
                continue
            title = spec.title and pinned_id(spec.title, test.needs.devices)
            share, self._passed_riders = limit and seconds / limit, self._passed_riders + 1
            publish(events.Finished(copy(test.id, title, start, seconds, share), test))

    def _run_again(self, members: Members, group: Sequence[TestSpec]) -> None:
        orders = [members.order_of(spec.name) for spec in group]
        jobs = [self._services.jobs.pop(order) for order in orders]
        self._batches.keep_together(jobs)
        for place, (order, job, spec) in enumerate(zip(orders, jobs, group, strict=True)):
            is_suspect = spec is not job.test.spec
            # Even a run that is winding down says what became of a test that has run.
            job.started = is_suspect or job.id in self._natives.unconfirmed
            job.test = replace(job.test, spec=spec) if is_suspect else job.test
            job.position = jobs[0].position + place
            self._door.abandon(order.test)
            self._dispatcher.finish(job, again=True)

    def _keep_for_a_stop(self, batch: _Running, observe: _Observe, names: Iterable[str]) -> None:
        for name in names:
            order, seen = batch.members.order_of(name), observe(name, batch.ended[name])
            self._natives.unconfirmed[order.test.id] = order, seen._replace(may_repeat=False)

    def _fail_the_program(self, first: Order, seen: Observation) -> None:
        """Its id is that of the group of its cases. A test of CTest's has no such group."""
        program, parent = _program_of(first), first.test.id.rpartition("::")[0]
        is_group = first.test.spec and first.test.spec.kind != "ctest"
        test = Test(
            parent if is_group else f"{parent}::{name_for_id(program.name)}", first.test.path
        )
        if (key := f"{test.id} {first.round}") not in self._said:
            self._said.add(key)
            test = self._natives.known_cases.rules.apply(replace(test, spec=first.test.spec))
            order = replace(first, test=replace(test, spec=None))
            self._publish_result(order, seen)

    def _publish_result(self, order: Order, seen: Observation) -> None:
        test = order.test if order.test.spec else None
        self._services.publish(events.Finished(self._result_of(order, seen), test, seen))

    def _result_of(self, order: Order, seen: Observation) -> Result:
        decision = settle(order, seen, self._context.options.required)
        return result_of(self._context, order, seen, decision, ())

    def _say_once(self, process: BatchProcess, what: str) -> None:
        if (line := f"A batch of {_program_of(process.first).name} {what}") not in self._said:
            self._said.add(line)
            self._services.publish(events.Notice(f"{line}; see {process.sandbox.path}"))


def _program_of(order: Order) -> SharedProgram:
    assert order.test.spec and isinstance(order.test.spec.batch_key, SharedProgram)
    return order.test.spec.batch_key
