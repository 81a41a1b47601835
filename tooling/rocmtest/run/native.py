"""The executor of native tests. Each runs in a thread, alone or in a batch."""

import contextlib
import functools
import os
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rocmtest.engine.sandbox import Sandbox
from rocmtest.engine.threads import Threads
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Batch, Kind
from rocmtest.model import INTERRUPTED, Outcome, TestSpec, Verdict
from rocmtest.process import Log
from rocmtest.run import evidence
from rocmtest.run.context import Context
from rocmtest.run.door import Door, Executor, Supervisor
from rocmtest.run.races import with_races
from rocmtest.run.settle import is_failure, settle
from rocmtest.run.tests import Observation, Order


@dataclass(eq=False)
class BatchObservation:
    """What became of the tests of one process."""

    orders: Sequence[Order]
    ended: dict[Order, Observation] = field(default_factory=dict)
    #: The others, as smaller batches. Each has the spec that its kind wants to see it with.
    again: list[list[tuple[Order, TestSpec]]] = field(default_factory=list)
    sick: Mapping[str, str] = field(default_factory=dict)


class NativeExecutor(Executor):
    def __init__(
        self, context: Context, kinds: Mapping[str, Kind], supervisor: Supervisor, door: Door
    ) -> None:
        self._context, self._kinds, self._supervisor, self._door = context, kinds, supervisor, door
        self._threads = Threads(supervisor.post)
        #: For each attempt or batch that is under way, what reports on it if it is cut short.
        self._unfinished: dict[object, Callable[[], None]] = {}

    def start(self, order: Order) -> None:
        sandbox = self._sandbox(order)
        if order.verdict:
            self._supervisor.observed(order, self._run(order, sandbox))
            return
        self._unfinished[order] = functools.partial(self._cut_short, order, sandbox, time.time())
        work = functools.partial(self._run, order, sandbox)
        self._threads.submit(work, functools.partial(self._ended, order))

    def start_batch(
        self,
        orders: Sequence[Order],
        folder: str,
        on_start: Callable[[Order], None],
        on_end: Callable[[BatchObservation], None],
    ) -> None:
        """Both functions are called in the run's own thread."""
        by_name = {_spec(order).name: order for order in orders}

        def tell_of_start(name: str) -> None:
            if name in by_name:
                self._supervisor.post(functools.partial(on_start, by_name[name]))

        batch = Batch(list(map(_spec, orders)), tell_of_start)
        sandbox = self._sandbox(replace(orders[0], folder=folder))

        def work() -> Mapping[str, str]:
            # Each test will meet the error again, alone.
            with contextlib.suppress(RocmtestError, OSError):
                self._kinds[batch.tests[0].kind].run_batch(batch, sandbox)
            return evidence.probe_devices(self._context, sandbox, orders[0].lease)

        def end(sick: Mapping[str, str]) -> None:
            del self._unfinished[batch]
            if not (batch.again or evidence.is_folder_kept(self._context, orders[0])):
                sandbox.discard()
                sandbox.has_folder = False
            again = [[(by_name[spec.name], spec) for spec in specs] for specs in batch.again]
            on_end(BatchObservation(orders, self._ended_in(batch, by_name, sandbox), again, sick))

        def cut_short() -> None:
            for order, seen in self._ended_in(batch, by_name, sandbox).items():
                self._supervisor.observed(order, seen)
            if batch.interrupted in by_name:
                self._cut_short(by_name[batch.interrupted], sandbox, batch.start)

        self._unfinished[batch] = cut_short
        self._threads.submit(work, end)

    def stop(self) -> None:
        self._threads.close()

    def report_unfinished(self) -> None:
        for report in self._unfinished.values():
            report()

    def _sandbox(self, order: Order) -> Sandbox:
        return evidence.new_sandbox(self._context, order, self._door.environ, self._threads.stop)

    def _ended(self, order: Order, seen: Observation) -> None:
        del self._unfinished[order]
        self._supervisor.observed(order, seen)

    def _cut_short(self, order: Order, sandbox: Sandbox, start: float) -> None:
        verdict, seconds = Verdict(Outcome.ERROR, INTERRUPTED), time.time() - start
        seen = Observation(verdict, start, seconds, may_repeat=False)
        seen = evidence.with_programs(self._context, order, sandbox, seen)
        # When a job's time limit ends a run, this is all that shows where the test hung.
        if sandbox.has_folder and os.path.isfile(sandbox.next_log):
            seen = seen._replace(output=Log(sandbox.next_log).excerpt())
        self._supervisor.observed(order, seen)

    def _run(self, order: Order, sandbox: Sandbox) -> Observation:
        """It touches nothing that the run's own thread does, so it may be called in any."""
        context, spec = self._context, _spec(order)
        if order.pause:
            self._threads.stop.sleep(order.pause)
        kind, start, began = self._kinds[spec.kind], time.time(), time.monotonic()
        verdict = order.verdict or _verdict_of(kind, spec, sandbox)
        seconds = time.monotonic() - began
        verdict = kind.complete(spec, evidence.verdict_in_debugger(sandbox) or verdict, sandbox)
        verdict = with_races(context, sandbox, verdict)
        is_refused = verdict.outcome is Outcome.ERROR and not sandbox.finished
        started = not (order.verdict or is_refused or sandbox.started_nothing)
        seen = Observation(verdict, start, seconds, started, may_repeat=not order.verdict)
        seen = evidence.with_programs(context, order, sandbox, seen)
        if not is_failure(settle(order, seen, context.options.required)):
            if not evidence.is_folder_kept(context, order):
                sandbox.discard()
            return seen
        seen, headline = evidence.with_diagnosis(context, order, sandbox, seen)
        if not headline:
            return seen
        return seen._replace(
            verdict=replace(seen.verdict, reason=f"{headline}\n\n{verdict.reason}")
        )

    def _ended_in(
        self, batch: Batch, by_name: Mapping[str, Order], sandbox: Sandbox
    ) -> dict[Order, Observation]:
        limit = (sandbox.timeout or 0) * sandbox.timeout_scale
        folder = sandbox.path if sandbox.has_folder else None
        lease = next(iter(by_name.values())).lease
        with_gpu_use, ended = evidence.gpu_use_in(self._context, lease, sandbox), {}
        for name, (verdict, start, seconds) in batch.settled.items():
            verdict = with_races(self._context, sandbox, verdict)  # It fails the whole batch.
            share, output = seconds / limit if limit else 0.0, batch.output.get(name, "")
            seen = Observation(
                verdict, start, seconds, timeout_share=share, folder=folder, output=output
            )
            ended[by_name[name]] = with_gpu_use(seen)
        return ended


def _spec(order: Order) -> TestSpec:
    assert order.test.spec
    return order.test.spec


def _verdict_of(kind: Kind, spec: TestSpec, sandbox: Sandbox) -> Verdict:
    try:
        return kind.run(spec, sandbox)
    except RocmtestError as error:
        return Verdict(Outcome.FAILED, str(error))
    except OSError as error:
        return Verdict(Outcome.ERROR, str(error))
    except Exception as error:  # The other tests can still run.
        return Verdict(Outcome.ERROR, f"{error!r}\n\n{traceback.format_exc()}")
