"""The executor of native tests. Each runs in a thread."""

import functools
import os
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace

from rocmtest.engine.sandbox import Sandbox
from rocmtest.engine.threads import Threads
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Kind
from rocmtest.model import Outcome, TestSpec, Verdict
from rocmtest.process import Log
from rocmtest.run import evidence
from rocmtest.run.context import Context
from rocmtest.run.door import Door, Executor, Supervisor
from rocmtest.run.known_cases import KnownCases
from rocmtest.run.races import with_races
from rocmtest.run.settle import as_required, excused_cases, is_failure, settle
from rocmtest.run.tests import Observation, Order, nothing_seen


class NativeExecutor(Executor):
    def __init__(
        self,
        context: Context,
        kinds: Mapping[str, Kind],
        supervisor: Supervisor,
        door: Door,
        known_cases: KnownCases,
    ) -> None:
        self._context, self._kinds, self._supervisor, self._door = context, kinds, supervisor, door
        self._threads = Threads(supervisor.post)
        self.known_cases, self.submit = known_cases, self._threads.submit
        #: This records how each test ended in its batch, for as long as it waits to run again.
        self.unconfirmed: dict[str, tuple[Order, Observation]] = {}
        #: For each running attempt, this has the function that reports it if it is cut short.
        self._unfinished: dict[Order, Callable[[], None]] = {}

    def start(self, order: Order) -> None:
        sandbox = self.sandbox_for(order)
        if order.verdict:
            self.unconfirmed.pop(order.test.id, None)
            self._supervisor.observed(order, self._run(order, sandbox))
            return
        self._unfinished[order] = functools.partial(self.cut_short, order, sandbox, time.time())
        work = functools.partial(self._run, order, sandbox)
        self._threads.submit(work, functools.partial(self._ended, order))

    def stop(self) -> None:
        self._threads.close()

    def report_unfinished(self) -> None:
        for report in self._unfinished.values():
            report()

    def sandbox_for(self, order: Order) -> Sandbox:
        return evidence.new_sandbox(self._context, order, self._door.environ, self._threads.stop)

    def _ended(self, order: Order, seen: Observation) -> None:
        del self._unfinished[order]
        self.unconfirmed.pop(order.test.id, None)
        self._supervisor.observed(order, seen)

    def cut_short(self, order: Order, sandbox: Sandbox, start: float) -> None:
        earlier = self.unconfirmed.pop(order.test.id, None)
        if earlier and earlier[1].verdict.outcome.is_bad:
            self._supervisor.observed(order, earlier[1])
            return
        seen = nothing_seen(start)._replace(seconds=time.time() - start)
        seen = evidence.with_programs(self._context, order, sandbox, seen)
        # When a job's time limit ends a run, this is all that shows where the test hung.
        if sandbox.has_folder and os.path.isfile(sandbox.next_log):
            seen = seen._replace(output=Log(sandbox.next_log).excerpt())
        self._supervisor.observed(order, seen)

    def _run(self, order: Order, sandbox: Sandbox) -> Observation:
        """Runs one attempt. It shares no state with the run's thread, so any thread may call it."""
        context, spec = self._context, self.known_cases.spec_of(order.test)
        if order.pause:
            self._threads.stop.sleep(order.pause)
        kind, start, began = self._kinds[spec.kind], time.time(), time.monotonic()
        verdict = order.verdict or spec.verdict or _verdict_of(kind, spec, sandbox)
        seconds = time.monotonic() - began
        verdict = evidence.verdict_in_debugger(sandbox) or verdict
        required = context.options.required
        if records := kind.measurements_of(spec, as_required(verdict, required), sandbox):
            verdict = replace(verdict, measurements=records)
        verdict = self.known_cases.applied(order.test, verdict, sandbox)
        verdict = with_races(context, sandbox, verdict)
        is_refused = verdict.outcome is Outcome.ERROR and not sandbox.finished
        started = not (order.verdict or is_refused or sandbox.started_nothing)
        seen = Observation(verdict, start, seconds, started, may_repeat=not order.verdict)
        seen = evidence.with_programs(context, order, sandbox, seen)
        if not is_failure(settle(order, seen, required)):
            if not evidence.is_folder_kept(context, order):
                sandbox.discard()
            return seen
        seen, headline = evidence.with_diagnosis(context, order, sandbox, seen)
        # The first failure in the output may be that of a case which is known to fail.
        if not headline or excused_cases(verdict):
            return seen
        return seen._replace(
            verdict=replace(seen.verdict, reason=f"{headline}\n\n{verdict.reason}")
        )


def _verdict_of(kind: Kind, spec: TestSpec, sandbox: Sandbox) -> Verdict:
    try:
        if spec.batch_key is None:
            return kind.run(spec, sandbox)
        from rocmtest.kinds.batching.inquiry import run_alone

        return run_alone(spec, sandbox)
    except RocmtestError as error:
        return Verdict(Outcome.FAILED, str(error))
    except OSError as error:
        return Verdict(Outcome.ERROR, str(error))
    except Exception as error:  # The other tests can still run.
        return Verdict(Outcome.ERROR, f"{error!r}\n\n{traceback.format_exc()}")
