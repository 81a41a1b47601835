"""One attempt at a native test: what may forestall it, its run, and what marks make of that."""

import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pytest

from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Kind, Settled
from rocmtest.model import Outcome, Verdict
from rocmtest.plugin import internals
from rocmtest.plugin.choosing.excuses import is_known_to_fail, unexpected_pass
from rocmtest.plugin.debugging import DEBUGGED, was_debugged
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import RETIRED
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native.foreign_hooks import Hooks
from rocmtest.plugin.needs import Marks, needs_of
from rocmtest.plugin.profilers import markers as profiler_markers
from rocmtest.plugin.recording.evidence import examine_failure, is_folder_kept, output_of
from rocmtest.plugin.recording.folding import NOT_RUN, SKIPPED_ON_RERUN, Notes, not_run
from rocmtest.plugin.requirements import is_required


def verdict_of_error(item: pytest.Item, error: pytest.ExceptionInfo[BaseException]) -> Verdict:
    """For what a hook or a mark raised."""
    if isinstance(error.value, pytest.skip.Exception):
        missing = getattr(error.value, "rocmtest_missing", "")
        return Verdict(Outcome.SKIPPED, error.value.msg or "", missing=missing)
    if isinstance(error.value, pytest.xfail.Exception):
        return Verdict(Outcome.SKIPPED, f"{NOT_RUN} {error.value.msg}")
    return Verdict(Outcome.ERROR, f"{error.exconly()}\n\n{item.repr_failure(error)}")


def forestalling_verdict(item: NativeItem, marks: Marks, hooks: Hooks) -> Verdict | None:
    """From its skip marks, or from a `pytest_runtest_setup` that objects."""
    checks: list[Callable[[], object]] = []
    if hooks.setup or "skip" in marks or "skipif" in marks:
        checks.append(lambda: _obey_skip_marks(item))
    if hooks.setup:
        checks += [lambda: hooks.run(item, "setup").excinfo, checks[0]]  # it may have added one
    if not marks.keys().isdisjoint(profiler_markers.SKIPPING):
        checks.append(lambda: profiler_markers.pytest_runtest_setup(item))
    for check in checks:
        call = pytest.CallInfo.from_call(check, "setup", (pytest.exit.Exception, KeyboardInterrupt))
        if isinstance(error := call.excinfo or call.result, pytest.ExceptionInfo):
            return verdict_of_error(item, error)
    return None


def _obey_skip_marks(item: pytest.Item) -> None:
    if (reason := internals.skip_reason(item)) is not None:
        pytest.skip(reason)


@dataclass(eq=False)
class NativeAttempt:
    item: NativeItem
    kind: Kind
    number: int
    lease: Lease
    sandbox: Sandbox
    #: Known before it starts, for a test that will not run.
    verdict: Verdict | None = None
    #: Its `xfail` mark, if that applies.
    xfail: Any = None
    #: The reason of that mark, if it bore on the verdict.
    xfail_reason: str | None = None
    start: float = field(default_factory=time.time)
    seconds: float = 0.0
    notes: Notes = field(default_factory=Notes)
    sections: list[tuple[str, str]] = field(default_factory=list)
    #: Where it ran, if that was not in its own sandbox.
    batch: Sandbox | None = None

    def decide_whether_to_run(self, marks: Marks, failed_setups: Mapping[str, object]) -> None:
        item, config = self.item, self.item.config
        if "xfail" in marks and not config.option.runxfail:
            self.xfail = internals.xfail_of(item)
        if self.verdict is None and self.xfail and not self.xfail.run:
            self.verdict = Verdict(Outcome.SKIPPED, f"{NOT_RUN} {self.xfail.reason}")
        wanted = needs_of(item, marks).gpus
        self.verdict = self.verdict or item.spec.verdict or gpu_support_of(config).shortfall(wanted)
        if self.verdict is None and failed_setups:
            cause = f"not run, since its fixture was not set up: {', '.join(failed_setups)} failed"
            self.verdict = Verdict(Outcome.ERROR, cause)
        if self.verdict is None and self.lease.needs.gpus and not self.lease.devices:
            self.verdict = Verdict(Outcome.ERROR, RETIRED)

    def run(self) -> "NativeAttempt":
        """It calls no hook of pytest's, so it may be in any thread."""
        self.start, began = time.time(), time.monotonic()
        verdict = self.verdict or self._run_kind()
        self.seconds = time.monotonic() - began
        if was_debugged(self.sandbox):
            verdict = Verdict(Outcome.SKIPPED, DEBUGGED)
        verdict = self.kind.complete(self.item.spec, verdict, self.sandbox)
        self.verdict = self._as_marks_and_options_have_it(verdict)
        config = self.item.config
        if self.verdict.outcome.is_bad:
            self.notes, self.sections = examine_failure(
                self.item, self.sandbox, self.lease, self.verdict.reason, after=verdict.after
            )
            if headline := self.notes.get("headline"):
                self.verdict = replace(self.verdict, reason=f"{headline}\n\n{self.verdict.reason}")
            return self
        if config.option.show_output and self.sandbox.finished:
            self.notes["output"] = output_of(config, self.sandbox)
        if not is_folder_kept(config, self.lease):
            self.sandbox.discard()
        return self

    def settle(self, settled: Settled, batch: Sandbox, output: str | None) -> None:
        """In place of `run`, for a test that passed or skipped in a batch."""
        verdict, self.start, self.seconds = settled
        self.verdict, self.batch = self._as_marks_and_options_have_it(verdict), batch
        if output is not None:
            self.notes["output"] = output

    def _run_kind(self) -> Verdict:
        try:
            return self.kind.run(self.item.spec, self.sandbox)
        except RocmtestError as error:
            return Verdict(Outcome.FAILED, str(error))
        except OSError as error:
            return Verdict(Outcome.ERROR, str(error))
        except Exception as error:  # the other tests can still run
            return Verdict(Outcome.ERROR, f"{error!r}\n\n{traceback.format_exc()}")

    def _as_marks_and_options_have_it(self, verdict: Verdict) -> Verdict:
        outcome, reason, xfail = verdict.outcome, verdict.reason, self.xfail
        if verdict.missing and is_required(self.item.config, verdict.missing):
            lines = (f"--require {verdict.missing}: {line}" for line in reason.splitlines())
            return replace(verdict, outcome=Outcome.FAILED, reason="\n".join(lines))
        if outcome is Outcome.XFAILED:  # as its own framework has it
            self.xfail_reason = reason
        if outcome is Outcome.SKIPPED:
            failed = replace(verdict, outcome=Outcome.FAILED, reason=SKIPPED_ON_RERUN + reason)
            return failed if self.number > 1 else verdict
        if xfail and outcome.is_bad and _expects_a_failure(xfail.raises):
            refused = outcome is Outcome.ERROR and not self.sandbox.finished
            if self.verdict or refused or self.sandbox.started_nothing:
                if is_known_to_fail(self.item):
                    return verdict
                self.xfail_reason = not_run(reason)
                return replace(verdict, outcome=Outcome.SKIPPED, reason=self.xfail_reason)
            self.xfail_reason = xfail.reason
            return replace(verdict, outcome=Outcome.XFAILED, reason=xfail.reason)
        if xfail and outcome is Outcome.PASSED:
            if xfail.strict:
                reason = unexpected_pass(self.item, xfail.reason)
                return replace(verdict, outcome=Outcome.FAILED, reason=reason)
            self.xfail_reason = xfail.reason
        return verdict


def _expects_a_failure(raises: Any) -> bool:
    """To a mark's `raises`, a native test's failure is a call of `pytest.fail`."""
    named = isinstance(raises, type | tuple)
    return raises is None or (named and issubclass(pytest.fail.Exception, raises))
