"""Surrounds one attempt at a Python test, in the process where it runs.

It gives the test its sandbox, and adds what the run needs to know to the test's reports.
"""

import contextlib
import os
import time
from collections.abc import Generator, Hashable, Iterator
from dataclasses import dataclass, field

import pytest

from rocmtest.engine.devices import confining_variables
from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import Outcome, first_line
from rocmtest.plugin import internals
from rocmtest.plugin.context import context_of
from rocmtest.plugin.cutting import cut_to_size
from rocmtest.plugin.marks import argument_of, expectation_of
from rocmtest.plugin.observations import (
    fold_subtests,
    is_deciding,
    message_of,
    notes_of,
    with_report,
)
from rocmtest.plugin.requirements import fail_if_required, missing_in, skip_missing
from rocmtest.process.own_variables import changed_variables
from rocmtest.process.reachable import Left
from rocmtest.process.resident import Leftovers
from rocmtest.run import evidence, raised
from rocmtest.run.python import inside
from rocmtest.run.python.birth import variables_of
from rocmtest.run.settle import Retry, is_failure, settle
from rocmtest.run.tests import Observation, Order, nothing_seen

__all__ = ["notes_of", "sandbox_of"]

_DEFAULT_TIMEOUT = 300.0


@dataclass
class _Attempt:
    order: Order
    sandbox: Sandbox
    seen: Observation
    has_failed: bool = False
    will_rerun: bool = False
    left_behind: Left = Left.NOTHING


@dataclass(eq=False)
class _ThisProcess:
    attempt: _Attempt | None = None
    #: The value of each fixture that outlasts a test.
    wider_fixtures: dict[Hashable, object] = field(default_factory=dict)
    leftovers: Leftovers = field(default_factory=Leftovers)
    #: While the test or a fixture runs, every report that pytest makes is a subtest's.
    in_body_of: pytest.Item | None = None
    subtests: list[pytest.SubtestReport] = field(default_factory=list)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.in_body_of and self.attempt and isinstance(report, pytest.SubtestReport):
            cut_to_size(self.in_body_of, report, self.attempt.sandbox)
            self.subtests.append(report)


_HERE = pytest.StashKey[_ThisProcess]()


def sandbox_of(item: pytest.Item) -> Sandbox:
    """Returns the running test's sandbox. A fixture may have added a `timeout` marker by now."""
    attempt, mark = item.config.stash[_HERE].attempt, item.get_closest_marker("timeout")
    assert attempt, "a test has its sandbox only while it runs"
    attempt.sandbox.timeout = float((mark and argument_of(mark)) or _DEFAULT_TIMEOUT)
    return attempt.sandbox


def has_order(config: pytest.Config) -> bool:
    return config.stash[_HERE].attempt is not None


@contextlib.contextmanager
def under(item: pytest.Item, order: Order) -> Iterator[_Attempt]:
    """Runs a test under an order. Its variables are set again, in case a test changed them."""
    context, here = context_of(item.config), item.config.stash[_HERE]
    if order.pause:
        time.sleep(order.pause)
    if order.earlier.attempts or order.round > 1:
        internals.forget_test_instance(item)
    with changed_variables(variables_of(context, order)):
        sandbox = evidence.new_sandbox(context, order, os.environ)
        # The test's programs hold a device only while they run, so they see the pool as native
        # tests without a lease do.
        if inside.sees_no_gpu() and context.gpus.devices:
            sandbox.variables |= confining_variables(context.tree.platform, context.gpus.devices)
        here.attempt = _Attempt(order, sandbox, nothing_seen(0.0))
        if order.lease.devices:
            here.leftovers.before_test()
        try:
            yield here.attempt
            if order.lease.devices:
                here.attempt.left_behind = here.leftovers.end(here.wider_fixtures)
        finally:
            here.attempt = None


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    """Lets the processes that a wider fixture starts live until that fixture is torn down."""
    if fixturedef.scope == "function":
        return (yield)
    here = request.config.stash[_HERE]
    fixturedef.addfinalizer(lambda: here.leftovers.release(fixturedef))
    fixturedef.addfinalizer(lambda: here.wider_fixtures.pop(fixturedef, None))
    with here.leftovers.started_by(fixturedef), inside.preparing():
        here.wider_fixtures[fixturedef] = value = yield
    return value


def tear_down_what_was_kept(last: pytest.Item | None, item: pytest.Item | None) -> None:
    """Tears down the fixtures that were kept for a test which has since gone to another worker."""
    if last and internals.keeps_more_than(last.session, item):
        call = pytest.CallInfo.from_call(
            lambda: internals.tear_down_all_but_for(last.session, item), "teardown"
        )
        if call.excinfo:
            report = pytest.TestReport.from_item_and_call(last, call)
            notes_of(report)["is_late"] = True
            last.ihook.pytest_runtest_logreport(report=report)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_HERE] = _ThisProcess()
    config.pluginmanager.register(config.stash[_HERE], "rocmtest-subtests")


def _phase(item: pytest.Item) -> Generator[None]:
    here = item.config.stash[_HERE]
    here.in_body_of, here.subtests = item, []
    try:
        yield
    finally:
        here.in_body_of = None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(specname="pytest_runtest_setup")
def pytest_runtest_setup_as_ordered(item: pytest.Item) -> None:
    if not (attempt := item.config.stash[_HERE].attempt):
        return
    if verdict := attempt.order.verdict:
        if verdict.missing:
            skip_missing(verdict.missing, verdict.reason)
        if verdict.outcome is Outcome.SKIPPED:
            internals.skip_at_the_test(verdict.reason)
        pytest.fail(verdict.reason, pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    attempt = item.config.stash[_HERE].attempt
    will_rerun = attempt and attempt.will_rerun
    with internals.keeping_wider_fixtures(item) if will_rerun else contextlib.nullcontext():
        yield from _phase(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    here = item.config.stash[_HERE]
    if not (attempt := here.attempt):
        return report
    if (error := call.excinfo) and (
        call.when == "setup"
        or (call.when == "call" and raised.is_before_any_program(error.value, attempt.sandbox))
    ):
        notes_of(report)["started"] = False
    _note_expectation(item, call, report)
    if here.in_body_of:
        if notes_of(report).get("cause") == "":  # A strict mark is about the test as a whole.
            report.outcome, report.longrepr = "passed", None
        fail_if_required(item.config, report, call)
        return report
    if call.excinfo:
        _note_error(item, attempt, call.excinfo, report)
    if here.subtests:
        fold_subtests(here.subtests, report)
        internals.forget_failed_subtests(item.config, report)
    cut_to_size(item, report, attempt.sandbox)
    if report.when == "call" and (verdict := evidence.verdict_in_debugger(attempt.sandbox)):
        report.outcome, report.longrepr = "skipped", (str(item.path), 1, verdict.reason)
    if is_deciding(report) or report.failed:
        _note_evidence(item, attempt, report)
    if report.when == "teardown":
        is_kept = attempt.has_failed or evidence.is_folder_kept(
            context_of(item.config), attempt.order
        )
        if not (is_kept or item.get_closest_marker("preserve")):
            attempt.sandbox.discard()
    return report


def _note_expectation(
    item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
) -> None:
    """Notes which failure the test's `xfail` mark covered, since pytest has already applied it."""
    if not (xfail := internals.xfail_in_force(item)):
        return
    if error := call.excinfo:
        if not hasattr(report, "wasxfail") or error.errisinstance(pytest.xfail.Exception):
            return
        if call.when == "teardown":  # The fixture may belong to other tests too.
            report.outcome = "failed"
            del report.wasxfail
            return
        notes_of(report)["cause"] = first_line(error.exconly(tryshort=True))
    elif xfail.strict and call.when == "call":
        notes_of(report)["cause"] = ""
    notes_of(report)["marked"] = list(expectation_of(item, xfail))


def _note_error(
    item: pytest.Item,
    attempt: _Attempt,
    error: pytest.ExceptionInfo[BaseException],
    report: pytest.TestReport,
) -> None:
    notes, order = notes_of(report), attempt.order
    if name := missing_in(error):
        notes["missing"] = [name, str(error.value)]
    if ending := raised.ending_of(error.value):
        notes["ending"] = ending
    if order.verdict or (order.test.policy.reruns.times and not internals.may_rerun(item, error)):
        notes["may_repeat"] = False


def _note_evidence(item: pytest.Item, attempt: _Attempt, report: pytest.TestReport) -> None:
    """Adds the evidence to a report. Empty values are left out, since sending them is costly."""
    context, order, sandbox = context_of(item.config), attempt.order, attempt.sandbox
    seen = evidence.with_programs(context, order, sandbox, with_report(attempt.seen, report))
    decision, notes = settle(order, seen, context.options.required), notes_of(report)
    attempt.will_rerun = isinstance(decision, Retry)
    if is_failure(decision):
        attempt.has_failed = True
        seen, headline = evidence.with_diagnosis(context, order, sandbox, seen)
        if headline:
            _add_headline(report, headline)
    attempt.seen, plain = seen, Observation(seen.verdict)
    for name in ("ending", "could_use_gpu", "folder", "output", "stack", "script", "sick"):
        if (value := getattr(seen, name)) != getattr(plain, name):
            notes[name] = value
    if seen.endings:
        notes["endings"] = list(map(vars, seen.endings))
    if report.passed and seen.verdict.missing:
        notes["missing"] = [seen.verdict.missing, seen.verdict.reason]


def _add_headline(report: pytest.TestReport, headline: str) -> None:
    if notes_of(report).get("cause"):
        notes_of(report)["cause"] = headline
    if crash := getattr(report.longrepr, "reprcrash", None):
        crash.message = f"{headline}\n{crash.message}"
    elif message_of(report):
        report.longrepr = f"{headline}\n\n{report.longrepr}"
