"""Makes a test's result from the observation of an attempt, and the decision about it."""

import socket
from collections.abc import Sequence
from dataclasses import replace

from rocmtest.model import Attempt, Outcome, Result, first_line, pinned_id
from rocmtest.process.log import shortened
from rocmtest.run.context import Context
from rocmtest.run.repeat import repeat_command
from rocmtest.run.settle import Decision, Final, is_failure, own_ending
from rocmtest.run.tests import Observation, Order

_HOST = socket.gethostname()


def result_of(
    context: Context, order: Order, seen: Observation, decision: Decision, before: Sequence[Attempt]
) -> Result:
    test, spec, lease, verdict = order.test, order.test.spec, order.lease, decision.verdict
    devices = tuple(device.label for device in lease.devices) if seen.could_use_gpu else ()
    worker = seen.worker or (f"slot{lease.slots[0]}" if context.slots > 1 else "main")
    message = "" if verdict.outcome is Outcome.PASSED else first_line(verdict.reason)
    attempt = Attempt(seen.start, seen.seconds, _HOST, worker, devices, message, seen.endings)
    has_run = seen.started and verdict.outcome is not Outcome.SKIPPED
    result = Result.of(
        test.id,
        verdict,
        (*before, attempt),
        folder=seen.folder,
        timeout_share=seen.timeout_share,
        used_gpu=bool(devices and context.gpus.gpus and has_run),
        emulated=bool(context.machine.emulator),
        title=pinned_id(spec.title, test.needs.devices) if spec and spec.title else "",
        unsupported=spec.unsupported if spec else (),
        excuse=test.policy.excuse,
        labels=spec.labels if spec else (),
    )
    if isinstance(decision, Final) and decision.xpassed is not None:
        return replace(result, xpassed=True, message=first_line(decision.xpassed))
    if not is_failure(decision):
        return result
    # The details of a Python test already have the cause, unless the run's rules added one.
    is_explained = seen.details and verdict.reason in (seen.verdict.reason, seen.teardown_error)
    parts = ["" if is_explained else shortened(verdict.reason.rstrip()), seen.details]
    details = "\n".join(filter(None, [*parts, spec.origin if spec else ""]))
    # The final result keeps only this part of an earlier attempt.
    if not isinstance(decision, Final):
        output = "\n\n".join(filter(None, [details, seen.stack, seen.output]))
        attempt = replace(attempt, output=output, folder=seen.folder)
    return replace(
        result,
        attempts=(*before, attempt),
        details=details,
        output=seen.output,
        stack=seen.stack,
        repeat=repeat_command(context, test, verdict.after, [d.label for d in lease.devices]),
        ending=own_ending(seen, context.options.required),
    )


class Tally:
    """Combines a test's rounds under --repeat into its first failure or its latest pass."""

    def __init__(self) -> None:
        self._so_far: dict[str, Result] = {}

    def with_earlier_rounds(self, result: Result) -> Result:
        earlier = self._so_far.get(result.id, result)
        ran = result.outcome is not Outcome.SKIPPED and not result.was_interrupted
        runs, failures = earlier.runs + ran, earlier.failures + (ran and _weight(result) > 1)
        stands = _weight(earlier) > _weight(result) or earlier.outcome.is_bad
        self._so_far[result.id] = replace(
            earlier if stands else result, runs=runs, failures=failures
        )
        return self._so_far[result.id]


def _weight(result: Result) -> int:
    """Ranks a result by how bad it is. Any sort of failure ranks above 1."""
    if result.outcome.is_bad:
        return 3
    if result.flaky or result.outcome is Outcome.QUARANTINED:
        return 2
    return int(result.outcome is not Outcome.SKIPPED)
